"""The four routes, the three verdicts and the joints between spans."""

import math

import mpmath
import pytest

from tests.contracts import (
    LATER,
    bayes_five_link,
    counted,
    declared,
    direct,
    document,
    edited,
    evaluate,
    gaps_of,
    span,
)

SPANS = ["optimization", "estimation", "calibration", "approximation"]
LINEAR_BRIDGE = {"rule": "stated-linear/1", "slope": 3, "source": "proof"}


def largest_term(result):
    return max(result.claims[0].terms, key=lambda term: term.share).name


def logistic_psi(excess):
    def divergence(p):
        return p * mpmath.log(2 * p) + (1 - p) * mpmath.log(2 * (1 - p))

    return float(
        2 * mpmath.findroot(lambda p: divergence(p) - excess, (0.5, 0.999), "anderson") - 1
    )


def in_class_five_link(**changes):
    parts = {
        "calibration": span(
            "calibration-map", LINEAR_BRIDGE, unit="logistic", comparator="best-in-class"
        ),
        "approximation": span("approximation-error", 0.05),
    }
    return bayes_five_link(**parts | changes)


def test_the_bayes_route_puts_the_approximation_error_inside_the_bridge():
    result = evaluate(bayes_five_link())
    assert (result.verdict, result.claims[0].route) == ("certified", "bayes")
    assert logistic_psi(0.01) + 0.02 <= result.bound <= logistic_psi(0.01) + 0.02 + 1e-9
    assert result.confidence == 0.96


def test_the_in_class_route_adds_it_afterwards():
    result = evaluate(in_class_five_link())
    assert (result.verdict, result.claims[0].route) == ("certified", "in-class")
    assert result.bound == pytest.approx(3 * 0.009 + 0.05 + 0.02, rel=1e-12)


def test_the_oracle_route_takes_a_penalized_gap():
    result = evaluate(
        document(
            claims=[{"metric": "regret", "comparator": "best-in-class"}],
            optimization=span("penalized-objective-gap", 0.015),
            estimation=span("oracle-bound", 0.03, confidence={"delta": 0.05}),
            shift=declared("no-shift/1"),
        )
    )
    assert (result.verdict, result.claims[0].route) == ("certified", "oracle")
    assert result.bound == pytest.approx(0.045)


def test_the_direct_route_stands_in_for_four_spans():
    result = evaluate(direct())
    assert (result.verdict, result.claims[0].route) == ("certified", "direct")
    assert result.bound == pytest.approx(0.102253378, abs=1e-8)
    assert [state.status for state in result.spans[:5]] == ["not-required"] * 4 + ["live"]


def test_the_error_ledger_keeps_each_term_apart_and_adds_up():
    result = evaluate(bayes_five_link())
    terms = {term.name: term for term in result.error_ledger}
    assert [terms[name].value for name in ("optimization", "estimation")] == [0.001, 0.008]
    assert sum(term.amount for term in terms.values()) == pytest.approx(result.bound)
    assert sum(term.share for term in terms.values()) == pytest.approx(1)
    assert largest_term(result) == "estimation"


@pytest.mark.parametrize("contract", [bayes_five_link, in_class_five_link])
@pytest.mark.parametrize("name", SPANS)
@pytest.mark.parametrize("unknown", [False, True])
def test_an_unknown_span_is_never_zero(contract, name, unknown):
    path = f"spans.{name}" + (".evidence" if unknown else "")
    result = evaluate(edited(contract(), path, {"rule": "unknown"} if unknown else None))
    assert (result.verdict, result.bound, result.confidence) == ("open", None, None)
    assert gaps_of(result) == [("unknown" if unknown else "missing", f"spans.{name}")]


def test_an_open_contract_reports_its_partial_result_in_its_own_type():
    partial = evaluate(bayes_five_link(approximation=None)).partial
    assert (partial.port.loss, partial.port.comparator) == ("logistic", "best-in-class")
    assert (partial.bound, partial.confidence) == (pytest.approx(0.009), 0.97)


