"""The matrix of features, dense or sparse, with an intercept column that is never stored."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.base.errors import InputError, require
from bridgecontract.base.rounding import EPSILON

# Dense rows are widened to float64 a block at a time, so that the data is never copied whole.
BLOCK_ENTRIES = 2**16
# The squares of features must neither overflow nor vanish.
LARGEST_SCALE, SMALLEST_SCALE = 1e100, 1e-100


@dataclass(frozen=True, eq=False)
class Design:
    """Rows of features, each followed by a 1 if there is an intercept.

    Coefficients have the shape (outputs, width), and scores the shape (outputs, n).

    Attributes:
        matrix: The rows, dense or sparse.
        intercept: Whether a 1 follows each.
    """

    matrix: Any
    intercept: bool

    @classmethod
    def read(cls, X: Any, *, intercept: bool) -> "Design":
        """Check a user's matrix. Dense floats and float64 CSR or CSC data are not copied."""
        design = cls(as_matrix(X), intercept)
        if not np.all(design.norms < LARGEST_SCALE):
            require_finite(design.matrix)
            raise InputError(f"X holds numbers beyond {LARGEST_SCALE:g}: rescale those columns")
        faint = design.norms < SMALLEST_SCALE
        if faint.any() and abs(design.columns(faint).matrix).sum() > 0:
            raise InputError(f"X has a column below {SMALLEST_SCALE:g} throughout: rescale it")
        return design

    @property
    def n(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def features(self) -> int:
        return int(self.matrix.shape[1])

    @property
    def width(self) -> int:
        return self.features + self.intercept

    @cached_property
    def is_sparse(self) -> bool:
        return is_sparse(self.matrix)

    @property
    def entries(self) -> int:
        """How many numbers one product reads."""
        return int(self.matrix.size) + self.n

    @property
    def sum_error(self) -> float:
        """The margin for a sum over the rows, relative to the sum of its absolute terms."""
        run = self.n if self.is_sparse else min(self.n, _block_length(self.features))
        return EPSILON * (8 + math.sqrt(run + self.n / run))

    @cached_property
    def norms(self) -> Floats:
        """The Euclidean norm of each column."""
        squares: Floats = self.squares(None)[0]
        return np.sqrt(squares)

    @cached_property
    def row_norms(self) -> Floats:
        """The Euclidean norm of each row, without the intercept."""
        squares: Floats = np.concatenate([_squared(rows).sum(axis=1) for _, rows in self.blocks()])
        return np.sqrt(squares)

    def rows(self, index: Ints | slice) -> "Design":
        return Design(self.matrix[index], self.intercept)

    def columns(self, kept: Bools) -> "Design":
        if kept.all():
            return self
        chosen = np.flatnonzero(kept[: self.features])
        if not chosen.size:
            matrix = np.empty((self.n, 0))
        else:
            matrix = self.matrix if chosen.size == self.features else self.matrix[:, chosen]
        return Design(matrix, self.intercept and bool(kept[-1]))

    def blocks(self, *, width: int | None = None) -> Iterator[tuple[slice, Any]]:
        """Runs of rows in float64, without the intercept, with room for `width` numbers a row."""
        if self.is_sparse and width is None:
            yield slice(None), self.matrix
            return
        matrix = self.matrix.tocsr() if self.is_sparse else self.matrix
        # Cutting a sparse matrix is slow, so it is cut less often.
        stored = self.entries // max(self.n, 1) if self.is_sparse else self.features
        length = _block_length(max(width or 0, stored)) * (4 if self.is_sparse else 1)
        for start in range(0, self.n, length):
            span = slice(start, start + length)
            yield (
                span,
                (matrix if length >= self.n else matrix[span]).astype(np.float64, copy=False),
            )

    def dense_blocks(self, *, width: int | None = None) -> Iterator[tuple[slice, Floats]]:
        """Runs of rows with the intercept written out. Meant for narrow designs."""
        for span, block in self.blocks(width=width or self.width):
            rows = np.ones((block.shape[0], self.width), order="F")
            rows[:, : self.features] = as_dense(block)
            yield span, rows

    def apply(self, block: Any, coefficients: Floats) -> Floats:
        """The scores of one block."""
        slopes = coefficients[:, : self.features]
        scores: Floats = (block @ slopes.T).T if self.is_sparse else slopes @ block.T
        if self.intercept:
            scores += coefficients[:, -1:]
        return scores

    def scores(self, coefficients: Floats) -> Floats:
        scores = np.empty((len(coefficients), self.n))
        for span, block in self.blocks():
            scores[:, span] = self.apply(block, coefficients)
        return scores

    def lengths(self, mapping: Floats) -> Floats:
        """The Euclidean norm of each row's scores, which are never all held at once."""
        squares = np.empty(self.n)
        for span, block in self.blocks(width=len(mapping)):
            images = self.apply(block, mapping)
            squares[span] = np.einsum("kn,kn->n", images, images)
        return np.sqrt(squares)

    def correlate(self, amounts: Floats) -> Floats:
        """Each column's sum of products with each row of `amounts`: the adjoint of `scores`."""
        totals = np.zeros((len(amounts), self.features))
        for span, block in self.blocks():
            totals += amounts[:, span] @ block
        return self._with_intercept(totals, amounts.sum(axis=1))

    def squares(self, weights: Floats | None) -> Floats:
        """Each column's sum of squares under each row of weights; None weighs every row 1."""
        totals = np.zeros((1 if weights is None else len(weights), self.features))
        with np.errstate(over="ignore", invalid="ignore"):
            for span, block in self.blocks():
                squared = _squared(block)
                amounts = np.ones((1, block.shape[0])) if weights is None else weights[:, span]
                totals += amounts @ squared
        return self._with_intercept(totals, self.n if weights is None else weights.sum(axis=1))

    def gram(self, weights: Floats) -> Floats:
        """The matrix of weighted products of columns, for nonnegative weights."""
        d, roots = self.features, np.sqrt(weights)
        if self.is_sparse and 10 * self.matrix.size < self.n * d:
            return np.asarray(self.sparse_gram(weights).toarray())
        gram = np.zeros((d + 1, d + 1))
        for span, block in self.blocks(width=d):
            scaled = as_dense(block) * roots[span, None]
            gram[:d, :d] += scaled.T @ scaled
            gram[d, :d] += roots[span] @ scaled
        gram[:d, d], gram[d, d] = gram[d, :d], weights.sum()
        return gram[: self.width, : self.width]

    def sparse_gram(self, weights: Floats) -> Any:
        """The same for a sparse design, as a sparse matrix."""
        products = self.matrix.T @ (sparse.diags_array(weights) @ self.matrix)
        if not self.intercept:
            return products
        sums = sparse.coo_array((weights @ self.matrix)[None])
        blocks: Any = [[products, sums.T], [sums, sparse.coo_array([[weights.sum()]])]]
        return sparse.block_array(blocks, format="csr")

    def second_moment(self, amounts: Floats) -> Floats:
        """The sum over rows of m·mᵀ, where m holds the row times each of its amounts in turn."""
        if len(amounts) == 1:
            return self.gram(amounts[0] ** 2)
        size = len(amounts) * self.width
        moment = np.zeros((size, size))
        for span, block in self.dense_blocks(width=size):
            spread = (amounts[:, None, span] * block.T).reshape(size, -1)
            moment += spread @ spread.T
        return moment

    def _with_intercept(self, totals: Floats, last: Floats | int) -> Floats:
        if not self.intercept:
            return totals
        return np.column_stack([totals, np.broadcast_to(last, len(totals))])


def is_sparse(matrix: Any) -> bool:
    return bool(sparse.issparse(matrix))


def as_dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix)


