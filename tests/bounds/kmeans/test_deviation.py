import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.kmeans.deviation import codebook_deviation, own_loss_cap


@pytest.mark.parametrize("n", [30, 1000, 100_000])
def test_the_deviation_covers_rows_at_both_ends_of_a_diameter(n):
    # A center at one end has losses 0 and 4r², so no codebook strays further.
    counts = np.arange(n + 1)
    strays, chances = 36 * np.abs(counts / n - 0.5), binom.pmf(counts, n, 0.5)
    bound = codebook_deviation(n=n, clusters=1, radius=3.0, delta=0.05)
    assert chances[strays > bound].sum() <= 0.05
    # Control: the bound for a ball of half the radius does not cover.
    assert chances[strays > bound / 4].sum() > 0.05


def test_the_deviation_follows_its_formula_and_is_capped():
    bound = codebook_deviation(n=10_000, clusters=3, radius=2.0, delta=0.05)
    assert bound == pytest.approx(0.6 + 16 * np.sqrt(np.log(40) / 20_000))
    assert codebook_deviation(n=1, clusters=3, radius=2.0, delta=0.05) == pytest.approx(16)


@pytest.mark.parametrize(
    "bad", [{"n": 0}, {"clusters": 0}, {"radius": 0.0}, {"radius": np.nan}, {"delta": 1.0}]
)
def test_bad_arguments_are_refused(bad):
    with pytest.raises(InputError):
        codebook_deviation(**{"n": 10, "clusters": 2, "radius": 1.0, "delta": 0.05} | bad)


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_no_row_in_the_ball_loses_more_than_the_cap(seed, clusters):
    centers = np.random.default_rng(seed).uniform(-2, 2, size=(clusters, 2))
    angles = np.linspace(0, 2 * np.pi, 2000)
    rim = 3 * np.column_stack([np.cos(angles), np.sin(angles)])
    rows = np.vstack([rim, rim / 2, [[0, 0]]])
    worst = ((rows[:, None] - centers) ** 2).sum(axis=2).min(axis=1).max()
    assert worst <= own_loss_cap(centers, radius=3) <= 36
    assert clusters > 1 or own_loss_cap(centers, radius=3) == pytest.approx(worst, rel=1e-5)
