"""What a contract stores so that a ledger can tell one held-out set from another.

Ledgers compare these values across releases, so how they are made is part of the stored format.
"""

import hashlib
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from bridgecontract.records.evidence.held_out import SKETCH_BITS, IdSketch, Rows

_IDS_PER_BYTE = 16


def rows_of(
    *,
    digest: str | None,
    name: str | None,
    ids_digest: str | None,
    id_hashes: NDArray[np.uint64] | None,
    label_counts: Mapping[str, int] | None,
    labels_hash: int | None,
    rows: int,
) -> Rows:
    """The record of a held-out set. What it adds to the digests ignores order, types and the model.

    `id_hashes` are well-mixed hashes of the distinct ids. `label_counts` gives the rows of each
    class, and `labels_hash` stands for a regression's labels.
    """
    return Rows(
        digest=digest,
        name=name,
        ids_digest=ids_digest,
        labels_digest=_labels_digest(label_counts, labels_hash, rows),
        id_sketch=None if id_hashes is None else _sketch(id_hashes),
    )


def _labels_digest(counts: Mapping[str, int] | None, hashed: int | None, rows: int) -> str | None:
    """Without the names of the classes, since 1, True and "yes" may spell the same one."""
    if counts is not None:
        text = f"classes {sorted(int(count) for count in counts.values() if count)}"
    elif hashed is not None:
        text = f"numbers {int(rows)} {int(hashed)}"
    else:
        return None
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def _sketch(hashes: NDArray[np.uint64]) -> IdSketch | None:
    """Each id casts a pseudo-random vote on every bit, and the majority is kept.

    Sets that share ids agree on more than half their bits. There is at most half a bit for each id,
    which is too little to show whether any one id is in the set.
    """
    length = min(SKETCH_BITS // 8, len(hashes) // _IDS_PER_BYTE)
    if not length:
        return None
    cells = (hashes & np.uint64(2 * SKETCH_BITS - 1)).astype(np.intp)
    ayes, noes = np.bincount(cells, minlength=2 * SKETCH_BITS).reshape(2, SKETCH_BITS)
    votes = ayes - noes
    # The Walsh-Hadamard transform spreads the votes of each cell over all the bits.
    for _ in range(SKETCH_BITS.bit_length() - 1):
        even, odd = votes[::2], votes[1::2]
        votes = np.concatenate([even + odd, even - odd])
    return IdSketch(ids=len(hashes), bits=np.packbits(votes > 0)[:length].tobytes().hex())
