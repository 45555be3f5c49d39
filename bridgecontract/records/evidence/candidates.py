"""Evidence about a choice among frozen candidates, which the decision's class lists."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    Label,
    Many,
    NonNegative,
    Number,
    Record,
    Size,
    tagged_by,
)
from bridgecontract.metrics.targets import Brier, LogLoss
from bridgecontract.records.classes import MAX_CANDIDATES
from bridgecontract.records.evidence.base import INDEPENDENT_ROWS, Evidence
from bridgecontract.records.evidence.held_out import (
    FROZEN_CANDIDATES,
    MAX_STORED_VALUES,
    MeanBound,
    Rows,
    Stratum,
)

MAX_DIFFERENCES = 10_000
Surrogate = Annotated[Brier | LogLoss, Field(discriminator="kind"), tagged_by("kind")]
_WHOLE_CLASS = "The evidence covers exactly the candidates that the class lists."


class PairedEvidence(Evidence):
    """Summaries of one candidate's loss minus another's, on the same rows."""

    method: MeanBound = "gaffke"
    clustered: Literal[True] | None = Field(
        default=None, description="Each value is the mean over the rows of one sampling unit."
    )
    rows: Rows | None = Field(default=None, description="Which rows were used.")

    assumes = (INDEPENDENT_ROWS, FROZEN_CANDIDATES)
    checks = (_WHOLE_CLASS, "Every difference is one that the loss allows.")

    def summaries(self) -> list[Stratum]:
        raise NotImplementedError

    @property
    def row_count(self) -> int:
        return self.summaries()[0].rows

    @model_validator(mode="after")
    def _is_one_set_of_rows(self) -> Self:
        summaries = self.summaries()
        require(len(summaries) <= MAX_DIFFERENCES, f"more than {MAX_DIFFERENCES} differences")
        cells = sum(len(each.values) for each in summaries)
        require(
            cells <= MAX_STORED_VALUES,
            f"more than {MAX_STORED_VALUES} values. Compare fewer candidates",
        )
        require(len({each.rows for each in summaries}) == 1, "the differences count different rows")
        return self


class CandidateRegret(PairedEvidence):
    """The chosen candidate's regret against the best one, paying for the selection.

    As a measurement it is the direct route. As an estimation span it carries the optimization gap
    to the excess in the loss that the choice minimized.
    """

    rule: Literal["candidate-regret/1"] = "candidate-regret/1"
    chosen: Label = Field(description="The candidate that the contract is for.")
    candidates: Size = Field(description="How many were compared.")
    surrogate: Surrogate | None = Field(default=None, description="The loss; the target if absent.")
    preselected: Literal[True] | None = Field(
        default=None, description="It was chosen before these rows were seen."
    )
    differences: Many[Stratum] = Field(
        min_length=1,
        max_length=MAX_CANDIDATES,
        description="Its loss minus each rival's. Where the loss has few values, a summary that "
        "another matches or exceeds at every quantile is left out.",
    )

    def summaries(self) -> list[Stratum]:
        return list(self.differences)

    def assumed(self) -> tuple[str, ...]:
        early = ("The candidate was chosen before these rows were seen.",)
        return self.assumes + (early if self.preselected else ())

    @property
    def summary(self) -> str:
        return f"{self.chosen} against {self.candidates - 1:,} rivals on {self.row_count:,} rows"


class Comparison(Record):
    """One candidate's loss minus its rivals', on the target and on the surrogate."""

    name: Label = Field(description="The candidate.")
    target: Many[Stratum] = Field(
        min_length=1, max_length=MAX_CANDIDATES, description="As the differences of its regret."
    )
    surrogate: Stratum | None = Field(default=None, description="Against any one rival.")


class MeasuredPsi(PairedEvidence):
    """A calibration map measured over the candidates. It is a step function, within the class."""

    rule: Literal["measured-psi/1"] = "measured-psi/1"
    surrogate: Surrogate = Field(description="The loss whose excess the map takes.")
    members: Many[Comparison] = Field(
        min_length=2, max_length=MAX_CANDIDATES, description="One for each candidate."
    )

    def summaries(self) -> list[Stratum]:
        return [
            each for member in self.members for each in (*member.target, member.surrogate) if each
        ]

    @property
    def summary(self) -> str:
        return f"step function measured on {len(self.members):,} candidates"


class Score(Record):
    """One line of the table that a selection minimized."""

    name: Label = Field(description="The candidate.")
    sample_risk: Number = Field(description="Its mean loss on the rows.")
    penalty: NonNegative = Field(default=0.0, description="What the selection added to that.")


class ScoreTable(Evidence):
    """The objective of every candidate."""

    scores: Many[Score] = Field(
        min_length=2, max_length=MAX_CANDIDATES, description="One for each candidate."
    )


class SelectionGap(ScoreTable):
    """How far the chosen candidate's objective is above the least in the table."""

    rule: Literal["selection-gap/1"] = "selection-gap/1"
    chosen: Label = Field(description="The candidate that the contract is for.")

    checks = (_WHOLE_CLASS,)

    @property
    def summary(self) -> str:
        return f"{self.chosen} in a table of {len(self.scores):,} candidates"


class PenalizedSelection(ScoreTable):
    """The oracle bound for a choice by sample risk plus penalty, in the target loss."""

    rule: Literal["penalized-selection/1"] = "penalized-selection/1"
    n: Size = Field(description="The number of independent units behind each sample risk.")
    rows: Rows | None = Field(default=None, description="Which rows were used.")

    assumes = (
        INDEPENDENT_ROWS,
        FROZEN_CANDIDATES,
        "The penalties were fixed before these rows were seen.",
    )
    checks = (_WHOLE_CLASS, "The penalty of every candidate covers its deviation.")

    @property
    def summary(self) -> str:
        return f"oracle bound over {len(self.scores):,} candidates on {self.n:,} rows"
