"""Users' columns: their shape, their categories and their digest."""

import hashlib
import itertools
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import refuse_rows
from bridgecontract.base.errors import InputError, require

Codes = NDArray[np.integer[Any]]
_SMALL_RANGE = 2**15


class UnlistedNameError(InputError):
    """A class or group that is not in its list. It keeps its place, for callers that count rows."""

    def __init__(self, column: str, row: int, name: str, cause: str) -> None:
        super().__init__(column, row, name, cause)
        self.column, self.row, self.name, self.cause = column, row, name, cause

    def __str__(self) -> str:
        return f"{self.column} at row {self.row}: {self.name!r} {self.cause}"


@dataclass(frozen=True)
class Categories:
    """A column as positions in a sorted list of names."""

    codes: Codes
    names: tuple[str, ...]

    def coded_by(self, names: tuple[str, ...], what: str, remedy: str) -> Codes:
        """The same column as positions in another list, which must hold every name."""
        if names == self.names:
            return self.codes
        position = {name: index for index, name in enumerate(names)}
        for code, name in enumerate(self.names):
            if name not in position:
                row = int(np.argmax(self.codes == code))
                cause = f"is not one of {list(names)[:10]}. {remedy}"
                raise UnlistedNameError(what, row, name, cause)
        lookup = [position[name] for name in self.names]
        return np.array(lookup, dtype=np.min_scalar_type(len(names)))[self.codes]


def as_array(values: Any, name: str, *, rows: int | None = None) -> NDArray[Any]:
    """One entry or one row of scores for each row, from NumPy, pandas, polars or a list."""
    if isinstance(values, np.ma.MaskedArray):
        refuse_rows(np.ma.getmaskarray(values), values.data, name, "is masked: fix or remove it")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must have one entry for each row: {error}") from error
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        array = np.array(values, dtype=object)  # NumPy would spell a NaN among strings as "nan".
    array = array[:, 0] if array.shape[1:] == (1,) else array
    require(array.ndim in (1, 2), f"{name} must have one entry a row, got shape {array.shape}")
    require(len(array), f"{name} has no rows")
    require(rows in (None, len(array)), f"{name} has {len(array)} rows, but the labels have {rows}")
    return array


def categories_of(
    values: Any, name: str, *, rows: int | None = None, spell_booleans: bool = False
) -> Categories:
    """Read a column of labels, groups or ids. 1, 1.0 and True are the same category."""
    array = as_array(values, name, rows=rows)
    require(array.ndim == 1, f"{name} must be one column, got shape {array.shape}")
    codes, distinct = _distinct(array, name)
    missing = np.array([_is_missing(value) for value in distinct])
    if missing.any():
        refuse_rows(missing[codes], array, name, "is missing: fix or remove that row")
    names = tuple(str(v) if spell_booleans and type(v) is bool else name_of(v) for v in distinct)
    require(len(set(names)) == len(names), f"{name} mixes numbers with their text. Use one type")
    return Categories(codes, names)


def name_of(value: object) -> str:
    """How a contract spells a class or a group."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return str(value)


def digest_of(*arrays: NDArray[Any]) -> str:
    """The SHA-256 of the arrays' shapes and content."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode())
        if array.dtype.kind in "biuf":
            digest.update(np.ascontiguousarray(array).data)
        else:
            digest.update("\0".join(map(str, array.ravel().tolist())).encode(errors="replace"))
    return "sha256:" + digest.hexdigest()


def _distinct(array: NDArray[Any], name: str) -> tuple[Codes, list[Any]]:
    if array.dtype.kind in "biuf":
        if (counted := _small_integers(array)) is not None:
            return counted
        distinct, codes = np.unique(array, return_inverse=True)
        return codes, distinct.tolist()
    first_seen: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(first_seen.__getitem__, array.tolist()), np.intp, len(array))
    except TypeError as error:
        raise InputError(f"{name} must hold numbers or text: {error}") from error
    ordered = sorted(
        first_seen, key=lambda v: (0, v) if isinstance(v, int | float) else (1, str(v))
    )
    return np.argsort([first_seen[value] for value in ordered])[codes], ordered


def _small_integers(array: NDArray[Any]) -> tuple[Codes, list[Any]] | None:
    """The usual labels, read without sorting."""
    low, high = array.min().item(), array.max().item()
    if not -_SMALL_RANGE < low <= high < min(_SMALL_RANGE, low + _SMALL_RANGE):
        return None
    whole = array.astype(np.int16)
    if array.dtype.kind == "f" and (whole != array).any():
        return None
    offsets = whole - np.int16(low)
    if high - low <= 1:
        return offsets.astype(np.uint8), sorted({low, high})
    present = np.bincount(offsets) > 0
    ranks = (np.cumsum(present) - 1).astype(np.uint16)
    return ranks[offsets], (np.flatnonzero(present) + int(low)).tolist()


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    # pandas.NA is neither equal nor unequal to itself.
    same = value == value
    is_itself = same is True or same is np.True_
    return value is None or not is_itself or (isinstance(value, float) and math.isinf(value))
