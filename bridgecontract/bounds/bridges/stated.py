"""The forms in which a bridge proved or measured elsewhere can be stated.

Each never falls as the excess rises. Nothing here checks that the stated bridge is true.
"""

import math
from collections.abc import Sequence

from bridgecontract.base.rounding import pad_up
from bridgecontract.bounds.arguments import require_non_negative, require_positive


def linear_regret(excess: float, *, slope: float) -> float:
    """Evaluate the bridge slope·excess, rounded up."""
    require_non_negative(excess=excess, slope=slope)
    return pad_up(slope * excess)


def power_regret(excess: float, *, coefficient: float, exponent: float) -> float:
    """Evaluate the bridge coefficient·excess^exponent, rounded up."""
    require_non_negative(excess=excess)
    require_positive(coefficient=coefficient, exponent=exponent)
    try:
        return pad_up(coefficient * math.pow(excess, exponent))
    except OverflowError:
        return math.inf


def table_regret(excess: float, *, steps: Sequence[tuple[float, float]]) -> float | None:
    """Evaluate a table whose step (x, y) says: an excess of at most x has a regret of at most y.

    The result is the least y among the steps that cover the excess, and None beyond the last.
    Bridges are concave, so a line between two steps would lie below the truth.
    """
    require_non_negative(excess=excess)
    for up_to, regret in steps:
        require_non_negative(step_excess=up_to, step_regret=regret)
    return min((float(regret) for up_to, regret in steps if excess <= up_to), default=None)
