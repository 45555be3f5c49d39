"""Reducing scored rows to the strata that a contract stores."""

from dataclasses import dataclass, replace

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.bounds.mean.remainders import added_remainders
from bridgecontract.bounds.mean.sample import Remainders, Sample
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.heldout.columns import Codes
from bridgecontract.heldout.layout import Layout
from bridgecontract.heldout.privacy import stored_strata
from bridgecontract.heldout.scored import Scored
from bridgecontract.metrics.catalog import Outcomes, outcomes_of
from bridgecontract.records.evidence.held_out import (
    Stratum,
)

_EVERY_CELL = 2**30


@dataclass(frozen=True)
class Units:
    """The independent units: rows, or clusters. A unit that the metric leaves out has value NaN."""

    values: Floats
    counts: Ints | None
    weights: Floats | None
    groups: Codes | None
    labels: Codes | None
    gaps: Floats | None = None
    """For entries that were rounded up: the sum and the largest of what was added, side by side."""


def weight_cap_of(scored: Scored, metric: str) -> float | None:
    """The most that one unit can weigh; None where all weigh the same."""
    layout = scored.layout
    if layout.clusters is None or layout.row_cap is not None:
        return layout.row_cap and float(layout.row_cap)
    return 1.0 if outcomes_of(scored.decision, metric).conditional else None


def strata_of(
    scored: Scored, metric: str, *, by_label: bool, reduced: Units | None = None
) -> list[Stratum]:
    """One stratum for each group and class that has rows, and one for each empty group.

    `reduced` holds the units where they were computed elsewhere.
    """
    layout, outcomes = scored.layout, outcomes_of(scored.decision, metric)
    groups: tuple[str | None, ...] = layout.group_names or (None,)
    labels: tuple[str | None, ...] = scored.decision.class_names if by_label else (None,)
    units, cap = reduced or _units_of(scored, metric), weight_cap_of(scored, metric)
    keys: Codes | None = None
    if units.groups is not None:
        keys = units.groups.astype(np.intp) * len(labels)
    if by_label:
        assert units.labels is not None
        keys = units.labels if keys is None else keys + units.labels

    members = _members(keys)
    seen_groups = {key // len(labels) for key in members}
    members |= {g * len(labels): slice(0) for g in range(len(groups)) if g not in seen_groups}
    has_few_values = outcomes.support is not None and layout.clusters is None

    def summary(rows: Codes | slice) -> Sample:
        values, counts = units.values[rows], None if units.counts is None else units.counts[rows]
        kept = ~np.isnan(values) if outcomes.conditional else slice(None)
        weights = None if units.weights is None else units.weights[rows][kept]
        sample = summarize(
            values[kept],
            low=outcomes.low,
            high=outcomes.high,
            counts=None if counts is None else counts[kept],
            max_cells=_EVERY_CELL,
            weights=weights,
            weight_cap=cap or 1.0,
        )
        if units.gaps is not None:
            sample = _with_gaps(sample, units.gaps[rows][kept], weights)
        return replace(
            sample,
            support=outcomes.support if has_few_values else None,
            excluded=(len(values) if counts is None else int(counts.sum())) - sample.n,
        )

    return stored_strata(
        {
            (groups[key // len(labels)], labels[key % len(labels)]): summary(members[key])
            for key in sorted(members)
        }
    )


def _units_of(scored: Scored, metric: str) -> Units:
    layout = scored.layout
    groups = layout.groups.codes if layout.groups else None
    rows = Units(scored.values_of(metric), layout.counts, None, groups, scored.labels)
    if layout.clusters is None:
        return rows
    weighted = weight_cap_of(scored, metric) is not None
    return _per_cluster(rows, layout, outcomes_of(scored.decision, metric), weighted=weighted)


def _with_gaps(sample: Sample, gaps: Floats, weights: Floats | None) -> Sample:
    """Record what rounding added. In one entry, the squares add up to at most sum · largest."""
    totals, largest = gaps.T if weights is None else gaps.T * weights
    added = Remainders(totals.sum(), totals @ largest, float(gaps[:, 1].max(initial=0)))
    return replace(sample, remainders=added_remainders([added]))


def _members(keys: Codes | None) -> dict[int, Codes | slice]:
    if keys is None:
        return {0: slice(None)}
    # A stable sort of narrow integers is a radix sort.
    order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
    starts = np.flatnonzero(np.diff(keys[order].astype(np.intp), prepend=-1))
    return dict(zip(keys[order[starts]].tolist(), np.split(order, starts[1:]), strict=True))


def _per_cluster(rows: Units, layout: Layout, outcomes: Outcomes, *, weighted: bool) -> Units:
    """Each cluster's mean, weighted by its rows that count, or by their share of the cluster."""
    clusters = layout.clusters
    assert clusters is not None
    counts = np.ones(len(clusters)) if rows.counts is None else rows.counts
    sizes = np.bincount(clusters, counts)
    counted = np.bincount(clusters, counts * ~np.isnan(rows.values))
    totals = np.bincount(clusters, counts * np.nan_to_num(rows.values))
    groups = None
    if rows.groups is not None:
        groups = np.zeros(len(sizes), np.intp)
        groups[clusters] = rows.groups
    with np.errstate(invalid="ignore"):
        means = np.clip(totals / counted, outcomes.low, outcomes.high)
        weights = counted if layout.row_cap else counted / sizes
    real = sizes > 0
    return Units(
        values=np.asarray(means[real], dtype=np.float64),
        counts=None,
        weights=np.asarray(weights[real], dtype=np.float64) if weighted else None,
        groups=None if groups is None else groups[real],
        labels=None,
    )
