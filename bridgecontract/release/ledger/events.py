"""What a ledger stores of a contract."""

from datetime import UTC, datetime
from itertools import islice

from bridgecontract.base.rounding import delta_of
from bridgecontract.evaluation.result import Evaluation, Verdict
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.shift import MeasuredShift, PopulationSet
from bridgecontract.records.ledger import MAX_BOUNDS, Added, Outcome, Trial
from bridgecontract.release.ledger import identity
from bridgecontract.reports.checked import Checked


def addition_of(contract: ContractRecord) -> Added:
    """The event that records a contract."""
    known_as = identity.identity_of(contract)
    now = datetime.now(UTC)
    evaluation = timeless = _evaluated(contract, now)
    # Evidence that has expired, or is not yet valid, has spent its delta all the same.
    if (contract.issued or now) > now or any(gap.code == "expired" for gap in evaluation.gaps):
        timeless = _evaluated(contract.replace(issued=None), datetime.min.replace(tzinfo=UTC))
    shift = contract.spans.shift and contract.spans.shift.evidence
    if isinstance(shift, MeasuredShift):
        shift = type(shift.declared)()
    trial = Trial(
        digest=identity.trial_digest(contract),
        delta=_delta(timeless.confidence),
        sets=list(dict.fromkeys(identity.sets_by_place(contract).values())),
        version=2,
        measured=identity.measured_digest(contract),
        series=(series := identity.series_digest(contract)),
        units=identity.units_of(contract) if series else None,
        shift=shift if isinstance(shift, PopulationSet) else None,
        bounds=_bounds(timeless),
    )
    return Added(
        contract=known_as,
        issued=contract.issued,
        outcome=outcome_of(Checked(evaluation)),
        trial=trial,
    )


def outcome_of(checked: Checked) -> Outcome:
    evaluation = checked.evaluation
    return Outcome(
        verdict=evaluation.verdict.value,
        passed=checked.passed,
        bound=evaluation.bound,
        confidence=evaluation.confidence,
        expires=evaluation.expires,
    )


def _evaluated(contract: ContractRecord, at: datetime) -> Evaluation:
    from bridgecontract.evaluation.evaluator import evaluate
    from bridgecontract.evaluation.standing import Circumstances

    return evaluate(contract, Circumstances(at))


def _delta(confidence: float | None) -> float:
    if confidence is None or confidence == 1:
        return 0.0
    return delta_of(confidence) if confidence else 1.0


def _bounds(evaluation: Evaluation) -> dict[str, float]:
    bounds = (
        (identity.claim_key(each.claim), each.bound * (-1 if each.claim.side == "lower" else 1))
        for each in evaluation.claims
        if each.verdict is Verdict.CERTIFIED and each.bound is not None and not each.vacuous
    )
    return dict(islice(bounds, MAX_BOUNDS))
