"""Held-out rows, reduced to what compares two models' RMSE, or their error among answered rows."""

from typing import Annotated, Literal

from pydantic import Field

from bridgecontract.base.record import Count, Many, NonNegative
from bridgecontract.metrics.hedging import AnsweredErrorDifference
from bridgecontract.metrics.regression import RootDifference
from bridgecontract.records.evidence.held_out import Stratum
from bridgecontract.records.evidence.statistics import PARTS, HeldOutStatistic, Part


class SquaresPart(Part):
    """The squared errors of two models on the same rows, each over the largest possible error."""

    differences: Stratum = Field(description="The model's minus the comparator's.")
    comparator: Stratum = Field(description="The comparator's.")


class HeldOutSquares(HeldOutStatistic):
    """For a root mean square minus a comparator's."""

    rule: Literal["held-out-squares/1"] = "held-out-squares/1"
    precision: NonNegative = Field(description="How far each value was rounded, either way.")
    parts: Annotated[Many[SquaresPart], PARTS]

    measures = (RootDifference,)


class AnswersPart(Part):
    """What two models that may abstain did on the same rows."""

    counts: Many[Count] = Field(
        min_length=9,
        max_length=9,
        description="The rows where the model abstained, was right and was wrong, each split by "
        "the same three for the comparator.",
    )


class HeldOutAnswers(HeldOutStatistic):
    """For the error among answered rows minus a comparator's."""

    rule: Literal["held-out-answers/1"] = "held-out-answers/1"
    parts: Annotated[Many[AnswersPart], PARTS]

    measures = (AnsweredErrorDifference,)
