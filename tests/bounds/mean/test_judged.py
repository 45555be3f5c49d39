import numpy as np
import pytest
from scipy import stats

from bridgecontract.bounds.mean.confidence import sample_lower
from bridgecontract.bounds.mean.judged import JudgedRows, Seed, corrected, labels_look_chosen
from bridgecontract.bounds.mean.summary import sample_mean

GOLD, JUDGE = np.array([0.0, 0, 1, 1] * 2), np.array([0.0, 1, 0, 1] * 2)
LABELED = np.arange(8) < 4


def drawn(random, law, n, others):
    counts = np.concatenate([random.multinomial(n, law), random.multinomial(others, law)])
    return JudgedRows(GOLD, JUDGE, LABELED, counts)


@pytest.mark.parametrize(
    "law",
    [[0.2, 0.05, 0.01, 0.74], [0.1, 0.15, 0, 0.75], [0, 0.25, 0.75, 0], [0.1, 0.15, 0.3, 0.45]],
    ids=["good", "lenient", "reversed", "useless"],
)
def test_the_corrected_mean_is_the_gold_one_and_its_bound_covers(law):
    random = np.random.default_rng(0)
    tables = [drawn(random, law, 60, 600) for _ in range(400)]
    samples = [corrected(each, low=0, high=1, seed=Seed(0, draws=1))[0].sample for each in tables]
    assert np.mean(list(map(sample_mean, samples))) == pytest.approx(0.75, abs=0.01)
    assert np.mean([sample_lower(each, delta=0.2) > 0.75 for each in samples]) <= 0.2
    # Control: the estimate alone is no bound.
    assert np.mean([sample_mean(each) > 0.75 for each in samples]) > 0.3


@pytest.mark.parametrize("n", [30, 50])
def test_tables_that_recur_are_covered_exactly(n):
    """A judge that passes every row leaves only n + 1 tables."""

    def bounds(passes):
        rows = JudgedRows(GOLD, JUDGE, LABELED, np.array([0, n - passes, 0, passes, 0, 300, 0, 0]))
        return [sample_lower(each.sample, delta=0.05) for each in corrected(rows, low=0, high=1)]

    def greatest_miss(lower):
        means = lower[lower > 1e-6, None] - 1e-9
        return (stats.binom.pmf(np.arange(n + 1), n, means) * (lower > means)).sum(axis=1).max()

    found = list(map(bounds, range(n + 1)))
    assert greatest_miss(np.array([min(each) for each in found])) <= 0.05
    # Control: a single draw does not cover.
    assert greatest_miss(np.array([each[0] for each in found])) > 0.06


def test_the_order_of_the_cells_changes_nothing():
    rows = drawn(np.random.default_rng(1), [0.2, 0.05, 0.01, 0.74], 200, 10**12)
    turned = JudgedRows(GOLD[::-1], JUDGE[::-1], LABELED[::-1], rows.counts[::-1])
    [(one, weight)], [(other, _)] = (corrected(each, low=0, high=1) for each in (rows, turned))
    assert weight >= 0.5
    assert np.array_equal(one.values, other.values)


def test_random_labels_are_not_doubted_and_chosen_ones_are():
    random, ones = np.random.default_rng(0), np.ones(2000, int)
    judge = random.random(2000)

    def doubted(chances):
        rows = JudgedRows(judge, judge, random.random(2000) < chances, ones)
        return labels_look_chosen([judge], 0 * ones, rows)

    assert not any(doubted(0.1) for _ in range(200))
    assert doubted(0.2 * judge)
    assert doubted(0.2 * (abs(judge - 0.5) < 0.3))
