"""The curvature constants of a linear model, computed from its data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats, finite_floats, refuse_rows
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import EPSILON, pad_down
from bridgecontract.rates.constants import LARGEST, SMALLEST, look_up

# The greatest second derivative in the score z, for labels t = ±1 or targets y.
CURVATURES = {
    "squared": 2.0,  # (z − y)²
    "half-squared": 1.0,  # (z − y)²/2
    "huber": 1.0,  # (z − y)²/2 near y, linear beyond
    "logistic": 0.25,  # ln(1 + exp(−tz))
    "squared-hinge": 2.0,  # max(0, 1 − tz)²
}
QUADRATIC = ("squared", "half-squared")
MAX_EIGENPROBLEM = 3000
POWER_STEPS = 30


@dataclass(frozen=True, kw_only=True)
class LinearConstants:
    """Named as `bound` takes them, so that `bound(id, k=k, ..., **vars(constants))` works.

    Attributes:
        L: The gradient is L-Lipschitz.
        mu: The strong convexity, or 0 where none can be shown.
        Lmax: The same as L for any one coordinate.
        Lrow: The same as L for any one row's loss.
        n: The number of coordinates, counting the intercept.
        m: The number of rows.
        properties: What holds for the objective.
    """

    L: float
    mu: float
    Lmax: float
    Lrow: float
    n: int
    m: int
    properties: tuple[str, ...]


def linear_constants(
    X: Any, *, loss: str, l2: float = 0.0, intercept: bool = True, sample_weight: Any = None
) -> LinearConstants:
    """The constants of mean loss + l2·‖w‖²/2 over the weights and an unpenalized intercept.

    A free intercept leaves `mu` at 0 unless the loss is a square. Past 3,000 rows and 3,000
    columns, `L` comes from the sizes of the entries, which is safe but loose for data of mixed
    signs.

    Args:
        X: The training rows.
        loss: "logistic", "squared", "half-squared", "squared-hinge" or "huber".
        l2: The strength of the penalty.
        intercept: Whether the model has one.
        sample_weight: The weight that each row had in the fit.

    Claim: L, Lmax and Lrow are not below the true constants, and mu is not above.
    Source: the Hessian is at most c·XᵀWX plus the penalty, where c limits the loss's second
        derivative and W holds the weights' shares; it equals that for a squared loss.
        Eigenvalues are moved outward by a multiple of the trace that covers their rounding.
    Checked: finite data, weights that are not negative, l2 ≥ 0.
    Assumed: X, dense or sparse, is what the optimizer saw, after any scaling.
    """
    curvature = look_up(CURVATURES, loss, "loss")
    require(0 <= l2 <= LARGEST, f"l2 must be from 0 to {LARGEST:g}, got {l2}")
    design = _weighted_design(X, intercept, sample_weight)
    rows, columns = design.shape
    penalty = np.full(columns, float(l2))
    penalty[-1] *= not intercept
    squares = design * design
    diagonal = curvature * squares.sum(axis=0) + penalty
    rounding = (rows + 16 * columns + 16) * EPSILON
    margin = rounding * float(diagonal.sum())

    least = float(penalty.min())
    if columns <= min(2 * rows + 100, MAX_EIGENPROBLEM):
        spectrum = np.linalg.eigvalsh(curvature * _dense(design.T @ design) + np.diag(penalty))
        greatest = float(spectrum[-1]) + margin
        if loss in QUADRATIC:
            least = max(least, pad_down(float(spectrum[0]) - margin))
    elif rows <= MAX_EIGENPROBLEM:
        greatest = curvature * np.linalg.eigvalsh(_dense(design @ design.T))[-1] + l2 + margin
    else:
        greatest = curvature * _perron_upper(abs(design)) + l2 + margin

    def padded(value: float) -> float:
        return max(float(value) * (1 + rounding), SMALLEST)

    mu = least if least >= SMALLEST else 0.0
    holds = {"convex-summands": True, "strongly-convex": mu > 0, "quadratic": loss in QUADRATIC}
    return LinearConstants(
        L=padded(greatest),
        mu=mu,
        Lmax=padded(diagonal.max()),
        Lrow=padded(curvature * rows * squares.sum(axis=1).max() + l2),
        n=columns,
        m=rows,
        properties=tuple(name for name, held in holds.items() if held),
    )


def _weighted_design(X: Any, intercept: bool, sample_weight: Any) -> Any:
    """X with any column of ones, each row times the root of its share of the weight."""
    from scipy import sparse

    is_sparse = sparse.issparse(X)
    design: Any = sparse.csr_array(X, dtype=float) if is_sparse else finite_floats(X, "X", ndim=2)
    rows = design.shape[0]
    require(min(design.shape) > 0, f"X needs rows and columns, got shape {design.shape}")
    require(
        design.min() >= -1e20 and design.max() <= 1e20,
        "X must hold finite numbers of size at most 1e20: fix or rescale its columns",
    )
    weights = (
        np.ones(rows) if sample_weight is None else finite_floats(sample_weight, "sample_weight")
    )
    require(len(weights) == rows, f"sample_weight has {len(weights)} rows, but X has {rows}")
    refuse_rows(weights < 0, weights, "sample_weight", "is negative")
    require(0 < weights.sum() < np.inf, "sample_weight must have a finite, positive sum")
    if intercept:
        parts: Any = [design, np.ones((rows, 1))]
        design = sparse.hstack(parts, format="csr") if is_sparse else np.hstack(parts)
    return design * np.sqrt(weights / weights.sum())[:, None]


def _dense(matrix: Any) -> Any:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _perron_upper(sizes: Any) -> float:
    """Bound the top eigenvalue of A = sizesᵀ·sizes: for any v > 0, it is at most max (Av)_i/v_i."""
    vector: Floats = np.ones(sizes.shape[1])
    for _ in range(POWER_STEPS):
        image = sizes.T @ (sizes @ vector)
        upper = float((image / vector).max())
        vector = image / (image.max() + SMALLEST) + 1e-12
    return upper
