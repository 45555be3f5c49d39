import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multinomial

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper
from bridgecontract.bounds.mean.confidence import mean_lower, mean_upper, sample_lower, sample_upper
from bridgecontract.bounds.mean.kl import kl_upper
from bridgecontract.bounds.mean.sample import Remainders
from bridgecontract.bounds.mean.summary import merge, sample_mean, summarize

METHODS = ["gaffke", "kl"]


def compositions(n):
    return np.array([(i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)])


def worst_miss(bound, values, weights, *, n):
    """The highest chance, over a grid of laws on three points, that the bound is below the mean."""
    outcomes, laws = compositions(n), compositions(40) / 40
    bounds = np.array([bound(counts) for counts in outcomes])
    means = laws @ (weights * values) / (laws @ weights)
    chances = multinomial.pmf(outcomes, n, np.maximum(laws, 1e-17)[:, None])
    return (chances * (bounds < means[:, None] - 1e-12)).sum(axis=1).max()


@pytest.mark.parametrize(
    ("values", "counts", "expected"),
    [
        ([0, 1], [95, 5], 0.102253378),
        ([0, 0.1, 1], [880, 100, 20], 0.038981737),
        ([0, 0.5, 1], [40, 1930, 30], 0.501192964),
        ([0, 0.25, 0.5], [10, 5, 5], 0.325582517),
    ],
)
def test_known_values(values, counts, expected):
    assert mean_upper(values, counts=counts) == pytest.approx(expected, abs=1e-9)
    assert mean_upper(np.repeat(values, counts)) == mean_upper(values, counts=counts)


@pytest.mark.parametrize(("events", "n"), [(0, 20), (20, 20), (5, 100), (40, 5 * 10**7)])
@pytest.mark.parametrize("delta", [0.05, 1e-13])
def test_two_values_give_clopper_pearson(events, n, delta):
    sample = summarize([0, 1], counts=[n - events, events], low=0, high=1)
    upper, lower = rate_upper(events, n=n, delta=delta), rate_lower(events, n=n, delta=delta)
    assert upper <= sample_upper(sample, delta=delta) <= upper + 1e-14
    assert sample_lower(sample, delta=delta) == pytest.approx(lower, abs=1e-14)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("support", [(0, 0.1, 1), (0, 0.5, 1), (0.2, 0.6, 0.9)])
def test_coverage_by_enumeration(support, method):
    values, ones = np.array(support, dtype=float), np.ones(3)
    assert (
        worst_miss(lambda c: mean_upper(values, counts=c, method=method), values, ones, n=15)
        <= 0.05
    )
    assert (
        worst_miss(lambda c: -mean_lower(values, counts=c, method=method), -values, ones, n=9)
        <= 0.05
    )


def test_coverage_needs_the_declared_upper_end():
    values = np.array([0, 0.1, 1])

    def with_observed_maximum(counts):
        seen = counts > 0
        return mean_upper(values[seen], counts=counts[seen], high=values[seen].max())

    assert worst_miss(with_observed_maximum, values, np.ones(3), n=15) > 0.5


@pytest.mark.parametrize("method", METHODS)
def test_weighted_coverage_by_enumeration(method):
    values, weights = np.array([0, 0.4, 1]), np.array([1.0, 3, 10])

    def weighted(counts):
        sample = summarize(values, counts=counts, low=0, high=1, weights=weights, weight_cap=10)
        return sample_upper(sample, delta=0.1, method=method)

    assert worst_miss(weighted, values, weights, n=12) <= 0.1
    # Control: treating a customer's rows as independent must miss too often.
    assert worst_miss(lambda c: mean_upper(values, counts=c * weights), values, weights, n=12) > 0.1


@pytest.mark.parametrize("method", METHODS)
def test_equal_weights_at_the_cap_change_nothing(method):
    plain = summarize([0, 0.3, 1], counts=[50, 20, 3], low=0, high=1)
    weighted = replace(plain, weights=np.full(3, 7.0), weight_cap=7.0)
    for bound in (sample_upper, sample_lower):
        expected = bound(plain, delta=0.05, method=method)
        assert bound(weighted, delta=0.05, method=method) == pytest.approx(expected, abs=1e-9)


def test_kl_method_is_the_classical_bound_on_the_range():
    expected = 10 * kl_upper(0.3, n=50, delta=0.05) - 2
    assert mean_upper([1] * 50, low=-2, high=8, method="kl") == pytest.approx(expected)


