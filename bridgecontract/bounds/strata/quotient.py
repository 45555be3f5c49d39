"""Confidence bounds on the ratio of the non-negative means of two strata."""

import math

import numpy as np
from scipy import special

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up, require_delta
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.sample import Method, Sample
from bridgecontract.bounds.mean.summary import negated
from bridgecontract.bounds.roots import last_safe
from bridgecontract.bounds.strata.binary import are_plain_binary, binary_pair_upper
from bridgecontract.bounds.strata.corners import corner_levels
from bridgecontract.bounds.strata.linear import counted_rows
from bridgecontract.bounds.strata.shares import ShareSet

LOG_RATIO_REACH = 30.0
LOG_RATIO_PRECISION = 1e-6


def quotient_upper(
    numerator: Sample, denominator: Sample, *, delta: float, method: Method = "gaffke"
) -> float:
    """Bound one stratum's mean over another's. It is infinite if the second may be 0.

    Claim: with probability at least 1 - delta, the ratio is at most the result.
    Source: `binary_quotient_upper` for two binary strata, and otherwise `corner_levels`.
    Checked: neither range reaches below 0; 0 < delta < 1.
    Assumed: the clauses of `linear_upper`.
    """
    require_delta(delta)
    top, bottom = pair = [non_negative(numerator), non_negative(denominator)]
    if are_plain_binary(pair):
        return binary_quotient_upper(top, bottom, delta=delta)
    return max(
        divided_up(
            sample_upper(top, delta=first, method=method),
            sample_lower(bottom, delta=second, method=method),
        )
        for first, second in corner_levels(pair, delta=delta)
    )


def binary_quotient_upper(top: Sample, bottom: Sample, *, delta: float, least: float = 0) -> float:
    """The bound for two binary strata, or `least` if that is larger.

    The true ratio r makes s·top - (1 - s)·bottom zero at the share s = 1/(1 + r). So if
    `binary_pair_upper` is negative over all shares up to s, then r is below (1 - s)/s. That bound
    grows with the set of shares, so a search spends no more delta.
    """
    minus = negated(bottom)

    def is_safe(log_ratio: float) -> bool:
        share = min(1.0, pad_up(float(special.expit(-log_ratio))))
        shares = ShareSet(np.array([0.0, 1 - share]), np.array([share, 1.0]))
        worst = binary_pair_upper(top, minus, shares, delta=delta)
        return pad_up(worst, scale=share * top.high + bottom.high) < 0

    if least and is_safe(math.log(least)):
        return pad_up(least)
    if not is_safe(LOG_RATIO_REACH):
        return math.inf
    ends = {"safe": LOG_RATIO_REACH, "unsafe": -LOG_RATIO_REACH}
    return max(least, pad_up(math.exp(last_safe(is_safe, **ends, precision=LOG_RATIO_PRECISION))))


def non_negative(sample: Sample) -> Sample:
    """The counted rows of a stratum, refused if a value could be negative."""
    require(
        sample.low >= 0,
        f"a ratio needs values that cannot be negative, but the range starts at {sample.low}. "
        "Claim a gap instead",
    )
    return counted_rows(sample)


def divided_up(top: float, bottom: float) -> float:
    """A quotient of non-negative numbers, rounded up. Nothing is known of one over 0."""
    return pad_up(top / bottom) if bottom > 0 else math.inf


def inverse_down(ratio: float) -> float:
    """One over a non-negative number, rounded down."""
    return max(0.0, pad_down(1 / ratio)) if ratio > 0 else math.inf
