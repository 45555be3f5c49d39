"""Held-out rows, reduced to counts."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    MAX_COUNT,
    AnyCase,
    Count,
    Digest,
    Label,
    Many,
    Positive,
    Record,
    Size,
    Text,
)
from bridgecontract.records.decision import MAX_NAMES
from bridgecontract.records.evidence.base import INDEPENDENT_ROWS, Evidence

MAX_STORED_VALUES = 200_000
SKETCH_BITS = 1024
UNUSED_ROWS = "The rows played no part in fitting or choosing the model, threshold or comparator."
FROZEN_CANDIDATES = "Every candidate was frozen before these rows were seen, and none is left out."
MeanBound = Annotated[
    Literal["gaffke", "kl"],
    AnyCase,
    Field(description="Gaffke's bound, or the looser classical kl bound."),
]


class Rounding(Record):
    """What rounding up added to the values of a stratum."""

    total: float = Field(ge=0, description="The sum over all rows.")
    squares: float = Field(ge=0, description="The sum of squares over all rows.")
    largest: float = Field(ge=0, description="The most on any row.")


class AddedWeight(Record):
    """What raising each weight of a stratum to the next level added, as weight at one value."""

    pivot: float = Field(description="The value at which the added weight sits.")
    levels: Many[Positive] = Field(
        min_length=1,
        max_length=MAX_STORED_VALUES,
        description="In rising order. No row weighed less than the first.",
    )
    total: float = Field(ge=0, description="The sum over all rows.")
    squares: float = Field(ge=0, description="The sum of squares over all rows.")


class Stratum(Record):
    """How often each value occurred among the rows of one group and true class."""

    group: Label | None = Field(default=None, description="The subgroup.")
    label: Label | None = Field(default=None, description="The true class.")
    values: Many[float] = Field(
        max_length=MAX_STORED_VALUES, description="The values of the metric."
    )
    counts: Many[Count] = Field(
        max_length=MAX_STORED_VALUES, description="The rows with each value."
    )
    weights: Many[Positive] | None = Field(default=None, description="The weight of each value.")
    excluded: Count | None = Field(default=None, description="Rows that the rate leaves out.")
    rounding: Rounding | None = Field(default=None, description="If the values were rounded up.")
    padding: AddedWeight | None = Field(default=None, description="If the weights were rounded up.")

    @model_validator(mode="after")
    def _lines_up(self) -> Self:
        sizes = {len(self.values), len(self.counts if self.weights is None else self.weights)}
        require(sizes == {len(self.counts)}, "values, counts and weights need the same length")
        require(self.padding is None or self.weights, "padding needs weights")
        return self

    @property
    def rows(self) -> int:
        return sum(self.counts) + (self.excluded or 0)


class IdSketch(Record):
    """Enough of a set of ids to see whether it overlaps another, and too little to list any."""

    ids: Size = Field(description="How many distinct ids there are.")
    bits: str = Field(
        pattern=r"^[0-9a-f]+$", max_length=SKETCH_BITS // 4, description="In hexadecimal."
    )


class Rows(Record):
    """Which held-out rows were used."""

    digest: Digest | None = Field(default=None, description="The SHA-256 of their content.")
    name: Text | None = Field(default=None, description="The declared name of the held-out set.")
    ids_digest: Digest | None = Field(default=None, description="The SHA-256 of the sorted ids.")
    id_sketch: IdSketch | None = Field(default=None, description="Shows ids shared with a set.")
    labels_digest: Digest | None = Field(
        default=None, description="Of the sizes of the classes, or of all labels in any order."
    )
    outputs_digest: Digest | None = Field(
        default=None, description="Of the model's outputs, where `digest` leaves them out."
    )


class Observed(Record):
    """Mean losses on the held-out rows, for comparison only. No bound rests on them."""

    model: float = Field(description="The model's.")
    comparator: float | None = Field(default=None, description="The comparator's.")
    constant: float | None = Field(default=None, description="The best constant action's.")
    constant_action: Text | None = Field(default=None, description="That action.")


class HeldOutMean(Evidence):
    """Counts of a metric on held-out rows. Its range follows from the decision's target."""

    rule: Literal["held-out-mean/1"] = "held-out-mean/1"
    method: MeanBound = "gaffke"
    strata: Many[Stratum] = Field(min_length=1, description="Each row is in exactly one.")
    group_claims: Size | None = Field(
        default=None,
        description="How many single-group claims share one delta. The number of groups if absent.",
    )
    selected_from: Size | None = Field(
        default=None, description="Among how many frozen candidates these rows chose the model."
    )
    clustered: Literal[True] | None = Field(
        default=None, description="Each value is the mean over the rows of one sampling unit."
    )
    weight_cap: Positive | None = Field(default=None, description="The declared limit on a weight.")
    rows: Rows | None = Field(default=None, description="Which rows were used.")
    observed: Observed | None = Field(default=None, description="Figures for comparison.")

    assumes = (INDEPENDENT_ROWS, UNUSED_ROWS)
    checks = ("Every held-out value is one that the decision's target allows.",)

    @model_validator(mode="after")
    def _is_a_partition(self) -> Self:
        keys = {(stratum.group, stratum.label) for stratum in self.strata}
        require(len(keys) == len(self.strata), "two strata have the same group and label")
        require(
            len({(group is None, label is None) for group, label in keys}) == 1,
            "give a group in every stratum or in none, and the same for label",
        )
        require(
            all((each.weights is None) == (self.weight_cap is None) for each in self.strata),
            "give weight_cap together with weights in every stratum, or neither",
        )
        require(len({group for group, _ in keys}) <= MAX_NAMES, f"more than {MAX_NAMES} groups")
        cells = sum(len(stratum.values) for stratum in self.strata)
        require(
            cells <= MAX_STORED_VALUES,
            f"more than {MAX_STORED_VALUES} values. Round them up to fewer",
        )
        require(self.row_count <= MAX_COUNT, f"more than {MAX_COUNT} rows")
        return self

    def assumed(self) -> tuple[str, ...]:
        return (INDEPENDENT_ROWS, FROZEN_CANDIDATES) if self.selected_from else self.assumes

    @property
    def row_count(self) -> int:
        return sum(stratum.rows for stratum in self.strata)

    @property
    def summary(self) -> str:
        return f"held-out sample of {self.row_count:,}"
