"""Outward rounding of bounds and of failure probabilities.

Padding is a margin for the rounding of a short closed form, not interval arithmetic. A long sum or
a cancellation needs a margin of its own, passed as `scale`.
"""

import math
from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

from bridgecontract.base.errors import require

EPSILON = 2.0**-52
MARGIN = 16 * EPSILON
MAX_MAGNITUDE = 1e100
"""The limit on numbers from users, so that their squares and sums stay finite."""


def pad_up(value: float, *, scale: float = 0.0) -> float:
    """Move a result up past its rounding error. `scale` is the size of any terms that canceled."""
    require(not math.isnan(value + 0 * abs(scale)), "a bound came out as NaN: check its inputs")
    return float(value if math.isinf(value) else value + MARGIN * max(abs(value), abs(scale)))


def pad_down(value: float, *, scale: float = 0.0) -> float:
    """Move a result down past its rounding error."""
    return 0.0 - pad_up(-value, scale=scale)


def add_up(first: float, second: float) -> float:
    """The least float that is not below the exact sum."""
    total = first + second
    require(not math.isnan(total), "a bound came out as NaN: check its inputs")
    rounded_down = math.isfinite(total) and math.fsum((first, second, -total)) > 0
    return math.nextafter(total, math.inf) if rounded_down else total


def float_above(exact: Fraction) -> float:
    """The least float that is not below an exact number."""
    nearest = float(exact)
    return nearest if nearest >= exact else math.nextafter(nearest, math.inf)


def round_up(value: float, digits: int = 4) -> float:
    """The least number of that many significant digits that is not below the value."""
    return float(Context(prec=digits, rounding=ROUND_CEILING).plus(_as_typed(value)))


def round_down(value: float, digits: int = 4) -> float:
    """The greatest number of that many significant digits that is not above the value."""
    return float(Context(prec=digits, rounding=ROUND_FLOOR).plus(_as_typed(value)))


def delta_of(confidence: float) -> float:
    """The failure probability of a confidence level, as typed: 0.95 gives exactly 0.05."""
    require(0 < confidence < 1, f"confidence must lie between 0 and 1, as 0.95, got {confidence}")
    # Close to 1, the float and the decimal that it prints as differ: take the stricter reading.
    typed, stored = float(1 - _as_typed(confidence)), 1 - float(confidence)
    return typed if typed <= stored * (1 + 1e-12) else stored


def confidence_of(delta: float) -> float:
    """The confidence level of a failure probability, never overstated and never below 0."""
    level = Context(prec=15, rounding=ROUND_FLOOR).subtract(Decimal(1), _as_typed(delta))
    return max(0.0, float(level))


def split_delta(delta: float, shares: int) -> float:
    """One of several equal shares of a failure probability; together they never exceed it."""
    return float(Context(prec=12, rounding=ROUND_FLOOR).divide(_as_typed(delta), shares))


def add_deltas(deltas: Iterable[float]) -> float:
    """The union bound, rounded up so that the shares of `split_delta` add back to the whole."""
    return round_up(float(sum(map(_as_typed, deltas), Decimal(0))), digits=10)


def require_delta(delta: float) -> None:
    """Refuse anything but a failure probability."""
    require(0 < delta < 1, f"need a failure probability between 0 and 1, got {delta=}")


def _as_typed(value: float) -> Decimal:
    return Decimal(repr(float(value)))
