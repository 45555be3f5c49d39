"""Calibration evidence: bridges from excess in a surrogate loss to excess in the target loss."""

import math
from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    Count,
    Many,
    NonNegative,
    Number,
    Positive,
    Record,
    Share,
    Size,
    Text,
    tagged_by,
)
from bridgecontract.records.evidence.base import INDEPENDENT_ROWS, Evidence

MAX_POINTS = 10_000

UNWEIGHTED = "The surrogate loss is the plain one: no class weights, resampling or cap."
ACTS_ON_SCORE = (
    "The action is taken on the output that the surrogate loss scores, "
    "and a predicted class is the one with the highest score."
)
HAS_AN_ENTRY = "A theorem covers this loss, target and action rule."
TABLE_IS_TRUE = "The table holds values of the loss that the unit names."

_STEPS = tuple(2 ** (step / 4) for step in range(-40, 17))
"""Margins, or steps in log odds, at which a loss is tabulated. They cost under 2% of the bound."""


class Massart(Record):
    """No input has a true probability close to the threshold."""

    positional = "distance"

    kind: Literal["massart"] = "massart"
    distance: float = Field(
        kw_only=False,
        gt=0,
        lt=1,
        description="The least distance of a true probability from the threshold (½ for errors).",
    )

    def assumed(self) -> tuple[str, ...]:
        return ("No input has a true probability within the declared distance of the threshold.",)


class Tsybakov(Record):
    """P(0 < |2η − 1| ≤ t) ≤ constant·t^exponent for all t > 0, where η is the true probability."""

    kind: Literal["tsybakov"] = "tsybakov"
    constant: Positive = Field(description="The factor in the condition.")
    exponent: NonNegative = Field(description="The power in the condition.")

    def assumed(self) -> tuple[str, ...]:
        return ("True probabilities near one half are as rare as the noise condition declares.",)


class ScoreMargin(Record):
    """The model's own probability is rarely near ½, as counted on rows that need no labels."""

    kind: Literal["score-margin"] = "score-margin"
    distance: float = Field(gt=0, le=0.5, description="What counts as near, fixed in advance.")
    near: Count = Field(description="The rows with a probability closer to ½ than the distance.")
    n: Size = Field(description="The rows counted, none of them used in fitting.")

    @model_validator(mode="after")
    def _is_a_share(self) -> Self:
        require(self.near <= self.n, f"near cannot exceed n, got {self.near} of {self.n}")
        return self

    def assumed(self) -> tuple[str, ...]:
        return (INDEPENDENT_ROWS, "The model and the distance were fixed before rows were counted.")


LowNoise = Annotated[
    Massart | Tsybakov | ScoreMargin, Field(discriminator="kind"), tagged_by("kind")
]


class ClassicalBridge(Evidence):
    """The proven bridge for the span's loss and the decision's target and action rule.

    It takes excess over all functions, so its comparator is "bayes", and the approximation error
    must be given in the surrogate loss. With no theorem for the decision, the span is withdrawn.

    "log", "cross-entropy" and "brier" score a probability, so a threshold must be
    `on="probability"`. "brier" is half the sum over classes. "logistic" takes either kind of
    threshold, and two classes only. The other margin losses act at a score of 0, with equal costs.
    A queue needs the action "top-share", and its bound carries to deployment only under no shift or
    a stated shift term.
    """

    rule: Literal["classical-bridge/1"] = "classical-bridge/1"
    low_noise: LowNoise | None = Field(default=None, description="A condition that sharpens it.")

    assumes = (UNWEIGHTED, ACTS_ON_SCORE)
    checks = (HAS_AN_ENTRY, "The bridge takes excess over all functions.")

    def assumed(self) -> tuple[str, ...]:
        return (*self.assumes, *(self.low_noise.assumed() if self.low_noise else ()))

    @property
    def summary(self) -> str:
        condition = f" with a {self.low_noise.kind} condition" if self.low_noise else ""
        return f"classical bridge{condition}"


class LinearClassBridge(Evidence):
    """From excess within a linear class to error against Bayes, given the minimizability gap.

    The gap stands in for the approximation span. No data can bound it usefully, so it is stated.
    """

    rule: Literal["linear-class-bridge/1"] = "linear-class-bridge/1"
    minimizability_gap: NonNegative = Field(
        description="The class's least risk, minus the mean of its least loss at each input alone."
    )
    source: Text = Field(description="Where a reviewer can find the case for that gap.")

    assumes = (UNWEIGHTED, ACTS_ON_SCORE, "The minimizability gap is at most the stated one.")
    checks = (HAS_AN_ENTRY,)

    @property
    def summary(self) -> str:
        return f"linear-class bridge with a stated gap of {self.minimizability_gap!r}"

    @property
    def stated_source(self) -> str:
        return self.source


