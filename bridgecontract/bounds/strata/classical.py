"""Upper bounds on a mixture's mean by Fisher's method and by Chernoff's bound.

They serve very small strata, the method "kl", and stored evidence that does not ask for
`betting_upper`. That bound is tighter on most rows but not on all, and taking the better of the two
would spend delta twice. So these results must never rise. None falls when the set of shares grows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Bools, Floats
from bridgecontract.base.rounding import split_delta
from bridgecontract.bounds.mean.binomial import rate_upper
from bridgecontract.bounds.mean.confidence import sample_upper
from bridgecontract.bounds.mean.sample import Method, Sample
from bridgecontract.bounds.roots import last_safe
from bridgecontract.bounds.strata.binary import LEVEL_MARGIN, event_count, is_binary, rate_uppers
from bridgecontract.bounds.strata.shares import ShareSet

SURPRISES = 2.0 ** np.arange(-2, 4.5, 0.5)
"""The values of -ln p at which a stratum's bound is computed."""

ALONE_FRACTION = 0.7
"""The part of delta that rules out an extreme p-value in any one of the pooled strata."""

PRICE_PRECISION = 2e-11

MANY_STRATA = 4
"""From this many binary strata on, Chernoff's bound tends to beat pooled p-values."""


def classical_upper(
    samples: Sequence[Sample], unsure: Bools, shares: ShareSet, *, delta: float, method: Method
) -> float:
    """One of the two bounds below, chosen by the number of strata and their supports."""
    if unsure.sum() >= MANY_STRATA and all(map(is_binary, samples)):
        return chernoff_upper(samples, unsure, shares, delta=delta)
    return pooled_upper(samples, unsure, shares, delta=delta, method=method)


def pooled_upper(
    samples: Sequence[Sample], unsure: Bools, shares: ShareSet, *, delta: float, method: Method
) -> float:
    """Bound the largest mean over mixtures of any number of strata.

    Claim: with probability at least 1 - delta, that mean is at most the result.
    Source: derived here, from Fisher's method. At the true means, the surprises -ln p of the K
        `unsure` strata are stochastically at most independent exponentials. So with probability
        1 - delta none is extreme alone and their sum is within a budget. The result is a Lagrange
        dual value of the largest mean under both limits, which is safe at any price of surprise.
        A stratum's best gain is convex in its share, so its chord lies above it.
    Checked: nothing; callers check their own input.
    Assumed: independent rows; each stratum keeps its law.
    """
    alone, budget = _surprise_limits(int(unsure.sum()), delta)
    means, costs = np.zeros((2, len(samples), len(SURPRISES) + 1))
    for k, sample in enumerate(samples):
        means[k] = sample_upper(sample, delta=alone, method=method)
        if unsure[k]:
            corners, corner_costs = _surprise_corners(sample, means[k, 0], method)
            means[k, : len(corners)], costs[k, : len(corners)] = corners, corner_costs
            costs[k, len(corners) :] = corner_costs[-1]
    floor, width = float(means.min()), float(np.ptp(means)) or 1.0
    gains = np.array([shares.least, shares.greatest])[:, :, None] * (means - floor) / width
    pooled = _least_dual(lambda price: np.max(gains - price / budget * costs, axis=2), shares)
    return min(floor + width * pooled, shares.largest_mean(means.max(axis=1)))


