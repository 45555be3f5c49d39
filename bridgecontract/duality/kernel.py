"""The gap of a kernel machine with the hinge loss.

With signs t, caps U = C·weight and a kernel matrix G, the machine f = G·a + b minimizes
aᵀGa/2 + Σ U·max(0, 1 − t·f). Any a with Σa = 0 and 0 ≤ t·a ≤ U gives the floor Σ t·a − aᵀGa/2.
Both are divided by ΣU here, which makes the loss a mean.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import EPSILON
from bridgecontract.duality.bracketing import RESOLUTION, SLACK, Bracket
from bridgecontract.linear.design import as_dense, is_sparse

TILE = 512
WORKING_ROWS = 1000
MAX_ROUNDS = 60


@dataclass(frozen=True, eq=False)
class Kernel:
    """(gamma·x·x' + offset)^degree, or with no degree exp(−gamma·‖x − x'‖²), on float64 rows.

    Both are positive semidefinite as long as gamma and offset are not negative.
    """

    rows: Any
    gamma: float
    degree: int | None = None
    offset: float = 0.0

    def __post_init__(self) -> None:
        require(
            self.gamma >= 0 and self.offset >= 0, "a kernel needs gamma and offset of 0 or more"
        )

    @cached_property
    def _points(self) -> Any:
        # Distances do not depend on the origin, and lose fewer digits near it.
        movable = self.degree is None and not is_sparse(self.rows)
        return self.rows - self.rows.mean(axis=0) if movable else self.rows

    @cached_property
    def _squares(self) -> Floats:
        return np.asarray((self._points * self._points).sum(axis=1), dtype=np.float64)

    @cached_property
    def sizes(self) -> Floats:
        """The root of each diagonal entry. No entry exceeds the product of its two sizes."""
        if self.degree is None:
            return np.ones(len(self._squares))
        return (self.gamma * self._squares + self.offset) ** (self.degree / 2)

    @cached_property
    def error(self) -> float:
        """The margin for an entry of G·a, relative to its row's size times Σ|a|·size."""
        n, d = self.rows.shape
        inner = self.degree if self.degree is not None else 4 * self.gamma * self._squares.max()
        return float(EPSILON * ((4 + math.sqrt(d)) * inner + 8 + math.sqrt(n)))

    def block(self, first: Ints | slice, second: Ints) -> Floats:
        block: Floats = as_dense(self._points[first] @ self._points[second].T)
        if self.degree is not None:
            return (self.gamma * block + self.offset) ** self.degree
        block *= 2 * self.gamma
        block -= self.gamma * self._squares[first, None]
        block -= self.gamma * self._squares[second]
        return np.exp(block, out=block)

    def times(self, amounts: Floats) -> Floats:
        """G·amounts, a tile at a time, so that G is never held."""
        used, result = np.flatnonzero(amounts), np.zeros(len(amounts))
        for start in range(0, len(used), TILE):
            columns = used[start : start + TILE]
            for top in range(0, len(amounts), TILE):
                span = slice(top, top + TILE)
                result[span] += self.block(span, columns) @ amounts[columns]
        return result


@np.errstate(all="ignore")
def kernel_bracket(
    kernel: Kernel, signs: Floats, caps: Floats, amounts: Floats, intercept: float
) -> Bracket:
    """Bracket the optimum of a kernel machine, starting from the fit G·amounts + intercept.

    Claim: no function in the kernel's space, with any intercept, has an objective below the floor.
    Source: weak duality for the support vector machine, as in this module's docstring.
    Checked: the amounts are clipped to their caps, and what is left of their sum is paid for.
    Assumed: nothing.
    """
    machine = _Machine(kernel, signs, caps)
    scores = kernel.times(amounts)
    objective, penalty = machine.objective(amounts, scores, intercept)
    require(
        math.isfinite(objective), "the objective overflows: check that X is the training matrix"
    )
    rounding = machine.rounding(amounts, intercept)
    floor, ceiling, refined = 0.0, objective + rounding, amounts
    proposed, travel = machine.feasible(amounts), np.abs(amounts)
    for _ in range(MAX_ROUNDS):
        # Scores are updated, not recomputed, so their rounding grows with the distance traveled.
        scores = scores + kernel.times(proposed - amounts)
        amounts, travel = proposed, travel + np.abs(proposed - amounts)
        level = machine.best_intercept(scores)
        margin = machine.rounding(travel, level)
        floor = max(floor, machine.floor(amounts, scores) - margin)
        if (reached := machine.objective(amounts, scores, level)[0] + margin) < ceiling:
            ceiling, refined = reached, amounts
        if ceiling - floor <= SLACK * (objective - ceiling) + RESOLUTION * ceiling + 4 * margin:
            break
        proposed = machine.improved(amounts, scores, level)
    return Bracket(objective, penalty, rounding, floor, ceiling, refined[None])


