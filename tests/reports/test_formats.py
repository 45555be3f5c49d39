import hashlib
import html
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import bridgecontract as bc
from bridgecontract.evaluation.result import Verdict
from bridgecontract.reports import wording
from bridgecontract.reports.checked import Checked
from bridgecontract.reports.formats import Format, render
from bridgecontract.reports.markdown import escaped
from bridgecontract.reports.text import printable
from tests.contracts import LIMITED, NOW, bayes_five_link, direct, edited, evaluate
from tests.reports.cases import DIGEST, HOSTILE, NAMES, case, scored

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FOR_PEOPLE = ["text", "markdown", "html", "junit"]


def read(checks, form):
    """What a reader of the format sees, on one line."""
    document = render(checks, form)
    if form == "junit":
        document = " ".join(ElementTree.fromstring(document).itertext())
    elif form != "text":
        page = MARKDOWN.render(document) if form == "markdown" else document
        document = html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.S))
    return " ".join(document.replace("\u2060", "").split())


@pytest.mark.parametrize("form", FOR_PEOPLE)
@pytest.mark.parametrize("name", NAMES)
def test_every_format_gives_the_guarantee_its_terms_and_the_reasons(name, form):
    checked = case(name)
    evaluation, seen = checked.evaluation, read([checked], form)
    expected = [wording.guarantee(evaluation), *(each.detail for each in wording.unmet(checked))]
    expected += [c.text for c in evaluation.assumptions if c.used and c.status == "declared"]
    if evaluation.bound is not None:
        expected += [f"{evaluation.expires:%Y-%m-%d}", "% confidence", "on the population"]
    assert [text for text in expected if printable(text) not in seen] == []


@pytest.mark.parametrize("form", FOR_PEOPLE)
def test_stated_evidence_is_shown_as_stated(form):
    note = "The estimation evidence is stated, not proved here. Source: validation report"
    assert note in read([case("five-link")], form)
    assert "stated" not in read([case("certified")], form).lower()


@pytest.mark.parametrize("form", FOR_PEOPLE)
def test_a_partial_result_has_its_confidence_expiry_and_assumptions(form):
    data = edited(bayes_five_link(calibration=None), "spans.estimation.assumptions", ["No leaks."])
    data = edited(data, "spans.shift.assumptions", ["Beside the point."])
    seen = read([Checked(evaluate(data))], form)
    assert "(97% confidence; until 2031-01-01 00:00 UTC)" in seen
    assert "No leaks." in seen
    assert "Beside the point." not in seen


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_of_many_claims_the_worst_are_shown(form):
    groups = ["zenith", *(f"branch {index}" for index in range(59))]
    checked = Checked(scored(groups=groups, limit=0.3, shift=bc.NoShift()).evaluate(NOW))
    seen = read([checked], form)
    assert "worst of 62 claims" in seen
    assert re.search(r"in group zenith .{,40}at most \S+ 0.3 [rR]efuted", seen)
    assert len(set(re.findall(r"in group branch \d+", seen))) < 30


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_several_checks_are_tallied(form):
    assert "1 of 2 contracts passed." in read([case("certified"), case("blank")], form)


@pytest.mark.parametrize("form", Format)
def test_no_control_character_gets_through(form):
    document = render([case("hostile")] * 2, form)
    assert document.replace("\n", "").isprintable()
    assert not re.search(r"^# Certified|^Certified", document, re.MULTILINE)


def test_json_keeps_text_and_precision():
    checked = case("hostile")
    found = json.loads(render([checked], "json"))
    assert (found["subject"]["name"], found["bound"]) == (HOSTILE, checked.evaluation.bound)
    assert [each["name"] for each in found["unmet"]] == ["verdict", "1 claim undecided", HOSTILE]


@given(st.lists(st.sampled_from([*"\\`*_[]()<>|&~$#!:-+=.@1 a\n", "&lt;", "    "])).map("".join))
@example(HOSTILE)
@example("1. one")
@example("--- ")
@example("a\\|b")
def test_escaped_markdown_is_the_same_text_anywhere(text):
    cell, plain = escaped(text), printable(text).strip()
    for template in ("{}", "- {}", "## a: {}", "| a |\n| --- |\n| {} |"):
        page, control = (MARKDOWN.render(template.format(each)) for each in (cell, "WORD"))
        if plain:
            before, after = control.split("WORD")
            shown = page.removeprefix(before).removesuffix(after)
            assert "<" not in shown
            assert html.unescape(shown).replace("\u2060", "") == plain


