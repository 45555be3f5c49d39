"""Contracts from predictions or losses that are already computed."""

from typing import Any, Unpack

from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.actions import Output
from bridgecontract.heldout.columns import as_array, categories_of, digest_of
from bridgecontract.heldout.draft import Draft
from bridgecontract.heldout.layout import layout_of
from bridgecontract.heldout.losses import Regression, within_range
from bridgecontract.heldout.measurements import measure
from bridgecontract.heldout.options import Options, read_options
from bridgecontract.heldout.scored import (
    Scored,
    decision_of,
    read_classes,
    score_classes,
    score_numbers,
)
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS
from bridgecontract.metrics.targets import BoundedLoss
from bridgecontract.records.contract import ContractRecord


def certify_predictions(
    labels: Any,
    scores: Any,
    threshold: float | None = None,
    *,
    comparator: Any = None,
    **keywords: Unpack[Options],
) -> ContractRecord:
    """Make a contract from held-out labels and a model's output on the same rows.

    `scores` holds one score a row, flagged when it is at least `threshold` (0.5 by default
    for probabilities); or predicted classes; or one column for each class; or a regression's
    predictions. `comparator` is a second model's output in any of these forms, and makes the
    headline the regret against it. The other keywords are those of `Options`.
    """
    options = read_options(keywords)
    require(not isinstance(comparator, str), "comparator= takes a second set of scores here")
    truth = as_array(labels, "labels")
    values = as_array(scores, "scores", rows=len(truth))
    outputs = [Output(values, "scores", threshold, None if threshold is None else "score")]
    if comparator is not None:
        outputs.append(comparator_output(comparator, len(truth), threshold, options))
    target = options.get("target")
    require(not isinstance(target, BoundedLoss), "for a loss of your own, call certify_losses")
    if isinstance(target, Regression):
        scored, known = score_numbers(truth, target, outputs, options), truth
    else:
        column = categories_of(truth, "labels")
        scored = score_classes(column, read_classes(column, options), outputs, options)
        known = column.codes
    return _contract(scored, options, digest_of(known, values))


def certify_losses(
    losses: Any, *, comparator: Any = None, **keywords: Unpack[Options]
) -> ContractRecord:
    """Make a contract from a loss of your own on each held-out row, such as a graded answer.

    `target=BoundedLoss(low=..., high=...)` declares its range, which is [0, 1] by default.
    `comparator` holds a second model's losses on the same rows.
    """
    options = read_options(keywords)
    target = options.setdefault("target", BoundedLoss(low=0, high=1))
    if not isinstance(target, BoundedLoss):
        raise InputError("certify_losses takes target=BoundedLoss(low=..., high=...)")
    ours = within_range(as_array(losses, "losses"), target, "losses")
    theirs = None
    if comparator is not None:
        theirs = within_range(
            as_array(comparator, "comparator", rows=len(ours)), target, "comparator"
        )
    layout = layout_of(options, len(ours))
    scored = Scored(decision_of(options, layout), layout, ours, theirs)
    return _contract(scored, options, digest_of(ours))


def comparator_output(values: Any, rows: int, threshold: float | None, options: Options) -> Output:
    """A comparator's decisions are taken as they are, whatever the model's threshold."""
    array, own = as_array(values, "comparator", rows=rows), options.get("comparator_threshold")
    if own is not None:
        return Output(array, "comparator", own, "score")
    flags = array.ndim == 1 and array.dtype.kind in "biuf" and ((array == 0) | (array == 1)).all()
    return Output(array, "comparator", None if flags else threshold)


def comparator_name(scored: Scored, options: Options) -> str | None:
    """The declared name of the frozen comparator, or the one that the claims use."""
    if scored.comparator_losses is None:
        return None
    claimed = {claim.comparator for claim in options.get("claims") or ()}
    names = claimed - {None, BAYES, BEST_IN_CLASS} | {options.get("comparator_name")} - {None}
    require(
        len(names) <= 1, f"there is one comparator, but it has the names {sorted(map(str, names))}"
    )
    return next(iter(names), "incumbent")


def _contract(scored: Scored, options: Options, digest: str) -> ContractRecord:
    name, groups = comparator_name(scored, options), scored.layout.group_names
    draft = Draft(scored.decision, options, comparator=name, groups=groups)
    return draft.contract(measurements=measure(scored, draft, digest=digest))
