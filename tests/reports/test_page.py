import re
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bridgecontract as bc
from bridgecontract.base.record import as_utc
from bridgecontract.evaluation import evaluator
from bridgecontract.evaluation.result import Gap
from bridgecontract.evaluation.standing import Circumstances
from bridgecontract.reports.checked import Checked, Requirement
from bridgecontract.reports.formats import render
from bridgecontract.reports.page.bridge import drawing_of
from bridgecontract.reports.page.gauges import gauges_of
from bridgecontract.reports.page.scales import Scale
from bridgecontract.reports.page.shift import shift_chart_of
from tests.contracts import NOW, declared, direct, document, evaluate
from tests.reports.cases import COSTS, NAMES, case, certified, scored


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.open = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        if tag != "meta":
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag


@pytest.mark.parametrize("name", NAMES)
def test_the_page_is_well_formed_and_self_contained(name):
    text = render([case(name)], "html")
    page = Page(text)
    assert page.open == []
    assert page.tags.isdisjoint({"script", "link", "img", "iframe", "object", "a"})
    assert not re.search(r"url\(|@import|https?:", text)
    assert not any(re.search(r"\b(nan|inf|None)\b", value) for _, value in page.attributes)


def test_users_text_adds_no_element_or_attribute():
    hostile, plain = Page(render([case("hostile")], "html")), Page(render([case("policy")], "html"))
    assert hostile.tags <= plain.tags | {"code"}
    assert dict(hostile.attributes).keys() <= dict(plain.attributes).keys()
    assert not any("script" in value for _, value in hostile.attributes)


def test_the_sections_come_in_the_approvers_order():
    headings = re.findall(r"<h[12]>(.*?)</h", render([case("certified")], "html"))
    assert headings == [
        "Certified",
        "From the model to its decisions",
        "Where the bound comes from",
        "If deployment differs more",
        "Assumptions, owners and expiry",
        "What to do next",
    ]


@pytest.mark.parametrize(
    ("name", "arches", "bypass", "reach"),
    [
        ("certified", "oooo#", (4, True), 5),
        ("five-link", "#####", None, 5),
        ("broken-five-link", "## ##", None, 0),
        ("reference-bounded", "oooo ", (4, True), 4),
        ("from-deployment", "ooooo", (5, True), 5),
        ("blank", "     ", None, 0),
        ("expired", "oooo ", (4, False), 0),
        ("hostile", "oooo ", (4, True), 4),
    ],
)
def test_the_bridge(name, arches, bypass, reach):
    drawing = drawing_of(case(name).evaluation)
    shapes = {"solid": "#", "outline": "o", "gap": " "}
    assert "".join(shapes[arch.shape] for arch in drawing.arches) == arches
    assert (drawing.bypass and (drawing.bypass.end, drawing.bypass.stands)) == bypass
    assert drawing.reach == reach
    gaps = arches.count(" ") + (bypass is not None and not bypass[1])
    assert render([case(name)], "html").count(">gap</text>") == gaps


@pytest.mark.parametrize(
    "data", [document(shift=declared("no-shift/1")), direct(claims=["risk", "recall"])]
)
def test_a_missing_measurement_is_a_gap(data):
    assert drawing_of(evaluate(data)).bypass.stands is False


def test_a_gauge_agrees_with_its_status():
    gauges = gauges_of(case("groups"))
    assert {gauge.result.status for gauge in gauges} == {"met", "refuted", "undecided"}
    for gauge in gauges:
        sign = 1 if gauge.result.claim.side == "upper" else -1
        assert (sign * gauge.bound <= sign * gauge.limit) == (gauge.result.status == "met")
        beyond = gauge.opposite is not None and sign * gauge.opposite > sign * gauge.limit
        assert beyond == (gauge.result.status == "refuted")


