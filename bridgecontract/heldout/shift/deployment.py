"""Unlabeled rows from deployment, counted in the same cells as the held-out ones."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from bridgecontract.base.arrays import Ints
from bridgecontract.base.errors import require
from bridgecontract.heldout.batch import Batch, counts_of
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.columns import Categories, categories_of
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.grouping import GROUPS
from bridgecontract.heldout.plan import Plan
from bridgecontract.heldout.readers.arrays import Arrays, cells_of, headings_of, require_aligned
from bridgecontract.heldout.readers.tables import open_table
from bridgecontract.heldout.request import SCORES, Request, decisions_role
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.shift.score_bins import bin_names, bins_of
from bridgecontract.heldout.shift.score_marks import ScoreMarks
from bridgecontract.heldout.source import Cells, Chunk, Column, Source
from bridgecontract.heldout.tally import Tally
from bridgecontract.records.evidence.shift import (
    MAX_MEASURED_CLASSES,
    LabelShift,
    MeasuredShift,
    Mixture,
    ScoreMix,
    SeenRows,
    SubgroupMix,
)
from bridgecontract.records.keywords import Options
from bridgecontract.records.reading import TableReading

KEYWORDS = {SCORES: "deployment_scores", GROUPS: "deployment_groups"}
"""The keyword that gives each of deployment's columns, by role."""

OTHER_GROUPS = "(any other group)"
LEAST_BAND_ROWS = 25
"""Bands are joined until each has this many held-out rows, so that none shows a row's score."""

_TAILS = np.array([1e-4, 1e-3, 3e-3, 0.01])
_BAND_EDGES = np.sort([-4, -2, -1, 0, *_TAILS, *np.arange(1, 40) / 40, *1 - _TAILS, 1.001, 2, 4])
"""They serve only to refute a shift, so they suit probabilities and do no harm elsewhere."""

_NO_COINCIDENCE, _MANY_ROWS = 10, 200

Cell = tuple[str, int, int, int]
"""A part's name, a true class, a band, and the number of columns of the model's output."""


@dataclass(frozen=True)
class _Opened:
    """Deployment rows that a reader has ready, as the value of one of `KEYWORDS`."""

    source: Source


