"""Who the rows are: how many in each group, class and cluster, and their mean losses."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.bounds.mean.sample import MAX_ROWS
from bridgecontract.heldout.batch import require_few_groups
from bridgecontract.heldout.counting import Counted, Parts, by_shard
from bridgecontract.heldout.keys import identities
from bridgecontract.heldout.names import ValueFault, require_one_spelling
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.shards import CLUSTER, Shards
from bridgecontract.heldout.suspects import suspects_among
from bridgecontract.heldout.tally import Tally, joined
from bridgecontract.metrics.targets import Constant, CostMatrix, Regression
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.held_out import Observed
from bridgecontract.records.evidence.shift import LabelShift, SubgroupMix

CENSUS, _LABELS, _WEIGHT = "census", "values of the labels", "weight"
_AMOUNT, _CLUSTERS, _SUSPECTS = "amount", "clusters", "suspects"
_FEW_GROUPS = 100


class OverClusters(Hashable, Protocol):
    """A measure that adds up some values in each cluster."""

    def per_cluster(self, clusters: Tally, census: "Census") -> Tally:
        """What it keeps of some whole clusters, which `Census.taken_by` adds up."""


@dataclass(frozen=True)
class ClusterSum:
    """The name of one such sum."""

    measure: OverClusters
    name: str


def census_of(rows: Scored, per_row: Mapping[Hashable, Floats]) -> Parts:
    """Add up some values in each group, class and cluster, each times its row's weight."""
    batch = rows.batch
    if batch.weights is not None:
        per_row = {name: v * batch.weights for name, v in per_row.items()} | {
            _WEIGHT: batch.weights
        }
    clusters = None if batch.clusters is None else identities(batch.clusters)
    keys = {CLUSTER: clusters, "group": batch.groups, "label": rows.label_key}
    sums = {name: v if batch.counts is None else v * batch.counts for name, v in per_row.items()}
    return {CENSUS: Tally.of(keys, batch.counts, sums=sums)}


class CensusTaker:
    """The counter that every contract has."""

    def count(self, rows: Scored) -> Parts:
        target = rows.request.target
        amounts = None if target.amount_cap is None else rows.batch.amounts
        seen = rows.seen_through(target.reads) if amounts is None else rows
        sums: dict[Hashable, Floats] = {} if amounts is None else {_AMOUNT: amounts}
        sums |= {k: seen.losses(target, k) for k in range(len(rows.plan.actors))}
        parts = census_of(seen, sums)
        if isinstance(target, Regression) and rows.batch.weights is None:
            return {**parts, _LABELS: Tally.of_values({}, rows.batch.counts, rows.labels)}
        return parts


