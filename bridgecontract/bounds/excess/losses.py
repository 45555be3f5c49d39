"""Convex losses of a linear score, and their range over a declared class.

Each loss is at least 0. Class labels are −1 and +1.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from scipy.special import expit

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up, round_up
from bridgecontract.bounds.erm.deviation import score_bound

LossName = Literal["logistic", "squared", "squared-hinge", "hinge"]

# A row may exceed input_norm by this share, as rows normalized in single precision do.
NORM_ALLOWANCE = 1e-6
_HINGE_CORNER = 0.005


class Loss(Protocol):
    def value(self, score: Floats, label: Floats) -> Floats: ...

    def slope(self, score: Floats, label: Floats) -> Floats: ...


class SmoothLoss(Loss, Protocol):
    def curvature(self, score: Floats, label: Floats) -> Floats: ...


class CurvedLoss(SmoothLoss, Protocol):
    """A loss whose second derivative has a single peak or plateau."""

    def secant_curvature(self, score: Floats, label: Floats, step: Floats) -> Floats:
        """Twice the loss's height above its tangent after the step, over the step squared."""


class _Logistic:
    def value(self, score: Floats, label: Floats) -> Floats:
        return np.logaddexp(0.0, -label * score)

    def slope(self, score: Floats, label: Floats) -> Floats:
        return -label * expit(-label * score)

    def curvature(self, score: Floats, label: Floats) -> Floats:
        return expit(score) * expit(-score)

    def secant_curvature(self, score: Floats, label: Floats, step: Floats) -> Floats:
        # The height is the same for both labels. The one with the smaller loss cancels less.
        likely = np.where(score < 0, -1.0, 1.0)
        rise = self.value(score + step, likely) - self.value(score, likely)
        return np.maximum(2 * (rise - step * self.slope(score, likely)) / step**2, 0.0)


class _Squared:
    def value(self, score: Floats, label: Floats) -> Floats:
        return (score - label) ** 2

    def slope(self, score: Floats, label: Floats) -> Floats:
        return 2 * (score - label)

    def curvature(self, score: Floats, label: Floats) -> Floats:
        return np.full_like(score, 2.0)

    def secant_curvature(self, score: Floats, label: Floats, step: Floats) -> Floats:
        return self.curvature(score, label)


class _SquaredHinge:
    def value(self, score: Floats, label: Floats) -> Floats:
        return np.maximum(1 - label * score, 0.0) ** 2

    def slope(self, score: Floats, label: Floats) -> Floats:
        return -2 * label * np.maximum(1 - label * score, 0.0)

    def curvature(self, score: Floats, label: Floats) -> Floats:
        return np.where(label * score < 1, 2.0, 0.0)

    def secant_curvature(self, score: Floats, label: Floats, step: Floats) -> Floats:
        before, after = 1 - label * score, 1 - label * (score + step)
        past_kink = (np.where(before > 0, np.minimum(after, 0), np.maximum(after, 0)) / step) ** 2
        return 2 * np.where(before > 0, np.maximum(1 - past_kink, 0.0), past_kink)


class _Hinge:
    def value(self, score: Floats, label: Floats) -> Floats:
        return np.maximum(1 - label * score, 0.0)

    def slope(self, score: Floats, label: Floats) -> Floats:
        return np.where(label * score < 1, -label, 0.0)


class _RoundedHinge:
    """The hinge loss with its corner cut away. It is lower by at most half the corner's width."""

    def value(self, score: Floats, label: Floats) -> Floats:
        share = np.abs(self.slope(score, label))
        return share * (1 - label * score - share * _HINGE_CORNER / 2)

    def slope(self, score: Floats, label: Floats) -> Floats:
        return -label * np.clip((1 - label * score) / _HINGE_CORNER, 0.0, 1.0)

    def curvature(self, score: Floats, label: Floats) -> Floats:
        share = np.abs(self.slope(score, label))
        return np.where((share > 0) & (share < 1), 1 / _HINGE_CORNER, 0.0)


CURVED_LOSSES: dict[LossName, CurvedLoss] = {
    "logistic": _Logistic(),
    "squared": _Squared(),
    "squared-hinge": _SquaredHinge(),
}
LOSSES: dict[LossName, Loss] = {**CURVED_LOSSES, "hinge": _Hinge()}
MINORANTS: dict[LossName, SmoothLoss] = {**CURVED_LOSSES, "hinge": _RoundedHinge()}
"""For each loss, a smooth convex one that is nowhere above it."""


@dataclass(frozen=True, kw_only=True)
class LinearProblem:
    """A loss over the scores w·x + b with ‖(w, b)‖ ≤ weight_norm, on rows with ‖x‖ ≤ input_norm."""

    loss_name: LossName
    weight_norm: float
    input_norm: float
    label_range: tuple[float, float] = (-1.0, 1.0)

    def __post_init__(self) -> None:
        require(self.loss_name in LOSSES, f"loss must be one of {list(LOSSES)}: {self.loss_name!r}")
        require(self.weight_norm > 0, f"weight_norm must be above 0, got {self.weight_norm}")
        require(self.input_norm >= 0, f"input_norm must be at least 0, got {self.input_norm}")

    @property
    def loss(self) -> Loss:
        return LOSSES[self.loss_name]

    @property
    def largest_input(self) -> float:
        return self.input_norm * (1 + NORM_ALLOWANCE)

    def largest_loss(self, norm: float | None = None) -> float:
        """The most that any row can cost a member of that norm, by default any member."""
        return round_up(pad_up(self.loss.value(*self._extremes(norm)).max()), digits=6)

    def largest_slope(self, norm: float | None = None) -> float:
        """The steepest that any row's loss can be at a member of that norm."""
        return pad_up(np.abs(self.loss.slope(*self._extremes(norm))).max())

    def _extremes(self, norm: float | None) -> tuple[Floats, Floats]:
        norm = self.weight_norm if norm is None else norm
        reach = score_bound(weight_norm=norm, input_norm=self.largest_input)
        return np.array([[-reach], [reach]]), np.array(self.label_range, dtype=np.float64)
