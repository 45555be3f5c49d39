"""The in-class route over every threshold on a model's own score."""

from dataclasses import replace

import numpy as np

from bridgecontract.bounds.regret.thresholds import (
    Flank,
    threshold_regret_lower,
    threshold_regret_under_label_shift,
    threshold_regret_upper,
)
from bridgecontract.metrics.catalog import BEST_THRESHOLD
from bridgecontract.metrics.targets import Queue, TargetLoss
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.shift import LabelShift, PopulationSet
from bridgecontract.records.evidence.thresholds import (
    SameLoss,
    ScoreBands,
    ThresholdGap,
    ThresholdRegret,
)
from bridgecontract.records.spans import Measurement
from bridgecontract.rules import derive
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Bracket, Link, Query, Reading, including
from bridgecontract.rules.populations import shares_of

MOVE_THRESHOLD = "Move the threshold, and certify the new one on fresh rows."
NO_BETTER_THRESHOLD = "Label more held-out rows: these show no better threshold."
MORE_ROWS = "Label more held-out rows."


def savings_of(target: TargetLoss, *, flagged: bool) -> np.ndarray:
    """What reversing a decision saves on a negative row and on a positive one."""
    labels, actions = np.arange(2), np.full(2, int(flagged))
    return target.losses(labels, actions) - target.losses(labels, 1 - actions)


def positive_rates(shift: object, decision: Decision) -> tuple[float, float] | None:
    """The least and the greatest that a declared label shift allows."""
    if not isinstance(shift, LabelShift) or not shift.has_size:
        return None
    return shares_of(shift, decision)[decision.class_names[1]]


@derive.register
def _gap(evidence: ThresholdGap, context: Context) -> list[Link]:
    _expect(context, "objective-gap")
    return [context.term(evidence.saving, advice=NO_BETTER_THRESHOLD)]


@derive.register
def _regret(evidence: ThresholdRegret, context: Context) -> list[Link]:
    is_direct = isinstance(context.span, Measurement)
    _expect(context, "regret" if is_direct else "excess-risk")
    target, delta = context.decision.target, context.delta
    flanks = [
        _flank(evidence.flagged, savings_of(target, flagged=True)),
        _flank(evidence.not_flagged, savings_of(target, flagged=False)),
    ]
    upper = threshold_regret_upper(flanks, delta=delta, method=evidence.method)
    lower = min(upper, threshold_regret_lower(flanks, delta=delta))

    def brackets() -> dict[str, Bracket]:
        return {"threshold": Bracket(lower, upper, delta, evidence.best_on_rows)}

    def upper_under(shift: PopulationSet) -> float | None:
        if (rates := positive_rates(shift, context.decision)) is None:
            return None
        return threshold_regret_under_label_shift(flanks, positive_rate=rates, delta=delta)

    advice = MOVE_THRESHOLD if lower else NO_BETTER_THRESHOLD
    gives = context.port("regret" if is_direct else "excess-risk", BEST_THRESHOLD)
    whole = context.adds(None, gives, upper, advice=advice if is_direct else MORE_ROWS)

    def carry(gap: Reading, query: Query) -> Reading:
        gap = replace(gap, terms=tuple(replace(term, advice=advice) for term in gap.terms))
        return replace(including(whole.carry(Reading(), query), gap), upper_under=upper_under)

    takes = None if is_direct else context.port("objective-gap", BEST_THRESHOLD)
    return [replace(whole, takes=takes, carry=carry, brackets=brackets)]


@derive.register
def _same_loss(evidence: SameLoss, context: Context) -> list[Link]:
    _expect(context, "calibration-map")
    takes, gives = (context.port(name, BEST_THRESHOLD) for name in ("excess-risk", "regret"))
    return [Link(context.place, takes, gives, lambda reading, _: reading)]


def _expect(context: Context, quantity: str) -> None:
    context.expect(quantity=quantity, comparator=BEST_THRESHOLD)
    decision = context.decision
    context.expect_plain_unit(decision.target.loss)
    if not decision.flags_rows or isinstance(decision.target, Queue) or decision.target.amount_cap:
        raise context.mismatch("unit", "the error rate or the costs of a choice between 2 classes")


def _flank(bands: ScoreBands, savings: np.ndarray) -> Flank:
    counts = np.array([bands.negatives, bands.positives], np.int64).T
    return Flank(counts, np.isin(np.arange(len(counts)), bands.tied), savings)
