"""The curvature rule: from held-out rows to the few numbers that `curvature_excess` needs.

Let ŵ be the model, w* the best member, Δ = w* − ŵ, and μ the excess. On a row, w* gains
A − B over ŵ, where A = −ℓ′·⟨x, Δ⟩ is the tangent's part and B ≥ 0 the height above the tangent.
Before the n held-out rows are seen, fix a norm N with A ≤ N(Δ) on every possible row. N* is its
dual, and L = ln(1/δ).

1. One bet. Y = 1 − (A − B)/N(Δ) is at least 0 and has mean 1 − μ/N(Δ). By Markov's inequality for
   the product over the rows, except with probability δ,  μ ≤ N(Δ)·(L/n − mean ln Y).
   This is the only random step. What follows holds for every Δ, so it may be tuned on the rows.
2. Each row. Write a = A/N(Δ), b = B/N(Δ) and ρ = N*(x), so that |a| ≤ ρ|ℓ′| < 1. The series of the
   logarithm gives ln(1 − a) ≥ −a − ψa² with ψ = 1/2 + ρ|ℓ′|/(3 − 3ρ|ℓ′|). As 1/y is convex,
   ln(1 − a + b) − ln(1 − a) ≥ b/(1 − a + b/2) ≥ ωb with 1/ω = 1 + ρ(|ℓ′| + k)/2, where k is the
   row's steepest slope between ŵ and any member. With V = mean ψℓ′²xxᵀ and Cauchy–Schwarz,
       μ ≤ mean(A − ωB) + N*(VΔ) + N(Δ)·L/n.
3. The class. For any ridge ≥ 0, adding ridge·(weight_norm² − ‖w*‖²)/2 keeps this true. With that,
   the first term is a concave function J of w*, and the right side is the gain function.
4. Its peak. Take any center c and any norm, and let t be the distance from c to w*. Up to a radius,
   each row's score stays in a known interval, on which the loss bends by at least the smaller of
   its secant curvatures to the two ends (its second derivative has a single peak). So J falls
   below its tangent at c by at least curvature·t²/2, and past the radius, being concave, by at
   least curvature·radius·t/2. The triangle inequality splits the other two terms at c.
5. A horizon. In a wide class, k is large for a loss with no steepest slope. But along a ray from ŵ,
   a is constant and b grows, so L/n − mean ln Y falls. If the gain function is below 0 wherever
   N(Δ) equals some horizon, then μ < 0 beyond it, which the best member cannot have. So k need
   only cover the members within the horizon.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import round_down, round_up
from bridgecontract.bounds.erm.deviation import score_bound
from bridgecontract.bounds.excess.floor import rounding_margin
from bridgecontract.bounds.excess.losses import CURVED_LOSSES, LinearProblem
from bridgecontract.bounds.excess.rules import CurvatureSummary, curvature_excess
from bridgecontract.bounds.excess.search import Objective, Rows

# The held-out rows are made dense, and each pass over them forms a square matrix.
MAX_COEFFICIENTS = 500
MAX_ENTRIES = 10**8
# Relative margin for the eigenvalues and norms of matrices that whitening keeps well conditioned.
_MARGIN = 1e-6
# Shorter steps would lose digits, and a longer step can only lower the curvature that is claimed.
_SHORTEST_STEP = 0.01
_LARGEST_CONDITION = 1e9
_RIDGE_FACTOR = 4.0
_RIDGE_STEPS = 40
_RADIUS_STEPS = 30
_HORIZON_STEPS = 6
# With a mean ω above this, a horizon has too little to win back.
_AMPLE_WEIGHT = 0.8


@dataclass(frozen=True)
class _Norm:
    """The norm ‖scales·(axesᵀ v)‖, for orthonormal axes."""

    axes: Floats
    scales: Floats

    @property
    def root(self) -> Floats:
        """The norm of v is ‖root @ v‖."""
        return (self.axes * self.scales).T

    @property
    def dual_root(self) -> Floats:
        """The dual norm of v is ‖dual_root @ v‖."""
        return (self.axes / self.scales).T


@dataclass(frozen=True)
class _GainFunction:
    """Step 2: objective(ŵ) − objective(w*) + ‖noise @ Δ‖ + ‖bet @ Δ‖·L/n.

    `noise_scale` is the rough size of the excess in units of 1/n, and only guides the search.
    """

    problem: LinearProblem
    model: Floats
    objective: Objective
    noise: Floats
    bet: Floats
    noise_scale: float
    horizon: float | None


def curvature_applies(problem: LinearProblem, holdout: Rows) -> bool:
    """Whether the rule covers this loss and a table of this shape. No row's value has a say."""
    rows, columns = holdout.X.shape
    fits = columns <= MAX_COEFFICIENTS and rows * columns <= MAX_ENTRIES
    return problem.loss_name in CURVED_LOSSES and bool(fits)


