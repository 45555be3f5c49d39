"""Confidence bounds on the largest mean when strata change their shares and keep their laws.

The strata are the classes under label shift, and the groups under a change of subgroup mix. Two
facts about a stratum, known before its rows are seen, cost none of delta: `low == high` fixes its
value, and an empty `support` says that its rows never meet the condition. For weighted samples,
the shares are shares of the total weight.

How strata are pooled depends only on their sizes and kind. Two with two possible values each take a
weighted sum of exact binomial scores. Any other two take each one's own bound, at 15 pairs of
levels. Three or more take one product of bets. Weighted strata, or a rate whose condition the shift
moves, take an equal part of delta for each unknown. Fisher's method or Chernoff's bound serves
evidence without `pooling`, `method="kl"`, and strata that are very small.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress

import numpy as np

from bridgecontract.base.arrays import Bools, Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import require_delta, split_delta
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.sample import Method, Sample, require_sample
from bridgecontract.bounds.mean.summary import sample_mean
from bridgecontract.bounds.roots import last_safe
from bridgecontract.bounds.shift.worst_case import finite_width, step_down, step_up
from bridgecontract.bounds.strata.betting import betting_upper, suits_betting
from bridgecontract.bounds.strata.binary import binary_pair_upper, is_binary
from bridgecontract.bounds.strata.classical import classical_upper
from bridgecontract.bounds.strata.corners import corner_levels
from bridgecontract.bounds.strata.shares import Shares, ShareSet, require_feasible, share_set

__all__ = ["mixture_estimate", "mixture_lower", "mixture_upper", "require_feasible"]


def mixture_upper(
    samples: Sequence[Sample],
    shares: Shares,
    *,
    delta: float,
    method: Method = "gaffke",
    betting: bool = True,
) -> float:
    """Bound the largest mean over the mixtures, given one (least, greatest) share per stratum.

    Without `betting`, the strata are pooled by `classical_upper`, as stored evidence may ask. So
    are a few very small ones, and three or more under the method "kl", which then rests on no
    part of Gaffke's theorem.

    Claim: with probability at least 1 - delta, that mean is at most the result.
    Source: derived here. Plain strata are pooled by `betting_upper`. Two of them have a sharper
        bound, by `binary_pair_upper` or `corner_levels`. The choice goes by their sizes and
        supports, never by their values. Weighted strata and conditions give each unknown an
        equal part of delta. Under a condition the mean is a ratio, at most t if no mixture gives Σ
        share·rate·(mean - t) a positive value, where a stratum's rate is that of meeting the
        condition. Only one side of each rate can hurt at the true t, so each pays once. Weights
        under a condition do not tell that rate, but the mean lies between the strata's own, and
        only the truly worst has to be covered.
    Checked: the shares hold a mixture; 0 < delta < 1.
    Assumed: independent rows, each in one stratum; deployment keeps every stratum's law. Weighted
        strata may share their sampling units.
    """
    limits, relevant = _read(samples, shares)
    require_delta(delta)
    if extremes := _extremes(samples, limits, relevant):
        return max(sample_upper(sample, delta=delta, method=method) for sample in extremes)
    unsure, scale = _unsure(samples), _scale(relevant)
    if unsure.sum() < 2 or any(_is_conditional(s) or s.weights is not None for s in samples):
        worst = _union(samples, limits, partial(sample_upper, method=method), delta, upper=True)
    elif len(samples) == 2 and all(map(is_binary, samples)):
        worst = binary_pair_upper(samples[0], samples[1], limits, delta=delta)
    elif betting and unsure.sum() == 2:
        worst = _worst_corner(samples, unsure, limits, delta, method)
    elif betting and method == "gaffke" and suits_betting(list(compress(samples, unsure))):
        worst = betting_upper(samples, limits, delta=delta)
    else:
        worst = classical_upper(samples, unsure, limits, delta=delta, method=method)
    return min(max(s.high for s in relevant), step_up(worst, width=scale))


def mixture_lower(
    samples: Sequence[Sample], shares: Shares, *, delta: float, method: Method = "gaffke"
) -> float:
    """Bound that same largest mean from below, with the clauses of `mixture_upper`.

    Each unknown gets an equal part of delta, so that the bound holds for all shares at once.
    """
    limits, relevant = _read(samples, shares)
    require_delta(delta)
    if extremes := _extremes(samples, limits, relevant):
        return min(sample_lower(sample, delta=delta, method=method) for sample in extremes)
    scale = _scale(relevant)
    worst = _union(samples, limits, partial(sample_lower, method=method), delta, upper=False)
    return max(min(s.low for s in relevant), step_down(worst, width=scale))


def mixture_estimate(samples: Sequence[Sample], shares: Shares) -> float | None:
    """The largest mean over mixtures of the rows themselves. It is not a bound.

    None when a stratum that matters has no rows, or when no row meets the condition. For weights
    under a condition it is the worst stratum's mean, as the bound is.
    """
    limits, relevant = _read(samples, shares)
    if len(relevant) > 1 and (extremes := _extremes(samples, limits, relevant)):
        seen = [mean for mean in map(sample_mean, extremes) if mean is not None]
        return max(seen) if len(seen) == len(extremes) else None
    means, rates = np.zeros((2, len(samples)))
    for k, sample in enumerate(samples):
        if sample.support == () or limits.greatest[k] == 0:
            continue
        if not _rows(sample) and (sample.low < sample.high or sample.excluded is not None):
            return None
        mean = sample_mean(sample)
        means[k] = sample.low if mean is None else mean
        rates[k] = 1 - sample.excluded / _rows(sample) if sample.excluded else 1.0
    if not rates.any():
        return None
    if (rates == 1).all():
        return limits.largest_mean(means)
    return largest_ratio(means, rates, rates, limits)


def _read(samples: Sequence[Sample], shares: Shares) -> tuple[ShareSet, list[Sample]]:
    """The set of shares, and the strata whose rows can meet the condition."""
    require(
        len(samples) == len(shares),
        f"need one share interval per stratum, got {len(shares)} for {len(samples)} strata",
    )
    limits = share_set(shares)
    for sample in samples:
        require_sample(sample)
    relevant = [sample for sample in samples if sample.support != ()]
    require(relevant, "no stratum can meet the condition, so it has no mean to bound")
    return limits, relevant


def _extremes(samples: Sequence[Sample], limits: ShareSet, relevant: list[Sample]) -> list[Sample]:
    """Strata whose means enclose every mixture's, if the shares can add nothing; else none."""
    if len(relevant) == 1:
        return relevant
    if all(s.weights is None for s in samples) or not any(map(_is_conditional, samples)):
        return []
    pairs = zip(samples, limits.greatest, strict=True)
    return [s for s, greatest in pairs if greatest > 0 and s.support != ()] or relevant


