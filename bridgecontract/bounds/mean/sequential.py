"""A test, valid at every reading, that a stream's mean stays at or below a bound.

Each bet multiplies its capital by 1 + stake·(value − bound)/(bound − low) on every row. Before
each batch, some of a reserve is moved into new bets. A change after a long healthy period thus
meets fresh capital, and costs only the logarithm of that period in extra delay. Bets with the same
stake grow alike, so the state is one number for each stake.

Claim: if no row's expectation, given earlier batches, exceeds the bound, then the evidence ever
    reaches 1/delta with probability at most delta.
Source: Ville's inequality for supermartingales. The reserve plus all capital starts at 1, is
    never negative, and cannot grow in expectation. The mixture is derived here.
Checked: values within the declared range, by `Sample`.
Assumed: the rows of a batch are independent given earlier batches, and neither its size nor which
    rows enter it depends on their values. With weights, E[weight·(value − bound)] <= 0.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bridgecontract.base.errors import require
from bridgecontract.bounds.mean.sample import Sample, require_sample

STAKES = 32
_RESERVE_ROWS = 1000


@dataclass(frozen=True)
class Bets:
    """The state of the test."""

    rows: int = 0
    log_capitals: tuple[float, ...] = ()
    """One for each stake; empty before the first row."""

    @property
    def log_evidence(self) -> float:
        """The logarithm of the reserve plus all capital."""
        return float(special.logsumexp([*self.log_capitals, -math.log(_thinning(self.rows))]))

    def refutes(self, delta: float) -> bool:
        return self.log_evidence >= 1e-6 - math.log(delta)

    def after(self, batch: Sample, *, bound: float) -> "Bets":
        """The state after a batch of unrounded values, whose order is of no account."""
        require_sample(batch)
        require(
            batch.remainders is None and batch.padding is None,
            "values that were rounded up could raise a false alarm",
        )
        width = batch.high - batch.low
        require(0 < width < math.inf and math.isfinite(bound), "need a finite range and bound")
        if batch.n == 0:
            return self
        downside = max(bound - batch.low, 1e-12 * width)
        gains = (batch.values - bound) / downside
        if batch.weights is not None:
            gains *= batch.weights / batch.weight_cap
        # The least stake suits a rise of about a thousandth of the bound's height above `low`.
        stakes = np.geomspace(0.95, 1e-3 * min(1.0, downside / width), STAKES)
        growth = [(batch.counts * np.log1p(stake * gains)).sum() for stake in stakes]
        fresh = math.log(_released(self.rows, batch.n) / STAKES)
        capitals = np.logaddexp(self.log_capitals or -math.inf, fresh) + np.array(growth)
        return replace(self, rows=self.rows + batch.n, log_capitals=tuple(capitals.tolist()))


def _thinning(rows: int) -> float:
    """One over the reserve that is left after so many rows."""
    return 1 + math.log1p(rows / _RESERVE_ROWS)


def _released(rows: int, batch_rows: int) -> float:
    """The fall of the reserve over a batch, written so that nothing cancels."""
    rise = math.log1p(batch_rows / (rows + _RESERVE_ROWS))
    return rise / (_thinning(rows) * _thinning(rows + batch_rows))
