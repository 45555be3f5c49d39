"""Which measure serves a metric, on each kind of rows."""

from collections.abc import Callable, Collection, Mapping
from types import UnionType
from typing import Any, Protocol

from bridgecontract.heldout.census import Census
from bridgecontract.heldout.combinations import BY_KEYWORD
from bridgecontract.heldout.counting import RowCounter
from bridgecontract.heldout.labels.judged import JudgedMeasure
from bridgecontract.heldout.labels.worst_case import RangeMeasure
from bridgecontract.heldout.measures.anytime import AnytimeMeasure
from bridgecontract.heldout.measures.confusion import ConfusionMeasure
from bridgecontract.heldout.measures.macro_f1 import MacroF1Measure
from bridgecontract.heldout.measures.means import MeanMeasure
from bridgecontract.heldout.measures.paired import AnswersMeasure, SquaresMeasure
from bridgecontract.heldout.measures.ranking import RankingMeasure
from bridgecontract.heldout.measures.reliability import ReliabilityMeasure
from bridgecontract.heldout.measures.weighted_ranking import (
    ClassWeightedRankingMeasure,
    WeightedRankingMeasure,
)
from bridgecontract.heldout.measures.weighted_ratios import (
    WeightedMacroF1Measure,
    WeightedReliabilityMeasure,
)
from bridgecontract.metrics.confusion import BalancedAccuracy, Quotient
from bridgecontract.metrics.hedging import AnsweredErrorDifference
from bridgecontract.metrics.metric import Mean, Metric
from bridgecontract.metrics.regression import RootDifference
from bridgecontract.metrics.statistics import MacroF1, RankingMetric, Reliability
from bridgecontract.records.spans import MeasurementEvidence


class Measure(RowCounter, Protocol):
    """How one kind of metric is counted, and what is stored of it."""

    def evidence(self, census: Census, **fields: Any) -> MeasurementEvidence:
        """`fields` are those that `HeldOut.measurements` gives to all evidence."""


ByMetric = Mapping[type | UnionType, Callable[[Any], Measure]]

_ON_ANY_ROWS: ByMetric = {Mean: MeanMeasure, Quotient | BalancedAccuracy: ConfusionMeasure}
_ON_PLAIN_ROWS: ByMetric = {
    **_ON_ANY_ROWS,
    RankingMetric: RankingMeasure,
    Reliability: ReliabilityMeasure,
    MacroF1: MacroF1Measure,
    RootDifference: SquaresMeasure,
    AnsweredErrorDifference: AnswersMeasure,
}
_RATIOS: ByMetric = {Reliability: WeightedReliabilityMeasure, MacroF1: WeightedMacroF1Measure}
_BY_KEYWORD: Mapping[str, ByMetric] = {
    "stopping": {Mean: AnytimeMeasure},
    "judge": {Mean: JudgedMeasure},
    "missing_labels": {Mean: RangeMeasure},
    # A measure of plain rows stores that it met clusters, and its claims stay Open.
    "clusters": {**_ON_PLAIN_ROWS, **_RATIOS},
    "sampled_by": {**_ON_PLAIN_ROWS, **_RATIOS, RankingMetric: ClassWeightedRankingMeasure},
    "sample_weight": {**_ON_ANY_ROWS, **_RATIOS, RankingMetric: WeightedRankingMeasure},
}


def measure_of(metric: Metric, keywords: Collection[str]) -> Measure:
    """Each of those keywords that is given must list the metric, and the first one decides."""
    given = [_listed(metric, keyword) for keyword in _BY_KEYWORD if keyword in keywords]
    return given[0] if given else _listed(metric, None)


def _listed(metric: Metric, keyword: str | None) -> Measure:
    for kind, measure in (_BY_KEYWORD[keyword] if keyword else _ON_PLAIN_ROWS).items():
        if isinstance(metric, kind):
            return measure(metric)
    if keyword not in BY_KEYWORD:
        raise NotImplementedError(f"nothing measures {metric}")
    subject = f"the {metric.noun}" + ", minus the comparator's," * metric.compared
    instead = "Claim a mean over rows, such as the risk, accuracy or recall"
    raise BY_KEYWORD[keyword].refusal(subject, instead)
