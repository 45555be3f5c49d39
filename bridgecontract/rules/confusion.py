"""From a stored confusion matrix to the estimate and bounds of its metric."""

from functools import partial

import numpy as np

from bridgecontract.base.arrays import Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up
from bridgecontract.bounds.f1.quotients import (
    Cells,
    fraction_lower,
    fraction_upper,
)
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import sample_mean
from bridgecontract.bounds.strata.linear import counted_rows, linear_lower, linear_upper
from bridgecontract.metrics.confusion import Quotient
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.confusion import (
    ConfusionPart,
    HeldOutConfusion,
    HeldOutWeightedMeans,
    MeansPart,
)
from bridgecontract.rules.averages import Average
from bridgecontract.rules.figures import Figure, figure_of
from bridgecontract.rules.strata import sample_of


@figure_of.register
def _confusion(
    _: HeldOutConfusion, part: ConfusionPart, claim: Claim, decision: Decision
) -> Figure:
    metric = claim.topic.metric
    classes = 2 if isinstance(metric, Quotient) else len(decision.class_names)
    require(
        list(map(len, part.counts)) == [2 << metric.compared] * classes,
        f"each of {classes} classes needs two counts, or four with a comparator",
    )
    counts = np.array(part.counts, np.int64)
    return _quotient(metric, counts) if isinstance(metric, Quotient) else _balanced(counts)


@figure_of.register
def _weighted(
    evidence: HeldOutWeightedMeans, part: MeansPart, claim: Claim, decision: Decision
) -> Figure:
    """The means may share their clusters, so each takes an equal part of delta."""
    metric = claim.topic.metric
    is_quotient = isinstance(metric, Quotient)
    size = 1 + metric.compared if is_quotient else len(decision.class_names)
    require(len(part.means) == size, f"the {metric.noun} is made of {size} weighted means")

    low = -1.0 if metric.compared and not is_quotient else 0.0
    samples = [counted_rows(sample_of(each, low, 1.0, evidence.weight_cap)) for each in part.means]
    if not is_quotient:
        return _average(samples)
    ours, *theirs = map(Figure.of_mean, samples)
    return ours.minus(theirs[0]) if theirs else ours


def _quotient(metric: Quotient, table: Ints) -> Figure:
    tables, counts = np.array(metric.tables), table.ravel()
    if not metric.compared:
        cells = Cells(*tables.reshape(2, -1))
        lower, upper = (partial(bound, cells, counts) for bound in (fraction_lower, fraction_upper))
        return Figure(cells.on(counts), lower, upper)
    ours = Cells(*tables[:, :, [0, 0, 1, 1]].reshape(2, -1))
    theirs = Cells(*tables[:, :, [0, 1, 0, 1]].reshape(2, -1))
    return Figure.of_two_fractions(ours, theirs, counts)


def _balanced(table: Ints) -> Figure:
    support: tuple[float, ...] = (0.0, 1.0)
    if table.shape[1] == 4:
        support = (-1.0, 0.0, 1.0)
        table = np.column_stack([table[:, 1], table[:, 0] + table[:, 3], table[:, 2]])
    values = np.array(support)
    recalls = [Sample(values[n > 0], n[n > 0], support[0], 1.0, support) for n in table]
    figure = _average(recalls)
    return Average(figure.estimate, figure.lower, figure.upper, recalls)


def _average(samples: list[Sample]) -> Figure:
    """A class with no rows counts at its worst. The estimate skips it, as scikit-learn does."""
    ones = [1.0] * len(samples)
    recalls = [mean for mean in map(sample_mean, samples) if mean is not None]
    return Figure(
        sum(recalls) / len(recalls) if recalls else None,
        lambda delta: pad_down(linear_lower(samples, ones, delta=delta) / len(ones)),
        lambda delta: pad_up(linear_upper(samples, ones, delta=delta) / len(ones)),
    )
