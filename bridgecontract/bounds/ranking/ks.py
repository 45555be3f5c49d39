"""Confidence bounds on KS: the largest true positive rate minus false positive rate.

Both hold given the class counts, and so under any shares of the classes.
"""

import math

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import pad_down, pad_up, require_delta
from bridgecontract.bounds.arguments import require_count, require_share
from bridgecontract.bounds.mean.binomial import TAIL_MARGIN
from bridgecontract.bounds.roots import last_safe

_STEPS = 400


def ks_lower(observed: float, *, positives: int, negatives: int, delta: float) -> float:
    """Bound the population's KS from below, from that of the rows.

    Claim: with probability at least 1 - delta, KS is at least the result.
    Source: derived here. At the threshold that is best on the rows, each class's rate is off by at
        most its largest one-sided deviation D. By Massart's inequality, P(D > x) is at most
        exp(-2·rows·x²) where that is at most a half. The two deviations are independent,
        and the tail of their sum is bounded by a sum over steps, each at its worst end.
    Checked: both classes have rows; 0 <= observed <= 1; 0 < delta < 1.
    Assumed: independent rows.
    """
    _require(observed, positives, negatives, delta)
    rare, common = sorted((positives, negatives))

    def tail(deviation: Floats, rows: int) -> Floats:
        massart = np.exp(-2.0 * rows * np.maximum(deviation, 0) ** 2)
        return np.where(massart <= 0.5, massart, 1.0)

    steps = np.linspace(0, math.sqrt((12 - math.log(delta)) / (2 * common)), _STEPS)
    beyond = tail(steps, common)

    def is_safe(slack: float) -> bool:
        chance = -np.diff(beyond) @ tail(slack - steps[1:], rare) + beyond[-1]
        return bool(chance <= delta * (1 - TAIL_MARGIN))

    slack = last_safe(is_safe, safe=1.0, unsafe=0.0, precision=1e-4 / math.sqrt(rare))
    return max(0.0, pad_down(observed - slack, scale=1.0))


def ks_upper(observed: float, *, positives: int, negatives: int, delta: float) -> float:
    """Bound the population's KS from above.

    Claim: with probability at least 1 - delta, KS is at most the result.
    Source: Hoeffding's inequality, at the one threshold that is best in the population.
        The rows' own KS is at least their difference of rates there.
    Checked and assumed: as for `ks_lower`.
    """
    _require(observed, positives, negatives, delta)
    slack = math.sqrt(-math.log(delta) * (1 / positives + 1 / negatives) / 2)
    return min(1.0, pad_up(observed + slack, scale=1.0))


def _require(observed: float, positives: int, negatives: int, delta: float) -> None:
    require_share(observed=observed)
    require_count(positives=positives, negatives=negatives)
    require_delta(delta)
