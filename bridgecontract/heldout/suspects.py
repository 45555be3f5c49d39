"""The few clusters of a shard that the guard on clusters has to see."""

import numpy as np

from bridgecontract.heldout.keys import identities
from bridgecontract.heldout.shards import CLUSTER
from bridgecontract.heldout.tally import Tally

_MARKERS = "na n/a n.a. <na> nan null none nil missing unknown ? - -- #n/a"
_SPELLINGS = [spell(w) for w in _MARKERS.split() for spell in (str.lower, str.upper, str.title)]
MISSING_MARKERS = identities(np.array([*_SPELLINGS, "NaN"], "S"))


def suspects_among(clusters: Tally) -> Tally:
    """The two largest, any whose name means "missing", and the first that is in two groups.

    `clusters` is merged, with a cell for each cluster and group.
    """
    keys, sizes = clusters.column(CLUSTER), clusters.rows.copy()
    if not len(keys):
        return Tally(clusters.keys, sizes)
    largest = sizes.argmax()
    sizes[largest] = 0
    near = np.searchsorted(keys, MISSING_MARKERS).clip(max=len(keys) - 1)
    split = np.flatnonzero(keys[1:] == keys[:-1])[:1]
    picked = [[largest, sizes.argmax()], near[keys[near] == MISSING_MARKERS], split, split + 1]
    return Tally(clusters.keys, clusters.counts).where(np.unique(np.concatenate(picked)))
