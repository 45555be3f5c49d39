import numpy as np
import pytest
from scipy import stats

from bridgecontract.bounds.ranking.scores import Ranking
from bridgecontract.bounds.recurrence import greatest_chance


def chance(counts):
    return stats.multinomial.pmf(counts, sum(counts), np.divide(counts, sum(counts)))


@pytest.mark.parametrize("tables", [[[7]], [[1, 30]], [[3, 4, 5], [2, 2]], [[10**7, 3 * 10**6, 2]]])
def test_it_is_the_multinomial_at_the_observed_shares(tables):
    expected = np.prod(list(map(chance, tables)))
    assert greatest_chance(map(np.array, tables)) == pytest.approx(expected, rel=1e-5)


def test_distinct_scores_in_one_run_count_as_one_cell():
    positive = np.repeat([False, True, False, True], [9, 2, 3, 6])
    ranking = Ranking.of(positive, np.arange(20.0), np.ones(20, np.int64))
    assert ranking.greatest_chance() == pytest.approx(chance([9, 3]) * chance([2, 6]))
