"""The checks that rows are truly held out: their ids, and a threshold that they did not choose."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

import narwhals as nw
import numpy as np

from bridgecontract.heldout.chosen import ChosenThreshold, fingerprint_of, require_unlike
from bridgecontract.heldout.overlap import REPEATED_ID, Ids, ids_of, sorted_names
from bridgecontract.heldout.tables.census import Census
from bridgecontract.heldout.tables.headings import CLUSTER, COUNT, ID, Column
from bridgecontract.heldout.tables.losses import TRUTH, with_losses
from bridgecontract.heldout.tables.request import Request
from bridgecontract.heldout.tables.sources import with_table
from bridgecontract.heldout.tables.table import (
    Fault,
    Frame,
    Table,
    batches,
    fetch,
    fetch_all,
    shards,
)


def checked_ids(table: Table, train: Any) -> Ids:
    """`train` holds the training ids, or is a file with a column of the same name."""
    if ID not in table.headings:
        return Ids()
    parts = list(map(_distinct, shards(_texts(table), ID)))
    totals = fetch_all(part.select(ids=nw.len(), rows=nw.col("rows").sum()) for part in parts)
    count, repeats = int(totals["ids"].sum()), totals["rows"].sum() > totals["ids"].sum()
    if repeats and CLUSTER not in table.headings:
        repeated = fetch_all(part.filter(nw.col("rows") > 1).head(1) for part in parts)[ID][0]
        table.refuse([Fault(ID, _text_of(table) == str(repeated), REPEATED_ID)])

    def against(others: Iterable[str] | None) -> Ids:
        return ids_of(_sorted(_texts(table)), count, others)

    def against_table(other: Table) -> Ids:
        missing = other.missing(ID)
        if len(fetch(other.frame.filter(missing.where).head(1))[ID]):
            other.refuse([missing])
        return against(chain.from_iterable(_sorted(_texts(other))))

    if isinstance(train, str | os.PathLike):
        column = Column(ID, table.headings[ID], "names")
        return with_table(train, [column], against_table, rereads=True)
    return against(None if train is None else sorted_names(train, "train_ids"))


def refuse_chosen_threshold(table: Table, request: Request, census: Census) -> None:
    model, classes = request.scorers[0], census.classes
    if not isinstance(model.threshold, ChosenThreshold) or classes is None:
        return
    score = model.roles[classes.columns.index(classes.names[1]) if model.is_matrix else 0]
    rows = with_losses(table, request, census).select(TRUTH, score, COUNT)
    parts = (fingerprint_of(*map(np.array, batch)) for batch in batches(rows))
    require_unlike(model.threshold, sum(parts) % 2**64)


def _text_of(table: Table) -> nw.Expr:
    """An id as `name_of` spells it: 12.0 is 12."""
    cell, kind = nw.col(ID), table.types[ID]
    if kind.is_float():
        whole = cell.clip(-(2.0**62), 2.0**62).floor()
        digits = whole.cast(nw.Int64).cast(nw.String)
        return nw.when(cell == whole).then(digits).otherwise(cell.cast(nw.String))
    return cell.cast(nw.String)


def _texts(table: Table) -> Frame:
    return table.frame.select(_text_of(table).alias(ID))


def _distinct(ids: Frame) -> Frame:
    return ids.group_by(ID).agg(rows=nw.len())


def _sorted(ids: Frame) -> Iterator[list[str]]:
    """Each id once."""
    last = None
    for (names,) in batches(ids.sort(ID)):
        if fresh := [name for name, _ in groupby(names) if name != last]:
            yield fresh
        last = names[-1]
