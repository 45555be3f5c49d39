import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.excess.limits import CLASS_LOSSES, ClassLimits

EXACT = {
    "logistic": lambda z, y: mpmath.log1p(mpmath.exp(-y * z)),
    "squared": lambda z, y: (z - y) ** 2,
    "squared-hinge": lambda z, y: max(1 - y * z, 0) ** 2,
}
scores = st.floats(-30, 30)
labels = st.sampled_from([-1.0, 1.0])
lengths = st.floats(0.01, 60)


def loss_of(name, label, rows=1):
    return ClassLimits(loss_name=name, weight_norm=1, input_norm=1).loss(np.full(rows, label))


@pytest.mark.parametrize("name", EXACT)
@given(scores, labels, lengths, labels)
def test_secant_curvature_matches_exact_arithmetic(name, score, label, length, direction):
    with mpmath.workdps(60):
        z, step, loss = mpmath.mpf(score), mpmath.mpf(length * direction), EXACT[name]
        slope = mpmath.diff(lambda t: loss(t, label), z)
        exact = float(2 * (loss(z + step, label) - loss(z, label) - step * slope) / step**2)
    (found,) = loss_of(name, label).secant_curvature(np.array([[score]]), np.array([float(step)]))
    assert exact - 1e-6 <= found <= max(exact, 0) + 1e-12


@pytest.mark.parametrize("name", EXACT)
@given(scores, labels, lengths, lengths)
def test_secant_curvature_is_least_at_an_end_of_the_interval(name, score, label, down, up):
    steps = np.concatenate([np.linspace(-down, -0.01, 200), np.linspace(0.01, up, 200)])
    bends = loss_of(name, label, 400).secant_curvature(np.full((1, 400), score), steps)
    assert bends.min() >= min(bends[0], bends[-1]) - 1e-6


@pytest.mark.parametrize("name", CLASS_LOSSES)
@given(st.floats(-3, 3), labels)
def test_every_tangent_lies_below_the_loss(name, score, label):
    loss, grid = loss_of(name, label, 2001), np.linspace(-5, 5, 2001)[None]
    tangent = loss.minorants(grid, loss.slopes(np.full_like(grid, score)))
    assert np.all(tangent <= loss.values(grid) + 1e-12)


def test_the_range_counts_the_intercept_and_the_farther_label():
    problem = ClassLimits(loss_name="squared", weight_norm=2, input_norm=0, label_range=(-1, 5))
    assert 49 <= problem.largest_loss() <= 49.001
    assert 14 <= problem.largest_slope() <= 14.001


@pytest.mark.parametrize(
    "bad", [{"loss_name": "huber"}, {"weight_norm": np.nan}, {"input_norm": -1}]
)
def test_bad_problems_are_refused(bad):
    with pytest.raises(InputError):
        ClassLimits(**{"loss_name": "hinge", "weight_norm": 1, "input_norm": 1} | bad)
