"""JSON Lines: one object a row."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import jiter
import numpy as np

from bridgecontract.base.errors import InputError
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.cells import as_text
from bridgecontract.heldout.readers.files import File
from bridgecontract.heldout.readers.headings import positions_of
from bridgecontract.heldout.source import Column

Numbered = tuple[int, dict[str, Any]]

BLOCK_ROWS = 2**15


def json_lines(file: File) -> Iterator[Numbered]:
    with file.text() as text:
        for number, line in enumerate(text, start=1):
            try:
                fields = jiter.from_json(line.encode(), catch_duplicate_keys=True)
            except ValueError as error:
                if line.isspace():
                    continue
                cause = str(error).partition(" at line")[0]
                if "duplicate key" in cause:
                    raise InputError(f"{file.path}: line {number}: a key appears twice") from None
                raise InputError(
                    f"{file.path}: line {number}: {cause}. Write one JSON object a line"
                ) from None
            if not isinstance(fields, dict):
                raise InputError(f"{file.path}: line {number}: write one JSON object a line")
            yield number, fields


def object_blocks(
    objects: Iterable[Numbered], columns: Sequence[Column], source: str
) -> Iterator[Block]:
    """The first object names the columns."""
    remaining, keys = iter(objects), dict[str, str]()
    while some := list(islice(remaining, BLOCK_ROWS)):
        if not keys:
            names = list(some[0][1])
            keys = {r: names[at] for r, at in positions_of(columns, names, source).items()}
        arrays = {}
        for role, key in keys.items():
            values = [fields.get(key) for _, fields in some]
            if {list, dict} & set(map(type, values)):
                number = next(n for n, fields in some if isinstance(fields.get(key), list | dict))
                raise InputError(f"{source}: line {number}, column {key!r}: it is not one value")
            arrays[role] = as_text(values)
        numbers = np.array([number for number, _ in some])
        yield Block(arrays, numbers, source, "line {}", is_text=True, usual_decimal=".")
