"""Contracts for a k-means codebook."""

from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats, refuse_rows
from bridgecontract.base.errors import InputError, UnsupportedModelError, needs_extra, require
from bridgecontract.base.progress import tracked
from bridgecontract.base.record import fold
from bridgecontract.base.rounding import round_up, split_delta
from bridgecontract.bounds.kmeans.deviation import own_loss_cap
from bridgecontract.bounds.kmeans.floor import inertia_bounds
from bridgecontract.bounds.kmeans.points import assign, read_points, read_rows
from bridgecontract.bounds.kmeans.population import independent_floors
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.fitted.estimators.kmeans import codebook_of
from bridgecontract.fitted.estimators.unwrap import unwrap
from bridgecontract.fitted.outputs import model_digest
from bridgecontract.heldout.calls.predictions import chunk_of
from bridgecontract.heldout.combinations import CODEBOOKS
from bridgecontract.heldout.guards.training import columns_of
from bridgecontract.heldout.measurements import HeldOut
from bridgecontract.heldout.readers.arrays import Arrays
from bridgecontract.heldout.request import SCORES, Request, Scorer
from bridgecontract.heldout.stored.draft import Draft
from bridgecontract.heldout.stored.privacy import stratum_of
from bridgecontract.metrics.catalog import BEST_IN_CLASS
from bridgecontract.records.classes import Codebooks
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.base import Unknown
from bridgecontract.records.evidence.kmeans import (
    KMEANS_LOSS,
    CodebookDeviation,
    CodebookExcess,
    InertiaFloor,
)
from bridgecontract.records.fields import Assumption, Unit
from bridgecontract.records.keywords import Options
from bridgecontract.records.spans import EstimationSpan, Measurement, OptimizationSpan, Spans
from bridgecontract.rules.kmeans import kmeans_target

with needs_extra("sklearn"):
    from sklearn.cluster import KMeans, MiniBatchKMeans

_CELLS = 200
_DELTA_PARTS = 20
"""The two training spans barely depend on delta, so each takes one part in this many."""
_IN_BALL = Assumption("The centers and the rows at hand lie in the ball.", status="checked")


def certify_codebook(
    model: Any, holdout: Any, train: Any, *, comparator: Any, options: Options
) -> ContractRecord:
    """Bound a codebook's risk, and its excess over the best codebook in the declared class."""
    against_best = comparator is None or (
        isinstance(comparator, str) and fold(comparator) == BEST_IN_CLASS
    )
    require(against_best, 'k-means is compared with "best-in-class" only: leave out comparator=')
    require("target" not in options, "k-means takes no target=: its loss is the squared distance")
    CODEBOOKS.require_takes(options)
    inputs = _inputs(holdout)
    inner = unwrap(model, inputs, training=False)
    if not isinstance(inner.estimator, KMeans | MiniBatchKMeans):
        raise UnsupportedModelError(
            f"Codebooks is for KMeans and MiniBatchKMeans, not {type(inner.estimator).__name__}"
        )
    centers = codebook_of(inner.estimator, inner.X)
    codebooks = _checked_class(options.get("model_class"), centers)
    rows, target = _rows_in_ball(inner.X, codebooks, centers, "holdout"), kmeans_target(codebooks)
    losses = np.minimum(assign(rows, centers).losses, target.high)
    request = Request(options | {"target": target}, (Scorer(SCORES),), ideal=BEST_IN_CLASS)
    chunk = chunk_of({SCORES: losses}, request, X=inputs)
    held_out = HeldOut(Arrays(chunk, columns_of(inputs)), request)
    if train is not None:
        held_out.require_unseen(inputs, _inputs(train))
    draft, measurements = held_out.draft, held_out.measurements()
    spans, delta = Spans(), draft.span_delta
    if train is not None:
        part = split_delta(delta, _DELTA_PARTS)
        delta = split_delta(delta * (_DELTA_PARTS - 2), _DELTA_PARTS)
        fitted_on = _rows_in_ball(unwrap(model, _inputs(train)).X, codebooks, centers, "train")
        raw = inner.X is inputs or inner.estimator is model
        spans = _training_spans(fitted_on, centers, draft, delta=part, raw=raw)
    if draft.rests_on_spans:
        measurements.insert(0, _excess(rows, centers, losses, held_out, delta=delta))
    return draft.contract(
        measurements=measurements,
        spans=spans,
        name=type(model).__name__,
        digest=None if "model_file" in options else model_digest(model),
        reference_counts=held_out.census.reference_counts(),
    )


