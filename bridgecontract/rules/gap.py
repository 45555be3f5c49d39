"""The rule that fills the optimization span from a duality gap."""

from bridgecontract.base.rounding import MARGIN, pad_up
from bridgecontract.metrics.catalog import BEST_IN_CLASS
from bridgecontract.records.classes import LinearClass, NamedClass
from bridgecontract.records.evidence.gap import DualityGap, LinearReach
from bridgecontract.rules import derive
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Link, Withdrawn

PENALIZED_ADVICE = "This term falls with more iterations, a weaker penalty or a smaller class."


@derive.register
def _duality_gap(evidence: DualityGap, context: Context) -> list[Link]:
    context.expect_plain_unit(evidence.loss)
    declared, gap = context.decision.model_class, pad_up(evidence.objective - evidence.floor)
    if declared is not None and context.span.scope.model_class not in (None, declared.name):
        raise context.mismatch("scope", f"the decision's class, {declared.name}")
    if isinstance(declared, LinearClass):
        reach = _inside(evidence, declared)
        if evidence.penalty is not None and context.span.quantity == "objective-gap":
            # A member's loss is at least the floor less its own penalty, which is at most this.
            largest = (reach.l1 + reach.l2 * declared.weight_norm / 2) * declared.weight_norm
            context.expect(quantity="objective-gap", comparator=BEST_IN_CLASS)
            plain = pad_up(gap + largest - evidence.penalty, scale=gap + largest)
            return [context.term(plain, advice=PENALIZED_ADVICE if largest > 2 * gap else None)]
    elif not isinstance(declared, NamedClass | None):
        raise _other_class(declared.name)
    quantity = "objective-gap" if evidence.penalty is None else "penalized-objective-gap"
    context.expect(quantity=quantity, comparator=BEST_IN_CLASS)
    return [context.term(gap)]


def _inside(evidence: DualityGap, declared: LinearClass) -> LinearReach:
    if evidence.linear is None:
        raise _other_class(declared.name)
    if evidence.linear.norm > declared.weight_norm * (1 + MARGIN):
        raise Withdrawn(
            "outside-class",
            f"The fit has norm {evidence.linear.norm!r}, so it is not among the {declared.name}.",
            "Penalize the fit more, or declare a wider class on grounds other than this fit.",
        )
    return evidence.linear


def _other_class(name: str) -> Withdrawn:
    return Withdrawn(
        "class-mismatch",
        f"The floor was not proved for all {name}.",
        "Declare the class that was searched. A linear class needs a fit with an intercept, "
        "no kernel and no constraint on signs.",
    )
