"""Calibration error, bias and macro-F1 as ratios of sums over units, which are rows or clusters."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import product
from operator import add

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up, split_delta
from bridgecontract.bounds.weighted.spread import Spread, slack


@dataclass(frozen=True)
class Ratio:
    """Σ |Σ above| / Σ below, the outer sum being over some bins, and the inner ones over units.

    On each unit, the terms above the line add up in size to at most the term below it.
    """

    value: float
    spread: Spread
    """It holds whichever sign each bin is given."""


@dataclass(frozen=True)
class Sums:
    """Sums over the units, of a term above the line for each bin and of one term below it."""

    units: int
    above: Floats
    below: float
    above_by_above: Floats
    above_by_below: Floats
    below_by_below: float

    @classmethod
    def of(cls, above: Floats, below: Floats) -> "Sums":
        """From a table with a row for each unit and a column for each bin."""
        products = above.T @ above, below @ above, float(below @ below)
        return cls(below.size, above.sum(axis=0), float(below.sum()), *products)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*map(add, astuple(self), astuple(other)))

    @property
    def value(self) -> float:
        return min(1.0, float(np.abs(self.above).sum()) / self.below)

    def ratio(self, *, cap: float) -> Ratio:
        """`cap` is the most that any unit could have below the line."""
        signs = np.array(list(product((1.0, -1.0), repeat=self.above.size)))
        means = signs @ self.above / self.below
        errors = ((signs @ self.above_by_above) * signs).sum(axis=1)
        errors += means * (means * self.below_by_below - 2 * signs @ self.above_by_below)
        sums = {"mass": self.below, "squares": self.below_by_below, "errors": float(errors.max())}
        return Ratio(self.value, Spread.of(units=self.units, cap=cap, **sums))


def distance_upper(bands: Sequence[Ratio | None], *, delta: float) -> float:
    """Bound the largest of some ratios: a calibration error, or the bias in the worst band.

    Claim: with probability at least 1 - delta, it is at most the result. None is an unknown band.
    Source: derived here. The population fixes the worst band and the sign of each bin. With those
        signs the ratio is a weighted mean in [−1, 1], which on the units is at most `value`. So
        `slack` applies, with the whole of delta.
    Checked: the ratios are consistent; 0 < delta < 1.
    Assumed: independent, identically distributed units; bins and cap fixed before seeing them.
    """
    return max(_upper(band, width=2, delta=delta) for band in bands)


def distance_lower(bands: Sequence[Ratio | None], *, bins: int, delta: float) -> float:
    """The lower counterpart: at the signs of the units, with delta split among bands and signs."""
    share = split_delta(delta, len(bands) * 2**bins)
    return max(_lower(band, width=2, delta=share) for band in bands)


def average_upper(ratios: Sequence[Ratio | None], *, delta: float) -> float:
    """Bound the average of some weighted means in [0, 1], such as the F1 of each class.

    Claim: with probability at least 1 - delta, it is at most the result. None is an unknown mean.
    Source: `slack` for each mean, at an equal part of delta, since they share their units.
    Checked and assumed: as for `distance_upper`.
    """
    share = split_delta(delta, len(ratios))
    return min(1.0, pad_up(np.mean([_upper(r, width=1, delta=share) for r in ratios]).item()))


def average_lower(ratios: Sequence[Ratio | None], *, delta: float) -> float:
    """The lower counterpart of `average_upper`, with the same source and clauses."""
    share = split_delta(delta, len(ratios))
    return max(0.0, pad_down(np.mean([_lower(r, width=1, delta=share) for r in ratios]).item()))


def _upper(ratio: Ratio | None, *, width: int, delta: float) -> float:
    if ratio is None:
        return 1.0
    require(0 <= ratio.value <= 1, f"the ratio {ratio.value} is outside [0, 1]")
    return min(
        1.0, ratio.value + slack(ratio.spread, room=1 - ratio.value, width=width, delta=delta)
    )


def _lower(ratio: Ratio | None, *, width: int, delta: float) -> float:
    if ratio is None:
        return 0.0
    require(0 <= ratio.value <= 1, f"the ratio {ratio.value} is outside [0, 1]")
    room = ratio.value + width - 1
    return max(0.0, ratio.value - slack(ratio.spread, room=room, width=width, delta=delta))
