"""The worst case over a likelihood-ratio ball, without a union over its dual variable.

`law_above` pays for all the tails at once. But this ball only asks about one of them, and the
population alone decides which. So that tail can be bounded at nearly the whole of delta.
"""

import math
from dataclasses import dataclass

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.rounding import pad_down, split_delta
from bridgecontract.bounds.mean.bands import tail_band
from bridgecontract.bounds.mean.memory import remembered
from bridgecontract.bounds.mean.remainders import SUM_MARGIN
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.shortfall import shortfall_upper
from bridgecontract.bounds.shift.balls import RatioBall
from bridgecontract.bounds.shift.confidence_laws import band_law, hull_law, stop_loss_of
from bridgecontract.bounds.shift.worst_case import Law, worst_mean

_PARTS = 50
"""Each side of the band takes one part of delta, and the bound on the mean takes the rest."""
_MOST_KNOTS = 96
_LEAST_GAP = 1e-9


def ratio_upper(sample: Sample, ball: RatioBall, *, delta: float) -> float:
    """Bound the largest mean over a ball with limits l < 1 < u < ∞, up to rounding of the sums.

    The bound never falls as u grows. It may fall as l does, where many rows share a value.

    Claim: with probability at least 1 - delta, that mean is at most the result.
    Source: derived here. The mean is that of l·Z + (1 − l)·θ + (u − l)·(Z − θ)₊, where θ has a
        share p = (1 − l)/(u − l) of the population above it. That θ is fixed, so Gaffke's bound
        covers this mean with no union. It is at most the Dirichlet shortfall, which is convex, and
        so at most l·S(low) + l·low + (1 − l)·θ + (u − l)·S(θ), with S(θ) the shortfall of
        (Z − θ)₊. A band on the tails tells where θ may lie, and the result is the greatest value
        there. The band is wide, but θ is a minimum, so a miss costs only its square.
    Checked: nothing; callers check their own input.
    Assumed: independent, unweighted rows from one law, in a finite range of some width.
    """
    tangents = _tangents(sample, delta)
    lower, share = ball.lower, (1 - ball.lower) / (ball.upper - ball.lower)
    # Every smaller u is covered too, which keeps the bound monotone.
    spread = (1 - lower) / np.maximum(share, tangents.least)
    means = (1 - lower) * tangents.points + spread * tangents.stop_loss
    worst = lower * tangents.stop_loss[0] + float(means[tangents.most >= share].max())
    by_band = worst_mean(tangents.band, ball, high=sample.high)
    return min(by_band, sample.low + (sample.high - sample.low) * float(worst))


@dataclass(frozen=True)
class _Tangents:
    """Points from 0 to 1, each with S there and the shares of the population that may be above."""

    points: Floats
    stop_loss: Floats
    least: Floats
    most: Floats
    band: Law
    """The law of the same upper band, in the sample's own range."""


@remembered
def _tangents(sample: Sample, delta: float) -> _Tangents:
    part, rows, n = split_delta(delta, _PARTS), _Rows(sample), sample.n
    knots = _knots(rows, min(_MOST_KNOTS, 2 + math.ceil(3 * n**0.25)))
    bounded = hull_law(knots, _stop_loss_upper(rows, knots, pad_down(part * (_PARTS - 2))))
    points = np.union1d(knots, rows.quantiles(10 * knots.size))
    # A row may lie this far below its stored value.
    reach = rows.rounding + _LEAST_GAP
    points = np.union1d(points, np.maximum(points - reach - _LEAST_GAP, 0.0))
    # S is convex, so a θ between two points is covered if both allow its share.
    most = np.append(1.0, tail_band(rows.above(points[:-1]), n=n, delta=part))
    least = np.append(1 - tail_band(n - rows.above(points[1:] + reach), n=n, delta=part), 0.0)
    return _Tangents(points, stop_loss_of(bounded, points), least, most, band_law(sample, part))


class _Rows:
    """A summary on the scale from 0 to 1, in rising order."""

    def __init__(self, sample: Sample) -> None:
        width = sample.high - sample.low
        self.values, index = np.unique((sample.values - sample.low) / width, return_inverse=True)
        self.counts, self.n = np.bincount(index, sample.counts), sample.n
        self._ranks = np.append(0, np.cumsum(self.counts)).astype(np.int64)
        added = sample.remainders
        self.rounding = added.largest / width if added else 0.0
        self.added = added.total / width * (1 - SUM_MARGIN) if added else 0.0
        self.added_squares = added.squares / width**2 * (1 + SUM_MARGIN) if added else 0.0

    def above(self, points: Floats) -> Ints:
        return self.n - self._ranks[np.searchsorted(self.values, points, side="right")]

    def quantiles(self, count: int) -> Floats:
        """Closer together in both tails, where the values lie further apart."""
        ranks = self.n * (1 - np.cos(np.linspace(0, math.pi, count))) / 2
        places = np.searchsorted(self._ranks[1:], ranks).clip(max=self.values.size - 1)
        return np.asarray(self.values[places], dtype=np.float64)


def _knots(rows: _Rows, count: int) -> Floats:
    inner = np.unique(rows.quantiles(count))
    inner = inner[(np.diff(inner, prepend=0.0) > _LEAST_GAP) & (inner < 1 - _LEAST_GAP)]
    return np.concatenate([[0.0], inner, [1.0]])


def _stop_loss_upper(rows: _Rows, knots: Floats, delta: float) -> Floats:
    """At least the shortfall of (Z − knot)₊ on the rows before rounding, with one more row at 1.

    Sharing each row between the knots around it keeps its mean, so it can only raise a shortfall.
    """
    left = (np.searchsorted(knots, rows.values, side="right") - 1).clip(max=knots.size - 2)
    to_right = rows.counts * (rows.values - knots[left]) / np.diff(knots)[left]
    counts = np.bincount(left, rows.counts - to_right, knots.size).astype(np.float64)
    counts += np.bincount(left + 1, to_right, knots.size)
    counts[-1] += 1
    present = counts > 0
    excesses = np.maximum(knots[present] - knots[:-1, None], 0.0)
    is_constant = np.count_nonzero(present) == 1
    rounded = (
        excesses[:, 0] if is_constant else shortfall_upper(excesses, counts[present], delta=delta)
    )

    # Rows well above a knot give their remainders back. No tail of probability delta has a mean
    # further from the whole mean than 1/√delta standard deviations.
    others = rows.n - rows.above(knots[:-1] + rows.rounding)
    taken_back = rows.added - others * rows.rounding - math.sqrt(rows.added_squares / delta)
    return np.append(rounded - np.maximum(taken_back, 0.0) / (rows.n + 1), 0.0)
