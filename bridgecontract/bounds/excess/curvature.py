"""The curvature rule: a bound on the excess that shrinks as 1/n, from n held-out rows.

Let ŵ be the model, w* the best member, Δ = w* − ŵ, and μ the excess. On a row whose loss has the
gradient g at ŵ, w* gains A − B over ŵ, where A = −⟨g, Δ⟩ is the tangent's part and B ≥ 0 the height
above the tangent. Before the rows are seen, fix a norm N with A < N(Δ) on every possible row.
N(Δ)² = ΔᵀMΔ, N* is its dual, and L = ln(1/δ).

1. One bet. Y = 1 − (A − B)/N(Δ) is positive and has mean 1 − μ/N(Δ). By Markov's inequality for
   the product over the rows, except with probability δ,  μ ≤ N(Δ)·(L/n − mean ln Y).
   This is the only random step. What follows holds for every Δ, so it may be tuned on the rows.
2. Each row. Take any center c, and any ball around it. Lowering B keeps step 1 true, so replace the
   loss by the greatest of its tangents at ŵ, at c, and where the ball meets a segment from c to a
   member. That is convex, is unchanged at those points, and has no gradient above some k in N*.
   Write a = A/N(Δ), b = B/N(Δ) and s = N*(g) < 1, so that |a| ≤ s and b − a ≤ k. Then
   ln(1 − a) ≥ −a − ψa² for ψ = (−ln(1 − s) − s)/s², which rises with s. As 1/y is convex,
   ln(1 − a + b) − ln(1 − a) ≥ b/(1 − a + b/2) ≥ ωb for 1/ω = 1 + (s + k)/2.
   With V = mean ψggᵀ and Cauchy–Schwarz,  μ ≤ mean(A − ωB) + N*((V + M·L/n)·Δ).
3. The class. For any ridge ≥ 0, adding ridge·(weight_norm² − ‖w*‖²)/2 keeps this true. With that,
   the first term is a concave function J of w*. The second is a norm ‖PΔ‖.
4. Outside the ball. `bends` shows how fast J falls where a segment from c leaves the ball. Being
   concave, it falls no slower further on. If the norm cannot rise that fast, the sum is greatest
   within the ball.
5. Inside it, `bends` puts J below a quadratic. The peak of a quadratic plus a norm is at most the
   value of its Lagrangian dual, at any multiplier.

A softmax ignores a change that all classes share, and taking that out lowers the norm. So there ŵ,
w* and c are taken to sum to 0 over the classes.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.optimize import minimize_scalar

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import add_up, pad_up, require_delta, round_up
from bridgecontract.bounds.erm.deviation import score_bound
from bridgecontract.bounds.excess.bends import WHITENED_MARGIN, ManyScores, OneScore
from bridgecontract.bounds.excess.limits import ClassLimits
from bridgecontract.linear.losses import Curvature
from bridgecontract.linear.newton import hessian
from bridgecontract.linear.problem import Point, Problem
from bridgecontract.linear.refine import minimize

# Each pass over the held-out rows forms a square matrix.
MAX_COEFFICIENTS = 500
MAX_ENTRIES = 10**8
_LARGEST_CONDITION = 1e9
_RIDGE_FACTOR = 4.0
_RIDGE_STEPS = 40
_RADIUS_STEPS = 30


@dataclass(frozen=True)
class Peak:
    """The right side of step 3 at its greatest: J at the center, and the most that it rises."""

    gain: float = 0.0
    rise: float = math.inf

    @property
    def upper(self) -> float:
        return max(0.0, add_up(self.gain, self.rise))


def curvature_applies(limits: ClassLimits, holdout: Problem) -> bool:
    """Whether the rule covers this loss and a table of this shape. No row's value has a say."""
    size = max(holdout.loss.outputs - 1, 1) * holdout.design.width
    return limits.is_curved and size <= MAX_COEFFICIENTS and holdout.design.n * size <= MAX_ENTRIES


@np.errstate(all="ignore")
def curvature_excess(
    limits: ClassLimits, model: Floats, *, train: Problem, holdout: Problem, delta: float
) -> Peak:
    """Bound the model's risk, less the least risk in the class. Infinite if rounding prevents it.

    Claim: with probability at least 1 − delta, the excess is at most `upper`.
    Source: derived here; the proof is this module's docstring.
    Checked: 0 < delta < 1; that the curvature overcomes the slope within some ball.
    Assumed: i.i.d. held-out rows that played no part in choosing the model or the class; the model
        and every row of the population obey the limits. The training rows only shape the bet, so
        any rows that are independent of the held-out ones will do.
    """
    require_delta(delta)
    nats = pad_up(-math.log(delta) / holdout.design.n)
    gain = _Gain(limits, holdout, _centered(model), bet_norm(limits, model, train, nats), nats)
    tried: list[Peak] = []

    def bound_at(log_ridge: float) -> float:
        tried.append(gain.peak(ridge=math.exp(log_ridge)))
        return tried[-1].upper

    # The least ridge is best unless a direction is flat or the class's limit binds.
    least, stride = math.log(gain.least_ridge()), math.log(_RIDGE_FACTOR)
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
    return min(tried, key=lambda peak: peak.upper)


