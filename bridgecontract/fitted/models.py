"""Contracts from a fitted model and held-out rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from bridgecontract.base.arrays import without_tensor
from bridgecontract.base.errors import require
from bridgecontract.fitted.networks import Network, as_model, pair_from_loader
from bridgecontract.fitted.outputs import (
    classes_of_model,
    is_model,
    model_digest,
    name_of_model,
    outputs_of,
    scoring_method,
)
from bridgecontract.fitted.spans import has_linear_class, spans_of
from bridgecontract.heldout.calls.arguments import ideal_named, scorers_of, second_model
from bridgecontract.heldout.calls.predictions import chunk_of
from bridgecontract.heldout.combinations import BEST_OF_MANY
from bridgecontract.heldout.guards.training import columns_of, read_pair
from bridgecontract.heldout.measurements import HeldOut
from bridgecontract.heldout.measures.ideal_comparators import Ideals
from bridgecontract.heldout.readers.arrays import Arrays, as_digested, digest_of
from bridgecontract.heldout.request import (
    COMPARATOR,
    LABELS,
    ROW_KEYWORDS,
    SCORES,
    Request,
    decisions_role,
)
from bridgecontract.heldout.shift.deployment import with_deployment_outputs
from bridgecontract.metrics.catalog import BEST_THRESHOLD
from bridgecontract.records.classes import Codebooks
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.approximation import DeclaredApproximation
from bridgecontract.records.keywords import Options

_CALLED = {SCORES: "the model", COMPARATOR: "the comparator"}


def contract_for_model(
    model: Any,
    options: Options,
    *,
    holdout: Any,
    train: Any,
    threshold: float | None,
    comparator: Any,
    approximation_error: float | DeclaredApproximation | None,
    challenger: Any,
    batch_size: int | None,
    deployment_inputs: Any,
) -> ContractRecord:
    model, comparator, challenger = (
        as_model(m, batch_size) for m in (model, comparator, challenger)
    )
    require(
        batch_size is None or any(isinstance(m, Network) for m in (model, comparator, challenger)),
        "batch_size= applies only to a function or a torch module. Leave it out",
    )
    is_column = not (isinstance(comparator, str | None) or is_model(comparator))
    holdout = pair_from_loader(
        holdout, has_row_columns=is_column or not ROW_KEYWORDS.keys().isdisjoint(options)
    )
    train = pair_from_loader(train, has_row_columns=False)
    if _is_codebook(model, options):
        from bridgecontract.fitted.codebooks import certify_codebook

        require(threshold is None, "k-means takes no threshold")
        require(deployment_inputs is None, "k-means has no rule for a measured shift")
        require(approximation_error is challenger is None, "k-means has no Bayes comparator")
        return certify_codebook(model, holdout, train, comparator=comparator, options=options)
    inputs, labels = read_pair(holdout, "holdout")
    ideal = ideal_named(comparator)
    require(
        ideal or not isinstance(comparator, str),
        'comparator= takes a fitted model, "best-threshold", "best-in-class" or "bayes", '
        f"got {comparator!r}",
    )
    require(
        is_model(model),
        "the model has no predict, and cannot be called. Use certify_predictions instead",
    )
    # Within a linear class, the challenger is judged by the training loss.
    has_class = has_linear_class(train, options)
    rival = None if has_class else challenger
    second = second_model(None if ideal else comparator, rival)
    models = [model] if second is None else [model, second]
    asked = _request(models, threshold, options, ideal, has_challenger=rival is not None)
    adds_scores = _needs_scores_too(model, asked)
    asked = replace(asked, also_reads=("scores",)) if adds_scores else asked
    called = _CALLED if rival is None else _CALLED | {COMPARATOR: "the challenger"}
    source, request = rows_scored_by(models, inputs, labels, asked, called)
    if deployment_inputs is not None:
        _, deployed = outputs_of(model, "the model", asked.scorers[0], deployment_inputs, asked)
        request = with_deployment_outputs(request, deployed)
    judged = source.whole[decisions_role(SCORES) if adds_scores else SCORES]
    outputs = digest_of(as_digested(judged))
    held_out = HeldOut(source, request, outputs_digest=outputs, has_inputs=True)
    if train is not None:
        held_out.require_unseen(inputs, read_pair(train, "train")[0])
    found = spans_of(
        model,
        held_out,
        source,
        train=None if BEST_OF_MANY.obstacle_among(options) else train,
        holdout=holdout,
        approximation_error=approximation_error,
        challenger=challenger if has_class else None,
    )
    return held_out.draft.contract(
        measurements=[*held_out.measurements(), *found.measurements],
        spans=found.spans,
        name=name_of_model(model),
        digest=None if "model_file" in options else model_digest(model),
        reference_counts=held_out.census.reference_counts(),
    )


def _request(
    models: list[Any],
    threshold: float | None,
    options: Options,
    ideal: str | None,
    *,
    has_challenger: bool,
) -> Request:
    """A fitted comparator shares the threshold and `scores_are` only with a model of its kind."""
    *others, last = scorers_of(threshold, options, compared=len(models) > 1)
    if others and is_model(models[1]) and len(set(map(scoring_method, models))) > 1:
        last = replace(last, kind=options.get("comparator_scores_are"))
        if last.borrows_threshold:
            last = replace(last, threshold=None, borrows_threshold=False)
    return Request(options, (*others, last), ideal, has_challenger=has_challenger)


def _needs_scores_too(model: Any, request: Request) -> bool:
    """Whether thresholds on a score are to be tried, where only predictions would be asked for."""
    if request.reads != {"actions"} or request.scorers[0].threshold is not None:
        return False
    is_claimed = any(claim.comparator == BEST_THRESHOLD for claim in request.claims)
    methods = ("predict_proba", "decision_function") if is_claimed else ("predict_proba",)
    is_binary = len(classes_of_model(model) or ()) == 2
    return Ideals(request).is_wanted and is_binary and scoring_method(model) in methods


def rows_scored_by(
    models: list[Any], inputs: Any, labels: Any, request: Request, called: dict[str, str] = _CALLED
) -> tuple[Arrays, Request]:
    """The rows with the outputs of a model and of its comparator, either of which may be given."""
    scorers, given = list(request.scorers), {LABELS: labels}
    require(request.target.reads != "losses", "for a loss of your own, call certify_losses")
    for index, (model, scorer) in enumerate(zip(models, request.scorers, strict=True)):
        scorers[index], outputs = outputs_of(model, called[scorer.role], scorer, inputs, request)
        given |= outputs
    request = replace(request, scorers=tuple(scorers))
    chunk = chunk_of(given, request, X=inputs)
    content = [*([] if inputs is None else columns_of(inputs)), np.asarray(without_tensor(labels))]
    names = {role: f"the output of {name}" for role, name in called.items()}
    return Arrays(chunk, content, names), request


def _is_codebook(model: Any, options: Options) -> bool:
    last = model.steps[-1][1] if isinstance(getattr(model, "steps", None), list) else model
    return isinstance(options.get("model_class"), Codebooks) or hasattr(last, "cluster_centers_")
