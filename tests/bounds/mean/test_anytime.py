from dataclasses import replace

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bridgecontract.bounds.mean.anytime import CAPITALS, STAKES, anytime_lower, anytime_upper
from bridgecontract.bounds.mean.confidence import sample_upper
from bridgecontract.bounds.mean.padding import padded, padding_for
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.bounds.shift.anytime import anytime_ball_upper, anytime_mixture
from bridgecontract.bounds.shift.balls import KLBall, RatioBall, TotalVariationBall
from bridgecontract.bounds.shift.worst_case import Law, worst_mean


def coin(events, n):
    return Sample(np.array([0.0, 1.0]), np.array([n - events, events]), 0.0, 1.0, (0.0, 1.0))


def chance_of_ever_missing(bound, rate, rows):
    """Exactly, with a look after every row."""
    alive, missed = np.ones(1), 0
    for n in range(1, rows + 1):
        alive = np.convolve(alive, [1 - rate, rate])
        while missed < n and bound(coin(missed, n), delta=0.05) < rate:
            missed += 1
        alive[:missed] = 0
    return 1 - alive.sum()


@pytest.mark.parametrize("rate", [0.03, 0.5])
def test_it_covers_at_every_look_where_a_fixed_bound_does_not(rate):
    assert 0.005 < chance_of_ever_missing(anytime_upper, rate, 600) <= 0.05
    assert chance_of_ever_missing(sample_upper, rate, 600) > 0.1


def test_the_capital_at_the_bound_is_just_enough():
    assert CAPITALS.sum() <= 1 + 1e-15
    values, weights, counts = [0.1, 0.4, 2.0], [3.0, 1.0, 0.5], [700, 250, 50]
    sample = summarize(values, low=0, high=2, counts=counts, weights=weights, weight_cap=4)

    def capital(t):
        t, rows = mpmath.mpf(t), list(zip(values, weights, counts, strict=True))
        return sum(
            start * mpmath.fprod((1 + s * w * (t - x) / (4 * (2 - t))) ** k for x, w, k in rows)
            for s, start in zip(STAKES.tolist(), CAPITALS.tolist(), strict=True)
        )

    bound = anytime_upper(sample, delta=0.05)
    assert capital(bound - 1e-5) < 20 <= capital(bound)


@pytest.mark.parametrize("n", [100, 1000, 30_000])
@pytest.mark.parametrize("rate", [0, 0.001, 0.01, 0.05, 0.25, 0.5])
def test_the_slack_is_under_twice_that_of_a_fixed_sample(rate, n):
    events = round(rate * n)
    fixed = stats.beta.ppf(0.95, events + 1, n - events) - events / n
    assert 1 < (anytime_upper(coin(events, n), delta=0.05) - events / n) / fixed <= 1.9


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(20, 60), st.booleans())
def test_rounding_and_padding_never_tighten_it(seed, cells, weighted):
    random = np.random.default_rng(seed)
    values = random.beta(0.5, random.uniform(0.3, 5), 300)
    rows = {"weights": random.uniform(0.5, 3, 300), "weight_cap": 3} if weighted else {}
    exact = summarize(values, low=0, high=1, **rows)
    coarse = summarize(values, low=0, high=1, max_cells=cells, **rows)
    if weighted:
        levels = padding_for(exact.values, exact.weights, exact.counts, steps=4, weight_cap=3)
        coarse = padded(exact, levels)
    upper, lower = anytime_upper(exact, delta=0.05), anytime_lower(exact, delta=0.05)
    assert upper - 1e-5 <= anytime_upper(coarse, delta=0.05) < upper + 0.05
    assert anytime_lower(coarse, delta=0.05) <= lower + 1e-5


@pytest.mark.parametrize("ball", [TotalVariationBall(0.05), RatioBall(1.5), KLBall(0.05)])
@pytest.mark.parametrize("support", [None, (-1.0, 0.0, 1.0)])
@pytest.mark.parametrize("share", [1, 0.5])
def test_a_ball_tends_to_its_exact_worst_case_from_above(ball, support, share):
    law, n = Law(np.array([-1.0, 0, 1]), np.array([0.06, 0.9, 0.04])), 10**7
    sample = Sample(law.values, np.rint(law.masses * n).astype(int), -1.0, 1.0, support)
    sample = replace(sample, excluded=None if share == 1 else n)
    truth = worst_mean(law, ball, high=1, share=share)
    assert truth < anytime_ball_upper(sample, ball, delta=0.05) < truth + 0.003


def test_an_empty_stratum_pays_its_share_from_the_start():
    shares = [(1.0, 1.0), (0.0, 0.0)]
    early, late = (
        anytime_mixture([coin(10, 100), coin(0, n)], shares, delta=0.05) for n in (0, 50)
    )
    assert early == late == pytest.approx(anytime_upper(coin(10, 100), delta=0.025))
