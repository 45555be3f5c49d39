"""Excel and OpenDocument workbooks, which calamine reads."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.cells import as_text
from bridgecontract.heldout.readers.headings import (
    MAX_TITLE_LINES,
    count_named,
    folded,
    positions_of,
)
from bridgecontract.heldout.source import CHUNK_ROWS, Column


def sheet_blocks(path: Path, columns: Sequence[Column], sheet: str | None) -> Iterator[Block]:
    """The rows of the one sheet that has the columns."""
    name, rows = _sheet(path, columns, sheet)
    source = f"{path}, sheet {name!r}"
    top = _header_row(rows, columns)
    positions = positions_of(columns, as_text(rows[top]).to_pylist(), source)
    for start in range(top + 1, len(rows), CHUNK_ROWS):
        texts = list(map(as_text, zip(*rows[start : start + CHUNK_ROWS], strict=True)))
        batch = pa.record_batch(texts, names=list(map(str, range(len(texts)))))
        yield Block(
            {role: texts[at] for role, at in positions.items()},
            range(start + 1, start + 1 + len(batch)),
            source,
            "row {}",
            is_text=True,
            points="sure",
            whole_rows=batch,
        )


def _sheet(path: Path, columns: Sequence[Column], wanted: str | None) -> tuple[str, list[Any]]:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            every = workbook.sheet_names
            names = [name for name in every if wanted is None or folded(name) == folded(wanted)]
            require(names, f"{path}: there is no sheet {wanted!r}. The sheets are {every}")
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names
            }
            tops = {
                name: sheet.to_python(skip_empty_area=False, nrows=MAX_TITLE_LINES + 1)
                for name, sheet in sheets.items()
            }
    except CalamineError as error:
        raise InputError(
            f"{path}: cannot read it as a workbook: {error}. Unpack it, or save the table as CSV"
        ) from None
    named = {
        n: count_named(columns, top[_header_row(top, columns)]) for n, top in tops.items() if top
    }
    require(named, f"{path}: there are no rows")
    fitting = [name for name, count in named.items() if count == len(columns)]
    require(
        len(fitting) <= 1,
        f"{path}: the sheets {fitting} all have these columns. Name one with sheet=",
    )
    name = max(named, key=named.__getitem__)
    return name, sheets[name].to_python(skip_empty_area=False)


def _header_row(rows: Sequence[Sequence[Any]], columns: Sequence[Column]) -> int:
    def fit(at: int) -> tuple[int, int]:
        cells = [cell for cell in as_text(rows[at]).to_pylist() if cell]
        return count_named(columns, cells), min(len(cells), 2)

    return max(range(min(len(rows), MAX_TITLE_LINES + 1)), key=fit)
