"""CSV and its kin. Arrow parses the rows, and we refuse what it would read too leniently."""

import csv
import io
import string
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from bridgecontract.base.errors import InputError
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.cells import has_any
from bridgecontract.heldout.readers.files import File
from bridgecontract.heldout.readers.headings import MAX_TITLE_LINES, count_named, positions_of
from bridgecontract.heldout.readers.numerals import is_numeral
from bridgecontract.heldout.source import Column

BLOCK_BYTES = 2**23
"""No row may be longer."""

# On a tie the first wins, so that "0,5" in a file of one column is a number.
_SEPARATORS = ";\t,|"
_MISFITS_HELD = 1000
_QUOTE_ADVICE = "Check the quotes in the row that starts there, or give quotes='text'"


class Header(NamedTuple):
    """The first row that names the most columns."""

    names: list[str]
    last_line: int
    separator: str
    width: int
    """How many cells a row has. Separators at the end of a line need not match the header's."""


def delimited_blocks(file: File, columns: Sequence[Column], quotes: str | None) -> Iterator[Block]:
    header = _header(file.top, columns, quotes)
    positions = positions_of(columns, header.names, str(file.path))
    for batch, lines in _Parser(file, header, quotes).batches():
        block = Block(
            {role: _unquoted(batch.column(at)) for role, at in positions.items()},
            lines[:-1],
            str(file.path),
            "line {}",
            is_text=True,
            points="usual" if header.separator == "," else "unsure",
            whole_rows=batch,
        )
        _refuse_cells_past_the_header(block, batch, header)
        if quotes is None and lines[-1] - lines[0] > len(block):
            named = {positions[column.role]: column for column in columns}
            for row in np.flatnonzero(np.diff(lines) > 1):
                _refuse_swallowed_rows(block, int(row), header.separator, named)
        yield block


class _Parser:
    """Arrow's reader, and the line on which each row starts."""

    def __init__(self, file: File, header: Header, quotes: str | None) -> None:
        self._file, self._header, self._quotes = file, header, quotes
        self._blank = header.separator + string.whitespace
        self._misfits: deque[Any] = deque()
        self._next_row = self._next_line = header.last_line + 1

    def batches(self) -> Iterator[tuple[pa.RecordBatch, range | NDArray[Any]]]:
        """Each batch has one line number more than it has rows: where the next would start."""
        with self._file.unpacked() as stream:
            try:
                for batch in self._open(stream):
                    yield batch, self._lines_of(batch)
            except pa.ArrowInvalid as error:
                self._refuse_misfits_left()
                if "straddl" in str(error):
                    raise InputError(
                        f"{self._file.path}: after line {self._next_line - 1}, a row is over the "
                        f"limit of {BLOCK_BYTES >> 20} MiB. Is a quote left open?"
                    ) from None
                if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
                    raise
        self._refuse_misfits_left()

    def _open(self, stream: pa.NativeFile) -> pyarrow.csv.CSVStreamingReader:
        names = list(map(str, range(self._header.width)))
        misfits, blank = self._misfits, self._blank

        def set_aside(row: Any) -> str:
            """A row of another width waits for those above it, which give it its line."""
            misfits.append(row)
            return "error" if len(misfits) > _MISFITS_HELD and row.text.strip(blank) else "skip"

        return pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=BLOCK_BYTES,
                skip_rows=self._header.last_line,
                column_names=names,
                encoding=self._file.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._header.separator,
                quote_char=self._quotes != "text" and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    def _lines_of(self, batch: pa.RecordBatch) -> range | NDArray[Any]:
        broken = [text for text in batch.columns if has_any(text, "\r\n")]
        lines: range | NDArray[Any] = range(self._next_line, self._next_line + len(batch) + 1)
        if broken or self._misfits:
            heights = np.ones(len(batch) + 1, np.int64)
            for text in broken:
                heights[1:] += pc.count_substring_regex(text, r"\r\n?|\n").to_numpy()
            starts, skipped = self._next_line - 1 + np.cumsum(heights), np.zeros_like(heights)
            passed = 0
            while self._misfits and (row := self._misfits[0].number - self._next_row) <= len(batch):
                self._refuse_unless_empty(self._misfits.popleft(), starts[row] + passed)
                skipped[row] += 1
                passed, self._next_row = passed + 1, self._next_row + 1
            lines = starts + np.cumsum(skipped)
        self._next_row, self._next_line = self._next_row + len(batch), int(lines[-1])
        return lines

    def _refuse_misfits_left(self) -> None:
        for misfit in self._misfits:
            self._refuse_unless_empty(misfit, self._next_line + misfit.number - self._next_row)

    def _refuse_unless_empty(self, misfit: Any, line: int) -> None:
        if not misfit.text.strip(self._blank):
            return
        place = f"{self._file.path}: line {line}"
        if self._quotes != "text" and misfit.text.count('"') % 2:
            raise InputError(f"{place}: a quote is left open. {_QUOTE_ADVICE}")
        raise _ragged(place, misfit.actual_columns, self._header)


