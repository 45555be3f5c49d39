"""Bounds on many tail probabilities of one sample at once."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.rounding import MARGIN

_TABLED_ROWS = 2**15


def tail_band(above: Ints, *, n: int, delta: float) -> Floats:
    """Bound P(Z > t) for every threshold t at once, from the number of rows above each.

    Claim: with probability at least 1 - delta, all the bounds hold, however t was chosen.
    Source: derived here. With k - 1 rows above t, P(Z > t) is at most U_k, the k-th of n ordered
        uniforms. The ratios U_k / U_(k+1) are independent, so U_k^θ / E U_k^θ is a martingale as k
        falls, and Ville's inequality bounds it at all k. Each power θ is sharp for one range of k;
        about ln n preset powers share delta.
    Checked: nothing; callers check their own input.
    Assumed: n independent rows from one law.
    """
    if n == 0:
        return np.ones(len(above))
    if n > _TABLED_ROWS:
        return _band(above, n, delta)
    table = _table(n, delta)
    if (new := above[np.isnan(table[above])]).size:
        table[new] = _band(new, n, delta)
    return table[above]


@lru_cache(maxsize=16)
def _table(n: int, delta: float) -> Floats:
    """The band at each count so far. A search over limits asks for nearly the same ones again."""
    return np.full(n + 1, np.nan)


def _band(above: Ints, n: int, delta: float) -> Floats:
    powers = 4 * 3.0 ** np.arange(1 + math.ceil(math.log(n, 3)))[:, None]
    rank = np.minimum(above + 1, n)
    whole = special.gammaln(n + 1 + powers)
    log_moment = special.gammaln(rank + powers) - special.gammaln(rank) - whole + math.lgamma(n + 1)
    log_level = math.log(len(powers)) - math.log(delta) + 4 * MARGIN * whole
    log_band = np.min((log_moment + log_level) / powers, axis=0)
    return np.where(above < n, np.exp(np.minimum(log_band, 0.0)), 1.0)
