from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.ranking.agreement import Placements, difference_lower, difference_upper
from bridgecontract.bounds.ranking.blocks import Blocks
from tests.bounds.ranking.test_blocks import paired, rows


@pytest.mark.parametrize(("m", "n", "digits"), [(20, 50, 9), (50, 20, 0), (30, 30, 1)])
def test_the_summary_is_that_of_all_the_pairs(m, n, digits):
    rng = np.random.default_rng(m)
    positives, negatives = (
        list(rng.normal(rng.normal(mean, 1, size), 0.2, (2, size)).round(digits))
        for mean, size in ((1, m), (0, n))
    )
    ours, theirs = (
        np.sign(np.subtract.outer(*pair)) for pair in zip(positives, negatives, strict=True)
    )
    lead = (ours - theirs) / 2 if m <= n else (ours - theirs).T / 2
    found = Placements.of(positives, negatives, bet=0.5)
    assert found.mean == pytest.approx(lead.mean())
    assert found.gain_if_worse == pytest.approx(2 * np.log(1 - lead.mean(1) / 2).mean())
    assert found.spread == pytest.approx(np.sqrt(np.mean(lead.mean(0) ** 2)))
    assert (lead != 0).mean() <= found.disputed < 0.4


@pytest.mark.parametrize("bet", [0.2, 0.9])
def test_exact_coverage_where_a_few_rows_of_each_class_are_ranked_at_their_worst(bet):
    m, n, most = 200, 240, 36
    bounds = np.full((3, most + 1, most + 1), np.inf)  # More such rows count as a miss.
    for i, j in product(range(most), repeat=2):
        positives = [np.where(np.arange(m) < i, -1.0, 1), np.ones(m)]
        negatives = [np.where(np.arange(n) < j, 2.0, 0), np.zeros(n)]
        found = Placements.of(positives, negatives, bet=bet)
        turned = Placements.of(positives[::-1], negatives[::-1], bet=bet)
        bounds[:, i, j] = (
            difference_lower(found, observed=found.mean, delta=0.2),
            -difference_upper(turned, observed=turned.mean, delta=0.2),
            found.gain_if_better + np.log(0.2) / (bet * m) / 3,
        )
    misses = []
    for p, q in product(np.linspace(0, 0.06, 25), repeat=2):
        chances = np.outer(*(stats.binom.pmf(range(most + 1), *law) for law in ((m, p), (n, q))))
        misses.append((chances * (bounds > (1 - p) * (1 - q) - 1)).sum(axis=(1, 2)))
    *worst, control = np.max(misses, axis=0)
    assert worst[0] == worst[1]
    assert 0.002 < worst[0] <= 0.2 < control


def test_the_method_suits_how_far_the_models_agree():
    positive, ours, far, ones = rows(6000)
    assert isinstance(paired(positive, ours, far, ones), Blocks)
    same = paired(positive, ours, 2 * ours, ones)
    unseen = 1 - 0.05 ** (1 / positive.sum())
    assert -1.3 * unseen < difference_lower(same, observed=0, delta=0.05) < -unseen
    assert isinstance(paired(positive, ours, 2 * ours, ones, ties_unknown=True), Blocks)
    with pytest.raises(InputError, match="no rows have"):
        difference_lower(replace(same, gain_if_better=0.1), observed=0, delta=0.05)
