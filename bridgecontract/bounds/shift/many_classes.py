"""A mean under measured label shift with many classes, without taking every share at its worst.

The rows confine the shares to something like an ellipsoid, and the corners of a box lie far outside
it. So the box is cut by a plane that faces the way in which the mean rises.
"""

import math
from dataclasses import dataclass

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.rounding import pad_up, require_delta, split_delta
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.bounds.shift.measured_shares import rate_intervals
from bridgecontract.bounds.strata.betting import LEAST_EVEN_ROWS, betting_upper
from bridgecontract.bounds.strata.shares import Shares, ShareSet, share_set

PARTS, CUT_PARTS = 40, 11
"""Of this many parts of delta, that many pay for the cuts, and one for the laws of the actions."""

ROUNDS, WIDEST = 12, 3
"""Each round cuts the few widest ranges. They end when those shrink no more."""

GREATEST_EXPONENT = 30.0
ROUNDING = 1e-10
_PRICES = np.linspace(0, 2, 41)


def suits_cuts(held_out: Ints) -> bool:
    """Whether every class has rows enough. It rests on their numbers alone."""
    return bool(len(held_out) * held_out.sum(axis=1).min() >= LEAST_EVEN_ROWS)


def shifted_mean_upper(
    held_out: Ints, deployed: Ints, losses: Floats, shares: Shares, *, delta: float
) -> float:
    """Bound deployment's mean of a table by true class and then action.

    `held_out` counts rows in the same way, and `deployed` by action. The shares may rest on them.

    Claim: with probability at least 1 - delta, either that mean is at most the result or
        deployment's shares π lie outside `shares`.
    Source: derived here. With r for the classes' means, and any cut b·π <= c of `Cuts`, the mean
        is π·r <= π·(r - b) + c. `betting_upper` bounds the first term. Its event, taken at π, is
        the same for every b, so the rows may choose the cut and narrow the shares.
    Checked: 0 < delta < 1; the shares hold a mixture.
    Assumed: independent rows; each class keeps its law, and has held-out rows.
    """
    require_delta(delta)
    part, rows = split_delta(delta, PARTS), held_out.sum(axis=1)
    cuts = Cuts(held_out, deployed, delta=part * CUT_PARTS, delta_for_laws=part)
    limits = cuts.narrowed(share_set(shares))
    means = (held_out * losses).sum(axis=1) / rows
    # The slack rises with the shares of the classes whose means are least sure.
    errors = (held_out * (losses - means[:, None]) ** 2).sum(axis=1) / rows**2
    middle = (limits.least + limits.greatest) / 2
    rise = middle * errors * math.sqrt(-math.log(delta) / (middle**2 @ errors or 1.0))
    cut = cuts.facing(means + rise, limits)
    samples = [
        summarize(values, counts=counts, low=values.min(), high=values.max())
        for values, counts in zip(losses - cut.normal[:, None], held_out, strict=True)
    ]
    rest = betting_upper(samples, limits, delta=part * (PARTS - CUT_PARTS - 1))
    scale = abs(losses).max() + abs(cut.normal).max() + abs(cut.limit)
    return min(float(losses.max()), pad_up(rest + cut.limit + ROUNDING * scale))


@dataclass(frozen=True)
class Cut:
    """The shares π with normal·π <= limit."""

    normal: Floats
    limit: float

    def largest_mean(self, values: Floats, limits: ShareSet) -> float:
        """At least the mean of the values at any shares that are in both sets."""
        return limits.largest_mean(values - self.normal) + self.limit


