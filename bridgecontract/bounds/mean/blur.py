"""Rounding a summary so that it holds no figure of a single row.

Values only go up, with their remainders kept, so every bound stays valid whatever step is chosen.
"""

import math
from dataclasses import replace

import numpy as np

from bridgecontract.base.rounding import round_up
from bridgecontract.bounds.mean.grid import short_step, steps_above
from bridgecontract.bounds.mean.remainders import added_remainders, remainders_after
from bridgecontract.bounds.mean.sample import Remainders, Sample
from bridgecontract.bounds.mean.summary import merge

CROWD = 5
"""A figure that this many rows share, or that is summed over as many, is no single row's."""

_STEP_IN_ERRORS = 0.1
_FEW_ROWS = 100


def blurred(sample: Sample, *, strata: int = 1, on_grid: bool = False) -> Sample:
    """The summary with each value that few rows share raised to a multiple of `blur_step`.

    `on_grid` says that the values were rounded to short decimals, which may be coarse enough.
    """
    if sample.support is not None or sample.n == 0 or sample.low == sample.high:
        return sample
    step, values = blur_step(sample, strata=strata), sample.values
    _, index = np.unique(values, return_inverse=True)
    is_landmark = np.isin(values, (sample.low, 0.0, sample.high))
    # A cell that was rounded before may stand at the value of one of its rows.
    is_shared = (np.bincount(index, sample.counts)[index] >= CROWD) & (sample.remainders is None)
    is_rare = ~is_shared & ~is_landmark
    if on_grid and sample.remainders and sample.remainders.largest >= step:
        is_rare[:] = False
    raised = np.where(is_rare, np.minimum(steps_above(values, step), sample.high), values)
    remainders = added_remainders([remainders_after(sample, raised - values)])
    if remainders is None:
        return sample
    inexact = ~is_landmark if sample.remainders else raised > values
    stated = _as_stated(remainders, sample, rows=int(sample.counts[inexact].sum()), step=step)
    return replace(merge([replace(sample, values=raised)]), remainders=stated)


def blur_step(sample: Sample, *, strata: int = 1) -> float:
    """The coarsest short decimal that adds little to the slack, for one of that many strata.

    Under a ball, or on few rows, a bound cannot take the remainders back. So half a step has to be
    small beside the standard error, both of this stratum and of all the strata together.
    """
    masses = sample.counts * (1.0 if sample.weights is None else sample.weights)
    mean = float(np.average(sample.values, weights=masses))
    variance = float(np.average((sample.values - mean) ** 2, weights=masses))
    # A bound also allows for one more row at the end of the range.
    to_end = min(sample.high - mean, mean - sample.low)
    spread = math.sqrt(variance + (to_end**2 / sample.n if to_end < math.inf else 0.0))
    step = _STEP_IN_ERRORS * spread / math.sqrt(sample.n * strata + _FEW_ROWS)
    return short_step(max(step, 1e-12 * float(np.abs(sample.values).max()), 1e-120))


def _as_stated(remainders: Remainders, sample: Sample, *, rows: int, step: float) -> Remainders:
    """The sum over a few rows would give their values back, so there only a limit is stated."""
    if rows >= CROWD:
        squares, largest = round_up(remainders.squares, 3), round_up(remainders.largest, 2)
        return replace(remainders, squares=squares, largest=largest)
    largest = max(step, round_up(remainders.largest, 1))
    most = largest * (1.0 if sample.weights is None else float(sample.weights.max()))
    return Remainders(
        total=0.0,
        squares=round_up(max(rows * most**2, remainders.squares), 2),
        largest=largest,
        unstated=round_up(max(rows * most, remainders.total + remainders.unstated), 2),
    )
