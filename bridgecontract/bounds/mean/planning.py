"""Forecasts of how many labeled rows a limit needs. Nothing here is a bound."""

import bisect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Floats, finite_floats, refuse_rows
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import delta_of
from bridgecontract.bounds.mean.binomial import rate_upper
from bridgecontract.bounds.mean.gaffke import dirichlet_upper
from bridgecontract.bounds.mean.sample import MAX_ROWS, Sample
from bridgecontract.bounds.roots import first_safe

_FACTOR_STEPS = 2**11
MAX_FACTOR = 1e6
MAX_FORECAST = 10**12


@dataclass(frozen=True)
class RowsForecast:
    """How many rows a limit should need. It is a forecast, only as good as the expected loss."""

    rows: int | None
    """None if no number up to 10¹² is enough, as when the expected mean does not meet the limit."""
    expected_mean: float
    limit: float
    at_least: bool
    confidence: float
    chance: float

    def __str__(self) -> str:
        goal = f"{'at least' if self.at_least else 'at most'} {self.limit:g}"
        need = (
            f"no practical number of rows will show {goal}"
            if self.rows is None
            else f"{self.rows:,} rows give a chance of {self.chance:g} of showing {goal}"
        )
        return (
            f"Forecast, not a guarantee: if the true mean is {self.expected_mean:.4g}, "
            f"{need} at confidence {self.confidence:g}."
        )


def rows_needed(
    expected: float | Mapping[float, float],
    *,
    limit: float,
    at_least: bool = False,
    low: float = 0,
    high: float = 1,
    confidence: float = 0.95,
    chance: float = 0.8,
) -> RowsForecast:
    """Forecast, before any data, the rows at which the mean bound meets a limit with that chance.

    `expected` is a rate, or maps each loss in [low, high] to its probability. `at_least` makes the
    limit a lower one, as for recall; the rows are then those that the rate counts. A rate gets an
    exact binomial calculation, and any other law a normal approximation to its sample mean.

    Args:
        expected: What you expect the rows to show.
        limit: The limit to meet.
        at_least: Whether it is a lower limit.
        low: The least possible loss.
        high: The greatest possible loss.
        confidence: The chance that the bound holds.
        chance: How likely a sample of that size should be to pass.

    Examples:
        >>> import bridgecontract as bc
        >>> bc.rows_needed(0.03, limit=0.05).rows
        694
    """
    delta = delta_of(confidence)
    require(0 < chance < 1, f"chance must lie between 0 and 1, as 0.8, got {chance}")
    require(-math.inf < low < high < math.inf, f"need a finite range, got {low=}, {high=}")
    require(math.isfinite(limit), f"limit must be a finite number, got {limit}")
    values, shares = _read_law(expected, low, high)

    # On this scale the range is [0, 1] and the limit is an upper one.
    origin, width = (high, low - high) if at_least else (low, high - low)
    positions, goal = (values - origin) / width, (limit - origin) / width
    mean = float(shares @ positions)
    if goal >= 1:
        rows: int | None = 0
    elif mean >= goal:
        rows = None
    elif np.isin(positions, (0, 1)).all():
        rows = _rows_for_rate(mean, goal, delta, chance)
    else:
        rows = _least(lambda n: _likely_bound(positions, shares, n, delta, chance) <= goal)
    return RowsForecast(rows, float(shares @ values), limit, at_least, confidence, chance)


def rows_to_settle(bound_at: Callable[[float], float], *, limit: float) -> float | None:
    """The least factor on today's rows, to about 1%, at which the bound meets the limit.

    None if a million times the rows would not do.
    """
    if (today := bound_at(1.0)) <= limit:
        return 1.0
    if not (floor := bound_at(MAX_FACTOR)) <= limit:
        return None

    def excess(bound: float) -> float:
        """The distance from the floor falls about as a root of the rows, so this is near a line."""
        ratio = max(bound - floor, 1e-300) / max(limit - floor, 1e-300)
        size = min(abs(math.log(max(ratio, 1e-300))), 1e3)
        return -size if bound <= limit else max(1e-300, size)

    slope = -math.log(MAX_FACTOR) / _FACTOR_STEPS / 2
    steps = first_safe(
        lambda step: excess(bound_at(MAX_FACTOR ** (step / _FACTOR_STEPS))),
        last=_FACTOR_STEPS,
        guess=-excess(today) / slope,
        slope=slope,
    )
    return float(MAX_FACTOR ** (steps / _FACTOR_STEPS))


