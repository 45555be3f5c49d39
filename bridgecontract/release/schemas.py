"""JSON Schemas of the stored formats, generated from the records."""

import json

from bridgecontract.base.record import Record
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.ledger import Entry
from bridgecontract.records.manifest import RunManifest
from bridgecontract.records.monitor import MonitorState
from bridgecontract.records.policy import Policy
from bridgecontract.records.setup import Setup

# One format to a line.
FORMATS: dict[str, type[Record]] = {
    "contract": ContractRecord,
    "policy": Policy,
    "setup": Setup,
    "ledger": Entry,
    "manifest": RunManifest,
    "monitor": MonitorState,
}


def schema_text(name: str) -> str:
    """The schema of a format's stored spelling, as `schemas/NAME.schema.json` holds it."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema = dialect | FORMATS[name].model_json_schema()
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
