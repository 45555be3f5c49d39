"""The direct route for metrics that are no mean: their groups, and the shifts that keep them."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import split_delta
from bridgecontract.bounds.shift.balls import is_single_law
from bridgecontract.metrics import statistics
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, METRICS
from bridgecontract.metrics.confusion import BalancedAccuracy, Quotient
from bridgecontract.metrics.hedging import AnsweredErrorDifference
from bridgecontract.metrics.regression import RootDifference
from bridgecontract.records.claims import Claim
from bridgecontract.records.evidence import statistics as stored
from bridgecontract.records.evidence.confusion import HeldOutConfusion, HeldOutWeightedMeans
from bridgecontract.records.evidence.held_out import ALL_GROUPS
from bridgecontract.records.evidence.paired import HeldOutAnswers, HeldOutSquares
from bridgecontract.records.evidence.shift import LabelShift, NoShift, PopulationSet, SubgroupMix
from bridgecontract.rules import derive
from bridgecontract.rules.across import Across, Groups
from bridgecontract.rules.context import Context
from bridgecontract.rules.figures import Figure, figure_of
from bridgecontract.rules.links import Link, Query, Reading, Term, Withdrawn
from bridgecontract.rules.populations import ball_of

_MEASURES: dict[type, type | tuple[type, ...]] = {
    HeldOutConfusion: (Quotient, BalancedAccuracy),
    HeldOutWeightedMeans: (Quotient, BalancedAccuracy),
    HeldOutSquares: RootDifference,
    HeldOutAnswers: AnsweredErrorDifference,
    stored.HeldOutAuc: statistics.AreaUnderCurve,
    stored.HeldOutKs: statistics.KolmogorovSmirnov,
    stored.HeldOutReliability: statistics.Reliability,
    stored.HeldOutMacroF1: statistics.MacroF1,
}


@derive.register
def _held_out_statistic(evidence: stored.HeldOutStatistic, context: Context) -> list[Link]:
    return statistic_links(evidence, context, _MEASURES[type(evidence)], StatisticRows)


def statistic_links(
    evidence: stored.HeldOutStatistic,
    context: Context,
    kind: type | tuple[type, ...],
    rows: "type[StatisticRows]",
) -> list[Link]:
    """The links of stored parts that measure a `kind` of metric, as `rows` reads them."""
    name, comparator = context.span.quantity, context.span.comparator
    if not isinstance(metric := context.span.topic.metric, kind):
        names = [name for name, metric in METRICS.items() if isinstance(metric, kind)]
        raise context.mismatch("quantity", " or ".join(names) or "one that this rule compares")
    if comparator in (BAYES, BEST_IN_CLASS):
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

    def view(claim: Claim, *, together: bool = True, row_factor: float = 1.0) -> StatisticRows:
        delta = context.delta
        if claim.group is not None and together:
            groups = len(parts.keys() - {None}) + len(evidence.withheld or ())
            delta = split_delta(delta, evidence.group_claims or groups or 1)
        return rows(context, evidence, parts, claim, delta, row_factor)

    def carry(_: Reading, query: Query) -> Reading:
        if query.claim.across:
            under = view(query.claim, row_factor=query.row_factor).groups_under
            return Across(context, query, under, evidence.selected_from).reading
        together = query.contract.testing == "together"
        return view(query.claim, together=together, row_factor=query.row_factor).reading

    @cache
    def overall() -> float:
        return view(Claim.about(context.span.topic, at_most=1)).reading.upper

    gives = context.port(name, comparator)
    return [
        Link(context.place, None, gives, carry, by_rows=True, across_groups=True, own_bound=overall)
    ]


@dataclass(frozen=True)
class StatisticRows:
    """One claim's view of a measurement, turned so that its bound is an upper one.

    Only the truly worst group has to be covered, so each takes the whole delta. Any group could
    give a false bound from the other side, so there they share it.
    """

    context: Context
    evidence: stored.HeldOutStatistic
    parts: dict[str | None, stored.Part]
    claim: Claim
    delta: float
    row_factor: float

    @cached_property
    def reading(self) -> Reading:
        place, loss, claim = self.context.place, self.context.loss, self.claim
        uppers = {group: self._upper(figure) for group, figure in self._figures.items()}
        upper, seen = max(uppers.values()), self.estimate or 0.0
        bounding = worst = None
        if claim.worst_of:
            bounding = max(uppers, key=uppers.__getitem__)
            worst = next((g for g, f in self._figures.items() if f.estimate == seen), None)
        terms = (
            Term("observed", place, seen, loss, seen, "Improve the model.", group=worst),
            Term("sampling", place, upper - seen, loss, upper - seen, "Label more held-out rows."),
        )
        event = (place, claim.bands, claim.side, claim.groups, self.delta)
        return Reading(upper, terms, {event: self.delta}, (place,), self, group=bounding)

    @cached_property
    def estimate(self) -> float | None:
        estimates = [figure.estimate for figure in self._figures.values()]
        return None if None in estimates else max(each or 0.0 for each in estimates)

    def lower(self) -> float:
        contract, figures = self.context.contract, self._figures.values()
        claims = len(contract.claims) if contract.testing == "all-must-pass" else 1
        delta = split_delta(self._per_candidate, len(figures) * claims)
        lower = max(self._unknown.lower(delta), *(each.lower(delta=delta) for each in figures))
        return lower if self.estimate is None else min(lower, self.estimate)

    def is_within(self, limit: float, group: str, populations: PopulationSet) -> bool:
        figure = self._figures.get(group)
        return figure is not None and self._is_kept_by(populations) and self._upper(figure) <= limit

    def _is_kept_by(self, populations: PopulationSet) -> bool:
        if isinstance(populations, LabelShift):
            return self._survives_label_shift
        if isinstance(populations, SubgroupMix):
            return bool(self.claim.groups or self.claim.across)
        ball = ball_of(populations)
        return isinstance(populations, NoShift) or (ball is not None and is_single_law(ball))

    def read_under(self, populations: PopulationSet) -> Reading:
        self._require_kept_by(populations)
        return self.reading

    def groups_under(self, populations: PopulationSet | None) -> Groups:
        if populations is not None:
            self._require_kept_by(populations)
        if all(clause.text != ALL_GROUPS for clause in self.context.span.assumptions):
            raise Withdrawn(
                "group-not-measured",
                "Only the groups that other claims name were measured, so some may be missing.",
                "Certify again with this claim.",
            )
        names = [*filter(None, self.parts), *(self.evidence.withheld or ())]
        # Turning a second time gives the metric itself back.
        return Groups({name: self._turned(self._figure(name)) for name in names})

    @property
    def _survives_label_shift(self) -> bool:
        metric = self.claim.topic.metric
        return isinstance(metric, statistics.Statistic) and metric.survives_label_shift

    def _require_kept_by(self, populations: PopulationSet) -> None:
        if self._is_kept_by(populations):
            return
        metric = self.claim.topic.metric
        raise Withdrawn(
            "shift-not-carried",
            f"The {metric.noun} can change under this kind of shift, and no rule bounds by how "
            "much. Its bound holds on the population of the held-out rows only.",
            'Label rows from deployment and pass holdout_from="deployment", or claim a rate or a '
            "loss instead. It also carries over under NoShift, "
            + "under LabelShift, " * self._survives_label_shift
            + "and for a claim on groups under SubgroupMix.",
        )

    def _upper(self, figure: Figure) -> float:
        upper = min(figure.upper(delta=self._per_candidate), self._unknown.upper(self.delta))
        if figure.estimate is None:
            return upper
        if self.row_factor != 1:  # A forecast, in which slack falls as the root of the rows.
            return figure.estimate + (upper - figure.estimate) / math.sqrt(self.row_factor)
        return max(upper, figure.estimate)

    @property
    def _per_candidate(self) -> float:
        return split_delta(self.delta, self.evidence.selected_from or 1)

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
        raise Withdrawn(
            "group-not-measured",
            f"The held-out rows are not split out for the group {group!r}.",
            "Certify again with groups=, naming this group in a claim.",
        )

    def _turned(self, figure: Figure) -> Figure:
        return figure.negated() if self.claim.side == "lower" else figure
