"""A confidence bound on one model's macro-F1 minus another's, on the same rows.

Let b be a class's share of the labels plus its share of the first model's predictions, and f its
F1 under the second model. Then the second's F1 minus the first's is exactly

    (2·(TP₂ − TP₁) − f·(predicted₂ − predicted₁)) / b,

in shares of the population. Rows on which the models agree drop out. So the difference is the mean
of a value that is 0 on those rows, and on the others is w₂ − w₁, where each model's w is
(2·[it is right] − f) / (b·classes) at the class that it predicts. The bound is as tight as the
disagreements are few.
"""

import math
from dataclasses import dataclass

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, split_delta
from bridgecontract.bounds.f1.macro import (
    ClassCounts,
    count_by_class,
    f1_limits,
    macro_f1_lower,
    macro_f1_upper,
    require_counts,
    size_limits,
)

_TILTS = 1 / (1 + np.geomspace(1e-3, 1e8, 160))
_SUM_MARGIN = 1e-12


@dataclass(frozen=True)
class Agreement:
    """For each class: the rows on which both models predict it, and those that are right."""

    predicted: Ints
    right: Ints

    @classmethod
    def of(
        cls, labels: Ints, first: Ints, second: Ints, counts: Ints, *, classes: int
    ) -> "Agreement":
        same = counts * (first == second)
        return cls(
            count_by_class(first, same, classes),
            count_by_class(first, same * (first == labels), classes),
        )


def macro_f1_difference_lower(
    first: ClassCounts, second: ClassCounts, agreement: Agreement, *, delta: float
) -> float:
    """Bound the first model's macro-F1 minus the second's. Swap them for the other side.

    Claim: with probability at least 1 - delta, the difference is at least the result.
    Source: derived here; see the module. A fifth of delta buys intervals for every b and f, and
        three fifths the mean. A class that is too rare makes that loose, so the last fifth bounds
        the two models apart, and the better result is kept.
    Checked: the counts are consistent; 0 < delta < 1.
    Assumed: independent, identically distributed rows; classes fixed before seeing them.
    """
    for counts in (first, second):
        require_counts(counts, delta)
        require(
            np.array_equal(counts.labeled, first.labeled)
            and agreement.right.shape == agreement.predicted.shape == counts.right.shape
            and min(agreement.right.min(), (agreement.predicted - agreement.right).min()) >= 0
            and (_disputed(counts, agreement) >= 0).all(),
            "no rows have these counts of the two models and of their agreement",
        )
    tenth = split_delta(delta, 10)
    apart = macro_f1_lower(first, delta=tenth) - macro_f1_upper(second, delta=tenth)
    paired = -_deficit_upper(first, second, agreement, tenth)
    return max(-1.0, pad_down(max(apart, paired) - _SUM_MARGIN, scale=1))


def _disputed(counts: ClassCounts, agreement: Agreement) -> Ints:
    """By the class that one model alone predicts: its wrong rows, and its right ones."""
    right = counts.right - agreement.right
    return np.array([counts.predicted - agreement.predicted - right, right])


def _deficit_upper(
    first: ClassCounts, second: ClassCounts, agreement: Agreement, tenth: float
) -> float:
    """At least Gaffke's bound on the mean of V = w₂ − w₁, for every b and f in their intervals.

    By Chernoff's bound on the Dirichlet average, t is safe if for some s > 0

        (n + 1)·ln(1 − s·t) − Σ ln(1 − s·V) <= ln delta,

    the sum being over the rows and one more at the top. Write −ln(1 − x) as x + g(x). The sum of
    the V is a sum over the classes, each largest at a corner of its intervals. And g is convex, so
    g(s·V) is at most the mean of g(2s·w₂) and g(−2s·w₁), each again largest at a corner.
    """
    classes, rows = first.right.size, first.rows
    sizes = size_limits(first, delta=tenth)
    if not sizes.all():
        return 1.0
    scores = np.array([f1_limits(second, delta=tenth / 2, upper=upper) for upper in (False, True)])
    # The axes are the corner, whether the prediction is right, and the class.
    corners = np.array([[-f, 2 - f] / (b * classes) for f in scores for b in sizes])
    ours, theirs = _disputed(first, agreement), _disputed(second, agreement)
    total = (corners * (theirs - ours)).sum(axis=1).max(axis=0).sum()

    gain, loss = corners.max(), -corners.min()
    tilts = _TILTS / (2 * max(gain, loss))
    doubled = 2 * tilts[:, None, None, None] * corners
    curvature = theirs * _excess(doubled).max(axis=1) + ours * _excess(-doubled).max(axis=1)
    exponent = tilts * total + curvature.sum(axis=(1, 2)) / 2 - np.log1p(-tilts * (gain + loss))
    return float((-np.expm1((math.log(6 * tenth) - exponent) / (rows + 1)) / tilts).min())


def _excess(x: Floats) -> Floats:
    excess: Floats = -np.log1p(-x) - x
    return excess
