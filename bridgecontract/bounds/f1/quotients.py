"""Confidence bounds on a quotient of two sums over a few cells, such as precision or an F score.

A quotient E[n] / E[d] is below t exactly when E[n − t·d] is negative, which Gaffke's bound tests.
For two models on the same rows, with f the second's quotient,

    first − second = E[(n₁ − n₂) − f·(d₁ − d₂)] / E[d₁].

Rows on which the models agree drop out of the numerator, so the bound is as tight as their
disagreements are few.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import add_up, pad_down, pad_up, require_delta, split_delta
from bridgecontract.bounds.mean.gaffke import dirichlet_upper
from bridgecontract.bounds.mean.sample import MAX_ROWS
from bridgecontract.bounds.roots import last_safe

_PIECES = 24
_PRECISION = 2.0**-10
"""As a share of the distance from the estimate to a first bound."""


@dataclass(frozen=True)
class Cells:
    """What a row of each possible cell adds to a quotient, which lies in [0, 1]."""

    above: Floats
    below: Floats

    def on(self, counts: Ints) -> float | None:
        """The quotient on some rows. None if they add nothing below the line."""
        total = float(counts @ self.below)
        return float(counts @ self.above) / total if total else None

    def flipped(self) -> "Cells":
        """One minus the quotient."""
        return Cells(self.below - self.above, self.below)


def fraction_upper(cells: Cells, counts: Ints, *, delta: float) -> float:
    """Bound a quotient from above, given the rows in each cell.

    Claim: with probability at least 1 - delta, the quotient is at most the result.
    Source: `sample_upper` for a weighted mean, with the added row in the worst possible cell.
    Checked: each cell adds all of its weight above the line, or none; 0 < delta < 1.
    Assumed: independent, identically distributed rows; every cell that can occur is listed.
    """
    _require_cells(cells, counts, delta)
    seen = (counts > 0) & (cells.below > 0)
    values = np.append(cells.above[seen] / cells.below[seen], 1.0)
    weights = np.append(cells.below[seen], cells.above.max())
    rows, is_plain = np.append(counts[seen], 1.0), np.ptp(weights) == 0
    return dirichlet_upper(values, rows, delta=delta, weights=None if is_plain else weights)


def fraction_lower(cells: Cells, counts: Ints, *, delta: float) -> float:
    """The lower counterpart of `fraction_upper`, with the same source and clauses."""
    return max(0.0, pad_down(1 - fraction_upper(cells.flipped(), counts, delta=delta), scale=1))


def fraction_difference_upper(first: Cells, second: Cells, counts: Ints, *, delta: float) -> float:
    """Bound one model's quotient minus another's, on the same rows. Swap them for the other side.

    Claim: with probability at least 1 - delta, the difference is at most the result.
    Source: derived here; see the module. A tenth of delta buys an interval for f. On each piece of
        it, every cell takes its greatest value, so a test that passes there passes at the true f.
        That test takes 17 twentieths. The last bounds the models apart, which is better where they
        have little in common.
    Checked and assumed: as for `fraction_upper`.
    """
    part = split_delta(delta, 20)
    least = fraction_lower(second, counts, delta=part)
    greatest = fraction_upper(second, counts, delta=part)
    apart = min(1.0, add_up(fraction_upper(first, counts, delta=part), -least))
    ours, theirs = first.on(counts), second.on(counts)
    if ours is None or theirs is None:
        return apart
    rows, seen, level = np.append(counts[counts > 0], 1.0), counts > 0, pad_down(17 * part)
    margin = pad_up(0.0, scale=4 * max(first.below.max(), second.below.max()))

    def passes(t: float, gains: Floats) -> bool:
        values = gains - t * first.below + margin
        return dirichlet_upper(np.append(values[seen], values.max()), rows, delta=level) < 0

    ends = np.linspace(least, greatest, _PIECES + 1)[:, None]
    at_ends = first.above - second.above - ends * (first.below - second.below)
    pieces = sorted((np.maximum(*pair) for pair in pairwise(at_ends)), key=lambda g: -counts @ g)
    bound, precision = ours - theirs, _PRECISION * (apart - ours + theirs)
    for gains in pieces:
        if bound < apart and not passes(bound, gains):
            is_safe = partial(passes, gains=gains)
            bound = last_safe(is_safe, safe=apart, unsafe=bound, precision=precision)
    return min(bound, apart)


def _require_cells(cells: Cells, counts: Ints, delta: float) -> None:
    require_delta(delta)
    above, below = cells.above, cells.below
    require(
        above.shape == below.shape == counts.shape
        and ((below >= 0) & ((above == 0) | (above == below))).all()
        and above.any(),
        "each cell needs a count, and adds all of its weight above the line or none",
    )
    require(
        counts.min() >= 0 and counts.sum(dtype=float) <= MAX_ROWS,
        f"the counts must be at least 0, and add up to at most {MAX_ROWS:.0e}",
    )
