"""Ids that occur twice among the held-out rows, or also among the training rows."""

import hashlib
from dataclasses import dataclass

import numpy as np

from bridgecontract.base.errors import require
from bridgecontract.heldout.counting import Counted, Parts
from bridgecontract.heldout.keys import (
    Hashes,
    Keys,
    as_text,
    identities,
    joined,
    keys_of,
    loose_hashes,
    whole_numbers,
)
from bridgecontract.heldout.names import ValueFault
from bridgecontract.heldout.readers.arrays import as_array
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.source import CHUNK_ROWS
from bridgecontract.records.evidence.held_out import DISJOINT_IDS
from bridgecontract.records.fields import Assumption

NOT_HELD_OUT = "Certify on rows that played no part in fitting"


@dataclass(frozen=True)
class Ids:
    """What the ids show."""

    digest: str | None = None
    hashes: Hashes | None = None
    clauses: tuple[Assumption, ...] = ()


class IdGuard:
    """It holds every id in memory."""

    def count(self, rows: Scored) -> Parts:
        return {} if rows.batch.ids is None else {"ids": [rows.batch.ids]}

    def found(self, counted: Counted) -> Ids:
        options = counted.request.options
        if "ids" not in options:
            return Ids()
        keys = np.sort(joined(counted["ids"]))
        repeats = np.append(False, keys[1:] == keys[:-1])
        if repeats.any() and "clusters" not in options:
            raise ValueFault(
                "ids",
                int(identities(keys[repeats][:1])[0]),
                "is on several held-out rows, which are then not independent. "
                "Remove the copies, or pass the ids as clusters= too",
            )
        keys = keys[~repeats]
        hashes, clauses = loose_hashes(keys), []
        if "train_ids" in options:
            train = keys_of(as_array(options["train_ids"], "train_ids"), "train_ids")
            _require_disjoint(keys, hashes, train)
            clauses.append(Assumption(DISJOINT_IDS, status="checked"))
            clauses = clauses if _could_match(keys, train) else []
        return Ids(_digest(keys), hashes, tuple(clauses))


def _require_disjoint(keys: Keys, hashes: Hashes, train: Keys) -> None:
    ordered = np.sort(hashes)
    if (ordered[1:] == ordered[:-1]).any():  # Here "a" is not "A", or "01" is not "1".
        shared = keys[np.isin(as_text(keys), as_text(train))]
    else:
        theirs = np.sort(loose_hashes(train))
        found = ordered[
            theirs[np.searchsorted(theirs, ordered).clip(max=len(theirs) - 1)] == ordered
        ]
        shared = keys[np.isin(hashes, found)]
    examples = [key.decode() for key in as_text(shared[:3]).tolist()] if len(shared) else []
    require(
        not examples,
        f"{len(shared):,} held-out ids are training ids, such as {examples}. {NOT_HELD_OUT}",
    )


def _could_match(keys: Keys, train: Keys) -> bool:
    """Whether the two have ids of one form. Between 17 and "C-0017" no overlap would show."""

    def forms(ids: Keys) -> set[int]:
        some = ids[:: len(ids) // 10_000 + 1]
        return set(np.where(whole_numbers(some)[1], 0, np.strings.str_len(as_text(some))).tolist())

    return bool(forms(keys) & forms(train))


def _digest(keys: Keys) -> str:
    """Of the distinct ids as sorted text. Ledgers hold it, so it must not change."""
    texts = keys if keys.dtype.kind == "S" else np.sort(as_text(keys))
    digest = hashlib.sha256(repr((len(texts),)).encode())
    for start in range(0, len(texts), CHUNK_ROWS):
        digest.update(b"\0" * (start > 0) + b"\0".join(texts[start : start + CHUNK_ROWS].tolist()))
    return "sha256:" + digest.hexdigest()
