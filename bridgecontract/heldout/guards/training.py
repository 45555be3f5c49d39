"""Held-out rows that are training rows. Equal values alone are not overlap: only too many are."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from bridgecontract.base.arrays import without_tensor
from bridgecontract.base.errors import require
from bridgecontract.heldout.guards.ids import NOT_HELD_OUT
from bridgecontract.heldout.keys import Hashes, mixed, multipliers, number_hashes

_TELLING_ROWS = 20
"""Independent tables do not hold this many distinct rows equally often."""
_BY_CHANCE = 1e-6
_CELLS_AT_ONCE = 2**16


def read_pair(data: Any, name: str) -> tuple[Any, Any]:
    require(isinstance(data, tuple | list) and len(data) == 2, f"{name}= takes a pair (X, y)")
    return data[0], data[1]


def columns_of(table: Any) -> list[NDArray[Any]]:
    """The content of a frame, a sparse matrix or anything that NumPy reads, column by column."""
    if isinstance(table, Mapping):
        return [column for name in sorted(table) for column in columns_of(table[name])]
    if hasattr(table, "tocsr"):
        matrix = table.tocsr()
        return [matrix.data, np.diff(matrix.indptr), matrix.indices]
    if hasattr(table, "iloc") and table.ndim == 2:
        return [np.asarray(column) for _, column in table.items()]
    if hasattr(table, "get_columns"):
        return [np.asarray(column) for column in table.get_columns()]
    if isinstance(table, list | tuple):
        table = np.array(table, dtype=object)
    array = np.asarray(without_tensor(table))
    return list(array.T) if array.ndim == 2 else [array]


def require_separate(holdout: Any, train: Any, *, by_content: bool = True) -> bool:
    """Refuse rows that are copies of training rows. Says whether copies would have shown.

    Without `by_content`, ids have told the rows apart, and only the same table is refused.
    """
    (ours, width), (theirs, their_width) = _row_hashes(holdout), _row_hashes(train)
    distinct = len(np.unique(ours))
    is_copy = np.array_equal(ours, theirs) and distinct > 1
    is_shuffled = distinct >= _TELLING_ROWS and np.array_equal(np.sort(ours), np.sort(theirs))
    is_view = isinstance(holdout, np.ndarray) and isinstance(train, np.ndarray)
    require(
        not (
            holdout is train
            or is_copy
            or is_shuffled
            or (is_view and np.shares_memory(holdout, train))
        ),
        f"the held-out table is the training table, or part of it. {NOT_HELD_OUT}",
    )
    known, repeats = np.unique(theirs, return_counts=True)
    ordered = np.sort(ours)
    copies = np.count_nonzero(
        known[np.searchsorted(known, ordered).clip(max=len(known) - 1)] == ordered
    )
    alone = int(np.count_nonzero(repeats == 1))

    def are_too_many(copies: int) -> bool:
        return _chance_of(copies, len(ours), len(theirs) - alone, len(theirs)) < _BY_CHANCE

    require(
        not (by_content and are_too_many(int(copies))),
        f"{copies:,} of the {len(ours):,} held-out rows equal a row of the training table, far "
        f"more than its own rows equal each other. {NOT_HELD_OUT}. If they are different cases, "
        "show that with ids= and train_ids=",
    )
    return width == their_width and are_too_many(len(ours))


def _chance_of(copies: int, rows: int, twins: int, train_rows: int) -> float:
    """A fresh row has a twin among the training rows about as often as a training row has one.

    Twins within the training rows come in pairs, so they count half.
    """
    share = rows / (rows + train_rows / 2)
    alone, strangers = (train_rows - twins) // 2, rows - copies
    many_copies = bdtrc(copies - 1, copies + (twins + 1) // 2, share)
    few_strangers = bdtrc(alone - 1, alone + strangers, 1 - share)
    return float(min(many_copies, few_strangers))


def _row_hashes(table: Any) -> tuple[Hashes, int]:
    """Equal for equal rows, whether dense or sparse, and in single or double precision."""
    if hasattr(table, "tocsr"):
        matrix = table.tocsr()
        terms = mixed(number_hashes(matrix.data)) * multipliers(matrix.shape[1])[matrix.indices]
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])
        return np.diff(sums[matrix.indptr]), matrix.shape[1]
    is_matrix = isinstance(table, np.ndarray) and table.dtype.kind in "biuf"
    blocks = [each.reshape(len(each), -1) for each in ([table] if is_matrix else columns_of(table))]
    ends = np.cumsum([0, *(block.shape[1] for block in blocks)])
    hashes, factors = np.zeros(len(blocks[0]) if blocks else 0, np.uint64), multipliers(ends[-1])
    for block, first, last in zip(blocks, ends, ends[1:], strict=False):
        step = _CELLS_AT_ONCE // block.shape[1] + 1
        for rows in (slice(start, start + step) for start in range(0, len(block), step)):
            cells = _cell_hashes(block[rows].ravel()).reshape(-1, block.shape[1])
            hashes[rows] += mixed(cells) @ factors[first:last]
    return hashes, int(ends[-1])


def _cell_hashes(column: NDArray[Any]) -> Hashes:
    """A whole number keeps its digits, since ids and times differ only in their last ones."""
    try:
        numbers = column.astype(np.float64)
    except (TypeError, ValueError):
        texts = (str(cell).encode(errors="replace") for cell in column.tolist())
        return np.array([zlib.crc32(text) << 32 | zlib.adler32(text) for text in texts], np.uint64)
    return np.where(abs(numbers) > 2**24, numbers.view(np.uint64), number_hashes(numbers))
