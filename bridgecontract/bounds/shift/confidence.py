"""Confidence bounds on the largest mean over a ball around the reference population."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import require_delta, split_delta
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.padding import products_above
from bridgecontract.bounds.mean.sample import Method, Sample
from bridgecontract.bounds.mean.summary import negated, sample_mean
from bridgecontract.bounds.roots import last_safe
from bridgecontract.bounds.shift.balls import Ball, is_single_law
from bridgecontract.bounds.shift.confidence_laws import law_above, law_below, observed_law
from bridgecontract.bounds.shift.worst_case import finite_width, step_down, step_up, worst_mean

CONDITION_PARTS = 5
"""Under a condition, one part in this many of delta bounds the share of rows that meet it."""

WEIGHTED_PRECISION = 2.0**-20


def ball_upper(sample: Sample, ball: Ball, *, delta: float, method: Method = "gaffke") -> float:
    """Bound the largest mean that any population in the ball can have.

    The ball lies around the whole population, also for a mean under a condition. The bound never
    falls as the ball grows or as delta shrinks, and is the plain mean bound at radius zero.

    Claim: with probability at least 1 - delta, the largest mean is at most the result.
    Source: derived here. The exact worst case is monotone in the stop-loss function and in the
        share of rows that meet the condition, so it is taken at confidence bounds on both. A
        weighted mean is at most t if no law in the ball gives weight·(Z - t) a positive mean; the
        bound on that falls with t, so only the test at the true value has to hold.
    Checked: 0 < delta < 1, a finite range, and the ball's radius.
    Assumed: independent rows from the reference population; deployment lies in the ball. Rows of
        weight zero are counted as excluded.
    """
    plain = sample_upper(sample, delta=delta, method=method)
    if is_single_law(ball) or plain >= sample.high:
        return plain
    width = finite_width(sample)
    if sample.weights is not None:

        def is_above(t: float) -> bool:
            centered = _centered(sample, t, products_above(sample, t))
            return ball_upper(centered, ball, delta=delta, method=method) <= 0

        return max(plain, _search(is_above, safe=sample.high, unsafe=sample.low))
    share, law_delta = _condition_share(sample, rate_lower, delta)
    law = law_above(sample, delta=law_delta, method=method)
    worst = step_up(worst_mean(law, ball, high=sample.high, share=share), width=width)
    return min(sample.high, max(plain, worst))


def ball_lower(sample: Sample, ball: Ball, *, delta: float, method: Method = "gaffke") -> float:
    """Bound that same largest mean from below, with the source and clauses of `ball_upper`.

    A result above a limit shows that some population in the ball breaks it. To stay monotone in
    the radius it splits delta in the same way at radius zero, where `sample_lower` is sharper
    unless the value is binary.
    """
    plain, width = sample_lower(sample, delta=delta, method=method), finite_width(sample)
    if width == 0 or sample.n == 0:
        return plain
    if sample.weights is not None:
        mirrored = negated(sample)
        counted = replace(mirrored, low=sample.low, high=sample.high)

        def is_below(t: float) -> bool:
            centered = _centered(counted, t, -products_above(mirrored, -t))
            return ball_lower(centered, ball, delta=delta, method=method) > 0

        return _search(is_below, safe=sample.low, unsafe=sample.high)
    share, law_delta = _condition_share(sample, rate_upper, delta)
    law = law_below(sample, delta=law_delta, method=method)
    worst = worst_mean(law, ball, high=sample.high, share=share)
    return max(sample.low, step_down(worst, width=width))


def ball_estimate(sample: Sample, ball: Ball) -> float | None:
    """The largest mean over the ball around the rows themselves. It is not a bound."""
    mean = sample_mean(sample)
    if mean is None or is_single_law(ball):
        return mean
    finite_width(sample)
    if (weights := sample.weights) is not None:
        stored = float(sample.counts @ weights)
        rounded_mean = float(sample.counts @ (weights * sample.values)) / stored

        def is_above(t: float) -> bool:
            # Each cell gives back its share of what rounding and padding added.
            offset = rounded_mean - (mean - t) * sample.mass / stored
            centered = _centered(sample, t, weights * (sample.values - offset))
            return worst_mean(observed_law(centered), ball, high=centered.high) <= 0

        return _search(is_above, safe=sample.high, unsafe=sample.low)
    if sample.remainders is not None:
        # Take back what rounding up added on average, so that the estimate starts at the mean.
        rounded_mean = sample_mean(replace(sample, remainders=None)) or 0.0
        sample = replace(sample, values=sample.values - (rounded_mean - mean), remainders=None)
    share = sample.n / (sample.n + (sample.excluded or 0))
    return worst_mean(observed_law(sample), ball, high=sample.high, share=share)


def _condition_share(
    sample: Sample, bound: Callable[..., float], delta: float
) -> tuple[float, float]:
    """A bound on the share of rows that meet the condition, and the delta that is left."""
    require_delta(delta)
    if sample.excluded is None:
        return 1.0, delta
    part = split_delta(delta, CONDITION_PARTS)
    return bound(sample.n, n=sample.n + sample.excluded, delta=part), part * (CONDITION_PARTS - 1)


def _centered(sample: Sample, t: float, products: Floats) -> Sample:
    """The unweighted summary of each cell's weight·(Z - t). An excluded row counts as zero."""
    values, index = np.unique(np.append(products, 0.0), return_inverse=True)
    counts = np.bincount(index, np.append(sample.counts, sample.excluded or 0)).astype(np.int64)
    # The low end ignores t: raising it with a falling t could make the bound rise with t.
    low = sample.weight_cap * (sample.low - sample.high)
    return Sample(
        values[counts > 0], counts[counts > 0], low, sample.weight_cap * (sample.high - t)
    )


def _search(is_safe: Callable[[float], bool], *, safe: float, unsafe: float) -> float:
    precision = WEIGHTED_PRECISION * abs(safe - unsafe)
    return last_safe(is_safe, safe=safe, unsafe=unsafe, precision=precision)
