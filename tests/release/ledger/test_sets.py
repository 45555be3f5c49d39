"""Which uses of held-out rows count against one another."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bridgecontract as bc
from bridgecontract.records.evidence.anytime import AnytimeMean
from bridgecontract.records.ledger import Budgeted
from bridgecontract.release.ledger.budgets import Budgets
from bridgecontract.release.ledger.identity import series_digest
from bridgecontract.release.ledger.sets import HeldOutSets, Sketch
from tests.release.ledger.helpers import changed, rows, unmet


def on(tried, errors, **facts):
    return tried(errors, **rows(**facts) | {"digest": f"sha256:{errors:064x}"})


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ({}, {}, True),
        ({"labels": (70, 30)}, {"labels": (80, 35)}, True),
        ({"name": "q1"}, {}, True),
        ({}, {"name": "q1"}, True),
        ({"name": "q1"}, {"ids": range(500)}, True),
        ({"name": "q1"}, {"name": "q2"}, False),
        ({"name": "q1", "labels": (70, 30)}, {"name": "q2", "labels": (30, 70)}, True),
        ({"name": "q1", "labels": (70, 30)}, {"name": "q2", "labels": (71, 29)}, False),
        ({"ids": range(500)}, {"ids": range(500, 1000)}, False),
        ({"ids": range(20)}, {"ids": range(20, 40)}, True),
        ({"ids": range(200)}, {"ids": range(200, 10**5)}, True),
        ({"name": "q1", "ids": range(500)}, {"name": "more", "ids": range(1000)}, True),
        ({"name": "q1", "ids": range(2000)}, {"name": "q2", "ids": range(1000, 3000)}, True),
        ({"name": "q1", "ids": range(500)}, {"name": "q1", "ids": range(500, 1000)}, True),
        (
            {"name": "q1", "ids": range(500), "labels": (250, 250)},
            {"name": "q2", "ids": range(500, 1000), "labels": (250, 250)},
            False,
        ),
    ],
)
def test_sets_are_the_same_unless_shown_to_differ(ledger, tried, first, second, same):
    contracts = on(tried, 9, **first), on(tried, 5, **second)
    for contract in contracts:
        ledger.add(contract)
    assert [unmet(ledger, each) for each in contracts] == [[], ["budget"] * same]


def test_rows_in_another_order_or_type_or_with_more_rows_are_another_use(ledger):
    labels = np.arange(300) % 3 == 0
    flags = labels ^ (np.arange(300) % 20 == 0)
    forms = [
        (labels[:200], flags[:200]),
        (labels[199::-1] * 1, flags[199::-1] * 1.0),
        (labels, flags),
    ]
    contracts = [bc.certify_predictions(*form, limit=0.2, shift=bc.NoShift()) for form in forms]
    for contract in contracts:
        ledger.add(contract)
    assert [each.evaluate(ledger=ledger).passed for each in contracts] == [True, False, False]
    (spent,) = ledger.budgets()
    assert spent.uses == 3
    ledger.declare_budget(spent.name, uses=3, confidence=0.85)
    assert all(each.evaluate(ledger=ledger).passed for each in contracts)


def test_other_outputs_on_the_same_rows_are_another_use(ledger, tried):
    """As from a wrapper that pickles alike whatever the weights of the network that it calls."""
    for outputs in "121":
        contract = tried(digest="sha256:" + "a" * 64, outputs_digest="sha256:" + outputs * 64)
        ledger.add(changed(contract, "subject.digest", "sha256:" + "b" * 64))
    assert [each.uses for each in ledger.budgets()] == [2]


def test_a_contract_that_does_not_say_which_rows_it_used_is_counted(ledger, tried):
    contracts = [changed(tried(errors), "measurements.0.evidence.rows", None) for errors in (9, 5)]
    for contract in contracts:
        ledger.add(contract)
    assert [unmet(ledger, each) for each in contracts] == [[], ["budget"]]


def test_unnamed_rows_do_not_make_two_sets_one(ledger, tried):
    contracts = [on(tried, 1, name="q1"), on(tried, 2, name="q2"), on(tried, 3)]
    for contract in contracts:
        ledger.add(contract)
    assert [unmet(ledger, each) for each in contracts] == [[], [], ["budget"]]
    assert "holdout_name=" in contracts[2].evaluate(ledger=ledger).gaps[0].next_step
    ledger.add(named := on(tried, 3, name="q3"))
    assert unmet(ledger, named) == []


def test_only_a_declaration_frees_a_set_that_looks_like_an_earlier_one(ledger, tried):
    first, second, third = (on(tried, k, name=f"q{k}", labels=(50, 50)) for k in (1, 2, 3))
    ledger.add(first)
    ledger.add(second)
    ledger.declare_budget("q2", uses=2)
    assert unmet(ledger, second) == ["budget"]
    ledger.declare_budget("q2", uses=1, fresh=True)
    ledger.add(third)
    assert [unmet(ledger, each) for each in (first, second, third)] == [[], [], ["budget"]]


def test_a_mistyped_name_spends_the_budget_of_the_right_one(ledger, tried):
    ledger.declare_budget("q4", uses=2, confidence=0.9)
    names = enumerate(["q4", "q-4", "q4"])
    contracts = [on(tried, errors, name=name, labels=(70, 30)) for errors, name in names]
    for contract in contracts:
        ledger.add(contract)
    assert [unmet(ledger, each) for each in contracts] == [[], [], ["budget"]]


def sketch(ids):
    stored = rows(ids=ids)["id_sketch"]
    return Sketch(stored["ids"], 4 * len(stored["bits"]), int(stored["bits"], 16))


@pytest.mark.parametrize("size", [200, 3000])
def test_sketches_tell_separate_sets_from_grown_ones(size):
    starts = range(0, 20 * size, size)
    sketches = [sketch(range(start, start + size)) for start in starts]
    assert {a.overlaps(b) for k, a in enumerate(sketches) for b in sketches[:k]} == {False}
    for growth, answers in ((1.2, {True}), (3, {True, None}), (30, {True, None})):
        grown = [sketch(range(start, start + int(growth * size))) for start in starts]
        assert set(map(Sketch.overlaps, sketches, grown)) <= answers


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 5),
            st.sampled_from([0.001, 0.01, 0.03]),
            st.sampled_from([None, "a", "b", "c"]),
            st.sampled_from(["x", "y", "z", "w"]),
        )
    )
)
def test_under_any_names_the_uses_that_stand_fit_the_budget(tries):
    sets, trials = HeldOutSets(), {}
    for number, (model, delta, name, digest) in enumerate([(9, 0.001, "a", "v"), *tries], 1):
        used = {"name": name, "digest": digest, "labels_digest": "same"}
        trials[number] = {"digest": str(model), "delta": delta, "sets": [used], "version": 2}
        sets.record(number, trials[number])
    sets.declare(99, Budgeted(held_out="a", uses=4, confidence=0.95))
    budgets, laxest = Budgets(sets, trials.__getitem__), {}
    for number, trial in trials.items():
        if not budgets.spent_by(number, sets.find(trial["sets"][0])).overspent:
            laxest[trial["digest"]] = max(trial["delta"], laxest.get(trial["digest"], 0))
    assert 1 <= len(laxest) <= 4
    assert sum(laxest.values()) <= 0.05 + 1e-9


def test_one_model_on_a_growing_set_is_one_use_if_its_bound_holds_at_any_size(ledger, tried):
    def grown(errors, version):
        contract = changed(tried(errors, name="q4"), "subject.version", version)
        (measurement,) = contract.measurements
        evidence = AnytimeMean(strata=measurement.evidence.strata, rows=measurement.evidence.rows)
        return contract.replace(measurements=[measurement.replace(evidence=evidence)])

    assert series_digest(grown(5, "1")) == series_digest(grown(6, "1")) is not None
    assert series_digest(grown(5, "2")) != series_digest(grown(5, "1"))
    assert series_digest(grown(5, None)) is None
    assert series_digest(changed(tried(), "subject.version", "1")) is None


@pytest.mark.parametrize(
    ("looks", "uses"),
    [
        ([(70, 30), (150, 50), (70, 30), (230, 70)], 1),
        ([(70, 30), (75, 25)], 2),
        ([(70, 30), (70, 20), (140, 60)], 2),
    ],
    ids=["growing", "run again", "failures dropped"],
)
def test_looks_that_do_not_grow_are_further_uses(ledger, looks, uses):
    for passes, failures in looks:
        scores = [1] * passes + [0] * failures
        ledger.add(bc.certify_scores(scores, stopping="anytime", version="1", holdout_name="q4"))
    assert [each.uses for each in ledger.budgets()] == [uses]


def test_a_contract_with_many_measurements_is_one_use(ledger):
    claims = [bc.Claim("risk", at_most=0.5), bc.Claim("recall"), bc.Claim("flagged")]
    ledger.add(bc.certify_predictions([0, 1] * 50, [0, 1] * 50, claims=claims))
    assert [(each.uses, each.overspent) for each in ledger.budgets()] == [(1, False)]
