"""Approximate empirical risk minimization: what an optimizer's tolerance costs.

A model has tolerance η when its training objective is within η of the infimum over its class. The
deviation U is the largest gap between sample risk and population risk over that class.
"""

import math
from dataclasses import dataclass
from typing import Literal

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import add_deltas, pad_down, pad_up, require_delta
from bridgecontract.bounds.arguments import (
    require_count,
    require_finite,
    require_non_negative,
    require_positive,
)

NEGLIGIBLE_SHARE = 0.1
"""At one sample size, a tolerance is negligible up to this share of the statistical term."""

Regime = Literal["negligible", "comparable", "dominant"]


@dataclass(frozen=True, kw_only=True)
class Guarantee:
    """An upper bound that holds always, except with probability `delta`, or in expectation.

    Attributes:
        value: The bound.
        delta: The failure probability.
        in_expectation: Whether it bounds only the mean over runs.
    """

    value: float
    delta: float = 0.0
    in_expectation: bool = False

    def __post_init__(self) -> None:
        require_finite(value=self.value)
        require(0 <= self.delta < 1, f"delta must be at least 0 and below 1, got {self.delta}")
        require(
            not (self.in_expectation and self.delta),
            "a bound holds in expectation or with a failure probability, not both",
        )


@dataclass(frozen=True, kw_only=True)
class ToleranceReview:
    """How a tolerance compares with the statistical term that it is added to."""

    tolerance: float
    statistical: float
    total: float
    regime: Regime
    negligible_up_to: float
    """Below this tolerance, more optimization barely lowers the total."""


def erm_excess(*, deviation: float, tolerance: float) -> float:
    """Bound the excess risk of an approximate minimizer by 2·deviation + tolerance.

    Args:
        deviation: A bound on the gap between sample risk and population risk, for every member.
        tolerance: How far the model's training objective may be above the least in its class.

    Claim: R(model) − R(f) is at most the result for every f in the class, the best included.
    Source: R(model) ≤ Rₙ(model) + U ≤ Rₙ(f) + η + U ≤ R(f) + η + 2U.
    Checked: both terms are finite and at least 0.
    Assumed: the model is in the class; the tolerance is on the unpenalized mean loss.
    """
    require_non_negative(deviation=deviation, tolerance=tolerance)
    return pad_up(2 * deviation + tolerance)


def erm_guarantee(*, deviation: Guarantee, tolerance: Guarantee) -> Guarantee:
    """`erm_excess` where either term may be random.

    Args:
        deviation: A bound on the gap between sample risk and population risk, for every member.
        tolerance: How far the model's training objective may be above the least in its class.

    Claim: failure probabilities add; if a term is a bound in expectation, so is the result.
    Source: the union bound, or linearity of expectation. The terms need not be independent.
    Checked: an expectation is not mixed with a bound that can fail.
    Assumed: as for `erm_excess`.
    """
    delta = add_deltas([deviation.delta, tolerance.delta])
    in_expectation = deviation.in_expectation or tolerance.in_expectation
    require(
        not (in_expectation and delta),
        "one term holds in expectation and the other with a failure probability. "
        "Convert the expectation with markov_upper first",
    )
    require(delta < 1, f"the failure probabilities add up to {delta}, which guarantees nothing")
    return Guarantee(
        value=erm_excess(deviation=deviation.value, tolerance=tolerance.value),
        delta=delta,
        in_expectation=in_expectation,
    )


def markov_upper(mean: float, *, floor: float, delta: float) -> float:
    """Turn a bound on an expectation into one that fails with probability at most delta.

    Args:
        mean: A bound on the expectation.
        floor: The least value that the quantity can take.
        delta: The failure probability.

    Claim: the quantity exceeds floor + (mean − floor)/delta with probability at most delta.
    Source: Markov's inequality for the quantity minus its floor.
    Checked: floor ≤ mean, 0 < delta < 1.
    Assumed: the quantity is never below the floor. Regret against a fixed model can be negative.
    """
    require_finite(mean=mean, floor=floor)
    require_delta(delta)
    require(floor <= mean, f"a mean of {mean} cannot lie below the floor of {floor}")
    return pad_up(floor + (mean - floor) / delta, scale=floor)