def curvature_summary(
    problem: LinearProblem, model: Floats, *, train: Rows, holdout: Rows, delta: float
) -> CurvatureSummary | None:
    """Reduce the held-out rows, or return None where rounding leaves no usable curvature.

    The training rows only shape the bet, and `delta` only tunes it: any rows that are independent
    of the held-out ones give a valid summary.
    """
    rows = Rows(_dense(holdout.X), holdout.y)
    bet = _bet_norm(problem, model, train, -math.log(delta) / len(rows.y))
    whole = _gain_function(problem, model, rows, bet, horizon=None)
    found = [_best_summary(whole, delta)]
    if np.mean(whole.objective.weights) < _AMPLE_WEIGHT:
        found.append(_within_horizon(problem, model, rows, bet, delta))
    best = min(found, key=lambda summary: curvature_excess(summary, delta=delta))
    return best if math.isfinite(curvature_excess(best, delta=delta)) else None


def _within_horizon(
    problem: LinearProblem, model: Floats, rows: Rows, bet: _Norm, delta: float
) -> CurvatureSummary:
    """Step 5: widen the horizon from 0 until it holds all that the gain function allows."""
    horizon = 0.0
    for _ in range(_HORIZON_STEPS):
        gain = _gain_function(problem, model, rows, bet, horizon=horizon)
        summary = _summary(gain, ridge=_least_ridge(gain, delta), delta=delta)
        needed = summary.least_horizon(delta=delta)
        if needed < horizon or math.isinf(needed):
            break
        horizon = round_up(1.3 * needed)
    return summary


def _least_ridge(gain: _GainFunction, delta: float) -> float:
    """A ridge that adds at most about 2% to the bound."""
    nats = -math.log(delta) / len(gain.objective.rows.y)
    return nats * gain.noise_scale / (4 * gain.problem.weight_norm**2)


def _best_summary(gain: _GainFunction, delta: float) -> CurvatureSummary:
    """Search the ridge. The least is best unless a direction is flat or the class's limit binds."""
    tried: list[CurvatureSummary] = []

    def bound_at(log_ridge: float) -> float:
        tried.append(_summary(gain, ridge=math.exp(log_ridge), delta=delta))
        return curvature_excess(tried[-1], delta=delta)

    least, stride = math.log(_least_ridge(gain, delta)), math.log(_RIDGE_FACTOR)
    log_ridge, best = least, bound_at(least)
    for _ in range(_RIDGE_STEPS):
        bound = bound_at(log_ridge + stride)
        if bound > best:
            break
        log_ridge, best = log_ridge + stride, bound
    if log_ridge > least and math.isfinite(best):
        minimize_scalar(  # type: ignore[call-overload, unused-ignore]
            lambda trial: min(bound_at(trial), 100 * best),
            bounds=(log_ridge - stride, log_ridge + stride),
            method="bounded",
            options={"xatol": 0.05},
        )
    return min(tried, key=lambda summary: curvature_excess(summary, delta=delta))


def _bet_norm(problem: LinearProblem, model: Floats, train: Rows, nats: float) -> _Norm:
    """The norm N: it covers the range of A, and else balances L/n against the variance of A."""
    slopes = problem.loss.slope(train.X @ model, train.y)
    variances, axes = np.linalg.eigh(_second_moment(train.X, slopes**2))
    steepest = problem.largest_slope(float(np.linalg.norm(model)))
    reach = score_bound(weight_norm=steepest, input_norm=problem.largest_input) * (1 + _MARGIN)
    return _Norm(axes, np.sqrt(reach**2 + np.maximum(variances, 0.0) / (2 * nats)))


