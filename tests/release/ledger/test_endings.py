"""How far a revocation and an alarm reach."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import bridgecontract as bc
from bridgecontract.release.ledger.history import short_id
from tests.release.ledger.helpers import unmet

RELEASED = Path(__file__).parents[2] / "samples" / "ledger-1-history"
LABELS = np.arange(600) % 3 == 0
SHIFT = bc.TotalVariation(0.05)


def model(errors=30, *, order=slice(None), **keywords):
    flags = LABELS ^ (np.arange(600) < errors)
    usual = {"limit": 0.4, "shift": SHIFT, "holdout_name": "q4", "confidence": 0.99}
    return bc.certify_predictions(LABELS[order], flags[order], **usual | keywords)


@pytest.fixture
def roomy(ledger):
    ledger.declare_budget("q4", uses=9, confidence=0.5)
    return ledger


def after_adding(ledger, contract):
    ledger.add(contract)
    return unmet(ledger, contract)


@pytest.mark.parametrize(
    "again",
    [
        {"shift": bc.NoShift()},
        {"shift": bc.TotalVariation(0.1)},
        {"shift": bc.LabelShift((0.3, 0.4))},
        {"claims": [bc.Claim("recall", at_least=0.1)]},
        {"order": slice(None, None, -1)},
        {"holdout_name": "renamed"},
    ],
)
@pytest.mark.parametrize("was_added", [True, False])
def test_a_revocation_follows_the_model_and_its_rows(roomy, again, was_added):
    if was_added:
        roomy.add(model())
    roomy.revoke(model(), by="model-risk", reason="Labels leaked.")
    assert after_adding(roomy, model(**again)) == ["not revoked"]
    assert roomy.certified() == []


def test_a_revocation_spares_other_models_and_other_rows(roomy, tmp_path):
    (file := tmp_path / "model.bin").write_bytes(b"weights")
    roomy.revoke(short_id(roomy.add(model(model_file=file)).event.contract), by="a", reason="b")
    assert after_adding(roomy, model(31, model_file=file)) == ["not revoked"]
    assert after_adding(roomy, model(32)) == []
    assert after_adding(roomy, model(order=slice(500), model_file=file, holdout_name="q1")) == []


@pytest.mark.parametrize(
    ("again", "stands"),
    [
        ({"shift": bc.NoShift()}, False),
        ({"shift": bc.TotalVariation(0.049), "confidence": 0.9999}, False),
        ({"shift": bc.TotalVariation(0.051), "confidence": 0.8}, False),
        ({"shift": bc.KL(0.0001)}, False),
        ({"shift": None, "holdout_from": "deployment", "errors": 90}, False),
        ({"errors": 60}, False),
        ({"limit": None, "claims": [bc.Claim("recall", at_least=0.1)], "shift": bc.KL(0.1)}, False),
        ({"shift": bc.TotalVariation(0.06)}, True),
        ({"shift": bc.KL(0.1)}, True),
        ({"shift": None}, True),
        ({"order": slice(500), "holdout_name": "q1"}, True),
    ],
)
def test_after_an_alarm_the_same_rows_support_only_a_weaker_claim(roomy, again, stands):
    roomy.add(model())
    roomy.alarm(model())
    assert after_adding(roomy, model(**again)) == ([] if stands else ["no alarm"])


@pytest.mark.parametrize(("radius", "stands"), [(0.001, False), (0.1, True)])
def test_a_lower_bound_is_weaker_when_it_is_lower(roomy, radius, stands):
    refuted = model(limit=None, claims=[bc.Claim("recall", at_least=0.1)])
    roomy.add(refuted)
    roomy.alarm(refuted)
    assert (after_adding(roomy, refuted.with_shift(bc.KL(radius))) == []) == stands


def test_a_wider_shift_does_not_answer_a_change_of_model(roomy):
    roomy.add(model())
    roomy.alarm(model(), trigger="model-changed")
    assert after_adding(roomy, model(shift=bc.TotalVariation(0.1))) == ["no alarm"]


def test_a_ledger_of_the_first_release_keeps_its_verdicts(ledger):
    shutil.copy(RELEASED / "ledger.jsonl", ledger.path)
    contracts = {path.stem: bc.load(path) for path in RELEASED.glob("*.json")}
    failing = {"overspent": ["budget"], "revoked": ["not revoked"], "alarmed": ["no alarm"]}
    assert [each.uses for each in ledger.budgets()] == [1, 1, 2, 1, 1]
    for _ in range(2):
        found = {name: unmet(ledger, contract) for name, contract in contracts.items()}
        assert found == {name: failing.get(name, []) for name in contracts}
        assert len(ledger.certified()) == 4
        for contract in contracts.values():
            ledger.add(contract)


def test_its_entries_count_against_new_ones(ledger):
    shutil.copy(RELEASED / "ledger.jsonl", ledger.path)
    revoked, alarmed = (bc.load(RELEASED / f"{name}.json") for name in ("revoked", "alarmed"))
    assert after_adding(ledger, revoked.with_shift(SHIFT)) == ["not revoked"]
    assert after_adding(ledger, alarmed.with_shift(bc.TotalVariation(0.04))) == ["no alarm"]
    assert after_adding(ledger, alarmed.with_shift(bc.TotalVariation(0.06))) == []
    assert after_adding(ledger, model(holdout_name="q5")) == []
    assert after_adding(ledger, model(31, holdout_name=None)) == ["budget"]


def test_its_revocations_follow_a_model_that_is_certified_again(ledger):
    shutil.copy(RELEASED / "ledger.jsonl", ledger.path)
    labels = np.arange(400) % 3 == 0
    flags = labels ^ (np.random.default_rng(5).random(400) < 0.05)
    again = bc.certify_predictions(labels, flags, limit=0.3, shift=SHIFT)
    assert "not revoked" in after_adding(ledger, again)
