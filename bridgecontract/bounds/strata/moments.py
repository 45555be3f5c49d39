"""Many strata as arrays of their first two moments, and what those say about each mean."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Floats
from bridgecontract.bounds.mean.remainders import SUM_MARGIN, remainder_deviation
from bridgecontract.bounds.mean.sample import Sample

NEWTON_STEPS = 12
ROUNDING = 1e-14
"""More than the rounding error of a few operations on numbers in [0, 1]."""


@dataclass(frozen=True)
class Moments:
    """One entry per stratum, on the scale (value - origin) / unit, which lies in [0, 1].

    A stratum without rows has its range narrowed to the top, which is the worst case.
    """

    origin: float
    unit: float
    rows: Floats
    low: Floats
    high: Floats
    mean: Floats
    """At least that of the rows before they were rounded."""
    least_mean: Floats
    """At most that."""
    variance: Floats
    """At least that of the rows before they were rounded."""
    least_variance: Floats
    """At most that."""
    top: Floats
    """At least the largest row."""
    error: float
    """The most by which the stored remainders can misstate a mean."""

    def caps(self, *, delta: float) -> Floats:
        """For each stratum, a number that is at least Gaffke's upper bound on its mean."""
        return self.high - self._least_distance(self.high - self.mean, delta)

    def floors(self, *, delta: float) -> Floats:
        """The lower counterpart of `caps`."""
        return self.low + self._least_distance(self.least_mean - self.low, delta)

    def _least_distance(self, distance: Floats, delta: float) -> Floats:
        """A lower bound on the mean distance from one end of the range.

        It inverts the best bet on one stratum, by steps 1 and 2 of `betting_upper`. On the law of
        `two_points`, the logarithm of that bet's wealth is the number of rows times kl.
        """
        depth, mass = two_points(distance, self.variance, self.high - self.low)
        floor = depth * _kl_floor(mass, -math.log(delta) / self.rows)
        return np.maximum(floor - ROUNDING - self.error, 0.0)


def moments_of(samples: Sequence[Sample]) -> Moments:
    """The moments of unweighted samples with finite ranges."""
    low, high = np.array([(s.low, s.high) for s in samples], dtype=np.float64).T
    origin, unit = float(low.min()), float(high.max() - low.min()) or 1.0
    low, high = (low - origin) / unit, (high - origin) / unit
    owner = np.repeat(np.arange(len(samples)), [s.counts.size for s in samples])
    values = (np.concatenate([s.values for s in samples]) - origin) / unit
    counts = np.concatenate([s.counts for s in samples]).astype(np.float64)

    def totals(terms: Floats) -> Floats:
        return np.bincount(owner, terms, len(samples)).astype(np.float64)

    is_empty, rows = totals(counts) == 0, np.maximum(totals(counts), 1.0)
    low = np.where(is_empty, high, low)
    top = low.copy()
    np.maximum.at(top, owner[counts > 0], values[counts > 0])
    mean = totals(counts * values) / rows
    deviation = np.sqrt(totals(counts * (values - mean[owner]) ** 2) / rows)
    least_mean, blur, error = mean.copy(), np.zeros(len(samples)), 0.0
    for k, sample in enumerate(samples):
        if sample.remainders is not None and not is_empty[k]:
            mean[k] -= sample.remainders.total / rows[k] / unit
            least_mean[k] -= math.sqrt(sample.remainders.squares / rows[k]) / unit
            blur[k] = remainder_deviation(sample.remainders, n=rows[k]) / unit
            error = max(error, SUM_MARGIN * sample.remainders.largest / unit)
    is_own = np.array([not sample.one_sided for sample in samples])
    least_mean[~is_own] = 0.0
    mean, least_mean = mean.clip(low, top), least_mean.clip(low, top)
    variances = (deviation + blur) ** 2, np.maximum(deviation - blur - ROUNDING, 0.0) ** 2 * is_own
    return Moments(origin, unit, rows, low, high, mean, least_mean, *variances, top, error)


def two_points(distance: Floats, variance: Floats, reach: Floats) -> tuple[Floats, Floats]:
    """The law on 0 and one depth with a given mean distance and variance: that depth and its mass.

    Among laws on [0, reach] with these moments, it gives the least mean to any function whose third
    derivative is positive, as a logarithm's is. The parabola that meets the function at 0 and
    touches it at the depth lies below it. If the function is also concave and rising, overstating
    the variance or understating the distance lowers it further.
    """
    tiny = np.finfo(float).tiny
    depth = np.minimum(distance + variance / np.maximum(distance, tiny), reach)
    return depth, np.minimum(distance / np.maximum(depth, tiny), 1.0)


def _kl_floor(rate: Floats, radius: Floats) -> Floats:
    """At most the least p with kl(rate‖p) <= radius.

    kl is convex in ln p, so Newton steps that start below the root never pass it.
    """
    rate, radius = np.maximum(rate, 1e-200), radius + ROUNDING
    entropy = special.entr(rate) + special.entr(1 - rate)
    start = np.maximum(rate - np.sqrt(2 * rate * radius), np.exp(-(radius + entropy) / rate))
    is_lost, rate = start < 1e-200, np.where(start < 1e-200, 1.0, rate)
    floor = np.where(is_lost, 0.5, start)
    for _ in range(NEWTON_STEPS):
        excess = special.rel_entr(rate, floor) + special.rel_entr(1 - rate, 1 - floor) - radius
        floor = floor * np.exp(excess.clip(0.0) * (1 - floor) / (rate - floor))
    return np.where(is_lost, 0.0, floor)
