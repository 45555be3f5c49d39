"""A proven floor under the least mean loss of a linear class on given rows."""

import math
from functools import cache

import numpy as np
from scipy.optimize import brentq

from bridgecontract.base.arrays import Floats
from bridgecontract.linear.losses import Piecewise
from bridgecontract.linear.problem import Point, Problem
from bridgecontract.linear.refine import minimize

_RIDGE_SHARES = (1e-3, 1e-6, 1e-9)
_HINGE_CORNER = 0.005


@np.errstate(all="ignore")
def class_floor(rows: Problem, *, weight_norm: float, start: Floats) -> float:
    """Bound the least mean loss within a norm from below. The search begins at `start`.

    Claim: no coefficients of at most that norm have a lower mean loss than the result.
    Source: each row's loss lies above its minorant of any feasible slope. The mean of these lines
        has a height h at w and a gradient g, so its least on the ball is
        h − ⟨g, w⟩ − weight_norm·‖g‖. The loss is also at least 0.
    Checked: nothing rests on the search for w and the slopes.
    Assumed: nothing.
    """
    smooth, loss = rows, rows.loss
    if isinstance(loss, Piecewise) and loss.has_kink:
        smooth = rows.with_loss(loss.smoothed(np.zeros((1, 1)), _HINGE_CORNER))
    given = rows.at(start)
    floors = [0.0, _floor_on_ball(rows, given, loss.slopes(given.scores), weight_norm)]

    @cache
    def overshoot(log_ridge: float) -> float:
        nonlocal start
        point, slopes = minimize(smooth.with_ridge(math.exp(log_ridge)), start)
        floors.append(_floor_on_ball(rows, point, slopes, weight_norm))
        start = point.coefficients
        return float(np.linalg.norm(start)) - weight_norm

    # With this ridge, the penalty at the edge of the ball is twice the loss of w = 0.
    scale = rows.at(np.zeros_like(start)).loss
    if scale == 0:
        return 0.0
    log_ridge = math.log(4 * scale / weight_norm**2)
    for lower in log_ridge + np.log(_RIDGE_SHARES):
        if overshoot(lower) > 0:
            if overshoot(log_ridge) < 0:
                brentq(overshoot, lower, log_ridge, xtol=1e-6, disp=False)
            break
        log_ridge = lower
    return max(filter(math.isfinite, floors))


def _floor_on_ball(rows: Problem, point: Point, slopes: Floats, weight_norm: float) -> float:
    slopes = rows.loss.feasible(slopes)
    gradient, w = rows.gradient(slopes), point.coefficients
    drop = np.vdot(gradient, w) + weight_norm * np.linalg.norm(gradient)
    margin = 2 * np.linalg.norm(rows.gradient_error(slopes)) * (weight_norm + np.linalg.norm(w))
    height = rows.mean(rows.loss.minorants(point.scores, slopes))
    return float(height - drop - margin - rows.rounding(point, slopes))
