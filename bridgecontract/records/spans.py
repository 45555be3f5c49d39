"""The five spans and the measurement: nine fields each, and the evidence that each accepts."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field

from bridgecontract.base.record import AnyCase, Many, Record, Text, short_for, tagged_by
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, MetricName
from bridgecontract.records.claims import Comparator
from bridgecontract.records.evidence.anytime import AnytimeMean
from bridgecontract.records.evidence.approximation import (
    BayesRegret,
    DeclaredApproximation,
    RepeatedInputs,
)
from bridgecontract.records.evidence.base import Evidence, Stated, Unknown
from bridgecontract.records.evidence.calibration import CalibrationRule
from bridgecontract.records.evidence.candidates import (
    CandidateRegret,
    MeasuredPsi,
    PenalizedSelection,
    SelectionGap,
)
from bridgecontract.records.evidence.confusion import HeldOutConfusion, HeldOutWeightedMeans
from bridgecontract.records.evidence.convergence import Convergence, StoppingTest
from bridgecontract.records.evidence.deviation import DeviationRule
from bridgecontract.records.evidence.excess import (
    ClassGap,
    CurvatureExcess,
    FloorExcess,
    ParabolaExcess,
)
from bridgecontract.records.evidence.gap import DualityGap
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.judge import HeldOutJudged
from bridgecontract.records.evidence.kmeans import CodebookDeviation, CodebookExcess, InertiaFloor
from bridgecontract.records.evidence.paired import HeldOutAnswers, HeldOutSquares
from bridgecontract.records.evidence.shift import MeasuredShift, Shift
from bridgecontract.records.evidence.statistics import (
    HeldOutAuc,
    HeldOutKs,
    HeldOutMacroF1,
    HeldOutReliability,
)
from bridgecontract.records.evidence.thresholds import SameLoss, ThresholdGap, ThresholdRegret
from bridgecontract.records.evidence.unlabeled import HeldOutRange
from bridgecontract.records.evidence.weighted import (
    HeldOutWeightedAuc,
    HeldOutWeightedKs,
    HeldOutWeightedMacroF1,
    HeldOutWeightedReliability,
)
from bridgecontract.records.fields import Assumption, Confidence, Expiry, Scope, Unit
from bridgecontract.records.topic import Details, Topic

# One rule to a line, so that adding one is a one-line change.
# fmt: off
OptimizationEvidence = (
    Unknown
    | Stated
    | DualityGap
    | Convergence
    | StoppingTest
    | InertiaFloor
    | SelectionGap
    | ClassGap
    | ThresholdGap
)
EstimationEvidence = (
    Unknown
    | Stated
    | DeviationRule
    | CodebookDeviation
    | CandidateRegret
    | PenalizedSelection
    | CurvatureExcess
    | ParabolaExcess
    | FloorExcess
    | ThresholdRegret
)
CalibrationEvidence = (
    Unknown
    | Stated
    | CalibrationRule
    | MeasuredPsi
    | SameLoss
)
ApproximationEvidence = (
    Unknown
    | Stated
    | DeclaredApproximation
    | BayesRegret
)
ShiftEvidence = (
    Unknown
    | Stated
    | Shift
    | MeasuredShift
)
MeasurementEvidence = (
    Unknown
    | Stated
    | HeldOutMean
    | HeldOutRange
    | AnytimeMean
    | HeldOutJudged
    | HeldOutConfusion
    | HeldOutWeightedMeans
    | HeldOutSquares
    | HeldOutAnswers
    | HeldOutAuc
    | HeldOutKs
    | HeldOutReliability
    | HeldOutMacroF1
    | HeldOutWeightedAuc
    | HeldOutWeightedKs
    | HeldOutWeightedReliability
    | HeldOutWeightedMacroF1
    | CandidateRegret
    | CodebookExcess
    | RepeatedInputs
    | BayesRegret
    | ThresholdRegret
)
# fmt: on

BY_RULE = Field(discriminator="rule", description="The rule, with the inputs of its bound.")
ANY_CASE_RULE = tagged_by("rule")
QUANTITY = Field(description="What the evidence bounds. Only matching quantities compose.")
COMPARATOR = Field(
    description='"best-in-class", "best-threshold", "bayes", a frozen model, or null.'
)

OptimizationQuantity = Literal[
    "objective-gap",
    "penalized-objective-gap",
    "stationarity",
    "distance",
    "online-regret",
    "constraint-violation",
]


class Span(Record):
    """One piece of evidence, with everything needed to tell what it may be joined to."""

    writes_nulls = True

    quantity: str
    unit: Annotated[Unit, short_for("loss")] = Field(description="What its numbers are in.")
    comparator: Annotated[Comparator | None, COMPARATOR] = None
    scope: Annotated[Scope, short_for("population")] = Field(description="Where it holds.")
    assumptions: Many[Annotated[Assumption, short_for("text")]] = Field(
        default=(), max_length=1000, description="Clauses besides those that the rule brings."
    )
    evidence: Evidence
    confidence: Annotated[Confidence, short_for("form")] = Field(description="How surely it holds.")
    expiry: Annotated[Expiry, short_for("at")] = Field(description="When it stops counting.")
    owner: Text = Field(description="Who answers for it.")

    @property
    def topic(self) -> Topic:
        return Topic(self.quantity, self.comparator)


class OptimizationSpan(Span):
    """From the returned model to its gap on the training objective."""

    quantity: Annotated[OptimizationQuantity, AnyCase, QUANTITY]
    comparator: Annotated[Comparator | None, COMPARATOR] = BEST_IN_CLASS
    evidence: Annotated[OptimizationEvidence, BY_RULE, ANY_CASE_RULE]


class EstimationSpan(Span):
    """From that gap to the excess loss within the class, on the reference population."""

    quantity: Annotated[
        Literal["uniform-deviation", "excess-risk", "oracle-bound", "model-deviation"],
        AnyCase,
        QUANTITY,
    ]
    comparator: Annotated[Comparator | None, COMPARATOR] = BEST_IN_CLASS
    evidence: Annotated[EstimationEvidence, BY_RULE, ANY_CASE_RULE]


class CalibrationSpan(Span):
    """From excess in the surrogate loss, which the unit names, to excess in the target loss."""

    quantity: Annotated[Literal["calibration-map"], AnyCase, QUANTITY] = "calibration-map"
    comparator: Annotated[Comparator, COMPARATOR]
    evidence: Annotated[CalibrationEvidence, BY_RULE, ANY_CASE_RULE]


class ApproximationSpan(Span):
    """From excess within the class to excess against a comparator outside it."""

    quantity: Annotated[Literal["approximation-error"], AnyCase, QUANTITY] = "approximation-error"
    comparator: Annotated[Comparator, COMPARATOR] = BAYES
    evidence: Annotated[ApproximationEvidence, BY_RULE, ANY_CASE_RULE]


class ShiftSpan(Span):
    """From the reference population to deployment: a declared set, or a stated term to add."""

    quantity: Annotated[Literal["population-set", "shift-term"], AnyCase, QUANTITY]
    evidence: Annotated[ShiftEvidence, BY_RULE, ANY_CASE_RULE]

    @classmethod
    def declaring(cls, shift: Shift, deployment: str, until: datetime | None, owner: str) -> Self:
        """The span that declares the deployment population to lie in a set."""
        return cls(
            quantity="population-set",
            unit=Unit("target"),
            scope=Scope(deployment),
            evidence=shift,
            confidence=Confidence("deterministic"),
            expiry=Expiry(until),
            owner=owner,
        )


class Measurement(Span):
    """Held-out evidence about a metric itself. It stands in for the first four spans."""

    quantity: Annotated[MetricName, QUANTITY]
    evidence: Annotated[MeasurementEvidence, BY_RULE, ANY_CASE_RULE]
    details: Details | None = Field(default=None, description="As in the claims that it serves.")

    omits = ("details",)

    @property
    def topic(self) -> Topic:
        return Topic.of(self.quantity, self.comparator, **dict(self.details or ()))


class Spans(Record):
    """The bridge. A span that is absent or null is unknown."""

    writes_nulls = True

    optimization: OptimizationSpan | None = Field(default=None, description="ε_opt")
    estimation: EstimationSpan | None = Field(default=None, description="ε_est")
    calibration: CalibrationSpan | None = Field(default=None, description="Ψ")
    approximation: ApproximationSpan | None = Field(default=None, description="ε_app")
    shift: ShiftSpan | None = Field(default=None, description="ε_shift")
