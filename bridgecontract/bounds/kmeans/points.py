"""Weighted rows, dense or sparse, and their squared distances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bridgecontract.base.arrays import Floats, Ints, finite_floats, refuse_rows
from bridgecontract.base.errors import InputError, require
from bridgecontract.base.rounding import EPSILON
from bridgecontract.linear.design import as_dense, is_sparse

LARGEST_COORDINATE = 1e100
_CELLS_PER_CHUNK = 2**20


@dataclass(frozen=True)
class Points:
    """Rows with positive weights. Inertia is the weighted sum of squared distances."""

    rows: Any
    """A float64 array or CSR array."""
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def width(self) -> int:
        return int(self.rows.shape[1])

    def near_origin(self) -> Any:
        """The rows moved to their mean, so that products cancel less. Sparse rows stay put."""
        if is_sparse(self.rows):
            return self.rows
        return self.rows - np.average(self.rows, axis=0, weights=self.weights)


@dataclass(frozen=True)
class Assignment:
    """For each row, its nearest center and an upper bound on the squared distance to it."""

    labels: Ints
    losses: Floats


def read_rows(X: Any, name: str = "X") -> Any:
    """Check a table of coordinates, and widen it to float64 without making it dense."""
    rows: Any
    if is_sparse(X):
        rows = sparse.csr_array(X, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        values = rows.data
        if not np.isfinite(values).all():
            row = np.searchsorted(rows.indptr, np.argmin(np.isfinite(values)), side="right") - 1
            raise InputError(f"{name} at row {row} is not finite: fix or remove that row")
    else:
        rows = values = finite_floats(X, name, ndim=2)
    require(min(rows.shape) >= 1, f"{name} needs a row and a column, got shape {rows.shape}")
    require(
        max(values.max(initial=0), -values.min(initial=0)) <= LARGEST_COORDINATE,
        f"{name} holds values beyond {LARGEST_COORDINATE:g}, whose squares overflow: rescale it",
    )
    return rows


def read_points(X: Any, sample_weight: Any = None) -> Points:
    """Check rows and weights. The weights come back summing to 1, and weightless rows go."""
    rows = read_rows(X)
    n = rows.shape[0]
    if sample_weight is None:
        return Points(rows, np.full(n, 1 / n))
    weights = finite_floats(sample_weight, "sample_weight")
    require(len(weights) == n, f"X has {n} rows but sample_weight has {len(weights)}")
    refuse_rows(weights < 0, weights, "sample_weight", "is negative: weights must be 0 or more")
    require(weights.max() > 0, "sample_weight is 0 on every row: give some row a positive weight")
    weights = weights / weights.max()
    weights /= weights.sum()
    kept = weights > 0
    return Points(rows, weights) if kept.all() else Points(rows[kept], weights[kept])


def assign(rows: Any, centers: Floats) -> Assignment:
    """Give each row to its nearest center, a chunk of rows at a time."""
    require(
        rows.shape[1] == centers.shape[1],
        f"the rows have {rows.shape[1]} columns but the centers have {centers.shape[1]}",
    )
    stays_sparse = is_sparse(rows)
    origin = 0.0 if stays_sparse else centers.mean(axis=0)
    moved = np.ascontiguousarray((centers - origin).T)
    norms = squared_norms(moved.T)
    rounding = (rows.shape[1] + 8) * EPSILON
    labels, losses = np.empty(rows.shape[0], dtype=np.int64), np.empty(rows.shape[0])
    step = max(1, _CELLS_PER_CHUNK // (len(centers) + (0 if stays_sparse else rows.shape[1])))
    for start in range(0, rows.shape[0], step):
        part = slice(start, start + step)
        chunk = rows[part]
        scores = norms - 2 * ((chunk if stays_sparse else chunk - origin) @ moved)
        nearest = labels[part] = scores.argmin(axis=1)
        if stays_sparse:
            own = squared_norms(chunk)
            losses[part] = own + scores.min(axis=1) + 2 * rounding * (own + norms[nearest])
        else:
            losses[part] = squared_norms(chunk - centers[nearest]) * (1 + rounding)
    return Assignment(labels, losses)


def distances_lower(points: Points) -> Floats:
    """All pairwise squared distances, each rounded down."""
    rows = points.near_origin()
    products = as_dense(rows @ rows.T)
    norms = products.diagonal() * (1 - 2 * (points.width + 8) * EPSILON)
    return np.asarray(np.maximum(np.add.outer(norms, norms) - 2 * products, 0))


def squared_norms(rows: Any) -> Floats:
    if is_sparse(rows):
        return np.asarray(rows.multiply(rows).sum(axis=1))
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
