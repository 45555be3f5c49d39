"""The set-up of `bridgecontract certify`: which columns to read, and what to claim from them."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.record import (
    AnyCase,
    Delta,
    Label,
    Many,
    Number,
    Positive,
    Record,
    Size,
    Text,
    Time,
    fold,
    tagged_by,
)
from bridgecontract.metrics.targets import Target
from bridgecontract.records.claims import Claim
from bridgecontract.records.classes import ModelClass
from bridgecontract.records.contract import MAX_CLAIMS, Testing
from bridgecontract.records.decision import MAX_NAMES
from bridgecontract.records.evidence.shift import Shift
from bridgecontract.records.versioned import Versioned

_SHORT_NAMES = {"none": "no-shift", "log-loss": "clipped-log-loss", "brier": "clipped-brier"}
_FIRST_FIELDS = {
    "total-variation": "radius",
    "chi-square": "radius",
    "kl": "radius",
    "likelihood-ratio": "ratio",
    "label-shift": "positive_rate",
    "queue": "capacity",
    "clipped-log-loss": "clip",
    "clipped-brier": "clip",
}


def _in_short(text: str) -> tuple[str, dict[str, Any]]:
    """Read "kind:0.1" or "kind:key=0.1,key=0.2..0.5"."""
    kind, _, arguments = text.partition(":")
    kind = _SHORT_NAMES.get(fold(kind), fold(kind))
    fields: dict[str, Any] = {}
    for argument in filter(None, arguments.split(",")):
        key, _, value = argument.rpartition("=")
        key = key.strip() or _FIRST_FIELDS.get(kind, "")
        require(
            key and key not in fields, f"name each value once, as in low=0,high=1. Got {text!r}"
        )
        ends = [_number(end) for end in value.split("..")]
        fields[key] = ends[0] if len(ends) == 1 else ends
    return kind, fields


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r:.60} is not a number") from None


def _short_target(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    kind, fields = _in_short(value)
    return {key.replace("-", "_"): number for key, number in fields.items()} | {"kind": kind}


def _short_shift(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    kind, fields = _in_short(value)
    if kind == "subgroup-mix" or (kind == "label-shift" and "positive_rate" not in fields):
        fields = {"shares": fields} if fields else {}
    return fields | {"rule": kind if "/" in kind else f"{kind}/1"}


def _short_claim(value: Any) -> Any:
    """Read "recall", "recall >= 0.8" or "risk <= 0.1"."""
    if not isinstance(value, str):
        return value
    metric, *limit = re.split("([<>]=)", value, maxsplit=1)
    if not limit:
        return {"metric": metric}
    return {"metric": metric, "at_most" if limit[0] == "<=" else "at_least": _number(limit[1])}


AnyShift = Annotated[Shift, Field(discriminator="rule"), tagged_by("rule")]
ShortShift = Annotated[
    AnyShift, BeforeValidator(_short_shift, json_schema_input_type=AnyShift | str)
]
ShortTarget = Annotated[Target, BeforeValidator(_short_target, json_schema_input_type=Target | str)]
ShortClaim = Annotated[Claim, BeforeValidator(_short_claim, json_schema_input_type=Claim | str)]
Headings = Text | Annotated[Many[Text], Field(min_length=1, max_length=MAX_NAMES)]
Names = Annotated[Many[Label], Field(max_length=MAX_NAMES)]


class Columns(Record):
    """The table's columns, by their headings."""

    label: Text | None = Field(default=None, description="The true class, or the true value.")
    score: Headings | None = Field(
        default=None, description="The model's output: one column, or one for each class."
    )
    loss: Text | None = Field(default=None, description="In place of label and score.")
    comparator: Headings | None = Field(
        default=None, description="A second model's output or loss."
    )
    group: Text | None = Field(default=None, description="The subgroup.")
    cluster: Text | None = Field(default=None, description="The independent unit of each row.")
    count: Text | None = Field(default=None, description="How many rows each row stands for.")
    id: Text | None = Field(default=None, description="The id. It names the set in a ledger.")


class Setup(Versioned):
    """How to certify a table. The keys other than `columns` are those of `certify_table`."""

    format: Annotated[Literal["bridgecontract-setup/1"], AnyCase] = Field(
        default="bridgecontract-setup/1", description="The version of this file format."
    )
    columns: Columns = Field(default_factory=Columns, description="What the columns hold.")

    threshold: Number | None = Field(default=None, description="The least score that is flagged.")
    target: ShortTarget | None = Field(
        default=None, description="The loss on one row. The error rate if absent."
    )
    positive: Label | bool | None = Field(default=None, description="The label that is flagged.")
    classes: Names | None = Field(default=None, description="In the order of the score columns.")
    comparator_name: Text | None = Field(default=None, description='"incumbent" if absent.')
    comparator_threshold: Number | None = Field(default=None, description="The model's if absent.")

    limit: Number | None = Field(default=None, description="On the headline, and on each group.")
    claims: Many[ShortClaim] | None = Field(
        default=None, max_length=MAX_CLAIMS, description="With a limit, they follow the headline."
    )
    confidence: Delta | None = Field(default=None, description="0.95 if absent.")
    testing: Annotated[Testing, AnyCase] | None = Field(
        default=None, description="together if absent. all-must-pass proves only a pass."
    )
    method: Annotated[Literal["gaffke", "kl"], AnyCase] | None = Field(
        default=None, description="Gaffke's bound if absent."
    )
    shift: ShortShift | None = Field(
        default=None, description="How deployment may differ. Unknown if absent."
    )
    holdout_from: Annotated[Literal["reference", "deployment"], AnyCase] | None = Field(
        default=None, description="Rows drawn from deployment itself need no declared shift."
    )

    group_names: Names | None = Field(default=None, description="Covered even if they have no row.")
    weight_by: Annotated[Literal["cluster", "row"], AnyCase] | None = Field(
        default=None, description="Whether each cluster counts equally, as if absent, or each row."
    )
    max_cluster_rows: Size | None = Field(default=None, description="For weighting by row.")
    train_ids: Text | None = Field(
        default=None, description="A table of the training rows' ids, relative to this file."
    )
    holdout_name: Text | None = Field(default=None, description="A ledger counts its uses by it.")

    name: Text | None = Field(default=None, description="The model's name.")
    version: Label | None = Field(default=None, description="The model's version.")
    model_file: Text | None = Field(
        default=None, description="The file that will ship, relative to this file."
    )
    model_class: ModelClass | None = Field(default=None, description="Where the model came from.")
    reference: Text | None = Field(default=None, description="The population of the rows.")
    deployment: Text | None = Field(default=None, description="The population to be served.")
    owner: Text | None = Field(default=None, description="Who answers for the evidence.")
    valid_for: Positive | None = Field(default=None, description="In days. A year if absent.")
    issued: Time | None = Field(default=None, description="Now if absent.")

    def keywords(self) -> dict[str, Any]:
        """The same set-up, as `certify_table` takes it."""
        plural = ("group", "cluster", "count", "id")
        columns = {f"{key}s" if key in plural else key: value for key, value in self.columns}
        return columns | {key: value for key, value in self if key not in ("format", "columns")}
