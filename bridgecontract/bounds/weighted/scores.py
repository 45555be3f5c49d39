"""Weighted scores by class, and what is read off their order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.bounds.weighted.spread import Spread


@dataclass(frozen=True)
class WeightedClass:
    """The cells of one class. The rows of a cell have the same scores."""

    ranks: Ints
    """For the model and any comparator: the place of each cell among the distinct scores."""
    rows: Ints
    weights: Floats
    squares: Floats
    """The sums over each cell's rows of their weights, and of the squares of those."""

    @cached_property
    def mass(self) -> float:
        return float(self.weights.sum())

    @property
    def units(self) -> int:
        return int(self.rows.sum())

    def spread(self, errors: float, *, cap: float) -> Spread:
        squares = float(self.squares.sum())
        return Spread.of(units=self.units, cap=cap, mass=self.mass, squares=squares, errors=errors)


@dataclass(frozen=True)
class WeightedRanking:
    """Both classes. Its figures need rows of each."""

    positives: WeightedClass
    negatives: WeightedClass
    levels: int
    """More than any rank."""

    @classmethod
    def of(
        cls, positive: Bools, scores: list[Floats], rows: Ints, weights: Floats, squares: Floats
    ) -> "WeightedRanking":
        ranks = np.array([np.unique(each, return_inverse=True)[1] for each in scores])
        positives, negatives = (
            WeightedClass(ranks[:, own], rows[own], weights[own], squares[own])
            for own in (positive, ~positive)
        )
        return cls(positives, negatives, int(ranks.max()) + 1)

    @property
    def models(self) -> int:
        return len(self.positives.ranks)

    def flagged(self, own: WeightedClass, amounts: Floats | Ints, model: int) -> Floats:
        """The sum of some amounts over the cells that each threshold flags, from none to all."""
        return np.append(0.0, np.bincount(own.ranks[model], amounts, self.levels)[::-1].cumsum())

    def won(self, own: WeightedClass, amounts: Floats) -> Floats:
        """For each cell, the amounts of the other class's cells against which it is ranked rightly.

        A tie counts a half. With a comparator, this is the model's figure minus the comparator's.
        """
        other = self.negatives if own is self.positives else self.positives

        def by(model: int) -> Floats:
            flagged = self.flagged(other, amounts, model)[::-1]
            above = ((flagged[:-1] + flagged[1:]) / 2)[own.ranks[model]]
            return np.asarray(flagged[0] - above if own is self.positives else above)

        return by(0) - by(1) if self.models == 2 else by(0)

    def rates(self, model: int) -> tuple[Floats, Floats]:
        """The true and the false positive rate at each threshold."""
        classes = self.positives, self.negatives
        true, false = (self.flagged(own, own.weights, model) for own in classes)
        return true / true[-1], false / false[-1]

    def corners(self, model: int, *, most: int, least_rows: int) -> tuple[Floats, Floats]:
        """Those rates at a few thresholds. A step adds no row of a class, or `least_rows`."""
        (true, false), kept = self.rates(model), [0]
        classes = self.positives, self.negatives
        rows = np.column_stack([self.flagged(own, own.rows, model) for own in classes])
        for index in np.searchsorted(true + false, np.arange(1, most) * 2 / most):
            steps = np.array([rows[index] - rows[kept[-1]], rows[-1] - rows[index]])
            if ((steps == 0) | (steps >= least_rows)).all() and steps.any(axis=1).all():
                kept.append(index)
        return true[[*kept, -1]], false[[*kept, -1]]
