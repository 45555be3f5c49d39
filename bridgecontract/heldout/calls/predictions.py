"""Contracts from predictions or losses that are already in memory."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bridgecontract.base.errors import require
from bridgecontract.heldout.calls.arguments import (
    ideal_named,
    scorers_of,
    second_model,
    with_own_loss,
)
from bridgecontract.heldout.columns import role_of
from bridgecontract.heldout.guards.headings import require_honest_headings
from bridgecontract.heldout.hedged_outputs import as_region
from bridgecontract.heldout.measurements import HeldOut
from bridgecontract.heldout.readers.arrays import (
    Arrays,
    as_array,
    as_digested,
    cells_of,
    headings_of,
    label_columns,
    require_aligned,
)
from bridgecontract.heldout.request import COMPARATOR, LABELS, REPEATS, SCORES, Request
from bridgecontract.heldout.source import Cells
from bridgecontract.metrics.catalog import BAYES, BEST_THRESHOLD
from bridgecontract.metrics.targets.hedged import Region
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.keywords import Options


def contract_for_predictions(
    labels: Any,
    scores: Any,
    threshold: float | None,
    comparator: Any,
    challenger: Any,
    options: Options,
) -> ContractRecord:
    ideal = ideal_named(comparator)
    require(
        ideal in (BAYES, BEST_THRESHOLD) or not isinstance(comparator, str),
        'comparator= takes a second set of scores here, or "best-threshold" or "bayes"',
    )
    second = second_model(None if ideal else comparator, challenger)
    given = {LABELS: labels, SCORES: scores} | _compared(second)
    scorers = scorers_of(threshold, options, compared=second is not None)
    scorers = tuple(replace(s, headings=headings_of(given[s.role])) for s in scorers)
    request = Request(options, scorers, ideal, has_challenger=challenger is not None)
    require(request.target.reads != "losses", "for a loss of your own, call certify_losses")
    chunk = chunk_of(given, request)
    said = as_digested(chunk[SCORES]) if _gives_regions(request) else as_array(scores, SCORES)
    content = [as_digested(chunk[LABELS]), said]
    called = {COMPARATOR: "challenger"} if request.has_challenger else {}
    return HeldOut(Arrays(chunk, content, called), request).contract()


def contract_for_losses(losses: Any, comparator: Any, options: Options) -> ContractRecord:
    options = with_own_loss(options)
    request = Request(options, scorers_of(None, options, compared=comparator is not None))
    chunk = chunk_of({SCORES: losses} | _compared(comparator), request)
    numbers = as_array(losses, "losses")
    content = [numbers.astype(float, copy=False) if numbers.dtype.kind in "biuf" else numbers]
    return HeldOut(Arrays(chunk, content, {SCORES: "losses"}), request).contract()


def chunk_of(given: Mapping[str, Any], request: Request, **indexed: Any) -> dict[str, Cells]:
    """The labels and outputs by role, with the columns among the options. All must line up.

    So must anything `indexed`, which is not read.
    """
    columns = {**given, **request.columns}
    if (repeats := columns.pop(REPEATS, None)) is not None:
        further = label_columns(repeats, REPEATS, len(as_array(given[LABELS], LABELS)))
        columns |= {role_of(REPEATS, place): each for place, each in enumerate(further)}
    require_aligned(columns | indexed)
    are_losses = request.target.reads == "losses"
    require_honest_headings(
        request.options,
        losses=getattr(columns[SCORES], "name", None) if are_losses else None,
        counts=getattr(columns.get("counts"), "name", None),
    )
    chunk: dict[str, Cells] = {}
    for role, values in columns.items():
        rows = len(next(iter(chunk.values()))) if chunk else None
        if role in (SCORES, COMPARATOR) and _gives_regions(request):
            values = as_region(values, role, request.target.reads)
        chunk[role] = cells_of(values, role, request.holds(role), rows)
    return chunk


def _gives_regions(request: Request) -> bool:
    return isinstance(request.target, Region)


def _compared(comparator: Any) -> dict[str, Any]:
    return {} if comparator is None else {COMPARATOR: comparator}
