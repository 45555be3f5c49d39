"""Losses and scores that the user computes."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from bridgecontract.base.record import (
    Name,
    Number,
    Text,
    fold,
)
from bridgecontract.metrics.targets.base import RangedLoss, TargetLoss

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats


def with_title(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields that a user typed, with the name kept as it is where folding would change it."""
    name = fields.get("name")
    is_changed = isinstance(name, str) and fold(name).replace("-", " ") != name != fold(name)
    return fields | {"title": str(name).strip()} if is_changed else fields


class OwnValue(RangedLoss):
    """A number that the user computes on each row."""

    reads = "losses"

    name: Name
    title: Text | None = Field(default=None, description="The name as typed, for reports.")

    if not TYPE_CHECKING:
        # Only here, and not when a file is read: an old contract must keep its digest.
        def __init__(self, /, *unnamed, **fields):
            super().__init__(*unnamed, **with_title(fields))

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