def _worst_corner(
    samples: Sequence[Sample], unsure: Bools, limits: ShareSet, delta: float, method: Method
) -> float:
    """The worst case when only two strata have unknown means."""
    pair, means = list(compress(samples, unsure)), np.array([float(s.high) for s in samples])

    def largest(levels: tuple[float, float]) -> float:
        bounds = zip(pair, levels, strict=True)
        means[unsure] = [sample_upper(s, delta=level, method=method) for s, level in bounds]
        return limits.largest_mean(means)

    return max(map(largest, corner_levels(pair, delta=delta)))


def _union(
    samples: Sequence[Sample],
    limits: ShareSet,
    mean_bound: Callable[..., float],
    delta: float,
    *,
    upper: bool,
) -> float:
    """The worst case when every unknown mean and rate is bounded at an equal part of delta."""
    rated = [k for k, s in enumerate(samples) if s.excluded is not None and s.support != ()]
    part = split_delta(delta, max(1, int(_unsure(samples).sum()) + len(rated)))
    means = np.array([s.low if s.support == () else mean_bound(s, delta=part) for s in samples])
    if not any(map(_is_conditional, samples)):
        return limits.largest_mean(means)
    least = np.array([float(s.support != ()) for s in samples])
    greatest = least.copy()
    for k in rated:
        met, rows = samples[k].n, _rows(samples[k])
        least[k] = rate_lower(met, n=rows, delta=part)
        greatest[k] = rate_upper(met, n=rows, delta=part)
    above, below = (greatest, least) if upper else (least, greatest)
    return largest_ratio(means, above, below, limits)


def largest_ratio(means: Floats, above: Floats, below: Floats, limits: ShareSet) -> float:
    """The largest ratio, where strata count at the rate `above` or `below` by their side of it."""

    def is_above(t: float) -> bool:
        return limits.largest_mean(np.where(means > t, above, below) * (means - t)) <= 0

    counted = means[above + below > 0]
    top, bottom = float(counted.max()), float(counted.min())
    return last_safe(is_above, safe=top, unsafe=bottom, precision=2.0**-46 * (top - bottom))


def _unsure(samples: Sequence[Sample]) -> Bools:
    """The strata whose mean is bounded from rows. The bounds are conditional on strata's sizes."""
    return np.array([s.low < s.high and s.support != () and _may_have_rows(s) for s in samples])


def _may_have_rows(sample: Sample) -> bool:
    # Weighted strata may share units, so there a size tells about the others and is not used.
    return sample.weights is not None or _rows(sample) > 0


def _is_conditional(sample: Sample) -> bool:
    return sample.excluded is not None or sample.support == ()


def _rows(sample: Sample) -> int:
    return sample.n + (sample.excluded or 0)


def _scale(samples: Sequence[Sample]) -> float:
    return max(abs(sample.low) + finite_width(sample) for sample in samples)
