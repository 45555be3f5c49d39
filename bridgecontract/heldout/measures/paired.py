"""Measuring the difference of two models' RMSE, or of their error among answered rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.measures.by_group import cells_by_group, claims_on, stored_fields
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.stored.privacy import stratum_of
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.hedging import AnsweredErrorDifference
from bridgecontract.metrics.metric import COMPARATOR, MODEL, AsComparator
from bridgecontract.metrics.regression import RootDifference
from bridgecontract.metrics.targets import TargetLoss
from bridgecontract.metrics.targets.hedged import ABSTAINED
from bridgecontract.records.evidence.held_out import Stratum
from bridgecontract.records.evidence.paired import (
    AnswersPart,
    HeldOutAnswers,
    HeldOutSquares,
    SquaresPart,
)

_BITS = 24
"""Squares are counted in steps this much finer than their range, which caps the tally's size."""


@dataclass(frozen=True)
class SquaresMeasure:
    """The comparator's squared errors, and what the model's add to them."""

    metric: RootDifference

    def count(self, rows: Scored) -> Parts:
        target, batch, square = rows.request.target, rows.batch, self.metric.of.values
        ours, theirs, step = (
            square(rows, target),
            square(AsComparator(rows), target),
            self._step(target),
        )
        return {
            (self, name): Tally.of(
                {"group": batch.groups, "steps": np.rint(values / step).astype(np.int32)},
                batch.counts,
            )
            for name, values in (("differences", ours - theirs), ("comparator", theirs))
        }

    def evidence(self, census: Census, **fields: Any) -> HeldOutSquares:
        target = census.decision.target
        largest, step = self.metric.of.largest(target), self._step(target)
        differences, comparator = (
            dict(cells_by_group(census.counted[self, name], census))
            for name in ("differences", "comparator")
        )

        def stored(cells: Tally, low: float) -> Stratum:
            values = (cells.column("steps") * step).clip(low, largest)
            return stratum_of(summarize(values, low=low, high=largest, counts=cells.rows))

        def part_of(group: str | None) -> SquaresPart | None:
            if group not in differences:
                return None
            return SquaresPart(
                group=group,
                differences=stored(differences[group], -largest),
                comparator=stored(comparator[group], 0.0),
            )

        claims = claims_on(census.counted.request, self.metric)
        return HeldOutSquares(precision=step, **stored_fields(census, claims, part_of, **fields))

    def _step(self, target: TargetLoss) -> float:
        return math.ldexp(1.0, math.frexp(self.metric.of.largest(target))[1] - _BITS)


@dataclass(frozen=True)
class AnswersMeasure:
    """Whether each of the two models abstained, was right or was wrong."""

    metric: AnsweredErrorDifference

    def count(self, rows: Scored) -> Parts:
        ours, theirs = (
            np.where(answers == ABSTAINED, 0, 1 + (answers != rows.labels))
            for answers in (rows.read("answers", model) for model in (MODEL, COMPARATOR))
        )
        keys = {"group": rows.batch.groups, "cell": 3 * ours + theirs}
        return {self: Tally.of(keys, rows.batch.counts)}

    def evidence(self, census: Census, **fields: Any) -> HeldOutAnswers:
        parts = dict(cells_by_group(census.counted[self], census))

        def part_of(group: str | None) -> AnswersPart | None:
            if (cells := parts.get(group)) is None:
                return None
            counts = np.bincount(cells.column("cell"), cells.rows, 9).astype(np.int64)
            return AnswersPart(group=group, counts=counts.tolist())

        claims = claims_on(request := census.counted.request, self.metric)
        if census.groups and ("limit" in census.options or not census.options.get("claims")):
            # It is then the headline, which is claimed in every group.
            claims.append(request.claims[0].replace(worst_of=census.groups))
        return HeldOutAnswers(**stored_fields(census, claims, part_of, **fields))
