import re
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bridgecontract as bc
from bridgecontract.evaluation.result import Verdict
from bridgecontract.reports import listings, wording
from bridgecontract.reports.checked import Checked
from bridgecontract.reports.formats import render
from bridgecontract.reports.text import WIDTH
from tests.contracts import NOW, bayes_five_link, counted, direct, document, edited, evaluate
from tests.reports.cases import COSTS, NAMES, case, scored

NUMBERS = st.floats(-1e100, 1e100, allow_subnormal=False)


@given(NUMBERS, st.none() | NUMBERS)
def test_a_shown_bound_is_safe_and_close(value, limit):
    upper, lower = (float(wording.bound_text(value, s, limit=limit)) for s in ("upper", "lower"))
    assert lower <= value <= upper
    assert upper - lower <= abs(value) * 1.001e-3


@given(st.floats(1e-6, 1e6), st.floats(-1e-3, 1e-3), st.sampled_from(["upper", "lower"]))
def test_a_shown_bound_is_on_the_same_side_of_its_limit(limit, distance, side):
    value = limit * (1 + distance)
    shown = float(wording.bound_text(value, side, limit=limit))
    assert (shown < limit, shown > limit) == (value < limit, value > limit)


def test_four_digits_alone_would_hide_a_met_limit():
    assert wording.bound_text(0.123412) == "0.1235"
    assert wording.bound_text(0.123412, limit=0.12345) == "0.12342"


@given(st.floats(0.001, 1))
def test_confidence_is_never_overstated(confidence):
    assert Decimal(wording.percent(confidence)[:-1]) <= Decimal(repr(confidence)) * 100


@pytest.mark.parametrize("required", Verdict)
@pytest.mark.parametrize("name", NAMES)
def test_there_is_a_reason_exactly_when_the_gate_fails(name, required):
    checked = Checked(case(name).evaluation, required, case(name).requirements)
    assert bool(wording.unmet(checked)) != checked.passed


LIMITED = [{"metric": "risk", "at_most": 0.1}]
SPENT = edited(bayes_five_link(), "spans.shift.confidence.delta", 0.99)


@pytest.mark.parametrize(
    ("data", "required", "reason"),
    [
        (direct(shift=None), "certified", "It is Reference-bounded, and Certified is required."),
        (direct(shift=None), "certified", "The shift span has no evidence."),
        (direct(errors=50, claims=LIMITED), "certified", "1 claim refuted"),
        (direct(errors=9, claims=LIMITED), "certified", "1 claim undecided"),
        (direct(errors=100), "certified", "1 claim vacuous"),
        (document(claims=LIMITED), "open", "A limit cannot be met without a bound."),
        (SPENT, "certified", "no confidence is left"),
    ],
)
def test_each_kind_of_failure_is_named(data, required, reason):
    reasons = wording.unmet(Checked(evaluate(data), Verdict(required)))
    assert reason in " ".join(f"{each.name}: {each.detail}" for each in reasons)


def test_a_bound_with_no_expiry_says_so():
    data = edited(
        edited(direct(), "spans.shift.expiry", {"at": None}), "measurements.0.expiry", {"at": None}
    )
    assert wording.dated_guarantee(evaluate(data)).endswith("No expiry date is set.")


def test_a_later_bound_keeps_its_scope_and_expiry_when_the_headline_has_none():
    data = direct(claims=["recall", "risk"], measurements=[counted("risk", [0, 1], [95, 5])])
    note = wording.joint_note(evaluate(data))
    for phrase in ("95% confidence", "the population 'deployment'", "Valid until 2031-01-01"):
        assert phrase in note


@pytest.mark.parametrize(
    ("confidence", "shown"),
    [
        (0.95125, "95.1%"),
        (0.9999, "99.99%"),
        (0.999875, "99.987%"),
        (0.9, "90%"),
        (1, "100%"),
        (0, "0%"),
    ],
)
def test_confidence_shows_only_the_digits_that_matter(confidence, shown):
    assert wording.percent(confidence) == shown


@pytest.mark.parametrize(
    ("highest", "ending"),
    [(0.06, "shift, 0.6."), (0.2, "shift, the best (always predict 1) scores 0.95.")],
)
def test_the_best_constant_under_shift_is_named_if_it_is_another(highest, ending):
    shift = bc.LabelShift(positive_rate=(0.05, highest))
    contract = bc.certify_predictions(
        [0, 0, 1, 1], [0, 1, 0, 1], counts=[9000, 440, 60, 500], target=COSTS, shift=shift
    )
    note = wording.baseline_note(contract.evaluate())
    assert note.endswith(f"(always predict 0) scored 0.56; under the declared {ending}")


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_the_ledger_shows_what_calibration_does(form):
    checked = case("five-link")
    terms = checked.evaluation.error_ledger
    position = [term.name for term in terms].index("calibration")
    term = terms[position]
    assert term.given == pytest.approx(sum(each.value for each in terms[:position]))
    before, after = wording.bound_text(term.given), wording.bound_text(term.value)
    phrase = f"turns {before} in {terms[0].loss} loss into {after}"
    assert phrase in " ".join(render([checked], form).split())
    assert listings.ledger_rows(terms, "upper")[position][1:3] == ("", "")


@pytest.mark.parametrize(("factor", "advised"), [(2, False), (24, True)])
def test_another_surrogate_is_advised_only_where_calibration_costs_much(factor, advised):
    evaluation = case("five-link").evaluation
    terms = [
        replace(term, given=term.value / factor) if term.given else term
        for term in evaluation.error_ledger
    ]
    note = wording.largest_term_note(terms, evaluation.contract.decision)
    assert ("another surrogate" in note) == advised


def test_a_term_that_lowers_the_bound_has_no_percentage():
    term = case("certified").evaluation.error_ledger[0]
    assert wording.share_text(replace(term, amount=-0.1, share=0.0)) == ""
    assert wording.share_text(replace(term, amount=0.0, share=0.0)) == "0%"
    assert wording.share_text(term, "lower") == ""


def test_a_worst_group_bound_below_a_group_bound_is_explained():
    evaluation = scored(groups=["north", "south", "east"]).evaluate(NOW)
    overall, worst, _, north, _ = evaluation.claims
    assert worst.bound < north.bound
    assert wording.WORST_GROUP in wording.joint_note(evaluation)
    in_order = replace(evaluation, claims=(overall, replace(worst, bound=north.bound), north))
    assert wording.WORST_GROUP not in wording.joint_note(in_order)


def test_long_names_keep_the_text_columns_aligned_and_on_the_page():
    groups = ["a", "applicants whose income " + "was never verified and " * 3]
    text = render([Checked(scored(groups=groups, limit=0.5).evaluate(NOW))], "text")
    rows = [line for line in text.splitlines() if re.search(r"at most \S+ +0.5 ", line)]
    assert len(rows) == 4
    assert len({row.index("at most") for row in rows}) == 1
    assert max(map(len, text.splitlines())) <= WIDTH


def test_a_declared_error_with_no_source_says_so():
    assert bc.DeclaredApproximation(0.01).stated_source == "none given"
