"""Losses on predicted probabilities."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up
from bridgecontract.metrics.targets.base import (
    Constant,
    TargetLoss,
)

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats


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