def chernoff_upper(
    samples: Sequence[Sample], unsure: Bools, shares: ShareSet, *, delta: float
) -> float:
    """Bound the largest mean over mixtures of many binary strata. Its slack falls as 1/√K.

    Claim: with probability at least 1 - delta, that mean is at most the result.
    Source: derived here. Half of delta bounds every rate by Clopper–Pearson. The other half is
        Chernoff's bound on the weighted sum of events, at the true rates and worst shares. Its
        best exponent is then not random, so any exponent, with the cumulants at their largest
        under the rates' bounds, gives a larger value. A cumulant is convex in the share.
    Checked: nothing; callers check their own input.
    Assumed: independent rows; each stratum keeps its law.
    """
    alone, budget = split_delta(delta, 2 * int(unsure.sum())), math.log(2) - math.log(delta)
    low, high, events, n = np.array(
        [(s.low, s.high, event_count(s), s.n) for s in samples], dtype=np.float64
    ).T
    caps = np.array([rate_upper(k, n=rows, delta=alone) for k, rows in zip(events, n, strict=True)])
    n, floor, width = np.maximum(n, 1), float(low.min()), float(high.max() - low.min())
    observed = (np.where(unsure, low + (high - low) * events / n, high) - floor) / width
    ends = np.array([shares.least, shares.greatest])
    per_event = ends * unsure * (high - low) / (width * n)

    def gains(price: float) -> Floats:
        cumulants = _largest_cumulant(per_event * budget / price, caps)
        return np.asarray(ends * observed + price / budget * n * cumulants)

    pooled = floor + width * _least_dual(gains, shares)
    return min(pooled, shares.largest_mean(low + (high - low) * caps))


def _least_dual(gains: Callable[[float], Floats], shares: ShareSet) -> float:
    """Minimize a price in (0, 1] plus the largest total gain over the shares. It is convex.

    `gains` gives each stratum's gain at its least and its greatest share. Chords join the two.
    """
    room = np.maximum(shares.greatest - shares.least, np.finfo(float).tiny)

    def dual(price: float) -> float:
        at_least, at_greatest = gains(price)
        slopes = (at_greatest - at_least) / room
        return float(price + at_least.sum() + (shares.heaviest(slopes) - shares.least) @ slopes)

    def is_rising(price: float) -> bool:
        return dual(price + PRICE_PRECISION) >= dual(price)

    return dual(last_safe(is_rising, safe=1.0, unsafe=0.0, precision=PRICE_PRECISION))


def _largest_cumulant(exponent: Floats, cap: Floats) -> Floats:
    """The largest ln E exp(exponent·(rate - X)) over Bernoulli laws of rate at most `cap`."""
    steady = np.maximum(exponent, 1e-8)
    rate = np.minimum(cap, -1 / np.expm1(-steady) - 1 / steady)
    return np.asarray(exponent * rate + np.log1p(rate * np.expm1(-exponent)))


@lru_cache(maxsize=64)
def _surprise_limits(count: int, delta: float) -> tuple[float, float]:
    """A floor under each p-value and a budget for Σ -ln p, which fail together at most delta."""
    alone = ALONE_FRACTION * delta / count
    left = delta * (1 - LEVEL_MARGIN) + math.expm1(count * math.log1p(-alone))
    # Inclusion and exclusion over the extreme strata; stopping at an even order overstates.
    extreme = np.arange(min(count, 6) + 1)
    terms = special.binom(count, extreme) * (-alone) ** extreme

    def is_safe(budget: float) -> bool:
        rest = np.maximum(budget + extreme * math.log(alone), 0.0)
        return bool(terms @ special.gammaincc(count, rest) <= left)

    return alone, last_safe(is_safe, safe=float(special.gammainccinv(count, left)), unsafe=0.0)


def _surprise_corners(sample: Sample, cap: float, method: Method) -> tuple[Floats, Floats]:
    """Means and their costs in surprise, whose concave hull lies above the stratum's bound.

    The bound is concave in the surprise: it inverts the log tail of a log-concave law (a linear
    function of a flat Dirichlet vector), or the kl divergence. So past each computed point it
    stays under the extension of the chord before it.
    """
    if is_binary(sample):
        surprises = SURPRISES
        bounds = sample.low + (sample.high - sample.low) * rate_uppers(sample, np.exp(-surprises))
    else:
        surprises, rounded = SURPRISES[::2], replace(sample, remainders=None)
        levels = np.exp(-surprises).tolist()
        bounds = np.array([sample_upper(rounded, delta=level, method=method) for level in levels])
    # The rises are overstated by far more than the padding of the bounds that they come from.
    rises = 1.001 * np.abs(np.diff(bounds)) + 1e-13 * (abs(sample.low) + abs(sample.high))
    slopes = np.append(np.inf, rises / np.diff(surprises))
    means = np.minimum(np.append(bounds, cap), cap)
    return means, np.append(0.0, surprises + np.maximum(means[1:] - bounds, 0.0) / slopes)
