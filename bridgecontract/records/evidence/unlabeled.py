"""Held-out rows of which some may have no label."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import Count, Many
from bridgecontract.records.evidence.base import Evidence
from bridgecontract.records.evidence.held_out import HeldOutMean, Rows
from bridgecontract.records.evidence.statistics import ALL_CLASSES

AT_BEST, UNLABELED = "observed at best", "missing labels"
"""The two terms of an error ledger that stand for "observed", which is then a range."""


class HeldOutRange(Evidence):
    """Counts of a metric, with the missing labels filled in to make it highest and lowest."""

    rule: Literal["held-out-range/1"] = "held-out-range/1"
    unlabeled: Count = Field(description="The rows with no label.")
    in_doubt: Count = Field(description="Those of them whose label could change the metric.")
    may_not_count: Literal[True] | None = Field(
        default=None, description="Some label decides whether the rate counts its row."
    )
    of_listed_classes: Literal[True] | None = Field(
        default=None, description="A missing label is taken to be one of the decision's classes."
    )
    highest: Many[HeldOutMean] = Field(
        min_length=1,
        max_length=2,
        description="All the rows, filled in. A difference of two rates has one filling for a "
        "positive difference, and one for a negative.",
    )
    lowest: Many[HeldOutMean] | None = Field(
        default=None,
        min_length=1,
        max_length=2,
        description="The same. Absent if none is in doubt.",
    )
    rows: Rows | None = Field(default=None, description="Which rows were used.")

    assumes = HeldOutMean.assumes
    checks = HeldOutMean.checks

    @model_validator(mode="after")
    def _fills_the_same_rows(self) -> Self:
        most = math.inf if self.highest[0].clustered else self.row_count  # That counts clusters.
        require(
            self.in_doubt <= self.unlabeled <= most,
            "in_doubt is at most unlabeled, which is at most the number of rows",
        )
        require(
            (self.lowest is None) == (self.in_doubt == 0),
            "give lowest exactly when some rows are in doubt",
        )
        shared = [each.model_dump(exclude={"strata"}) for each in self.fillings]
        require(
            all(fields == shared[0] for fields in shared)
            and len({self._sizes(each) for each in self.fillings}) == 1,
            "the fillings must hold the same rows, and differ only in their values",
        )
        require(
            all(stratum.label is None for each in self.fillings for stratum in each.strata),
            "rows that may have no label cannot be split by label",
        )
        return self

    @staticmethod
    def _sizes(filling: HeldOutMean) -> frozenset[tuple[str | None, int, int | None]]:
        return frozenset((each.group, each.rows, each.withheld) for each in filling.strata)

    @property
    def fillings(self) -> tuple[HeldOutMean, ...]:
        return (*self.highest, *(self.lowest or ()))

    def assumed(self) -> tuple[str, ...]:
        return (*self.highest[0].assumed(), *[ALL_CLASSES] * bool(self.of_listed_classes))

    @property
    def row_count(self) -> int:
        return self.highest[0].row_count

    @property
    def weight_cap(self) -> float | None:
        return self.highest[0].weight_cap

    @property
    def summary(self) -> str:
        whole = self.highest[0].summary
        if not self.unlabeled:
            return whole
        noun = "unlabeled rows" if self.highest[0].clustered else "unlabeled"
        return f"{whole}, with {self.unlabeled:,} {noun}, of which {self.in_doubt:,} matter"
