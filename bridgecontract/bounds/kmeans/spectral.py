"""Floors from the principal axes of the rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import pad_down
from bridgecontract.bounds.kmeans.line import line_floor
from bridgecontract.bounds.kmeans.points import Points
from bridgecontract.bounds.kmeans.progress import Track, untracked
from bridgecontract.linear.design import as_dense


@dataclass(frozen=True)
class Spectrum:
    """The principal axes of points whose weights sum to 1."""

    variances: Floats
    """Along each axis, largest first."""
    first_coordinates: Floats
    """Each row's position along the first axis."""
    rounding_scale: float

    def variance_beyond(self, axes: int) -> float:
        """A floor under the variance that the leading axes leave over."""
        rest = float(self.variances[axes:].sum())
        return max(0.0, pad_down(rest, scale=(axes + 2) * self.rounding_scale))


def spectrum_of(points: Points) -> Spectrum:
    """Decompose the scatter matrix, or the Gram matrix where that is the smaller."""
    rows, root = points.near_origin(), np.sqrt(points.weights)
    scaled = sparse.diags_array(root) @ rows
    mean = root @ scaled
    if points.width <= len(points):
        moments = as_dense(scaled.T @ scaled)
        variances, axes = np.linalg.eigh(moments - np.outer(mean, mean))
        axis = axes[:, -1]
    else:
        moments = as_dense(scaled @ scaled.T)
        centered = moments - np.outer(root, root @ moments)
        variances, loadings = np.linalg.eigh(centered - np.outer(centered @ root, root))
        axis = (loadings[:, -1] - root * (root @ loadings[:, -1])) @ scaled
    length = np.linalg.norm(axis)
    return Spectrum(
        variances=variances[::-1],
        first_coordinates=rows @ (axis / length if length else axis),
        rounding_scale=(len(points) + points.width) * float(np.trace(moments)),
    )


def spectral_floor(spectrum: Spectrum, *, clusters: int) -> float:
    """The variance outside the leading `clusters` − 1 principal axes.

    Claim: no `clusters` centers reach a smaller inertia.
    Source: derived here. The centers lie in a flat of dimension `clusters` − 1, and no such flat
        is closer to the rows than the one through their mean along the leading axes.
    Checked: nothing; `read_points` checks the rows.
    Assumed: weights that sum to 1.
    """
    return spectrum.variance_beyond(clusters - 1)


def axis_floor(
    spectrum: Spectrum, weights: Floats, *, clusters: int, track: Track = untracked
) -> float:
    """The exact optimum along the first principal axis, plus the spectral floor across it.

    Claim: no `clusters` centers reach a smaller inertia. Nearly exact when one feature dominates.
    Source: derived here. A clustering's inertia is the sum of its inertias in two orthogonal
        subspaces, and each is at least that subspace's own optimum. The axis need not be exact:
        with any K − 1 axes across it, it holds no more variance than the leading K.
    Checked: nothing; `read_points` checks the rows.
    Assumed: weights that sum to 1.
    """
    along = line_floor(spectrum.first_coordinates, weights, clusters=clusters, track=track)
    floor = pad_down(along + spectrum.variance_beyond(clusters), scale=spectrum.rounding_scale)
    return max(0.0, floor)
