"""Laws that lie above or below the population's, in the increasing convex order.

They depend on the rows and on delta, never on a ball. So one event covers every ball, radius and
dual variable, and tuning those on the same rows is free.
"""

from collections.abc import Callable

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.rounding import split_delta
from bridgecontract.bounds.mean.bands import tail_band
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.memory import remembered
from bridgecontract.bounds.mean.sample import Method, Sample
from bridgecontract.bounds.mean.summary import negated
from bridgecontract.bounds.shift.worst_case import Law

LARGEST_SUPPORT = 12
"""Up to this many possible values, each gets a bound of its own; beyond, one band covers all."""


def observed_law(sample: Sample) -> Law:
    """The frequencies of a sample that has rows."""
    values, index = np.unique(sample.values, return_inverse=True)
    return Law(values, np.bincount(index, sample.counts) / sample.n)


@remembered
def law_above(sample: Sample, *, delta: float, method: Method) -> Law:
    """A law whose stop-loss function t -> E(Z - t)₊ is nowhere below the population's.

    Claim: that holds with probability at least 1 - delta.
    Source: derived here. The function is convex, so it lies under the convex hull of any upper
        bounds on it. On a small known support, each support point gets the mean bound of
        (Z - t)₊. Otherwise delta is shared by the mean, a band on all tails and, for a signed
        value, the mean of its positive part. Each of them holds for values that were rounded up.
    Checked: nothing; callers check their own input.
    Assumed: independent rows from one law, within the declared range and support.
    """
    if (support := _small_support(sample)) is not None:
        return hull_law(support, _support_stop_loss(sample, support, sample_upper, delta, method))
    signed = sample.low < 0 < sample.high
    part = split_delta(delta, 3 if signed else 2)
    band = band_law(sample, part)
    points = np.union1d(band.values, [sample.low, 0.0] if signed else [sample.low])
    stop_loss = stop_loss_of(band, points)
    stop_loss[0] = min(stop_loss[0], sample_upper(sample, delta=part, method=method) - sample.low)
    if signed:
        positive = sample_upper(_excess(sample, 0.0), delta=part, method=method)
        stop_loss[points == 0] = np.minimum(stop_loss[points == 0], positive)
    corners = _corners(points, stop_loss, int(np.searchsorted(points, 0.0)) if signed else None)
    return _from_tails(points[corners], -np.diff(stop_loss[corners]) / np.diff(points[corners]))


@remembered
def quick_law_above(sample: Sample, *, delta: float) -> Law | None:
    """A law nowhere below that of `law_above`, from its band alone; None where it has no band."""
    if _small_support(sample) is not None:
        return None
    return band_law(sample, split_delta(delta, 3 if sample.low < 0 < sample.high else 2))


@remembered
def law_below(sample: Sample, *, delta: float, method: Method) -> Law:
    """The lower counterpart of `law_above`, with the same clauses.

    On a small known support the stop-loss function is linear between support points, so the hull
    of lower bounds stays under it. Otherwise the band's law is lifted to the bound on the mean,
    which takes the larger of two stop-loss functions.
    """
    if (support := _small_support(sample)) is not None:
        return hull_law(support, _support_stop_loss(sample, support, sample_lower, delta, method))
    part = split_delta(delta, 2)
    band = band_law(negated(sample), part)
    law = Law(-band.values[::-1], band.masses[::-1])
    mean = sample_lower(sample, delta=part, method=method)
    lifted_means = law.values + stop_loss_of(law, law.values)
    floor = np.interp(mean, lifted_means, law.values, right=mean)
    above = law.values > floor
    return Law(
        np.append(floor, law.values[above]), np.append(law.masses[~above].sum(), law.masses[above])
    )


def _small_support(sample: Sample) -> Floats | None:
    if sample.support is None or len(sample.support) > LARGEST_SUPPORT or sample.remainders:
        return None
    return np.union1d(sample.support, [sample.low, sample.high]).astype(np.float64)


def _support_stop_loss(
    sample: Sample, support: Floats, bound: Callable[..., float], delta: float, method: Method
) -> Floats:
    part = split_delta(delta, len(support) - 1)
    bounds = [bound(_excess(sample, t), delta=part, method=method) for t in support[:-1].tolist()]
    return np.append(bounds, 0.0)


def _excess(sample: Sample, threshold: float) -> Sample:
    """The summary of (Z - threshold)₊."""
    values, index = np.unique(np.maximum(sample.values - threshold, 0.0), return_inverse=True)
    counts = np.bincount(index, sample.counts).astype(np.int64)
    return Sample(values, counts, low=0.0, high=sample.high - threshold)


def band_law(sample: Sample, delta: float) -> Law:
    """The law whose tails follow the upper band."""
    values, index = np.unique(np.append(sample.values, sample.high), return_inverse=True)
    above = sample.n - np.cumsum(np.bincount(index, np.append(sample.counts, 0)).astype(np.int64))
    return _from_tails(values, tail_band(above[:-1], n=sample.n, delta=delta))


def _from_tails(values: Floats, tails: Floats) -> Law:
    """The law with P(Z > v) given at each value but the last."""
    tails = np.minimum.accumulate(np.clip(tails, 0.0, 1.0))
    return Law(values, -np.diff(tails, prepend=1.0, append=0.0))


def stop_loss_of(law: Law, points: Floats) -> Floats:
    tails = np.cumsum(law.masses[:0:-1])
    at_values = np.append(np.cumsum(tails * np.diff(law.values)[::-1])[::-1], 0.0)
    below_all = np.maximum(law.values[0] - points, 0.0)
    return np.asarray(below_all + np.interp(points, law.values, at_values))


def _corners(points: Floats, heights: Floats, point: int | None) -> Ints:
    """The lower hull of a convex function that was lowered at its first point and one other.

    The tangents from those points cut off the rest, with no loop over it.
    """

    def tangent(start: int, others: Ints) -> int:
        with np.errstate(over="ignore"):  # An infinite slope still ranks rightly.
            slopes = (heights[others] - heights[start]) / np.abs(points[others] - points[start])
        return int(others[np.argmin(slopes)])

    kept = np.arange(1, points.size)
    if point is not None:
        left = tangent(point, kept[kept < point]) if point > 1 else point
        right = tangent(point, kept[kept > point])
        kept = kept[(kept <= left) | (kept == point) | (kept >= right)]
    return np.append(0, kept[kept >= tangent(0, kept)])


def hull_law(points: Floats, stop_loss: Floats) -> Law:
    """The law whose stop-loss function is the lower convex hull of the given one."""
    corners = [(float(points[0]), float(stop_loss[0]), np.inf)]
    for point, height in zip(points[1:].tolist(), stop_loss[1:].tolist(), strict=True):
        while (tail := (corners[-1][1] - height) / (point - corners[-1][0])) > corners[-1][2]:
            corners.pop()
        corners.append((point, height, tail))
    values, _, tails = np.array(corners).T
    return _from_tails(values, tails[1:])
