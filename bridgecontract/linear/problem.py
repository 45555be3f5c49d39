"""A training objective: a weighted mean loss of linear scores, plus a penalty."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Bools, Floats, finite_floats, refuse_rows
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import EPSILON, MARGIN
from bridgecontract.linear.design import Design
from bridgecontract.linear.losses import Loss
from bridgecontract.linear.penalty import Penalty

# Making slopes exactly feasible moves the gradient by fewer than this many of its margins, mostly.
HEADROOM = 32


@dataclass(frozen=True, eq=False)
class Point:
    """Coefficients, with their scores and the two parts of their objective."""

    coefficients: Floats
    scores: Floats
    loss: float
    penalty: float

    @property
    def objective(self) -> float:
        return self.loss + self.penalty


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimize the mean of loss(design · coefficients), plus penalty(coefficients).

    `plain()` drops the penalty and the weights, which gives a floor under the plain loss.

    Attributes:
        design: The rows.
        loss: The loss, with the targets.
        penalty: The penalty and any constraint.
        weights: One for each row, adding up to 1. None weighs all rows alike.
    """

    design: Design
    loss: Loss
    penalty: Penalty
    weights: Floats | None = None

    @classmethod
    def of_loss(cls, design: Design, loss: Loss) -> "Problem":
        """The plain mean loss, with no penalty, constraint or weights."""
        return cls(design, loss, Penalty.ridge(0.0, design.width))

    def plain(self) -> "Problem":
        """The same rows and loss, with no penalty, constraint or weights."""
        return Problem.of_loss(self.design, self.loss)

    def with_loss(self, loss: Loss) -> "Problem":
        return self._on_same_rows(loss=loss)

    def with_ridge(self, strength: float) -> "Problem":
        """The penalty strength·‖w‖²/2 in place of this one, on the intercept too."""
        return self._on_same_rows(penalty=Penalty.ridge(strength, self.design.width))

    def _on_same_rows(self, **changes: Any) -> "Problem":
        other = replace(self, **changes)
        vars(other)["scales"] = self.scales  # They cost a pass over the data.
        return other

    def gradient(self, slopes: Floats, columns: Design | None = None) -> Floats:
        """The weighted mean of each column times each output's slopes."""
        design = columns or self.design
        if self.weights is None:
            return design.correlate(slopes) / design.n
        return design.correlate(self.weights * slopes)

    def gradient_error(self, slopes: Floats) -> Floats:
        """The margin for each entry of the gradient."""
        return self.design.sum_error * self.steepness(slopes) * self.scales

    def mean(self, values: Floats | float) -> float:
        if not isinstance(values, np.ndarray):
            return values
        if self.weights is None:
            return float(values.sum()) / self.design.n
        # A row of weight 0 counts for nothing, even where its loss overflows.
        return float(np.where(self.weights > 0, self.weights * values, 0).sum())

    def at(self, coefficients: Floats, scores: Floats | None = None) -> Point:
        scores = self.design.scores(coefficients) if scores is None else scores
        penalty = float(self.penalty.values(coefficients).sum())
        return Point(coefficients, scores, self.mean(self.loss.values(scores)), penalty)

    @cached_property
    def scales(self) -> Floats:
        """The weighted root mean square of each column."""
        if self.weights is None:
            return self.design.norms / math.sqrt(self.design.n)
        squares: Floats = self.design.squares(self.weights[None])[0]
        return np.sqrt(squares)

    @cached_property
    def unpenalized(self) -> Bools:
        """The columns, other than empty ones, whose coefficients cost nothing."""
        unpenalized: Bools = (self.penalty.l1 == 0) & (self.penalty.l2 == 0) & (self.scales > 0)
        return unpenalized

    @cached_property
    def lowest(self) -> float:
        """A floor that needs no dual point: every row at its own least loss, and no penalty."""
        lowest = self.loss.lowest
        if not isinstance(lowest, np.ndarray):
            return lowest
        return self.mean(lowest) - 4 * MARGIN * (self.mean(np.abs(lowest)) + 1)

    def steepness(self, slopes: Floats) -> Floats:
        """The weighted root mean square of each output's slopes, as a column."""
        weighed = slopes if self.weights is None else self.weights * slopes
        squares: Floats = np.einsum("kn,kn->k", weighed, slopes)[:, None]
        return np.sqrt(squares / self.design.n if self.weights is None else squares)

    def ceiling(self, point: Point, slopes: Floats | None = None) -> float:
        """The objective at a point, rounded up."""
        return point.objective + self.rounding(point, slopes)

    def rounding(self, point: Point, slopes: Floats | None = None) -> float:
        """The margin for the objective at a point, or for minorants of these slopes there.

        A score is off by a few roundings of its absolute terms, whose root mean square is at most
        Σ|w|·scale. The mean loss follows at the rate of its slopes, by Cauchy–Schwarz.
        """
        slopes = self.loss.slopes(point.scores) if slopes is None else slopes
        terms = np.abs(point.coefficients) @ self.scales
        errors = EPSILON * (4 + math.sqrt(np.count_nonzero(point.coefficients))) * terms
        first_order = float(errors @ self.steepness(slopes)[:, 0])
        drift = self.mean(self.loss.drift(point.scores, float(errors.max())))
        return first_order + drift + 4 * MARGIN * (abs(point.loss) + point.penalty)


def row_weights(sample_weight: Any, n: int) -> Floats | None:
    """Check a user's sample weights. A single number weighs every row alike."""
    if sample_weight is None:
        return None
    weights = finite_floats(sample_weight, "sample_weight", ndim=None)
    require(
        weights.shape in {(), (n,)},
        f"sample_weight must have one entry for each of the {n} rows, got shape {weights.shape}",
    )
    refuse_rows(weights < 0, weights, "sample_weight", "is negative, so the loss is not convex")
    require(weights.any(), "sample_weight is 0 on every row")
    return np.broadcast_to(weights, n)


def normalized(weights: Floats | None) -> Floats | None:
    """Weights that sum to 1, or None where they are all alike."""
    if weights is None or weights.min() == weights.max():
        return None
    shares: Floats = weights / weights.max()
    shares /= shares.sum()
    return shares
