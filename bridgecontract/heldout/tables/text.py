"""CSV, TSV and JSON Lines files, read row by row.

This reading defines what a file holds, and knows its lines. It is slow, so DuckDB reads the files
that are plain enough, and a tidy copy of the others.
"""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.files import naming_file
from bridgecontract.heldout.tables.headings import Column, count_named, positions_of

MAX_TITLE_LINES = 100
MAX_LINE_LENGTH = 2**24
SAMPLED_ROWS = 1000

# On a tie the first wins, so that "0,5" in a file of one column is a number.
_SEPARATORS = ";\t,|"
_TAIL_BYTES = 2**16
_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|average|mean)\s*:?", re.IGNORECASE)


class Line(NamedTuple):
    """The cells that were asked for, or None for a row that has nothing in any column."""

    number: int
    cells: list[str] | None


class TextFile:
    """A text file, with the columns that were asked for."""

    compressed: bool
    sample: list[list[str]]
    """The first rows."""

    def __init__(self, path: Path, columns: Sequence[Column], *, compressed: bool) -> None:
        self.path, self.columns, self.compressed = path, columns, compressed
        self._read_header()
        self.sample = list(islice(self.rows(), SAMPLED_ROWS))
        require(self.sample, f"{path}: there are no rows below the header")

    def lines(self) -> Iterator[Line]:
        """Every row but the empty lines, which no reader counts."""
        raise NotImplementedError

    def rows(self) -> Iterator[list[str]]:
        return (line.cells for line in self.lines() if line.cells is not None)

    def _read_header(self) -> None:
        raise NotImplementedError


class JsonLines(TextFile):
    """One object a line. The first names the columns."""

    keys: list[str]

    def lines(self) -> Iterator[Line]:
        for number, fields in self._objects():
            yield Line(number, [self._cell(fields.get(key), number, key) for key in self.keys])

    def _read_header(self) -> None:
        number, fields = next(self._objects())
        keys = list(fields)
        self.keys = [
            keys[i] for i in positions_of(self.columns, keys, f"{self.path}: line {number}")
        ]

    def _objects(self) -> Iterator[tuple[int, dict[str, object]]]:
        decoder = json.JSONDecoder(
            parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=tuple
        )
        with opened(self.path, compressed=self.compressed) as file:
            for number, text in enumerate(_bounded_lines(file, self.path), start=1):
                if not text.strip():
                    continue
                place = f"{self.path}: line {number}"
                try:
                    pairs = decoder.decode(text)
                except (json.JSONDecodeError, RecursionError) as error:
                    cause = getattr(error, "msg", "nested too deeply")
                    raise InputError(f"{place}: {cause}. Write one JSON object a line") from None
                require(isinstance(pairs, tuple), f"{place}: write one JSON object a line")
                require(len(fields := dict(pairs)) == len(pairs), f"{place}: a key appears twice")
                yield number, fields

    def _cell(self, value: object, number: int, key: str) -> str:
        if isinstance(value, list | tuple):
            raise InputError(f"{self.path}: line {number}, column {key!r}: it is not one value")
        if isinstance(value, bool):
            return json.dumps(value)
        return "" if value is None else str(value).strip()


class Delimited(TextFile):
    """Separated values. The header is the first row that names every column asked for."""

    separator: str
    header: list[str]
    header_end: int
    """The number of the header's last line."""
    positions: list[int]

    def lines(self) -> Iterator[Line]:
        positions, width = self.positions, len(self.header)
        named = max(index for index, name in enumerate(self.header, start=1) if name.strip())
        number = self.header_end + 1
        with opened(self.path, compressed=self.compressed) as file:
            body = islice(_bounded_lines(file, self.path), self.header_end, None)
            reader = csv.reader(body, delimiter=self.separator, skipinitialspace=True, strict=True)
            try:
                for cells in reader:
                    if "".join(cells).strip():
                        if len(cells) < named or "".join(cells[width:]).strip():
                            raise self._ragged(number, len(cells))
                        yield Line(number, [cells[index].strip() for index in positions])
                    elif cells or width == 1:
                        yield Line(number, None)
                    number = self.header_end + reader.line_num + 1
            except csv.Error as error:
                cause = f"{error}. Check the quotes in the row that starts there"
                raise InputError(f"{self.path}: line {number}: {cause}") from None

    def refuse_totals(self) -> None:
        """A last row of totals could pass for data, unless its word also names other rows."""
        if self.compressed:
            return
        with naming_file(self.path, "read"), self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - _TAIL_BYTES))
            tail = file.read().decode(errors="replace")
        cells = [
            [cell.strip(' "') for cell in row.split(self.separator)] for row in tail.splitlines()
        ]
        *others, last = [[""], *filter(any, cells)]
        word = next(filter(None, last), "")
        if _TOTAL.fullmatch(word) and not any(word in row for row in others):
            number = max(line.number for line in self.lines() if line.cells)
            raise InputError(
                f"{self.path}: line {number}: {word!r} looks like a row of totals. "
                "Remove it, or move it up if it is data"
            )

    def _read_header(self) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
        with opened(self.path, compressed=self.compressed) as file:
            top = list(islice(_bounded_lines(file, self.path), MAX_TITLE_LINES + 1))
        candidates = []
        for separator in _SEPARATORS:
            reader = csv.reader(top, delimiter=separator, skipinitialspace=True)
            candidates += [(row, reader.line_num, separator) for row in reader if len(row)]

        def fit(candidate: tuple[list[str], int, str]) -> tuple[int, int, int]:
            row, line, _ = candidate
            return count_named(self.columns, row), min(len(row), 2), -line

        self.header, self.header_end, self.separator = max(candidates, key=fit)
        self.positions = positions_of(self.columns, self.header, str(self.path))

    def _ragged(self, number: int, cells: int) -> InputError:
        advice = (
            f"Put quotes around a cell that holds {self.separator!r}"
            if cells > len(self.header)
            else "Complete the row, or remove it if it is not data"
        )
        size = f"it has {cells} cell(s), and the header has {len(self.header)}"
        return InputError(f"{self.path}: line {number}: {size}. {advice}")


def read_text_file(path: Path, columns: Sequence[Column], *, compressed: bool) -> TextFile:
    """Tell the two kinds apart by their content."""
    with opened(path, compressed=compressed) as file:
        start = file.read(_TAIL_BYTES).lstrip()
    require(start, f"{path}: the file is empty")
    require(
        not re.match(r"\[\s*\{", start),
        f"{path}: this is one JSON array. Write JSON Lines, with one object a line",
    )
    require("\0" not in start, f"{path}: it holds a zero byte, so it is not text. Save it as UTF-8")
    if re.match(r"((#|//|```).*+\s*+)*+\{", start):
        return JsonLines(path, columns, compressed=compressed)
    table = Delimited(path, columns, compressed=compressed)
    table.refuse_totals()
    return table


@contextmanager
def opened(path: Path, *, compressed: bool) -> Iterator[TextIO]:
    with naming_file(path, "read"), gzip.open(path) if compressed else path.open("rb") as raw:
        try:
            yield io.TextIOWrapper(raw, encoding="utf-8-sig", newline="")
        except UnicodeDecodeError:
            raise InputError(f"{path}: it is not UTF-8 text. Save it as UTF-8") from None
        except (EOFError, zlib.error) as error:
            raise InputError(f"{path}: cannot unpack it: {error}") from None


def _bounded_lines(file: TextIO, path: Path) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise InputError(f"{path}: a line is over the limit of {MAX_LINE_LENGTH:,} characters")
        yield line
