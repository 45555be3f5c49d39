import pytest

import bridgecontract as bc
from tests.contracts import LIMITED, direct, edited


@pytest.fixture
def ledger(tmp_path):
    return bc.Ledger(tmp_path / "ledger.jsonl")


@pytest.fixture
def tried():
    """The contract of a model with some errors on a held-out set, by default one of its own."""

    def contract(errors=5, *, delta=0.05, expiry=None, issued="2020-01-01", **rows):
        data = edited(
            direct(errors, claims=LIMITED),
            "measurements.0.evidence.rows",
            rows or {"name": f"set {errors}"},
        )
        data = edited(data, "measurements.0.confidence", {"delta": delta})
        for place in ("measurements.0", "spans.shift"):
            data = edited(data, f"{place}.expiry", {"at": expiry})
        return bc.Contract.from_data(data | {"issued": issued})

    return contract
