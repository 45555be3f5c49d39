"""The recursions that the entries share, each in constant time and rounded to the safe side.

A method whose every step lowers the gap by at least `gain`·‖g‖² (in expectation, given the past)
gets `least_gradient` by summing, `sublinear` from gap ≤ ‖g‖·D, and `linear` from ‖g‖² ≥ 2μ·gap.
"""

import math
import sys

from bridgecontract.base.rounding import MARGIN, pad_up

# Below this, exp underflows and would turn a tiny bound into a false zero.
LEAST_EXPONENT = math.log(sys.float_info.min)


def slack(alpha: float, L: float) -> float:
    """2 − αL, rounded down."""
    return 2 - pad_up(alpha * L)


def descent_gain(alpha: float, L: float) -> float:
    """α(1 − αL/2): what a gradient step takes off f for each unit of ‖g‖²."""
    return alpha * slack(alpha, L) / 2


def usual_wolfe(c1: float, c2: float) -> float:
    """w₀: a Wolfe step lowers f by at least w₀·cos²θ·‖g‖²/L."""
    return c1 * (1 - c2)


def exact_wolfe(c1: float, c2: float) -> float:
    """w: the largest constant that can stand for w₀.

    With a = cos θ·‖g‖, curvature forces a step of length s ≥ (1 − c₂)a/L, and the decrease is at
    least max(c₁as, as − Ls²/2). That is least at the shortest step, or where the two terms cross.
    """
    return min((1 - c2) * (1 + c2) / 2, 2 * c1 * (1 - c1))


def log_factor(rate: float) -> float:
    """ln(1 − rate), rounded up far enough for any multiple of it to stay on that side."""
    return math.log1p(-min(rate, 1.0) * (1 - MARGIN)) * (1 - MARGIN)


def decay(rate: float, k: int) -> float:
    """(1 − rate)^k for a rate from 0 to 1."""
    return math.exp(max(k * log_factor(rate), LEAST_EXPONENT))


def contraction(k: int, alpha: float, L: float, mu: float) -> float:
    """r^2k, where r = max(|1 − αμ|, |1 − αL|) is the factor of one gradient step."""
    return decay(min(alpha * mu, slack(alpha, L)), 2 * k)


def least_gradient(gain: float, k: int, gap0: float) -> float:
    """The least, and the average, of the first k squared gradient norms."""
    return gap0 / (gain * k)


def sublinear(gain: float, k: int, D: float, gap0: float) -> float:
    """1/(1/Δ₀ + gain·k/D²): the gap on a convex function that never rises along the run."""
    return 1 / (1 / gap0 + gain * k / D**2) if gap0 > 0 and D**2 > 0 else 0.0


def linear(gain: float, k: int, mu: float, gap0: float) -> float:
    """(1 − 2μ·gain)^k·Δ₀: the gap on a gradient-dominated function."""
    return decay(2 * mu * gain, k) * gap0


def noisy_decay(k: int, start: float, rate: float, noise: float, xi: float = 1.0) -> float:
    """u_k, where u_0 = start and u_{j+1} = (1 − rate)·u_j + noise/ξ^j."""
    if k == 0:
        return start
    faster, slower = sorted((log_factor(rate), -math.log(xi) * (1 - MARGIN)))
    ratio = faster - slower
    terms = math.expm1(k * ratio) / math.expm1(ratio) if ratio else k
    return decay(rate, k) * start + noise * terms * math.exp(max((k - 1) * slower, LEAST_EXPONENT))
