"""The pass over a source: check each chunk, score it, and add up what each counter takes."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.batch import NOT_CLASSES, Batch
from bridgecontract.heldout.columns import Categories, name_of, refuse
from bridgecontract.heldout.keys import identities
from bridgecontract.heldout.names import ValueFault
from bridgecontract.heldout.plan import Plan, plan_of
from bridgecontract.heldout.request import Request
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.shards import CLUSTER, Shards
from bridgecontract.heldout.source import Chunk, Source
from bridgecontract.heldout.survey import Survey
from bridgecontract.heldout.tally import Pile, Tally
from bridgecontract.records.decision import MAX_NAMES

Parts = Mapping[Hashable, Any]
"""By name: a `Tally`, or anything else that adds up with +, such as a number or a list."""


class RowCounter(Protocol):
    """Something that is computed from sums over the rows: a measurement, or a guard."""

    def count(self, rows: Scored) -> Parts:
        """Parts of one name are the same part, except that tallies pool their sums."""


@dataclass(frozen=True)
class Counted:
    """All the rows."""

    request: Request
    plan: Plan
    parts: Parts

    def __getitem__(self, name: Hashable) -> Any:
        return self.parts[name]


@dataclass
class _Pass:
    """Works on one chunk. With no `plan`, it follows the one that the chunks so far suggest."""

    request: Request
    counters: Sequence[RowCounter]
    plan: Plan | None = None
    seen: Survey | None = None

    def __call__(self, chunk: Chunk) -> tuple[Survey, Plan | None, Parts]:
        batch = Batch.of(chunk, self.request)
        survey = Survey.of(batch)
        if self.plan is not None:
            return survey, self.plan, self._parts(batch, self.plan)
        self.seen = seen = survey if self.seen is None else self.seen + survey
        require(len(seen.labels) <= MAX_NAMES, NOT_CLASSES)
        with suppress(InputError):  # Later rows may show the class that is missing so far.
            plan = plan_of(self.request, seen)
            return survey, plan, self._parts(batch, plan)
        return survey, None, {}

    def _parts(self, batch: Batch, plan: Plan) -> Parts:
        parts = parts_of(Scored(batch, plan, self.request), self.counters)
        return {name: p.shrunk() if isinstance(p, Tally) else p for name, p in parts.items()}


def parts_of(rows: Scored, counters: Sequence[RowCounter]) -> Parts:
    parts: dict[Hashable, Any] = {}
    for counter in counters:
        for name, part in counter.count(rows).items():
            pooled = name in parts and isinstance(part, Tally)
            parts[name] = replace(part, sums={**parts[name].sums, **part.sums}) if pooled else part
    return parts


def count(source: Source, request: Request, counters: Sequence[RowCounter]) -> Counted:
    """One pass is enough, unless late rows change the plan, as when a file is sorted by class."""
    survey, plans, parts = _added(source.map(_Pass(request, counters)))
    plan = plan_of(request, survey)
    if plans != {plan}:
        _, _, parts = _added(source.map(_Pass(request, counters, plan)))
    return Counted(request, plan, parts)


def scored_whole(chunk: Chunk, request: Request) -> Scored:
    """For work that needs every row at once."""
    require(
        "missing_labels" not in request.options,
        "this needs a label on every row, so it cannot take missing_labels=. Use a random sample "
        "of rows that are all labeled",
    )
    batch = Batch.of(chunk, request)
    return Scored(batch, plan_of(request, Survey.of(batch)), request)


def locating(source: Source, request: Request, work: Callable[[], Any]) -> Any:
    """Do the work. If it refuses a name or a key, name the first row that has it."""
    try:
        return work()
    except ValueFault as fault:
        list(source.map(partial(_refuse_first, fault, request)))
        raise


def _refuse_first(fault: ValueFault, request: Request, chunk: Chunk) -> None:
    batch = Batch.of(chunk, request)
    column = batch.attributes.get(fault.role) or getattr(batch, fault.role)
    if isinstance(column, Categories):
        found = np.array([value == fault.value for value in column.values])[column.codes]
        refuse(found, fault.role, lambda _: fault.value, fault.cause)
    else:
        spelled = column.dtype.kind == "S"
        refuse(
            identities(column) == fault.value,
            fault.role,
            lambda row: column[row].decode() if spelled else name_of(column[row]),
            fault.cause,
        )


def _added(
    outcomes: Iterable[tuple[Survey, Plan | None, Parts]],
) -> tuple[Survey, set[Plan | None], Parts]:
    total: Survey | None = None
    plans, sums = set(), Sums()
    for survey, plan, parts in outcomes:
        total = survey if total is None else total + survey
        plans.add(plan)
        if len(plans) == 1:
            sums.add(parts)
    if total is None:
        raise InputError("the table has no rows")
    return total, plans, sums.total()


class Sums:
    """Adds up parts by their names. A tally of clusters comes out as `Shards`."""

    def __init__(self) -> None:
        self._sums: dict[Hashable, Any] = {}

    def add(self, parts: Parts) -> None:
        sums = self._sums
        for name, part in parts.items():
            if isinstance(part, Tally):
                sums.setdefault(name, Shards() if CLUSTER in part.keys else Pile()).add(part)
            else:
                sums[name] = sums[name] + part if name in sums else part

    def total(self) -> Parts:
        return {name: s.total() if isinstance(s, Pile) else s for name, s in self._sums.items()}


def by_shard(shards: Shards, finish: Callable[[Tally], Parts]) -> Parts:
    """The second stage for clusters: add up what `finish` takes from the cells of each shard."""
    sums = Sums()
    for parts in shards.map(finish):
        sums.add(parts)
    return sums.total()
