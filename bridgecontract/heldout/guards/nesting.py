"""A small group that another attribute would give away, as "sex" does for "sex and age"."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from scipy import sparse

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Counted, Parts, by_shard
from bridgecontract.heldout.keys import identities
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.shards import CLUSTER, Shards
from bridgecontract.heldout.tally import Tally


@dataclass(frozen=True)
class Crossings:
    """The rows in each pair of groups of two attributes. No contract stores these."""

    pairs: tuple[tuple[str, str], ...]

    def count(self, rows: Scored) -> Parts:
        batch, role = rows.batch, rows.request.grouping.role
        clusters = None if batch.clusters is None else identities(batch.clusters)
        return {
            pair: Tally.of(
                {"own": batch.attributes[role(pair[0])], "other": batch.attributes[role(pair[1])]}
                | {CLUSTER: clusters},
                batch.counts,
            )
            for pair in self.pairs
        }


def require_hidden(censuses: Mapping[str, Census], count: Callable[[Crossings], Counted]) -> None:
    """For the attributes that are stored. The rows are read again only if a group is small."""
    has_small = {name: _has_small_group(census) for name, census in censuses.items()}
    pairs = tuple(pair for pair in permutations(censuses, 2) if has_small[pair[0]])
    if not pairs:
        return
    counted = count(Crossings(pairs))
    for own, other in pairs:
        if (group := _exposed(_units(counted[own, other]))) is not None:
            raise InputError(
                f"the group {group!r} of {own} is too small to show, but the groups of {own} lie "
                f"within those of {other}, so their totals would give its rows away. Merge it with "
                "another group, or leave one of the two attributes out of groups="
            )


def _has_small_group(census: Census) -> bool:
    units = census.tally if census.clusters is None else census.clusters
    sizes = np.bincount(units.column("group"), units.rows)
    return bool(((sizes > 0) & (sizes < CROWD)).any())


def _units(crossed: Tally | Shards) -> Tally:
    """The rows in each pair of groups, or else the clusters."""

    def counted(cells: Tally) -> Parts:
        return {CLUSTER: Tally({name: cells.keys[name] for name in ("own", "other")}, None)}

    units: Tally = by_shard(crossed, counted)[CLUSTER] if isinstance(crossed, Shards) else crossed
    return units


def _exposed(cells: Tally) -> str | None:
    """A small group that is nearly all that one attribute has in a block, and the other lacks.

    A block is a set of groups of each attribute that hold the same rows, but for the small groups.
    """
    names, own, other = cells.categories("own").names, cells.column("own"), cells.column("other")
    units = cells.rows
    is_small = np.bincount(own, units)[own] < CROWD
    others, nodes = len(names) + other, len(names) + int(other.max()) + 1
    shown = (units[~is_small], (own[~is_small], others[~is_small]))
    _, block = sparse.csgraph.connected_components(sparse.coo_array(shown, shape=(nodes, nodes)))
    hidden = np.bincount(block[others], units * is_small)
    is_shown = np.bincount(block[others], units * ~is_small) > 0
    if is_shown.sum() < 2:
        return None
    exposed = is_small & (is_shown & (hidden < CROWD))[block[others]]
    return names[own[exposed][0]] if exposed.any() else None
