"""A padded summary never certifies more than the exact rows would."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bridgecontract as bc
from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.padding import (
    padded,
    padding_for,
    products_above,
    products_rounded_up,
)
from bridgecontract.bounds.mean.planning import scaled
from bridgecontract.bounds.mean.summary import merge, negated, sample_mean, summarize
from bridgecontract.bounds.shift.balls import TotalVariationBall
from bridgecontract.bounds.shift.confidence import ball_estimate, ball_lower, ball_upper

CAP = 50.0


def exact_rows(seed, n):
    """Values that depend on the weights, with many at an end of the range."""
    rng = np.random.default_rng(seed)
    weights = CAP * rng.beta(*rng.uniform(0.3, 4, 2), n).clip(1e-6)
    values = rng.normal(rng.uniform(-1, 2), rng.random(), n) + rng.normal() * weights / CAP
    return summarize(
        values.clip(-1, 2), low=-1, high=2, weights=weights, weight_cap=CAP, max_cells=n
    )


def padding_of(exact, steps):
    return padding_for(exact.values, exact.weights, exact.counts, steps=steps, weight_cap=CAP)


def coarse(exact, *, steps=4, max_cells=60, **changes):
    padding = replace(padding_of(exact, steps), **changes)
    return merge([padded(exact, padding)], max_cells=max_cells)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([2, 30, 600]),
    steps=st.integers(1, 8),
    pivot=st.none() | st.floats(-1, 2),
    delta=st.sampled_from([0.3, 0.05, 1e-6]),
    method=st.sampled_from(["gaffke", "kl"]),
)
def test_both_bounds_lie_outside_those_of_the_exact_rows(seed, n, steps, pivot, delta, method):
    exact = exact_rows(seed, n)
    sample = coarse(exact, steps=steps, **{} if pivot is None else {"pivot": pivot})
    asked = {"delta": delta, "method": method}
    assert sample_mean(sample) == pytest.approx(sample_mean(exact), abs=1e-7)
    assert sample_upper(sample, **asked) >= sample_upper(exact, **asked) - 1e-7
    assert sample_lower(sample, **asked) <= sample_lower(exact, **asked) + 1e-7


def test_forgetting_the_padding_would_give_false_bounds():
    exact = exact_rows(3, 2000)
    forgetful = replace(coarse(exact, steps=1, max_cells=2000), padding=None)
    assert sample_upper(forgetful, delta=0.05) < sample_upper(exact, delta=0.05)
    assert sample_lower(forgetful, delta=0.05) > sample_lower(exact, delta=0.05)
    ball = TotalVariationBall(0.05)
    assert ball_upper(forgetful, ball, delta=0.05) < ball_upper(exact, ball, delta=0.05)


@given(seed=st.integers(0, 10**6), steps=st.integers(1, 8), t=st.floats(-1, 2))
def test_products_lie_above_their_rows_by_the_stated_remainders(seed, steps, t):
    exact = exact_rows(seed, 100)
    sample = padded(exact, padding_of(exact, steps))
    products = exact.weights * (exact.values - t)
    assert (products_above(sample, t) >= products - 1e-12).all()
    rounded = products_rounded_up(sample, t)
    gaps, remainders = rounded.values - products, rounded.remainders
    assert -1e-12 <= gaps.min() <= gaps.max() <= remainders.largest + 1e-12
    assert exact.counts @ gaps == pytest.approx(remainders.total, abs=1e-6)
    assert exact.counts @ gaps**2 <= remainders.squares * (1 + 1e-9) + 1e-12


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("side", [lambda sample: sample, negated])
def test_bounds_over_a_ball_lie_outside_those_of_the_exact_rows(seed, side):
    exact, ball = exact_rows(seed, 300), TotalVariationBall(0.05)
    exact, sample = side(exact), side(coarse(exact, steps=6, max_cells=200))
    assert ball_upper(sample, ball, delta=0.05) >= ball_upper(exact, ball, delta=0.05) - 1e-5
    assert ball_lower(sample, ball, delta=0.05) <= ball_lower(exact, ball, delta=0.05) + 1e-5
    assert ball_estimate(sample, ball) == pytest.approx(ball_estimate(exact, ball), abs=0.03)


def test_padded_and_exact_parts_merge():
    first, second = exact_rows(1, 500), exact_rows(2, 40)
    exact = merge([first, second])
    whole = merge([padded(first, padding_of(exact, 5)), second])
    assert sample_mean(whole) == pytest.approx(sample_mean(exact))
    assert sample_upper(whole, delta=0.05) >= sample_upper(exact, delta=0.05)
    assert sample_mean(scaled(whole, 10)) == pytest.approx(sample_mean(exact))
    with pytest.raises(InputError, match="different levels or pivots"):
        merge([coarse(first), coarse(second)])


@pytest.mark.parametrize(
    "change", [{"total": 1e9, "squares": 1e18}, {"squares": 0}, {"pivot": 3}, {"levels": (9, 1)}]
)
def test_impossible_padding_is_refused(change):
    sample = coarse(exact_rows(0, 100))
    with pytest.raises(InputError, match="have the padding"):
        sample_upper(replace(sample, padding=replace(sample.padding, **change)), delta=0.05)


def test_recall_over_clusters_of_many_sizes_is_small_and_nearly_exact():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 100, 20_000)
    positives = rng.binomial(sizes, 0.3)
    hits = rng.binomial(positives, rng.beta(8, 2, sizes.size))
    contract = bc.certify_predictions(
        np.repeat([1, 1, 0], sizes.size),
        np.repeat([1, 0, 0], sizes.size),
        counts=np.concatenate([hits, positives - hits, sizes - positives]),
        clusters=np.tile(np.arange(sizes.size), 3),
        shift=bc.NoShift(),
        claims=[bc.Claim("recall", at_least=0.5)],
    )
    assert len(contract.to_json()) < 50_000
    recall = contract.evaluate().claims[-1]
    recalls, weights = hits / np.maximum(positives, 1), positives / sizes
    exact = summarize(recalls, low=0, high=1, weights=weights, max_cells=sizes.size)
    best = sample_lower(exact, delta=0.05 / len(contract.claims))
    assert best - 0.1 * (sample_mean(exact) - best) < recall.bound <= best


def test_a_continuous_loss_over_clusters_of_any_size_fits_in_a_contract():
    rng = np.random.default_rng(0)
    sizes, losses = rng.integers(1, 10**6, 250_000), rng.beta(1, 9, 250_000)
    contract = bc.certify_losses(
        losses,
        counts=sizes,
        clusters=np.arange(sizes.size),
        groups=np.arange(sizes.size) % 3,
        weight_by="row",
        max_cluster_rows=10**6,
        shift=bc.NoShift(),
    )
    assert len(contract.to_json()) < 50_000
    assert 0 < contract.evaluate().claims[0].bound - np.average(losses, weights=sizes) < 5e-4
