"""The parts of a span: unit, scope, assumptions, confidence and expiry."""

import math
from fractions import Fraction
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    AnyCase,
    Delta,
    Many,
    Name,
    Positive,
    Record,
    Size,
    Text,
    Time,
)

Trigger = Literal["model-changed", "data-changed", "population-changed", "monitor-alarm"]
TRIGGERS: tuple[Trigger, ...] = get_args(Trigger)
AssumptionStatus = Literal["checked", "declared", "unverified", "violated"]
LEAST_DELTA = 1e-100
"""Split among any number of groups and candidates, it still does not underflow."""
UNASSIGNED = "unassigned"
LOGARITHMIC_LOSSES = ("logistic", "log", "cross-entropy", "clipped-log-loss")
_LN_2_ABOVE = math.nextafter(math.log(2), 1)


class Unit(Record):
    """What the numbers of a span are measured in."""

    positional = "loss"

    loss: Name = Field(
        kw_only=False,
        description='The loss, such as "logistic" or "hinge". "target" is the decision\'s own.',
    )
    base: Annotated[Literal["nats", "bits"], AnyCase] | None = Field(
        default=None, description="For a logarithmic loss. Nats if absent."
    )
    reduction: Annotated[Literal["mean", "sum"], AnyCase] = Field(
        default="mean", description="Whether the loss is averaged or summed over rows."
    )
    n: Size | None = Field(default=None, description="For a sum: the number of rows summed.")
    scale: Positive | None = Field(
        default=None, description="The factor by which the loss was multiplied, as 100 for cents."
    )

    def __str__(self) -> str:
        reduction = f"summed over {self.n or 'an unknown number of'} rows"
        parts = [
            f"{self.loss} loss",
            self.base,
            reduction if self.reduction == "sum" else "mean per row",
            self.scale and f"times {self.scale:g}",
        ]
        return ", ".join(part for part in parts if isinstance(part, str))

    def per_row_factor(self, loss: str) -> Fraction | None:
        """What turns a number in this unit into a plain mean in nats; None if nothing does."""
        rows = self.n if self.reduction == "sum" else 1
        if rows is None or (self.base is not None and loss not in LOGARITHMIC_LOSSES):
            return None
        return Fraction(_LN_2_ABOVE if self.base == "bits" else 1) / (
            rows * Fraction(self.scale or 1)
        )


class Scope(Record):
    """Where a span's evidence holds."""

    positional = "population"

    population: Text = Field(
        kw_only=False, description="The population. For shift, the one that it carries to."
    )
    model_class: Text | None = Field(default=None, description="The decision's, if absent.")
    sampling_unit: Text | None = Field(default=None, description="The decision's, if absent.")


class Assumption(Record):
    """A clause that the evidence rests on."""

    positional = "text"

    text: Text = Field(kw_only=False, description="The clause.")
    status: Annotated[AssumptionStatus, AnyCase] = Field(
        default="declared", description="Unverified and violated clauses withdraw the span."
    )
    owner: Text | None = Field(default=None, description="The span's owner, if absent.")


class Confidence(Record):
    """The sense in which a span's bound holds."""

    positional = "form"

    form: Annotated[Literal["probability", "deterministic", "expectation"], AnyCase] = Field(
        default="probability",
        kw_only=False,
        description="Except with delta, always, or on average.",
    )
    delta: Delta | None = Field(
        default=None,
        description="The failure probability. For an expectation, what Markov's inequality spends.",
    )

    @model_validator(mode="after")
    def _delta_fits_form(self) -> Self:
        require(
            self.form != "probability" or self.delta is not None,
            'give the failure probability, as {"delta": 0.05}, or another form',
        )
        require(
            self.form != "deterministic" or self.delta is None,
            "a deterministic bound has no delta. Remove one of the two",
        )
        require(
            self.delta is None or self.delta >= LEAST_DELTA,
            f"delta is at least {LEAST_DELTA}, got {self.delta}",
        )
        return self


class Expiry(Record):
    """When a span stops counting."""

    positional = "at"
    writes_nulls = True

    at: Time | None = Field(kw_only=False, description="The first expired instant; null for none.")
    triggers: Many[Annotated[Trigger, AnyCase]] = Field(
        default=TRIGGERS, description="Events that end it. A changed model ends every span."
    )
