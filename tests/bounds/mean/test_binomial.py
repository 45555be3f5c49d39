import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper


@mpmath.workdps(250)
def at_most(events, n, rate):
    rate = mpmath.mpf(rate)
    return sum(math.comb(n, k) * rate**k * (1 - rate) ** (n - k) for k in range(events + 1))


@pytest.mark.parametrize(
    ("events", "n", "delta", "expected"),
    [
        (0, 20, 0.05, 0.139108),
        (20, 20, 0.05, 1),
        (0, 58, 0.05, 0.050339),
        (0, 59, 0.05, 0.049508),
        (5, 100, 0.1, 0.090771),
        (5, 100, 0.01, 0.125852),
        (40, 5 * 10**7, 1e-13, 2.139548e-6),
        (0, 0, 0.05, 1),
    ],
)
def test_known_values(events, n, delta, expected):
    assert rate_upper(events, n=n, delta=delta) == pytest.approx(expected, rel=1e-5)


def test_huge_counts_match_the_normal_limit():
    slack = rate_upper(1.5e8, n=3e8, delta=0.05) - 0.5
    assert slack == pytest.approx(1.6448536 * 0.5 / math.sqrt(3e8), rel=1e-4)


@given(st.integers(1, 40), st.integers(0, 15), st.sampled_from([0.9, 0.05, 1e-13, 1e-100]))
def test_exact_tails_are_just_below_delta(events, decades, delta):
    n = events + 10**decades
    upper, lower = rate_upper(events, n=n, delta=delta), rate_lower(events, n=n, delta=delta)
    assert at_most(events, n, upper) <= delta < at_most(events, n, upper * (1 - 1e-7))
    with mpmath.workdps(250):
        assert 1 - at_most(events - 1, n, lower) <= delta
        assert 1 - at_most(events - 1, n, lower * (1 + 1e-7)) > delta


def test_coverage_by_enumeration():
    n, rates = 60, np.linspace(0.001, 0.999, 500)[:, None]
    chances = binom.pmf(np.arange(n + 1), n, rates)
    upper = np.array([rate_upper(k, n=n, delta=0.05) for k in range(n + 1)])
    lower = np.array([rate_lower(k, n=n, delta=0.05) for k in range(n + 1)])
    assert (chances * (upper < rates)).sum(axis=1).max() <= 0.05
    assert (chances * (lower > rates)).sum(axis=1).max() <= 0.05
    # Control: the bound for one event fewer must miss too often.
    assert (chances * (np.append(0, upper[:-1]) < rates)).sum(axis=1).max() > 0.05


@pytest.mark.parametrize(("events", "n"), [(6, 5), (-1, 5), (math.nan, 5), (1, math.inf)])
def test_impossible_counts_are_refused(events, n):
    with pytest.raises(InputError, match="events"):
        rate_upper(events, n=n, delta=0.05)
