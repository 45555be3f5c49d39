"""One column of a chunk, read as numbers or as names. Every source's cells pass these checks."""

import itertools
import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Bools, Floats
from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.source import Cells, Coded, Codes, RowError

Value = int | float | str
MISSING = "is missing: fix or remove that row"
_SMALL_RANGE = 2**15


@dataclass(frozen=True, eq=False)
class Categories:
    """A column of classes or groups, as positions in a list of distinct values."""

    codes: Codes
    values: tuple[Value, ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self.values))

    def coded_by(self, names: tuple[str, ...], role: str, remedy: str) -> Codes:
        """The same column as positions in another list, which must hold every row's name."""
        if names == self.names or not self.values:
            return self.codes
        position = {name: index for index, name in enumerate(names)}
        lookup = np.array([position.get(name, -1) for name in self.names], np.int16)
        if lookup.min() < 0:
            cause = f"is not one of {list(names)[:10]}. {remedy}"
            refuse(lookup[self.codes] < 0, role, lambda row: self.names[self.codes[row]], cause)
        return lookup[self.codes]


def refuse(bad: Bools, role: str, value_at: Callable[[Any], object], cause: str) -> None:
    """Raise for the first marked cell. A matrix has a role for each of its columns."""
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        value = value_at(place if bad.ndim == 2 else place[0])
        role = role_of(role, int(place[1])) if bad.ndim == 2 else role
        plain = value.item() if isinstance(value, np.generic) else value
        raise RowError(role, int(place[0]), plain, cause)


def role_of(role: str, column: int) -> str:
    return f"{role}[{column}]" if column else role


def roles_of(role: str, chunk: Container[str]) -> list[str]:
    """One for each of the columns that a chunk has for a role."""
    roles = (role_of(role, column) for column in itertools.count())
    return list(itertools.takewhile(chunk.__contains__, roles))


def array_of(cells: Cells) -> NDArray[Any]:
    """With each row's own value, where the cells came coded."""
    return np.array(cells.values, object)[cells.codes] if isinstance(cells, Coded) else cells


def is_null(cell: object) -> bool:
    """None, NaN, NaT or pandas.NA, which is neither equal nor unequal to itself."""
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell is None or (cell == cell) is not True


def numbers_of(
    cells: Cells, role: str, low: float = -math.inf, high: float = math.inf, cause: str = ""
) -> Floats:
    """Finite doubles. `cause` says what is wrong with one outside the range."""
    given = array_of(cells)
    try:
        numbers = given.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        numbers = np.vectorize(_number, otypes=[np.float64])(given)
    least, greatest = numbers.min(), numbers.max()
    if not (np.isfinite(least) and np.isfinite(greatest) and low <= least and greatest <= high):
        finite = np.isfinite(numbers)
        refuse(~finite, role, given.__getitem__, "is not a finite number: fix or remove that row")
        refuse((numbers < low) | (numbers > high), role, given.__getitem__, cause)
    return numbers


def categories_of(
    cells: Cells, role: str, declared: Iterable[str] = (), *, spell_booleans: bool = False
) -> Categories:
    """1, 1.0 and True are one name. So are "north" and "north ", unless both are declared."""
    column = cells if isinstance(cells, Coded) else coded(cells, role)
    spelled = _spellings(declared)
    values = [_value(each, spelled, spell_booleans) for each in column.values]
    if None in values:
        missing = np.array([value is None for value in values])[column.codes]
        refuse(missing, role, lambda row: column.values[column.codes[row]], MISSING)
    if len(values) > 2 and not column.lists_unused:
        used = np.bincount(column.codes, minlength=len(values)).tolist()
        values = [value if rows else None for value, rows in zip(values, used, strict=True)]
    elif not column.lists_unused and column.codes.min() == column.codes.max():
        values = [value if code == column.codes[0] else None for code, value in enumerate(values)]
    distinct = in_order(value for value in values if value is not None)
    require(
        len(set(map(str, distinct))) == len(distinct),
        f"{role} mixes numbers with their text. Use one type",
    )
    if list(distinct) == values:
        return Categories(column.codes, distinct)
    position: dict[Value | None, int] = {value: code for code, value in enumerate(distinct)}
    lookup = [position.get(value, 0) for value in values]
    return Categories(np.array(lookup, np.min_scalar_type(len(distinct)))[column.codes], distinct)


