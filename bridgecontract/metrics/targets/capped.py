"""Regression losses that are bounded by a cap on the error, so the label needs no range."""

import sys
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from bridgecontract.base.record import Positive
from bridgecontract.metrics.targets.base import TargetLoss

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats


class CappedLoss(TargetLoss):
    """An error that counts as `cap` wherever it is larger. How often that is must be shown too."""

    positional = "cap"
    reads = "predictions"

    cap: float

    @property
    def description(self) -> str:
        return f"mean {self.noun} capped at {self.cap:.12g}"

    @property
    def companions(self) -> tuple[str, ...]:
        return ("at-cap",)

    def unfit_beside(self, main: TargetLoss, classes: tuple[str, ...]) -> str | None:
        return None if main.reads == self.reads else super().unfit_beside(main, classes)

    def loss_range(self) -> tuple[float, float]:
        return 0.0, self.cap

    def losses(self, labels: "Floats", outputs: Any) -> "Floats":
        return self._errors(labels, outputs).clip(max=self.cap)

    def _errors(self, labels: "Floats", outputs: Any) -> "Floats":
        errors: Floats = abs(labels - outputs)
        return errors


class CappedError(CappedLoss):
    """The absolute error of a prediction, up to `cap`, as `CappedError(50_000)`."""

    kind: Literal["capped-error"] = "capped-error"
    cap: Positive = Field(kw_only=False, description="A larger error counts as this.")
    noun = "absolute error"


class RelativeError(CappedLoss):
    """The absolute error over the size of the label, up to `cap`. `RelativeError(1)` stops at 100%.

    Below the cap its mean is scikit-learn's `mean_absolute_percentage_error`.
    """

    kind: Literal["relative-error"] = "relative-error"
    cap: Positive = Field(kw_only=False, description="A larger error counts as this. 1 is 100%.")
    noun = "relative error"

    def _errors(self, labels: "Floats", outputs: Any) -> "Floats":
        sizes: Floats = abs(labels).clip(min=sys.float_info.epsilon)
        return super()._errors(labels, outputs) / sizes
