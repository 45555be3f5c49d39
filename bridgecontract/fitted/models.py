"""Contracts from a fitted model and held-out rows."""

import hashlib
import pickle
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Unpack

import numpy as np

from bridgecontract.base.arrays import finite_floats
from bridgecontract.base.errors import InputError, require
from bridgecontract.base.record import fold
from bridgecontract.fitted.spans import cell_measurements, training_spans
from bridgecontract.heldout.actions import Output
from bridgecontract.heldout.classes import Classes
from bridgecontract.heldout.columns import as_array, categories_of, digest_of, name_of
from bridgecontract.heldout.draft import Draft
from bridgecontract.heldout.losses import Regression
from bridgecontract.heldout.measurements import measure, reference_counts
from bridgecontract.heldout.options import Options, read_options
from bridgecontract.heldout.overlap import columns_of, read_pair, require_separate
from bridgecontract.heldout.predictions import comparator_name, comparator_output
from bridgecontract.heldout.scored import Scored, read_classes, score_classes, score_numbers
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS
from bridgecontract.metrics.targets import BoundedLoss, Brier, LogLoss
from bridgecontract.records.classes import Codebooks
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.approximation import DeclaredApproximation


def certify(
    model: Any,
    *,
    holdout: tuple[Any, Any] | Any,
    train: tuple[Any, Any] | Any = None,
    threshold: float | None = None,
    comparator: Any = None,
    approximation_error: float | DeclaredApproximation | None = None,
    challenger: Any = None,
    **keywords: Unpack[Options],
) -> ContractRecord:
    """Make a contract for anything fitted that has `predict`, from rows that it has never seen.

    The decision is the model's own prediction. With `threshold`, a row is flagged when its
    probability, or else its decision function, is at least that. `comparator` is a frozen model or
    its output, "best-in-class" or "bayes", and makes the headline the regret against it. `train`
    fills the spans that can be measured. `approximation_error` declares how much more training
    loss the best member of `model_class` has than the best function, and a fitted `challenger`
    tries to refute that. The other keywords are those of `Options`.
    """
    options = read_options(keywords)
    if _is_codebook(model, options):
        from bridgecontract.fitted.codebooks import certify_codebook

        require(threshold is None, "k-means takes no threshold")
        require(approximation_error is challenger is None, "k-means has no Bayes comparator")
        return certify_codebook(model, holdout, train, comparator=comparator, options=options)
    inputs, labels = read_pair(holdout, "holdout")
    checked = []
    if train is not None:
        require_separate(inputs, read_pair(train, "train")[0])
        checked.append("The held-out table is not the training table.")
    ideal = fold(comparator) if isinstance(comparator, str) else None
    require(
        ideal in (None, BAYES, BEST_IN_CLASS),
        f'comparator= takes a fitted model, "best-in-class" or "bayes", got {ideal!r}',
    )
    scored = _score(model, None if ideal else comparator, inputs, labels, threshold, options)
    name = ideal or comparator_name(scored, options)
    draft = Draft(scored.decision, options, comparator=name, groups=scored.layout.group_names)
    digest = digest_of(*columns_of(inputs), np.asarray(labels))
    spans = training_spans(
        model,
        draft,
        train=train,
        holdout=holdout,
        approximation_error=approximation_error,
        challenger=challenger,
    )

    def score_by(groups: Any) -> Scored:
        plain: Options = {**options, "groups": groups, "group_names": None, "claims": ()}
        plain.pop("shift", None)
        return _score(model, None, inputs, labels, threshold, plain)

    return draft.contract(
        measurements=[
            *measure(scored, draft, digest=digest, checked=checked),
            *cell_measurements(inputs, scored, draft, spans, score_by),
        ],
        spans=spans,
        name=type(model).__name__,
        digest=None if "model_file" in options else model_digest(model),
        reference_counts=reference_counts(scored, draft),
    )


def model_digest(model: object) -> str | None:
    """The SHA-256 of the file that `pickle.dump` would write; None if there could be none."""
    digest = hashlib.sha256()
    try:
        pickle.dump(model, SimpleNamespace(write=digest.update))
    except Exception:  # A model's own pickling code may raise anything.
        return None
    return "sha256:" + digest.hexdigest()


def _is_codebook(model: Any, options: Options) -> bool:
    last = model.steps[-1][1] if isinstance(getattr(model, "steps", None), list) else model
    return isinstance(options.get("model_class"), Codebooks) or hasattr(last, "cluster_centers_")


def _score(
    model: Any, rival: Any, inputs: Any, labels: Any, threshold: float | None, options: Options
) -> Scored:
    target, truth = options.get("target"), as_array(labels, "labels")
    require(not isinstance(target, BoundedLoss), "for a loss of your own, call certify_losses")
    forecasts = isinstance(target, LogLoss | Brier)
    outputs = [model_output(model, "the model", inputs, len(truth), threshold, forecasts)]
    if hasattr(rival, "predict"):
        shared = threshold if _method(rival, threshold) == _method(model, threshold) else None
        cut = options.get("comparator_threshold", shared)
        outputs.append(model_output(rival, "the comparator", inputs, len(truth), cut, forecasts))
    elif rival is not None:
        outputs.append(comparator_output(rival, len(truth), threshold, options))
    if isinstance(target, Regression):
        return score_numbers(truth, target, outputs, options)

    column = categories_of(truth, "labels")
    known = getattr(model, "classes_", None)
    classes = read_classes(column, options if known is None else {**options, "classes": known})
    for index, each in enumerate([model, rival][: len(outputs)]):
        outputs[index] = aligned(outputs[index], each, classes)
    return score_classes(column, classes, outputs, options)


def _method(model: Any, threshold: float | None) -> str:
    scorers = () if threshold is None else ("predict_proba", "decision_function")
    return next((name for name in scorers if hasattr(model, name)), "predict")


def model_output(
    model: Any, name: str, inputs: Any, rows: int, threshold: float | None, forecasts: bool
) -> Output:
    method = _method(model, threshold)
    if forecasts and (hasattr(model, "predict_proba") or hasattr(model, "classes_")):
        method = "predict_proba"
    require(hasattr(model, method), f"{name} has no {method}. Use certify_predictions instead")
    try:
        values = getattr(model, method)(inputs)
    except Exception as error:
        raise InputError(f"{name} failed to {method} on the held-out rows: {error}") from error
    array = as_array(values, f"the output of {name}", rows=rows)
    if method == "predict" and hasattr(model, "classes_"):
        require(threshold is None, f"{name} gives no scores, so it takes no threshold")
        return Output(array, f"the output of {name}", kind="classes")
    if method == "predict_proba":
        return Output(array, f"the output of {name}", threshold, "probability")
    return Output(array, f"the output of {name}", threshold, None if threshold is None else "score")


def aligned(output: Output, model: Any, classes: Classes) -> Output:
    """A model's scores follow its own `classes_`, whichever class the user calls positive."""
    if output.kind == "classes" or not hasattr(model, "classes_"):
        return output
    own = tuple(map(name_of, model.classes_))
    require(
        set(own) == set(classes.names),
        f"{output.name} is for the classes {list(own)[:10]}, not {list(classes.names)[:10]}",
    )
    if output.values.ndim == 1:
        if own == classes.names:
            return output
        values = finite_floats(output.values, output.name)
        return replace(output, values=1 - values if output.kind == "probability" else -values)
    return replace(output, values=output.values[:, [own.index(name) for name in classes.columns]])
