"""A fitted linear estimator as a member of a declared class, with the declaration checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats, refuse_rows
from bridgecontract.base.errors import InputError, UnsupportedModelError, require
from bridgecontract.base.rounding import EPSILON, round_up
from bridgecontract.bounds.excess.limits import ClassLimits, ClassLoss
from bridgecontract.fitted.estimators.readers import READERS, LinearFit, read_fits
from bridgecontract.fitted.estimators.training import Training, class_numbers
from bridgecontract.fitted.estimators.unwrap import Unwrapped, unwrap
from bridgecontract.heldout.guards.training import read_pair, require_separate
from bridgecontract.linear.design import Design
from bridgecontract.linear.problem import Problem
from bridgecontract.records.classes import LinearClass

LOSS_NAMES: dict[str, ClassLoss] = {
    "logistic": "logistic",
    "half-squared": "squared",
    "squared-hinge": "squared-hinge",
    "hinge": "hinge",
    "multinomial logistic": "cross-entropy",
}
OWN_PREDICTIONS = (
    "The model overrides how it predicts, so its coefficients may not describe its output. "
    "Pass the plain estimator, and any cutoff of your own as threshold=."
)


@dataclass(frozen=True, eq=False)
class LinearMember:
    """Coefficients, a row per output with the intercept last, and rows, all within the class.

    Attributes:
        fixed_features: whether the rows reached the estimator as they were given. A transformer
            may have been fitted on the training rows, and then the class depends on them.
        fit: the objective that the estimator itself minimized.
    """

    limits: ClassLimits
    coefficients: Floats
    train: Problem
    holdout: Problem | None
    fixed_features: bool
    fit: LinearFit

    @property
    def norm(self) -> float:
        """The norm of the coefficients, rounded up within the class."""
        return min(round_up(np.linalg.norm(self.coefficients).item()), self.limits.weight_norm)


def read_member(model: Any, model_class: LinearClass, *, train: Any, holdout: Any) -> LinearMember:
    """Read a linear model of one objective. `train` and `holdout` are pairs (X, y)."""
    require(
        isinstance(model_class, LinearClass),
        "model_class must be a LinearClass(weight_norm=..., input_norm=...), declared in advance",
    )
    X, y = read_pair(train, "train")
    inner = _opened(model, X)
    fit = _only_fit(inner, y)
    limits = _limits(inner.estimator, LOSS_NAMES[fit.problem.loss.name], model_class)
    coefficients = fit.coefficients
    if not fit.problem.design.intercept:
        coefficients = np.pad(coefficients, [(0, 0), (0, 1)])
    _require_inside(coefficients, model_class)
    held_out = None
    if holdout is not None:
        X_held, y_held = read_pair(holdout, "holdout")
        require_separate(X_held, X)
        held_out = _rows(_opened(model, X_held), y_held, limits, "holdout")
    rows = _rows(inner, y, limits, "train")
    return LinearMember(limits, coefficients, rows, held_out, inner.X is X, fit)


def _only_fit(inner: Unwrapped, y: Any) -> LinearFit:
    if isinstance(inner.estimator, tuple(READERS)):
        fit, *others = read_fits(inner.estimator, inner.X, y)
        if not others and fit.problem.loss.name in LOSS_NAMES:
            return fit
    raise UnsupportedModelError(
        f"no bound on excess risk is known for this {type(inner.estimator).__name__}: that needs "
        "multinomial LogisticRegression, or a linear model of two classes or one target with "
        "logistic, squared, hinge or squared hinge loss"
    )


def _opened(model: Any, X: Any) -> Unwrapped:
    # The plain loss of the served model is what counts, so rows are transformed as when serving.
    inner = unwrap(model, X, training=False)
    if inner.calibrated:
        raise UnsupportedModelError(
            "a calibration map takes the model out of the linear class: pass the model inside it"
        )
    if inner.overridden:
        raise UnsupportedModelError(OWN_PREDICTIONS)
    return inner


def _limits(estimator: Any, loss_name: ClassLoss, model_class: LinearClass) -> ClassLimits:
    label_range = (-1.0, 1.0) if hasattr(estimator, "classes_") else model_class.label_range
    if label_range is None:
        raise InputError(
            "squared loss needs the range of every possible label: "
            "declare LinearClass(..., label_range=(low, high))"
        )
    return ClassLimits(
        loss_name=loss_name,
        weight_norm=model_class.weight_norm,
        input_norm=model_class.input_norm,
        label_range=label_range,
        classes=len(estimator.classes_) if loss_name == "cross-entropy" else None,
    )


def _require_inside(coefficients: Floats, model_class: LinearClass) -> None:
    norm = float(np.linalg.norm(coefficients))
    require(
        norm <= model_class.weight_norm * (1 + 4 * EPSILON),
        f"the model is outside its class: its coefficients and intercept have norm "
        f"{round_up(norm):g}, above weight_norm={model_class.weight_norm:g}. Penalize the fit "
        "more, or declare a wider class on grounds other than this fit",
    )


def _rows(inner: Unwrapped, y: Any, limits: ClassLimits, name: str) -> Problem:
    try:
        read = Training.read(inner.estimator, inner.X, y, None)
        if hasattr(inner.estimator, "classes_"):
            numbers = class_numbers(inner.estimator.classes_, read.y).astype(np.float64)
            labels = numbers if limits.classes else 2 * numbers - 1
        else:
            (labels,) = read.columns(1)
            low, high = limits.label_range
            cause = f"is outside label_range=({low:g}, {high:g}): declare one that every row obeys"
            refuse_rows((labels < low) | (labels > high), labels, "y", cause)
        design = Design(read.design.matrix, intercept=True)
        norms = design.row_norms
        cause = (
            f"is above input_norm={limits.input_norm:g}. Declare a limit that every possible row "
            "obeys after any preprocessing, or clip the features inside the model"
        )
        refuse_rows(norms > limits.largest_input, norms, "the norm of X", cause)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return Problem.of_loss(design, limits.loss(labels))
