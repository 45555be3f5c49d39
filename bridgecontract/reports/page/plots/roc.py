"""The ROC curve of the held-out rows, where AUC, Gini or KS is claimed."""

from collections.abc import Iterator

from bridgecontract.evaluation.result import Evaluation
from bridgecontract.records.evidence.statistics import HeldOutRanking
from bridgecontract.reports import wording
from bridgecontract.reports.page.chart import Axis, Chart, Line, Plot
from bridgecontract.reports.page.scales import Scale


def plots_of(evaluation: Evaluation) -> Iterator[Plot]:
    """One plot, with the comparator's curve if any measurement has it."""
    contract = evaluation.contract
    measured = [
        (each.evidence.curves, each.comparator)
        for each in contract.measurements
        if isinstance(each.evidence, HeldOutRanking) and each.evidence.curves
    ]
    if not measured:
        return
    curves, comparator = max(measured, key=lambda each: len(each[0]))
    ours, *theirs = (
        tuple(zip(curve.false_positive_rates, curve.true_positive_rates, strict=False))
        for curve in curves
    )
    whole = Scale(0, 1, 0.2)
    across, up, lead = (
        wording.in_own_words(phrase, contract.decision)
        for phrase in (
            "share of the other rows that are flagged",
            "share of positives that are flagged",
            "The dark curve is the model on the held-out rows, over all thresholds. The further "
            "it lies above the dashed diagonal, the better it puts positives first.",
        )
    )
    rivals = [Line(points, "rival") for points in theirs]
    chart = Chart(
        across=Axis(whole, across, in_percent=True),
        up=Axis(whole, up, in_percent=True),
        summary="The true positive rate against the false positive rate.",
        lines=(Line(((0.0, 0.0), (1.0, 1.0)), "guide"), *rivals, Line(ours)),
        is_square=True,
    )
    lead += f" The light curve is {comparator}." if theirs else ""
    yield Plot("ROC curve", f"{lead} It shows the rows, and is no bound.", chart)
