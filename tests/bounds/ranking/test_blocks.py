from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from bridgecontract.bounds.mean.binomial import rate_lower
from bridgecontract.bounds.mean.summary import sample_mean
from bridgecontract.bounds.ranking import blocks
from bridgecontract.bounds.ranking.blocks import (
    auc_blocks,
    auc_lower,
    auc_upper,
    block_values,
)
from bridgecontract.bounds.ranking.difference import auc_difference
from bridgecontract.bounds.ranking.scores import Ranking


def alone(positive, scores, counts, **options):
    return auc_blocks(
        Ranking.of(positive[counts > 0], *(x[counts > 0] for x in (scores, counts))), **options
    )


def paired(positive, ours, theirs, counts, **options):
    positive, ours, theirs, counts = (x[counts > 0] for x in (positive, ours, theirs, counts))
    rankings = Ranking.of(positive, ours, counts), Ranking.of(positive, theirs, counts)
    return auc_difference(positive, ours, theirs, counts, rankings=rankings, **options)


def rows(n, seed=0, digits=9):
    rng = np.random.default_rng(seed)
    positive = rng.random(n) < 0.3
    ours = rng.normal(positive)
    return positive, ours.round(digits), rng.normal(ours).round(digits), np.ones(n, np.int64)


def listed(sample):
    return sample.values.tolist(), sample.counts.tolist()


@pytest.mark.parametrize(("m", "n", "count"), [(7, 30, 3), (30, 7, 7), (12, 12, 1)])
def test_each_block_counts_its_own_pairs(m, n, count):
    rng = np.random.default_rng(m)
    positives, negatives = rng.integers(5, size=m) * 1.0, rng.integers(5, size=n) * 1.0
    gaps = [np.subtract.outer(positives[k::count], negatives[k::count]) for k in range(count)]
    expected = [[(gap > 0).sum(), (gap < 0).sum(), gap.size] for gap in gaps]
    assert np.transpose(block_values(positives, negatives, blocks=count)).tolist() == expected


def test_exact_coverage_with_the_hash_in_use():
    """A score of two values has the fewest rankings, so the hash has the least to average over."""
    m, n, positive = 24, 36, np.array([True, True, False, False])
    scores, theirs = np.array([1.0, 0, 1, 0]), np.array([0.0, 1, 0, 1])
    bounds = np.empty((4, m + 1, n + 1))
    for i, j in product(range(m + 1), range(n + 1)):
        counts = np.array([i, m - i, j, n - j])
        auc = (1 + i / m - j / n) / 2
        single = alone(positive, scores, counts).at_least
        reversed_ = paired(positive, scores, theirs, counts).at_least
        bounds[:, i, j] = (
            auc_lower(single, observed=auc, delta=0.1),
            auc_upper(single, observed=auc, delta=0.1),
            (auc_lower(reversed_, observed=2 * auc - 1, delta=0.1) + 1) / 2,
            rate_lower(m * n * auc, n=m * n, delta=0.1),
        )
    misses = []
    for true, false in product(np.linspace(0.02, 0.98, 25), repeat=2):
        chances = np.outer(
            stats.binom.pmf(range(m + 1), m, true), stats.binom.pmf(range(n + 1), n, false)
        )
        errors = (bounds - (1 + true - false) / 2) * np.array([1, -1, 1, 1])[:, None, None]
        misses.append((chances * (errors > 0)).sum(axis=(1, 2)))
    *worst, control = np.max(misses, axis=0)
    assert 0.02 < min(worst) <= max(worst) <= 0.1
    assert control > 0.3  # taking all pairs for independent trials


def test_the_blocks_are_independent_trials():
    """With one row of each class in a block the wins are binomial, but not if unshuffled."""
    rng, positive, wins, unshuffled = (
        np.random.default_rng(0),
        np.arange(16) < 8,
        Counter(),
        Counter(),
    )
    for _ in range(1200):
        scores = rng.normal(positive)
        wins[round(8 * sample_mean(alone(positive, scores, np.ones(16, int)).at_least))] += 1
        unshuffled[(np.sort(scores[:8]) > np.sort(scores[8:])).sum()] += 1
    law = stats.binom(8, stats.norm.cdf(0.5**0.5))

    def fit(seen):
        observed = [sum(seen[k] for k in range(5)), *(seen[k] for k in range(5, 9))]
        return stats.chisquare(observed, 1200 * np.append(law.cdf(4), law.pmf(range(5, 9)))).pvalue

    assert fit(wins) > 0.001 > fit(unshuffled)


def test_neither_order_nor_merging_nor_the_scale_of_the_scores_matters():
    table = rows(3000, digits=1)
    distinct, counts = np.unique(np.column_stack(table[:3]), axis=0, return_counts=True)
    order = np.random.default_rng(1).permutation(len(counts))
    label, ours, theirs = distinct[order].T
    merged = label == 1, np.exp(ours), 3 * theirs, counts[order]
    assert listed(paired(*table).at_least) == listed(paired(*merged).at_least)
    single = [alone(each[0], each[1], each[3]).at_least for each in (table, merged)]
    assert listed(single[0]) == listed(single[1])


def test_rounded_scores_bracket_the_exact_ones():
    positive, ours, theirs, ones = rows(20_000)
    exact = roc_auc_score(positive, ours)
    for found, truth in [
        (alone(positive, np.floor(ours), ones, ties_unknown=True), exact),
        (
            paired(positive, np.floor(ours), np.floor(theirs), ones, ties_unknown=True),
            exact - roc_auc_score(positive, theirs),
        ),
    ]:
        assert sample_mean(found.at_least) + 0.05 < truth < sample_mean(found.at_most) - 0.05


def test_a_huge_class_is_sampled(monkeypatch):
    monkeypatch.setattr(blocks, "MAX_DEALT", 20_000)
    positive, ours, _, _ = rows(500)
    counts = np.random.default_rng(0).integers(1, 10**11, 500)
    sample = alone(positive, ours, counts).at_least
    truth = roc_auc_score(positive, ours, sample_weight=counts)
    assert truth - 0.012 < auc_lower(sample, observed=truth, delta=0.001) < truth
