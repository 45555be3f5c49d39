"""Asking a fitted model for its output on the held-out rows."""

import copy
import hashlib
import pickle
from collections.abc import Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from bridgecontract.base.errors import InputError, require
from bridgecontract.fitted.networks import Network
from bridgecontract.heldout.columns import name_of
from bridgecontract.heldout.readers.arrays import headings_of
from bridgecontract.heldout.request import Request, Scorer, decisions_role

_OUTLIER_AND_INLIER = ("-1", "1")
_REGION_METHODS = {"sets": "predict_set", "intervals": "predict_interval"}
"""As MAPIE names them."""


def is_model(given: Any) -> bool:
    return hasattr(given, scoring_method(given))


def outputs_of(
    given: Any, name: str, scorer: Scorer, inputs: Any, request: Request
) -> tuple[Scorer, dict[str, Any]]:
    """What a model says, by role, and how to read it. Outputs that are given stay as they are."""
    if not is_model(given):
        return replace(scorer, headings=headings_of(given)), {scorer.role: given}
    classes = classes_of_model(given) if request.target.has_classes else None
    if (method := _REGION_METHODS.get(request.target.reads)) is not None:
        said = output_of(given, method if hasattr(given, method) else "predict", name, inputs)
        return replace(scorer, classes=classes, headings=headings_of(said)), {scorer.role: said}
    needs_scores = bool(request.reads & {"scores", "probabilities"})
    method = scoring_method(given) if needs_scores or scorer.threshold is not None else "predict"
    if "probabilities" in request.reads and (classes or hasattr(given, "predict_proba")):
        method = "predict_proba"
    kind, outputs = scorer.kind, {scorer.role: output_of(given, method, name, inputs)}
    if method == "predict" and classes:
        require(scorer.threshold is None, f"{name} gives no scores, so it takes no threshold")
        kind = "classes"
    elif method != "predict":
        kind = kind or ("probabilities" if method == "predict_proba" else "scores")
        if scorer.threshold is None and "actions" in request.reads:
            outputs[decisions_role(scorer.role)] = output_of(given, "predict", name, inputs)
    if isinstance(given, Network) and given.is_module and request.target.has_classes:
        said = outputs[scorer.role]
        require(
            kind or said.dtype.kind != "f" or said.shape[1:] not in ((), (1,)),
            f"{name} gives one number a row. Say what it is, "
            'as scores_are="logits" or "probabilities"',
        )
    scorer = replace(scorer, kind=kind, classes=classes, decides=len(outputs) > 1)
    return replace(scorer, headings=headings_of(outputs[scorer.role])), outputs


def name_of_model(model: Any) -> str:
    inner = model.call if isinstance(model, Network) else model
    return str(getattr(inner, "__name__", type(inner).__name__))


def scoring_method(model: Any) -> str:
    return next((m for m in ("predict_proba", "decision_function") if hasattr(model, m)), "predict")


def classes_of_model(model: Any) -> tuple[str, ...] | None:
    """An outlier detector lists none, but its score rises toward the inliers, which it calls 1."""
    if hasattr(model, "classes_"):
        return tuple(map(name_of, model.classes_))
    last = model.steps[-1][1] if isinstance(getattr(model, "steps", None), list) else model
    return (
        _OUTLIER_AND_INLIER if hasattr(last, "offset_") and hasattr(last, "score_samples") else None
    )


def output_of(model: Any, method: str, name: str, inputs: Any) -> Any:
    """The model gets its own copy of the rows, since some change them in place."""
    require(hasattr(model, method), f"{name} has no {method}. Use certify_predictions instead")
    rows = in_fitted_order(inputs, getattr(model, "feature_names_in_", ()))
    copier = getattr(rows, "clone", None) or getattr(rows, "copy", None)
    rows = copier() if copier and not isinstance(rows, list | Mapping) else copy.deepcopy(rows)
    try:
        return getattr(model, method)(rows)
    except Exception as error:
        raise InputError(f"{name} failed to {method} on the held-out rows: {error}") from error


def in_fitted_order(inputs: Any, fitted: Any) -> Any:
    """Some models record the names of their features, and still read them by position."""
    columns = list(getattr(inputs, "column_names", getattr(inputs, "columns", ())))
    by_name = {str(column).replace(" ", "_"): column for column in columns}
    ordered = [by_name.get(str(name).replace(" ", "_")) for name in fitted]
    if ordered == columns or len(ordered) != len(columns) or None in ordered:
        return inputs
    return inputs.select(ordered) if hasattr(inputs, "column_names") else inputs[ordered]


def model_digest(model: object) -> str | None:
    """The SHA-256 of the file that `pickle.dump` would write; None if there could be none.

    A function is pickled by its name alone, and a module's pickle is not the file that ships.
    """
    if isinstance(model, Network):
        return None
    digest = hashlib.sha256()
    try:
        pickle.dump(model, SimpleNamespace(write=digest.update))
    except Exception:  # A model's own pickling code may raise anything.
        return None
    return "sha256:" + digest.hexdigest()
