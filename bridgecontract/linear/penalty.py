"""The penalty on a linear model's coefficients."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from bridgecontract.base.arrays import Bools, Floats
from bridgecontract.base.rounding import MARGIN

PenaltyKind = Literal["none", "l2", "l1", "elasticnet"]


@dataclass(frozen=True, eq=False)
class Penalty:
    """The sum of l1·|w| + l2·w²/2 over all coefficients.

    Each array has one entry per column of the design, the intercept's included.

    Attributes:
        l1: The factor on each |w|.
        l2: The factor on each w²/2.
        nonnegative: Where w must be at least 0.
    """

    l1: Floats
    l2: Floats
    nonnegative: Bools

    @classmethod
    def ridge(cls, strength: float, width: int) -> "Penalty":
        return cls(np.zeros(width), np.full(width, strength), np.zeros(width, dtype=bool))

    @property
    def kind(self) -> PenaltyKind:
        if self.l1.any():
            return "elasticnet" if self.l2.any() else "l1"
        return "l2" if self.l2.any() else "none"

    @cached_property
    def kinked(self) -> Bools:
        """Where a coefficient can come to rest at exactly 0."""
        return (self.l1 > 0) | self.nonnegative

    def columns(self, kept: Bools) -> "Penalty":
        return Penalty(self.l1[kept], self.l2[kept], self.nonnegative[kept])

    def values(self, coefficients: Floats) -> Floats:
        """The penalty of each column."""
        sizes = np.abs(coefficients)
        values: Floats = (sizes * (self.l1 + self.l2 / 2 * sizes)).sum(axis=0)
        return values

    def pull(self, slopes: Floats) -> Floats:
        """How hard each slope pulls its coefficient off 0, in a direction that is allowed."""
        return np.where(self.nonnegative, slopes, np.abs(slopes))

    def feasible_share(self, slopes: Floats, error: Floats) -> float:
        """A factor up to 1 that makes feasible all slopes within `error` of these."""
        pull = self.pull(slopes) + error
        over = (self.l2 == 0) & (pull > self.l1)
        if not over.any():
            return 1.0
        return float((np.broadcast_to(self.l1, pull.shape)[over] / pull[over]).min()) * (1 - MARGIN)

    def least_minorant(self, coefficients: Floats, slopes: Floats, error: Floats) -> float:
        """The least height, at the coefficients, of a minorant with slopes this close to these.

        The slopes must be feasible. The height s·w − penalty*(s) is concave in s, so the ends of
        each range decide.
        """
        stiffness = np.where(self.l2 > 0, 2 * self.l2, np.inf)
        low, high = (
            end * coefficients - np.maximum(self.pull(end) - self.l1, 0) ** 2 / stiffness
            for end in (slopes - error, slopes + error)
        )
        heights = np.minimum(low, high)
        sizes = np.abs(heights).sum() + np.abs(slopes * coefficients).sum()
        return float(heights.sum() - 2 * MARGIN * sizes)
