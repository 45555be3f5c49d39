"""Runs as evidence in a contract."""

import json
from pathlib import Path

import jsonschema
import pytest

import bridgecontract as bc
from bridgecontract.release.schemas import schema_text

SGD = {"method": "sgd", "sampling": "independent", "batch_size": 2}
RIDGE = {"model": {"l2": 0.1}, "update": {"penalty_applied": "each-batch"}}
LINEAR = {"kind": "linear", "weight_norm": 2, "input_norm": 1}
PROVEN_GAP = 10 * 0.2**10


@pytest.fixture
def span(plan, finish):
    """The span of the sample run, whether or not the changed manifest earns it."""

    def make(entry="gd-strongly-convex", recorded=None, **changes):
        manifest = plan(**changes)
        evidence = bc.Convergence(
            entry=entry, manifest=manifest, outcome=finish(manifest, **recorded or {})
        )
        return (
            bc.runs.check_run(plan(), finish(plan()))
            .span(owner="training")
            .replace(evidence=evidence)
        )

    return make


def stopping_test(**changes):
    references = [
        {"seed": 1, "updates": 900, "objective": 0.25},
        {"seed": 2, "updates": 90, "objective": 0.4},
    ]
    own = {
        "objective": 0.3,
        "penalized": False,
        "seed": 1,
        "updates": 90,
        "source": "make restarts",
    }
    return bc.StoppingTest(**own | {"references": references} | changes)


def evaluate(optimization, **decision):
    """A bridge whose other spans add nothing, so that its bound is the optimization term."""
    shared = {
        "scope": "reference",
        "confidence": "deterministic",
        "expiry": {"at": None},
        "owner": "risk",
    }
    nothing = {"rule": "stated/1", "value": 0, "source": "the test"}
    decision = {
        "target": {"kind": "bounded-loss", "name": "squared", "low": 0, "high": 100},
        "model_class": "one weight",
    } | decision
    contract = bc.Contract.from_data(
        {
            "subject": "model",
            "decision": decision,
            "claims": [{"metric": "regret", "comparator": "best-in-class"}],
            "spans": {
                "optimization": optimization,
                "estimation": {
                    "quantity": "uniform-deviation",
                    "unit": "squared",
                    "evidence": nothing,
                    **shared,
                },
            },
        }
    )
    assert bc.Contract.from_json(contract.to_json()) == contract
    return contract.evaluate()


@pytest.fixture
def plan(plan):
    """The sample manifest, for a decision whose loss is the one trained on."""
    return lambda **changes: plan(**changes).replace(
        target=bc.BoundedLoss(name="squared", low=0, high=100)
    )


def refusal(result):
    assert result.bound is None
    return next(gap for gap in result.gaps if gap.place == "spans.optimization")


def statuses(result):
    return {clause.text: clause.status for clause in result.assumptions}


def test_a_certified_run_fills_the_span(span):
    result = evaluate(span())
    assert (result.verdict, result.confidence) == ("reference-bounded", 1)
    assert result.bound == pytest.approx(PROVEN_GAP)
    assert result.spans[0].stated_source is None


def test_a_mean_bound_pays_markovs_price(plan, finish):
    manifest = plan(update=SGD, problem={"M": 1})
    check = bc.runs.check_run(manifest, finish(manifest))
    span = check.span(owner="training", confidence=0.9)
    result = evaluate(span)
    assert (result.bound, result.confidence) == pytest.approx((10 * check.gap.value, 0.9))
    for overclaimed in (bc.Confidence("deterministic"), bc.Confidence(delta=0.1)):
        assert refusal(evaluate(span.replace(confidence=overclaimed))).code == "confidence-mismatch"


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"update": {"loss_reduction": "sum"}}, "clause-failed"),
        ({"entry": "gd-nonconvex", "problem": {"mu": None}}, "clause-failed"),
        ({"entry": "gd-descent"}, "method-mismatch"),
        ({"entry": "fista"}, "method-mismatch"),
        ({"update": {"method": "adam"}}, "method-mismatch"),
        ({"strongest_conclusion": "estimated-gap"}, "conclusion-not-permitted"),
        ({"recorded": {"tuning_trials": 9}}, "assumption-violated"),
        ({"loss": "half-squared"}, "unit-mismatch"),
        ({"model": {"model_class": "two weights"}}, "manifest-mismatch"),
        ({"problem": {"L": 1e90}}, "invalid-evidence"),
        (RIDGE, "quantity-mismatch"),
    ],
)
def test_a_run_that_does_not_earn_the_span_leaves_the_bridge_open(span, changes, code):
    assert refusal(evaluate(span(**changes))).code == code


