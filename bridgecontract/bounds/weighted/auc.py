"""AUC with sampling weights, alone or minus a comparator's, from all the pairs of rows.

Let k(x, y) be the result of a pair, for a row x of the rarer class and a row y of the other. Given
the labels, the rows of each class are independent draws from it. The population's figure θ is
reached from that of the rows in two steps, and each replaces one class by its population.

1. Given the y, each x has its placement: the weighted mean of k(x, ·) over the y. The weighted mean
   of these over the population of x is some θ′.
2. Each y has the weighted mean ψ(y) of k(·, y) over the population of x. The weighted mean of ψ is
   θ′ on the rows, and θ on the population.

So each step is a weighted mean, and the first's p-value is valid given all that the second's rests
on. `joint_slack` adds them. θ′ is not seen, so the second excess is counted from it or from the
rows' figure, whichever is further on. That figure's room is then enough for both steps.

The second step also needs its standard error S, although ψ is not seen.
S = ‖C ψ‖, where the linear map C centers a vector over the y and multiplies it by their weights.
Given the y, let e be the direction of C ψ. Then S is the population's weighted mean of
g(x) = <e, C k(x, ·)>. On the rows that mean is at most the observed standard error, and g deviates
from it by no more than the vector C k(x, ·) does from its own. So a third weighted mean bounds S.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up, split_delta
from bridgecontract.bounds.weighted.scores import WeightedClass, WeightedRanking
from bridgecontract.bounds.weighted.spread import (
    Spread,
    joint_slack,
    require_spread,
    slack,
    standard_error,
)

_SHARES = 16
"""One of this many parts of delta bounds S."""
_GRID = 512


@dataclass(frozen=True)
class Pairs:
    """What the bound needs of the rows."""

    rare: Spread
    common: Spread
    """Those of the placements of each class."""
    interaction: float
    """At least the standard error of g, as a share of the root of `common.squares`."""

    @classmethod
    def of(cls, ranking: WeightedRanking, *, cap: float) -> "Pairs":
        classes = ranking.positives, ranking.negatives
        rare, common = sorted(classes, key=lambda each: each.units)
        ours = ranking.won(rare, common.weights) / common.mass
        theirs = ranking.won(common, rare.weights) / rare.mass
        mean = float(rare.weights @ ours) / rare.mass
        of_rare, of_common, centered = rare.squares.sum(), common.squares.sum(), theirs - mean

        # Σ weight(x)²·‖C k(x, ·) − C theirs‖², expanded so that no table of all pairs is needed.
        results = ranking.won(rare, common.squares)
        squared = _disputed(ranking) if ranking.models == 2 else rare.squares @ results
        lengths = squared + rare.squares @ (ours * (ours * of_common - 2 * results))
        pooled = ranking.won(common, rare.squares) - rare.squares @ ours
        errors = lengths + common.squares @ (centered * (centered * of_rare - 2 * pooled))
        return cls(
            rare.spread(float(rare.squares @ (ours - mean) ** 2), cap=cap),
            common.spread(float(common.squares @ centered**2), cap=cap),
            standard_error(errors / of_common, mass=rare.mass, squares=of_rare),
        )


def auc(ranking: WeightedRanking) -> float:
    """As scikit-learn gives it, less any comparator's."""
    positives, negatives = ranking.positives, ranking.negatives
    won = positives.weights @ ranking.won(positives, negatives.weights)
    return float(np.clip(won / positives.mass / negatives.mass, 1 - ranking.models, 1))


def auc_slack(pairs: Pairs, *, room: float, width: float, delta: float) -> float:
    """How far the population's figure may lie from that of the rows, on one side.

    `room` is the distance to that end of the range. `width` is 1, or 2 for a difference.

    Claim: with probability at least 1 - delta, it lies no further on that side than the result.
    Source: derived here; see the module. C is an oblique projection of norm √(units·squares) after
        the weights, which limits |g|. It holds given the class counts, so also under label shift.
    Checked: the summary is consistent; 0 < delta < 1.
    Assumed: independent rows, identically distributed in each class; a cap fixed beforehand.
    """
    common, part = pairs.common, split_delta(delta, _SHARES)
    require_spread(common)
    require(0 <= room <= width, "the observed AUC is outside its range")
    norm = math.sqrt(common.squares)
    most = pad_up(width * min(1.0, math.sqrt(common.units * common.squares) / 2))
    of_g = replace(pairs.rare, error=pairs.interaction)
    unseen = slack(of_g, room=most - common.error / norm, width=2 * most, delta=part)
    common = replace(common, error=pad_up(common.error + unseen * norm))
    rest = part * (_SHARES - 1)
    return joint_slack(pairs.rare, common, rooms=(room, room), width=width, delta=rest)


def _disputed(ranking: WeightedRanking) -> float:
    """At least Σ (weight(x)·weight(y)·k(x, y))² for two models, whose k is 0 where they agree.

    They surely agree on a pair that lies in one order along both sides of a coarse grid of ranks.
    """
    classes = ranking.positives, ranking.negatives
    rows = [sum(ranking.flagged(own, own.rows, model) for own in classes) for model in (0, 1)]
    side = min(_GRID, ranking.levels)

    def table(own: WeightedClass) -> Floats:
        shares = (np.asarray(each)[::-1][1:] / np.max(each) for each in rows)
        down, across = ((s[r] * side).astype(int) for s, r in zip(shares, own.ranks, strict=True))
        sums = np.bincount(down * side + across, own.squares, side**2)
        return sums.astype(float).reshape(side, side)

    def in_order(first: Floats, second: Floats) -> float:
        return float((first[1:, 1:] * second.cumsum(axis=0).cumsum(axis=1)[:-1, :-1]).sum())

    ours, theirs = map(table, classes)
    return float(ours.sum() * theirs.sum()) - in_order(ours, theirs) - in_order(theirs, ours)
