"""From a classifier's output to the action taken on each row."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Floats, finite_floats, refuse_rows
from bridgecontract.base.errors import require
from bridgecontract.heldout.classes import Classes
from bridgecontract.heldout.columns import Codes, categories_of
from bridgecontract.metrics.targets import CostMatrix, Target
from bridgecontract.records.decision import Action, Argmax, AsPredicted, LeastCost, Threshold

DEFAULT_THRESHOLD = 0.5
SUM_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Output:
    """What a model said about each row."""

    values: NDArray[Any]
    name: str
    threshold: float | None = None
    kind: Literal["classes", "score", "probability"] | None = None
    """None where only the values can tell."""


def actions_of(output: Output, classes: Classes, target: Target) -> tuple[Codes, Action]:
    """The class chosen on each row, and the rule that chose it."""
    values = output.values
    if values.ndim == 1 and _holds_classes(output, classes):
        predicted = categories_of(values, output.name)
        return classes.codes_of(predicted, output.name), AsPredicted()
    if values.ndim == 2 and output.threshold is None and isinstance(target, CostMatrix):
        expected_costs = probabilities_of(output, classes) @ np.array(target.table())
        return expected_costs.argmin(axis=1), LeastCost()
    if values.ndim == 2 and output.threshold is None:
        # A tie goes to the first column, as in NumPy, whichever class is the positive one.
        return np.array(classes.column_codes)[_by_column(output, classes).argmax(axis=1)], Argmax()
    classes.require_positive()
    scores = finite_floats(values, output.name) if values.ndim == 1 else _by_class(output, classes)
    require(
        output.threshold is not None or _within_unit_interval(scores),
        f"{output.name} holds neither probabilities nor only the classes {list(classes.names)}. "
        "For scores, give a threshold. For predicted classes, list every class in classes=",
    )
    threshold = DEFAULT_THRESHOLD if output.threshold is None else float(output.threshold)
    rule = Threshold(threshold, on="probability" if output.kind == "probability" else "score")
    return ((scores if values.ndim == 1 else scores[:, 1]) >= threshold).view(np.uint8), rule


def probabilities_of(output: Output, classes: Classes) -> Floats:
    """One column for each class, from a matrix or from the probability of the positive class."""
    if output.values.ndim == 1:
        classes.require_positive()
    given = finite_floats(output.values, output.name, ndim=None)
    refuse_rows((given < 0) | (given > 1), given, output.name, "is not a probability")
    if given.ndim == 1:
        return np.column_stack([1 - given, given])
    totals = given.sum(axis=1)
    cause = "is the sum of the row's probabilities, which must be 1"
    refuse_rows(abs(totals - 1) > SUM_TOLERANCE, totals, output.name, cause)
    return _by_class(output, classes)


def require_same_scale(model: Output, comparator: Output) -> None:
    """Refuse to share a threshold between probabilities and other scores."""
    ours, theirs = (
        finite_floats(each.values, each.name, ndim=None) for each in (model, comparator)
    )
    require(
        _within_unit_interval(ours) == _within_unit_interval(theirs),
        f"only one of {model.name} and {comparator.name} lies within [0, 1], so one threshold "
        "may not suit both. Give the comparator's own as comparator_threshold=",
    )


def _within_unit_interval(scores: Floats) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)


def _by_class(output: Output, classes: Classes) -> Floats:
    return _by_column(output, classes)[:, np.argsort(classes.column_codes)]


def _by_column(output: Output, classes: Classes) -> Floats:
    scores = finite_floats(output.values, output.name, ndim=2)
    require(
        scores.shape[1] == len(classes.names),
        f"{output.name} has {scores.shape[1]} columns for the {len(classes.names)} classes "
        f"{list(classes.columns)[:10]}. List the class of each column in classes=",
    )
    return scores


def _holds_classes(output: Output, classes: Classes) -> bool:
    """Whether a column holds predicted classes, as opposed to scores."""
    if output.kind is not None:
        return output.kind == "classes"
    values = output.values
    if len(classes.names) > 2 or isinstance(values[0], str | bytes):
        return True
    numbers = [float(name) for name in classes.names if name.lstrip("-").isdigit()]
    if values.dtype.kind not in "biuf":
        values = finite_floats(values, output.name)
    if not (np.isin(values[:100], numbers).all() and np.isin(values, numbers).all()):
        return False
    require(
        values.dtype.kind != "f" or numbers == sorted(numbers),
        f"{output.name} could be predicted classes, or scores for the class {classes.names[1]}. "
        "Give classes as integers, or give a threshold for the scores",
    )
    return True