def test_the_span_must_say_what_the_run_proves(span):
    assert refusal(evaluate(span().replace(comparator="bayes"))).code == "comparator-mismatch"
    assert refusal(evaluate(span().replace(quantity="distance"))).code == "quantity-mismatch"
    scaled = span().replace(unit=bc.Unit("squared", scale=100))
    assert refusal(evaluate(scaled)).code == "unit-mismatch"
    assert refusal(evaluate(span(), target="error-rate")).code == "manifest-mismatch"


def test_a_gradient_norm_fills_the_span_only_through_a_curvature(span):
    squared_norm = 4 * 20 * 10 / (5 * (3.2 - 0.64) + 2)
    assert evaluate(span("gd-nonconvex")).bound == pytest.approx(squared_norm / 40)
    small_gradient = span("gd-nonconvex", strongest_conclusion="stationarity")
    result = evaluate(small_gradient.replace(quantity="stationarity"))
    assert (result.verdict, result.spans[0].status) == ("open", "live")


def test_a_penalized_gap_becomes_a_plain_one_through_the_radius_of_the_class(span):
    ridge = span(**RIDGE | {"model": {"l2": 0.1, "model_class": LINEAR}})
    assert evaluate(ridge, model_class=LINEAR).bound == pytest.approx(PROVEN_GAP + 0.1 * 4 / 2)
    lasso = {
        "update": {"method": "proximal-gradient", "penalty_applied": "proximal"},
        "model": {"l1": 0.1, "model_class": LINEAR},
    }
    result = evaluate(span("prox-gradient-strongly-convex", **lasso), model_class=LINEAR)
    assert refusal(result).code == "quantity-mismatch"


def test_a_rising_trace_marks_the_assumption_violated(span):
    trace = [{"step": 0, "objective": 10}, {"step": 1, "objective": 11}]
    result = evaluate(span(recorded={"trace": trace}))
    assert "descent lemma" in refusal(result).message
    violated = [text for text, status in statuses(result).items() if status == "violated"]
    assert violated == [
        "The objective has the properties and constants that the manifest declares."
    ]


def test_only_a_finished_and_certified_run_makes_a_span(plan, finish):
    with pytest.raises(bc.InputError, match="forecast"):
        bc.runs.check_run(plan()).span(owner="training")
    adam = plan(update={"method": "adam"})
    with pytest.raises(bc.InputError, match="adam"):
        bc.runs.check_run(adam, finish(adam)).span(owner="training")


def test_a_stopping_test_is_stated_and_rests_on_a_declared_optimum(span):
    result = evaluate(span().replace(evidence=stopping_test()))
    assert result.bound == pytest.approx(0.05)
    assert result.spans[0].stated_source == "make restarts"
    assert statuses(result)[bc.StoppingTest.assumes[0]] == "declared"


def test_a_stopping_test_is_refused_where_it_overreaches(span, plan):
    def code(**changes):
        return refusal(evaluate(span().replace(evidence=stopping_test(**changes)))).code

    assert code(objective=0.2) == "assumption-violated"
    assert code(penalized=True) == code(manifest=plan(**RIDGE)) == "quantity-mismatch"
    assert code(manifest=plan(strongest_conclusion="stationarity")) == "conclusion-not-permitted"


@pytest.mark.parametrize("runs", [[(2, 90)], [(2, 90), (2, 90)], [(2, 90), (1, 90)]])
def test_a_stopping_test_needs_several_new_runs(runs):
    references = [{"seed": seed, "updates": updates, "objective": 0} for seed, updates in runs]
    with pytest.raises(bc.InputError, match="references"):
        stopping_test(references=references)


def test_a_manifest_is_saved_and_loaded_under_its_schema(tmp_path):
    sample, copy = Path(__file__).with_name("manifest-1.json"), tmp_path / "manifest.json"
    bc.save_manifest(bc.load_manifest(sample), copy)
    assert bc.load_manifest(copy).digest == bc.load_manifest(sample).digest
    for path in (sample, copy):
        jsonschema.validate(json.loads(path.read_text()), json.loads(schema_text("manifest")))
    copy.write_text("[]")
    with pytest.raises(bc.InputError, match="file is a JSON object"):
        bc.load_manifest(copy)
