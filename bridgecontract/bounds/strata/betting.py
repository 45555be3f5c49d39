"""The bound on a mixture of any number of strata: one product of bets over all their rows."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import pad_down, pad_up, split_delta
from bridgecontract.bounds.mean.confidence import sample_upper
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.strata.inversion import log_tail_factor
from bridgecontract.bounds.strata.moments import ROUNDING, Moments, moments_of, two_points
from bridgecontract.bounds.strata.shares import ShareSet

FLOOR_FRACTION, CAP_FRACTION = 0.01, 0.02
"""The parts of delta that confine each stratum's mean to a range."""

STAKES_PER_DOUBLING = 128
"""Stakes lie on one lattice for every set of shares, so that a smaller set is never worse off."""

LEAST_EVEN_ROWS = 100
"""Below this many rows in all, were every stratum as small as the least, other bounds do better."""

MOST_EXACT_CAPS = 128
"""Up to this many strata, Gaffke's own bound on each is worth its time."""

DOUBLINGS = 32
GREATEST_PRICE = 16.0
MOST_CUTS = 60


def suits_betting(samples: Sequence[Sample]) -> bool:
    """Whether no stratum is so small that one of its rows would set the stake for all."""
    return len(samples) * min(sample.n for sample in samples) >= LEAST_EVEN_ROWS


def betting_upper(samples: Sequence[Sample], shares: ShareSet, *, delta: float) -> float:
    """Bound the largest mean over mixtures. The slack tends to 1.01 of the normal one at 95%.

    Claim: with probability at least 1 - delta, that mean is at most the result, up to a rounding
        error that the caller pads. The event is the same if a constant is added to each stratum,
        and it may be taken at any shares in the set that the rows do not decide. The result then
        bounds the mean at those.
    Source: derived here from Gaffke's test, which is valid for independent rows of unlike laws
        that each have the tested mean (Vlassis and Thomas; see `sample_upper`).

        1. Take the true means μ and the truly worst shares c. Neither is random. A row x of
           stratum k gives z = (c_k/n_k)·(μ_k - x), of mean 0 and at least -M, where M is the
           largest (c_k/n_k)·(high_k - μ_k). With a unit exponential E for each row and one more,
           let S = M·E_0 - Σ z·E. By Gaffke's test, p = P(S >= 0 | rows) <= δ has chance at most δ.
        2. Let W = Π (1 + λz) be the wealth of a bet with a stake λ < 1/M. Integrating E_0 out,
           p = E min(1, exp(-Σ z·E / M)) <= 1/W. So p > δ gives W < 1/δ, for all stakes at once.
        3. S is a sum of log-concave terms, so the logarithm of its distribution function lies
           under its tangent at 0. If p > δ, then S is stochastically above (η - E)/β for some β,
           where η = min(1, -ln(1 - δ)). The least E exp(λS) over β is η·exp(1 - η). As that
           expectation is 1/((1 - λM)·W), also W <= 1/((1 - λM)·η·exp(1 - η)). This gains almost
           a factor e on step 2, except where one row weighs much. Where many rows vary, p lies
           further below that expectation, by `log_tail_factor`: Σ z² is at least the sum of the
           strata's sample variances times c_k²/n_k, whatever μ is.
        4. A small part of delta puts each μ_k in a range. For any stake and any price τ >= 0,
           Σ c·μ <= Σ c·μ + τ·(ln limit - ln W), and `two_points` bounds ln W from below. The right
           side is a sum over strata, each term convex in μ_k and in c_k. So it is largest at an
           end of the range, and lies under its chord in the share. The largest sum of chords is
           safe at every stake and price, and the result is the least one found.
    Checked: nothing; callers check their own input.
    Assumed: independent, unweighted rows; each stratum keeps its law.
    """
    strata = moments_of(samples)
    ranges = _ranges(samples, strata, delta)
    bets = _Bets(strata, ranges, shares)
    level = pad_down((1 - FLOOR_FRACTION - CAP_FRACTION) * delta)
    worst = shares.largest_mean(ranges[1])
    if bets.heaviest_row > ROUNDING**2:
        eta = min(1.0, -math.log1p(-level))
        plain, smoothed = pad_up(-math.log(level)), pad_up(eta - 1 - math.log(eta), scale=1.0)
        worst = min(
            worst,
            bets.best(lambda exposure: smoothed - math.log1p(-exposure), least=2.0**-DOUBLINGS),
            bets.best(lambda _: plain, least=-math.expm1(smoothed - plain)),
            bets.best_by_inversion(plain),
        )
    return strata.origin + strata.unit * (worst + strata.error)


