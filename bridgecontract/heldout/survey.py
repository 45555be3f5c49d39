"""What the rows so far have shown about the classes and about each model's output."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from bridgecontract.heldout.batch import Batch, Output
from bridgecontract.heldout.columns import Categories, Value


@dataclass(frozen=True)
class Extent:
    """The outputs of one model."""

    columns: int = 1
    low: float = np.inf
    high: float = -np.inf
    pair: frozenset[float] | None = frozenset()
    """The values, if there are at most two."""
    has_names: bool = False
    has_floats: bool = False

    @classmethod
    def of(cls, output: Output, has_floats: bool) -> Self:
        if isinstance(output, Categories):
            return cls(has_names=True)
        low, high = float(output.min()), float(output.max())
        are_few = all(((part == low) | (part == high)).all() for part in (output[:64], output))
        columns = output.shape[1] if output.ndim == 2 else 1
        return cls(
            columns, low, high, frozenset({low, high}) if are_few else None, False, has_floats
        )

    def __add__(self, other: Self) -> Self:
        both = None if self.pair is None or other.pair is None else self.pair | other.pair
        return type(self)(
            self.columns,
            min(self.low, other.low),
            max(self.high, other.high),
            both if both is not None and len(both) <= 2 else None,
            self.has_names or other.has_names,
            self.has_floats or other.has_floats,
        )


@dataclass(frozen=True)
class Survey:
    """Surveys add up, whatever the decision turns out to be."""

    labels: Counter[Value]
    """About how common each class is. It only decides which of two spellings is the slip."""
    extents: tuple[Extent, ...]

    @classmethod
    def of(cls, batch: Batch) -> Self:
        labels: Counter[Value] = Counter()
        if isinstance(column := batch.labels, Categories) and column.values:
            sampled = column.codes[:: len(column.codes) // 4096 + 1]
            rows = np.bincount(sampled, minlength=len(column.values)) + 1
            labels.update(dict(zip(column.values, rows.tolist(), strict=True)))
        return cls(labels, tuple(map(Extent.of, batch.outputs, batch.floats)))

    def __add__(self, other: Self) -> Self:
        extents = (ours + theirs for ours, theirs in zip(self.extents, other.extents, strict=True))
        return type(self)(self.labels + other.labels, tuple(extents))
