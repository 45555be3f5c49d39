import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import binom, hypergeom, kstwo

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.erm.deviation import (
    countable_class_deviation,
    finite_class_deviation,
    linear_class_deviation,
    vc_deviation,
)

UNIT = {"loss_width": 1.0, "delta": 0.05}
BOUNDS = [
    partial(finite_class_deviation, class_size=50),
    partial(countable_class_deviation, weight=0.01),
    partial(vc_deviation, vc_dimension=5),
    partial(linear_class_deviation, weight_norm=1, input_norm=2, lipschitz=1),
]


def miss_probability(radii: list[float], n: int) -> float:
    """The chance that any of several independent fair-coin losses strays beyond its radius."""
    errors = np.arange(n + 1)
    strays = np.abs(errors / n - 0.5) > np.array(radii)[:, None]
    return float(1 - np.prod(1 - strays @ binom.pmf(errors, n, 0.5)))


@pytest.mark.parametrize("n", [30, 200, 5000])
def test_a_finite_class_is_covered_as_a_whole(n: int) -> None:
    radius = partial(finite_class_deviation, n=n, **UNIT)
    assert miss_probability([radius(class_size=50)] * 50, n) <= 0.05
    assert miss_probability([radius(class_size=1)] * 50, n) > 0.05


def test_a_countable_class_is_covered_as_a_whole() -> None:
    radius = partial(countable_class_deviation, n=200, **UNIT)
    assert miss_probability([radius(weight=1 / (k * (k + 1))) for k in range(1, 500)], 200) <= 0.05
    assert miss_probability([radius(weight=1)] * 500, 200) > 0.05


def test_a_class_too_large_for_a_float() -> None:
    expected = math.sqrt((5001 * math.log(2) + math.log(20)) / 2e6)
    assert finite_class_deviation(n=10**6, class_size=2**5000, **UNIT) == pytest.approx(expected)


@pytest.mark.parametrize("n", [20, 200, 5000])
def test_vc_covers_thresholds(n: int) -> None:
    assert kstwo.sf(vc_deviation(n=n, vc_dimension=1, **UNIT), n) <= 0.05


def test_vc_covers_all_labelings_of_a_few_points() -> None:
    # Over all subsets of 200 equally likely points, the largest gap is the total variation.
    counts = np.random.default_rng(0).multinomial(5000, np.full(200, 1 / 200), size=1000)
    gaps = np.abs(counts / 5000 - 1 / 200).sum(axis=1) / 2
    assert gaps.max() <= vc_deviation(n=5000, vc_dimension=200, **UNIT)
    assert np.mean(gaps > vc_deviation(n=5000, vc_dimension=1, **UNIT)) > 0.5


@pytest.mark.parametrize(("n", "ghosts"), [(1, 1), (5, 5), (10, 40), (30, 300)])
def test_the_ghost_sample_step_of_the_vc_proof(n: int, ghosts: int) -> None:
    rows = n + ghosts
    variance = rows**2 / (4 * n * (ghosts - 0.5) * (rows - 0.5))
    drawn, ones = np.arange(n + 1), np.arange(rows + 1)[:, None]
    difference = (ones - drawn) / ghosts - drawn / n
    chances = hypergeom.pmf(drawn, rows, ones, n)
    ratios = [
        logsumexp(tilt * difference, b=chances, axis=1).max() / (tilt**2 * variance / 2)
        for tilt in (0.1, 1, 10, 100)
    ]
    assert 0.7 < max(ratios) <= 1


@pytest.mark.parametrize(("n", "dimension"), [(10**4, 3), (10**5, 30), (10**7, 1000)])
def test_vc_is_over_three_times_tighter_than_the_classical_bound(n: int, dimension: int) -> None:
    log_patterns = dimension * math.log(2 * math.e * n / dimension)
    classical = math.sqrt(8 * (log_patterns + math.log(4 / 0.05)) / n)
    assert 3 * vc_deviation(n=n, vc_dimension=dimension, **UNIT) < classical


@pytest.mark.parametrize("monotone", [False, True])
def test_the_intercept_deviates_when_the_inputs_are_zero(monotone: bool) -> None:
    # With |b| ≤ 1 and x = 0, hinge loss is 1 − y·b: the largest gap is that of the mean label.
    radius = linear_class_deviation(
        n=25, weight_norm=1, input_norm=0, lipschitz=1, loss_width=2, delta=0.05, monotone=monotone
    )
    assert miss_probability([radius / 2], 25) <= 0.05
    assert radius > 2 * math.sqrt(math.log(40) / 50)


@pytest.mark.parametrize("monotone", [False, True])
def test_a_linear_class_is_covered_in_many_dimensions(monotone: bool) -> None:
    # Inputs are the 500 unit vectors and labels are fair coins. Hinge loss is linear on this ball.
    rng = np.random.default_rng(0)
    counts = rng.multinomial(400, np.full(1000, 1 / 1000), size=300)
    sums = counts[:, :500] - counts[:, 500:]
    gaps = np.hypot(np.linalg.norm(sums, axis=1), sums.sum(axis=1)) / 400 / math.sqrt(2)
    radius = linear_class_deviation(
        n=400,
        weight_norm=1 / math.sqrt(2),
        input_norm=1,
        lipschitz=1,
        loss_width=2,
        delta=0.05,
        monotone=monotone,
    )
    assert gaps.max() <= radius == pytest.approx((1.5 if monotone else 2) / 20 + 0.135810, abs=1e-6)


@pytest.mark.parametrize("bound", BOUNDS)
@given(n=st.integers(1, 10**12), delta=st.floats(1e-300, 0.5))
def test_more_rows_or_less_confidence_never_hurt(bound, n: int, delta: float) -> None:
    radius = bound(n=n, loss_width=3, delta=delta)
    assert 0 < bound(n=2 * n, loss_width=3, delta=delta) <= radius <= 3
    assert bound(n=n, loss_width=3, delta=1.5 * delta) <= radius


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize(
    "bad", [{"n": 0}, {"n": 2.5}, {"n": math.inf}, {"loss_width": math.nan}, {"delta": 0}]
)
def test_bad_input_is_refused(bound, bad: dict[str, float]) -> None:
    with pytest.raises(InputError, match=next(iter(bad))):
        bound(**{"n": 100, **UNIT, **bad})