class ConvexMarginBridge(Evidence):
    """The classical bridge to error rate for a convex margin loss of your own, from its values."""

    rule: Literal["convex-margin-bridge/1"] = "convex-margin-bridge/1"
    at_zero: Number = Field(description="The loss at a margin (label times score) of 0.")
    margins: Many[Positive] = Field(min_length=1, max_length=MAX_POINTS, description="Rising.")
    right: Many[Number] = Field(max_length=MAX_POINTS, description="The loss at each margin.")
    wrong: Many[Number] = Field(max_length=MAX_POINTS, description="The loss at its negative.")

    assumes = (
        ACTS_ON_SCORE,
        TABLE_IS_TRUE,
        "The loss is convex in the margin, and no lower at any negative margin than at zero.",
    )
    checks = (HAS_AN_ENTRY, "The tabulated values are those of such a loss.")

    @classmethod
    def of(cls, loss: Callable[[float], float]) -> Self:
        """Tabulate a loss that is given as a function of the margin.

        Args:
            loss: The loss at the margin z = label·score.
        """
        return cls(
            at_zero=float(loss(0.0)),
            margins=_STEPS,
            right=[float(loss(margin)) for margin in _STEPS],
            wrong=[float(loss(-margin)) for margin in _STEPS],
        )

    @property
    def summary(self) -> str:
        return f"classical bridge for a margin loss tabulated at {len(self.margins):,} points"


class ProperLossBridge(Evidence):
    """The classical bridge to a threshold's cost for a proper loss of your own, from its values."""

    rule: Literal["proper-loss-bridge/1"] = "proper-loss-bridge/1"
    reports: Many[Share] = Field(
        min_length=1, max_length=MAX_POINTS, description="Rising probabilities, with the threshold."
    )
    if_positive: Many[Number] = Field(max_length=MAX_POINTS, description="The loss on a positive.")
    if_negative: Many[Number] = Field(max_length=MAX_POINTS, description="The loss on a negative.")

    assumes = (
        ACTS_ON_SCORE,
        TABLE_IS_TRUE,
        "The loss is proper: reporting the true probability is always best.",
    )
    checks = (HAS_AN_ENTRY, "The tabulated values are those of such a loss.")

    @classmethod
    def of(
        cls,
        *,
        if_positive: Callable[[float], float],
        if_negative: Callable[[float], float],
        threshold: float,
    ) -> Self:
        """Tabulate a loss that is given, for each label, as a function of the probability.

        Args:
            if_positive: The loss of reporting the probability p for a positive row.
            if_negative: The same for a negative row.
            threshold: The least probability that the decision flags.
        """
        require(0 < threshold < 1, f"threshold must lie between 0 and 1, got {threshold}")
        odds = [math.exp(sign * step) for step in _STEPS for sign in (-1, 1)]
        around = {threshold / (threshold + (1 - threshold) * factor) for factor in odds}
        reports = sorted((around | {threshold}) - {0.0, 1.0})
        return cls(
            reports=reports,
            if_positive=[float(if_positive(report)) for report in reports],
            if_negative=[float(if_negative(report)) for report in reports],
        )

    @property
    def summary(self) -> str:
        return f"classical bridge for a proper loss tabulated at {len(self.reports):,} points"


class StatedBridge(Evidence):
    """A bridge from elsewhere: from excess in the span's unit to mean target loss per row."""

    source: Text = Field(description="Where a reviewer can find its proof or its measurement.")

    assumes = (
        "The stated bridge holds for this decision and this comparator. "
        "One proved over all functions does not hold within a class.",
    )

    @property
    def stated_source(self) -> str:
        return self.source


class StatedLinear(StatedBridge):
    """The regret is at most slope·excess."""

    rule: Literal["stated-linear/1"] = "stated-linear/1"
    slope: NonNegative = Field(description="The target loss for each unit of surrogate excess.")

    @property
    def summary(self) -> str:
        return f"stated as {self.slope!r} × excess"


class StatedPower(StatedBridge):
    """The regret is at most coefficient·excess^exponent."""

    rule: Literal["stated-power/1"] = "stated-power/1"
    coefficient: Positive = Field(description="The factor.")
    exponent: Positive = Field(description="The power. Above 1, no expectation passes through.")

    @property
    def summary(self) -> str:
        return f"stated as {self.coefficient!r} × excess^{self.exponent!r}"


class StatedTable(StatedBridge):
    """A step function. It is never interpolated, and says nothing beyond its last step."""

    rule: Literal["stated-table/1"] = "stated-table/1"
    steps: Many[Annotated[tuple[NonNegative, NonNegative], Field(strict=False)]] = Field(
        min_length=1,
        max_length=MAX_POINTS,
        description="Pairs [x, y]: an excess of at most x has a regret of at most y.",
    )

    @property
    def summary(self) -> str:
        return f"stated as a table of {len(self.steps):,} steps"


CalibrationRule = (
    ClassicalBridge
    | LinearClassBridge
    | ConvexMarginBridge
    | ProperLossBridge
    | StatedLinear
    | StatedPower
    | StatedTable
)
