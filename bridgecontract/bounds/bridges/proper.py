"""Bridges from a proper loss on probabilities to the cost of acting at a threshold.

With costs for a false positive and a false negative, the cheapest rule acts when the probability
is at least c = false_positive / (false_positive + false_negative). `excess` is over all functions.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from bridgecontract.base.arrays import Floats, finite_floats
from bridgecontract.base.errors import InputError, require
from bridgecontract.base.rounding import MARGIN, pad_down, pad_up
from bridgecontract.bounds.arguments import (
    entry_for,
    require_non_negative,
    require_positive,
    require_share,
)
from bridgecontract.bounds.bridges.envelope import SCORE_GRID, lowest_line
from bridgecontract.bounds.mean.kl import kl_ball_upper, kl_divergence


@dataclass(frozen=True, kw_only=True)
class ThresholdRule:
    """Two costs, and the probability from which the model acts: by default, the cheapest."""

    false_positive: float
    false_negative: float
    threshold: float | None = None

    def __post_init__(self) -> None:
        require_positive(false_positive=self.false_positive, false_negative=self.false_negative)
        require(0 < self.cheapest < 1, "the two costs are too far apart to give a threshold")
        require_share(threshold=self.acts_from)

    @property
    def cheapest(self) -> float:
        return self.false_positive / (self.false_positive + self.false_negative)

    @property
    def acts_from(self) -> float:
        return self.cheapest if self.threshold is None else self.threshold

    @property
    def nearer_end(self) -> float:
        """The threshold's distance from 0 or 1, rounded up: near 1 a float has lost its digits."""
        return min(0.5, self.acts_from, pad_up(1 - self.acts_from, scale=1.0))

    @property
    def farther_end(self) -> float:
        return max(self.acts_from, 1 - self.acts_from)

    def in_cost_units(self, regret: float) -> float:
        """Convert a regret under costs t and 1 − t, where t is the threshold that is used.

        At any input, moving the costs from t to c moves the regret by at most |t − c|.
        """
        moved = pad_up(abs(self.acts_from - self.cheapest), scale=self.cheapest)
        total = pad_up((self.false_positive + self.false_negative) * (regret + moved))
        return min(total, float(max(self.false_positive, self.false_negative)))


@dataclass(frozen=True)
class ProperBridge:
    """How one loss ties a wrong action's regret to its excess, given m = min(t, 1 − t)."""

    regret: Callable[[float, float], float]
    """From the excess and m."""
    least_excess: Callable[[float, float], float]
    """From the regret and m: the inverse."""


def _logistic_regret(excess: float, nearer: float) -> float:
    pinsker = math.sqrt(excess / 2)
    return min(pinsker, kl_ball_upper(nearer, radius=excess) - nearer)


def _logistic_excess(regret: float, nearer: float) -> float:
    chance = min(1.0, max(nearer, pad_down(nearer + regret)))
    return max(2 * regret**2, pad_down(kl_divergence(chance, nearer), scale=regret))


PROPER_BRIDGES = {
    "brier": ProperBridge(lambda excess, _: math.sqrt(excess), lambda regret, _: regret**2),
    "logistic": ProperBridge(_logistic_regret, _logistic_excess),
}


def proper_bridge(loss: str) -> ProperBridge:
    return entry_for(loss, PROPER_BRIDGES, "the cost of acting at a threshold")


def threshold_regret(
    excess: float,
    *,
    loss: str,
    false_positive: float,
    false_negative: float,
    threshold: float | None = None,
) -> float:
    """Bound the cost per row above the Bayes cost, given the excess of log loss or Brier loss.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: "log" or "brier".
        false_positive: The cost of flagging a negative.
        false_negative: The cost of missing a positive.
        threshold: The least probability that is flagged. The cheapest one by default.

    Claim: the regret is at most the result. At the cheapest threshold no smaller bound is valid;
        any other threshold adds its distance from the cheapest, times the sum of the costs.
    Source: a wrong action puts the threshold t between the reported and the true probability η,
        so its regret |η − t| brings an excess of at least (η − t)², or kl(η‖t) for log loss.
        Both are convex, and kl is the smaller on the side of t that faces ½.
    Checked: the excess is finite and at least 0; the costs are positive; the loss has an entry.
    Assumed: the excess is over all functions, in nats for log loss, with no class weights.
    """
    bridge = proper_bridge(loss)
    require_non_negative(excess=excess)
    rule = ThresholdRule(
        false_positive=false_positive, false_negative=false_negative, threshold=threshold
    )
    return rule.in_cost_units(bridge.regret(excess, rule.nearer_end))


