"""Digests of what a contract says, whatever the layout of its file.

Ledgers store these, so what goes into them is part of the ledger's format.
"""

import hashlib
import json
from typing import Any

from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.base import Unknown
from bridgecontract.records.evidence.held_out import Rows
from bridgecontract.records.ledger import Identity
from bridgecontract.records.spans import Span

_NOT_MEASURED = {"result", "observed", "rows", "group_claims"}


def identity_of(contract: ContractRecord) -> Identity:
    shift = contract.spans.shift and _inputs(contract.spans.shift)
    return Identity(
        subject=contract.subject,
        digest=_digest(contract.model_dump(mode="json", exclude={"editor_schema"})),
        evidence=_digest([trial_digest(contract), shift]),
    )


def trial_digest(contract: ContractRecord) -> str:
    """Equal for contracts that tried the same model, acting the same way, on the same rows."""
    subject, decision = contract.subject, contract.decision
    contents = sorted({rows.digest for rows in sets_by_place(contract).values() if rows.digest})
    inputs = [
        _digest(_inputs(span))
        for place, span in contract.evidence_by_place().items()
        if place != "spans.shift" and not isinstance(span.evidence, Unknown)
    ]
    model = [subject.digest, contents] if subject.digest or contents else subject.model_dump()
    acting = decision.model_dump(mode="json", include={"target", "action"})
    return _digest([model, acting, sorted(inputs)])


def sets_by_place(contract: ContractRecord) -> dict[str, Rows]:
    """The held-out rows behind each piece of evidence that says which it used."""
    return {
        place: rows
        for place, span in contract.evidence_by_place().items()
        if isinstance(rows := getattr(span.evidence, "rows", None), Rows) and rows != Rows()
    }


def _inputs(span: Span) -> Any:
    return span.evidence.model_dump(mode="json", exclude=_NOT_MEASURED)


def _digest(data: Any) -> str:
    # Read back once, so that -0.0, which many tools write as 0, has one spelling.
    plain = json.loads(json.dumps(data), parse_float=lambda text: float(text) + 0.0)
    return "sha256:" + hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()
