"""Measuring macro-F1."""

from dataclasses import dataclass
from typing import Any

from bridgecontract.bounds.f1.difference import Agreement
from bridgecontract.bounds.f1.macro import ClassCounts
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.measures.by_group import cells_by_group, claims_on, stored_fields
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.statistics import MacroF1
from bridgecontract.records.evidence import statistics as stored


@dataclass(frozen=True)
class MacroF1Measure:
    """Each class's labels, predictions and right predictions, on all rows and in claimed groups."""

    metric: MacroF1

    def count(self, rows: Scored) -> Parts:
        rows = rows.seen_through("actions")
        actions = {
            str(model): rows.read("actions", model) for model in range(1 + self.metric.compared)
        }
        keys = {"group": rows.batch.groups, "label": rows.labels, **actions}
        return {self: Tally.of(keys, rows.batch.counts)}

    def evidence(self, census: Census, **fields: Any) -> stored.HeldOutMacroF1:
        parts, classes = dict(cells_by_group(census.counted[self], census)), len(census.class_names)

        def part_of(group: str | None) -> stored.Part | None:
            if (cells := parts.get(group)) is None:
                return None
            labels, rows = cells.column("label"), cells.rows
            actions = [cells.column(str(model)) for model in range(1 + self.metric.compared)]
            models = [ClassCounts.of(labels, each, rows, classes=classes) for each in actions]
            agreed = Agreement.of(labels, actions[0], actions[-1], rows, classes=classes)
            return stored.MacroF1Part(
                group=group,
                labeled=models[0].labeled.tolist(),
                models=list(map(_predictions, models)),
                agreed=_predictions(agreed) if self.metric.compared else None,
            )

        claims = claims_on(census.counted.request, self.metric)
        return stored.HeldOutMacroF1(**stored_fields(census, claims, part_of, **fields))


def _predictions(counts: ClassCounts | Agreement) -> stored.Predictions:
    return stored.Predictions(predicted=counts.predicted.tolist(), right=counts.right.tolist())
