"""Cells with no label, loss or score in them. They are marked, and given a value to pass checks."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bridgecontract.base.arrays import Bools
from bridgecontract.heldout.columns import array_of, is_null
from bridgecontract.heldout.names import NO_VALUE
from bridgecontract.heldout.request import LABELS, Request
from bridgecontract.heldout.source import BLANKS_ADVICE, Cells, Chunk, Coded, RowError
from bridgecontract.metrics.targets import RangedLoss


def without_blanks(chunk: Chunk, request: Request) -> tuple[Chunk, tuple[Bools, ...]]:
    """The chunk, and which rows were blank: in the labels, or else in each model's own values.

    What stands in a blank's place means nothing. Only `worst_case` may measure such rows.
    """
    if "missing_labels" not in request.options:
        return chunk, ()
    filled = {role: _filled(chunk[role], request) for role in _roles(request)}
    cells = {role: column for role, (column, _) in filled.items()}
    return {**chunk, **cells}, tuple(blank for _, blank in filled.values())


@contextmanager
def pointing_to_the_keyword(request: Request) -> Iterator[None]:
    """Add the other way out to the refusal of a blank."""
    try:
        yield
    except RowError as error:
        if error.role not in _roles(request) or not _is_blank(error.value):
            raise
        raise RowError(error.role, error.row, error.value, error.cause + BLANKS_ADVICE) from None


def _roles(request: Request) -> list[str]:
    are_own = request.target.reads == "losses"
    return [scorer.role for scorer in request.scorers] if are_own else [LABELS]


def _filled(cells: Cells, request: Request) -> tuple[Cells, Bools]:
    if not isinstance(target := request.target, RangedLoss):
        assert isinstance(cells, Coded)
        return _filled_names(cells, request.declared_classes)
    given = array_of(cells)
    if given.dtype.kind in "biuf":
        blank = np.isnan(given)
        return np.where(blank, np.float64(target.low), given), blank
    blank = np.vectorize(_is_blank, otypes=[bool])(given)
    return np.where(blank, target.low, given.astype(object)), blank


def _filled_names(cells: Coded, declared: tuple[str, ...]) -> tuple[Coded, Bools]:
    """A blank takes the label of some other row, so it brings no class of its own."""
    is_blank = np.array([_is_blank(each) and str(each) not in declared for each in cells.values])
    blank = is_blank[cells.codes]
    if not is_blank.any():
        return cells, blank
    used = np.flatnonzero(np.bincount(cells.codes[~blank]))
    lookup = np.zeros(len(cells.values), np.intp)
    lookup[used] = np.arange(len(used))
    return Coded(lookup[cells.codes], [cells.values[code] for code in used]), blank


def _is_blank(cell: object) -> bool:
    if not isinstance(cell, str):
        return is_null(cell)
    text = cell.strip().lower()
    return not text or (bool(NO_VALUE.fullmatch(text)) and "inf" not in text)
