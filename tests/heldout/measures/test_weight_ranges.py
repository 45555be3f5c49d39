"""Weights that share cells give bounds no better than the exact rows do, and hardly worse."""

import numpy as np
import pytest

import bridgecontract as bc
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.padding import products_above
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.heldout import tally
from bridgecontract.heldout.measures.means import _binned
from bridgecontract.heldout.measures.weight_ranges import padded_sample, padding_of

ROWS = 6000


@pytest.fixture(autouse=True)
def few_cells(monkeypatch):
    monkeypatch.setattr(tally, "MAX_WEIGHTED_CELLS", 500)
    monkeypatch.setattr(tally, "MAX_WEIGHTS", 200)
    monkeypatch.setattr(tally, "EXACT_ROWS", 100)


def rows(seed, kind):
    rng = np.random.default_rng(seed)
    weights = np.minimum(rng.lognormal(0, 0.7, ROWS), 8)
    chances = rng.beta(1 + weights, 4)
    return chances if kind == "continuous" else (rng.random(ROWS) < chances) * 1.0, weights


@pytest.mark.parametrize("kind", ["continuous", "binary"])
@pytest.mark.parametrize("seed", range(3))
def test_the_bounds_enclose_those_of_the_exact_rows(seed, kind):
    values, weights = rows(seed, kind)
    cells = _binned(None, None, values, weights).merged()
    assert cells.dropped_bits
    assert np.unique(cells.column("weight")).size <= 200
    sample = padded_sample(cells, padding_of(cells, steps=22, cap=8.0), low=0, high=1, cap=8.0)
    exact = summarize(values, low=0, high=1, weights=weights, weight_cap=8, max_cells=10**6)
    lower, upper = (bound(exact, delta=0.05) for bound in (sample_lower, sample_upper))
    room = 0.15 * (upper - lower)
    assert upper <= sample_upper(sample, delta=0.05) <= upper + room
    assert lower - room <= sample_lower(sample, delta=0.05) <= lower
    for t in np.linspace(0, 1, 11):
        capped = np.sort(np.repeat(products_above(sample, t), sample.counts))
        assert (capped >= np.sort(weights * (values - t)) - 1e-12).all()


def test_a_contract_keeps_the_weighted_estimates_of_each_group():
    scores, weights = rows(0, "continuous")
    labels = np.random.default_rng(1).random(ROWS) < scores
    groups = np.where(np.arange(ROWS) < 3, "tiny", np.where(np.arange(ROWS) % 2, "a", "b"))
    claims = [bc.Claim("recall", group=group, at_least=0.1) for group in "ab"]
    names = {"groups": groups, "group_names": ["a", "b", "tiny", "none"]}
    contract = bc.certify_predictions(
        labels, scores, 0.5, sample_weight=weights, max_weight=8, claims=claims, **names
    )
    results = bc.Contract.from_json(contract.to_json()).evaluate().claims
    for group in "ab":
        own = labels & (groups == group)
        [result] = (each for each in results if each.claim == claims["ab".index(group)])
        assert result.estimate == pytest.approx(
            np.average(scores[own] >= 0.5, weights=weights[own])
        )
        assert result.estimate - 0.08 < result.bound < result.estimate
