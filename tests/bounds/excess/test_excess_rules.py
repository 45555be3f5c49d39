import math
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.stats import binom

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.excess.curvature import bet_norm, curvature_excess, peak_of_norm
from bridgecontract.bounds.excess.floor import class_floor
from bridgecontract.bounds.excess.limits import CLASS_LOSSES, ClassLimits
from bridgecontract.bounds.excess.rules import (
    floor_excess,
    parabola_excess,
    textbook_excess,
)
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.linear.design import Design
from bridgecontract.linear.problem import Problem


def rows_of(limits, X, y):
    return Problem.of_loss(Design(X, intercept=True), limits.loss(y))


def losses_of(rows, w):
    return rows.loss.values(rows.design.scores(np.reshape(w, (-1, rows.design.width))))


def noisy_rows(limits, n, seed, *, collinear=False, container=np.asarray):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, size=(n, 2))
    if collinear:
        X[:, 1] = X[:, 0]
    return rows_of(
        limits, container(X), np.where(X @ [2, -1] + rng.logistic(size=n) > 0, 1.0, -1.0)
    )


def least_in_ball(function, radius, start):
    inside = {"type": "ineq", "fun": lambda w: radius**2 - w @ w}
    w = minimize(function, start, constraints=inside, method="SLSQP", tol=1e-13).x
    return function(w * min(1, radius / np.linalg.norm(w)))


@pytest.mark.parametrize("name", CLASS_LOSSES)
@pytest.mark.parametrize("weight_norm", [0.3, 10.0])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_floor_is_just_below_what_another_solver_reaches(name, weight_norm, container):
    limits = ClassLimits(loss_name=name, weight_norm=weight_norm, input_norm=2)
    rows = noisy_rows(limits, 300, seed=1, container=container)
    reached = least_in_ball(lambda w: losses_of(rows, w).mean(), weight_norm, np.zeros(3))
    floor = class_floor(rows, weight_norm=weight_norm, start=np.zeros((1, 3)))
    assert reached - (1e-4 if name == "hinge" else 1e-6) <= floor <= reached


@pytest.mark.parametrize("name", ["logistic", "squared", "squared-hinge"])
@pytest.mark.parametrize(
    ("n", "weight_norm", "collinear"),
    [
        (5, 3.0, False),
        (60, 3.0, False),
        (2000, 3.0, False),
        (2000, 0.4, False),
        (500, 3.0, True),
        (2000, 300.0, False),
    ],
)
def test_the_curvature_bound_covers_the_bet_at_every_member(name, n, weight_norm, collinear):
    """Step 1 of the proof, maximized over the class by brute force, checks all later steps."""
    limits = ClassLimits(loss_name=name, weight_norm=weight_norm, input_norm=math.sqrt(2))
    train, holdout = (noisy_rows(limits, n, seed, collinear=collinear) for seed in (2, 3))
    model, nats = np.array([[0.3, -0.1, 0.05]]), math.log(20) / n
    root = bet_norm(limits, model, train, nats).root
    own = losses_of(holdout, model)

    def negated_bet(w):
        size = np.linalg.norm(root @ (w - model[0]))
        gains = own - losses_of(holdout, w)
        return -size * (nats - np.log1p(-gains / size).mean())

    starts = np.random.default_rng(0).normal(size=(6, 3)) * min(weight_norm, 3) / 2
    peak = -min(least_in_ball(negated_bet, weight_norm, start) for start in starts)
    bound = curvature_excess(limits, model, train=train, holdout=holdout, delta=0.05).upper
    assert peak <= bound
    assert n < 2000 or bound <= 1.3 * peak


def coin_rows(heads, n):
    return rows_of(COIN, np.empty((n, 0)), np.where(np.arange(n) < heads, 1.0, -1.0))


COIN = ClassLimits(loss_name="logistic", weight_norm=2.0, input_norm=0.0)


def worst_miss(bounds, intercept):
    """The exact chance that the bound falls short, at the worst bias of the coin."""
    bias = np.linspace(0.01, 0.99, 197)

    def risk(b):
        return bias * np.logaddexp(0, -b) + (1 - bias) * np.logaddexp(0, b)

    excess = risk(intercept) - risk(np.clip(np.log(bias / (1 - bias)), -2, 2))
    chances = binom.pmf(np.arange(len(bounds))[:, None], len(bounds) - 1, bias)
    return (chances * (np.array(bounds)[:, None] < excess)).sum(axis=0).max()


