"""A threshold that these very rows chose, so that they cannot also certify it."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.heldout.counting import Counted, Parts
from bridgecontract.heldout.guards.ties import ties_of
from bridgecontract.heldout.hedged_outputs import likeliest
from bridgecontract.heldout.keys import mixed, number_hashes, total_hash
from bridgecontract.heldout.scored import Scored
from bridgecontract.records.decision import Threshold

_NEIGHBORS = "neighbors of the threshold"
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
    """It knows a result of `select_threshold`, and any threshold that the scores spell out."""

    def count(self, rows: Scored) -> Parts:
        parts: dict[Hashable, Any] = {}
        for model, actor in enumerate(rows.plan.actors):
            given = actor.scorer.threshold
            if given is None or not isinstance(actor.rule, Threshold):
                continue
            scores = rows.read("scores", model)
            if isinstance(given, ChosenThreshold):
                parts["fingerprint", model] = fingerprint_of(rows.labels, scores, rows.batch.counts)
            if model == 0 and not _is_typed(given):
                parts[_NEIGHBORS] = [_neighbors(scores, float(given))]
        below = getattr(rows.request.target, "below", None)
        if below is not None and not _is_typed(below):
            parts[_NEIGHBORS] = [_neighbors(likeliest(rows.read("probabilities"))[1], below)]
        return parts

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
        if _NEIGHBORS in counted.parts:
            thresholds, lower, upper = np.array(counted[_NEIGHBORS]).T
            threshold, repeats = float(thresholds[0]), ties_of(counted)[1]
            require(
                not _follows_from(threshold, lower.max(), upper.min())
                or repeats[repeats > 1].sum() > _RARE_TIES * repeats.sum(),
                f"the threshold {threshold!r} is the score of one of these rows, or lies exactly "
                "between two, so they seem to have chosen it, and a bound from them would be too "
                "optimistic. Choose it on other rows",
            )


def _neighbors(scores: Floats, threshold: float) -> tuple[float, float, float]:
    """It, the greatest score below it, and the least that is not."""
    is_below = scores < threshold
    lower, upper = np.where(is_below, scores, -np.inf), np.where(is_below, np.inf, scores)
    return threshold, lower.max(), upper.min()


def _follows_from(threshold: float, lower: float, upper: float) -> bool:
    """Whether a search over the scores would give it, in double or in single precision."""
    with np.errstate(over="ignore", invalid="ignore"):
        return any(
            threshold
            in (upper, float(kind((lower + upper) / 2)), float(np.nextafter(kind(lower), np.inf)))
            for kind in (np.float32, np.float64)
        )


def _is_typed(threshold: float) -> bool:
    """Whether it is a short decimal, in double or in single precision."""
    short = float(f"{threshold:.{_TYPED_DIGITS}g}")
    with np.errstate(over="ignore"):
        return float(threshold) in (short, float(np.float32(short)))
