"""Confidence bounds on the largest mean over a ball around the reference population."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import require_delta, split_delta
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.memory import remembered
from bridgecontract.bounds.mean.padding import products_above
from bridgecontract.bounds.mean.sample import Method, Sample, require_sample
from bridgecontract.bounds.mean.summary import negated, sample_mean
from bridgecontract.bounds.roots import first_safe
from bridgecontract.bounds.shift.balls import Ball, RatioBall, is_single_law
from bridgecontract.bounds.shift.confidence_laws import (
    LARGEST_SUPPORT,
    law_above,
    law_below,
    observed_law,
    quick_law_above,
)
from bridgecontract.bounds.shift.tangents import ratio_upper
from bridgecontract.bounds.shift.worst_case import finite_width, step_down, step_up, worst_mean

CONDITION_PARTS = 5
"""Under a condition, one part in this many of delta bounds the share of rows that meet it."""

WEIGHTED_STEPS = 2**21
"""A weighted bound is one of this many even steps over the range."""

MANY_ROWS = 1000
"""With fewer, the band is so wide that `ratio_upper` gains nothing on it."""

_plain_upper, _plain_lower = remembered(sample_upper), remembered(sample_lower)


def ball_upper(
    sample: Sample, ball: Ball, *, delta: float, method: Method = "gaffke", all_balls: bool = False
) -> float:
    """Bound the largest mean that any population in the ball can have.

    The ball lies around the whole population, also for a mean under a condition. The bound never
    falls as the ball grows or as delta shrinks, and is the plain mean bound at radius zero. With
    `all_balls`, one event covers every ball; otherwise `ratio_upper` is used where it applies.

    Claim: with probability at least 1 - delta, the largest mean is at most the result.
    Source: derived here. The exact worst case is monotone in the stop-loss function and in the
        share of rows that meet the condition, so it is taken at confidence bounds on both. A
        weighted mean is at most t if no law in the ball gives weight·(Z - t) a positive mean; the
        bound on that falls with t, so only the test at the true value has to hold.
    Checked: 0 < delta < 1, a finite range, and the ball's radius.
    Assumed: independent rows from the reference population; deployment lies in the ball. Rows of
        weight zero are counted as excluded.
    """
    if sample.weights is not None and not is_single_law(ball) and sample.n:
        return _weighted_upper(sample, ball, delta, method)
    plain = _plain_upper(sample, delta=delta, method=method)
    if is_single_law(ball) or plain >= sample.high:
        return plain
    width = finite_width(sample)
    if isinstance(ball, RatioBall) and not all_balls and _suits_tangents(sample, ball, method):
        worst = step_up(ratio_upper(sample, ball, delta=delta), width=width)
    else:
        worst = _worst_upper(sample, ball, delta, method)
    return min(sample.high, max(plain, worst))


def ball_is_within(
    sample: Sample,
    ball: Ball,
    *,
    limit: float,
    delta: float,
    method: Method = "gaffke",
    all_balls: bool = False,
) -> bool:
    """Whether `ball_upper` is at most the limit, which is often much quicker to tell."""
    if -math.inf < sample.low < limit < sample.high < math.inf:
        tested, most = sample, limit
        if sample.weights is not None:
            steps = math.floor((limit - sample.low) / finite_width(sample) * WEIGHTED_STEPS)
            steps -= _at_step(sample, steps) > limit
            tested, most = _products(sample, _at_step(sample, steps)), 0.0
        # The band alone gives no less than Gaffke's bound does, nor than the two together.
        uses_band = method == "gaffke" and sample.excluded is not None
        if uses_band and _is_within_by_band(tested, ball, most, delta):
            return True
        is_above_plain = _is_above_plain(sample, method)
        if sample.weights is not None and sample.n and not is_single_law(ball):
            if not is_above_plain and _plain_upper(sample, delta=delta, method=method) > limit:
                return False
            return _worst_upper(tested, ball, delta, method) <= 0
        if is_above_plain and _plain_upper(tested, delta=delta, method=method) < 0:
            return True
    return ball_upper(sample, ball, delta=delta, method=method, all_balls=all_balls) <= limit


def ball_lower(sample: Sample, ball: Ball, *, delta: float, method: Method = "gaffke") -> float:
    """Bound that same largest mean from below, with the source and clauses of `ball_upper`.

    A result above a limit shows that some population in the ball breaks it. To stay monotone in
    the radius it splits delta in the same way at radius zero, where `sample_lower` is sharper
    unless the value is binary.
    """
    plain, width = _plain_lower(sample, delta=delta, method=method), finite_width(sample)
    if width == 0 or sample.n == 0:
        return plain
    if sample.weights is not None:
        mirrored = negated(sample)
        counted = replace(mirrored, low=sample.low, high=sample.high)

        def excess(t: float) -> float:
            centered = _centered(counted, t, -products_above(mirrored, -t))
            return _worst_lower(centered, ball, delta, method)

        return _search(excess, sample, guess=plain, from_below=True)
    return max(sample.low, _worst_lower(sample, ball, delta, method))


@remembered
def ball_estimate(sample: Sample, ball: Ball) -> float | None:
    """The largest mean over the ball around the rows themselves. It is not a bound."""
    mean = sample_mean(sample)
    if mean is None or is_single_law(ball):
        return mean
    finite_width(sample)
    if (weights := sample.weights) is not None:
        stored = float(sample.counts @ weights)
        rounded_mean = float(sample.counts @ (weights * sample.values)) / stored

        def excess(t: float) -> float:
            # Each cell gives back its share of what rounding and padding added.
            offset = rounded_mean - (mean - t) * sample.mass / stored
            centered = _centered(sample, t, weights * (sample.values - offset))
            return worst_mean(observed_law(centered), ball, high=centered.high)

        return _search(excess, sample, guess=mean)
    if sample.remainders is not None:
        # Take back what rounding up added on average, so that the estimate starts at the mean.
        rounded_mean = sample_mean(replace(sample, remainders=None)) or 0.0
        sample = replace(sample, values=sample.values - (rounded_mean - mean), remainders=None)
    share = sample.n / (sample.n + (sample.excluded or 0))
    return worst_mean(observed_law(sample), ball, high=sample.high, share=share)


def _suits_tangents(sample: Sample, ball: RatioBall, method: Method) -> bool:
    """It rests on nothing that the values of the rows decide."""
    is_plain = sample.excluded is None and sample.n >= MANY_ROWS and method == "gaffke"
    has_few_values = sample.support is not None and len(sample.support) <= LARGEST_SUPPORT
    return is_plain and not has_few_values and ball.upper < math.inf


def _weighted_upper(sample: Sample, ball: Ball, delta: float, method: Method) -> float:
    require_sample(sample)

    def excess(t: float) -> float:
        return _worst_upper(_products(sample, t), ball, delta, method)

    worst = _search(excess, sample, guess=ball_estimate(sample, ball) or 0.0)
    if _is_above_plain(sample, method):
        return worst
    return max(worst, _plain_upper(sample, delta=delta, method=method))


def _is_above_plain(sample: Sample, method: Method) -> bool:
    """Whether a test on a weighted sample's products is at least as strict as its plain bound."""
    return sample.weights is not None and sample.padding is None and method == "gaffke"


