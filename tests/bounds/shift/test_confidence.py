import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.binomial import rate_upper
from bridgecontract.bounds.mean.confidence import sample_upper
from bridgecontract.bounds.mean.kl import kl_ball_upper
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.bounds.shift.balls import ChiSquareBall, KLBall, RatioBall, TotalVariationBall
from bridgecontract.bounds.shift.confidence import ball_estimate, ball_lower, ball_upper
from bridgecontract.bounds.shift.worst_case import Law, worst_mean
from tests.bounds.shift_oracles import BALLS, all_counts, binary, discrete, solved_worst, worst_miss

LOSS, REGRET = ([0, 0.5, 1], [700, 200, 100]), ([-1, 0, 1], [60, 900, 40])
LAWS = [(np.array(counts) + 0.2) / 8.6 for counts in all_counts(8, 3)]


@pytest.mark.parametrize(
    ("law", "ball", "population", "fixed_dual", "from_counts"),
    [
        (LOSS, BALLS[0], 0.25, 0.282123, 0.274875),
        (LOSS, BALLS[1], 0.4, 0.464246, 0.449750),
        (LOSS, BALLS[2], 0.304881, 0.344582, 0.335334),
        (LOSS, BALLS[3], 0.311784, 0.353313, 0.341694),
        (REGRET, BALLS[0], 0.08, 0.107032, 0.104073),
        (REGRET, BALLS[1], 0.08, 0.114065, 0.108145),
        (REGRET, BALLS[2], 0.079800, 0.149015, 0.108027),
        (REGRET, BALLS[3], 0.080279, 0.158500, 0.111396),
    ],
)
def test_no_looser_than_the_classical_methods(law, ball, population, fixed_dual, from_counts):
    assert ball_estimate(discrete(*law), ball) == pytest.approx(population, abs=1e-6)
    assert population < ball_upper(discrete(*law), ball, delta=0.05) <= from_counts + 5e-7
    assert population < ball_upper(discrete(*law, known=False), ball, delta=0.05) <= fixed_dual


def test_a_binary_loss_costs_one_clopper_pearson_bound():
    u = rate_upper(30, n=200, delta=0.05)
    expected = [u + 0.05, 2 * u, u + math.sqrt(0.1 * u * (1 - u)), kl_ball_upper(u, radius=0.05)]
    found = [ball_upper(binary(30, 200), ball, delta=0.05) for ball in BALLS[:4]]
    assert found == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("ball", BALLS, ids=str)
@pytest.mark.parametrize("known", [True, False])
def test_exact_coverage_of_a_signed_value(ball, known):
    values, outcomes = np.array([-1.0, 0.0, 2.0]), list(all_counts(14, 3))
    samples = [discrete(values, counts, known=known) for counts in outcomes]

    def miss(bound, upper=True):
        def truth(law):
            return worst_mean(Law(values, law), ball, high=2)

        return worst_miss(outcomes, list(map(bound, samples)), LAWS, truth, upper=upper)

    assert miss(lambda sample: ball_upper(sample, ball, delta=0.2)) <= 0.2
    assert miss(lambda sample: ball_lower(sample, ball, delta=0.2), upper=False) <= 0.2
    # Control: the worst case of the rows themselves is no bound.
    assert miss(lambda sample: ball_estimate(sample, ball)) > 0.4


@pytest.mark.parametrize("ball", BALLS, ids=str)
def test_exact_coverage_of_a_rate_under_a_condition(ball):
    outcomes = list(all_counts(20, 3))
    samples = [discrete([0, 1], counts[:2], excluded=counts[2]) for counts in outcomes]

    def miss(bound, upper=True):
        def truth(law):
            within = Law(np.array([0.0, 1.0]), law[:2] / law[:2].sum())
            return worst_mean(within, ball, high=1, share=law[:2].sum())

        return worst_miss(outcomes, list(map(bound, samples)), LAWS, truth, upper=upper)

    assert miss(lambda sample: ball_upper(sample, ball, delta=0.1)) <= 0.1
    assert miss(lambda sample: ball_lower(sample, ball, delta=0.1), upper=False) <= 0.1
    # Control: a ball around the condition's own rows is too small.
    assert miss(lambda sample: ball_upper(replace(sample, excluded=None), ball, delta=0.1)) > 0.1


@pytest.mark.parametrize("max_cells", [12, 2000])
def test_coverage_of_a_skewed_loss_rounded_to_a_grid_of_its_own(max_cells):
    rng = np.random.default_rng(1)
    values = np.sort(rng.exponential(size=5000) ** 1.5)
    law, high = Law(values, np.full(5000, 1 / 5000)), values[-1] + 1
    truths = np.array([worst_mean(law, ball, high=high) for ball in BALLS])
    upper_misses = lower_misses = estimate_misses = 0
    for _ in range(25):
        sample = summarize(rng.choice(values, 400), low=0, high=high, max_cells=max_cells)
        # One event covers all the balls.
        upper_misses += any([ball_upper(sample, ball, delta=0.1) for ball in BALLS] < truths)
        lower_misses += any([ball_lower(sample, ball, delta=0.1) for ball in BALLS] > truths)
        estimate_misses += any([ball_estimate(sample, ball) for ball in BALLS] < truths)
    assert max(upper_misses, lower_misses) <= 5 < estimate_misses