@pytest.mark.parametrize("intercept", [0.0, 1.5])
def test_the_curvature_rule_covers_every_coin(intercept):
    model, n = np.array([[intercept]]), 40
    peaks = [
        curvature_excess(COIN, model, train=coin_rows(20, n), holdout=coin_rows(k, n), delta=0.2)
        for k in range(n + 1)
    ]
    assert worst_miss([peak.upper for peak in peaks], intercept) <= 0.2
    # Control: half of each bound misses too often.
    assert worst_miss([peak.upper / 2 for peak in peaks], intercept) > 0.2


def test_the_floor_rule_covers_every_coin():
    model, n = np.array([[1.5]]), 40

    def bound(heads, delta):
        rows = coin_rows(heads, n)
        losses = summarize(losses_of(rows, model), low=0, high=2)
        floor = class_floor(rows, weight_norm=2, start=model)
        return floor_excess(losses, floor=floor, largest_loss=COIN.largest_loss(), delta=delta)

    assert worst_miss([bound(k, 0.05) for k in range(n + 1)], 1.5) <= 0.05
    # Control: the plain difference of sample means does not cover.
    plain = [
        losses_of(rows, model).mean() - class_floor(rows, weight_norm=2, start=model)
        for rows in (coin_rows(k, n) for k in range(n + 1))
    ]
    assert worst_miss(plain, 1.5) > 0.05


@pytest.mark.parametrize(("declared", "covers"), [(1e4, True), (1.0, False)])
def test_the_declared_input_norm_pays_for_a_row_that_was_never_seen(declared, covers):
    """One row in a thousand is far out and wrong; a third of all samples of 1,000 lack it."""
    rows = rows_of(COIN, np.ones((1000, 1)), np.ones(1000))
    limits = ClassLimits(loss_name="logistic", weight_norm=1.0, input_norm=declared)
    model = np.array([[0.7, 0.7]])
    excess_at_least = 0.001 * 0.7e4 - math.log(2)
    peak = curvature_excess(limits, model, train=rows, holdout=rows, delta=0.05)
    assert (peak.upper >= excess_at_least) == covers


@pytest.mark.parametrize("size", [0, 1e-4, 1, 100])
def test_the_peak_of_a_norm_is_just_above_a_search_on_the_circle(size):
    rng, turns = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 10**5)
    (offset, pull), matrix = size * rng.normal(size=(2, 2)), rng.normal(size=(2, 2))
    units = np.column_stack([np.cos(turns), np.sin(turns)])
    found = np.max(units @ offset + ((units @ matrix + pull) ** 2).sum(axis=1) / 2)
    assert found <= peak_of_norm(offset, matrix, pull) <= 1.0001 * found


PARABOLA = partial(
    parabola_excess,
    n=100,
    gain=0.01,
    gain_per_nat=2.0,
    slope=0.1,
    slope_per_nat=10.0,
    curvature=0.5,
    radius=1.0,
    horizon=None,
)


def test_a_stored_parabola_gives_its_peak():
    assert PARABOLA(delta=math.exp(-1)) == pytest.approx(0.01 + 0.02 + 0.04)


def test_a_peak_beyond_the_radius_proves_nothing():
    assert PARABOLA(delta=1e-6) == PARABOLA(curvature=0.0, delta=0.5) == math.inf


@pytest.mark.parametrize(("horizon", "bound"), [(11.4, 0.07), (11.2, math.inf)])
def test_a_horizon_counts_only_if_the_gain_ends_before_it(horizon, bound):
    # The parabola 0.03 + 0.2t − t²/4 ends at t = 0.93, which is 2 + 9.3 in the bet's norm.
    assert PARABOLA(horizon=horizon, delta=math.exp(-1)) == pytest.approx(bound)


@pytest.mark.parametrize("field", ["gain", "slope", "curvature", "radius", "n"])
def test_nan_never_passes(field):
    with pytest.raises(InputError):
        PARABOLA(**{field: math.nan}, delta=0.5)


def test_the_textbook_rule_counts_the_intercept_and_adds_the_tolerance_once():
    deviation = 1.5 * 2 / (1 + math.exp(-2)) / 100 + math.log1p(math.e**2) * math.sqrt(
        math.log(40) / 2e4
    )
    bound = textbook_excess(COIN, n=10_000, tolerance=0.25, delta=0.05)
    assert bound == pytest.approx(2 * deviation + 0.25)
