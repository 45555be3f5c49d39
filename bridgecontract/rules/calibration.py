"""The rules of the calibration span."""

from dataclasses import replace
from functools import cache, partial

from bridgecontract.base.rounding import add_up, pad_up
from bridgecontract.bounds.bridges.linear import LINEAR_BRIDGES, linear_class_regret
from bridgecontract.bounds.bridges.low_noise import (
    massart_regret,
    massart_threshold_regret,
    score_margin_regret,
    tsybakov_regret,
)
from bridgecontract.bounds.bridges.margin import tabulated_margin_regret
from bridgecontract.bounds.bridges.proper import tabulated_proper_regret
from bridgecontract.bounds.bridges.stated import linear_regret, power_regret, table_regret
from bridgecontract.bounds.mean.binomial import rate_upper
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS
from bridgecontract.records.evidence.calibration import (
    ClassicalBridge,
    ConvexMarginBridge,
    LinearClassBridge,
    Massart,
    ProperLossBridge,
    ScoreMargin,
    StatedLinear,
    StatedPower,
    StatedTable,
    Tsybakov,
)
from bridgecontract.rules import derive
from bridgecontract.rules.bridges import (
    PROBABILITY_LOSSES,
    SURROGATES,
    Curve,
    classical_curve,
    cost_of_wrong_sign,
    threshold_rule,
    times,
)
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Link, Withdrawn
from bridgecontract.rules.model_classes import declared_linear_class


@derive.register
def _classical(evidence: ClassicalBridge, context: Context) -> list[Link]:
    _expect_all_functions(context)
    curve = classical_curve(context.loss, context.decision)
    if curve is None:
        raise _no_entry(context, "classical bridge")
    if evidence.low_noise is not None:
        curve = _low_noise_curve(evidence.low_noise, context)
    link = _proven(_from_span_unit(curve, context), context)
    # No member of a class beats the Bayes rule, so the result also bounds regret within the class.
    in_class = context.port("regret", BEST_IN_CLASS, loss=link.gives.loss)
    return [link, replace(link, gives=in_class)]


@derive.register
def _linear_class(evidence: LinearClassBridge, context: Context) -> list[Link]:
    context.expect(quantity="calibration-map", comparator=BAYES)
    cost = cost_of_wrong_sign(context.loss, context.decision)
    if cost is None or context.loss not in LINEAR_BRIDGES:
        raise _no_entry(context, "linear-class bridge")
    to_error = partial(
        linear_class_regret,
        loss=context.loss,
        intercept_bound=declared_linear_class(context).weight_norm,
        minimizability_gap=pad_up(evidence.minimizability_gap * context.factor),
    )
    takes = context.port("regret", BEST_IN_CLASS)
    gives = context.port("regret", BAYES, loss=context.decision.target.loss)
    curve = _from_span_unit(times(cost, to_error), context)
    return [context.maps(takes, gives, curve, concave=True)]


@derive.register
def _convex_margin(evidence: ConvexMarginBridge, context: Context) -> list[Link]:
    _expect_own_loss(context)
    cost = cost_of_wrong_sign(context.loss, context.decision)
    if cost is None:
        raise _no_entry(context, "bridge for a margin loss")
    to_error = partial(
        tabulated_margin_regret,
        margins=evidence.margins,
        right=evidence.right,
        wrong=evidence.wrong,
        at_zero=evidence.at_zero,
    )
    return [_proven(times(cost, to_error), context)]


@derive.register
def _proper_loss(evidence: ProperLossBridge, context: Context) -> list[Link]:
    _expect_own_loss(context)
    rule = threshold_rule(context.loss, context.decision)
    if rule is None:
        raise _no_entry(context, "bridge for a proper loss")
    curve = partial(
        tabulated_proper_regret,
        reports=evidence.reports,
        if_positive=evidence.if_positive,
        if_negative=evidence.if_negative,
        rule=rule,
    )
    return [_proven(curve, context)]


@derive.register
def _stated_linear(evidence: StatedLinear, context: Context) -> list[Link]:
    return [_stated(partial(linear_regret, slope=evidence.slope), context, concave=True)]