@pytest.mark.parametrize("ball", BALLS, ids=str)
def test_a_weighted_mean_is_bracketed_ever_more_closely(ball):
    values, weights, masses = [0, 0.5, 1, 0, 1, 0], [1, 2, 1, 4, 4, 0], [40, 20, 5, 20, 5, 10]
    truth = solved_worst(values, np.array(masses) / 100, ball, weights)
    for factor, gap in [(5, 0.35), (100_000, 0.005)]:
        counts = np.array(masses) * factor
        rows = summarize(values, low=0, high=1, counts=counts, weights=weights, weight_cap=4)
        sample = replace(rows, excluded=int(counts[-1]))
        lower, upper = ball_lower(sample, ball, delta=0.05), ball_upper(sample, ball, delta=0.05)
        assert ball_estimate(sample, ball) == pytest.approx(truth, abs=1e-5)
        assert lower < truth < upper < lower + gap


def test_exact_coverage_of_a_weighted_mean():
    values, weights, ball = [0, 1, 1], [3, 1, 3], RatioBall(1.2, lower=0.9)
    outcomes = list(all_counts(7, 3))
    samples = [
        summarize(values, low=0, high=1, counts=counts, weights=weights, weight_cap=3)
        for counts in outcomes
    ]

    def miss(bound, upper=True):
        def truth(law):
            return solved_worst(values, law, ball, weights)

        return worst_miss(outcomes, list(map(bound, samples)), LAWS[::3], truth, upper=upper)

    assert miss(lambda sample: ball_upper(sample, ball, delta=0.3)) <= 0.3
    assert miss(lambda sample: ball_lower(sample, ball, delta=0.3), upper=False) <= 0.3
    assert miss(lambda sample: ball_estimate(sample, ball)) > 0.5


FAMILIES = [
    TotalVariationBall,
    lambda size: RatioBall(1 + 5 * size),
    lambda size: RatioBall(1 + size, lower=1 - size),
    lambda size: ChiSquareBall(4 * size),
    lambda size: KLBall(2 * size),
]
SAMPLES = st.builds(
    lambda values, counts, known, excluded: discrete(
        sorted(values), counts[: len(values)], known=known, excluded=excluded
    ),
    st.sets(st.integers(-30, 30).map(lambda tenths: tenths / 10), min_size=1, max_size=4),
    st.lists(st.integers(0, 30) | st.integers(0, 10**7), min_size=4, max_size=4),
    st.booleans(),
    st.none() | st.integers(0, 100),
)
METHODS = st.sampled_from(["gaffke", "kl"])


@given(SAMPLES, st.sampled_from(FAMILIES), st.floats(0, 1), st.floats(0, 1), METHODS)
def test_loosening_never_improves(sample, family, first, second, method):
    small, large = family(min(first, second)), family(max(first, second))
    upper = ball_upper(sample, small, delta=0.1, method=method)
    lower = ball_lower(sample, small, delta=0.1, method=method)
    assert sample.low <= lower <= upper <= sample.high
    assert ball_upper(sample, large, delta=0.1, method=method) >= upper
    assert ball_lower(sample, large, delta=0.1, method=method) >= lower
    assert ball_upper(sample, small, delta=0.09, method=method) >= upper
    assert ball_lower(sample, small, delta=0.09, method=method) <= lower


@given(SAMPLES, st.sampled_from(FAMILIES), METHODS)
def test_radius_zero_gives_the_plain_bound(sample, family, method):
    plain = sample_upper(sample, delta=0.05, method=method)
    assert ball_upper(sample, family(0.0), delta=0.05, method=method) == plain


@given(
    st.lists(st.tuples(st.floats(-1, 1), st.floats(0, 1)), min_size=1, max_size=30),
    st.sampled_from(BALLS),
)
def test_raising_values_never_lowers_the_bound(rows, ball):
    values, rises = np.array(rows).T
    before, after = (
        ball_upper(summarize(side, low=-1, high=1, counts=[9] * len(rows)), ball, delta=0.05)
        for side in (values, np.minimum(values + rises, 1))
    )
    assert after >= before - 1e-8


@pytest.mark.parametrize("ball", BALLS, ids=str)
def test_no_rows_prove_nothing(ball):
    sample = discrete([-1, 2], [0, 0], excluded=50)
    assert ball_upper(sample, ball, delta=0.05) == 2
    assert ball_lower(sample, ball, delta=0.05) == -1
    assert ball_estimate(sample, ball) is None


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="finite range"):
        ball_upper(summarize([0, 1], low=-math.inf, high=2), BALLS[0], delta=0.05)
    with pytest.raises(InputError, match="failure probability"):
        ball_lower(binary(1, 5), BALLS[0], delta=math.nan)
