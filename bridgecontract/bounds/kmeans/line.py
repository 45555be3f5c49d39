"""The least inertia of points on a line."""

import math
from collections.abc import Callable

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.rounding import EPSILON, pad_down
from bridgecontract.bounds.kmeans.progress import Track, untracked


def line_floor(
    values: Floats, weights: Floats, *, clusters: int, track: Track = untracked
) -> float:
    """The least inertia in one dimension, less a margin for rounding.

    Claim: no `clusters` centers reach a smaller weighted sum of squared distances.
    Source: derived here. Best clusters are intervals, so a dynamic program over the sorted values
        is exact. Interval costs obey the quadrangle inequality, so the best cut never moves left
        and bisection finds every cut of a layer in n log n steps. With each cost wrong by at most
        e, a level of bisection loses at most 2e, which the margin covers.
    Checked: nothing; `read_points` checks the rows.
    Assumed: finite values and positive weights.
    """
    values, position = np.unique(values, return_inverse=True)
    weights = np.asarray(np.bincount(position, weights), dtype=np.float64)
    n = len(values)
    if n <= clusters:
        return 0.0
    values = values - np.average(values, weights=weights)
    mass, moment = _prefix_sums(weights), _prefix_sums(weights * values)

    def explained(start: Ints, stop: Ints) -> Floats:
        """How much a center of their own takes off the squares of values[start:stop]."""
        total, size = moment[stop] - moment[start], mass[stop] - mass[start]
        # The clip keeps an interval whose weight was lost to rounding from exploding.
        center = np.clip(total / np.maximum(size, 1e-150), values[0], values[-1])
        return np.asarray(center * (2 * total - center * size))

    stops = np.arange(n + 1)
    best = explained(np.zeros_like(stops), stops)
    for _ in track(range(clusters - 1), "k-means floor along one axis"):
        best = _add_center(best, explained)
    reach = mass[-1] * max(values[0] ** 2, values[-1] ** 2)
    repeats = len(position) - n  # Merging equal values summed their weights naively.
    margin = 2 * clusters * (math.log2(n) + 2) * (1 + n * n * EPSILON) * reach
    least = pad_down(_prefix_sums(weights * values**2)[-1] - best[-1], scale=margin)
    return max(0.0, least * (1 - repeats * EPSILON))


def _add_center(best: Floats, explained: Callable[[Ints, Ints], Floats]) -> Floats:
    """For each stop, the most of best[cut] + explained(cut, stop), bisecting all stops at once."""
    n = len(best) - 1
    result = np.zeros_like(best)
    cuts = np.zeros(n + 2, dtype=np.int64)
    cuts[-1] = n
    for level in reversed(range(n.bit_length())):
        step = 2**level
        stops = np.arange(step, n + 1, 2 * step)
        first = cuts[stops - step]
        sizes = np.minimum(cuts[np.minimum(stops + step, n + 1)], stops) - first + 1
        offsets = np.cumsum(sizes) - sizes
        tried = np.arange(sizes.sum()) + np.repeat(first - offsets, sizes)
        gains = best[tried] + explained(tried, np.repeat(stops, sizes))
        result[stops] = most = np.maximum.reduceat(gains, offsets)
        cuts[stops] = np.maximum.reduceat(tried * (gains == np.repeat(most, sizes)), offsets)
    return result


def _prefix_sums(terms: Floats) -> Floats:
    """Running sums from 0 whose error does not grow with n: the leading bits add exactly."""
    quantum = 4 * math.ulp(float(np.abs(terms).sum()))
    leading = np.round(terms / quantum) * quantum
    return np.concatenate([[0.0], np.cumsum(leading) + np.cumsum(terms - leading)])
