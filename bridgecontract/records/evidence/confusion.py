"""Held-out rows, reduced to a confusion matrix."""

from typing import Annotated, Literal

from pydantic import Field

from bridgecontract.base.record import Count, Many, Positive
from bridgecontract.metrics.confusion import BalancedAccuracy, Quotient
from bridgecontract.records.decision import MAX_NAMES
from bridgecontract.records.evidence.held_out import Stratum
from bridgecontract.records.evidence.statistics import ALL_CLASSES, HeldOutStatistic, Part

MAX_MEANS = 100

Outcomes = Annotated[Many[Count], Field(min_length=2, max_length=4)]


class ConfusionPart(Part):
    """Counts by true class, and by what each model did."""

    counts: Many[Outcomes] = Field(
        min_length=2,
        max_length=MAX_NAMES,
        description="For each class: the rows that are not flagged, and those that are. With a "
        "comparator: flagged by neither, the comparator alone, the model alone, and both. For "
        "balanced accuracy, read right for flagged.",
    )


class HeldOutConfusion(HeldOutStatistic):
    """For balanced accuracy and F-beta, and for precision or F1 minus a comparator's."""

    rule: Literal["held-out-confusion/1"] = "held-out-confusion/1"
    parts: Many[ConfusionPart] = Field(
        max_length=MAX_NAMES + 1, description="All the rows, and each claimed group."
    )

    measures = (Quotient, BalancedAccuracy)

    def assumed(self) -> tuple[str, ...]:
        many = any(len(part.counts) > 2 for part in self.parts)
        return (*super().assumed(), *[ALL_CLASSES] * many)


class MeansPart(Part):
    """The weighted means that a metric is made of."""

    means: Many[Stratum] = Field(
        min_length=1,
        max_length=MAX_MEANS,
        description="For balanced accuracy, the recall of each class, less any comparator's. "
        "Otherwise the model's metric, and then the comparator's.",
    )


class HeldOutWeightedMeans(HeldOutStatistic):
    """For the same metrics as a confusion matrix, on clusters or rows with sampling weights."""

    rule: Literal["held-out-weighted-means/1"] = "held-out-weighted-means/1"
    weight_cap: Positive = Field(description="The declared limit on a weight.")
    parts: Many[MeansPart] = Field(
        max_length=MAX_NAMES + 1, description="All the rows, and each claimed group."
    )

    measures = (Quotient, BalancedAccuracy)

    def assumed(self) -> tuple[str, ...]:
        many = any(len(part.means) > 2 for part in self.parts)
        return (*super().assumed(), *[ALL_CLASSES] * many)
