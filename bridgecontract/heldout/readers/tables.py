"""The one way to open a table. Importing it needs no extra."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from bridgecontract.base.errors import needs_extra, require
from bridgecontract.heldout.source import Column, Source
from bridgecontract.records.reading import TableReading

_AS_IT_STANDS = TableReading()


@contextmanager
def open_table(
    table: object,
    columns: Sequence[Column],
    reading: TableReading = _AS_IT_STANDS,
    *,
    baseline: object = None,
    unscored: Mapping[str, float] | None = None,
) -> Iterator[Source]:
    """The columns of a file, a folder or a frame.

    Args:
        table: A path, or a pandas, polars, Arrow, DuckDB, Dask or Spark frame.
        columns: What to read.
        reading: What the user settles about the table, and about the baseline.
        baseline: Another run on the same rows. The comparator's columns are read from it.
        unscored: What a sample that an eval failed to score counts as, by role.
    """
    require(
        any(isinstance(each, str | os.PathLike) for each in (table, baseline))
        or not (reading.encoding or reading.decimal or reading.quotes or reading.sheet),
        "encoding=, decimal=, quotes= and sheet= are for files, and this is a frame",
    )
    with needs_extra("tables"):
        from bridgecontract.heldout.readers.opening import Opener

    with ExitStack() as stack:
        opener = Opener(reading, unscored or {}, stack)
        if baseline is None:
            yield opener.source(table, columns)
        else:
            yield opener.paired(table, baseline, columns)
