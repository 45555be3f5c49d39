import math

import numpy as np
import pytest
from scipy import stats

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.ranking.ks import ks_lower, ks_upper


@pytest.mark.parametrize("n", [10, 60, 400])
def test_exact_coverage_for_a_useless_score(n):
    """By reflection, two equal samples of one law reach k/n with chance C(2n, n − k) / C(2n, n)."""

    def miss(lower):
        k = next(k for k in range(n + 1) if lower(k / n) > 0)
        return math.comb(2 * n, n - k) / math.comb(2 * n, n)

    assert 0.001 < miss(lambda ks: ks_lower(ks, positives=n, negatives=n, delta=0.05)) <= 0.05
    # Control: the normal slack at one fixed threshold ignores that the best was chosen.
    assert miss(lambda ks: ks - 1.645 * math.sqrt(0.5 / n)) > 0.15


@pytest.mark.parametrize("m", [5, 80, 2000])
def test_exact_coverage_where_one_class_is_known(m):
    slack = 1 - ks_lower(1, positives=m, negatives=10**12, delta=0.05)
    assert 0.02 < stats.ksone.sf(slack, m) <= 0.05


def test_exact_coverage_of_the_upper_bound():
    m, n, true, false = 30, 50, 0.7, 0.3
    chances = np.outer(
        stats.binom.pmf(range(m + 1), m, true), stats.binom.pmf(range(n + 1), n, false)
    )
    observed = np.subtract.outer(np.arange(m + 1) / m, np.arange(n + 1) / n).clip(0)
    upper = np.vectorize(lambda ks: ks_upper(ks, positives=m, negatives=n, delta=0.05))(observed)
    assert chances[upper < true - false].sum() <= 0.05
    assert chances[(upper + observed) / 2 < true - false].sum() > 0.05


@pytest.mark.parametrize(("observed", "positives"), [(math.nan, 5), (1.1, 5), (0.5, 0)])
def test_impossible_input_is_refused(observed, positives):
    with pytest.raises(InputError):
        ks_lower(observed, positives=positives, negatives=5, delta=0.05)
