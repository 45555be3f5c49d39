import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from bridgecontract.bounds.ranking.scores import Ranking


@pytest.mark.parametrize("seed", range(12))
def test_the_figures_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    positive = np.append([True, False], rng.random(150) < 0.3)
    scores = np.round(rng.normal(positive * rng.normal()), seed % 4)
    counts = rng.integers(1, [2, 3, 10**9][seed % 3], positive.size)
    ranking = Ranking.of(positive, scores, counts)
    false, true, _ = roc_curve(positive, scores, sample_weight=counts, drop_intermediate=False)
    assert ranking.auc == pytest.approx(roc_auc_score(positive, scores, sample_weight=counts))
    assert ranking.ks() == pytest.approx((true - false).max())

    won = Ranking.of(positive, scores + 1e-6 * positive, counts)
    assert ranking.ks(ties_won=True) == pytest.approx(won.ks())

    negatives, positives = ranking.corners(most=20, least_rows=5)
    corners = np.column_stack([negatives / negatives[-1], positives / positives[-1]])
    assert np.diff(negatives + positives).min() >= 5
    assert len(corners) <= 21
    assert all(np.abs(np.column_stack([false, true]) - at).sum(1).min() < 1e-12 for at in corners)
