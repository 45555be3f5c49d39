"""Regret against the Bayes rule from held-out rows whose inputs repeat."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Ints
from bridgecontract.base.rounding import round_up
from bridgecontract.bounds.excess.cells import cell_gains
from bridgecontract.heldout.guards.training import columns_of
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.catalog import outcomes_of
from bridgecontract.metrics.targets import CostMatrix, Costs, ErrorRate, TargetLoss
from bridgecontract.records.decision import MAX_NAMES, Decision
from bridgecontract.records.evidence.approximation import RepeatedInputs

# With fewer rows to a distinct input, the best rule on the sample mostly recalls single labels.
ROWS_PER_CELL = 4
_MAX_DENSE_ENTRIES = 10**8
_Tabled = ErrorRate | Costs | CostMatrix


def inputs_repeat(inputs: Any, decision: Decision) -> bool:
    """Whether rows like these would give the evidence."""
    rows = inputs.shape[0] if hasattr(inputs, "shape") else len(inputs)
    return isinstance(decision.target, _Tabled) and _cells_of(inputs, rows=rows) is not None


def repeated_inputs(inputs: Any, scored: Scored, decision: Decision) -> RepeatedInputs | None:
    """The evidence, or None where inputs rarely repeat or the loss has no table."""
    target: TargetLoss = decision.target
    counts = scored.batch.counts
    rows = len(scored.batch) if counts is None else int(counts.sum())
    cells = _cells_of(inputs, rows=rows) if isinstance(target, _Tabled) else None
    if cells is None:
        return None
    keys = {"cell": cells, "label": scored.labels, "action": scored.read("actions")}
    alike = Tally.of(keys, counts).merged()
    labels, actions = alike.column("label"), np.arange(len(decision.class_names))
    advantages = target.losses(labels, alike.column("action"))[:, None] - target.losses(
        labels[:, None], actions
    )
    width = outcomes_of(decision, "regret").high
    gains = cell_gains(alike.column("cell"), advantages / width, alike.rows)
    return RepeatedInputs(n=rows, cells=int(cells.max()) + 1, gains=tuple(map(round_up, gains)))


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
