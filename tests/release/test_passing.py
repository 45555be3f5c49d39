"""A pass means that a limit which could have been broken is met, and is in force."""

import json
from datetime import UTC, datetime

import pytest

import bridgecontract as bc
from bridgecontract.evaluation.limits import require_breakable
from tests.contracts import LIMITED, NOW, counted, direct, edited


def check(data, require=None, **policy):
    contract = bc.Contract.from_data({"issued": "2029-12-01"} | data)
    gate = bc.Gate(require=require, policy=bc.Policy.from_data(policy) if policy else None)
    return gate.check(contract, at=NOW)


@pytest.mark.parametrize(
    ("gate", "passed"),
    [
        ({}, False),
        ({"claims": ["risk"]}, False),
        ({"claims": LIMITED}, True),
        ({"require": "certified"}, True),
    ],
)
def test_a_limit_comes_from_the_policy_or_is_waived(gate, passed):
    checked = check(direct(), **gate)
    assert (checked.passed, checked.evaluation.passed) == (passed, False)
    assert str(checked.evaluation).startswith("Certified, no limit set")


@pytest.mark.parametrize(
    ("claim", "breakable"),
    [
        (bc.Claim("risk", at_most=9.99), True),
        (bc.Claim("risk", at_most=10), False),
        (bc.Claim("risk", at_least=0), False),
        (bc.Claim("recall", at_least=0.01), True),
        (bc.Claim("recall", at_least=0), False),
        (bc.Claim("flagged", at_most=1), False),
        (bc.Claim("regret", comparator="old", at_least=-1), True),
        (bc.Claim("regret", comparator="old", at_most=10), False),
        (bc.Claim("risk"), True),
    ],
    ids=repr,
)
def test_a_limit_must_lie_within_the_metrics_range(claim, breakable):
    decision = bc.Decision(target=bc.Costs(false_positive=1, false_negative=10))
    if breakable:
        assert require_breakable(claim, decision) is None
    else:
        with pytest.raises(bc.InputError, match="No model can break the limit"):
            require_breakable(claim, decision)


@pytest.mark.parametrize("require", [None, "open"])
def test_a_stored_unbreakable_limit_opens_and_cannot_pass(require):
    five_percent = [{"metric": "risk", "at_most": 5}]
    own = check(direct(claims=five_percent), require)
    assert (own.evaluation.verdict, own.passed) == ("certified", False)
    assert "Write 5% as 0.05" in own.evaluation.gaps[0].next_step
    assert not check(direct(claims=LIMITED), require, claims=five_percent).passed


@pytest.mark.parametrize(
    ("classes", "named", "passed"),
    [
        (["0", "1"], None, True),
        (["False", "True"], None, True),
        (["1", "0"], None, False),
        (["benign", "malignant"], None, False),
        (["1", "0"], "0", True),
    ],
)
def test_a_policy_holds_the_positive_class(classes, named, passed):
    recall = counted("recall", [0, 1], [5, 95], unit="share")
    data = direct(claims=["recall"], measurements=[recall], decision={"classes": classes})
    demand = [{"metric": "recall", "at_least": 0.8}]
    assert check(data, claims=demand, positive=named).passed is passed


def test_an_error_rate_has_no_positive_class_to_hold():
    assert check(direct(decision={"classes": ["cat", "dog"]}), claims=LIMITED).passed


@pytest.mark.parametrize(("days", "expiry"), [(90, (2030, 3, 1)), (1e100, (2031, 1, 1))])
def test_the_expiry_is_the_earliest_that_applies(days, expiry):
    assert check(direct(), max_age_days=days).evaluation.expires == datetime(*expiry, tzinfo=UTC)


@pytest.mark.parametrize(("issued", "passed"), [("2030-01-01T14:00", True), ("2030-01-03", False)])
def test_a_contract_from_the_future_is_not_yet_valid(issued, passed):
    checked = check(direct(claims=LIMITED) | {"issued": issued}, "open")
    assert (checked.passed, "not yet valid" in str(checked.evaluation)) == (passed, not passed)


def test_another_model_file_shows_both_digests(tmp_path):
    (file := tmp_path / "model").write_bytes(b"")
    data = edited(direct(), "subject.digest", "sha256:" + "ab" * 32)
    gap = bc.Contract.from_json(json.dumps(data)).evaluate(NOW, model_file=file).gaps[0]
    assert "sha256:e3b0c442" in gap.message
    assert "sha256:abab" in gap.message
    assert "model_file=" in gap.next_step
