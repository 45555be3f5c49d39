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

import numpy as np
from scipy.optimize import minimize_scalar

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import round_down, round_up
from bridgecontract.bounds.erm.deviation import score_bound
from bridgecontract.bounds.excess.limits import ClassLimits
from bridgecontract.bounds.excess.rules import CurvatureSummary, curvature_excess
from bridgecontract.linear.losses import Tilted
from bridgecontract.linear.problem import Problem
from bridgecontract.linear.refine import minimize

# Each pass over the held-out rows forms a square matrix.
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

    limits: ClassLimits
    model: Floats
    objective: Problem
    weights: Floats
    noise: Floats
    bet: Floats
    noise_scale: float
    horizon: float | None


def curvature_applies(limits: ClassLimits, holdout: Problem) -> bool:
    """Whether the rule covers this loss and a table of this shape. No row's value has a say."""
    rows, columns = holdout.design.n, holdout.design.width
    fits = columns <= MAX_COEFFICIENTS and rows * columns <= MAX_ENTRIES
    return limits.is_curved and fits


def curvature_summary(
    limits: ClassLimits, model: Floats, *, train: Problem, holdout: Problem, delta: float
) -> CurvatureSummary | None:
    """Reduce the held-out rows, or return None where rounding leaves no usable curvature.

    The training rows only shape the bet, and `delta` only tunes it: any rows that are independent
    of the held-out ones give a valid summary.
    """
    rows = holdout
    bet = _bet_norm(limits, model, train, -math.log(delta) / rows.design.n)
    whole = _gain_function(limits, model, rows, bet, horizon=None)
    found = [_best_summary(whole, delta)]
    if np.mean(whole.weights) < _AMPLE_WEIGHT:
        found.append(_within_horizon(limits, model, rows, bet, delta))
    best = min(found, key=lambda summary: curvature_excess(summary, delta=delta))
    return best if math.isfinite(curvature_excess(best, delta=delta)) else None


def _within_horizon(
    limits: ClassLimits, model: Floats, rows: Problem, bet: _Norm, delta: float
) -> CurvatureSummary:
    """Step 5: widen the horizon from 0 until it holds all that the gain function allows."""
    horizon = 0.0
    for _ in range(_HORIZON_STEPS):
        gain = _gain_function(limits, model, rows, bet, horizon=horizon)
        summary = _summary(gain, ridge=_least_ridge(gain, delta), delta=delta)
        needed = summary.least_horizon(delta=delta)
        if needed < horizon or math.isinf(needed):
            break
        horizon = round_up(1.3 * needed)
    return summary


def _least_ridge(gain: _GainFunction, delta: float) -> float:
    """A ridge that adds at most about 2% to the bound."""
    nats = -math.log(delta) / gain.objective.design.n
    return nats * gain.noise_scale / (4 * gain.limits.weight_norm**2)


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


def _bet_norm(limits: ClassLimits, model: Floats, train: Problem, nats: float) -> _Norm:
    """The norm N: it covers the range of A, and else balances L/n against the variance of A."""
    slopes = train.loss.slopes(train.design.scores(model))
    variances, axes = np.linalg.eigh(train.design.second_moment(slopes) / train.design.n)
    steepest = limits.largest_slope(float(np.linalg.norm(model)))
    reach = score_bound(weight_norm=steepest, input_norm=limits.largest_input) * (1 + _MARGIN)
    return _Norm(axes, np.sqrt(reach**2 + np.maximum(variances, 0.0) / (2 * nats)))


def _gain_function(
    limits: ClassLimits, model: Floats, rows: Problem, bet: _Norm, *, horizon: float | None
) -> _GainFunction:
    loss, design, n = rows.loss, rows.design, rows.design.n
    scores = design.scores(model)
    slopes = loss.slopes(scores)
    leverage = design.lengths(bet.dual_root) * (1 + _MARGIN / 2)
    stake = leverage * np.abs(slopes[0])
    reach = limits.weight_norm * np.hypot(design.row_norms, 1)[None]
    ends = (
        [-reach, reach]
        if horizon is None
        else [scores - horizon * leverage, scores + horizon * leverage]
    )
    steepest = np.abs([slopes, *map(loss.slopes, ends)]).max(axis=0)[0]
    weights = 1 / (1 + (stake + leverage * steepest) / 2)
    variance = design.second_moment(np.sqrt(1 / 2 + stake / (3 - 3 * stake)) * slopes) / n
    curvature = float(np.mean(loss.curvature(scores, slopes).diagonal))
    return _GainFunction(
        limits=limits,
        model=model,
        objective=rows.with_loss(Tilted(loss, weights, (1 - weights) * slopes)),
        weights=weights,
        noise=bet.dual_root @ variance,
        bet=bet.root,
        noise_scale=max(float(np.mean(slopes**2) / max(curvature, 1e-3)), 1e-6),
        horizon=horizon,
    )


def _summary(gain: _GainFunction, *, ridge: float, delta: float) -> CurvatureSummary:
    """Steps 3 and 4, with distances measured in the Hessian at the center."""
    limits, objective, design = gain.limits, gain.objective, gain.objective.design
    point = minimize(objective.with_ridge(ridge), gain.model)[0]
    center, scores, loss = point.coefficients, point.scores, objective.loss
    slopes = loss.slopes(scores)
    spectrum, axes = np.linalg.eigh(
        design.gram(loss.curvature(scores, slopes).diagonal[0] / design.n)
    )
    whiten = axes / np.sqrt(np.maximum(spectrum, spectrum[-1] / _LARGEST_CONDITION) + ridge)
    leverage = design.lengths(whiten.T) * (1 + _MARGIN)
    reach = limits.weight_norm * np.hypot(design.row_norms, 1) * (1 + _MARGIN)

    def curvature_within(radius: float) -> float:
        up = np.maximum(np.minimum(radius * leverage, reach - scores), _SHORTEST_STEP)
        down = np.maximum(np.minimum(radius * leverage, reach + scores), _SHORTEST_STEP)
        least = np.minimum(loss.secant_curvature(scores, up), loss.secant_curvature(scores, -down))
        gram = design.gram(least / design.n)
        error = design.sum_error * np.sum((np.sqrt(gram.diagonal()) @ np.abs(whiten)) ** 2)
        matrix = whiten.T @ (gram + ridge * np.eye(len(gram))) @ whiten
        return max(0.0, round_down(np.linalg.eigvalsh(matrix)[0] - _MARGIN - error))

    residual = np.linalg.norm((objective.gradient(slopes) + ridge * center) @ whiten)
    residual += np.linalg.norm(objective.gradient_error(slopes) @ np.abs(whiten))
    offset = (center - gain.model)[0]
    room = ridge * (limits.weight_norm**2 - float(np.vdot(center, center))) / 2
    lowest = point.loss - objective.rounding(point, slopes)
    height = objective.ceiling(objective.at(gain.model)) - lowest + room
    summary = CurvatureSummary(
        n=design.n,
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


def _up(value: float | np.floating) -> float:
    return round_up(float(value) * (1 + _MARGIN))