class _Machine:
    def __init__(self, kernel: Kernel, signs: Floats, caps: Floats) -> None:
        self.kernel, self.signs, self.caps, self.total = kernel, signs, caps, float(caps.sum())
        self.low, self.high = np.minimum(signs * caps, 0), np.maximum(signs * caps, 0)

    def feasible(self, amounts: Floats) -> Floats:
        """Amounts within their caps, with the heavier class shrunk to match the other."""
        clipped = np.clip(amounts, self.low, self.high)
        excess = float(clipped.sum())
        if abs(excess) > 1e-12 * np.abs(clipped).sum():
            heavier = self.signs * excess > 0
            clipped[heavier] *= max(1 - excess / clipped[heavier].sum(), 0)
        return clipped

    def objective(self, amounts: Floats, scores: Floats, intercept: float) -> tuple[float, float]:
        """The objective, and the penalty's part of it."""
        penalty = float(amounts @ scores) / 2 / self.total
        hinges = np.maximum(1 - self.signs * (scores + intercept), 0)
        return float(self.caps @ hinges) / self.total + penalty, penalty

    def rounding(self, amounts: Floats, intercept: float) -> float:
        sizes = self.kernel.sizes
        mass = float(np.abs(amounts) @ sizes)
        exposure = (float(self.caps @ sizes) + mass) / self.total
        return self.kernel.error * (mass * exposure + 1 + abs(intercept))

    def floor(self, amounts: Floats, scores: Floats) -> float:
        # Shrinking the heavier class by the excess makes the sum 0 and keeps within the caps.
        excess = abs(math.fsum(amounts))
        repair = excess * (
            1 + float(np.abs(scores).max()) + excess * float(self.kernel.sizes.max()) ** 2
        )
        return (float(amounts @ (self.signs - scores / 2)) - repair) / self.total

    def best_intercept(self, scores: Floats) -> float:
        """The weighted quantile of the hinges' corners at which their slopes cancel."""
        corners = self.signs - scores
        order = np.argsort(corners)
        place = np.searchsorted(np.cumsum(self.caps[order]), self.high.sum())
        return float(corners[order[min(int(place), len(order) - 1)]])

    def improved(self, amounts: Floats, scores: Floats, intercept: float) -> Floats:
        """Better amounts on the rows that are furthest from their conditions of optimality."""
        gradient = self.signs - scores - intercept
        rises, falls = amounts < self.high, amounts > self.low
        urgency = np.where(rises & falls, np.abs(gradient), np.where(rises, gradient, -gradient))
        rows = np.argsort(-urgency)[:WORKING_ROWS]
        improved = amounts.copy()
        block = _Block(
            self.kernel.block(rows, rows),
            amounts[rows],
            gradient[rows],
            self.low[rows],
            self.high[rows],
        )
        block.exchange_pairs()
        block.solve_inner_rows()
        improved[rows] = np.clip(block.amounts, block.low, block.high)
        return improved


@dataclass
class _Block:
    """The dual problem on some rows, the others held fixed. Nothing here is trusted."""

    matrix: Floats
    amounts: Floats
    gradient: Floats
    low: Floats
    high: Floats

    def exchange_pairs(self) -> None:
        """Sequential minimal optimization, until the worst violation has fallen thirtyfold."""
        diagonal, goal = self.matrix.diagonal().copy(), 0.0
        for _ in range(4 * len(diagonal)):
            rising = np.where(self.amounts < self.high, self.gradient, -np.inf)
            first = int(rising.argmax())
            leads = np.maximum(rising[first] - self.gradient, 0) * (self.amounts > self.low)
            goal = goal or leads.max() / 30
            if leads.max() <= goal:
                return
            bends = np.maximum(diagonal[first] + diagonal - 2 * self.matrix[first], 1e-12)
            second = int((leads * leads / bends).argmax())
            step = min(
                leads[second] / bends[second],
                self.high[first] - self.amounts[first],
                self.amounts[second] - self.low[second],
            )
            self.amounts[first] += step
            self.amounts[second] -= step
            self.gradient -= step * (self.matrix[first] - self.matrix[second])

    def solve_inner_rows(self) -> None:
        """Newton steps on the rows strictly within their caps, for where pairs converge slowly."""
        work = 0
        while work < 2e9:
            inner = np.flatnonzero((self.low < self.amounts) & (self.amounts < self.high))
            if len(inner) < 2:
                return
            work += (len(inner) + 100) ** 3
            matrix = self.matrix[np.ix_(inner, inner)]
            matrix += np.diag(1e-13 * matrix.diagonal() + 1e-300)
            sides = np.column_stack([self.gradient[inner], np.ones(len(inner))])
            free, level = np.linalg.solve(matrix, sides).T
            step = free - level * free.sum() / level.sum()
            step -= step.mean()
            walls = np.where(step > 0, self.high[inner], self.low[inner])
            rooms = np.where(step != 0, (walls - self.amounts[inner]) / step, np.inf)
            if not rooms.min() > 0:
                return
            step *= min(rooms.min(), 1)
            self.amounts[inner] += step
            self.gradient -= step @ self.matrix[inner]
            if rooms.min() >= 1:
                return
            self.amounts[inner[rooms.argmin()]] = walls[rooms.argmin()]
