"""Choosing the reader for a table, and joining it to the row filter and the baseline."""

import filecmp
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bridgecontract.base.errors import require
from bridgecontract.base.files import naming_file
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.evals import KEY, QUESTION, EvalLogs
from bridgecontract.heldout.readers.files import File
from bridgecontract.heldout.readers.filters import RowFilter
from bridgecontract.heldout.readers.formats import files_of, path_blocks
from bridgecontract.heldout.readers.frames import FRAME, frame_blocks, library_of
from bridgecontract.heldout.readers.headings import (
    COMPARATOR,
    ID,
    LABEL,
    SCORE,
    NoSuchColumn,
    folded,
)
from bridgecontract.heldout.readers.pairs import Baseline, Paired
from bridgecontract.heldout.readers.partitions import Partitions
from bridgecontract.heldout.readers.sources import LocalSource, hashing
from bridgecontract.heldout.readers.totals import without_totals
from bridgecontract.heldout.source import Column, Source
from bridgecontract.records.reading import TableReading

_OUTPUTS = (SCORE, COMPARATOR, "judge")
_OWN_IDS = (None, "doc_id", "id")


@dataclass(frozen=True)
class Opener:
    reading: TableReading
    unscored: Mapping[str, float]
    stack: ExitStack

    def paired(self, table: object, baseline: object, columns: Sequence[Column]) -> Source:
        paths = [Path(each) for each in (table, baseline) if isinstance(each, str | os.PathLike)]
        require(
            table is not baseline and len({path.resolve() for path in paths}) == len(paths),
            f"{_name_of(table, FRAME)}: it is its own baseline. Give the other run as baseline=",
        )
        if len(paths) == 2 and all(path.is_file() for path in paths):
            with naming_file(paths[1], "read"):
                is_copy = filecmp.cmp(paths[0], paths[1], shallow=False)
            require(
                not is_copy,
                f"{paths[0]}: its baseline has the same bytes. Was one run written over the other? "
                "If two models did agree on every row, put both in one table, and use comparator=",
            )
        ids = next((column.heading for column in columns if column.role == ID), None)
        keys = [KEY if ids is None else replace(KEY, heading=ids), QUESTION][
            : 1 + (ids in _OWN_IDS)
        ]
        theirs = [column for column in columns if column.role.startswith(COMPARATOR)]
        ours = [column for column in columns if column not in theirs]
        name, labels = _name_of(baseline, "the baseline"), [c for c in columns if c.role == LABEL]
        try:
            other = Baseline.read(name, self.source(baseline, [*theirs, *keys, *labels]))
        except NoSuchColumn:  # A baseline need not have the labels.
            other = Baseline.read(name, self.source(baseline, [*theirs, *keys]))
        return Paired(_name_of(table, FRAME), self.source(table, [*ours, *keys]), other)

    def source(self, table: object, columns: Sequence[Column]) -> Source:
        reading, name = self.reading, _name_of(table, FRAME)
        outputs = {folded(c.heading) for c in columns if c.role.startswith(_OUTPUTS)}
        require(
            not outputs & {folded(c.heading) for c in RowFilter(reading.where).columns},
            "where= must not choose rows by the very output that is judged",
        )
        read: Callable[[Sequence[Column]], Iterator[Block]] = partial(frame_blocks, table)
        digest: Callable[[], str | None] = _no_digest
        if isinstance(table, str | os.PathLike):
            path = Path(table)
            paths = files_of(path)
            digest = self.stack.enter_context(hashing(paths))
            files = (File(each, reading.encoding) for each in paths)
            if logs := EvalLogs.read(path, files, columns, RowFilter(reading.where), self.unscored):
                return LocalSource(name, partial(logs.blocks, columns), columns, reading, digest)
            read = partial(path_blocks, path, reading=reading)
        require(KEY not in columns, f"{name}: name the column that pairs the runs with ids=")
        columns = [column for column in columns if column != QUESTION]
        if library_of(table) in ("dask", "dask_expr", "pyspark"):
            require(
                not reading.where and reading.totals in (None, "none"),
                "where= and totals= do not apply to Dask or Spark. Filter the frame itself",
            )
            return Partitions(table, columns)

        def blocks() -> Iterator[Block]:
            where = RowFilter(reading.where)
            yield from where.kept(without_totals(read([*columns, *where.columns]), reading.totals))
            where.refuse_unmet(name)

        return LocalSource(name, blocks, columns, reading, digest)


def _name_of(table: object, otherwise: str) -> str:
    return str(Path(table)) if isinstance(table, str | os.PathLike) else otherwise


def _no_digest() -> None:
    return None
