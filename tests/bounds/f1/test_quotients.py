import itertools

import numpy as np
import pytest
from scipy import stats

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.f1.quotients import (
    Cells,
    fraction_difference_upper,
    fraction_lower,
    fraction_upper,
)

F2 = Cells(np.array([0, 0, 5.0]), np.array([1, 4, 5.0]))
# The rows that are flagged by both models, by the first alone and by the second alone: first the
# negative ones, and then the positive ones.
FIRST = Cells(np.array([0, 0, 0, 1, 1, 0.0]), np.array([1, 1, 0, 1, 1, 0.0]))
SECOND = Cells(np.array([0, 0, 0, 1, 0, 1.0]), np.array([1, 0, 1, 1, 0, 1.0]))


def every_sample(n, cells):
    picks = itertools.combinations_with_replacement(range(cells), n)
    return np.array([np.bincount(pick, minlength=cells) for pick in picks])


def worst_miss(samples, bounds, truth):
    """The greatest exact chance, over many populations, that the truth is above its bound."""
    populations = np.random.default_rng(0).dirichlet(np.full(samples.shape[1], 0.7), 300)
    n = samples[0].sum()
    return max(stats.multinomial.pmf(samples, n, p) @ (bounds < truth(p)) for p in populations)


def test_an_f_score_is_covered_from_both_sides():
    samples = every_sample(15, 3)

    def misses(delta):
        uppers = np.array([fraction_upper(F2, counts, delta=delta) for counts in samples])
        lowers = np.array([fraction_lower(F2, counts, delta=delta) for counts in samples])
        return worst_miss(samples, uppers, F2.on), worst_miss(samples, -lowers, lambda p: -F2.on(p))

    assert max(misses(0.1)) <= 0.1
    assert min(misses(0.3)) > 0.1


def test_a_share_gets_the_clopper_pearson_bound():
    share = Cells(np.array([0, 0, 1.0]), np.array([0, 1, 1.0]))
    bound = fraction_upper(share, np.array([500, 70, 30]), delta=0.05)
    assert bound == pytest.approx(stats.beta.isf(0.05, 31, 70), rel=1e-6)


def test_a_difference_is_covered():
    samples = every_sample(4, 6)
    bounds = np.array([fraction_difference_upper(FIRST, SECOND, c, delta=0.5) for c in samples])

    def truth(p):
        return FIRST.on(p) - SECOND.on(p)

    assert worst_miss(samples, bounds, truth) <= 0.5
    assert worst_miss(samples, bounds - 0.6, truth) > 0.5


def test_models_that_nearly_agree_get_a_far_tighter_bound_than_apart():
    counts = np.array([400, 5, 5, 600, 5, 5])
    apart = fraction_upper(FIRST, counts, delta=0.025) - fraction_lower(SECOND, counts, delta=0.025)
    assert 0 < fraction_difference_upper(FIRST, SECOND, counts, delta=0.05) < apart / 10


@pytest.mark.parametrize("counts", [[1, 2], [1, -1, 3]])
def test_impossible_counts_are_refused(counts):
    with pytest.raises(InputError):
        fraction_upper(F2, np.array(counts), delta=0.05)
