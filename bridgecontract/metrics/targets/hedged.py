"""Losses of a model that may hedge: it abstains, or gives a set of classes or an interval."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import Label, Positive
from bridgecontract.metrics.targets.base import CostTable, Reads, TargetLoss

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats

ABSTAINED = -1
"""Among answers, in place of the position of a class."""


class Hedged(TargetLoss):
    """A loss of 0 or 1 that hedging on every row would bring to 0, so it has a companion."""

    def unfit_beside(self, main: TargetLoss, classes: tuple[str, ...]) -> str | None:
        return None if self == main else "needs this target to be the decision's: pass target="

    def unfit_to_read(self, reads: Reads) -> str | None:
        if reads in (self.reads, *self.also_reads):
            return None
        names = " and ".join(f'"{name}"' for name in (self.headline, *self.companions))
        return f"does not apply to {self.reads}. Claim {names}, or certify it in another call"

    def loss_range(self) -> tuple[float, float]:
        return 0.0, 1.0

    def possible_losses(self) -> CostTable:
        return ((0.0, 1.0),)


class Abstaining(Hedged):
    """A classifier that may give no answer. The loss is a wrong answer.

    `Abstaining(below=0.8)` answers with the likeliest class if its probability is at least 0.8.
    `Abstaining(value="unsure")` is for predicted classes, among which that value is no answer.
    `select_threshold` takes `Abstaining()`, and chooses `below`.
    """

    kind: Literal["abstaining"] = "abstaining"
    below: float | None = Field(
        default=None, gt=0, le=1, description="The least probability that is answered."
    )
    value: Label | None = Field(default=None, description="The prediction that is no answer.")
    noun = "share of rows answered wrongly"
    reads = "answers"
    headline = "answered-error"

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        require(None in (self.below, self.value), "give below or value, not both")
        return self

    @property
    def also_reads(self) -> tuple[Reads, ...]:
        return ("probabilities", "scores") if self.value is None else ()

    @property
    def companions(self) -> tuple[str, ...]:
        return ("answered",)

    def losses(self, labels: Any, outputs: Any) -> "Floats":
        wrong: Floats = ((outputs != labels) & (outputs != ABSTAINED)).astype(float)
        return wrong


class Region(Hedged):
    """The loss is a label outside what was predicted."""

    noun = "share of rows not covered"
    headline = "coverage"


class PredictionSets(Region):
    """A set of classes for each row: a boolean matrix with a column for each class, or lists."""

    kind: Literal["prediction-sets"] = "prediction-sets"
    reads = "sets"

    @property
    def companions(self) -> tuple[str, ...]:
        return ("set-size",)

    def losses(self, labels: Any, outputs: Any) -> "Floats":
        covered = outputs[labels.__array_namespace__().arange(len(labels)), labels]
        missed: Floats = 1.0 - covered
        return missed


class Intervals(Region):
    """A lower and an upper end for each row, as two columns. The ends belong to the interval.

    A bound on the mean width needs `max_width`. Without it the ends may be infinite.
    """

    kind: Literal["intervals"] = "intervals"
    max_width: Positive | None = Field(
        default=None, description="The widest possible interval, declared and not observed."
    )
    reads = "intervals"

    @property
    def companions(self) -> tuple[str, ...]:
        return () if self.max_width is None else ("interval-width",)

    def losses(self, labels: Any, outputs: Any) -> "Floats":
        missed: Floats = 1.0 - ((outputs[:, 0] <= labels) & (labels <= outputs[:, 1]))
        return missed
