"""The matrix G = Σ p·h·m·mᵀ that measures how hard it is to balance slopes. See `balance`."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import linalg

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.duality.design import Design
from bridgecontract.duality.problem import Problem

# A Gram matrix resolves singular values down to here. Below, QR is needed.
RESOLVED_BY_GRAM = 3e-5
# Columns count as dependent if they cancel this closely overall, and this closely in every row.
CANCELS_OVERALL, CANCELS_BY_ROW = 3e-14, 1e-9


class Metric:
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

    def whitening(self) -> Floats | None:
        """Columns T with TᵀGT = I, which span all but the directions in which the design cancels.

        None if some direction is too weak to resolve, and yet does not cancel.
        """
        gram = self._gram()
        used = np.flatnonzero(gram.diagonal() > 0)
        scales = np.sqrt(gram.diagonal()[used])

        def split(vectors: Floats, sizes: Floats, cutoff: float) -> tuple[Floats, Floats]:
            spread = np.zeros((self.size, len(sizes)))
            spread[used] = vectors / scales[:, None]
            weak = sizes < cutoff
            return spread[:, ~weak] / sizes[~weak], spread[:, weak]

        values, vectors = np.linalg.eigh(gram[np.ix_(used, used)] / np.outer(scales, scales))
        basis, weak = split(vectors, np.sqrt(np.abs(values)), RESOLVED_BY_GRAM)
        # The rounding of G mixes traces of strong directions into the weak ones.
        if self._cancels(weak) or self._cancels(weak - basis @ (basis.T @ self._times(weak))):
            return basis
        _, sizes, transposed = np.linalg.svd(self._root()[:, used] / scales, full_matrices=False)
        basis, weak = split(transposed.T, sizes, CANCELS_OVERALL)
        return basis if self._cancels(weak) else None

    def correlation(self, slopes: Floats, basis: Floats) -> tuple[Floats, float]:
        """The whitened correlation of slopes with the free columns, and a margin for its norm."""
        totals = self.problem.gradient(slopes, self.design)[self.kept].ravel()
        errors = self.design.sum_error * self.problem.steepness(slopes)[self.kept] * self.scales
        return totals @ basis, float(np.linalg.norm(errors.ravel() @ np.abs(basis)))

    def scores(self, vector: Floats) -> Floats:
        """The scores of a vector taken as coefficients on the free columns."""
        coefficients = np.zeros((len(self.slopes), self.design.width))
        coefficients[self.kept] = vector.reshape(self.outputs, -1)
        return self.design.scores(coefficients)

    def reach(self, basis: Floats) -> float:
        """The largest whitened norm of a part's vector m."""
        largest = 0.0
        for rows, direction, amounts in self._terms():
            mapping = self._along(direction, basis)
            if not rows.features:
                largest = max(largest, float((mapping**2).sum()) * bool(amounts.any()))
                continue
            if len(mapping) > rows.width:
                mapping = np.asarray(np.linalg.qr(mapping, mode="r"))
            for span, block in rows.blocks(width=rows.width):
                images = rows.apply(block, mapping)
                norms = np.einsum("kn,kn->n", images, images)
                largest = max(largest, float((norms * (amounts[span] > 0)).max()))
        return math.sqrt(largest)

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

    def _gram(self) -> Floats:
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
            for span, block in rows.blocks(width=max(rows.width, len(mapping))):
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
            for span, block in rows.blocks(width=max(rows.width, 2 * count)):
                images = rows.apply(block, mapping)
                squares += images[:count] ** 2 @ amounts[span]
                allowed = CANCELS_BY_ROW * rows.apply(abs(block), 1 / typical[None])
                stands_out = (np.abs(images[count:]) > allowed) & (amounts[span] > 0)
                if stands_out.any() or not squares.max() <= (2 * CANCELS_OVERALL) ** 2:
                    return False
        return True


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
    sizes = np.abs(np.vstack([block for _, block in sample.dense_blocks()]))
    sizes.sort(axis=0)
    nonzero = np.count_nonzero(sizes, axis=0)
    medians: Floats = sizes[-1 - nonzero // 2, np.arange(design.width)]
    if nonzero.all():
        return medians
    return np.where(nonzero > 0, medians, np.where(design.norms > 0, design.norms, 1))
