"""A proven floor under the least mean loss of a linear class on given rows."""

import math
from functools import cache

import numpy as np
from scipy.optimize import brentq

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import EPSILON
from bridgecontract.bounds.excess.losses import MINORANTS, LinearProblem
from bridgecontract.bounds.excess.search import Objective, Rows

_RIDGE_SHARES = (1e-3, 1e-6, 1e-9)


def class_floor(problem: LinearProblem, rows: Rows, *, start: Floats) -> float:
    """Bound the least mean loss in the class from below. The search begins at `start`.

    Claim: no member has a lower mean loss on these rows than the result.
    Source: a convex F lies above its tangent at any w, and the least of that tangent on the ball
        is F(w) − ⟨∇F(w), w⟩ − weight_norm·‖∇F(w)‖. The loss is also at least 0.
    Checked: nothing rests on the search for w.
    Assumed: nothing.
    """
    objective = Objective(MINORANTS[problem.loss_name], rows)
    points = [start]

    @cache
    def overshoot(log_ridge: float) -> float:
        points.append(objective.minimizer(ridge=math.exp(log_ridge), start=points[-1]))
        return float(np.linalg.norm(points[-1])) - problem.weight_norm

    # With this ridge, the penalty at the edge of the ball is twice the loss of w = 0.
    scale = objective.value(np.zeros_like(start))
    if scale == 0:
        return 0.0
    log_ridge = math.log(4 * scale / problem.weight_norm**2)
    for lower in log_ridge + np.log(_RIDGE_SHARES):
        if overshoot(lower) > 0:
            if overshoot(log_ridge) < 0:
                brentq(overshoot, lower, log_ridge, xtol=1e-6, disp=False)
            break
        log_ridge = lower
    return max(0.0, *(_tangent_floor(problem, objective, w) for w in points))


def mean_loss_upper(problem: LinearProblem, rows: Rows, w: Floats) -> float:
    """The mean loss of w on the rows, rounded up."""
    return float(problem.loss.value(rows.X @ w, rows.y).mean()) + rounding_margin(problem, rows, w)


def rounding_margin(problem: LinearProblem, rows: Rows, w: Floats, distance: float = 0.0) -> float:
    """A margin for a mean of losses at w, and of their tangents out to that distance."""
    scores = rows.X @ w
    reach = rows.norms * (distance + 2 * float(np.linalg.norm(w)))
    sizes = problem.loss.value(scores, rows.y) + np.abs(problem.loss.slope(scores, rows.y)) * reach
    return 4 * EPSILON * (sum(rows.X.shape) + 16) * float(sizes.mean())


def _tangent_floor(problem: LinearProblem, objective: Objective, w: Floats) -> float:
    gradient = objective.gradient(w)
    drop = float(gradient @ w + problem.weight_norm * np.linalg.norm(gradient))
    margin = rounding_margin(problem, objective.rows, w, problem.weight_norm)
    floor = objective.value(w) - drop - margin
    return floor if math.isfinite(floor) else 0.0
