from dataclasses import replace

import mpmath
import numpy as np
import pytest
from scipy import stats

from bridgecontract.bounds.mean.sample import Remainders
from bridgecontract.bounds.mean.shortfall import shortfall_upper
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.bounds.shift.balls import RatioBall
from bridgecontract.bounds.shift.confidence import ball_estimate, ball_upper
from bridgecontract.bounds.shift.tangents import ratio_upper
from bridgecontract.bounds.shift.worst_case import Law, worst_mean


@pytest.mark.parametrize("delta", [0.3, 0.05, 1e-6])
@pytest.mark.parametrize(
    ("top", "rest"), [(1, 5), (1, 10**6), (4.5, 300), (500, 500), (10**8, 10**9)]
)
def test_the_shortfall_of_two_values_is_that_of_a_beta_law(top, rest, delta):
    law = stats.beta(float(top), float(rest))
    cut = law.isf(delta)
    with mpmath.workdps(40):  # SciPy 1.15's tail is off in the ninth digit at the largest counts.
        scale = mpmath.beta(top, rest)
        beyond = mpmath.quad(
            lambda x: (x - cut) * x ** (top - 1) * (1 - x) ** (rest - 1) / scale,
            np.linspace(cut, min(1, cut + 40 * law.std()), 9).tolist(),
        )
    exact = cut + float(beyond) / delta
    [bound] = shortfall_upper(np.array([[0.0, 1.0]]), np.array([rest, top], float), delta=delta)
    assert exact <= bound <= exact + 0.06 * (exact - law.mean())


def test_the_shortfall_of_many_values_matches_simulation():
    rng = np.random.default_rng(0)
    values, counts = rng.uniform(size=(3, 6)) ** 3, np.array([0.4, 30, 7, 1, 100, 2.5])
    averages = np.sort(rng.dirichlet(counts, 200_000) @ values.T, axis=0)
    simulated, mean = averages[-10_000:].mean(axis=0), averages.mean(axis=0)
    bounds = shortfall_upper(values, counts, delta=0.05)
    assert (bounds - mean) / (simulated - mean) == pytest.approx(1.01, abs=0.025)


@pytest.mark.parametrize("ball", [RatioBall(2), RatioBall(3, 0.6)])
def test_exact_coverage_where_the_quantile_sits_at_a_gap(ball):
    n, delta = 150, 0.2
    samples = [summarize([0.2, 0.7], low=0, high=1, counts=[n - k, k]) for k in range(n + 1)]
    bounds = np.array([ratio_upper(sample, ball, delta=delta) for sample in samples])
    estimates = np.array([ball_estimate(sample, ball) for sample in samples])

    def worst_miss(claimed):
        return max(
            stats.binom.pmf(np.arange(n + 1), n, rate)[claimed < truth - 1e-12].sum()
            for rate in np.linspace(0.01, 0.99, 99)
            for truth in [
                worst_mean(Law(np.array([0.2, 0.7]), np.array([1 - rate, rate])), ball, high=1)
            ]
        )

    assert worst_miss(bounds) <= delta < worst_miss(estimates + (bounds - estimates) / 10)


@pytest.mark.parametrize("max_cells", [12, 2000])
def test_coverage_of_a_rounded_continuous_loss(max_cells):
    rng, ball, delta = np.random.default_rng(0), RatioBall(2), 0.2
    law = stats.beta(2, 5)
    truth = 2 * law.mean() * stats.beta(3, 5).sf(law.median())
    samples = [
        summarize(rng.beta(2, 5, 1000), low=0, high=1, max_cells=max_cells) for _ in range(150)
    ]
    slacks = np.array([ball_upper(sample, ball, delta=delta) for sample in samples]) - truth
    assert (slacks < 0).mean() <= delta < (slacks < slacks.mean()).mean()


def test_the_slack_is_half_that_of_the_band():
    sample = summarize(np.random.default_rng(0).beta(2, 5, 5000), low=0, high=1)
    ball = RatioBall(2)
    ours, band = (ball_upper(sample, ball, delta=0.05, all_balls=each) for each in (False, True))
    estimate = ball_estimate(sample, ball)
    assert ours - estimate <= 0.5 * (band - estimate)


@pytest.mark.parametrize("lower", [0, 0.5])
@pytest.mark.parametrize("seed", range(4))
def test_the_bound_rises_with_the_ratio_across_gaps_and_shared_values(seed, lower):
    rng = np.random.default_rng(seed)
    values = np.append(rng.choice(rng.uniform(-1, 1, 3), 1200), rng.uniform(-1, 1, 10**seed))
    sample = summarize(values, low=-1, high=1, max_cells=100)
    ratios = 1 + np.geomspace(1e-9, 1e4, 150)
    bounds = [ball_upper(sample, RatioBall(ratio, lower), delta=0.05) for ratio in ratios]
    assert (np.diff(bounds) >= 0).all()
    exact = summarize(values, low=-1, high=1)
    assert all(
        bound >= ball_estimate(exact, RatioBall(ratio, lower))
        for bound, ratio in zip(bounds, ratios, strict=True)
    )


def test_a_constant_loss_and_a_group_are_bounded():
    constant = summarize(np.full(2000, 0.3), low=0, high=1)
    assert 0.3 < ball_upper(constant, RatioBall(2), delta=0.05) < 0.304
    near_top = summarize(np.linspace(0.9991, 0.9999, 2000), low=0, high=1)
    at_top = replace(near_top, values=np.ones(2000), remainders=Remainders(1.0, 0.0007, 0.001))
    assert ball_upper(at_top, RatioBall(2), delta=0.05) >= 0.9997
    group = replace(constant, excluded=10)
    assert ball_upper(group, RatioBall(2), delta=0.05) == ball_upper(
        group, RatioBall(2), delta=0.05, all_balls=True
    )
