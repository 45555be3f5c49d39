"""Each cheap way to water a contract down, and the policy that stops it."""

import math
from html import unescape

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import bridgecontract as bc
from bridgecontract.release.policy.shifts import covers
from bridgecontract.reports.formats import render
from tests.contracts import NOW, counted, declared, direct, edited, span

ISSUED = "2029-12-01"
LIMIT = {"metric": "risk", "at_most": 0.12}
"""Five errors in 100 rows give 0.1023."""
COSTS = {"kind": "costs", "false_positive": 1, "false_negative": 10}


def gate(data, at=NOW, **policy):
    contract = bc.Contract.from_data({"issued": ISSUED} | data)
    return bc.Gate(policy=bc.Policy.from_data(policy)).check(contract, at=at)


def unmet(data, **policy):
    """The requirements that fail, for a contract that meets its own demands."""
    checked = gate(data, **policy)
    assert checked.evaluation.meets(bc.Verdict.CERTIFIED)
    names = [each.name for each in checked.requirements if not each.met]
    assert checked.meets_demands == (not names)
    return names


def grouped(claims, **errors):
    strata = [
        {"group": group, "values": [0, 1], "counts": [400 - count, count]}
        for group, count in errors.items()
    ]
    evidence = {"rule": "held-out-mean/1", "strata": strata}
    return direct(claims=claims, measurements=[span("risk", evidence, confidence={"delta": 0.02})])


def by_label(shift):
    strata = [
        {"label": "negative", "values": [0, 1], "counts": [792, 8]},
        {"label": "positive", "values": [0, 1], "counts": [80, 120]},
    ]
    evidence = {"rule": "held-out-mean/1", "strata": strata}
    return direct(measurements=[span("risk", evidence, confidence={"delta": 0.05})], shift=shift)


def test_a_sound_contract_passes():
    assert unmet(direct(), claims=[LIMIT], owners=["Model Risk"], model="scorer") == []


@pytest.mark.parametrize("own_limit", [None, 0.5])
def test_loosening_or_dropping_a_limit_cannot_pass(own_limit):
    data = direct(errors=9, claims=[{"metric": "risk", "at_most": own_limit}])
    assert unmet(data, claims=[LIMIT]) == ["error rate"]


def test_deleting_a_claim_cannot_pass():
    required = [LIMIT, {"metric": "recall", "at_least": 0.8}]
    assert unmet(direct(), claims=required) == ["recall"]


def test_a_limit_equal_to_the_bound_passes_and_the_next_float_fails():
    bound = gate(direct()).evaluation.bound
    assert unmet(direct(), claims=[{"metric": "risk", "at_most": bound}]) == []
    assert unmet(direct(), claims=[{"metric": "risk", "at_most": math.nextafter(bound, 0)}])


def test_a_bound_from_the_other_side_does_not_count():
    recall = counted("recall", [0, 1], [10, 90], unit="share")
    upper = direct(claims=[{"metric": "recall", "at_most": 0.99}], measurements=[recall])
    lower = direct(claims=["recall"], measurements=[recall])
    asked = gate(upper, claims=[{"metric": "recall", "at_least": 0.8}]).requirements
    assert [each.name for each in asked if not each.met] == ["recall"]
    assert unmet(lower, claims=[{"metric": "recall", "at_least": 0.8}]) == []
    assert unmet(lower, claims=[{"metric": "recall", "at_least": 0.9}]) == ["recall"]


def test_risk_is_the_error_rate_only_under_that_target():
    required = [{"metric": "error-rate", "at_most": 0.12}]
    assert unmet(direct(), claims=required) == []
    assert unmet(direct(decision={"target": COSTS}), claims=required) == ["error rate"]


def test_cheaper_costs_cannot_pass():
    cheap = direct(decision={"target": COSTS | {"false_negative": 1}})
    assert unmet(cheap, claims=[LIMIT], target=COSTS) == ["target"]
    assert unmet(cheap, claims=[LIMIT]) == ["target"]
    assert unmet(direct(decision={"target": COSTS}), claims=["risk"], target=COSTS) == []


