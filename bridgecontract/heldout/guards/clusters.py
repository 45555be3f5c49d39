"""What clusters must be for each to count as one independent unit."""

import numpy as np

from bridgecontract.heldout.census import Census
from bridgecontract.heldout.keys import identities
from bridgecontract.heldout.names import ValueFault
from bridgecontract.heldout.shards import CLUSTER
from bridgecontract.heldout.suspects import MISSING_MARKERS
from bridgecontract.records.evidence.held_out import drawn_by
from bridgecontract.records.fields import Assumption

_PLACEHOLDERS = np.array([b"0", b"-1", b"-999", b"9999", b"99999", b"999999"])
_MISSING = (
    "marks a missing cluster, and such rows are not one independent unit. "
    "Fill in their clusters, or give each of them its own if they are unrelated"
)


def cluster_clauses(census: Census) -> list[Assumption]:
    """Refuse clusters that break the declarations, and list what is left to assume."""
    if census.clusters is None:
        return []
    suspects, cap = census.suspects, census.row_cap
    keys, sizes = suspects.column(CLUSTER), suspects.rows

    def refuse_first(bad: np.typing.NDArray[np.bool_], cause: str) -> None:
        if bad.any():
            raise ValueFault("clusters", int(keys[bad.argmax()]), cause)

    refuse_first(np.isin(keys, MISSING_MARKERS, kind="sort"), _MISSING)
    if census.clusters.rows.sum() > 20 and sizes.max() > 10 * np.partition(sizes, -2)[-2]:
        placeholders = [*identities(_PLACEHOLDERS), *_PLACEHOLDERS.astype(np.int64)]
        refuse_first((sizes == sizes.max()) & np.isin(keys, placeholders), _MISSING)
    refuse_first(
        np.append(False, keys[1:] == keys[:-1]),
        "has rows in two groups. Give each cluster one group, or certify each group separately",
    )
    clauses = [Assumption(drawn_by(census.decision.sampling_unit))]
    if cap is not None:
        refuse_first(
            sizes == max(cap + 1, sizes.max()),
            f"has {sizes.max()} rows, over max_cluster_rows={cap}",
        )
        clauses.append(Assumption(f"No cluster has more than {cap} rows."))
    return clauses
