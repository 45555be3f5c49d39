"""The gap of a linear model's coefficients, whichever solver found them."""

from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats, finite_floats
from bridgecontract.base.errors import require
from bridgecontract.duality.bracketing import measure
from bridgecontract.duality.result import OptimizationGap
from bridgecontract.linear.design import Design
from bridgecontract.linear.named import LossName, named_loss
from bridgecontract.linear.penalty import Penalty
from bridgecontract.linear.problem import Problem, normalized, row_weights


def gap(
    X: Any,
    y: Any,
    *,
    loss: LossName,
    coefficients: Any,
    intercept: Any = None,
    l1: Any = 0.0,
    l2: Any = 0.0,
    nonnegative: bool = False,
    epsilon: float | None = None,
    sample_weight: Any = None,
) -> OptimizationGap:
    """Bound how far coefficients from any solver are from the minimum of a stated objective.

    The objective is the weighted mean of loss(X·w + intercept, y), plus Σ l1·|w| + Σ l2·w²/2.

    Args:
        X: The training rows, dense or sparse.
        y: Their targets. Two classes are 0 and 1, or −1 and 1. Several are numbered from 0.
        loss: "logistic", "multinomial", "half-squared", "poisson", "hinge", "squared-hinge",
            "modified-huber", "perceptron", "huber", "epsilon-insensitive" or
            "squared-epsilon-insensitive".
        coefficients: A vector, or one row per class for the multinomial loss.
        intercept: It is not penalized. Leave it out if the model has none, or has a constant
            column.
        l1: A number, or one per column.
        l2: The same.
        nonnegative: Whether the coefficients must be at least 0.
        epsilon: The width of the last three losses.
        sample_weight: The weight that each row had in the fit.

    Claim: no coefficients have an objective more than `upper` below that of the given ones.
    Source: weak duality; see `dual_floor`.
    Checked: shapes, finite values, nonnegative weights and penalties, and the dual point.
    Assumed: unpenalized columns that cancel to within rounding cancel exactly.
    """
    design = Design.read(X, intercept=intercept is not None)
    stacked = stack_coefficients(coefficients, intercept, features=design.features)
    targets = finite_floats(y, "y")
    require(len(targets) == design.n, f"X has {design.n} rows, but y has {len(targets)}")
    chosen = named_loss(loss, targets, classes=len(stacked), epsilon=epsilon)
    require(
        len(stacked) == chosen.outputs,
        f"the {loss} loss takes one vector of coefficients, got {len(stacked)} rows of them",
    )
    penalty = Penalty(
        _strengths(l1, "l1", design),
        _strengths(l2, "l2", design),
        (np.arange(design.width) < design.features) & nonnegative,
    )
    weights = normalized(row_weights(sample_weight, design.n))
    return measure(Problem(design, chosen, penalty, weights), stacked)


def stack_coefficients(coefficients: Any, intercept: Any, *, features: int) -> Floats:
    """One float64 row per output, ending with its intercept if there is one."""
    slopes = np.atleast_2d(finite_floats(coefficients, "coefficients", ndim=None))
    require(
        slopes.ndim == 2 and slopes.shape[1] == features,
        f"X has {features} columns, but the coefficients have shape {np.shape(coefficients)}",
    )
    if intercept is None:
        return slopes.copy()
    levels = finite_floats(intercept, "intercept", ndim=None).ravel()
    require(
        len(levels) in {1, len(slopes)},
        f"need one intercept per row of coefficients ({len(slopes)}), got {len(levels)}",
    )
    return np.column_stack([slopes, np.broadcast_to(levels, len(slopes))])


def _strengths(values: Any, name: str, design: Design) -> Floats:
    given = finite_floats(values, name, ndim=None)
    require(
        given.shape in {(), (design.features,)} and np.all(given >= 0),
        f"{name} must be a nonnegative number, or one for each of the {design.features} columns",
    )
    strengths = np.zeros(design.width)
    strengths[: design.features] = given
    return strengths