class Cuts:
    """Half-spaces that hold deployment's shares π, as many as are asked for.

    Claim: with probability at least 1 - delta - delta_for_laws, every cut holds π, if the limits
        that it was made for do.
    Source: derived here. Give each action a value g. The mean of g over the held-out rows, with
        the classes weighted by π, less its mean over deployment's, is a sum e(g) of independent
        terms with total mean 0. With Λ(g) for its cumulant, exp(e - Λ) has mean 1, and so has its
        average over a fixed normal law of g. Where that average is at most 1/delta, Donsker and
        Varadhan's inequality gives E e <= ln(1/delta) + KL + E Λ for every other normal law at
        once. A row's part of Λ is at most the mean of exp(y) - 1 - y, where y is its term less any
        constant. Deployment's law of actions is the classes' mixed by π, so for any h by action,
        taking π_k·E_k h from each class k and adding deployment's E h leaves the sum as it is.
        The rows may thus choose h. Each part is then taken at the worst law of the actions within
        Clopper–Pearson bounds. It is convex in the class's share, and so lies under its chord.
    Assumed: independent rows; each class keeps its law, and has held-out rows.
    """

    def __init__(
        self, held_out: Ints, deployed: Ints, *, delta: float, delta_for_laws: float
    ) -> None:
        counts, classes = np.vstack([held_out, deployed]), len(deployed)
        rows = counts.sum(axis=1, keepdims=True)
        self._rows, self._seen = rows[:, 0].astype(np.float64), counts / rows
        ends = rate_intervals(counts, rows, split_delta(delta_for_laws, 2 * counts.size))
        self._laws = [ShareSet(*each) for each in ends.swapaxes(0, 1)]
        self._inverse = np.linalg.pinv(self._seen[:-1], rcond=1e-3)
        self._surprise = pad_up(-math.log(delta))
        # The fixed law has this precision on the g that sum to 0. Only the sizes decide it.
        noise = (1 / self._rows[-1] + 1 / self._rows[:-1].sum()) / classes
        self._precision = noise / (1 + 2.5 * self._surprise / (classes - 1))
        self._distances = 1 - 2 * self._seen + (self._seen**2).sum(axis=1, keepdims=True)

    def narrowed(self, limits: ShareSet) -> ShareSet:
        """Limits that hold π if these do. They stop short of any that would hold no shares."""
        units = np.eye(len(limits.least))
        for _ in range(ROUNDS):
            widths = limits.greatest - limits.least
            widest = np.argsort(-widths, kind="stable")[:WIDEST]
            for k in widest:
                low, high = limits.least.copy(), limits.greatest.copy()
                down, up = (
                    self.facing(way, limits).largest_mean(way, limits) + ROUNDING
                    for way in (-units[k], units[k])
                )
                low[k], high[k] = max(low[k], -down), min(high[k], up)
                if low[k] > high[k] or low.sum() > 1 or high.sum() < 1:
                    return limits
                limits = share_set(list(zip(low, high, strict=True)))
            if (limits.greatest - limits.least >= 0.98 * widths).all():
                break
        return limits

    def facing(self, values: Floats, limits: ShareSet) -> Cut:
        """A cut under which the largest mean of the values is small. It may be no cut at all."""
        none, bets = Cut(np.zeros(len(values)), 0.0), self._inverse @ (values - values.mean())
        bets -= bets.mean()
        if abs(bets).max() <= ROUNDING * abs(values).max():
            return none
        # Any stake and blur are safe. These would be best for normal errors.
        squares = np.append(limits.heaviest(values), 1.0) ** 2 / self._rows
        noise = squares @ (self._seen * self._distances).sum(axis=1) / (len(values) - 1)
        blur, unit = 1 / (self._precision + noise), abs(bets).max()
        bets /= unit
        variance = squares @ (self._seen * self._centered(bets) ** 2).sum(axis=1)
        stake = math.sqrt(2 * self._budget(blur) / (variance + self._precision * bets @ bets))
        whole = self._cut(stake * bets, blur, limits)
        if whole is None:
            return none
        prices = _PRICES * unit / stake
        tilted = values - prices[:, None] * whole.normal
        means = (limits.heaviest(tilted) * tilted).sum(axis=1) + prices * whole.limit
        price = prices[means.argmin()]
        return Cut(price * whole.normal, price * whole.limit)

    def _cut(self, bets: Floats, blur: float, limits: ShareSet) -> Cut | None:
        """For a normal law of g with mean `bets` and variance `blur`, unless it would overflow."""
        ends = np.array([limits.least, limits.greatest])
        weights = (np.column_stack([ends, [-1.0, -1.0]]) / self._rows)[:, :, None]
        terms = weights * self._centered(bets)
        exponents = terms + weights**2 * blur * self._distances / 2
        if exponents.max() > GREATEST_EXPONENT:
            return None
        costs = self._costs(np.expm1(exponents) - terms, weights)
        slopes = (costs[1] - costs[0])[:-1] / np.maximum(ends[1] - ends[0], ROUNDING)
        means = self._seen @ bets
        limit = means[-1] + self._budget(blur) + self._precision * bets @ bets / 2 + costs[0, -1]
        limit += (costs[:, :-1] - slopes * ends).max(axis=0).sum()
        size = len(bets) * abs(bets).max() + abs(costs).sum() + abs(slopes).sum() + abs(limit)
        return Cut(means[:-1] - slopes, float(limit + ROUNDING * size))

    def _costs(self, by_action: Floats, weights: Floats) -> Floats:
        """The parts of E Λ, by end of the shares and then by class, with deployment last.

        h is what the classes pay for an action, per deployment row that takes it. Their worst laws
        then matter only as far as they pay unlike amounts.
        """
        counts = (self._rows[:, None] * self._seen)[:-1]
        paid, taken = ((each[:, :-1] * counts).sum(axis=(0, 1)) for each in (by_action, weights))
        moved = weights * paid / np.maximum(taken, ROUNDING)
        padded = by_action - moved + ROUNDING * abs(moved).max(axis=2, keepdims=True)
        worst = [list(map(ShareSet.largest_mean, self._laws, end)) for end in padded]
        return np.asarray(self._rows * worst)

    def _budget(self, blur: float) -> float:
        """ln(1/delta), and the part of KL that the variance gives."""
        ratio = blur * self._precision
        return float(self._surprise + (len(self._inverse) - 1) * (ratio - 1 - math.log(ratio)) / 2)

    def _centered(self, bets: Floats) -> Floats:
        return np.asarray(bets - (self._seen @ bets)[:, None])
