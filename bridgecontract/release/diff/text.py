"""A difference as plain text."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from bridgecontract.evaluation.result import ClaimResult, Evaluation
from bridgecontract.metrics.targets import Score
from bridgecontract.reports import wording
from bridgecontract.reports.checked import Checked
from bridgecontract.reports.text import printable

if TYPE_CHECKING:
    from bridgecontract.release.diff.difference import ClaimChange, Difference
    from bridgecontract.release.diff.fields import FieldChange

CLAIMS_SHOWN = 20
FIELDS_SHOWN = 60
VALUE_WIDTH = 80

_MEASUREMENT = re.compile(r"^measurements\[.*?\]")
_FIGURES = re.compile(r"\.(strata|parts|curves)\[|\.evidence\.observed\.")
_MEANING = ("decision.target", "decision.classes", "decision.sampling_unit", "decision.model_class")


def render_difference(difference: "Difference") -> str:
    lines = [_outcome("Old", difference.old), _outcome("New", difference.new)]
    if not difference.claims and not difference.fields:
        lines += ["", "No claim, bound or field differs."]
    if any(change.path.startswith(_MEANING) for change in difference.fields):
        lines += ["", "The decision changed, so the two bounds may not measure the same thing."]
    if difference.claims:
        lines += ["", "Claims"]
        # A removed claim or a moved limit is what a reviewer must not miss in a long list.
        for change in sorted(difference.claims, key=_keeps_its_limit)[:CLAIMS_SHOWN]:
            lines += _claim(change, difference)
        lines += _rest(difference.claims, CLAIMS_SHOWN)
    if shown := [field for field in difference.fields if not _is_a_shortfall(field, difference)]:
        lines += ["", "Fields"]
        fields = _field_lines(shown)
        lines += [*fields[:FIELDS_SHOWN], *_rest(fields, FIELDS_SHOWN)]
    return "\n".join(map(printable, lines))


def _is_a_shortfall(field: "FieldChange", difference: "Difference") -> bool:
    """A mean score is stored as a loss, whose rise would read as a gain."""
    is_score = isinstance(difference.new.contract.decision.target, Score)
    return is_score and ".evidence.observed." in field.path


def _field_lines(fields: Sequence["FieldChange"]) -> list[str]:
    """What was declared comes first. A change that several measurements share is said once."""
    shared: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for field in sorted(fields, key=lambda each: bool(_FIGURES.search(each.path))):
        within = _MEASUREMENT.sub("", field.path) or field.path
        shared[within, json.dumps(field.old), json.dumps(field.new)].append(field.path)
    return [
        f"  {paths[0]}: {_value(json.loads(old))} -> {_value(json.loads(new))}"
        + f" (and in {len(paths) - 1} more)" * (len(paths) > 1)
        for (_, old, new), paths in shared.items()
    ]


def _outcome(side: str, evaluation: Evaluation) -> str:
    parts = [wording.VERDICTS[evaluation.verdict], wording.gate_phrase(Checked(evaluation))]
    if evaluation.confidence is not None:
        parts.append(f"{wording.percent(evaluation.confidence)} confidence")
    when = f"{evaluation.at:%Y-%m-%d %H:%M} UTC"
    return f"{side}: {wording.subject_name(evaluation)} on {when}: {', '.join(parts)}"


def _keeps_its_limit(change: "ClaimChange") -> bool:
    return bool(change.old and change.new and change.old.claim.limit == change.new.claim.limit)


def _claim(change: "ClaimChange", difference: "Difference") -> Iterator[str]:
    old, new = change.old, change.new
    decision = (difference.new if new else difference.old).contract.decision
    name = wording.claim_name(change.claim, decision)
    if old is None or new is None:
        yield f"  {name}: {'added' if new else 'removed'}"
        yield from (f"    {_result(each)}" for each in (old, new) if each)
        return
    yield f"  {name}" + (": limit loosened" if _is_loosened(old, new) else "")
    yield f"    {_result(old)} -> {_result(new)}"
    if old.verdict != new.verdict:
        yield f"    {wording.VERDICTS[old.verdict]} -> {wording.VERDICTS[new.verdict]}"
    if old.route and new.route and old.route != new.route:
        yield f"    {old.route} route -> {new.route} route"
    moved = [term for term in change.terms if term.change]
    width = max((len(term.name) for term in moved), default=0)
    for term in moved:
        largest = "  moved the bound most" if term is moved[0] else ""
        amounts = f"{wording.figure(term.old)} -> {wording.figure(term.new)}"
        amounts += f" ({'+' * (term.change >= 0)}{wording.figure(term.change)})"
        yield f"    {term.name:<{width}}  {amounts}{largest}"


def _is_loosened(old: ClaimResult, new: ClaimResult) -> bool:
    before, after = old.claim.limit, new.claim.limit
    if before is None or after is None:
        return before is not None
    return after > before if new.claim.side == "upper" else after < before


def _result(result: ClaimResult) -> str:
    return f"{wording.bound_phrase(result)}, {wording.limit_phrase(result)}"


def _value(value: Any) -> str:
    if isinstance(value, dict) and isinstance(value.get("evidence"), dict):
        value = value["evidence"]
    text = "none" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= VALUE_WIDTH else text[: VALUE_WIDTH - 3] + "..."


def _rest(items: Sequence[object], shown: int) -> list[str]:
    hidden = len(items) - shown
    return [f"  and {hidden:,} more; the JSON format lists them all"] if hidden > 0 else []
