"""The uniform deviation of the k-means loss over the codebooks in a ball."""

import math

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up, require_delta


def codebook_loss_cap(*, radius: float) -> float:
    """The largest squared distance between a row and a center in the same ball."""
    require(0 < radius < 1e100, f"need a positive radius below 1e100, got {radius=}")
    return pad_up(4 * radius**2)


def own_loss_cap(centers: Floats, *, radius: float) -> float:
    """The most that one codebook can lose on a row within `radius` of zero.

    Claim: no such row is further than the root of the result from its nearest center.
    Source: derived here. The least squared distance is at most the mean one over any set of
        centers, which is at most r² + 2r·‖their mean‖ + their mean squared norm. The sets tried
        are the innermost centers.
    Checked: nothing.
    Assumed: finite centers.
    """
    squares = np.einsum("ij,ij->i", centers, centers)
    order, sizes = np.argsort(squares), np.arange(1, len(centers) + 1)
    pulls = np.linalg.norm(centers[order].cumsum(axis=0), axis=1)
    cap = radius**2 + float(((2 * radius * pulls + squares[order].cumsum()) / sizes).min())
    return pad_up(cap, scale=sum(centers.shape) * cap)


def codebook_deviation(*, n: int, clusters: int, radius: float, delta: float) -> float:
    """Bound the largest gap between sample inertia and population inertia over codebooks.

    Claim: with probability at least 1 − delta, every codebook of `clusters` centers in the ball
        has a gap of at most 5·K·r²/√n + 4r²·√(ln(2/delta)/(2n)), in any dimension.
    Source: derived here. The loss is ‖x‖² + min_k (‖c_k‖² − 2⟨x, c_k⟩). The first term is the same
        for every codebook. One center's term has Rademacher average at most (2 + ½)r²/√n, and by
        contraction a minimum of K terms has at most K times that. Symmetrization doubles it, and
        the bounded-differences inequality adds the second term, at delta/2 for each side.
    Checked: n >= 1, clusters >= 1, 0 < radius < 1e100, 0 < delta < 1.
    Assumed: i.i.d. rows; a ball, fixed before seeing them, that holds every possible row.
    """
    require(n >= 1 and clusters >= 1, f"counts must be positive, got {n=}, {clusters=}")
    require_delta(delta)
    cap = codebook_loss_cap(radius=radius)
    tail = cap * math.sqrt((math.log(2) - math.log(delta)) / (2 * n))
    return min(cap, pad_up(5 * clusters * radius**2 / math.sqrt(n) + tail))
