"""Evidence about a model's excess loss within a linear class. The radii are the decision's."""

from typing import Annotated, Literal

from pydantic import Field

from bridgecontract.base.record import AnyCase, NonNegative, Number, Positive, Record, Size
from bridgecontract.records.evidence.base import INDEPENDENT_ROWS, Evidence
from bridgecontract.records.evidence.held_out import UNUSED_ROWS, MeanBound, Stratum

DECLARED_IN_ADVANCE = "The class was declared in advance, and not read from the fit or the rows."
ROWS_WITHIN_LIMITS = "Every row of the population obeys the class's limits on inputs and labels."


class MeasuredIn(Record):
    """The class for which some numbers were measured. It must be the decision's."""

    weight_norm: Positive = Field(description="The limit on coefficients and intercept.")
    input_norm: Positive = Field(description="The limit on a row.")
    label_range: tuple[Number, Number] = Field(
        strict=False, description="The range of a label. Classes count as −1 and 1."
    )
    classes: Size | None = Field(
        default=None, ge=3, description="The number of classes, if each has a score of its own."
    )


class LinearEvidence(Evidence):
    """Numbers that hold for one loss and one linear class."""

    loss: Annotated[
        Literal["logistic", "squared", "squared-hinge", "hinge", "cross-entropy"], AnyCase
    ] = Field(description="The plain loss, with no penalty and no weights.")
    measured_in: MeasuredIn = Field(description="The class that the numbers are for.")
    norm: NonNegative = Field(description="The norm of the model's coefficients and intercept.")

    checks = ("The model lies in the class, and the evidence was measured for that class.",)


class ClassGap(LinearEvidence):
    """The model's plain training loss, less a proven floor under that of every member."""

    rule: Literal["class-gap/1"] = "class-gap/1"
    n: Size = Field(description="The number of training rows.")
    training_loss: NonNegative = Field(description="The model's mean loss, rounded up.")
    floor: NonNegative = Field(description="No member has a lower mean loss.")
    solver_gap: NonNegative | None = Field(
        default=None,
        description="The gap on the fit's own penalized or weighted objective. Only guides advice.",
    )

    @property
    def summary(self) -> str:
        return f"gap of the plain loss within the class, on {self.n:,} training rows"


class HeldOutExcess(LinearEvidence):
    """A bound on the excess from held-out rows. It holds however the model was fitted."""

    share: float = Field(
        default=1.0,
        gt=0,
        le=1,
        description="This rule's preset share of the span's delta. Other rules spent the rest.",
    )

    assumes = (INDEPENDENT_ROWS, UNUSED_ROWS, DECLARED_IN_ADVANCE, ROWS_WITHIN_LIMITS)


class FloorExcess(HeldOutExcess):
    """The model's held-out losses, and a proven floor under every member's mean on those rows."""

    rule: Literal["excess-floor/1"] = "excess-floor/1"
    method: MeanBound = "gaffke"
    losses: Stratum = Field(description="The model's losses.")
    floor: NonNegative = Field(description="No member has a lower mean loss on these rows.")

    @property
    def summary(self) -> str:
        return f"floor rule on {self.losses.rows:,} held-out rows"


class CurvatureExcess(HeldOutExcess):
    """The most that any member can gain on the model, proved on the held-out rows at one delta."""

    rule: Literal["excess-curvature/2"] = "excess-curvature/2"
    n: Size = Field(description="The number of held-out rows.")
    delta: float = Field(gt=0, lt=1, description="The least failure probability that it holds for.")
    gain: Number = Field(description="What the best fit to those rows gains on the model.")
    rise: NonNegative = Field(description="What sampling noise and confidence add to that.")

    @property
    def summary(self) -> str:
        return f"curvature rule on {self.n:,} held-out rows"


class ParabolaExcess(HeldOutExcess):
    """How much any member can gain on the model, as a parabola around a center.

    With L = ln(1/delta), the bound is gain + gain_per_nat·L/n + (slope + slope_per_nat·L/n)² over
    twice the curvature, provided that the parabola turns within the radius and the horizon.
    """

    rule: Literal["excess-curvature/1"] = "excess-curvature/1"
    n: Size = Field(description="The number of held-out rows.")
    gain: Number = Field(description="What the center gains on the model, with sampling noise.")
    gain_per_nat: NonNegative = Field(description="What confidence adds to the gain.")
    slope: NonNegative = Field(description="The steepest further gain, from the center.")
    slope_per_nat: NonNegative = Field(description="What confidence adds to the slope.")
    curvature: NonNegative = Field(description="The least curvature of the loss within the radius.")
    radius: NonNegative = Field(description="How far from the center that curvature holds.")
    horizon: NonNegative | None = Field(
        default=None, description="How far from the model the numbers hold. Everywhere if absent."
    )

    @property
    def summary(self) -> str:
        return f"curvature rule on {self.n:,} held-out rows"
