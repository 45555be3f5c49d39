from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bridgecontract as bc
from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.kl import kl_upper
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.bounds.strata.classical import _surprise_corners, _surprise_limits
from bridgecontract.bounds.strata.mixture import mixture_estimate, mixture_lower, mixture_upper
from tests.bounds.shift_oracles import binary, discrete, solved_mixture
from tests.bounds.strata.oracles import worst_miss

PRIOR = [(0.05, 0.3), (0.7, 0.95)]
GROUP_SHARES = [(0.3, 0.6), (0.2, 0.4), (0.1, 0.4)]
classical = partial(mixture_upper, betting=False)


def prior(least, greatest):
    return [(least, greatest), (1 - greatest, 1 - least)]


def test_pooling_beats_the_union_bound():
    classes = [binary(20, 100), binary(45, 900)]
    groups = [binary(25, 500), binary(30, 300), binary(40, 200)]
    assert mixture_estimate(classes, PRIOR) == pytest.approx(0.095)
    assert 0.095 < mixture_upper(classes, PRIOR, delta=0.05) < 0.133987 - 0.012
    assert mixture_estimate(groups, GROUP_SHARES) == pytest.approx(0.125)
    assert 0.125 < mixture_upper(groups, GROUP_SHARES, delta=0.05) < 0.172505 - 0.008


@pytest.mark.parametrize(
    ("sizes", "cost", "ends", "delta"),
    [((6, 40), 10, (0.02, 0.08), 0.05), ((17, 19), 1, (0.5, 0.5), 0.2), ((25, 3), 2, (0, 1), 0.6)],
)
def test_exact_coverage_under_binary_label_shift(sizes, cost, ends, delta):
    def miss(bound, upper=True, **options):
        def at(misses, alarms):
            samples = [binary(misses, sizes[0], cost), binary(alarms, sizes[1])]
            return bound(samples, prior(*ends), **options)

        def truth(missed, alarmed):
            return max(share * cost * missed + (1 - share) * alarmed for share in ends)

        return worst_miss(at, sizes, np.linspace(0, 1, 41), truth, upper=upper)

    assert delta / 2 < miss(mixture_upper, delta=delta) <= delta
    assert miss(mixture_lower, upper=False, delta=delta) <= delta
    assert miss(mixture_estimate) > delta


def test_coverage_under_label_shift_where_counts_are_nearly_continuous():
    rng, shares = np.random.default_rng(2), prior(0.1, 0.3)
    bounds = np.array(
        [
            mixture_upper([binary(a, 3000, 3), binary(b, 2000)], shares, delta=0.2)
            for a, b in rng.binomial([3000, 2000], [0.2, 0.3], size=(600, 2)).tolist()
        ]
    )
    missed = np.sum(bounds < solved_mixture([0.6, 0.3], shares))
    assert stats.binom.ppf(0.001, 600, 0.15) < missed <= stats.binom.isf(0.001, 600, 0.2)


def test_exact_coverage_of_three_groups():
    sizes, corners = (7, 5, 4), np.array([[6, 3, 1], [6, 2, 2], [5, 4, 1], [3, 4, 3], [3, 3, 4]])
    corners = np.vstack([corners, [4, 2, 4]]) / 10

    def miss(bound, upper=True, **options):
        def at(*events):
            return bound(list(map(binary, events, sizes)), GROUP_SHARES, **options)

        rates = np.linspace(0, 1, 11)
        return worst_miss(at, sizes, rates, lambda *means: max(corners @ means), upper=upper)

    assert miss(mixture_upper, delta=0.3) <= 0.3 < miss(mixture_estimate)
    assert miss(mixture_lower, upper=False, delta=0.3) <= 0.3


@pytest.mark.parametrize("count", [2, 3, 12])
def test_the_pooled_limits_spend_exactly_delta(count):
    alone, budget = _surprise_limits(count, 0.1)
    surprises = np.random.default_rng(count).exponential(size=(200_000, count))
    fails = (surprises.max(axis=1) > -np.log(alone)) | (surprises.sum(axis=1) > budget)
    assert fails.mean() == pytest.approx(0.1, abs=0.003)


@pytest.mark.parametrize("method", ["gaffke", "kl"])
@pytest.mark.parametrize("counts", [(0, 30, 0), (5, 90, 3), (0, 0, 1), (10**6, 10**8, 7)])
def test_the_corners_lie_above_a_stratums_bound(counts, method):
    sample = discrete([-1, 0, 1], counts)
    means, costs = _surprise_corners(
        sample, sample_upper(sample, delta=1e-9, method=method), method
    )
    surprises = np.geomspace(0.01, 20, 25)
    bounds = [sample_upper(sample, delta=np.exp(-e), method=method) for e in surprises]
    assert np.all(np.interp(surprises, costs, means) >= np.array(bounds) - 1e-12)


