"""The matrix G = Σ p·h·m·mᵀ that measures how hard it is to balance slopes. See `balance`."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.linear.design import Design, as_dense, is_sparse
from bridgecontract.linear.problem import Problem

# A Gram matrix resolves singular values down to here. Below, QR is needed.
RESOLVED_BY_GRAM = 3e-5
# Columns count as dependent if they cancel this closely overall, and this closely in every row.
CANCELS_OVERALL, CANCELS_BY_ROW = 3e-14, 1e-9
# Up to this size, a sparse G is decomposed as a dense one.
SMALL_GRAM = 64


class FreeGram:
    """G on the free columns, held as the parts of the slopes that add up to it."""

    def __init__(self, problem: Problem, free: Bools, slopes: Floats) -> None:
        self.problem, self.slopes = problem, slopes
        self.design, self.scales = problem.design.columns(free), problem.scales[free]
        # The slopes of several outputs sum to 0, so one of them is balanced by all the others.
        self.kept: slice | Ints = slice(None)
        if len(slopes) > 1:
            self.kept = np.argsort(problem.steepness(slopes)[:, 0])[:-1]
        self.outputs = max(len(slopes) - 1, 1)
        self.size = self.outputs * self.design.width

    def whitening(self) -> Any:
        """Columns T with TᵀGT = I, which span all but the directions in which the design cancels.

        None if some direction is too weak to resolve, and yet does not cancel. T may be sparse.
        """
        gram = self._gram()
        used = np.flatnonzero(gram.diagonal() > 0)
        scales = np.sqrt(gram.diagonal()[used])

        def split(vectors: Floats, sizes: Floats, cutoff: float) -> tuple[Any, Floats]:
            spread = np.zeros((self.size, len(sizes)))
            spread[used] = vectors / scales[:, None]
            weak = sizes < cutoff
            return spread[:, ~weak] / sizes[~weak], spread[:, weak]

        apart, values, vectors = _decompose(gram[np.ix_(used, used)], scales)
        basis, weak = split(vectors, np.sqrt(np.abs(values)), RESOLVED_BY_GRAM)
        if apart.size:
            places = used[apart], np.arange(len(apart))
            units = sparse.coo_array((1 / scales[apart], places), shape=(self.size, len(apart)))
            basis = sparse.hstack([units, sparse.coo_array(basis)], format="csr")
        # The rounding of G mixes traces of strong directions into the weak ones.
        if self._cancels(weak) or self._cancels(weak - basis @ (basis.T @ self._times(weak))):
            return basis
        _, sizes, transposed = np.linalg.svd(self._root()[:, used] / scales, full_matrices=False)
        basis, weak = split(transposed.T, sizes, CANCELS_OVERALL)
        return basis if self._cancels(weak) else None

    def correlation(self, slopes: Floats, basis: Any) -> tuple[Floats, float]:
        """The whitened correlation of slopes with the free columns, and a margin for its norm."""
        totals = self.problem.gradient(slopes, self.design)[self.kept].ravel()
        errors = self.design.sum_error * self.problem.steepness(slopes)[self.kept] * self.scales
        return totals @ basis, float(np.linalg.norm(errors.ravel() @ abs(basis)))

    def scores(self, vector: Floats) -> Floats:
        """The scores of a vector taken as coefficients on the free columns."""
        coefficients = np.zeros((len(self.slopes), self.design.width))
        coefficients[self.kept] = vector.reshape(self.outputs, -1)
        return self.design.scores(coefficients)

    def reach(self, basis: Any) -> float:
        """The largest whitened norm of a part's vector m."""
        largest = 0.0
        for rows, direction, amounts in self._terms():
            mapping = self._along(direction, as_dense(basis))
            if not rows.features:
                largest = max(largest, float(np.linalg.norm(mapping)) * bool(amounts.any()))
                continue
            if len(mapping) > rows.width:
                mapping = np.asarray(np.linalg.qr(mapping, mode="r"))
            largest = max(largest, float((rows.lengths(mapping) * (amounts > 0)).max()))
        return largest

    def _terms(self) -> Iterator[tuple[Design, Floats, Floats]]:
        """Rows whose parts share a direction, that direction, and p·h for each row."""
        weights = self.problem.weights
        for parts in self.problem.loss.parts(self.slopes):
            rows = self.design if isinstance(parts.rows, slice) else self.design.rows(parts.rows)
            amounts = parts.amounts
            amounts *= 1 / self.design.n if weights is None else weights[parts.rows]
            for direction, amount in zip(parts.directions[:, self.kept], amounts, strict=True):
                yield rows, direction, amount

    def _along(self, direction: Floats, vectors: Floats) -> Floats:
        """The coefficients that give mᵀv from a row, for each column v of `vectors`."""
        moved = np.flatnonzero(direction)
        by_output = vectors.reshape(self.outputs, self.design.width, vectors.shape[1])
        mapping: Floats = np.einsum("k,kdr->rd", direction[moved], by_output[moved])
        return mapping

    def _gram(self) -> Any:
        if self.outputs == 1 and self.design.is_sparse and self.size > SMALL_GRAM:
            return sum(rows.sparse_gram(amounts) for rows, _, amounts in self._terms())
        gram = np.zeros((self.outputs, self.design.width) * 2)
        for rows, direction, amounts in self._terms():
            products = rows.gram(amounts) if rows.features else amounts.sum()
            moved = np.flatnonzero(direction)
            for first in moved:
                for second in moved:
                    gram[first, :, second] += direction[first] * direction[second] * products
        return gram.reshape(self.size, self.size)

    def _times(self, vectors: Floats) -> Floats:
        """G·vectors from the rows themselves, which is accurate where the product is small."""
        product = np.zeros(vectors.shape)
        for rows, direction, amounts in self._terms():
            mapping = self._along(direction, vectors)
            for span, block in rows.blocks(width=len(mapping)):
                images = rows.apply(block, mapping) * amounts[span]
                product += np.kron(direction, Design(block, rows.intercept).correlate(images)).T
        return product

    def _root(self) -> Floats:
        """R with RᵀR = G, by QR, which keeps the digits that forming G loses."""
        roots = (
            np.kron(direction, _triangle(_weighted_blocks(rows, amounts), rows.width))
            for rows, direction, amounts in self._terms()
        )
        return _triangle((root.astype(np.float64) for root in roots), self.size)

    def _cancels(self, vectors: Floats) -> bool:
        """Whether mᵀv is only rounding, for every part and every v that these vectors span.

        Rows are also judged one by one on the columns' typical sizes, because a single huge row
        makes columns look alike overall.
        """
        count = vectors.shape[1]
        if not count:
            return True
        typical = _typical_sizes(self.design)
        units = np.tile(typical, self.outputs)[:, None]
        probes = np.hstack([vectors, np.linalg.qr(vectors * units)[0] / units])
        squares = np.zeros(count)
        for rows, direction, amounts in self._terms():
            mapping = self._along(direction, probes)
            for span, block in rows.blocks(width=2 * count):
                images = rows.apply(block, mapping)
                squares += images[:count] ** 2 @ amounts[span]
                allowed = CANCELS_BY_ROW * rows.apply(abs(block), 1 / typical[None])
                stands_out = (np.abs(images[count:]) > allowed) & (amounts[span] > 0)
                if stands_out.any() or not squares.max() <= (2 * CANCELS_OVERALL) ** 2:
                    return False
        return True