def as_matrix(X: Any) -> Any:
    """A two-dimensional float array, or a float64 sparse array in CSR or CSC form."""
    if not is_sparse(X):
        try:
            X = np.asarray(X)
            if X.dtype.kind not in "biufc":
                X = X.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"X must hold numbers: {error}") from error
    require(X.dtype.kind != "c", "X must hold real numbers, not complex ones")
    require(X.ndim == 2, f"X must have one row per example and 2 dimensions, got shape {X.shape}")
    require(X.shape[0] > 0, "X has no rows")
    if not is_sparse(X):
        return X
    layout: Any = sparse.csc_array if X.format == "csc" else sparse.csr_array
    X = layout(X, dtype=np.float64)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def require_finite(matrix: Any) -> None:
    """Refuse NaN and infinity, naming the first entry that holds one."""
    if is_sparse(matrix):
        entries = matrix.tocoo()
        bad = ~np.isfinite(entries.data)
        places = np.column_stack([entries.row[bad], entries.col[bad]])
    else:
        places = np.argwhere(~np.isfinite(matrix))
    if len(places):
        row, column = places[0]
        raise InputError(
            f"X at row {row}, column {column}: {matrix[row, column]} is not a finite number: "
            "fix or remove that row"
        )


def _block_length(width: int) -> int:
    return min(max(BLOCK_ENTRIES // max(width, 1), 16 if width > 2048 else 256), 8192)


def _squared(block: Any) -> Any:
    if is_sparse(block):
        return type(block)((block.data**2, block.indices, block.indptr), shape=block.shape)
    return block * block
