"""One Newton step: the minimum of the penalty plus a quadratic model of the loss.

Nothing here is trusted. A poor step costs tightness only.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg

from bridgecontract.base.arrays import Bools, Floats
from bridgecontract.linear.design import Design
from bridgecontract.linear.losses import Curvature
from bridgecontract.linear.penalty import Penalty
from bridgecontract.linear.problem import HEADROOM, Point, Problem

# Added to a Hessian of unit diagonal, so that dependent columns do not stop its factorization.
JITTER = 1e-13
# A Hessian this small is always formed; a larger one only if it is small beside the data.
SMALL_HESSIAN, LARGE_HESSIAN = 700, 2000
MAX_CONJUGATE_STEPS = 300


def newton_step(
    problem: Problem,
    point: Point,
    slopes: Floats,
    curvature: Curvature,
    *,
    damping: float,
    allowance: float,
    precision: float,
) -> tuple[Floats, float]:
    """A change of coefficients, and the gain that the model predicts for it.

    `damping` adds that curvature to every row along each column alone. An inexact solution may cost
    the floor `allowance`, plus the share `precision` of the step's own gain.
    """
    gradient = problem.gradient(slopes) + problem.penalty.l2 * point.coefficients
    working = _working_columns(problem, point.coefficients, gradient)
    step = np.zeros_like(gradient)
    if not working.any():
        return step, 0.0
    model = _Model(
        problem, point, curvature, working, damping, lambda gain: allowance + precision * gain
    )
    if model.penalty.kinked.any():
        # Aim a little inside the l1 limits, so that the slopes meet them despite rounding.
        headroom = HEADROOM * problem.gradient_error(slopes).max(axis=0)[working]
        # A limit with no such room is dropped, as it is for the floor.
        l1 = model.penalty.l1
        inside = replace(model.penalty, l1=np.where(headroom > l1 / 2, 0, l1 - headroom))
        step[:, working], gain = _active_set(model, inside, gradient[:, working])
        return step, gain
    step[:, working] = model.solve(-gradient[:, working], np.ones(model.shape, dtype=bool))
    return step, -float(np.vdot(step, gradient)) / 2


def _working_columns(problem: Problem, coefficients: Floats, gradient: Floats) -> Bools:
    """Columns in use, and those that are most eager to join them."""
    penalty = problem.penalty
    working = coefficients.any(axis=0) | ~penalty.kinked
    if working.size <= 32 or working.all():
        return np.ones_like(working)
    excess = (penalty.pull(-gradient) - penalty.l1).max(axis=0)
    eagerness = np.where(working | (problem.scales == 0), -np.inf, excess / problem.scales)
    # Columns that are nearly eager are taken too: the step may well tip them over.
    joining = np.argsort(-eagerness)[: max(int(working.sum()), 32)]
    working[joining[excess[joining] > -0.1 * penalty.l1[joining]]] = True
    return working if 2 * working.sum() < working.size else np.ones_like(working)


class _Model:
    """The Hessian of the smooth part of the objective, on the working columns."""

    def __init__(
        self,
        problem: Problem,
        point: Point,
        curvature: Curvature,
        working: Bools,
        damping: float,
        accuracy: Callable[[float], float],
    ) -> None:
        self.accuracy, self.point = accuracy, point
        self.penalty = problem.penalty.columns(working)
        self.start = point.coefficients[:, working]
        self.shape = self.start.shape
        self.design, n = problem.design, problem.design.n
        self.weights = np.broadcast_to(1 / n if problem.weights is None else problem.weights, n)
        bent = curvature.diagonal[0] > 0
        if not curvature.coupled and 2 * np.count_nonzero(bent) < len(bent):
            rows = np.flatnonzero(bent)
            self.design, self.weights = self.design.rows(rows), self.weights[rows]
            curvature = Curvature(curvature.diagonal[:, rows])
        self.design, self.curvature = self.design.columns(working), curvature
        self.ridge = self.penalty.l2 + damping * problem.scales[working] ** 2
        if not curvature.coupled and not bent.all():
            # Along a column that no bent row touches, the model would have no minimum.
            flat = self._true_diagonal()[0] == 0
            self.ridge[flat] = 1e-9 * problem.scales[working][flat] ** 2
        size = self.start.size
        formed = size <= SMALL_HESSIAN or (
            size <= LARGE_HESSIAN and 2 * size**2 < self.design.entries
        )
        # Sampled rows make the Hessian cost about as much as a few products with the data.
        affordable = max(32 * self.design.entries, 4e8) / size**2
        self.stride = max(int(self.design.n / max(affordable, 12 * size)), 1)
        self.matrix = self._matrix() if formed else None
        self.exact = formed and self.stride == 1

    @cached_property
    def diagonal(self) -> Floats:
        if self.exact and self.matrix is not None:
            diagonal = self.matrix.diagonal().reshape(self.shape)
        else:
            diagonal = self._true_diagonal()
        return np.where(diagonal > 0, diagonal, 1)

    def times(self, change: Floats) -> Floats:
        if self.exact and self.matrix is not None and self.penalty.kinked.any():
            return np.asarray(self.matrix @ change.ravel()).reshape(self.shape)
        bends = self.curvature.times(self.design.scores(change))
        bends *= self.weights
        return self.design.correlate(bends) + self.ridge * change

    def solve(self, target: Floats, active: Bools) -> Floats:
        """Solve Hessian · change = target on the active coefficients, by conjugate gradients."""
        if not active.any():
            return np.zeros(self.shape)
        precondition, is_inverse = self._preconditioner(active)
        residual = target * active
        direction = precondition(residual)
        if is_inverse:
            return direction
        change, gain = np.zeros(self.shape), 0.0
        size = first = float(np.vdot(residual, direction))
        for _ in range(MAX_CONJUGATE_STEPS):
            product = self.times(direction) * active
            bend = float(np.vdot(direction, product))
            if not bend > 1e-14 * size:
                return change if gain else direction
            change += size / bend * direction
            residual -= size / bend * product
            gain += size**2 / bend / 2
            if self._cost(residual) <= self.accuracy(gain):
                break
            smoothed, previous = precondition(residual), size
            size = float(np.vdot(residual, smoothed))
            if size <= max(1e-24 * first, 1e-31 * abs(self.point.objective)):
                break
            direction = smoothed + size / previous * direction
        return change

    def _cost(self, residual: Floats) -> float:
        """Roughly what this residual would take off the floor."""
        quadratic, linear = self._prices
        sizes = np.abs(residual)
        return float(np.vdot(sizes * quadratic, sizes) + (sizes * linear).max())

    @cached_property
    def _prices(self) -> tuple[Floats, Floats]:
        l1, l2 = self.penalty.l1, self.penalty.l2
        lasso = (l2 == 0) & (l1 > 0)
        stiffness = np.where(l2 > 0, l2 + 1e-12 * self.diagonal, 1e-3 * self.diagonal)
        return 0.5 / stiffness, np.where(lasso, self.point.penalty / l1, 0)

    def _preconditioner(self, active: Bools) -> tuple[Callable[[Floats], Floats], bool]:
        """An approximate inverse, and whether it is accurate enough to stand alone."""
        if self.matrix is None:
            return lambda residual: residual / self.diagonal, False
        index = np.flatnonzero(active)
        block = self.matrix[np.ix_(index, index)]
        scales = np.sqrt(np.where(block.diagonal() > 0, block.diagonal(), 1))
        block /= scales
        block /= scales[:, None]
        np.fill_diagonal(block, 1 + JITTER)
        factor, failed = linalg.lapack.dpotrf(block.T, overwrite_a=True)
        if failed:
            return lambda residual: residual / self.diagonal, False

        def precondition(residual: Floats) -> Floats:
            result = np.zeros(self.shape)
            result[active] = linalg.lapack.dpotrs(factor, residual[active] / scales)[0] / scales
            return result

        resolved = self.penalty.kinked.any() or factor.diagonal().min() > 1e-4
        return precondition, self.exact and bool(resolved)

    def _true_diagonal(self) -> Floats:
        bends = self.curvature.diagonal
        bends = bends * (1 - bends) if self.curvature.coupled else bends.copy()
        bends *= self.weights
        return self.design.squares(bends) + self.ridge

    def _matrix(self) -> Floats:
        rows = slice(None, None, self.stride)
        design = self.design if self.stride == 1 else self.design.rows(rows)
        weights, bends = self.stride * self.weights[rows], self.curvature.diagonal[:, rows]
        matrix = hessian(design, weights, Curvature(bends, self.curvature.coupled))
        diagonal = (matrix.diagonal().reshape(self.shape) + self.ridge).ravel()
        if self.stride > 1:
            # A sample can miss the few rows of a rare column.
            whole = self._true_diagonal().ravel()
            diagonal = np.where(2 * diagonal < whole, whole, diagonal)
        np.fill_diagonal(matrix, diagonal)
        return matrix


def hessian(design: Design, weights: Floats, curvature: Curvature) -> Floats:
    """The weighted sum of the rows' Hessians. A softmax has blocks p_k·(δ_kl − p_l)·a·aᵀ."""
    shares, width = curvature.diagonal, design.width
    if not curvature.coupled:
        return design.gram(weights * shares[0])
    matrix = -design.second_moment(shares * np.sqrt(weights))
    for index, share in enumerate(shares):
        own = slice(index * width, (index + 1) * width)
        matrix[own, own] = design.gram(weights * share * np.maximum(1 - share, 0))
    return matrix


