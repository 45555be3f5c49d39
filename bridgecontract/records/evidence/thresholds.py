"""The first three spans of any model with a score. Its class is every threshold on that score."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import MAX_COUNT, Count, Many, NonNegative, Number, Record
from bridgecontract.records.evidence.base import INDEPENDENT_ROWS, Evidence
from bridgecontract.records.evidence.held_out import FIXED_SIZE, UNUSED_ROWS, MeanBound, Rows

FOLLOWS_SCORE = "The model's own prediction is a threshold on its score."
_MOST_BANDS = 1000


class ThresholdGap(Evidence):
    """What another threshold saves on the held-out rows. Alone it says nothing of other rows."""

    rule: Literal["threshold-gap/1"] = "threshold-gap/1"
    saving: NonNegative = Field(description="The mean loss that the best threshold tried saves.")

    @property
    def summary(self) -> str:
        return "the threshold against the best one on the held-out rows"


class ScoreBands(Record):
    """The rows on one side of the threshold, in bands of score from the threshold outward."""

    negatives: Many[Count] = Field(max_length=_MOST_BANDS, description="The rows in each band.")
    positives: Many[Count] = Field(max_length=_MOST_BANDS, description="The rows in each band.")
    tied: Many[Count] = Field(
        default=(), max_length=_MOST_BANDS, description="The bands, from 0, that hold one score."
    )

    @model_validator(mode="after")
    def _lines_up(self) -> Self:
        require(len(self.negatives) == len(self.positives), "give both counts for every band")
        require(all(band < len(self.positives) for band in self.tied), "tied names no such band")
        return self

    @property
    def rows(self) -> int:
        return sum(self.negatives) + sum(self.positives)


class ThresholdRegret(Evidence):
    """The model's regret against the best threshold on its own score."""

    rule: Literal["threshold-regret/1"] = "threshold-regret/1"
    method: MeanBound = "gaffke"
    flagged: ScoreBands = Field(description="The flagged rows, from the lowest score up.")
    not_flagged: ScoreBands = Field(description="The other rows, from the highest score down.")
    best_on_rows: Number | None = Field(
        default=None, description="Roughly, the best threshold on these rows. No bound uses it."
    )
    rows: Rows | None = Field(default=None, description="Which rows were used.")

    assumes = (INDEPENDENT_ROWS, UNUSED_ROWS, FIXED_SIZE)

    @model_validator(mode="after")
    def _has_rows(self) -> Self:
        require(0 < self.row_count <= MAX_COUNT, f"the bands need 1 to {MAX_COUNT} rows")
        return self

    @property
    def row_count(self) -> int:
        return self.flagged.rows + self.not_flagged.rows

    @property
    def summary(self) -> str:
        return f"every threshold on the score, on {self.row_count:,} held-out rows"


class SameLoss(Evidence):
    """The spans before it are in the decision's own loss, so the map is the identity."""

    rule: Literal["same-loss/1"] = "same-loss/1"

    checks = ("The thresholds are compared in the decision's own loss.",)

    @property
    def summary(self) -> str:
        return "nothing to convert: the spans are in the decision's own loss"