@dataclass(frozen=True)
class Norm:
    """The norm ‖scales·(axesᵀ v)‖, for orthonormal axes, on the vectors that they span."""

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


def bet_norm(limits: ClassLimits, model: Floats, train: Problem, nats: float) -> Norm:
    """The norm N: it covers the range of A, and else balances L/n against the variance of A."""
    design = train.design
    contrasts = linalg.helmert(len(model)).T if len(model) > 1 else np.eye(1)
    free = np.kron(contrasts, np.eye(design.width))
    moment = design.second_moment(train.loss.slopes(design.scores(model))) / design.n
    variances, axes = np.linalg.eigh(free.T @ moment @ free)
    steepest = limits.largest_slope(float(np.linalg.norm(model)))
    reach = score_bound(weight_norm=steepest, input_norm=limits.largest_input)
    # A factor of 1/2 would be best for the first two terms of the logarithm. Where a typical row's
    # s is not small, a larger norm costs little there, and wins more than that back in ψ and ω.
    factor = min(1 / 2 + 2 * math.sqrt(2 * nats * len(variances)), 1.5)
    squares = np.hypot(reach**2, factor * variances / nats)
    return Norm(free @ axes, np.sqrt(squares) * (1 + WHITENED_MARGIN))


class _Gain:
    """The right side of step 3, as a function of the member."""

    def __init__(
        self, limits: ClassLimits, rows: Problem, model: Floats, bet: Norm, nats: float
    ) -> None:
        self.rows, self.weight_norm, self.nats, self.free = rows, limits.weight_norm, nats, bet.axes
        self.model = self.start = rows.at(model)
        self.slopes = rows.loss.slopes(self.model.scores)
        geometry = OneScore if len(model) == 1 else ManyScores
        self.geometry = geometry(rows, self.model, bet.dual_root, limits.weight_norm)
        stakes = np.maximum(self.geometry.stakes, 1e-3)  # A smaller one would lose digits.
        psi = (-np.log1p(-stakes) - stakes) / stakes**2
        variance = rows.design.second_moment(np.sqrt(psi) * self.slopes) / rows.design.n
        variance += np.diag(variance.diagonal()) * len(variance) * rows.design.sum_error
        self.price = (bet.dual_root @ variance + nats * bet.root) * (1 + WHITENED_MARGIN)

    def least_ridge(self) -> float:
        """A ridge that adds under 1% to the bound."""
        bend = float(np.mean(self.rows.loss.curvature(self.model.scores, self.slopes).diagonal))
        noise = max(float(np.mean(self.slopes**2)) / max(bend, 1e-3), 1e-6)
        return self.nats * noise / (16 * self.weight_norm**2)

    def peak(self, *, ridge: float) -> Peak:
        """Widen a ball until step 4 holds, and then take step 5."""
        center, whiten = self._center(ridge)
        bends_within, price = self.geometry.around(center, whiten), self.price @ whiten.T
        needed = _stretch(price)
        for step in range(_RADIUS_STEPS):
            radius = (1.1 + step / 20 if step else 1.25) * needed
            bends, stakes = bends_within(radius), self.geometry.stakes
            concave = self._concave(np.maximum(stakes, bends.steepest), ridge)
            pull, error = concave.pull(center, whiten)
            if (root := concave.inverse_root(bends.turn, whiten)) is None:
                break
            widest = _stretch(root[:, 0])
            needed = widest * (_stretch(price @ root) + _stretch(pull @ root) + widest * error)
            if needed < radius and (root := concave.inverse_root(bends.rise, whiten)) is not None:
                offset = self.price @ (center.coefficients - self.model.coefficients).ravel()
                rise = peak_of_norm(offset, price @ root, pull @ root) + error * radius
                return Peak(round_up(concave.height(center), 6), round_up(rise, 6))
        return Peak()

    def _concave(self, steepest: Floats, ridge: float) -> "_Concave":
        weights = 1 / (1 + (self.geometry.stakes + steepest) / 2)
        return _Concave(self.rows, self.model, self.slopes, weights, ridge, self.weight_norm)

    def _center(self, ridge: float) -> tuple[Point, Floats]:
        """A point near the top of J, and the dual root of the norm of J's Hessian there."""
        rows, concave = self.rows, self._concave(self.geometry.stakes, ridge)
        found = minimize(rows.with_ridge(ridge), self.start.coefficients, resolution=self.nats)[0]
        self.start = point = rows.at(_centered(found.coefficients))
        curvature = rows.loss.curvature(point.scores, rows.loss.slopes(point.scores))
        matrix = hessian(rows.design, concave.weights / rows.design.n, curvature)
        spectrum, axes = np.linalg.eigh(self.free.T @ matrix @ self.free)
        spectrum = np.maximum(spectrum, spectrum[-1] / _LARGEST_CONDITION) + ridge
        whiten = Norm(self.free @ axes, np.sqrt(spectrum)).dual_root
        # J is the plain loss but for ω, so one Newton step comes close.
        step = (concave.pull(point, whiten)[0] @ whiten).reshape(point.coefficients.shape)
        return max(point, rows.at(point.coefficients + step), key=concave.value), whiten


