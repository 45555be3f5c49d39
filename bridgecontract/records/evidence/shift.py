"""Declared sets of deployment populations. Data can refute one, and never establish it."""

import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import Count, Label, NonNegative, Share, ShareRange
from bridgecontract.records.decision import MAX_NAMES
from bridgecontract.records.evidence.base import Evidence


def _feasible(shares: Mapping[str, tuple[float, float]]) -> Mapping[str, tuple[float, float]]:
    least, greatest = (math.fsum(ends[end] for ends in shares.values()) for end in (0, 1))
    require(
        least <= 1 + 1e-12 and greatest >= 1 - 1e-12,
        f"no population has these shares: they add up to between {least:g} and {greatest:g}, "
        "not to 1. Widen the ranges",
    )
    return shares


Shares = Annotated[
    Mapping[Label, ShareRange], Field(max_length=MAX_NAMES), AfterValidator(_feasible)
]


class PopulationSet(Evidence):
    """A set of populations that is declared to hold the deployment population."""

    assumes: ClassVar[tuple[str, ...]] = (
        "The deployment population stays within the declared shift.",
    )


class NoShift(PopulationSet):
    """Deployment is the reference population."""

    rule: Literal["no-shift/1"] = "no-shift/1"

    assumes = ("The deployment population is the reference population.",)


class Ball(PopulationSet):
    """Every population within some distance of the reference."""

    covariate_only: Literal[True] | None = Field(
        default=None, description="Only the inputs move; the label given the inputs does not."
    )

    def assumed(self) -> tuple[str, ...]:
        covariate = ("The chance of each label, given the inputs, does not change.",)
        return self.assumes + (covariate if self.covariate_only else ())


class TotalVariation(Ball):
    """Up to this share of the population may be replaced by anything."""

    positional = "radius"

    rule: Literal["total-variation/1"] = "total-variation/1"
    radius: Share = Field(kw_only=False, description="Half the L1 distance.")

    @property
    def summary(self) -> str:
        return f"total variation at most {self.radius:g}"


class LikelihoodRatio(Ball):
    """No kind of row becomes more than this many times as common."""

    positional = "ratio"

    rule: Literal["likelihood-ratio/1"] = "likelihood-ratio/1"
    ratio: float = Field(kw_only=False, ge=1, le=1e100, description="The most that dQ/dP can be.")
    least_ratio: Share | None = Field(default=None, description="The least that dQ/dP can be.")

    @property
    def summary(self) -> str:
        return f"likelihood ratio between {self.least_ratio or 0:g} and {self.ratio:g}"


class ChiSquare(Ball):
    """The χ² divergence of deployment from the reference is at most the radius."""

    positional = "radius"

    rule: Literal["chi-square/1"] = "chi-square/1"
    radius: NonNegative = Field(kw_only=False, description="The limit on E_P (dQ/dP − 1)².")

    @property
    def summary(self) -> str:
        return f"chi-square divergence at most {self.radius:g}"


class KL(Ball):
    """KL(deployment ‖ reference) is at most the radius. The other direction bounds nothing here."""

    positional = "radius"

    rule: Literal["kl/1"] = "kl/1"
    radius: NonNegative = Field(kw_only=False, description="KL(deployment ‖ reference), in nats.")

    @property
    def summary(self) -> str:
        return f"KL divergence from the reference at most {self.radius:g}"


class Mixture(PopulationSet):
    """The shares of some parts of the population move, and each part stays as it is."""

    reference_counts: Mapping[Label, Count] | None = Field(
        default=None,
        description="Reference rows in each part. Needed to carry a bound that has no rows.",
    )


class LabelShift(Mixture):
    """The classes change their shares, and each class looks as before."""

    positional = "positive_rate"

    rule: Literal["label-shift/1"] = "label-shift/1"
    positive_rate: ShareRange | None = Field(
        default=None, kw_only=False, description="For two classes: the range of the positive share."
    )
    shares: Shares | None = Field(default=None, description="The range of each class's share.")

    assumes = (*PopulationSet.assumes, "Within each class, deployment looks like the reference.")

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        require(
            (self.positive_rate is None) != (self.shares is None),
            "give either positive_rate, as (0.02, 0.08), or shares for each class",
        )
        return self

    @property
    def summary(self) -> str:
        if self.positive_rate is None:
            return _shares_summary("class", self.shares or {})
        return "positive rate between {:g} and {:g}".format(*self.positive_rate)


class SubgroupMix(Mixture):
    """The subgroups change their shares, and each subgroup looks as before."""

    positional = "shares"

    rule: Literal["subgroup-mix/1"] = "subgroup-mix/1"
    shares: Shares = Field(kw_only=False, description="The range of each subgroup's share.")

    assumes = (*PopulationSet.assumes, "Within each group, deployment looks like the reference.")

    @property
    def summary(self) -> str:
        return _shares_summary("group", self.shares)


def _shares_summary(part: str, shares: Mapping[str, tuple[float, float]]) -> str:
    if len(shares) > 6:
        return f"{len(shares):,} {part} shares within declared ranges"
    ranges = (f"{name} {least:g} to {greatest:g}" for name, (least, greatest) in shares.items())
    return f"{part} shares: {', '.join(ranges)}"


Shift = NoShift | TotalVariation | LikelihoodRatio | ChiSquare | KL | LabelShift | SubgroupMix
