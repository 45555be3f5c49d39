"""Gaffke's bound on a weighted mean, from its standard error alone.

Let the units have weights w that add up to 1, and values in a known range. With independent
standard exponentials G, and a = w·(value − t), the chance p that Σ a·G + top·G₀ > 0 is a valid
p-value for "the population's mean is at least t". Here `top` is the most that a could be on any
unit. See `mean.sample_upper`. All that follows only overstates p, whatever the units are, so it
may use any fact about them, even where the values themselves are never seen.

Suppose the mean on the units is at most t − x. Move every value the same share of its way to the
top of the range until it is t − x: that raises p, and shrinks the deviations e = w·(value − mean).
Now Σ a = −x. As Σ e = 0, Cauchy and Schwarz give |Σ e·w| <= ‖e‖·‖w − 1/units‖, which bounds
V = Σ a². For any s in (0, 1/top), Fourier inversion gives, as in `reliability.signed_mean`,

    p <= (1/π) ∫ |M(s + iu)| / |s + iu| du   over u > 0,
    ln |M(s + iu)| = Σ [s·a + h(s·a) − ln(1 + u²·b²) / 2],   b = a / (1 − s·a),

where h(y) = −ln(1 − y) − y, and the sum includes the added unit. h(y)/y² rises, so the terms in h
add up to at most V·h(s·top)/top². With |a| <= R, the logarithm's concavity makes the last terms
add up to at least V/R² times their value at b = R/(1 + s·R). The integral is then convex in V,
so on an interval of V it is greatest at an end. Below that interval Chernoff's bound, which rises
with V, takes over. So an upper limit on V is all that is needed.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up, require_delta, round_up
from bridgecontract.bounds.mean.binomial import TAIL_MARGIN
from bridgecontract.bounds.roots import last_safe

SUM_MARGIN = 1e-10
"""Covers the rounding of sums over the units, as a share of the size of their terms."""

MAX_REACH = 1e30

_STEPS = np.append(np.linspace(0, 3, 120, endpoint=False), np.geomspace(3, 300, 40))
"""Values of u, in units of one over the standard deviation."""
_TILTS = 1 / (1 + np.geomspace(1e-3, 1e9, 128))
"""The values of s·top that are tried."""
_LEAST_VARIANCE = 1 / 16
_SLACKS, _REFINEMENTS, _SHARED_SLACKS = 24, 3, 160


@dataclass(frozen=True)
class Spread:
    """Upper limits on a sample whose weights are scaled to add up to 1."""

    units: int
    reach: float
    """The greatest weight that any unit could have had."""
    squares: float
    """The sum of the squared weights."""
    error: float
    """The root of Σ (weight·(value − mean))²."""

    @classmethod
    def of(cls, *, units: int, cap: float, mass: float, squares: float, errors: float) -> "Spread":
        """From plain sums of weights, their squares, and (weight·(value − mean))². Rounded up."""
        return cls(
            units=units,
            reach=_short(cap / mass),
            squares=min(1.0, _short(squares / mass**2)),
            error=standard_error(errors, mass=mass, squares=squares),
        )


def standard_error(errors: float, *, mass: float, squares: float) -> float:
    """`Spread.error`, from a sum of squares that may have lost digits by cancellation."""
    return _short(math.sqrt(max(0.0, errors) + SUM_MARGIN * squares) / mass)


def slack(spread: Spread, *, room: float, width: float, delta: float) -> float:
    """How far a population's mean may lie above a number m that the sample's does not exceed.

    The values lie in a range of that `width`, whose top is at most `room` above m. More room only
    overstates `top`, and a t past the range is above the mean anyway.

    Claim: with probability at least 1 - delta, the mean is at most m plus the result.
    Source: derived here; see the module. p falls with t, so any t that passes is safe.
    Checked: the spread is consistent; 0 < delta < 1.
    Assumed: independent, identically distributed units; a range and a cap fixed before seeing them.
    """
    require_delta(delta)
    require_spread(spread)
    if room <= SUM_MARGIN:
        return max(0.0, room)
    limit, safe = math.log(delta) - TAIL_MARGIN, room
    tried = room * np.geomspace(1e-9, 1, _SLACKS, endpoint=False)
    for _ in range(_REFINEMENTS):
        passed = tried[log_tails(spread, tried, room=room, width=width) <= limit]
        safe = float(passed.min(initial=safe))
        tried = np.linspace(tried[tried < safe].max(initial=0), safe, _SLACKS)[1:-1]
    return pad_up(safe + SUM_MARGIN * width)


def joint_slack(
    first: Spread, second: Spread, *, rooms: tuple[float, float], width: float, delta: float
) -> float:
    """The slack of a sum of two means, where the first's p-value is valid given the second's.

    Claim: with probability at least 1 - delta, the two excesses add up to at most the result.
    Source: derived here. As normal scores, such p-values are no greater than two independent
        normal variables. Their positive parts leave a circle of radius r with probability
        Φ(−r) + exp(−r²/2)/4. An excess above x puts a score above that of x's tail, so only some
        cells of a grid of the two excesses can occur, and each counts at its far corner.
    Checked and assumed: as for `slack`.
    """
    require_delta(delta)
    radius = last_safe(
        lambda r: float(special.ndtr(-r)) + math.exp(-r * r / 2) / 4 <= delta * (1 - TAIL_MARGIN),
        safe=40.0,
        unsafe=0.0,
        precision=1e-6,
    )
    alone = max(float(special.ndtr(-radius)), math.ulp(0))

    def cells(spread: Spread, room: float) -> tuple[Floats, Floats]:
        """The far end of each cell, and the least squared score of an excess that lies in it."""
        most = slack(spread, room=room, width=width, delta=alone)
        if room <= SUM_MARGIN:
            return np.array([most]), np.zeros(1)
        ends = np.linspace(0, min(most, room), _SHARED_SLACKS + 1)[1:]
        scores = -special.ndtri_exp(log_tails(spread, ends[:-1], room=room, width=width))
        return ends, np.append(0, scores.clip(0) ** 2)

    (ours, our_scores), (theirs, their_scores) = map(cells, (first, second), rooms)
    can_occur = np.add.outer(our_scores, their_scores) <= radius**2
    return pad_up(float(np.add.outer(ours, theirs)[can_occur].max()) + 2 * SUM_MARGIN * width)


def log_tails(spread: Spread, slacks: Floats, *, room: float, width: float) -> Floats:
    """At least ln p at each of some slacks x, which lie strictly between 0 and `room`."""
    x = slacks[:, None]
    uneven = math.sqrt(max(0.0, spread.squares - 1 / spread.units))
    variance = spread.error**2 + 2 * x * spread.error * uneven + x**2 * spread.squares
    # From here on, `top` is the unit of a.
    top = spread.reach * (room - x)
    mean, variance, extent = -x / top, variance / top**2, width / (room - x)

    def log_moment(s: Floats, share: float) -> Floats:
        added = -np.log1p(-s)
        return np.asarray(s * mean + share * variance * (added - s) + added)

    s = _TILTS[np.argmin(log_moment(_TILTS, 1) - np.log(_TILTS), axis=1)][:, None]
    u = _STEPS / np.sqrt(variance + 1 / (1 - s) ** 2)
    of_units = variance / extent**2 * np.log1p((u * extent / (1 + s * extent)) ** 2) / 2
    of_added = np.log1p((u / (1 - s)) ** 2) / 2

    def fourier(share: float) -> Floats:
        modulus = np.exp(-share * of_units - of_added)
        # The integrand falls with u, and past the last step as fast as 1/u².
        integral = (np.diff(u) * (modulus / np.hypot(s, u))[:, :-1]).sum(axis=1)
        integral += modulus[:, -1] * np.hypot(1, (1 - s[:, 0]) / u[:, -1])
        return np.asarray(log_moment(s, share)[:, 0] + np.log(integral / math.pi))

    def chernoff(share: float) -> Floats:
        return np.asarray(log_moment(_TILTS, share).min(axis=1))

    worst = np.max([fourier(1), fourier(_LEAST_VARIANCE), chernoff(_LEAST_VARIANCE)], axis=0)
    return np.asarray(np.minimum(np.minimum(worst, chernoff(1)), 0))


def require_spread(spread: Spread) -> None:
    """Refuse limits that no sample obeys."""
    require(
        spread.units >= 1
        and 1 / spread.units <= spread.squares * (1 + SUM_MARGIN)
        and spread.squares <= min(1.0, 1.02 * spread.reach)
        and spread.reach <= MAX_REACH
        and 0 <= spread.error <= 5,
        f"no weighted rows have this spread: {spread}",
    )


def _short(value: float) -> float:
    return round_up(value * (1 + SUM_MARGIN), 3)
