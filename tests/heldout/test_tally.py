"""The tally against plain counting, however the rows are split."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bridgecontract as bc
from bridgecontract import bounds
from bridgecontract.heldout import tally
from bridgecontract.heldout.columns import categories_of
from bridgecontract.heldout.readers import arrays
from bridgecontract.heldout.tally import Pile, Tally

ROWS = st.tuples(
    st.sampled_from(["a", "b", "c"]),
    st.sampled_from([-(2**62), -1, 0, 7, 2**62]),
    st.sampled_from([-0.5, 0.0, 1e300]),
    st.integers(0, 3),
)


def tally_of(rows):
    names, wholes, numbers, counts = map(np.array, zip(*rows, strict=True))
    keys = {"name": categories_of(names, "names"), "whole": wholes, "number": numbers}
    return Tally.of(keys, counts, sums={"twice": 2.0 * counts})


@given(st.lists(st.lists(ROWS, min_size=1, max_size=20), min_size=1, max_size=4))
def test_parts_add_up_to_a_plain_count(parts):
    pile, expected = Pile(), Counter()
    for rows in parts:
        pile.add(tally_of(rows).shrunk())
        for *key, count in rows:
            expected[tuple(key)] += count
    total = pile.total()
    names = np.array(total.categories("name").names)[total.column("name")]
    cells = list(zip(names, total.column("whole"), total.column("number"), strict=True))
    assert cells == sorted(+expected)
    assert total.rows.tolist() == [expected[cell] for cell in cells]
    assert (total.sums["twice"] == 2 * total.rows).all()


@pytest.mark.parametrize("offset", [0, 1e6])
def test_bins_enclose_their_rows_and_do_not_depend_on_the_split(offset, monkeypatch):
    monkeypatch.setattr(tally, "EXACT_ROWS", 100)
    values = offset + np.random.default_rng(0).standard_t(2, 30_000)
    whole, pile = Tally.of_values({}, None, values).merged(), Pile()
    for part in np.array_split(np.sort(values), 7):
        pile.add(Tally.of_values({}, None, part).merged())
    ordered = np.sort(values)
    assert 100 < len(whole) < 8200
    assert (np.repeat(whole.bins.bottom, whole.rows) <= ordered).all()
    assert (np.repeat(whole.bins.top, whole.rows) >= ordered).all()
    for each in (whole, pile.total()):
        below = np.repeat(each.bins.top, each.rows) - ordered
        assert each.bins.shortfall.sum() == pytest.approx(below.sum(), rel=1e-12)
    assert (pile.total().bins.top == whole.bins.top).all()


def test_too_many_scores_lose_their_low_bits_and_keep_their_order(monkeypatch):
    monkeypatch.setattr(tally, "MAX_SCORE_CELLS", 500)
    scores = np.sort(np.random.default_rng(0).normal(size=5000))
    merged = Tally.of({"score": scores}, None, dropped_bits=0).merged()
    assert len(merged) <= 500
    assert np.repeat(merged.column("score"), merged.rows) == pytest.approx(
        scores, rel=2.0 ** (merged.dropped_bits - 52)
    )


@pytest.mark.parametrize("draw", [lambda r: r.beta(1, 20, 60_000), lambda r: r.pareto(2, 60_000)])
def test_bins_cost_next_to_no_slack(draw, monkeypatch):
    losses = draw(np.random.default_rng(1))
    target = bc.BoundedLoss(low=0, high=float(np.ceil(losses.max())))
    exact = bc.certify_losses(losses, target=target).evaluate().claims[0]
    monkeypatch.setattr(tally, "EXACT_ROWS", 0)
    binned = bc.certify_losses(losses, target=target).evaluate().claims[0]
    assert binned.estimate == pytest.approx(losses.mean(), rel=1e-5)
    assert binned.bound == pytest.approx(exact.bound, abs=(exact.bound - exact.estimate) / 50)


@pytest.mark.parametrize("order", ["shuffled", "sorted"])
def test_chunks_give_the_contract_of_the_whole(order, monkeypatch):
    """Sorted rows show a class or a group only in a late chunk, which changes the plan."""
    random = np.random.default_rng(2)
    labels = np.array(["cat", "dog", "eel"])[random.integers(0, 3, 900)]
    labels = np.sort(labels) if order == "sorted" else labels
    said = np.where(random.random(900) < 0.8, labels, "eel")
    keywords = {"groups": np.arange(900) // 400, "issued": "2030-01-01"}
    whole = bc.certify_predictions(labels, said, **keywords)
    monkeypatch.setattr(arrays, "CHUNK_ROWS", 101)
    assert bc.certify_predictions(labels, said, **keywords) == whole
    said[777] = "fox"
    with pytest.raises(bc.InputError, match="scores at row 777: 'fox' is not one of"):
        bc.certify_predictions(labels, said, **keywords)


def test_flags_in_an_early_chunk_do_not_settle_how_later_scores_are_read(monkeypatch):
    labels, scores = np.arange(400) % 2 * 2 - 1, np.append(np.ones(200), np.full(200, 0.3))
    whole = bc.certify_predictions(labels, scores, issued="2030-01-01")
    monkeypatch.setattr(arrays, "CHUNK_ROWS", 100)
    assert bc.certify_predictions(labels, scores, issued="2030-01-01") == whole
    assert whole.decision.action == bc.Threshold(0.5)


def test_bins_far_from_zero_give_back_no_more_than_they_added():
    """Summing the values themselves put the lower bound a fifth of its slack too high."""
    losses = 1e6 + np.repeat([0, 0.5, 0.5002, 1], [100, 500_000, 499_800, 100])
    result = bc.certify_losses(
        losses,
        target=bc.BoundedLoss(low=1e6, high=1e6 + 1),
        groups=np.zeros(losses.size, int),
        claims=[bc.Claim("risk", at_most=1e6 + 0.9), bc.Claim("risk", at_least=1e6 + 0.1)],
        confidence=0.9,
    ).evaluate()
    upper, lower = (claim.bound - 1e6 for claim in result.claims)
    assert 0 <= upper - bounds.mean_upper(losses - 1e6) < 1e-6
    assert 0 <= bounds.mean_lower(losses - 1e6) - lower < 1e-6
