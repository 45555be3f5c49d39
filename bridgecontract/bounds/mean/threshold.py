"""The cheapest threshold on a score among all that provably meet some limits on rates."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.base.rounding import split_delta
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper

Scores = NDArray[np.floating[Any]]
Table = Sequence[Sequence[float]]
"""A number for each true class (row: negative, positive) and action (column: pass, flag)."""

_BINS = 2**13
_RANK_GROWTH = 1.1
_EVEN_RANKS = 50


@dataclass(frozen=True)
class Cuts:
    """Ways to flag the highest scores, from none of the rows to all."""

    flagged: Floats
    """The flagged rows of each class, in the shape (2, cuts)."""

    @classmethod
    def between(cls, blocks: NDArray[np.number[Any]]) -> "Cuts":
        """From the rows of each class in blocks of falling score."""
        return cls(np.pad(np.cumsum(blocks, axis=1, dtype=np.float64), ((0, 0), (1, 0))))

    @property
    def sizes(self) -> Floats:
        return np.asarray(self.flagged.sum(axis=0))

    def total(self, table: Table) -> Floats:
        """The sum of a table over all rows, at each cut."""
        passed, flagged = np.array(table, dtype=np.float64).T
        return np.asarray(passed @ self.flagged[:, -1] + (flagged - passed) @ self.flagged)


class Limit(Protocol):
    """A test whose passing cuts all meet a limit, except with its own delta."""

    def passes(self, cuts: Cuts) -> Bools: ...

    def unsettled(self, cuts: Cuts) -> Bools:
        """The blocks between cuts that must be split into single scores to apply the test."""


@dataclass(frozen=True)
class MonotoneLimit:
    """A limit on the rate of an event that only grows, or only shrinks, with the threshold.

    Claim: with probability at least 1 - delta, every threshold that passes meets the limit.
    Source: derived here. The events are nested, so the thresholds that break the limit have a
        mildest one (or a limit of such), fixed by the population. If any of them passes, that one
        does, and its count is binomial with a rate of at least the limit. Ties do not matter.
    Checked: the Clopper–Pearson bound at `allowed` events.
    Assumed: independent rows, on which the scores were not fitted.
    """

    event: Table
    allowed: int
    """The most events that pass; -1 if even none would not."""

    @classmethod
    def of(cls, event: Table, *, n: int, limit: float, delta: float) -> "MonotoneLimit":
        first_failure = bisect.bisect_right(
            range(n + 1), limit, key=lambda events: rate_upper(events, n=n, delta=delta)
        )
        return cls(event, first_failure - 1)

    def passes(self, cuts: Cuts) -> Bools:
        return cuts.total(self.event) <= self.allowed

    def unsettled(self, cuts: Cuts) -> Bools:
        return np.diff(self.passes(cuts))


@dataclass(frozen=True)
class PrecisionLimit:
    """A lower limit on precision, which is not monotone, tested at preset ranks.

    Claim: with probability at least 1 - delta, at every cut that passes, the rule "score above the
        highest unflagged one" meets the limit.
    Source: derived here. Given the score at a preset rank and the number of rows above it, those
        rows are independent draws from the population above it. So Clopper–Pearson applies at each
        rank, and the ranks share delta.
    Checked: the Clopper–Pearson bound at each rank.
    Assumed: as `MonotoneLimit`.
    """

    limit: float
    delta: float
    is_even: bool = False
    """Ranks are 10% apart, which suits flagging few rows. Even ones are 2% of all rows apart."""

    def passes(self, cuts: Cuts) -> Bools:
        sizes, tested = cuts.sizes, self._tested(cuts)
        delta, passing = split_delta(self.delta, tested.size), np.zeros(sizes.size, bool)
        for cut in tested:
            passing[cut] = rate_lower(cuts.flagged[1, cut], n=sizes[cut], delta=delta) >= self.limit
        return passing

    def unsettled(self, cuts: Cuts) -> Bools:
        return np.isin(np.arange(cuts.sizes.size - 1), self._tested(cuts))

    def _tested(self, cuts: Cuts) -> Ints:
        """For each preset rank, the cut just above the score that holds it."""
        sizes = cuts.sizes
        if self.is_even:
            halvings = 0.5 ** np.arange(1, math.log2(max(1, sizes[-1] / _EVEN_RANKS)))
            ranks = sizes[-1] * np.append(halvings, np.arange(1, _EVEN_RANKS + 1)) / _EVEN_RANKS
        else:
            ranks = sizes[-1] / _RANK_GROWTH ** np.arange(math.log(sizes[-1], _RANK_GROWTH) + 1)
        ranks = np.unique(np.ceil(ranks).clip(max=sizes[-1]))
        return np.searchsorted(sizes, ranks, side="left").astype(np.int64) - 1


@dataclass(frozen=True)
class Choice:
    """The chosen threshold, with what it does on the rows."""

    threshold: float
    outcomes: Floats
    """The rows by true class and action."""
    cost: float
    least_cost: float
    """The least total cost of any threshold, limits aside."""


def cheapest_threshold(
    scores: Scores,
    positive: Bools,
    counts: Ints | None,
    *,
    costs: Table,
    limits: Sequence[Limit],
    amounts: Floats | None = None,
) -> Choice | None:
    """The threshold of least cost on the rows among those that pass, or None if none does.

    Of equally cheap thresholds it takes the lowest. The answer is that of a full sort, but only
    the bins of scores that could hold it are sorted. `amounts` multiply each row's cost, and leave
    the limits as they are.
    """
    bins = _bin_of(scores)
    by_bin = np.bincount(2 * bins + positive, counts, minlength=2 * _BINS).reshape(-1, 2).T
    occupied = np.flatnonzero(by_bin.any(axis=0))
    split = np.zeros(_BINS, bool)
    split[occupied] = amounts is not None or _worth_splitting(
        Cuts.between(by_bin[:, occupied]), costs, limits
    )

    rows = np.flatnonzero(split[bins] if counts is None else split[bins] & (counts > 0))
    falling, firsts, block_of = np.unique(-scores[rows], return_index=True, return_inverse=True)
    weights = None if counts is None else counts[rows]
    by_score = np.bincount(2 * block_of + positive[rows], weights, minlength=2 * falling.size)
    whole = occupied[~split[occupied]]
    order = np.argsort(np.append(bins[rows[firsts]], whole), kind="stable")
    blocks = np.hstack([by_score.reshape(-1, 2).T, by_bin[:, whole]])[:, order]
    block_scores = np.append(-falling, np.full(whole.size, np.nan, scores.dtype))[order]

    cuts = Cuts.between(blocks)
    stakes = cuts
    if amounts is not None:
        masses = amounts[rows] if weights is None else amounts[rows] * weights
        by_score = np.bincount(2 * block_of + positive[rows], masses, minlength=2 * falling.size)
        stakes = Cuts.between(by_score.reshape(-1, 2).T)
    totals, passing = stakes.total(costs), np.flatnonzero(_passing(cuts, limits))[::-1]
    if not passing.size:
        return None
    cut = int(passing[totals[passing].argmin()])
    flagged = cuts.flagged[:, cut]
    hug_lower = any(isinstance(limit, PrecisionLimit) for limit in limits)
    return Choice(
        _threshold_at(cut, block_scores, hug_lower=hug_lower),
        np.column_stack([cuts.flagged[:, -1] - flagged, flagged]),
        float(totals[cut]),
        float(totals.min()),
    )


def _bin_of(scores: Scores) -> NDArray[np.int16]:
    """Equal bins, numbered from the highest scores. Any monotone map would give the same answer."""
    top, width = float(scores.max()), float(scores.max()) - float(scores.min())
    distances = np.subtract(top, scores, dtype=np.float64)
    distances *= (_BINS - 1) / max(width, 1e-300)
    return distances.astype(np.int16)


def _passing(cuts: Cuts, limits: Sequence[Limit]) -> Bools:
    everywhere = np.ones(cuts.sizes.size, bool)
    return np.asarray(np.all([everywhere, *(limit.passes(cuts) for limit in limits)], axis=0))


def _worth_splitting(cuts: Cuts, costs: Table, limits: Sequence[Limit]) -> Bools:
    """The blocks where a test is decided, or that could beat the best cut, and their neighbors."""
    totals = cuts.total(costs)
    savings = np.minimum(0.0, [flag - keep for keep, flag in costs])
    floors = totals[:-1] + savings @ np.diff(cuts.flagged) - 1e-9 * np.abs(totals).max()
    passing = _passing(cuts, [limit for limit in limits if isinstance(limit, MonotoneLimit)])
    best_passing = np.min(totals[passing], initial=math.inf)
    wanted = (floors <= totals.min()) | ((floors <= best_passing) & (passing[:-1] | passing[1:]))
    for limit in limits:
        wanted |= limit.unsettled(cuts)
    padded = np.pad(wanted, 1)
    return np.asarray(padded[:-2] | wanted | padded[2:])


def _threshold_at(cut: int, falling: Scores, *, hug_lower: bool) -> float:
    """A number between two scores, in their own float type, so that no cast moves it past one."""
    if cut == falling.size:
        return float(falling[-1])
    just_above = np.nextafter(falling[cut], falling.dtype.type(math.inf))
    if cut == 0 or hug_lower:
        return float(just_above)
    middle = falling.dtype.type((float(falling[cut]) + float(falling[cut - 1])) / 2)
    return float(max(middle, just_above))
