import numpy as np
import pytest
from scipy import stats

import bridgecontract as bc


def gap(right, rows):
    """`right` has the recalls by group and class."""
    group, label, hit = np.indices((len(right), 2, 2)).reshape(3, -1)
    counts = np.rint(rows * np.where(hit, right[group, label], 1 - right[group, label]))
    claims = [bc.Claim("balanced-accuracy", gap_across="site")]
    options = {"groups": {"site": group}, "counts": counts.astype(int), "claims": claims}
    return bc.certify_predictions(label, label == hit, **options).evaluate().bound


@pytest.mark.parametrize("order", [[0, 1], [1, 0], [0, 2, 1]])
def test_a_gap_in_balanced_accuracy_is_near_the_normal_bound(order):
    right = np.array([[0.9, 0.7], [0.8, 0.5], [0.8, 0.7]])
    error = np.sqrt((right * (1 - right))[:2].sum() / 2000) / 2
    assert 1 < (gap(right[order], 2000) - 0.15) / (stats.norm.isf(0.05) * error) < 1.1


def test_a_few_rows_still_give_a_bound():
    assert 0.2 < gap(np.array([[0.9, 0.7], [0.8, 0.4]]), 10) <= 1
