"""Floors for many rows, from blocks small enough for the relaxation."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.rounding import pad_down
from bridgecontract.bounds.kmeans.points import Assignment, Points
from bridgecontract.bounds.kmeans.progress import Track, untracked
from bridgecontract.bounds.kmeans.relaxation import relaxation_floor

BLOCK_ITERATIONS = 40
_SORTING_AXES = 6


@dataclass(frozen=True)
class Blocks:
    """The rows dealt into blocks like cards. A row may be cut into pieces that share its weight."""

    points: Points
    start: Assignment
    clusters: int
    deck: Ints
    """The row of each piece. Block b takes pieces b, b + count, b + 2·count and so on."""
    pieces: Ints
    """For each row, how many pieces it was cut into."""
    count: int

    def floor(self, block: int) -> float:
        rows = self.deck[block :: self.count]
        return relaxation_floor(
            Points(self.points.rows[rows], self.points.weights[rows] / self.pieces[rows]),
            Assignment(self.start.labels[rows], self.start.losses[rows]),
            clusters=self.clusters,
            iterations=BLOCK_ITERATIONS,
        )


def deal(points: Points, centers: Floats, start: Assignment, *, size: int) -> Blocks:
    """Deal blocks of about `size` rows, each as like the whole as possible.

    Any deal is valid, but a block unlike the whole has a cheaper clustering of its own. So
    neighbors go to different blocks, and a heavy or remote row is shared among several.
    """
    inertias = points.weights * start.losses
    importance = (points.weights + inertias / inertias.sum()) / 2
    pieces = np.maximum(np.rint(importance * len(points)), 1).astype(np.int64)
    count = math.ceil(pieces.sum() / size)
    pieces = np.minimum(pieces, count)
    axes = np.linalg.svd(centers - centers.mean(axis=0), full_matrices=False)[2][:_SORTING_AXES]
    position = np.column_stack([points.rows @ axes.T, np.sqrt(start.losses)])
    order = KDTree(position, leafsize=max(1, count // 2)).indices
    order = order[np.argsort(start.labels[order], kind="stable")]
    return Blocks(points, start, len(centers), np.repeat(order, pieces[order]), pieces, count)


def summed_floor(blocks: Blocks, *, track: Track = untracked) -> float:
    """The sum of every block's floor.

    Claim: no codebook of that size reaches a smaller inertia on the whole.
    Source: derived here. The best codebook's inertia is the sum of its inertias on the blocks,
        and on each it does no better than that block's own best.
    Checked: the pieces of a row share its weight.
    Assumed: nothing.
    """
    steps = track(range(blocks.count), "k-means floor by blocks")
    return pad_down(math.fsum(map(blocks.floor, steps)))


def subsample_floors(blocks: Blocks, *, draws: int, seed: int, track: Track = untracked) -> Floats:
    """Independent, unbiased estimates of `summed_floor`, each from one block drawn at random."""
    drawn = np.random.default_rng(seed).integers(blocks.count, size=draws)
    distinct, position = np.unique(drawn, return_inverse=True)
    steps = track(range(len(distinct)), "k-means floor by subsamples")
    floors = [pad_down(blocks.count * blocks.floor(int(distinct[step]))) for step in steps]
    return np.array(floors)[position]
