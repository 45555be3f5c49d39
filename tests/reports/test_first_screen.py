"""What an approver must see, in every format."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

import bridgecontract as bc
from bridgecontract.reports import wording
from bridgecontract.reports.checked import Checked, Requirement
from bridgecontract.reports.formats import render
from bridgecontract.reports.page.plots import plots_of
from bridgecontract.reports.page.shift import MOST_CONTRACTS
from tests.contracts import NOW
from tests.reports.cases import COSTS, HOSTILE, case, scored
from tests.reports.test_formats import read

FOR_READING = ["text", "markdown", "html"]


def in_words(contract, **words):
    return contract.replace(decision=contract.decision.replace(words=bc.Words(**words)))


@pytest.fixture(scope="module")
def credit():
    contract = scored(
        groups=["north", "south"],
        threshold=0.45,
        target=COSTS,
        shift=bc.LabelShift(positive_rate=(0.1, 0.3)),
        limit=2.5,
        claims=[bc.Claim("flagged", at_most=0.7)],
    )
    return Checked(in_words(contract, positive="default", flagged="declined").evaluate(NOW))


@pytest.mark.parametrize("form", [*FOR_READING, "junit", "json"])
def test_the_decision_and_the_claims_come_before_the_bridge(credit, form):
    seen = render([credit], form) if form == "json" else read([credit], form)
    first = seen[: seen.lower().index("spans")]
    expected = [
        "A row is declined when its score is at least 0.45",
        "1 for each row wrongly declined, and 10 for each missed default case",
        "given default rate between 0.1 and 0.3",
    ]
    if form != "json":
        headline = credit.evaluation.claims[0]
        row = f"{wording.figure(headline.observed)} {wording.bound_phrase(headline)} 2.5"
        expected += [row, "hare of rows declined", "worst group is north"]
    assert [text for text in expected if text not in first] == []
    assert f"bridgecontract {bc.__version__}" in seen


def test_observed_is_the_plain_value_on_the_rows():
    contract = bc.certify_predictions(
        [0, 1, 1], [0, 1, 0], counts=[800, 150, 50], shift=bc.LabelShift(positive_rate=(0.1, 0.6))
    )
    assert contract.evaluate().to_data()["claims"][0]["observed"] == pytest.approx(0.05)


def test_a_small_group_can_set_the_bound_of_the_worst():
    groups = ["large", "large", "small"]
    result = bc.certify_losses([0, 1, 0], counts=[900, 100, 8], groups=groups).evaluate().claims[1]
    assert (result.worst_group, result.bounding_group) == ("large", "small")
    assert wording.worst_group_phrase(result).endswith("the bound is set by the group small")


@pytest.mark.parametrize("form", FOR_READING)
def test_no_span_is_titled_like_the_calibration_metric(form):
    for name in ("five-link", "certified"):
        assert "calibration" not in read([case(name)], form).lower()


def test_own_words_are_put_in_once_and_stay_text():
    decision = in_words(scored(), positive=r"flagged \1", flagged=HOSTILE).decision
    assert wording.in_own_words("positives, false-positive rate", decision) == (
        r"flagged \1 cases, false-positive rate"
    )
    assert "<script>" not in in_words(scored(), flagged=HOSTILE).evaluate().report("html")


def test_the_limits_of_a_policy_are_on_the_first_screen():
    policy = bc.Policy(claims=[bc.Claim("risk", at_most=0.3)])
    terms = dict(wording.approved_terms(bc.Gate(policy=policy).check(scored())))
    assert terms["Policy limits"] == "error rate at most 0.3"


def test_the_plot_by_group_has_the_worst_on_top():
    (plot,) = plots_of(case("groups").evaluation)
    assert plot.chart.up.rows[:2] == ("islands (no useful bound)", "north")
    singles = [each for each in case("groups").evaluation.claims if each.claim.group]
    bounds = {dot.point[0] for dot in plot.chart.dots if dot.style == "bound"}
    assert bounds == {each.bound for each in singles if not each.vacuous}
    assert plots_of(case("certified").evaluation) == []


def test_a_long_page_says_where_to_find_its_what_ifs():
    page = render([case("certified")] * (MOST_CONTRACTS + 1), "html")
    assert page.count("Check this contract on its own") == MOST_CONTRACTS + 1


@pytest.mark.parametrize("form", FOR_READING)
def test_a_pass_comes_with_no_advice_and_no_idle_spans(form):
    seen = read([case("certified")], form)
    assert "Improve the model" not in seen
    assert "not required" not in seen


def test_a_tie_is_told_to_allow_a_margin():
    labels = np.arange(2000) % 2
    flags = labels ^ (np.arange(2000) % 11 == 0)
    same = {"comparator": flags, "shift": bc.NoShift()}
    step = bc.certify_predictions(labels, flags, limit=0, **same).evaluate().gaps[0].next_step
    assert "no sample proves a tie" in step
    margin = float(step.split("such as ")[1].split()[0])
    assert bc.certify_predictions(labels, flags, limit=margin, **same).evaluate().passed


def test_the_ledger_of_fixed_shares_starts_from_their_mean():
    equal = bc.SubgroupMix({"hard": 0.5, "easy": 0.5})
    rows = {"counts": [500, 500, 90, 10], "groups": ["hard", "hard", "easy", "easy"]}
    terms = bc.certify_losses([0, 1, 0, 1], shift=equal, **rows).evaluate().error_ledger
    assert terms[0].amount == pytest.approx(0.3)
    assert min(term.amount for term in terms) > 0


def test_the_constant_is_compared_under_the_same_shift():
    contract = bc.certify_predictions(
        [0, 0, 1, 1],
        [0, 1, 0, 1],
        counts=[400, 80, 130, 150],
        target=bc.Costs(false_positive=1, false_negative=12),
        shift=bc.LabelShift(positive_rate=(0.05, 0.06)),
    )
    assert wording.baseline_note(contract.evaluate()).endswith("scores 0.72.")
    unshifted = contract.with_shift(bc.NoShift()).evaluate()
    assert wording.baseline_note(unshifted).endswith("no better than that.")


def test_large_figures_have_one_style():
    contract = bc.certify_losses([1e9, 3e9] * 50, target=bc.BoundedLoss(low=0, high=1e10))
    assert "e+" not in contract.evaluate().report("text")


def test_junit_cases_have_names_of_their_own():
    twins = (Requirement("recall", True, "Met."), Requirement("recall", False, "Not met."))
    report = render([Checked(case("certified").evaluation, requirements=twins)], "junit")
    names = [each.get("name") for each in ElementTree.fromstring(report).iter("testcase")]
    assert len(set(names)) == len(names) == 4


def test_json_keeps_the_stored_name_of_each_span():
    spans = json.loads(render([case("five-link")], "json"))["spans"]
    assert (spans[2]["name"], spans[2]["title"]) == ("calibration", "loss-to-decision")


@pytest.mark.parametrize("name", ["1 - AUC", "loss in EUR", "wait time"])
def test_a_loss_keeps_its_name_as_typed(name):
    contract = bc.certify_losses([0, 1] * 50, target=bc.BoundedLoss(name=name, low=0, high=1))
    assert f"the mean {name} is" in wording.guarantee(
        bc.Contract.from_json(contract.to_json()).evaluate()
    )
    pinned = bc.Policy.from_data(
        {"target": {"kind": "bounded-loss", "name": name, "low": 0, "high": 1}}
    )
    assert pinned.target.title is None
    requirements = bc.Gate(policy=pinned).check(contract).requirements
    assert [each.met for each in requirements if each.name == "target"] == [True]


@pytest.mark.parametrize("form", [*FOR_READING, "junit", "json"])
def test_a_sign_off_is_dated(form, tmp_path):
    contract, ledger = scored(), bc.Ledger(tmp_path / "ledger.jsonl")
    ledger.add(contract)
    signed = ledger.sign_off(contract, by="validation")
    report = render([bc.Gate(ledger=ledger).check(contract)], form)
    assert f"validation on {signed.time:%Y-%m-%d %H:%M} UTC" in report
