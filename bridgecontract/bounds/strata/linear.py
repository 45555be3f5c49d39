"""Confidence bounds on a fixed combination of strata's means, such as a macro average or a gap."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up, require_delta
from bridgecontract.bounds.mean.sample import Method, Sample, require_sample
from bridgecontract.bounds.mean.summary import negated
from bridgecontract.bounds.strata.mixture import mixture_upper


def linear_upper(
    samples: Sequence[Sample],
    coefficients: Sequence[float],
    *,
    delta: float,
    method: Method = "gaffke",
) -> float:
    """Bound Σ coefficient·mean from above, with one coefficient of either sign for each stratum.

    A stratum's mean is that of its counted rows, so rows that a rate excludes play no part. A
    stratum without rows counts at its worst. Weighted strata may share their sampling units, and
    each gets an equal part of delta.

    Claim: with probability at least 1 - delta, that sum is at most the result.
    Source: it is a multiple of one mixture of the strata, some negated. See `mixture_upper`.
    Checked: finite coefficients and ranges; 0 < delta < 1.
    Assumed: independent rows, each in one stratum; coefficients that do not depend on the values.
    """
    require_delta(delta)
    require(
        len(samples) == len(coefficients) and all(map(math.isfinite, coefficients)),
        f"need a finite coefficient for each of {len(samples)} strata, got {coefficients[:10]}",
    )
    terms = [(s, c) for s, c in zip(map(counted_rows, samples), coefficients, strict=True) if c]
    if not terms:
        return 0.0
    total = math.fsum(abs(c) for _, c in terms)
    parts = [s if c > 0 else negated(s) for s, c in terms]
    shares = [(abs(c) / total,) * 2 for _, c in terms]
    return pad_up(total * mixture_upper(parts, shares, delta=delta, method=method))


def linear_lower(
    samples: Sequence[Sample],
    coefficients: Sequence[float],
    *,
    delta: float,
    method: Method = "gaffke",
) -> float:
    """The lower counterpart of `linear_upper`, with the same source and clauses."""
    return 0.0 - linear_upper(samples, [-c for c in coefficients], delta=delta, method=method)


def counted_rows(sample: Sample) -> Sample:
    """A checked stratum on its own. Given their number, rows that met a condition are a sample."""
    require_sample(sample)
    return replace(sample, excluded=None, support=sample.support or None)
