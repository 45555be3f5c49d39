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


def test_tables_that_recur_are_covered_exactly():
    """With a judge that is always wrong, a table is the failures among 40 and among 100 rows."""
    labeled, others = np.arange(17), np.arange(38)
    rates = np.linspace(0.001, 0.2, 600)[:, None, None]
    chances = stats.binom.pmf(labeled[:, None], 40, rates) * stats.binom.pmf(others, 100, rates)

    def bounds(seen, unseen):
        counts = np.array([0, seen, 40 - seen, 0, 100 - unseen, unseen, 0, 0])
        draws = corrected(JudgedRows(GOLD, JUDGE, LABELED, counts), low=0, high=1)
        lowers = [sample_lower(each.sample, delta=0.05) for each in draws]
        return min(lowers), lowers[0]

    def greatest_miss(lower):
        """The few tables with more failures count as misses."""
        return 1 - (chances * (lower <= 1 - rates)).sum(axis=(1, 2)).min()

    found = np.array([[bounds(seen, unseen) for unseen in others] for seen in labeled])
    assert greatest_miss(found[..., 0]) <= 0.05
    # Control: a single draw does not cover.
    assert greatest_miss(found[..., 1]) > 0.06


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
