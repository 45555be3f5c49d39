"""Root finding that ends on the safe side of the root."""

import math
from collections.abc import Callable

_SECANT_STEPS = 8


def last_safe(
    is_safe: Callable[[float], bool], *, safe: float, unsafe: float, precision: float = 0.0
) -> float:
    """Bisect from a point that is safe toward one that is not, and return the last safe point.

    It stops at neighboring floats, or once the two lie within `precision` of each other.
    """
    while abs(safe - unsafe) > precision and (middle := safe / 2 + unsafe / 2) not in (
        safe,
        unsafe,
    ):
        if is_safe(middle):
            safe = middle
        else:
            unsafe = middle
    return safe


def first_safe(excess: Callable[[int], float], *, last: int, guess: float, slope: float) -> int:
    """The least of 1 to `last` at which a falling excess is at most 0; `last` is taken as safe.

    Bisection would give the same. Secant steps from a guess and a slope get there much sooner.
    """
    unsafe, safe, steps = 0, last, 0
    previous: tuple[int, float] | None = None
    while safe - unsafe > 1:
        steps += 1
        if not unsafe - 1 <= guess <= safe + 1 or (steps > _SECANT_STEPS and steps % 2):
            guess = (unsafe + safe) / 2
        point = min(max(math.ceil(guess), unsafe + 1), safe - 1)
        value = excess(point)
        unsafe, safe = (unsafe, point) if value <= 0 else (point, safe)
        if previous is not None:
            slope = (value - previous[1]) / (point - previous[0])
        previous, guess = (point, value), point - value / slope if slope < 0 else math.nan
    return safe
