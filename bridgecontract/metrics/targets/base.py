"""What every target loss has."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    Number,
    Record,
)

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats

Reads = Literal[
    "actions", "scores", "probabilities", "predictions", "losses", "answers", "sets", "intervals"
]
"""A form of a model's output: the class chosen, a score that ranks the positive class, the chance
of the positive class or of each class, a predicted number, a loss that the user computed, a class
or an abstention, a boolean for each class, or a lower and an upper end."""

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
    needs_positive: ClassVar[bool] = False
    headline: ClassVar[str] = "risk"
    """The metric that is claimed by default."""

    @property
    def companions(self) -> tuple[str, ...]:
        """The metrics that are always bounded too, since this loss would mislead without them."""
        return ()

    @property
    def also_reads(self) -> tuple[Reads, ...]:
        """The forms of output from which its own is made."""
        return ()

    @property
    def loss(self) -> str:
        """The identity of the loss, as units name it."""
        return self.kind

    @property
    def description(self) -> str:
        return self.noun

    @property
    def has_classes(self) -> bool:
        return self.reads in ("actions", "probabilities", "answers", "sets")

    @property
    def amount_cap(self) -> float | None:
        """The greatest amount, for a loss that is multiplied by each row's."""
        return None

    def unfit_beside(self, main: "TargetLoss", classes: tuple[str, ...]) -> str | None:
        """Why a claim cannot have this loss on rows that were checked for the `main` one."""
        if self == main:
            return None
        if not (self.has_classes and main.has_classes):
            return f"needs a loss on the same kind of output as the {main.description}"
        return "needs two classes" if self.needs_positive and len(classes) != 2 else None

    def unfit_to_read(self, reads: Reads) -> str | None:
        """Why outputs that are given for this target cannot be read in that form."""
        return None

    def loss_range(self) -> tuple[float, float]:
        raise NotImplementedError

    def possible_losses(self) -> CostTable | None:
        """The losses that a row can have, by true class or for all. None if they are many."""
        return None

    def losses(self, labels: Any, outputs: Any) -> "Floats":
        """The loss on each row. A class is given as its position, and outputs as `reads` says."""
        raise NotImplementedError

    def losses_by_amount(self, labels: Any, outputs: Any, amounts: "Floats") -> "Floats":
        """In place of `losses`, where there is an `amount_cap`."""
        raise NotImplementedError

    def best_constant(self, labels: Any, weights: "Floats") -> Constant | None:
        """For rows with these labels: the name of every class in order, or numbers."""
        return None


class RangedLoss(TargetLoss):
    """A loss that is bounded through a declared range."""

    low: Number = Field(description="The least possible value, declared and not observed.")
    high: Number = Field(description="The greatest possible value, declared and not observed.")

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        require(self.low < self.high, f"low must be below high, got {self.low} and {self.high}")
        return self
