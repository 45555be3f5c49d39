"""Contracts from a file or a frame of predictions, whose columns are given by their headings."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from bridgecontract.base.errors import require
from bridgecontract.heldout.calls.arguments import (
    ideal_named,
    scorers_of,
    second_model,
    with_own_loss,
    with_own_score,
)
from bridgecontract.heldout.calls.scores import SCORE_KEYWORDS, named_after
from bridgecontract.heldout.columns import role_of
from bridgecontract.heldout.grouping import GROUPS
from bridgecontract.heldout.guards.headings import require_honest_headings
from bridgecontract.heldout.keys import Keys, joined, keys_of
from bridgecontract.heldout.measurements import HeldOut
from bridgecontract.heldout.readers.headings import NoSuchColumn
from bridgecontract.heldout.readers.tables import open_table
from bridgecontract.heldout.request import (
    COMPARATOR,
    COMPARATOR_JUDGE,
    JUDGE,
    LABELS,
    REPEATS,
    ROW_KEYWORDS,
    SCORES,
    Request,
)
from bridgecontract.heldout.shift.deployment import with_deployment_table
from bridgecontract.heldout.source import Chunk, Column, Source
from bridgecontract.metrics.catalog import BAYES, BEST_THRESHOLD
from bridgecontract.metrics.targets import OwnValue, Score
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.keywords import Options
from bridgecontract.records.reading import TableReading


def contract_for_table(table: Any, keywords: Mapping[str, Any]) -> ContractRecord:
    with opened(table, keywords) as (source, request):
        is_frame = not isinstance(table, str | os.PathLike)
        return HeldOut(source, request, is_frame=is_frame).contract()


@contextmanager
def opened(
    table: Any, keywords: Mapping[str, Any], *, needs_labels: bool = True
) -> Iterator[tuple[Source, Request]]:
    """The columns that the keywords name, and what they ask of them."""
    reading = TableReading.from_data(
        {k: v for k, v in keywords.items() if k in TableReading.model_fields}
    )
    options = cast(Options, {k: v for k, v in keywords.items() if k in Options.__annotations__})
    label, score, loss, metric = map(keywords.get, ("label", "score", "loss", "metric"))
    own = loss if metric is None else metric
    require(
        (label is None and needs_labels) == (score is None) == (own is not None)
        and None in (loss, metric),
        "name the columns label= and score=, or else one column: loss= where lower is better, or "
        "metric= where higher is",
    )
    for keyword in ("label", "loss", "metric", *ROW_KEYWORDS.keys() - {GROUPS, REPEATS}):
        heading = keywords.get(keyword)
        require(isinstance(heading, str | None), f"{keyword}= takes the name of a column here")
    if GROUPS in options:
        options["groups"] = {heading: heading for heading in _listed(GROUPS, options["groups"])}
    for keyword in keywords.keys() & SCORE_KEYWORDS:
        require(metric is not None, f"{keyword}= is for scores, so it needs metric= as well")
        options[keyword] = keywords[keyword]  # type: ignore[literal-required]
    if own is not None:
        options = with_own_loss(options) if metric is None else with_own_score(options)
    require_honest_headings(options, losses=own, counts=options.get("counts"))
    options = named_after(metric, options)
    if reading.where:  # A bound on some of the rows must not read as one on all.
        kept = ", ".join(reading.where)
        options.setdefault("reference", f"reference where {kept}")
        options.setdefault("deployment", f"deployment where {kept}")
    if isinstance(train := options.get("train_ids"), str | os.PathLike) and "ids" in options:
        options["train_ids"] = _ids_in(train, options["ids"], reading)
    baseline, rival = keywords.get("baseline"), keywords.get("comparator")
    require(baseline is None or rival is None, "give baseline= or comparator=, not both")
    ideal, challenger = _ideal_in(table, rival, reading), keywords.get("challenger")
    require(baseline is None or challenger is None, "give baseline= or challenger=, not both")
    rival = second_model(None if ideal else rival, challenger)
    if isinstance(baseline, str | os.PathLike) and not Path(baseline).is_fifo():
        options.setdefault("comparator_file", baseline)
    if baseline is not None and JUDGE in options:
        options.setdefault(COMPARATOR_JUDGE, keywords[JUDGE])  # type: ignore[misc]
    outputs = {"score": own or score, "comparator": rival if baseline is None else own or score}
    is_compared = outputs["comparator"] is not None
    scorers = scorers_of(keywords.get("threshold"), options, compared=is_compared)
    named = zip(scorers, outputs.items(), strict=False)
    scorers = tuple(replace(s, headings=_listed(*given)) for s, given in named)
    request = Request(options, scorers, ideal, has_challenger=challenger is not None)
    require(
        (request.target.reads == "losses") == (own is not None),
        "a bounded-loss target goes with loss=, and a score target with metric=. Other targets "
        "take label= and score=",
    )
    columns, unscored = _columns(request, label), _unscored(request)
    with (
        open_table(table, columns, reading, baseline=baseline, unscored=unscored) as source,
        with_deployment_table(request, columns, reading) as request,
    ):
        yield source, request


def _columns(request: Request, label: str | None) -> list[Column]:
    classes, columns = request.declared_classes, []
    if label is not None:
        columns.append(Column(LABELS, label, request.holds(LABELS), classes))
    may_be_blank = "missing_labels" in request.options and request.target.reads == "losses"
    are_sets = request.target.reads == "sets"
    for scorer in request.scorers:
        holds = request.holds(scorer.role) if len(scorer.headings) == 1 else "numbers"
        columns += (
            Column(role_of(scorer.role, index), heading, holds, classes, may_be_blank, are_sets)
            for index, heading in enumerate(scorer.headings)
        )
    if REPEATS in request.options:
        columns += (
            Column(role_of(REPEATS, index), heading, "names", classes)
            for index, heading in enumerate(_listed(REPEATS, request.options["repeat_labels"]))
        )
    declared = {
        r: each.declared_groups for r, each in {GROUPS: request, **request.by_attribute}.items()
    }
    return columns + [
        Column(role, heading, request.holds(role), declared.get(role, ()))
        for role, heading in request.columns.items()
        if role != REPEATS
    ]


def _ideal_in(table: Any, comparator: Any, reading: TableReading) -> str | None:
    """The comparator "bayes" or "best-threshold" is that rule, unless a column has that heading."""
    heading, *others = _listed("comparator", comparator) if comparator else (None,)
    if others or heading is None or ideal_named(heading) not in (BAYES, BEST_THRESHOLD):
        return None
    try:
        with open_table(table, [Column(COMPARATOR, heading, "either")], reading) as source:
            next(source.map(len), None)
    except NoSuchColumn:
        return ideal_named(heading)
    return None


def _unscored(request: Request) -> dict[str, float]:
    """A sample that an eval failed to score never helps the model, in either run."""
    if not isinstance(target := request.target, OwnValue):
        return {}
    if "missing_labels" in request.options:
        return {SCORES: math.nan, COMPARATOR: math.nan}
    if JUDGE in request.options:  # A gold score that is missing was not asked for.
        return {JUDGE: target.low, COMPARATOR_JUDGE: target.high}
    if isinstance(target, Score):
        return {SCORES: target.low, COMPARATOR: target.high}
    return {SCORES: target.high, COMPARATOR: target.low}


def _ids_in(table: Any, heading: str, reading: TableReading) -> Keys:
    reading = TableReading(encoding=reading.encoding, quotes=reading.quotes, totals="none")
    with open_table(table, [Column("ids", heading, "keys")], reading) as source:
        return joined(list(source.map(partial(_keys, "ids"))))


def _keys(role: str, chunk: Chunk) -> Keys:
    return keys_of(chunk[role], role)


def _listed(keyword: str, headings: object) -> tuple[str, ...]:
    listed = tuple(headings) if isinstance(headings, list | tuple) else (headings,)
    require(
        listed and all(isinstance(heading, str) for heading in listed),
        f"{keyword}= takes the name of a column, or a list of names",
    )
    return listed
