from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.excess.cells import STAKES, cell_gains, cell_regret


def test_the_gains_are_the_best_over_every_rule():
    rng = np.random.default_rng(0)
    cells, counts = rng.integers(4, size=30), rng.integers(1, 9, size=30)
    advantages = rng.uniform(-1, 1, size=(30, 3))
    by_rule = [
        advantages[np.arange(30), np.array(rule)[cells]] for rule in product(range(3), repeat=4)
    ]
    best = [
        max(np.average(-np.log1p(-stake * each) / stake, weights=counts) for each in by_rule)
        for stake in STAKES
    ]
    assert cell_gains(cells, advantages, counts) == pytest.approx(best)


def test_a_lucky_random_model_still_gets_a_bound():
    right_on_both_labels = np.array([[0.0, -1.0], [-1.0, 0.0]])
    gains = cell_gains(np.zeros(2, int), right_on_both_labels, np.array([50, 50]))
    assert 0 < cell_regret(gains, n=100, delta=0.05) < 0.1


@pytest.mark.parametrize("n", [20, 300])
def test_exact_coverage_for_a_model_that_always_says_no(n):
    advantages = np.array([[0.0, -1.0], [0.0, 1.0]])
    gains = [cell_gains(np.zeros(2, int), advantages, np.array([n - k, k])) for k in range(n + 1)]
    bounds = np.array([cell_regret(each, n=n, delta=0.05) for each in gains])
    positive = np.linspace(0.5, 1, 201)
    chances = binom.pmf(np.arange(n + 1)[:, None], n, positive)

    def worst_miss(bounds):
        return (chances * (bounds[:, None] < 2 * positive - 1)).sum(axis=0).max()

    assert worst_miss(bounds) <= 0.05
    # Control: the gain alone does not cover.
    assert worst_miss(np.min(gains, axis=1)) > 0.05


@pytest.mark.parametrize("gains", [[0.1] * 5, [0.1] * 5 + [np.nan], [0.1] * 5 + [-0.1]])
def test_impossible_gains_are_refused(gains):
    with pytest.raises(InputError):
        cell_regret(gains, n=10, delta=0.05)
