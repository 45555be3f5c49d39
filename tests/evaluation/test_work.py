"""Small files that ask for much work. Work is counted in calls, never in seconds."""

from unittest import mock

import pytest

import bridgecontract as bc
from bridgecontract.evaluation import mismatches
from bridgecontract.metrics.catalog import outcomes_of
from bridgecontract.rules import largest_mean
from bridgecontract.rules.strata import Strata
from tests.contracts import counted, declared, direct, edited, evaluate


def spy_on(name, module=largest_mean):
    return mock.patch.object(module, name, wraps=getattr(module, name))


def test_claims_that_differ_only_in_their_limit_share_their_bounds():
    limits = [0.001, 0.002, 0.04, 0.045, 0.2, 0.3]
    claims = [{"metric": "risk", "at_most": limit} for limit in limits]
    with spy_on("sample_lower") as lower:
        result = evaluate(direct(claims=[*claims, {"metric": "risk", "at_least": 0.01}]))
    assert lower.call_count == 1
    statuses = [claim.status for claim in result.claims]
    assert statuses == ["refuted"] * 2 + ["undecided"] * 2 + ["met"] * 3
    assert result.claims[-1].bound < 0.05 < result.claims[0].bound


def test_a_group_that_is_named_again_is_bounded_once():
    data = direct(claims=[{"metric": "risk", "worst_of": ["north"] * 1000}])
    with spy_on("ball_upper") as upper:
        result = evaluate(edited(data, "measurements.0.evidence.strata.0.group", "north"))
    assert upper.call_count == 1
    assert result.bound == pytest.approx(evaluate(direct()).bound)


def test_every_fault_of_a_span_is_listed_once():
    clauses = [{"text": f"Clause {number}.", "status": "violated"} for number in range(50)]
    measurement = counted("risk", [0, 1], [95, 5], assumptions=clauses)
    result = evaluate(direct(claims=["risk"] * 3, measurements=[measurement]))
    assert [gap.code for gap in result.gaps] == ["assumption-violated"] * 50


def test_too_many_groups_times_classes_are_refused_on_reading():
    names = [f"name {number}" for number in range(1000)]
    data = direct(claims=[{"metric": "risk", "worst_of": names}], decision={"classes": names})
    bc.Contract.from_data(data)
    shift = declared("label-shift/1", shares={name: [0, 1] for name in names})
    with pytest.raises(bc.InputError, match="need 1,000,000 bounds"):
        bc.Contract.from_data(edited(data, "spans.shift", shift))


def test_the_differences_of_many_costs_are_listed_once_and_not_carried_along():
    costs = [[(30 * true + acted) ** 1.5 for acted in range(30)] for true in range(30)]
    target = bc.CostMatrix(classes=list(range(30)), true_by_predicted=costs)
    decision = bc.Decision(target=target)
    assert outcomes_of(decision, "regret") is outcomes_of(decision, "regret")
    data = direct(
        claims=[{"metric": "regret", "comparator": "old"}],
        decision={"target": target},
        measurements=[counted("regret", [-1, 0], [5, 95], comparator="old")],
    )
    with spy_on("ball_upper") as upper:
        assert evaluate(data).verdict == "certified"
    assert upper.call_args.args[0].support is None
    assert evaluate(edited(data, "measurements.0.evidence.strata.0.values.0", -1.01)).bound is None


def test_open_claims_are_not_each_compared_with_every_other():
    claims = [{"metric": "regret", "comparator": f"model {number}"} for number in range(200)]
    with spy_on("_differences", mismatches) as compared:
        assert len(evaluate(direct(claims=claims)).gaps) == 200
    assert compared.call_count == 200


def test_each_class_finds_its_rows_without_a_search():
    reads = []

    class Watched(bc.Stratum):
        def __getattribute__(self, name):
            reads.append(name)
            return super().__getattribute__(name)

    names = [f"class {number}" for number in range(200)]
    rows = bc.HeldOutMean(strata=[Watched(label=name, values=[0], counts=[9]) for name in names])
    strata = Strata(rows, bc.Decision(target=bc.ErrorRate(), classes=names), bc.Claim("risk").topic)
    reads.clear()
    assert [strata.sample(label=name).n for name in names] == [9] * 200
    assert len(reads) < 20 * 200
    assert strata.sample() is strata.sample()
