"""The direct route: a metric bounded from held-out rows, on the reference or under a shift."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from bridgecontract.base.rounding import pad_down, pad_up, split_delta
from bridgecontract.bounds.mean.confidence import sample_lower
from bridgecontract.bounds.mean.planning import scaled
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import negated, sample_mean
from bridgecontract.bounds.mean.withheld import Side
from bridgecontract.bounds.shift.balls import Ball, TotalVariationBall, is_single_law
from bridgecontract.bounds.shift.confidence import (
    ball_estimate,
    ball_is_within,
    ball_lower,
    ball_upper,
)
from bridgecontract.bounds.shift.found_groups import delta_for_found_group
from bridgecontract.bounds.shift.regret import risk_under
from bridgecontract.bounds.strata.mixture import mixture_estimate, mixture_lower, mixture_upper
from bridgecontract.bounds.strata.shares import Shares
from bridgecontract.metrics.catalog import BEST_THRESHOLD
from bridgecontract.metrics.metric import Mean
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.shift import (
    LabelShift,
    Mixture,
    PopulationSet,
    ScoreMix,
    SubgroupMix,
)
from bridgecontract.records.topic import Topic
from bridgecontract.rules import derive
from bridgecontract.rules.across import Across, Groups
from bridgecontract.rules.context import Context
from bridgecontract.rules.figures import Figure
from bridgecontract.rules.links import Link, Query, Reading, Term, Withdrawn
from bridgecontract.rules.populations import ball_of, shares_of
from bridgecontract.rules.strata import Key, Strata

_NO_SHIFT = TotalVariationBall(0.0)


@derive.register
def _held_out_mean(evidence: HeldOutMean, context: Context) -> list[Link]:
    return mean_links(evidence, context, Strata, MeanRows)


def mean_links(
    evidence: HeldOutMean,
    context: Context,
    strata_of: Callable[[HeldOutMean, Decision, Topic], Strata],
    rows_of: type["MeanRows"],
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
    delta = _per_candidate(context.delta, evidence)

    @cache
    def overall() -> float:
        cases = strata.cases([(None, None)], "upper")
        means = (rows_of.plain(each) for [each] in cases)
        upper = max(each.upper(delta=delta, method=evidence.method) for each in means)
        return _transformed(context, upper, 1)

    def carry(_: Reading, query: Query) -> Reading:
        claim, rows = query.claim, rows_of(context, evidence, strata, query)
        if claim.across:
            return rows.across().reading
        is_overall = claim.side == "upper" and not claim.groups and query.row_factor == 1
        return rows.read(overall() if is_overall else rows.upper())

    gives = context.port(topic.name, topic.comparator)
    return [
        Link(context.place, None, gives, carry, by_rows=True, across_groups=True, own_bound=overall)
    ]


@dataclass(frozen=True)
class LargestMean:
    """The largest mean of some rows over a set of populations."""

    upper: Callable[..., float]
    lower: Callable[..., float]
    estimate: Callable[[], float | None]
    within: Callable[..., bool] | None = None
    """A quicker way to tell whether `upper` is at most a limit."""

    def is_within(self, limit: float, **level: object) -> bool:
        return self.within(limit=limit, **level) if self.within else self.upper(**level) <= limit


@dataclass(frozen=True)
class MeanRows:
    """One claim's view of a measurement.

    The largest of several upper bounds covers the worst group at the full delta, since only the
    truly worst group has to be covered. Any group could give a false lower bound, so those share.
    """

    context: Context
    evidence: HeldOutMean
    strata: Strata
    query: Query
    populations: PopulationSet | None = None

    def upper(self) -> float:
        return self._worst[0]

    @cached_property
    def _worst(self) -> tuple[float, int]:
        """The largest bound and its place. Most groups need only be shown to lie below it."""
        first, *others = self._likely_order
        worst = self._means[first].upper(**self._level), first
        for place in others:
            if not self._means[place].is_within(worst[0], **self._level):
                worst = max(worst, (self._means[place].upper(**self._level), place))
        return worst

    def is_within(self, limit: float, group: str, populations: PopulationSet) -> bool:
        try:
            mean = replace(self, populations=populations)._mean(group)
            return self.strata.has_group(group) and mean.is_within(limit, **self._level)
        except Withdrawn:
            return False

    @cached_property
    def _level(self) -> dict[str, object]:
        return {
            "delta": _per_candidate(self._delta(), self.evidence),
            "method": self.evidence.method,
        }

    @cached_property
    def _likely_order(self) -> list[int]:
        """The places of the groups, from the worst estimate down."""
        estimates = self._estimates or [0.0] * len(self._means)
        return sorted(range(len(estimates)), key=lambda place: -estimates[place])

    def lower(self) -> float:
        return self._lower

    @cached_property
    def _lower(self) -> float:
        means, contract = self._means, self.query.contract
        claims = len(contract.claims) if contract.testing == "all-must-pass" else 1
        delta = split_delta(_per_candidate(self._delta(), self.evidence), len(means) * claims)
        best = -math.inf
        for place in self._likely_order:
            if not self._estimates or self._estimates[place] > best:
                best = max(best, means[place].lower(delta=delta, method=self.evidence.method))
        return best

    @cached_property
    def estimate(self) -> float | None:
        return max(self._estimates, default=None)

    @cached_property
    def _estimates(self) -> list[float]:
        """One for each group, or none if any group has none."""
        estimates = [mean.estimate() for mean in self._means]
        return [] if None in estimates else [each for each in estimates if each is not None]

    def read(self, upper: float) -> Reading:
        place, loss, claim = self.context.place, self.context.loss, self.query.claim
        seen, advice = self.estimate or 0.0, "Improve the model or its threshold."
        groups = list(dict.fromkeys(claim.worst_of or ()))
        worst = groups[self._likely_order[0]] if groups and self._estimates else None
        bounding = groups[self._worst[1]] if groups else None
        terms = (
            Term("observed", place, seen, loss, seen, advice, group=worst),
            Term("sampling", place, upper - seen, loss, upper - seen, "Label more held-out rows."),
        )
        delta = self._delta()
        event = (place, claim.side, claim.groups, self.populations is None, delta)
        return Reading(upper, terms, {event: delta}, (place,), self, group=bounding)

    def read_under(self, populations: PopulationSet) -> Reading:
        shifted = replace(self, populations=populations)
        return shifted.read(shifted.upper())

    def across(self) -> Across:
        return Across(self.context, self.query, self.groups_under, self.evidence.selected_from)

    def groups_under(self, populations: PopulationSet | None) -> Groups:
        rows = replace(self, populations=populations)
        if rows._keeps_each_group:
            rows = replace(self, populations=None)
        names, claim = self.strata.groups, self.query.claim.replace(at_most=None, at_least=None)
        rising, falling = (
            replace(rows, query=replace(self.query, claim=claim.replace(**{limit: 0.0})))
            for limit in ("at_most", "at_least")
        )

        def figure(group: str) -> Figure:
            greatest, minus_least = rising._mean(group), falling._mean(group)
            return Figure(
                replace(rising, populations=None)._mean(group).estimate(),
                lambda delta: -minus_least.upper(delta=delta, method=self.evidence.method),
                partial(greatest.upper, method=self.evidence.method),
            )

        groups = Groups({name: figure(name) for name in names}, method=self.evidence.method)
        if rows.populations is not None or not names:
            return replace(groups, vary=True)

        def samples(side: str) -> list[list[Sample]] | None:
            if self._metric.is_transformed or (side == "both" and self.evidence.weight_cap):
                return None
            keys = [(name, None) for name in names]
            cases = self.strata.cases(keys, "lower" if side == "lower" else "upper", alone=True)
            is_exact = len(cases) == 1 and not any(sample.one_sided for sample in cases[0])
            if side == "both" and (self.evidence.moved_rows() or not is_exact):
                return None
            return [list(map(rising._oriented, case)) for case in cases]

        return replace(groups, samples=samples)

    @property
    def _keeps_each_group(self) -> bool:
        """Whether the metric within a group is the same on all the populations."""
        if self._is_by_label:
            decision, topic = self.context.decision, self.context.span.topic
            counted = [
                topic.outcomes(decision, name).support != () for name in decision.class_names
            ]
            return sum(counted) == 1 and not self.evidence.clustered
        ball = self.populations and ball_of(self.populations)
        return is_single_law(ball) if ball else not self._mixes_each_group

    @property
    def _metric(self) -> Mean:
        metric = self.context.span.topic.metric
        assert isinstance(metric, Mean)
        return metric

    def _delta(self) -> float:
        if self.query.claim.group is None or self.query.contract.testing == "all-must-pass":
            return self.context.delta
        claims = self.evidence.group_claims or len(self.strata.groups) or 1
        return split_delta(self.context.delta, claims)

    @cached_property
    def _means(self) -> list[LargestMean]:
        groups = tuple(dict.fromkeys(self.query.claim.groups))
        if missing := [group for group in groups if not self.strata.has_group(group)]:
            raise Withdrawn(
                "group-not-measured",
                f"The held-out rows are not split out for the group {missing[0]!r}.",
                "Certify again with groups=, naming this group.",
            )
        return [self._mean(group) for group in groups or [None]]

    def _mean(self, group: str | None) -> LargestMean:
        populations, whole = self.populations, [(group, None)]
        if self.evidence.sample_weighted and not (
            populations is None or isinstance(populations, SubgroupMix)
        ):
            return self._of_weighted_rows(group, populations)
        if isinstance(populations, Mixture) and (group is None or self._mixes_each_group):
            shares = shares_of(populations, self.context.decision)
            limits = list(shares.values())
            mean = self._over(
                self._parts(list(shares), group),
                lambda parts: self._mixed(parts, limits),
                alone=not self._mixes_each_group,
            )
        elif populations and (ball := ball_of(populations)):
            mean = self._over(whole, lambda parts: self._in_ball(parts[0], ball))
            if is_single_law(ball):
                return mean
        else:
            # A change of subgroup mix leaves the mean within each group as it is.
            return self._over(whole, lambda parts: self.plain(parts[0]))
        return self._as_found(mean, group) if group and self.evidence.groups_from_rows else mean

    def _of_weighted_rows(self, group: str | None, populations: PopulationSet) -> LargestMean:
        """A shift moves the population that the weights describe, not the one that was sampled.

        So the rows give no exact worst case, and only the bound itself can be carried.
        """
        plain, ball = replace(self, populations=None)._mean(group), ball_of(populations)
        if self._keeps_each_group:
            return plain
        low, high = self._ends
        is_partial = self.context.span.topic.outcomes(self.context.decision).conditional
        if ball is None or group is not None or is_partial or self._metric.is_transformed:
            raise Withdrawn(
                "shift-not-carried",
                "No rule carries this claim through this kind of shift when rows have sampling "
                "weights. Its bound holds on the population that the weights describe.",
                "Weight the rows to match deployment and declare NoShift, or use a SubgroupMix.",
            )

        def upper(**level: object) -> float:
            return risk_under(ball, bound=plain.upper(**level), low=low, high=high)

        return LargestMean(upper, plain.lower, plain.estimate)

    @property
    def _ends(self) -> tuple[float, float]:
        """Those of the metric, turned as the claim is."""
        outcomes = self.context.span.topic.outcomes(self.context.decision)
        ends = (outcomes.low, outcomes.high)
        return ends if self.query.claim.side == "upper" else (-ends[1], -ends[0])

    @staticmethod
    def plain(sample: Sample) -> LargestMean:
        """A ball of radius 0 gives the plain bound, and remembers it."""
        return LargestMean(
            upper=partial(ball_upper, sample, _NO_SHIFT),
            lower=partial(sample_lower, sample),
            estimate=partial(sample_mean, sample),
            within=partial(ball_is_within, sample, _NO_SHIFT),
        )

    def _mixed(self, parts: list[Sample], shares: Shares) -> LargestMean:
        upper = partial(mixture_upper, betting=self.evidence.pooling == "betting")
        return _bound(upper, mixture_lower, mixture_estimate, parts, shares)

    def _in_ball(self, sample: Sample, ball: Ball) -> LargestMean:
        # A stand-in for hidden rows needs a bound that rises with every value.
        all_balls = self.evidence.ratio_bound is None or sample.one_sided
        upper = partial(ball_upper, all_balls=all_balls)
        within = partial(ball_is_within, sample, ball, all_balls=all_balls)
        return replace(_bound(upper, ball_lower, ball_estimate, sample, ball), within=within)

    @property
    def _is_by_label(self) -> bool:
        return isinstance(self.populations, LabelShift)

    @property
    def _mixes_each_group(self) -> bool:
        return isinstance(self.populations, LabelShift | ScoreMix)

    def _parts(self, names: Sequence[str], group: str | None) -> list[Key]:
        strata = self.strata
        has_bins = isinstance(self.populations, ScoreMix) and set() < strata.bins <= set(names)
        if has_bins or (self._is_by_label and strata.has_labels):
            return [(group, name) for name in names]
        if not self._mixes_each_group and strata.groups and set(strata.groups) <= set(names):
            return [(name, None) for name in names]
        raise Withdrawn(
            "strata-mismatch",
            f"The shift gives shares to {list(names)[:10]}, but the held-out rows are not split "
            "into those parts alone.",
            "Certify again with this shift, giving every class or group a share.",
        )

    def _over(
        self,
        keys: Sequence[Key],
        mean_of: Callable[[list[Sample]], LargestMean],
        *,
        alone: bool = False,
    ) -> LargestMean:
        """A mean of some parts, bounded for the worst that any hidden rows may be."""
        side = self.query.claim.side
        other: Side = "lower" if side == "upper" else "upper"

        def oriented(parts: list[Sample]) -> LargestMean:
            return mean_of([self._oriented(part) for part in parts])

        def cases(side: Side) -> Iterator[LargestMean]:
            return map(oriented, self.strata.cases(keys, side, alone=alone))

        def estimate() -> float | None:
            return oriented([self.strata.stored(key, alone=alone) for key in keys]).estimate()

        mean = LargestMean(
            upper=lambda **level: max(case.upper(**level) for case in cases(side)),
            lower=lambda **level: min(case.lower(**level) for case in cases(other)),
            estimate=estimate,
            within=lambda limit, **level: all(
                case.is_within(limit, **level) for case in cases(side)
            ),
        )
        return self._as_metric(mean) if self._metric.is_transformed else mean

    def _as_metric(self, mean: LargestMean) -> LargestMean:
        sign = 1 if self.query.claim.side == "upper" else -1

        def turned(value: float, outward: int) -> float:
            return sign * _transformed(self.context, sign * value, sign * outward)

        return LargestMean(
            upper=lambda **level: turned(mean.upper(**level), 1),
            lower=lambda **level: turned(mean.lower(**level), -1),
            estimate=lambda: None if (seen := mean.estimate()) is None else turned(seen, 0),
        )

    def _as_found(self, mean: LargestMean, group: str) -> LargestMean:
        """Pay for a bound that leans on the share of a group which was read from the rows."""
        factor = self.query.row_factor
        rows, n = round(self.strata.size(group) * factor), round(self.strata.rows * factor)
        low, high = self._ends

        def paid(bound: Callable[..., float], end: float, *, delta: float, method: str) -> float:
            level = delta_for_found_group(rows, n=n, delta=delta)
            return bound(delta=level, method=method) if level else end

        def within(*, limit: float, delta: float, method: str) -> bool:
            level = delta_for_found_group(rows, n=n, delta=delta)
            return mean.is_within(limit, delta=level, method=method) if level else high <= limit

        upper, lower = partial(paid, mean.upper, high), partial(paid, mean.lower, low)
        return LargestMean(upper, lower, mean.estimate, within)

    def _oriented(self, sample: Sample) -> Sample:
        if self.query.row_factor != 1:
            sample = scaled(sample, self.query.row_factor)
        return negated(sample) if self.query.claim.side == "lower" else sample


def _per_candidate(delta: float, evidence: HeldOutMean) -> float:
    """Rows that chose the model must cover every candidate that they could have chosen."""
    return split_delta(delta, evidence.selected_from) if evidence.selected_from else delta


def _transformed(context: Context, mean: float, rounding: int) -> float:
    """The metric at a mean, rounded up (1), down (-1) or not at all. Its ends stay as they are."""
    metric = context.span.topic.metric
    assert isinstance(metric, Mean)
    value = metric.transformed(mean, metric.outcomes(context.decision).high)
    return value if value == mean or not rounding else (pad_up if rounding > 0 else pad_down)(value)


def _bound(
    upper: Callable[..., float],
    lower: Callable[..., float],
    estimate: Callable[..., float | None],
    *arguments: object,
) -> LargestMean:
    return LargestMean(
        partial(upper, *arguments), partial(lower, *arguments), partial(estimate, *arguments)
    )
