"""A file or a folder as blocks. The content tells the format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from bridgecontract.base.errors import require
from bridgecontract.base.files import naming_file
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.delimited import delimited_blocks
from bridgecontract.heldout.readers.files import ENCODING_ADVICE, FEATHER, PARQUET, WORKBOOKS, File
from bridgecontract.heldout.readers.frames import feather_blocks, parquet_blocks
from bridgecontract.heldout.readers.grids import without_empty_rows
from bridgecontract.heldout.readers.headings import folded
from bridgecontract.heldout.readers.objects import is_json, object_blocks
from bridgecontract.heldout.readers.workbooks import sheet_blocks
from bridgecontract.heldout.source import Column
from bridgecontract.records.reading import TableReading

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def files_of(path: Path) -> list[Path]:
    """The file itself, or a folder's parts. Names that start with _ or a dot are bookkeeping."""
    if not path.is_dir():
        require(path.is_file() or not path.exists(), f"{path}: give a file or a folder, not a pipe")
        return [path]
    require(
        not any((path / log).exists() for log in ("_delta_log", ".hoodie")),
        f"{path}: this folder also keeps rows that were deleted. Load it, and pass the frame",
    )
    with naming_file(path, "read"):
        entries = sorted(entry for entry in path.iterdir() if entry.name[0] not in "._")
    return [file for entry in entries for file in files_of(entry)]


def path_blocks(path: Path, columns: Sequence[Column], reading: TableReading) -> Iterator[Block]:
    if not path.is_dir():
        yield from _file_blocks(File(path, reading.encoding), columns, reading)
        return
    for part in files_of(path):
        file = File(part, reading.encoding)
        require(
            file.start.startswith(PARQUET),
            f"{path}: a folder must hold only Parquet parts or only eval logs, unlike {part}",
        )
        yield from _part_blocks(file, part.relative_to(path).parent.parts, columns)


def _file_blocks(file: File, columns: Sequence[Column], reading: TableReading) -> Iterator[Block]:
    path = file.path
    require(
        reading.decimal != "," or (file.is_text and not is_json(file.top)),
        f"{path}: decimal= is for CSV. In this format, store numbers as numbers and not as text",
    )
    if file.start.startswith(WORKBOOKS):
        return without_empty_rows(sheet_blocks(path, columns, reading.sheet), columns)
    require(reading.sheet is None, f"{path}: it is not a workbook, so it has no sheet")
    if file.start.startswith(PARQUET):
        return parquet_blocks(file, columns)
    if file.start.startswith(FEATHER):
        return feather_blocks(file, columns)
    top = file.top
    require(top.strip(), f"{path}: the file is empty")
    require("\0" not in top, f"{path}: it holds a zero byte, so it is not text. {ENCODING_ADVICE}")
    if is_json(top):
        return object_blocks(file, columns)
    return without_empty_rows(delimited_blocks(file, columns, reading.quotes), columns)


def _part_blocks(file: File, folders: Sequence[str], columns: Sequence[Column]) -> Iterator[Block]:
    """A folder named region=north gives its parts that column."""
    pairs = (unquote(folder).partition("=") for folder in folders if "=" in folder)
    named = {folded(key): _partition_value(value) for key, _, value in pairs}
    given = {c.role: named[folded(c.heading)] for c in columns if folded(c.heading) in named}
    for block in parquet_blocks(file, [c for c in columns if c.role not in given]):
        constants = {role: pa.repeat(value, len(block)) for role, value in given.items()}
        yield replace(block, arrays={**block.arrays, **constants})


def _partition_value(text: str) -> object:
    if re.fullmatch(r"0|-?[1-9]\d{0,17}", text):
        return int(text)
    return {"true": True, "false": False, _NULL_PARTITION: None}.get(text, text)
