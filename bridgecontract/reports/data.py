"""An evaluation as plain data, for other programs."""

import json
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import Any

from bridgecontract.base.record import Record
from bridgecontract.base.version import WRITTEN_BY
from bridgecontract.reports import wording
from bridgecontract.reports.checked import Checked, Unreadable

_DERIVED = ("observed", "observed_range", "worst_group")


def render_json(checks: Sequence[Checked], unreadable: Sequence[Unreadable] = ()) -> str:
    """An object for one check, and a list for several."""
    objects = [as_data(checked) for checked in checks] + list(map(_unread, unreadable))
    return json.dumps(objects[0] if len(objects) == 1 else objects, indent=2) + "\n"


def as_data(checked: Checked) -> dict[str, Any]:
    """Bounds keep full precision, and never travel without their confidence, scope and expiry."""
    evaluation, decision = checked.evaluation, checked.evaluation.contract.decision
    found = {
        "verdict": evaluation.verdict.value,
        "bound": evaluation.bound,
        "confidence": evaluation.confidence,
        "passed": checked.passed,
        "file": checked.source,
        "guarantee": wording.guarantee(evaluation),
        "decision": decision,
        "terms": dict(wording.approved_terms(checked)),
        "claims": [
            plain(each) | {name: plain(getattr(each, name)) for name in _DERIVED}
            for each in evaluation.claims
        ],
        "sign_offs": [{"by": by, "time": plain(time)} for by, time in checked.sign_offs],
        "required": checked.required.value,
        "requirements": checked.requirements,
        "unmet": wording.unmet(checked),
        "subject": evaluation.contract.subject,
        "reference": decision.reference,
        "deployment": decision.deployment,
        "testing": evaluation.contract.testing,
        "at": evaluation.at,
        "expires": evaluation.expires,
        "spans": [
            plain(each) | {"title": wording.span_title(each.name)} for each in evaluation.spans
        ],
        "assumptions": evaluation.assumptions,
        "gaps": evaluation.gaps,
        "partial": evaluation.partial,
        "causes": evaluation.causes,
        "written_by": WRITTEN_BY,
    }
    return {name: plain(value) for name, value in found.items()}


def _unread(file: Unreadable) -> dict[str, Any]:
    return {
        "verdict": None,
        "bound": None,
        "passed": False,
        "file": file.source,
        "error": file.error,
    }


def plain(value: Any) -> Any:
    """Any part of an evaluation, in the types that JSON has."""
    if isinstance(value, Record):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, tuple | list):
        return [plain(each) for each in value]
    return value.isoformat().replace("+00:00", "Z") if isinstance(value, datetime) else value
