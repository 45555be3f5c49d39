"""Measuring a mean on rows that may have no label, by trying every label that each could have.

A rate is at most t exactly when the sum of value − t over the rows that it counts is at most 0. So
at a given t each row has a worst label of its own: that of its greatest value if this is above t,
and otherwise one that leaves it out. A rate's values are whole numbers, so a t halfway between
each two of them gives every filling that can be the worst.
"""

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from bridgecontract.base.arrays import Bools, Floats
from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.combinations import BY_KEYWORD
from bridgecontract.heldout.counting import Parts, parts_of
from bridgecontract.heldout.measures.means import MeanMeasure
from bridgecontract.heldout.request import Request
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.stored.privacy import with_safe_sums
from bridgecontract.metrics.metric import Difference, Mean, Outcomes, ScoredRows
from bridgecontract.metrics.targets import (
    AbsoluteError,
    BoundedLoss,
    Pinball,
    RangedLoss,
    Reads,
    Score,
    SquaredError,
    TargetLoss,
)
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.unlabeled import HeldOutRange

MOST_CLASSES, MOST_CLASSES_WITH_COLUMNS = 2000, 200
"""The metric is computed once for each class that a row could have, perhaps from a matrix."""

_EXTREME_AT_A_CORNER = (AbsoluteError, SquaredError, Pinball, BoundedLoss, Score)
"""Such a loss, and the difference of two, is extreme at an end of the range or at a prediction."""


class Extremes(NamedTuple):
    """What each row can add to a metric. The ends are NaN for a row that never counts."""

    least: Floats
    greatest: Floats
    may_not_count: Bools
    """Whether it counts under one label and not under another."""

    @property
    def in_doubt(self) -> Bools:
        return (self.least < self.greatest) | self.may_not_count


def extremes_of(metric: Mean, rows: Scored) -> Extremes:
    def found() -> Extremes:
        cases = (metric.values(each, rows.request.target) for each in _completed(rows, metric))
        least = greatest = next(cases)
        left_out = np.isnan(least)
        for values in cases:
            least, greatest = np.fmin(least, values), np.fmax(greatest, values)
            left_out |= np.isnan(values)
        return Extremes(least, greatest, left_out & ~np.isnan(least))

    return rows.remembered((Extremes, metric), found)


def _completed(rows: Scored, metric: Mean) -> Iterator[Scored]:
    """The rows with their blanks filled in, in each way that can be some row's best or worst."""
    batch, target = rows.batch, rows.request.target
    if not any(blank.any() for blank in batch.blanks):
        yield rows
    elif not isinstance(target, RangedLoss):
        classes, is_slow = len(rows.class_names), metric.reads(target) == "probabilities"
        most = MOST_CLASSES_WITH_COLUMNS if is_slow else MOST_CLASSES
        require(
            classes <= most,
            f"missing_labels= can try up to {most:,} classes on a row for the {metric.noun}, but "
            f"there are {classes:,}. Compute each row's loss, and call certify_losses",
        )
        for label in range(classes):
            yield rows.with_labels(np.where(batch.blanks[0], label, rows.labels.astype(np.intp)))
    elif batch.labels is not None:
        for value in (target.low, target.high, *batch.outputs):
            yield rows.with_labels(np.where(batch.blanks[0], cast(Floats, value), rows.labels))
    else:
        for ends in itertools.product((target.low, target.high), repeat=len(batch.outputs)):
            outputs = tuple(map(np.where, batch.blanks, ends, cast(Floats, batch.outputs)))
            yield Scored(replace(batch, outputs=outputs), rows.plan, rows.request)


@dataclass(frozen=True, kw_only=True)
class _Filling(Mean):
    """A mean whose unlabeled rows take it as high as they can past `cut`, or as low."""

    of: Mean
    is_highest: bool
    cut: float

    def reads(self, target: TargetLoss) -> Reads:
        return self.of.reads(target)

    def is_discrete(self, target: TargetLoss) -> bool:
        return self.of.is_discrete(target)

    def outcomes(self, decision: Decision, label: str | None = None) -> Outcomes:
        return self.of.outcomes(decision, label)

    def values(self, rows: ScoredRows, target: TargetLoss) -> Floats:
        least, greatest, may_not_count = extremes_of(self.of, cast(Scored, rows))
        values = greatest if self.is_highest else least
        if not np.isin(values[may_not_count], (-1, 0, 1) if _is_signed(self.of) else (0, 1)).all():
            raise _refusal(self.noun)
        would_help = values < self.cut if self.is_highest else values > self.cut
        return np.where(may_not_count & would_help, np.nan, values)


@dataclass(frozen=True)
class RangeMeasure:
    """The measure of a mean, taken on each filling."""

    metric: Mean

    def count(self, rows: Scored) -> Parts:
        batch, extremes = rows.batch, extremes_of(self.metric, rows)
        marked = {
            "unlabeled": np.any(batch.blanks, axis=0),
            "in_doubt": extremes.in_doubt,
            "may_not_count": extremes.may_not_count,
        }
        parts: dict[Hashable, Any] = {
            (self, name): int(mask.sum() if batch.counts is None else batch.counts[mask].sum())
            for name, mask in marked.items()
        }
        fillings = [*self._fillings(is_highest=True), *self._fillings(is_highest=False)]
        return {**parts, **parts_of(rows, fillings)}

    def evidence(self, census: Census, **fields: Any) -> HeldOutRange:
        counted, rows = census.counted, fields.pop("rows")
        may_not_count, in_doubt = counted[self, "may_not_count"] > 0, counted[self, "in_doubt"]

        def stored(*, is_highest: bool) -> list[Any]:
            fillings = self._fillings(is_highest=is_highest)[: None if may_not_count else 1]
            found = (each.evidence(census, **fields) for each in fillings)
            return [each.replace(observed=None, ratio_bound=None) for each in found]

        highest = stored(is_highest=True)
        fillings = with_safe_sums([*highest, *(stored(is_highest=False) if in_doubt else ())])
        return HeldOutRange(
            of_listed_classes=bool(census.class_names and counted[self, "unlabeled"]) or None,
            unlabeled=counted[self, "unlabeled"],
            in_doubt=in_doubt,
            may_not_count=may_not_count or None,
            highest=fillings[: len(highest)],
            lowest=fillings[len(highest) :] or None,
            rows=rows,
        )

    def _fillings(self, *, is_highest: bool) -> list[MeanMeasure]:
        metric = self.metric
        fillings = (
            _Filling(metric.noun, of=metric, is_highest=is_highest, cut=cut)
            for cut in ((0.5, -0.5) if _is_signed(metric) else (0.5,))
        )
        return list(map(MeanMeasure, fillings))


def require_searchable(request: Request) -> None:
    """Refuse a loss whose best and worst labels `_completed` might not try."""
    for target in (request.target, *(claim.target for claim in request.claims)):
        if target and not (target.has_classes or type(target) in _EXTREME_AT_A_CORNER):
            raise _refusal(target.description)


def _is_signed(metric: Mean) -> bool:
    return isinstance(metric, Difference)


def _refusal(noun: str) -> InputError:
    return BY_KEYWORD["missing_labels"].refusal(f"the {noun}", "Claim another metric")
