"""Convex losses of a linear score, each with what duality needs to know about it.

Scores and slopes have the shape (outputs, n). A slope u of a loss ℓ names the highest line of that
slope that stays under ℓ, the *minorant* z ↦ u·z − ℓ*(u), where ℓ* is the convex conjugate. Slopes
with such a line are *feasible*. They form a convex set that holds 0, since ℓ is bounded below.

The logistic formulas work in place: on narrow data, their temporaries set the peak of memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.rounding import MARGIN

TINY = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True)
class Curvature:
    """The Hessian of each row's loss: diag(diagonal), less diagonal·diagonalᵀ if coupled."""

    diagonal: Floats
    coupled: bool = False

    def times(self, change: Floats) -> Floats:
        product = self.diagonal * change
        if self.coupled:
            product -= self.diagonal * product.sum(axis=0)
        return product


@dataclass(frozen=True)
class Parts:
    """Slopes of some rows, as a sum of parts that stay feasible when each is shrunk on its own.

    Part j of a row is ± amounts[j] · directions[j].
    """

    rows: Ints | slice
    directions: Floats
    amounts: Floats


class Loss(ABC):
    """A loss with its targets. The defaults suit one score per row."""

    name: str

    @property
    def outputs(self) -> int:
        return 1

    @property
    def lowest(self) -> Floats | float:
        """The infimum of each row's loss."""
        return 0.0

    @abstractmethod
    def values(self, scores: Floats) -> Floats:
        """Each row's loss."""

    @abstractmethod
    def slopes(self, scores: Floats) -> Floats:
        """A subgradient of each row's loss."""

    @abstractmethod
    def curvature(self, scores: Floats, slopes: Floats) -> Curvature:
        """The second derivative at these scores, whose slopes are given."""

    @abstractmethod
    def feasible(self, slopes: Floats) -> Floats:
        """Feasible slopes close to these."""

    @abstractmethod
    def minorants(self, scores: Floats, slopes: Floats) -> Floats:
        """The height of each row's minorant at its score."""

    @abstractmethod
    def drift(self, scores: Floats, error: float) -> Floats | float:
        """What an error in a score can cost, beyond the error times the slope."""

    def least_minorants(self, scores: Floats, slopes: Floats) -> Floats | float:
        """Shrinking parts of a slope leaves its minorant above this or above where it was."""
        return self.lowest

    def parts(self, slopes: Floats) -> Iterator[Parts]:
        yield Parts(slice(None), np.ones((1, 1)), np.abs(slopes))

    def shares(self, slopes: Floats, change: Floats) -> Floats:
        """The inner product of each part's unit vector with a change of scores; 0 for no part."""
        shares: Floats = np.sign(slopes) * change
        return shares


@dataclass(frozen=True, eq=False)
class Squared(Loss):
    """(z − y)² / 2."""

    targets: Floats
    name: str = "half-squared"

    def values(self, scores: Floats) -> Floats:
        residuals: Floats = scores[0] - self.targets
        return residuals * residuals / 2

    def slopes(self, scores: Floats) -> Floats:
        return scores - self.targets

    def curvature(self, scores: Floats, slopes: Floats) -> Curvature:
        return Curvature(np.broadcast_to(1.0, scores.shape))

    def feasible(self, slopes: Floats) -> Floats:
        return slopes

    def minorants(self, scores: Floats, slopes: Floats) -> Floats:
        heights: Floats = slopes[0] * (scores[0] - self.targets - slopes[0] / 2)
        return heights

    def drift(self, scores: Floats, error: float) -> float:
        return error * error

    def parts(self, slopes: Floats) -> Iterator[Parts]:
        yield Parts(slice(None), np.ones((1, 1)), np.ones(slopes.shape))


