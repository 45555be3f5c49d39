import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.excess.limits import CLASS_LOSSES, ClassLimits

labels = st.sampled_from([-1.0, 1.0])


def loss_of(name, label, rows=1):
    return ClassLimits(loss_name=name, weight_norm=1, input_norm=1).loss(np.full(rows, label))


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


@pytest.mark.parametrize("classes", [3, 7])
@pytest.mark.parametrize("norm", [0.01, 1, 10])
def test_the_range_of_cross_entropy_covers_every_score(classes, norm):
    limits = ClassLimits(loss_name="cross-entropy", weight_norm=norm, input_norm=0, classes=classes)
    scores = np.random.default_rng(0).normal(size=(classes, 20_000)) ** 3
    scores *= norm / np.linalg.norm(scores, axis=0)
    loss = limits.loss(np.zeros(20_000))
    assert 0.7 * limits.largest_loss() < loss.values(scores).max() <= limits.largest_loss()
    assert np.linalg.norm(loss.slopes(scores), axis=0).max() <= limits.largest_slope()


@pytest.mark.parametrize(
    "bad",
    [
        {"loss_name": "cross-entropy"},
        {"classes": 3},
        {"loss_name": "huber"},
        {"weight_norm": np.nan},
        {"input_norm": -1},
    ],
)
def test_bad_problems_are_refused(bad):
    with pytest.raises(InputError):
        ClassLimits(**{"loss_name": "hinge", "weight_norm": 1, "input_norm": 1} | bad)
