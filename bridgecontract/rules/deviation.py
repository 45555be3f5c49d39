"""The rules that bound estimation error by the size of the model class."""

from functools import partial

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.rounding import add_up
from bridgecontract.bounds.erm.deviation import (
    countable_class_deviation,
    finite_class_deviation,
    linear_class_deviation,
    vc_deviation,
)
from bridgecontract.bounds.excess.limits import CLASS_LOSSES, ClassLimits
from bridgecontract.metrics.catalog import BEST_IN_CLASS
from bridgecontract.records.classes import Candidates, NamedClass
from bridgecontract.records.decision import TopShare
from bridgecontract.records.evidence.convergence import Convergence, StoppingTest
from bridgecontract.records.evidence.deviation import (
    CountableClassDeviation,
    CountedDeviation,
    Deviation,
    FiniteClassDeviation,
    LinearClassDeviation,
    VCDeviation,
)
from bridgecontract.records.evidence.excess import ClassGap
from bridgecontract.records.evidence.gap import DualityGap
from bridgecontract.records.spans import OptimizationSpan
from bridgecontract.rules import derive
from bridgecontract.rules.context import Context
from bridgecontract.rules.excess import label_range_of, unit_loss
from bridgecontract.rules.links import Link, Withdrawn
from bridgecontract.rules.model_classes import declared_linear_class, other_class


@derive.register
def _finite(evidence: FiniteClassDeviation, context: Context) -> list[Link]:
    context.expect(quantity="uniform-deviation", comparator=BEST_IN_CLASS)
    declared = context.decision.model_class
    if isinstance(declared, Candidates):
        require(
            evidence.class_size >= len(declared.names),
            f"class_size is {evidence.class_size}, but the class is {declared.name}",
        )
    radius = finite_class_deviation(
        n=_units(evidence, context),
        class_size=evidence.class_size,
        loss_width=_counted_width(evidence, context),
        delta=context.delta,
    )
    return [context.term(radius)]


@derive.register
def _countable(evidence: CountableClassDeviation, context: Context) -> list[Link]:
    context.expect(quantity="excess-risk", comparator=BEST_IN_CLASS)
    width = _counted_width(evidence, context)
    radius = partial(
        countable_class_deviation,
        n=_units(evidence, context),
        loss_width=width,
        delta=context.delta,
    )
    # Only one tail of each is needed, and a tail takes half of delta.
    both = add_up(radius(weight=evidence.weight), radius(weight=1.0))
    takes = context.port("objective-gap", BEST_IN_CLASS)
    return [context.adds(takes, context.port("regret", BEST_IN_CLASS), both)]


@derive.register
def _vc(evidence: VCDeviation, context: Context) -> list[Link]:
    context.expect(quantity="uniform-deviation", comparator=BEST_IN_CLASS)
    context.expect_plain_unit(context.decision.target.loss)
    require(context.decision.flags_rows, "a VC dimension needs a decision between two classes")
    require(context.decision.target.amount_cap is None, "a VC dimension does not cover amounts")
    radius = vc_deviation(
        n=_units(evidence, context),
        vc_dimension=evidence.vc_dimension,
        loss_width=_target_width(context),
        delta=context.delta,
    )
    return [context.term(radius)]


@derive.register
def _linear(evidence: LinearClassDeviation, context: Context) -> list[Link]:
    context.expect(quantity="uniform-deviation", comparator=BEST_IN_CLASS)
    context.expect_plain_unit(context.loss)
    problem = _linear_problem(context)
    radius = linear_class_deviation(
        n=_units(evidence, context),
        weight_norm=problem.weight_norm,
        input_norm=problem.largest_input,
        lipschitz=problem.largest_slope(),
        loss_width=problem.largest_loss(),
        delta=context.delta,
        monotone=problem.loss_name != "squared",
    )
    return [context.term(radius)]


def _units(evidence: Deviation, context: Context) -> int:
    """The sample size, which cannot exceed the rows that the optimization span minimized over."""
    optimization = context.contract.spans.optimization
    if optimization and (rows := _training_rows(optimization)):
        require(
            evidence.n <= rows,
            f"n is {evidence.n:,}, but the optimization span has only {rows:,} training rows",
        )
    return evidence.n


def _training_rows(span: OptimizationSpan) -> int | None:
    evidence = span.evidence
    if isinstance(evidence, DualityGap | ClassGap):
        return evidence.n
    if isinstance(evidence, Convergence | StoppingTest) and evidence.manifest:
        return evidence.manifest.oracle.examples
    return span.unit.n if span.unit.reduction == "sum" else None


def _linear_problem(context: Context) -> ClassLimits:
    declared, decision = declared_linear_class(context), context.decision
    loss = next(
        (each for each in CLASS_LOSSES if context.loss in (each, unit_loss(decision, each))), None
    )
    if loss is None:
        raise context.mismatch("unit", f"one of the losses {', '.join(CLASS_LOSSES)}")
    labels = label_range_of(decision)
    if labels is None or len(decision.class_names) not in ((0, 2) if loss == "squared" else (2,)):
        raise InputError(f"{loss} loss needs two classes, or else squared loss and a label_range")
    least, greatest = declared.label_range or labels
    require(
        loss != "squared" or labels[0] <= least < greatest <= labels[1],
        f"label_range is {declared.label_range}, but two classes count as −1 and 1: remove it",
    )
    return ClassLimits(
        loss_name=loss,
        weight_norm=declared.weight_norm,
        input_norm=declared.input_norm,
        label_range=labels,
    )


def _counted_width(evidence: CountedDeviation, context: Context) -> float:
    if not isinstance(context.decision.model_class, NamedClass | Candidates | None):
        raise other_class(context, "a class whose members can be counted")
    context.expect_plain_unit(context.loss)
    if context.loss == context.decision.target.loss:
        require(evidence.loss_width is None, "the target fixes the loss's range: remove loss_width")
        return _target_width(context)
    if evidence.loss_width is None:
        raise Withdrawn(
            "unbounded-loss",
            f"Nothing bounds the {context.loss} loss, and the largest one seen is no bound.",
            "Clip the model's output in service, and give the range that results as loss_width.",
        )
    return evidence.loss_width


def _target_width(context: Context) -> float:
    require(
        not isinstance(context.decision.action, TopShare),
        "a top share ties each row's loss to the other rows: bound a surrogate loss instead",
    )
    low, high = context.decision.target.loss_range()
    return add_up(high, -low)
