import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.kl import kl_ball_upper, kl_divergence, kl_lower, kl_upper


@mpmath.workdps(400)
def exact_kl(p, q):
    p, q = mpmath.mpf(p), mpmath.mpf(q)
    return sum(a * mpmath.log(a / b) if b else mpmath.inf for a, b in ((p, q), (1 - p, 1 - q)) if a)


@given(st.floats(0, 1), st.integers(1, 10**15), st.floats(1e-100, 0.99))
def test_bounds_lie_just_outside_the_exact_roots(mean, n, delta):
    radius = -math.log(delta) / n
    upper, lower = kl_upper(mean, n=n, delta=delta), kl_lower(mean, n=n, delta=delta)
    assert lower <= mean <= upper
    assert upper == 1 or exact_kl(mean, upper) >= radius
    assert lower == 0 or exact_kl(mean, lower) >= radius
    assert exact_kl(mean, max(mean, upper * (1 - 1e-12))) <= radius
    assert exact_kl(mean, min(mean, lower * (1 + 1e-11) + 1e-300)) <= radius


@given(st.floats(1e-100, 1), st.floats(1e-15, 50))
def test_ball_edge_lies_just_outside_the_exact_one(center, radius):
    edge = kl_ball_upper(center, radius=radius)
    assert edge == 1 or exact_kl(edge, center) >= radius
    assert exact_kl(max(center, edge * (1 - 1e-12)), center) <= radius


def test_coverage_by_enumeration():
    n, rate = 100, 0.02
    chances = binom.pmf(np.arange(n + 1), n, rate)
    bounds = np.array([kl_upper(k / n, n=n, delta=0.05) for k in range(n + 1)])
    assert chances[bounds < rate].sum() <= 0.05
    # Control: with the arguments of kl swapped, no errors give a bound of 0.
    swapped = np.array([kl_ball_upper(k / n, radius=math.log(20) / n) for k in range(n + 1)])
    assert chances[swapped < rate].sum() > 0.1


def test_edges():
    assert (kl_lower(0.3, n=0, delta=0.05), kl_upper(0.3, n=0, delta=0.05)) == (0, 1)
    assert kl_divergence(0.5, 0) == kl_divergence(0.5, 1) == math.inf
    assert kl_divergence(0, 0) == kl_divergence(1, 1) == 0
    assert kl_ball_upper(0.2, radius=0) == 0.2


@pytest.mark.parametrize(("mean", "n", "delta"), [(math.nan, 5, 0.1), (0.5, -1, 0.1), (0.5, 5, 0)])
def test_bad_input_is_refused(mean, n, delta):
    with pytest.raises(InputError):
        kl_upper(mean, n=n, delta=delta)
