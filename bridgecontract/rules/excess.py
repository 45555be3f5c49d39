"""The rules for excess loss within a linear class."""

import math
from dataclasses import replace

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import add_up, pad_up
from bridgecontract.bounds.excess.limits import ClassLimits, ClassLoss
from bridgecontract.bounds.excess.rules import floor_excess, parabola_excess, share_of
from bridgecontract.bounds.mean.sample import require_sample
from bridgecontract.metrics.catalog import BEST_IN_CLASS
from bridgecontract.metrics.targets import AbsoluteError, LogLoss, Pinball, SquaredError
from bridgecontract.records.classes import LinearClass
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.excess import (
    ClassGap,
    CurvatureExcess,
    FloorExcess,
    HeldOutExcess,
    LinearEvidence,
    ParabolaExcess,
)
from bridgecontract.rules import derive
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Link, Query, Reading, Withdrawn, including
from bridgecontract.rules.strata import sample_of

MORE_ROWS = "Use more rows, held out as well as for training."
LESS_PENALTY = "Weaken the penalty, or drop weights: the solver has reached its own objective."
CERTIFY_AGAIN = "Certify the model again at the confidence that you need."
NOTHING_TO_GAIN = "Leave the training as it is: this gap is under 0.1% of the loss."


def label_range_of(decision: Decision) -> tuple[float, float] | None:
    """The labels' range: ±1 for classes, else the linear class's, else the target's."""
    declared, target = decision.model_class, decision.target
    if decision.class_names:
        return -1.0, 1.0
    if isinstance(declared, LinearClass) and declared.label_range:
        return declared.label_range
    return (
        (target.low, target.high)
        if isinstance(target, AbsoluteError | SquaredError | Pinball)
        else None
    )


def unit_loss(decision: Decision, loss: ClassLoss) -> str:
    """The loss's name in a contract: the target's own, where the two agree on the whole class."""
    target, declared = decision.target, decision.model_class
    if isinstance(target, SquaredError) and loss == "squared":
        return target.loss
    classes = _scored_classes(decision)
    is_log_loss = loss == ("cross-entropy" if classes else "logistic")
    if isinstance(target, LogLoss) and is_log_loss and isinstance(declared, LinearClass):
        wider = ClassLimits(
            loss_name=loss,
            weight_norm=1.001 * declared.weight_norm,
            input_norm=declared.input_norm,
            classes=classes,
        )
        if wider.largest_loss() < -math.log(target.clip):
            return target.loss
    return loss


def _scored_classes(decision: Decision) -> int | None:
    """The number of classes, where a linear model needs a score for each."""
    return len(decision.class_names) if len(decision.class_names) > 2 else None


@derive.register
def _class_gap(evidence: ClassGap, context: Context) -> list[Link]:
    context.expect(quantity="objective-gap", comparator=BEST_IN_CLASS)
    _limits_of(evidence, context)
    require(evidence.floor <= evidence.training_loss, "the floor is above the model's own loss")
    gap = pad_up(evidence.training_loss - evidence.floor)
    if gap <= 1e-3 * evidence.training_loss:
        return [context.term(gap, advice=NOTHING_TO_GAIN)]
    converged = evidence.solver_gap is not None and evidence.solver_gap < gap / 2
    return [context.term(gap, advice=LESS_PENALTY if converged else None)]


@derive.register
def _floor(evidence: FloorExcess, context: Context) -> list[Link]:
    limits, stored = _limits_of(evidence, context), evidence.losses
    require(stored.weights is None and not stored.excluded, "every row must count, and equally")
    losses = sample_of(stored, 0.0, limits.largest_loss(evidence.norm))
    require_sample(losses)
    bound = floor_excess(
        losses,
        floor=evidence.floor,
        largest_loss=limits.largest_loss(),
        delta=share_of(context.delta, evidence.share),
        method=evidence.method,
    )
    return _excess_links(bound, context)


@derive.register
def _curvature(evidence: CurvatureExcess, context: Context) -> list[Link]:
    _require_curved(evidence, context)
    if share_of(context.delta, evidence.share) < evidence.delta:
        raise Withdrawn(
            "too-flat", "The stored curvature was proved for a lower confidence.", CERTIFY_AGAIN
        )
    return _excess_links(max(0.0, add_up(evidence.gain, evidence.rise)), context)


@derive.register
def _parabola(evidence: ParabolaExcess, context: Context) -> list[Link]:
    _require_curved(evidence, context)
    stored = {name: value for name, value in evidence if name not in HeldOutExcess.model_fields}
    bound = parabola_excess(**stored, delta=share_of(context.delta, evidence.share))
    if math.isinf(bound):
        cause = "At this confidence, the stored curvature does not overcome the slope."
        raise Withdrawn("too-flat", cause, CERTIFY_AGAIN)
    return _excess_links(bound, context)


def _require_curved(evidence: LinearEvidence, context: Context) -> None:
    require(_limits_of(evidence, context).is_curved, f"the {evidence.loss} loss has no curvature")


def _limits_of(evidence: LinearEvidence, context: Context) -> ClassLimits:
    """The decision's class and the evidence's loss, once they are known to fit the span."""
    decision, measured = context.decision, evidence.measured_in
    declared = decision.model_class
    same = (
        isinstance(declared, LinearClass)
        and context.span.scope.model_class in (None, declared.name)
        and (declared.weight_norm, declared.input_norm)
        == (measured.weight_norm, measured.input_norm)
        and label_range_of(decision) == measured.label_range
        and _scored_classes(decision) == measured.classes
        and (evidence.loss == "squared" or len(decision.class_names) >= 2)
        and len(decision.class_names) != 1
    )
    if not same:
        raise Withdrawn(
            "class-mismatch",
            "The evidence was measured for another class than the decision declares.",
            "Certify the model again with the class that you mean.",
        )
    if evidence.norm > measured.weight_norm:
        raise Withdrawn(
            "outside-class",
            f"The model has norm {evidence.norm!r}, so it is outside its class.",
            "Penalize the fit more, or declare a wider class on grounds other than this fit.",
        )
    is_target = context.loss == unit_loss(decision, evidence.loss)
    context.expect_plain_unit(context.loss if is_target else evidence.loss)
    return ClassLimits(loss_name=evidence.loss, **dict(measured))


def _excess_links(bound: float, context: Context) -> list[Link]:
    """The bound needs no training gap. Given one, the ledger shows that much of it apart."""
    context.expect(quantity="excess-risk", comparator=BEST_IN_CLASS)
    alone = context.term(bound, advice=MORE_ROWS)

    def carry(gap: Reading, query: Query) -> Reading:
        return including(alone.carry(Reading(), query), gap).charged(gap.charges)

    takes = context.port("objective-gap", BEST_IN_CLASS)
    return [replace(alone, takes=takes, carry=carry), alone]
