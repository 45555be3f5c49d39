import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.gaffke import dirichlet_upper
from bridgecontract.bounds.mean.grid import Grid
from bridgecontract.bounds.mean.remainders import remainder_floor
from bridgecontract.bounds.mean.sample import Remainders
from bridgecontract.bounds.mean.summary import merge, negated, sample_mean, summarize

NUMBERS = st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=60).map(np.array)


def contents(sample):
    return sample.values.tolist(), sample.counts.tolist(), sample.remainders


def assert_summarizes(sample, rows):
    gaps = np.repeat(sample.values, sample.counts) - np.sort(rows)
    remainders = sample.remainders or Remainders(0, 0, 0)
    assert gaps.min() >= 0
    assert gaps.max() <= remainders.largest * (1 + 1e-12)
    assert gaps.sum() == pytest.approx(remainders.total, abs=1e-9 * rows.size * remainders.largest)
    assert gaps @ gaps <= remainders.squares * (1 + 1e-9) + 1e-300
    assert sample.low <= sample.values.min() <= sample.values.max() <= sample.high


@given(NUMBERS, st.integers(-14, 16))
def test_grids_round_up_and_nest(values, rung):
    fine, coarse = Grid(rung), Grid(rung + 1)
    rounded = fine.round_up(values)
    assert (rounded >= values).all()
    assert (fine.round_up(rounded) == rounded).all()
    assert (coarse.round_up(rounded) == coarse.round_up(values)).all()


@given(NUMBERS, NUMBERS, st.integers(8, 20))
def test_summaries_stay_true_to_their_rows(first, second, max_cells):
    parts = [summarize(rows, low=-1e6, high=1e6, max_cells=max_cells) for rows in (first, second)]
    assert_summarizes(parts[0], first)
    assert_summarizes(negated(parts[0]), -first)
    whole = merge(parts, max_cells=max_cells)
    assert whole.values.size <= max_cells
    assert_summarizes(whole, np.append(first, second))
    assert_summarizes(negated(whole), -np.append(first, second))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(size=n) ** 2,
        lambda rng, n: rng.standard_cauchy(n).clip(-1e9, 1e9),
        lambda rng, n: 1e8 + rng.random(n),
        lambda rng, n: 1e-30 * rng.random(n),
        lambda rng, n: rng.choice([0, 0.1, 1, 7], n, p=[0.9, 0.05, 0.0499, 0.0001]),
        lambda rng, n: rng.random(n) * (rng.random(n) < 0.001),
    ],
)
def test_many_rows_give_one_small_summary_in_any_order(draw):
    rows = draw(np.random.default_rng(0), 60_000)
    sample = summarize(rows, low=-1e9, high=1e9)
    assert_summarizes(sample, rows)
    assert sample_mean(sample) == pytest.approx(rows.mean(), rel=1e-9, abs=0)
    assert len(json.dumps(contents(sample)[:2])) < 50_000
    assert contents(summarize(np.sort(rows), low=-1e9, high=1e9)) == contents(sample)
    counted = summarize(rows, counts=np.ones(rows.size), low=-1e9, high=1e9)
    assert contents(counted) == contents(sample)


def test_a_long_chain_of_merges_loses_almost_nothing():
    rows = np.random.default_rng(0).exponential(size=(40, 3000))
    running = summarize([], low=0, high=50)
    for part in rows:
        running = merge([running, summarize(part, low=0, high=50)], max_cells=2000)
    whole = summarize(rows.ravel(), low=0, high=50)
    assert contents(running)[:2] == contents(whole)[:2]
    assert running.remainders.total == pytest.approx(whole.remainders.total)
    assert running.remainders.squares <= 1.2 * whole.remainders.squares


def test_merging_adds_excluded_rows_and_refuses_other_kinds():
    part = replace(summarize([0, 1, 1], low=0, high=1, support=(1, 0)), excluded=4)
    whole = merge([part, part])
    assert (whole.counts.tolist(), whole.excluded, whole.support) == ([2, 4], 8, (0, 1))
    for other in (replace(part, high=2.0), replace(part, excluded=None)):
        with pytest.raises(InputError, match="different kinds"):
            merge([part, other])


def test_weighted_mean_survives_rounding_and_negation():
    rng = np.random.default_rng(0)
    rows, weights = rng.random(3000), rng.integers(0, 6, 3000)
    sample = summarize(rows, low=0, high=1, weights=weights, weight_cap=5, max_cells=100)
    assert sample.values.size <= 100
    assert sample_mean(sample) == pytest.approx(np.average(rows, weights=weights))
    assert sample_mean(negated(sample)) == pytest.approx(-sample_mean(sample))


def test_rows_outside_the_support_or_the_weight_cap_are_refused():
    with pytest.raises(InputError, match=r"row 1: 0\.5 is not one of"):
        summarize([0, 0.5], low=0, high=1, support=(0, 1))
    with pytest.raises(InputError, match="weights at row 1"):
        summarize([0, 1], low=0, high=1, weights=[1, 9], weight_cap=5)


@pytest.mark.parametrize("counts", [(0, 0, 50), (990, 0, 10), (30, 30, 30), (10**6, 10**5, 10)])
@pytest.mark.parametrize("delta", [0.01, 1e-8])
def test_remainder_floor_is_below_the_exact_quantile(counts, delta):
    gaps, counts = np.array([0, 0.3, 1]), np.array(counts, dtype=float)
    remainders = Remainders(total=counts @ gaps, squares=counts @ gaps**2, largest=1)
    floor = remainder_floor(remainders, n=counts.sum(), delta=delta)
    counts[0] += 1
    exact = -dirichlet_upper(-gaps[counts > 0], counts[counts > 0], delta=delta)
    mean = remainders.total / counts.sum()
    assert floor <= exact
    assert counts.sum() < 1000 or mean - floor <= 2 * (mean - exact)