def test_the_pooled_bound_is_the_largest_mean_within_the_limits():
    samples = [discrete([-3, 0, 3], [20, 170, 10]), discrete([-1, 0, 1], [50, 700, 50])]
    alone, budget = _surprise_limits(2, 0.05)
    firsts = np.linspace(budget + np.log(alone), -np.log(alone), 15)
    uppers = [
        [sample_upper(s, delta=np.exp(-e)) for s, e in zip(samples, pair, strict=True)]
        for pair in zip(firsts, budget - firsts, strict=True)
    ]
    largest = np.max(np.array(uppers) @ np.array([[0.05, 0.3], [0.95, 0.7]]))
    assert largest <= classical(samples, PRIOR, delta=0.05) <= largest + 0.004


def test_exact_coverage_of_precision_under_label_shift():
    sizes, ends = (14, 20), (0.2, 0.5)

    def miss(bound, upper=True, **options):
        def at(hits, alarms):
            right = discrete([0], [hits], excluded=sizes[0] - hits)
            wrong = discrete([1], [alarms], excluded=sizes[1] - alarms)
            return bound([right, wrong], prior(*ends), **options) or 0.0

        def truth(hit, alarm):
            return max((1 - w) * alarm / (w * hit + (1 - w) * alarm) for w in ends)

        return worst_miss(at, sizes, np.linspace(0.02, 0.98, 25), truth, upper=upper)

    assert miss(mixture_upper, delta=0.2) <= 0.2 < miss(mixture_estimate)
    assert miss(mixture_lower, upper=False, delta=0.2) <= 0.2


def test_a_subgroup_mean_under_label_shift_is_bracketed_ever_more_closely():
    cells = np.array([[10, 5, 5, 80], [40, 8, 2, 50], [5, 20, 5, 70]])
    met = cells[:, :3].sum(axis=1)
    truth = solved_mixture(cells[:, :3] @ [0, 1, 4] / met, GROUP_SHARES, rates=met / 100)
    for factor, gap in [(10, 0.9), (10**6, 0.003)]:
        samples = [discrete([0, 1, 4], row[:3], excluded=int(row[3])) for row in cells * factor]
        lower = mixture_lower(samples, GROUP_SHARES, delta=0.05)
        assert mixture_estimate(samples, GROUP_SHARES) == pytest.approx(truth)
        assert lower < truth < mixture_upper(samples, GROUP_SHARES, delta=0.05) < lower + gap


def test_a_rate_within_one_class_ignores_label_shift():
    positives = replace(binary(20, 100), excluded=0)
    negatives = replace(binary(0, 0), support=(), excluded=900)
    for bound, plain in [(mixture_upper, sample_upper), (mixture_lower, sample_lower)]:
        assert bound([positives, negatives], PRIOR, delta=0.05) == plain(positives, delta=0.05)
    assert mixture_estimate([positives, negatives], PRIOR) == pytest.approx(0.2)


def test_known_and_empty_strata_cost_no_delta():
    plain = sample_upper(binary(20, 100), delta=0.05)
    known = mixture_upper([binary(20, 100), discrete([0], [900])], PRIOR, delta=0.05)
    empty = mixture_upper([binary(0, 0), binary(20, 100)], PRIOR, delta=0.05)
    assert (known, empty) == pytest.approx((0.3 * plain, 0.3 + 0.7 * plain))
    assert mixture_estimate([binary(0, 0), binary(20, 100)], PRIOR) is None


def test_weighted_strata_use_the_union_bound():
    sample = summarize([0, 1], low=0, high=1, counts=[80, 20], weights=[1, 2], weight_cap=2)
    expected = sample_upper(sample, delta=0.025)
    assert mixture_upper([sample] * 2, PRIOR, delta=0.05) == pytest.approx(expected)


def test_weights_under_a_condition_leave_the_mean_between_the_strata():
    good, bad, absent = (
        replace(summarize([0, 1], low=0, high=1, counts=counts, weights=[1, 0.5]), excluded=3)
        for counts in ([90, 10], [60, 40], [0, 9])
    )
    strata, shares = [good, bad, absent], [*PRIOR, (0, 0)]
    assert mixture_upper(strata, shares, delta=0.05) == sample_upper(bad, delta=0.05)
    assert mixture_lower(strata, shares, delta=0.05) == sample_lower(good, delta=0.05)
    assert mixture_estimate(strata, shares) == 0.25


def test_exact_coverage_of_four_groups():
    sizes, shares = (6, 4, 3, 3), [(0.2, 0.4)] * 4

    def miss(bound, **options):
        def at(*events):
            return bound(list(map(binary, events, sizes)), shares, **options)

        rates = np.linspace(0, 1, 7)
        return worst_miss(at, sizes, rates, lambda *means: 0.2 * (sum(means) + max(means)))

    assert miss(mixture_upper, delta=0.5) <= 0.5 < miss(mixture_estimate)


def test_coverage_of_many_unlike_binary_strata():
    rng, shares = np.random.default_rng(4), [(0.05, 0.12)] * 12
    rates, costs = rng.uniform(0.05, 0.6, 12), rng.uniform(1, 3, 12)
    sizes, truth = rng.integers(20, 400, 12).tolist(), solved_mixture(rates * costs, shares)
    draws = [list(map(binary, rng.binomial(sizes, rates), sizes, costs)) for _ in range(100)]
    assert sum(mixture_upper(samples, shares, delta=0.2) < truth for samples in draws) <= 20
    assert sum(mixture_estimate(samples, shares) < truth for samples in draws) > 20


