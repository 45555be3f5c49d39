"""The rules that fill the optimization span from a training run."""

from collections.abc import Sequence

from bridgecontract.base.rounding import pad_up
from bridgecontract.metrics.catalog import BEST_IN_CLASS
from bridgecontract.rates import Certificate, Confidence, Quantity
from bridgecontract.records.classes import LinearClass
from bridgecontract.records.evidence.convergence import (
    PROBLEM_AS_DECLARED,
    RAN_AS_PLANNED,
    REACHED_THE_OPTIMUM,
    Convergence,
    StoppingTest,
)
from bridgecontract.records.manifest import RunManifest
from bridgecontract.rules import derive
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Link, Withdrawn
from bridgecontract.runs.check import RunCheck, broken_plan, check_run, gap_quantity, refusal

_NOT_GAPS = {"stationarity": Quantity.GRADIENT, "distance": Quantity.DISTANCE}


@derive.register
def _convergence(evidence: Convergence, context: Context) -> list[Link]:
    manifest, quantity = evidence.manifest, context.span.quantity
    _expect_the_same_problem(manifest, context)
    context.expect_plain_unit(context.loss)
    context.expect(quantity=quantity, comparator=BEST_IN_CLASS)
    check = check_run(manifest, evidence.outcome)
    _refuse_violations(RAN_AS_PLANNED, tuple(broken_plan(manifest, evidence.outcome)))
    _refuse_violations(PROBLEM_AS_DECLARED, check.violations)
    _refuse_conclusion(
        refusal(manifest, "stationarity" if quantity == "stationarity" else "objective-gap")
    )

    result = _named(
        evidence.entry, check.certificates if quantity in _NOT_GAPS else check.gaps, check
    )
    if result.value is None:
        raise Withdrawn(
            "clause-failed",
            f"{result.id} gives no bound: {'; '.join(result.reasons)}.",
            "This does not show divergence. Train within the clause, or use other evidence.",
        )
    if (
        result.confidence is Confidence.EXPECTATION
        and context.span.confidence.form != "expectation"
    ):
        raise context.mismatch("confidence", "the form expectation, with a delta for one run")
    if quantity not in _NOT_GAPS:
        return [context.term(_unpenalized(result.value, manifest, context))]
    if result.quantity is not _NOT_GAPS[quantity]:
        raise context.mismatch("quantity", f"what {result.id} bounds, which is {result.quantity}")
    return [context.term(result.value)]


@derive.register
def _stopping_test(evidence: StoppingTest, context: Context) -> list[Link]:
    penalized = evidence.penalized
    if manifest := evidence.manifest:
        _expect_the_same_problem(manifest, context)
        _refuse_conclusion(refusal(manifest, "estimated-gap"))
        penalized |= manifest.model.penalized
    context.expect(quantity=gap_quantity(penalized), comparator=BEST_IN_CLASS)
    best = min(run.objective for run in evidence.references)
    if evidence.objective < best:
        shown = f"the model reaches {evidence.objective!r}, below their {best!r}"
        _refuse_violations(REACHED_THE_OPTIMUM, [shown])
    advice = "Train for longer, or serve the best of the reference runs."
    return [context.term(pad_up(evidence.objective - best), advice=advice)]


def _named(entry: str, results: Sequence[Certificate], check: RunCheck) -> Certificate:
    for result in results:
        if result.id == entry:
            return result
    choices = ", ".join(result.id for result in results) or "none"
    raise Withdrawn(
        "method-mismatch",
        f"{entry} is not a rate for {check.manifest.update.method}. Its rates: {choices}.",
        "Name a result for the update that ran, or use a stopping test.",
    )


def _unpenalized(gap: float, manifest: RunManifest, context: Context) -> float:
    """The gap on the span's objective. No member of a linear class pays more than l2·B²/2."""
    model, declared = manifest.model, context.decision.model_class
    if context.span.quantity == gap_quantity(model.penalized):
        return gap
    bounded = not (model.l1 or model.other_penalty)
    if context.span.quantity == "objective-gap" and bounded and isinstance(declared, LinearClass):
        return pad_up(gap + model.l2 * declared.weight_norm**2 / 2)
    raise context.mismatch("quantity", gap_quantity(model.penalized))


def _expect_the_same_problem(manifest: RunManifest, context: Context) -> None:
    decision, planned = context.decision, manifest.model.model_class
    loss = decision.target.loss if manifest.loss == "target" else manifest.loss
    if context.loss != loss:
        raise context.mismatch("unit", f"{loss} loss, as in the manifest")
    if context.span.scope.model_class not in (None, planned.name):
        raise context.mismatch("scope", f"the manifest's class, {planned.name}")
    differs = {
        "target": decision.target != manifest.target,
        "model class": decision.model_class not in (None, planned),
    }
    if names := [name for name, differ in differs.items() if differ]:
        raise Withdrawn(
            "manifest-mismatch",
            f"The run was planned for another {' and '.join(names)} than the decision's.",
            "Use the manifest of the run that made this model, or correct the decision.",
        )


def _refuse_violations(clause: str, findings: Sequence[str]) -> None:
    if findings:
        raise Withdrawn(
            "assumption-violated",
            f"An assumption is violated: {clause} Seen: {'; '.join(findings)}.",
            "Remove the cause, then train and measure again.",
        )


def _refuse_conclusion(reasons: Sequence[str]) -> None:
    if reasons:
        raise Withdrawn(
            "conclusion-not-permitted",
            f"The conclusion is refused: {reasons[0]}.",
            "Plan a new run whose manifest permits it.",
        )
