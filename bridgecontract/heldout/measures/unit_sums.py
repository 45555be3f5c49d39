"""Weighted terms of rows, added up into the `Sums` of independent units: clusters, or else rows."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.bounds.weighted.ratios import Sums
from bridgecontract.bounds.weighted.spread import MAX_REACH
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Parts, by_shard
from bridgecontract.heldout.keys import identities
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.shards import CLUSTER, Shards
from bridgecontract.heldout.tally import Tally
from bridgecontract.records.evidence.weighted import WeightedRatio

_PRODUCTS = (("above", "above"), ("above", "below"), ("below", "below"))


class View(NamedTuple):
    """One ratio. For each slot, the bin that it counts in, or −1 to leave it out."""

    bins: Ints
    above: str = "above"


def weights_below_one(rows: Scored) -> Floats:
    """The sampling weights over their cap, or 1 for each row where there are none."""
    if (weights := rows.batch.weights) is None:
        return np.ones(len(rows.batch))
    return weights / float(rows.request.options.get("max_weight") or 1)


def tally_terms(
    rows: Scored, slots: Ints, terms: Mapping[str, Floats], *, again: Ints | None = None
) -> Tally:
    """Each row's terms, by slot: "above" and "below" the line, and any others.

    The rows listed in `again` also have a second entry, at the end. No `View` may take both of a
    row's slots.
    """
    batch, sums = rows.batch, dict[Any, Any](terms)
    taken = np.append(np.arange(len(batch)), np.zeros(0, np.intp) if again is None else again)
    weights = weights_below_one(rows)[taken]
    sums = {name: term * weights for name, term in sums.items()}
    if batch.clusters is None:
        sums |= {pair: sums[pair[0]] * sums[pair[1]] for pair in _PRODUCTS}
    else:
        sums["rows"] = 1.0 * (np.arange(taken.size) < len(batch))
    clusters = None if batch.clusters is None else identities(batch.clusters)
    keys = {CLUSTER: clusters, "group": batch.groups, "slot": slots[: len(batch)]}
    cells = Tally.of(keys, batch.counts).where(taken)
    sums = {name: cells.rows * term for name, term in sums.items()}
    return Tally({**cells.keys, "slot": slots}, cells.rows, sums)


def sums_of(
    terms: Tally | Shards, views: Mapping[Any, View], census: Census, *, by_group: bool
) -> Parts:
    """By the code of a group, or None for all the rows, and by the name of a view."""

    def finished(cells: Tally) -> Parts:
        cells = _scaled(cells, census.row_cap) if CLUSTER in cells.keys else cells
        groups = [(None, cells), *(cells.split(cells.column("group")).items() if by_group else ())]
        return {(code, name): _sums(own, views[name]) for code, own in groups for name in views}

    return by_shard(terms, finished) if isinstance(terms, Shards) else finished(terms)


def is_shown(units: int, mass: float) -> bool:
    """Not where the sums would give a few units away, or are so light that they lost digits."""
    return units >= CROWD and mass * MAX_REACH >= 2


def stored_ratio(sums: Sums) -> WeightedRatio | None:
    if not is_shown(sums.units, sums.below):
        return None
    return WeightedRatio.from_data(asdict(sums.ratio(cap=1.0)))


def _scaled(cells: Tally, row_cap: int | None) -> Tally:
    """So that no cluster weighs more than 1."""
    _, cluster = np.unique(cells.column(CLUSTER), return_inverse=True)
    sizes = row_cap or np.bincount(cluster, cells.sums["rows"])[cluster]
    return Tally(cells.keys, cells.rows, {name: each / sizes for name, each in cells.sums.items()})


def _sums(cells: Tally, view: View) -> Sums:
    cells = cells.where(view.bins[cells.column("slot")] >= 0)
    bins, size = view.bins[cells.column("slot")], max(1, int(view.bins.max()) + 1)

    def added(name: Hashable, places: Ints, length: int) -> Floats:
        return np.bincount(places, cells.sums[name], length).astype(float)

    if CLUSTER in cells.keys:
        ids, cluster = np.unique(cells.column(CLUSTER), return_inverse=True)
        table = added(view.above, cluster * size + bins, ids.size * size).reshape(-1, size)
        return Sums.of(table, added("below", cluster, ids.size))
    names = view.above, "below", *_PRODUCTS
    above, below, squares, mixed, last = (added(name, bins, size) for name in names)
    units = int(cells.rows.sum())
    return Sums(units, above, float(below.sum()), np.diag(squares), mixed, float(last.sum()))
