"""The one pass that every table gets: check each row, and count those that are alike.

Rows are alike when they have the same label and group, and each model takes the same action on
them. Each kind keeps the output of a real row, so the code for rows in memory can score it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.errors import require
from bridgecontract.heldout.actions import DEFAULT_THRESHOLD, Output
from bridgecontract.heldout.classes import Classes
from bridgecontract.heldout.columns import (
    Categories,
    UnlistedNameError,
    categories_of,
    digest_of,
    name_of,
)
from bridgecontract.heldout.layout import layout_of, listed
from bridgecontract.heldout.losses import Regression
from bridgecontract.heldout.options import Options
from bridgecontract.heldout.predictions import comparator_output
from bridgecontract.heldout.scored import (
    Scored,
    decision_of,
    read_classes,
    score_classes,
    score_numbers,
)
from bridgecontract.heldout.tables.headings import COUNT, GROUP, LABEL, SCORE
from bridgecontract.heldout.tables.request import COLUMN_KEYWORDS, Request, Scorer
from bridgecontract.heldout.tables.spelling import read_names, value_of
from bridgecontract.heldout.tables.table import Arrays, Frame, Table, any_of, fetch
from bridgecontract.metrics.targets import CostMatrix, Costs, Queue
from bridgecontract.records.evidence.shift import LabelShift, SubgroupMix

MAX_KINDS = 2_000_000
ROWS, LEAST_LABEL = "rows", "least_label"
_FEW_CLASSES = 20


@dataclass(frozen=True)
class Census:
    """One entry for each kind of row."""

    cells: Arrays
    """By role, as the table has them, and the number of the table's `ROWS` of each kind."""
    scored: Scored
    outputs: list[Output]
    labels: NDArray[Any] | None
    """The class of each kind, as a position among `classes`."""
    groups: NDArray[Any] | None
    classes: Classes | None

    def digest(self) -> str:
        """Stands for the rows of a frame."""
        return digest_of(*(_portable(self.cells[name]) for name in sorted(self.cells)))


def take_census(table: Table, request: Request, bins: Frame | None) -> Census:
    """With `bins`, the rows were already checked and counted there."""
    cells = _count(table, request, bins)
    try:
        return _scored(table, request, cells)
    except UnlistedNameError as error:
        roles = {"labels": LABEL, "groups": GROUP} | {s.name: s.roles[0] for s in request.scorers}
        role = roles[error.column]
        table.refuse_value(role, cells[role].tolist()[error.row], error.cause)


def _count(table: Table, request: Request, bins: Frame | None) -> Arrays:
    faults = request.faults(table)
    keys = {"faulty": any_of([fault.where for fault in faults])}
    totals = {ROWS: nw.len() if bins is None else nw.col(ROWS).sum().cast(nw.Int64)}
    names = [GROUP] * (GROUP in table.headings) + [LABEL] * request.has_classes
    numbers = [LABEL] * isinstance(request.target, Regression)
    for scorer in request.scorers:
        role = scorer.roles[0]
        if not table.holds_numbers(role):
            names.append(role)
            continue
        numbers += scorer.roles
        if request.takes_actions and not scorer.is_matrix:
            keys[f"{role}_side"] = _side(scorer, request)
    totals |= {role: nw.col(role).max() for role in numbers}
    if LABEL in numbers:
        totals[LEAST_LABEL] = nw.col(LABEL).min()
    if COUNT in table.headings:
        totals[COUNT] = nw.col(COUNT).sum()
    frame = table.frame.with_columns(**keys) if bins is None else bins
    if not table.is_file and numbers:
        frame = frame.with_columns(checksum=_checksum(numbers))
        totals["checksum"] = nw.col("checksum").sum()

    cells = fetch(frame.group_by(*keys, *names).agg(**totals).head(MAX_KINDS + 1))
    require(len(cells[ROWS]), f"{table.name} has no rows")
    if cells["faulty"].any():
        table.refuse(faults)
    require(
        len(cells[ROWS]) <= MAX_KINDS,
        f"{table.name}: its classes, predictions and groups have over {MAX_KINDS:,} combinations. "
        "Give scores a threshold, or give a regression its target",
    )
    # The most frequent come first, and the order of the table's rows leaves no trace.
    columns = [cells[key].astype(str) for key in (*names, *keys)]
    order = np.lexsort([*columns, -cells[ROWS].astype(np.int64)])
    return {name: np.asarray(values)[order] for name, values in cells.items()}


def _side(scorer: Scorer, request: Request) -> nw.Expr:
    """Which side of the threshold an output is on. One that could be a class is kept apart.

    So is a negative one, where it matters whether the outputs are probabilities.
    """
    score, threshold = nw.col(scorer.roles[0]), scorer.threshold
    side = (score >= (DEFAULT_THRESHOLD if threshold is None else float(threshold))).fill_null(
        False
    )
    if threshold is not None and len(request.scorers) == 1:
        return side
    could_be_class = score == score.floor() if threshold is None else score.is_in([0.0, 1.0])
    kind = 0.25 + side.cast(nw.Float64) / 2 - (score < 0).fill_null(False).cast(nw.Float64)
    return nw.when(could_be_class).then(score).otherwise(kind)


