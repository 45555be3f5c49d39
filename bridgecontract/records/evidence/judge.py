"""Gold scores on a few held-out rows, corrected by a judge's scores on many."""

from typing import Annotated, Literal

from pydantic import Field

from bridgecontract.base.record import Many, Number, Record, Size
from bridgecontract.metrics.metric import Mean
from bridgecontract.records.decision import MAX_NAMES
from bridgecontract.records.evidence.held_out import HeldOutMean, Stratum
from bridgecontract.records.evidence.statistics import HeldOutStatistic, Part

RANDOM_LABELS = "The rows that have a gold score were drawn at random from all that were judged."
UNTUNED_JUDGE = "The judge scored each row on its own, and was not tuned on these gold scores."


class JudgedDraw(Record):
    """Each labeled row's gold value, less `weight` times the judge's excess over a block's mean."""

    weight: float = Field(ge=0, le=1, description="How far the judge is trusted.")
    corrected: Stratum = Field(description="The corrected values.")


class JudgedPart(Part):
    """The rows of a group, or all of them."""

    units: Size = Field(description="How many sampled units the part has, labeled or not.")
    draws: Many[JudgedDraw] = Field(
        min_length=1,
        max_length=65,
        description="Several, if the same table could well recur. The worst of them counts.",
    )


class JudgeFigures(Record):
    """How the judge did, for comparison only. No bound rests on them."""

    mean: Number = Field(description="The judge's, over all rows.")
    gold_mean: Number = Field(description="Over the labeled rows.")
    bias: Number = Field(description="The judge's mean minus the gold one, on the labeled rows.")
    worth: Size = Field(description="About how many gold scores alone would give the same slack.")
    equals_gold: Literal[True] | None = Field(
        default=None, description="On every labeled row. One draw is then of the gold values alone."
    )


class HeldOutJudged(HeldOutStatistic):
    """For the mean gold score, alone or minus a comparator's. `row_count` counts labeled units."""

    rule: Literal["held-out-judge/1"] = "held-out-judge/1"
    parts: Annotated[
        Many[JudgedPart],
        Field(min_length=1, max_length=MAX_NAMES + 1, description="All the rows, and each group."),
    ]
    judge: JudgeFigures = Field(description="Figures for comparison.")
    labels_look_chosen: Literal[True] | None = Field(
        default=None, description="The labeled rows differ from the rest by more than chance."
    )

    assumes = (*HeldOutMean.assumes, RANDOM_LABELS, UNTUNED_JUDGE)
    measures = (Mean,)

    @property
    def units(self) -> int:
        """How many were judged."""
        return max(part.units for part in self.parts)

    @property
    def summary(self) -> str:
        return f"{self.row_count:,} gold scores among {self.units:,} judged"
