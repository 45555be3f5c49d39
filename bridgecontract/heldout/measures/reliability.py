"""Measuring the calibration error and the bias of the mean prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.bounds.ranking.scores import Ranking
from bridgecontract.bounds.reliability.bins import TENTHS, Bins, binned, heights_of
from bridgecontract.bounds.reliability.error import band_sizes, bias, calibration_error
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.measures.by_group import claims_on, stored_fields
from bridgecontract.heldout.measures.sorted_scores import (
    count_scores,
    ranked_parts,
    score_precision,
)
from bridgecontract.heldout.scored import Scored
from bridgecontract.metrics.statistics import CalibrationError, Reliability
from bridgecontract.records.claims import Claim
from bridgecontract.records.evidence import statistics as stored

_FINE_EDGES = (0, 0.01, 0.03, *(tenth / 10 for tenth in range(1, 10)), 0.97, 0.99, 1)
"""For the bias, whose bound gains from narrow bins where a rare class has most of its scores."""


@dataclass(frozen=True)
class ReliabilityMeasure:
    """Counts of the probabilities in bins, on all rows and in each claimed group."""

    metric: Reliability

    def count(self, rows: Scored) -> Parts:
        return count_scores(rows)

    def evidence(self, census: Census, **fields: Any) -> stored.HeldOutReliability:
        parts, precision = ranked_parts(census), score_precision(census)
        claims = claims_on(census.counted.request, self.metric)
        declared = [edge for claim in claims for edge in claim.bands or ()]
        is_error = isinstance(self.metric, CalibrationError)
        edges = TENTHS if is_error else np.union1d(_FINE_EDGES, declared)

        def part_of(group: str | None) -> stored.Part | None:
            if group not in parts:
                return None
            rankings = (
                parts[group].ranking("probabilities", k) for k in range(1 + self.metric.compared)
            )
            models = [self._model(each, edges, precision or 0.0, claims) for each in rankings]
            return stored.ReliabilityPart(group=group, models=models)

        fields = stored_fields(census, claims, part_of, **fields)
        return stored.HeldOutReliability(edges=edges.tolist(), precision=precision, **fields)

    def _model(
        self, ranking: Ranking, edges: Floats, precision: float, claims: Sequence[Claim]
    ) -> stored.BinnedModel:
        bins = binned(ranking, edges, precision=precision)
        negatives, positives = (
            stored.BinnedClass(counts=counts.tolist(), heights=heights.tolist())
            for counts, heights in zip(bins.counts.T, heights_of(bins).T, strict=True)
        )
        return stored.BinnedModel(
            negatives=negatives,
            positives=positives,
            unplaced=bins.unplaced or None,
            observed=list(self._estimates(binned(ranking, edges) if precision else bins, claims)),
        )

    def _estimates(self, bins: Bins, claims: Sequence[Claim]) -> Iterator[stored.Distance]:
        """None where a band has so few rows that it would give their scores away."""
        for bands in dict.fromkeys(claim.bands for claim in claims):
            if min(band_sizes(bins, bands or ())) >= CROWD:
                is_error = isinstance(self.metric, CalibrationError)
                value = calibration_error(bins) if is_error else bias(bins, bands or ())
                yield stored.Distance(bands=bands, value=min(1.0, value))