def proper_loss_regret(
    excess: float,
    *,
    if_positive: Callable[[float], float],
    if_negative: Callable[[float], float],
    false_positive: float,
    false_negative: float,
    threshold: float | None = None,
) -> float:
    """`threshold_regret` for any proper loss, given as the loss of reporting p for each label.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        if_positive: The loss of reporting the probability p for a positive row.
        if_negative: The same for a negative row.
        false_positive: The cost of flagging a negative.
        false_negative: The cost of missing a positive.
        threshold: The least probability that is flagged. The cheapest one by default.

    Claim: the regret is at most the result.
    Source: derived here, from an idea that is credited to Reid and Williamson. Let L(η, p) be the
        expected loss of reporting p. A wrong action has excess at least L(η, t) − L(η, p) for any
        p, which is linear in η. For each slope take such a line on each side of t, and keep the
        lower. That is the convex envelope, without which the pointwise bound cannot be averaged.
    Checked: on a grid, the loss is finite and no report beats the truthful one at its neighbors.
    Assumed: the loss is proper between grid points; the functions are accurate to a few roundings.
    """
    rule = ThresholdRule(
        false_positive=false_positive, false_negative=false_negative, threshold=threshold
    )
    grid = expit(logit(rule.acts_from) + np.r_[-SCORE_GRID, SCORE_GRID])
    reports = np.union1d(grid[(grid > 0) & (grid < 1)], [rule.acts_from]).tolist()
    return tabulated_proper_regret(
        excess,
        reports=reports,
        if_positive=[if_positive(report) for report in reports],
        if_negative=[if_negative(report) for report in reports],
        rule=rule,
    )


def tabulated_proper_regret(
    excess: float,
    *,
    reports: ArrayLike,
    if_positive: ArrayLike,
    if_negative: ArrayLike,
    rule: ThresholdRule,
) -> float:
    """`proper_loss_regret` from the losses at rising reports, one of which is the threshold."""
    reports = finite_floats(reports, "reports")
    positive = finite_floats(if_positive, "the loss on a positive row")
    negative = finite_floats(if_negative, "the loss on a negative row")
    threshold = rule.acts_from
    require(
        len(reports) == len(positive) == len(negative)
        and (np.diff(reports) > 0).all()
        and ((reports >= 0) & (reports <= 1)).all(),
        "give probabilities in rising order, and the loss for both labels at each",
    )
    require(threshold in reports, f"the reports must include the threshold, {threshold}")
    _require_proper(reports, positive, negative)

    at = int(np.searchsorted(reports, threshold))
    sizes = np.abs(positive) + np.abs(negative)
    error = MARGIN * (sizes + sizes[at])
    on_positive, on_negative = positive - positive[at], negative - negative[at]
    offsets = threshold * on_positive + (1 - threshold) * on_negative + error
    slopes = np.sign(reports - threshold) * (on_negative - on_positive) - error
    shared = np.unique(slopes[slopes > 0])
    above = _offsets_at(shared, slopes[at + 1 :], offsets[at + 1 :], width=1 - threshold)
    below = _offsets_at(shared, slopes[:at], offsets[:at], width=threshold)
    offsets = np.maximum(above, below)
    regret = lowest_line(excess, offsets=offsets, slopes=shared, cap=rule.farther_end)
    return rule.in_cost_units(regret)


def _offsets_at(wanted: Floats, slopes: Floats, offsets: Floats, *, width: float) -> Floats:
    """For one side of the threshold, an offset that is valid at each wanted slope.

    A mixture of valid lines is valid. Past the steepest line, the regret is at most `width`.
    """
    known, first = np.unique(np.r_[0.0, np.maximum(slopes, 0.0)], return_index=True)
    heights = np.r_[0.0, np.maximum(offsets, 0.0)][first]
    beyond = np.maximum(wanted - known[-1], 0.0)
    mixed: Floats = np.interp(wanted, known, heights) + beyond * width
    return mixed


def _require_proper(reports: Floats, positive: Floats, negative: Floats) -> None:
    on_positive, on_negative = np.diff(positive), np.diff(negative)
    sizes = np.abs(positive) + np.abs(negative)
    error = MARGIN * (sizes[:-1] + sizes[1:])
    lower, higher = reports[:-1], reports[1:]
    overstating_pays = lower * on_positive + (1 - lower) * on_negative < -error
    understating_pays = higher * on_positive + (1 - higher) * on_negative > error
    improper = overstating_pays | understating_pays
    if improper.any():
        raise InputError(
            f"the loss is not proper: near {lower[improper][0]:.6g} a false report beats the true "
            "probability. If the loss is capped, clip the probabilities instead"
        )
