"""Refusing held-out rows that the model has seen. Equal values alone are not overlap."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.columns import categories_of
from bridgecontract.heldout.options import Options

_TELLING_VALUES = 20
"""Independent tables do not agree on a column with this many distinct values, in any order."""
_NOT_HELD_OUT = "Certify on rows that played no part in fitting"
REPEATED_ID = (
    "is on several held-out rows, which are then not independent. "
    "Remove the copies, or pass the ids as clusters= too"
)


@dataclass(frozen=True)
class Ids:
    """What the declared row ids show."""

    digest: str | None = None
    checked: tuple[str, ...] = ()


def disjoint_ids(options: Options) -> Ids:
    if "ids" not in options:
        require("train_ids" not in options, "train_ids= needs the held-out rows' ids= as well")
        return Ids()
    ids = categories_of(options["ids"], "ids")
    if "clusters" not in options and len(ids.names) < len(ids.codes):
        raise InputError(f"the id {ids.names[np.bincount(ids.codes).argmax()]!r} {REPEATED_ID}")
    train = sorted_names(options["train_ids"], "train_ids") if "train_ids" in options else None
    return ids_of([sorted(ids.names)], len(ids.names), train)


def sorted_names(ids: Any, name: str) -> list[str]:
    return sorted(categories_of(ids, name).names)


def ids_of(batches: Iterable[Sequence[str]], count: int, train: Iterable[str] | None) -> Ids:
    """From `count` distinct ids in batches, and the training ids. Both come in sorted order."""
    digest, separator = hashlib.sha256(repr((count,)).encode()), ""

    def digested() -> Iterator[Sequence[str]]:
        nonlocal separator
        for batch in batches:
            digest.update((separator + "\0".join(batch)).encode(errors="replace"))
            separator = "\0"
            yield batch

    shared, examples = 0, list[str]()
    for name in _in_both(digested(), iter(train or ())):
        shared, examples = shared + 1, [*examples, name][:3]
    require(
        not shared, f"{shared:,} held-out ids are training ids, such as {examples}. {_NOT_HELD_OUT}"
    )
    checked = () if train is None else ("No held-out id is a training id.",)
    return Ids("sha256:" + digest.hexdigest(), checked)


def _in_both(batches: Iterable[Sequence[str]], others: Iterator[str]) -> Iterator[str]:
    """The names that two sorted streams share. Every batch is read."""
    other = next(others, None)
    for batch in batches:
        for name in () if other is None else batch:
            while other is not None and other < name:
                other = next(others, None)
            if other == name:
                yield name


def read_pair(data: Any, name: str) -> tuple[Any, Any]:
    require(isinstance(data, tuple | list) and len(data) == 2, f"{name}= takes a pair (X, y)")
    return data[0], data[1]


def columns_of(table: Any) -> list[NDArray[Any]]:
    """The content of a frame, a sparse matrix or anything that NumPy reads, column by column."""
    if hasattr(table, "tocsr"):
        matrix = table.tocsr()
        return [matrix.data, np.diff(matrix.indptr), matrix.indices]
    if hasattr(table, "iloc") and table.ndim == 2:
        return [np.asarray(column) for _, column in table.items()]
    if hasattr(table, "get_columns"):
        return [np.asarray(column) for column in table.get_columns()]
    if isinstance(table, list | tuple):
        table = np.array(table, dtype=object)
    array = np.asarray(table)
    return list(array.T) if array.ndim == 2 else [array]


def require_separate(holdout: Any, train: Any) -> None:
    """Refuse a held-out table that is the training table, a view into it, or a shuffled copy."""
    ours, theirs = columns_of(holdout), columns_of(train)
    same = holdout is train
    if not same and ours and len(ours) == len(theirs):
        same = np.shares_memory(ours[0], theirs[0]) or _same_content(ours, theirs)
    require(not same, f"the held-out table is the training table, or part of it. {_NOT_HELD_OUT}")


def _same_content(ours: list[NDArray[Any]], theirs: list[NDArray[Any]]) -> bool:
    distinct, in_order = 0, True
    for first, second in zip(map(_sortable, ours), map(_sortable, theirs), strict=True):
        if first.shape != second.shape or first.dtype.kind != second.dtype.kind:
            return False
        ordered, has_nan = np.sort(first, axis=None), first.dtype.kind == "f"
        if not np.array_equal(ordered, np.sort(second, axis=None), equal_nan=has_nan):
            return False
        in_order = in_order and np.array_equal(first, second, equal_nan=has_nan)
        distinct = max(distinct, len(np.unique(ordered)))
    return distinct >= _TELLING_VALUES or (in_order and distinct > 1)


def _sortable(column: NDArray[Any]) -> NDArray[Any]:
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return column.astype(str)
