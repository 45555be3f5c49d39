"""A threshold that these very rows chose, so that they cannot also certify it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Ints
from bridgecontract.base.errors import require
from bridgecontract.heldout.counting import Counted, Parts
from bridgecontract.heldout.guards.ties import ties_of
from bridgecontract.heldout.hedged_outputs import likeliest
from bridgecontract.heldout.keys import mixed, number_hashes, total_hash
from bridgecontract.heldout.scored import Scored
from bridgecontract.records.decision import Threshold

_TYPED_DIGITS = 5
_RARE_TIES = 0.01
"""A threshold from other rows equals one of these scores about as often as two of these tie."""


class ChosenThreshold(float):
    """A float, with the fingerprint of the rows on which `select_threshold` chose it."""

    fingerprint: int


def fingerprint_of(labels: NDArray[Any], scores: NDArray[Any], counts: Ints | None) -> int:
    return total_hash(
        mixed(number_hashes(scores) + labels.astype(np.uint64) + np.uint64(1)), counts
    )


class ThresholdGuard:
    """It knows a result of `select_threshold`, and any threshold that is one of the scores."""

    def count(self, rows: Scored) -> Parts:
        parts = {}
        for model, actor in enumerate(rows.plan.actors):
            given = actor.scorer.threshold
            if given is None or not isinstance(actor.rule, Threshold):
                continue
            scores = rows.read("scores", model)
            if isinstance(given, ChosenThreshold):
                parts["fingerprint", model] = fingerprint_of(rows.labels, scores, rows.batch.counts)
            if model == 0 and not _is_typed(given):
                parts["at the threshold", model] = int(np.count_nonzero(scores == float(given)))
        below = getattr(rows.request.target, "below", None)
        if below is not None and not _is_typed(below):
            chance = likeliest(rows.read("probabilities"))[1]
            before = (np.nextafter(kind(below), kind(0)) for kind in (np.float32, np.float64))
            parts["at the confidence", 0] = int(np.isin(chance, [below, *before]).sum())
        return dict(parts.items())

    def check(self, counted: Counted) -> None:
        for model, scorer in enumerate(counted.request.scorers):
            fingerprint = counted.parts.get(("fingerprint", model))
            require(
                fingerprint is None
                or fingerprint % 2**64 != getattr(scorer.threshold, "fingerprint", None),
                "these rows chose the threshold, so a bound from them would be too optimistic. "
                "Certify on other rows. The limits given to select_threshold already hold, as its "
                "result states",
            )
        below = getattr(counted.request.target, "below", None)
        if 1 in (counted.parts.get((f"at the {name}", 0)) for name in ("threshold", "confidence")):
            repeats, threshold = ties_of(counted)[1], below or counted.request.scorers[0].threshold
            require(
                repeats[repeats > 1].sum() > _RARE_TIES * repeats.sum(),
                f"the threshold {float(threshold or 0)!r} is the score "
                "of one of these rows, so they seem to have chosen it, and a bound from them would "
                "be too optimistic. Choose it on other rows, or with select_threshold",
            )


def _is_typed(threshold: float) -> bool:
    """Whether it is a short decimal, in double or in single precision."""
    short = float(f"{threshold:.{_TYPED_DIGITS}g}")
    with np.errstate(over="ignore"):
        return float(threshold) in (short, float(np.float32(short)))
