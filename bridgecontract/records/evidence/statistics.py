"""Held-out rows, reduced to what bounds AUC, KS, calibration error, bias or macro-F1."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import MAX_COUNT, Count, Label, Many, Record, Size, Text
from bridgecontract.metrics.metric import Metric
from bridgecontract.metrics.statistics import (
    AreaUnderCurve,
    KolmogorovSmirnov,
    MacroF1,
    Reliability,
)
from bridgecontract.records.claims import MAX_BANDS, Bands
from bridgecontract.records.decision import MAX_NAMES
from bridgecontract.records.evidence.base import Evidence
from bridgecontract.records.evidence.held_out import (
    HeldOutMean,
    Rows,
    Stratum,
    clauses_after_selection,
)

ALL_CLASSES = "The classes that the contract lists are all that occur."
MAX_EDGES = 10 * MAX_BANDS

Share = Annotated[float, Field(ge=0, le=1)]
ByClass = Annotated[Many[Count], Field(min_length=2, max_length=MAX_NAMES)]
ByBin = Annotated[Many[Count], Field(min_length=1, max_length=MAX_EDGES)]
Curve = Annotated[Many[Share], Field(min_length=2, max_length=1000)]
PER_MODEL = Field(min_length=1, max_length=2, description="The model's, then the comparator's.")
PARTS = Field(max_length=MAX_NAMES + 1, description="All the rows, and each claimed group.")


class Part(Record):
    """What is kept of all the rows, or of one group's."""

    group: Label | None = Field(default=None, description="The subgroup.")


class HeldOutStatistic(Evidence):
    """What the evidence for every metric that is no mean has."""

    row_count: Size = Field(description="How many rows there were.")
    withheld: Many[Label] | None = Field(
        default=None,
        max_length=MAX_NAMES,
        description="Claimed groups with too few rows to show, or without a class that is needed.",
    )
    dependent_on: Text | None = Field(
        default=None, description="What kept the rows from being a plain sample, as clusters."
    )
    group_claims: Size | None = Field(
        default=None,
        description="How many single-group claims share one delta. The number of groups if absent.",
    )
    selected_from: Size | None = Field(
        default=None, description="Among how many frozen candidates these rows chose the model."
    )
    rows: Rows | None = Field(default=None, description="Which rows were used.")

    assumes: ClassVar[tuple[str, ...]] = HeldOutMean.assumes
    measures: ClassVar[tuple[type[Metric], ...]]
    """The kinds of metric that it is evidence for."""

    if TYPE_CHECKING:
        parts: Sequence[Part]

    @model_validator(mode="after")
    def _has_each_group_once(self) -> Self:
        groups = [*(part.group for part in self.parts), *(self.withheld or ())]
        require(len(set(groups)) == len(groups), "two parts are of the same group")
        return self

    def assumed(self) -> tuple[str, ...]:
        return clauses_after_selection(self.assumes, self.selected_from)

    @property
    def summary(self) -> str:
        return f"held-out sample of {self.row_count:,}"


class Roc(Record):
    """Points along a ROC curve, for the plot. No bound rests on them."""

    false_positive_rates: Curve = Field(description="In rising order.")
    true_positive_rates: Curve = Field(description="One for each of those.")


class HeldOutRanking(HeldOutStatistic):
    """Evidence about the order of the scores."""

    curves: Many[Roc] = Field(
        default=(), max_length=2, description="On all rows: the model's, then the comparator's."
    )


class PlacedRows(Record):
    """For models that nearly agree. A row's lead is its share of pairs won, less the other's."""

    rare: Size = Field(description="The rows used of the rarer class.")
    common: Size = Field(description="The rows used of the other.")
    bet: float = Field(gt=0, lt=1, description="It was chosen on rows that are not used.")
    mean: float = Field(description="The mean lead.")
    gain_if_better: float = Field(description="The rarer class's mean of ln(1 + bet·lead) / bet.")
    gain_if_worse: float = Field(description="The same for minus the lead.")
    spread: Share = Field(description="The other class's root mean square of the lead.")
    disputed: Share = Field(description="At least the share of pairs on which the models differ.")


