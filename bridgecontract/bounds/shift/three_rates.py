"""Label shift between two classes, where its size is read from the share that is flagged.

If each class keeps its law, deployment flags the share q = π·t + (1 - π)·f. Here π is its share of
positives, and t and f are the shares of positives and of negatives that are flagged. So those three
rates fix deployment's whole confusion matrix, and each of them is seen in rows of its own.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Bools, Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up, require_delta, split_delta
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper
from bridgecontract.bounds.strata.binary import LEVEL_MARGIN

BOX_PARTS = 50
"""One part in this many of delta confines the three rates to a box."""

STEPS_PER_ERROR = 8
LEAST_SCORE = -2.0
LEAST_DENOMINATOR = 1e-9
POSITIVES = np.array([[0.0, 0.0], [1.0, 1.0]])
EVERY_ROW = np.ones((2, 2))


class Flagged(NamedTuple):
    """How many rows were flagged, of how many."""

    events: int
    n: int


def shifted_ratio_upper(
    rates: Sequence[Flagged],
    top: Floats,
    bottom: Floats = EVERY_ROW,
    *,
    delta: float,
    positives: tuple[float, float] = (0.0, 1.0),
) -> float:
    """Bound E[top]/E[bottom] in deployment, for two tables by true class and then action.

    `rates` are of the held-out negatives, the held-out positives and the deployment rows. The
    result may be infinite.

    Claim: with probability at least 1 - delta, that ratio is at most the result.
    Source: derived here, from Stouffer's weighted sum. A lattice that depends on the sizes alone
        cuts the three rates into cells, and gives each cell the unit vector u along which the ratio
        rises there. At the true rates, each exact binomial p-value on the side of its entry of u
        has a normal score z that is stochastically at most N(0, 1), and so is |u|·z. Raising each z
        to at least -2 multiplies the chance of |u|·z > c >= 0 by at most 1/(1 - 3Φ(-2)). So with
        probability 1 - delta, the true cell lies in a box and passes that test at its best
        corner. Times t - f, each cell of deployment's confusion matrix is linear in each rate.
        Where the denominator keeps its sign, the ratio is thus monotone in each rate alone, and is
        largest at a corner. The result is the largest over the cells that pass.
    Checked: the denominator's sign at the corners of the box, and its binomial tails.
    Assumed: three independent samples of independent rows; each class keeps its law; deployment's
        share of positives lies within `positives`.
    """
    require_delta(delta)
    require(len(rates) == 3 and bottom.min() >= 0, "need three rates, and no negative denominator")
    outer = split_delta(delta, 6 * BOX_PARTS)
    box = [
        (rate_lower(events, n=n, delta=outer), rate_upper(events, n=n, delta=outer))
        for events, n in rates
    ]
    f, t, share = np.array(list(product(*box[:2], positives))).T
    in_box = _largest(top, bottom, partial(_mean, f=f, t=t, negatives=1 - share, positives=share))
    if not all(n for _, n in rates):
        return in_box
    lattice = [_lattice(rate.n, *limits) for rate, limits in zip(rates, box, strict=True)]
    f, t, q = np.ix_(*lattice)
    below = _total(bottom, f, t, q)
    if (size := _size(below)) <= 0:
        return in_box
    ratios = _total(top, f, t, q) / below
    passed = _passing(rates, lattice, ratios, delta * (1 - 1 / BOX_PARTS))
    for _ in rates:
        ratios = np.moveaxis(np.maximum(ratios[:-1], ratios[1:]), 0, -1)
    return min(in_box, _padded(ratios[passed].max(), top, bottom, size))


def positive_share(rates: Sequence[Flagged], *, delta: float) -> tuple[float, float]:
    """The least and greatest share of positives in deployment. See `shifted_ratio_upper`.

    They cross where no share fits the rows.
    """
    side = split_delta(delta, 2)
    least = 0.0 - shifted_ratio_upper(rates, -POSITIVES, delta=side)
    return max(0.0, least), min(1.0, shifted_ratio_upper(rates, POSITIVES, delta=side))


def _mean(table: Floats, f: Floats, t: Floats, negatives: Floats, positives: Floats) -> Floats:
    (a, b), (c, d) = table
    return np.asarray(negatives * (a + (b - a) * f) + positives * (c + (d - c) * t))


def _total(table: Floats, f: Floats, t: Floats, q: Floats) -> Floats:
    """A table's mean in deployment, times t - f."""
    return _mean(table, f, t, t - q, q - f)


def _size(denominators: Floats) -> float:
    """How far they all stay from 0 on one side. It is not positive if they reach it."""
    return float(max(denominators.min(), -denominators.max()) - LEAST_DENOMINATOR)


def _largest(top: Floats, bottom: Floats, mean_of: Callable[[Floats], Floats]) -> float:
    below = mean_of(bottom)
    if (size := _size(below)) <= 0:
        return math.inf
    return _padded((mean_of(top) / below).max(), top, bottom, size)


def _padded(ratio: float, top: Floats, bottom: Floats, size: float) -> float:
    return pad_up(ratio, scale=8 * (abs(top).max() + abs(ratio) * bottom.max()) / size)


def _lattice(n: int, least: float, greatest: float) -> Floats:
    """Rates that enclose a range. They are evenly spaced in standard errors."""
    steps = math.ceil(math.pi * math.sqrt(n) * STEPS_PER_ERROR)
    first, last = np.arcsin(np.sqrt([least, greatest])) / (math.pi / 2) * steps
    places = np.arange(max(0, math.floor(first) - 1), min(steps, math.ceil(last) + 1) + 1)
    return np.asarray(np.sin(places / steps * (math.pi / 2)) ** 2)


def _passing(
    rates: Sequence[Flagged], lattice: list[Floats], ratios: Floats, delta: float
) -> Bools:
    """The cells whose weighted sum of normal scores is not too high."""
    level = delta * (1 - 3 * special.ndtr(LEAST_SCORE)) * (1 - LEVEL_MARGIN)
    start = ratios[:-1, :-1, :-1]
    ends = ratios[1:, :-1, :-1], ratios[:-1, 1:, :-1], ratios[:-1, :-1, 1:]
    weighted, squares = np.zeros((2, *start.shape))
    for axis, ((events, n), edges, end) in enumerate(zip(rates, lattice, ends, strict=True)):
        shape = [-1 if each == axis else 1 for each in range(3)]
        above = _score(events, n, edges[:-1]).reshape(shape)
        under = _score(n - events, n, 1 - edges[1:]).reshape(shape)
        rise = end - start
        weighted += rise * np.where(rise > 0, above, -under)
        squares += rise * rise
    return np.asarray(weighted <= max(0.0, -special.ndtri(level)) * np.sqrt(squares))


def _score(events: int, n: int, rates: Floats) -> Floats:
    """The normal score of the chance of so few events. It rises with the rate."""
    tails = special.betaincc(events + 1, n - events, rates) if events < n else np.ones(len(rates))
    return np.asarray(np.clip(-special.ndtri(np.nan_to_num(tails, nan=1.0)), LEAST_SCORE, 40.0))