@pytest.mark.parametrize(
    ("key", "same", "other"),
    [
        ("positive", "positive", "negative"),
        ("action", "as-predicted", {"kind": "threshold", "threshold": 0.5}),
        ("model", "scorer", "ranker"),
        ("model_class", "lines", "trees"),
        ("reference", "reference", "2029"),
        ("deployment", "deployment", "Europe"),
        ("sampling_unit", "row", "customer"),
    ],
)
def test_the_decision_can_be_pinned(key, same, other):
    assert unmet(direct(), **{key: same}) == []
    assert unmet(direct(), **{key: other}) == [key]


def test_a_weaker_comparator_cannot_pass():
    def against(name):
        paired = counted("regret", [-1, 0], [30, 70], comparator=name)
        return direct(claims=[{"metric": "regret", "comparator": name}], measurements=[paired])

    required = [{"metric": "regret", "comparator": "incumbent", "at_most": 0}]
    assert unmet(against("incumbent"), claims=required) == []
    assert unmet(against("coin"), claims=required) == ["error rate minus that of incumbent"]


def test_best_in_class_needs_its_class_pinned():
    with pytest.raises(bc.InputError, match="Add model_class"):
        bc.Policy(claims=[bc.Claim("regret", comparator="best-in-class", at_most=0.1)])


def test_leaving_out_a_group_cannot_pass():
    required = [{"metric": "risk", "worst_of": ["a", "b"], "at_most": 0.1}]
    singles = [{"metric": "risk", "group": group} for group in "ab"]
    assert unmet(grouped(singles, a=8, b=8), claims=required) == []
    assert unmet(grouped(singles, a=8, b=60), claims=required)
    assert unmet(grouped(singles[:1], a=8, b=60), claims=required)
    assert unmet(grouped(["risk"], a=8, b=8), claims=required)


def test_a_wider_claim_covers_a_group_but_not_the_whole_population():
    data = grouped([{"metric": "risk", "worst_of": ["a", "b"]}], a=8, b=8)
    assert unmet(data, claims=[{"metric": "risk", "group": "a", "at_most": 0.1}]) == []
    assert unmet(data, claims=[LIMIT]) == ["error rate"]


def test_only_bounds_that_hold_together_are_chosen_by_their_size():
    claims = [{"metric": "risk", "worst_of": groups} for groups in (["a", "b"], ["a", "c", "d"])]
    data = grouped(claims, a=8, b=60, c=8, d=8)
    policy = {"claims": [LIMIT | {"group": "a"}], "testing": "all-must-pass"}
    assert unmet(data, **policy) == []
    assert unmet(data | {"testing": "all-must-pass"}, **policy) == ["error rate, in group a"]


@pytest.mark.parametrize(
    ("shift", "passes"),
    [
        (declared("total-variation/1", radius=0.05), True),
        (declared("total-variation/1", radius=0.06), True),
        (declared("total-variation/1", radius=0.04), False),
        (declared("chi-square/1", radius=0.06), False),
        (declared("no-shift/1"), False),
        (span("shift-term", 0.0, population="deployment"), False),
    ],
)
def test_shrinking_the_shift_cannot_pass(shift, passes):
    policy = {"shift": {"rule": "total-variation/1", "radius": 0.05}, "stated_sources": ["*"]}
    assert unmet(direct(shift=shift), **policy) == ([] if passes else ["shift"])


def test_a_shift_of_the_inputs_alone_needs_consent():
    whole = {"rule": "total-variation/1", "radius": 0.05}
    data = direct(shift=declared(**whole, covariate_only=True))
    assert unmet(data) == ["assumptions"]
    assert unmet(data, shift=whole) == ["shift", "assumptions"]
    assert unmet(data, shift=whole | {"covariate_only": True}) == []


