import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.erm.deviation import finite_class_deviation
from bridgecontract.bounds.erm.tolerance import (
    Guarantee,
    basic_inequality,
    erm_excess,
    erm_guarantee,
    markov_upper,
    mean_tolerance,
    parameter_distance,
    review_tolerance,
    sufficient_tolerance,
    tolerance_regime,
)

sizes = st.floats(0, 1e6, allow_subnormal=False)


def test_three_constants_under_squared_loss() -> None:
    constants = np.array([0, 0.5, 1])
    risk = 0.4 * (1 - constants) ** 2 + 0.6 * constants**2
    sample_risk = ((1 - constants) ** 2 + constants**2) / 2
    deviation, tolerance = np.abs(risk - sample_risk).max(), sample_risk[2] - sample_risk.min()
    assert (deviation, tolerance, risk[2] - risk.min()) == pytest.approx((0.1, 0.25, 0.35))
    assert erm_excess(deviation=deviation, tolerance=tolerance) == pytest.approx(0.45)


@pytest.mark.parametrize(("tolerance", "expected"), [(0.1, 0.1307303), (0.0001, 0.0308303)])
def test_the_tolerance_enters_once(tolerance: float, expected: float) -> None:
    deviation = 0.8 * math.sqrt(math.log(40) / 10_000)
    assert erm_excess(deviation=deviation, tolerance=tolerance) == pytest.approx(expected, abs=1e-7)


def test_the_bound_holds_on_random_classes_and_needs_both_deviations() -> None:
    risk, sample_risk = np.random.default_rng(0).random((2, 2000, 3))
    deviations = np.abs(risk - sample_risk).max(axis=1)
    tolerances = sample_risk[:, 0] - sample_risk.min(axis=1)
    truth = risk[:, 0] - risk.min(axis=1)
    bounds = [
        erm_excess(deviation=deviation, tolerance=tolerance)
        for deviation, tolerance in zip(deviations, tolerances, strict=True)
    ]
    assert (truth <= bounds).all()
    assert (truth > deviations + tolerances).any()


@given(sizes, sizes)
def test_rounding_is_outward(deviation: float, tolerance: float) -> None:
    exact = 2 * Fraction(deviation) + Fraction(tolerance)
    assert erm_excess(deviation=deviation, tolerance=tolerance) >= exact


def test_a_summed_tolerance_is_divided_by_the_rows() -> None:
    assert mean_tolerance(6, n=300) == pytest.approx(0.02)


def test_two_codebooks_on_bernoulli_data() -> None:
    # The two losses add up to 1 on every row, so they stray together and count as one member.
    delta = 2 * math.exp(-4.5)
    deviation = finite_class_deviation(n=100, class_size=1, loss_width=1, delta=delta)
    result = erm_guarantee(
        deviation=Guarantee(value=deviation, delta=delta), tolerance=Guarantee(value=0.05)
    )
    assert (result.value, result.delta) == pytest.approx((0.35, 0.02222), abs=1e-5)
    assert 2 * binom.cdf(34, 100, 0.5) <= result.delta


def test_failure_probabilities_add() -> None:
    result = erm_guarantee(
        deviation=Guarantee(value=0.1, delta=0.03), tolerance=Guarantee(value=0.05, delta=0.02)
    )
    assert (result.value, result.delta, result.in_expectation) == (pytest.approx(0.25), 0.05, False)


@pytest.mark.parametrize("both", [True, False])
def test_an_expected_tolerance_gives_an_expected_excess(both: bool) -> None:
    result = erm_guarantee(
        deviation=Guarantee(value=0.1, in_expectation=both),
        tolerance=Guarantee(value=0.01, in_expectation=True),
    )
    assert (result.value, result.in_expectation) == (pytest.approx(0.21), True)


def test_an_expectation_does_not_mix_with_a_bound_that_can_fail() -> None:
    with pytest.raises(InputError, match="markov_upper"):
        erm_guarantee(
            deviation=Guarantee(value=0.1, delta=0.05),
            tolerance=Guarantee(value=0.01, in_expectation=True),
        )


def test_markov_needs_the_true_floor() -> None:
    # A gap of 0.1 with probability 0.1, else 0. Then a regret of ±0.5, positive with chance 0.51.
    assert markov_upper(0.01, floor=0, delta=0.05) == pytest.approx(0.2)
    assert markov_upper(0.01, floor=-0.5, delta=0.05) == pytest.approx(9.7)


def test_the_basic_inequality() -> None:
    bound = basic_inequality(comparator_penalty=0.08, returned_penalty=0.02, tolerance=0.02)
    assert 0.16 - 0.12 <= bound == pytest.approx(0.08)


def test_parameter_distance_is_attained_by_a_parabola() -> None:
    distance = parameter_distance(tolerance=0.05, curvature=2)
    assert distance == pytest.approx(0.2236, abs=1e-4)
    assert Fraction(distance) ** 2 >= 0.05


@pytest.mark.parametrize(
    ("decay", "total", "regime"), [(0.5, 0.33162, "negligible"), (1.0, 0.06162, "dominant")]
)
def test_a_tolerance_is_judged_against_the_statistical_term(
    decay: float, total: float, regime: str
) -> None:
    def review(n: int):
        return review_tolerance(tolerance=n**-0.75, statistical=3 / n**decay)

    assert review(100).total == pytest.approx(total, abs=1e-5)
    assert review(10**6).regime == regime
    assert tolerance_regime(tolerance_decay=0.75, statistical_decay=decay) == regime


def test_a_tolerance_of_the_same_order_is_comparable() -> None:
    review = review_tolerance(tolerance=0.05, statistical=0.1)
    assert (review.regime, review.negligible_up_to) == ("comparable", pytest.approx(0.01))
    assert tolerance_regime(tolerance_decay=0.5, statistical_decay=0.5) == "comparable"


@given(sizes, sizes)
def test_a_sufficient_tolerance_meets_the_limit(deviation: float, limit: float) -> None:
    tolerance = sufficient_tolerance(deviation=deviation, limit=limit)
    if tolerance is None:
        assert erm_excess(deviation=deviation, tolerance=0) > limit
    else:
        assert limit * (1 - 1e-12) <= erm_excess(deviation=deviation, tolerance=tolerance) <= limit


@pytest.mark.parametrize(
    "call",
    [
        lambda: erm_excess(deviation=math.nan, tolerance=0),
        lambda: erm_excess(deviation=0, tolerance=-0.1),
        lambda: erm_excess(deviation=math.inf, tolerance=0),
        lambda: parameter_distance(tolerance=0.05, curvature=0),
        lambda: markov_upper(0.1, floor=0.2, delta=0.05),
        lambda: markov_upper(0.1, floor=-math.inf, delta=0.05),
        lambda: mean_tolerance(6, n=0),
        lambda: Guarantee(value=0.1, delta=0.05, in_expectation=True),
        lambda: erm_guarantee(
            deviation=Guarantee(value=0.1, delta=0.5), tolerance=Guarantee(value=0.1, delta=0.5)
        ),
    ],
)
def test_bad_input_is_refused(call) -> None:
    with pytest.raises(InputError):
        call()
