"""Opening a file or a frame as a `Table`."""

import csv
import logging
import os
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

import duckdb

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.files import file_digest, naming_file
from bridgecontract.heldout.tables.engine import Engine, engine_for
from bridgecontract.heldout.tables.headings import CLUSTER, COUNT, GROUP, ID, Column
from bridgecontract.heldout.tables.table import ROW, Fault, Frame, Table, lazy
from bridgecontract.heldout.tables.text import (
    SAMPLED_ROWS,
    Delimited,
    JsonLines,
    TextFile,
    read_text_file,
)

Relation = duckdb.DuckDBPyRelation
Compression = Literal["gzip", "none"]
Outcome = TypeVar("Outcome")

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = r"[+-]?[1-9]\d{{0,2}}[{marks}]\d{{3}}"
_WHOLE_WITH_POINT = r"^(-?\d+)[.,]0+$"
_SPACES = " \t\r\n\xa0"

logger = logging.getLogger("bridgecontract")


class _UntidyError(Exception):
    """DuckDB cannot be trusted with the file as it is."""


def with_table(
    source: Any, columns: Sequence[Column], work: Callable[[Table], Outcome], *, rereads: bool
) -> Outcome:
    """Run `work` on a file or a frame. Text that it `rereads` is parsed only once."""
    if not isinstance(source, str | os.PathLike):
        return work(Table(source, columns))
    path = Path(source)
    start = _first_bytes(path)
    try:
        with engine_for(path) as engine:
            if start.startswith(b"PAR1"):
                pattern = engine.literal(path)
                rows = engine.connection.read_parquet(pattern, hive_partitioning=False)
                return work(_FileTable(rows, columns, path, engine))
            file = read_text_file(path, columns, compressed=start.startswith(b"\x1f\x8b"))
            with suppress(_UntidyError, duckdb.InvalidInputException, duckdb.ConversionException):
                return work(
                    _TextTable(_direct(file, engine), file, engine, rereads=rereads, tidied=False)
                )
            return work(
                _TextTable(_tidied(file, engine), file, engine, rereads=rereads, tidied=True)
            )
    except (duckdb.Error, OSError) as error:
        raise InputError(f"{path}: cannot read it: {str(error).splitlines()[0]}") from error


def _first_bytes(path: Path) -> bytes:
    require(
        path.is_file() or not path.exists(),
        f"{path}: give one file, not a folder or a pipe. From Python, pass a frame of many files",
    )
    with naming_file(path, "read"), path.open("rb") as file:
        start = file.read(4)
    require(
        start not in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
        f"{path}: this is a workbook or an archive. Save the table as CSV",
    )
    return start


class _FileTable(Table):
    is_file = True

    def __init__(
        self, rows: Relation, columns: Sequence[Column], path: Path, engine: Engine
    ) -> None:
        super().__init__(rows, columns, str(path))
        self._path, self._engine = path, engine

    def start_hashing(self) -> Future[str]:
        hasher = ThreadPoolExecutor(1)
        hashing = hasher.submit(file_digest, self._path)
        hasher.shutdown(wait=False)
        return hashing

    def stored(self, frame: Frame) -> Frame:
        return lazy(self._engine.stored(frame.to_native()))


class _TextTable(_FileTable):
    """Cells that arrive as text. Whatever is not readable becomes null, and is then refused."""

    typed = False

    def __init__(
        self, cells: Relation, file: TextFile, engine: Engine, *, rereads: bool, tidied: bool
    ) -> None:
        self._file, self._tidied = file, tidied
        samples = dict(zip(file.columns, zip(*file.sample, strict=True), strict=True))
        numeric = [column for column, sample in samples.items() if _is_numeric(column, sample)]
        self._grouping = _grouping_mark(file, [cell for c in numeric for cell in samples[c]])
        items = (
            f'{(self._number if column in numeric else self._name)(column, at)} as "{column.role}"'
            for at, column in enumerate(file.columns, start=1)
        )
        parsed = cells.project(", ".join(items))
        if rereads:
            parsed = engine.stored(parsed)
        by_role = [Column(column.role, column.role, column.holds) for column in file.columns]
        super().__init__(parsed, by_role, file.path, engine)
        self.headings = {column.role: column.heading for column in file.columns}
        self.whole = {c.role for c in numeric if all(x.lstrip("-").isdigit() for x in samples[c])}

    def _name(self, column: Column, index: int) -> str:
        """Trimming is slow, so plain ids skip it, and classes and groups wait until counted."""
        is_clustered = any(each.role == CLUSTER for each in self._file.columns)
        if column.role in (ID, CLUSTER) or (column.role == GROUP and is_clustered):
            plain = f"regexp_replace(trim(#{index}, '{_SPACES}'), '{_WHOLE_WITH_POINT}', '\\1')"
            marked = " or ".join(f"contains(#{index}, '{mark}')" for mark in f"{_SPACES}.,")
            return f"nullif(if({marked}, {plain}, #{index}), '')"
        return f"#{index}"

    def _number(self, column: Column, index: int) -> str:
        plain = f"try_cast(#{index} as double)"
        unclear = f"regexp_full_match(#{index}, '\\s*{self._unclear(column.role)}\\s*')"
        either_mark = f"if({unclear}, null, try_cast(replace(#{index}, ',', '.') as double))"
        points_are_clear = self._grouping == "," and column.role != COUNT
        return f"coalesce({plain}, {either_mark})" if points_are_clear else either_mark

    def _unclear(self, role: str) -> str:
        """The numbers whose mark could be a decimal mark or a thousands separator."""
        return _THOUSANDS.format(marks=".," if role == COUNT else self._grouping)

    def _error(self, fault: Fault, row: Mapping[str, Any]) -> InputError:
        number, cells = self._line_of(row[ROW])
        cell = cells[list(self.headings).index(fault.role)]
        cause = f"{cell!r:.80} {fault.cause}" if cell else "the cell is empty"
        if row[fault.role] is None and re.fullmatch(self._unclear(fault.role), cell):
            cause = f"{cell!r} could be a fraction or thousands. Write it without a separator"
        elif row[fault.role] is None and _NUMBER.fullmatch(cell) and not self._tidied:
            raise _UntidyError
        column = self.headings[fault.role]
        return InputError(f"{self.name}: line {number}, column {column!r}: {cause}")

    def _line_of(self, row: int) -> tuple[int, list[str]]:
        """A blank row on the way is no fault, but it takes a tidy copy to leave it out."""
        for number, cells in self._file.lines():
            if cells is None and not self._tidied:
                raise _UntidyError
            if cells is not None and (row := row - 1) < 0:
                return number, cells
        raise InputError(f"{self.name}: it changed while it was read")


