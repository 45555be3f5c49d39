"""Bridges from a loss on class probabilities to error rate or to a matrix of costs.

The model takes the action of least expected cost under its own probabilities. `excess` is over all
functions. Cross-entropy is in nats, and the Brier loss is **summed over classes**.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from bridgecontract.base.arrays import Floats, finite_floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import MARGIN, pad_up
from bridgecontract.bounds.arguments import entry_for, require_non_negative
from bridgecontract.bounds.bridges.envelope import lowest_line
from bridgecontract.bounds.bridges.margin import psi

MAX_COST_CELLS = 1000 * 1000
MAX_ACTIONS = 1000

_SLOPE_GRID: Floats = 2.0 ** (np.arange(-20 * 128, 12 * 128 + 1) / 128)


def multiclass_regret(excess: float, *, loss: str) -> float:
    """Bound the error rate of the most probable class above the Bayes error.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: "cross-entropy" in nats, or "brier" summed over classes.

    Claim: the regret is at most the result, for any number of classes.
    Source: `cost_matrix_regret` with unit costs, where two rows differ by (1, −1, 0, …).
    Checked: the excess is finite and at least 0; the loss has an entry.
    Assumed: the excess is over all functions, with no class weights.
    """
    binary_share = entry_for(loss, {"logistic": 1.0, "brier": 0.5}, "multiclass error")
    require_non_negative(excess=excess)
    return psi(binary_share * excess, loss=loss)


def cost_matrix_regret(excess: float, *, loss: str, costs: ArrayLike) -> float:
    """Bound the cost per row above the Bayes cost, for costs[action][class].

    The model takes the action of least expected cost under its own probabilities.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: "cross-entropy" in nats, or "brier" summed over classes.
        costs: One row for each action, and one column for each class.

    Claim: the regret is at most the result.
    Source: derived here. Let d be the chosen row of costs minus the best row, so that d·p ≤ 0 under
        the model and the regret is d·η. For Brier loss, Cauchy–Schwarz bounds d·(η − p). For
        cross-entropy, λ·d·η ≤ KL(η‖p) + ln Eₚ exp(λd) for every λ > 0, and the last term is
        largest when p has mean 0 and sits on the least and the greatest entry of d.
    Checked: the excess is finite and at least 0; the costs are finite; the loss has an entry.
    Assumed: the excess is over all functions, with no class weights.
    """
    bridge = entry_for(loss, _COST_BRIDGES, "a matrix of costs")
    require_non_negative(excess=excess)
    matrix = finite_floats(costs, "costs", ndim=2)
    require(
        0 < matrix.size <= MAX_COST_CELLS and len(matrix) <= MAX_ACTIONS,
        f"costs must have 1 to {MAX_ACTIONS:,} actions and at most {MAX_COST_CELLS:,} entries, "
        f"got shape {matrix.shape}",
    )
    return bridge(excess, matrix)


def _brier_regret(excess: float, costs: Floats) -> float:
    cap = length = 0.0
    for differences in _row_differences(costs):
        size = float(np.abs(differences).max())
        if size:
            unit = differences / size
            longest = np.linalg.norm(unit - unit.mean(axis=1, keepdims=True), axis=1).max()
            length = max(length, size * pad_up(float(longest), scale=costs.shape[1]))
            cap = max(cap, size)
    return pad_up(min(cap, length * math.sqrt(excess)))


def _cross_entropy_regret(excess: float, costs: Floats) -> float:
    ends = np.concatenate(
        [np.c_[-rows.min(axis=1), rows.max(axis=1)] for rows in _row_differences(costs)]
    )
    # Where one action never costs more than another, the model cannot confuse them at a cost.
    ends = ends[(ends > 0).all(axis=1)] * (1 + MARGIN)
    if not len(ends):
        return 0.0
    spread = float(ends.sum(axis=1).max())
    offsets = np.zeros_like(_SLOPE_GRID)
    for saving, cost in _undominated(np.r_[ends, ends[:, ::-1]]) / spread:
        weight = cost / (cost + saving) * (1 - MARGIN)
        shortfall = np.log1p(weight * np.expm1(-_SLOPE_GRID * (cost + saving)))
        offsets = np.maximum(offsets, _SLOPE_GRID * cost * (1 + MARGIN) + shortfall)
    pinsker = pad_up(math.sqrt(excess / 2))
    regret = lowest_line(excess, offsets=offsets, slopes=_SLOPE_GRID, cap=pinsker)
    return min(float(ends.max()), pad_up(spread * regret))


def _row_differences(costs: Floats) -> Iterator[Floats]:
    """Each row minus itself and every later row, one block at a time."""
    return (row - costs[position:] for position, row in enumerate(costs))


def _undominated(pairs: Floats) -> Floats:
    """The pairs that no other pair matches or exceeds in both entries."""
    falling = pairs[np.lexsort((pairs[:, 1], pairs[:, 0]))[::-1]]
    best_so_far = np.maximum.accumulate(falling[:, 1])
    front: Floats = falling[np.diff(best_so_far, prepend=0.0) > 0]
    return front


_COST_BRIDGES: dict[str, Callable[[float, Floats], float]] = {
    "logistic": _cross_entropy_regret,
    "brier": _brier_regret,
}
