"""Observed rates against predicted probabilities, where calibration error or bias is claimed."""

from collections.abc import Iterator

import numpy as np

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper
from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.bounds.reliability.bins import Bins
from bridgecontract.evaluation.result import Evaluation
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.statistics import HeldOutReliability
from bridgecontract.records.evidence.weighted import HeldOutWeightedReliability
from bridgecontract.reports import wording
from bridgecontract.reports.page.chart import Axis, Chart, Dot, Line, Plot
from bridgecontract.reports.page.scales import Scale
from bridgecontract.rules.figures import bins_of


def plots_of(evaluation: Evaluation) -> Iterator[Plot]:
    """One plot, from the first measurement that has the model's bins on all rows."""
    for measurement in evaluation.contract.measurements:
        evidence = measurement.evidence
        if isinstance(evidence, HeldOutWeightedReliability) and evidence.points:
            dots = [Dot((each.predicted, each.observed), "seen") for each in evidence.points]
            yield _plot(dots, [], evaluation.contract.decision)
            return
        if not isinstance(evidence, HeldOutReliability):
            continue
        for part in (part for part in evidence.parts if part.group is None):
            try:
                bins = bins_of(evidence, part.models[0])
            except InputError:  # The evaluation reports it.
                continue
            if (bins.counts.sum(axis=1) >= CROWD).any():
                yield _plot(*_marks(bins), evaluation.contract.decision)
                return


def _marks(bins: Bins) -> tuple[list[Dot], list[Line]]:
    sizes = bins.counts.sum(axis=1)
    totals = (bins.counts * (bins.least_means + bins.greatest_means) / 2).sum(axis=1)
    dots, lines = [], []
    for index in np.flatnonzero(sizes >= CROWD):
        rows, events = int(sizes[index]), int(bins.counts[index, 1])
        predicted = float(totals[index] / rows)
        dots.append(Dot((predicted, events / rows), "seen"))
        ends = (bound(events, n=rows, delta=0.025) for bound in (rate_lower, rate_upper))
        lines.append(Line(tuple((predicted, end) for end in ends), "rival"))
    return dots, lines


def _plot(dots: list[Dot], lines: list[Line], decision: Decision) -> Plot:
    points = [line.points[1] for line in lines] or [dot.point for dot in dots]
    scale = Scale.around([0.0, *(value for point in points for value in point)])
    across, up = "mean predicted probability", "observed share of positives"
    if not decision.flags_rows:
        across, up = "mean probability of the likeliest class", "share of rows where it is right"
    furthest = max(dots, key=lambda dot: abs(dot.point[0] - dot.point[1])).point
    chart = Chart(
        across=Axis(scale, across, in_percent=True),
        up=Axis(scale, wording.in_own_words(up, decision), in_percent=True),
        summary="The bin furthest off predicts {:.0%} and shows {:.0%}.".format(*furthest),
        lines=(Line(((0.0, 0.0), (scale.high, scale.high)), "guide"), *lines),
        dots=tuple(dots),
        is_square=True,
    )
    bars = ", and its bar is a 95% interval for that bin alone" if lines else ""
    lead = (
        f"Each dot is one bin of the held-out rows{bars}. Calibrated probabilities lie on the "
        f"dashed diagonal, and those below it are too high. Bins of under {CROWD} rows are left "
        "out."
    )
    return Plot("Reliability of the probabilities", lead, chart)
