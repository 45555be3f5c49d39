"""A comparison that any model would win: with the wrong column, or on the wrong rows."""

import math
from typing import Any

import numpy as np

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import MAX_MAGNITUDE
from bridgecontract.heldout.counting import Counted, Parts
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.metric import COMPARATOR, MODEL
from bridgecontract.metrics.targets import Reads
from bridgecontract.metrics.targets.hedged import ABSTAINED
from bridgecontract.records.decision import Threshold

_SAMPLED_ROWS = 2**14
_SIGMAS = 5
_FEW_ROWS = 30
_LEAST_CORRELATION = -0.2


class ComparatorGuard:
    """It sees how the comparator's output goes with the labels."""

    def count(self, rows: Scored) -> Parts:
        if len(rows.plan.actors) == 1 or rows.labels is None:
            return {}
        parts = dict(self._against_labels(rows))
        if rows.request.target.reads == "actions":
            agree = rows.read("actions", MODEL) == rows.read("actions", COMPARATOR)
            parts["agreement"] = np.array([np.count_nonzero(agree), len(agree)])
        return parts

    def _against_labels(self, rows: Scored) -> Parts:
        classes, counts = rows.plan.classes, rows.batch.counts
        some = slice(None, None, (len(rows.batch) // _SAMPLED_ROWS) | 1)
        labels, counts = rows.labels[some], None if counts is None else counts[some]
        reads = rows.request.target.reads
        said, is_single = _as_points(rows.read(reads, COMPARATOR)[some], reads)
        if rows.batch.blanks:  # It may well be right on every row that has no label.
            labels = np.where(rows.batch.blanks[0][some], said, labels)
        if not is_single.any():
            return {}
        said, labels = said[is_single], labels[is_single]
        counts = None if counts is None else counts[is_single]
        if classes and len(classes.names) > 2:
            return {"comparator": Tally.of({"label": labels, "said": said}, counts)}
        if classes and isinstance(rows.plan.actors[COMPARATOR].rule, Threshold):
            said = rows.read("scores", COMPARATOR)[some]
        x, y = said.astype(np.float64), labels.astype(np.float64)
        terms = np.stack([np.ones(len(x)), x, y])
        return {"comparator": (terms if counts is None else terms * counts) @ terms.T}

    def check(self, counted: Counted) -> None:
        found = counted.parts.get("comparator")
        if found is None:
            return
        is_binary = counted.plan.classes is not None
        require(
            not (_disagrees(found) if isinstance(found, Tally) else _opposes(found, is_binary)),
            "the comparator is far worse than chance, so any model would beat it. Is it the score "
            "of the other class, or are its classes in another order? If it really is that bad, "
            "compare with a constant instead",
        )
        agreeing, rows = counted.parts.get("agreement", (1, 0))
        require(
            agreeing or rows < _FEW_ROWS,
            "the two models disagree on every row. If those are only the rows that were labeled, "
            'pass all the others too, with no label and missing_labels="worst-case"',
        )


def _as_points(said: Any, reads: Reads) -> tuple[Any, Any]:
    """One class or number for each row, and the rows on which that is what was said."""
    if reads == "intervals":
        return said[:, 0], abs(said[:, 0]) <= MAX_MAGNITUDE
    if reads == "sets":
        return said.argmax(axis=1), said.sum(axis=1) == 1
    points = said.argmax(axis=1) if said.ndim == 2 else said
    return points, points != ABSTAINED if reads == "answers" else np.ones(len(said), bool)


def _opposes(moments: np.typing.NDArray[np.float64], is_binary: bool) -> bool:
    rows, means = moments[0, 0], moments[0, 1:] / max(1, moments[0, 0])
    (ours, shared), (_, labels) = moments[1:, 1:] / max(1, rows) - np.outer(means, means)
    if not min(ours / (means[0] ** 2 or 1), labels / (means[1] ** 2 or 1)) > 1e-9:
        return False
    correlation = shared / math.sqrt(ours * labels)
    # A rare class caps the correlation, however well the two classes are told apart.
    least = _LEAST_CORRELATION * (2 * math.sqrt(labels) if is_binary else 1)
    return bool(correlation < min(least, -_SIGMAS / math.sqrt(rows)))


def _disagrees(pairs: Tally) -> bool:
    labels, said, rows = pairs.column("label"), pairs.column("said"), pairs.rows
    size = int(max(labels.max(), said.max())) + 1
    by_chance = np.bincount(labels, rows, size) @ np.bincount(said, rows, size) / rows.sum()
    right = rows[labels == said].sum()
    return bool(right < min(by_chance / 2, by_chance - _SIGMAS * math.sqrt(by_chance)))
