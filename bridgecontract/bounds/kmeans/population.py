"""Floors under the least k-means risk of the population, with no complexity term."""

import math
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.bounds.kmeans.blocks import BLOCK_ITERATIONS
from bridgecontract.bounds.kmeans.floor import block_size, inertia_bounds, most_blocks
from bridgecontract.bounds.kmeans.points import read_points
from bridgecontract.bounds.kmeans.progress import Track, untracked


def independent_floors(
    rows: Any, centers: Floats, *, seed: int, track: Track = untracked
) -> Floats:
    """Floors under the least inertia of disjoint random blocks, for `subsample_floor`.

    Claim: each is at most a variable whose mean is at most the population's least risk, and those
        variables are independent. So `subsample_floor` of them is a floor under that risk.
    Source: derived here. A block's least inertia is at most that of the population's best codebook,
        which is fixed. The centers only start the solver, so they may depend on these rows.
    Checked: the blocks are disjoint, and their number and size depend only on n and K.
    Assumed: i.i.d. rows from `read_rows`; the seed was not chosen by its result.
    """
    n, clusters = rows.shape[0], len(centers)
    # Few blocks lose about 3/count to the confidence step; small ones about 2K/size to overfitting.
    count = min(n, most_blocks(clusters), math.ceil(math.sqrt(1.5 * n / clusters)))
    size = min(n // count, block_size(clusters))
    blocks = np.random.default_rng(seed).choice(n, (count, size), replace=False)

    def floor(block: int) -> float:
        points = read_points(rows[blocks[block]])
        # Blocks of this size are never subsampled, so no delta is spent.
        return inertia_bounds(points, centers, delta=0.5, seed=0, iterations=BLOCK_ITERATIONS).floor

    return np.array([floor(block) for block in track(range(count), "k-means floor by blocks")])
