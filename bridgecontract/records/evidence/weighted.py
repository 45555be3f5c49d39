"""Rows with sampling weights, reduced to the few sums that bound a metric that is no mean."""

from typing import Annotated, Literal

from pydantic import Field

from bridgecontract.base.record import Many, Positive, Record, Size
from bridgecontract.metrics.statistics import (
    AreaUnderCurve,
    KolmogorovSmirnov,
    MacroF1,
    Reliability,
)
from bridgecontract.records.claims import MAX_BANDS, Bands
from bridgecontract.records.decision import MAX_NAMES
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.statistics import (
    ALL_CLASSES,
    MAX_EDGES,
    PARTS,
    PER_MODEL,
    HeldOutRanking,
    HeldOutStatistic,
    Part,
    Share,
)

SAMPLED_BY_CLASS = "A row's chance of being sampled depended on its class alone."


class WeightedSpread(Record):
    """Of a weighted mean, with the weights scaled to add up to 1. All is rounded up."""

    units: Size = Field(description="The rows, or the clusters.")
    reach: Positive = Field(description="The greatest weight that a unit could have had.")
    squares: Positive = Field(description="The sum of the squared weights.")
    error: float = Field(ge=0, description="The standard error of the mean.")


class WeightedRatio(Record):
    """A ratio of two sums over the units."""

    value: Share = Field(description="Its size on the units.")
    spread: WeightedSpread = Field(description="The greatest, over the signs of any bins.")


class WeightedPairs(Record):
    """A row's placement is the weighted share of its pairs that are ranked rightly."""

    rare: WeightedSpread = Field(description="Of the placements of the class with fewer rows.")
    common: WeightedSpread = Field(description="Of those of the other.")
    interaction: float = Field(ge=0, description="Limits how far the latter may be understated.")


class WeightedAucPart(Part):
    """The AUC of all the pairs, and its spread."""

    observed: float = Field(ge=-1, le=1, description="The AUC, or the difference of two.")
    pairs: WeightedPairs | None = Field(default=None, description="Unless a class has few rows.")


class HeldOutWeightedAuc(HeldOutRanking):
    """For AUC and Gini with sampling weights, alone or minus a comparator's."""

    rule: Literal["held-out-weighted-auc/1"] = "held-out-weighted-auc/1"
    parts: Annotated[Many[WeightedAucPart], PARTS]

    measures = (AreaUnderCurve,)


class WeightedRates(Record):
    """The spread of each class's rate, at the threshold where it is greatest."""

    positives: WeightedSpread = Field(description="Of the true positive rate.")
    negatives: WeightedSpread = Field(description="Of the false positive rate.")


class WeightedKsPart(Part):
    """KS on the rows, and its spread."""

    observed: Annotated[Many[Share], PER_MODEL]
    rates: Many[WeightedRates] | None = Field(
        default=None, max_length=2, description="For each of those, unless a class has few rows."
    )


class HeldOutWeightedKs(HeldOutRanking):
    """For KS with sampling weights, alone or minus a comparator's."""

    rule: Literal["held-out-weighted-ks/1"] = "held-out-weighted-ks/1"
    parts: Annotated[Many[WeightedKsPart], PARTS]

    measures = (KolmogorovSmirnov,)


class WeightedDistance(Record):
    """How far the probabilities lie from the labels, for the bands of one claim."""

    bands: Bands | None = Field(default=None, description="The edges between the bands.")
    models: Annotated[
        Many[Annotated[Many[WeightedRatio | None], Field(max_length=MAX_BANDS + 1)]],
        Field(max_length=2, description="For each model, each band. Null where it has few units."),
    ]


class WeightedReliabilityPart(Part):
    """The calibration error, or the bias."""

    distances: Many[WeightedDistance] = Field(max_length=MAX_EDGES, description="By their bands.")


class ReliabilityPoint(Record):
    """One bin of probability, for the plot. No bound rests on it."""

    predicted: Share = Field(description="The weighted mean probability.")
    observed: Share = Field(description="The weighted share of positives.")


class HeldOutWeightedReliability(HeldOutStatistic):
    """For the calibration error and the bias, on clusters or rows with sampling weights."""

    rule: Literal["held-out-weighted-reliability/1"] = "held-out-weighted-reliability/1"
    points: Many[ReliabilityPoint] = Field(
        default=(), max_length=10, description="The model's, on all rows."
    )
    parts: Annotated[Many[WeightedReliabilityPart], PARTS]

    measures = (Reliability,)


class WeightedClassScores(Record):
    """One model's F1."""

    observed: Share | None = Field(default=None, description="The macro-F1 of the units.")
    classes: Many[WeightedRatio | None] = Field(
        min_length=2, max_length=MAX_NAMES, description="Null for a class with few units."
    )


class WeightedMacroF1Part(Part):
    """The F1 of each of the decision's classes, in their order."""

    models: Annotated[Many[WeightedClassScores], PER_MODEL]


class HeldOutWeightedMacroF1(HeldOutStatistic):
    """For macro-F1, on clusters or rows with sampling weights."""

    rule: Literal["held-out-weighted-macro-f1/1"] = "held-out-weighted-macro-f1/1"
    parts: Annotated[Many[WeightedMacroF1Part], PARTS]

    assumes = (*HeldOutMean.assumes, ALL_CLASSES)
    measures = (MacroF1,)