def test_many_like_strata_give_the_chernoff_bound_of_one_binomial():
    samples, shares = [binary(500, 1000)] * 10, [(0.1, 0.1)] * 10
    expected = 0.5 + np.sqrt(np.log(2 / 0.05) / (2 * 10_000))
    assert classical(samples, shares, delta=0.05) == pytest.approx(expected, abs=1e-6)
    samples = [binary(20, 1000)] * 10
    exact = kl_upper(0.02, n=10_000, delta=0.025)
    assert exact < classical(samples, shares, delta=0.05) < exact + 0.0015


def test_a_thousand_strata_stay_close_to_their_worst_case():
    rng, shares = np.random.default_rng(3), [(0.0008, 0.0015)] * 1000
    rates = rng.uniform(0.1, 0.4, 1000)
    samples = [binary(events, 1000) for events in rng.binomial(1000, rates).tolist()]
    assert 1 < mixture_upper(samples, shares, delta=0.05) / solved_mixture(rates, shares) < 1.02


COUNTS = st.integers(0, 20) | st.integers(0, 10**6)
BINARY = st.builds(lambda a, b, cost: binary(a, a + b, cost), COUNTS, COUNTS, st.floats(0.1, 20))
SIGNED = st.builds(discrete, st.just([-1, 0, 1]), st.tuples(COUNTS, COUNTS, COUNTS))


@given(
    st.lists(BINARY | SIGNED, min_size=2, max_size=3) | st.lists(BINARY, min_size=4, max_size=10),
    st.floats(0, 1),
    st.floats(0, 1),
    st.none() | st.integers(0, 50),
    st.floats(1e-6, 0.9),
)
def test_loosening_never_improves(samples, first, second, excluded, delta):
    samples, even = [replace(s, excluded=excluded) for s in samples], 1 / len(samples)
    narrow, wide = (
        [(even * (1 - size), even + size * (1 - even))] * len(samples)
        for size in sorted([first, second])
    )
    upper = mixture_upper(samples, narrow, delta=delta)
    lower = mixture_lower(samples, narrow, delta=delta)
    assert lower <= upper or delta > 0.5  # Exact bounds cross below 50% confidence.
    assert upper <= mixture_upper(samples, wide, delta=delta)
    assert lower <= mixture_lower(samples, wide, delta=delta)
    assert upper <= mixture_upper(samples, narrow, delta=0.99 * delta)


@pytest.mark.parametrize("kinds", ["bb", "ss", "bsb", "bbbbb"])
def test_a_smaller_set_never_gives_a_looser_bound(kinds):
    """Shares typed as decimals, whose sums are off by a rounding error, down to a single point."""
    rng = np.random.default_rng(len(kinds))
    for _ in range(25):
        samples = [
            binary(*np.sort(rng.integers(1, 500, 2)).tolist())
            if kind == "b"
            else discrete([-3, 0, 3], rng.integers(0, 500, 3))
            for kind in kinds
        ]
        point = rng.multinomial(100, np.full(len(kinds), 1 / len(kinds))) / 100
        point[-1] = 1 - point[:-1].sum()
        bounds = [
            mixture_upper(samples, [(max(0, p - d), min(1, p + d)) for p in point], delta=0.05)
            for d in (0, 1e-16, 1e-12, 1e-6, 0.01, 0.3)
        ]
        assert np.all(np.diff(bounds) >= -1e-9)


@pytest.mark.parametrize("pooling", ["betting", None])
@pytest.mark.parametrize("rate", [0.16, 0.2, 0.24, 0.3, 0.33])
def test_one_positive_rate_is_never_looser_than_a_range_around_it(rate, pooling):
    """Stored evidence names no pooling, and its bound divides by the width of each share."""

    def bound(distance):
        contract = bc.certify_predictions(
            [0] * 4 + [1] * 4,
            [0, 0, 1, 1] * 2,
            comparator=[0, 1] * 4,
            counts=[950, 100, 80, 310, 80, 20, 35, 430],
            target=bc.Costs(false_positive=1, false_negative=3),
            shift=bc.LabelShift(positive_rate=(rate - distance, rate + distance)),
        )
        [measured] = contract.measurements
        stored = measured.replace(evidence=measured.evidence.replace(pooling=pooling))
        return contract.replace(measurements=[stored]).evaluate().bound

    assert bound(0) <= bound(0.01)


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ([(0.6, 0.7), (0.5, 0.6)], "least shares sum to 1.1"),
        ([(0.1, 0.2), (0.5, 0.6)], "greatest shares sum to 0.8"),
        ([(0.5, 0.4), (0.0, 1.0)], "stratum 0"),
        ([(0.0, 1.0), (float("nan"), 1.0)], "stratum 1"),
        ([(1.0, 1.0)], "one share interval per stratum"),
    ],
)
def test_impossible_shares_are_refused(shares, message):
    with pytest.raises(InputError, match=message):
        mixture_upper([binary(1, 10)] * 2, shares, delta=0.05)