@dataclass(frozen=True)
class _Concave:
    """J, for given weights ω. Its directions are taken in the coordinates of `whiten`."""

    rows: Problem
    model: Point
    slopes: Floats
    weights: Floats
    ridge: float
    weight_norm: float

    def value(self, point: Point) -> float:
        tangent = (self.slopes * (self.model.scores - point.scores)).sum(axis=0)
        gained = self.rows.loss.values(self.model.scores) - self.rows.loss.values(point.scores)
        room = self.weight_norm**2 - float(np.sum(point.coefficients**2))
        return self.rows.mean(tangent + self.weights * (gained - tangent)) + self.ridge * room / 2

    def height(self, point: Point) -> float:
        """The value, rounded up."""
        rows, points = self.rows, (self.model, point)
        margin = sum(rows.rounding(each) + rows.rounding(each, self.slopes) for each in points)
        penalties = self.ridge * (self.weight_norm**2 + float(np.sum(point.coefficients**2)))
        return pad_up(self.value(point) + 2 * margin, scale=point.coefficients.size * penalties)

    def pull(self, point: Point, whiten: Floats) -> tuple[Floats, float]:
        """The gradient, and a margin for its norm."""
        rows = self.rows
        slopes = self.slopes + self.weights * (rows.loss.slopes(point.scores) - self.slopes)
        errors = rows.gradient_error(np.abs(slopes) + np.abs(self.slopes)).ravel()
        gradient = rows.gradient(slopes) + self.ridge * point.coefficients
        return -whiten @ gradient.ravel(), _stretch(np.abs(whiten) @ errors)

    def inverse_root(self, bends: Floats, whiten: Floats) -> Floats | None:
        """R with RᵀKR ≥ I, for the curvature K that these bends give. None if K is too flat.

        Its columns are orthogonal, and the first is the longest.
        """
        rows = self.rows
        weights, coupled = self.weights / rows.design.n, len(bends) > 1
        if coupled:
            # The least of Σ q·(u − m)² over m is Σ q times the variance of u under q.
            totals = bends.sum(axis=0)
            weights, bends = weights * totals, bends / np.where(totals > 0, totals, 1)
        matrix = hessian(rows.design, weights, Curvature(bends, coupled))
        sizes = matrix.diagonal() + coupled * np.tile(rows.scales**2, rows.loss.outputs)
        error = rows.design.sum_error * np.sum((np.abs(whiten) @ np.sqrt(sizes)) ** 2)
        matrix = whiten @ (matrix + self.ridge * np.eye(len(matrix))) @ whiten.T
        if not np.isfinite(matrix).all():
            return None
        spectrum, axes = np.linalg.eigh(matrix)
        spectrum -= WHITENED_MARGIN + error
        return axes / np.sqrt(spectrum) if spectrum[0] > 0 else None


def peak_of_norm(offset: Floats, matrix: Floats, pull: Floats) -> float:
    """Bound the peak over y of ‖offset + matrix·y‖ + pull·y − ‖y‖²/2, for a square matrix.

    With p = offset + matrix·pull, it is ‖pull‖²/2 plus the peak of u·p + ‖matrixᵀu‖²/2 over
    ‖u‖ ≤ 1. Adding τ·(1 − ‖u‖²)/2 and freeing u can only raise that, and gives a closed form for
    any τ above the largest squared singular value.
    """
    offset = offset + matrix @ pull
    axes, sizes, _ = np.linalg.svd(matrix)
    top, parts = sizes[0] ** 2 * (1 + WHITENED_MARGIN), (offset @ axes) ** 2
    rooms = (top + np.linalg.norm(offset)) * np.geomspace(1e-6, 1, 1000)[:, None]
    duals = top + rooms[:, 0] + (parts / (top - sizes**2 + rooms)).sum(axis=1)
    return float(duals.min() + pull @ pull) / 2 * (1 + WHITENED_MARGIN)


def _stretch(array: Floats) -> float:
    """The norm of a vector or the largest singular value of a matrix, rounded up."""
    square = array @ array if array.ndim == 1 else np.linalg.eigvalsh(array @ array.T)[-1]
    return math.sqrt(square) * (1 + WHITENED_MARGIN)


def _centered(coefficients: Floats) -> Floats:
    return coefficients - coefficients.mean(axis=0) if len(coefficients) > 1 else coefficients
