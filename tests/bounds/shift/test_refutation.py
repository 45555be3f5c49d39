import numpy as np
import pytest
from scipy import stats

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.shift.balls import ChiSquareBall, KLBall, RatioBall, TotalVariationBall
from bridgecontract.bounds.shift.refutation import refute_ball, refute_mixture

# Deployment has 1.6 times the uniform density on the upper half, and 0.4 times on the lower half.
TRUE_RADII = [
    (TotalVariationBall, 0.3),
    (RatioBall, 1.6),
    (ChiSquareBall, 0.36),
    (KLBall, 0.8 * np.log(1.6) + 0.2 * np.log(0.4)),
]


def tilted(rng, n):
    return rng.random(n), (rng.random(n) + (rng.random(n) < 0.8)) / 2


@pytest.mark.parametrize(("kind", "radius"), TRUE_RADII)
def test_a_true_ball_stands_and_a_smaller_one_falls(kind, radius):
    rng = np.random.default_rng(0)
    results = [refute_ball(*tilted(rng, 500), kind(radius), confidence=0.9) for _ in range(60)]
    assert sum(result.refuted for result in results) <= 6
    result = refute_ball(*tilted(rng, 100_000), kind(0.85 * radius))
    assert result.refuted
    assert 0.85 * radius < result.least_radius <= radius


def test_a_lower_ratio_can_be_refuted_alone():
    scores = tilted(np.random.default_rng(1), 5000)
    assert refute_ball(*scores, RatioBall(9, lower=0.6)).refuted
    assert not refute_ball(*scores, RatioBall(9, lower=0.4)).refuted


def test_exact_level_on_decisions():
    n, counts = 25, np.arange(26)
    flags = [np.arange(n) < count for count in counts]
    refuted = np.array([[refute_ball(a, b, confidence=0.8).refuted for b in flags] for a in flags])
    chances = stats.binom.pmf(counts, n, np.linspace(0.05, 0.95, 19)[:, None])
    rates = chances @ refuted @ chances.T
    assert rates.diagonal().max() <= 0.2
    assert rates[3, 15] > 0.9


def test_a_rare_new_tail_refutes_a_ratio():
    rng = np.random.default_rng(2)
    deployment = np.append(rng.random(19_800), np.full(200, 2.0))
    assert refute_ball(rng.random(20_000), deployment, RatioBall(5)).refuted


def test_label_shift_is_refuted_only_outside_its_range():
    rng, shares = np.random.default_rng(3), {"bad": (0.1, 0.3), "good": (0.7, 0.9)}

    def result(rate, drift=0.0):
        labels, deployed = rng.random(4000) < 0.2, rng.random(4000) < rate
        scores = rng.normal(3 * labels), rng.normal(3 * deployed + drift)
        return refute_mixture(*scores, strata=np.where(labels, "bad", "good"), shares=shares)

    assert sum(result(rate).refuted for rate in [0.1, 0.3] * 15) <= 2
    assert result(0.2, drift=-0.5).refuted
    assert 0.05 < result(0.5).least_radius < 0.2


def test_a_stratum_without_rows_can_explain_its_own_share():
    shares = {0: (0.5, 1.0), 1: (0.0, 0.5)}
    results = [
        refute_mixture(np.zeros(999), np.arange(999) < moved, strata=[0] * 999, shares=shares)
        for moved in (499, 700)
    ]
    assert [result.refuted for result in results] == [False, True]


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="row 1"):
        refute_ball([0.1, np.nan], [0.2])
    with pytest.raises(InputError, match="need both"):
        refute_ball([0.1], [])
    with pytest.raises(InputError, match="'c' has no declared share"):
        refute_mixture([0.1, 0.2], [0.2], strata=["a", "c"], shares={"a": (1, 1)})
    with pytest.raises(InputError, match="one stratum per reference score"):
        refute_mixture([0.1, 0.2], [0.2], strata=["a"], shares={"a": (1, 1)})
