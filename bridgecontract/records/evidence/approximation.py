"""Reaching the Bayes rule: a measured floor under its risk, or a declared approximation error."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import Many, NonNegative, Size, Text
from bridgecontract.records.evidence.base import INDEPENDENT_ROWS, Evidence
from bridgecontract.records.evidence.held_out import (
    FIXED_SIZE,
    UNUSED_ROWS,
    MeanBound,
    Rows,
    Stratum,
)

NEAR_BAYES = "The best model in the class is within the declared error of the best function."
LABELS_ALIKE = (
    "A row's further labels were made in the same way as its first, and how many it has does not "
    "depend on what they say."
)
FROZEN_CHALLENGER = "The second model was chosen without the held-out rows."


class DeclaredApproximation(Evidence):
    """How much more loss the best member has than the best function. Data can only refute it."""

    positional = "value"

    rule: Literal["declared-approximation/1"] = "declared-approximation/1"
    value: NonNegative = Field(kw_only=False, description="The declared limit, in the span's unit.")
    source: Text | None = Field(default=None, description="The grounds for it.")
    challenger_floor: NonNegative | None = Field(
        default=None, description="A challenger showed that the error is at least this."
    )

    assumes = (NEAR_BAYES,)
    checks = ("No recorded challenger refutes the declared error.",)

    @property
    def summary(self) -> str:
        floor = self.challenger_floor
        refuted = (
            f", but a challenger shows at least {floor!r}" if (floor or 0) > self.value else ""
        )
        return f"declared as {self.value!r}{refuted}"

    @property
    def stated_source(self) -> str:
        return self.source or "none given"


class BayesRegret(Evidence):
    """The model's loss on each row's labels, above the least that any action has on them.

    As a measurement it is the direct route. As an approximation span it also takes the regret
    against the best threshold, which is a part of it.
    """

    rule: Literal["bayes-regret/1"] = "bayes-regret/1"
    method: MeanBound = "gaffke"
    excess: Stratum = Field(description="The model's mean loss on a row's labels, less the least.")
    floor: Stratum | None = Field(default=None, description="That least mean loss.")
    loss: Stratum | None = Field(
        default=None, description="The model's mean loss on a row's labels."
    )
    lead: Stratum | None = Field(
        default=None, description="The model's mean loss on a row's labels, less a challenger's."
    )
    further_labels: Size | None = Field(default=None, description="Besides the first of each row.")
    cells: Size | None = Field(default=None, description="The distinct inputs, if they repeat.")
    gains: Many[NonNegative] | None = Field(
        default=None,
        min_length=6,
        max_length=6,
        description="Where inputs repeat: for each preset stake, the most that any rule gains, "
        "in widths of the loss.",
    )
    rows: Rows | None = Field(default=None, description="Which rows were used.")

    assumes = (INDEPENDENT_ROWS, UNUSED_ROWS, FIXED_SIZE)
    checks = ("Every stored value is within the range that the target allows.",)

    @model_validator(mode="after")
    def _is_one_set_of_rows(self) -> Self:
        summaries = list(filter(None, (self.excess, self.floor, self.loss, self.lead)))
        require(
            not any(each.weights or each.excluded or each.withheld for each in summaries),
            "every row must count, and equally",
        )
        require({each.rows for each in summaries} == {self.row_count or 1}, "the rows must agree")
        return self

    def assumed(self) -> tuple[str, ...]:
        alike = (LABELS_ALIKE,) if self.further_labels else ()
        return self.assumes + alike + ((FROZEN_CHALLENGER,) if self.lead else ())

    @property
    def row_count(self) -> int:
        return self.excess.rows

    @property
    def summary(self) -> str:
        more = self.further_labels
        labels = f"{more:,} further labels" if more else "one label each"
        inputs = f", and {self.cells:,} distinct inputs" if self.cells else ""
        return f"{self.row_count:,} held-out rows with {labels}{inputs}"


class RepeatedInputs(Evidence):
    """The part of `BayesRegret` for inputs that repeat, which older contracts store alone."""

    rule: Literal["repeated-inputs/1"] = "repeated-inputs/1"
    n: Size = Field(description="The number of held-out rows.")
    cells: Size = Field(description="The number of distinct inputs among them.")
    gains: Many[NonNegative] = Field(
        min_length=6,
        max_length=6,
        description="For each preset stake, the most that any rule gains, in widths of the loss.",
    )

    assumes = (INDEPENDENT_ROWS, UNUSED_ROWS)

    @property
    def summary(self) -> str:
        return f"{self.cells:,} distinct inputs in {self.n:,} held-out rows"
