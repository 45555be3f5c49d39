"""Every case, by topic."""

from benchmarks.audit import (
    calibration,
    candidates,
    composition,
    confusion,
    convergence,
    decisions,
    deviation,
    excess,
    held_out,
    joint,
    kmeans,
    losses,
    many_classes,
    shifts,
    spans,
    statistics,
    strata,
    training,
    unlabeled,
)

TOPICS = {
    "Held-out means": held_out.CASES,
    "Ranking, calibration error and macro-F1": statistics.CASES,
    "Confusion matrices, gaps and sampling weights": confusion.CASES,
    "Missing labels": unlabeled.CASES,
    "Amounts, regression, abstention and sets": losses.CASES,
    "Shifts": shifts.CASES,
    "Strata": strata.CASES,
    "Several claims, groups and clusters": joint.CASES,
    "Selection and monitoring": decisions.CASES,
    "Candidates": candidates.CASES,
    "Composition and rounding": composition.CASES,
    "Calibration": calibration.CASES,
    "Deviation": deviation.CASES,
    "Excess risk": excess.CASES + many_classes.CASES,
    "Fitted models": training.CASES + kmeans.CASES,
    "Spans of any model": spans.CASES,
    "Convergence": convergence.CASES,
}
CASES = {case.name: case for cases in TOPICS.values() for case in cases}