@dataclass(frozen=True, eq=False)
class Logistic(Loss):
    """log(1 + exp(−t·z)) for signs t = ±1. Its conjugate is minus the entropy of −t·u."""

    signs: Floats
    name: str = "logistic"

    def values(self, scores: Floats) -> Floats:
        margins = self.signs * scores[0]
        values: Floats = -np.abs(margins)
        np.log1p(np.exp(values, out=values), out=values)
        values -= np.minimum(margins, 0, out=margins)
        return values

    def slopes(self, scores: Floats) -> Floats:
        slopes: Floats = self.signs / (-1 - np.exp(self.signs * scores))
        return slopes

    def curvature(self, scores: Floats, slopes: Floats) -> Curvature:
        misses = np.abs(slopes)
        return Curvature(misses * (1 - misses))

    def feasible(self, slopes: Floats) -> Floats:
        feasible: Floats = np.clip(self.signs * slopes, -1, 0) * self.signs
        return feasible

    def minorants(self, scores: Floats, slopes: Floats) -> Floats:
        misses = np.abs(slopes[0])
        heights: Floats = _entropy_of_rest(misses) + (_entropy(misses) + slopes[0] * scores[0])
        return heights

    def drift(self, scores: Floats, error: float) -> float:
        return error * error


@dataclass(frozen=True, eq=False)
class Softmax(Loss):
    """logsumexp(z) − z[label]. Its conjugate is minus the entropy of the shares u + onehot(label).

    A slope is defined by its entries for the wrong classes; the label's entry is minus their sum.
    """

    labels: Ints
    classes: int
    name: str = "multinomial logistic"

    @property
    def outputs(self) -> int:
        return self.classes

    @cached_property
    def _own(self) -> tuple[Ints, Ints]:
        return self.labels.astype(np.int64), np.arange(len(self.labels))

    def values(self, scores: Floats) -> Floats:
        top = scores.max(axis=0)
        lead = top - scores[self._own]
        values: Floats = lead + np.log1p(self._wrong(scores, top).sum(axis=0) + np.expm1(-lead))
        return values

    def slopes(self, scores: Floats) -> Floats:
        top = scores.max(axis=0)
        slopes = self._wrong(scores, top)
        slopes /= slopes.sum(axis=0) + np.exp(scores[self._own] - top)
        slopes[self._own] = -slopes.sum(axis=0)
        return slopes

    def curvature(self, scores: Floats, slopes: Floats) -> Curvature:
        shares = slopes.copy()
        shares[self._own] = np.maximum(1 + slopes[self._own], 0)
        return Curvature(shares, coupled=True)

    def feasible(self, slopes: Floats) -> Floats:
        feasible = np.maximum(slopes, 0)
        feasible[self._own] = 0
        feasible /= np.maximum(feasible.sum(axis=0) * (1 + MARGIN), 1)
        feasible[self._own] = -feasible.sum(axis=0)
        return feasible

    def minorants(self, scores: Floats, slopes: Floats) -> Floats:
        own, heights = scores[self._own], _entropy_of_rest(-slopes[self._own])
        for score, slope in zip(scores, slopes, strict=True):
            share = np.maximum(slope, 0)
            heights += share * (score - own) + _entropy(share)
        return heights

    def drift(self, scores: Floats, error: float) -> float:
        return self.classes * error * error

    def least_minorants(self, scores: Floats, slopes: Floats) -> Floats:
        own, least = scores[self._own], np.zeros(len(self.labels))
        for score, slope in zip(scores, slopes, strict=True):
            least += slope * np.minimum(score - own, 0)
        return least

    def parts(self, slopes: Floats) -> Iterator[Parts]:
        units = np.eye(self.classes)
        for label in np.flatnonzero(np.bincount(self.labels)):
            rows, wrong = np.flatnonzero(self.labels == label), np.arange(self.classes) != label
            yield Parts(rows, units[wrong] - units[label], slopes[np.ix_(wrong, rows)])

    def shares(self, slopes: Floats, change: Floats) -> Floats:
        shares = change - change[self._own]
        shares *= slopes > 0
        return shares

    def _wrong(self, scores: Floats, top: Floats) -> Floats:
        powers = scores - top
        np.exp(powers, out=powers)
        powers[self._own] = 0
        return powers


