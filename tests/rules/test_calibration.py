import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bridgecontract as bc
from tests.contracts import declared, document, edited, evaluate, gaps_of, span

CLASSICAL = {"rule": "classical-bridge/1"}
COSTS = {"kind": "costs", "false_positive": 1, "false_negative": 9}
EVEN_COSTS = {"kind": "costs", "false_positive": 3, "false_negative": 3}
REWARDS = {"kind": "cost-matrix", "classes": ["n", "p"], "true_by_predicted": [[2, 3], [4, -5]]}
MATRIX = {
    "kind": "cost-matrix",
    "classes": ["a", "b", "c"],
    "true_by_predicted": [[0, 1, 2], [1, 0, 1], [10, 4, 0]],
}
QUEUE = {"kind": "queue", "capacity": 0.02}
THREE = {"classes": ["a", "b", "c"]}
LINEAR = {"kind": "linear", "weight_norm": 0.5, "input_norm": 1}


def at(threshold, on="probability"):
    return {"kind": "threshold", "threshold": threshold, "on": on}


def bridged(loss, decision=None, evidence=CLASSICAL, *, excess=0.01, against="bayes", **changes):
    """A stated surrogate excess, and a calibration span that takes it to the target."""
    evidence = evidence if isinstance(evidence, dict) else evidence.model_dump()
    return document(
        claims=[{"metric": "regret", "comparator": against}],
        decision=decision,
        estimation=span("excess-risk", excess, unit=loss, comparator=against),
        calibration=span(
            "calibration-map", evidence, **{"unit": loss, "comparator": against} | changes
        ),
        shift=declared("no-shift/1"),
    )


def noisy(**condition):
    return CLASSICAL | {"low_noise": condition}


@pytest.mark.parametrize(
    ("loss", "decision", "expected"),
    [
        ("hinge", {"action": at(0, "score")}, 0.01),
        ("squared", {}, 0.1),
        ("squared-hinge", {"action": "argmax"}, 0.1),
        ("modified-huber", {}, 0.1),
        ("exponential", {}, 0.141067),
        ("logistic", {"action": at(0, "score")}, 0.141185),
        ("log", {"action": at(0.5)}, 0.141185),
        ("brier", {"action": at(0.5)}, 0.2),
        ("hinge", {"target": EVEN_COSTS}, 0.03),
        ("log", {"target": COSTS, "action": at(0.1)}, 0.44950),
        ("logistic", {"target": COSTS, "action": at(-math.log(9), "score")}, 0.44950),
        ("brier", {"target": COSTS, "action": "least-cost"}, 1),
        ("brier", {"target": COSTS}, 1 + 10 * 0.4),
        ("brier", {"action": at(0.6)}, 0.2 + 2 * 0.1),
        ("log", {"target": REWARDS, "action": "least-cost"}, 0.44950),
        ("cross-entropy", THREE, 0.141185),
        ("brier", THREE, 0.2),
        ("cross-entropy", {"target": MATRIX, "action": "least-cost"}, 0.65759),
        ("brier", {"target": QUEUE, "action": "top-share"}, 0.02),
        ("logistic", {"target": QUEUE, "action": "top-share"}, 0.013516),
    ],
)
def test_each_entry_of_the_table(loss, decision, expected):
    result = evaluate(bridged(loss, decision))
    assert (result.verdict, result.bound) == ("certified", pytest.approx(expected, rel=5e-5))


@pytest.mark.parametrize(
    ("loss", "decision"),
    [
        ("perceptron", {}),
        ("hinge", {"action": at(0.3, "score")}),
        ("hinge", {"action": at(0)}),
        ("hinge", {"action": "least-cost"}),
        ("brier", {"action": at(0, "score")}),
        ("log", {"action": at(1.5)}),
        ("log", {"action": "top-share"}),
        ("log", {"target": COSTS | {"false_positive": 0}}),
        ("log", {"target": QUEUE, "action": at(0.5)}),
        ("log", {"target": {"kind": "absolute-error", "low": 0, "high": 1}}),
        ("logistic", THREE),
        ("cross-entropy", {"target": MATRIX, "action": "argmax"}),
        ("squared", {"model_class": LINEAR | {"label_range": [0, 1]}}),
    ],
)
def test_no_entry_leaves_the_contract_open(loss, decision):
    result = evaluate(bridged(loss, decision))
    assert result.verdict == "open"
    assert ("no-bridge", "spans.calibration") in gaps_of(result)


