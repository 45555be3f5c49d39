"""The rows whose labels could change a comparison. No other row needs one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Bools, Ints
from bridgecontract.base.errors import require
from bridgecontract.heldout.batch import Batch
from bridgecontract.heldout.calls.arguments import scorers_of
from bridgecontract.heldout.calls.predictions import chunk_of
from bridgecontract.heldout.calls.tables import opened
from bridgecontract.heldout.columns import Categories, Value, in_order, name_of
from bridgecontract.heldout.combinations import require_combinable
from bridgecontract.heldout.keys import keys_of
from bridgecontract.heldout.labels.worst_case import extremes_of, require_searchable
from bridgecontract.heldout.plan import Plan, plan_of
from bridgecontract.heldout.readers.arrays import Arrays, headings_of
from bridgecontract.heldout.request import COMPARATOR, LABELS, SCORES, Request
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.source import Chunk, Coded, Source
from bridgecontract.heldout.survey import Survey
from bridgecontract.metrics.metric import Mean
from bridgecontract.metrics.targets import Abstaining
from bridgecontract.records.decision import MAX_NAMES
from bridgecontract.records.keywords import Options

_AT_THEIR_WORST: Options = {"missing_labels": "worst-case"}


def positions_to_label(
    scores: Any, comparator: Any, threshold: float | None, labels: Any, options: Options
) -> Ints:
    require(
        not isinstance(comparator, str | None), "comparator is the second model's output, by row"
    )
    given, options = {SCORES: scores, COMPARATOR: comparator}, options | _AT_THEIR_WORST
    scorers = scorers_of(threshold, options, compared=True)
    request = Request(
        options, tuple(replace(s, headings=headings_of(given[s.role])) for s in scorers)
    )
    source = Arrays(chunk_of(({} if labels is None else {LABELS: labels}) | given, request), [])
    return np.flatnonzero(np.concatenate(list(source.map(_marker(source, request)))))


def ids_to_label(table: Any, keywords: Mapping[str, Any]) -> tuple[list[str], int]:
    """The ids of those rows in a table, and the number of all its rows."""
    require("ids" in keywords, "name the column of ids with ids=, since the list is of those")
    require(
        "score" in keywords and keywords.keys() & {"comparator", "baseline"},
        "name the two models' outputs: score=, and comparator= or baseline=",
    )
    with opened(table, {**keywords, **_AT_THEIR_WORST}, needs_labels=False) as (source, request):
        found = list(source.map(partial(_marked_ids, _marker(source, request))))
    return [each for ids, _ in found for each in ids], sum(rows for _, rows in found)


def _marker(source: Source, request: Request) -> "partial[Bools]":
    """What marks such rows in a chunk. It takes a first pass, to find the classes."""
    require_combinable(request)
    require_searchable(request)
    require(request.target.reads != "losses", "a loss or a score of your own takes no labels")
    surveys, names = [], set[Value]()
    for survey, found in source.map(partial(_surveyed, request)):
        surveys.append(survey)
        names |= found
    require(surveys, "the table has no rows")
    survey = sum(surveys[1:], surveys[0])
    if request.target.has_classes and request.listed_classes is None:
        classes = _classes(names | set(survey.labels), survey, request)
        request = replace(request, options=request.options | {"classes": classes})
    return partial(_in_doubt, request, plan_of(request, survey))


def _surveyed(request: Request, chunk: Chunk) -> tuple[Survey, set[Value]]:
    batch = _batch(chunk, request)
    return Survey.of(batch), set(_predicted_classes(batch, request))


def _predicted_classes(batch: Batch, request: Request) -> Iterator[Value]:
    for scorer, output in zip(request.scorers, batch.outputs, strict=True):
        may_be_classes = request.holds(scorer.role) == "either" and scorer.threshold is None
        if isinstance(output, Categories):
            yield from output.values
        elif may_be_classes and output.ndim == 1 and not (output % 1).any():
            yield from map(int, np.unique(output)[: MAX_NAMES + 1])


def _classes(names: set[Value], survey: Survey, request: Request) -> list[Value]:
    """Whether two models agree does not depend on the names of classes that no row shows."""
    columns = max(extent.columns for extent in survey.extents)
    if columns > 1 and names <= set(range(columns)):
        return list(range(columns))
    if (positive := request.options.get("positive")) is not None and not names:
        names = {name_of(positive)}
    if isinstance(target := request.target, Abstaining):
        names = {name for name in names if str(name) != target.value}
    if names <= {0, 1}:
        return [0, 1]
    return list(in_order(names)) + [f"not {name}" for name in names if len(names) == 1]


def _batch(chunk: Chunk, request: Request) -> Batch:
    rows = len(chunk[SCORES])
    blank = Coded(np.zeros(rows, np.uint8), [None])
    return Batch.of({LABELS: blank, **chunk}, request)


def _in_doubt(request: Request, plan: Plan, chunk: Chunk) -> Bools:
    rows = Scored(_batch(chunk, request), plan, request)
    marked = np.zeros(len(rows.batch), bool)
    for metric in {claim.topic.metric for claim in request.claims}:
        marked |= (
            extremes_of(metric, rows).in_doubt if isinstance(metric, Mean) else rows.batch.blanks[0]
        )
    return marked


def _marked_ids(mark: "partial[Bools]", chunk: Chunk) -> tuple[list[str], int]:
    ids = keys_of(chunk["ids"], "ids")
    marked = ids[mark(chunk)].tolist()
    return [each.decode() if isinstance(each, bytes) else str(each) for each in marked], len(ids)
