"""The direct route for metrics that are no mean: their groups, and the shifts that keep them."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

from bridgecontract.base.errors import require
from bridgecontract.bounds.shift.balls import is_single_law
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, METRICS
from bridgecontract.records.claims import Claim
from bridgecontract.records.evidence import statistics as stored
from bridgecontract.records.evidence.held_out import ALL_GROUPS
from bridgecontract.records.evidence.shift import LabelShift, NoShift, PopulationSet, SubgroupMix
from bridgecontract.rules import derive
from bridgecontract.rules.across import Across, Groups
from bridgecontract.rules.context import Context
from bridgecontract.rules.direct import (
    DirectView,
    all_or_none,
    direct_link,
    group_not_measured,
    not_carried,
    per_candidate,
)
from bridgecontract.rules.figures import Figure, figure_of
from bridgecontract.rules.links import Link, Query, Reading, Withdrawn
from bridgecontract.rules.populations import ball_of


@derive.register
def _held_out_statistic(evidence: stored.HeldOutStatistic, context: Context) -> list[Link]:
    return statistic_links(evidence, context, StatisticView)


def statistic_links(
    evidence: stored.HeldOutStatistic, context: Context, view_of: "type[StatisticView]"
) -> list[Link]:
    """The links of stored parts, as `view_of` reads them."""
    if not isinstance(metric := context.span.topic.metric, evidence.measures):
        names = [name for name, each in METRICS.items() if isinstance(each, evidence.measures)]
        raise context.mismatch("quantity", " or ".join(names) or "one that this rule compares")
    if context.span.comparator in (BAYES, BEST_IN_CLASS):
        raise context.mismatch("comparator", "a frozen model's name, or null")
    context.expect_plain_unit(metric.unit(context.decision.target))
    if evidence.dependent_on:
        raise Withdrawn(
            "plain-rows-needed",
            f"The {metric.noun} has no bound for rows with {evidence.dependent_on}.",
            "Claim a rate or a loss instead, or certify it on a plain sample of independent rows, "
            "such as one row drawn at random from each cluster.",
        )
    parts = {part.group: part for part in evidence.parts}

    @cache  # A page asks about dozens of shifts, and those that are carried change nothing.
    def read(claim: Claim, row_factor: float) -> Reading:
        query = Query(context.contract, claim, lambda: None, row_factor)
        view = view_of(context, query, evidence, parts)
        if not claim.across:
            return view.reading
        across = Across(context, query, view.groups_under, evidence.selected_from, view.is_kept_by)
        return across.reading

    def overall() -> float:
        return read(Claim.about(context.span.topic, at_most=1), 1.0).upper

    return [direct_link(context, lambda query: read(query.claim, query.row_factor), overall)]


@dataclass(frozen=True)
class StatisticView(DirectView):
    """The worst of a claim's groups, each of which has a `Figure` of its own."""

    evidence: stored.HeldOutStatistic
    parts: dict[str | None, stored.Part]

    @cached_property
    def reading(self) -> Reading:
        claim, seen = self.claim, self.estimate or 0.0
        uppers = {group: self._upper(figure) for group, figure in self._figures.items()}
        worst = next((group for group, f in self._figures.items() if f.estimate == seen), None)
        return self._reading(
            max(uppers.values()),
            event=(claim.bands, claim.side, claim.groups, self.delta),
            delta=self.delta,
            improve="Improve the model.",
            worst=worst if claim.worst_of else None,
            bounding=max(uppers, key=uppers.__getitem__) if claim.worst_of else None,
        )

    @cached_property
    def delta(self) -> float:
        return self._delta_among(self.evidence.group_claims or len(self._groups))

    @cached_property
    def estimate(self) -> float | None:
        return max(all_or_none(figure.estimate for figure in self._figures.values()), default=None)

    def lower(self) -> float:
        figures = self._figures.values()
        delta = self._delta_to_refute(self._per_candidate, groups=len(figures))
        lower = max(self._unknown.lower(delta), *(each.lower(delta=delta) for each in figures))
        return lower if self.estimate is None else min(lower, self.estimate)

    def is_within(self, limit: float, group: str, populations: PopulationSet) -> bool:
        figure = self._figures.get(group)
        return figure is not None and self.is_kept_by(populations) and self._upper(figure) <= limit

    def is_kept_by(self, populations: PopulationSet) -> bool:
        if isinstance(populations, LabelShift):
            return self.claim.topic.metric.survives_label_shift
        if isinstance(populations, SubgroupMix):
            return self.claim.is_by_group
        ball = ball_of(populations)
        return isinstance(populations, NoShift) or (ball is not None and is_single_law(ball))

    def under(self, populations: PopulationSet) -> Self:
        if self.is_kept_by(populations):
            return self
        raise not_carried(
            f"The {self.claim.topic.metric.noun} can change under this kind of shift, and no rule "
            "bounds by how much. Its bound holds on the population of the held-out rows only.",
            'Label rows from deployment and pass holdout_from="deployment", or claim a rate or a '
            "loss instead. It also carries over under NoShift, "
            + "under LabelShift, " * self.claim.topic.metric.survives_label_shift
            + "and for a claim on groups under SubgroupMix.",
        )

    def groups_under(self, populations: PopulationSet | None) -> Groups:
        view = self if populations is None else self.under(populations)
        if all(clause.text != ALL_GROUPS for clause in self.context.span.assumptions):
            raise Withdrawn(
                "group-not-measured",
                "Only the groups that other claims name were measured, so some may be missing.",
                "Certify again with this claim.",
            )
        # Turning a second time gives the metric itself back.
        figures = {name: view._turned(view._figure(name)) for name in self._groups}
        return Groups(figures, row_factor=self.query.row_factor)

    @property
    def _groups(self) -> list[str]:
        return [*filter(None, self.parts), *(self.evidence.withheld or ())]

    def _upper(self, figure: Figure) -> float:
        upper = figure.forecast(self.query.row_factor).upper(delta=self._per_candidate)
        upper = min(upper, self._unknown.upper(self.delta))
        return upper if figure.estimate is None else max(upper, figure.estimate)

    @property
    def _per_candidate(self) -> float:
        return per_candidate(self.delta, self.evidence.selected_from)

    @cached_property
    def _unknown(self) -> Figure:
        outcomes = self.claim.topic.outcomes(self.context.decision)
        return self._turned(Figure.unknown(outcomes.low, outcomes.high))

    @cached_property
    def _figures(self) -> dict[str | None, Figure]:
        return {group: self._figure(group) for group in self.claim.groups or [None]}

    def _figure(self, group: str | None) -> Figure:
        if group in self.parts:
            part, decision = self.parts[group], self.context.decision
            return self._turned(figure_of(self.evidence, part, self.claim, decision))
        require(group is not None, "no part holds all the rows")
        if group in (self.evidence.withheld or ()):
            return self._unknown
        raise group_not_measured(group)

    def _turned(self, figure: Figure) -> Figure:
        return figure.negated() if self.claim.side == "lower" else figure
