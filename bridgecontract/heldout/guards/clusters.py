"""What clusters must be for each to count as one independent unit."""

import numpy as np

from bridgecontract.heldout.census import Census
from bridgecontract.heldout.keys import identities
from bridgecontract.heldout.names import ValueFault
from bridgecontract.records.fields import Assumption

_MARKERS = [
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nan",
    "null",
    "none",
    "nil",
    "missing",
    "unknown",
    "?",
    "-",
    "--",
    "#n/a",
]
_SPELLINGS = [spell(word) for word in _MARKERS for spell in (str.lower, str.upper, str.title)]
_PLACEHOLDERS = np.array([b"0", b"-1", b"-999", b"9999", b"99999", b"999999"])
_MISSING = (
    "marks a missing cluster, and such rows are not one independent unit. "
    "Fill in their clusters, or give each of them its own if they are unrelated"
)


def cluster_clauses(census: Census) -> list[Assumption]:
    """Refuse clusters that break the declarations, and list what is left to assume."""
    if census.clusters is None:
        return []
    keys, sizes, cap = census.clusters.column("cluster"), census.clusters.rows, census.row_cap

    def refuse_first(bad: np.typing.NDArray[np.bool_], cause: str) -> None:
        if bad.any():
            raise ValueFault("clusters", int(keys[bad.argmax()]), cause)

    markers = identities(np.array([*_SPELLINGS, "NaN"], "S"))
    refuse_first(np.isin(keys, markers, kind="sort"), _MISSING)
    if len(sizes) > 20 and sizes.max() > 10 * np.partition(sizes, -2)[-2]:
        placeholders = [*identities(_PLACEHOLDERS), *_PLACEHOLDERS.astype(np.int64)]
        refuse_first((sizes == sizes.max()) & np.isin(keys, placeholders), _MISSING)
    refuse_first(
        np.append(False, keys[1:] == keys[:-1]),
        "has rows in two groups. Give each cluster one group, or certify each group separately",
    )
    clauses = [Assumption(f"The unit that is drawn is a {census.decision.sampling_unit}.")]
    if cap is not None:
        refuse_first(
            sizes == max(cap + 1, sizes.max()),
            f"has {sizes.max()} rows, over max_cluster_rows={cap}",
        )
        clauses.append(Assumption(f"No cluster has more than {cap} rows."))
    return clauses
