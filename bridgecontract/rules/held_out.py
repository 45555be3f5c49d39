"""The direct route: a metric bounded from held-out rows, on the reference or under a shift."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import ClassVar

from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.metrics.catalog import BEST_THRESHOLD
from bridgecontract.metrics.metric import Mean
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.shift import (
    PopulationSet,
)
from bridgecontract.records.topic import Topic
from bridgecontract.rules import derive
from bridgecontract.rules.across import Across, Groups
from bridgecontract.rules.context import Context
from bridgecontract.rules.direct import (
    DirectView,
    all_or_none,
    direct_link,
    group_not_measured,
    per_candidate,
)
from bridgecontract.rules.figures import Figure
from bridgecontract.rules.largest_mean import LargestMean, Means, transformed
from bridgecontract.rules.links import Link, Query, Reading, Withdrawn
from bridgecontract.rules.strata import Strata


@derive.register
def _held_out_mean(evidence: HeldOutMean, context: Context) -> list[Link]:
    return mean_links(evidence, context, Strata, MeanView)


def mean_links(
    evidence: HeldOutMean,
    context: Context,
    strata_of: Callable[[HeldOutMean, Decision, Topic], Strata],
    view_of: type["MeanView"],
) -> list[Link]:
    topic = context.span.topic
    # In a contract from 0.1, "best-threshold" can only be the name of a frozen model.
    is_ideal = topic.is_ideal and topic.comparator != BEST_THRESHOLD
    if is_ideal or (topic.name, bool(topic.comparator)) in (("regret", 0), ("risk", 1)):
        raise context.mismatch("comparator", "a frozen model's name for regret, and otherwise null")
    if not isinstance(topic.metric, Mean):
        raise context.mismatch("quantity", "a mean over rows")
    context.expect_plain_unit(topic.unit(context.decision))
    strata = strata_of(evidence, context.decision, topic)
    delta = per_candidate(context.delta, evidence.selected_from)

    @cache
    def overall() -> float:
        means = (view_of.means_of.plain(each) for [each] in strata.cases([(None, None)], "upper"))
        upper = max(each.upper(delta=delta, method=evidence.method) for each in means)
        return transformed(context, upper, 1)

    def read(query: Query) -> Reading:
        claim, view = query.claim, view_of(context, query, evidence, strata)
        if claim.across:
            return view.across_of(context, query, view.groups_under, evidence.selected_from).reading
        is_overall = claim.side == "upper" and not claim.groups and query.row_factor == 1
        return view.read(overall()) if is_overall else view.reading

    # A search over shifts starts every try from the same reading.
    readings: dict[tuple[Claim, float], Reading] = {}

    def read_once(query: Query) -> Reading:
        if (key := (query.claim, query.row_factor)) not in readings:
            readings[key] = read(query)
        return readings[key]

    return [direct_link(context, read_once, overall)]


@dataclass(frozen=True)
class MeanView(DirectView):
    """The worst of a claim's groups, or all the rows if it names none."""

    evidence: HeldOutMean
    strata: Strata
    means_of: ClassVar[type[Means]] = Means
    across_of: ClassVar[type[Across]] = Across

    @property
    def reading(self) -> Reading:
        return self.read(self._worst[0])

    def read(self, upper: float) -> Reading:
        claim, groups = self.claim, list(dict.fromkeys(self.claim.worst_of or ()))
        return self._reading(
            upper,
            event=(claim.side, claim.groups, self.populations is None, self._delta),
            delta=self._delta,
            improve="Improve the model or its threshold.",
            worst=groups[self._likely_order[0]] if groups and self._estimates else None,
            bounding=groups[self._worst[1]] if groups else None,
        )

    @cached_property
    def estimate(self) -> float | None:
        return max(self._estimates, default=None)

    def lower(self) -> float:
        return self._lower

    def is_within(self, limit: float, group: str, populations: PopulationSet) -> bool:
        try:
            mean = self.under(populations).means.of(group)
            return self.strata.has_group(group) and mean.is_within(limit, **self._level)
        except Withdrawn:
            return False

    def meets(self, limit: float, populations: PopulationSet) -> bool:
        """Whether the claim's upper bound under a shift is within a limit."""
        try:
            means = self.under(populations)._claimed
            return all(means[at].is_within(limit, **self._level) for at in self._likely_order)
        except Withdrawn:
            return False

    def groups_under(self, populations: PopulationSet | None) -> Groups:
        means = (self if populations is None else self.under(populations)).means
        means = means.unshifted if means.keeps_each_group else means
        rising, falling = replace(means, side="upper"), replace(means, side="lower")
        names, method = self.strata.groups, self.evidence.method

        def figure(group: str) -> Figure:
            greatest, minus_least = rising.of(group), falling.of(group)
            return Figure(
                rising.unshifted.of(group).estimate(),
                lambda delta: -minus_least.upper(delta=delta, method=method),
                partial(greatest.upper, method=method),
            )

        groups = Groups({name: figure(name) for name in names}, method=method)
        if means.populations is not None or not names:
            return replace(groups, vary=True)

        def samples(side: str) -> list[list[Sample]] | None:
            if means.metric.is_transformed or (side == "both" and self.evidence.weight_cap):
                return None
            keys = [(name, None) for name in names]
            cases = self.strata.cases(keys, "lower" if side == "lower" else "upper", alone=True)
            is_exact = len(cases) == 1 and not any(sample.one_sided for sample in cases[0])
            if side == "both" and (self.evidence.moved_rows() or not is_exact):
                return None
            return [list(map(rising.oriented, case)) for case in cases]

        return replace(groups, samples=samples)

    @property
    def means(self) -> Means:
        side, factor = self.claim.side, self.query.row_factor
        return self.means_of(
            self.context, self.evidence, self.strata, side, factor, self.populations
        )

    @cached_property
    def _claimed(self) -> list[LargestMean]:
        """One for each of the claim's groups."""
        groups = tuple(dict.fromkeys(self.claim.groups))
        if missing := [group for group in groups if not self.strata.has_group(group)]:
            raise group_not_measured(missing[0])
        return [self.means.of(group) for group in groups or [None]]

    @cached_property
    def _worst(self) -> tuple[float, int]:
        """The largest bound and its place. Most groups need only be shown to lie below it."""
        first, *others = self._likely_order
        worst = self._claimed[first].upper(**self._level), first
        for place in others:
            if not self._claimed[place].is_within(worst[0], **self._level):
                worst = max(worst, (self._claimed[place].upper(**self._level), place))
        return worst

    @cached_property
    def _lower(self) -> float:
        means, best = self._claimed, -math.inf
        delta = per_candidate(self._delta, self.evidence.selected_from)
        delta = self._delta_to_refute(delta, groups=len(means))
        for place in self._likely_order:
            if not self._estimates or self._estimates[place] > best:
                best = max(best, means[place].lower(delta=delta, method=self.evidence.method))
        return best

    @cached_property
    def _estimates(self) -> list[float]:
        """One for each group, or none if any group has none."""
        return all_or_none(mean.estimate() for mean in self._claimed)

    @cached_property
    def _likely_order(self) -> list[int]:
        """The places of the groups, from the worst estimate down."""
        estimates = self._estimates or [0.0] * len(self._claimed)
        return sorted(range(len(estimates)), key=lambda place: -estimates[place])

    @property
    def _delta(self) -> float:
        return self._delta_among(self.evidence.group_claims or len(self.strata.groups))

    @cached_property
    def _level(self) -> dict[str, object]:
        delta = per_candidate(self._delta, self.evidence.selected_from)
        return {"delta": delta, "method": self.evidence.method}
