"""Measuring a confusion-matrix metric on clusters or weighted rows, as a few weighted means."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Parts, by_shard
from bridgecontract.heldout.measures.by_group import claims_on, weighted_fields
from bridgecontract.heldout.measures.means import EVERY_CELL
from bridgecontract.heldout.shards import CLUSTER, Shards
from bridgecontract.heldout.stored.privacy import stratum_of
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.confusion import BalancedAccuracy, Quotient
from bridgecontract.records.evidence.confusion import MAX_MEANS, HeldOutWeightedMeans, MeansPart
from bridgecontract.records.evidence.held_out import Stratum


def weighted_means(
    metric: Quotient | BalancedAccuracy, cells: Tally | Shards, census: Census, **fields: Any
) -> HeldOutWeightedMeans:
    """From the cells of `ConfusionMeasure`, which keep clusters and weights apart."""
    require(
        isinstance(metric, Quotient) or len(census.class_names) <= MAX_MEANS,
        f"with clusters or weights, the {metric.noun} takes up to {MAX_MEANS} classes",
    )
    heaviest = np.max(metric.tables) if isinstance(metric, Quotient) else 1
    cap = float(heaviest * (census.row_cap or 1) * (census.options.get("max_weight") or 1))

    low = -1.0 if metric.compared and isinstance(metric, BalancedAccuracy) else 0.0

    def finished(own: Tally) -> Parts:
        sums = enumerate(_quotients(metric, own, len(census.class_names)))
        return {k: _units(own, *each, by_row=bool(census.row_cap)) for k, each in sums}

    means = (by_shard(cells, finished) if isinstance(cells, Shards) else finished(cells)).values()

    def part_of(group: str | None, code: int | None) -> MeansPart:
        own = means if code is None else [x.where(x.column("group") == code) for x in means]
        return MeansPart(group=group, means=[_stored(each, low=low, cap=cap) for each in own])

    claims = claims_on(census.counted.request, metric)
    return HeldOutWeightedMeans(
        weight_cap=cap, **weighted_fields(census, claims, part_of, **fields)
    )


def _quotients(
    metric: Quotient | BalancedAccuracy, cells: Tally, classes: int
) -> Iterator[tuple[Floats, Floats]]:
    """For each mean in the metric: what a row of each cell adds above the line, and below it."""
    labels, cell = cells.column("label"), cells.column("cell").astype(np.intp)
    outcomes = [cell >> 1, cell & 1] if metric.compared else [cell]
    if isinstance(metric, Quotient):
        above, below = np.array(metric.tables)
        return ((above[labels, each], below[labels, each]) for each in outcomes)
    gains = outcomes[0] - sum(outcomes[1:]) + 0.0
    return ((gains * (labels == k), 1.0 * (labels == k)) for k in range(classes))


def _units(cells: Tally, above: Floats, below: Floats, *, by_row: bool) -> Tally:
    """The value and the weight of each row or cluster that counts."""
    weights = cells.column("weight") if "weight" in cells.keys else 1.0
    above, below = above * weights, below * weights
    groups, counts = cells.keys.get("group"), cells.counts
    if CLUSTER in cells.keys:
        sums: dict[Hashable, Floats] = {"above": above * cells.rows, "below": below * cells.rows}
        keys = {CLUSTER: cells.keys[CLUSTER], "group": groups}
        clusters, _ = Tally.of(keys, counts, sums=sums).runs()
        above, below = (each / (1 if by_row else clusters.rows) for each in clusters.sums.values())
        groups, counts = clusters.keys.get("group"), None
    with np.errstate(invalid="ignore"):
        units = Tally.of({"group": groups, "value": above / below, "weight": below}, counts)
    return units.where(below > 0)


def _stored(units: Tally, *, low: float, cap: float) -> Stratum:
    sample = summarize(
        units.column("value").clip(low, 1),
        low=low,
        high=1,
        counts=units.rows,
        max_cells=EVERY_CELL,
        # A sum may pass the cap by its rounding.
        weights=np.minimum(units.column("weight"), cap),
        weight_cap=cap,
    )
    return stratum_of(sample)
