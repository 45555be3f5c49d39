"""Checks as JUnit XML. An unmet requirement is a failure; nothing is ever skipped."""

from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bridgecontract.base.version import WRITTEN_BY
from bridgecontract.reports import wording
from bridgecontract.reports.checked import Checked, Requirement, Unreadable
from bridgecontract.reports.text import printable, render_text


def render_junit(checks: Sequence[Checked], unreadable: Sequence[Unreadable] = ()) -> str:
    """A suite for each contract, with a case for its verdict, each claim and each requirement."""
    root = Element("testsuites", name="bridgecontract")
    root.extend([_suite(checked) for checked in checks])
    root.extend([_unread_suite(each) for each in unreadable])
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
        element.set("errors", "0")
        element.set("skipped", "0")
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(checked: Checked) -> Element:
    evaluation = checked.evaluation
    name = wording.subject_name(evaluation) + (f" ({checked.source})" if checked.source else "")
    suite = Element(
        "testsuite", name=printable(name), timestamp=f"{evaluation.at:%Y-%m-%dT%H:%M:%S}"
    )
    properties = SubElement(suite, "properties")
    for heading, phrase in (*wording.approved_terms(checked), ("Written by", WRITTEN_BY)):
        SubElement(properties, "property", name=heading, value=printable(phrase))
    demands = [*wording.overall_demands(checked), *_claims(checked), *checked.requirements]
    _add_cases(suite, demands)
    SubElement(suite, "system-out").text = render_text(checked)
    return suite


def _unread_suite(file: Unreadable) -> Element:
    suite = Element("testsuite", name=printable(file.source))
    _add_cases(suite, [Requirement("readable", False, file.error)])
    return suite


def _add_cases(suite: Element, demands: Sequence[Requirement]) -> None:
    """A CI server keeps one case of each name, so a repeated name is numbered."""
    seen: Counter[str] = Counter()
    for demand in demands:
        name, detail = printable(demand.name), printable(demand.detail)
        seen[name] += 1
        name += f" ({seen[name]})" * (seen[name] > 1)
        case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=name, time="0")
        if demand.met:
            SubElement(case, "system-out").text = detail
        else:
            SubElement(case, "failure", message=detail).text = detail


def _claims(checked: Checked) -> Iterator[Requirement]:
    """Named without their bounds, so that a CI server can follow each from run to run."""
    evaluation, until = checked.evaluation, wording.validity(checked.evaluation)
    for result in evaluation.claims:
        name = wording.claim_name(result.claim, evaluation.contract.decision)
        demand = wording.demand_phrase(result.claim)
        detail = f"{wording.VERDICTS[result.verdict]}, {wording.limit_phrase(result)}. "
        seen = (shown := wording.observed_text(result)) and f"observed {shown}"
        if facts := "; ".join(filter(None, (seen, wording.worst_group_phrase(result)))):
            detail += f"{facts[0].upper()}{facts[1:]}. "
        detail += wording.guarantee(evaluation, result)
        yield Requirement(
            f"{name} is {demand or 'bounded'}",
            result.meets(checked.required),
            detail if result.bound is None else f"{detail} {until}",
        )
