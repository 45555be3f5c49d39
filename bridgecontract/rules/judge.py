"""The direct route for a mean gold score that a judge has sharpened."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean
from typing import Self

import numpy as np

from bridgecontract.base.rounding import split_delta
from bridgecontract.bounds.mean.binomial import rate_lower
from bridgecontract.bounds.mean.judged import corrected_range
from bridgecontract.bounds.mean.sample import Sample, require_sample
from bridgecontract.bounds.mean.summary import negated
from bridgecontract.bounds.shift.balls import Ball
from bridgecontract.bounds.shift.confidence import CONDITION_PARTS
from bridgecontract.bounds.shift.found_groups import delta_for_found_group
from bridgecontract.bounds.shift.regret import risk_under
from bridgecontract.bounds.strata.mixture import mixture_estimate, mixture_lower, mixture_upper
from bridgecontract.metrics.metric import Outcomes
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.judge import RANDOM_LABELS, HeldOutJudged, JudgedPart
from bridgecontract.records.evidence.shift import PopulationSet, SubgroupMix
from bridgecontract.rules import derive
from bridgecontract.rules.across import Groups
from bridgecontract.rules.context import Context
from bridgecontract.rules.direct import strata_mismatch
from bridgecontract.rules.figures import Figure, figure_of
from bridgecontract.rules.links import Link, Withdrawn
from bridgecontract.rules.populations import ball_of, shares_of
from bridgecontract.rules.statistics import StatisticView, statistic_links
from bridgecontract.rules.strata import sample_of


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
    return statistic_links(evidence, context, _JudgedView)


@figure_of.register
def _figure(evidence: HeldOutJudged, part: JudgedPart, claim: Claim, decision: Decision) -> Figure:
    outcomes = claim.topic.outcomes(decision)
    draws = _worst_of(list(map(Figure.of_mean, _samples(part, outcomes))))

    def within(value: float) -> float:
        return min(max(value, outcomes.low), outcomes.high)

    return Figure(
        None if draws.estimate is None else within(draws.estimate),
        lambda delta: within(draws.lower(delta=delta)),
        lambda delta: within(draws.upper(delta=delta)),
    )


def _worst_of(draws: list[Figure]) -> Figure:
    seen = [each.estimate for each in draws if each.estimate is not None]
    return Figure(
        fmean(seen) if seen else None,
        lambda delta: min(each.lower(delta=delta) for each in draws),
        lambda delta: max(each.upper(delta=delta) for each in draws),
    )


def _samples(part: JudgedPart | None, outcomes: Outcomes) -> list[Sample]:
    """One for each draw. With no part, nothing is known."""
    if part is None:
        return [Sample(np.zeros(0), np.zeros(0, np.int64), outcomes.low, outcomes.high)]
    samples = [
        sample_of(draw.corrected, *corrected_range(outcomes.low, outcomes.high, draw.weight))
        for draw in part.draws
    ]
    for sample in samples:
        require_sample(sample)
    return samples


@dataclass(frozen=True)
class _JudgedView(StatisticView):
    """Corrected values share only their mean with the gold ones, so a shift can use no more."""

    evidence: HeldOutJudged
    parts: dict[str | None, JudgedPart]  # type: ignore[assignment]

    def under(self, populations: PopulationSet) -> Self:
        moves = isinstance(populations, SubgroupMix) or ball_of(populations)
        if moves and not self.is_kept_by(populations):
            return replace(self, populations=populations)
        return super().under(populations)

    def groups_under(self, populations: PopulationSet | None) -> Groups:
        if populations and not self.is_kept_by(populations) and (ball := ball_of(populations)):
            figures = super().groups_under(None).figures.items()
            return Groups({name: self._ranging(f, name, ball) for name, f in figures}, vary=True)
        groups = super().groups_under(populations)
        cases = self._cases(groups.figures)
        return replace(groups, samples=lambda side: None if side == "both" else cases)

    @cached_property
    def _figures(self) -> dict[str | None, Figure]:
        if isinstance(self.populations, SubgroupMix):
            return {None: self._mixed(self.populations)}
        figures = {group: self._figure(group) for group in self.claim.groups or [None]}
        if not (ball := self.populations and ball_of(self.populations)):
            return figures
        return {g: self._in_ball(each, g, ball, self._unknown) for g, each in figures.items()}

    def _cases(self, groups: Iterable[str]) -> list[list[Sample]]:
        """The first draw of every group, then the second, and so on."""
        outcomes = self.claim.topic.outcomes(self.context.decision)
        draws = [_samples(self.parts.get(group), outcomes) for group in groups]
        turns = range(max(map(len, draws), default=0))
        return [[own[turn % len(own)] for own in draws] for turn in turns]

    def _mixed(self, mix: SubgroupMix) -> Figure:
        named = shares_of(mix, self.context.decision)
        if not self._groups or not named.keys() >= set(self._groups):
            raise strata_mismatch(list(named))
        shares = list(named.values())

        def figure(samples: list[Sample]) -> Figure:
            if self.claim.side == "lower":
                samples = list(map(negated, samples))
            return Figure(
                mixture_estimate(samples, shares),
                partial(mixture_lower, samples, shares),
                partial(mixture_upper, samples, shares),
            )

        return _worst_of(list(map(figure, self._cases(named))))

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
