"""From a source of rows to the measurements that a contract's claims need."""

from collections import Counter
from typing import Any

from bridgecontract.heldout import counting
from bridgecontract.heldout.by_attribute import ByAttribute
from bridgecontract.heldout.census import Census, CensusTaker
from bridgecontract.heldout.combinations import require_combinable
from bridgecontract.heldout.guards.chance import ComparatorGuard
from bridgecontract.heldout.guards.clusters import cluster_clauses
from bridgecontract.heldout.guards.ids import IdGuard
from bridgecontract.heldout.guards.nesting import require_hidden
from bridgecontract.heldout.guards.threshold import ThresholdGuard
from bridgecontract.heldout.guards.ties import TieGuard
from bridgecontract.heldout.guards.training import require_separate
from bridgecontract.heldout.headline import claims_of, require_compared
from bridgecontract.heldout.labels.worst_case import require_searchable
from bridgecontract.heldout.measures.by_group import weights_cancel
from bridgecontract.heldout.measures.choice import measure_of
from bridgecontract.heldout.measures.ideal_comparators import Ideals
from bridgecontract.heldout.request import Request
from bridgecontract.heldout.shift.deployment import DeploymentRows
from bridgecontract.heldout.source import Source
from bridgecontract.heldout.stored.draft import Draft
from bridgecontract.heldout.stored.fingerprints import Fingerprints
from bridgecontract.metrics.confusion import BalancedAccuracy
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.held_out import (
    ALL_GROUPS,
    DISJOINT_IDS,
    FILE_IS_THE_MODEL,
    INVERSE_CHANCES,
    NOT_THE_TRAINING_TABLE,
)
from bridgecontract.records.evidence.statistics import ALL_CLASSES
from bridgecontract.records.evidence.weighted import SAMPLED_BY_CLASS
from bridgecontract.records.fields import Assumption, Unit
from bridgecontract.records.spans import Measurement
from bridgecontract.records.topic import Topic


class HeldOut:
    """The held-out rows, read once and found fit for use."""

    def __init__(
        self,
        source: Source,
        request: Request,
        *,
        is_frame: bool = False,
        outputs_digest: str | None = None,
        selected: bool = False,
        has_inputs: bool = False,
    ) -> None:
        require_combinable(request)
        self._source, self._request = source, request
        self._prints, self._outputs_digest = Fingerprints(of_content=is_frame), outputs_digest
        # Which groups there are is not known yet, and makes no difference to the topics.
        groups: dict[str | None, list[str]] = {name: ["any"] for name in request.grouping.several}
        claims = claims_of(request.target, request.options, request.comparator, groups)
        require_compared(claims, request.comparator)
        self._measures = {
            topic: measure_of(topic.metric, request.options)
            for topic in dict.fromkeys(claim.topic for claim in claims)
            if not topic.is_ideal
        }
        self._deployment = DeploymentRows.of(request, selected=selected)
        if "missing_labels" in request.options:
            require_searchable(request)
        self.ideals = Ideals(request, has_inputs=has_inputs)
        counting.locating(source, request, self._read)
        self.draft = Draft(
            self.census.decision,
            request.options,
            comparator=request.comparator,
            groups={name: census.groups for name, census in self._censuses.items()},
            selected=selected,
            measured=self._deployment.evidence(self.census) if self._deployment else None,
        )

    def _counters(self, attribute: str | None) -> list[counting.RowCounter]:
        """For the rows as one of several attributes splits them, or as none does."""
        measures = (m for topic, m in self._measures.items() if self._split(topic) == attribute)
        return [CensusTaker(), *dict.fromkeys(measures)]

    def _split(self, topic: Topic) -> str | None:
        return topic.attribute if self._request.grouping.several else None

    def _read(self) -> None:
        request, guards = self._request, (TieGuard(), ThresholdGuard(), ComparatorGuard())
        ids, prints = IdGuard(), self._prints
        splits = [
            ByAttribute(own, self._counters(own.attribute)) for own in request.by_attribute.values()
        ]
        counters: tuple[Any, ...] = (
            *self._counters(None),
            ids,
            prints,
            *guards,
            *splits,
            *self.ideals.counters,
            *filter(None, [self._deployment]),
        )
        self.census = census = Census(counting.count(self._source, request, counters))
        self._censuses = {None: census} | {
            each.request.attribute: Census(each.within(census.counted)) for each in splits
        }
        found = ids.found(census.counted)
        of_clusters, *_ = [cluster_clauses(each) for each in self._censuses.values()]
        self.clauses = [*found.clauses, *of_clusters]
        """What the evidence checks or assumes about these rows, besides its rule's own clauses."""
        if cap := request.options.get("max_weight"):
            self.clauses.append(
                Assumption(f"{INVERSE_CHANCES} None could exceed {float(cap):.15g}.")
            )
        if "model_file" in request.options:
            self.clauses.append(Assumption(FILE_IS_THE_MODEL))
        for guard in guards:
            guard.check(census.counted)
        stored = dict.fromkeys(filter(None, map(self._split, self._measures)))
        require_hidden(
            {name: self._censuses[name] for name in stored},
            lambda crossings: counting.count(self._source, request, [crossings]),
        )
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
        return [self._measurement(topic, selected_from) for topic in self._measures]

    def _measurement(self, topic: Topic, selected_from: int | None) -> Measurement:
        draft, census = self.draft, self._censuses[self._split(topic)]
        request = census.counted.request
        claims = list(filter(request.is_split_for, draft.claims))
        singles = {(c.group, c.side) for c in claims if c.group and c.topic == topic}
        claimed = {group for c in claims for group in (census.groups if c.across else c.groups)}
        evidence = self._measures[topic].evidence(
            census,
            method=draft.options.get("method") or "gaffke",
            group_claims=max(Counter(side for _, side in singles).values(), default=None),
            groups_from_rows=bool(claimed - set(request.declared_groups)) or None,
            selected_from=selected_from,
            rows=self.rows,
        )
        is_across = any(claim.across and claim.topic == topic for claim in claims)
        clauses = [*self.clauses, *[Assumption(ALL_GROUPS)] * is_across]
        if isinstance(topic.metric, BalancedAccuracy):
            clauses.append(Assumption(ALL_CLASSES))
        if weights_cancel(topic.metric, draft.options):
            clauses.append(Assumption(SAMPLED_BY_CLASS))
        return Measurement(
            quantity=topic.name,
            unit=Unit(topic.unit(draft.decision)),
            comparator=topic.comparator,
            details=topic.details,
            evidence=evidence,
            **draft.fields(
                evidence, delta=draft.delta, population=draft.sampled_population, extra=clauses
            ),
        )

    def contract(self) -> ContractRecord:
        """For rows that are all there is."""
        found = self.ideals.measure(self.census, self.draft, self.rows, self.clauses)
        return self.draft.contract(
            measurements=[*self.measurements(), *found.measurements],
            spans=found.spans,
            reference_counts=self.census.reference_counts(),
        )