class DeploymentRows:
    """The counter of held-out rows for a measured shift, which then reads deployment's too."""

    def __init__(self, request: Request, *, selected: bool) -> None:
        options, shift = request.options, request.options.get("shift")
        given = next(keyword for keyword in KEYWORDS.values() if keyword in options)
        require(
            isinstance(shift, Mixture),
            f"{given}= measures the size of a shift, so declare its kind: shift=LabelShift(), "
            "SubgroupMix() or ScoreMix(). To test another kind, call refute_shift",
        )
        assert isinstance(shift, LabelShift | SubgroupMix | ScoreMix)
        self.shift, self._by_group = shift, isinstance(shift, SubgroupMix)
        require(shift.measured_by in options, f"{shift.noun} is measured by {shift.measured_by}=")
        require(
            self._by_group or (KEYWORDS[GROUPS] not in options and not selected),
            f"{shift.noun} is measured by deployment_scores= alone, for one model that was chosen "
            "before these rows were seen",
        )
        self._has_scores = KEYWORDS[SCORES] in options
        require(
            not self._has_scores or request.target.reads != "losses",
            "deployment_scores= is for a model's output, and these rows hold a result of your own. "
            "Pass deployment_groups= alone",
        )
        require(
            request.target.has_classes or not isinstance(shift, LabelShift),
            "label shift needs a decision between classes. Declare another shift",
        )

    @classmethod
    def of(cls, request: Request, *, selected: bool) -> "DeploymentRows | None":
        is_asked = any(keyword in request.options for keyword in KEYWORDS.values())
        return cls(request, selected=selected) if is_asked else None

    def count(self, rows: Scored) -> Parts:
        return {DeploymentRows: self._cells(rows), (DeploymentRows, SCORES): self._marks(rows)}

    def evidence(self, census: Census) -> MeasuredShift:
        request, plan = census.counted.request, census.counted.plan
        names = self._names(census)
        classes = len(names) if isinstance(self.shift, LabelShift) else 1
        require(
            classes <= MAX_MEASURED_CLASSES,
            f"label shift can be measured for up to {MAX_MEASURED_CLASSES} classes. Declare it",
        )
        work = partial(self._read, request, plan)
        deployed, marks = collections.Counter[Cell](), ScoreMarks()
        for cells, more in _source(request).map(work):
            deployed, marks = deployed + cells, marks + more
        held_out: collections.Counter[Cell] = census.counted[DeploymentRows]
        require(deployed, "there are no deployment rows")
        ours, theirs = (next(iter(cells))[3] for cells in (held_out, deployed))
        require(
            ours == theirs,
            f"deployment_scores has {_form(theirs)}, but the held-out rows have {_form(ours)}",
        )
        before, after = _table(held_out, names, classes), _table(deployed, names, 1)
        own_marks = census.counted[DeploymentRows, SCORES]
        kinds = max(int(np.count_nonzero(after)), len(marks.hashes) * marks.equals(own_marks))
        telling = _NO_COINCIDENCE if self._has_scores and after.sum() < _MANY_ROWS else 2
        is_copy = kinds >= telling and np.array_equal(before.sum(axis=1), after[:, 0])
        require(
            not is_copy and not marks.were_taken_from(own_marks),
            "the deployment scores are the held-out rows' own. Pass those of new rows"
            if self._has_scores
            else "each group has as many deployment rows as held-out ones, so they look like the "
            "same rows. Pass the groups of new rows, or declare the shares in SubgroupMix",
        )
        return MeasuredShift(declared=self.shift, parts=list(map(_seen, names, before, after)))

    def _names(self, census: Census) -> tuple[str, ...]:
        if isinstance(self.shift, ScoreMix):
            return bin_names(census.counted.request, census.counted.plan)
        if not self._by_group:
            return census.class_names
        require(OTHER_GROUPS not in census.groups, f"rename the group {OTHER_GROUPS!r}")
        return (*census.groups, OTHER_GROUPS)

    def _read(
        self, request: Request, plan: Plan, chunk: Chunk
    ) -> tuple[collections.Counter[Cell], ScoreMarks]:
        if self._has_scores:
            rows = Scored(Batch.of(chunk, request), plan, request)
            return self._cells(rows), self._marks(rows)
        groups = categories_of(
            chunk["groups"], "groups", request.declared_groups, spell_booleans=True
        )
        counts = counts_of(chunk) if "counts" in chunk else None
        return _counted(groups, groups.names, None, None, counts, 0), ScoreMarks()

    def _marks(self, rows: Scored) -> ScoreMarks:
        if not self._has_scores or isinstance(output := rows.batch.outputs[0], Categories):
            return ScoreMarks()
        return ScoreMarks.of(output[:, 0] if output.ndim == 2 else output, rows.batch.counts)

    def _cells(self, rows: Scored) -> collections.Counter[Cell]:
        batch, labels, bands, columns = rows.batch, None, None, 0
        if self._by_group:
            assert batch.groups is not None
            parts, names = batch.groups, batch.groups.names
        elif isinstance(self.shift, ScoreMix):
            parts, names = bins_of(rows), bin_names(rows.request, rows.plan)
        else:
            names, labels = rows.class_names, None if batch.labels is None else rows.label_key
            parts = Categories(_predicted(rows), tuple(range(len(names))))
        if self._has_scores and not isinstance(output := batch.outputs[0], Categories):
            columns = output.shape[1] if output.ndim == 2 else 1
            score = output.max(axis=1) if columns > 1 else output
            codes = np.searchsorted(_BAND_EDGES, score, "right")
            bands = Categories(codes, tuple(range(len(_BAND_EDGES) + 1)))
        return _counted(parts, names, labels, bands, batch.counts, columns)


def with_deployment_outputs(request: Request, outputs: Mapping[str, Any]) -> Request:
    """The request, with what a model made of deployment's inputs, by role."""
    options: dict[str, Any] = dict(request.options)
    require(KEYWORDS[SCORES] not in options, "give deployment_inputs= or deployment_scores=")
    groups = {GROUPS: options[KEYWORDS[GROUPS]]} if KEYWORDS[GROUPS] in options else {}
    called = KEYWORDS | dict.fromkeys(outputs, "the model's output on deployment_inputs")
    options[KEYWORDS[SCORES]] = _opened({**outputs, **groups}, request, called)
    return replace(request, options=cast(Options, options))


