"""The two ways to reach the Bayes rule: a declared approximation error, or inputs that repeat."""

from typing import Literal

from pydantic import Field

from bridgecontract.base.record import Many, NonNegative, Size, Text
from bridgecontract.records.evidence.base import INDEPENDENT_ROWS, Evidence
from bridgecontract.records.evidence.held_out import UNUSED_ROWS

NEAR_BAYES = "The best model in the class is within the declared error of the best function."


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


class RepeatedInputs(Evidence):
    """Held-out regret against the best action for each distinct input, for a loss with a table."""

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