def _is_within_by_band(sample: Sample, ball: Ball, limit: float, delta: float) -> bool:
    share, law_delta = _condition_share(sample, rate_lower, delta)
    if (law := quick_law_above(sample, delta=law_delta)) is None:
        return False
    worst = worst_mean(law, ball, high=sample.high, share=share)
    return worst + 1e-9 * finite_width(sample) <= limit


def _worst_upper(sample: Sample, ball: Ball, delta: float, method: Method) -> float:
    share, law_delta = _condition_share(sample, rate_lower, delta)
    law = law_above(sample, delta=law_delta, method=method)
    return step_up(worst_mean(law, ball, high=sample.high, share=share), width=finite_width(sample))


def _worst_lower(sample: Sample, ball: Ball, delta: float, method: Method) -> float:
    share, law_delta = _condition_share(sample, rate_upper, delta)
    law = law_below(sample, delta=law_delta, method=method)
    worst = worst_mean(law, ball, high=sample.high, share=share)
    return step_down(worst, width=finite_width(sample))


@remembered
def _condition_share(
    sample: Sample, bound: Callable[..., float], delta: float
) -> tuple[float, float]:
    """A bound on the share of rows that meet the condition, and the delta that is left."""
    require_delta(delta)
    if sample.excluded is None:
        return 1.0, delta
    part = split_delta(delta, CONDITION_PARTS)
    return bound(sample.n, n=sample.n + sample.excluded, delta=part), part * (CONDITION_PARTS - 1)


@remembered
def _products(sample: Sample, t: float) -> Sample:
    return _centered(sample, t, products_above(sample, t))


def _centered(sample: Sample, t: float, products: Floats) -> Sample:
    """The unweighted summary of each cell's weight·(Z - t). An excluded row counts as zero."""
    values, index = np.unique(np.append(products, 0.0), return_inverse=True)
    counts = np.bincount(index, np.append(sample.counts, sample.excluded or 0)).astype(np.int64)
    # The low end ignores t: raising it with a falling t could make the bound rise with t.
    low = sample.weight_cap * (sample.low - sample.high)
    return Sample(
        values[counts > 0], counts[counts > 0], low, sample.weight_cap * (sample.high - t)
    )


def _search(
    excess: Callable[[float], float], sample: Sample, *, guess: float, from_below: bool = False
) -> float:
    """The first step at which a bound on weight·(Z − t) is at most 0, or the one before it."""
    step = finite_width(sample) / WEIGHTED_STEPS
    if step == 0:
        return sample.high
    first = first_safe(
        lambda steps: excess(_at_step(sample, steps)),
        last=WEIGHTED_STEPS,
        guess=(guess - sample.low) / step,
        slope=-step * sample.mass / (sample.n + (sample.excluded or 0)),
    )
    return _at_step(sample, first - from_below)


def _at_step(sample: Sample, steps: int) -> float:
    return (
        sample.high - (sample.high - sample.low) * (1 - steps / WEIGHTED_STEPS)
        if steps
        else sample.low
    )
