"""The lowest of several lines: the form that every bridge computed on a grid takes."""

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import pad_up
from bridgecontract.bounds.arguments import require_non_negative

SCORE_GRID: Floats = 2.0 ** (np.arange(-160, 41) / 8)
"""Scores, or steps in log odds, fine enough to come within 0.1% of the exact bridges."""


def lowest_line(excess: float, *, offsets: Floats, slopes: Floats, cap: float) -> float:
    """The least of (excess + offset)/slope and the cap, ignoring slopes that are not positive.

    If slope·regret ≤ excess + offset holds at every input, it holds on average too. So each line
    is a bound, a coarse grid of them costs only tightness, and the result is concave.
    """
    require_non_negative(excess=excess)
    rising = slopes > 0
    with np.errstate(over="ignore"):
        lines = (excess + np.maximum(offsets[rising], 0.0)) / slopes[rising]
    return min(cap, pad_up(float(lines.min(initial=cap))))
