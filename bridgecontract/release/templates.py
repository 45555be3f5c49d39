"""Contracts to start from."""

from datetime import datetime, timedelta

from bridgecontract.base.version import WRITTEN_BY
from bridgecontract.metrics.catalog import BAYES
from bridgecontract.metrics.targets import ErrorRate
from bridgecontract.records import spans
from bridgecontract.records.claims import Claim
from bridgecontract.records.classes import LinearClass
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.decision import Decision, Subject, Threshold
from bridgecontract.records.evidence.base import Stated
from bridgecontract.records.evidence.calibration import ClassicalBridge
from bridgecontract.records.evidence.deviation import LinearClassDeviation
from bridgecontract.records.fields import Assumption, Confidence, Expiry, Scope, Unit


def blank(now: datetime) -> ContractRecord:
    """One claim and no evidence, which is Open."""
    return ContractRecord(
        subject=Subject("my-model"),
        issued=now,
        written_by=WRITTEN_BY,
        decision=Decision(target=ErrorRate()),
        claims=[Claim("risk")],
    )


def example(now: datetime) -> ContractRecord:
    """A made-up linear classifier, Certified through the five spans alone, for a year."""
    hinge, scope, certain = Unit("hinge"), Scope("last year's orders"), Confidence("deterministic")
    expiry, owner = Expiry(now + timedelta(days=365)), "model-risk"
    optimization = spans.OptimizationSpan(
        quantity="objective-gap",
        unit=Unit("hinge", reduction="sum", n=1_000_000),
        scope=scope,
        evidence=Stated(500.0, source="Example value. Cite your solver's duality gap."),
        confidence=certain,
        expiry=expiry,
        owner=owner,
    )
    estimation = spans.EstimationSpan(
        quantity="uniform-deviation",
        unit=hinge,
        scope=scope,
        evidence=LinearClassDeviation(n=1_000_000),
        confidence=Confidence(delta=0.05),
        expiry=expiry,
        owner=owner,
    )
    calibration = spans.CalibrationSpan(
        unit=hinge,
        comparator=BAYES,
        scope=scope,
        evidence=ClassicalBridge(),
        confidence=certain,
        expiry=expiry,
        owner=owner,
    )
    approximation = spans.ApproximationSpan(
        unit=hinge,
        scope=scope,
        assumptions=[Assumption("No rule of any kind has a much lower hinge loss than the class.")],
        evidence=Stated(0.01, source="Example value. Cite the case for your own."),
        confidence=certain,
        expiry=expiry,
        owner=owner,
    )
    shift = spans.ShiftSpan(
        quantity="shift-term",
        unit=Unit("target"),
        comparator=BAYES,
        scope=Scope("next year's orders"),
        assumptions=[Assumption("Next year's orders come through the same channels.")],
        evidence=Stated(0.01, source="Example value. Cite your study of drift."),
        confidence=certain,
        expiry=expiry,
        owner=owner,
    )
    return ContractRecord(
        subject=Subject("example-order-screen", version="1"),
        issued=now,
        written_by=WRITTEN_BY,
        decision=Decision(
            target=ErrorRate(),
            action=Threshold(0.0),
            model_class=LinearClass(weight_norm=2, input_norm=2),
            reference=scope.population,
            deployment=shift.scope.population,
        ),
        claims=[Claim("regret", comparator=BAYES, at_most=0.1)],
        spans=spans.Spans(
            optimization=optimization,
            estimation=estimation,
            calibration=calibration,
            approximation=approximation,
            shift=shift,
        ),
    )
