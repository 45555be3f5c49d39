"""Clopper–Pearson bounds on the rate of an event."""

import math
from collections.abc import Callable
from typing import SupportsFloat

from scipy import special

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up, require_delta
from bridgecontract.bounds.roots import last_safe

TAIL_MARGIN = 1e-9
"""A computed tail must be below delta by this fraction, which covers its own rounding error."""


def rate_upper(events: float, *, n: float, delta: float) -> float:
    """Bound the probability of an event that occurred `events` times in n rows.

    Claim: with probability at least 1 - delta, the rate is at most the result.
    Source: the Clopper–Pearson bound, which is the binomial tail, inverted.
    Checked: 0 <= events <= n, 0 < delta < 1, and the tail at the result.
    Assumed: independent rows with one common rate.
    """
    _require_counts(events, n, delta)
    if events == n:
        return 1.0
    a, b = float(events + 1), float(n - events)
    guess = float(special.betainccinv(a, b, delta * (1 - 2 * TAIL_MARGIN)))
    start = min(1.0, pad_up(guess)) if guess >= 0 else 0.0  # the inverse may give NaN
    return _recheck(start, lambda rate: special.betaincc(a, b, rate), delta, end=1.0)


def rate_lower(events: float, *, n: float, delta: float) -> float:
    """The lower counterpart of `rate_upper`, with the same source and clauses."""
    _require_counts(events, n, delta)
    if events == 0:
        return 0.0
    a, b = float(events), float(n - events + 1)
    guess = float(special.betaincinv(a, b, delta * (1 - 2 * TAIL_MARGIN)))
    start = pad_down(guess) if guess >= 0 else 1.0
    return _recheck(start, lambda rate: special.betainc(a, b, rate), delta, end=0.0)


def _recheck(
    guess: float, tail: Callable[[float], SupportsFloat], delta: float, *, end: float
) -> float:
    """Keep the guess if the tail there is small enough; otherwise move it toward the safe end."""

    def is_safe(rate: float) -> bool:
        return float(tail(rate)) <= delta * (1 - TAIL_MARGIN)

    return guess if is_safe(guess) else last_safe(is_safe, safe=end, unsafe=guess)


def _require_counts(events: float, n: float, delta: float) -> None:
    require(0 <= events <= n < math.inf, f"need 0 <= events <= n, got {events=}, {n=}")
    require_delta(delta)
