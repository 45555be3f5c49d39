"""Heavy ball, Nesterov's methods and FISTA.

Each is tuned from L and μ. Where the step and momentum that ran are given, the bound uses the
constants that those stand for, provided that they overestimate L and underestimate μ.
"""

import math
from fractions import Fraction
from functools import cache, lru_cache

from bridgecontract.base.rounding import MARGIN, pad_down, pad_up
from bridgecontract.rates import methods
from bridgecontract.rates.clauses import CURVED, SOME_STEPS
from bridgecontract.rates.entry import Clause, Entry, Form, Property, Quantity
from bridgecontract.rates.recursions import decay

TABULATED_WEIGHTS = 1024


@cache
def _first_weights() -> list[float]:
    weights = [0.0, 1.0]
    while len(weights) <= TABULATED_WEIGHTS:
        weights.append(pad_down(0.5 + math.hypot(0.5, weights[-1])))
    return weights


def _weight(k: int) -> float:
    """t_k of the t-sequence, from below.

    A step adds between 1/2 + 1/(8t + 2) and 1/2 + 1/(8t). Past the table, the second limits how
    fast t grows, and an integral then bounds the sum of the first.
    """
    known = min(k, TABULATED_WEIGHTS)
    t, more = _first_weights()[known], k - known
    slope = 4 + 1 / t
    return t + more / 2 + math.log1p(slope * more / (8 * t + 2)) / slope


@lru_cache
def _shrink(L: float, mu: float, alpha: float | None, beta: float | None) -> float:
    """1 − q, where no root of z² − (1 + β − αλ)z + β is larger than q for λ from μ to L.

    Tuned values, once rounded, can give a discriminant d just above 0. A root then exceeds √β by
    up to √d, which is far more than the rounding and compounds over the steps.
    """
    if alpha is None or beta is None:
        return 2 / (1 + math.sqrt(L / mu))
    step, momentum = Fraction(alpha), Fraction(beta)
    widest = max(abs(1 + momentum - step * Fraction(end)) for end in (mu, L))
    beyond = pad_up(math.sqrt(max(float(widest**2 - 4 * momentum), 0.0)))
    return pad_down((1 - beta) / (1 + math.sqrt(beta))) - beyond


def _heavy_ball(
    k: int, L: float, mu: float, R: float, alpha: float | None = None, beta: float | None = None
) -> float:
    shrink = _shrink(L, mu, alpha, beta)
    return (1 + (2 - shrink) * k) ** 2 * decay(shrink, 2 * k) * R**2


def _tunes_heavy_ball(
    L: float, mu: float, alpha: float | None = None, beta: float | None = None
) -> bool:
    if alpha is None or beta is None:
        return alpha is beta
    if not (alpha > 0 and mu > 0 and 0 <= beta < 1):
        return False
    least, greatest = math.sqrt(alpha * mu), math.sqrt(alpha * L)
    in_range = max(1 - least, greatest - 1) <= math.sqrt(beta) + MARGIN
    return in_range and _shrink(L, mu, alpha, beta) > 0


def _room(step: float, beta: float) -> float:
    """4β·sin²θ, from below, where θ is the angle turned along an eigenvalue λ = step/α."""
    root = math.sqrt(beta)
    above, below = step - (1 - root) ** 2 - 4 * MARGIN, (1 + root) ** 2 - step - 4 * MARGIN
    return max(above, 0.0) * max(below, 0.0)


def _oscillating(k: int, alpha: float, beta: float, L: float, mu: float, R: float) -> float:
    """The error is β^(k/2)·(sin (k + 1)θ − √β·sin kθ)/sin θ, of amplitude √(αλ)/sin θ.

    The squared amplitude is linear over concave in λ, so it is largest at μ or at L.
    """
    amplitude = max(4 * beta * step / _room(step, beta) for step in (alpha * mu, alpha * L))
    return amplitude * decay(1 - beta, k) * R**2


def _oscillates(alpha: float, beta: float, L: float, mu: float) -> bool:
    return beta > 0 and _room(alpha * mu, beta) > 0 and _room(alpha * L, beta) > 0


def _tunes_nesterov(mu: float, alpha: float | None = None, beta: float | None = None) -> bool:
    if alpha is None or beta is None:
        return alpha is beta
    if not (alpha > 0 and mu > 0 and 0 <= beta < 1):
        return False
    return (1 - beta) / (1 + beta) <= math.sqrt(alpha * mu) + MARGIN


def _tuned_modulus(L: float, mu: float, beta: float | None) -> float:
    return mu if beta is None else min(mu, L * ((1 - beta) / (1 + beta)) ** 2)


def _constant_momentum(
    k: int, L: float, mu: float, R: float, gap0: float = math.inf, beta: float | None = None
) -> float:
    mu = _tuned_modulus(L, mu, beta)
    return decay(math.sqrt(mu / L), k) * (min(gap0, L * R**2 / 2) + mu * R**2 / 2)


