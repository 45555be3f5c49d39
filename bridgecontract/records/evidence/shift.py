"""Sets of deployment populations. Data can size or refute one, and never establish its kind."""

import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    MAX_COUNT,
    Count,
    Label,
    Many,
    NonNegative,
    Number,
    Record,
    Share,
    ShareRange,
    tagged_by,
)
from bridgecontract.records.decision import MAX_NAMES
from bridgecontract.records.evidence.base import Evidence

Kind = TypeVar("Kind")

MOST_SHARES_SHOWN = 6
MAX_BINS = 200
MAX_BANDS = 64
MAX_MEASURED_CLASSES = 200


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

    noun: ClassVar[str]
    measured_by: ClassVar[str] = "deployment_scores"
    """The keyword that gives the rows from which its size is measured."""

    @property
    def has_size(self) -> bool:
        """Whether it gives the shares. If not, they are to be measured."""
        return any(getattr(self, name, None) is not None for name in ("shares", "positive_rate"))


class LabelShift(Mixture):
    """The classes change their shares, and each class looks as before.

    Give the range of the shares, or have them measured from `deployment_scores=`, or both.
    """

    positional = "positive_rate"
    noun = "label shift"

    rule: Literal["label-shift/1"] = "label-shift/1"
    positive_rate: ShareRange | None = Field(
        default=None, kw_only=False, description="For two classes: the range of the positive share."
    )
    shares: Shares | None = Field(default=None, description="The range of each class's share.")

    assumes = (*PopulationSet.assumes, "Within each class, deployment looks like the reference.")

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        require(
            self.positive_rate is None or self.shares is None,
            "give either positive_rate, as (0.02, 0.08), or shares for each class",
        )
        return self

    @property
    def summary(self) -> str:
        if self.positive_rate is None:
            return _shares_summary("class", self.shares) if self.shares else self.noun
        return "positive rate between {:g} and {:g}".format(*self.positive_rate)


class SubgroupMix(Mixture):
    """The subgroups change their shares, and each subgroup looks as before.

    Give the range of the shares, or have them measured from `deployment_groups=`, or both.
    """

    positional = "shares"
    noun = "a change of group mix"
    measured_by = "deployment_groups"

    rule: Literal["subgroup-mix/1"] = "subgroup-mix/1"
    shares: Shares | None = Field(
        default=None, kw_only=False, description="The range of each subgroup's share."
    )

    assumes = (*PopulationSet.assumes, "Within each group, deployment looks like the reference.")

    @property
    def summary(self) -> str:
        return _shares_summary("group", self.shares) if self.shares else self.noun


class ScoreMix(Mixture):
    """Bins of the model's score change their shares, and each bin looks as before.

    The shares are measured from `deployment_scores=`. By default there are ten bins of equal width,
    on the positive class's probability, on the highest of several, or on a regression's range. The
    decision's threshold is always an edge too.
    """

    positional = "bins"
    noun = "a change of score mix"

    rule: Literal["score-mix/1"] = "score-mix/1"
    bins: int | None = Field(
        default=None, kw_only=False, ge=2, le=MAX_BINS, description="How many bins of equal width."
    )
    edges: Many[Number] | None = Field(
        default=None,
        min_length=1,
        max_length=MAX_BINS,
        description="In place of bins: the scores at which one bin ends and the next begins.",
    )
    shares: Shares | None = Field(default=None, description="The range of each bin's share.")

    assumes = (
        *PopulationSet.assumes,
        "Within each bin of scores, deployment looks like the reference, its labels included.",
    )

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        require(self.bins is None or self.edges is None, "give either bins or edges")
        return self

    @property
    def summary(self) -> str:
        return _shares_summary("bin", self.shares) if self.shares else self.noun


_ByBand = Annotated[Many[Count], Field(min_length=1, max_length=MAX_BANDS)]


class SeenRows(Record):
    """The rows of one predicted class, group or bin, in a few rising bands of their score."""

    name: Label = Field(description="The predicted class, the group or the bin.")
    deployed: _ByBand = Field(description="The deployment rows in each band.")
    held_out: Many[_ByBand] = Field(
        min_length=1,
        max_length=MAX_MEASURED_CLASSES,
        description="The held-out rows in each band: one list, or under label shift one a class.",
    )

    @model_validator(mode="after")
    def _lines_up(self) -> Self:
        bands = {len(each) for each in (self.deployed, *self.held_out)}
        require(len(bands) == 1, "deployed and each list in held_out need the same length")
        return self


class MeasuredShift(PopulationSet):
    """A declared kind of shift, with the unlabeled deployment rows that give its size."""

    rule: Literal["measured-shift/1"] = "measured-shift/1"
    declared: Annotated[
        LabelShift | SubgroupMix | ScoreMix, Field(discriminator="rule"), tagged_by("rule")
    ] = Field(description="The kind of shift, and any range that its shares are known to have.")
    parts: Many[SeenRows] = Field(
        min_length=1, max_length=MAX_NAMES + 1, description="Each row is in exactly one."
    )

    assumes = ("The unlabeled rows are independent draws from deployment, which stays as it is.",)
    checks = ("The deployment rows do not contradict the declared shift.",)

    @model_validator(mode="after")
    def _has_rows(self) -> Self:
        names = {part.name for part in self.parts}
        require(len(names) == len(self.parts), "two parts have the same name")
        lists = len(names) if isinstance(self.declared, LabelShift) else 1
        require(
            all(len(part.held_out) == lists for part in self.parts),
            f"each part needs {lists} lists in held_out",
        )
        held_out = sum(sum(each) for part in self.parts for each in part.held_out)
        require(
            all(0 < rows <= MAX_COUNT for rows in (self.deployed_rows, held_out)),
            f"the held-out rows and those of deployment must each number from 1 to {MAX_COUNT}",
        )
        return self

    def assumed(self) -> tuple[str, ...]:
        return (*self.declared.assumes[0 if self.declared.has_size else 1 :], *self.assumes)

    @property
    def deployed_rows(self) -> int:
        return sum(sum(part.deployed) for part in self.parts)

    @property
    def summary(self) -> str:
        return f"{self.declared.noun}, measured on {self.deployed_rows:,} deployment rows"


def kind_of(shift: Kind) -> Kind | Mixture:
    """What was declared, whether or not its size was then measured."""
    return shift.declared if isinstance(shift, MeasuredShift) else shift


def _shares_summary(part: str, shares: Mapping[str, tuple[float, float]]) -> str:
    if len(shares) > MOST_SHARES_SHOWN:
        return f"{len(shares):,} {part} shares within declared ranges"
    ranges = (f"{name} {least:g} to {greatest:g}" for name, (least, greatest) in shares.items())
    return f"{part} shares: {', '.join(ranges)}"


Shift = (
    NoShift
    | TotalVariation
    | LikelihoodRatio
    | ChiSquare
    | KL
    | LabelShift
    | SubgroupMix
    | ScoreMix
)
