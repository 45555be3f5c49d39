"""The metrics of a confusion matrix: how the class that was chosen compares with the true one."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from bridgecontract.base.errors import require
from bridgecontract.metrics.metric import (
    MODEL,
    Mean,
    Metric,
    Outcomes,
    ScoredRows,
    Table,
    tabulated,
)
from bridgecontract.metrics.statistics import Statistic
from bridgecontract.metrics.targets import CostTable, Reads, TargetLoss

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats
    from bridgecontract.records.decision import Decision

_RIGHT_OR_WRONG = Outcomes(0.0, 1.0, (0.0, 1.0))
_NO_CLASSES = "is for a classifier, but this target has no classes"


@dataclass(frozen=True)
class OneAgainstRest(Metric):
    """A metric of a decision to flag rows: for the positive class, or else for that of `label`."""

    label: str | None = None

    @property
    def needs_positive(self) -> bool:
        return self.label is None

    def unfit_for(self, decision: "Decision") -> str | None:
        if self.label is not None:
            return self._lacks(decision.class_names)
        if decision.flags_rows:
            return None
        return (
            "needs a decision between two classes, or one class named with label=. "
            'For the mean target loss, use "risk"'
        )

    def title(self, decision: "Decision") -> str:
        return self.noun if self.label is None else f"{self.noun} for the class {self.label}"

    def reads(self, target: TargetLoss) -> Reads:
        return "actions"

    def sides(self, rows: ScoredRows, model: int = MODEL) -> tuple[Any, Any]:
        """Whether each row is of the class, and whether it is flagged, as 0 or 1."""
        labels, actions = rows.labels, rows.read("actions", model)
        if self.label is None:
            return labels, actions
        lack = self._lacks(rows.class_names)
        require(lack is None, f"the claim on {self.noun} {lack}")
        code = rows.class_names.index(self.label)
        return (labels == code).view("u1"), (actions == code).view("u1")

    def _lacks(self, classes: tuple[str, ...]) -> str | None:
        known = self.label in classes
        return None if known else f"needs a label among {list(classes[:10])}, got {self.label!r}"


@dataclass(frozen=True, kw_only=True)
class Rate(OneAgainstRest, Mean):
    """A share of some cells of the confusion matrix."""

    table: Table
    """The value by true class, then action. None marks rows that the rate leaves out."""

    def minus_comparator(self) -> Metric:
        if all(row.count(None) != 1 for row in self.table):
            return super().minus_comparator()
        numerators = tuple(tuple(value or 0.0 for value in row) for row in self.table)
        denominators = tuple(tuple(float(value is not None) for value in row) for row in self.table)
        return Quotient(
            self.noun,
            self.higher_is_better,
            label=self.label,
            compared=True,
            tables=(numerators, denominators),
        )

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        table: Floats = rows.labels.__array_namespace__().array(self.table, dtype=float)
        values: Floats = table[self.sides(rows)]
        return values

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        if label is None:
            return tabulated(self.table, differences=False)
        is_flaggable = label == (self.label or decision.class_names[1])
        return tabulated((self.table[is_flaggable],), differences=False)


@dataclass(frozen=True, kw_only=True)
class F1(Rate):
    """The harmonic mean of precision and recall.

    It rises with the share of hits among the rows that are positive or flagged.
    """

    table: Table = ((None, 0), (0, 1))
    is_transformed = True

    def transformed(self, mean: float, high: float) -> float:
        return 2 * mean / (1 + mean)

    def minus_comparator(self) -> Metric:
        tables = _f_tables(1.0)
        return Quotient(self.noun, True, label=self.label, compared=True, tables=tables)


@dataclass(frozen=True, kw_only=True)
class Quotient(OneAgainstRest, Statistic):
    """One sum over the confusion matrix divided by another."""

    tables: tuple[CostTable, CostTable] = ((), ())
    """What each cell adds above the line and below it, by true class and then action."""


@dataclass(frozen=True, kw_only=True)
class FBeta(Quotient):
    """The F score in which recall counts `beta` times as much as precision."""

    beta: float | None = None
    needs = ("beta",)

    def __post_init__(self) -> None:
        object.__setattr__(self, "tables", _f_tables(self.beta or 1.0))

    def title(self, decision: "Decision") -> str:
        return OneAgainstRest.title(replace(self, noun=f"F{self.beta:g} score"), decision)


class Accuracy(Mean):
    """The share of rows whose class is chosen, among any number of classes."""

    def unfit_for(self, decision: "Decision") -> str | None:
        return None if decision.class_names else _NO_CLASSES

    def reads(self, target: TargetLoss) -> Reads:
        return "actions"

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        right: Floats = (rows.labels == rows.read("actions")).astype(float)
        return right

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        return _RIGHT_OR_WRONG


@dataclass(frozen=True)
class TopK(Accuracy):
    """The share of rows whose class is among the `k` likeliest. A tie goes to the later class."""

    k: int | None = None
    needs = ("k",)

    def unfit_for(self, decision: "Decision") -> str | None:
        classes = len(decision.class_names)
        fits = classes > max(2, self.k or 0)
        return (
            None if fits else f"needs three classes or more, and more than k. There are {classes}"
        )

    def title(self, decision: "Decision") -> str:
        return f"top-{self.k} accuracy"

    def reads(self, target: TargetLoss) -> Reads:
        return "probabilities"

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        scores, labels = rows.ordering(), rows.labels[:, None]
        require(scores.ndim == 2, "top-k needs one column of scores for each class, of 3 or more")
        numpy = scores.__array_namespace__()
        own = numpy.take_along_axis(scores, labels.astype(int), axis=1)
        ahead = numpy.where(numpy.arange(scores.shape[1]) > labels, scores >= own, scores > own)
        found: Floats = (ahead.sum(axis=1) < self.k).astype(float)
        return found


class BalancedAccuracy(Statistic):
    """The mean of the recalls of the classes."""

    form = "actions"
    survives_label_shift = True

    def sides(self, rows: ScoredRows, model: int = MODEL) -> tuple[Any, Any]:
        """Each row's class, and whether the model is right on it."""
        return rows.labels, rows.read("actions", model) == rows.labels


def _f_tables(beta: float) -> tuple[CostTable, CostTable]:
    hit = 1 + beta * beta
    return ((0.0, 0.0), (0.0, hit)), ((0.0, 1.0), (beta * beta, hit))