def _inputs(data: Any) -> Any:
    """X itself, or the X of a pair whose labels k-means ignores."""
    is_pair = isinstance(data, tuple | list) and len(data) == 2 and np.ndim(data[0]) == 2
    return data[0] if is_pair else data


def _checked_class(declared: object, centers: Floats) -> Codebooks:
    clusters, width = centers.shape
    if not isinstance(declared, Codebooks):
        raise InputError(
            "a squared distance has no upper limit, so k-means needs "
            f"model_class=Codebooks(clusters={clusters}, radius=R). Choose R, without looking at "
            "these rows, so that no row of the population is further than R from the origin"
        )
    require(
        declared.clusters == clusters,
        f"the class has {declared.clusters} centers, but the model has {clusters}",
    )
    require(
        declared.origin is None or len(declared.origin) == width,
        f"the origin of the class needs {width} coordinates, as the centers have",
    )
    _rows_in_ball(centers, declared, centers, "cluster_centers_")
    return declared


def _origin(codebooks: Codebooks, centers: Floats) -> Floats:
    return np.zeros(centers.shape[1]) if codebooks.origin is None else np.array(codebooks.origin)


def _rows_in_ball(X: Any, codebooks: Codebooks, centers: Floats, name: str) -> Any:
    rows = read_rows(X, name)
    distances = np.sqrt(assign(rows, _origin(codebooks, centers)[None]).losses)
    refuse_rows(
        distances > codebooks.reach,
        distances,
        name,
        f"is its distance from the origin, beyond the declared radius {codebooks.radius:g}. "
        "Clip the rows in the served pipeline, or declare a radius that every row must obey",
    )
    return rows


def _training_spans(rows: Any, centers: Floats, draft: Draft, *, delta: float, raw: bool) -> Spans:
    bounds = inertia_bounds(read_points(rows), centers, delta=delta, seed=0, track=tracked)
    gap = InertiaFloor(
        clusters=len(centers),
        objective=bounds.objective,
        floor=0.0 if bounds.method == "subsamples" else bounds.floor,
        subsample_floors=bounds.draws or None,
        method=draft.options.get("method") or "gaffke",
    )
    deviation: CodebookDeviation | Unknown = CodebookDeviation(n=rows.shape[0])
    if not raw:
        deviation = Unknown(
            "The pipeline's steps may have been fitted on the training rows, which are then not "
            "independent. Fit those steps on other rows, and certify the last step alone."
        )
    unit = Unit(KMEANS_LOSS)
    return Spans(
        optimization=OptimizationSpan(
            quantity="objective-gap",
            unit=unit,
            evidence=gap,
            **draft.fields(gap, delta=bounds.delta or None),
        ),
        estimation=EstimationSpan(
            quantity="uniform-deviation",
            unit=unit,
            evidence=deviation,
            **draft.fields(deviation, delta=delta, extra=[_IN_BALL]),
        ),
    )


def _excess(
    rows: Any, centers: Floats, own_losses: Floats, held_out: HeldOut, *, delta: float
) -> Measurement:
    draft = held_out.draft
    options, codebooks = draft.options, draft.decision.model_class
    assert isinstance(codebooks, Codebooks)
    cap = own_loss_cap(centers - _origin(codebooks, centers), radius=codebooks.reach)
    cap = min(round_up(cap, digits=6), kmeans_target(codebooks).high)
    losses = summarize(np.minimum(own_losses, cap), low=0, high=cap, max_cells=_CELLS)
    evidence = CodebookExcess(
        clusters=len(centers),
        losses=stratum_of(losses),
        loss_cap=cap,
        block_floors=independent_floors(rows, centers, seed=0, track=tracked).tolist(),
        method=options.get("method") or "gaffke",
        rows=held_out.rows,
    )
    return Measurement(
        quantity="regret",
        unit=Unit(KMEANS_LOSS),
        comparator=BEST_IN_CLASS,
        evidence=evidence,
        **draft.fields(
            evidence, delta=delta, population=draft.sampled_population, extra=[_IN_BALL]
        ),
    )
