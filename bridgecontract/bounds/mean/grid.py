"""Nested grids of short decimals, onto which continuous values are rounded up.

A grid has one step, 1 or 5 times a power of ten. Toward zero it keeps two significant digits, down
to a hundredth of that step. Only occupied cells are stored, so a long thin tail costs few of them.
"""

import bisect
import math
from dataclasses import dataclass

import numpy as np

from bridgecontract.base.arrays import Bools, Floats, Ints

CHUNK = 2**15
"""Rows handled at once, so that temporaries stay in the cache."""

_LEAST_EXPONENT = -120
_RUNGS_NEAR_ZERO = 4


@dataclass(frozen=True)
class Grid:
    """Rung 2k has the step 10^k, and rung 2k + 1 five times that. Higher rungs are subsets."""

    rung: int

    def round_up(self, values: Floats) -> Floats:
        """The least point of the grid at or above each value."""
        decades = np.floor(np.log10(np.maximum(np.abs(values), 1e-300))).astype(np.int64)
        lowest = self.rung - _RUNGS_NEAR_ZERO
        index = np.clip(2 * (decades - 1) - lowest, 0, _RUNGS_NEAR_ZERO)
        above, below = np.array([_step(rung) for rung in range(lowest, self.rung + 1)]).T
        above, below = above[index], below[index]
        points: Floats = _steps_up(values, above, below) * above / below + 0.0
        return points

    def bins(self, values: Floats) -> tuple[Floats, Ints] | None:
        """Evenly spaced points that include the whole grid, and the one that each value rounds to.

        This sorts nothing. It gives None if there would be many more points than values.
        """
        above, below = _step(self.rung - _RUNGS_NEAR_ZERO)
        first, last = _steps_up(np.array([values.min(), values.max()]), above, below)
        if last - first > 4 * values.size or max(-first, last) > 1e15:
            return None
        index = np.empty(values.size, np.int64)
        for start in range(0, values.size, CHUNK):
            part = slice(start, start + CHUNK)
            index[part] = _steps_up(values[part], above, below) - first
        return np.arange(first, last + 1) * above / below, index

    def cell_starts(self, values: Floats, weights: Floats | None, *, max_cells: int) -> Ints | None:
        """The first index of each occupied cell, or None if there are more than `max_cells`.

        The entries are sorted by weight and then by value. So a block whose two ends share a cell
        lies within it, and only the other blocks are rounded entry by entry.
        """

        def changes(rows: Ints) -> Bools:
            changed: Bools = np.diff(self.round_up(values[rows])) != 0
            return changed if weights is None else changed | (np.diff(weights[rows]) != 0)

        last, stride = values.size - 1, math.isqrt(values.size // max_cells) + 1
        ends = np.minimum(np.arange(0, last + stride, stride), last)
        blocks = ends[:-1][changes(ends)]
        if blocks.size >= max_cells:
            return None
        rows = np.minimum(blocks[:, None] + np.arange(stride + 1), last).ravel()
        starts = np.append(0, rows[1:][changes(rows)])
        return starts if starts.size <= max_cells else None


def finest_grid(
    values: Floats, weights: Floats | None, *, max_cells: int, start: Grid | None = None
) -> tuple[Grid, Ints]:
    """The finest grid on which sorted entries fill at most `max_cells`, and its cell starts.

    The coarsest grid tried has three cells for each distinct weight; `max_cells` must allow that.
    No grid finer than `start` is tried.
    """
    magnitude = max(-float(values.min()), float(values.max()), 10.0**_LEAST_EXPONENT)
    decade = math.ceil(math.log10(magnitude))
    found: dict[int, Ints] = {}

    def fits(rung: int) -> bool:
        starts = Grid(rung).cell_starts(values, weights, max_cells=max_cells)
        if starts is not None:
            found[rung] = starts
        return starts is not None

    # From 15 significant digits, which floats still count exactly, to a step past every value.
    first = 2 * (decade - 13) if start is None else max(2 * (decade - 13), start.rung)
    bisect.bisect_left(range(first, 2 * (decade + 4)), True, key=fits)
    return Grid(min(found)), found[min(found)]


def short_step(most: float) -> float:
    """The greatest of 1, 2 or 5 times a power of ten that is at most a positive number."""
    digit, exponent = f"{most:.14e}"[0], f"{most:.14e}".partition("e")[2]
    return float(f"{max(each for each in '125' if each <= digit)}e{exponent}")


def steps_above(values: Floats, step: float) -> Floats:
    """The least multiple of a `short_step` at or above each value, as a short decimal."""
    digit, _, exponent = f"{step:.0e}".partition("e")
    above, below = int(digit) * 10.0 ** max(int(exponent), 0), 10.0 ** max(-int(exponent), 0)
    return np.maximum(_steps_up(values, above, below) * above / below, values) + 0.0


def _step(rung: int) -> tuple[float, float]:
    """A rung's step as a fraction: a whole number over a power of ten prints shortest."""
    return 5 ** (rung % 2) * 10.0 ** max(rung // 2, 0), 10.0 ** max(-(rung // 2), 0)


def _steps_up(values: Floats, above: Floats | float, below: Floats | float) -> Floats:
    """The least number of steps whose float, as `round_up` forms it, is at or above each value."""
    steps: Floats = np.rint(values * (below / above))
    steps += steps * above / below < values
    return steps
