import numpy as np
import pytest
from scipy import stats

from bridgecontract.bounds.mean.bands import tail_band


def crossing_chance(band):
    """The exact chance that some ordered uniform lies above its bound, by counting below each."""
    n, counts = len(band), np.arange(len(band) + 1)
    alive, start = (counts == 0).astype(float), 0.0
    for rank, end in enumerate(band, start=1):
        step = (end - start) / (1 - start) if start < 1 else 0.0
        alive = alive @ stats.binom.pmf(counts - counts[:, None], n - counts[:, None], step)
        alive[:rank], start = 0.0, end
    return 1 - alive.sum()


@pytest.mark.parametrize("n", [1, 7, 60])
@pytest.mark.parametrize("delta", [0.01, 0.3])
def test_the_band_covers_every_threshold_at_once(n, delta):
    assert crossing_chance(tail_band(np.arange(n), n=n, delta=delta)) <= delta


def test_pointwise_bounds_would_not():
    above = np.arange(60)
    assert crossing_chance(stats.beta.isf(0.01, above + 1, 60 - above)) > 0.05


@pytest.mark.parametrize("n", [1000, 10**6, 10**12])
def test_the_band_stays_near_the_pointwise_bound_in_the_tail_too(n):
    above = np.array([0, 10, n // 100, n // 2])
    pointwise = stats.beta.isf(0.025, above + 1, n - above) - above / n
    slack = tail_band(above, n=n, delta=0.025) - above / n
    assert np.all((pointwise <= slack) & (slack <= 3 * pointwise))