def _ranges(samples: Sequence[Sample], strata: Moments, delta: float) -> Floats:
    """The floors and the caps. Both kinds of cap bound Gaffke's, so the lesser one is free."""
    unsure = max(1, int((strata.low < strata.high).sum()))
    floors = strata.floors(delta=split_delta(FLOOR_FRACTION * delta, unsure))
    level = split_delta(CAP_FRACTION * delta, unsure)
    caps = strata.caps(delta=level)
    if unsure <= MOST_EXACT_CAPS:
        exact = np.array([sample_upper(sample, delta=level) for sample in samples])
        caps = np.minimum(caps, (exact - strata.origin) / strata.unit)
    return np.array([floors, caps])


class _Bets:
    """Step 4. Arrays run over the two ends of the share, the two of the mean, and the strata."""

    def __init__(self, strata: Moments, ranges: Floats, shares: ShareSet) -> None:
        self._shares, self._rows = shares, strata.rows
        self._room = np.maximum(shares.greatest - shares.least, ROUNDING**2)
        ends = np.array([shares.least, shares.greatest])[:, None, :]
        depth, self._mass = two_points(
            strata.top - strata.mean, strata.variance, strata.top - strata.low
        )
        self._means = ends * ranges
        self._at_top = ends / strata.rows * (ranges - strata.top)
        self._at_depth = ends / strata.rows * (ranges - strata.top + depth)
        self.heaviest_row = float(np.max(shares.greatest / strata.rows * (strata.high - ranges[0])))
        self._deepest_row = float(np.max(shares.greatest / strata.rows * (ranges[1] - strata.low)))
        self._spread = math.sqrt(shares.least**2 @ (strata.least_variance / strata.rows))

    def best_by_inversion(self, log_limit: float) -> float:
        """As `best`, with the factor for many rows. It needs a stake that their spread can bear.

        With it a single valley is not proved. Every stake is safe, so the search can only lose.
        """
        if self._spread <= self.heaviest_row:
            return math.inf
        largest = max(self.heaviest_row, self._deepest_row)
        terms = (self._spread / largest) ** 2

        def lowered(exposure: float) -> float:
            size = largest / (self.heaviest_row / exposure + self._deepest_row)
            return log_limit - math.log1p(-exposure) + log_tail_factor(terms, size)

        return self.best(lowered, least=self.heaviest_row / self._spread / 2)

    def best(self, log_limit: Callable[[float], float], *, least: float) -> float:
        """The least bound over stakes whose exposure λM lies between `least` and 1.

        The bound is jointly convex in τ and τλ, so it has a single valley in the stake.
        """

        @cache
        def at(step: int) -> tuple[float, float]:
            stake = 2 ** (step / STAKES_PER_DOUBLING)
            return self._bound(stake, log_limit(stake * self.heaviest_row))

        first, last = (
            math.floor(STAKES_PER_DOUBLING * math.log2(exposure / self.heaviest_row) - 1e-4)
            for exposure in (least, 1.0)
        )
        steps = range(first, last)
        return at(first + bisect_left(steps, True, key=lambda step: at(step + 1) >= at(step)))[0]

    def _bound(self, stake: float, log_limit: float) -> tuple[float, float]:
        """The bound at the best price, and how far the bet is from being of any use."""
        winnings = (1 - self._mass) * np.log1p(stake * self._at_top)
        winnings += self._mass * np.log1p(stake * self._at_depth)
        costs, budget = self._rows * winnings / stake, log_limit / stake

        def tangent(price: float) -> tuple[float, float]:
            gains = self._means - price * costs
            cost = np.where(gains[:, 1] >= gains[:, 0], costs[:, 1], costs[:, 0])
            at_least, at_greatest = np.maximum(gains[:, 0], gains[:, 1])
            rise = at_greatest - at_least
            fill = self._shares.filled(rise / self._room) / self._room
            return (
                float(price * budget + at_least.sum() + fill @ rise),
                float(budget - cost[0].sum() - fill @ (cost[1] - cost[0])),
            )

        value, slope = tangent(0.0)
        if slope >= 0:
            return value, slope * stake
        return _least_of_convex(tangent, value, slope), 0.0


def _least_of_convex(
    tangent: Callable[[float], tuple[float, float]], value: float, slope: float
) -> float:
    """The least value of a convex, piecewise linear function of the price, given both at 0.

    Each step tries the point where the last falling and the last rising tangent cross.
    """
    least, falling, rising = value, (value, slope), None
    price = 1.0
    for _ in range(MOST_CUTS):
        value, slope = tangent(price)
        least, line = min(least, value), (value - slope * price, slope)
        falling, rising = (line, rising) if slope < 0 else (falling, line)
        if rising is None:
            if price >= GREATEST_PRICE:
                break
            price *= 2
            continue
        price = max(0.0, (falling[0] - rising[0]) / (rising[1] - falling[1]))
        if least - (falling[0] + falling[1] * price) <= ROUNDING:
            break
    return least
