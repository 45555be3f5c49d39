"""Reducing rows to a `Sample`, and the exact operations on such summaries."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats, Ints, finite_floats, refuse_rows
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import MAX_MAGNITUDE, pad_up
from bridgecontract.bounds.mean.grid import CHUNK, finest_grid
from bridgecontract.bounds.mean.memory import remembered
from bridgecontract.bounds.mean.padding import added_padding
from bridgecontract.bounds.mean.remainders import added_remainders, remainders_after
from bridgecontract.bounds.mean.sample import (
    MAX_ROWS,
    Remainders,
    Sample,
    require_range,
)

MAX_CELLS = 2000
LEAST_CELLS_PER_WEIGHT = 8
_PROBED_ROWS = 8192
_FEW_VALUES = 24


def summarize(
    values: Any,
    *,
    low: float,
    high: float,
    counts: Any = None,
    support: Iterable[float] | None = None,
    max_cells: int = MAX_CELLS,
    weights: Any = None,
    weight_cap: float = 1.0,
) -> Sample:
    """Count the values, each repeated `counts` times. The order of the rows does not matter.

    With more than `max_cells` distinct values, they are rounded up to short decimals and the
    remainders are kept. Each distinct weight may take 8 cells, so `padded` must make them few.
    """
    require_range(low, high)
    rows = finite_floats(values, "values")
    outside = (rows < max(low, -MAX_MAGNITUDE)) | (rows > min(high, MAX_MAGNITUDE))
    cause = f"is outside the declared range [{low}, {high}]: declare one that every row must obey"
    refuse_rows(outside, rows, "values", cause)
    declared = None if support is None else tuple(sorted({float(value) for value in support}))
    if counts is None and weights is None and declared is None:
        binned = _binned(rows, low=float(low), high=float(high), max_cells=max_cells)
        if binned is not None:
            return replace(binned, weight_cap=float(weight_cap))
    distinct, repeats, distinct_weights = _tally(
        rows,
        None if counts is None else read_counts(counts, rows.size),
        None if weights is None else _read_weights(weights, rows.size, weight_cap),
    )
    if declared is not None and not np.isin(distinct, declared).all():
        refuse_rows(~np.isin(rows, declared), rows, "values", f"is not one of {declared}")
    exact = Sample(
        values=distinct,
        counts=repeats,
        low=float(low),
        high=float(high),
        support=declared,
        weights=distinct_weights,
        weight_cap=float(weight_cap),
    )
    return _fitted(exact, [exact], max_cells)


def merge(samples: Iterable[Sample], *, max_cells: int | None = None) -> Sample:
    """The summary of the rows of all the parts, rounded further only to fit `max_cells`."""
    parts = list(samples)
    require(parts, "need at least one summary to merge")
    first = parts[0]
    for part in parts:
        require(
            _kind(part) == _kind(first),
            f"cannot merge summaries of different kinds: {_kind(first)} and {_kind(part)}",
        )
    require(sum(part.n for part in parts) <= MAX_ROWS, f"the limit is {MAX_ROWS:.0e} rows in all")
    all_weights = [part.weights for part in parts if part.weights is not None]
    values, counts, weights = _tally(
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.counts for part in parts]),
        np.concatenate(all_weights) if all_weights else None,
    )
    whole = replace(
        first,
        values=values,
        counts=counts,
        weights=weights,
        support=first.support if all(part.support == first.support for part in parts) else None,
        excluded=None if first.excluded is None else sum(part.excluded or 0 for part in parts),
        remainders=added_remainders([part.remainders for part in parts if part.remainders]),
        padding=added_padding([part.padding for part in parts if part.padding]),
    )
    return whole if max_cells is None else _fitted(whole, parts, max_cells)


@remembered
def negated(sample: Sample) -> Sample:
    """A valid summary of minus the value: where it was rounded, it is again rounded up."""
    values, remainders = 0.0 - sample.values, None
    if sample.remainders is not None:
        # A row lies at most `largest` below its cell, and never below the range.
        raised = np.nextafter(values + pad_up(sample.remainders.largest), math.inf)
        values = np.minimum(raised, 0.0 - sample.low)
        remainders = remainders_after(sample, values + sample.values, flipped=True)
    values, counts, weights = _tally(values, sample.counts, sample.weights)
    return replace(
        sample,
        values=values,
        counts=counts,
        weights=weights,
        low=0.0 - sample.high,
        high=0.0 - sample.low,
        support=sample.support and tuple(sorted(0.0 - value for value in sample.support)),
        remainders=remainders,
        padding=sample.padding and replace(sample.padding, pivot=0.0 - sample.padding.pivot),
    )


def sample_mean(sample: Sample) -> float | None:
    """The observed mean, weighted if the sample is, before any rounding. None with no rows."""
    masses = sample.counts * (1.0 if sample.weights is None else sample.weights)
    if not masses.any():
        return None
    added = sample.remainders.total if sample.remainders else 0.0
    added += sample.padding.total * sample.padding.pivot if sample.padding else 0.0
    mean = (float((masses * sample.values).sum()) - added) / sample.mass
    return min(max(mean, sample.low), sample.high)


def _fitted(whole: Sample, parts: list[Sample], max_cells: int) -> Sample:
    """Round the whole up until it fits. Remainders are taken by part, since those add exactly."""
    kinds = 1 if whole.weights is None else np.unique(whole.weights).size
    budget = max(max_cells, LEAST_CELLS_PER_WEIGHT * kinds)
    if whole.values.size <= budget:
        return whole
    grid, starts = finest_grid(whole.values, whole.weights, max_cells=budget)
    cells = np.minimum(grid.round_up(whole.values[starts]), whole.high)

    def rounded(part: Sample) -> Floats:
        if part is whole:
            return np.repeat(cells, np.diff(starts, append=whole.values.size))
        return np.minimum(grid.round_up(part.values), whole.high)

    return replace(
        whole,
        values=cells,
        counts=np.add.reduceat(whole.counts, starts),
        weights=None if whole.weights is None else whole.weights[starts],
        support=None,
        remainders=added_remainders(
            [remainders_after(part, rounded(part) - part.values) for part in parts]
        ),
    )


def _binned(rows: Floats, *, low: float, high: float, max_cells: int) -> Sample | None:
    """What `_fitted` would give for many continuous rows, without the cost of sorting them.

    All the rows need a grid at least as coarse as a few of them do, and the grids are nested. So
    bins that refine the grid of those few lose nothing. None means that sorting is the better way.
    """
    budget = max(max_cells, LEAST_CELLS_PER_WEIGHT)
    probe = _probe(rows)
    if probe.size <= budget:
        return None
    probed, _ = finest_grid(probe, None, max_cells=budget)
    bins = probed.bins(rows)
    if bins is None:
        return None
    points, index = bins
    counts = np.bincount(index)
    occupied = np.flatnonzero(counts)
    grid, starts = finest_grid(points[occupied], None, max_cells=budget, start=probed)
    cells = np.minimum(grid.round_up(points[occupied[starts]]), high)
    cell_of_bin = np.repeat(cells, np.diff(occupied[starts], append=points.size))
    chunks = (slice(start, start + CHUNK) for start in range(0, rows.size, CHUNK))
    gaps = (cell_of_bin[index[chunk]] - rows[chunk] for chunk in chunks)
    parts = [Remainders(float(r.sum()), float((r * r).sum()), float(r.max())) for r in gaps]
    totals = np.add.reduceat(counts[occupied], starts).astype(np.int64)
    return Sample(cells, totals, low, high, remainders=added_remainders(parts))


def _probe(rows: Floats) -> Floats:
    """The distinct values among a few of many rows; none where all the rows are quick to sort."""
    stride = rows.size // _PROBED_ROWS
    return np.unique(rows[::stride]) if stride > 2 else rows[:0]


def _count(rows: Floats) -> tuple[Floats, Ints]:
    """Each distinct value and its count. A few common values are cheaper to compare than sort."""
    common = _probe(rows)
    if not 0 < common.size <= _FEW_VALUES:
        distinct, counts = np.unique(rows, return_counts=True)
        return distinct + 0.0, counts.astype(np.int64, copy=False)
    others, tallies = np.ones(rows.size, bool), []
    for value in common:
        differs = rows != value
        others &= differs
        tallies.append(rows.size - np.count_nonzero(differs))
    rare, counts = np.unique(rows[others], return_counts=True)
    return _tally(np.append(common, rare), np.append(tallies, counts), None)[:2]


def _tally(
    values: Floats, counts: Ints | None, weights: Floats | None
) -> tuple[Floats, Ints, Floats | None]:
    """Add up equal entries, sorted by weight and then value. Those of no mass are left out."""
    if counts is None and weights is None:
        return (*_count(values), None)
    counts = np.ones(values.size, np.int64) if counts is None else counts
    order = np.argsort(values) if weights is None else np.lexsort((values, weights))
    order = order[(counts > 0 if weights is None else (counts > 0) & (weights > 0))[order]]
    is_new = np.diff(values[order], prepend=-math.inf) != 0
    if weights is not None:
        is_new |= np.diff(weights[order], prepend=0.0) != 0
    firsts, repeats = order[is_new], np.add.reduceat(counts[order], np.flatnonzero(is_new))
    return values[firsts] + 0.0, repeats, None if weights is None else weights[firsts]


def _kind(sample: Sample) -> str:
    weighting = "" if sample.weights is None else f", weights up to {float(sample.weight_cap)}"
    condition = "" if sample.excluded is None else ", under a condition"
    return f"range [{sample.low + 0.0}, {sample.high + 0.0}]{weighting}{condition}"


def read_counts(counts: Any, size: int) -> Ints:
    numbers = finite_floats(counts, "counts")
    require(numbers.size == size, f"need one count for each of {size} values, got {numbers.size}")
    whole = (numbers >= 0) & (numbers == np.floor(numbers))
    refuse_rows(~whole, numbers, "counts", "is not a number of rows: counts are whole and >= 0")
    require(numbers.sum() <= MAX_ROWS, f"counts add up to more than the limit of {MAX_ROWS:.0e}")
    return numbers.astype(np.int64)


def _read_weights(weights: Any, size: int, cap: float) -> Floats:
    require(0 < cap <= MAX_ROWS, f"need a limit on the weights in (0, {MAX_ROWS:.0e}], got {cap}")
    numbers = finite_floats(weights, "weights")
    require(numbers.size == size, f"need one weight for each of {size} values, got {numbers.size}")
    outside = (numbers < 0) | (numbers > cap)
    refuse_rows(outside, numbers, "weights", f"is outside [0, {cap}]: declare a higher limit")
    return numbers