def scaled(sample: Sample, factor: float) -> Sample:
    """The same frequencies on `factor` times the rows, as nearly as whole counts allow."""
    require(0 < factor < math.inf, f"need a positive factor, got {factor}")
    factor = min(factor, MAX_ROWS / max(1, sample.n + (sample.excluded or 0)))
    # Rounding the running total keeps many small counts from all rounding the same way.
    counts = np.diff(np.rint(np.cumsum(sample.counts) * factor), prepend=0).astype(np.int64)
    remainders = sample.remainders
    if remainders is not None and sample.n:
        masses = np.ones(counts.size) if sample.weights is None else sample.weights
        growth = float(counts @ masses) / float(sample.counts @ masses)
        total = remainders.total * growth
        squares = max(remainders.squares * growth, total**2 / max(1, int(counts.sum())))
        remainders = replace(remainders, total=total, squares=squares)
    padding, rows = sample.padding, int(counts.sum())
    if padding is not None and sample.weights is not None and rows:
        growth = float(counts @ sample.weights) / float(sample.counts @ sample.weights)
        total = min(padding.total * growth, rows * (padding.levels[-1] - padding.levels[0]))
        padding = replace(
            padding, total=total, squares=max(padding.squares * growth, total**2 / rows)
        )
    excluded = None if sample.excluded is None else round(sample.excluded * factor)
    return replace(
        sample,
        counts=counts,
        excluded=excluded,
        remainders=remainders,
        padding=padding if rows else None,
    )


def _read_law(
    expected: float | Mapping[float, float], low: float, high: float
) -> tuple[Floats, Floats]:
    if not isinstance(expected, Mapping):
        rate = float(finite_floats(expected, "the expected rate", ndim=0))
        require(
            0 <= rate <= 1 and (low, high) == (0, 1),
            f"a single number is a rate in [0, 1], got {rate} in [{low}, {high}]. "
            "For any other loss give its law, as {0: 0.9, 1: 0.08, 10: 0.02}",
        )
        return np.array([0.0, 1.0]), np.array([1 - rate, rate])
    values = finite_floats(list(expected), "expected losses")
    shares = finite_floats(list(expected.values()), "their probabilities")
    cause = f"is outside the declared range [{low}, {high}]: set low= and high="
    refuse_rows((values < low) | (values > high), values, "expected losses", cause)
    require(
        (shares >= 0).all() and math.isclose(shares.sum(), 1, abs_tol=1e-6),
        f"the probabilities must be at least 0 and add up to 1, got a sum of {shares.sum():g}",
    )
    return values[shares > 0], shares[shares > 0] / shares.sum()


def _rows_for_rate(rate: float, limit: float, delta: float, chance: float) -> int | None:
    """The chance of passing falls with each row until one more event is allowed, and then jumps.

    This finds the jump after which even the low points keep the chance, so more rows never hurt.
    """

    def rows_allowing(events: int) -> int | None:
        return _least(lambda n: n > events and rate_upper(events, n=n, delta=delta) <= limit)

    def ends_search(events: int) -> bool:
        jump = rows_allowing(events + 1)
        return jump is None or bool(special.betaincc(events + 1, jump - 1 - events, rate) >= chance)

    events = _least(ends_search)
    return None if events is None or rows_allowing(events + 1) is None else rows_allowing(events)


def _likely_bound(positions: Floats, shares: Floats, n: int, delta: float, chance: float) -> float:
    """The bound on the counts to expect when the sample mean lands at its `chance` quantile."""
    deviations = positions - shares @ positions
    spread = math.sqrt(shares @ deviations**2) or 1.0
    counts = shares * (n + math.sqrt(n) * special.ndtri(chance) * deviations / spread)
    seen = counts > 1e-9
    return dirichlet_upper(np.append(positions[seen], 1), np.append(counts[seen], 1), delta=delta)


def _least(holds: Callable[[int], bool]) -> int | None:
    """The least whole number, up to MAX_FORECAST, from which on a condition holds."""
    upper = 1
    while not holds(upper):
        if upper == MAX_FORECAST:
            return None
        upper = min(2 * upper, MAX_FORECAST)
    return bisect.bisect_left(range(upper), True, lo=upper // 2, key=holds)
