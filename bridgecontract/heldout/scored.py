"""Held-out rows with their losses: all that a contract needs from a model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.heldout import losses
from bridgecontract.heldout.actions import Output, actions_of, probabilities_of, require_same_scale
from bridgecontract.heldout.chosen import require_other_rows
from bridgecontract.heldout.classes import Classes, classes_of
from bridgecontract.heldout.columns import Categories, Codes
from bridgecontract.heldout.layout import Layout, layout_of
from bridgecontract.heldout.losses import Constant
from bridgecontract.heldout.options import Options
from bridgecontract.metrics.catalog import RATES
from bridgecontract.metrics.targets import Brier, CostMatrix, Costs, ErrorRate, LogLoss, Queue
from bridgecontract.records.decision import Action, AsPredicted, Decision, Threshold
from bridgecontract.records.evidence.shift import LabelShift


@dataclass(frozen=True)
class Scored:
    """One entry for each row, or for each set of equal rows that `layout` counts."""

    decision: Decision
    layout: Layout
    losses: Floats
    comparator_losses: Floats | None = None
    labels: Codes | None = None
    actions: Codes | None = None
    constant: Constant | None = None

    def values_of(self, metric: str) -> Floats:
        """The metric on each row; NaN where a rate leaves the row out."""
        if metric in RATES:
            return np.array(RATES[metric].table, dtype=np.float64)[self.labels, self.actions]
        if metric == "risk":
            return self.losses
        assert self.comparator_losses is not None
        return self.losses - self.comparator_losses


def decision_of(
    options: Options,
    layout: Layout,
    action: Action | None = None,
    classes: Classes | None = None,
) -> Decision:
    target = options.get("target") or ErrorRate()
    names = None if classes is None or isinstance(target, CostMatrix) else classes.names
    given = {key: options.get(key) for key in ("model_class", "reference", "deployment")}
    named: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    return Decision(
        target=target,
        action=action or AsPredicted(),
        classes=names,
        sampling_unit=layout.sampling_unit,
        **named,
    )


def read_classes(labels: Categories, options: Options) -> Classes:
    """The classes of the decision. Where the positive one matters, it must be clear."""
    target, shift = options.get("target"), options.get("shift")
    declared = options.get("classes")
    if isinstance(target, CostMatrix):
        classes = classes_of(labels, declared=target.classes if declared is None else declared)
        require(
            set(classes.names) == set(target.classes) and "positive" not in options,
            f"the cost matrix has the classes {list(target.classes)[:10]}, and the second of two "
            f"is the positive one. It does not fit {list(classes.names)[:10]} or positive=",
        )
        return replace(classes, names=tuple(target.classes), knows_positive=True)
    classes = classes_of(labels, declared=declared, positive=options.get("positive"))
    has_rates = any(claim.metric in RATES for claim in options.get("claims") or ())
    by_rate = isinstance(shift, LabelShift) and shift.positive_rate is not None
    if has_rates or by_rate or isinstance(target, Costs | Queue):
        classes.require_positive()
    return classes


def score_classes(
    labels: Categories, classes: Classes, outputs: list[Output], options: Options
) -> Scored:
    """Score the model's output, and the comparator's if it follows."""
    truth, layout = classes.codes_of(labels, "labels"), layout_of(options, len(labels.codes))
    target = options.get("target") or ErrorRate()
    if isinstance(target, LogLoss | Brier):
        require(all(each.threshold is None for each in outputs), "this target takes no threshold")
        action, actions = None, None
        scores = [
            losses.forecast_losses(target, truth, probabilities_of(each, classes))
            for each in outputs
        ]
    else:
        for each in outputs:
            require_other_rows(each, truth, classes, layout.counts)
        chosen, rules = zip(*(actions_of(each, classes, target) for each in outputs), strict=True)
        shares_threshold = (
            outputs[-1].threshold is not None and "comparator_threshold" not in options
        )
        if len(outputs) > 1 and shares_threshold and isinstance(rules[1], Threshold):
            require_same_scale(*outputs)
        layout, (truth, *taken) = layout.merged([truth, *chosen], len(classes.names))
        action, actions = rules[0], taken[0]
        scores = [losses.action_losses(target, truth, each) for each in taken]
    decision = decision_of(options, layout, action, classes)
    constant = losses.constant_for_classes(decision, truth, layout.row_weights())
    rival = scores[1] if len(scores) > 1 else None
    return Scored(decision, layout, scores[0], rival, truth, actions, constant)


def score_numbers(
    labels: Any, target: losses.Regression, outputs: list[Output], options: Options
) -> Scored:
    """Score a regression's predictions, and the comparator's if they follow."""
    require(all(each.threshold is None for each in outputs), "a regression takes no threshold")
    truth = losses.within_range(labels, target, "labels")
    layout = layout_of(options, len(truth))
    scores = [
        losses.regression_losses(target, truth, losses.within_range(each.values, target, each.name))
        for each in outputs
    ]
    constant = losses.constant_for_numbers(target, truth, layout.row_weights())
    rival = scores[1] if len(scores) > 1 else None
    return Scored(decision_of(options, layout), layout, scores[0], rival, constant=constant)
