"""Labeled deployment rows, read as the watched contract read its own."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.calls.arguments import read_options, scorers_of
from bridgecontract.heldout.calls.predictions import chunk_of
from bridgecontract.heldout.calls.tables import opened
from bridgecontract.heldout.calls.watched import Units, units_of
from bridgecontract.heldout.grouping import Grouping
from bridgecontract.heldout.readers.arrays import Arrays, headings_of
from bridgecontract.heldout.request import COMPARATOR, LABELS, SCORES, Request
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.decision import Decision
from bridgecontract.records.keywords import Options, ReadingOptions, TableOptions
from bridgecontract.records.monitor import COLUMNS, MonitorState
from bridgecontract.records.settings import Settings
from bridgecontract.records.signatures import keywords_of
from bridgecontract.release.settings import KEYWORDS, acting_as, kept_by

_WEIGHING = ("weight_by", "max_cluster_rows", "max_weight")
_UNRECORDED = "comparator_threshold"
"""Version 0.1 did not store it, so a monitor of such a contract must be told."""


def for_reading(contract: ContractRecord) -> Settings | None:
    """The settings that say what a row's value is. The rest say how it was bounded."""
    settings = kept_by(contract)
    values = {
        name: value
        for name, value in (settings.values or {}).items()
        if name in KEYWORDS and KEYWORDS[name].needs in (None, *COLUMNS)
        if name in _WEIGHING or KEYWORDS[name].panel in ("Reading", "Decision")
    }
    needs = [name for name in settings.needs or () if name == _UNRECORDED]
    headings = {name: each for name, each in (settings.headings or {}).items() if name in COLUMNS}
    kept = Settings(values=values or None, headings=headings or None, needs=needs or None)
    return None if kept == Settings() else kept


def units_in_columns(
    state: MonitorState, first: Any, scores: Any, given: Mapping[str, Any]
) -> Units:
    """From labels and scores, or from one column of losses or scores, with further columns."""
    decision = _decision_of(state)
    has_labels = decision.target.reads != "losses"
    require(
        (scores is not None) == has_labels,
        f"this contract's rows are {'labels and scores' if has_labels else 'one column'}",
    )
    outputs = {LABELS: first, SCORES: scores} if has_labels else {SCORES: first}
    keywords = _keywords(state, given, {})
    if "groups" in keywords and (grouping := Grouping.of(keywords["groups"])).several:
        grouping.require_known([state.claim])
        keywords["groups"] = grouping.columns[state.claim.topic.attribute]
    outputs[COMPARATOR], threshold = keywords.pop(COMPARATOR, None), keywords.pop("threshold", None)
    outputs = {role: values for role, values in outputs.items() if values is not None}
    kept = {k: v for k, v in keywords.items() if k in given or KEYWORDS[k].panel != "Reading"}
    options = read_options(kept, Options)
    scorers = scorers_of(threshold, options, compared=COMPARATOR in outputs)
    named = tuple(replace(each, headings=headings_of(outputs[each.role])) for each in scorers)
    request = Request(options, named)
    return units_of(Arrays(chunk_of(outputs, request), []), request, state.claim, decision)


def units_in_table(
    state: MonitorState, table: Any, given: Mapping[str, Any]
) -> tuple[Units, str | None]:
    """From a file or a frame. A file comes with its digest."""
    decision = _decision_of(state)
    headings = dict((state.settings and state.settings.headings) or {})
    if "baseline" in given:
        headings.pop(COMPARATOR, None)
    keywords = _keywords(state, given, headings)
    if isinstance(keywords.get("groups"), list | tuple) and len(keywords["groups"]) > 1:
        keywords["groups"] = state.claim.topic.attribute
    with opened(table, cast(Any, read_options(keywords, TableOptions))) as (source, request):
        units = units_of(source, request, state.claim, decision)
        return units, source.digest() if isinstance(table, str | os.PathLike) else None


def _decision_of(state: MonitorState) -> Decision:
    if state.decision is None:
        raise InputError(
            "this monitor was saved without its contract's decision, so it takes only the metric's "
            "values. To give it rows, load it with Monitor.load(path, contract)"
        )
    return state.decision


def _keywords(
    state: MonitorState, given: Mapping[str, Any], headings: Mapping[str, Any]
) -> dict[str, Any]:
    """The contract's keywords, with the columns that the claim needs and no others."""
    decision, claim = _decision_of(state), state.claim
    stored = dict((state.settings and state.settings.values) or {})
    unknown = (state.settings and state.settings.needs) or ()
    for name in unknown if claim.comparator else ():
        require(name in given, f"the contract does not record {name}=. Give it with the rows")
    for name in given:
        require(
            name in (*unknown, *COLUMNS, *keywords_of(ReadingOptions)),
            f"{name}= does not apply: a monitor takes columns, and the contract settles the rest",
        )
    keywords = {**stored, **headings, **given}
    keywords |= acting_as(decision) | {name: stored[name] for name in stored.keys() & {"classes"}}
    keywords = {name: value for name, value in keywords.items() if value is not None}
    needed = {
        COMPARATOR: claim.comparator is not None,
        "groups": bool(claim.groups),
        "clusters": decision.sampling_unit != "row",
        "sample_weight": "max_weight" in stored,
    }
    for name, is_needed in needed.items():
        names = {name, "baseline"} if name == COMPARATOR else {name}
        is_given = not names.isdisjoint(keywords)
        require(is_given or not is_needed, f"the watched claim needs {name}= for the new rows")
        require(
            is_needed or not is_given or name in (COMPARATOR, "groups"),
            f"{name}= does not apply: the contract was made without it",
        )
        if not is_needed:
            keywords = {
                k: v for k, v in keywords.items() if k not in names and KEYWORDS[k].needs != name
            }
    return keywords | {"target": decision.target, "claims": [claim]}
