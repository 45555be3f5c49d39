"""What `certify` adds for the comparators that no model stands for."""

from numbers import Real
from typing import Any

from bridgecontract.base.errors import InputError, MissingExtraError, UnsupportedModelError, require
from bridgecontract.fitted.cells import inputs_repeat, repeated_inputs
from bridgecontract.heldout.guards.training import read_pair
from bridgecontract.heldout.measurements import HeldOut
from bridgecontract.heldout.measures.ideal_comparators import Found
from bridgecontract.heldout.readers.arrays import Arrays
from bridgecontract.heldout.request import REPEATS
from bridgecontract.heldout.stored.draft import Draft
from bridgecontract.metrics.catalog import BEST_THRESHOLD
from bridgecontract.records.classes import LinearClass
from bridgecontract.records.evidence.approximation import DeclaredApproximation
from bridgecontract.records.evidence.base import Unknown
from bridgecontract.records.fields import Unit
from bridgecontract.records.keywords import Options
from bridgecontract.records.spans import EstimationSpan, OptimizationSpan, Spans


def has_linear_class(train: object, options: Options) -> bool:
    """Whether the spans are to be about the training, and not about the thresholds."""
    return train is not None and isinstance(options.get("model_class"), LinearClass)


def spans_of(
    model: Any,
    held_out: HeldOut,
    source: Arrays,
    *,
    train: tuple[Any, Any] | None,
    holdout: tuple[Any, Any],
    approximation_error: float | DeclaredApproximation | None,
    challenger: Any,
) -> Found:
    """The spans within a linear class, or else those of the thresholds on the model's score.

    What the held-out rows alone show is then a measurement beside the former.
    """
    draft, declared = held_out.draft, _declaration(approximation_error)
    has_class = has_linear_class(train, draft.options)
    require(
        declared is None or (train is not None and "model_class" in draft.options),
        "approximation_error= is about a class: pass train= and model_class= too",
    )
    found, uses_rows = Found(Spans(), []), held_out.ideals.is_wanted
    if uses_rows and declared and has_class and train is not None:
        # Settled without the held-out rows, so that the split of delta does not depend on them.
        uses_rows = (
            REPEATS in draft.options
            or any(claim.comparator == BEST_THRESHOLD for claim in draft.claims)
            or inputs_repeat(train[0])
        )
        draft.span_routes = 1 + uses_rows
    if uses_rows:
        inputs, request = read_pair(holdout, "holdout")[0], held_out.census.counted.request
        cells = repeated_inputs(inputs, source, request, draft.decision)
        found = held_out.ideals.measure(
            held_out.census,
            draft,
            held_out.rows,
            held_out.clauses,
            cells=cells,
            as_spans=not has_class,
        )
    if train is None or found.spans.estimation:
        return found
    try:
        from bridgecontract.fitted.estimators.training_spans import TrainingSpans

        spans = TrainingSpans(model, train, holdout, draft, declared, challenger).measure()
    except (UnsupportedModelError, MissingExtraError) as reason:
        spans = _unknown_spans(str(reason), draft)
    return Found(spans, found.measurements)


def _declaration(error: object) -> DeclaredApproximation | None:
    if error is None or isinstance(error, DeclaredApproximation):
        return error
    if isinstance(error, bool) or not isinstance(error, Real) or not float(error) >= 0:
        raise InputError(f"approximation_error= takes a number of at least 0, got {error!r}")
    return DeclaredApproximation(float(error))


def _unknown_spans(reason: str, draft: Draft) -> Spans:
    unit = Unit(draft.decision.target.loss)
    gap = Unknown(f"Rely on held-out rows, or state a gap with its source. Here, {reason}."[:2000])
    excess = Unknown('Compare with "best-threshold": a class\'s best member needs a linear model.')
    return Spans(
        optimization=OptimizationSpan(
            quantity="objective-gap", unit=unit, evidence=gap, **draft.fields(gap)
        ),
        estimation=EstimationSpan(
            quantity="excess-risk", unit=unit, evidence=excess, **draft.fields(excess)
        ),
    )
