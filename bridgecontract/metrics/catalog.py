"""What a claim can be about, and the values that one row can give it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Annotated, Literal

from bridgecontract.base.record import AnyCase
from bridgecontract.metrics.targets import ErrorRate, TabulatedLoss

if TYPE_CHECKING:
    from bridgecontract.records.decision import Decision

BAYES = "bayes"
BEST_IN_CLASS = "best-in-class"

Metric = Annotated[
    Literal[
        "risk",
        "regret",
        "error-rate",
        "false-negative-rate",
        "false-positive-rate",
        "recall",
        "specificity",
        "precision",
        "flagged",
        "missed-positives",
    ],
    AnyCase,
]

Table = tuple[tuple[float | None, ...], ...]


@dataclass(frozen=True)
class Rate:
    """A rate of a binary decision."""

    noun: str
    table: Table
    """The value by true class, then action. None marks rows that the rate leaves out."""
    higher_is_better: bool = False


RATES = {
    "error-rate": Rate("error rate", ((0, 1), (1, 0))),
    "false-negative-rate": Rate("false-negative rate", ((None, None), (1, 0))),
    "false-positive-rate": Rate("false-positive rate", ((0, 1), (None, None))),
    "recall": Rate("recall", ((None, None), (0, 1)), higher_is_better=True),
    "specificity": Rate("specificity", ((1, 0), (None, None)), higher_is_better=True),
    "precision": Rate("precision", ((None, 0), (None, 1)), higher_is_better=True),
    "flagged": Rate("share of rows flagged", ((0, 1), (0, 1))),
    "missed-positives": Rate("share of rows that are missed positives", ((0, 0), (1, 0))),
}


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


def outcomes_of(decision: "Decision", metric: str, label: str | None = None) -> Outcomes:
    """The possible values over all rows, or over the rows of one true class."""
    table = _table_of(decision, metric)
    if table is None:
        low, high = decision.target.loss_range()
        return Outcomes(low - high, high - low) if metric == "regret" else Outcomes(low, high)
    if label is not None and len(table) > 1:
        table = (table[decision.class_names.index(label)],)
    return _tabulated(table, differences=metric == "regret")


@lru_cache(maxsize=8)
def _tabulated(table: Table, *, differences: bool) -> Outcomes:
    """Remembered, since 100 classes have up to a million differences of costs."""
    rows = [{float(value) for value in row if value is not None} for row in table]
    if differences:
        rows = [{ours - theirs for ours in row for theirs in row} for row in rows]
    support = tuple(sorted(set().union(*rows)))
    conditional = any(None in row for row in table)
    return Outcomes(min(support, default=0.0), max(support, default=1.0), support, conditional)


def _table_of(decision: "Decision", metric: str) -> Table | None:
    if metric in RATES:
        return RATES[metric].table
    if isinstance(decision.target, ErrorRate):
        return ((0, 1),)
    return decision.target.table() if isinstance(decision.target, TabulatedLoss) else None
