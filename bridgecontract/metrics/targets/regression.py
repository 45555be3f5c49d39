"""Losses on the error of a predicted number."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from bridgecontract.metrics.targets.base import (
    Constant,
    Fraction,
    RangedLoss,
    TargetLoss,
)

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats


class Regression(RangedLoss):
    """A loss on the error of a predicted number."""

    reads = "predictions"

    def unfit_beside(self, main: TargetLoss, classes: tuple[str, ...]) -> str | None:
        if main.reads == self.reads and not isinstance(main, Regression):
            return "needs the decision's own target to declare the range of the label"
        if not isinstance(main, Regression):
            return super().unfit_beside(main, classes)
        holds = self.low <= main.low and main.high <= self.high
        return None if holds else f"needs a range that holds [{main.low:g}, {main.high:g}]"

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


def _quantile(values: Any, weights: "Floats", level: float) -> float:
    numpy = values.__array_namespace__()
    return float(numpy.quantile(values, level, weights=weights, method="inverted_cdf"))