@pytest.mark.parametrize(
    "shift",
    [
        bc.NoShift(),
        bc.TotalVariation(0.03),
        bc.TotalVariation(1),
        bc.LikelihoodRatio(1.5, least_ratio=0.8),
        bc.ChiSquare(0.02),
        bc.KL(0),
        bc.LabelShift(positive_rate=(0.1, 0.7)),
        bc.SubgroupMix({"a": (0.1, 0.3), "b": (0.7, 0.9)}),
    ],
    ids=repr,
)
def test_the_curve_passes_through_the_certified_bound(shift):
    result = scored(groups=["a", "b"], shift=shift, claims=[bc.Claim("risk")]).evaluate(NOW)
    chart = shift_chart_of(result)
    marked = [bound for size, bound in chart.points if size in chart.sweep.declared]
    assert max(marked) == pytest.approx(result.bound, rel=1e-3)
    assert chart.confidence >= result.confidence


@pytest.mark.parametrize("shift", [bc.KL(1e100), bc.LikelihoodRatio(1e100)], ids=repr)
def test_a_shift_beyond_any_axis_falls_back_to_total_variation(shift):
    sweep = shift_chart_of(scored(shift=shift, limit=0.2).evaluate(NOW)).sweep
    assert (sweep.shift_at(0.5), sweep.declared) == (bc.TotalVariation(0.5), None)


def test_the_shifts_described_as_tolerable_do_pass():
    replaced, ratio, rates = (
        [float(number) for number in re.findall(r"\d+(?:\.\d+)?", sentence)]
        for sentence in shift_chart_of(certified().evaluate(NOW)).tolerated
    )
    for scale, passes in ((1, True), (1.02, False)):
        shifts = [
            bc.TotalVariation(replaced[0] / 100 * scale),
            bc.LikelihoodRatio(ratio[0] * scale),
            bc.LabelShift(positive_rate=(rates[0] / 100, rates[1] / 100 * scale)),
        ]
        found = [scored(target=COSTS, shift=s, limit=0.8).evaluate(NOW).passed for s in shifts]
        assert found == [passes] * 3


def test_a_headline_over_many_groups_says_why_it_has_no_curve():
    groups = [str(row % 30) for row in range(600)]
    claims = [bc.Claim("risk", worst_of=groups[:30])]
    contract = bc.certify_losses([0] * 600, groups=groups, claims=claims)
    assert "so many groups" in contract.evaluate().report("html")


def test_evidence_that_does_not_count_draws_no_curve():
    contract = bc.Contract.from_data(direct())
    withdrawn = {"measurements[0]": Gap("budget", "measurements[0]", "Overspent.", "Draw rows.")}
    assert shift_chart_of(contract.evaluate(NOW)) is not None
    for result in (
        contract.evaluate("2040-01-01"),
        contract.evaluate(NOW, fired=["data-changed"]),
        evaluator.evaluate(contract, Circumstances(as_utc(NOW), withdrawn=withdrawn)),
    ):
        assert shift_chart_of(result) is None


@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=4))
def test_an_axis_holds_its_values_with_a_few_ticks(values):
    scale = Scale.around(values, margin=0.05)
    slack = scale.step * 1e-5
    assert scale.low - slack <= min(values) <= max(values) <= scale.high + slack
    assert 2 <= len(scale.labels()) <= 9


def test_the_page_stays_small_with_a_thousand_groups():
    groups = np.repeat([f"branch office number {index}" for index in range(1000)], 2)
    errors = 1 + np.arange(1000) % 20
    counts = np.column_stack([200 - errors, errors]).ravel()
    contract = bc.certify_predictions(
        [0, 1] * 1000, [0, 0] * 1000, counts=counts, groups=groups, limit=0.08, shift=bc.NoShift()
    )
    demands = [Requirement(name, False, "The policy requires at most 0.01.") for name in groups]
    page = render([Checked(contract.evaluate(), requirements=tuple(demands))], "html")
    assert len(page.encode()) < 300_000
    assert "And 1,970 more." in page


def test_a_notebook_gets_a_fragment_whose_styles_stay_inside_it():
    fragment = case("certified").evaluation._repr_html_()
    assert Page(fragment).tags.isdisjoint({"html", "head", "body"})
    style = re.search(r"<style>(.*)</style>", fragment, re.DOTALL)[1]
    rules = re.findall(r"([^{}]+){", re.sub(r":is\(.*?\)|@media[^{]*{", "", style))
    assert all(part.strip().startswith(".bc") for rule in rules for part in rule.split(","))
    assert "With 95% confidence" in fragment
