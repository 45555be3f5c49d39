"""Confidence bounds on how far apart the means of groups lie: the widest gap, the least ratio.

The population fixes which two groups are the extremes. So the worst bound over ordered pairs holds
at the whole delta, however many groups there are. A bound from the other side rests on a pair that
the rows chose, and pays for every pair.

A group's mean is that of its counted rows, and one without rows may have any mean in its range.
Weighted groups may share their sampling units, so the two of a pair split its delta.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations, product

import numpy as np

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import MARGIN, pad_up, require_delta, split_delta
from bridgecontract.bounds.mean.confidence import sample_upper
from bridgecontract.bounds.mean.sample import Method, Sample
from bridgecontract.bounds.mean.summary import negated, sample_mean
from bridgecontract.bounds.strata.binary import are_plain_binary
from bridgecontract.bounds.strata.corners import corner_levels
from bridgecontract.bounds.strata.linear import counted_rows, linear_lower, linear_upper
from bridgecontract.bounds.strata.moments import moments_of
from bridgecontract.bounds.strata.quotient import (
    binary_quotient_upper,
    divided_up,
    inverse_down,
    non_negative,
    quotient_upper,
)

FEW_GROUPS = 10
"""Up to this many binary groups, every pair gets the sharper bound for two binary strata."""


def gap_upper(samples: Sequence[Sample], *, delta: float, method: Method = "gaffke") -> float:
    """Bound from above the greatest mean of a group minus the least. One sample is one group.

    Claim: with probability at least 1 - delta, that gap is at most the result.
    Source: `binary_pair_upper` or `corner_levels`, chosen by the groups' number and supports.
    Checked: there is a group; 0 < delta < 1.
    Assumed: independent rows, each in one group.
    """
    groups = _read(samples, delta)
    if len(groups) <= FEW_GROUPS and are_plain_binary(groups):
        gaps = [linear_upper(pair, (1, -1), delta=delta) for pair in permutations(groups, 2)]
    else:
        ends = _extreme_bounds(groups, delta, method)
        gaps = [pad_up(cap - floor, scale=abs(cap) + abs(floor)) for cap, floor in ends]
    return max([0.0, *gaps])


def gap_lower(samples: Sequence[Sample], *, delta: float, method: Method = "gaffke") -> float:
    """Bound that gap from below, with the clauses of `gap_upper`."""
    groups = _read(samples, delta)
    if len(groups) == 1:
        return 0.0
    pair, part = _clearest_pair(groups, delta)
    return max(0.0, linear_lower(pair, (1, -1), delta=part, method=method))


def ratio_lower(samples: Sequence[Sample], *, delta: float, method: Method = "gaffke") -> float:
    """Bound from below the least mean of a group over the greatest, as in the four-fifths rule.

    The clauses are those of `gap_upper`, and no range may reach below 0.
    """
    groups, widest = list(map(non_negative, _read(samples, delta))), 1.0
    if len(groups) == 1:
        return 1.0
    if len(groups) <= FEW_GROUPS and are_plain_binary(groups):
        # The extremes come first, so that one test dismisses each of most other pairs.
        groups.sort(key=lambda group: sample_mean(group) or 0.0)
        places = range(len(groups))
        for i, k in _unlike(reversed(places), places):
            if widest < math.inf:
                widest = binary_quotient_upper(groups[i], groups[k], delta=delta, least=widest)
    else:
        ends = _extreme_bounds(groups, delta, method)
        widest = max(widest, *(divided_up(cap, floor) for cap, floor in ends))
    return inverse_down(widest)


def ratio_upper(samples: Sequence[Sample], *, delta: float, method: Method = "gaffke") -> float:
    """Bound that ratio from above, with the clauses of `ratio_lower`."""
    groups = list(map(non_negative, _read(samples, delta)))
    if len(groups) == 1:
        return 1.0
    (greatest, least), part = _clearest_pair(groups, delta)
    return min(1.0, quotient_upper(least, greatest, delta=part, method=method))


def _read(samples: Sequence[Sample], delta: float) -> list[Sample]:
    require_delta(delta)
    require(len(samples) > 0, "a gap or a ratio across groups needs at least one group")
    require(
        not any(sample.one_sided for sample in samples),
        "a gap or a ratio bounds each group from both sides, so it needs the groups' own rows",
    )
    return list(map(counted_rows, samples))


def _clearest_pair(groups: list[Sample], delta: float) -> tuple[list[Sample], float]:
    """A group that is clearly high and another that is clearly low, and one pair's part of delta.

    Any choice is safe, so it goes by each mean and a rough margin for its size.
    """
    means = np.array([sample_mean(group) or 0.0 for group in groups])
    squares = np.array([g.counts @ (g.values - m) ** 2 for g, m in zip(groups, means, strict=True)])
    rows = np.array([group.n for group in groups], dtype=np.float64)
    variance = squares.sum() / max(1.0, rows.sum())
    margins = np.sqrt(2 * math.log(len(groups) / delta) * variance / np.maximum(rows, 1))
    margins[rows == 0] = math.inf
    floors, caps = means - margins, means + margins
    pairs = _unlike(np.argsort(-floors)[:2].tolist(), np.argsort(caps)[:2].tolist())
    high, low = max(pairs, key=lambda pair: floors[pair[0]] - caps[pair[1]])
    return [groups[high], groups[low]], split_delta(delta, len(groups) * (len(groups) - 1))


def _extreme_bounds(
    groups: list[Sample], delta: float, method: Method
) -> Iterator[tuple[float, float]]:
    """A cap on one group and a floor under another, for each pair and corner that may be worst."""
    rising, falling = zip(*corner_levels(groups, delta=delta), strict=True)
    highest = _two_highest(groups, rising, method)
    lowest = _two_highest(list(map(negated, groups)), falling[::-1], method)
    for caps, minus_floors in zip(highest, reversed(list(lowest)), strict=True):
        yield from ((caps[i], -minus_floors[k]) for i, k in _unlike(caps, minus_floors))


def _two_highest(
    groups: list[Sample], levels: Sequence[float], method: Method
) -> Iterator[dict[int, float]]:
    """At each of some rising levels, the two greatest upper bounds by their groups.

    A bound at one level also serves at the next, so few groups are bounded more than once.
    """
    caps = np.array([group.high for group in groups], dtype=np.float64)
    if method == "gaffke" and all(g.weights is None and g.high - g.low < math.inf for g in groups):
        strata = moments_of(groups)
        quick = strata.origin + strata.unit * strata.caps(delta=levels[0])
        caps = np.minimum(caps, quick + MARGIN * (abs(strata.origin) + strata.unit))
    for level in levels:
        best: list[int] = []
        for k in np.argsort(-caps).tolist():
            if len(best) == 2 and caps[k] <= caps[best[1]]:
                break
            caps[k] = min(caps[k], sample_upper(groups[k], delta=level, method=method))
            best = sorted([*best, k], key=caps.item, reverse=True)[:2]
        yield {k: caps.item(k) for k in best}


def _unlike(firsts: Iterable[int], seconds: Iterable[int]) -> list[tuple[int, int]]:
    return [(first, second) for first, second in product(firsts, seconds) if first != second]