def test_regret_is_capped_by_a_risk_that_the_contract_claims_too():
    parts = {
        "claims": [{"metric": "regret", "comparator": "bayes"}, "risk"],
        "measurements": [counted("risk", [0, 1], [95, 5])],
        "shift": declared("no-shift/1"),
    }
    result = evaluate(bayes_five_link(**parts))
    assert result.bound == result.claims[1].bound < logistic_psi(0.01)
    assert sum(term.amount for term in result.error_ledger) == pytest.approx(result.bound)
    assert (result.confidence, largest_term(result)) == (0.92, "estimation")
    assert evaluate(bayes_five_link(**parts, approximation=None)).bound is None


def test_without_shift_the_bound_is_on_the_reference():
    result = evaluate(bayes_five_link(shift=None))
    assert (result.verdict, result.passed) == ("reference-bounded", False)
    assert result.bound == pytest.approx(logistic_psi(0.01))
    assert gaps_of(result) == [("missing", "spans.shift")]


@pytest.mark.parametrize(
    ("unit", "value"),
    [
        ({"loss": "logistic", "reduction": "sum", "n": 300}, 0.3),
        ({"loss": "logistic", "base": "bits"}, 0.001 / math.log(2)),
        ({"loss": "logistic", "scale": 100}, 0.1),
    ],
)
def test_exact_conversions_are_made(unit, value):
    converted = bayes_five_link(optimization=span("objective-gap", value, unit=unit))
    assert evaluate(converted).bound == pytest.approx(evaluate(bayes_five_link()).bound, rel=1e-9)


@pytest.mark.parametrize(
    ("path", "value", "code", "sides"),
    [
        ("unit", "hinge", "unit", ["hinge", "logistic"]),
        ("unit", {"loss": "logistic", "reduction": "sum"}, "unit", ["summed", "mean"]),
        ("quantity", "stationarity", "quantity", ["stationarity", "objective gap"]),
        ("quantity", "distance", "quantity", ["distance", "objective gap"]),
        ("quantity", "online-regret", "quantity", ["online regret", "objective gap"]),
        ("quantity", "constraint-violation", "quantity", ["constraint", "objective gap"]),
        ("quantity", "penalized-objective-gap", "quantity", ["penalized", "objective gap"]),
        ("comparator", "last-checkpoint", "comparator", ["last-checkpoint", "best-in-class"]),
        ("scope.model_class", "trees", "model-class", ["trees", "lines"]),
        ("scope.population", "pilot", "population", ["pilot", "reference"]),
        ("scope.sampling_unit", "customer", "sampling-unit", ["customer", "row"]),
    ],
)
def test_a_joint_that_does_not_match_is_reported_with_both_sides(path, value, code, sides):
    result = evaluate(edited(bayes_five_link(), f"spans.optimization.{path}", value))
    assert result.verdict == "open"
    assert result.gaps[0].code == f"{code}-mismatch"
    assert all(side in result.gaps[0].message for side in sides)


@pytest.mark.parametrize("value", [-1e-9, -5.0])
def test_a_negative_term_is_refused(value):
    result = evaluate(edited(bayes_five_link(), "spans.approximation.evidence.value", value))
    assert gaps_of(result) == [("invalid-evidence", "spans.approximation")]


def test_evidence_expires_at_its_time():
    assert evaluate(direct(), "2030-12-31T23:59:59Z").verdict == "certified"
    assert evaluate(direct(), LATER).verdict == "open"
    early = edited(direct(), "spans.shift.expiry", "2030-06-01")
    assert evaluate(early, "2030-06-01T01:00+02:00").verdict == "certified"
    assert evaluate(early, "2030-06-01").verdict == "reference-bounded"


