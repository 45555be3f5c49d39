"""Rows of text under a header, as in a CSV file or a sheet."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bridgecontract.base.errors import InputError
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.cells import may_have_blanks
from bridgecontract.heldout.source import Column

logger = logging.getLogger("bridgecontract")


def without_empty_rows(blocks: Iterable[Block], columns: Sequence[Column]) -> Iterator[Block]:
    """Leave out rows with nothing in any column. In a lone column, only those at the end."""
    if all(column.may_be_blank for column in columns):
        yield from blocks
        return
    skipped, first, has_gap = 0, "", False
    for block in blocks:
        assert block.whole_rows is not None
        empty = _empty_rows(block.whole_rows)
        if (filled := len(block) - len(empty)) > 0:
            has_gap |= skipped > 0 or bool(np.any(empty < filled))
        if len(empty):
            skipped, first = skipped + len(empty), first or block.where(empty[0])
        if has_gap and block.whole_rows.num_columns == 1:
            raise InputError(f"{first}, column {columns[0].heading!r}: the cell is empty")
        yield block.take(np.delete(np.arange(len(block)), empty)) if len(empty) else block
    if has_gap:
        logger.warning(
            "%s: skipped this row and any other that is empty, %d in all", first, skipped
        )


def _empty_rows(batch: pa.RecordBatch) -> np.ndarray:
    if not all(map(may_have_blanks, batch.columns)):
        return np.empty(0, np.intp)
    rows = None
    for text in batch.columns:
        cells = text if rows is None else text.take(rows)
        is_empty = pc.or_(pc.equal(pc.binary_length(cells), 0), pc.ascii_is_space(cells))
        found = pc.indices_nonzero(is_empty).to_numpy().astype(np.intp)
        rows = found if rows is None else rows[found]
        if not len(rows):
            break
    return np.asarray(rows)
