"""Confidence bounds on the mean of a bounded value. Every held-out claim reduces to these."""

import math
from typing import Any, get_args

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import delta_of, pad_down, pad_up, require_delta
from bridgecontract.bounds.mean.gaffke import dirichlet_upper
from bridgecontract.bounds.mean.kl import kl_divergence, kl_upper
from bridgecontract.bounds.mean.padding import products_rounded_up
from bridgecontract.bounds.mean.remainders import SUM_MARGIN, remainder_deviation, remainder_floor
from bridgecontract.bounds.mean.sample import Method, Sample, require_sample
from bridgecontract.bounds.mean.summary import negated, sample_mean, summarize
from bridgecontract.bounds.roots import first_safe, last_safe

_PADDED_PRECISION = 2.0**-11
"""As a share of the distance from the observed mean to the bound."""


def mean_upper(
    values: Any,
    *,
    low: float = 0,
    high: float = 1,
    confidence: float = 0.95,
    counts: Any = None,
    method: Method = "gaffke",
) -> float:
    """Bound from above the expectation of independent values in the declared range [low, high].

    On two values the default is the Clopper–Pearson bound. See `sample_upper` for the claim and its
    source.

    Args:
        values: One value for each row. Their order does not matter.
        low: The least possible value. The default method needs none, so `-math.inf` is allowed.
        high: The greatest possible value. Declare it; do not read it from the rows.
        confidence: The chance that the bound holds.
        counts: How many rows each value stands for.
        method: "gaffke", or "kl" for the wider classical bound.

    Examples:
        >>> import bridgecontract as bc
        >>> round(bc.bounds.mean_upper([0, 1], counts=[95, 5]), 4)
        0.1023
    """
    delta = delta_of(confidence)
    sample = summarize(values, low=low, high=high, counts=counts)
    return sample_upper(sample, delta=delta, method=method)


def mean_lower(
    values: Any,
    *,
    low: float = 0,
    high: float = 1,
    confidence: float = 0.95,
    counts: Any = None,
    method: Method = "gaffke",
) -> float:
    """The lower counterpart of `mean_upper`. It needs no upper end: `high=math.inf` is allowed.

    Args:
        values: One value for each row.
        low: The least possible value. Declare it; do not read it from the rows.
        high: The greatest possible value.
        confidence: The chance that the bound holds.
        counts: How many rows each value stands for.
        method: "gaffke", or "kl" for the wider classical bound.
    """
    delta = delta_of(confidence)
    sample = summarize(values, low=low, high=high, counts=counts)
    return sample_lower(sample, delta=delta, method=method)


def sample_upper(sample: Sample, *, delta: float, method: Method = "gaffke") -> float:
    """Bound from above the mean, E[weight·value] / E[weight] if weighted, behind a summary.

    Gaffke's bound adds one row at `high`, weights all rows by a flat Dirichlet vector, and takes
    the upper delta quantile of their average. A weighted mean is at least t exactly when
    E[weight·(value − t)] >= 0, so the same bound tests that, with the added row at the greatest
    weight. The test is monotone in t, and solving it for t spends no more than delta.

    Claim: with probability at least 1 - delta, the mean is at most the result.
    Source: for "gaffke", Gaffke's test, whose validity at every n is formalized in Lean as
        `VlassisThomas.exactCalibration` (LeanPool/lean-pool); for "kl", Hoeffding's classical
        inequality. The treatment of weights, padding and remainders is derived here.
    Checked: values and weights within their declared limits, consistent remainders, 0 < delta < 1.
    Assumed: independent, identically distributed rows; limits declared before seeing them.
    """
    require(method in get_args(Method), f'method must be "gaffke" or "kl", got {method!r}')
    require_delta(delta)
    require_sample(sample)
    if method == "kl":
        return _kl_upper(sample, delta)
    return max(sample.low, _gaffke_upper(sample, delta))


def sample_lower(sample: Sample, *, delta: float, method: Method = "gaffke") -> float:
    """The lower counterpart of `sample_upper`, with the same source and clauses."""
    require_sample(sample)
    return 0.0 - sample_upper(negated(sample), delta=delta, method=method)


