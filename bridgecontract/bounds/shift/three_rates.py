"""Label shift between two classes, where its size is read from the share that is flagged.

If each class keeps its law, deployment flags the share q = π·t + (1 - π)·f. Here π is its share of
positives, and t and f are the shares of positives and of negatives that are flagged. So those three
rates fix deployment's whole confusion matrix, and each of them is seen in rows of its own.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up, require_delta, split_delta
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.roots import last_safe
from bridgecontract.bounds.strata.binary import LEVEL_MARGIN, rate_uppers

BOX_PARTS = 50
"""One part in this many of delta confines the three rates to a box."""

STEPS = 48
"""The steps of the staircase along each rate."""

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
    result may be infinite. At 95% it has about 1.45 of the normal slack.

    Claim: with probability at least 1 - delta, that ratio is at most the result.
    Source: derived here. Times t - f, each cell of deployment's confusion matrix is linear in each
        rate. So in a box where the denominator keeps its sign, the ratio is monotone in each rate
        while the other two stand still. Start from the true rates, and take them in turn. Move
        each, to the side that raises the ratio, as far as its next Clopper–Pearson bound among the
        levels of `_staircase`. That side depends only on the truth and on the samples already
        used, so the level at which the bound first covers is at least uniform, given the earlier
        ones. The walk never lowers the ratio, and with probability 1 - delta it ends under a
        corner. The result is the largest ratio at any corner on any sides, or else in the box.
    Checked: the denominator's sign at the corners of the box; every binomial tail.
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
    if not all(n for _, n in rates) or _size(_total(bottom, *np.array(list(product(*box))).T)) <= 0:
        return in_box
    levels, steps = _staircase(pad_down(delta * (1 - 1 / BOX_PARTS)))
    ends = [np.clip(_ends(rate, levels), *limits) for rate, limits in zip(rates, box, strict=True)]
    f, t, q = (end[:, step] for end, step in zip(ends, steps, strict=True))
    return min(
        in_box, _largest(top, bottom, partial(_total, f=f[:, None, None], t=t[:, None], q=q))
    )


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
    worst = float((mean_of(top) / below).max())
    return pad_up(worst, scale=8 * (abs(top).max() + abs(worst) * bottom.max()) / size)


def _ends(rate: Flagged, levels: Floats) -> Floats:
    """The lower bounds on a rate at each level, and the upper ones."""

    def uppers(events: int) -> Floats:
        counts = np.array([rate.n - events, events])
        return rate_uppers(Sample(np.array([0.0, 1.0]), counts, 0.0, 1.0), levels)

    return np.array([1 - uppers(rate.n - rate.events), uppers(rate.events)])


@lru_cache(maxsize=32)
def _staircase(delta: float) -> tuple[Floats, Ints]:
    """Falling levels from one half, and the corners of a ball in their normal scores.

    Three independent uniform levels lie under no corner with probability at most delta.
    """
    first, second = np.indices((STEPS + 1, STEPS + 1)).reshape(2, -1)
    inside = first**2 + second**2 <= STEPS**2
    first, second = first[inside], second[inside]
    third = np.sqrt(STEPS**2 - first**2 - second**2).astype(np.int64)

    def levels_at(radius: float) -> Floats:
        return np.asarray(special.ndtr(-radius * np.arange(STEPS + 1) / STEPS))

    def is_safe(radius: float) -> bool:
        levels = levels_at(radius)
        cells = -np.diff(levels, prepend=1.0)
        beyond_second = cells @ levels[np.bincount(first) - 1]
        missed = levels[-1] + beyond_second + (cells[first] * cells[second]) @ levels[third]
        return bool(missed <= delta * (1 - LEVEL_MARGIN))

    levels = levels_at(last_safe(is_safe, safe=38.0, unsafe=0.0, precision=1e-4))
    return levels, np.array([first, second, third])