def test_calling_the_rows_deployment_does_not_avoid_the_shift():
    data = edited(direct(shift=declared("kl/1", radius=1)), "measurements.0.scope", "deployment")
    assert unmet(data, claims=[LIMIT], shift={"rule": "kl/1", "radius": 1}) == ["shift"]
    assert unmet(data, claims=[LIMIT], shift="no-shift/1") == []


def test_a_kind_shift_counts_only_if_the_policy_pins_it():
    rare = {"rule": "label-shift/1", "positive_rate": [0.01, 0.02]}
    data = by_label(declared(**rare))
    assert unmet(data, claims=[LIMIT]) == ["error rate"]
    assert unmet(data, claims=[LIMIT], shift=rare) == []
    assert unmet(data, claims=[LIMIT], shift=rare | {"positive_rate": [0.01, 0.3]}) == ["shift"]
    assert unmet(data, claims=[LIMIT], shift="no-shift/1") == ["shift"]


ranges = st.lists(st.floats(0, 1), min_size=2, max_size=2).map(sorted)


@given(ranges, ranges)
def test_a_range_is_covered_exactly_when_both_its_ends_are(ours, theirs):
    inside = all(ours[0] <= end <= ours[1] for end in theirs)
    for make in (
        bc.LabelShift,
        lambda ends: bc.SubgroupMix({"a": ends, "b": (0, 1)}),
    ):
        assert covers(make(ours), make(theirs)) == inside


def test_a_floor_on_the_likelihood_ratio_shrinks_the_set():
    wide, floored = bc.LikelihoodRatio(2), bc.LikelihoodRatio(3, least_ratio=0.5)
    assert not covers(floored, wide)
    assert not covers(wide, floored)
    assert covers(bc.LikelihoodRatio(3), floored)


def test_lowering_the_confidence_cannot_pass():
    data = edited(direct(), "measurements.0.confidence", {"delta": 0.0500001})
    assert unmet(data) == ["confidence"]
    assert unmet(data, confidence=0.9) == []


def test_all_must_pass_needs_consent():
    data = direct() | {"testing": "all-must-pass"}
    assert unmet(data) == ["confidence"]
    assert unmet(data, testing="all-must-pass") == []


def test_a_bound_in_expectation_is_not_about_this_model():
    average = LIMIT | {"in_expectation": True}
    data = direct(claims=[average], measurements=[span("risk", 0.1, confidence="expectation")])
    assert unmet(data, claims=[LIMIT], stated_sources=["*"]) == ["error rate", "confidence"]
    assert unmet(data, stated_sources=["*"]) == ["confidence"]
    assert unmet(data, claims=[average], stated_sources=["*"]) == []


def test_stated_evidence_needs_an_accepted_source():
    data = direct(measurements=[span("risk", 0.01)])
    assert unmet(data, claims=[LIMIT]) == ["stated_sources"]
    assert unmet(data, stated_sources=["validation"]) == ["stated_sources"]
    assert unmet(data, stated_sources=["Validation *"]) == []


def test_evidence_that_no_claim_rests_on_is_not_judged():
    assert unmet(direct(optimization=span("objective-gap", 0.1, owner="unassigned"))) == []


@pytest.mark.parametrize("status", ["declared", "checked"])
def test_calling_a_clause_checked_does_not_make_it_acceptable(status):
    clause = {"text": "Labels are final.", "status": status}
    data = edited(direct(), "measurements.0.assumptions", [clause])
    assert unmet(data) == ["assumptions"]
    assert unmet(data, assumptions={"accept": ["labels are final"]}) == []


def test_standard_clauses_can_be_refused_and_others_required():
    assert unmet(direct(), assumptions={"refuse": ["The deployment population is*"]})
    rules = {"require": ["Labels are final."]}
    assert unmet(direct(), assumptions=rules) == ["assumptions"]
    listed = edited(direct(), "measurements.0.assumptions", ["Labels are final."])
    assert unmet(listed, assumptions=rules) == []


