"""Strata whose rows take two values, and the sharp bound on a mixture of two of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.bounds.mean.binomial import rate_upper
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.strata.shares import ShareSet

SCORE_STEP = 1 / 32
LEAST_SCORE = -2.0
CUTOFF_PARTS = 100
"""One part in this many of delta rules out the far tail of each of two binary strata."""

LEVEL_MARGIN = 1e-6
"""A level is tightened by this fraction, which covers the rounding of its quantile."""


def is_binary(sample: Sample) -> bool:
    """Whether a row is known in advance to take only the two ends of its range."""
    return sample.support is not None and set(sample.support) <= {sample.low, sample.high}


def are_plain_binary(samples: Sequence[Sample]) -> bool:
    """Whether any two of the strata suit `binary_pair_upper`."""
    return all(is_binary(s) and s.weights is None and s.low < s.high and s.n for s in samples)


def event_count(sample: Sample) -> int:
    """The rows of a binary sample that took the high value."""
    return int(sample.counts[sample.values > sample.low].sum())


def rate_uppers(sample: Sample, levels: Floats) -> Floats:
    """Clopper–Pearson bounds on the rate of the high value, at many levels at once."""
    return _rate_uppers(sample.n, event_count(sample), levels.astype(np.float64).tobytes()).copy()


@lru_cache(maxsize=64)
def _rate_uppers(n: int, events: int, packed: bytes) -> Floats:
    """Among several groups, each is asked for again in every pair."""
    levels = np.frombuffer(packed)
    if events == n:
        return np.ones(len(levels))
    rates = 1 - special.betaincinv(n - events, events + 1, levels * (1 - LEVEL_MARGIN))
    tails = special.betainc(n - events, events + 1, 1 - rates)
    for k in np.flatnonzero(~(tails <= levels * (1 - LEVEL_MARGIN / 2))):
        rates[k] = rate_upper(events, n=n, delta=float(levels[k]))
    return np.asarray(rates)


def binary_pair_upper(first: Sample, second: Sample, shares: ShareSet, *, delta: float) -> float:
    """Bound the largest mean over mixtures of two binary strata, as under binary label shift.

    Claim: with probability at least 1 - delta, that mean is at most the result.
    Source: derived here, from Stouffer's weighted sum. At the true rates, each exact binomial
        p-value has a normal score z that is stochastically at most N(0, 1). So is u·z, for the
        unit vector u that points along the strata's standard errors at the true rates and worst
        shares. Raising each z to at least -2 multiplies the chance of u·z > c >= 0 by at most
        1 + 2Φ(-2). The result is the largest mean over all cells of scores, and all shares, at
        which some rates in the cell pass that test.
    Checked: the binomial tail at the edge of every cell.
    Assumed: independent rows; each stratum has rows and keeps its law.
    """
    grid = _score_grid(delta)
    a, b = _cells(first, grid.levels), _cells(second, grid.levels)
    i, j = grid.first, grid.second
    # A cell is rejected for the first stratum's shares strictly between these two.
    start = _share_along(grid.steep, a.least_error[i], b.greatest_error[j])
    stop = _share_along(grid.flat, a.greatest_error[i], b.least_error[j])
    start[grid.rejects_second_alone], stop[grid.rejects_first_alone] = -1.0, 2.0
    least, greatest = shares.least[0], shares.greatest[0]
    keeps_least = (least <= start) | (least >= stop)
    keeps_greatest = (greatest <= start) | (greatest >= stop)
    base, slope = b.means[j], a.means[i] - b.means[j]
    lowest = np.where(keeps_least, least, stop)
    highest = np.where(keeps_greatest, greatest, start)
    means = base + slope * np.where(slope > 0, highest, lowest)
    return float(means[keeps_least | keeps_greatest].max())


@dataclass(frozen=True)
class _Cells:
    """For each cell of a stratum's score: its largest mean, and its range of standard errors."""

    means: Floats
    least_error: Floats
    greatest_error: Floats


def _cells(sample: Sample, levels: Floats) -> _Cells:
    n, width = sample.n, sample.high - sample.low
    ends = rate_uppers(sample, levels)
    starts = np.append(0.0, ends[:-1])

    def error(rates: Floats) -> Floats:
        return np.asarray(width * np.sqrt((rates * (1 - rates) + 0.25 / n) / n))

    least = np.minimum(error(starts), error(ends))
    return _Cells(sample.low + width * ends, least, error(np.clip(0.5, starts, ends)))


@dataclass(frozen=True)
class _ScoreGrid:
    """Pairs of score cells, each with the fan of directions u in which it fails u·z <= c."""

    levels: Floats
    first: Ints
    second: Ints
    flat: Floats
    steep: Floats
    rejects_first_alone: Bools
    rejects_second_alone: Bools


@lru_cache(maxsize=8)
def _score_grid(delta: float) -> _ScoreGrid:
    cutoff = -special.ndtri(delta / CUTOFF_PARTS)
    level = delta * (1 - 2 / CUTOFF_PARTS) / (1 + 2 * special.ndtr(LEAST_SCORE))
    critical = max(0.0, -special.ndtri(level * (1 - LEVEL_MARGIN)))
    ends = LEAST_SCORE + SCORE_STEP * np.arange(math.ceil((cutoff - LEAST_SCORE) / SCORE_STEP) + 1)
    starts = np.append(LEAST_SCORE, ends[:-1])
    first, second = np.indices((len(ends), len(ends))).reshape(2, -1)
    x, y = starts[first], starts[second]
    middle = np.arctan2(y, x)
    half = np.arccos(critical / np.maximum(np.hypot(x, y), max(critical, np.finfo(float).tiny)))
    half[np.hypot(x, y) <= critical] = 0.0
    flat, steep = (np.tan(np.clip(middle + side * half, 0.0, np.pi / 2)) for side in (-1, 1))
    return _ScoreGrid(special.ndtr(-ends), first, second, flat, steep, x > critical, y > critical)


def _share_along(tangent: Floats, first_error: Floats, second_error: Floats) -> Floats:
    """The first stratum's share at which the weighted standard errors have that ratio."""
    return second_error / (second_error + tangent * first_error)
