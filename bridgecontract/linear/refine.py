"""The solver: ever better coefficients, and slopes to propose for a floor.

The slopes of a fitted model give a valid floor that is often useless: it can lie a billion gaps
too low. Slopes near the optimum give a tight one, so a copy of the fit is refined first.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.linear.losses import Piecewise, Squared
from bridgecontract.linear.newton import newton_step
from bridgecontract.linear.problem import Point, Problem

MAX_STEPS = 200
MAX_SMOOTHINGS = 80


@dataclass(frozen=True, eq=False)
class Proposal:
    """Coefficients to compare the fit with, and slopes if they are worth the cost of a floor."""

    point: Point
    slopes: Floats | None = None


def proposals(problem: Problem, start: Point) -> Iterator[Proposal]:
    """Refine a point, until rounding or a limit of steps ends it."""
    if isinstance(problem.loss, Squared) and not problem.penalty.l1.any():
        # Least squares is usually solved directly, and then needs no refinement.
        yield Proposal(start, problem.loss.slopes(start.scores))
    objective = start.objective
    origin = problem.at(np.zeros_like(start.coefficients), np.broadcast_to(0.0, start.scores.shape))
    start = min(start, origin, key=lambda point: point.objective)
    if isinstance(problem.loss, Piecewise) and problem.loss.has_kink:
        refinement = _through_smoothing(problem, problem.loss, start)
    else:
        refinement = _descend(problem, start, gained=objective - start.objective)
    del start
    yield from refinement


@np.errstate(all="ignore")
def minimize(problem: Problem, start: Floats, *, resolution: float = 1e-10) -> tuple[Point, Floats]:
    """The least point of a smooth objective, to that share of it, and slopes that balance there."""
    return _settle(problem, problem.at(start), share=0.0, resolution=resolution)


def _descend(problem: Problem, point: Point, *, gained: float) -> Iterator[Proposal]:
    """Damped Newton steps, after earlier gains of `gained`."""
    loss, damping, precision, idle = problem.loss, 0.0, 0.03, 0
    for remaining in reversed(range(MAX_STEPS)):
        slopes = loss.slopes(point.scores)
        curvature = loss.curvature(point.scores, slopes)
        noise = problem.rounding(point, slopes)
        step, predicted = newton_step(
            problem,
            point,
            slopes,
            curvature,
            damping=damping,
            allowance=precision * (gained + noise),
            precision=precision,
        )
        change = problem.design.scores(step)
        length, reached = _line_search(problem, point, step, change, predicted, noise)
        gain = point.objective - reached.objective
        point, gained = reached, gained + gain
        idle = idle + 1 if gain <= noise else 0
        damping = _next_damping(damping, length, predicted, step * problem.scales)
        as_predicted = abs(gain - predicted) <= 0.15 * predicted + noise
        last = idle == 3 or not remaining
        if last or (length == 1 and (as_predicted or gain <= 0.1 * gained)):
            # The model's slopes after the step are balanced already, unlike those of the loss.
            slopes += curvature.times(change)
            del curvature, change
            yield Proposal(point, slopes)
            precision = max(precision / 4, 1e-12)
        else:
            yield Proposal(point)
        if last:
            return


def _line_search(
    problem: Problem, point: Point, step: Floats, change: Floats, predicted: float, noise: float
) -> tuple[float, Point]:
    """The full step if it gains, or else the best of ever shorter ones."""
    full = problem.at(point.coefficients + step)
    if full.objective <= point.objective - 0.1 * predicted + noise:
        return 1.0, full
    length, best = 0.0, point.objective
    for trial in 0.4 ** np.arange(1, 60):
        objective = problem.at(
            point.coefficients + trial * step, point.scores + trial * change
        ).objective
        if objective < best:
            length, best = trial, objective
        elif length or objective <= point.objective + noise:
            break
    return length, problem.at(point.coefficients + length * step) if length else point


def _next_damping(damping: float, length: float, predicted: float, scaled_step: Floats) -> float:
    """Less damping after a full step; after a short one, enough to have made it that short."""
    if length == 1:
        return damping / 10
    size = float(np.vdot(scaled_step, scaled_step))
    if length > 0.1 or not 0 < size < np.inf:
        return damping
    return max(damping, 0.1 * predicted / size / max(length, 1e-12))


def _through_smoothing(problem: Problem, loss: Piecewise, point: Point) -> Iterator[Proposal]:
    """The method of multipliers: smooth the kinks around the last slopes, and descend again."""
    center, last_move = np.zeros_like(point.scores), 0.0
    width = widest = (problem.mean(np.abs(point.scores[0] - loss.targets)) or 1.0) / 2
    for _ in range(MAX_SMOOTHINGS):
        smooth = problem.with_loss(loss.smoothed(center, width))
        point, slopes = _settle(smooth, smooth.at(point.coefficients, point.scores), share=0.2)
        slopes = loss.feasible(slopes)
        move = width * float(problem.steepness(slopes - center)[0, 0])
        point, center = problem.at(point.coefficients, point.scores), slopes
        yield Proposal(point, center)
        # Narrower smoothing converges in fewer rounds, but makes each of them harder.
        if move > 0.3 * last_move:
            width = max(width / 3, 1e-8 * widest)
        last_move = move


def _settle(
    problem: Problem, point: Point, *, share: float, resolution: float = 0.0
) -> tuple[Point, Floats]:
    """Descend until a step gains only a `share` of the gains, or a `resolution` of the whole."""
    first = point.objective
    for proposal in _descend(problem, point, gained=0.0):
        gain, point = point.objective - proposal.point.objective, proposal.point
        little = share * (first - point.objective) + resolution * abs(point.objective)
        if proposal.slopes is not None and gain <= little:
            return point, proposal.slopes
    return point, problem.loss.slopes(point.scores)