def test_markdown_starts_no_link_or_mention():
    text = escaped("https://example.invalid WWW.example.invalid a@example.invalid @team #12")
    assert not re.search(r"[^\\]://|www\.|@\w|#\d\d?\b", text, re.IGNORECASE)
    page = MARKDOWN.render(render([case("hostile")] * 2, "markdown"))
    tags = {"p", "strong", "h2", "h3", "ul", "ol", "li", "code"}
    assert set(re.findall(r"<(\w+)", page)) == tags | {"table", "thead", "tbody", "tr", "th", "td"}


@pytest.mark.parametrize("required", Verdict)
@pytest.mark.parametrize("name", NAMES)
def test_junit_fails_exactly_when_the_gate_does(name, required):
    checked = Checked(case(name).evaluation, required, case(name).requirements)
    root = ElementTree.fromstring(render([checked], "junit").encode())
    failures = root.findall(".//testcase/failure")
    assert bool(failures) != checked.passed
    assert root.findall(".//skipped") == []
    cases = 1 + checked.lacks_limit + len(checked.evaluation.claims) + len(checked.requirements)
    assert (root.get("tests"), root.get("failures")) == (str(cases), str(len(failures)))


def test_junit_has_a_suite_for_each_contract_and_names_what_failed():
    root = ElementTree.fromstring(render([case("certified"), case("policy")], "junit"))
    assert [suite.get("failures") for suite in root] == ["0", "1"]
    assert [each.get("name") for each in root.findall(".//testcase[failure]")] == ["age"]


def test_a_statement_is_bound_to_the_model_and_can_be_verified(tmp_path):
    (tmp_path / "model").write_bytes(b"weights")
    result = scored(model_file=tmp_path / "model").evaluate(NOW)
    statement = json.loads(result.report("in-toto"))
    digest = {"sha256": hashlib.sha256(b"weights").hexdigest()}
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["subject"] == [{"name": "churn-scorer 2.1", "digest": digest}]
    predicate = statement["predicate"]
    again = evaluate(predicate["contract"], at=predicate["at"])
    assert (predicate["bound"], predicate["passed"]) == (again.bound, False)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "contract.json"
    path.write_text(json.dumps(edited(direct(claims=LIMITED), "subject.digest", DIGEST)))
    return path


def test_a_statement_needs_a_digest(run, file):
    bare = file.with_name("bare.json")
    bare.write_text(json.dumps(direct()))
    copy = file.with_name("copy.json")
    copy.write_text(file.read_text())
    assert len(run("check", file, copy, "--at", NOW, "--format", "in-toto").out.splitlines()) == 2
    refused = run("check", file, bare, "--format", "in-toto")
    assert (refused.status, refused.out) == (2, "")
    assert "bare.json: subject.digest is missing" in refused.err


@pytest.mark.parametrize("form", Format)
def test_the_exit_status_is_the_same_in_every_format(run, file, form):
    checks = [
        run("check", file, "--format", form.upper(), "--at", at) for at in (NOW, "2040-01-01")
    ]
    assert [each.status for each in checks] == [0, 1]
    assert checks[0].out == render([Checked(bc.load(file).evaluate(NOW), source=str(file))], form)


@pytest.mark.parametrize(
    ("ending", "form"),
    list(zip(["txt", "json", "md", "HTML", "xml", "jsonl"], Format, strict=True)),
)
def test_a_result_saves_the_format_that_the_name_asks_for(file, ending, form):
    result, path = bc.load(file).evaluate(NOW), file.with_name(f"report.{ending}")
    result.save_report(path)
    assert path.read_text(encoding="utf-8") == result.report(form.value)


def test_an_unknown_format_is_refused_with_the_choices(tmp_path):
    result = evaluate(direct())
    with pytest.raises(bc.BridgeError, match=r"text, json, .* got 'pdf'"):
        result.report("pdf")
    with pytest.raises(bc.BridgeError, match=r"\.md, \.html"):
        result.save_report(tmp_path / "report.pdf")


def test_only_the_page_loads_the_template_engine(file):
    script = f"""
import contextlib, sys
from bridgecontract.cli import main

def loaded_after(*arguments):
    with contextlib.suppress(SystemExit):
        main(list(arguments))
    print([name for name in ("numpy", "scipy", "jinja2") if name in sys.modules], file=sys.stderr)

loaded_after("--help")
loaded_after("validate", {str(file)!r})
for form in ("text", "json", "html"):
    loaded_after("check", {str(file)!r}, "--at", {NOW!r}, "--format", form)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    numeric = ["numpy", "scipy"]
    assert done.stderr.splitlines() == list(
        map(str, [[], [], numeric, numeric, [*numeric, "jinja2"]])
    )
