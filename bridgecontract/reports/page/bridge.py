"""The bridge of the weakest claim: which spans stand, which are gaps and which are bypassed."""

from dataclasses import dataclass
from typing import Literal

from bridgecontract.evaluation.mismatches import SHIFT
from bridgecontract.evaluation.result import ClaimResult, Evaluation, SpanState, Verdict
from bridgecontract.metrics.catalog import BEST_THRESHOLD, IDEALS
from bridgecontract.records.contract import ContractRecord

REFERENCE_PIER, DEPLOYMENT_PIER = 4, 5


@dataclass(frozen=True)
class Arch:
    span: SpanState
    status: str
    bypassed: bool

    @property
    def shape(self) -> Literal["solid", "outline", "gap"]:
        if self.status == "live":
            return "solid"
        return "outline" if self.status == "not-required" else "gap"


@dataclass(frozen=True)
class Bypass:
    """The direct measurement, from the model to a pier."""

    span: SpanState | None
    end: int
    stands: bool


@dataclass(frozen=True)
class Drawing:
    result: ClaimResult
    arches: tuple[Arch, ...]
    bypass: Bypass | None
    reach: int
    """The pier that the proof gets to. The model is at pier 0."""


def drawing_of(evaluation: Evaluation) -> Drawing:
    result = min(evaluation.claims, key=lambda each: each.verdict.strength)
    reach = (0, REFERENCE_PIER, DEPLOYMENT_PIER)[result.verdict.strength]
    bypass = _bypass(evaluation, result)
    passed_over = bypass.end if bypass and bypass.stands else 0
    arches = (
        Arch(span, _status(span, result), bypassed=position < passed_over)
        for position, span in enumerate(evaluation.spans[:DEPLOYMENT_PIER])
    )
    return Drawing(result, tuple(arches), bypass, reach)


def is_by_thresholds(contract: ContractRecord) -> bool:
    """Whether the spans take the thresholds on the model's score as its class."""
    estimation = contract.spans.estimation
    return estimation is not None and estimation.comparator == BEST_THRESHOLD


def _status(span: SpanState, result: ClaimResult) -> str:
    """A shift that serves other claims is still a gap for the one that it cannot carry."""
    stops_here = span.place == SHIFT and result.verdict is Verdict.REFERENCE_BOUNDED
    return "mismatched" if stops_here and span.status in ("live", "not-required") else span.status


def _bypass(evaluation: Evaluation, result: ClaimResult) -> Bypass | None:
    contract, claim = evaluation.contract, result.claim
    measurements = list(zip(evaluation.spans[DEPLOYMENT_PIER:], contract.measurements, strict=True))
    fitting = [
        (state, measurement.scope.population == contract.decision.deployment)
        for state, measurement in measurements
        if measurement.topic == claim.topic
        and (result.route is None or (result.route == "direct" and state.place in result.places))
    ]
    if fitting:
        state, in_deployment = fitting[0]
        end = DEPLOYMENT_PIER if in_deployment else REFERENCE_PIER
        return Bypass(state, end, stands=result.route is not None)
    only_rows_can_do = result.route is None and claim.comparator not in IDEALS
    all_missing = all(span.status == "missing" for span in evaluation.spans[:REFERENCE_PIER])
    return Bypass(None, REFERENCE_PIER, False) if only_rows_can_do and not all_missing else None
