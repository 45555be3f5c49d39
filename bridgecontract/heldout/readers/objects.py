"""JSON, with one object a row. A dot in a heading reaches into nested objects and lists."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import jiter
import numpy as np
import pyarrow as pa
import pyarrow.json

from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.cells import as_text, has_any, lists_spelled
from bridgecontract.heldout.readers.files import File
from bridgecontract.heldout.readers.headings import count_named, positions_of
from bridgecontract.heldout.source import Column

Fields = dict[str, Any]
Numbered = tuple[int, Fields]

MAX_DOCUMENT_CHARACTERS = 2**30
BLOCK_ROWS = 2**16
BLOCK_CHARACTERS = 2**23
_OBJECTS_HELD = 256
_LISTED_ITEMS = 100
_LINE = "line {}"
_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string()}
_ESCAPES = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
"""A backslash or a whole surrogate pair, in the first group, or else half of a pair."""


def is_json(top: str) -> bool:
    """Even behind a comment, so that the refusal speaks of JSON."""
    return bool(re.match(r"\s*+((#|//|```).*+\s*+)*+(\[\s*)?\{", top))


def parsed(content: bytes) -> Any:
    """A model's answer may be cut in the middle of an emoji, which the parser would refuse."""
    try:
        return jiter.from_json(content, catch_duplicate_keys=True)
    except ValueError:
        whole = _ESCAPES.sub(lambda escape: escape[1] or rb"\ufffd", content)
        return jiter.from_json(whole, catch_duplicate_keys=True)


def objects_in(file: File) -> tuple[Iterator[Numbered], str]:
    """The objects of JSON Lines or of one JSON document, and what their numbers count."""
    if not re.match(r"\s*(\[|\{\s*[\r\n])", file.top):
        return _lines(file), _LINE
    with file.text() as text:
        content = text.read(MAX_DOCUMENT_CHARACTERS)
        require(not text.read(1), f"{file.path}: one JSON document may have 1 GiB. Use JSON Lines")
    try:
        document = parsed(content.encode())
    except ValueError as error:
        raise InputError(f"{file.path}: {error}. Write one JSON object a line") from None
    listed = document if isinstance(document, list) else [document]
    require(set(map(type, listed)) == {dict}, f"{file.path}: the array must hold only objects")
    return enumerate(listed, start=1), "object {}"


def object_blocks(file: File, columns: Sequence[Column]) -> Iterator[Block]:
    """The first objects name the columns."""
    (objects, place), source = objects_in(file), str(file.path)
    first = list(islice(objects, _OBJECTS_HELD))
    names: dict[str, None] = {}
    for _, fields in first:
        names |= dict.fromkeys(headings_in(fields))
        if count_named(columns, list(names)) == len(columns):
            break
    keys = {
        role: list(names)[at] for role, at in positions_of(columns, list(names), source).items()
    }

    def blocks_of(some: Iterator[Numbered]) -> Iterator[Block]:
        while (picked := _picked(islice(some, BLOCK_ROWS), keys))[0]:
            yield block_of(picked[1], picked[0], source, place, columns)

    schema = _flat_schema([fields for _, fields in first], keys, columns)
    if place != _LINE or len(first) < _OBJECTS_HELD or schema is None:
        yield from blocks_of(chain(first, objects))
        return
    with file.text() as text:
        start = 1
        while content := text.read(BLOCK_CHARACTERS) + text.readline():
            numbers = range(start, start + content.count("\n") + (content[-1] != "\n"))
            if found := _flat_columns(content, schema, len(numbers)):
                arrays = {role: found[key] for role, key in keys.items()}
                yield Block(arrays, numbers, source, place, is_text=True, points="sure")
                start = numbers.stop
            else:
                lines = list(io.StringIO(content, newline=""))
                yield from blocks_of(_numbered(lines, start, file))
                start += len(lines)


