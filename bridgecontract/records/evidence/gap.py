"""Optimization evidence from duality: the objective of the fit, and a proven floor under it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import Name, NonNegative, Number, Record, Size
from bridgecontract.records.evidence.base import Evidence

COVERS_THE_CLASS = (
    "The model lies in the declared class, and the floor was proved for every member of it."
)


class LinearReach(Record):
    """What ties a floor over all linear models, intercept included, to a class of bounded norm."""

    norm: NonNegative = Field(description="The norm of the fit's coefficients and intercept.")
    l1: NonNegative = Field(
        default=0.0, description="With l2: at norm r, the penalty is at most l1·r + l2·r²/2."
    )
    l2: NonNegative = Field(default=0.0, description="See l1.")


class DualityGap(Evidence):
    """The training objective of the fit, less a floor that a feasible dual point proves.

    With a penalty it bounds the penalized objective gap. It bounds the gap on the plain loss only
    within a declared linear class, and then pays for the largest penalty of any member.
    """

    writes_nulls = True

    rule: Literal["duality-gap/1"] = "duality-gap/1"
    loss: Name = Field(description='The loss, such as "logistic" or "weighted-logistic".')
    n: Size = Field(description="The number of training rows.")
    objective: Number = Field(description="The fit's mean loss plus its penalty, rounded up.")
    floor: Number = Field(description="No model has a lower objective.")
    penalty: NonNegative | None = Field(
        description="The penalty at the fit, rounded down; null if the objective has none."
    )
    linear: LinearReach | None = Field(
        default=None, description="Present if the floor holds for every linear model."
    )

    assumes = (COVERS_THE_CLASS,)
    checks = (
        "The floor is not above the objective.",
        "A fit in a linear class is within its norm.",
        "A penalized gap counts as a plain one only after paying for the class's largest penalty.",
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(self.floor <= self.objective, "floor: it is above the objective of the fit")
        if self.linear is not None:
            norm, l1, l2 = self.linear.norm, self.linear.l1, self.linear.l2
            require(
                self.penalty is not None or l1 == l2 == 0,
                "penalty: linear describes a penalty, so give its value at the fit",
            )
            require(
                (self.penalty or 0) <= (l1 + l2 * norm / 2) * norm * (1 + 1e-9),
                "penalty: it is more than linear.l1 and linear.l2 allow at linear.norm",
            )
        return self

    @property
    def summary(self) -> str:
        kind = "loss" if self.penalty is None else "penalized objective"
        return f"duality gap of the {kind} on {self.n:,} training rows"
