"""Evidence about a k-means codebook. The radius and the number of centers come from the class."""

from typing import Literal

from pydantic import Field

from bridgecontract.base.record import Many, NonNegative, Size
from bridgecontract.records.evidence.base import INDEPENDENT_ROWS, Evidence
from bridgecontract.records.evidence.held_out import UNUSED_ROWS, MeanBound, Rows, Stratum

KMEANS_LOSS = "squared-distance"
MAX_BLOCKS = 10_000
WITHIN_BALL = "Every row of the population lies in the ball, which was declared before the rows."
FIXED_SEED = "The seed that drew the blocks of rows was not chosen by its result."
_FITS_CLASS = "The class is a set of codebooks, and the target is the k-means loss on its ball."


class InertiaFloor(Evidence):
    """A codebook's training inertia, and a floor under that of every codebook of its size."""

    rule: Literal["kmeans-inertia-floor/1"] = "kmeans-inertia-floor/1"
    clusters: Size = Field(description="The number of centers that the floor is for.")
    objective: NonNegative = Field(description="The mean squared distance on the training rows.")
    floor: NonNegative = Field(description="A floor that always holds; 0 if there is none.")
    subsample_floors: Many[NonNegative] | None = Field(
        default=None,
        min_length=1,
        max_length=MAX_BLOCKS,
        description="The floor of each random subsample. They need a failure probability.",
    )
    method: MeanBound = "gaffke"

    checks = (_FITS_CLASS, "The floor is for as many centers as the class has.")

    def assumed(self) -> tuple[str, ...]:
        return (FIXED_SEED,) if self.subsample_floors else ()

    @property
    def summary(self) -> str:
        draws = f" from {len(self.subsample_floors)} subsamples" if self.subsample_floors else ""
        return f"floor under the least inertia{draws}"


class CodebookDeviation(Evidence):
    """The largest gap between training inertia and risk, over all codebooks of the class."""

    rule: Literal["codebook-deviation/1"] = "codebook-deviation/1"
    n: Size = Field(description="The number of training rows.")

    assumes = (
        INDEPENDENT_ROWS,
        WITHIN_BALL,
        "The training rows played no part in making the features.",
    )
    checks = (_FITS_CLASS,)

    @property
    def summary(self) -> str:
        return f"deviation over codebooks on {self.n:,} rows"


class CodebookExcess(Evidence):
    """A codebook's held-out risk, less a floor under the least risk of any codebook."""

    rule: Literal["kmeans-held-out-floor/1"] = "kmeans-held-out-floor/1"
    clusters: Size = Field(description="The number of centers that the floors are for.")
    losses: Stratum = Field(description="The squared distances of the held-out rows.")
    loss_cap: NonNegative = Field(
        description="The most that this codebook can lose in the ball; at least the squared radius."
    )
    block_floors: Many[NonNegative] = Field(
        min_length=1,
        max_length=MAX_BLOCKS,
        description="A floor under the least inertia of each of some disjoint blocks of the rows.",
    )
    method: MeanBound = "gaffke"
    rows: Rows | None = Field(default=None, description="Which rows were used.")

    assumes = (INDEPENDENT_ROWS, UNUSED_ROWS, WITHIN_BALL, FIXED_SEED)
    checks = (_FITS_CLASS, "The floors are for as many centers as the class has.")

    @property
    def summary(self) -> str:
        return f"{self.losses.rows:,} held-out rows, with floors on {len(self.block_floors)} blocks"
