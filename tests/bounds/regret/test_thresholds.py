import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bridgecontract.bounds import mean_upper
from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.bounds.regret.bands import MAX_BANDS, edges_to_keep, merged
from bridgecontract.bounds.regret.thresholds import (
    Flank,
    saving_on_rows,
    threshold_regret_lower,
    threshold_regret_upper,
)

SAVINGS = np.array([-1.0, 4.0])


def flank_of(counts, *, tied=True, savings=SAVINGS):
    counts = np.array(counts, np.int64).reshape(-1, 2)
    return Flank(counts, np.full(len(counts), tied), savings)


def row_by_row(labels, savings=SAVINGS):
    return flank_of(np.eye(2)[labels], savings=savings)


def test_exact_coverage_over_two_scores():
    n, delta = 14, 0.2
    samples = np.array([(*c, n - sum(c)) for c in itertools.product(range(n + 1), repeat=3)])
    samples = samples[samples[:, 3] >= 0]
    flanks = [[flank_of(each)] for each in samples]
    upper = np.array([threshold_regret_upper(each, delta=delta) for each in flanks])
    lower = np.array([threshold_regret_lower(each, delta=delta) for each in flanks])
    on_rows, worst = np.array([saving_on_rows(each) for each in flanks]), np.zeros(3)
    for law in np.random.default_rng(0).dirichlet(np.full(4, 0.7), 200):
        truth = max(0, np.cumsum(law.reshape(2, 2) @ SAVINGS).max())
        misses = np.array([upper < truth, lower > truth, on_rows < truth])
        worst = np.maximum(worst, misses @ stats.multinomial.pmf(samples, n, law))
    assert worst[:2].max() <= delta < worst[2]
    assert worst[0] > delta / 2
    assert lower.max() > 0.5


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(0, 1), min_size=1, max_size=40),
    st.sets(st.integers(0, 40)),
    st.sampled_from([(-1, 4), (2, -3), (1, 2), (0, 1), (-1, -1)]),
)
def test_any_bands_cover_the_bound_of_every_threshold(labels, cuts, savings):
    savings, n = np.array(savings, float), len(labels)
    fine, saved = row_by_row(labels, savings), savings[labels]
    ends = {"low": min(0, *savings), "high": max(1e-300, *savings)}
    each = max(mean_upper(saved * (np.arange(n) < k), **ends) for k in range(n + 1))
    banded = merged(fine, np.array(sorted({0, n} | {cut for cut in cuts if cut < n})))
    assert threshold_regret_upper([fine], delta=0.05) == pytest.approx(max(0, each), abs=1e-7)
    assert threshold_regret_upper([banded], delta=0.05) >= each - 1e-7
    assert threshold_regret_lower([banded], delta=0.3) <= threshold_regret_lower([fine], delta=0.3)


def test_the_lower_bound_pays_for_searching_among_thresholds():
    rng, delta = np.random.default_rng(0), 0.2
    flanks = [row_by_row(1 * (rng.random(500) < 0.2)) for _ in range(200)]  # No threshold saves.
    proved = [threshold_regret_lower([each], delta=delta) > 0 for each in flanks]
    tails = (stats.binom.sf(each.within[:, 1] - 1, each.rows_within, 0.2) for each in flanks)
    assert np.mean(proved) <= delta < np.mean([each.min() < delta for each in tails])


@pytest.mark.parametrize("n", [300, 20_000])
def test_stored_bands_are_few_and_crowded_and_cost_little(n):
    fine = row_by_row(1 * (np.random.default_rng(n).random(n) < np.linspace(0.5, 0, n)))
    kept = merged(fine, edges_to_keep(fine, n=n))
    assert len(kept.counts) <= MAX_BANDS
    assert kept.counts.sum(axis=1).min() >= CROWD
    assert kept.counts.sum(axis=0).tolist() == fine.counts.sum(axis=0).tolist()
    slack = [threshold_regret_upper([e], delta=0.05) - saving_on_rows([fine]) for e in (fine, kept)]
    assert slack[0] <= slack[1] <= 1.15 * slack[0]