def _header(top: str, columns: Sequence[Column], quotes: str | None) -> Header:
    lines = list(islice(io.StringIO(top, newline=""), MAX_TITLE_LINES + 2))
    csv.field_size_limit(max(csv.field_size_limit(), len(top)))
    quoting: Any = csv.QUOTE_NONE if quotes == "text" else csv.QUOTE_MINIMAL
    candidates = []
    for separator in _SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)
        rows = [(row, reader.line_num) for row in reader if "".join(row).strip()]
        for (names, line), (below, _) in zip(rows, [*rows[1:], ([], 0)], strict=False):
            named = max(at for at, name in enumerate(names, start=1) if name.strip())
            fits = len(below) >= named and not "".join(below[len(names) :]).strip()
            candidates.append(Header(names, line, separator, len(below if fits else names)))
    return max(
        candidates,
        key=lambda each: (count_named(columns, each.names), len(each.names) > 1, -each.last_line),
    )


def _unquoted(text: pa.Array) -> pa.Array:
    """Arrow leaves the quotes on a cell that has a space before them."""
    if not has_any(text, '"'):
        return text
    return pc.replace_substring_regex(text, r'^ +"(.*)" *$', r"\1")


def _refuse_cells_past_the_header(block: Block, batch: pa.RecordBatch, header: Header) -> None:
    for text in batch.columns[len(header.names) :]:
        if len(filled := pc.indices_nonzero(pc.not_equal(pc.ascii_trim_whitespace(text), ""))):
            raise _ragged(block.where(filled[0].as_py()), header.width, header)


def _refuse_swallowed_rows(
    block: Block, row: int, separator: str, named: Mapping[int, Column]
) -> None:
    """Two stray quotes make one valid cell of all the rows between them."""
    assert block.whole_rows is not None
    columns = block.whole_rows.columns
    cells = [text[row].as_py() for text in columns]

    @cache
    def fits(at: int, cell: str) -> bool:
        if is_numeral(cells[at]) or is_numeral(cell):
            return is_numeral(cells[at]) and is_numeral(cell)
        is_free = named[at].holds == "keys" or len(cells[at].splitlines()) > 1
        return is_free or pc.index(columns[at], cell).as_py() >= 0

    lines = (line.split(separator) for line in separator.join(cells).splitlines())
    rows = (x for x in lines if len(x) == len(cells) and all(fits(at, x[at]) for at in named))
    if len(list(islice(rows, 2))) == 2:
        raise InputError(
            f"{block.where(row)}: a quoted cell runs on over lines that look like rows. "
            f"{_QUOTE_ADVICE}. If the cell is meant, give quotes='enclose'"
        )


def _ragged(place: str, cells: int, header: Header) -> InputError:
    advice = (
        f"Put quotes around a cell that holds {header.separator!r}"
        if cells > len(header.names)
        else "Complete the row, or remove it if it is not data"
    )
    size = "header" if cells != len(header.names) else "first row"
    width = len(header.names) if size == "header" else header.width
    return InputError(f"{place}: it has {cells} cell(s), and the {size} has {width}. {advice}")
