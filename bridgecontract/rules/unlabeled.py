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
from typing import Self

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
from bridgecontract.rules.direct import all_or_none
from bridgecontract.rules.held_out import MeanView, mean_links
from bridgecontract.rules.links import Link, Reading, Term, Withdrawn
from bridgecontract.rules.populations import ball_of
from bridgecontract.rules.strata import Key, Strata

_ADVICE = "Label the rows that have no label."


@derive.register
def _held_out_range(evidence: HeldOutRange, context: Context) -> list[Link]:
    first = evidence.highest[0].replace(ratio_bound=None)
    return mean_links(first, context, partial(_Fillings, evidence), _RangeView)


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


class _RangeAcross(Across):
    @cached_property
    def reading(self) -> Reading:
        reading = super().reading
        return _in_one_term(reading) if self.estimate is None else reading


@dataclass(frozen=True)
class _RangeView(MeanView):
    """It has an estimate only where the missing labels could not change that."""

    strata: _Fillings
    across_of = _RangeAcross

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

    def under(self, populations: PopulationSet) -> Self:
        """A shift leans on the share of rows that a rate counts, for which no filling is worst."""
        if isinstance(populations, SubgroupMix):
            moves_the_share = not self.claim.is_by_group
        else:
            moves_the_share = (ball := ball_of(populations)) is not None and not is_single_law(ball)
        if self.strata.may_not_count and moves_the_share:
            raise Withdrawn(
                "labels-needed",
                f"Which rows the {self.context.span.topic.metric.noun} counts depends on the "
                "missing labels, so it is not bounded under this shift.",
                "Label every row, or claim a mean over all rows, such as the risk.",
            )
        return super().under(populations)

    def groups_under(self, populations: PopulationSet | None) -> Groups:
        """A gap takes one group at its highest and another at its lowest: bound them apart."""
        groups, sign = super().groups_under(populations), 1 if self.claim.side == "upper" else -1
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
        return all_or_none(map(_settled, self._ranges))

    @cached_property
    def _ranges(self) -> list[tuple[float, float]]:
        """One for each group, or none if any group has none."""
        return all_or_none(map(self._range, dict.fromkeys(self.claim.groups or [None])))

    def _range(self, group: str | None) -> tuple[float, float] | None:
        means = (replace(self.means, strata=filling).of(group) for filling in self.strata.each)
        seen = all_or_none(mean.estimate() for mean in means)
        return (min(seen), max(seen)) if seen else None


def _settled(ends: tuple[float, float] | None) -> float | None:
    return ends[0] if ends and math.isclose(*ends, rel_tol=1e-12) else None


def _in_one_term(reading: Reading) -> Reading:
    """For a bound whose parts the missing labels could change."""
    first, upper = reading.terms[0], reading.upper
    advice = "Label more rows, starting with those that have no label."
    whole = Term("measurement", first.place, upper, first.loss, upper, advice)
    return replace(reading, terms=(whole,))