@dataclass(frozen=True, eq=False)
class Poisson(Loss):
    """exp(z) − y·z. Its conjugate is m·log m − m at the mean m = u + y."""

    counts: Floats
    name: str = "Poisson"

    @cached_property
    def lowest(self) -> Floats:
        return self.counts + _entropy(self.counts)

    def values(self, scores: Floats) -> Floats:
        values: Floats = np.exp(scores[0]) - self.counts * scores[0]
        return values

    def slopes(self, scores: Floats) -> Floats:
        return np.exp(scores) - self.counts

    def curvature(self, scores: Floats, slopes: Floats) -> Curvature:
        return Curvature(np.exp(scores))

    def feasible(self, slopes: Floats) -> Floats:
        return np.maximum(slopes, -self.counts)

    def minorants(self, scores: Floats, slopes: Floats) -> Floats:
        means = slopes[0] + self.counts
        heights: Floats = slopes[0] * scores[0] + means + _entropy(means)
        return heights

    def drift(self, scores: Floats, error: float) -> Floats:
        # The two terms of this loss can cancel, so their sizes set its rounding.
        sizes: Floats = np.exp(scores[0]) + self.counts * (1 + np.abs(scores[0]))
        return sizes * (MARGIN + error * error)


@dataclass(frozen=True, eq=False)
class Piecewise(Loss):
    """The largest of u·(z − y) − margin·|u| − softness·u²/2 over slopes u from low to high.

    Hinge, Huber and ε-insensitive losses, and their squares, all have this form.
    """

    targets: Floats
    low: Floats | float
    high: Floats | float
    softness: float
    margin: float = 0.0
    name: str = "piecewise"

    @property
    def has_kink(self) -> bool:
        return self.softness == 0

    def values(self, scores: Floats) -> Floats:
        return self.minorants(scores, self.slopes(scores))

    def slopes(self, scores: Floats) -> Floats:
        excess = scores - self.targets
        if self.margin:
            excess -= np.clip(excess, -self.margin, self.margin)
        return self.feasible(np.sign(excess) if self.has_kink else excess / self.softness)

    def curvature(self, scores: Floats, slopes: Floats) -> Curvature:
        bends = (self.low < slopes) & (slopes < self.high)
        if self.margin:
            bends &= slopes != 0
        return Curvature(bends / self.softness)

    def feasible(self, slopes: Floats) -> Floats:
        return np.minimum(np.maximum(slopes, self.low), self.high)

    def minorants(self, scores: Floats, slopes: Floats) -> Floats:
        heights: Floats = slopes[0] * (scores[0] - self.targets - self.softness / 2 * slopes[0])
        return heights - self.margin * np.abs(slopes[0]) if self.margin else heights

    def drift(self, scores: Floats, error: float) -> float:
        error += MARGIN * self.margin
        return 2 * error if self.has_kink else error * error / self.softness

    def smoothed(self, center: Floats, width: float) -> "Piecewise":
        """The loss whose conjugate is larger by width·(u − center)²/2, up to a constant."""
        return replace(self, targets=self.targets - width * center[0], softness=width)


def _entropy(shares: Floats) -> Floats:
    """−x·log x, which is 0 at 0."""
    terms: Floats = np.maximum(shares, TINY)
    np.multiply(shares, np.log(terms, out=terms), out=terms)
    return np.negative(terms, out=terms)


def _entropy_of_rest(shares: Floats) -> Floats:
    """−(1 − x)·log(1 − x), accurate for small x."""
    terms: Floats = np.minimum(shares, 1 - 2.0**-53)
    np.log1p(np.negative(terms, out=terms), out=terms)
    terms *= shares - 1
    return terms
