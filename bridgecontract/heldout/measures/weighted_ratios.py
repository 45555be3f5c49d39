"""Measuring calibration error, bias and macro-F1 on clusters or weighted rows, as ratios."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.bounds.reliability.bins import TENTHS
from bridgecontract.bounds.weighted.ratios import Sums
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.measures.by_group import claims_on, weighted_fields
from bridgecontract.heldout.measures.sorted_scores import against_outcome, require_graded
from bridgecontract.heldout.measures.unit_sums import (
    View,
    is_shown,
    stored_ratio,
    sums_of,
    tally_terms,
)
from bridgecontract.heldout.request import Request
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.metric import COMPARATOR, MODEL, Metric
from bridgecontract.metrics.statistics import CalibrationError, MacroF1, Reliability
from bridgecontract.records.evidence import weighted as stored

_GRADED = "rows that the comparator scores between 0 and 1"


@dataclass(frozen=True)
class WeightedReliabilityMeasure:
    """Sums of label − probability in slots, which refine the tenths and every band."""

    metric: Reliability

    def count(self, rows: Scored) -> Parts:
        parts: dict[Any, Any] = {}
        for model in range(1 + self.metric.compared):
            events, scores = against_outcome(rows, self.metric, model)
            terms = {"above": events - scores, "below": np.ones(scores.size), "scores": scores}
            slots = np.searchsorted(self._upper_edges(rows.request), scores)
            parts[self.metric, model] = tally_terms(rows, slots, terms)
            if model == COMPARATOR:
                parts[self, _GRADED] = int(np.count_nonzero((scores > 0) & (scores < 1)))
        return parts

    def evidence(self, census: Census, **fields: Any) -> stored.HeldOutWeightedReliability:
        require_graded(not self.metric.compared or census.counted[self, _GRADED] > 0)
        claims = claims_on(census.counted.request, self.metric)
        edges = self._upper_edges(census.counted.request)
        tenths = np.searchsorted(TENTHS[1:], edges)
        bins = tenths if isinstance(self.metric, CalibrationError) else 0
        sizes = {claim.bands: len(claim.bands or ()) + 1 for claim in claims}
        views = {
            (bands, k): View(np.where(np.searchsorted(bands or (), edges) == k, bins, -1))
            for bands, size in sizes.items()
            for k in range(size)
        }
        models = _sums_by_model(self.metric, views, census)

        def part_of(group: str | None, code: int | None) -> stored.WeightedReliabilityPart:
            distances = [
                stored.WeightedDistance(
                    bands=bands,
                    models=[
                        [stored_ratio(sums[code, (bands, k)]) for k in range(size)]
                        for sums in models
                    ],
                )
                for bands, size in sizes.items()
            ]
            return stored.WeightedReliabilityPart(group=group, distances=distances)

        return stored.HeldOutWeightedReliability(
            points=list(self._points(census, tenths)),
            **weighted_fields(census, claims, part_of, **fields),
        )

    def _upper_edges(self, request: Request) -> Floats:
        claims = claims_on(request, self.metric)
        return np.union1d(TENTHS[1:], [edge for claim in claims for edge in claim.bands or ()])

    def _points(self, census: Census, tenths: Ints) -> Iterator[stored.ReliabilityPoint]:
        bins, names = range(len(TENTHS) - 1), ("scores", "above")
        views = {(k, name): View((tenths == k) - 1, name) for k in bins for name in names}
        sums = sums_of(census.counted[self.metric, MODEL], views, census, by_group=False)
        for scores, excess in ([sums[None, (k, name)] for name in names] for k in bins):
            if is_shown(scores.units, scores.below):
                observed = abs(float(scores.above[0] + excess.above[0])) / scores.below
                yield stored.ReliabilityPoint(
                    predicted=round(scores.value, 3), observed=round(observed, 3)
                )


@dataclass(frozen=True)
class WeightedMacroF1Measure:
    """A right row counts for its class. A wrong one counts half for each of its two classes."""

    metric: MacroF1

    def count(self, rows: Scored) -> Parts:
        def tally(actions: Ints) -> Tally:
            wrong = np.flatnonzero(actions != rows.labels)
            right = np.append(actions == rows.labels, np.zeros(wrong.size))
            terms = {"above": right, "below": (1 + right) / 2}
            return tally_terms(rows, np.append(rows.labels, actions[wrong]), terms, again=wrong)

        models = range(1 + self.metric.compared)
        return {(self.metric, model): tally(rows.read("actions", model)) for model in models}

    def evidence(self, census: Census, **fields: Any) -> stored.HeldOutWeightedMacroF1:
        classes = np.arange(len(census.class_names))
        views = {k: View((classes == k) - 1) for k in classes.tolist()}
        models = _sums_by_model(self.metric, views, census)

        def part_of(group: str | None, code: int | None) -> stored.WeightedMacroF1Part:
            own = [_class_scores([sums[code, k] for k in views]) for sums in models]
            return stored.WeightedMacroF1Part(group=group, models=own)

        claims = claims_on(census.counted.request, self.metric)
        return stored.HeldOutWeightedMacroF1(**weighted_fields(census, claims, part_of, **fields))


def _sums_by_model(metric: Metric, views: dict[Any, View], census: Census) -> list[Parts]:
    by_group = any(c.is_by_group for c in claims_on(census.counted.request, metric))
    terms = (census.counted[metric, model] for model in range(1 + metric.compared))
    return [sums_of(each, views, census, by_group=by_group) for each in terms]


def _class_scores(classes: list[Sums]) -> stored.WeightedClassScores:
    seen = [each for each in classes if each.below > 0]
    observed = float(np.mean([each.value for each in seen])) if seen else None
    if observed and any(each.units < CROWD for each in seen):
        observed = round(observed, 3)  # More digits would tell that class's few weights.
    return stored.WeightedClassScores(observed=observed, classes=list(map(stored_ratio, classes)))
