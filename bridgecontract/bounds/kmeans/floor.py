"""The best floor under the least inertia that a bounded amount of work can prove."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import pad_down, pad_up, require_delta
from bridgecontract.bounds.kmeans.blocks import (
    BLOCK_ITERATIONS,
    deal,
    subsample_floors,
    summed_floor,
)
from bridgecontract.bounds.kmeans.confidence import subsample_floor
from bridgecontract.bounds.kmeans.line import line_floor
from bridgecontract.bounds.kmeans.points import Assignment, Points, assign
from bridgecontract.bounds.kmeans.progress import Track, untracked
from bridgecontract.bounds.kmeans.relaxation import relaxation_floor, tracked_rank
from bridgecontract.bounds.kmeans.spectral import axis_floor, spectral_floor, spectrum_of
from bridgecontract.linear.design import as_dense

Method = Literal["zero", "line", "spectral", "axis", "relaxation", "blocks", "subsamples"]

MOST_SPECTRAL_SIDE = 2000
MOST_RELAXED_ROWS = 1500
MOST_RELAXED_CLUSTERS = 128
_CLOSE_ENOUGH = 0.999
_WORK = 5e9


@dataclass(frozen=True)
class InertiaBounds:
    """A codebook's mean squared distance, and a floor under that of every codebook of its size."""

    objective: float
    floor: float = 0.0
    method: Method = "zero"
    delta: float = 0.0
    """The chance that the floor is wrong; 0 unless subsamples were drawn."""
    draws: tuple[float, ...] = ()
    """The floor of each subsample that was drawn."""

    def raised_to(self, floor: float, method: Method) -> "InertiaBounds":
        floor = pad_down(floor)  # The weights sum to 1 only up to rounding.
        if floor <= self.floor:
            return self
        return replace(self, floor=min(floor, self.objective), method=method)


def inertia_bounds(
    points: Points,
    centers: Floats,
    *,
    delta: float,
    seed: int,
    iterations: int = 200,
    track: Track = untracked,
) -> InertiaBounds:
    """Bound a codebook's inertia from above and the least inertia from below.

    The floor is the best of those that apply. Dynamic programming is exact on one column. The
    spectral floors need at most 2,000 rows or at most 2,000 columns. The semidefinite relaxation
    takes up to 1,500 rows whole, and more in blocks, which are drawn at random if they are many.
    Above 128 centers it is not tried.

    Claim: with probability at least 1 − `result.delta`, no codebook of as many centers has a mean
        squared distance below the floor.
    Source: the floors of this package. At most one is random, so the best costs one delta.
    Checked: the centers have the width of the rows; 0 < delta < 1.
    Assumed: points from `read_points`; the seed was not chosen by its result.
    """
    require_delta(delta)
    clusters, start = len(centers), assign(points.rows, centers)
    # Pairwise summation errs by about log n roundings, as did the sum that scaled the weights.
    objective = float(np.sum(points.weights * start.losses))
    bounds = InertiaBounds(pad_up(objective, scale=4 * objective))
    if len(points) <= clusters or objective == 0:
        return bounds
    if points.width == 1:
        values = as_dense(points.rows)[:, 0]
        floor = line_floor(values, points.weights, clusters=clusters, track=track)
        return bounds.raised_to(floor, "line")
    if min(points.rows.shape) <= MOST_SPECTRAL_SIDE:
        bounds = _with_principal_axes(bounds, points, clusters, track)
    if bounds.floor >= _CLOSE_ENOUGH * objective or clusters > MOST_RELAXED_CLUSTERS:
        return bounds
    if len(points) <= MOST_RELAXED_ROWS:
        affordable = int(4 * _WORK / _step_cost(len(points), clusters))
        floor = relaxation_floor(
            points,
            start,
            clusters=clusters,
            iterations=min(iterations, max(BLOCK_ITERATIONS, affordable)),
            track=track,
        )
        return bounds.raised_to(floor, "relaxation")
    return _with_blocks(bounds, points, centers, start, delta=delta, seed=seed, track=track)


def _with_principal_axes(
    bounds: InertiaBounds, points: Points, clusters: int, track: Track
) -> InertiaBounds:
    spectrum = spectrum_of(points)
    bounds = bounds.raised_to(spectral_floor(spectrum, clusters=clusters), "spectral")
    given_up = spectrum.variances[1:clusters].sum()
    if clusters == 1 or given_up > 0.2 * bounds.objective:
        return bounds
    floor = axis_floor(spectrum, points.weights, clusters=clusters, track=track)
    return bounds.raised_to(floor, "axis")


def _with_blocks(
    bounds: InertiaBounds,
    points: Points,
    centers: Floats,
    start: Assignment,
    *,
    delta: float,
    seed: int,
    track: Track,
) -> InertiaBounds:
    draws = most_blocks(len(centers))
    blocks = deal(points, centers, start, size=block_size(len(centers)))
    if blocks.count <= draws:
        return bounds.raised_to(summed_floor(blocks, track=track), "blocks")
    if bounds.floor >= delta ** (1 / draws) * bounds.objective:
        return bounds  # Even draws that all equaled the objective would prove less.
    floors = subsample_floors(blocks, draws=draws, seed=seed, track=track)
    bounds = bounds.raised_to(subsample_floor(floors, delta=delta), "subsamples")
    return replace(bounds, delta=delta, draws=tuple(floors.tolist()))


def block_size(clusters: int) -> int:
    """Enough rows that a block's own best clustering is little better than that of the whole."""
    return int(np.clip(25 * clusters, 500, MOST_RELAXED_ROWS))


def most_blocks(clusters: int) -> int:
    return int(np.clip(_WORK / _step_cost(block_size(clusters), clusters), 16, 80))


def _step_cost(rows: int, clusters: int) -> int:
    """Roughly proportional to the time of one step of the relaxation."""
    return rows**2 * (tracked_rank(clusters) + 30)
