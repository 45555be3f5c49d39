"""Held-out rows that may be added to, and checked again, without end."""

from typing import ClassVar, Literal

from bridgecontract.records.evidence.base import INDEPENDENT_ROWS
from bridgecontract.records.evidence.held_out import UNUSED_ROWS, HeldOutMean

ONLY_ADDED = (
    "Between looks at these rows, whole sampled units were added and nothing else changed: "
    "no earlier row, model, comparator or claim."
)


class AnytimeMean(HeldOutMean):
    """The same counts, for a bound that holds at every number of rows at once.

    It has one method, so `method`, `ratio_bound` and `pooling` are not read.
    """

    rule: Literal["held-out-anytime/1"] = "held-out-anytime/1"  # type: ignore[assignment]

    stopping: ClassVar[str] = "anytime"
    assumes = (INDEPENDENT_ROWS, UNUSED_ROWS, ONLY_ADDED)

    @property
    def summary(self) -> str:
        return f"{super().summary}, valid as it grows"
