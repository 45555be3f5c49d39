"""How the held-out rows are organized: groups, clusters and counts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import InputError, require
from bridgecontract.bounds.mean.summary import read_counts
from bridgecontract.heldout.columns import Categories, Codes, as_array, categories_of, name_of
from bridgecontract.heldout.options import Options
from bridgecontract.records.decision import MAX_NAMES
from bridgecontract.records.evidence.shift import LabelShift, SubgroupMix

SPLIT_CLUSTER = (
    "has rows in two groups. Give each cluster one group, or certify each group's rows separately"
)
_DENSE_CELLS = 2**22


@dataclass(frozen=True)
class Layout:
    """The organization of the rows. A missing part is None."""

    groups: Categories | None = None
    counts: Ints | None = None
    clusters: Codes | None = None
    row_cap: int | None = None
    """Present when clusters are weighted by their rows."""

    @property
    def group_names(self) -> tuple[str, ...]:
        return self.groups.names if self.groups else ()

    @property
    def sampling_unit(self) -> str:
        if self.clusters is None:
            return "row"
        return (
            "cluster (each counts equally)"
            if self.row_cap is None
            else "cluster (weighted by its rows)"
        )

    def row_weights(self) -> Floats | None:
        """How much each row counts in a mean over the population."""
        counts = None if self.counts is None else self.counts.astype(np.float64)
        if self.clusters is None or self.row_cap is not None:
            return counts
        sizes = np.maximum(np.bincount(self.clusters, counts), 1)
        return np.asarray((1.0 if counts is None else counts) / sizes[self.clusters], np.float64)

    def merged(self, columns: list[Codes], size: int) -> tuple[Self, list[Codes]]:
        """Count equal rows of columns whose codes lie below `size`. Clusters keep their rows."""
        if self.clusters is not None:
            return self, columns
        parts = [*columns, self.groups.codes] if self.groups else columns
        shape = [size] * len(columns) + ([len(self.groups.names)] if self.groups else [])
        cells = int(np.prod(shape, dtype=np.int64))
        keys = np.zeros(len(columns[0]), np.min_scalar_type(-cells - 1))
        for part, extent in zip(parts, shape, strict=True):
            keys *= extent
            np.add(keys, part, out=keys, casting="unsafe")
        if cells <= _DENSE_CELLS:
            totals = np.bincount(keys, self.counts)
            distinct = np.flatnonzero(totals)
            totals = totals[distinct]
        else:
            distinct, positions = np.unique(keys, return_inverse=True)
            totals = np.bincount(positions, self.counts)
        unpacked: list[Codes] = list(np.unravel_index(distinct, shape))
        groups = Categories(unpacked.pop(), self.groups.names) if self.groups else None
        return replace(self, groups=groups, counts=totals.astype(np.int64)), unpacked


def layout_of(options: Options, rows: int) -> Layout:
    if "ids" in options:
        as_array(options["ids"], "ids", rows=rows)
    counts = None
    if "counts" in options:
        counts = read_counts(as_array(options["counts"], "counts", rows=rows), rows)
        require(counts.any(), "every count is 0, so there are no rows")
    layout = Layout(_groups(options, rows), counts)
    if "clusters" in options:
        return _clustered(layout, options, rows)
    require(
        "weight_by" not in options and "max_cluster_rows" not in options,
        "weight_by= and max_cluster_rows= need clusters=",
    )
    return layout


def _groups(options: Options, rows: int) -> Categories | None:
    shift = options.get("shift")
    named = [group for claim in options.get("claims") or () for group in claim.groups]
    named += map(group_name, listed(options.get("group_names")))
    if "groups" not in options:
        uses_groups = named or isinstance(shift, SubgroupMix)
        require(not uses_groups, "subgroups are named, so pass the group of each row as groups=")
        return None
    column = categories_of(options["groups"], "groups", rows=rows, spell_booleans=True)
    categories = getattr(getattr(options["groups"], "cat", options["groups"]), "categories", None)
    named += map(group_name, listed(categories))
    if isinstance(shift, SubgroupMix):
        column.coded_by(tuple(shift.shares), "groups", "Give every group a share in SubgroupMix")
        named += shift.shares
    names = tuple(dict.fromkeys([*column.names, *named]))
    require(len(names) <= MAX_NAMES, f"{len(names):,} groups exceed the limit of {MAX_NAMES:,}")
    return Categories(column.codes, names)


def listed(names: Iterable[object] | None) -> list[object]:
    return [] if names is None else list(names)


def group_name(value: object) -> str:
    return str(value) if isinstance(value, bool | np.bool_) else name_of(value)


def _clustered(layout: Layout, options: Options, rows: int) -> Layout:
    require(
        not isinstance(options.get("shift"), LabelShift),
        "label shift is not defined for clusters, whose rows can differ in class. "
        "Declare a LikelihoodRatio or a SubgroupMix instead",
    )
    clusters = categories_of(options["clusters"], "clusters", rows=rows)
    weight_by, cap = options.get("weight_by", "cluster"), options.get("max_cluster_rows")
    require(weight_by in ("cluster", "row"), f'weight_by is "cluster" or "row", got {weight_by!r}')
    require(
        (weight_by == "row") == (cap is not None),
        'weight_by="row" and max_cluster_rows= go together: one cluster could hold most rows, '
        "so declare the most that any can have",
    )
    sizes = np.bincount(clusters.codes, layout.counts)
    if cap is not None and not sizes.max() <= cap:
        name = clusters.names[sizes.argmax()]
        raise InputError(f"cluster {name!r} has {sizes.max():g} rows, over max_cluster_rows={cap}")
    if layout.groups:
        group_of = np.zeros(len(clusters.names), np.intp)
        group_of[clusters.codes] = layout.groups.codes
        if (split := group_of[clusters.codes] != layout.groups.codes).any():
            name = clusters.names[clusters.codes[split.argmax()]]
            raise InputError(f"cluster {name!r} {SPLIT_CLUSTER}")
    return replace(layout, clusters=clusters.codes, row_cap=cap)
