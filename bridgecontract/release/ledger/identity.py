"""Digests of what a contract says, whatever the layout of its file.

Ledgers store these, so what goes into them is part of the ledger's format.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from pydantic_core import to_jsonable_python

from bridgecontract.base.errors import require
from bridgecontract.records.claims import Claim
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.base import Unknown
from bridgecontract.records.evidence.held_out import HeldOutMean, Rows
from bridgecontract.records.ledger import Identity
from bridgecontract.records.spans import Span

_NOT_MEASURED = {"result", "observed", "rows", "group_claims"}


def identity_of(contract: ContractRecord) -> Identity:
    require(
        isinstance(contract, ContractRecord),
        f"a contract is needed, got {type(contract).__name__}. Read a file with load()",
    )
    shift = contract.spans.shift and _inputs(contract.spans.shift)
    return Identity(
        subject=contract.subject,
        digest=_digest(contract.model_dump(mode="json", exclude={"editor_schema"})),
        evidence=_digest([trial_digest(contract), shift]),
    )


def trial_digest(contract: ContractRecord) -> str:
    """Equal for contracts that tried the same model, acting the same way, on the same rows."""
    subject = contract.subject
    contents = contents_of(filter(None, map(_rows, contract.evidence_by_place().values())))
    model = [subject.digest, contents] if subject.digest or contents else subject.model_dump()
    return _digest([model, _acting(contract), _measured(contract)])


def measured_digest(contract: ContractRecord) -> str:
    """Equal for contracts with the same results, in whatever order or type the rows came."""
    return _digest([_acting(contract), _measured(contract)])


def series_digest(contract: ContractRecord) -> str | None:
    """Equal for one model's contracts as rows are added, if their bounds hold at all sizes at once.

    Only a digest or a version shows that the model stayed the same.
    """
    subject, spans = contract.subject, _known_spans(contract)
    anytime = all(getattr(span.evidence, "stopping", None) == "anytime" for span in spans)
    if not (spans and anytime and (subject.digest or subject.version)):
        return None
    asked = sorted(_digest(to_jsonable_python(span.topic)) for span in spans)
    return _digest([subject.digest or subject.model_dump(), _acting(contract), asked])


def units_of(contract: ContractRecord) -> int:
    """How many sampled units its means rest on."""
    evidence = (span.evidence for span in _known_spans(contract))
    return max((each.row_count for each in evidence if isinstance(each, HeldOutMean)), default=0)


def claim_key(claim: Claim) -> str:
    """The side of a claim's bound, then a short digest of what is bounded."""
    bounded = _digest(claim.model_dump(mode="json", exclude={"at_most", "at_least"}))
    return f"{claim.side} {bounded[-12:]}"


def contents_of(sets: Iterable[Rows]) -> list[str]:
    """The digests of some rows, and of what a model made of them."""
    return sorted({each for rows in sets for each in (rows.digest, rows.outputs_digest) if each})


def sets_by_place(contract: ContractRecord) -> dict[str, Rows]:
    """The held-out rows behind each piece of evidence that rests on some.

    Where it does not say which, the trial's digest stands for them, so that the use still counts.
    """
    found = {
        place: _rows(span) or Rows()
        for place, span in contract.evidence_by_place().items()
        if _rows(span) or isinstance(span.evidence, HeldOutMean)
    }
    return {
        place: rows
        if rows.name or rows.ids_digest or rows.digest
        else rows.replace(digest=trial_digest(contract))
        for place, rows in found.items()
    }


def _rows(span: Span) -> Rows | None:
    rows = getattr(span.evidence, "rows", None)
    return rows if isinstance(rows, Rows) else None


def _known_spans(contract: ContractRecord) -> list[Span]:
    return [
        span
        for place, span in contract.evidence_by_place().items()
        if place != "spans.shift" and not isinstance(span.evidence, Unknown)
    ]


def _measured(contract: ContractRecord) -> list[str]:
    return sorted(_digest(_inputs(span)) for span in _known_spans(contract))


def _acting(contract: ContractRecord) -> Any:
    return contract.decision.model_dump(mode="json", include={"target", "action"})


def _inputs(span: Span) -> Any:
    return span.evidence.model_dump(mode="json", exclude=_NOT_MEASURED)


def _digest(data: Any) -> str:
    # Read back once, so that -0.0, which many tools write as 0, has one spelling.
    plain = json.loads(json.dumps(data), parse_float=lambda text: float(text) + 0.0)
    return "sha256:" + hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()