@given(
    st.lists(st.floats(-1, 2), min_size=1, max_size=30),
    st.floats(1e-12, 0.3),
    st.sampled_from(METHODS),
)
def test_bounds_are_ordered_and_monotone(rows, delta, method):
    sample = summarize(rows, low=-1, high=2)
    upper = sample_upper(sample, delta=delta, method=method)
    assert (
        -1 <= sample_lower(sample, delta=delta, method=method) <= sample_mean(sample) <= upper <= 2
    )
    assert sample_upper(sample, delta=delta / 2, method=method) >= upper
    raised = summarize([2, *rows[1:]], low=-1, high=2)
    assert sample_upper(raised, delta=delta, method=method) >= upper - 1e-8


LOSSES = {
    "squared": lambda rng, n: rng.normal(size=n) ** 2,
    "signed": lambda rng, n: rng.standard_t(3, n).clip(-50, 50),
    "spike near zero": lambda rng, n: 50 * rng.beta(0.05, 2, n),
    "far from zero": lambda rng, n: 49 + rng.random(n),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("n", "max_cells"), [(30, 8), (600, 10), (5000, 200)])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_rounded_summary_is_never_tighter_than_the_rows(loss, n, max_cells, weighted):
    rng = np.random.default_rng(n)
    rows, weights = LOSSES[loss](rng, n), rng.integers(0, 4, n) if weighted else None

    def summary(part, cells):
        chosen = None if weights is None else weights[part]
        low = -50 if loss == "signed" else 0
        return summarize(
            rows[part], low=low, high=50, max_cells=cells, weights=chosen, weight_cap=3
        )

    exact = summary(slice(None), n)
    upper, lower = sample_upper(exact, delta=0.05), sample_lower(exact, delta=0.05)
    parts = [summary(slice(start, None, 3), 2 * max_cells) for start in range(3)]
    for rounded in (summary(slice(None), max_cells), merge(parts, max_cells=max_cells)):
        assert sample_upper(rounded, delta=0.05) >= upper - 1e-8
        assert sample_lower(rounded, delta=0.05) <= lower + 1e-8


def test_a_summary_costs_little_of_the_slack():
    rows = np.random.default_rng(0).normal(size=50_000) ** 2
    exact, rounded = (summarize(rows, low=0, high=30, max_cells=m) for m in (rows.size, 2000))
    for bound in (sample_upper, sample_lower):
        slack = bound(exact, delta=0.05) - rows.mean()
        assert 1 <= (bound(rounded, delta=0.05) - rows.mean()) / slack <= 1.02
    # Control: without its remainders, the same summary is visibly looser.
    plain = sample_upper(replace(rounded, remainders=None), delta=0.05) - rows.mean()
    assert plain > 1.1 * (sample_upper(exact, delta=0.05) - rows.mean())


def test_each_side_needs_only_its_own_end():
    rows = [0.5, 3, 7, 1000]
    assert mean_lower(rows, high=math.inf) == mean_lower(rows, high=1000) > 0
    assert mean_upper(rows, low=-math.inf, high=1000) == mean_upper(rows, high=1000)
    assert mean_upper(rows, high=math.inf) == math.inf
    with pytest.raises(InputError, match="both ends"):
        mean_lower(rows, high=math.inf, method="kl")


@pytest.mark.parametrize("method", METHODS)
def test_no_rows_and_no_width(method):
    assert mean_upper([], low=-2, high=3, method=method) == 3
    assert mean_lower([1], counts=[0], low=-2, high=3, method=method) == -2
    assert mean_upper([4, 4], low=4, high=4, method=method) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"values": [0, 1, math.nan]}, "row 2"),
        ({"values": [0, 1.5]}, "row 1: 1.5 is outside"),
        ({"values": [0, 1], "counts": [3, -1]}, "counts at row 1"),
        ({"values": [0, 1], "counts": [3, 0.5]}, "whole"),
        ({"values": [0, 1], "counts": [3]}, "one count for each"),
        ({"values": [0, 1], "counts": [1e19, 1]}, "limit"),
        ({"values": [0], "high": math.nan}, "range"),
        ({"values": [0], "confidence": 95}, "confidence"),
        ({"values": [0], "method": "normal"}, "method"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        mean_upper(**arguments)


@pytest.mark.parametrize(
    "change",
    [
        {"high": 0.5},
        {"counts": np.array([5, -5])},
        {"weights": np.array([1.0, 2.0])},
        {"remainders": Remainders(total=5, squares=5, largest=0.1)},
        {"remainders": Remainders(total=0.5, squares=0, largest=0.1)},
    ],
)
def test_impossible_summaries_are_refused(change):
    sample = replace(summarize([0, 1], counts=[5, 5], low=0, high=1), **change)
    with pytest.raises(InputError, match="summary"):
        sample_upper(sample, delta=0.05)
