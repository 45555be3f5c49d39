"""The semidefinite relaxation of k-means. A fast solver proposes; a separate check decides.

With r the unit vector of root weights, a clustering is a projection Z of rank K with Zr = r and no
negative entry, and its inertia is ⟨C, Z⟩, where C_ij = √(w_i w_j)·‖x_i − x_j‖²/2.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import MARGIN, pad_down
from bridgecontract.bounds.kmeans.points import Assignment, Points, distances_lower
from bridgecontract.bounds.kmeans.progress import Track, untracked

Singles = NDArray[np.float32]

_STEP = 2.0
_OVER_RELAXATION = 1.7
_LARGEST_COST = 1e6


def relaxation_floor(
    points: Points, start: Assignment, *, clusters: int, iterations: int, track: Track = untracked
) -> float:
    """A floor under the least inertia. The start and the iterations affect only its tightness."""
    inertia = float(points.weights @ start.losses)
    if len(points) <= clusters or inertia == 0:
        return 0.0
    root = np.sqrt(points.weights)
    costs = distances_lower(points) * np.outer(root, root * (1 - MARGIN) / 2)
    root /= np.linalg.norm(root)
    unit = _STEP * inertia / clusters
    proposal = _propose(
        (np.minimum(costs, _LARGEST_COST * unit) / unit).astype(np.float32),
        root.astype(np.float32),
        members=start.labels[:, None] == np.arange(clusters),
        steps=track(range(iterations), "k-means floor by relaxation"),
    )
    return verified_floor(costs, root, unit * proposal.astype(np.float64), clusters=clusters)


def verified_floor(costs: Floats, root: Floats, proposal: Floats, *, clusters: int) -> float:
    """Turn any finite matrix into a floor under the least inertia.

    Claim: no clustering into `clusters` parts has a smaller inertia, whatever the proposal.
    Source: the semidefinite relaxation is the one known as Peng and Wei's; the floor is
        derived here. For symmetric A ≤ C entrywise, ⟨C, Z⟩ ≥ ⟨A, Z⟩, as Z has no negative entry.
        Z is rrᵀ plus a projection of rank K − 1 orthogonal to r, so ⟨A, Z⟩ is at least rᵀAr plus
        the K − 1 least eigenvalues of A on the complement of r.
    Checked: A is made symmetric and no greater than the costs here.
    Assumed: at least `clusters` rows.
    """
    matrix = np.minimum(proposal, costs)
    matrix = np.minimum(matrix, matrix.T)
    size = float(np.linalg.norm(matrix, 1))
    image = matrix @ root
    along = float(root @ image)
    # Lifting r above the rest of the spectrum leaves the least eigenvalues to its complement.
    half = np.outer(image - (along / 2 + size) * root, root)
    least = np.linalg.eigvalsh(matrix - half - half.T)[: clusters - 1]
    return max(0.0, pad_down(along + least.sum(), scale=clusters * len(root) * size))


def tracked_rank(clusters: int) -> int:
    """How many eigenvectors the solver follows. The solutions met so far had rank below 4K."""
    return 4 * clusters + 8


def _propose(
    costs: Singles, root: Singles, *, members: NDArray[np.bool_], steps: Iterable[int]
) -> Singles:
    """Douglas–Rachford splitting between the entrywise and the spectral constraints.

    The solution has low rank, so each step refines the last step's leading eigenvectors instead
    of decomposing the whole matrix. That and single precision cost nothing in validity.
    """
    n, clusters = members.shape
    factor = root[:, None] * members
    factor /= np.maximum(np.linalg.norm(factor, axis=0), np.float32(1e-18))
    rank = min(tracked_rank(clusters), n - 1)
    vectors = np.random.default_rng(0).standard_normal((n, rank), dtype=np.float32)
    vectors[:, :clusters] = factor
    state = factor @ factor.T + np.minimum(costs, np.outer(root, (2 * clusters / _STEP) * root))
    for _ in steps:
        dual = np.minimum(state, costs)
        primal = state - dual
        reflected = np.subtract(primal, dual, out=dual)
        search = np.column_stack([root, vectors, reflected @ vectors])
        basis = qr(search, mode="economic", check_finite=False)[0][:, 1:]
        values, rotation = np.linalg.eigh(basis.T @ (reflected @ basis))
        vectors = basis @ rotation[:, -rank:]
        shares = _nearest_shares(values[-rank:], total=clusters - 1)
        factor = np.column_stack([root, vectors * np.sqrt(shares)])
        primal -= factor @ factor.T.copy()
        primal *= _OVER_RELAXATION
        state -= primal
    return np.asarray(np.minimum(state, costs))


def _nearest_shares(values: Singles, *, total: int) -> Singles:
    """The nearest vector with entries in [0, 1] and the given sum."""
    knots = np.sort(np.concatenate([values, values - 1]))[::-1]
    sums = np.clip(values - knots[:, None], 0, 1).sum(axis=1)
    return np.asarray(np.clip(values - np.interp(total, sums, knots), 0, 1), dtype=np.float32)
