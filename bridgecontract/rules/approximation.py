"""The rules that reach the Bayes rule."""

from bridgecontract.base.rounding import pad_up
from bridgecontract.bounds.excess.cells import cell_regret
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, outcomes_of
from bridgecontract.metrics.targets import ErrorRate, TabulatedLoss
from bridgecontract.records.evidence.approximation import (
    NEAR_BAYES,
    DeclaredApproximation,
    RepeatedInputs,
)
from bridgecontract.rules import derive
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Link, Withdrawn

REPEAT_ADVICE = "Use a model that tells more inputs apart, or label more held-out rows."


@derive.register
def _declared(evidence: DeclaredApproximation, context: Context) -> list[Link]:
    context.expect(quantity="approximation-error", comparator=BAYES)
    floor = evidence.challenger_floor
    marked = any(clause.status == "violated" for clause in context.span.assumptions)
    if floor is not None and floor > evidence.value and not marked:
        raise Withdrawn(
            "assumption-violated",
            f"A challenger shows an error of at least {floor!r}, against: {NEAR_BAYES}",
            "Use a richer model class, or declare an error that the challenger leaves standing.",
        )
    return [context.term(evidence.value)]


@derive.register
def _repeated_inputs(evidence: RepeatedInputs, context: Context) -> list[Link]:
    # No member of any class beats the Bayes rule, so the bound serves both comparators.
    in_class = context.span.comparator == BEST_IN_CLASS
    context.expect(quantity="regret", comparator=BEST_IN_CLASS if in_class else BAYES)
    target = context.decision.target
    context.expect_plain_unit(target.loss)
    if not isinstance(target, ErrorRate | TabulatedLoss):
        raise context.mismatch("unit", "the error rate, or a table of costs")
    width = outcomes_of(context.decision, "regret").high
    regret = cell_regret(evidence.gains, n=evidence.n, delta=context.delta)
    return [context.term(min(width, pad_up(width * regret)), advice=REPEAT_ADVICE)]
