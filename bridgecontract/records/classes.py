"""Model classes. A class is declared before fitting, and its name says which one it is."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    Interval,
    Label,
    Many,
    Number,
    Positive,
    Record,
    Size,
    Text,
    tagged_by,
)

MAX_CANDIDATES = 1000


class NamedClass(Record):
    """A class that the contract knows by its name alone."""

    positional = "name"

    kind: Literal["named"] = "named"
    name: Text = Field(kw_only=False, description="What the class holds.")


class LinearClass(Record):
    """Linear models of bounded norm, on inputs of bounded norm."""

    kind: Literal["linear"] = "linear"
    weight_norm: Positive = Field(description="Limit on the norm of coefficients and intercept.")
    input_norm: Positive = Field(description="Limit on the norm of a row, in the whole population.")
    label_range: Interval | None = Field(default=None, description="Needed for squared loss.")

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        ends = self.label_range
        require(ends is None or ends[0] < ends[1], "label_range needs two different ends")
        return self

    @property
    def name(self) -> str:
        return f"linear models of norm at most {self.weight_norm!r}"


class Codebooks(Record):
    """Every k-means codebook with that many centers, in a ball that holds every possible row.

    `certify` refuses a row or a center outside the ball, and takes no counts or clusters. Its
    direct route takes a floor from random blocks of the held-out rows, which does not depend on the
    radius. With `train`, a second route adds the training gap to twice the deviation over all
    codebooks, unless the model is a pipeline. The contract pays for both and uses the smaller
    bound.
    """

    kind: Literal["codebooks"] = "codebooks"
    clusters: Size = Field(description="The number of centers.")
    radius: float = Field(
        ge=1e-40, le=1e40, description="Limit on the distance of any row or center from the origin."
    )
    origin: Many[Number] | None = Field(
        default=None, max_length=10**6, description="The middle of the ball. Zero if absent."
    )

    @property
    def name(self) -> str:
        return f"codebooks of {self.clusters} centers in a ball of radius {self.radius!r}"

    @property
    def reach(self) -> float:
        """The radius that bounds use, which allows for rows normalized in single precision."""
        return self.radius * (1 + 1e-6)


class Candidates(Record):
    """A few frozen models, such as the checkpoints of one run."""

    positional = "names"

    kind: Literal["candidates"] = "candidates"
    names: Many[Label] = Field(
        kw_only=False, min_length=2, max_length=MAX_CANDIDATES, description="One for each model."
    )

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        require(len(set(self.names)) == len(self.names), "candidates need different names")
        return self

    @property
    def name(self) -> str:
        return f"{len(self.names)} frozen candidates"


ModelClass = Annotated[
    NamedClass | LinearClass | Codebooks | Candidates,
    Field(discriminator="kind"),
    tagged_by("kind"),
    BeforeValidator(lambda value: NamedClass(value) if isinstance(value, str) else value),
]