@pytest.mark.parametrize(
    ("loss", "decision", "condition", "expected"),
    [
        ("logistic", {}, {"kind": "massart", "distance": 0.1}, 0.009933),
        ("brier", {"target": COSTS, "action": at(0.1)}, {"kind": "massart", "distance": 0.2}, 0.05),
        ("logistic", {}, {"kind": "tsybakov", "constant": 1, "exponent": 1}, 0.018899),
    ],
)
def test_a_noise_condition_sharpens_the_bound_and_is_declared(loss, decision, condition, expected):
    result = evaluate(bridged(loss, decision, noisy(**condition), excess=0.001))
    plain = evaluate(bridged(loss, decision, excess=0.001))
    assert plain.bound > result.bound == pytest.approx(expected, abs=1e-6)
    (added,) = set(result.assumptions) - set(plain.assumptions)
    assert added.status == "declared"


def test_a_measured_score_margin_spends_its_delta():
    evidence = noisy(kind="score-margin", distance=0.1, near=5, n=100)
    result = evaluate(bridged("log", {}, evidence, excess=0.001, confidence={"delta": 0.05}))
    assert result.bound == pytest.approx(0.001 / 0.4 + 0.2 * 0.102253378)
    assert result.confidence == 0.95
    unpaid = evaluate(bridged("log", {}, evidence))
    assert ("confidence-mismatch", "spans.calibration") in gaps_of(unpaid)


@pytest.mark.parametrize(
    ("loss", "decision", "condition"),
    [
        ("log", THREE, {"kind": "massart", "distance": 0.1}),
        ("log", {"target": QUEUE, "action": "top-share"}, {"kind": "massart", "distance": 0.1}),
        ("log", {}, {"kind": "massart", "distance": 0.6}),
        ("log", {"target": COSTS}, {"kind": "tsybakov", "constant": 1, "exponent": 1}),
        ("hinge", {}, {"kind": "score-margin", "distance": 0.1, "near": 0, "n": 9}),
    ],
)
def test_a_noise_condition_with_no_theorem_is_refused(loss, decision, condition):
    data = bridged(loss, decision, noisy(**condition), confidence={"delta": 0.05})
    assert evaluate(data).verdict == "open"


def linear_bridge(loss="logistic", model_class=LINEAR, **changes):
    evidence = bc.LinearClassBridge(minimizability_gap=0.09, source="design review")
    data = bridged(loss, {"model_class": model_class}, evidence, **changes)
    return edited(data, "spans.estimation.comparator", "best-in-class")


@pytest.mark.parametrize(("loss", "expected"), [("hinge", 0.2), ("logistic", 0.52372)])
def test_a_linear_class_reaches_bayes_through_its_stated_gap(loss, expected):
    result = evaluate(linear_bridge(loss))
    assert result.bound == pytest.approx(expected, abs=1e-5)
    assert result.spans[2].stated_source == "design review"


def test_the_linear_bridge_reads_its_radius_from_the_class_in_scope():
    elsewhere = linear_bridge(scope={"population": "reference", "model_class": "smaller"})
    for data in (linear_bridge(model_class="trees"), elsewhere):
        assert ("model-class-mismatch", "spans.calibration") in gaps_of(evaluate(data))


def test_a_margin_loss_of_ones_own_is_stored_as_data():
    evidence = bc.ConvexMarginBridge.of(lambda z: max(1 - z, 0) ** 3)
    contract = bc.Contract.from_data(bridged("cubed-hinge", {}, evidence))
    reloaded = bc.Contract.from_json(contract.to_json())
    assert reloaded == contract
    assert 0.1153 < reloaded.evaluate("2030-01-01").bound < 0.1153 * 1.02


@pytest.mark.parametrize("excess", [1e-6, 0.001, 0.01, 0.1])
def test_a_proper_loss_of_ones_own_is_close_to_its_closed_form(excess):
    evidence = bc.ProperLossBridge.of(
        if_positive=lambda p: -math.log(p), if_negative=lambda p: -math.log1p(-p), threshold=0.1
    )
    decision = {"target": COSTS, "action": at(0.1)}
    own = evaluate(bridged("my-log", decision, evidence, excess=excess)).bound
    assert 1 <= own / evaluate(bridged("log", decision, excess=excess)).bound < 1.02


