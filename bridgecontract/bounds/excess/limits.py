"""A declared linear class with one loss, and the range of that loss over it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up, round_up
from bridgecontract.bounds.erm.deviation import score_bound
from bridgecontract.linear.losses import Loss
from bridgecontract.linear.named import named_loss

ClassLoss = Literal["logistic", "squared", "squared-hinge", "hinge", "cross-entropy"]
CLASS_LOSSES: tuple[ClassLoss, ...] = ("logistic", "squared", "squared-hinge", "hinge")
"""The losses of one score."""

# A row may exceed input_norm by this share, as rows normalized in single precision do.
NORM_ALLOWANCE = 1e-6


@dataclass(frozen=True, kw_only=True)
class ClassLimits:
    """A loss over the scores w·x + b with ‖(w, b)‖ ≤ weight_norm, on rows with ‖x‖ ≤ input_norm.

    Each loss is at least 0. Two classes count as −1 and +1. Cross-entropy has a score for each of
    its `classes`, numbered from 0, and the norm is that of all their coefficients together.
    """

    loss_name: ClassLoss
    weight_norm: float
    input_norm: float
    label_range: tuple[float, float] = (-1.0, 1.0)
    classes: int | None = None

    def __post_init__(self) -> None:
        name = self.loss_name
        if self.classes is None:
            require(
                name in CLASS_LOSSES, f"the loss of one score is one of {CLASS_LOSSES}: {name!r}"
            )
        else:
            require(name == "cross-entropy", f"the {name} loss has one score, not one per class")
            require(self.classes > 2, f"cross-entropy is for 3 classes or more, got {self.classes}")
        require(self.weight_norm > 0, f"weight_norm must be above 0, got {self.weight_norm}")
        require(self.input_norm >= 0, f"input_norm must be at least 0, got {self.input_norm}")

    def loss(self, labels: Floats) -> Loss:
        """The loss on rows with these labels."""
        if self.loss_name == "squared":
            return named_loss("squared-epsilon-insensitive", labels, epsilon=0)
        if self.loss_name == "cross-entropy":
            return named_loss("multinomial", labels, classes=self.classes or 0)
        return named_loss(self.loss_name, labels)

    @property
    def is_curved(self) -> bool:
        return self.loss_name != "hinge"

    @property
    def largest_input(self) -> float:
        return self.input_norm * (1 + NORM_ALLOWANCE)

    def largest_loss(self, norm: float | None = None) -> float:
        """The most that any row can cost a member of that norm, by default any member."""
        loss, scores = self._extremes(norm)
        return round_up(pad_up(loss.values(scores).max()), digits=6)

    def largest_slope(self, norm: float | None = None) -> float:
        """The largest norm of any row's slopes at a member of that norm."""
        loss, scores = self._extremes(norm)
        # The label's slope is as large as all the others together.
        return pad_up(np.abs(loss.slopes(scores)).max() * (math.sqrt(2) if self.classes else 1))

    def _extremes(self, norm: float | None) -> tuple[Loss, Floats]:
        """The worst cases: each end of the labels' range, with the score furthest from it."""
        norm = self.weight_norm if norm is None else norm
        reach = score_bound(weight_norm=norm, input_norm=self.largest_input)
        if self.classes:
            # No class leads the label by more than √2·reach, so all others together by this margin.
            lead = pad_up(math.sqrt(2) * reach + math.log(self.classes - 1))
            return named_loss("logistic", [1]), np.array([[-lead]])
        return self.loss(np.array(self.label_range)), np.array([[reach, -reach]])
