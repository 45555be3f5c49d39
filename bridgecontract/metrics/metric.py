"""The kinds of metric, and the values that one row can give each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

from bridgecontract.base.errors import InputError, require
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

    @property
    def class_names(self) -> tuple[str, ...]: ...

    def read(self, reads: Reads, model: int = MODEL) -> Any: ...

    def ordering(self, model: int = MODEL) -> Any: ...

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
    is_neutral: bool = field(default=False, kw_only=True)
    """Whether a limit on either side can be meant, since neither more nor less is better."""
    compared: bool = field(default=False, kw_only=True)
    """Whether the comparator's value is subtracted. `outcomes` stays that of one model."""
    is_in_target_loss: ClassVar[bool] = False
    survives_label_shift: ClassVar[bool] = False
    """Whether it is the same at all shares of the classes. For a mean, `outcomes` tells."""
    needs: ClassVar[tuple[str, ...]] = ()
    """The details that a claim must give."""

    def given(self, name: str, details: Mapping[str, Any]) -> Self:
        """With a claim's details in the fields of the same names, where those are still None."""
        for key in details:
            require(getattr(self, key, True) is None, f"{key}= does not apply to {name}")
        filled = replace(self, **details)
        for key in self.needs:
            require(getattr(filled, key) is not None, f"{name} needs {key}=")
        return filled

    def minus_comparator(self) -> "Metric":
        return replace(self, compared=True)

    @property
    def needs_positive(self) -> bool:
        """Whether it needs two classes, and would change if they were swapped."""
        return False

    def unfit_for(self, decision: "Decision") -> str | None:
        """What the decision lacks for this metric to exist, as "needs ..."."""
        return self.unfit_under(decision.target)

    def unfit_under(self, target: TargetLoss) -> str | None:
        """As much of that as is known before a row is read."""
        return target.unfit_to_read(self.reads(target))

    def title(self, decision: "Decision") -> str:
        """The noun, with its details."""
        return self.noun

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

    is_transformed: ClassVar[bool] = False

    def transformed(self, mean: float, high: float) -> float:
        """Where `is_transformed`: the metric, as a rising function of that mean with its ends."""
        return mean

    def is_discrete(self, target: TargetLoss) -> bool:
        """Whether rows have only a few values, which are then counted exactly."""
        return self.reads(target) == "actions"

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        """NaN marks a row that the metric leaves out."""
        raise NotImplementedError

    def minus_comparator(self) -> Metric:
        """A mean that leaves rows out by the model's own action must override this."""
        return Difference(self.noun, self.higher_is_better, of=self)


@dataclass(frozen=True, kw_only=True)
class Difference(Mean):
    """A mean minus the comparator's, row by row. Both count the same rows."""

    of: Mean

    @property
    def needs_positive(self) -> bool:
        return self.of.needs_positive

    def unfit_for(self, decision: "Decision") -> str | None:
        return self.of.unfit_for(decision)

    def unfit_under(self, target: TargetLoss) -> str | None:
        return self.of.unfit_under(target)

    def is_discrete(self, target: TargetLoss) -> bool:
        return self.of.is_discrete(target)

    def title(self, decision: "Decision") -> str:
        return self.of.title(decision)

    def reads(self, target: TargetLoss) -> Reads:
        return self.of.reads(target)

    def unit(self, target: TargetLoss) -> str:
        return self.of.unit(target)

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        return self.of.values(rows, target) - self.of.values(AsComparator(rows), target)

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        own = self.of.outcomes(decision, label)
        if not own.support:
            return replace(own, low=own.low - own.high, high=own.high - own.low)
        return replace(tabulated((own.support,), differences=True), conditional=own.conditional)


class AsComparator:
    """The same rows, with the comparator in the model's place."""

    def __init__(self, rows: ScoredRows) -> None:
        self._rows = rows

    def __getattr__(self, name: str) -> Any:
        return getattr(self._rows, name)

    @property
    def labels(self) -> Any:
        return self._rows.labels

    @property
    def class_names(self) -> tuple[str, ...]:
        return self._rows.class_names

    def read(self, reads: Reads, model: int = MODEL) -> Any:
        return self._rows.read(reads, COMPARATOR - model)

    def ordering(self, model: int = MODEL) -> Any:
        return self._rows.ordering(COMPARATOR - model)

    def losses(self, target: TargetLoss, model: int = MODEL) -> "Floats":
        return self._rows.losses(target, COMPARATOR - model)


@dataclass(frozen=True)
class Loss(Mean):
    """A mean in the decision's loss, or in a claim's own."""

    target: TargetLoss | None = None
    is_in_target_loss = True

    @property
    def needs_positive(self) -> bool:
        return self.target is not None and self.target.needs_positive

    def unfit_for(self, decision: "Decision") -> str | None:
        if self.needs_positive and not decision.flags_rows:
            return "needs a contract whose own target is a decision between two classes"
        return (self.target or decision.target).unfit_beside(decision.target, decision.class_names)

    def unfit_under(self, target: TargetLoss) -> str | None:
        own = self.target or target
        if own.reads != target.reads and (own.companions or not own.has_classes):
            return own.unfit_beside(target, ())
        return super().unfit_under(target)

    def is_discrete(self, target: TargetLoss) -> bool:
        return (self.target or target).possible_losses() is not None

    def title(self, decision: "Decision") -> str:
        return (self.target or decision.target).description

    def reads(self, target: TargetLoss) -> Reads:
        return (self.target or target).reads

    def unit(self, target: TargetLoss) -> str:
        return (self.target or target).loss


class Risk(Loss):
    """The mean loss: the contract's, or the claim's own `target`."""

    def minus_comparator(self) -> Metric:
        raise InputError('risk minus the comparator\'s is called "regret"')

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        return rows.losses(self.target or target)

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        target = self.target or decision.target
        table = target.possible_losses()
        if table is None:
            return Outcomes(*target.loss_range())
        return tabulated(_of_class(table, decision, label), differences=False)


class Regret(Loss):
    """The risk minus the comparator's, compared row by row."""

    def minus_comparator(self) -> Metric:
        return self

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        target = self.target or target
        return rows.losses(target) - rows.losses(target, COMPARATOR)

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        target = self.target or decision.target
        table = target.possible_losses()
        if table is None:
            low, high = target.loss_range()
            return Outcomes(low - high, high - low)
        return tabulated(_of_class(table, decision, label), differences=True)


def _of_class(table: Table, decision: "Decision", label: str | None) -> Table:
    if label is None or len(table) == 1:
        return table
    return (table[decision.class_names.index(label)],)


@lru_cache(maxsize=8)
def tabulated(table: Table, *, differences: bool) -> Outcomes:
    """Remembered, since 100 classes have up to a million differences of costs."""
    rows = [{float(value) for value in row if value is not None} for row in table]
    if differences:
        rows = [{ours - theirs for ours in row for theirs in row} for row in rows]
    support = tuple(sorted(set().union(*rows)))
    conditional = any(None in row for row in table)
    return Outcomes(min(support, default=0.0), max(support, default=1.0), support, conditional)