@pytest.mark.parametrize(
    ("issued", "passes"),
    [(None, False), ("2030-01-02", False), (NOW, True), ("2029-12-02", True), (ISSUED, False)],
)
def test_the_issue_time_must_be_there_and_recent(issued, passes):
    assert unmet(direct() | {"issued": issued}, max_age_days=30) == ([] if passes else ["age"])


def test_the_age_has_a_default_and_a_cutoff():
    assert unmet(direct() | {"issued": "2028-12-01"}) == ["age"]
    assert unmet(direct(), issued_after="2029-12-02") == ["age"]
    assert unmet(direct(), issued_after=ISSUED) == []


def test_owners():
    assert unmet(edited(direct(), "spans.shift.owner", " Unassigned")) == ["owners"]
    assert unmet(direct(), owners=["credit-risk"]) == ["owners"]
    clause = {"text": "The deployment population is the reference population.", "owner": "sales"}
    assert unmet(edited(direct(), "spans.shift.assumptions", [clause]), owners=["model-risk"])


def test_the_held_out_set_can_be_pinned():
    named = edited(direct(), "measurements.0.evidence.rows", {"name": "2029 Q4"})
    assert unmet(named, held_out=["2029-q4"]) == []
    assert unmet(named, held_out=["2030-q1"]) == ["held_out"]
    assert unmet(direct(), held_out=["2029-q4"]) == ["held_out"]


def test_sign_offs_cannot_pass_without_a_ledger():
    assert unmet(direct(), sign_offs=["model-risk"]) == ["sign_offs"]


def test_what_certify_makes_meets_the_defaults():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 2))
    y = X[:, 0] + random.normal(size=400) / 4 > 0
    contract = bc.certify(
        LogisticRegression().fit(X[:200], y[:200]),
        holdout=(X[200:], y[200:]),
        train=(X[:200], y[:200]),
        ids=range(200, 400),
        train_ids=range(200),
        groups=X[200:, 1] > 0,
        shift=bc.LabelShift((0.3, 0.7)),
        owner="model-risk",
    )
    policy = bc.Policy(claims=[bc.Claim("risk", at_most=0.3)])
    assert bc.assert_passes(contract, policy=policy).passed


def test_an_approver_reads_words_and_not_the_syntax_of_a_file():
    policy = {"target": COSTS, "owners": ["audit"], "held_out": ["Q4"], "confidence": 0.95125}
    page = unescape(render([gate(direct(), **policy)], "html"))
    assert "costs (false positive 1, false negative 10), but the contract has error rate." in page
    assert "owners among 'audit', but the shift span is owned by" in page
    assert "at least 95.125%, but the contract has 95%" in page
    for syntax in ("spans.shift", "measurements[", "kind =", "_sources", "Held_out", "[assum"):
        assert syntax not in page


def unmet_by(contract, **policy):
    checked = bc.Gate(policy=bc.Policy.from_data(policy)).check(contract)
    return [each.name for each in checked.requirements if not each.met]


def test_further_labels_are_standard_unless_refused():
    first, second = 1 * (np.random.default_rng(0).random((2, 2000)) < 0.2)
    options = {"comparator": "bayes", "shift": bc.NoShift(), "owner": "risk"}
    contract = bc.certify_predictions(first, np.full(2000, 0.2), repeat_labels=second, **options)
    claims = [{"metric": "regret", "comparator": "bayes", "at_most": 0.1}]
    assert unmet_by(contract, claims=claims) == []
    refusal = {"refuse": ["A row's further labels*"]}
    assert unmet_by(contract, claims=claims, assumptions=refusal) == ["assumptions"]


def test_clusters_are_standard_for_a_policy_that_names_their_unit():
    options = {"clusters": np.arange(400) // 2, "shift": bc.NoShift(), "owner": "risk"}
    contract = bc.certify_losses(np.zeros(400), **options)
    assert unmet_by(contract, sampling_unit=contract.decision.sampling_unit) == []
    assert unmet_by(contract) == ["assumptions"]
