"""Cells of rows whose weights were too many to keep apart, so that each holds a narrow range.

They are padded as single rows are in `bounds.mean.padding`. A cell stands at the greatest value
that any of its rows then has, and its sums give what the padding and that rounding added.
"""

from dataclasses import replace

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.bounds.mean.padding import padding_for
from bridgecontract.bounds.mean.remainders import added_remainders, stored_sum
from bridgecontract.bounds.mean.sample import Padding, Remainders, Sample
from bridgecontract.bounds.mean.summary import merge
from bridgecontract.heldout.tally import WEIGHT, Tally

MASS, MOMENT = "sum of the weights", "sum of weight times value"
_LEVEL_BITS = 46
"""A level has at least this many low bits unset, which leaves about two digits."""


def padding_of(cells: Tally, *, steps: int, cap: float) -> Padding:
    """One for all the strata. No level lies within the range of a cell."""
    cells = cells.where(cells.column(WEIGHT) > 0)
    weights, bits = cells.column(WEIGHT), max(cells.dropped_bits or 0, _LEVEL_BITS)
    assert cells.bins is not None
    chosen = padding_for(cells.bins.top, weights, cells.rows, steps=steps, weight_cap=cap)
    above = _on_grid(np.append(chosen.levels[1:], weights.max()), bits, up=1)
    levels = np.union1d(_on_grid(weights.min(keepdims=True), bits, up=0), above)
    return replace(chosen, levels=tuple(np.unique(np.minimum(levels, cap)).tolist()))


def padded_sample(cells: Tally, padding: Padding, *, low: float, high: float, cap: float) -> Sample:
    """Of cells that all count."""
    assert cells.bins is not None
    assert cells.dropped_bits
    pivot, rows, lightest = padding.pivot, cells.rows, np.minimum(cells.column(WEIGHT), cap)
    heaviest = np.minimum(_on_grid(lightest, cells.dropped_bits, up=1), cap)
    level = np.array(padding.levels)[np.searchsorted(padding.levels, heaviest)]
    bottoms, tops = (
        pivot + np.array([lightest, heaviest]) / level * (end - pivot)
        for end in (cells.bins.bottom, cells.bins.top)
    )
    values = tops.max(axis=0).clip(low, high)
    largest = np.maximum(values - bottoms.min(axis=0), 0.0)
    moments = cells.sums[MOMENT] - pivot * cells.sums[MASS]
    rounded = (rows * level * (values - pivot) - moments).clip(0, rows * level * largest)
    added = (rows * level - cells.sums[MASS]).clip(0, rows * (level - lightest))
    # Within a cell, squares sum to at most their total times the largest.
    squares = float(rounded @ (level * largest))
    remainders = Remainders(float(rounded.sum()), squares, float(largest.max(initial=0)))
    total, squares = stored_sum([added.sum()]), stored_sum([added @ (level - lightest)])
    sample = Sample(
        values,
        rows,
        low,
        high,
        remainders=added_remainders([remainders]),
        weights=level,
        weight_cap=cap,
        padding=replace(padding, total=total, squares=squares) if len(cells) else None,
    )
    return merge([sample])


def _on_grid(weights: Floats, bits: int, *, up: int) -> Floats:
    """Each weight without its low bits, or the next number that has none."""
    return (((weights.view(np.int64) >> bits) + up) << bits).view(np.float64)
