"""Upper quantiles of an average under Dirichlet weights, from which Gaffke's bound is read."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import MARGIN, pad_up
from bridgecontract.bounds.mean.binomial import TAIL_MARGIN, rate_upper
from bridgecontract.bounds.mean.gamma_tail import GammaTail

LogTail = Callable[[float], tuple[float, float]]
"""The logarithm of a tail probability at a point, and its derivative there."""


def dirichlet_upper(
    values: Floats, counts: Floats, *, delta: float, weights: Floats | None = None
) -> float:
    """A number that Σ D·weight·value / Σ D·weight exceeds with probability at most delta.

    D is Dirichlet(counts). Counts and weights are positive, and values may repeat. The tail at the
    result is computed and found below delta, by a margin of about 1e-8 of it.
    """
    least, greatest = float(values.min()), float(values.max())
    if least == greatest:
        return greatest
    positions = (values - least) / (greatest - least)
    on_top = values == greatest
    if weights is None and (on_top | (values == least)).all():
        events = float(counts[on_top].sum()) - 1
        position = rate_upper(events, n=float(counts.sum()) - 1, delta=delta)
        scale = abs(least)
    else:
        log_tail = (
            _plain_tail(positions, counts)
            if weights is None
            else _weighted_tail(positions, counts, weights)
        )
        position = _solve(log_tail, _first_guess(positions, counts, weights, delta), delta)
        scale = abs(least) + abs(greatest)
    return min(greatest, pad_up(least + (greatest - least) * position, scale=scale))


def _plain_tail(positions: Floats, counts: Floats) -> LogTail:
    """One quadrature serves every point within its reach, which is usually all that are tried."""
    center, tail = 0.0, None

    def log_tail(point: float) -> tuple[float, float]:
        nonlocal center, tail
        if tail is None or abs(point - center) > tail.reach:
            center, tail = point, GammaTail(positions - point, counts)
        return tail.shifted(point - center)

    return log_tail


def _weighted_tail(positions: Floats, counts: Floats, weights: Floats) -> LogTail:
    return lambda point: GammaTail(weights * (positions - point), counts).along(weights)


def _first_guess(positions: Floats, counts: Floats, weights: Floats | None, delta: float) -> float:
    """The quantile of a gamma law with the same three moments, after Wilson and Hilferty."""
    size = float(counts.sum())
    relative = 1.0 if weights is None else weights * (size / (counts @ weights))
    mean = float(counts @ (relative * positions)) / size
    deviations = relative * (positions - mean)
    squares = counts * deviations**2
    spread = math.sqrt(squares.sum() / (size * (size + 1)))
    if spread == 0:
        return mean
    if weights is None and counts[-1] == positions[-1] == 1 and squares[-1] > 0.4 * squares.sum():
        # The added row outweighs the others, and the tail is nearly its residue: a power of 1 − t.
        with np.errstate(divide="ignore"):
            log_room = _log_aim(delta) + float(counts[:-1] @ np.log1p(-positions[:-1]))
        if log_room > -math.inf:
            return -math.expm1(log_room / (size - 1))
    skew = 2 * float(squares @ deviations / squares.sum()) / (spread * (size + 2))
    cube_root = -float(special.ndtri(delta)) / 6 - skew / 36
    return mean + spread * 2 * cube_root * (3 + skew * cube_root * (3 + skew * cube_root))


def _log_aim(delta: float) -> float:
    return math.log(delta) - 3 * TAIL_MARGIN


def _solve(log_tail: LogTail, point: float, delta: float) -> float:
    """Newton steps within a bracket on (0, 1). Only 1 or a point found safe is ever returned."""
    limit = math.log(delta) - TAIL_MARGIN
    unsafe, safe = 0.0, 1.0
    while safe - unsafe > MARGIN:
        if not unsafe < point < safe:
            point = (unsafe + safe) / 2
        value, slope = log_tail(point)
        if limit - 10 * TAIL_MARGIN <= value <= limit:
            return point
        unsafe, safe = (unsafe, point) if value <= limit else (point, safe)
        if slope < 0:
            # Near 1 the tail is a power of the distance left, so step in its logarithm.
            step = (value - _log_aim(delta)) / (slope * (1 - point))
            move = -(1 - point) * math.expm1(min(step, 1.0))
            # At huge counts no float meets the tolerance: a least move closes the bracket instead.
            point = min(point + math.copysign(max(abs(move), MARGIN / 2), move), 1 - MARGIN / 2)
    return safe
