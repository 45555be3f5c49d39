"""One number for all the groups of an attribute: their widest gap, least ratio or macro average."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, product
from typing import Self

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import add_up, pad_down, pad_up, split_delta
from bridgecontract.bounds.mean.sample import Method, Sample
from bridgecontract.bounds.strata import spread
from bridgecontract.bounds.strata.corners import staircase
from bridgecontract.bounds.strata.linear import linear_lower, linear_upper
from bridgecontract.bounds.strata.quotient import divided_up, inverse_down
from bridgecontract.records.evidence.held_out import ALL_GROUPS
from bridgecontract.records.evidence.shift import PopulationSet
from bridgecontract.rules.averages import pooled_groups, widest_gap
from bridgecontract.rules.direct import DirectView, all_or_none, per_candidate
from bridgecontract.rules.figures import Figure
from bridgecontract.rules.links import Reading, Withdrawn


@dataclass(frozen=True)
class Groups:
    """What a measurement knows of each group, on one population or over a set of them."""

    figures: Mapping[str, Figure]
    """Over a set, `lower` bounds the group's least value and `upper` its greatest."""
    samples: Callable[[str], Sequence[Sequence[Sample]] | None] = lambda side: None
    """Where the metric is their mean: the groups' rows, in each case that may be worst for a bound
    on the "upper" or the "lower" side. For "both", the one case if nothing is hidden."""
    method: Method = "gaffke"
    vary: bool = False
    """Whether the figures range over a set. Their extremes may then never occur together, and
    their bounds may lean on each other's rows. Otherwise each rests on its own group's alone."""
    row_factor: float = 1.0
    """For a forecast that the figures do not yet allow for: how many times the rows to assume."""


@dataclass(frozen=True)
class Across(DirectView):
    """The view of a claim that spans all the groups."""

    groups_under: Callable[[PopulationSet | None], Groups]
    selected_from: int | None
    is_kept_by: Callable[[PopulationSet], bool] = lambda populations: False
    """Whether a shift leaves every group's value as it is."""

    def under(self, populations: PopulationSet) -> Self:
        return self if self.is_kept_by(populations) else super().under(populations)

    @cached_property
    def reading(self) -> Reading:
        return self._reading(
            self._bound(self._figure.upper, self._delta),
            event=(self.claim.statement, self.populations is None),
            delta=self.context.delta,
            improve="Improve the model in its worst groups.",
            label="Label more held-out rows, above all in the smallest groups.",
            worst=self._worst_group(),
            by_group=tuple(self._seen.items()),
        )

    @property
    def estimate(self) -> float | None:
        return self._figure.estimate

    def lower(self) -> float:
        if self._groups.vary:
            return self._ends[0]
        return self._bound(self._figure.lower, self._delta_to_refute(self._delta, groups=1))

    def _bound(self, bound: Callable[..., float], delta: float) -> float:
        found = bound(delta=delta)
        require(not math.isnan(found), "the bound across groups came out as NaN")
        return min(max(found, self._ends[0]), self._ends[1])

    @property
    def _delta(self) -> float:
        return per_candidate(self.context.delta, self.selected_from)

    @cached_property
    def _ends(self) -> tuple[float, float]:
        claim = self.claim
        low, high = claim.ends(self.context.decision)
        return (low, high) if claim.side == "upper" else (-high, -low)

    @cached_property
    def _groups(self) -> Groups:
        groups = self.groups_under(self.populations)
        # Counts of a mean always cover every group. Other evidence does if it was made to.
        is_made_for = any(clause.text == ALL_GROUPS for clause in self.context.span.assumptions)
        if not is_made_for and groups.samples("upper") is None:
            raise Withdrawn(
                "group-not-measured",
                "The rows were measured for other claims, and may not show every group.",
                "Certify again with this claim.",
            )
        if len(groups.figures) < 2:
            raise Withdrawn(
                "group-not-measured",
                f"The held-out rows are not split into groups by {self.claim.topic.attribute}"
                ", or hold only one of them.",
                "Certify again with groups=, on rows of two groups or more.",
            )
        return groups

    @cached_property
    def _figure(self) -> Figure:
        claim = self.claim
        combine = {"gap": _gap, "ratio": _ratio, "average": _average}[claim.across or ""]
        require(
            claim.across != "ratio" or claim.topic.outcomes(self.context.decision).low >= 0,
            "a ratio needs a metric that cannot be negative. Claim a gap instead",
        )
        figure = combine(self._groups).forecast(self._groups.row_factor)
        return figure.negated() if claim.side == "lower" else figure

    @cached_property
    def _seen(self) -> dict[str, float]:
        figures = self._groups.figures.items()
        return {name: each.estimate for name, each in figures if each.estimate is not None}

    def _worst_group(self) -> str | None:
        """The one that the metric puts last. One that shows nothing comes before any other."""
        claim, figures = self.claim, self._groups.figures
        sign = -1 if claim.topic.metric.higher_is_better else 1
        known = {name: sign * value for name, value in self._seen.items()}
        if claim.across == "average":
            return None
        return next((name for name in figures if name not in known), None) or max(
            known, key=known.__getitem__
        )