def mean_tolerance(summed: float, *, n: int) -> float:
    """Restate a tolerance on a loss summed over n rows as one on the mean loss.

    Args:
        summed: The tolerance on the sum.
        n: The number of rows.
    """
    require_non_negative(summed=summed)
    require_count(n=n)
    return pad_up(summed / n)


def basic_inequality(
    *, comparator_penalty: float, returned_penalty: float, tolerance: float
) -> float:
    """Bound the unpenalized training gap that a gap on a penalized objective leaves.

    Args:
        comparator_penalty: The penalty of the member that the model is compared with.
        returned_penalty: The model's own penalty.
        tolerance: How far the model's training objective may be above the least in its class.

    Claim: Rₙ(returned) − Rₙ(comparator) is at most the result, which may be negative.
    Source: rearranging Rₙ(returned) + pen(returned) ≤ Rₙ(comparator) + pen(comparator) + η.
    Checked: the penalties are finite and the tolerance is at least 0.
    Assumed: the tolerance is on Rₙ + pen, over a class that holds the comparator.
    """
    require_finite(comparator_penalty=comparator_penalty, returned_penalty=returned_penalty)
    require_non_negative(tolerance=tolerance)
    difference = comparator_penalty - returned_penalty
    return pad_up(difference + tolerance, scale=difference)


def parameter_distance(*, tolerance: float, curvature: float) -> float:
    """Bound the distance to the minimizer of the training objective by √(2·tolerance/curvature).

    Args:
        tolerance: How far the model's training objective may be above the least in its class.
        curvature: The objective's constant of strong convexity.

    Claim: the returned parameters lie within the result of the minimizer.
    Source: a κ-strongly convex objective exceeds its minimum by at least κ·distance²/2.
    Checked: curvature > 0. Without curvature a small gap says nothing about distance.
    Assumed: the objective is strongly convex with that constant, on the tolerance's scale.
    """
    require_non_negative(tolerance=tolerance)
    require_positive(curvature=curvature)
    return pad_up(math.sqrt(2 * tolerance) / math.sqrt(curvature))


def review_tolerance(*, tolerance: float, statistical: float) -> ToleranceReview:
    """Say whether more optimization is worthwhile, given the statistical term (2U for ERM).

    A tolerance of up to a tenth of that term is negligible. A larger one is comparable or dominant.

    Args:
        tolerance: How far the model's training objective may be above the least in its class.
        statistical: The part of the bound that only more rows can shrink.
    """
    require_non_negative(tolerance=tolerance, statistical=statistical)
    negligible_up_to = NEGLIGIBLE_SHARE * statistical
    regime: Regime = "comparable" if tolerance <= statistical else "dominant"
    return ToleranceReview(
        tolerance=tolerance,
        statistical=statistical,
        total=pad_up(statistical + tolerance),
        regime="negligible" if tolerance <= negligible_up_to else regime,
        negligible_up_to=negligible_up_to,
    )


def tolerance_regime(*, tolerance_decay: float, statistical_decay: float) -> Regime:
    """Compare a tolerance of order n^(−tolerance_decay) with the statistical term, as n grows.

    Args:
        tolerance_decay: The exponent at which the tolerance shrinks.
        statistical_decay: That of the statistical term, such as 0.5.
    """
    require_finite(tolerance_decay=tolerance_decay, statistical_decay=statistical_decay)
    if tolerance_decay == statistical_decay:
        return "comparable"
    return "negligible" if tolerance_decay > statistical_decay else "dominant"


def sufficient_tolerance(*, deviation: float, limit: float) -> float | None:
    """The largest tolerance at which `erm_excess` meets the limit; None if only more rows can.

    Args:
        deviation: A bound on the gap between sample risk and population risk, for every member.
        limit: The greatest excess that is acceptable.
    """
    require_finite(limit=limit)
    if erm_excess(deviation=deviation, tolerance=0.0) > limit:
        return None
    return max(0.0, pad_down(pad_down(limit) - 2 * deviation, scale=limit))
