"""The first four spans of a contract, from a fitted scikit-learn estimator and its rows."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from scipy.special import expit

from bridgecontract.base.errors import UnsupportedModelError
from bridgecontract.base.rounding import round_down, round_up
from bridgecontract.bounds.excess.rules import share_of
from bridgecontract.bounds.mean.sample import Method
from bridgecontract.fitted.challenge import approximation_floor, challenger_scores
from bridgecontract.fitted.estimators.gap import optimization_gap
from bridgecontract.fitted.estimators.member import OWN_PREDICTIONS, LinearMember, read_member
from bridgecontract.fitted.estimators.span import optimization_span
from bridgecontract.fitted.estimators.unwrap import Unwrapped, unwrap
from bridgecontract.fitted.excess import ExcessRisk, member_excess
from bridgecontract.heldout.stored.draft import Draft, SharedFields
from bridgecontract.heldout.stored.privacy import as_record
from bridgecontract.metrics.catalog import BAYES
from bridgecontract.metrics.targets import SquaredError
from bridgecontract.records.classes import LinearClass
from bridgecontract.records.decision import Threshold
from bridgecontract.records.evidence.approximation import NEAR_BAYES, DeclaredApproximation
from bridgecontract.records.evidence.base import Evidence, Unknown
from bridgecontract.records.evidence.calibration import ClassicalBridge
from bridgecontract.records.evidence.excess import (
    ClassGap,
    CurvatureExcess,
    FloorExcess,
    MeasuredIn,
)
from bridgecontract.records.fields import Assumption, Unit
from bridgecontract.records.spans import (
    ApproximationSpan,
    CalibrationSpan,
    EstimationSpan,
    OptimizationSpan,
    Spans,
)
from bridgecontract.rules.bridges import classical_curve
from bridgecontract.rules.excess import label_range_of, unit_loss

DECLARE_CLASS = (
    "Declare the class before fitting, and pass it as "
    "model_class=LinearClass(weight_norm=..., input_norm=...)."
)
DECLARE_ERROR = (
    "No data can bound this from above. Declare it in {loss} loss as approximation_error=, "
    "or compare with a frozen model."
)
CLASSES_AS_NUMBERS = (
    "This target treats predicted classes as numbers, which the classifier was not trained for. "
    "Use a target for classes, or fit a regressor."
)
NUMBERS_AS_CLASSES = (
    "A regression's score stands for a class only with the labels -1 and 1, where 1 is positive. "
    "Use those labels, fit a classifier, or pass a target such as SquaredError."
)


@dataclass(frozen=True, eq=False)
class TrainingSpans:
    """What the spans are measured on. `train` and `holdout` are pairs (X, y)."""

    model: Any
    train: tuple[Any, Any]
    holdout: tuple[Any, Any]
    draft: Draft
    declared: DeclaredApproximation | None
    challenger: Any

    def measure(self) -> Spans:
        """Raises `UnsupportedModelError` if not even the training objective can be read."""
        try:
            member = self._member()
        except UnsupportedModelError as reason:
            return self._without_class(str(reason))
        # The held-out rules allow fitted preprocessing, which cannot be seen outside a pipeline.
        method = self.draft.options.get("method") or "gaffke"
        excess = member_excess(replace(member, fixed_features=False), self.draft.span_delta, method)
        loss = unit_loss(self.draft.decision, member.limits.loss_name)
        gap, bound = _class_gap(member, excess), _excess_evidence(member, excess, method)
        return Spans(
            optimization=OptimizationSpan(
                quantity="objective-gap", unit=Unit(loss), evidence=gap, **self._fields(gap)
            ),
            estimation=self._estimation(bound, loss, delta=excess.delta),
            calibration=self._calibration(loss),
            approximation=self._approximation(loss, self._challenge(member, excess)),
        )

    @cached_property
    def _inner(self) -> Unwrapped:
        return unwrap(self.model, self.holdout[0], training=False)

    @cached_property
    def _misfit(self) -> str | None:
        """Why the training loss says nothing about this decision, if it does not."""
        if self._inner.overridden:
            return OWN_PREDICTIONS
        classes = self.draft.decision.class_names
        if hasattr(self._inner.estimator, "classes_"):
            return None if classes else CLASSES_AS_NUMBERS
        return None if classes in ((), ("-1", "1")) else NUMBERS_AS_CLASSES

    def _member(self) -> LinearMember:
        decision, options = self.draft.decision, self.draft.options
        if self._misfit:
            raise UnsupportedModelError(self._misfit)
        if not isinstance(decision.model_class, LinearClass):
            raise UnsupportedModelError(DECLARE_CLASS)
        if "clusters" in options or "counts" in options:
            raise UnsupportedModelError(
                "The excess needs independent rows, one to a line: drop clusters= and counts=."
            )
        model_class = decision.model_class.replace(label_range=label_range_of(decision))
        return read_member(self.model, model_class, train=self.train, holdout=self.holdout)

    def _without_class(self, reason: str) -> Spans:
        gap, target = optimization_gap(self.model, *self.train), self.draft.decision.target
        is_squared = isinstance(target, SquaredError) and gap.loss == "half-squared"
        is_target = is_squared and not self._misfit
        optimization = optimization_span(gap, self.draft, loss=target.loss if is_target else None)
        loss = optimization.unit.loss
        return Spans(
            optimization=optimization,
            estimation=self._estimation(Unknown(reason), loss),
            calibration=self._calibration(loss),
            approximation=self._approximation(loss, None) if self.declared else None,
        )

    def _estimation(self, evidence: Any, loss: str, delta: float | None = None) -> EstimationSpan:
        fields = self._fields(evidence, delta)
        return EstimationSpan(quantity="excess-risk", unit=Unit(loss), evidence=evidence, **fields)

    def _calibration(self, loss: str) -> CalibrationSpan | None:
        decision, inner = self.draft.decision, self._inner
        if loss == decision.target.loss:
            return None
        evidence: ClassicalBridge | Unknown = ClassicalBridge()
        if self._misfit:
            evidence = Unknown(self._misfit)
        elif inner.calibrated:
            evidence = Unknown("Certify the model inside the calibration map, whose loss is known.")
        elif inner.threshold is not None and not isinstance(decision.action, Threshold):
            # certify cuts probabilities wherever a model has them.
            cuts_log_odds = loss == "logistic" and inner.response == "decision_function"
            cutoff = float(expit(inner.threshold)) if cuts_log_odds else inner.threshold
            evidence = Unknown(
                f"Pass the wrapper's rule too: threshold={cutoff!r}, "
                "and the class that it flags as positive=."
            )
        elif classical_curve(loss, decision) is None:
            evidence = Unknown(
                f"No bridge leads from {loss} loss to this target and action. Train on unweighted "
                "log loss and put a threshold on its probabilities, or compare with a frozen model."
            )
        fields = self._fields(evidence)
        return CalibrationSpan(unit=Unit(loss), comparator=BAYES, evidence=evidence, **fields)

    def _challenge(self, member: LinearMember, excess: ExcessRisk) -> float | None:
        if self.challenger is None:
            return None
        classes = getattr(self.model, "classes_", None)
        scores = challenger_scores(self.challenger, self.holdout[0], member, classes)
        return approximation_floor(member, scores, excess=excess.upper, delta=excess.delta)

    def _approximation(self, loss: str, floor: float | None) -> ApproximationSpan | None:
        if self.declared is None:
            if not floor and loss == self.draft.decision.target.loss and not self._against_bayes():
                return None
            shown = f" The challenger shows that it is at least {floor:g}." if floor else ""
            unknown = Unknown(DECLARE_ERROR.format(loss=loss) + shown)
            return ApproximationSpan(unit=Unit(loss), evidence=unknown, **self._fields(unknown))
        evidence = self.declared.replace(challenger_floor=floor)
        fields = self._fields(evidence)
        if floor is not None and floor > evidence.value:
            fields["assumptions"] = (Assumption(NEAR_BAYES, status="violated"),)
        return ApproximationSpan(unit=Unit(loss), evidence=evidence, **fields)

    def _against_bayes(self) -> bool:
        return any(claim.comparator == BAYES for claim in self.draft.claims)

    def _fields(self, evidence: Evidence, delta: float | None = None) -> SharedFields:
        return self.draft.fields(evidence, delta=delta, population=self.draft.sampled_population)


def _about(member: LinearMember) -> dict[str, Any]:
    limits = asdict(member.limits)
    return {
        "loss": limits.pop("loss_name"),
        "measured_in": MeasuredIn(**limits),
        "norm": member.norm,
    }


def _class_gap(member: LinearMember, excess: ExcessRisk) -> ClassGap:
    # The estimator's own objective holds half the squared loss.
    factor = 2 if member.limits.loss_name == "squared" else 1
    return ClassGap(
        n=excess.n,
        training_loss=round_up(excess.training_loss, 9),
        floor=round_down(excess.training_floor, 9),
        solver_gap=round_up(factor * member.fit.gap().upper),
        **_about(member),
    )


def _excess_evidence(
    member: LinearMember, excess: ExcessRisk, method: Method
) -> CurvatureExcess | FloorExcess:
    shared = {
        "share": excess.shares[excess.rule],
        "result": round_up(excess.upper),
        **_about(member),
    }
    if excess.rule == "curvature" and excess.curvature:
        assert member.holdout is not None
        n, delta = member.holdout.design.n, share_of(excess.delta, excess.shares["curvature"])
        return CurvatureExcess(n=n, delta=delta, **asdict(excess.curvature), **shared)
    assert excess.floor is not None
    losses = as_record(excess.floor.losses)
    return FloorExcess(method=method, losses=losses, floor=excess.floor.floor, **shared)
