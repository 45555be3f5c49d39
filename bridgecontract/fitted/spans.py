"""What `certify` adds for the comparators that no model stands for: best in class, and Bayes."""

from numbers import Real
from typing import Any

from bridgecontract.base.errors import InputError, MissingExtraError, UnsupportedModelError, require
from bridgecontract.base.rounding import split_delta
from bridgecontract.fitted.cells import inputs_repeat, repeated_inputs
from bridgecontract.heldout.counting import scored_whole
from bridgecontract.heldout.draft import Draft
from bridgecontract.heldout.readers.arrays import Arrays
from bridgecontract.heldout.request import Request
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS
from bridgecontract.records.evidence.approximation import DeclaredApproximation
from bridgecontract.records.evidence.base import Unknown
from bridgecontract.records.fields import Unit
from bridgecontract.records.spans import EstimationSpan, Measurement, OptimizationSpan, Spans


def training_spans(
    model: Any,
    draft: Draft,
    *,
    train: tuple[Any, Any] | None,
    holdout: tuple[Any, Any],
    approximation_error: float | DeclaredApproximation | None,
    challenger: Any,
) -> Spans:
    """Fill the spans that can be measured. One that cannot be is unknown, with the reason."""
    declared = _declaration(approximation_error)
    require(
        (declared is None and challenger is None)
        or (train is not None and draft.decision.model_class is not None),
        "approximation_error= and challenger= are about a class: pass train= and model_class= too",
    )
    if train is None:
        return Spans()
    # Decided on the training rows, so that the split of delta does not depend on the held-out ones.
    if declared and draft.rests_on_spans and inputs_repeat(train[0], draft.decision):
        draft.span_routes = 2
    try:
        from bridgecontract.fitted.estimators.training_spans import TrainingSpans

        return TrainingSpans(model, train, holdout, draft, declared, challenger).measure()
    except (UnsupportedModelError, MissingExtraError) as reason:
        return _unknown_spans(str(reason), draft)


def cell_measurements(
    inputs: Any, source: Arrays, request: Request, draft: Draft, spans: Spans
) -> list[Measurement]:
    """Where inputs repeat, they bound the regret too.

    Beside spans that close, they need a budget that was set aside for them.
    """
    wanted = sorted({claim.comparator for claim in draft.claims} & {BAYES, BEST_IN_CLASS}, key=str)
    chain = (spans.estimation, spans.calibration, spans.approximation)
    closes = all(span and not isinstance(span.evidence, Unknown) for span in chain)
    if not wanted or (closes and draft.span_routes == 1):
        return []
    if "clusters" in request.options:
        return []
    evidence = repeated_inputs(inputs, scored_whole(source.whole, request), draft.decision)
    if evidence is None:
        return []
    delta = split_delta(draft.span_delta, len(wanted))
    fields = draft.fields(evidence, delta=delta, population=draft.sampled_population)
    unit = Unit(draft.decision.target.loss)
    return [
        Measurement(quantity="regret", unit=unit, comparator=name, evidence=evidence, **fields)
        for name in wanted
    ]


def _declaration(error: object) -> DeclaredApproximation | None:
    if error is None or isinstance(error, DeclaredApproximation):
        return error
    if isinstance(error, bool) or not isinstance(error, Real) or not float(error) >= 0:
        raise InputError(f"approximation_error= takes a number of at least 0, got {error!r}")
    return DeclaredApproximation(float(error))


def _unknown_spans(reason: str, draft: Draft) -> Spans:
    unit = Unit(draft.decision.target.loss)
    gap = Unknown(f"Rely on held-out rows, or state a gap with its source. Here, {reason}."[:2000])
    excess = Unknown("Compare with a frozen model: a class's best member needs a linear model.")
    return Spans(
        optimization=OptimizationSpan(
            quantity="objective-gap", unit=unit, evidence=gap, **draft.fields(gap)
        ),
        estimation=EstimationSpan(
            quantity="excess-risk", unit=unit, evidence=excess, **draft.fields(excess)
        ),
    )
