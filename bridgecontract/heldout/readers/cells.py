"""Arrow arrays as the cells of a chunk."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import types

from bridgecontract.heldout.source import LONGEST_KEY, Cells, Coded, Column, RowError, key_of

_MOST_DIGITS = 18
_LEAST_OF_LENGTH = np.array([0, 0, *(10**power for power in range(1, _MOST_DIGITS))])


def typed_cells(column: Column, array: pa.Array) -> Cells:
    """A column whose type says what it holds, as in Parquet or a frame."""
    if column.takes_lists and types.is_nested(array.type):
        array = as_text(lists_spelled(array.to_pylist()))
    kind = array.type.value_type if types.is_dictionary(array.type) else array.type
    if types.is_nested(kind):
        raise RowError(column.role, 0, array[0].as_py(), "is not one value")
    is_number = _is_plain_number(kind) or types.is_decimal(kind) or types.is_null(kind)
    if column.holds == "names" or (column.holds == "either" and not is_number):
        return coded(array)
    if types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if column.holds == "keys":
        return _typed_keys(array)
    if not is_number:
        cause = f"is of type {kind}, but {column.heading!r} must hold numbers"
        raise RowError(column.role, 0, array[0].as_py(), cause)
    if types.is_decimal(kind):
        # The direct cast can miss the nearest double, and so cross a threshold.
        array = array.cast(pa.string())
    if array.null_count or not _is_plain_number(kind):
        array = array.cast(pa.float64(), safe=False)
    return np.asarray(array.to_numpy(zero_copy_only=False))


def lists_spelled(values: Sequence[object]) -> list[object]:
    """Each list as JSON text, and any other value as it is."""
    return [
        json.dumps(each, ensure_ascii=False, default=str) if isinstance(each, list) else each
        for each in values
    ]


def coded(array: pa.Array) -> Coded:
    if array.type == pa.string() and (digits := _binary_digits(array)) is not None:
        return digits
    if isinstance(array.type, pa.BaseExtensionType):
        array = as_text(array.to_pylist())
    if array.type == pa.float16():
        array = array.cast(pa.float32())
    if not types.is_dictionary(array.type):
        array = array.dictionary_encode()
    codes, values = array.indices, list(map(plain_value, array.dictionary.to_pylist()))
    if codes.null_count:
        codes = codes.cast(pa.int64()).fill_null(len(values))
        values.append(None)
    return Coded(codes.to_numpy(), values)


def plain_value(value: object) -> object:
    """A decimal as a number, and a date as its text, which has no time of day at midnight."""
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value) if isinstance(value, date | time | timedelta) else value


def as_text(values: Sequence[object], *, whole: str = "") -> pa.Array:
    """Python values of any types, spelled as in a text file. `whole` ends a float such as 1.0."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pa.array(values, pa.string()).fill_null("")
    if kinds in ({int}, {float}):
        with suppress(OverflowError):
            text = pa.array(values).cast(pa.string()).fill_null("")
            if kinds == {int} or not whole or has_any(text, "."):
                return text
    return pa.array(["" if each is None else _spelled(each, whole) for each in values], pa.string())


def _spelled(value: object, whole: str) -> str:
    if isinstance(value, float) and (text := str(value)).endswith(".0"):
        return text.removesuffix(".0") + whole
    return str(value if isinstance(value, str | int | float) else plain_value(value))


def keys_of(text: pa.Array) -> NDArray[np.bytes_]:
    """`key_of` each string."""
    if not _is_printable_ascii(text):
        text = pc.utf8_trim_whitespace(text)
    width = max(pc.max(pc.binary_length(text)).as_py(), 1)
    if width > LONGEST_KEY:
        return np.array(list(map(key_of, text.to_pylist())))
    padded = pc.ascii_rpad(text, width, "\0")
    return np.frombuffer(padded.buffers()[2], f"S{width}", len(text))


def integers_in(text: pa.Array) -> NDArray[np.int64] | None:
    """The numbers, if every string is plain digits with no leading zero."""
    content, offsets = _content(text)
    if not (len(content) and content.min() >= ord("0") and content.max() <= ord("9")):
        return None
    lengths = np.diff(offsets)
    if lengths.min() == 0 or lengths.max() > _MOST_DIGITS:
        return None
    numbers: NDArray[np.int64] = text.cast(pa.int64()).to_numpy()
    return numbers if np.all(numbers >= _LEAST_OF_LENGTH[lengths]) else None


def has_any(text: pa.Array, characters: str) -> bool:
    """Whether some string has one of these ASCII characters. It is far faster than a match."""
    content, _ = _content(text)
    least = content.min(initial=255)
    return any(code >= least and (content == code).any() for code in characters.encode())


def may_have_blanks(text: pa.Array) -> bool:
    """Whether some string could be empty, or all spaces."""
    content, offsets = _content(text)
    return bool(content.min(initial=255) <= ord(" ") or (offsets[1:] == offsets[:-1]).any())


def _is_printable_ascii(text: pa.Array) -> bool:
    return bool(_content(text)[0].view(np.int8).min(initial=127) > ord(" "))


def _content(text: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """The bytes of all the strings, and the offsets that bound each."""
    _, bounds, content = text.buffers()
    offsets = np.frombuffer(bounds, np.int32)[text.offset : text.offset + len(text) + 1]
    return np.frombuffer(content or b"", np.uint8)[offsets[0] : offsets[-1]], offsets


def _binary_digits(text: pa.Array) -> Coded | None:
    """The usual labels need no hashing."""
    content, _ = _content(text)
    if len(content) != len(text) or text.null_count or may_have_blanks(text):
        return None
    codes = content - np.uint8(ord("0"))
    return Coded(codes, ["0", "1"]) if codes.max(initial=0) == 1 and not codes.all() else None


def _typed_keys(array: pa.Array) -> NDArray[Any]:
    kind = array.type
    if types.is_integer(kind) and not array.null_count:
        return np.asarray(array.to_numpy())
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return keys_of(array.cast(pa.string()).fill_null(""))
    names = coded(array)
    known = [None if value != value else value for value in names.values]
    return keys_of(as_text(known))[names.codes]


def _is_plain_number(kind: pa.DataType) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind))
