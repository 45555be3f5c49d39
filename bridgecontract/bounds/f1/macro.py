"""Confidence bounds on macro-F1, from the rows that each class has right and wrong.

Toss a coin for each row, and give it to the class of its label or to that of its prediction. Now
each row has one class, and a row of class k is right with probability 2·TP / (2·TP + FP + FN),
which is that class's F1. So given the sizes N of the classes, their counts are independent
binomials, and macro-F1 is the mean of their rates.

The coins are never tossed. For the rates r being bounded (F1, or 1 − F1), their counts X, and any
c > 0, the product over the classes of exp(c·(G(c/N, r) − X/N)) has mean at most 1, where
G(u, r) = −ln(1 − r + r·e^(−u)) / u. An empty class gives a factor of 1. By Jensen's inequality the
mean stays at most 1 if the exponent is averaged over the coins, which leaves a function of the rows
alone. Markov's inequality then gives, except with probability delta,

    mean of E G(c/N, r)  <=  mean of E[X/N]  +  ln(1/delta) / (c·classes).

The bound is the largest mean of r that this allows, within an exact interval for each class. The
bet c is the one that suits the population. It is unknown, so the worst that it could be is taken.
"""

import math
from dataclasses import dataclass

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up, require_delta, split_delta
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper

_FOR_RATES, _FOR_SIZES = 0.12, 0.03
"""The parts of delta that the intervals on the classes' rates take, and those on their sizes."""

_BETS_PER_DOUBLING = 8
_PRICES = 1 + np.append(0, np.geomspace(1e-5, 100, 96))
_SUM_MARGIN = 1e-12


@dataclass(frozen=True)
class ClassCounts:
    """For each class: the rows with that label, with that prediction, and with both."""

    labeled: Ints
    predicted: Ints
    right: Ints

    @classmethod
    def of(cls, labels: Ints, predictions: Ints, counts: Ints, *, classes: int) -> "ClassCounts":
        """From the index of each row's label and prediction among the classes."""
        return cls(
            count_by_class(labels, counts, classes),
            count_by_class(predictions, counts, classes),
            count_by_class(labels, counts * (labels == predictions), classes),
        )

    @property
    def rows(self) -> int:
        return int(self.labeled.sum())

    @property
    def wrong(self) -> Ints:
        """The false positives and false negatives of each class."""
        return self.labeled + self.predicted - 2 * self.right


def count_by_class(indices: Ints, counts: Ints, classes: int) -> Ints:
    return np.bincount(indices, counts, classes).astype(np.int64)


def macro_f1(counts: ClassCounts) -> float:
    """As scikit-learn gives it: over the classes that some row has, as its label or prediction."""
    sizes = counts.labeled + counts.predicted
    return float(np.mean(2 * counts.right[sizes > 0] / sizes[sizes > 0]))


def macro_f1_lower(counts: ClassCounts, *, delta: float) -> float:
    """Bound the mean F1 of all the classes. One that never occurs in the population has F1 0.

    Claim: with probability at least 1 - delta, that mean is at least the result.
    Source: derived here; see the module. X/N is concave in the wrong rows that the coins give to a
        class, so its average is at most 1 − F1 of the rows.
    Checked: the counts are consistent; 0 < delta < 1.
    Assumed: independent, identically distributed rows; classes fixed before seeing them.
    """
    require_counts(counts, delta)
    observed = 1 - counts.right / np.maximum(counts.right + counts.wrong / 2, 1)
    ceilings = 1 - f1_limits(counts, delta=delta * _FOR_RATES, upper=False)
    return max(0.0, pad_down(1 - _mean_rate_upper(counts, observed, ceilings, delta), scale=1))


def macro_f1_upper(counts: ClassCounts, *, delta: float) -> float:
    """The upper counterpart. Here X/N is right/N, and `_mean_inverse_size` bounds its average."""
    require_counts(counts, delta)
    observed = counts.right * _mean_inverse_size(counts)
    ceilings = f1_limits(counts, delta=delta * _FOR_RATES, upper=True)
    return min(1.0, _mean_rate_upper(counts, observed, ceilings, delta))


