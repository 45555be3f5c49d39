"""The largest mean of one group's rows, or of all, over a set of populations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from bridgecontract.base.rounding import pad_down, pad_up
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
from bridgecontract.metrics.metric import Mean
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.shift import (
    LabelShift,
    Mixture,
    PopulationSet,
    ScoreMix,
    SubgroupMix,
)
from bridgecontract.rules.context import Context
from bridgecontract.rules.direct import not_carried, strata_mismatch
from bridgecontract.rules.populations import ball_of, shares_of
from bridgecontract.rules.strata import Key, Strata

_NO_SHIFT = TotalVariationBall(0.0)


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
class Means:
    """Those of one measurement. For a bound on the lower side, they are of minus the values.

    `plain`, `_in_ball` and `_mixed` name the inequalities. The rest chooses among them.
    """

    context: Context
    evidence: HeldOutMean
    strata: Strata
    side: Side
    row_factor: float
    populations: PopulationSet | None

    @property
    def unshifted(self) -> Self:
        return replace(self, populations=None)

    @property
    def keeps_each_group(self) -> bool:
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
    def metric(self) -> Mean:
        metric = self.context.span.topic.metric
        assert isinstance(metric, Mean)
        return metric

    def of(self, group: str | None) -> LargestMean:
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
        plain, ball = self.unshifted.of(group), ball_of(populations)
        if self.keeps_each_group:
            return plain
        low, high = self._ends
        is_partial = self.context.span.topic.outcomes(self.context.decision).conditional
        if ball is None or group is not None or is_partial or self.metric.is_transformed:
            raise not_carried(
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
        return ends if self.side == "upper" else (-ends[1], -ends[0])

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
        raise strata_mismatch(names)

    def _over(
        self,
        keys: Sequence[Key],
        mean_of: Callable[[list[Sample]], LargestMean],
        *,
        alone: bool = False,
    ) -> LargestMean:
        """A mean of some parts, bounded for the worst that any hidden rows may be."""
        side = self.side
        other: Side = "lower" if side == "upper" else "upper"

        def of_parts(parts: list[Sample]) -> LargestMean:
            return mean_of([self.oriented(part) for part in parts])

        def cases(side: Side) -> Iterator[LargestMean]:
            return map(of_parts, self.strata.cases(keys, side, alone=alone))

        def estimate() -> float | None:
            return of_parts([self.strata.stored(key, alone=alone) for key in keys]).estimate()

        mean = LargestMean(
            upper=lambda **level: max(case.upper(**level) for case in cases(side)),
            lower=lambda **level: min(case.lower(**level) for case in cases(other)),
            estimate=estimate,
            within=lambda limit, **level: all(
                case.is_within(limit, **level) for case in cases(side)
            ),
        )
        return self._as_metric(mean) if self.metric.is_transformed else mean

    def _as_metric(self, mean: LargestMean) -> LargestMean:
        sign = 1 if self.side == "upper" else -1

        def turned(value: float, outward: int) -> float:
            return sign * transformed(self.context, sign * value, sign * outward)

        return LargestMean(
            upper=lambda **level: turned(mean.upper(**level), 1),
            lower=lambda **level: turned(mean.lower(**level), -1),
            estimate=lambda: None if (seen := mean.estimate()) is None else turned(seen, 0),
        )

    def _as_found(self, mean: LargestMean, group: str) -> LargestMean:
        """Pay for a bound that leans on the share of a group which was read from the rows."""
        factor = self.row_factor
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

    def oriented(self, sample: Sample) -> Sample:
        if self.row_factor != 1:
            sample = scaled(sample, self.row_factor)
        return negated(sample) if self.side == "lower" else sample


def transformed(context: Context, mean: float, rounding: int) -> float:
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
