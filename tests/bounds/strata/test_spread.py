from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.summary import sample_mean, summarize
from bridgecontract.bounds.mean.withheld import with_worst
from bridgecontract.bounds.strata.corners import corner_levels
from bridgecontract.bounds.strata.linear import linear_lower, linear_upper
from bridgecontract.bounds.strata.quotient import quotient_upper
from bridgecontract.bounds.strata.spread import gap_lower, gap_upper, ratio_lower, ratio_upper
from tests.bounds.shift_oracles import binary, discrete
from tests.bounds.strata.oracles import unlabeled, worst_miss

RATES = np.linspace(0.01, 0.99, 15)
Z = stats.norm.isf(0.05)


def gap(*means):
    return max(means) - min(means)


def ratio(*means):
    return min(means) / max(means)


@pytest.mark.parametrize(
    ("stratum", "sizes"), [(binary, (3, 7)), (unlabeled, (5, 12)), (unlabeled, (2, 3, 4))]
)
@pytest.mark.parametrize(
    ("bound", "truth", "upper"),
    [
        (gap_upper, gap, True),
        (gap_lower, gap, False),
        (ratio_lower, ratio, False),
        (ratio_upper, ratio, True),
    ],
)
def test_exact_coverage(stratum, sizes, bound, truth, upper):
    def miss(function):
        def at(*events):
            return function(list(map(stratum, events, sizes)))

        return worst_miss(at, sizes, RATES[:: len(sizes) - 1], truth, upper=upper)

    assert miss(lambda groups: bound(groups, delta=0.3)) <= 0.3
    assert miss(lambda groups: truth(*(sample_mean(group) + 1e-9 for group in groups))) > 0.3


@pytest.mark.parametrize("delta", [1e-4, 0.05, 0.5])
def test_the_corners_leave_out_delta_of_the_square(delta):
    first, second = np.array(corner_levels([binary(1, 2)] * 2, delta=delta)).T
    edges = np.unique([0, 1, *first, *second])
    middles, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    kept = ((middles[:, None, None] > first) & (middles[None, :, None] > second)).any(axis=2)
    assert 0.999 * delta < widths @ ~kept @ widths <= delta


@pytest.mark.parametrize(("stratum", "most"), [(binary, 1.15), (unlabeled, 1.3)])
def test_two_groups_are_close_to_the_normal_interval(stratum, most):
    groups = [stratum(600, 2000), stratum(300, 1500)]
    error = np.sqrt(0.3 * 0.7 / 2000 + 0.2 * 0.8 / 1500)
    assert 1 < (gap_upper(groups, delta=0.05) - 0.1) / (Z * error) < most
    assert 1 < (0.1 - linear_lower(groups, [1, -1], delta=0.05)) / (Z * error) < most
    assert 0.1 - 1.3 * most * Z * error < gap_lower(groups, delta=0.05) < 0.1 - Z * error
    relative = Z * np.sqrt(0.7 / 600 + 0.8 / 300)
    assert 1 < np.log(2 / 3 / ratio_lower(groups, delta=0.05)) / relative < most
    assert 1 < np.log(quotient_upper(*groups, delta=0.05) / 1.5) / relative < most
    assert 1 < np.log(1.5 * quotient_upper(*groups[::-1], delta=0.05)) / relative < most
    assert 1 < np.log(ratio_upper(groups, delta=0.05) * 1.5) / relative < 1.3 * most


@pytest.mark.parametrize(("stratum", "count"), [(binary, 3), (unlabeled, 8)])
def test_pruning_finds_the_worst_pair(stratum, count):
    rng = np.random.default_rng(count)
    sizes = rng.integers(20, 400, count).tolist()
    groups = list(map(stratum, rng.binomial(sizes, 0.4).tolist(), sizes))
    pairs = list(permutations(groups, 2))
    widest = max(linear_upper(pair, [1, -1], delta=0.05) for pair in pairs)
    least = 1 / max(quotient_upper(*pair, delta=0.05) for pair in pairs)
    assert gap_upper(groups, delta=0.05) == pytest.approx(widest)
    assert ratio_lower(groups, delta=0.05) == pytest.approx(least, rel=1e-5)


def test_a_thousand_groups_are_bracketed():
    rates = np.linspace(0.2, 0.5, 1000)
    groups = [binary(k, 10**5) for k in np.random.default_rng(0).binomial(10**5, rates).tolist()]
    assert 0.28 < gap_lower(groups, delta=0.05) < 0.3 < gap_upper(groups, delta=0.05) < 0.312
    assert 0.385 < ratio_lower(groups, delta=0.05) < 0.4 < ratio_upper(groups, delta=0.05) < 0.43


def test_a_group_without_rows_may_have_any_mean():
    groups = [binary(30, 100), binary(40, 100), replace(binary(0, 0), excluded=50)]
    assert gap_upper(groups, delta=0.05) > 0.7
    assert (ratio_lower(groups, delta=0.05), ratio_upper(groups, delta=0.05)) == (0, 1)
    assert gap_lower(groups, delta=0.05) == 0
    assert linear_upper(groups, [0, 0, 2], delta=0.05) == pytest.approx(2)


def test_no_events_give_no_ratio():
    groups = [binary(0, 100), binary(0, 100)]
    assert (ratio_lower(groups, delta=0.05), quotient_upper(*groups, delta=0.05)) == (0, np.inf)


def test_one_group_has_no_spread():
    bounds = (gap_upper, gap_lower, ratio_lower, ratio_upper)
    assert [bound([binary(3, 10)], delta=0.05) for bound in bounds] == [0, 0, 1, 1]


def test_excluded_rows_play_no_part():
    groups = [binary(30, 100), binary(10, 100)]
    rates = [replace(group, excluded=500) for group in groups]
    assert linear_upper(rates, [2, -1], delta=0.05) == linear_upper(groups, [2, -1], delta=0.05)


def test_weighted_groups_split_delta():
    high, low = (
        summarize([0, 1], low=0, high=1, counts=counts, weights=[1, 2], weight_cap=2)
        for counts in ([50, 50], [80, 20])
    )
    cap, floor = sample_upper(high, delta=0.025), sample_lower(low, delta=0.025)
    assert gap_upper([low, high], delta=0.05) == pytest.approx(cap - floor)
    assert linear_upper([low, high], [-1, 1], delta=0.05) == pytest.approx(cap - floor)
    assert ratio_lower([low, high], delta=0.05) == pytest.approx(floor / cap)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ratio_lower([discrete([-1, 1], [5, 5])] * 2, delta=0.05), "cannot be negative"),
        (lambda: gap_upper([with_worst(binary(1, 5), 2, "upper")], delta=0.05), "both sides"),
        (lambda: gap_upper([], delta=0.05), "at least one group"),
        (lambda: linear_upper([binary(1, 5)], [np.nan], delta=0.05), "finite coefficient"),
        (lambda: linear_upper([binary(1, 5)], [1, 1], delta=0.05), "each of 1 strata"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