class AucPart(Part):
    """The rows, dealt at random into blocks that each hold both classes, or else placed."""

    observed: float = Field(ge=-1, le=1, description="The AUC of all pairs, or the difference.")
    placed: PlacedRows | None = Field(default=None, description="In place of blocks.")
    blocks: Stratum | None = Field(
        default=None, description="That of each block. Ties of unknown order count against."
    )
    blocks_at_best: Stratum | None = Field(
        default=None, description="If scores were rounded: with ties in the model's favor."
    )
    redeals: Many[Stratum] | None = Field(
        default=None,
        max_length=128,
        description="For a ranking that could well recur: further deals. The worst one counts.",
    )


class HeldOutAuc(HeldOutRanking):
    """For AUC and Gini, alone or minus a comparator's."""

    rule: Literal["held-out-auc/1"] = "held-out-auc/1"
    parts: Annotated[Many[AucPart], PARTS]

    measures = (AreaUnderCurve,)


class KsPart(Part):
    """The sizes of the classes, and KS on the rows."""

    positives: Size = Field(description="The positive rows.")
    negatives: Size = Field(description="The negative rows.")
    observed: Annotated[Many[Share], PER_MODEL]
    observed_at_best: Annotated[Many[Share], PER_MODEL] | None = Field(
        default=None, description="If scores were rounded: with every tie won."
    )


class HeldOutKs(HeldOutRanking):
    """For KS, alone or minus a comparator's."""

    rule: Literal["held-out-ks/1"] = "held-out-ks/1"
    parts: Annotated[Many[KsPart], PARTS]

    measures = (KolmogorovSmirnov,)


class BinnedClass(Record):
    """The probabilities that the rows of one class were given."""

    counts: ByBin = Field(description="The rows in each bin.")
    heights: ByBin = Field(
        description="How far those lie above the bin's lower edge, in all: whole widths of the bin."
    )

    @model_validator(mode="after")
    def _is_countable(self) -> Self:
        require(sum(self.counts) <= MAX_COUNT, f"more than {MAX_COUNT} rows")
        return self


class Distance(Record):
    """The metric on the rows. No bound rests on it."""

    bands: Bands | None = Field(default=None, description="Those of the claim that it is for.")
    value: Share = Field(description="Its value.")


class BinnedModel(Record):
    """One model's probabilities."""

    negatives: BinnedClass = Field(description="With many classes: the rows predicted wrongly.")
    positives: BinnedClass = Field(description="With many classes: the rows predicted rightly.")
    unplaced: Size | None = Field(
        default=None, description="Further rows, whose rounded scores lie on an edge."
    )
    observed: Many[Distance] = Field(max_length=MAX_EDGES, description="The estimates.")


class ReliabilityPart(Part):
    """Counts in bins."""

    models: Annotated[Many[BinnedModel], PER_MODEL]


class HeldOutReliability(HeldOutStatistic):
    """For the calibration error and the bias, alone or minus a comparator's."""

    rule: Literal["held-out-reliability/1"] = "held-out-reliability/1"
    edges: Many[Share] = Field(
        min_length=2, max_length=MAX_EDGES, description="From 0 to 1. A bin holds its upper edge."
    )
    precision: Share | None = Field(
        default=None, description="If scores were rounded down: by at most this share."
    )
    parts: Annotated[Many[ReliabilityPart], PARTS]

    measures = (Reliability,)


class Predictions(Record):
    """Some predictions, counted by their class."""

    predicted: ByClass = Field(description="The rows with that prediction.")
    right: ByClass = Field(description="Those of them that have it as their label.")


class MacroF1Part(Part):
    """Counts for each of the decision's classes, in their order."""

    labeled: ByClass = Field(description="The rows with that label.")
    models: Annotated[Many[Predictions], PER_MODEL]
    agreed: Predictions | None = Field(default=None, description="Those that both models made.")

    @model_validator(mode="after")
    def _lines_up(self) -> Self:
        tallies = [*self.models, *filter(None, [self.agreed])]
        lists = [self.labeled, *(one for each in tallies for one in (each.predicted, each.right))]
        require(len(set(map(len, lists))) == 1, "every list needs one count for each class")
        require(
            0 < max(map(sum, lists)) == sum(self.labeled) <= MAX_COUNT, "the counts do not add up"
        )
        return self


class HeldOutMacroF1(HeldOutStatistic):
    """For macro-F1, alone or minus a comparator's."""

    rule: Literal["held-out-macro-f1/1"] = "held-out-macro-f1/1"
    parts: Annotated[Many[MacroF1Part], PARTS]

    assumes = (*HeldOutMean.assumes, ALL_CLASSES)
    measures = (MacroF1,)
