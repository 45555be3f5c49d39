"""What a challenger shows about the approximation error: a floor under it, and never a ceiling."""

from typing import Any

import numpy as np
from scipy.special import logit

from bridgecontract.base.arrays import Floats, finite_floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up, round_down
from bridgecontract.bounds.mean.confidence import sample_upper
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.fitted.estimators.member import LinearMember
from bridgecontract.fitted.outputs import output_of
from bridgecontract.heldout.readers.arrays import as_array

# A challenger is any fixed function, so these choices affect only its power to refute.
_LEAST_PROBABILITY = 0.002
_DOUBT_OF_A_LABEL = 0.1


def approximation_floor(
    member: LinearMember, scores: Floats, *, excess: float, delta: float
) -> float:
    """Bound the approximation error from below, given a challenger's held-out scores.

    Claim: if `excess` bounds the model's excess within the class, then except with probability
        delta the best member loses at least the result to the best function.
    Source: derived here. The best member is at most `excess` better than the model, and the best
        function is at least as good as the challenger.
    Checked: the challenger's losses are bounded, because its scores are clipped.
    Assumed: i.i.d. held-out rows that played no part in fitting or choosing the challenger.
    """
    limits, rows = member.limits, member.holdout
    assert rows is not None
    if limits.classes:
        low, high = np.log(_LEAST_PROBABILITY), 0.0
        worst = pad_up(np.log1p((limits.classes - 1) / _LEAST_PROBABILITY), scale=limits.classes)
    else:
        low, high = _score_range(member)
        worst = limits.loss(np.array(limits.label_range)).values(np.array([[high, low]])).max()
    ours = rows.loss.values(rows.design.scores(member.coefficients))
    theirs = rows.loss.values(np.atleast_2d(scores).clip(low, high))
    lag = summarize(theirs - ours, low=-limits.largest_loss(member.norm), high=float(worst))
    return max(0.0, round_down(pad_down(-sample_upper(lag, delta=delta) - excess, scale=excess)))


def challenger_scores(challenger: Any, inputs: Any, member: LinearMember, classes: Any) -> Floats:
    """The challenger's output on the scale of the member's loss. A regression has no classes."""
    method = "predict_proba" if hasattr(challenger, "predict_proba") else "predict"
    require(hasattr(challenger, method), "challenger= takes a fitted model that has predict")
    name = "the output of the challenger"
    output = output_of(challenger, method, "the challenger", inputs)
    assert member.holdout is not None
    output = as_array(output, name, rows=member.holdout.design.n)
    if classes is None:
        return finite_floats(output, name)
    own = list(getattr(challenger, "classes_", classes))
    require(
        set(own) == set(classes), f"the challenger is for the classes {own[:10]}, not {classes}"
    )
    if method == "predict":
        is_named = np.array([output == label for label in classes])
        chances = np.where(is_named, 1 - _DOUBT_OF_A_LABEL, _DOUBT_OF_A_LABEL / (len(own) - 1))
    else:
        chances = finite_floats(output, name, ndim=2).T[list(map(own.index, classes))].clip(0, 1)
    if member.limits.classes:
        return np.asarray(np.log(np.maximum(chances, _LEAST_PROBABILITY)))
    chance = chances[1]
    loss = member.limits.loss_name
    if loss == "logistic":
        return np.asarray(logit(chance))
    return np.asarray(np.sign(2 * chance - 1) if loss == "hinge" else 2 * chance - 1)


def _score_range(member: LinearMember) -> tuple[float, float]:
    if member.limits.loss_name != "logistic":
        return member.limits.label_range
    return float(logit(_LEAST_PROBABILITY)), float(-logit(_LEAST_PROBABILITY))