def test_a_table_cannot_redefine_a_known_loss():
    hinge = bc.ConvexMarginBridge.of(lambda z: max(1 - z, 0))
    assert ("unit-mismatch", "spans.calibration") in gaps_of(evaluate(bridged("log", {}, hinge)))


def test_a_table_that_is_not_convex_is_withdrawn():
    ramp = bc.ConvexMarginBridge.of(lambda z: min(1.5, max(1 - z, 0)))
    result = evaluate(bridged("ramp", {}, ramp))
    assert (result.verdict, result.spans[2].status) == ("open", "withdrawn")


STATED = [
    (bc.StatedLinear(slope=3, source="study"), 0.03),
    (bc.StatedPower(coefficient=2, exponent=0.5, source="study"), 0.2),
    (bc.StatedPower(coefficient=2, exponent=2, source="study"), 0.0002),
    (bc.StatedTable(steps=[(0.005, 0.05), (0.02, 0.1)], source="study"), 0.1),
]


@pytest.mark.parametrize("against", ["best-in-class", "bayes", "incumbent"])
@pytest.mark.parametrize(("evidence", "expected"), STATED)
def test_a_stated_bridge_serves_its_own_comparator(evidence, expected, against):
    result = evaluate(bridged("hinge", {}, evidence, against=against))
    assert (result.bound, result.spans[2].stated_source) == (pytest.approx(expected), "study")
    assert (
        evaluate(bridged("hinge", {}, evidence, against=against, comparator="other")).bound is None
    )


@pytest.mark.parametrize(("index", "concave"), [(0, True), (1, True), (2, False), (3, False)])
def test_a_mean_passes_only_through_a_concave_form(index, concave):
    data = edited(bridged("hinge", {}, STATED[index][0]), "claims.0.in_expectation", True)
    result = evaluate(edited(data, "spans.estimation.confidence", "expectation"))
    assert result.verdict == ("certified" if concave else "open")


def test_a_table_says_nothing_beyond_its_last_step():
    result = evaluate(bridged("hinge", {}, STATED[3][0], excess=0.03))
    assert (result.verdict, gaps_of(result)[0]) == ("open", ("beyond-table", "spans.calibration"))


def test_a_power_that_overflows_is_vacuous():
    result = evaluate(bridged("hinge", {}, STATED[2][0].replace(exponent=1e9), excess=10))
    assert (result.bound, result.claims[0].vacuous) == (1, True)


@pytest.mark.parametrize(
    "decision",
    [
        {},
        {"target": COSTS, "action": at(0.3)},
        {"target": MATRIX, "action": "least-cost"},
        {"target": QUEUE, "action": "top-share"},
    ],
)
@given(excess=st.floats(0, 5), more=st.floats(1e-9, 5))
def test_a_larger_excess_never_lowers_the_bound(decision, excess, more):
    low, high = (
        evaluate(bridged("log", decision, excess=x)).bound for x in (excess, excess + more)
    )
    assert 0 <= low <= high


@pytest.mark.parametrize("capacity", [0.02, 0.9])
@pytest.mark.parametrize(("excess", "vacuous"), [(1e-4, False), (0.2, True)])
def test_a_queue_regret_that_any_ranking_meets_is_vacuous(capacity, excess, vacuous):
    decision = {"target": QUEUE | {"capacity": capacity}, "action": "top-share"}
    result = evaluate(bridged("log", decision, excess=excess))
    assert result.verdict == "certified"
    assert (result.claims[0].vacuous, result.meets(result.verdict.CERTIFIED)) == (
        vacuous,
        not vacuous,
    )


def test_a_top_share_does_not_carry_over_to_a_shifted_population():
    data = bridged("log", {"target": QUEUE, "action": "top-share"})
    shift = span("population-set", bc.TotalVariation(0.01).model_dump(), population="deployment")
    result = evaluate(edited(data, "spans.shift", shift))
    assert (result.verdict, gaps_of(result)) == (
        "reference-bounded",
        [("rows-needed", "spans.shift")],
    )
