import json

import pytest

import bridgecontract as bc
from tests.contracts import NOW, counted, declared, direct, edited, span


def contract(data):
    return bc.Contract.from_data({"issued": NOW} | data)


def diff(old, new, **keywords):
    return contract(old).diff(contract(new), **keywords)


def test_equal_contracts_do_not_differ():
    difference = diff(direct(), direct())
    assert (difference.claims, difference.fields) == ((), ())
    assert "No claim, bound or field differs" in str(difference)


@pytest.mark.parametrize(
    ("new", "term"),
    [
        (direct(errors=20), "observed"),
        (direct(errors=50, rows=1000), "sampling"),
        (direct(shift=declared("total-variation/1", radius=0.1)), "shift"),
        (direct(measurements=[span("risk", 0.3)]), "measurement"),
    ],
)
def test_the_term_that_moved_the_bound_comes_first(new, term):
    difference = diff(direct(), new)
    (change,) = difference.claims
    assert change.terms[0].name == term
    moved = difference.new.bound - difference.old.bound
    assert sum(each.change for each in change.terms) == pytest.approx(moved)
    marked = [line for line in str(difference).splitlines() if "moved the bound most" in line]
    assert [line.split()[0] for line in marked] == [term]


def test_watering_down_is_named():
    recall = counted("recall", [0, 1], [10, 90], unit="share")
    old = direct(claims=[{"metric": "risk", "at_most": 0.05}, "recall"])
    old["measurements"].append(recall)
    text = str(diff(old, direct(claims=[{"metric": "risk", "at_most": 0.2}])))
    assert "error rate: limit loosened" in text
    assert "recall: removed" in text
    assert "loosened" not in str(diff(direct(), old))


def test_an_inserted_measurement_moves_no_other():
    new = edited(direct(), "measurements.0.owner", "sales")
    new["measurements"].insert(0, counted("recall", [0, 1], [10, 90], unit="share"))
    paths = [change.path for change in diff(direct(), new).fields]
    assert paths == ["measurements[risk].owner", "measurements[recall]"]


def test_a_new_order_of_claims_is_a_change():
    claims = ["risk", "recall"]
    (change,) = diff(direct(claims=claims), direct(claims=claims[::-1])).fields
    assert (change.path, change.old["metric"], change.new["metric"]) == ("headline", *claims)


def test_a_changed_target_is_called_out():
    costs = {"target": {"kind": "costs", "false_positive": 1, "false_negative": 2}}
    assert "may not measure the same thing" in str(diff(direct(), direct(decision=costs)))


def test_an_expired_contract_keeps_its_bound_unless_a_time_is_given():
    old = edited(direct(), "measurements.0.expiry", "2020-06-01") | {"issued": "2020-01-01"}
    assert diff(old, direct()).claims == ()
    (change,) = diff(old, direct(), at=NOW).claims
    assert (change.old.bound, change.terms) == (None, ())


def test_the_command(run, tmp_path):
    contract(direct()).save(old := tmp_path / "old.json")
    contract(edited(direct(20), "subject.name", "a\x1b[2J\nb")).save(new := tmp_path / "new.json")
    text = run("diff", old, new)
    assert text.status == 0
    assert r"New: a\x1b[2J\nb" in text.out
    assert "\x1b" not in text.out
    data = json.loads(run("diff", old, new, "--format", "JSON").out)
    assert data["claims"][0]["terms"][0] == {"name": "observed", "old": 0.05, "new": 0.2}
    assert run("diff", old, tmp_path / "absent.json").status == 2


def test_a_score_is_never_shown_as_its_loss():
    old, new = (bc.certify_scores([1] * k + [0] * (100 - k), at_least=0.5) for k in (79, 86))
    text = str(old.diff(new))
    assert "0.79 -> 0.86" in text
    assert "0.21" not in text
