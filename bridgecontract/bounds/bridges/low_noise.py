"""Sharper bridges for problems in which few inputs lie near the decision boundary.

η is the true probability of a positive label, and `excess` is over all functions. No result exceeds
that of the plain bridge.
"""

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up
from bridgecontract.bounds.arguments import (
    entry_for,
    require_non_negative,
    require_positive,
    require_share,
)
from bridgecontract.bounds.bridges.margin import margin_bridge, psi
from bridgecontract.bounds.bridges.proper import (
    PROPER_BRIDGES,
    ThresholdRule,
    proper_bridge,
    threshold_regret,
)


def massart_regret(excess: float, *, loss: str, margin: float) -> float:
    """Bound the regret in error rate when |2η − 1| ≥ margin at every input.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: A loss that `psi` knows.
        margin: The least |2η − 1|, where η is an input's true probability of being positive.

    Claim: the regret is at most the result, which is linear in a small excess.
    Source: the least excess ψ(θ) of a regret θ is convex, so ψ(θ)/θ ≥ ψ(margin)/margin.
    Checked: 0 < margin ≤ 1, and the clauses of `psi`.
    Assumed: the margin condition, which no data can confirm, and the clauses of `psi`.
    """
    _require_margin(margin)
    plain = psi(excess, loss=loss)
    least = margin_bridge(loss).least_excess(margin)
    return min(plain, _along_chord(excess, regret=margin, least_excess=least))


def massart_threshold_regret(
    excess: float,
    *,
    loss: str,
    margin: float,
    false_positive: float,
    false_negative: float,
    threshold: float | None = None,
) -> float:
    """`massart_regret` for the cost of acting at a threshold t, when |η − t| ≥ margin throughout.

    The claim, proof and clauses are those of `massart_regret` and `threshold_regret`.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: "log" or "brier".
        margin: The least distance of an input's true probability η from the threshold.
        false_positive: The cost of flagging a negative.
        false_negative: The cost of missing a positive.
        threshold: The least probability that is flagged. The cheapest one by default.
    """
    rule = ThresholdRule(
        false_positive=false_positive, false_negative=false_negative, threshold=threshold
    )
    require(
        0 < margin <= rule.farther_end,
        f"margin must be above 0 and at most {rule.farther_end}, the furthest that a "
        f"probability can lie from the threshold, got {margin}",
    )
    plain = threshold_regret(
        excess,
        loss=loss,
        false_positive=false_positive,
        false_negative=false_negative,
        threshold=threshold,
    )
    least = proper_bridge(loss).least_excess(margin, rule.nearer_end)
    return min(plain, rule.in_cost_units(_along_chord(excess, regret=margin, least_excess=least)))


def tsybakov_regret(excess: float, *, loss: str, constant: float, exponent: float) -> float:
    """Bound the regret in error rate when P(0 < |2η − 1| ≤ t) ≤ constant·t^exponent for all t > 0.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: A loss that `psi` knows.
        constant: The factor in the condition, where η is an input's true probability of being
            positive.
        exponent: The power in the condition.

    Claim: the regret is at most the result.
    Source: derived here. A regret θ is θ²/t plus θ − θ²/t. The first part is at most the excess
        over κt. The second is at most t/4, and positive only where θ < t. Any t is valid.
    Checked: constant > 0, exponent ≥ 0, and the clauses of `psi`.
    Assumed: the noise condition, which no data can confirm, and the clauses of `psi`.
    """
    require_positive(constant=constant)
    require_non_negative(exponent=exponent)
    plain = psi(excess, loss=loss)
    squares = excess / margin_bridge(loss).curvature
    cut = min(1.0, 4 * squares / constant / (1 + exponent)) ** (1 / (2 + exponent))
    if cut == 0:
        return plain
    return min(plain, pad_up(squares / cut + constant * cut * float(cut**exponent) / 4))


def score_margin_regret(excess: float, *, loss: str, margin: float, share_near: float) -> float:
    """Bound the regret in error rate when the model's own probability p is rarely near ½.

    `share_near` is an upper bound on P(|2p − 1| < margin), which unlabeled rows can measure.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: "log" or "brier".
        margin: How small |2p − 1| must be to count as near.
        share_near: The most that the share of such rows can be.

    Claim: the regret is at most the result.
    Source: derived here. A wrong sign with regret θ and g = |2p − 1| has excess e ≥ κ(θ + g)². So
        θ ≤ e/(4κ·margin) where g ≥ margin, and θ ≤ e/(4κ·margin) + margin everywhere.
    Checked: 0 < margin ≤ 1; the loss is log loss or Brier loss.
    Assumed: the margin was fixed before the share was measured, and the clauses of `psi`.
    """
    entry_for(loss, PROPER_BRIDGES, "error rate through the margin of a probability")
    _require_margin(margin)
    require_share(share_near=share_near)
    plain = psi(excess, loss=loss)
    far = excess / (4 * margin_bridge(loss).curvature) / margin
    return min(plain, pad_up(far + margin * share_near))


def _along_chord(excess: float, *, regret: float, least_excess: float) -> float:
    least = pad_down(least_excess)
    return pad_up(regret * (excess / least)) if least > 0 else 1.0


def _require_margin(margin: float) -> None:
    require(0 < margin <= 1, f"margin must be above 0 and at most 1, got {margin}")
