"""What the entries mean for a contract."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import bridgecontract as bc
from bridgecontract.release.ledger import chain
from bridgecontract.release.ledger.history import short_id
from tests.contracts import declared, span
from tests.release.ledger.helpers import changed, unmet

IDS, CONTENT = "sha256:" + "1" * 64, "sha256:" + "2" * 64


def test_only_a_recorded_contract_passes(ledger, tried):
    ledger.add(tried())
    assert unmet(ledger, tried()) == []
    assert tried().evaluate(ledger=ledger).passed
    assert unmet(ledger, tried(4)) == ["recorded"]
    assert tried(4).evaluate(ledger=ledger.path).gaps[0].code == "not-recorded"


def test_a_revoked_contract_fails_however_it_is_saved(ledger, tried):
    contract = tried()
    ledger.add(contract)
    ledger.add(tried(4))
    ledger.revoke(contract, by="model-risk", reason="Labels leaked.")
    data = json.loads(contract.to_json(), parse_float=lambda x: float(x) or -0.0)
    data["$schema"] = "contract.schema.json"
    text = json.dumps(data, sort_keys=True, indent=7).replace("1.0", "1")
    text = text.replace("2020-01-01T00:00:00Z", "2020-01-01").replace('"risk"', '"RISK"')
    reformatted = bc.Contract.from_json(text)
    assert unmet(ledger, reformatted) == ["not revoked"]
    result = reformatted.evaluate(ledger=ledger)
    assert (result.verdict, result.gaps[0].code) == ("open", "revoked")
    assert "Labels leaked." in result.gaps[0].message
    assert unmet(ledger, tried(4)) == []


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("issued", "2021-01-01"),
        ("claims.0.at_most", 0.5),
        ("measurements.0.owner", "sales"),
        ("measurements.0.confidence.delta", 0.04),
        ("measurements.0.evidence.rows.name", "other"),
        ("subject.name", "scorer-2"),
        ("spans.optimization", span("objective-gap", "unknown")),
    ],
)
def test_adding_an_edited_copy_does_not_escape_revocation(ledger, tried, path, value):
    contract = tried(digest=CONTENT)
    ledger.add(contract)
    ledger.revoke(contract, by="model-risk", reason="Labels leaked.")
    copy = changed(contract, path, value)
    ledger.add(copy)
    assert "not revoked" in [
        r.name for r in bc.Gate(ledger=ledger).check(copy).requirements if not r.met
    ]


def test_an_alarm_ends_deployment_until_a_new_shift_is_declared(ledger, tried):
    contract = tried(name="q4")
    ledger.add(contract)
    ledger.alarm(contract, reason="Costs rose.")
    assert unmet(ledger, contract) == ["no alarm"]
    wider = changed(contract, "spans.shift.evidence", declared("kl/1", radius=0.1)["evidence"])
    ledger.add(wider)
    assert unmet(ledger, wider) == []


@pytest.mark.parametrize(
    ("trigger", "verdict"), [("monitor-alarm", "reference-bounded"), ("Data Changed", "open")]
)
def test_removing_a_trigger_does_not_silence_it(ledger, tried, trigger, verdict):
    deaf = changed(tried(), "spans.shift.expiry.triggers", [])
    deaf = changed(deaf, "measurements.0.expiry.triggers", [])
    ledger.add(deaf)
    ledger.alarm(deaf, trigger=trigger)
    assert deaf.evaluate(ledger=ledger).verdict == verdict


def test_a_sign_off_is_for_the_exact_contract(ledger, tried):
    contract, copy = tried(), changed(tried(), "claims.0.at_most", 0.5)
    entry = ledger.add(contract)
    ledger.add(copy)
    assert unmet(ledger, contract, sign_offs=["model-risk"]) == ["sign_offs"]
    ledger.sign_off(short_id(entry.event.contract), by="Model Risk")
    assert unmet(ledger, contract, sign_offs=["model-risk"]) == []
    assert unmet(ledger, contract, sign_offs=["model-risk", "legal"]) == ["sign_offs"]
    assert unmet(ledger, copy, sign_offs=["model-risk"]) == ["sign_offs"]


def test_a_new_issue_time_does_not_make_old_evidence_young(ledger, tried):
    ledger.add(tried(issued="2020-01-01"))
    ledger.add(redated := tried(issued="2022-01-01"))
    assert unmet(ledger, redated, issued_after="2021-01-01") == ["age"]


def test_without_a_budget_a_set_serves_one_model(ledger, tried):
    first, second, elsewhere = tried(9, name="Q4"), tried(5, name="q4"), tried(4, name="q1")
    for contract in (first, second, elsewhere):
        ledger.add(contract)
    assert [unmet(ledger, each) for each in (first, second, elsewhere)] == [[], ["budget"], []]
    result = second.evaluate(ledger=ledger)
    assert (result.bound, result.gaps[0].code) == (None, "budget-overspent")


def test_the_same_model_is_counted_once(ledger, tried):
    contract = tried(name="q4")
    copy = changed(tried(name="q4", issued="2021-01-01"), "claims.0.at_most", 0.2)
    for each in (contract, contract, tried(4, name="q4"), contract, copy):
        ledger.add(each)
    assert [(each.uses, each.delta) for each in ledger.budgets()] == [(2, 0.1)]
    assert unmet(ledger, contract) == unmet(ledger, copy) == []


@pytest.mark.parametrize(
    "second",
    [
        {"name": "renamed", "ids_digest": IDS},
        {"name": "q4"},
        {"ids_digest": IDS},
        {"digest": CONTENT},
    ],
)
def test_a_set_is_known_by_any_of_its_names(ledger, tried, second):
    ledger.add(tried(9, name="q4", ids_digest=IDS, digest=CONTENT))
    ledger.add(tried(5, **second))
    assert unmet(ledger, tried(5, **second)) == ["budget"]


def test_each_threshold_tried_on_the_same_scores_is_a_use(ledger):
    labels, scores = [0, 1] * 50, [0.2, 0.8] * 50
    for threshold in (0.4, 0.6, 0.4):
        ledger.add(bc.certify_predictions(labels, scores, threshold))
    (spent,) = ledger.budgets()
    assert (spent.uses, spent.overspent) == (2, True)
    ledger.declare_budget(spent.name, uses=2, confidence=0.9)
    assert not ledger.budgets()[0].overspent


def test_a_budget_limits_both_the_uses_and_their_failure_probability(ledger, tried):
    ledger.declare_budget("q4", uses=3)
    ledger.declare_budget("q1", uses=3)
    shares = [tried(errors, name="q4", delta=0.05 / 3) for errors in range(3)]
    fourth = tried(3, name="q4", delta=1e-12)
    wholes = [tried(errors, name="q1") for errors in (4, 5)]
    for contract in (*shares, fourth, *wholes):
        ledger.add(contract)
    failing = [bool(unmet(ledger, each)) for each in (*shares, fourth, *wholes)]
    assert failing == [False, False, False, True, False, True]


def test_a_larger_budget_shows_in_the_confidence(ledger, tried):
    ledger.add(tried(9, name="q4"))
    ledger.add(second := tried(5, name="q4"))
    ledger.declare_budget("q4", uses=2, confidence=0.9)
    assert unmet(ledger, second, confidence=0.9) == []
    assert unmet(ledger, second, confidence=0.95) == ["confidence"]


def test_lowering_the_confidence_or_having_expired_still_spends(ledger, tried):
    ledger.declare_budget("q4", uses=5)
    ledger.add(tried(9, name="q4", delta=0.02, expiry="2020-06-01"))
    ledger.add(strict := tried(name="q4", delta=0.01))
    ledger.add(lax := tried(name="q4", delta=0.04))
    assert (unmet(ledger, strict), unmet(ledger, lax)) == ([], ["budget"])


def test_what_was_certified_when(ledger, tried, monkeypatch):
    def on(day):
        monkeypatch.setattr(chain, "now", lambda: datetime(2100, 1, day, tzinfo=UTC))

    names = {}
    on(2)
    for name, contract in {
        "expires": tried(1, expiry="2100-01-04"),
        "revoked": tried(2),
        "alarmed": tried(3),
        "first": tried(4, name="q4"),
        "overspent": tried(5, name="q4"),
        "no shift": changed(tried(6), "spans.shift", None),
    }.items():
        names[ledger.add(contract).event.contract] = name
    on(6)
    ledger.revoke(tried(2), by="model-risk", reason="Replaced.")
    on(8)
    ledger.alarm(tried(3))
    standing = [
        [names[release.contract] for release in ledger.certified(f"2100-01-0{day}")]
        for day in (1, 2, 4, 6, 8)
    ]
    everything = ["expires", "revoked", "alarmed", "first"]
    assert standing == [[], everything, everything[1:], everything[2:], everything[3:]]


def test_a_failed_gate_is_not_undone_by_adding_again(ledger, tried):
    ledger.add(tried())
    ledger.record(
        bc.Gate(policy=bc.Policy(max_age_days=1e5, confidence=0.99), ledger=ledger).check(tried())
    )
    ledger.add(tried())
    assert [release.outcome.passed for release in ledger.certified()] == [False]


def test_a_revocation_counts_whatever_its_writers_clock_showed(ledger, tried, monkeypatch):
    ledger.add(tried())
    with monkeypatch.context() as patch:
        patch.setattr(chain, "now", lambda: datetime(2100, 1, 1, tzinfo=UTC))
        ledger.revoke(tried(), by="model-risk", reason="Replaced.")
    assert (unmet(ledger, tried()), ledger.certified()) == (["not revoked"], [])


def test_what_expires_soon(ledger, tried):
    now = datetime.now(UTC).replace(microsecond=0)
    for errors, days in enumerate([20, 40, -1, 3]):
        ledger.add(tried(errors, expiry=now + timedelta(days=days)))
    ledger.add(tried(9))
    assert [(each.outcome.expires - now).days for each in ledger.expiring(30)] == [3, 20]
    with pytest.raises(bc.InputError, match="days"):
        ledger.expiring(float("nan"))


def test_a_mistyped_path_or_id_records_nothing(ledger, tried):
    with pytest.raises(bc.InputError, match="no such ledger"):
        ledger.revoke(tried(), by="model-risk", reason="Replaced.")
    assert not ledger.path.exists()
    ledger.add(tried())
    for wrong in ("0" * 12, ""):
        with pytest.raises(bc.InputError, match="not the id"):
            ledger.revoke(wrong, by="model-risk", reason="Replaced.")
    assert ledger.verify().entries == 1
