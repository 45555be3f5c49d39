"""Target losses: what a decision costs on one row."""

import math
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    Label,
    Many,
    Name,
    NonNegative,
    Number,
    Record,
    Text,
    fold,
    tagged_by,
)
from bridgecontract.base.rounding import pad_up

Fraction = Annotated[float, Field(gt=0, lt=1)]
CostTable = tuple[tuple[float, ...], ...]
"""The cost of each action (column) for each true class (row)."""


class TargetLoss(Record):
    """A bounded loss on one row."""

    kind: str
    noun: ClassVar[str]

    @property
    def loss(self) -> str:
        """The identity of the loss, as units name it."""
        return self.kind

    @property
    def description(self) -> str:
        return self.noun

    def loss_range(self) -> tuple[float, float]:
        raise NotImplementedError


class ErrorRate(TargetLoss):
    """The share of wrong decisions, with any number of classes."""

    kind: Literal["error-rate"] = "error-rate"
    noun = "error rate"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, 1.0


class TabulatedLoss(TargetLoss):
    """A loss that depends only on the true class and the action."""

    noun = "average cost"

    def table(self) -> CostTable:
        raise NotImplementedError

    def loss_range(self) -> tuple[float, float]:
        return min(map(min, self.table())), max(map(max, self.table()))

    @model_validator(mode="after")
    def _depends_on_the_action(self) -> Self:
        varies = any(len(set(row)) > 1 for row in self.table())
        require(varies, "every action costs the same: give a mistake a positive cost")
        return self


class Costs(TabulatedLoss):
    """The costs of the two mistakes of a binary decision. A right decision costs nothing."""

    kind: Literal["costs"] = "costs"
    false_positive: NonNegative = Field(description="The cost of flagging a negative.")
    false_negative: NonNegative = Field(description="The cost of missing a positive.")

    def table(self) -> CostTable:
        return (0.0, self.false_positive), (self.false_negative, 0.0)


class Queue(TabulatedLoss):
    """A review queue. The loss is a positive that is not queued, and the load has a limit."""

    positional = "capacity"

    kind: Literal["queue"] = "queue"
    capacity: Fraction = Field(kw_only=False, description="The share of rows that can be reviewed.")
    noun = "share of rows that are missed positives"

    def table(self) -> CostTable:
        return (0.0, 0.0), (1.0, 0.0)


class CostMatrix(TabulatedLoss):
    """A cost for each pair of true and predicted class."""

    kind: Literal["cost-matrix"] = "cost-matrix"
    classes: Many[Label] = Field(min_length=2, max_length=100, description="In matrix order.")
    true_by_predicted: Many[Many[Number]] = Field(
        description="One row for each true class, one column for each predicted class."
    )

    def table(self) -> CostTable:
        return tuple(map(tuple, self.true_by_predicted))

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        size = len(self.classes)
        require(len(set(self.classes)) == size, "classes must differ from each other")
        require(
            [len(row) for row in self.true_by_predicted] == [size] * size,
            f"true_by_predicted needs {size} rows of {size} costs, one for each class",
        )
        return self


class RangedLoss(TargetLoss):
    """A loss that is bounded through a declared range."""

    low: Number = Field(description="The least possible value, declared and not observed.")
    high: Number = Field(description="The greatest possible value, declared and not observed.")

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        require(self.low < self.high, f"low must be below high, got {self.low} and {self.high}")
        return self


class AbsoluteError(RangedLoss):
    """The absolute error of a prediction. Labels and predictions lie in [low, high]."""

    kind: Literal["absolute-error"] = "absolute-error"
    noun = "mean absolute error"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, self.high - self.low


class SquaredError(RangedLoss):
    """The squared error of a prediction. Labels and predictions lie in [low, high]."""

    kind: Literal["squared-error"] = "squared-error"
    noun = "mean squared error"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, (self.high - self.low) * (self.high - self.low)


class Pinball(RangedLoss):
    """The pinball loss of a quantile forecast. Labels and predictions lie in [low, high]."""

    kind: Literal["pinball"] = "pinball"
    quantile: Fraction = Field(description="The quantile that the model predicts.")
    noun = "mean pinball loss"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, max(self.quantile, 1 - self.quantile) * (self.high - self.low)


class BoundedLoss(RangedLoss):
    """Any loss of your own that lies in [low, high] on every row."""

    kind: Literal["bounded-loss"] = "bounded-loss"
    name: Name = Field(default="loss", description="What the loss measures.")
    title: Text | None = Field(default=None, description="The name as typed, for reports.")

    if not TYPE_CHECKING:
        # Only here, and not when a file is read: an old contract must keep its digest.
        def __init__(self, /, *unnamed, **fields):
            name = fields.get("name")
            if isinstance(name, str) and fold(name).replace("-", " ") != name != fold(name):
                fields["title"] = name.strip()
            super().__init__(*unnamed, **fields)

        __init__.__pydantic_base_init__ = True

    @property
    def loss(self) -> str:
        return self.name

    @property
    def description(self) -> str:
        typed = self.title if fold(self.title) == self.name else self.name.replace("-", " ")
        return f"mean {typed}"

    def loss_range(self) -> tuple[float, float]:
        return self.low, self.high


class LogLoss(TargetLoss):
    """The log loss, in nats, of probabilities that are served clipped to [clip, 1 − clip]."""

    positional = "clip"

    kind: Literal["clipped-log-loss"] = "clipped-log-loss"
    clip: float = Field(kw_only=False, gt=0, lt=0.5, description="The least served probability.")
    noun = "mean log loss"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, pad_up(-math.log(self.clip))


class Brier(TargetLoss):
    """The Brier score of probabilities that are served clipped to [clip, 1 − clip].

    It is half the squared distance to the true class, which for two classes is (p − y)².
    """

    positional = "clip"

    kind: Literal["clipped-brier"] = "clipped-brier"
    clip: float = Field(
        default=0.0, kw_only=False, ge=0, lt=0.5, description="The least served probability."
    )
    noun = "Brier score"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, 1.0


Target = Annotated[
    ErrorRate
    | Costs
    | Queue
    | CostMatrix
    | AbsoluteError
    | SquaredError
    | Pinball
    | LogLoss
    | Brier
    | BoundedLoss,
    Field(discriminator="kind"),
    tagged_by("kind"),
]