@derive.register
def _stated_power(evidence: StatedPower, context: Context) -> list[Link]:
    low, high = context.decision.target.loss_range()

    def curve(excess: float) -> float:
        regret = power_regret(excess, coefficient=evidence.coefficient, exponent=evidence.exponent)
        return min(regret, add_up(high, -low))

    return [_stated(curve, context, concave=evidence.exponent <= 1)]


@derive.register
def _stated_table(evidence: StatedTable, context: Context) -> list[Link]:
    def curve(excess: float) -> float:
        regret = table_regret(excess, steps=evidence.steps)
        if regret is None:
            raise Withdrawn(
                "beyond-table",
                f"The excess is {excess!r}, but the table ends at {max(evidence.steps)[0]!r}.",
                "Add a step that covers it, or lower the excess.",
            )
        return regret

    return [_stated(curve, context, concave=False)]


def _low_noise_curve(noise: Massart | Tsybakov | ScoreMargin, context: Context) -> Curve:
    loss, decision = context.loss, context.decision
    cost = cost_of_wrong_sign(loss, decision)
    match noise:
        case Massart() if cost:
            return times(cost, partial(massart_regret, loss=loss, margin=2 * noise.distance))
        case Massart() if rule := threshold_rule(loss, decision):
            return partial(massart_threshold_regret, loss=loss, margin=noise.distance, **vars(rule))
        case Tsybakov(constant=constant, exponent=exponent) if cost:
            to_error = partial(tsybakov_regret, loss=loss, constant=constant, exponent=exponent)
            return times(cost, to_error)
        case ScoreMargin(distance=distance) if cost and loss in PROBABILITY_LOSSES:
            near = rate_upper(noise.near, n=noise.n, delta=context.delta)
            to_error = partial(score_margin_regret, loss=loss, margin=2 * distance, share_near=near)
            return times(cost, to_error)
    raise Withdrawn(
        "no-bridge",
        f"No theorem uses a {noise.kind} condition for {_case(context)}.",
        "Remove low_noise: the plain bridge applies.",
    )


def _proven(curve: Curve, context: Context) -> Link:
    curve = cache(curve)
    # Inputs that the theorem refuses must withdraw the span even if no route reaches it.
    curve(0.0)
    return context.bridge(curve, comparator=BAYES, concave=True)


def _stated(curve: Curve, context: Context, *, concave: bool) -> Link:
    return context.bridge(curve, comparator=str(context.span.comparator), concave=concave)


def _from_span_unit(curve: Curve, context: Context) -> Curve:
    """The theorems take a mean per row in nats, whatever unit the span is written in."""
    factor = context.factor
    return curve if factor == 1 else lambda excess: curve(pad_up(excess * factor))


def _expect_all_functions(context: Context) -> None:
    if context.span.comparator != BAYES:
        raise Withdrawn(
            "comparator-mismatch",
            f"The span's comparator is: {context.span.comparator}. A classical bridge needs: "
            f"{BAYES}. The best model of a class for the surrogate can be poor for the target.",
            f'Set the comparator to "{BAYES}" and give the approximation error in {context.loss} '
            "loss, or measure the decision on held-out rows.",
        )


def _expect_own_loss(context: Context) -> None:
    _expect_all_functions(context)
    if context.loss in (*SURROGATES, context.decision.target.loss):
        raise context.mismatch("unit", "a loss of your own, since a table cannot redefine this one")


def _no_entry(context: Context, bridge: str) -> Withdrawn:
    return Withdrawn(
        "no-bridge",
        f"No {bridge} covers {_case(context)}.",
        "Train on log loss and act on its probabilities, or measure the decision on held-out rows.",
    )


def _case(context: Context) -> str:
    decision = context.decision
    action = " ".join(map(str, decision.action.model_dump().values()))
    return (
        f'the loss "{context.loss}" with the target "{decision.target.loss}", '
        f'the action "{action}" and {len(decision.class_names)} classes'
    )
