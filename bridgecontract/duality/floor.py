"""A proven floor under a training objective, from any proposed slopes."""

import math
from dataclasses import dataclass

import numpy as np

from bridgecontract.base.arrays import Bools, Floats
from bridgecontract.duality.balance import balance
from bridgecontract.linear.losses import Squared
from bridgecontract.linear.problem import HEADROOM, Point, Problem


@dataclass(frozen=True)
class Floor:
    """A value that the objective never goes below. `margin` was taken off it for rounding."""

    value: float
    margin: float = 0.0


@np.errstate(all="ignore")
def dual_floor(problem: Problem, point: Point, slopes: Floats) -> Floor:
    """Bound the objective from below, whatever the coefficients.

    Args:
        problem: What was minimized.
        point: Any coefficients, as `problem.at` evaluates them.
        slopes: A proposed slope of the loss for each row.

    Claim: no coefficients have an objective below the result. The point and the slopes are only
        proposals: poor ones give a low floor, never a wrong one.
    Source: weak Fenchel duality, derived here. Replace each row's loss by its minorant of slope u,
        and the penalty by its minorant of slope −Aᵀ(p·u). The sum of these lines is flat, so its
        height at the point is a floor everywhere.
    Checked: the slopes are made feasible for the loss and the penalty, and balanced against every
        free column, with margins for rounding.
    Assumed: free columns that cancel to within rounding (13 digits) cancel exactly. Coefficients
        large enough to tell the difference would give scores that are mostly rounding noise.
    """
    floors: list[Floor | None] = [Floor(problem.lowest)]
    if np.isfinite(slopes.sum()):
        slopes = problem.loss.feasible(slopes)
        error = HEADROOM * problem.gradient_error(slopes)
        free = _free_columns(problem, point, slopes, error)
        floors.append(_floor(problem, point, slopes, free))
        if (faint := _faintly_penalized(problem, point, error) & ~free).any():
            floors.append(_floor(problem, point, slopes, free | faint))
    proven = [floor for floor in floors if floor and math.isfinite(floor.value)]
    return max(proven, key=lambda floor: floor.value)


def _floor(problem: Problem, point: Point, slopes: Floats, free: Bools) -> Floor | None:
    """The floor with the penalty of the free columns left out, which can only lower it."""
    balanced = balance(problem, slopes, free)
    if balanced is None:
        return None
    slopes, penalty_height, margin = balanced.slopes, 0.0, 0.0
    if not free.all():
        penalty, coefficients = problem.penalty.columns(~free), point.coefficients[:, ~free]
        opposed = -problem.gradient(slopes)[:, ~free]
        # By Cauchy–Schwarz, exact balance moves a gradient by at most distance · scale.
        error = (problem.gradient_error(slopes) + balanced.distance * problem.scales)[:, ~free]
        factor = penalty.feasible_share(opposed, error)
        if factor < 1:
            slopes, opposed, error = factor * slopes, factor * opposed, factor * error
        penalty_height = penalty.least_minorant(coefficients, opposed, error)
        margin = float(np.vdot(error, np.abs(coefficients))) if penalty.l1.any() else 0.0
    heights = problem.loss.minorants(point.scores, slopes)
    height = problem.mean(heights) + penalty_height
    rounding = problem.rounding(point, slopes)
    if isinstance(problem.loss, Squared):
        # The height is a parabola in the slope, with its top at the residual.
        off_top = float(problem.steepness(problem.loss.slopes(point.scores) - slopes)[0, 0])
        rounding += balanced.distance * (off_top + balanced.distance / 2)
    else:
        # The exact slopes are divided by 1 + share to stay feasible, which leaves each of their
        # parts between 1 − 2·share and 1 times the part held here. A height is concave in its
        # slope, so it drops by at most that share of the way to its least.
        heights -= problem.loss.least_minorants(point.scores, slopes)
        drop = problem.mean(np.maximum(heights, 0, out=heights)) + abs(penalty_height)
        rounding += 2 * balanced.share * drop
    return Floor(height - rounding, margin + rounding)


def _free_columns(problem: Problem, point: Point, slopes: Floats, error: Floats) -> Bools:
    """Columns with no penalty, except those that a bound at 0 clearly holds in place."""
    free = problem.unpenalized
    bounded = free & problem.penalty.nonnegative
    if bounded.any():
        pressed = problem.gradient(slopes) > 1e3 * error
        free = free & ~(bounded & (pressed & (point.coefficients == 0)).all(axis=0))
    return free


def _faintly_penalized(problem: Problem, point: Point, error: Floats) -> Bools:
    """Columns, such as timestamps, whose penalty is worth less than their rounding costs."""
    penalty, worst = problem.penalty, error.max(axis=0)
    height = point.objective - problem.lowest
    cost = np.where(penalty.l2 > 0, worst**2 / (2 * penalty.l2), (worst > penalty.l1 / 2) * height)
    in_use = point.coefficients.any(axis=0) | (worst > penalty.l1 / 2)
    faint: Bools = in_use & (cost > penalty.values(point.coefficients) + 1e-11 * height)
    return faint
