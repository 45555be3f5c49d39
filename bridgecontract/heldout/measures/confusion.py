"""Measuring the metrics of a confusion matrix that are no mean over rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.keys import identities
from bridgecontract.heldout.measures.by_group import cells_by_group, claims_on, stored_fields
from bridgecontract.heldout.measures.weighted_confusion import weighted_means
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.shards import CLUSTER
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.confusion import BalancedAccuracy, Quotient
from bridgecontract.records.evidence.confusion import (
    ConfusionPart,
    HeldOutConfusion,
    HeldOutWeightedMeans,
)


@dataclass(frozen=True)
class ConfusionMeasure:
    """What each model did in each class, on all rows and in each claimed group."""

    metric: Quotient | BalancedAccuracy

    def count(self, rows: Scored) -> Parts:
        rows, metric = rows.seen_through("actions"), self.metric
        cell = np.zeros(len(rows.batch), np.uint8)
        for model in range(1 + metric.compared):
            labels, outcome = metric.sides(rows, model)
            cell = 2 * cell + outcome
        batch = rows.batch
        clusters = None if batch.clusters is None else identities(batch.clusters)
        keys = {"group": batch.groups, "label": labels, "cell": cell}
        return {
            self: Tally.of({CLUSTER: clusters} | keys | {"weight": batch.weights}, batch.counts)
        }

    def evidence(self, census: Census, **fields: Any) -> HeldOutConfusion | HeldOutWeightedMeans:
        if census.is_clustered or "weight" in census.counted[self].keys:
            return weighted_means(self.metric, census.counted[self], census, **fields)
        parts = dict(cells_by_group(census.counted[self], census))
        classes = 2 if isinstance(self.metric, Quotient) else len(census.class_names)

        def part_of(group: str | None) -> ConfusionPart | None:
            if (cells := parts.get(group)) is None:
                return None
            counts = np.zeros((classes, 2 << self.metric.compared), np.int64)
            np.add.at(counts, (cells.column("label"), cells.column("cell")), cells.rows)
            return ConfusionPart(group=group, counts=counts.tolist())

        claims = claims_on(census.counted.request, self.metric)
        return HeldOutConfusion(**stored_fields(census, claims, part_of, **fields))
