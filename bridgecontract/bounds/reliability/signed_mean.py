"""Gaffke's bound on the mean of ±(label − score), for every choice of signs at once.

Only the count, the range and the mean of each cell are known, and the signs have up to 2^10
choices. Both are dealt with inside one integral. With independent standard exponentials G, and
a_i = value_i − t for the rows and for the row that Gaffke adds at the top, t is a valid bound when
P(Σ a_i·G_i > 0) <= delta. For any s in (0, 1/max a), Fourier inversion gives

    P(Σ a_i·G_i > 0) <= (1/π) ∫ |M(s + iu)| / |s + iu| du   over u > 0,
    |M(s + iu)| = Π (1 − s·a_i)^(−1) · Π (1 + u²·b_i²)^(−1/2),   b = a / (1 − s·a).

Taking the modulus costs about 4% of the slack at 95%, where Chernoff's bound would cost 49%.
The first product is convex and rising in each a_i, so a cell gives no more than if its rows sat at
the two ends of its range, with its greatest mean. The second is largest where |b| is least. The
integrand is a product over the parts that have a sign of their own, so each part may take its worse
sign at each u. It falls with u, so a sum over the left ends of any steps is above the integral.
"""

import math
from collections.abc import Sequence

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import pad_up
from bridgecontract.bounds.mean.binomial import TAIL_MARGIN
from bridgecontract.bounds.reliability.bins import Bins
from bridgecontract.bounds.roots import last_safe

_STEPS = np.append(np.linspace(0, 3, 120, endpoint=False), np.geomspace(3, 300, 40))
"""Values of u, in units of one over the standard deviation."""

_TILTS = 1 / (1 + np.geomspace(1e-3, 1e9, 128))
"""The values of s·max a that are tried."""

_MEAN_MARGIN = 1e-12
"""Covers the rounding of the cells' means, and of sums that are linear in them."""


def signed_mean_upper(
    bins: Bins, parts: Sequence[slice], signs: Sequence[Sequence[int]], *, delta: float
) -> float:
    """Bound the mean of sign·(label − score) over the rows of some runs of bins, the parts.

    Claim: the result is at least Gaffke's bound on the rows, whichever of its `signs` each part
        takes. Every part has as many signs, and as many bins. An unplaced row counts at the top of
        the range, which is worse than its value, and than its absence.
    Source: see the module, and `sample_upper`.
    Checked: nothing; callers check their own input.
    Assumed: independent, identically distributed rows.
    """
    cells = _Cells(bins, parts, signs)
    if not cells.counts.any():
        return cells.top
    limit = math.log(delta) - TAIL_MARGIN
    bound = last_safe(
        lambda t: cells.log_tail(t) <= limit,
        safe=cells.top,
        unsafe=cells.mean,
        precision=0.01 / float(cells.counts.sum()) ** 0.75,
    )
    return min(cells.top, pad_up(bound + _MEAN_MARGIN))


class _Cells:
    """Ranges of the signed value, in arrays whose last axes are the part, its sign and the cell."""

    def __init__(self, bins: Bins, parts: Sequence[slice], signs: Sequence[Sequence[int]]) -> None:
        def by_part(table: Floats) -> Floats:
            whole = np.broadcast_to(table, bins.counts.shape)
            return np.array([whole[part].ravel() for part in parts], float)[:, None]

        def signed(scores: Floats) -> Floats:
            values: Floats = np.array(signs)[:, :, None] * by_part(np.arange(2) - scores)
            return values

        ends = signed(bins.edges[:-1, None]), signed(bins.edges[1:, None])
        means = np.maximum(signed(bins.least_means), signed(bins.greatest_means))
        self.low, self.high = np.minimum(*ends), np.maximum(*ends)
        self.counts = by_part(bins.counts.astype(float))
        self.at_high = self.counts * (means - self.low) / np.maximum(self.high - self.low, 1e-300)
        self.top, self.at_top = float(self.high.max()), 1 + bins.unplaced
        total = (self.counts * means).sum(axis=-1).max(axis=-1).sum()
        self.mean = float(total / max(1, self.counts.sum()))

    def log_tail(self, t: float) -> float:
        """The logarithm of the bound on the tail, at about the best s."""
        tilts = _TILTS / (self.top - t)
        low, high = (np.log1p(-tilts[:, None, None, None] * (x - t)) for x in (self.low, self.high))
        moments = -((self.counts - self.at_high) * low + self.at_high * high).sum(axis=-1)
        added = -self.at_top * np.log1p(-_TILTS)
        best = int(np.argmin(moments.max(axis=-1).sum(axis=-1) + added - np.log(tilts)))
        s = float(tilts[best])

        nearest = np.clip(t, self.low, self.high) - t
        squares = (nearest / (1 - s * nearest)) ** 2
        top = (self.top - t) / (1 - _TILTS[best])
        u = _STEPS / math.sqrt((self.counts * squares).sum(axis=-1).mean(axis=-1).sum() + top**2)
        damping = (self.counts * np.log1p(u[:, None, None, None] ** 2 * squares)).sum(axis=-1) / 2
        log_modulus = (moments[best] - damping).max(axis=-1).sum(axis=-1)
        log_modulus += added[best] - self.at_top * np.log1p((u * top) ** 2) / 2
        modulus = np.exp(log_modulus - log_modulus[0])
        integral = np.diff(u) @ (modulus / np.hypot(s, u))[:-1]
        # Past the last step, the added row's factor alone makes the integrand fall as 1/u².
        integral += modulus[-1] * math.hypot(1, 1 / (u[-1] * top))
        return float(log_modulus[0]) + math.log(integral / math.pi)
