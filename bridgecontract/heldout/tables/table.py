"""A table as the rest of this package sees it: a lazy frame with one column for each role."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, NoReturn

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.tables.engine import pages
from bridgecontract.heldout.tables.headings import Column, positions_of

Frame = nw.LazyFrame[Any]
Arrays = dict[str, NDArray[Any]]

BATCH_ROWS = 2**18
SHARD_VALUES = 4_000_000
MAX_SHARDS = 32
ROW = "row"


@dataclass(frozen=True)
class Fault:
    """What can be wrong with a cell."""

    role: str
    where: nw.Expr
    """True on the faulty rows, and never null."""
    cause: str


class Table:
    """The columns asked for. Those of numbers are doubles; the others keep their type."""

    typed = True
    """False where every cell was text, so that 1 and 1.0, or Yes and yes, are the same name."""
    is_file = False

    def __init__(self, native: Any, columns: Sequence[Column], name: str = "the table") -> None:
        self.name = name
        self.headings = {column.role: column.heading for column in columns}
        self._given = _selected(native, columns, name)
        types = self._given.collect_schema()
        self.whole = {
            role for role, kind in types.items() if kind.is_integer() or kind == nw.Boolean
        }
        """The roles that hold no fraction, by their type."""
        self.frame = self._given.select(self._cast(each, types[each.role]) for each in columns)
        self.types = self.frame.collect_schema()

    def start_hashing(self) -> Future[str] | None:
        """A file's digest, taken beside the queries. A frame has no bytes of its own."""
        return None

    def stored(self, frame: Frame) -> Frame:
        """A result that is computed only once, if the table is a file."""
        return frame

    def holds_numbers(self, role: str) -> bool:
        return self.types[role] == nw.Float64

    def categories(self, role: str) -> list[object]:
        """What a pandas categorical lists, whether or not a row has it."""
        if not self._given.implementation.is_pandas_like():
            return []
        return list(getattr(self._given.to_native()[role].dtype, "categories", ()))

    def missing(self, role: str) -> Fault:
        cell = nw.col(role)
        if self.types[role].is_float():
            return Fault(role, ~cell.fill_null(np.inf).is_finite(), "is not a finite number")
        if self.types[role] == nw.String and self.typed:
            return Fault(role, cell.fill_null("").str.strip_chars() == "", "is missing")
        return Fault(role, cell.is_null(), "is missing")

    def refuse(self, faults: Sequence[Fault]) -> NoReturn:
        """Name the first row that has one of the faults."""
        marks = {f"fault{index}": fault.where for index, fault in enumerate(faults)}
        faulty = self._numbered().with_columns(**marks).filter(any_of(list(map(nw.col, marks))))
        row = {name: values.tolist()[0] for name, values in fetch(faulty.head(1)).items()}
        raise self._error(next(f for f, mark in zip(faults, marks, strict=True) if row[mark]), row)

    def refuse_value(self, role: str, value: object, cause: str) -> NoReturn:
        self.refuse([Fault(role, (nw.col(role) == value).fill_null(False), cause)])

    def _error(self, fault: Fault, row: Mapping[str, Any]) -> InputError:
        if ROW in row:
            place = f"row {row[ROW]} (counted from 0)"
        else:
            place = f"the row { ({name: row[role] for role, name in self.headings.items()}) }"
        column = self.headings[fault.role]
        return InputError(
            f"{self.name}: {place}, column {column!r}: {row[fault.role]!r:.80} {fault.cause}"
        )

    def _numbered(self) -> Frame:
        """With the position of each row, unless the rows are spread over a cluster."""
        native, engine = self.frame.to_native(), self.frame.implementation
        if engine.is_duckdb():
            return lazy(native.project(f'*, row_number() over () - 1 as "{ROW}"'))
        if engine.is_polars():
            return lazy(native.with_row_index(ROW))
        if engine.is_pandas_like() or engine.is_pyarrow():
            return self.frame.collect().with_row_index(ROW).lazy()
        return self.frame

    def _cast(self, column: Column, kind: nw.dtypes.DType) -> nw.Expr:
        cell, place = nw.col(column.role), f"{self.name}: column {column.heading!r}"
        require(not kind.is_nested(), f"{place} must hold one value a row, but its type is {kind}")
        is_number = kind.is_numeric() or kind == nw.Boolean
        require(is_number or column.holds != "numbers", f"{place} must hold numbers, not {kind}")
        if is_number and column.holds != "names":
            return cell.cast(nw.Float64)
        plain = kind in (nw.Boolean, nw.String, nw.Categorical, nw.Object)
        return cell if plain or kind.is_integer() or kind.is_float() else cell.cast(nw.String)


def lazy(native: Any) -> Frame:
    try:
        frame: Frame = nw.from_native(native).lazy()
    except (TypeError, AttributeError, nw.exceptions.DuplicateError) as error:
        raise InputError(
            "the table must be a file, or a pandas, polars, Arrow, DuckDB, Dask or Spark frame "
            f"with one name for each column: {error}"
        ) from None
    return frame


def any_of(conditions: Sequence[nw.Expr]) -> nw.Expr:
    return nw.any_horizontal(*conditions, ignore_nulls=True)


def fetch(frame: Frame) -> Arrays:
    """Run the query. DuckDB gives its result to NumPy directly, so that Arrow is not needed."""
    if frame.implementation.is_duckdb():
        return dict(frame.to_native().fetchnumpy())
    return {column.name: column.to_numpy() for column in frame.collect().iter_columns()}


def fetch_all(frames: Iterable[Frame]) -> Arrays:
    parts = list(map(fetch, frames))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def shards(frame: Frame, role: str) -> list[Frame]:
    """Parts that share no value of a column, for DuckDB to group within its limit of memory."""
    if not frame.implementation.is_duckdb():
        return [frame]
    rows = frame.to_native()
    [(distinct,)] = rows.aggregate(f'approx_count_distinct("{role}")').fetchall()
    count = min(distinct // SHARD_VALUES + 1, MAX_SHARDS)
    # The engine partitions by the plain hash itself, so that one would crowd its partitions.
    shard = f'hash(hash("{role}")) % {count}'
    return [frame] if count == 1 else [lazy(rows.filter(f"{shard} = {i}")) for i in range(count)]


def batches(frame: Frame) -> Iterator[Sequence[list[Any]]]:
    """The rows in order, as one list for each column. Only DuckDB's are never all in memory."""
    if frame.implementation.is_duckdb():
        yield from pages(frame.to_native(), BATCH_ROWS)
        return
    whole = frame.collect()
    for start in range(0, len(whole), BATCH_ROWS):
        yield [column.to_list() for column in whole[start : start + BATCH_ROWS].iter_columns()]


def _selected(native: Any, columns: Sequence[Column], name: str) -> Frame:
    """Select by position: engines read dots, quotes or stars in a name as part of the query."""
    frame = lazy(native)
    roles = (column.role for column in columns)
    positions = dict(zip(roles, positions_of(columns, frame.columns, name), strict=True))
    if frame.implementation.is_duckdb():
        items = (f'#{position + 1} as "{role}"' for role, position in positions.items())
        return lazy(frame.to_native().project(", ".join(items)))
    if frame.implementation.is_spark_like():
        frame = lazy(frame.to_native().toDF(*(f"c{i}" for i in range(len(frame.columns)))))
    return frame.select(nw.nth(position).alias(role) for role, position in positions.items())
