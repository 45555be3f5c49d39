"""Estimation evidence from the size of the model class alone. It needs no held-out rows."""

from typing import Literal

from pydantic import Field

from bridgecontract.base.record import Positive, Size
from bridgecontract.records.evidence.base import INDEPENDENT_ROWS, Evidence

CLASS_IN_ADVANCE = "The class was fixed before the training rows were seen, and holds the model."
RANGE_OF_THE_LOSS = "The range of the loss agrees with the decision."


class Deviation(Evidence):
    """How far the training loss of a member of the class can be from its population loss."""

    n: Size = Field(description="The independent sampling units in the training objective.")

    checks = (RANGE_OF_THE_LOSS,)


class CountedDeviation(Deviation):
    """A deviation over a class that the contract knows by name, so that any loss can be used."""

    loss_width: Positive | None = Field(
        default=None,
        description="For a surrogate loss only: its range's length, declared and not observed.",
    )

    def assumed(self) -> tuple[str, ...]:
        bounded = "On every possible row, each member's loss stays within the declared width."
        return self.assumes if self.loss_width is None else (*self.assumes, bounded)


class FiniteClassDeviation(CountedDeviation):
    """Hoeffding's inequality over a finite class. The quantity is "uniform-deviation"."""

    rule: Literal["finite-class-deviation/1"] = "finite-class-deviation/1"
    class_size: Size = Field(description="The number of models that training could have returned.")

    assumes = (INDEPENDENT_ROWS, CLASS_IN_ADVANCE, "The class has no more members than declared.")

    @property
    def summary(self) -> str:
        return f"deviation of {self.class_size:,} models on {self.n:,} rows"


class CountableClassDeviation(CountedDeviation):
    """Hoeffding's inequality over a weighted class. The quantity is "excess-risk".

    It adds two deviations to the objective gap: the model's, and that of the best member, which is
    one fixed function and needs no weight.
    """

    rule: Literal["countable-class-deviation/1"] = "countable-class-deviation/1"
    weight: float = Field(
        gt=0, le=1, description="The returned model's weight, such as 2^−(bits that describe it)."
    )

    assumes = (
        INDEPENDENT_ROWS,
        CLASS_IN_ADVANCE,
        "The weights of all members were fixed in advance, and add up to at most one.",
    )

    @property
    def summary(self) -> str:
        return f"deviation of a model of weight {self.weight:.3g} on {self.n:,} rows"


class VCDeviation(Deviation):
    """The target loss of binary decisions of bounded VC dimension, as "uniform-deviation"."""

    rule: Literal["vc-deviation/1"] = "vc-deviation/1"
    vc_dimension: Size = Field(description="For linear rules, the number of features plus 1.")

    assumes = (
        INDEPENDENT_ROWS,
        CLASS_IN_ADVANCE,
        "The class has at most the declared VC dimension, and each sampled unit gets one decision.",
    )

    @property
    def summary(self) -> str:
        return f"deviation at VC dimension {self.vc_dimension:,} on {self.n:,} rows"


class LinearClassDeviation(Deviation):
    """The Rademacher bound over the decision's linear class, as "uniform-deviation".

    It covers logistic, hinge, squared hinge and squared loss. The norms come from the class.
    """

    rule: Literal["linear-class-deviation/1"] = "linear-class-deviation/1"

    assumes = (
        INDEPENDENT_ROWS,
        CLASS_IN_ADVANCE,
        "Every row of the population keeps to the declared input norm and label range.",
    )

    @property
    def summary(self) -> str:
        return f"deviation of a linear class on {self.n:,} rows"


DeviationRule = FiniteClassDeviation | CountableClassDeviation | VCDeviation | LinearClassDeviation
