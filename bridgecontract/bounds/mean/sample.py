"""The summary of held-out rows on which every mean bound works."""

import math
from dataclasses import dataclass
from typing import Literal

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import MAX_MAGNITUDE

Method = Literal["gaffke", "kl"]

MAX_ROWS = 10**15


@dataclass(frozen=True)
class Remainders:
    """What rounding up added to the values: its sum, sum of squares and largest, over all rows.

    `squares` and `largest` may be overstated. In a weighted sample, `total` and `squares` are
    those of weight·remainder, while `largest` stays in the unit of the value.
    """

    total: float
    squares: float
    largest: float
    unstated: float = 0.0
    """The true sum lies between `total` and `total` plus this."""


@dataclass(frozen=True)
class Padding:
    """The weight that was added to raise each row's weight to a level. See `padding`."""

    pivot: float
    """The value at which the added weight sits."""
    levels: tuple[float, ...]
    """In rising order. No row weighed less than the first."""
    total: float
    squares: float


@dataclass(frozen=True)
class Sample:
    """Counts of a per-row value that lies in the declared range [low, high]."""

    values: Floats
    counts: Ints
    low: float
    high: float
    support: tuple[float, ...] | None = None
    """Every value that a row could take, where that is known before the rows are seen."""
    excluded: int | None = None
    """For a mean under a condition (a rate, a subgroup): the rows that did not meet it."""
    remainders: Remainders | None = None
    """Present when the values were rounded up."""
    weights: Floats | None = None
    """For a weighted mean E[weight·value] / E[weight]: the weight that goes with each value."""
    weight_cap: float = 1.0
    """The declared limit on a weight."""
    padding: Padding | None = None
    """Present when the weights were rounded up."""
    one_sided: bool = False
    """The values stand in for hidden rows at their worst, and bound nothing from the other side."""

    @property
    def n(self) -> int:
        """The number of rows counted."""
        return int(self.counts.sum())

    @property
    def mass(self) -> float:
        """The sum of the rows' weights, before any padding."""
        stored = self.counts.sum() if self.weights is None else self.counts @ self.weights
        return float(stored) - (self.padding.total if self.padding else 0.0)


def require_range(low: float, high: float) -> None:
    """Refuse anything but a range. An end may be infinite, which leaves that side unbounded."""
    require(
        low <= high and low < math.inf and high > -math.inf,
        f"need a range with low <= high, got {low=}, {high=}",
    )
    require(
        all(abs(end) <= MAX_MAGNITUDE or math.isinf(end) for end in (low, high)),
        f"the ends of a range are limited to ±{MAX_MAGNITUDE:g}, got {low=}, {high=}: rescale",
    )


def require_sample(sample: Sample) -> None:
    """Refuse a summary that no rows could have produced."""
    values, counts, weights = sample.values, sample.counts, sample.weights
    require_range(sample.low, sample.high)
    require(values.shape == counts.shape, "a summary needs one count for each value")
    least, greatest = max(sample.low, -2 * MAX_MAGNITUDE), min(sample.high, 2 * MAX_MAGNITUDE)
    require(
        ((values >= least) & (values <= greatest)).all(),
        f"a summary holds a value outside its range [{sample.low}, {sample.high}]",
    )
    require(
        (counts >= 0).all() and counts.sum(dtype=float) <= MAX_ROWS,
        f"the counts of a summary must be at least 0, and add up to at most {MAX_ROWS:.0e}",
    )
    if weights is not None:
        require(weights.shape == values.shape, "a weighted summary needs one weight for each value")
        require(
            0 < sample.weight_cap <= MAX_ROWS
            and ((weights >= 0) & (weights <= sample.weight_cap)).all(),
            f"a summary holds a weight outside [0, {sample.weight_cap}]",
        )
    if (remainders := sample.remainders) is not None:
        mass = float(counts.sum() if weights is None else counts @ weights) * (1 + 1e-6)
        require(
            0 <= remainders.largest < math.inf
            and 0 <= remainders.unstated < math.inf
            and 0 <= remainders.total <= mass * remainders.largest
            and remainders.total**2 <= remainders.squares * sample.n * (1 + 1e-6) < math.inf,
            f"no {sample.n} rows have the remainders of this summary: {remainders}",
        )
    if (padding := sample.padding) is not None:
        levels = padding.levels
        require(
            weights is not None
            and least <= padding.pivot <= greatest
            and levels == tuple(sorted(set(levels)))
            and 0 < min(levels, default=0) <= levels[-1] <= sample.weight_cap
            and 0 <= padding.total <= sample.n * (levels[-1] - levels[0]) * (1 + 1e-6)
            and padding.total**2 <= padding.squares * sample.n * (1 + 1e-6) < math.inf
            and sample.mass > 0,
            f"no {sample.n} weighted rows have the padding of this summary: {padding}",
        )