def _gain_function(
    problem: LinearProblem, model: Floats, rows: Rows, bet: _Norm, *, horizon: float | None
) -> _GainFunction:
    loss, X, y = CURVED_LOSSES[problem.loss_name], rows.X, rows.y
    scores = X @ model
    slopes = loss.slope(scores, y)
    leverage = np.linalg.norm(X @ bet.dual_root.T, axis=1) * (1 + _MARGIN / 2)
    stake = leverage * np.abs(slopes)
    reach = problem.weight_norm * rows.norms
    ends = [-reach, reach] if horizon is None else scores + np.outer([-horizon, horizon], leverage)
    steepest = np.abs([slopes, *(loss.slope(end, y) for end in ends)]).max(axis=0)
    weights = 1 / (1 + (stake + leverage * steepest) / 2)
    variance = _second_moment(X, (1 / 2 + stake / (3 - 3 * stake)) * slopes**2)
    tilt = ((1 - weights) * slopes) @ X / len(y)
    curvature = float(np.mean(loss.curvature(scores, y)))
    return _GainFunction(
        problem=problem,
        model=model,
        objective=Objective(loss, rows, weights, tilt),
        noise=bet.dual_root @ variance,
        bet=bet.root,
        noise_scale=max(float(np.mean(slopes**2) / max(curvature, 1e-3)), 1e-6),
        horizon=horizon,
    )


def _summary(gain: _GainFunction, *, ridge: float, delta: float) -> CurvatureSummary:
    """Steps 3 and 4, with distances measured in the Hessian at the center."""
    problem, objective, rows = gain.problem, gain.objective, gain.objective.rows
    center = objective.minimizer(ridge=ridge, start=gain.model)
    loss, scores = CURVED_LOSSES[problem.loss_name], rows.X @ center
    bends = objective.weights * loss.curvature(scores, rows.y)
    spectrum, axes = np.linalg.eigh(_second_moment(rows.X, bends))
    whiten = axes / np.sqrt(np.maximum(spectrum, spectrum[-1] / _LARGEST_CONDITION) + ridge)
    whitened = rows.X @ whiten
    leverage = np.linalg.norm(whitened, axis=1) * (1 + _MARGIN)
    reach = problem.weight_norm * rows.norms * (1 + _MARGIN)

    def curvature_within(radius: float) -> float:
        up = np.maximum(np.minimum(radius * leverage, reach - scores), _SHORTEST_STEP)
        down = np.maximum(np.minimum(radius * leverage, reach + scores), _SHORTEST_STEP)
        least = np.minimum(
            loss.secant_curvature(scores, rows.y, up),
            loss.secant_curvature(scores, rows.y, -down),
        )
        matrix = _second_moment(whitened, objective.weights * least) + ridge * whiten.T @ whiten
        return max(0.0, round_down(np.linalg.eigvalsh(matrix)[0] - _MARGIN))

    residual = np.linalg.norm((objective.gradient(center) + ridge * center) @ whiten)
    offset = center - gain.model
    room = ridge * (problem.weight_norm**2 - float(center @ center)) / 2
    margin = sum(rounding_margin(problem, rows, w) for w in (gain.model, center))
    height = objective.value(gain.model) - objective.value(center) + room + margin
    summary = CurvatureSummary(
        n=len(rows.y),
        gain=round_up(height + _up(np.linalg.norm(gain.noise @ offset)), 6),
        gain_per_nat=_up(np.linalg.norm(gain.bet @ offset)),
        slope=_up(residual + np.linalg.norm(gain.noise @ whiten, 2)),
        slope_per_nat=_up(np.linalg.norm(gain.bet @ whiten, 2)),
        curvature=1.0,
        radius=0.0,
        horizon=gain.horizon,
    )
    for step in range(_RADIUS_STEPS):
        needed = summary.least_radius(delta=delta)
        if needed < summary.radius or math.isinf(needed):
            break
        radius = round_up((1.2 + step / 10) * needed)
        summary = replace(summary, radius=radius, curvature=curvature_within(radius))
    return summary


def _second_moment(X: Floats, weights: Floats) -> Floats:
    scaled = X * np.sqrt(weights)[:, None]
    return _dense(scaled.T @ scaled) / len(weights)


def _dense(matrix: Any) -> Floats:
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


def _up(value: float | np.floating) -> float:
    return round_up(float(value) * (1 + _MARGIN))