def _decompose(gram: Any, scales: Floats) -> tuple[Ints, Floats, Floats]:
    """Columns that share no row with each other, and G's eigenpairs on what is orthogonal to them.

    G is taken at a unit diagonal. The dummies of one category share no row, so of a thousand such
    columns and an intercept, only one direction is left to decompose.
    """
    is_apart, blocked = np.zeros((2, len(scales)), dtype=bool)
    if is_sparse(gram):
        gram = gram.tocsr()
        for column in np.argsort(np.diff(gram.indptr), kind="stable").tolist():
            if not blocked[column]:
                is_apart[column] = True
                blocked[gram.indices[gram.indptr[column] : gram.indptr[column + 1]]] = True
    if 2 * is_apart.sum() <= len(scales):
        return np.arange(0), *np.linalg.eigh(as_dense(gram) / np.outer(scales, scales))
    is_apart[-1] = False  # Something must be left to decompose.
    apart, rest = np.flatnonzero(is_apart), np.flatnonzero(~is_apart)
    products = as_dense(gram[:, rest]) / np.outer(scales, scales[rest])
    # Each other column, less its projection on those, and then made orthonormal.
    vectors = -products
    vectors[rest] = np.eye(len(rest))
    complement = products[rest] - products[apart].T @ products[apart]
    values, mixes = linalg.eigh(complement, vectors.T @ vectors)
    return apart, values, vectors @ mixes


def _weighted_blocks(design: Design, weights: Floats) -> Iterator[Floats]:
    for span, block in design.dense_blocks():
        block *= np.sqrt(weights[span])[:, None]
        yield block


def _triangle(blocks: Iterable[Floats], width: int) -> Floats:
    """The square R of the QR factorization of these blocks, stacked."""
    triangle = np.zeros((width, width), order="F")
    for block in blocks:
        triangle = linalg.lapack.dtpqrt(0, min(width, 8), triangle, block, overwrite_a=True)[0]
    return np.triu(triangle)


def _typical_sizes(design: Design) -> Floats:
    """The median size of each column's nonzero entries, on an even sample of the rows."""
    sample = design.rows(slice(None, None, max(design.n // 256, 1)))
    sizes = np.ones((sample.n, design.width))
    np.abs(as_dense(sample.matrix), out=sizes[:, : design.features])
    sizes.sort(axis=0)
    nonzero = np.count_nonzero(sizes, axis=0)
    medians: Floats = sizes[-1 - nonzero // 2, np.arange(design.width)]
    if nonzero.all():
        return medians
    return np.where(nonzero > 0, medians, np.where(design.norms > 0, design.norms, 1))