def names_with_gaps(cells: Cells, role: str, declared: Iterable[str]) -> Coded:
    """Each value as the name of its class, or None where the cell is empty."""
    column = cells if isinstance(cells, Coded) else coded(cells, role)
    spelled = _spellings(declared)
    values = (_value(each, spelled, False) for each in column.values)
    return Coded(column.codes, [None if value is None else str(value) for value in values])


def _spellings(declared: Iterable[str]) -> dict[str, str]:
    return {_tidy(name): name for name in declared} | {name: name for name in declared}


def in_order(values: Iterable[Value]) -> tuple[Value, ...]:
    """Each once, as scikit-learn sorts its classes. Numbers come before text."""
    return tuple(sorted(set(values), key=lambda value: (isinstance(value, str), value)))


def name_of(value: object, *, spell_booleans: bool = False) -> str:
    """How a contract spells a class or a group that the user names."""
    named = value if isinstance(value, str) else _value(value, {}, spell_booleans)
    return str(value if named is None else named)


def coded(array: NDArray[Any], role: str) -> Coded:
    """An array as positions among its sorted values."""
    require(array.ndim == 1, f"{role} must be one column, got shape {array.shape}")
    if array.dtype.kind in "biuf" and (counted := _small_integers(array)) is not None:
        return counted
    if array.dtype.kind in "biufmM":
        distinct, codes = np.unique(array, return_inverse=True)
        return Coded(codes, list(distinct) if array.dtype.kind in "mM" else distinct.tolist())
    first_seen: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(first_seen.__getitem__, array.tolist()), np.intp, len(array))
    except TypeError as error:
        raise InputError(f"{role} must hold numbers or text: {error}") from error
    ordered = sorted(
        first_seen, key=lambda v: (0, v) if isinstance(v, int | float) else (1, str(v))
    )
    return Coded(np.argsort([first_seen[value] for value in ordered])[codes], ordered)


def _small_integers(array: NDArray[Any]) -> Coded | None:
    """The usual labels, read without sorting."""
    low, high = array.min().item(), array.max().item()
    if not -_SMALL_RANGE < low <= high < min(_SMALL_RANGE, low + _SMALL_RANGE):
        return None
    if array.dtype.kind != "f" and high - low <= 1:
        return Coded((array != low).view(np.uint8), sorted({low, high}), lists_unused=True)
    offsets = array.astype(np.int16)
    if array.dtype.kind == "f" and (offsets != array).any():
        return None
    offsets -= np.int16(low)
    if high - low <= 1:
        return Coded(offsets.astype(np.uint8), sorted({low, high}), lists_unused=True)
    present = np.bincount(offsets) > 0
    ranks = (np.cumsum(present) - 1).astype(np.uint16)
    codes = offsets.view(np.uint16) if present.all() else ranks[offsets]
    return Coded(codes, (np.flatnonzero(present) + int(low)).tolist(), lists_unused=True)


def _value(cell: Any, spelled: dict[str, str], spell_booleans: bool) -> Value | None:
    """None for a missing cell."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]")
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, str):
        return spelled.get(cell) or spelled.get(_tidy(cell)) or _tidy(cell) or None
    if is_null(cell):
        return None
    if isinstance(cell, bool) and spell_booleans:
        return str(cell)
    if isinstance(cell, int | float | Decimal):
        return None if math.isinf(cell) else int(cell) if cell == int(cell) else float(cell)
    return str(cell).removesuffix(" 00:00:00")


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return math.nan
