"""Held-out rows, reduced to counts."""

from collections import Counter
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
NOT_THE_TRAINING_TABLE = "The held-out table is not the training table."
DISJOINT_IDS = "No held-out id is a training id."
FILE_IS_THE_MODEL = "The model's file is the model whose outputs were measured."
FROZEN_CANDIDATES = "Every candidate was frozen before these rows were seen, and none is left out."
ALL_GROUPS = "The groups that the contract lists are all that occur."
INVERSE_CHANCES = "Each weight is in proportion to one over the row's chance of being sampled."
FIXED_SIZE = "The number of rows was fixed before any result on them was seen."
MeanBound = Annotated[
    Literal["gaffke", "kl"],
    AnyCase,
    Field(description="Gaffke's bound, or the looser classical kl bound."),
]


def clauses_after_selection(clauses: tuple[str, ...], selected_from: int | None) -> tuple[str, ...]:
    """Rows that chose among candidates were used, but the candidates were frozen."""
    chosen = {UNUSED_ROWS: FROZEN_CANDIDATES} if selected_from else {}
    return tuple(chosen.get(clause, clause) for clause in clauses)


def drawn_by(unit: str) -> str:
    """The clause that clusters bring."""
    return f"The unit that is drawn is a {unit}."


class Rounding(Record):
    """What rounding up added to the values of a stratum."""

    total: float = Field(ge=0, description="The sum over all rows.")
    squares: float = Field(ge=0, description="The sum of squares over all rows.")
    largest: float = Field(ge=0, description="The most on any row.")
    unstated: Positive | None = Field(
        default=None, description="By how much the sum may exceed total, to hide a few rows."
    )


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
    withheld: Size | None = Field(
        default=None, description="The size of a group too small to show its rows."
    )
    stored_with: Label | None = Field(
        default=None,
        description="The group whose strata also count the withheld rows. If absent, the strata "
        "of no group count them, and where there are none they are unknown.",
    )

    @model_validator(mode="after")
    def _lines_up(self) -> Self:
        sizes = {len(self.values), len(self.counts if self.weights is None else self.weights)}
        require(sizes == {len(self.counts)}, "values, counts and weights need the same length")
        require(self.padding is None or self.weights, "padding needs weights")
        require(self.withheld or self.stored_with is None, "stored_with needs withheld")
        require(
            not self.withheld or (self.group and not self.rows and self.label is None),
            "a stratum with withheld rows has a group, and no label or rows of its own",
        )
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
    ratio_bound: Literal["tangent"] | None = Field(
        default=None,
        description="How a likelihood ratio is bounded on many values. If absent, by a band on all "
        "tails, which is looser on most rows.",
    )
    pooling: Literal["betting"] | None = Field(
        default=None,
        description="How strata are pooled under a change of their shares. If absent, by Fisher's "
        "method or Chernoff's bound, which are looser on most rows.",
    )
    strata: Many[Stratum] = Field(min_length=1, description="Each row is in exactly one.")
    by_score: Literal[True] | None = Field(
        default=None, description="Each stratum's label names a bin of scores, and no class."
    )
    group_claims: Size | None = Field(
        default=None,
        description="How many single-group claims share one delta. The number of groups if absent.",
    )
    groups_from_rows: Literal[True] | None = Field(
        default=None, description="Some claim is on a group that was read from the rows."
    )
    selected_from: Size | None = Field(
        default=None, description="Among how many frozen candidates these rows chose the model."
    )
    clustered: Literal[True] | None = Field(
        default=None, description="Each value is the mean over the rows of one sampling unit."
    )
    sample_weighted: Literal[True] | None = Field(
        default=None, description="The weights undo unequal chances of being sampled."
    )
    weight_cap: Positive | None = Field(default=None, description="The declared limit on a weight.")
    rows: Rows | None = Field(default=None, description="Which rows were used.")
    observed: Observed | None = Field(default=None, description="Figures for comparison.")

    assumes = (INDEPENDENT_ROWS, UNUSED_ROWS, FIXED_SIZE)
    checks = ("Every held-out value is one that the decision's target allows.",)

    @model_validator(mode="after")
    def _is_a_partition(self) -> Self:
        keys = {(stratum.group, stratum.label) for stratum in self.strata}
        require(len(keys) == len(self.strata), "two strata have the same group and label")
        shown = [stratum for stratum in self.strata if not stratum.withheld]
        has_pool = len(shown) < len(self.strata)
        require(
            len({(has_pool or each.group is None, each.label is None) for each in shown}) <= 1,
            "give a group in every stratum or in none, and the same for label",
        )
        require(
            all((each.weights is None) == (self.weight_cap is None) for each in shown),
            "give weight_cap together with weights in every stratum, or neither",
        )
        groups = {group for group, _ in keys} - {None}
        require(len(groups) <= MAX_NAMES, f"more than {MAX_NAMES} groups")
        cells = sum(len(stratum.values) for stratum in self.strata)
        require(
            cells <= MAX_STORED_VALUES,
            f"more than {MAX_STORED_VALUES} values. Round them up to fewer",
        )
        require(self.row_count <= MAX_COUNT, f"more than {MAX_COUNT} rows")
        return self

    @model_validator(mode="after")
    def _accounts_for_withheld_rows(self) -> Self:
        if not (moved := self.moved_rows()):
            return self
        stored: Counter[str | None] = Counter()
        for stratum in self.strata:
            if not stratum.withheld:
                stored[stratum.group] += stratum.rows
        require(
            not any(each.withheld and each.group in stored for each in self.strata),
            "a group with withheld rows has no other stratum",
        )
        require(
            stored[None] in (0, moved[None]),
            f"the strata of no group hold {stored[None]} rows, but {moved[None]} are withheld",
        )
        for host in moved.keys() - {None}:
            require(self.weight_cap is None, "weighted rows cannot be stored with another group")
            require(stored[host] >= moved[host], f"the group {host!r} lacks the withheld rows")
        return self

    def assumed(self) -> tuple[str, ...]:
        return clauses_after_selection(self.assumes, self.selected_from)

    def moved_rows(self) -> Counter[str | None]:
        """The number of withheld rows, by the group that they are stored with."""
        moved: Counter[str | None] = Counter()
        for stratum in self.strata:
            if stratum.withheld:
                moved[stratum.stored_with] += stratum.withheld
        return moved

    @property
    def unknown_rows(self) -> int:
        """The withheld rows that no stratum counts."""
        pooled = any(stratum.group is None and stratum.rows for stratum in self.strata)
        return 0 if pooled else self.moved_rows()[None]

    @property
    def row_count(self) -> int:
        return sum(stratum.rows for stratum in self.strata) + self.unknown_rows

    @property
    def summary(self) -> str:
        return f"held-out sample of {self.row_count:,}"
