"""Bounds on the largest mean over a set of populations, that hold at every number of rows at once.

Each splits delta in a way that no row can change, so it is the same split at every look.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import split_delta
from bridgecontract.bounds.mean.anytime import anytime_lower, anytime_upper
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import merge
from bridgecontract.bounds.shift.balls import Ball, is_single_law
from bridgecontract.bounds.shift.worst_case import Law, finite_width, step_down, step_up, worst_mean
from bridgecontract.bounds.strata.mixture import largest_ratio
from bridgecontract.bounds.strata.shares import Shares, share_set

KNOTS = 7
CONDITION_PARTS = 5
"""Under a condition, one part in this many of delta bounds the share of rows that meet it."""


def anytime_ball_upper(sample: Sample, ball: Ball, *, delta: float) -> float:
    """Bound the largest mean that any population in the ball can have.

    Claim: with probability at least 1 - delta, it is at most the result at every look.
    Source: derived here. The worst case rises with the stop-loss function k -> E(Z − k)₊. That is
        a mean at each of a few preset knots, and being convex it lies under their chords.
    Checked: a finite range, no weights, 0 < delta < 1.
    Assumed: as for `anytime_upper`; deployment lies in the ball.
    """
    plain, width = anytime_upper(sample, delta=delta), finite_width(sample)
    if is_single_law(ball) or plain >= sample.high:
        return plain
    require(sample.weights is None, "a weighted mean has no anytime bound under a ball")
    share = 1.0
    if sample.excluded is not None:
        part = split_delta(delta, CONDITION_PARTS)
        share, delta = anytime_lower(_met(sample), delta=part), part * (CONDITION_PARTS - 1)
    worst = worst_mean(_law_above(sample, delta), ball, high=sample.high, share=share)
    return min(sample.high, max(plain, step_up(worst, width=width)))


def anytime_mixture(
    samples: Sequence[Sample], shares: Shares, *, delta: float, upper: bool = True
) -> float:
    """Bound the largest mean over the mixtures, from above or else from below.

    Claim: with probability at least 1 - delta, the result is on that side of it at every look.
    Source: as the union bound of `mixture_upper`. A stratum pays even while it has no rows.
    Checked: the shares hold a mixture; 0 < delta < 1.
    Assumed: as for `anytime_upper`; the strata are listed in advance, and keep their laws.
    """
    limits, bound = share_set(shares), anytime_upper if upper else anytime_lower
    counted = [each for each in samples if each.support != ()]
    require(counted, "no stratum can meet the condition, so it has no mean to bound")
    rated = [each for each in counted if each.excluded is not None]
    if len(counted) == 1 or any(each.weights is not None for each in rated):
        # The mean lies between the strata's own, and only the truly worst has to be covered.
        return (max if upper else min)(bound(each, delta=delta) for each in counted)
    part = split_delta(delta, max(1, sum(each.low < each.high for each in counted) + len(rated)))
    means = np.array([s.low if s.support == () else bound(s, delta=part) for s in samples])
    if len(counted) == len(samples) and not rated:
        worst = limits.largest_mean(means)
    else:
        least, greatest = np.array([_rates(each, part) for each in samples]).T
        worst = largest_ratio(means, *((greatest, least) if upper else (least, greatest)), limits)
    low, high = min(each.low for each in counted), max(each.high for each in counted)
    stepped = (step_up if upper else step_down)(worst, width=abs(low) + high - low)
    return min(high, max(low, stepped))


def _rates(sample: Sample, delta: float) -> tuple[float, float]:
    """The least and the greatest share of a stratum's rows that meet the condition."""
    if sample.support == () or sample.excluded is None:
        return (float(sample.support != ()),) * 2
    return anytime_lower(_met(sample), delta=delta), anytime_upper(_met(sample), delta=delta)


def _met(sample: Sample) -> Sample:
    return Sample(np.array([0.0, 1.0]), np.array([sample.excluded or 0, sample.n]), 0.0, 1.0)


def _law_above(sample: Sample, delta: float) -> Law:
    """A law whose stop-loss function is nowhere below the true one."""
    low, high, support = sample.low, sample.high, sample.support or ()
    few = 0 < len(support) <= KNOTS + 2
    knots = np.union1d(support, [low, high]) if few else np.linspace(low, high, KNOTS + 2)
    inner = knots[1:-1]
    part = split_delta(delta, 2) if len(inner) else delta

    def stop_loss(knot: float) -> float:
        raised = replace(sample, values=np.maximum(sample.values, knot), low=knot, remainders=None)
        return anytime_upper(merge([raised]), delta=split_delta(part, len(inner))) - knot

    heights = np.array([anytime_upper(sample, delta=part) - low, *map(stop_loss, inner), 0.0])
    heights[0] = (heights + knots - low).min()  # It falls by no more than the knot rises.
    tails = np.minimum.accumulate(-_hull_slopes(knots, heights)).clip(0, 1)
    return Law(knots, -np.diff(tails, prepend=1.0, append=0.0))


def _hull_slopes(knots: Floats, heights: Floats) -> Floats:
    """The slopes between knots of the greatest convex function under the points."""
    slopes = np.empty(len(knots) - 1)
    start = 0
    while start < len(slopes):
        chords = (heights[start + 1 :] - heights[start]) / (knots[start + 1 :] - knots[start])
        end = start + 1 + int(chords.argmin())
        slopes[start:end], start = chords.min(), end
    return slopes
