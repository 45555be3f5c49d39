"""Exact chances of a miss, over every sample of a few kinds of row. Each has a control."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from bridgecontract.bounds.weighted import ratios
from bridgecontract.bounds.weighted.auc import Pairs, auc, auc_slack
from bridgecontract.bounds.weighted.ks import Rates, ks, ks_lower, ks_upper
from bridgecontract.bounds.weighted.scores import WeightedRanking

DELTA, NEGLIGIBLE = 0.2, 5e-4
POSITIVE = np.array([True, True, False, False])


def samples(n, chances):
    heads = np.array([c for c in product(range(n + 1), repeat=len(chances) - 1) if sum(c) <= n])
    counts = np.column_stack([heads, n - heads.sum(axis=1)])
    return list(zip(counts, stats.multinomial.pmf(counts, n, chances), strict=True))


def miss_chances(outcomes, excess_and_slack, shrink):
    """For the bound, where a skipped sample counts as a miss, and for one with less slack."""
    real, control = 1.0, 0.0
    for counts, chance in outcomes:
        if chance > NEGLIGIBLE:
            excess, slack = excess_and_slack(counts)
            real -= chance * (excess <= 0 or excess <= slack())
            control += chance * (excess > 0 and excess > shrink * slack())
    return real, control


def ranking_of(scores, weights, counts):
    seen = counts > 0
    columns = [np.array(each, float)[seen] for each in scores]
    sums = (counts * np.array(weights) ** power for power in (1, 2))
    return WeightedRanking.of(POSITIVE[seen], columns, counts[seen], *(s[seen] for s in sums))


def two_classes(positives, negatives):
    pairs = product(samples(*positives), samples(*negatives))
    return [(np.append(x, y), p * q) for (x, p), (y, q) in pairs]


@pytest.mark.parametrize(
    ("scores", "weights", "chances", "side"),
    [
        ([[3, 1, 2, 0]], [1, 2, 2, 1], (0.7, 0.4), -1),
        ([[3, 1, 2, 0]], [1, 2, 2, 1], (0.7, 0.4), 1),
        ([[3, 0, 2, 1]], [1, 10, 10, 10], (0.97, 0.5), -1),  # A heavy row that is often unseen.
        ([[3, 1, 2, 0], [1, 3, 2, 2]], [2, 1, 1, 2], (0.6, 0.5), -1),
    ],
)
def test_auc(scores, weights, chances, side):
    laws = [(chance, 1 - chance) for chance in chances]
    truth, low = auc(ranking_of(scores, weights, np.ravel(laws))), 1 - len(scores)

    def excess_and_slack(counts):
        rows = ranking_of(scores, weights, counts)
        seen, pairs = auc(rows), Pairs.of(rows, cap=max(weights))
        limits = {"room": 1 - seen if side > 0 else seen - low, "width": 1 - low, "delta": DELTA}
        return side * (truth - seen), lambda: auc_slack(pairs, **limits)

    outcomes = two_classes((40, laws[0]), (45, laws[1]))
    real, control = miss_chances(outcomes, excess_and_slack, shrink=0.15)
    assert real <= DELTA < control


@pytest.mark.parametrize(("bound", "side", "shrink"), [(ks_upper, 1, 0.2), (ks_lower, -1, 0.1)])
def test_ks(bound, side, shrink):
    scores, weights, laws = [[1, 0, 1, 0]], [1, 2, 2, 1], [(0.85, 0.15), (0.1, 0.9)]
    truth = ks(ranking_of(scores, weights, np.ravel(laws)), 0)

    def excess_and_slack(counts):
        rows = ranking_of(scores, weights, counts)
        seen, rates = ks(rows, 0), Rates.of(rows, 0, cap=2)
        return side * (truth - seen), lambda: abs(bound(seen, rates, delta=DELTA) - seen)

    outcomes = two_classes((40, laws[0]), (40, laws[1]))
    real, control = miss_chances(outcomes, excess_and_slack, shrink)
    assert real <= DELTA < control


BIAS, TWO_BINS = [[0.7], [-0.3], [0.7]], [[0.7, 0], [-0.3, 0], [0, -0.6]]


@pytest.mark.parametrize(
    ("terms", "chances", "bound", "side", "shrink"),
    [
        (BIAS, (0.5, 0.47, 0.03), ratios.distance_upper, 1, 0.2),
        (TWO_BINS, (0.5, 0.3, 0.2), ratios.distance_upper, 1, 0.2),
        (
            TWO_BINS,
            (0.3, 0.6, 0.1),
            lambda b, delta: ratios.distance_lower(b, bins=2, delta=delta),
            -1,
            0.1,
        ),
        ([[1], [1], [0]], (0.5, 0.45, 0.05), ratios.average_lower, -1, 0.3),
        ([[0], [1], [1]], (0.5, 0.45, 0.05), ratios.average_upper, 1, 0.3),
    ],
)
def test_ratios(terms, chances, bound, side, shrink):
    weights = np.array([1.0, 2.0, 5.0])
    above = np.array(terms) * weights[:, None]
    truth = np.abs(chances @ above).sum() / (chances @ weights)

    def excess_and_slack(counts):
        ratio = ratios.Sums.of(above.repeat(counts, axis=0), weights.repeat(counts)).ratio(cap=5)
        return side * (truth - ratio.value), lambda: abs(bound([ratio], delta=DELTA) - ratio.value)

    real, control = miss_chances(samples(40, chances), excess_and_slack, shrink)
    assert real <= DELTA < control


@pytest.mark.parametrize("seed", range(12))
def test_the_pairs_are_summarized_as_a_table_of_all_of_them_would(seed):
    rng = np.random.default_rng(seed)
    positive, weights = np.arange(70) < rng.choice([20, 50]), rng.uniform(0.05, 1, 70)
    first, models = rng.normal(positive), 1 + seed % 2
    scores = [each.round(rng.choice([0, 8])) for each in (first, rng.normal(first, 0.5))[:models]]
    rows = WeightedRanking.of(positive, scores, np.ones(70, int), weights, weights**2)
    ours, *theirs = (
        (1 + np.sign(np.subtract.outer(s[positive], s[~positive]))) / 2 for s in scores
    )
    table, u, v = ours - sum(theirs), weights[positive], weights[~positive]
    table, u, v = (table, u, v) if u.size < v.size else (table.T, v, u)
    u, v = u / u.sum(), v / v.sum()
    centered = v * (table - (table @ v)[:, None])
    interaction = np.linalg.norm(u[:, None] * (centered - u @ centered)) / np.linalg.norm(v)

    pairs = Pairs.of(rows, cap=1)
    assert auc(rows) == pytest.approx(u @ table @ v)
    assert 1 <= pairs.rare.error / np.linalg.norm(u * (table @ v - auc(rows))) <= 1.011
    assert 1 <= pairs.common.error / np.linalg.norm(u @ centered) <= 1.011
    has_ties = any(np.unique(each).size < 70 for each in scores)
    assert 1 <= pairs.interaction / interaction <= (3 if has_ties else 1.011)


def test_the_spread_of_a_ratio_covers_every_choice_of_signs():
    rng = np.random.default_rng(0)
    below = rng.uniform(0.1, 1, 50)
    above = rng.uniform(-0.1, 0.3, (50, 3)) * below[:, None]
    halves = [ratios.Sums.of(above[rows], below[rows]) for rows in (slice(20), slice(20, None))]
    terms = [above @ signs for signs in product((1, -1), repeat=3)]
    worst = max(np.linalg.norm(t - below * t.sum() / below.sum()) for t in terms) / below.sum()
    assert 1 <= (halves[0] + halves[1]).ratio(cap=1).spread.error / worst <= 1.011