def _gaffke_upper(sample: Sample, delta: float) -> float:
    """At least Gaffke's bound on the rows before rounding, whatever the rows were.

    Under the same Dirichlet weights, the average of those rows is that of the rounded values minus
    that of the remainders, so a union bound over the weights alone joins the two quantiles. No
    step depends on how the rows were drawn. The grid, the split of delta and the better of two
    results may therefore all be chosen from the data.
    """
    if sample.high == math.inf:
        return math.inf
    if sample.padding is not None:
        return _padded_upper(sample, delta)
    present = sample.counts > 0
    weights = None
    if sample.weights is not None:
        present &= sample.weights > 0
        weights = np.append(sample.weights[present], sample.weight_cap)
    values = np.append(sample.values[present], sample.high)
    counts = np.append(sample.counts[present], 1.0)
    plain = dirichlet_upper(values, counts, delta=delta, weights=weights)
    if sample.remainders is None or counts.size == 1:
        return plain

    rows, masses = float(counts.sum()) - 1, 1.0 if weights is None else weights
    noise = remainder_deviation(sample.remainders, n=rows)
    share = _remainder_share(noise, values, counts, masses)
    floor = remainder_floor(
        sample.remainders,
        n=rows,
        delta=max(delta * share, math.ulp(0)),
        weight_cap=float(np.max(masses)),
    )
    if floor == 0:
        return plain
    lowered = np.nextafter(values - floor / masses, math.inf)
    rest = pad_down(delta * (1 - share))
    return min(plain, dirichlet_upper(lowered, counts, delta=rest, weights=weights))


def _padded_upper(sample: Sample, delta: float) -> float:
    """At least Gaffke's bound on the rows before their weights were padded.

    Where the bound on the rounded products weight·(value − t) is at most 0, so is that on the exact
    ones. Those fall with t, so any t that passes is safe, however it was found.
    """

    def excess(t: float) -> float:
        return _gaffke_upper(products_rounded_up(sample, t), delta)

    mean = sample_mean(sample)
    assert mean is not None
    scale = max(float(np.abs(sample.values).max()), abs(sample.high)) * sample.n / sample.mass
    margin = pad_up(0.0, scale=scale * sample.weight_cap)
    slack = max(excess(mean) * sample.n / sample.mass, margin)
    guess = mean + 2 * slack
    safe = guess if guess < sample.high and excess(guess) <= 0 else sample.high
    precision = _PADDED_PRECISION * min(slack, sample.high - mean)
    steps = 2 ** (1 + math.ceil(math.log2((safe - mean) / precision))) if precision > 0 else 1
    step = (safe - mean) / steps
    first = first_safe(
        lambda place: excess(mean + place * step),
        last=steps,
        guess=slack / step if step else 0,
        slope=-step * sample.mass / sample.n,
    )
    return min(sample.high, (safe if first == steps else mean + first * step) + margin)


def _remainder_share(noise: float, values: Floats, counts: Floats, masses: Floats | float) -> float:
    """About the best share of delta for the remainders: half their share of the spread."""
    mean = np.average(values, weights=counts * masses)
    signal = math.sqrt(np.average((masses * (values - mean)) ** 2, weights=counts))
    return max(1e-6, noise / (noise + signal) / 2) if noise else 1e-6


def _kl_upper(sample: Sample, delta: float) -> float:
    low, high, width = sample.low, sample.high, sample.high - sample.low
    require(width < math.inf, 'method="kl" needs both ends of the range: declare them')
    mean = sample_mean(sample)
    if mean is None or width == 0:
        return high
    if sample.remainders is not None:
        mean += SUM_MARGIN * sample.remainders.largest
    if sample.padding is not None:
        mean += SUM_MARGIN * width * sample.padding.total / sample.mass
    scale = abs(low) + abs(high)
    observed = min(1.0, (pad_up(mean, scale=scale) - low) / width)
    if sample.weights is None:
        position = kl_upper(observed, n=sample.n, delta=delta)
    else:
        fill = sample.mass / (sample.n * sample.weight_cap)
        radius = pad_up(-math.log(delta) / sample.n)

        # Topping each row's weight up to the cap with the value t gives a plain mean in the range,
        # which is t when the weighted mean is. kl is jointly convex, so this is monotone in t.
        def refuted(t: float) -> bool:
            return kl_divergence(min(t, pad_up(t + fill * (observed - t))), t) > radius

        position = last_safe(refuted, safe=1.0, unsafe=observed)
    return min(high, pad_up(low + width * position, scale=scale))