def _flat_schema(
    first: Sequence[Fields], keys: dict[str, str], columns: Sequence[Column]
) -> pa.Schema | None:
    """The type of each key, if all are plain values of one type at the top level."""
    found = {}
    for column in columns:
        key = keys[column.role]
        kinds = {type(fields.get(key)) for fields in first} - {type(None)}
        kind = float if kinds == {int, float} else next(iter(kinds), None)
        loses_digits = kind is float and column.holds in ("keys", "names")
        if (
            "." in key
            or kind not in _TYPES
            or (len(kinds) > 1 and kinds != {int, float})
            or loses_digits
        ):
            return None
        found[key] = _TYPES[kind]
    return pa.schema(found)


def _flat_columns(content: str, schema: pa.Schema, lines: int) -> dict[str, pa.Array] | None:
    """The text of each key, several times faster, if every line is one object of that schema."""
    options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    try:
        table = pyarrow.json.read_json(pa.py_buffer(content.encode()), parse_options=options)
        table.validate(full=True)
    except pa.ArrowInvalid:
        return None
    if len(table) != lines or all(cells.null_count for cells in table.columns):
        return None
    found = {
        key: table[key].cast(pa.string()).fill_null("").combine_chunks() for key in schema.names
    }
    # Arrow spells 1.0 as 1, which would make a column of scores look like classes.
    floats = (found[field.name] for field in schema if field.type == pa.float64())
    return found if all(has_any(text, ".") for text in floats) else None


def block_of(
    values: dict[str, list[Any]],
    numbers: Sequence[object],
    source: str,
    place: str,
    columns: Sequence[Column],
) -> Block:
    values = values | {c.role: lists_spelled(values[c.role]) for c in columns if c.takes_lists}
    for column in columns:
        if {list, dict} & set(map(type, cells := values[column.role])):
            row = next(at for at, cell in enumerate(cells) if isinstance(cell, list | dict))
            inner = next(headings_in(cells[row]), "")
            raise InputError(
                f"{source}: {place.format(numbers[row])}, column {column.heading!r}: it is not one "
                f"value. Name a part of it, as in '{column.heading}.{inner}'"
            )
    arrays = {role: as_text(cells, whole=".0") for role, cells in values.items()}
    return Block(arrays, np.array(numbers), source, place, is_text=True, points="sure")


def value_at(value: Any, heading: str, absent: object = None) -> Any:
    if isinstance(value, list):
        value = {str(at): item for at, item in enumerate(value)}
    if not isinstance(value, dict):
        return absent
    if heading in value:
        return value[heading]
    for dot in re.finditer(r"\.", heading):
        inner = value_at(value.get(heading[: dot.start()]), heading[dot.end() :], absent)
        if inner is not absent:
            return inner
    return absent


def headings_in(value: Any) -> Iterator[str]:
    """Every heading that `value_at` finds, the outer ones first."""
    items = value if isinstance(value, dict) else dict(enumerate(value[:_LISTED_ITEMS]))
    yield from map(str, items)
    for key, inner in items.items():
        if isinstance(inner, dict | list):
            yield from (f"{key}.{heading}" for heading in headings_in(inner))


def _picked(
    objects: Iterable[Numbered], keys: dict[str, str]
) -> tuple[list[int], dict[str, list[Any]]]:
    """Objects can be large, so only a few are held at a time."""
    numbers: list[int] = []
    values: dict[str, list[Any]] = {role: [] for role in keys}
    while some := list(islice(objects, _OBJECTS_HELD)):
        numbers += (number for number, _ in some)
        for role, key in keys.items():
            get: Any = value_at if "." in key else dict.get
            values[role] += [get(fields, key) for _, fields in some]
    return numbers, values


def _lines(file: File) -> Iterator[Numbered]:
    with file.text() as text:
        yield from _numbered(text, 1, file)


def _numbered(lines: Iterable[str], start: int, file: File) -> Iterator[Numbered]:
    for number, line in enumerate(lines, start):
        try:
            fields = parsed(line.encode())
        except ValueError as error:
            if line.isspace():
                continue
            cause = f"{str(error).partition(' at line')[0]}. Write one JSON object a line"
            cause = "a key appears twice" if "duplicate key" in cause else cause
            raise InputError(f"{file.path}: line {number}: {cause}") from None
        if not isinstance(fields, dict):
            raise InputError(f"{file.path}: line {number}: write one JSON object a line")
        yield number, fields
