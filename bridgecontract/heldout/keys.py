"""Columns with very many values, ids and clusters, and the hashes by which rows are matched.

Ledgers compare sketches of these hashes across releases, so they are part of the stored format.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.heldout.columns import MISSING, categories_of, refuse
from bridgecontract.heldout.source import Cells, key_of

Hashes = NDArray[np.uint64]
Keys = NDArray[Any]
"""Integers, or text as bytes."""

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def keys_of(cells: Cells, role: str) -> Keys:
    """A number has the same key as its usual spelling: 12, 12.0 and "12" are one id."""
    if isinstance(cells, np.ndarray) and cells.ndim == 1:
        if cells.dtype.kind == "S":
            refuse(cells == b"", role, lambda _: "", MISSING)
            return cells
        if cells.dtype.kind in "biuf":
            with np.errstate(invalid="ignore"):
                whole = cells.astype(np.int64, copy=False)
            if cells.dtype.kind in "bi" or (whole == cells).all():
                return whole
        elif set(map(type, texts := cells.tolist())) == {str}:
            return keys_of(np.array(list(map(key_of, texts)), "S"), role)
    column = categories_of(cells, role)
    return np.array(list(map(key_of, column.names)), "S")[column.codes]


def joined(parts: list[Keys]) -> Keys:
    are_alike = len({part.dtype.kind for part in parts}) == 1
    return np.concatenate(parts if are_alike else list(map(as_text, parts)))


def as_text(keys: Keys) -> Keys:
    if keys.dtype.kind == "S":
        return keys
    return keys.astype(f"S{max(len(str(keys.min())), len(str(keys.max())))}")


def identities(keys: Keys) -> NDArray[np.int64]:
    """A number for each key: an integer or its usual spelling is itself, and other text a hash.

    Two keys share one about once in 10¹⁹ pairs.
    """
    if keys.dtype.kind == "i":
        return keys
    found, (numbers, is_number) = _text_hashes(keys).view(np.int64), whole_numbers(keys)
    if len(rows := np.flatnonzero(is_number)):
        rows = rows[as_text(numbers[rows]) == keys[rows]]
        found[rows] = numbers[rows]
    return found


def loose_hashes(keys: Keys) -> Hashes:
    """Equal for ids that differ only in type, letter case, leading zeros or a final ".0"."""
    if keys.dtype.kind == "i":
        return mixed(keys.view(np.uint64) + GOLDEN)
    letters = _letters(keys)
    letters |= (letters - np.uint8(ord("A")) < 26).view(np.uint8) << 5
    numbers, is_number = whole_numbers(keys)
    texts = letters.view(f"S{letters.shape[1]}")[:, 0]
    return np.where(is_number, loose_hashes(numbers), _text_hashes(texts))


def whole_numbers(keys: Keys) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The number that each key spells, modulo 2⁶⁴, and which keys do spell one."""
    if keys.dtype.kind == "i":
        return keys, np.ones(len(keys), bool)
    letters = _letters(keys)
    is_negative = letters[:, 0] == ord("-")
    letters[is_negative, 0] = ord("0")
    numbers, is_whole = np.zeros(len(keys), np.int64), np.ones(len(keys), bool)
    is_number = is_whole.copy()
    for letter in letters.T[: keys.itemsize]:
        if not is_number.any():
            break
        digit, ends = letter - np.uint8(ord("0")), (letter == 0) | (letter == ord(".")) & is_whole
        is_whole &= ~ends
        is_number &= ends | (digit < np.where(is_whole, 10, 1))
        numbers = np.where(is_whole, numbers * 10 + digit, numbers)
    return np.where(is_negative, -numbers, numbers), is_number


def number_hashes(numbers: NDArray[Any]) -> Hashes:
    """Of each number in single precision, which survives a cast or a trip through a text file."""
    with np.errstate(over="ignore"):
        return (numbers.astype(np.float32) + 0).view(np.uint32) * GOLDEN


def mixed(keys: Hashes) -> Hashes:
    """SplitMix64's finalizer: every bit of the result depends on every bit of the key. 0 stays."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def multipliers(count: int) -> Hashes:
    """Odd numbers with no pattern, one for each position of a row or a text."""
    return mixed(np.arange(1, count + 1, dtype=np.uint64) * GOLDEN) | np.uint64(1)


def total_hash(hashes: Hashes, counts: NDArray[np.int64] | None) -> int:
    """It ignores the order of the rows, and whether equal ones were counted or repeated."""
    return int((hashes if counts is None else hashes * counts.astype(np.uint64)).sum())


def _letters(keys: Keys) -> NDArray[np.uint8]:
    """A copy with one row for each key, padded with zeros to whole words."""
    return keys.astype(f"S{-(-keys.itemsize // 8) * 8}").view(np.uint8).reshape(len(keys), -1)


def _text_hashes(keys: Keys) -> Hashes:
    words = _letters(keys).view("<u8")
    hashes: Hashes = mixed(words * multipliers(words.shape[1])).sum(axis=1, dtype=np.uint64)
    return hashes
