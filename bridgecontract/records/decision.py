"""What is being certified: the model, and the decision that it makes."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    AnyCase,
    Digest,
    Label,
    Many,
    Number,
    Record,
    Text,
    tagged_by,
)
from bridgecontract.metrics.targets import (
    CostMatrix,
    Costs,
    ErrorRate,
    Queue,
    Target,
)
from bridgecontract.records.classes import ModelClass

MAX_NAMES = 10_000
"""The most classes, and the most groups, that a contract can name."""
USUAL_CLASSES = (
    ("0", "1"),
    ("-1", "1"),
    ("no", "yes"),
    ("false", "true"),
    ("negative", "positive"),
)
"""The pairs of classes, in lower case, of which the second is known to be the positive one."""


class Subject(Record):
    """The model."""

    positional = "name"

    name: Text = Field(kw_only=False, description="The model's name.")
    version: Text | None = Field(default=None, description="The model's version.")
    digest: Digest | None = Field(default=None, description="The SHA-256 of the model's file.")


class Threshold(Record):
    """Flag a row when the model's output is at least the threshold."""

    positional = "threshold"

    kind: Literal["threshold"] = "threshold"
    threshold: Number = Field(kw_only=False, description="The least output that is flagged.")
    on: Annotated[Literal["score", "probability"], AnyCase] = Field(
        default="score", description="Whether the output is a raw score or a probability."
    )


class Argmax(Record):
    """Choose the class with the highest score."""

    kind: Literal["argmax"] = "argmax"


class LeastCost(Record):
    """Choose the class with the least expected cost under the model's probabilities."""

    kind: Literal["least-cost"] = "least-cost"


class TopShare(Record):
    """Queue the highest scores up to the queue's capacity, breaking ties without the label."""

    kind: Literal["top-share"] = "top-share"


class AsPredicted(Record):
    """Use the model's own output as it is."""

    kind: Literal["as-predicted"] = "as-predicted"


Action = Annotated[
    Threshold | Argmax | LeastCost | TopShare | AsPredicted,
    Field(discriminator="kind"),
    tagged_by("kind"),
]


class Words(Record):
    """Your own words for reports, as `Words(positive="default", flagged="declined")`.

    `positive` names a row of the positive class, and `flagged` says what happens to a flagged row.
    No bound depends on them.
    """

    positive: Text | None = Field(default=None, description="A positive row, as default or fraud.")
    flagged: Text | None = Field(default=None, description="What a flagged row is, as declined.")


class Decision(Record):
    """The loss, the action rule and the populations that a contract speaks of."""

    target: Target = Field(description="What the decision costs on one row.")
    action: Action = Field(default_factory=AsPredicted, description="How an output is acted on.")
    classes: Many[Label] | None = Field(
        default=None,
        max_length=MAX_NAMES,
        description="Two are assumed if absent. Of two, the positive one comes second.",
    )
    model_class: ModelClass | None = Field(default=None, description="Where the model came from.")
    reference: Text = Field(default="reference", description="The population of the evidence.")
    deployment: Text = Field(default="deployment", description="The population to be served.")
    sampling_unit: Text = Field(default="row", description="What is drawn independently.")
    words: Words | None = Field(default=None, description="What reports call things.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(
            self.reference != self.deployment,
            "reference and deployment need different names. "
            'If they are the same population, say so with the shift rule "no-shift/1"',
        )
        names = self.class_names
        require(len(set(names)) == len(names) != 1, "classes needs two or more different names")
        require(
            len(names) == 2 or not isinstance(self.target, Costs | Queue),
            f"this target needs two classes, got {len(names)}. Use a cost matrix",
        )
        require(
            self.classes is None or tuple(self.classes) == names,
            "classes does not fit the target. Remove it",
        )
        return self

    @property
    def class_names(self) -> tuple[str, ...]:
        """Empty where the label is not a class."""
        if isinstance(self.target, CostMatrix):
            return tuple(self.target.classes)
        if not self.target.has_classes:
            return ()
        return ("negative", "positive") if self.classes is None else tuple(self.classes)

    @property
    def flags_rows(self) -> bool:
        """Whether each row is either flagged or not, so that rates such as recall exist."""
        acts = isinstance(self.target, ErrorRate | Costs | Queue | CostMatrix)
        return acts and len(self.class_names) == 2
