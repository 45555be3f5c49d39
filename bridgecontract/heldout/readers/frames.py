"""Tables whose columns have types: Parquet, Feather, and the frames of one process."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from bridgecontract.base.errors import InputError
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.cells import as_text
from bridgecontract.heldout.readers.files import File
from bridgecontract.heldout.readers.headings import positions_of
from bridgecontract.heldout.source import CHUNK_ROWS, Column

FRAME = "the table"


def library_of(frame: object) -> str:
    """The package that defines a frame's class, or the class that it extends."""
    packages = (kind.__module__.partition(".")[0].lstrip("_") for kind in type(frame).__mro__)
    known = ("pandas", "polars", "duckdb", "dask", "dask_expr", "pyspark")
    return next((package for package in packages if package in known), "")


def frame_blocks(frame: Any, columns: Sequence[Column]) -> Iterator[Block]:
    """Columns are taken by position: engines read dots, quotes or stars in a name as a query."""
    library = library_of(frame)
    if library == "pandas" and frame.ndim == 2:
        return pandas_blocks(frame, positions_of(columns, list(frame.columns), FRAME))
    if library == "polars" and hasattr(frame, "lazy"):
        import polars as pl

        positions = positions_of(columns, frame.collect_schema().names(), FRAME)
        chosen = frame.select(pl.nth(at).alias(role) for role, at in positions.items())
        parts = chosen.collect_batches() if isinstance(chosen, pl.LazyFrame) else [chosen]
        return blocks_of((part.to_arrow() for part in parts), list(positions), FRAME)
    if library == "duckdb" and hasattr(frame, "project"):
        positions = positions_of(columns, frame.columns, FRAME)
        chosen = frame.project(", ".join(f"#{at + 1}" for at in positions.values()))
        return blocks_of(chosen.to_arrow_reader(CHUNK_ROWS), list(positions), FRAME)
    if isinstance(frame, pa.Table | pa.RecordBatch):
        positions = positions_of(columns, frame.schema.names, FRAME)
        return blocks_of([frame.select(list(positions.values()))], list(positions), FRAME)
    raise InputError(
        "the table must be a file, or a pandas, polars, Arrow, DuckDB, Dask or Spark frame, "
        f"not {type(frame).__name__}"
    )


def pandas_blocks(frame: Any, positions: Mapping[str, int]) -> Iterator[Block]:
    arrays = {role: _from_pandas(frame.iloc[:, at]) for role, at in positions.items()}
    listed = frozenset(role for role, x in arrays.items() if pa.types.is_dictionary(x.type))
    for block in blocks_of([pa.table(arrays)], list(positions), FRAME):
        yield replace(block, categorical=listed)


def parquet_blocks(file: File, columns: Sequence[Column]) -> Iterator[Block]:
    with file.raw() as raw:
        metadata = pyarrow.parquet.read_metadata(raw)
        headings = metadata.schema.to_arrow_schema().names
        positions = positions_of(columns, headings, str(file.path))
        names = [headings[at] for at in positions.values()]
        wordy = {n for n, c in zip(names, columns, strict=True) if c.holds == "names"}
        reader = pyarrow.parquet.ParquetFile(
            raw,
            metadata=metadata,
            read_dictionary=wordy & {column.path for column in metadata.schema},
            pre_buffer=False,
            buffer_size=2**20,
        )
        batches = reader.iter_batches(CHUNK_ROWS, columns=set(names), use_threads=False)
        yield from blocks_of((x.select(names) for x in batches), list(positions), str(file.path))


def feather_blocks(file: File, columns: Sequence[Column]) -> Iterator[Block]:
    with file.raw() as raw:
        is_file = file.start.startswith(b"ARROW1")
        reader = pa.ipc.open_file(raw) if is_file else pa.ipc.open_stream(raw)
        positions = positions_of(columns, reader.schema.names, str(file.path))
        batches = map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader
        chosen = (batch.select(list(positions.values())) for batch in batches)
        yield from blocks_of(chosen, list(positions), str(file.path))


def blocks_of(parts: Iterable[Any], roles: Sequence[str], source: str) -> Iterator[Block]:
    """Arrow tables or batches with one column for each role, in blocks of a fit size."""
    done = 0
    for part in parts:
        for start in range(0, len(part), CHUNK_ROWS):
            rows = part.slice(start, CHUNK_ROWS)
            arrays = (
                x.combine_chunks() if isinstance(x, pa.ChunkedArray) else x for x in rows.columns
            )
            yield Block(
                dict(zip(roles, arrays, strict=True)), range(done, done + len(rows)), source
            )
            done += len(rows)


def _from_pandas(series: Any) -> Any:
    """Periods, intervals and objects of mixed types become their text."""
    try:
        array = pa.array(series.sparse.to_dense() if hasattr(series, "sparse") else series)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(kind, pa.BaseExtensionType):
            return array
    except (pa.ArrowException, TypeError, OverflowError):
        pass
    codes, values = (
        (series.cat.codes.to_numpy(), series.cat.categories)
        if series.dtype == "category"
        else series.factorize()
    )
    return pa.DictionaryArray.from_arrays(codes, as_text(list(values)), mask=codes < 0)
