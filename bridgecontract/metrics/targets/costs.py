"""Losses on the class that is chosen."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    Label,
    Many,
    NonNegative,
    Number,
    Positive,
)
from bridgecontract.metrics.targets.base import Constant, CostTable, Fraction, TargetLoss

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats


class ErrorRate(TargetLoss):
    """The share of wrong decisions, with any number of classes."""

    kind: Literal["error-rate"] = "error-rate"
    noun = "error rate"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, 1.0

    def possible_losses(self) -> CostTable:
        return ((0.0, 1.0),)

    def losses(self, labels: Any, outputs: Any) -> "Floats":
        wrong: Floats = (labels != outputs).astype(float)
        return wrong

    def best_constant(self, labels: Any, weights: "Floats") -> Constant:
        return _cheapest(labels, 1 - weights / weights.sum())


class TabulatedLoss(TargetLoss):
    """A loss that depends on the true class and the action."""

    noun = "average cost"

    def unit_costs(self) -> CostTable:
        """The costs of a row, or of each unit of its amount."""
        raise NotImplementedError

    def table(self) -> CostTable:
        """For whatever needs the class and the action to fix the cost."""
        require(
            self.amount_cap is None,
            "this needs costs that are the same on every row. Leave out max_amount and amounts=",
        )
        return self.unit_costs()

    def loss_range(self) -> tuple[float, float]:
        costs, most = self.unit_costs(), self.amount_cap or 1.0
        return min(map(min, costs)) * most, max(map(max, costs)) * most

    def possible_losses(self) -> CostTable | None:
        return self.table() if self.amount_cap is None else None

    def losses(self, labels: Any, outputs: Any) -> "Floats":
        return _looked_up(self.table(), labels, outputs)

    def losses_by_amount(self, labels: Any, outputs: Any, amounts: "Floats") -> "Floats":
        return _looked_up(self.unit_costs(), labels, outputs) * amounts

    def best_constant(self, labels: Any, weights: "Floats") -> Constant:
        return _cheapest(labels, weights / weights.sum() @ self.unit_costs())

    @model_validator(mode="after")
    def _depends_on_the_action(self) -> Self:
        varies = any(len(set(row)) > 1 for row in self.unit_costs())
        require(varies, "every action costs the same: give a mistake a positive cost")
        return self


class Costs(TabulatedLoss):
    """The costs of the two mistakes of a binary decision. A right decision costs nothing.

    With `max_amount`, each cost is a share of the row's amount, which `amounts=` gives. So
    `Costs(false_positive=0.15, false_negative=0.6, max_amount=5000)` is the money lost on a loan.
    """

    kind: Literal["costs"] = "costs"
    false_positive: NonNegative = Field(description="The cost of flagging a negative.")
    false_negative: NonNegative = Field(description="The cost of missing a positive.")
    max_amount: Positive | None = Field(
        default=None,
        description="Each cost is multiplied by the row's amount, which is at most this. "
        "It is declared and not observed.",
    )
    needs_positive = True

    @property
    def amount_cap(self) -> float | None:
        return self.max_amount

    @property
    def loss(self) -> str:
        return self.kind if self.max_amount is None else "costs-by-amount"

    @property
    def description(self) -> str:
        return self.noun if self.max_amount is None else "average money lost"

    def unit_costs(self) -> CostTable:
        return (0.0, self.false_positive), (self.false_negative, 0.0)


class Queue(TabulatedLoss):
    """A review queue. The loss is a positive that is not queued, and the load has a limit."""

    positional = "capacity"

    kind: Literal["queue"] = "queue"
    capacity: Fraction = Field(kw_only=False, description="The share of rows that can be reviewed.")
    noun = "share of rows that are missed positives"
    needs_positive = True

    def unit_costs(self) -> CostTable:
        return (0.0, 0.0), (1.0, 0.0)


class CostMatrix(TabulatedLoss):
    """A cost for each pair of true and predicted class.

    Given probabilities, the class of least expected cost is chosen.
    """

    kind: Literal["cost-matrix"] = "cost-matrix"
    classes: Many[Label] = Field(min_length=2, max_length=100, description="In matrix order.")
    true_by_predicted: Many[Many[Number]] = Field(
        description="One row for each true class, one column for each predicted class."
    )

    def unit_costs(self) -> CostTable:
        return tuple(map(tuple, self.true_by_predicted))

    def unfit_beside(self, main: TargetLoss, classes: tuple[str, ...]) -> str | None:
        if main.has_classes and tuple(self.classes) != classes:
            return f"needs a cost matrix with the classes {list(classes[:10])}, in that order"
        return super().unfit_beside(main, classes)

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        size = len(self.classes)
        require(len(set(self.classes)) == size, "classes must differ from each other")
        require(
            [len(row) for row in self.true_by_predicted] == [size] * size,
            f"true_by_predicted needs {size} rows of {size} costs, one for each class",
        )
        return self


def _cheapest(classes: Any, costs: "Floats") -> Constant:
    return Constant(f"always predict {classes[costs.argmin()]}"[:200], float(costs.min()))


def _looked_up(table: CostTable, labels: Any, actions: Any) -> "Floats":
    costs: Floats = labels.__array_namespace__().array(table)[labels, actions]
    return costs
