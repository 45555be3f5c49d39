"""Choosing the few bands of score that a contract stores. Any choice gives valid bounds."""

import heapq
import math
from bisect import bisect, insort
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.bounds.regret.thresholds import Flank, surest_move

MAX_BANDS = 128
_SIGMAS = 2.0
_USUAL_DELTA = 0.0125
_NEAR = 0.8
"""A band is split while it could come this close to setting the bound, as a share of the slack."""


def edges_to_keep(fine: Flank, *, n: int, weights: Sequence[Floats] = ()) -> Ints:
    """Narrow bands where the best threshold may lie, and wide ones elsewhere. Each has a crowd.

    The same is done for each of the `weights` that a shift may give to the two classes.
    """
    rows, last = fine.rows_within, len(fine.counts)
    edges = sorted({0, last})

    def cut(edge: int) -> bool:
        after = min(bisect(edges, edge), len(edges) - 1)
        fits = rows[edges[after - 1]] + CROWD <= rows[edge] <= rows[edges[after]] - CROWD
        if fits:
            insort(edges, edge)
        return bool(fits)

    def hope(savings: Floats, inner: int, outer: int) -> tuple[float, int, int]:
        counts = np.where(savings > 0, fine.within[outer], fine.within[inner])
        return -(counts @ savings + _SIGMAS * math.sqrt(counts @ savings**2)), inner, outer

    surest = int(np.searchsorted(rows, surest_move(fine, n=n, delta=_USUAL_DELTA)[1], "right"))
    for edge in (int((fine.within @ fine.savings).argmax()), surest - 1, min(surest, last)):
        cut(edge)
    for turn, savings in enumerate([fine.savings, *(fine.savings * each for each in weights)], 1):
        saved = fine.within @ savings
        hoped = float((saved + _SIGMAS * np.sqrt(fine.within @ savings**2)).max())
        enough = saved.max() + _NEAR * (hoped - saved.max())
        bands = sorted(hope(savings, *ends) for ends in pairwise(edges))
        while bands and len(edges) <= turn * MAX_BANDS and -bands[0][0] > enough:
            _, inner, outer = heapq.heappop(bands)
            middle = int(np.searchsorted(rows, (rows[inner] + rows[outer]) // 2))
            if (split := next(filter(cut, (middle, middle - 1)), None)) is not None:
                heapq.heappush(bands, hope(savings, inner, split))
                heapq.heappush(bands, hope(savings, split, outer))
    return np.array(edges)


def merged(fine: Flank, edges: Ints) -> Flank:
    """The same rows in the bands between some of the edges."""
    tied = fine.tied[edges[:-1]] & (np.diff(edges) == 1)
    return Flank(np.diff(fine.within[edges], axis=0), tied, fine.savings)
