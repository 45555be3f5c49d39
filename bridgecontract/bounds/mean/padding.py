"""Rounding weights up to a few levels, so that a weighted summary has a bounded size.

Raising a weight alone would move weight·(value − t) up for some t and down for others. So a row
(w, v) becomes (w′, u), where w′ = w + d is the next level and the added weight d sits at one pivot
m, which gives u = m + (w/w′)·(v − m). That lies between m and v, and for every t

    w·(v − t) = w′·(u − t) + d·(t − m).

The padded rows are an ordinary weighted sample, whose values can be rounded, merged and negated.
Only the last term is lost. It is small where a bound is decided, since m is the observed mean.
Each function here bounds that term from above, so no result is below that of the exact rows. For
the same reason, the pivot and the levels may be chosen from the data.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import round_down, round_up
from bridgecontract.bounds.mean.remainders import SUM_MARGIN, joined_remainders, stored_sum
from bridgecontract.bounds.mean.sample import Padding, Remainders, Sample


def padding_for(
    values: Floats, weights: Floats, counts: Ints | None, *, steps: int, weight_cap: float
) -> Padding:
    """A pivot and levels for rows of positive weight, with nothing added yet.

    Levels whose density is the root of that of the weights add the least in all.
    """
    masses = weights if counts is None else weights * counts
    distinct, index = np.unique(weights, return_inverse=True)
    reach = np.cumsum(np.sqrt(np.bincount(index, counts) * np.diff(distinct, prepend=distinct[0])))
    chosen = distinct[np.searchsorted(reach, reach[-1] * np.arange(1, steps) / steps)]
    levels = {min(round_up(weight), weight_cap) for weight in (*chosen.tolist(), distinct.item(-1))}
    mean = float(f"{np.average(values, weights=masses):.6g}")
    pivot = min(max(mean, float(values.min())), float(values.max()))
    return Padding(pivot, tuple(sorted({round_down(distinct.item(0)), *levels})), 0.0, 0.0)


def padded(sample: Sample, padding: Padding) -> Sample:
    """The same rows with each weight raised to a level. Equal entries are not yet added up.

    A remainder shrinks by w/w′, so the sums of weight·remainder stay as they are.
    """
    assert sample.weights is not None
    assert sample.padding is None
    weights = np.array(padding.levels)[np.searchsorted(padding.levels, sample.weights)]
    added = weights - sample.weights
    values = sample.values + added / weights * (padding.pivot - sample.values)
    total, squares = (stored_sum([sample.counts @ added**power]) for power in (1, 2))
    return replace(
        sample,
        values=np.clip(values, sample.low, sample.high),
        weights=weights,
        support=None,
        padding=replace(padding, total=total, squares=squares),
    )


def added_padding(parts: Sequence[Padding]) -> Padding | None:
    """The padding of all the parts, or None if there is none.

    It has the levels that they share: leaving a level out only overstates what was added.
    """
    if not parts:
        return None
    require(
        len({(part.pivot, part.levels[0], part.levels[-1]) for part in parts}) == 1,
        "cannot merge summaries whose weights were padded to different levels or pivots",
    )
    total, squares = stored_sum(p.total for p in parts), stored_sum(p.squares for p in parts)
    levels = set(parts[0].levels).intersection(*(part.levels for part in parts))
    return Padding(parts[0].pivot, tuple(sorted(levels)), total, squares)


def products_above(sample: Sample, t: float) -> Floats:
    """For each cell, a number that weight·(value − t) exceeds on none of its rows.

    No weight was raised past a level, so d is at most the step from the level below. That step is
    at most w′, so the result never rises with t.
    """
    assert sample.weights is not None
    products = sample.weights * (sample.values - t)
    if sample.padding is not None and t > sample.padding.pivot:
        products += _steps(sample) * (t - sample.padding.pivot)
    return np.minimum(products, sample.weight_cap * (sample.high - t))


def products_rounded_up(sample: Sample, t: float) -> Sample:
    """The unweighted summary of weight·(value − t) on the rows of a padded sample.

    With s the widest step, a row lies below its cell by its weight·remainder, plus (s − d)·(t − m)
    above the pivot or d·(m − t) below it. The stored sums give the moments of both.
    """
    assert sample.weights is not None
    assert sample.padding is not None
    padding, rows, widest = sample.padding, sample.n, float(_steps(sample).max())
    distance, total, squares = t - padding.pivot, padding.total, padding.squares
    if distance > 0:
        total = max(0.0, rows * widest - padding.total)
        squares += SUM_MARGIN * squares + (total**2 - padding.total**2) / rows
    parts = [Remainders(total * abs(distance), squares * distance**2, widest * abs(distance))]
    if sample.remainders is not None:
        largest = sample.remainders.largest * float(sample.weights.max())
        parts.append(replace(sample.remainders, largest=largest))
    lift = widest * max(distance, 0.0)
    return Sample(
        values=sample.weights * (sample.values - t) + lift,
        counts=sample.counts,
        low=-math.inf,
        high=sample.weight_cap * (sample.high - t) + lift,
        remainders=joined_remainders(parts, n=rows),
    )


def _steps(sample: Sample) -> Floats:
    """The most that was added to a weight in each cell."""
    assert sample.weights is not None
    assert sample.padding is not None
    levels = np.array(sample.padding.levels)
    below = levels[np.maximum(np.searchsorted(levels, sample.weights) - 1, 0)]
    steps: Floats = np.maximum(sample.weights - below, 0.0)
    return steps
