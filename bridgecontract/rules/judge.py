"""The direct route for a mean gold score that a judge has sharpened."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bridgecontract.base.rounding import split_delta
from bridgecontract.bounds.mean.binomial import rate_lower
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.judged import corrected_range
from bridgecontract.bounds.mean.sample import Sample, require_sample
from bridgecontract.bounds.mean.summary import negated, sample_mean
from bridgecontract.bounds.shift.balls import Ball
from bridgecontract.bounds.shift.confidence import CONDITION_PARTS
from bridgecontract.bounds.shift.found_groups import delta_for_found_group
from bridgecontract.bounds.shift.regret import risk_under
from bridgecontract.bounds.strata.mixture import mixture_estimate, mixture_lower, mixture_upper
from bridgecontract.metrics.metric import Mean, Outcomes
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.judge import RANDOM_LABELS, HeldOutJudged, JudgedPart
from bridgecontract.records.evidence.shift import PopulationSet, SubgroupMix
from bridgecontract.rules import derive
from bridgecontract.rules.across import Groups
from bridgecontract.rules.context import Context
from bridgecontract.rules.figures import Figure, figure_of
from bridgecontract.rules.links import Link, Reading, Withdrawn
from bridgecontract.rules.populations import ball_of, shares_of
from bridgecontract.rules.statistics import StatisticRows, statistic_links
from bridgecontract.rules.strata import remainders_of


@derive.register
def _held_out_judged(evidence: HeldOutJudged, context: Context) -> list[Link]:
    if context.span.quantity != "score":
        raise context.mismatch("quantity", "score")
    if evidence.labels_look_chosen:
        raise Withdrawn(
            "assumption-violated",
            f"The rows refute an assumption: {RANDOM_LABELS} The labeled rows differ from the "
            "rest, in the judge's scores or in their groups, by more than chance explains.",
            "Draw the rows to label at random from all of them, and give only those a gold score.",
        )
    return statistic_links(evidence, context, Mean, _JudgedRows)


@figure_of.register
def _figure(evidence: HeldOutJudged, part: JudgedPart, claim: Claim, decision: Decision) -> Figure:
    outcomes = claim.topic.outcomes(decision)
    sample = _sample(part, outcomes)

    def within(value: float) -> float:
        return min(max(value, outcomes.low), outcomes.high)

    mean = sample_mean(sample)
    return Figure(
        None if mean is None else within(mean),
        lambda delta: within(sample_lower(sample, delta=delta)),
        lambda delta: within(sample_upper(sample, delta=delta)),
    )


def _sample(part: JudgedPart | None, outcomes: Outcomes) -> Sample:
    """With no part, nothing is known."""
    if part is None:
        return Sample(np.zeros(0), np.zeros(0, np.int64), outcomes.low, outcomes.high)
    stored = part.corrected
    sample = Sample(
        np.array(stored.values, dtype=np.float64),
        np.array(stored.counts, dtype=np.int64),
        *corrected_range(outcomes.low, outcomes.high, part.weight),
        remainders=remainders_of(stored),
    )
    require_sample(sample)
    return sample


@dataclass(frozen=True)
class _JudgedRows(StatisticRows):
    """Corrected values share only their mean with the gold ones, so a shift can use no more."""

    evidence: HeldOutJudged
    parts: dict[str | None, JudgedPart]  # type: ignore[assignment]
    populations: PopulationSet | None = None

    def read_under(self, populations: PopulationSet) -> Reading:
        moves = isinstance(populations, SubgroupMix) or ball_of(populations)
        if not moves or self._is_kept_by(populations):
            return super().read_under(populations)
        return replace(self, populations=populations).reading

    def groups_under(self, populations: PopulationSet | None) -> Groups:
        if populations and not self._is_kept_by(populations) and (ball := ball_of(populations)):
            figures = super().groups_under(None).figures.items()
            return Groups({name: self._ranging(f, name, ball) for name, f in figures}, vary=True)
        groups = super().groups_under(populations)
        samples = [self._sample(name) for name in groups.figures]
        return replace(groups, samples=lambda side: None if side == "both" else [samples])

    @cached_property
    def _figures(self) -> dict[str | None, Figure]:
        if isinstance(self.populations, SubgroupMix):
            return {None: self._mixed(self.populations)}
        figures = {group: self._figure(group) for group in self.claim.groups or [None]}
        if not (ball := self.populations and ball_of(self.populations)):
            return figures
        return {g: self._in_ball(each, g, ball, self._unknown) for g, each in figures.items()}

    def _sample(self, group: str) -> Sample:
        return _sample(self.parts.get(group), self.claim.topic.outcomes(self.context.decision))

    def _mixed(self, mix: SubgroupMix) -> Figure:
        groups = {*self.parts, *(self.evidence.withheld or ())} - {None}
        named = shares_of(mix, self.context.decision)
        if not groups or not groups <= set(named):
            raise Withdrawn(
                "strata-mismatch",
                f"The shift gives shares to {list(named)[:10]}, but the held-out rows are not "
                "split into those groups alone.",
                "Certify again with this shift, giving every group a share.",
            )
        samples, shares = list(map(self._sample, named)), list(named.values())
        if self.claim.side == "lower":
            samples = list(map(negated, samples))
        return Figure(
            mixture_estimate(samples, shares),
            partial(mixture_lower, samples, shares),
            partial(mixture_upper, samples, shares),
        )

    def _ranging(self, figure: Figure, group: str, ball: Ball) -> Figure:
        """Bounds on a group's least and greatest value in the ball."""
        ends = self._turned(self._unknown)
        least = self._in_ball(figure.negated(), group, ball, ends.negated()).negated()
        return replace(
            figure, lower=least.lower, upper=self._in_ball(figure, group, ball, ends).upper
        )

    def _in_ball(self, figure: Figure, group: str | None, ball: Ball, ends: Figure) -> Figure:
        """Exact for scores of 0 and 1. A group leans on its share, as one that the rows showed."""
        if group not in self.parts:
            return figure
        low, high = ends.lower(delta=self.delta), ends.upper(delta=self.delta)
        units, n = self.parts[group].units, self.evidence.units
        worst = partial(risk_under, ball, low=low, high=high)

        def upper(delta: float) -> float:
            if group is None:
                return worst(bound=figure.upper(delta=delta))
            if not (level := delta_for_found_group(units, n=n, delta=delta)):
                return high
            part = split_delta(level, CONDITION_PARTS)
            bound = figure.upper(delta=part * (CONDITION_PARTS - 1))
            return worst(bound=bound, share=rate_lower(units, n=n, delta=part))

        seen = figure.estimate
        estimate = None if seen is None else worst(bound=seen, share=units / n)
        return Figure(estimate, figure.lower, upper)