def f1_limits(counts: ClassCounts, *, delta: float, upper: bool) -> Floats:
    """One end of every class's F1 at once. F1 is 2J/(1 + J), and the Jaccard index J is a rate."""
    bound, share = rate_upper if upper else rate_lower, split_delta(delta, counts.right.size)
    sizes = zip(counts.right.tolist(), (counts.right + counts.wrong).tolist(), strict=True)
    jaccard = np.array([bound(right, n=size, delta=share) for right, size in sizes])
    limits: Floats = 2 * jaccard / (1 + jaccard) + (_SUM_MARGIN if upper else -_SUM_MARGIN)
    return limits.clip(0, 1)


def size_limits(counts: ClassCounts, *, delta: float) -> Floats:
    """Both ends, for all classes at once, of the share of labels plus that of predictions."""
    share = split_delta(delta, 4 * counts.right.size)
    tallies = np.column_stack([counts.labeled, counts.predicted]).tolist()
    return np.array(
        [
            [sum(bound(count, n=counts.rows, delta=share) for count in pair) for pair in tallies]
            for bound in (rate_lower, rate_upper)
        ]
    )


def require_counts(counts: ClassCounts, delta: float) -> None:
    require_delta(delta)
    labeled, predicted, right = counts.labeled, counts.predicted, counts.right
    require(
        labeled.shape == predicted.shape == right.shape
        and labeled.sum() == predicted.sum() > 0
        and ((right >= 0) & (right <= np.minimum(labeled, predicted))).all(),
        "no rows have these counts of labels, predictions and right predictions by class",
    )


def _mean_inverse_size(counts: ClassCounts) -> Floats:
    """At least E[1/N] for a class with a right row: 1/N is the integral of x^(N − 1) over (0, 1),
    and the mean of that is x^(right − 1)·((1 + x)/2)^wrong <= ((1 + x)/2)^(2·right − 2 + wrong).
    """
    inverse: Floats = 1 / np.maximum(counts.right + (counts.wrong - 1) / 2, counts.right.clip(1))
    return inverse


def _mean_rate_upper(
    counts: ClassCounts, observed: Floats, ceilings: Floats, delta: float
) -> float:
    """The worst bound over the possible bets, each at the best price of Lagrange's dual.

    G falls with u, by at most 1/8 for each unit, as a tilted coin's variance is at most 1/4. So its
    average is at least G(c/size, r) − c·E(1/N − 1/size)₊/8, where the size is E N. There N is at
    least the right rows, and E(size − N)₊ is at most half its standard deviation, or √wrong/4. A
    class with no right row claims nothing: its G is taken as 0.
    """
    seen = counts.right > 0
    right, wrong, caps = counts.right[seen], counts.wrong[seen], ceilings[seen]
    size = right + wrong / 2
    shortfall = float((np.sqrt(wrong) / (32 * size * right)).sum())
    level = -math.log(delta * (1 - _FOR_RATES - _FOR_SIZES))
    least, greatest = float(observed.mean()), float(ceilings.mean())
    worst = least
    for c in _possible_bets(counts, least, greatest, delta):
        budget = observed.sum() + level / c + c * shortfall
        u, price = c / size, _PRICES[:, None]
        reach = -np.expm1(-np.minimum(u, 30))  # less than the truth, and below 1 as a float
        # r − price·G(u, r) is concave in r, and this is where it is largest.
        rates = np.clip(1 / reach - price / u, 0, caps)
        gains = (rates + price * np.log1p(-rates * reach) / u).sum(axis=1)
        total = (gains + _PRICES * budget).min() + ceilings[~seen].sum()
        worst = max(worst, float(total) / ceilings.size)
    return pad_up(min(worst, greatest) + _SUM_MARGIN)


def _possible_bets(counts: ClassCounts, least: float, greatest: float, delta: float) -> Floats:
    """Every bet that the population could call for, if its mean rate r is between these two.

    That bet is √(2·ln(1/delta) / ((r·(1 − r) + 1/rows)·Σ 1/size)), rounded to a grid, where a
    class's size is its expected N plus 2. Below the least rate the bound holds anyway.
    """
    rates = np.array([least, np.clip(0.5, least, greatest), greatest])
    spreads = rates * (1 - rates) + 1 / counts.rows
    sizes = size_limits(counts, delta=delta * _FOR_SIZES) * counts.rows / 2 + 2
    variances = np.outer(spreads, (1 / sizes).sum(axis=1))
    rungs = _BETS_PER_DOUBLING * np.log2(-2 * math.log(delta) / variances) / 2
    ladder = np.arange(math.floor(rungs.min()), math.ceil(rungs.max()) + 1)
    return 2.0 ** (ladder / _BETS_PER_DOUBLING)
