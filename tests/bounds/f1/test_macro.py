from itertools import product

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.f1 import macro
from bridgecontract.bounds.f1.difference import Agreement, macro_f1_difference_lower
from bridgecontract.bounds.f1.macro import ClassCounts, macro_f1, macro_f1_lower, macro_f1_upper


def counts_of(matrix):
    return ClassCounts(matrix.sum(1), matrix.sum(0), matrix.diagonal())


def difference_lower(cube, delta):
    """The axes are the label, the first model's prediction and the second's."""
    agreement = Agreement.of(
        *np.indices(cube.shape).reshape(3, -1), cube.ravel(), classes=len(cube)
    )
    return macro_f1_difference_lower(
        counts_of(cube.sum(2)), counts_of(cube.sum(1)), agreement, delta=delta
    )


def difference(cube):
    return macro_f1(counts_of(cube.sum(2))) - macro_f1(counts_of(cube.sum(1)))


def test_the_estimate_is_scikit_learns():
    labels, predictions, counts = np.random.default_rng(0).integers([0, 1, 1], [4, 5, 9], (99, 3)).T
    found = macro_f1(ClassCounts.of(labels, predictions, counts, classes=7))
    assert found == pytest.approx(
        f1_score(labels, predictions, average="macro", sample_weight=counts)
    )


def test_exact_coverage_for_two_classes():
    """Both kinds of error count alike, so the rows fall into three kinds."""
    n = 30
    tables = np.array([(a, b, n - a - b) for a, b in product(range(n + 1), repeat=2) if a + b <= n])
    counts = [counts_of(np.array([[a, wrong], [0, b]])) for a, b, wrong in tables]
    lower = np.array([macro_f1_lower(each, delta=0.2) for each in counts])
    upper = np.array([macro_f1_upper(each, delta=0.2) for each in counts])
    halfway = (lower + 2 * np.array([macro_f1(each) for each in counts])) / 3
    misses = []
    for law in np.random.default_rng(0).dirichlet([1, 1, 0.6], 300):
        truth = np.mean(law[:2] / (law[:2] + law[2] / 2))
        missed = np.array([lower > truth, upper < truth, halfway > truth])
        misses.append(missed @ stats.multinomial.pmf(tables, n, law))
    *worst, control = np.max(misses, axis=0)
    assert 0.01 < max(worst) <= 0.2 < control


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_allows_every_rate_that_the_exact_average_over_the_coins_allows(seed):
    rng, delta = np.random.default_rng(seed), 0.05
    matrix = rng.poisson(10 ** rng.uniform(0, 2, (2, 2)) * (1 + 4 * np.eye(2))) + np.eye(
        2, dtype=int
    )
    counts, rates = counts_of(matrix), np.linspace(0, 0.999, 300)
    taken = np.arange(counts.wrong[0] + 1)
    chances, sizes = stats.binom.pmf(taken, taken[-1], 0.5), counts.right[:, None] + taken
    shares = (counts.labeled + counts.predicted) / 2 + 2
    mean = np.add.outer(rates, rates) / 2
    for upper, events in [(False, taken), (True, counts.right[:, None])]:
        bound = (
            macro_f1_upper(counts, delta=delta)
            if upper
            else 1 - macro_f1_lower(counts, delta=delta)
        )
        c = np.sqrt(
            -2 * np.log(delta) / ((bound * (1 - bound) + 1 / counts.rows) * (1 / shares).sum())
        )
        gains = -sizes * np.log1p(rates[:, None, None] * np.expm1(-c / sizes)) - c * events / sizes
        limits = macro.f1_limits(counts, delta=0.12 * delta, upper=upper)
        inside = rates[:, None] <= (limits if upper else 1 - limits)
        exponents = np.where(inside, gains @ chances, np.inf).T
        allowed = mean[np.add.outer(*exponents) < -np.log(delta)].max()
        assert allowed <= bound <= allowed + 0.06


def test_a_class_without_rows_is_unknown():
    counts = counts_of(np.diag([5000, 5000, 0]))
    assert 0.66 < macro_f1_lower(counts, delta=0.05) < 2 / 3
    assert macro_f1_upper(counts, delta=0.05) == 1


def test_many_small_classes_share_their_noise():
    counts = counts_of(np.eye(100, dtype=int) * 80 + np.roll(np.eye(100, dtype=int), 1, 0) * 20)
    assert 0.8 - 2 * 1.645 * 0.004 < macro_f1_lower(counts, delta=0.05) < 0.8 - 1.645 * 0.004


@pytest.mark.parametrize("seed", range(3))
def test_the_difference_covers_and_gains_from_the_pairing(seed):
    rng, same = np.random.default_rng(seed), np.eye(3)
    law = rng.uniform(0.2, 1, (3, 3, 3)) * (1 + 5 * same[:, :, None]) * (1 + 60 * same)
    law /= law.sum()
    cubes = rng.multinomial(4000, law.ravel(), 60).reshape(-1, 3, 3, 3)
    estimates = np.array([difference(cube) for cube in cubes])
    bounds = np.array([difference_lower(cube, 0.2) for cube in cubes])
    assert (bounds > difference(law)).mean() <= 0.2
    assert ((bounds + 9 * estimates) / 10 > difference(law)).mean() > 0.2
    assert 2 < np.mean(estimates - bounds) / estimates.std() < 4


def test_models_that_never_disagreed_may_still_differ():
    cube = np.zeros((2, 2, 2), int)
    cube[0, 0, 0] = cube[1, 1, 1] = 500
    unseen = 1 - 0.05 ** (1 / 1000)
    assert -4 * unseen < difference_lower(cube, 0.05) < -unseen


def test_inconsistent_counts_are_refused():
    with pytest.raises(InputError, match="no rows have"):
        macro_f1_lower(ClassCounts(*np.array([[3, 3], [3, 3], [4, 0]])), delta=0.05)
