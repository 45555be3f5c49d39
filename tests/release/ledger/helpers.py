"""What the tests of the ledger share."""

import json

import numpy as np

import bridgecontract as bc
from bridgecontract.heldout.stored.rows_record import rows_of
from tests.contracts import edited


def rows(*, name=None, ids=None, labels=None):
    """The fields of a held-out set, from a range of ids and the sizes of its classes."""
    hashes = None
    if ids is not None:
        hashes = np.random.default_rng(0).integers(0, 2**64, ids.stop, dtype=np.uint64)[ids.start :]
    return rows_of(
        digest=None,
        name=name,
        ids_digest=ids and f"sha256:{ids.start:032x}{ids.stop:032x}",
        id_hashes=hashes,
        label_counts=labels and dict(zip("ab", labels, strict=True)),
        labels_hash=None,
        rows=100,
    ).model_dump()


def unmet(ledger, contract, **policy):
    """With the laxest verdict, so that only the ledger and the policy can fail it."""
    policy = bc.Policy(verdict="open", max_age_days=1e5, **policy) if policy else None
    checked = bc.Gate(ledger=ledger, policy=policy, require="open").check(contract)
    names = [each.name for each in checked.requirements if not each.met]
    assert checked.passed == (not names)
    return names


def changed(contract, path, value):
    return bc.Contract.from_data(edited(json.loads(contract.to_json()), path, value))
