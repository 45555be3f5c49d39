"""A mean bounded from held-out rows of which some have no label, whatever those labels are.

Each bound used here holds on an event about the rows with all their true labels, and can only rise
when a row's value does. So on that same event it holds for a filling that is at least as high on
every row. Nothing is assumed about which rows lack a label: they may be picked by their labels.
Whoever picks them must not also pick the event, so no choice of bound depends on what is missing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.withheld import Side
from bridgecontract.bounds.shift.balls import is_single_law
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.shift import PopulationSet, SubgroupMix
from bridgecontract.records.evidence.unlabeled import AT_BEST, UNLABELED, HeldOutRange
from bridgecontract.records.topic import Topic
from bridgecontract.rules import derive
from bridgecontract.rules.across import Across, Groups
from bridgecontract.rules.context import Context
from bridgecontract.rules.held_out import MeanRows, mean_links
from bridgecontract.rules.links import Link, Reading, Term, Withdrawn
from bridgecontract.rules.populations import ball_of
from bridgecontract.rules.strata import Key, Strata

_ADVICE = "Label the rows that have no label."


@derive.register
def _held_out_range(evidence: HeldOutRange, context: Context) -> list[Link]:
    first = evidence.highest[0].replace(ratio_bound=None)
    return mean_links(first, context, partial(_Fillings, evidence), _RangeRows)


class _Fillings(Strata):
    """The same rows, filled in one way for each side."""

    def __init__(
        self, evidence: HeldOutRange, first: HeldOutMean, decision: Decision, topic: Topic
    ) -> None:
        super().__init__(first, decision, topic)
        highest = [Strata(each, decision, topic) for each in evidence.highest]
        lowest = [Strata(each, decision, topic) for each in evidence.lowest or ()]
        self.each, self.may_not_count = highest + lowest, bool(evidence.may_not_count)
        self._by_side = {"upper": highest, "lower": lowest or highest}

    def cases(self, keys: Sequence[Key], side: Side, *, alone: bool = False) -> list[list[Sample]]:
        return [
            [replace(part, one_sided=True) for part in case]
            for filling in self._by_side[side]
            for case in filling.cases(keys, side, alone=alone)
        ]


@dataclass(frozen=True)
class _RangeRows(MeanRows):
    """It has an estimate only where the missing labels could not change that."""

    strata: _Fillings

    def read(self, upper: float) -> Reading:
        reading = super().read(upper)
        if self.estimate is not None or len(self.strata.each) == 1:
            return reading
        if not self._ranges:
            return _in_one_term(reading)
        best, worst = map(max, zip(*self._ranges, strict=True))
        seen, sampling = reading.terms
        terms = (
            replace(seen, name=AT_BEST, value=best, amount=best),
            Term(UNLABELED, seen.place, worst - best, seen.loss, worst - best, _ADVICE),
            replace(sampling, value=upper - worst, amount=upper - worst),
        )
        return replace(reading, terms=terms)

    def read_under(self, populations: PopulationSet) -> Reading:
        self._require_carried(populations, in_a_group=bool(self.query.claim.groups))
        return super().read_under(populations)

    def is_within(self, limit: float, group: str, populations: PopulationSet) -> bool:
        is_carried = self._is_carried(populations, in_a_group=True)
        return is_carried and super().is_within(limit, group, populations)

    def across(self) -> Across:
        return _RangeAcross(
            self.context, self.query, self.groups_under, self.evidence.selected_from
        )

    def groups_under(self, populations: PopulationSet | None) -> Groups:
        """A gap takes one group at its highest and another at its lowest: bound them apart."""
        if populations is not None:
            self._require_carried(populations, in_a_group=True)
        groups, sign = (
            super().groups_under(populations),
            1 if self.query.claim.side == "upper" else -1,
        )
        figures = {}
        for name, figure in groups.figures.items():
            seen = _settled(replace(self, populations=None)._range(name))
            figures[name] = replace(figure, estimate=seen and sign * seen)
        apart = Groups(figures, method=groups.method, vary=groups.vary)
        if self.context.span.topic.outcomes(self.context.decision).conditional:
            return apart
        return replace(apart, samples=lambda side: None if side == "both" else groups.samples(side))

    @cached_property
    def _estimates(self) -> list[float]:
        settled = list(map(_settled, self._ranges))
        return [] if None in settled else [each for each in settled if each is not None]

    @cached_property
    def _ranges(self) -> list[tuple[float, float]]:
        """One for each group, or none if any group has none."""
        groups = list(dict.fromkeys(self.query.claim.groups))
        ranges = [self._range(group) for group in groups] if groups else [self._range(None)]
        return [] if None in ranges else [each for each in ranges if each is not None]

    def _range(self, group: str | None) -> tuple[float, float] | None:
        views = (
            MeanRows(self.context, self.evidence, filling, self.query, self.populations)
            for filling in self.strata.each
        )
        seen = [view._mean(group).estimate() for view in views]
        known = [each for each in seen if each is not None]
        return (min(known), max(known)) if len(known) == len(seen) else None

    def _is_carried(self, populations: PopulationSet, *, in_a_group: bool) -> bool:
        """A shift leans on the share of rows that a rate counts, for which no filling is worst."""
        if isinstance(populations, SubgroupMix):
            return in_a_group or not self.strata.may_not_count
        ball = ball_of(populations)
        return not self.strata.may_not_count or ball is None or is_single_law(ball)

    def _require_carried(self, populations: PopulationSet, *, in_a_group: bool) -> None:
        if not self._is_carried(populations, in_a_group=in_a_group):
            raise Withdrawn(
                "labels-needed",
                f"Which rows the {self.context.span.topic.metric.noun} counts depends on the "
                "missing labels, so it is not bounded under this shift.",
                "Label every row, or claim a mean over all rows, such as the risk.",
            )


class _RangeAcross(Across):
    @cached_property
    def reading(self) -> Reading:
        reading = super().reading
        return _in_one_term(reading) if self.estimate is None else reading


def _settled(ends: tuple[float, float] | None) -> float | None:
    return ends[0] if ends and math.isclose(*ends, rel_tol=1e-12) else None


def _in_one_term(reading: Reading) -> Reading:
    """For a bound whose parts the missing labels could change."""
    first, upper = reading.terms[0], reading.upper
    advice = "Label more rows, starting with those that have no label."
    whole = Term("measurement", first.place, upper, first.loss, upper, advice)
    return replace(reading, terms=(whole,))
