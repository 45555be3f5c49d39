"""The exact largest mean over a ball around a known law.

Each of these maxima is monotone in the increasing convex order: it cannot fall when the stop-loss
function t -> E(Z - t)₊ rises. That is what lets one confidence law serve every ball and radius.
"""

import math
from dataclasses import dataclass
from typing import assert_never

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.shift.balls import (
    Ball,
    ChiSquareBall,
    KLBall,
    RatioBall,
    TotalVariationBall,
)

STEP_BITS = 40
_LOG_TILT = 40.0


@dataclass(frozen=True)
class Law:
    """A discrete law: values in increasing order, with masses that sum to 1."""

    values: Floats
    masses: Floats


def worst_mean(law: Law, ball: Ball, *, high: float, share: float = 1.0) -> float:
    """The largest mean of a value that is at most `high`, over the ball around the law.

    With `share` below 1, the law is that of the rows that meet a condition, `share` is their part
    of the population, and the ball lies around the whole population. The chain rule of each
    divergence, minimized over the part that those rows have in deployment, gives the radius
    within them. The result falls as `share` grows, and is exact up to rounding.
    """
    present = law.masses > 0
    values, masses = law.values[present][::-1], law.masses[present][::-1]
    if share == 0:
        return high
    if isinstance(ball, TotalVariationBall):
        return high - _total_variation(high - values, masses, ball.radius / share)
    if isinstance(ball, RatioBall) and math.isinf(ball.upper):
        kept = ball.lower * share
        return high - kept * float(masses @ (high - values)) / (kept + (1 - ball.lower))
    top, width = float(values[0]), float(values[0] - values[-1])
    if width == 0:
        return top
    return top - width * _least_depth((top - values) / width, masses, ball, share)


def finite_width(sample: Sample) -> float:
    """The width of the declared range, which a bound under shift needs at both ends."""
    require(
        sample.high - sample.low < math.inf,
        f"a bound under shift needs a finite range, got [{sample.low}, {sample.high}]: declare one",
    )
    return sample.high - sample.low


def step_up(value: float, *, width: float) -> float:
    """Move a result up past the rounding of sums over a range of that width.

    It lands on a grid of about 10⁻¹² widths, so that rounding noise leaves it monotone.
    """
    step = math.ldexp(1.0, max(math.frexp(width)[1] - STEP_BITS, -1022))
    return pad_up(value - math.remainder(value, step) + 2 * step)


def step_down(value: float, *, width: float) -> float:
    """Move a result down past the rounding of sums over a range of that width."""
    return 0.0 - step_up(-value, width=width)


# Below, a depth is a distance under the top value, in increasing order, and each function returns
# the least mean depth. Depths are never negative, so their sums do not cancel.


def _least_depth(
    depths: Floats, masses: Floats, ball: RatioBall | ChiSquareBall | KLBall, share: float
) -> float:
    match ball:
        case RatioBall():
            return _ratio(depths, masses * share, ball, outside=1 - share)
        case ChiSquareBall(radius):
            removable, left = _within(radius / (1 + radius), 1 / (1 + radius), share)
            return _chi_square(depths, masses, removable, left) if left > 0 else 0.0
        case KLBall(radius):
            removable, left = _within(-math.expm1(-radius), math.exp(-radius), share)
            if left <= 0:
                return 0.0
            return _kl(depths, masses, -math.log1p(-removable) if left > 0.5 else -math.log(left))
    assert_never(ball)


def _within(removable: float, left: float, share: float) -> tuple[float, float]:
    """Restate, as parts of the share, the mass that a radius can remove outright and the rest.

    They sum to 1, but either may be too small to recover from the other.
    """
    return removable / share, (left - (1 - share) if left < 0.5 else share - removable) / share


def _total_variation(depths: Floats, masses: Floats, radius: float) -> float:
    """Move the deepest mass to the top."""
    at_least_as_deep = np.cumsum(masses[::-1])[::-1]
    return float(depths @ np.clip(at_least_as_deep - radius, 0, masses))


def _ratio(depths: Floats, masses: Floats, ball: RatioBall, *, outside: float) -> float:
    """Give every row the lower ratio, and the spare mass to the shallowest rows or to the outside.

    The mean is a ratio of two piecewise linear functions of the spare mass kept inside, so it is
    least at a corner.
    """
    spread, spare = ball.upper - ball.lower, 1 - ball.lower
    added = np.append(0.0, np.cumsum(spread * masses))
    added_depth = np.append(0.0, np.cumsum(spread * masses * depths))
    corners = np.clip(added, max(0.0, spare - spread * outside), spare)
    inside = ball.lower * masses.sum() + corners
    if inside[0] == 0:
        return 0.0
    depth = ball.lower * (masses @ depths) + np.interp(corners, added, added_depth)
    return float(np.min(depth / inside))


def _chi_square(depths: Floats, masses: Floats, removable: float, left: float) -> float:
    """The worst density is linear in the depth down to some level, and zero below it."""
    gaps = np.diff(depths)
    first = np.cumsum(np.cumsum(masses[:-1]) * gaps)
    second = np.cumsum(gaps * (first + np.append(0.0, first[:-1])))
    kept = 1 + int(np.count_nonzero(left * second >= first**2))
    mass, removed = masses[:kept].sum(), masses[kept:].sum()
    mean = masses[:kept] @ depths[:kept] / mass
    variance = masses[:kept] @ (depths[:kept] - mean) ** 2 / mass
    return float(mean - math.sqrt(variance * max(0.0, removable * mass / left - removed)))


def _kl(depths: Floats, masses: Floats, radius: float) -> float:
    """Tilt the law exponentially. The dual value is returned, which is safe at any tilt.

    Newton's method matches the logarithms of divergence and radius, in that of the tilt.
    """
    low, high = -_LOG_TILT, _LOG_TILT
    variance = float(masses @ (depths - masses @ depths) ** 2)
    log_tilt = math.log(2 * radius / variance) / 2 if radius > 0 and variance > 0 else low
    log_tilt = high if radius >= -math.log(masses[0]) else min(max(log_tilt, low), high)
    while True:
        tilt = math.exp(log_tilt)
        lost, tilted = float(masses @ np.expm1(-tilt * depths)), masses * np.exp(-tilt * depths)
        total = float(tilted.sum())
        log_total = math.log1p(lost) if lost > -0.5 else math.log(total)
        mean = float(tilted @ depths) / total
        divergence = -tilt * mean - log_total
        growth = tilt**2 * float(tilted @ (depths - mean) ** 2) / total
        low, high = (low, log_tilt) if divergence >= radius else (log_tilt, high)
        step = math.inf
        if min(divergence, growth, radius) > 0:
            step = (math.log(radius) - math.log(divergence)) * divergence / growth
        if min(abs(step), high - low) < 1e-8:
            return max(0.0, -(radius + log_total) / tilt)
        inside = low < log_tilt + step < high and abs(step) < 0.9 * (high - low)
        log_tilt = log_tilt + step if inside else (low + high) / 2
