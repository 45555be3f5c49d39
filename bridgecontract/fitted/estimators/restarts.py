"""A brief search for better k-means centers, which shows that a fit stopped short."""

import numpy as np
from scipy import sparse

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import needs_extra
from bridgecontract.base.rounding import EPSILON
from bridgecontract.bounds.kmeans.points import Points, assign, squared_norms
from bridgecontract.linear.design import as_dense, is_sparse

RESTARTS = 5
MOST_STEPS = 20
MOST_ROWS = 2000
MOST_CLUSTERS = 128


def gain_of_restarts(points: Points, centers: Floats, *, objective: float, seed: int) -> float:
    """How much lower a mean squared distance the best of a few restarts reaches, or 0.

    Claim: some codebook of as many centers beats `centers` by at least this on all the rows.
    Source: that codebook is found. The margin covers the rounding by which `assign` can overstate
        a distance or miss the nearest center, which grows with the centers' squared norms.
    Checked: the rival is scored on every row, although it is fitted on at most 2,000.
    Assumed: `objective` is the mean of the losses that `assign` gives for `centers`.
    """
    if len(centers) > min(len(points), MOST_CLUSTERS):
        return 0.0
    rng = np.random.default_rng(seed)
    drawn = rng.choice(len(points), min(len(points), MOST_ROWS), replace=False)
    sample = Points(points.rows[drawn], points.weights[drawn])
    rivals = (
        _lloyd(sample, len(centers), int(start)) for start in rng.integers(2**31, size=RESTARTS)
    )
    rival = min(rivals, key=lambda each: _inertia(sample, each))
    origin = 0.0 if is_sparse(points.rows) else centers.mean(axis=0)
    reach = objective + float(squared_norms(centers - origin).max())
    margin = 32 * (points.width + 8) * EPSILON * reach
    return max(0.0, objective - _inertia(points, rival) - margin)


def _inertia(points: Points, centers: Floats) -> float:
    return float(np.sum(points.weights * assign(points.rows, centers).losses))


def _lloyd(points: Points, clusters: int, seed: int) -> Floats:
    with needs_extra("sklearn"):
        from sklearn.cluster import kmeans_plusplus

    _, starts = kmeans_plusplus(
        points.near_origin(), clusters, sample_weight=points.weights, random_state=seed
    )
    centers, labels = as_dense(points.rows[starts]), np.full(len(points), -1)
    for _ in range(MOST_STEPS):
        previous, labels = labels, assign(points.rows, centers).labels
        if np.array_equal(previous, labels):
            break
        mass = np.bincount(labels, points.weights, clusters)
        cells = (points.weights / mass[labels], (labels, np.arange(len(points))))
        means = as_dense(sparse.csr_array(cells, shape=(clusters, len(points))) @ points.rows)
        centers = np.where(mass[:, None] > 0, means, centers)
    return centers
