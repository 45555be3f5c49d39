"""The table of classical bridges, looked up by loss, target, action rule and number of classes."""

from collections.abc import Callable
from functools import partial

from scipy.special import expit

from bridgecontract.base.rounding import pad_up
from bridgecontract.bounds.arguments import loss_name
from bridgecontract.bounds.bridges.margin import MARGIN_BRIDGES, psi
from bridgecontract.bounds.bridges.multiclass import cost_matrix_regret, multiclass_regret
from bridgecontract.bounds.bridges.proper import PROPER_BRIDGES, ThresholdRule, threshold_regret
from bridgecontract.bounds.bridges.queue import queue_regret
from bridgecontract.metrics.targets import CostMatrix, Costs, ErrorRate, Queue
from bridgecontract.records.classes import LinearClass
from bridgecontract.records.decision import (
    Argmax,
    AsPredicted,
    Decision,
    LeastCost,
    Threshold,
    TopShare,
)

Curve = Callable[[float], float]

PROBABILITY_LOSSES = ("logistic", "log", "cross-entropy", "brier")
SURROGATES = (*MARGIN_BRIDGES, "log", "cross-entropy")

_SUMMED_PER_UNIT = {"log": 1, "cross-entropy": 1, "brier": 2}
"""The multiclass losses. A contract's Brier loss is half the sum over classes."""
_LEAST_PROBABILITY = 1e-300


def classical_curve(loss: str, decision: Decision) -> Curve | None:
    """The map from excess over all functions to regret against Bayes; None with no entry."""
    if loss not in SURROGATES:
        return None
    if isinstance(decision.target, Queue):
        ranks = isinstance(decision.action, TopShare) and loss in PROBABILITY_LOSSES
        return (
            partial(queue_regret, loss=loss, capacity=decision.target.capacity) if ranks else None
        )
    if len(decision.class_names) > 2:
        return _multiclass_curve(loss, decision)
    if cost := cost_of_wrong_sign(loss, decision):
        return times(cost, partial(psi, loss=loss))
    if loss_name(loss) in PROPER_BRIDGES and (rule := threshold_rule(loss, decision)):
        return partial(threshold_regret, loss=loss, **vars(rule))
    return None


def cost_of_wrong_sign(loss: str, decision: Decision) -> float | None:
    """The cost of either mistake, if both cost the same and the action is the score's sign."""
    costs = _mistake_costs(decision)
    if costs is None or costs[0] != costs[1] or _has_other_labels(loss, decision):
        return None
    if loss in PROBABILITY_LOSSES:
        rule = threshold_rule(loss, decision)
        by_sign = rule is not None and rule.acts_from == 0.5
    else:
        by_sign = decision.action in (Argmax(), AsPredicted(), Threshold(0.0))
    return costs[0] if by_sign else None


def threshold_rule(loss: str, decision: Decision) -> ThresholdRule | None:
    """A binary decision as two costs and a threshold on the probability that the loss scores."""
    costs = _mistake_costs(decision)
    if costs is None:
        return None
    acting_from = partial(ThresholdRule, false_positive=costs[0], false_negative=costs[1])
    match decision.action:
        case LeastCost():
            return acting_from()
        case Argmax() | AsPredicted():
            return acting_from(threshold=0.5)
        case Threshold(on="probability", threshold=threshold) if 0 <= threshold <= 1:
            return acting_from(threshold=threshold)
        case Threshold(on="score", threshold=log_odds) if loss == "logistic":
            return acting_from(threshold=max(float(expit(log_odds)), _LEAST_PROBABILITY))
    return None


def times(cost: float, error_curve: Curve) -> Curve:
    """A bridge to error rate as one to cost, where every mistake costs the same."""
    return (
        error_curve if cost == 1 else lambda excess: min(cost, pad_up(cost * error_curve(excess)))
    )


def _multiclass_curve(loss: str, decision: Decision) -> Curve | None:
    target, action = decision.target, decision.action
    if loss not in _SUMMED_PER_UNIT:
        return None
    if isinstance(target, ErrorRate) and isinstance(action, Argmax | AsPredicted | LeastCost):
        summed = partial(multiclass_regret, loss=loss)
    elif isinstance(target, CostMatrix) and isinstance(action, LeastCost):
        by_action = list(zip(*target.table(), strict=True))
        summed = partial(cost_matrix_regret, loss=loss, costs=by_action)
    else:
        return None
    return lambda excess: summed(_SUMMED_PER_UNIT[loss] * excess)


def _mistake_costs(decision: Decision) -> tuple[float, float] | None:
    """What a false positive and a false negative cost beyond the right action, if both do."""
    target = decision.target
    if len(decision.class_names) != 2 or target.amount_cap is not None:
        return None
    if not isinstance(target, Costs | CostMatrix):
        return (1.0, 1.0) if isinstance(target, ErrorRate) else None
    (true_negative, false_positive), (false_negative, true_positive) = target.table()
    costs = false_positive - true_negative, false_negative - true_positive
    return costs if min(costs) > 0 else None


def _has_other_labels(loss: str, decision: Decision) -> bool:
    """Whether a squared loss is declared on other labels than the ±1 that its bridge needs."""
    declared = decision.model_class
    ends = declared.label_range if isinstance(declared, LinearClass) else None
    return loss == "squared" and ends not in (None, (-1, 1))
