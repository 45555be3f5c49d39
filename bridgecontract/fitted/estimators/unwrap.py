"""From a pipeline, a search or a threshold wrapper to the estimator that was fitted inside."""

from dataclasses import dataclass, replace
from typing import Any

from bridgecontract.base.errors import InputError, UnsupportedModelError, needs_extra, require

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.exceptions import NotFittedError
    from sklearn.frozen import FrozenEstimator
    from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
    from sklearn.model_selection._search import BaseSearchCV
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import TargetEncoder
    from sklearn.utils.validation import check_is_fitted

LIBRARIES = ("sklearn.", "imblearn.")
OUTPUTS = {"predict", "predict_proba", "decision_function"}


@dataclass(frozen=True)
class Unwrapped:
    """The innermost estimator, and the rows as it sees them.

    Attributes:
        threshold: where a threshold wrapper cuts its response, or None without such a wrapper.
        response: the method whose output is cut, "predict_proba" or "decision_function".
        calibrated: whether a calibration map stands between the estimator and the predictions.
        overridden: whether the estimator or a wrapper predicts by code other than its library's.
    """

    estimator: Any
    X: Any
    threshold: float | None = None
    response: str | None = None
    calibrated: bool = False
    overridden: bool = False


def unwrap(model: Any, X: Any, *, training: bool = True) -> Unwrapped:
    """Open every wrapper, passing X through the transformers on the way.

    With `training`, X stands for the training rows, so steps that treat those differently from
    later rows are refused. Pass `training=False` for held-out rows.
    """
    found = Unwrapped(model, X, overridden=_is_overridden(model))
    while (inner := _open(found, training=training)) is not None:
        found = replace(inner, overridden=inner.overridden or _is_overridden(inner.estimator))
    if hasattr(found.estimator, "feature_names_in_"):
        return replace(found, X=_in_fitted_order(found.X, list(found.estimator.feature_names_in_)))
    return found


def _open(found: Unwrapped, *, training: bool) -> Unwrapped | None:
    model = found.estimator
    _require_fitted(model)
    if isinstance(model, FrozenEstimator):
        return replace(found, estimator=model.estimator)
    if isinstance(model, Pipeline):
        X = found.X
        for name, step in model.steps[:-1]:
            X = _transform(name, step, X, training=training)
        return replace(found, estimator=model.steps[-1][1], X=X)
    if isinstance(model, BaseSearchCV):
        if not hasattr(model, "best_estimator_"):
            raise UnsupportedModelError("a search with refit=False keeps no model: use refit=True")
        return replace(found, estimator=model.best_estimator_)
    if isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return _open_threshold(found, training=training)
    if isinstance(model, CalibratedClassifierCV):
        if len(model.calibrated_classifiers_) > 1:
            raise UnsupportedModelError(
                "this CalibratedClassifierCV holds one model per fold, and none was fitted on all "
                "rows: use ensemble=False"
            )
        return replace(found, estimator=model.calibrated_classifiers_[0].estimator, calibrated=True)
    return None


def _is_overridden(model: Any) -> bool:
    foreign = [kind for kind in type(model).__mro__ if not kind.__module__.startswith(LIBRARIES)]
    return any(OUTPUTS & getattr(owner, "__dict__", {}).keys() for owner in [model, *foreign])


def _require_fitted(model: Any) -> None:
    name = type(model).__name__
    if not isinstance(model, BaseEstimator) or not hasattr(model, "fit"):
        raise UnsupportedModelError(
            f"{name} is not a scikit-learn estimator. "
            "For the coefficients of another linear model, use bridgecontract.duality.gap"
        )
    try:
        check_is_fitted(model)
    except NotFittedError as error:
        # A user's own fit need not leave the attributes by which scikit-learn knows a fitted model.
        if not model.fit.__module__.startswith(LIBRARIES):
            raise UnsupportedModelError(f"{name} has a fit that this library cannot read") from None
        raise InputError(f"this {name} is not fitted: call its fit method first") from error


def _open_threshold(found: Unwrapped, *, training: bool) -> Unwrapped:
    model = found.estimator
    # A FixedThresholdClassifier around a fitted model predicts without a fit of its own.
    inner = getattr(model, "estimator_", model.estimator)
    response = model.response_method
    if response == "auto":
        response = "predict_proba" if hasattr(inner, "predict_proba") else "decision_function"
    if isinstance(model, TunedThresholdClassifierCV):
        if training and not model.refit and model.cv != "prefit":
            raise UnsupportedModelError(
                "with refit=False, TunedThresholdClassifierCV fits on part of the rows only: "
                "use refit=True, or pass its estimator_ with those rows"
            )
        threshold = model.best_threshold_
    elif model.threshold == "auto":
        threshold = 0.5 if response == "predict_proba" else 0.0
    else:
        threshold = model.threshold
    if found.threshold is not None:
        return replace(found, estimator=inner)
    return replace(found, estimator=inner, threshold=float(threshold), response=response)


def _transform(name: str, step: Any, X: Any, *, training: bool) -> Any:
    if step is None or step == "passthrough":
        return X
    resamples = hasattr(step, "fit_resample")
    if training and (resamples or _cross_fits(step)):
        raise UnsupportedModelError(
            f"the pipeline step {name!r} resamples or cross-fits its training rows, so the matrix "
            "that the last step was fitted on cannot be rebuilt: pass that step and that matrix"
        )
    if resamples:
        return X
    if hasattr(step, "feature_names_in_"):
        X = _in_fitted_order(X, list(step.feature_names_in_), every_column=False)
    try:
        # A step with copy=False would overwrite the caller's rows.
        return step.transform(X.copy() if _works_in_place(step) and hasattr(X, "copy") else X)
    except (TypeError, ValueError) as error:
        raise InputError(f"the pipeline step {name!r} cannot transform X: {error}") from error


def _parameters(step: Any) -> dict[str, Any]:
    return dict(step.get_params(deep=True)) if hasattr(step, "get_params") else {}


def _cross_fits(step: Any) -> bool:
    return any(isinstance(part, TargetEncoder) for part in [step, *_parameters(step).values()])


def _works_in_place(step: Any) -> bool:
    return any(key.endswith("copy") and value is False for key, value in _parameters(step).items())


def _in_fitted_order(X: Any, names: list[str], *, every_column: bool = True) -> Any:
    """Align named columns with the fit's, because a matrix product would not notice a swap."""
    columns = list(getattr(X, "column_names", getattr(X, "columns", names)))
    if columns == names or not all(isinstance(column, str) for column in columns):
        return X
    missing = sorted(set(names) - set(columns))
    if missing and not every_column:
        return X
    require(not missing, f"X lacks columns that the model was fitted on: {missing[:5]}")
    return X.select(names) if hasattr(X, "column_names") else X[names]
