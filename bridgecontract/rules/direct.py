"""What every rule of the direct route shares: one claim's view of some held-out rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self, TypeVar

from bridgecontract.base.rounding import split_delta
from bridgecontract.records.claims import Claim
from bridgecontract.records.evidence.shift import PopulationSet
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Link, Query, Reading, Term, Withdrawn

Value = TypeVar("Value")
LABEL_MORE = "Label more held-out rows."


@dataclass(frozen=True)
class DirectView(ABC):
    """A measurement as one claim sees it, turned so that its bound is an upper one.

    Only the truly worst group has to be covered, so each group takes the whole delta. Any group
    could give a false bound from the other side, so there they share it.
    """

    context: Context
    query: Query
    populations: PopulationSet | None = field(default=None, kw_only=True)
    """Those over which the bound is to hold, if they are not the rows' own."""

    @property
    @abstractmethod
    def reading(self) -> Reading: ...

    @property
    @abstractmethod
    def estimate(self) -> float | None: ...

    @abstractmethod
    def lower(self) -> float: ...

    def under(self, populations: PopulationSet) -> Self:
        """The view under a shift. A rule that cannot carry its bound there raises `Withdrawn`."""
        return replace(self, populations=populations)

    def read_under(self, populations: PopulationSet) -> Reading:
        return self.under(populations).reading

    def is_within(self, limit: float, group: str, populations: PopulationSet) -> bool:
        return False

    @property
    def claim(self) -> Claim:
        return self.query.claim

    def _delta_among(self, single_claims: int) -> float:
        """The claims that each name a single group share one measurement's delta."""
        if self.claim.group is None or self.query.contract.testing == "all-must-pass":
            return self.context.delta
        return split_delta(self.context.delta, single_claims or 1)

    def _delta_to_refute(self, delta: float, *, groups: int) -> float:
        contract = self.query.contract
        claims = len(contract.claims) if contract.testing == "all-must-pass" else 1
        return split_delta(delta, groups * claims)

    def _reading(
        self,
        upper: float,
        *,
        event: Hashable,
        delta: float,
        improve: str,
        label: str = LABEL_MORE,
        worst: str | None = None,
        bounding: str | None = None,
        by_group: tuple[tuple[str, float], ...] = (),
    ) -> Reading:
        """`worst` is the group with the worst estimate, and `bounding` has the worst bound."""
        place, loss, seen = self.context.place, self.context.loss, self.estimate or 0.0
        terms = (
            Term("observed", place, seen, loss, seen, improve, group=worst, by_group=by_group),
            Term("sampling", place, upper - seen, loss, upper - seen, label),
        )
        return Reading(upper, terms, {(place, event): delta}, (place,), self, group=bounding)


def direct_link(
    context: Context, read: Callable[[Query], Reading], overall: Callable[[], float]
) -> Link:
    """The link of a measurement, which is a whole route by itself."""
    return Link(
        context.place,
        None,
        context.port(context.span.topic.name, context.span.topic.comparator),
        lambda _, query: read(query),
        by_rows=True,
        across_groups=True,
        own_bound=cache(overall),
    )


def all_or_none(values: Iterable[Value | None]) -> list[Value]:
    """All of the values, or none of them if any is unknown."""
    listed = list(values)
    return [] if None in listed else [each for each in listed if each is not None]


def per_candidate(delta: float, selected_from: int | None) -> float:
    """Rows that chose the model must cover every candidate that they could have chosen."""
    return split_delta(delta, selected_from) if selected_from else delta


def not_carried(message: str, next_step: str) -> Withdrawn:
    return Withdrawn("shift-not-carried", message, next_step)


def group_not_measured(group: str | None) -> Withdrawn:
    return Withdrawn(
        "group-not-measured",
        f"The held-out rows are not split out for the group {group!r}.",
        "Certify again with groups=, naming this group in a claim.",
    )


def strata_mismatch(names: Sequence[str]) -> Withdrawn:
    return Withdrawn(
        "strata-mismatch",
        f"The shift gives shares to {list(names)[:10]}, but the held-out rows are not split "
        "into those parts alone.",
        "Certify again with this shift, giving every class or group a share.",
    )
