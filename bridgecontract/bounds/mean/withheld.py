"""Summaries that stand in for rows which are not known exactly.

Each is the worst that the true summary can be, value by value and with as many rows. So a bound
that rises with the values is at least the one on the true rows. `side` is that of the bound.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from bridgecontract.bounds.mean.sample import Remainders, Sample
from bridgecontract.bounds.mean.summary import merge

Side = Literal["upper", "lower"]


def without_best(sample: Sample, rows: int, side: Side) -> Sample:
    """An unweighted summary of which that many rows, nobody knows which, do not belong.

    Rounding may have changed the order of the rows, so the best cells need not hold the best rows.
    But each true row can move to a kept cell that is no better, and take its own remainder along.
    """
    assert sample.weights is None
    order = np.argsort(sample.values if side == "upper" else -sample.values)
    counts = sample.counts.copy()
    counts[order] = np.clip(np.cumsum(counts[order]) - rows, 0, counts[order])
    remainders, left = sample.remainders, sample.n - rows
    if remainders is not None:
        total = max(0.0, remainders.total - rows * remainders.largest) if left else 0.0
        unstated = remainders.unstated + remainders.total - total
        remainders = Remainders(total, remainders.squares, remainders.largest, unstated)
    kept = replace(sample, counts=counts, remainders=remainders if left else None)
    return replace(merge([kept]), one_sided=True)


def with_worst(sample: Sample, rows: int, side: Side) -> Sample:
    """A summary that lacks that many rows, of which nothing is known."""
    worst = replace(
        sample,
        values=np.array([sample.high if side == "upper" else sample.low]),
        counts=np.array([rows]),
        weights=None if sample.weights is None else np.array([sample.weight_cap]),
        excluded=None if sample.excluded is None else 0,
        remainders=None,
        padding=None,
    )
    return replace(merge([sample, worst]), one_sided=True)


def with_unknown(parts: Sequence[Sample], rows: int, side: Side) -> list[list[Sample]]:
    """The worst cases of some parts that lack that many rows, which may belong to any of them.

    In a rate, a class that cannot take the worst value does most harm by not being counted: a
    negative row raises precision only if it is not flagged.
    """
    reach = [part.high if side == "upper" else -part.low for part in parts]
    counted = [with_worst(part, rows, side) for part in parts]
    left_out = [
        worst
        if part.excluded is None or end == max(reach)
        else replace(part, excluded=part.excluded + rows)
        for part, worst, end in zip(parts, counted, reach, strict=True)
    ]
    return [counted] if min(reach) == max(reach) else [counted, left_out]
