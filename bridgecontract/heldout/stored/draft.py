"""A contract in the making: its claims, its budget of delta, and the fields its spans share."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import TypedDict

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.files import file_digest
from bridgecontract.base.record import as_utc
from bridgecontract.base.rounding import add_deltas, delta_of, round_down, split_delta
from bridgecontract.base.version import WRITTEN_BY
from bridgecontract.evaluation.limits import require_breakable
from bridgecontract.heldout.headline import claims_of
from bridgecontract.heldout.measures.anytime import require_anytime
from bridgecontract.metrics.catalog import IDEALS
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.decision import Decision, Subject
from bridgecontract.records.evidence.base import Evidence
from bridgecontract.records.evidence.shift import LikelihoodRatio, MeasuredShift, Mixture, Shift
from bridgecontract.records.fields import (
    UNASSIGNED,
    Assumption,
    Confidence,
    Expiry,
    Scope,
    Trigger,
    Unit,
)
from bridgecontract.records.keywords import Options
from bridgecontract.records.spans import Measurement, ShiftSpan, Spans
from bridgecontract.rules.populations import shares_of

DEFAULT_VALIDITY = timedelta(days=365)
SHIFT_PARTS = 10
"""One part in this many of delta pays for the size of a measured shift."""


class SharedFields(TypedDict):
    """The five fields of a span that follow from the release and the rule."""

    scope: Scope
    assumptions: tuple[Assumption, ...]
    confidence: Confidence
    expiry: Expiry
    owner: str


class Draft:
    """The claims and the split of delta are fixed here, before any loss is looked at."""

    def __init__(
        self,
        decision: Decision,
        options: Options,
        *,
        comparator: str | None = None,
        groups: Mapping[str | None, Sequence[str]] | None = None,
        selected: bool = False,
        measured: MeasuredShift | None = None,
    ) -> None:
        """`selected` says that these rows also choose the model among candidates."""
        self.decision, self.options, self._selected = decision, options, selected
        self.claims = claims_of(decision.target, options, comparator, groups or {})
        for claim in self.claims:
            lack = claim.topic.metric.unfit_for(decision)
            require(lack is None, f"{claim.metric} {lack}")
            require_breakable(claim, decision)
        self.shift, self._measured = _checked_shift(decision, options, measured), measured
        self.issued = as_utc(options.get("issued") or datetime.now(UTC).replace(microsecond=0))
        self._expires = _expiry_time(self.issued, options.get("valid_for", DEFAULT_VALIDITY))
        confidence = options.get("confidence")
        self._whole_delta = delta_of(0.95 if confidence is None else confidence)
        self._shift_delta = split_delta(self._whole_delta, SHIFT_PARTS)
        if measured:
            self._whole_delta = round_down(self._whole_delta - self._shift_delta, 12)
        self.delta = split_delta(self._whole_delta, self._shares())
        """What one measurement may spend."""
        self.span_routes = 1
        """The routes to an ideal comparator, which share one measurement's delta."""

    @property
    def rests_on_spans(self) -> bool:
        """Whether a claim needs the first four spans."""
        return any(claim.comparator in IDEALS for claim in self.claims)

    @property
    def span_delta(self) -> float:
        """What the first four spans may spend together: all of delta if no claim rests on them."""
        if not self.rests_on_spans:
            return self._whole_delta
        return split_delta(self.delta, self.span_routes)

    @property
    def sampled_population(self) -> str:
        """The population that the held-out rows were drawn from."""
        deployed = self.options.get("holdout_from") == "deployment"
        return self.decision.deployment if deployed else self.decision.reference

    def fields(
        self,
        evidence: Evidence,
        *,
        delta: float | None = None,
        population: str | None = None,
        extra: Sequence[Assumption] = (),
    ) -> SharedFields:
        """For evidence on the reference population, by default. No delta means deterministic."""
        decision = self.decision
        population = population or decision.reference
        deployed = population == decision.deployment
        triggers: tuple[Trigger, ...] = ("model-changed", "data-changed")
        return SharedFields(
            scope=Scope(
                population,
                model_class=decision.model_class.name if decision.model_class else None,
                sampling_unit=decision.sampling_unit,
            ),
            assumptions=(*map(Assumption, evidence.assumed()), *extra),
            confidence=Confidence("deterministic") if delta is None else Confidence(delta=delta),
            expiry=Expiry(self._expires) if deployed else Expiry(self._expires, triggers=triggers),
            owner=self.options.get("owner") or UNASSIGNED,
        )

    def contract(
        self,
        *,
        measurements: Sequence[Measurement] = (),
        spans: Spans | None = None,
        name: str = "model",
        digest: str | None = None,
        reference_counts: Mapping[str, int] | None = None,
    ) -> ContractRecord:
        """Add the declared shift and finish. The options' name and model file take precedence."""
        options, model_file = self.options, self.options.get("model_file")
        rival_file = options.get("comparator_file")
        if "stopping" in options:
            require_anytime(measurements, is_direct=not (self._selected or self.rests_on_spans))
        subject = Subject(
            options.get("name") or name,
            version=options.get("version"),
            digest=digest if model_file is None else file_digest(model_file),
        )
        return ContractRecord(
            subject=subject,
            comparator_digest=None if rival_file is None else file_digest(rival_file),
            issued=self.issued,
            written_by=WRITTEN_BY,
            decision=self.decision,
            claims=self.claims,
            testing=options.get("testing") or "together",
            spans=(spans or Spans()).replace(shift=self._shift_span(reference_counts)),
            measurements=measurements,
        )

    def _shift_span(self, reference_counts: Mapping[str, int] | None) -> ShiftSpan | None:
        shift, delta = self.shift, None
        if shift is None:
            return None
        if self.rests_on_spans and isinstance(shift, Mixture):
            shift = shift.replace(reference_counts=shift.reference_counts or reference_counts)
            delta = self.delta
        evidence: Shift | MeasuredShift = shift
        if self._measured:
            evidence = self._measured.replace(declared=shift)
            delta = add_deltas([self._shift_delta, delta or 0.0])
        fields = self.fields(evidence, delta=delta, population=self.decision.deployment)
        unit = Unit(self.decision.target.loss)
        return ShiftSpan(quantity="population-set", unit=unit, evidence=evidence, **fields)

    def _shares(self) -> int:
        """The number of events that must all hold. All single-group claims on a metric are one."""
        direct = {
            claim.statement if claim.group is None else (claim.topic, claim.view, claim.side)
            for claim in self.claims
            if claim.comparator not in IDEALS
        }
        # A bound without rows is shifted with the help of the reference risk and shares.
        leans_on_risk = isinstance(self.shift, LikelihoodRatio | Mixture)
        spans = self.rests_on_spans * (1 + leans_on_risk + isinstance(self.shift, Mixture))
        if self.options.get("testing") == "all-must-pass":
            # Rows that choose the model also choose which of its claims is the false one.
            return max(1, spans + (self._selected and bool(direct)))
        return len(direct) + spans


def _checked_shift(decision: Decision, options: Options, measured: object) -> Shift | None:
    shift, source = options.get("shift"), options.get("holdout_from", "reference")
    require(
        source == "reference" or (source == "deployment" and shift is None),
        'holdout_from is "reference", or "deployment" with no shift=',
    )
    if isinstance(shift, Mixture) and (shift.has_size or not measured):
        shares_of(shift, decision)
    return shift


def _expiry_time(issued: datetime, valid_for: object) -> datetime:
    try:
        duration = timedelta(days=valid_for) if isinstance(valid_for, int | float) else valid_for
        if isinstance(duration, timedelta) and duration > timedelta(0):
            return issued + duration
    except (OverflowError, ValueError):
        pass
    raise InputError(
        f"valid_for must be a positive number of days or a timedelta, got {valid_for!r}"
    )