def _estimates(groups: Groups) -> list[float]:
    """One for each group, or none if any group has none."""
    return all_or_none(figure.estimate for figure in groups.figures.values())


def _gap(groups: Groups) -> Figure:
    seen = _estimates(groups)
    estimate = max(seen) - min(seen) if seen else None
    if cases := groups.samples("both"):
        bounds = (spread.gap_lower, spread.gap_upper)
        return Figure(estimate, *(partial(b, cases[0], method=groups.method) for b in bounds))

    def lower(delta: float) -> float:
        floor, cap = _surely_apart(groups, delta)
        return -add_up(cap, -floor)

    def upper(delta: float) -> float:
        if not groups.vary and (pooled := pooled_groups(list(groups.figures.values()))):
            return widest_gap(pooled, delta=delta)
        return max(add_up(cap, -floor) for cap, floor in _extremes(groups, delta))

    return Figure(estimate, lower, upper)


def _ratio(groups: Groups) -> Figure:
    seen = _estimates(groups)
    estimate = min(seen) / max(seen) if any(seen) else None
    if cases := groups.samples("both"):
        bounds = (spread.ratio_lower, spread.ratio_upper)
        return Figure(estimate, *(partial(b, cases[0], method=groups.method) for b in bounds))

    def lower(delta: float) -> float:
        return inverse_down(max(divided_up(*ends) for ends in _extremes(groups, delta)))

    def upper(delta: float) -> float:
        floor, cap = _surely_apart(groups, delta)
        return divided_up(cap, floor)

    return Figure(estimate, lower, upper)


def _average(groups: Groups) -> Figure:
    seen, figures = _estimates(groups), groups.figures.values()
    size = len(figures)

    def totals(side: str, delta: float) -> Iterator[float]:
        if cases := groups.samples(side):
            bound = linear_upper if side == "upper" else linear_lower
            return (bound(case, [1.0] * size, delta=delta, method=groups.method) for case in cases)
        part = split_delta(delta, size)
        return iter([math.fsum(getattr(figure, side)(delta=part) for figure in figures)])

    return Figure(
        math.fsum(seen) / size if seen else None,
        lambda delta: pad_down(min(totals("lower", delta)) / size),
        lambda delta: pad_up(max(totals("upper", delta)) / size),
    )


def _extremes(groups: Groups, delta: float) -> Iterator[tuple[float, float]]:
    """A cap on one group and a floor under another, for each pair that may be the widest.

    The population fixes which two groups are the extremes, so only those have to be covered.
    """
    figures = list(groups.figures.values())
    are_few = len(figures) <= spread.FEW_GROUPS and not groups.vary
    pairs = staircase(delta) if are_few else [(split_delta(delta, 2),) * 2]
    # The staircase needs bounds that only loosen as the level falls, so they are made to.
    levels = [falling for _, falling in pairs]
    uppers = [list(accumulate((f.upper(delta=level) for level in levels), max)) for f in figures]
    lowers = [list(accumulate((f.lower(delta=level) for level in levels), min)) for f in figures]
    for step in range(len(levels)):
        caps = sorted((upper[-1 - step], place) for place, upper in enumerate(uppers))[-2:]
        floors = sorted((lower[step], place) for place, lower in enumerate(lowers))[:2]
        yield from ((cap, floor) for (cap, i), (floor, k) in product(caps, floors) if i != k)


def _surely_apart(groups: Groups, delta: float) -> tuple[float, float]:
    """The highest floor and the lowest cap. The rows choose those groups, so all of them pay."""
    figures = groups.figures.values()
    part = split_delta(delta, 2 * len(figures))
    return max(f.lower(delta=part) for f in figures), min(f.upper(delta=part) for f in figures)
