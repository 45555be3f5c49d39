"""An evaluation as an unsigned in-toto statement about the model's file."""

import json
from collections.abc import Sequence
from typing import Any

from bridgecontract.base.errors import InputError
from bridgecontract.reports import wording
from bridgecontract.reports.checked import Checked, Unreadable
from bridgecontract.reports.data import as_data, plain

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:bridgecontract:evaluation:v1"


def render_statements(checks: Sequence[Checked], unreadable: Sequence[Unreadable] = ()) -> str:
    """One statement to a line. A file that was not read has no subject, so each one names it."""
    return "".join(json.dumps(_statement(checked, unreadable)) + "\n" for checked in checks)


def _statement(checked: Checked, unreadable: Sequence[Unreadable]) -> dict[str, Any]:
    """It holds the whole contract, so that a verifier can compute every bound again."""
    contract, name = checked.evaluation.contract, wording.subject_name(checked.evaluation)
    if contract.subject.digest is None:
        raise InputError(
            f"{checked.source or name}: subject.digest is missing, and an in-toto statement is "
            "bound to the model's file by its digest. Certify again with the model's file: "
            "model_file= in Python, or --model on the command line"
        )
    algorithm, digest = contract.subject.digest.split(":")
    return {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": name, "digest": {algorithm: digest}}],
        "predicateType": PREDICATE_TYPE,
        "predicate": as_data(checked)
        | {"contract": plain(contract), "unreadable": plain(unreadable)},
    }
