"""Regret against the Bayes rule from held-out rows whose inputs repeat."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Ints
from bridgecontract.base.rounding import round_up
from bridgecontract.bounds.excess.cells import cell_gains
from bridgecontract.heldout.counting import scored_whole
from bridgecontract.heldout.guards.training import columns_of
from bridgecontract.heldout.labels.repeated import Labels, codes_of_labels
from bridgecontract.heldout.readers.arrays import Arrays
from bridgecontract.heldout.request import Request
from bridgecontract.metrics.catalog import outcomes_of
from bridgecontract.records.decision import MAX_NAMES, Decision

# With fewer rows to a distinct input, the best rule on the sample mostly recalls single labels.
ROWS_PER_CELL = 4
_MAX_DENSE_ENTRIES = 10**8


def inputs_repeat(inputs: Any) -> bool:
    """Whether rows like these would give the evidence."""
    rows = inputs.shape[0] if hasattr(inputs, "shape") else len(inputs)
    return _cells_of(inputs, rows=rows) is not None


def repeated_inputs(
    inputs: Any, source: Arrays, request: Request, decision: Decision
) -> dict[str, Any]:
    """The fields that they add to `BayesRegret`: none where inputs rarely repeat."""
    scored = scored_whole(source.whole, request)
    counts = scored.batch.counts
    cells = _cells_of(inputs, rows=source.rows if counts is None else int(counts.sum()))
    if cells is None:
        return {}
    codes, actions, kinds = codes_of_labels(scored), scored.read("actions"), cells
    for column in (actions, *np.sort(codes, axis=0) + 1):
        keys = kinds * (len(decision.class_names) + 1) + column
        _, alike, kinds = np.unique(keys, return_index=True, return_inverse=True)
    labels, width = Labels(codes[:, alike], decision.target), outcomes_of(decision, "regret").high
    own = labels.mean_loss(actions[alike])
    others = [labels.mean_loss(action) for action in range(len(decision.class_names))]
    advantages = ((own - np.array(others)).T / width).clip(-1, 1)
    gains = cell_gains(cells[alike], advantages, np.bincount(kinds, counts).astype(np.int64))
    return {"cells": int(cells.max()) + 1, "gains": tuple(map(round_up, gains))}


def _cells_of(inputs: Any, *, rows: int) -> Ints | None:
    """A number for each row, shared only by rows with equal inputs. None if those are too few."""
    limit = min(MAX_NAMES, rows // ROWS_PER_CELL)
    if hasattr(inputs, "toarray"):
        if np.prod(inputs.shape) > _MAX_DENSE_ENTRIES:
            return None
        inputs = inputs.toarray()
    cells = np.zeros(1, dtype=np.int64)
    for block in columns_of(inputs):
        for column in block.reshape(len(block), -1).T:
            distinct, cells = np.unique(cells * len(column) + _codes(column), return_inverse=True)
            if len(distinct) > limit:
                return None
    return cells


def _codes(column: NDArray[Any]) -> Ints:
    if column.dtype.kind != "O":
        return np.unique(column, return_inverse=True)[1]
    seen: dict[Hashable, int] = {}
    keys = (
        (type(value), value) if isinstance(value, Hashable) else row
        for row, value in enumerate(column)
    )
    return np.array([seen.setdefault(key, len(seen)) for key in keys])
