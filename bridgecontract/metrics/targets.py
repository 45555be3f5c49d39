"""Target losses: what a decision costs on one row.

The arithmetic takes its functions from the arrays that it is given, so NumPy is not loaded here.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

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

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats

Reads = Literal["actions", "scores", "probabilities", "predictions", "losses"]
"""A form of a model's output: the class chosen, a score that ranks the positive class, the chance
of the positive class or of each class, a predicted number, or a loss that the user computed."""

Fraction = Annotated[float, Field(gt=0, lt=1)]
CostTable = tuple[tuple[float, ...], ...]
"""The cost of each action (column) for each true class (row)."""


class Constant(NamedTuple):
    """The best action that ignores the inputs, with its mean loss on the rows."""

    action: str
    loss: float


class TargetLoss(Record):
    """A bounded loss on one row."""

    kind: str
    noun: ClassVar[str]
    reads: ClassVar[Reads] = "actions"

    @property
    def loss(self) -> str:
        """The identity of the loss, as units name it."""
        return self.kind

    @property
    def description(self) -> str:
        return self.noun

    @property
    def has_classes(self) -> bool:
        return self.reads in ("actions", "probabilities")

    @property
    def needs_positive(self) -> bool:
        return isinstance(self, Costs | Queue)

    def unfit_beside(self, main: "TargetLoss", classes: tuple[str, ...]) -> str | None:
        """Why a claim cannot have this loss on rows that were checked for the `main` one."""
        if self == main:
            return None
        if isinstance(self, Regression) and isinstance(main, Regression):
            holds = self.low <= main.low and main.high <= self.high
            return None if holds else f"needs a range that holds [{main.low:g}, {main.high:g}]"
        if not (self.has_classes and main.has_classes):
            return f"needs a loss on the same kind of output as the {main.description}"
        if isinstance(self, CostMatrix) and tuple(self.classes) != classes:
            return f"needs a cost matrix with the classes {list(classes[:10])}, in that order"
        return "needs two classes" if self.needs_positive and len(classes) != 2 else None

    def loss_range(self) -> tuple[float, float]:
        raise NotImplementedError

    def possible_losses(self) -> CostTable | None:
        """The losses that a row can have, by true class or for all. None if they are many."""
        return None

    def losses(self, labels: Any, outputs: Any) -> "Floats":
        """The loss on each row. A class is given as its position, and outputs as `reads` says."""
        raise NotImplementedError

    def best_constant(self, labels: Any, weights: "Floats") -> Constant | None:
        """For rows with these labels: the name of every class in order, or numbers."""
        return None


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
    """A loss that depends only on the true class and the action."""

    noun = "average cost"

    def table(self) -> CostTable:
        raise NotImplementedError

    def loss_range(self) -> tuple[float, float]:
        return min(map(min, self.table())), max(map(max, self.table()))

    def possible_losses(self) -> CostTable:
        return self.table()

    def losses(self, labels: Any, outputs: Any) -> "Floats":
        costs: Floats = labels.__array_namespace__().array(self.table())[labels, outputs]
        return costs

    def best_constant(self, labels: Any, weights: "Floats") -> Constant:
        return _cheapest(labels, weights / weights.sum() @ self.table())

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


class Regression(RangedLoss):
    """A loss on the error of a predicted number."""

    reads = "predictions"

    def best_constant(self, labels: Any, weights: "Floats") -> Constant:
        best = self._best_prediction(labels, weights)
        loss = self.losses(labels, best) @ weights / weights.sum()
        return Constant(f"always predict {best:.4g}", float(loss))

    def _best_prediction(self, labels: "Floats", weights: "Floats") -> float:
        return _quantile(labels, weights, 0.5)


class AbsoluteError(Regression):
    """The absolute error of a prediction. Labels and predictions lie in [low, high]."""

    kind: Literal["absolute-error"] = "absolute-error"
    noun = "mean absolute error"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, self.high - self.low

    def losses(self, labels: "Floats", outputs: Any) -> "Floats":
        errors: Floats = abs(labels - outputs)
        return errors


class SquaredError(Regression):
    """The squared error of a prediction. Labels and predictions lie in [low, high]."""

    kind: Literal["squared-error"] = "squared-error"
    noun = "mean squared error"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, (self.high - self.low) * (self.high - self.low)

    def losses(self, labels: "Floats", outputs: Any) -> "Floats":
        errors: Floats = labels - outputs
        return errors * errors

    def _best_prediction(self, labels: "Floats", weights: "Floats") -> float:
        return float(labels @ weights / weights.sum())


class Pinball(Regression):
    """The pinball loss of a quantile forecast. Labels and predictions lie in [low, high]."""

    kind: Literal["pinball"] = "pinball"
    quantile: Fraction = Field(description="The quantile that the model predicts.")
    noun = "mean pinball loss"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, max(self.quantile, 1 - self.quantile) * (self.high - self.low)

    def losses(self, labels: "Floats", outputs: Any) -> "Floats":
        errors: Floats = labels - outputs
        return (self.quantile * errors).clip(min=(self.quantile - 1) * errors)

    def _best_prediction(self, labels: "Floats", weights: "Floats") -> float:
        return _quantile(labels, weights, self.quantile)


class OwnValue(RangedLoss):
    """A number that the user computes on each row."""

    reads = "losses"

    name: Name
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


class BoundedLoss(OwnValue):
    """Any loss of your own that lies in [low, high] on every row."""

    kind: Literal["bounded-loss"] = "bounded-loss"
    name: Name = Field(default="loss", description="What the loss measures.")

    def loss_range(self) -> tuple[float, float]:
        return self.low, self.high

    def losses(self, labels: Any, outputs: "Floats") -> "Floats":
        return outputs


class Score(OwnValue):
    """Any score of your own, where higher is better, that lies in [low, high] on every row.

    Its loss is what a row falls short of `high`.
    """

    kind: Literal["score"] = "score"
    low: Number = Field(default=0.0, description="The worst possible score.")
    high: Number = Field(default=1.0, description="The best possible score.")
    name: Name = Field(default="score", description="What the score measures.")

    def unfit_beside(self, main: TargetLoss, classes: tuple[str, ...]) -> str | None:
        return 'needs a loss. For a score, where higher is better, claim "score"'

    def loss_range(self) -> tuple[float, float]:
        return 0.0, self.high - self.low

    def losses(self, labels: Any, outputs: "Floats") -> "Floats":
        return self.high - outputs


class Forecast(TargetLoss):
    """A loss on probabilities that are served clipped to [clip, 1 − clip]."""

    positional = "clip"
    reads = "probabilities"

    clip: float

    def losses(self, labels: Any, outputs: Any) -> "Floats":
        classes = outputs.shape[1] if outputs.ndim == 2 else 2
        require(self.clip * classes <= 1, f"clip={self.clip} is too large for {classes} classes")
        if outputs.ndim == 1:
            truth = abs(outputs - (labels == 0)).clip(self.clip, 1 - self.clip)
            return self._loss(truth, lambda: (1 - truth) ** 2)
        served, numpy = outputs.clip(self.clip, 1 - self.clip), outputs.__array_namespace__()
        truth = served[numpy.arange(len(labels)), labels]
        return self._loss(truth, lambda: numpy.einsum("ij,ij->i", served, served) - truth * truth)

    def best_constant(self, labels: Any, weights: "Floats") -> Constant:
        shares = weights[weights > 0] / weights.sum()
        served = shares.clip(self.clip, 1 - self.clip)
        losses = self._loss(served, lambda: served @ served - served * served)
        return Constant("predict the base rates", float(shares @ losses))

    def _loss(self, truth: Any, other_squares: Callable[[], Any]) -> "Floats":
        """From the probability served for the true class, and the squares of the others."""
        raise NotImplementedError


class LogLoss(Forecast):
    """The log loss, in nats, of probabilities that are served clipped to [clip, 1 − clip]."""

    kind: Literal["clipped-log-loss"] = "clipped-log-loss"
    clip: float = Field(kw_only=False, gt=0, lt=0.5, description="The least served probability.")
    noun = "mean log loss"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, pad_up(-math.log(self.clip))

    def _loss(self, truth: Any, other_squares: Callable[[], Any]) -> "Floats":
        loss: Floats = 0.0 - truth.__array_namespace__().log(truth)
        return loss


class Brier(Forecast):
    """The Brier score of probabilities that are served clipped to [clip, 1 − clip].

    It is half the squared distance to the true class, which for two classes is (p − y)².
    """

    kind: Literal["clipped-brier"] = "clipped-brier"
    clip: float = Field(
        default=0.0, kw_only=False, ge=0, lt=0.5, description="The least served probability."
    )
    noun = "Brier score"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, 1.0

    def _loss(self, truth: Any, other_squares: Callable[[], Any]) -> "Floats":
        loss: Floats = (((1 - truth) ** 2 + other_squares()) / 2).clip(0.0, 1.0)
        return loss


def _cheapest(classes: Any, costs: "Floats") -> Constant:
    return Constant(f"always predict {classes[costs.argmin()]}"[:200], float(costs.min()))


def _quantile(values: Any, weights: "Floats", level: float) -> float:
    numpy = values.__array_namespace__()
    return float(numpy.quantile(values, level, weights=weights, method="inverted_cdf"))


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
    | BoundedLoss
    | Score,
    Field(discriminator="kind"),
    tagged_by("kind"),
]
