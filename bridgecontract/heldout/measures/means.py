"""Measuring a metric that is the mean of a value on each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.bounds.mean.remainders import added_remainders
from bridgecontract.bounds.mean.sample import Padding, Remainders, Sample
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.heldout.census import Census, ClusterSum, census_of
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.measures.weight_ranges import MASS, MOMENT, padded_sample, padding_of
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.shift.score_bins import bin_names, bins_of
from bridgecontract.heldout.stored.privacy import stored_strata, weight_steps, with_safe_means
from bridgecontract.heldout.tally import WEIGHT, Bins, Key, Tally
from bridgecontract.metrics.metric import Loss, Mean, Outcomes
from bridgecontract.metrics.targets import Score
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.shift import LabelShift

MAX_OPTIONAL_STRATA = 100
"""Rows are kept apart by class, so that label shift can be asked about, up to this many strata."""

EVERY_CELL = 2**30


@dataclass(frozen=True)
class MeanMeasure:
    """Counts of the metric's values in each group and class, or else its sums in each cluster."""

    metric: Mean

    def count(self, rows: Scored) -> Parts:
        request = rows.request
        is_discrete = self.metric.is_discrete(request.target)
        if is_discrete and not request.binned:
            rows = rows.seen_through(self.metric.reads(request.target))
        batch, values = rows.batch, self.metric.values(rows, request.target)
        if batch.clusters is not None:
            counts = ~np.isnan(values)
            totals = np.where(counts, values, 0.0)
            sums = {"total": totals, "rows": counts * 1.0}
            return census_of(rows, {ClusterSum(self, name): each for name, each in sums.items()})
        if batch.weights is not None:
            return {self: _binned(batch.groups, batch.counts, values, batch.weights)}
        classes = len(rows.plan.classes.names) if rows.plan.classes else 0
        by_label = _splits_by_label(classes, 1, request.options.get("shift"))
        keys = {"group": batch.groups, "label": rows.label_key if by_label else None}
        keys |= {"label": bins_of(rows)} if request.binned else {}
        if is_discrete:
            return {self: Tally.of(keys | {"value": values}, batch.counts)}
        return {self: Tally.of_values(keys, batch.counts, values)}

    def evidence(self, census: Census, **fields: Any) -> HeldOutMean:
        outcomes, max_weight = (
            self.metric.outcomes(census.decision),
            census.options.get("max_weight"),
        )
        cap = self._weight_cap(census)
        if cap or census.clusters is not None:
            outcomes = replace(outcomes, support=None)
        units = census.taken_by(self)
        classes, groups = census.class_names, census.groups or (None,)
        by_label = "label" in units.keys and _splits_by_label(
            len(classes), len(groups), census.options.get("shift")
        )
        labels: Sequence[str | None] = classes if by_label else (None,)
        if by_score := bool(census.counted.request.binned) and "label" in units.keys:
            labels = bin_names(census.counted.request, census.counted.plan)
        padding = None
        if cap and units.dropped_bits:
            padding = padding_of(units, steps=weight_steps(len(groups)), cap=cap)
        samples = {
            (groups[key // len(labels)], labels[key % len(labels)]): _sample(
                cells, outcomes, cap, padding
            )
            for key, cells in _strata(units, len(groups), len(labels)).items()
        }
        is_headline = isinstance(self.metric, Loss) and self.metric.target is None
        is_headline |= isinstance(census.decision.target, Score)
        evidence = HeldOutMean(
            strata=stored_strata(
                samples, total_is_known=bool(census.counted.request.grouping.several)
            ),
            by_score=by_score or None,
            pooling="betting",
            ratio_bound="tangent",
            clustered=None if census.clusters is None else True,
            sample_weighted=True if max_weight else None,
            weight_cap=cap,
            observed=census.observed if is_headline else None,
            **fields,
        )
        return with_safe_means(evidence)

    def per_cluster(self, clusters: Tally, census: Census) -> Tally:
        """Each cluster's mean, weighted by its rows that count, or by their share of it."""
        outcomes = self.metric.outcomes(census.decision)
        totals, rows = (clusters.sums[ClusterSum(self, name)] for name in ("total", "rows"))
        with np.errstate(invalid="ignore"):
            means = np.clip(totals / rows, outcomes.low, outcomes.high)
        weights = None
        if self._weight_cap(census):
            weights = rows if census.row_cap else rows / clusters.rows
        return _binned(clusters.keys.get("group"), None, means, weights)

    def _weight_cap(self, census: Census) -> float | None:
        """The most that a unit can weigh. None if all weigh the same."""
        max_weight, row_cap = census.options.get("max_weight"), census.row_cap
        is_share = census.is_clustered and self.metric.outcomes(census.decision).conditional
        if not (max_weight or row_cap or is_share):
            return None
        return (row_cap or 1) * float(max_weight or 1)


def _binned(
    groups: Key | None, counts: Ints | None, values: Floats, weights: Floats | None
) -> Tally:
    """A unit that the metric leaves out has the weight 0, and a value that widens no bin."""
    if weights is None:
        return Tally.of_values({"group": groups}, counts, values)
    if (left_out := np.isnan(values)).any():
        stand_in = 0.0 if left_out.all() else values[left_out.argmin()]
        values, weights = np.where(left_out, stand_in, values), np.where(left_out, 0.0, weights)
    cells = Tally.of_values({"group": groups, WEIGHT: weights}, counts, values)
    masses = weights if counts is None else weights * counts
    return replace(cells, sums={MASS: masses, MOMENT: masses * values}, dropped_bits=0)


def _splits_by_label(classes: int, groups: int, shift: object) -> bool:
    return classes > 0 and (
        classes * groups <= MAX_OPTIONAL_STRATA or isinstance(shift, LabelShift)
    )


def _strata(units: Tally, groups: int, labels: int) -> dict[int, Tally]:
    """The cells of each group and class that has rows, and none for each empty group."""
    if groups * labels == 1:
        return {0: units}
    keys = np.zeros(len(units), np.intp)
    if "group" in units.keys:
        keys += units.column("group").astype(np.intp) * labels
    if labels > 1:
        keys += units.column("label")
    strata = units.split(keys)
    empty = set(range(groups)) - {key // labels for key in strata}
    strata |= {group * labels: units.where(slice(0)) for group in empty}
    return dict(sorted(strata.items()))


def _sample(
    cells: Tally, outcomes: Outcomes, weight_cap: float | None, padding: Padding | None
) -> Sample:
    """A cell stands at the greatest value in it, and the summary keeps what that adds."""
    values = cells.column("value") if cells.bins is None else cells.bins.top
    is_kept = cells.column(WEIGHT) > 0 if weight_cap else ~np.isnan(values)
    kept = cells.where(is_kept)
    excluded = int(cells.rows.sum() - kept.rows.sum())
    if padding and weight_cap:
        sample = padded_sample(kept, padding, low=outcomes.low, high=outcomes.high, cap=weight_cap)
        return replace(sample, excluded=excluded)
    # A sum of weights may pass their cap by its rounding.
    weights = np.minimum(kept.column(WEIGHT), weight_cap) if weight_cap else None
    sample = summarize(
        values[is_kept],
        low=outcomes.low,
        high=outcomes.high,
        support=outcomes.support,
        counts=kept.counts,
        max_cells=EVERY_CELL,
        weights=weights,
        weight_cap=weight_cap or 1.0,
    )
    return replace(
        sample,
        excluded=excluded,
        remainders=kept.bins and _remainders(kept.bins, weights),
    )


def _remainders(bins: Bins, weights: Floats | None) -> Remainders | None:
    """In one cell, the squares of what was added sum to at most its total times the largest."""
    largest, scale = bins.top - bins.bottom, 1.0 if weights is None else weights
    totals = scale * bins.shortfall
    squares = float(totals @ (scale * largest))
    whole = Remainders(totals.sum(), squares, float(largest.max(initial=0)))
    return added_remainders([whole])
