"""What is asked of a table: which columns, read how, and what no cell of them may hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import narwhals as nw

from bridgecontract.base.errors import require
from bridgecontract.heldout.actions import SUM_TOLERANCE
from bridgecontract.heldout.losses import Regression
from bridgecontract.heldout.options import Options
from bridgecontract.heldout.tables.headings import CLUSTER, COUNT, GROUP, ID, LABEL, Column
from bridgecontract.heldout.tables.table import Fault, Table
from bridgecontract.metrics.targets import (
    BoundedLoss,
    Brier,
    CostMatrix,
    ErrorRate,
    LogLoss,
    RangedLoss,
    Target,
)

COLUMN_KEYWORDS = {"groups": GROUP, "clusters": CLUSTER, "counts": COUNT, "ids": ID}
Headings = str | Sequence[str]


@dataclass(frozen=True)
class Scorer:
    """The model or its comparator: one column, or one for each class."""

    name: Literal["scores", "comparator"]
    headings: tuple[str, ...]
    threshold: float | None

    @property
    def roles(self) -> list[str]:
        return [f"{self.name}{index}" for index in range(len(self.headings))]

    @property
    def is_matrix(self) -> bool:
        return len(self.headings) > 1


@dataclass(frozen=True)
class Request:
    """The model comes first among the scorers. With no label, their columns hold losses."""

    label: str | None
    scorers: tuple[Scorer, ...]
    options: Options

    @property
    def target(self) -> Target:
        return self.options.get("target") or ErrorRate()

    @property
    def has_classes(self) -> bool:
        return not isinstance(self.target, RangedLoss)

    @property
    def takes_actions(self) -> bool:
        return self.has_classes and not isinstance(self.target, LogLoss | Brier)

    @property
    def census_suffices(self) -> bool:
        """Whether rows that take the same action can stand for each other."""
        plain = not any(scorer.is_matrix for scorer in self.scorers)
        return self.takes_actions and plain and "clusters" not in self.options

    @property
    def bins_suffice(self) -> bool:
        """Whether a row's loss follows from one number of its own, and at most a binary label."""
        alone = len(self.scorers) == 1 and not self.scorers[0].is_matrix
        fits = isinstance(self.target, LogLoss | Brier | BoundedLoss)
        return fits and alone and "clusters" not in self.options

    def columns(self) -> list[Column]:
        columns = []
        if self.label is not None:
            columns.append(Column(LABEL, self.label, "names" if self.has_classes else "numbers"))
        for scorer in self.scorers:
            by_threshold = scorer.threshold is not None and (
                scorer is self.scorers[0] or "comparator_threshold" in self.options
            )
            may_be_classes = self.takes_actions and not scorer.is_matrix and not by_threshold
            columns += (
                Column(role, heading, "either" if may_be_classes else "numbers")
                for role, heading in zip(scorer.roles, scorer.headings, strict=True)
            )
        given: dict[str, Any] = dict(self.options)
        return columns + [
            Column(role, given[keyword], "numbers" if role == COUNT else "names")
            for keyword, role in COLUMN_KEYWORDS.items()
            if keyword in given
        ]

    def faults(self, table: Table) -> list[Fault]:
        """Everything that one row can get wrong by itself."""
        faults, target = [table.missing(role) for role in table.headings], self.target
        if COUNT in table.headings:
            count = nw.col(COUNT).fill_null(0.0)
            cause = "is not a number of rows: counts are whole and >= 0"
            faults.append(Fault(COUNT, (count < 0) | (count != count.floor()), cause))
        if isinstance(target, RangedLoss):
            cause = (
                f"is outside the declared range [{target.low:g}, {target.high:g}]. "
                "Declare a range that every row must obey, or clip what is served"
            )
            roles = [LABEL] * (self.label is not None) + [s.roles[0] for s in self.scorers]
            faults += (_outside(role, target.low, target.high, cause) for role in roles)
        for scorer in filter(self._gives_probabilities, self.scorers):
            faults += (_outside(role, 0, 1, "is not a probability") for role in scorer.roles)
            if scorer.is_matrix:
                excess = (nw.sum_horizontal(*scorer.roles) - 1).abs().fill_null(0.0)
                cause = "and the row's other probabilities do not add up to 1"
                faults.append(Fault(scorer.roles[0], excess > SUM_TOLERANCE, cause))
        return faults

    def _gives_probabilities(self, scorer: Scorer) -> bool:
        weighs_costs = scorer.is_matrix and scorer.threshold is None
        return isinstance(self.target, LogLoss | Brier) or (
            isinstance(self.target, CostMatrix) and weighs_costs
        )


def request_of(
    *,
    label: str | None,
    score: Headings | None,
    loss: str | None,
    comparator: Headings | None,
    threshold: float | None,
    options: Options,
) -> Request:
    require(
        (label is None) == (score is None) == (loss is not None),
        "name the columns label= and score=, or else the one column loss=",
    )
    if loss is not None:
        options.setdefault("target", BoundedLoss(low=0, high=1))
        require(threshold is None, "a loss of your own takes no threshold")
    require(
        isinstance(options.get("target"), BoundedLoss) == (loss is not None),
        "loss= and a bounded-loss target go together. Other targets take label= and score=",
    )
    require("ids" in options or "train_ids" not in options, "train_ids= needs ids= as well")
    given = {"label": label, "loss": loss} | {key: options.get(key) for key in COLUMN_KEYWORDS}
    for keyword, heading in given.items():
        require(isinstance(heading, str | None), f"{keyword}= takes the name of a column here")
    scorers = [Scorer("scores", _listed(score if loss is None else loss, "score"), threshold)]
    if comparator is not None:
        cut = options.get("comparator_threshold", threshold)
        scorers.append(Scorer("comparator", _listed(comparator, "comparator"), cut))
    require(
        not isinstance(options.get("target"), Regression | BoundedLoss)
        or not any(scorer.is_matrix for scorer in scorers),
        "this target takes one column for each model",
    )
    return Request(label, tuple(scorers), options)


def _listed(headings: object, keyword: str) -> tuple[str, ...]:
    listed = tuple(headings) if isinstance(headings, list | tuple) else (headings,)
    require(
        listed and all(isinstance(heading, str) for heading in listed),
        f"{keyword}= takes the name of a column, or a list with one name for each class",
    )
    return listed


def _outside(role: str, low: float, high: float, cause: str) -> Fault:
    return Fault(role, ~nw.col(role).fill_null(float(low)).is_between(low, high), cause)