def _is_numeric(column: Column, sample: Sequence[str]) -> bool:
    """A model's output is predicted classes if it has words and no fractions."""
    if column.holds != "either":
        return column.holds == "numbers"
    numbers = [cell for cell in sample if _NUMBER.fullmatch(cell)]
    has_fraction = not all(float(cell.replace(",", ".")).is_integer() for cell in numbers)
    return has_fraction or len(numbers) == len(list(filter(None, sample)))


def _grouping_mark(file: TextFile, cells: Sequence[str]) -> str:
    """The mark that is not the file's decimal mark."""
    commas = [cell for cell in cells if "," in cell and _NUMBER.fullmatch(cell)]
    if isinstance(file, Delimited) and file.separator == ";" and len(file.header) > 1 and commas:
        return "."
    return "," if all(re.fullmatch(_THOUSANDS.format(marks=","), cell) for cell in commas) else "."


def _direct(file: TextFile, engine: Engine) -> Relation:
    """The requested cells, read strictly from the file itself."""
    pattern = engine.literal(file.path)
    compression: Compression = "gzip" if file.compressed else "none"
    if isinstance(file, JsonLines):
        keys = list(dict.fromkeys(file.keys))
        positions = [keys.index(key) for key in file.keys]
        rows = engine.connection.read_json(
            pattern,
            columns=dict.fromkeys(keys, "VARCHAR"),
            format="newline_delimited",
            records="true",
            compression=compression,
            hive_partitioning=False,
        )
    elif isinstance(file, Delimited) and file.header_end == 1:
        positions = file.positions
        rows = _csv(engine, pattern, len(file.header), file.separator, compression)
    else:
        raise _UntidyError
    cells = rows.project(", ".join(f"#{p + 1} as c{i}" for i, p in enumerate(positions)))
    first = [[(cell or "").strip() for cell in row] for row in cells.limit(SAMPLED_ROWS).fetchall()]
    if isinstance(file, Delimited) and first != file.sample:
        raise _UntidyError
    return cells


def _tidied(file: TextFile, engine: Engine) -> Relation:
    """The requested cells, by way of a plain copy that has no blank row."""
    copy, blank = engine.scratch / "tidy.csv", list[int]()
    is_one_column = isinstance(file, Delimited) and len(file.header) == 1
    with copy.open("w", encoding="utf-8", errors="replace", newline="") as output:
        writer = csv.writer(output, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerow(column.role for column in file.columns)
        for number, cells in file.lines():
            if cells is None:
                blank.append(number)
            elif blank and is_one_column:
                place = f"line {blank[0]}, column {file.columns[0].heading!r}"
                raise InputError(f"{file.path}: {place}: the cell is empty")
            else:
                writer.writerow(cells)
    if blank:
        message = "%r: skipped %d row(s) with nothing in any column, the first at line %d"
        logger.warning(message, str(file.path), len(blank), blank[0])
    return _csv(engine, engine.literal(copy), len(file.columns), ",", "none")


def _csv(
    engine: Engine, pattern: str, width: int, separator: str, compression: Compression
) -> Relation:
    return engine.connection.read_csv(
        pattern,
        auto_detect=False,
        strict_mode=True,
        header=True,
        columns={f"c{index}": "VARCHAR" for index in range(width)},
        delimiter=separator,
        quotechar='"',
        escapechar='"',
        compression=compression,
        hive_partitioning=False,
    )
