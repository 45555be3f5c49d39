"""The kinds of metric, and the values that one row can give each."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from bridgecontract.metrics.targets import Reads, TargetLoss

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats
    from bridgecontract.records.decision import Decision

MODEL, COMPARATOR = 0, 1
SHARE = "share"
"""The loss that the unit of a rate names."""

Table = tuple[tuple[float | None, ...], ...]


class ScoredRows(Protocol):
    """Some held-out rows, as a metric sees them."""

    @property
    def labels(self) -> Any: ...

    def read(self, reads: Reads, model: int = MODEL) -> Any: ...

    def losses(self, target: TargetLoss, model: int = MODEL) -> "Floats": ...


@dataclass(frozen=True)
class Outcomes:
    """What one row can contribute to a metric. It follows from the decision, never from data."""

    low: float
    high: float
    support: tuple[float, ...] | None = None
    conditional: bool = False
    """Whether the metric leaves some rows out."""

    @cached_property
    def allowed(self) -> frozenset[float]:
        return frozenset(self.support or ())


@dataclass(frozen=True)
class Metric:
    """Something about a decision that a claim can bound."""

    noun: str
    higher_is_better: bool = False
    is_in_target_loss: ClassVar[bool] = False

    def reads(self, target: TargetLoss) -> Reads:
        """The form of the model's output that it is computed from."""
        return target.reads

    def unit(self, target: TargetLoss) -> str:
        return target.loss if self.is_in_target_loss else SHARE

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        """The possible values over all rows, or over the rows of one true class."""
        raise NotImplementedError


class Mean(Metric):
    """The mean of a value that each row has."""

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        """NaN marks a row that the metric leaves out."""
        raise NotImplementedError


class Risk(Mean):
    """The target loss."""

    is_in_target_loss = True

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        return rows.losses(target)

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        table = decision.target.possible_losses()
        if table is None:
            return Outcomes(*decision.target.loss_range())
        return _tabulated(_of_class(table, decision, label), differences=False)


class Regret(Mean):
    """The target loss, minus the comparator's on the same row."""

    is_in_target_loss = True

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        return rows.losses(target) - rows.losses(target, COMPARATOR)

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        table = decision.target.possible_losses()
        if table is None:
            low, high = decision.target.loss_range()
            return Outcomes(low - high, high - low)
        return _tabulated(_of_class(table, decision, label), differences=True)


@dataclass(frozen=True, kw_only=True)
class Rate(Mean):
    """A rate of a decision between two classes."""

    table: Table
    """The value by true class, then action. None marks rows that the rate leaves out."""

    def reads(self, target: TargetLoss) -> Reads:
        return "actions"

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        table: Floats = rows.labels.__array_namespace__().array(self.table, dtype=float)
        values: Floats = table[rows.labels, rows.read("actions")]
        return values

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        return _tabulated(_of_class(self.table, decision, label), differences=False)


def _of_class(table: Table, decision: "Decision", label: str | None) -> Table:
    if label is None or len(table) == 1:
        return table
    return (table[decision.class_names.index(label)],)


@lru_cache(maxsize=8)
def _tabulated(table: Table, *, differences: bool) -> Outcomes:
    """Remembered, since 100 classes have up to a million differences of costs."""
    rows = [{float(value) for value in row if value is not None} for row in table]
    if differences:
        rows = [{ours - theirs for ours in row for theirs in row} for row in rows]
    support = tuple(sorted(set().union(*rows)))
    conditional = any(None in row for row in table)
    return Outcomes(min(support, default=0.0), max(support, default=1.0), support, conditional)