def _checksum(roles: list[str]) -> nw.Expr:
    """Whole numbers that depend on a row's values, and whose sum does not depend on the order."""
    mixed = nw.col(roles[0]) * (1000 * math.pi)
    for index, role in enumerate(roles[1:], start=1):
        mixed = mixed + nw.col(role) * (1000 * math.pi + index * math.e)
    clipped = nw.when(~nw.col("faulty")).then(mixed).otherwise(0.0).clip(-1e18, 1e18)
    fraction = clipped - clipped.floor()
    return (fraction * fraction * 2**24).floor()


def _scored(table: Table, request: Request, cells: Arrays) -> Census:
    options, target = _options_for(table, request, cells), request.target
    classes = labels = None
    if request.has_classes:
        names = _names(table, LABEL, cells, _declared_classes(options))
        column = categories_of(names, "labels")
        if isinstance(positive := options.get("positive"), str) and positive not in column.names:
            options["positive"] = next(
                (n for n in names if value_of(n) == value_of(positive)), positive
            )
        _refuse_third_class(table, request, cells, column)
        classes = read_classes(column, options)
        labels = classes.codes_of(column, "labels")
        outputs = _outputs(table, request, cells, classes.names)
        scored = score_classes(column, classes, outputs, options)
    elif isinstance(target, Regression):
        outputs = _outputs(table, request, cells, ())
        scored = score_numbers(cells[LABEL], target, outputs, options)
    else:
        outputs, layout = [], layout_of(options, len(cells[ROWS]))
        ours, *theirs = (cells[scorer.roles[0]] for scorer in request.scorers)
        scored = Scored(decision_of(options, layout), layout, ours, next(iter(theirs), None))
    groups = layout_of(options, len(cells[ROWS])).groups
    return Census(cells, scored, outputs, labels, groups.codes if groups else None, classes)


def _options_for(table: Table, request: Request, cells: Arrays) -> Options:
    """The options, with each column's name replaced by its counted rows."""
    given, counts = request.options, cells.get(COUNT, cells[ROWS])
    kept: Any = {key: value for key, value in given.items() if key not in COLUMN_KEYWORDS}
    options: Options = kept
    if "clusters" in given:
        # The real clusters are summed later. These stand-ins settle the sampling unit.
        options["clusters"], counts = np.arange(len(counts)), np.minimum(counts, 1)
    options["counts"] = counts
    if "groups" in given:
        options["group_names"] = [*listed(given.get("group_names")), *table.categories(GROUP)]
        options["groups"] = _names(table, GROUP, cells, _declared_groups(given))
    return options


def _outputs(table: Table, request: Request, cells: Arrays, classes: Iterable[str]) -> list[Output]:
    model, *rivals = (_values(table, scorer, cells, classes) for scorer in request.scorers)
    threshold = request.scorers[0].threshold
    return [Output(model, "scores", threshold, None if threshold is None else "score")] + [
        comparator_output(rival, len(model), threshold, request.options) for rival in rivals
    ]


def _values(table: Table, scorer: Scorer, cells: Arrays, classes: Iterable[str]) -> NDArray[Any]:
    role, width = scorer.roles[0], len(scorer.roles)
    if scorer.is_matrix:
        return np.full((len(cells[ROWS]), width), 1 / width)
    if not table.holds_numbers(role):
        names = _names(table, role, cells, classes)
        return np.array(names.tolist()) if all(type(n) is bool for n in names) else names
    values = cells[role]
    is_whole = role in table.whole and ((values == np.floor(values)) & (abs(values) < 2**53)).all()
    return values.astype(np.int64) if is_whole else values


def _names(
    table: Table, role: str, cells: Arrays, declared: Iterable[object] | None
) -> NDArray[Any]:
    if table.typed:
        return cells[role]
    given, keyword = cells[role].tolist(), "group_names" if role == GROUP else "classes"
    names = read_names(table, role, list(dict.fromkeys(given)), declared or (), keyword)
    return np.array([names[cell] for cell in given], dtype=object)


def _refuse_third_class(table: Table, request: Request, cells: Arrays, column: Categories) -> None:
    """Where the decision is binary, a third label is a bad cell and deserves its row."""
    model = request.scorers[0]
    is_score = not model.is_matrix and table.holds_numbers(SCORE) and (cells[SCORE] % 1).any()
    is_binary = is_score or model.threshold is not None or isinstance(request.target, Costs | Queue)
    if (
        2 < len(column.names) <= _FEW_CLASSES
        and is_binary
        and _declared_classes(request.options) is None
    ):
        usual = np.argsort(-np.bincount(column.codes, cells[ROWS]), kind="stable")[:2]
        remedy = "This decision has two classes"
        column.coded_by(tuple(column.names[code] for code in sorted(usual)), "labels", remedy)


def _declared_classes(options: Options) -> Iterable[object] | None:
    target, shift = options.get("target"), options.get("shift")
    if "classes" in options:
        return listed(options["classes"])
    if isinstance(target, CostMatrix):
        return target.classes
    return shift.shares if isinstance(shift, LabelShift) else None


def _declared_groups(options: Options) -> list[object]:
    shift = options.get("shift")
    claimed = [group for claim in options.get("claims") or () for group in claim.groups]
    shared = shift.shares if isinstance(shift, SubgroupMix) else ()
    return [*claimed, *listed(options.get("group_names")), *shared]


def _portable(values: NDArray[Any]) -> NDArray[Any]:
    """The same array, whichever engine and whichever width of integer it came from."""
    return np.array(list(map(name_of, values.tolist())), dtype=object)