class Census:
    """What the census shows, once every row is in."""

    def __init__(self, counted: Counted) -> None:
        self.counted, self.options = counted, counted.request.options
        self.row_cap = self.options.get("max_cluster_rows")
        """Present when clusters are weighted by their rows."""
        self.is_clustered = isinstance(cells := counted[CENSUS], Shards)
        self._of_clusters = by_shard(cells, self._finished) if self.is_clustered else {}
        self.tally: Tally = self._of_clusters.get(CENSUS, cells)
        """The rows of each group and class, with sums in which each unit has its weight."""
        self.clusters: Tally | None = self._of_clusters.get(_CLUSTERS)
        """How many there are in each group."""
        self.rows = int(self.tally.rows.sum(dtype=float))
        require(self.rows, "every count is 0, so there are no rows")
        require(self.rows <= MAX_ROWS, f"counts add up to more than the limit of {MAX_ROWS:.0e}")
        self.groups = self._groups()

    def taken_by(self, measure: OverClusters) -> Tally:
        """What a measure took from the clusters, or else from the rows."""
        units: Tally = (self._of_clusters or self.counted.parts)[measure]
        return units

    @property
    def suspects(self) -> Tally:
        """The clusters that could break a declaration, in order."""
        return joined(self._of_clusters[_SUSPECTS]).merged()

    def _finished(self, cells: Tally) -> Parts:
        """All that is needed of some whole clusters, in tallies that do not grow with them."""
        named = [name for name in cells.sums if isinstance(name, ClusterSum)]
        places = {name: key for name, key in cells.keys.items() if name != "label"}
        clusters, cluster = Tally(places, cells.counts, {n: cells.sums[n] for n in named}).runs()
        sums = {name: each for name, each in cells.sums.items() if name not in named}
        if not self.row_cap:
            shares = 1 / clusters.rows[cluster]
            sums = {name: shares * each for name, each in ({_WEIGHT: cells.rows} | sums).items()}
        keys = {name: key for name, key in cells.keys.items() if name != CLUSTER}
        units = np.ones(len(clusters), np.int64)
        measures = dict.fromkeys(name.measure for name in named)
        return {
            CENSUS: replace(cells, keys=keys, sums=sums).merged(),
            _CLUSTERS: Tally.of({"group": clusters.keys.get("group")}, units).merged(),
            _SUSPECTS: [suspects_among(clusters)],
            **{each: each.per_cluster(clusters, self).merged() for each in measures},
        }

    @cached_property
    def decision(self) -> Decision:
        plan, target = self.counted.plan, self.counted.request.target
        unit = "row"
        if self.is_clustered:
            unit = f"cluster ({'weighted by its rows' if self.row_cap else 'each counts equally'})"
        named = ("model_class", "reference", "deployment", "words")
        return Decision.from_data(
            {key: value for key, value in self.options.items() if key in named}
            | {"target": target, "action": plan.actors[0].rule, "sampling_unit": unit}
            | {"classes": None if isinstance(target, CostMatrix) else self.class_names or None}
        )

    @property
    def class_names(self) -> tuple[str, ...]:
        classes = self.counted.plan.classes
        return classes.names if classes else ()

    def rows_by(self, key: str) -> dict[str, int]:
        """The rows of each "label" or each "group"."""
        names = self.class_names if key == "label" else self.groups
        rows = np.bincount(self.tally.column(key), self.tally.rows, len(names))
        return dict(zip(names, rows.astype(np.int64).tolist(), strict=True))

    def reference_counts(self) -> dict[str, int] | None:
        """The rows in each class or group, whichever the declared shift moves."""
        keys: dict[type, str] = {LabelShift: "label", SubgroupMix: "group"}
        key = keys.get(type(self.options.get("shift")), "")
        return self.rows_by(key) if key in self.tally.keys and self.clusters is None else None

    @cached_property
    def observed(self) -> Observed:
        """The mean losses that a contract shows for comparison."""
        tally, models = self.tally, range(len(self.counted.plan.actors))
        masses = tally.sums.get(_WEIGHT, tally.rows.astype(np.float64))
        model, *rivals = (_short(tally.sums[k].sum() / masses.sum()) for k in models)
        stakes = tally.sums.get(_AMOUNT, masses)
        constant = self._constant(stakes) if stakes.any() else None
        return Observed(
            model=model,
            comparator=None if self.counted.request.has_challenger else next(iter(rivals), None),
            constant=constant and _short(constant.loss * stakes.sum() / masses.sum()),
            constant_action=constant and constant.action,
        )

    def _constant(self, masses: Floats) -> Constant | None:
        target, names = self.counted.request.target, self.class_names
        if "missing_labels" in self.options:
            return None
        if names:
            by_class = np.bincount(self.tally.column("label"), masses, len(names))
            return target.best_constant(names, by_class.astype(np.float64))
        if _LABELS not in self.counted.parts or (self.clusters is not None and not self.row_cap):
            return None  # The labels were not weighted as the rows are.
        labels: Tally = self.counted[_LABELS]
        assert labels.bins is not None
        means = labels.bins.top - labels.bins.shortfall / labels.rows
        return target.best_constant(means, labels.rows.astype(np.float64))

    def _groups(self) -> tuple[str, ...]:
        """Those of the rows in order, which a tally's codes count, and then those only declared."""
        if "group" not in self.tally.keys:
            return ()
        request = self.counted.request
        column, declared = self.tally.categories("group"), request.declared_groups
        rows: Ints = np.bincount(column.codes, self.tally.rows, len(column.values)).astype(np.int64)
        by_frequency = [column.values[code] for code in np.argsort(-rows, kind="stable")]
        require_one_spelling(
            request.grouping.role(request.attribute), by_frequency, declared, "group_names"
        )
        require(len(set(column.names)) == len(rows), "groups mixes numbers with their text")
        if isinstance(shift := self.options.get("shift"), SubgroupMix) and shift.shares:
            for value in (value for value in column.values if str(value) not in shift.shares):
                cause = f"is not one of {list(shift.shares)[:10]}. Give every group a share"
                raise ValueFault("groups", value, f"{cause} in SubgroupMix")
        names = tuple(dict.fromkeys([*column.names, *declared]))
        require_few_groups(len(names))
        require(
            len(rows) <= max(_FEW_GROUPS, self.rows / 2),
            f"{self.rows:,} rows fall into {len(rows):,} groups, too small for any to get a bound. "
            "If the column holds ids, pass it as ids=. If it holds numbers, put them into bands",
        )
        return names


def _short(loss: Any) -> float:
    return float(f"{loss:.6g}")