def _constant_momentum_from_gap(
    k: int, L: float, mu: float, gap0: float, beta: float | None = None
) -> float:
    """Strong convexity gives μ‖x_0 − x*‖²/2 ≤ Δ₀, so the starting gap can stand in for R."""
    return 2 * gap0 * decay(math.sqrt(_tuned_modulus(L, mu, beta) / L), k)


_NO_MOMENTUM_YET = Clause("k ≤ 2", lambda k: k <= 2)
_T_SEQUENCE = Form(
    "LR²/(2t_k²)",
    lambda k, L, R: L * R**2 / (2 * _weight(k) ** 2),
    clauses=(Clause("momentum is t-sequence", lambda momentum: momentum == "t-sequence"),),
)
_EITHER_SEQUENCE = Form("2LR²/(k + 1)²", lambda k, L, R: 2 * L * R**2 / (k + 1) ** 2)
_UNVERIFIED = (
    "The bound is for x_k, not y_k. The sharper {} for rational momentum has been seen numerically "
    "at small k, with no proof checked, and is never issued."
)

ENTRIES = (
    Entry(
        "heavy-ball-quadratic",
        methods.HEAVY_BALL,
        Quantity.DISTANCE,
        assumes=(Property.QUADRATIC, Property.STRONGLY_CONVEX),
        clauses=(
            CURVED,
            Clause(
                "α and β, if given, have β < 1, (1 − √β)² ≤ αμ and αL ≤ (1 + √β)²",
                _tunes_heavy_ball,
            ),
        ),
        textbook=Form("((1 + (1 + √β)k)·√β^k·R)²", _heavy_ball, exact=True),
        tighter=(
            Form(
                "β^k·R²·max over λ = μ, L of 4βαλ/((αλ − (1 − √β)²)((1 + √β)² − αλ))",
                _oscillating,
                clauses=(Clause("(1 − √β)² < αμ and αL < (1 + √β)²", _oscillates),),
            ),
        ),
        source="Along each eigenvector the error is multiplied by q^k(U_k(c) − q·U_{k−1}(c)), "
        "where q = √β and the Chebyshev polynomial U_k is at most k + 1 in size on [−1, 1]. "
        "Strictly inside that range, the factor after q^k is a sinusoid in k.",
        note="The distance may grow at first, and at the tuned values no bound C·√β^k holds. On a "
        "function that is not quadratic, the method can cycle.",
    ),
    Entry(
        "nesterov-convex",
        methods.NESTEROV,
        Quantity.GAP,
        assumes=(Property.CONVEX,),
        clauses=(SOME_STEPS,),
        textbook=Form("4LR²/(k + 2)²", lambda k, L, R: 4 * L * R**2 / (k + 2) ** 2),
        tighter=(
            Form(
                "LR²/(4k + 2)",
                lambda k, L, R: L * R**2 / (4 * k + 2),
                clauses=(_NO_MOMENTUM_YET,),
                exact=True,
            ),
            _T_SEQUENCE,
            _EITHER_SEQUENCE,
        ),
        source="Nesterov (1983); Beck and Teboulle (2009). The first two steps are gd-convex.",
        note=_UNVERIFIED.format("2LR²/(k² + 5k + 6)"),
    ),
    Entry(
        "fista",
        methods.FISTA,
        Quantity.GAP,
        assumes=(Property.CONVEX,),
        clauses=(SOME_STEPS,),
        textbook=_EITHER_SEQUENCE,
        tighter=(
            Form(
                "LR²/(4k)",
                lambda k, L, R: L * R**2 / (4 * k),
                clauses=(_NO_MOMENTUM_YET,),
                exact=True,
            ),
            _T_SEQUENCE,
        ),
        source="Beck and Teboulle (2009). The first two steps are prox-gradient-convex.",
        note=_UNVERIFIED.format("2LR²/(k² + 5k + 2)"),
    ),
    Entry(
        "nesterov-strongly-convex",
        methods.NESTEROV_CONSTANT,
        Quantity.GAP,
        assumes=(Property.STRONGLY_CONVEX,),
        clauses=(
            CURVED,
            Clause("α and β, if given, have β < 1 and ((1 − β)/(1 + β))² ≤ αμ", _tunes_nesterov),
        ),
        textbook=Form(
            "((L + μ)/2)(1 − √(μ/L))^k·R²",
            lambda k, L, mu, R, beta=None: _constant_momentum(k, L, mu, R, beta=beta),
        ),
        tighter=(
            Form("(1 − √(μ/L))^k(min(Δ₀, LR²/2) + μR²/2)", _constant_momentum),
            Form("2(1 − √(μ/L))^k·Δ₀", _constant_momentum_from_gap),
        ),
        source="d'Aspremont, Scieur and Taylor, Acceleration methods (2021).",
    ),
)