def _active_set(model: _Model, penalty: Penalty, gradient: Floats) -> tuple[Floats, float]:
    """Minimize the model under an l1 penalty or bounds, one pattern of signs at a time."""
    current, gain, settled = model.start, 0.0, True
    joining = np.zeros(model.shape, dtype=bool)
    for attempt in range(400 if model.exact else 12):
        in_use = (current != 0) | ~penalty.kinked
        if settled:
            joining = ~in_use & (penalty.pull(-gradient) > penalty.l1 * (1 + 1e-14))
            if attempt and not joining.any():
                break
        signs = np.sign(np.where(current != 0, current, -gradient)) * penalty.kinked
        slope = gradient + penalty.l1 * signs
        direction = model.solve(-slope, in_use | joining)
        backward = joining & (direction * signs < 0)
        # Cutting off a coefficient that joins the wrong way can spoil the step for the others.
        lengths = [1.0] if backward.any() else _trial_lengths(current * penalty.kinked, direction)
        for length in lengths:
            trial = current + length * direction
            crossed = (trial * signs <= 1e-15 * np.abs(current)) & penalty.kinked
            trial[crossed] = 0
            bend = model.times(trial - current)
            gained = -float(np.vdot(trial - current, slope + bend / 2))
            if gained >= 0:
                settled = length == 1 and not (crossed & (direction != 0)).any()
                current, gradient, gain = trial, gradient + bend, gain + gained
                joining[:] = False
                break
        else:
            if not backward.any():
                break
            joining, settled = joining & ~backward, False
    return current - model.start, gain


def _trial_lengths(current: Floats, direction: Floats) -> list[float]:
    """A full step, then steps that take ever fewer coefficients to 0, then ever shorter ones."""
    crossing = current * direction < 0
    stops = np.sort(-current[crossing] / direction[crossing])
    stops = stops[stops < 1]
    lengths = [1.0, *(stops[(len(stops) >> k) - 1] for k in range(len(stops).bit_length()))]
    return lengths + [lengths[-1] / 4**k for k in range(1, 20)]