def _opened(columns: Mapping[str, Any], request: Request, called: Mapping[str, str]) -> _Opened:
    """Deployment's columns that are in memory, by role. `called` names each in messages."""
    if GROUPS in columns:
        columns = {**columns, GROUPS: request.grouping.matching(columns[GROUPS], called[GROUPS])}
    require_aligned({called.get(role, role): values for role, values in columns.items()})
    ours, theirs = request.scorers[0].headings, headings_of(columns.get(SCORES))
    require(
        len(ours) < 2 or theirs in ((), ours),
        f"the deployment scores' columns are {list(theirs)[:10]}, not {list(ours)[:10]}",
    )
    require(
        SCORES not in columns
        or decisions_role(SCORES) in columns
        or not request.scorers[0].decides,
        "this model's decisions do not follow from its scores alone. Pass deployment_inputs=",
    )
    chunk: dict[str, Cells] = {
        role: cells_of(values, called.get(role, role), request.holds(role))
        for role, values in columns.items()
    }
    scores = chunk.get(SCORES)
    require(
        request.scorers[0].kind != "classes"
        or not (isinstance(scores, np.ndarray) and np.any(scores % 1 > 0)),
        f"{called.get(SCORES)} holds scores, but the decision is a predicted class. Pass the "
        "predicted classes, or for a fitted model its inputs as deployment_inputs=",
    )
    require(
        len(set(map(len, chunk.values()))) == 1,
        "deployment's scores and its groups need the same rows",
    )
    return _Opened(Arrays(chunk, [], called))


@contextmanager
def with_deployment_table(
    request: Request, columns: Sequence[Column], reading: TableReading
) -> Iterator[Request]:
    """The request, with its table of deployment rows open. That has the held-out headings."""
    options: dict[str, Any] = dict(request.options)
    tables = {role: options[keyword] for role, keyword in KEYWORDS.items() if keyword in options}
    if not tables:
        yield request
        return
    table, *others = tables.values()
    require(
        all(other is table or (isinstance(other, str) and other == table) for other in others),
        "deployment_scores= and deployment_groups= take one and the same table here",
    )
    wanted = [c for c in columns if c.role.partition("[")[0] in (*tables, "counts")]
    with open_table(table, wanted, reading) as source:
        options |= {KEYWORDS[role]: _Opened(source) for role in tables}
        yield replace(request, options=cast(Options, options))


def _source(request: Request) -> Source:
    options: Mapping[str, Any] = request.options
    given = {role: options[keyword] for role, keyword in KEYWORDS.items() if keyword in options}
    ready = next((each for each in given.values() if isinstance(each, _Opened)), None)
    return (ready or _opened(given, request, KEYWORDS)).source


def _predicted(rows: Scored) -> Any:
    """The decision, or where the contract has none, the likeliest class."""
    if "actions" in rows.request.reads:
        return rows.read("actions")
    chances = rows.read("probabilities")
    return chances.argmax(axis=1) if chances.ndim == 2 else (chances >= 0.5).view(np.uint8)


def _counted(
    parts: Categories,
    names: tuple[str, ...],
    labels: Categories | None,
    bands: Categories | None,
    counts: Ints | None,
    columns: int,
) -> collections.Counter[Cell]:
    keys = {"part": parts, "label": labels, "band": bands}
    tally = Tally.of(keys, counts).merged()
    codes = (tally.column(k).tolist() if k in tally.keys else [0] * len(tally) for k in keys)
    cells = ((names[part], label, band, columns) for part, label, band in zip(*codes, strict=True))
    return collections.Counter(dict(zip(cells, tally.rows.tolist(), strict=True)))


def _table(cells: Mapping[Cell, int], names: tuple[str, ...], classes: int) -> Ints:
    """By part, true class and band. A group that no held-out row has is among the others."""
    table = np.zeros((len(names), classes, len(_BAND_EDGES) + 1), np.int64)
    places = {name: place for place, name in enumerate(names)}
    for (name, label, band, _), rows in cells.items():
        table[places.get(name, -1), label, band] += rows
    return table


def _seen(name: str, held_out: Ints, deployed: Ints) -> SeenRows:
    """One part. Joining bands only drops some of the sets that could refute the shift."""
    below, starts, taken = np.cumsum(held_out.sum(axis=0)).tolist(), [0], 0
    for band, rows in enumerate(below, start=1):
        if min(rows - taken, below[-1] - rows) >= LEAST_BAND_ROWS:
            starts.append(band)
            taken = rows
    *ours, theirs = np.add.reduceat(np.vstack([held_out, deployed]), starts, axis=1).tolist()
    return SeenRows(name=name, deployed=theirs, held_out=ours)


def _form(columns: int) -> str:
    return f"{columns} column{'s' * (columns > 1)} of numbers" if columns else "named classes"
