import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg

from bridgecontract.bounds.excess.bends import ManyScores, OneScore, secants
from bridgecontract.bounds.excess.limits import ClassLimits
from bridgecontract.linear.design import Design
from bridgecontract.linear.problem import Problem

EXACT = {
    "logistic": lambda z, y: mpmath.log1p(mpmath.exp(-y * z)),
    "squared": lambda z, y: (z - y) ** 2,
    "squared-hinge": lambda z, y: max(1 - y * z, 0) ** 2,
}
signs = st.sampled_from([-1.0, 1.0])


def loss_of(name, labels):
    classes = 4 if name == "cross-entropy" else None
    return ClassLimits(loss_name=name, weight_norm=1, input_norm=1, classes=classes).loss(labels)


@pytest.mark.parametrize("name", EXACT)
@given(st.floats(-30, 30), signs, st.floats(0.01, 60), signs)
def test_secants_are_just_below_exact_arithmetic(name, score, label, length, direction):
    with mpmath.workdps(60):
        z, step, loss = mpmath.mpf(score), mpmath.mpf(length * direction), EXACT[name]
        first, last = (mpmath.diff(lambda t: loss(t, label), at) for at in (z, z + step))
        height = loss(z + step, label) - loss(z, label) - step * first
        exact = np.array([2 * height / step**2, (last - first) / step], dtype=float)
    found = secants(loss_of(name, np.array([label])), np.array([[score]]), np.array([float(step)]))
    assert np.all((exact - 1e-5 <= found[:, 0]) & (found[:, 0] <= np.maximum(exact, 0) + 1e-12))


def slack_on_a_ball(name, seed, size, radius, *, claimed=1.0):
    """The least slack in each of the three claims of `Bends`, over many members of the ball."""
    rng, many = np.random.default_rng(seed), name == "cross-entropy"
    labels = rng.integers(4, size=30) if many else rng.choice([-1.0, 1.0], 30)
    rows = Problem.of_loss(Design(rng.normal(size=(30, 1)), True), loss_of(name, labels))
    free = np.kron(linalg.helmert(4), np.eye(2)) if many else np.eye(2)
    bet, norm = rng.normal(size=(2, len(free), len(free))) @ free
    model, center = (
        rows.at(size * (v @ free).reshape(-1, 2)) for v in rng.normal(size=(2, len(free)))
    )
    geometry = (ManyScores if many else OneScore)(rows, model, bet, 1e6)
    bends = geometry.around(center, norm)(claimed * radius)
    inputs, slopes = (
        np.column_stack([rows.design.matrix, np.ones(30)]),
        rows.loss.slopes(center.scores),
    )

    def dual_norms(scores):
        gradients = np.einsum("kn,nd->nkd", rows.loss.slopes(scores), inputs).reshape(30, -1)
        return np.linalg.norm(gradients @ bet.T, axis=1)

    def form(weights, u):
        mean = (weights * u).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300) if many else 0
        return (weights * (u - mean) ** 2).sum(axis=0)

    assert np.all(dual_norms(model.scores) <= geometry.stakes + 1e-12)
    slacks = []
    for v in rng.normal(size=(40, len(free))):
        v *= radius * rng.choice([1, rng.random()]) / np.linalg.norm(v)
        u = rows.design.scores((v @ norm).reshape(-1, 2))
        moved = center.scores + u
        rise = rows.loss.values(moved) - rows.loss.values(center.scores) - (slopes * u).sum(axis=0)
        turn = ((rows.loss.slopes(moved) - slopes) * u).sum(axis=0)
        steep = bends.steepest - dual_norms(moved)
        slacks.append([steep, rise - form(bends.rise, u) / 2, turn - form(bends.turn, u)])
    return np.min(slacks, axis=(0, 2))


@pytest.mark.parametrize("name", [*EXACT, "cross-entropy"])
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0.1, 1, 8]), st.sampled_from([0.01, 0.3, 3, 30]))
def test_bends_hold_all_over_the_ball(name, seed, size, radius):
    assert slack_on_a_ball(name, seed, size, radius).min() >= -1e-9


@pytest.mark.parametrize("name", ["logistic", "cross-entropy"])
def test_control_the_bends_of_a_smaller_ball_fail(name):
    assert np.all(slack_on_a_ball(name, 0, 0.1, 0.5, claimed=0.05) < -1e-4)
