"""Columns that are in memory: NumPy, pandas, polars, torch or lists."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import combinations, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import refuse_rows, without_tensor
from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.columns import coded
from bridgecontract.heldout.source import CHUNK_ROWS, Cells, Chunk, Coded, Outcome, RowError

_HASHED_AT_ONCE = 50_000
"""More rows are hashed beside the work."""


class Arrays:
    """A `Source` of whole columns. `called` gives a role another name in messages."""

    def __init__(
        self, whole: Chunk, content: list[NDArray[Any]], called: Mapping[str, str] | None = None
    ) -> None:
        self.whole, self._called = whole, called or {}
        self.rows = len(next(iter(whole.values())))
        self._content = content
        self._hashing: Future[str] | None = None

    def map(self, work: Callable[[Chunk], Outcome]) -> Iterator[Outcome]:
        if self.rows > _HASHED_AT_ONCE and self._hashing is None:
            hasher = ThreadPoolExecutor(1)
            self._hashing = hasher.submit(digest_of, *self._content)
            hasher.shutdown(wait=False)
        for start in range(0, self.rows, CHUNK_ROWS):
            with self.naming_rows(start):
                yield work({role: _sliced(cells, start) for role, cells in self.whole.items()})

    def digest(self) -> str:
        return self._hashing.result() if self._hashing else digest_of(*self._content)

    @contextmanager
    def naming_rows(self, start: int = 0) -> Iterator[None]:
        try:
            yield
        except RowError as error:
            role, bracket, column = error.role.partition("[")
            name = self._called.get(role, role) + bracket + column
            raise InputError(
                str(RowError(name, start + error.row, error.value, error.cause))
            ) from None


def cells_of(values: Any, role: str, holds: str | None, rows: int | None = None) -> Cells:
    """A column in the form that `Column.holds` describes."""
    categorical = getattr(values, "cat", values)
    if holds == "names" and role.startswith("groups") and hasattr(categorical, "categories"):
        names = [*categorical.categories.tolist(), None]
        codes = as_array(categorical.codes, role, rows=rows).astype(np.intp) % len(names)
        return Coded(codes, names, lists_unused=True)
    array = as_array(values, role, rows=rows)
    has_words = array.ndim == 1 and isinstance(array[0], str | bytes)
    return coded(array, role) if holds == "names" or (holds == "either" and has_words) else array


def as_array(values: Any, name: str, *, rows: int | None = None) -> NDArray[Any]:
    """One entry, or one row of scores, for each row."""
    if isinstance(values, np.ma.MaskedArray):
        refuse_rows(np.ma.getmaskarray(values), values.data, name, "is masked: fix or remove it")
    try:
        array = np.asarray(without_tensor(values))
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} must have one entry for each row: {error}") from error
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        array = np.array(values, dtype=object)  # NumPy would spell a NaN among strings as "nan".
    array = array[:, 0] if array.shape[1:] == (1,) else array
    require(array.ndim in (1, 2), f"{name} must have one entry a row, got shape {array.shape}")
    require(len(array), f"{name} has no rows")
    require(rows in (None, len(array)), f"{name} has {len(array)} rows, but the labels have {rows}")
    return array


def label_columns(values: Any, name: str, rows: int) -> list[Any]:
    """One column, a table, a list of columns, or a list with any number of labels for each row."""
    values = without_tensor(values)
    if hasattr(values, "columns") and not hasattr(values, "column_names"):
        return [values[heading] for heading in values.columns]
    if not hasattr(values, "__len__") or isinstance(values, str) or not len(values):
        raise InputError(f"{name} takes the labels themselves, got {values!r:.60}")
    if isinstance(values, list | tuple) or getattr(values, "dtype", None) == np.dtype(object):
        is_nested = all(np.ndim(each) == 1 for each in values)
        if is_nested and len(values) != rows and all(len(each) == rows for each in values):
            return list(values)
        if is_nested:
            return [list(column) for column in zip_longest(*values)] or [[None] * len(values)]
    array = as_array(values, name)
    return [values] if array.ndim == 1 else list(array.T)


def headings_of(values: Any) -> tuple[str, ...]:
    """The names of a frame's columns. Numbers are only positions."""
    names = list(getattr(values, "columns", ()))
    return () if names == list(range(len(names))) else tuple(map(str, names))


def require_aligned(columns: Mapping[str, Any]) -> None:
    """Rows are paired by position, so pandas indexes must not say otherwise.

    The default index says nothing, unless another is that same index shuffled.
    """
    indexes = {name: each.index for name, each in columns.items() if hasattr(each, "iloc")}
    for (first, ours), (second, theirs) in combinations(_distinct(indexes).items(), 2):
        if len(ours) != len(theirs):
            continue
        if _is_default(ours) or _is_default(theirs):
            other = theirs if _is_default(ours) else ours
            conflicts = other.dtype.kind in "iu" and _is_default(other.sort_values())
        else:
            conflicts = ours.dtype == theirs.dtype
        require(
            not conflicts,
            f"{first} and {second} have different indexes, so their rows may not be in the same "
            "order. Align them with .loc, or pass .to_numpy() if the positions do match",
        )


def as_digested(cells: Cells) -> NDArray[Any]:
    return cells.codes if isinstance(cells, Coded) else cells


def digest_of(*arrays: NDArray[Any]) -> str:
    """The SHA-256 of the arrays' shapes and content. Ledgers hold it, so it must not change."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode())
        if array.dtype.kind in "biuf":
            digest.update(np.ascontiguousarray(array).data)
        else:
            digest.update("\0".join(map(str, array.ravel().tolist())).encode(errors="replace"))
    return "sha256:" + digest.hexdigest()


def _distinct(indexes: Mapping[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for name, index in indexes.items():
        if not any(map(index.equals, kept.values())):
            kept[name] = index
    return kept


def _is_default(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def _sliced(cells: Cells, start: int) -> Cells:
    rows = slice(start, start + CHUNK_ROWS)
    if isinstance(cells, Coded):
        return Coded(cells.codes[rows], cells.values, cells.lists_unused)
    return cells[rows]
