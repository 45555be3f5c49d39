"""The losses that can be named, and the check that their targets pass."""

import math
from typing import Any, Literal, get_args

import numpy as np

from bridgecontract.base.arrays import Floats, finite_floats, refuse_rows
from bridgecontract.base.errors import require
from bridgecontract.linear.losses import Logistic, Loss, Piecewise, Poisson, Softmax, Squared

LossName = Literal[
    "logistic",
    "multinomial",
    "half-squared",
    "poisson",
    "hinge",
    "squared-hinge",
    "modified-huber",
    "perceptron",
    "huber",
    "epsilon-insensitive",
    "squared-epsilon-insensitive",
]

# For each loss on a margin: where it reaches 0, its steepest slope, and the softness of its bend.
HINGES = {
    "hinge": (1.0, 1.0, 0.0),
    "squared-hinge": (1.0, math.inf, 0.5),
    "modified-huber": (1.0, 4.0, 0.5),
    "perceptron": (0.0, 1.0, 0.0),
}


def named_loss(name: LossName, y: Any, *, classes: int = 1, epsilon: float | None = None) -> Loss:
    """The loss of that name on these targets.

    Args:
        name: One of the losses of `gap`.
        y: The targets.
        classes: The number of classes, for the multinomial loss.
        epsilon: The width of a Huber or ε loss.
    """
    require(name in get_args(LossName), f"loss must be one of {get_args(LossName)}, got {name!r}")
    targets = finite_floats(y, "y")
    if name == "logistic":
        return Logistic(_signs(targets))
    if name == "half-squared":
        return Squared(targets)
    if name == "poisson":
        refuse_rows(targets < 0, targets, "y", "is negative, which the Poisson loss does not allow")
        return Poisson(targets)
    if name == "multinomial":
        require(classes > 1, "the multinomial loss needs one row of coefficients per class")
        unknown = ~np.isin(targets, np.arange(classes))
        refuse_rows(unknown, targets, "y", f"is not a class number from 0 to {classes - 1}")
        return Softmax(targets.astype(np.int64), classes)
    if name in HINGES:
        signs, (corner, steepest, softness) = _signs(targets), HINGES[name]
        low, high = np.where(signs > 0, -steepest, 0), np.where(signs > 0, 0, steepest)
        return Piecewise(corner * signs, low, high, softness, name=name)
    width = math.nan if epsilon is None else float(epsilon)
    require(0 <= width < math.inf, f"the {name} loss needs a finite epsilon >= 0, got {epsilon}")
    if name == "huber":
        return Piecewise(targets, -width, width, 1.0, name=name)
    if name == "epsilon-insensitive":
        return Piecewise(targets, -1.0, 1.0, 0.0, width, name=name)
    return Piecewise(targets, -math.inf, math.inf, 0.5, width, name=name)


def _signs(labels: Floats) -> Floats:
    negative = -1 if labels.min(initial=0) < 0 else 0
    unknown = (labels != 1) & (labels != negative)
    refuse_rows(unknown, labels, "y", "is not a class: use 0 and 1, or -1 and 1")
    return labels if negative else 2 * labels - 1
