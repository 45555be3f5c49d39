"""Gold scores, which only some rows have, and a judge's, which all have."""

import math

import numpy as np

from bridgecontract.base.arrays import Bools, Floats
from bridgecontract.base.errors import require
from bridgecontract.heldout.columns import array_of, numbers_of, refuse
from bridgecontract.heldout.request import COMPARATOR, COMPARATOR_JUDGE, JUDGE, SCORES
from bridgecontract.heldout.source import Cells, Chunk
from bridgecontract.metrics.targets import Score, Target


def split_gold(chunk: Chunk, target: Target) -> tuple[Chunk, Bools | None, tuple[Floats, ...]]:
    """The chunk, which of its rows have gold scores, and the judge's scores for each model.

    A row with no gold score gets the one that helps the model least.
    """
    if JUDGE not in chunk or not isinstance(target, Score):
        return chunk, None, ()
    scale = f"is outside the gold scores' range [{target.low:g}, {target.high:g}]. Rescale it"
    judges = tuple(
        numbers_of(_column(chunk[role], role), role, target.low, target.high, scale)
        for role in (JUDGE, COMPARATOR_JUDGE)
        if role in chunk
    )
    worst = {SCORES: target.low, COMPARATOR: target.high}
    cells = {role: _column(chunk[role], role) for role in worst if role in chunk}
    gaps = {role: _gaps(column) for role, column in cells.items()}
    for role, other in zip(gaps, reversed(gaps), strict=True):
        cause = "is missing, but the other model has a gold score there. Label both or neither"
        refuse(gaps[role] & ~gaps[other], role, cells[role].__getitem__, cause)
    filled = {role: np.where(gaps[role], worst[role], cells[role]) for role in cells}
    return {**chunk, **filled}, ~gaps[SCORES], judges


def _column(cells: Cells, role: str) -> np.typing.NDArray[np.generic]:
    column = array_of(cells)
    require(column.ndim == 1, f"this target takes one column of {role}, not {column.shape[-1]}")
    return column if column.dtype.kind in "biuf" else column.astype(object)


def _gaps(column: np.typing.NDArray[np.generic]) -> Bools:
    """A word is no gap: it is refused later, as any cell that is not a number."""
    if column.dtype.kind != "O":
        return np.asarray(np.isnan(column))
    return np.array([_is_gap(cell) for cell in column.tolist()])


def _is_gap(cell: object) -> bool:
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ == "NAType"
