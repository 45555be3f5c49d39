"""The one way to open a table. Importing it needs no extra."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bridgecontract.base.errors import needs_extra
from bridgecontract.heldout.source import Column, Source
from bridgecontract.records.reading import Reading

_AS_IT_STANDS = Reading()


@contextmanager
def open_table(
    table: object, columns: Sequence[Column], reading: Reading = _AS_IT_STANDS
) -> Iterator[Source]:
    """The columns of a file, a folder or a frame. Each `map` reads the rows afresh."""
    with needs_extra("tables"):
        from bridgecontract.heldout.readers import formats, frames, partitions, sources

    if isinstance(table, str | os.PathLike):
        path = Path(table)
        with sources.hashing(formats.files_of(path)) as digest:
            blocks = partial(formats.path_blocks, path, columns, reading)
            yield sources.LocalSource(str(path), blocks, columns, reading, digest)
    elif frames.library_of(table) in ("dask", "dask_expr", "pyspark"):
        yield partitions.Partitions(table, columns)
    else:
        blocks = partial(frames.frame_blocks, table, columns)
        yield sources.LocalSource(frames.FRAME, blocks, columns, reading)