@pytest.mark.parametrize(
    ("trigger", "verdict"),
    [
        ("model-changed", "open"),
        ("data-changed", "certified"),
        ("monitor-alarm", "reference-bounded"),
    ],
)
def test_evidence_expires_on_its_triggers(trigger, verdict):
    data = edited(direct(), "measurements.0.expiry", {"at": None, "triggers": []})
    data = edited(data, "spans.shift.expiry", {"at": None, "triggers": ["monitor-alarm"]})
    assert evaluate(data, fired=[trigger]).verdict == verdict


@pytest.mark.parametrize(
    ("status", "verdict"),
    [
        ("checked", "certified"),
        ("declared", "certified"),
        ("unverified", "open"),
        ("violated", "open"),
    ],
)
def test_the_status_of_an_assumption(status, verdict):
    clause = {"text": "Labels are final.", "status": status}
    result = evaluate(edited(direct(), "measurements.0.assumptions", [clause]))
    assert result.verdict == verdict
    assert ("Labels are final.", status) in [(c.text, c.status) for c in result.assumptions]


def test_what_a_rule_assumes_is_listed_and_cannot_be_marked_checked():
    text = "The deployment population is the reference population."
    for clauses in ([], [{"text": text, "status": "checked"}]):
        result = evaluate(edited(direct(), "spans.shift.assumptions", clauses))
        assert [c.status for c in result.assumptions if c.text == text] == ["declared"]
        assert text in str(result)


@pytest.mark.parametrize(
    ("factor", "verdict"), [(2, "certified"), (1 - 1e-10, "certified"), (1 - 1e-8, "open")]
)
def test_a_stored_result_is_never_used_and_may_not_be_lower(factor, verdict):
    bound = evaluate(direct()).bound
    result = evaluate(edited(direct(), "measurements.0.evidence.result", bound * factor))
    assert (result.verdict, result.bound) == (verdict, bound if verdict == "certified" else None)


def test_a_limit_equal_to_the_bound_passes_and_the_next_float_fails():
    bound = evaluate(direct()).bound
    for limit, passes in ((bound, True), (math.nextafter(bound, 0), False)):
        assert evaluate(direct(claims=[{"metric": "risk", "at_most": limit}])).passed is passes


@pytest.mark.parametrize(
    ("limit", "status"), [(0.11, "met"), (0.06, "undecided"), (0.01, "refuted")]
)
def test_a_missed_limit_is_undecided_or_refuted(limit, status):
    result = evaluate(direct(claims=[{"metric": "risk", "at_most": limit}]))
    assert (result.verdict, result.claims[0].status) == ("certified", status)


def test_a_vacuous_bound_is_certified_labeled_and_not_passed():
    result = evaluate(direct(errors=20, rows=20))
    assert (result.verdict, result.bound, result.passed) == ("certified", 1, False)
    assert "vacuous" in str(result)


def test_the_weakest_claim_sets_the_verdict():
    result = evaluate(direct(claims=["risk", "recall"]))
    assert [claim.verdict for claim in result.claims] == ["certified", "open"]
    assert (result.verdict, result.bound) == ("open", evaluate(direct()).bound)


def test_failure_probabilities_that_reach_one_pass_nothing():
    twice = [counted("risk", [0, 1], [95, 5], delta=0.5)] * 2
    result = evaluate(direct(measurements=twice))
    assert (result.confidence, result.passed) == (0, False)


def test_counts_that_do_not_fit_the_costs_are_withdrawn():
    costs = {"target": {"kind": "costs", "false_positive": 2, "false_negative": 10}}
    assert gaps_of(evaluate(direct(decision=costs))) == [("invalid-evidence", "measurements[0]")]


def test_a_random_bound_cannot_be_called_deterministic():
    result = evaluate(edited(direct(), "measurements.0.confidence", "deterministic"))
    assert gaps_of(result) == [("confidence-mismatch", "measurements[0]")]


def test_a_shift_to_another_population_does_not_certify():
    result = evaluate(edited(direct(), "spans.shift.scope.population", "pilot"))
    assert result.verdict == "reference-bounded"
    assert gaps_of(result) == [("population-mismatch", "spans.shift")]
