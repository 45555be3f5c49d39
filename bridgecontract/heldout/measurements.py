"""From a source of rows to the measurements that a contract's claims need."""

from collections import Counter
from collections.abc import Sequence
from functools import singledispatch
from typing import Any, Protocol

from bridgecontract.heldout import counting
from bridgecontract.heldout.census import Census, CensusTaker
from bridgecontract.heldout.confusion import ConfusionMeasure
from bridgecontract.heldout.draft import Draft
from bridgecontract.heldout.fingerprints import Fingerprints
from bridgecontract.heldout.guards.chance import ComparatorGuard
from bridgecontract.heldout.guards.clusters import cluster_clauses
from bridgecontract.heldout.guards.ids import IdGuard
from bridgecontract.heldout.guards.threshold import ThresholdGuard
from bridgecontract.heldout.guards.ties import TieGuard
from bridgecontract.heldout.guards.training import require_separate
from bridgecontract.heldout.macro_f1 import MacroF1Measure
from bridgecontract.heldout.means import MeanMeasure
from bridgecontract.heldout.ranking import RankingMeasure
from bridgecontract.heldout.reliability import ReliabilityMeasure
from bridgecontract.heldout.request import Request
from bridgecontract.heldout.source import Source
from bridgecontract.metrics.confusion import BalancedAccuracy, Quotient
from bridgecontract.metrics.metric import Mean, Metric
from bridgecontract.metrics.statistics import MacroF1, RankingMetric, Reliability
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.held_out import (
    DISJOINT_IDS,
    FILE_IS_THE_MODEL,
    NOT_THE_TRAINING_TABLE,
)
from bridgecontract.records.fields import Assumption, Unit
from bridgecontract.records.spans import Measurement, MeasurementEvidence


class Measure(counting.Counter, Protocol):
    """How one kind of metric is counted, and what is stored of it."""

    def evidence(self, census: Census, **fields: Any) -> MeasurementEvidence:
        """`fields` are those that `HeldOut.measurements` gives to all evidence."""


@singledispatch
def measure_of(metric: Metric) -> Measure:
    raise NotImplementedError(f"nothing measures {metric}")


measure_of.register(Mean, MeanMeasure)
measure_of.register(Quotient | BalancedAccuracy, ConfusionMeasure)
measure_of.register(RankingMetric, RankingMeasure)
measure_of.register(Reliability, ReliabilityMeasure)
measure_of.register(MacroF1, MacroF1Measure)


class HeldOut:
    """The held-out rows, read once and found fit for use."""

    def __init__(
        self,
        source: Source,
        request: Request,
        *,
        also: Sequence[counting.Counter] = (),
        is_frame: bool = False,
        outputs_digest: str | None = None,
        selected: bool = False,
    ) -> None:
        """`also` counts whatever else the caller needs from the same pass."""
        self._source, self._request, self._also = source, request, also
        self._prints, self._outputs_digest = Fingerprints(of_content=is_frame), outputs_digest
        self._measures = {
            topic: measure_of(topic.metric)
            for topic in dict.fromkeys(claim.topic for claim in request.claims)
            if not topic.is_ideal
        }
        counting.locating(source, request, self._read)
        self.draft = Draft(
            self.census.decision,
            request.options,
            comparator=request.comparator,
            groups=self.census.groups,
            selected=selected,
        )

    def _read(self) -> None:
        request, guards = self._request, (TieGuard(), ThresholdGuard(), ComparatorGuard())
        ids, prints = IdGuard(), self._prints
        counters: tuple[Any, ...] = (
            CensusTaker(),
            ids,
            prints,
            *guards,
            *self._measures.values(),
            *self._also,
        )
        self.census = census = Census(counting.count(self._source, request, counters))
        found = ids.found(census.counted)
        self.clauses = [*found.clauses, *cluster_clauses(census)]
        """What the evidence checks or assumes about these rows, besides its rule's own clauses."""
        if "model_file" in request.options:
            self.clauses.append(Assumption(FILE_IS_THE_MODEL))
        for guard in guards:
            guard.check(census.counted)
        self.rows = prints.record(census, found, self._source.digest()).replace(
            outputs_digest=self._outputs_digest
        )

    def require_unseen(self, inputs: Any, train_inputs: Any) -> None:
        """Refuse rows that the model was fitted on, and list that as checked if it could show."""
        by_ids = any(clause.text == DISJOINT_IDS for clause in self.clauses)
        if require_separate(inputs, train_inputs, by_content=not by_ids):
            self.clauses.insert(0, Assumption(NOT_THE_TRAINING_TABLE, status="checked"))

    def measurements(self, *, selected_from: int | None = None) -> list[Measurement]:
        """One for each topic that a claim takes from these rows."""
        draft, measurements = self.draft, []
        declared = set(self._request.declared_groups)
        for topic, measure in self._measures.items():
            singles = {(c.group, c.side) for c in draft.claims if c.group and c.topic == topic}
            evidence = measure.evidence(
                self.census,
                method=draft.options.get("method") or "gaffke",
                group_claims=max(Counter(side for _, side in singles).values(), default=None),
                groups_from_rows=any(
                    {*(self.census.groups if c.across else c.groups)} - declared
                    for c in draft.claims
                )
                or None,
                selected_from=selected_from,
                rows=self.rows,
            )
            shared = draft.fields(
                evidence, delta=draft.delta, population=draft.sampled_population, extra=self.clauses
            )
            measurements.append(
                Measurement(
                    quantity=topic.name,
                    unit=Unit(topic.unit(draft.decision)),
                    comparator=topic.comparator,
                    details=topic.details,
                    evidence=evidence,
                    **shared,
                )
            )
        return measurements

    def contract(self) -> ContractRecord:
        """For rows that are all there is."""
        return self.draft.contract(measurements=self.measurements())
