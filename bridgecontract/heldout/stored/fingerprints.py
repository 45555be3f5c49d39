"""What identifies some rows, whatever their order and types. It is part of the stored format."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from bridgecontract.heldout.census import Census
from bridgecontract.heldout.columns import Categories
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.guards.ids import Ids
from bridgecontract.heldout.keys import GOLDEN, mixed, number_hashes, total_hash
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.stored.rows_record import rows_of
from bridgecontract.records.evidence.held_out import Rows


@dataclass(frozen=True)
class Fingerprints:
    """Sums of hashes, which ignore the order and the types of the rows."""

    of_content: bool
    """Whether they must stand for the rows too, because these have no bytes to digest."""

    def count(self, rows: Scored) -> Parts:
        batch, parts = rows.batch, dict[Hashable, int]()
        if rows.labels is not None and rows.plan.classes is None and not batch.blanks:
            parts["labels"] = total_hash(mixed(number_hashes(rows.labels)), batch.counts)
        if self.of_content:
            output = batch.outputs[0]
            said = (
                rows.read(rows.request.target.reads) if isinstance(output, Categories) else output
            )
            hashes = np.zeros(len(batch), np.uint64)
            for column in [
                *said.reshape(len(batch), -1).T,
                *[rows.labels] * (rows.labels is not None),
            ]:
                hashes = mixed(hashes + (column + 0.0).view(np.uint64) + GOLDEN)
            parts["content"] = total_hash(hashes, batch.counts)
        return parts

    def record(self, census: Census, ids: Ids, digest: str | None) -> Rows:
        sums = {
            name: census.counted[name] % 2**64
            for name in ("labels", "content")
            if name in census.counted.parts
        }
        content = f"rows {census.rows} {sums.get('content')}".encode()
        return rows_of(
            digest=digest or "sha256:" + hashlib.sha256(content).hexdigest(),
            name=census.options.get("holdout_name"),
            ids_digest=ids.digest,
            id_hashes=ids.hashes,
            label_counts=census.rows_by("label") if "label" in census.tally.keys else None,
            labels_hash=sums.get("labels"),
            rows=census.rows,
        )
