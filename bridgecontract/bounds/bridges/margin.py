"""Bridges from a margin loss to the error rate of the score's sign.

Throughout, `excess` is the surrogate risk minus its infimum over **all** functions. An excess
within a model class must have the class's approximation error added first.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlog1py

from bridgecontract.base.arrays import Floats, finite_floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import MARGIN, pad_down, pad_up
from bridgecontract.bounds.arguments import entry_for, require_finite, require_non_negative
from bridgecontract.bounds.bridges.envelope import SCORE_GRID, lowest_line
from bridgecontract.bounds.mean.kl import kl_ball_upper


@dataclass(frozen=True)
class MarginBridge:
    """How one loss ties the regret θ = |2·P(positive | x) − 1| of a wrong sign to its excess."""

    regret: Callable[[float], float]
    """Ψ, before padding and capping."""
    least_excess: Callable[[float], float]
    """The inverse of Ψ, before padding."""
    curvature: float
    """A constant κ with least_excess(θ) ≥ κθ²."""


def _logistic_regret(excess: float) -> float:
    return min(math.sqrt(2 * excess), 2 * kl_ball_upper(0.5, radius=excess) - 1)


def _logistic_excess(regret: float) -> float:
    divergence = float(xlog1py(1 + regret, regret) + xlog1py(1 - regret, -regret)) / 2
    return max(regret**2 / 2, pad_down(divergence, scale=regret))


def _exponential_regret(excess: float) -> float:
    return math.sqrt(excess * (2 - excess)) if excess < 1 else 1.0


def _exponential_excess(regret: float) -> float:
    return regret**2 / (1 + math.sqrt((1 - regret) * (1 + regret)))


_SQUARED = MarginBridge(math.sqrt, lambda regret: regret**2, curvature=1.0)

MARGIN_BRIDGES = {
    "hinge": MarginBridge(float, float, curvature=1.0),
    "squared": _SQUARED,
    "squared-hinge": _SQUARED,
    "modified-huber": _SQUARED,
    "brier": MarginBridge(lambda x: 2 * math.sqrt(x), lambda r: r**2 / 4, curvature=0.25),
    "logistic": MarginBridge(_logistic_regret, _logistic_excess, curvature=0.5),
    "exponential": MarginBridge(_exponential_regret, _exponential_excess, curvature=0.5),
}


def margin_bridge(loss: str) -> MarginBridge:
    return entry_for(loss, MARGIN_BRIDGES, "the error rate of a binary decision")


def psi(excess: float, *, loss: str) -> float:
    """Bound the error rate above the Bayes error, given the excess of a surrogate loss.

    With labels ±1 and z = label·score, the losses are "hinge" (1 − z)₊, "squared" (1 − z)²,
    "squared-hinge" (1 − z)₊², "modified-huber", "logistic" ln(1 + e^−z) in nats and "exponential"
    e^−z. "brier" is (p − y)² with labels 0 and 1, and decides at p = ½.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: One of the names above.

    Claim: the regret is at most the result. No smaller function of the excess is valid.
    Source: the ψ-transform of Bartlett, Jordan and McAuliffe.
        `convex_margin_regret` has the proof, and these are its closed forms.
    Checked: the excess is finite and at least 0; the loss has an entry.
    Assumed: the excess is over all functions, and is a mean per row with no class weights.
    """
    bridge = margin_bridge(loss)
    require_non_negative(excess=excess)
    return min(1.0, pad_up(bridge.regret(excess)))


def convex_margin_regret(excess: float, *, loss: Callable[[float], float]) -> float:
    """`psi` for any convex loss of the margin z = label·score, given as a function.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: The loss as a function of the margin.

    Claim: the regret is at most the result, which is 1 for a loss that is not calibrated.
    Source: where a wrong sign has regret θ, convexity makes its loss at least φ(0). The right sign
        with a score of size z would lose [φ(z) + φ(−z)]/2 − θ·[φ(−z) − φ(z)]/2. The difference
        is at most the excess there, and is linear in θ, so it can be averaged.
    Checked: on a grid, the loss is finite, convex, and at least φ(0) for negative margins.
    Assumed: the same holds between grid points; the function is accurate to a few roundings.
    """
    return tabulated_margin_regret(
        excess,
        margins=SCORE_GRID,
        right=[loss(z) for z in SCORE_GRID.tolist()],
        wrong=[loss(-z) for z in SCORE_GRID.tolist()],
        at_zero=loss(0.0),
    )


def tabulated_margin_regret(
    excess: float, *, margins: ArrayLike, right: ArrayLike, wrong: ArrayLike, at_zero: float
) -> float:
    """`convex_margin_regret` from the values φ(z), φ(−z) and φ(0) at rising margins z > 0."""
    margins = finite_floats(margins, "margins")
    right = finite_floats(right, "the loss at positive margins")
    wrong = finite_floats(wrong, "the loss at negative margins")
    require_finite(at_zero=at_zero)
    require(
        0 < len(margins) == len(right) == len(wrong) and (np.diff(margins, prepend=0) > 0).all(),
        "give positive margins in rising order, and the loss on both sides of each",
    )
    error = MARGIN * (np.abs(right) + np.abs(wrong) + 2 * abs(at_zero))
    require(
        (wrong + error >= at_zero).all(),
        "the loss is lower at a negative margin than at 0, so it rewards mistakes. "
        "Give it as a function of label times score",
    )
    _require_convex(np.r_[-margins[::-1], 0.0, margins], np.r_[wrong[::-1], at_zero, right])
    return lowest_line(
        excess,
        offsets=(right + wrong - 2 * at_zero + error) / 2,
        slopes=(wrong - right - error) / 2,
        cap=1.0,
    )


def _require_convex(margins: Floats, losses: Floats) -> None:
    share = (margins[1:-1] - margins[:-2]) / (margins[2:] - margins[:-2])
    chords = (1 - share) * losses[:-2] + share * losses[2:]
    sizes = np.abs(losses[:-2]) + np.abs(losses[2:]) + abs(losses[len(losses) // 2])
    bulges = losses[1:-1] > chords + MARGIN * sizes
    require(
        not bulges.any(),
        f"the loss is not convex near the margin {margins[1:-1][bulges.argmax()]:.6g}, "
        "so this bridge does not apply. Measure the decision on held-out rows instead",
    )
