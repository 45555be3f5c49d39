"""The optimization gap of a fitted k-means model."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats, finite_floats
from bridgecontract.base.errors import require
from bridgecontract.base.progress import tracked
from bridgecontract.base.rounding import delta_of, pad_up
from bridgecontract.bounds.kmeans.floor import inertia_bounds
from bridgecontract.bounds.kmeans.points import read_points
from bridgecontract.duality.result import OptimizationGap
from bridgecontract.fitted.estimators.restarts import gain_of_restarts


def kmeans_gap(
    estimator: Any, X: Any, sample_weight: Any = None, *, confidence: float = 0.95, seed: int = 0
) -> OptimizationGap:
    """Bound how far a codebook's mean squared distance is above the least that any reaches.

    The inertia is computed again from the centers, because `inertia_` can be an estimate or cover
    only the last batch. `confidence` matters only where the rows are subsampled. Unless the gap is
    negligible, a few restarts look for better centers, which bound it from below.
    """
    delta = delta_of(confidence)
    require(isinstance(seed, Integral) and int(seed) >= 0, f"seed must be 0 or more, got {seed!r}")
    centers = codebook_of(estimator, X)
    points = read_points(X, sample_weight)
    bounds = inertia_bounds(points, centers, delta=delta, seed=seed, track=tracked)
    gap = OptimizationGap(
        upper=pad_up(bounds.objective - bounds.floor),
        objective=bounds.objective,
        floor=bounds.floor,
        delta=bounds.delta,
        n=len(points),
        loss="k-means",
        sample_weighted=sample_weight is not None
        and bool(np.ptp(np.asarray(sample_weight, float))),
    )
    if gap.stopped_short is False:
        return gap
    gain = gain_of_restarts(points, centers, objective=gap.objective, seed=seed)
    return replace(gap, lower=min(gain, gap.upper))


def codebook_of(estimator: Any, X: Any) -> Floats:
    """The fitted centers, once the columns of X are known to be the ones they were fitted on."""
    name = type(estimator).__name__
    require(hasattr(estimator, "cluster_centers_"), f"this {name} is not fitted: call fit first")
    if hasattr(estimator, "feature_names_in_") and hasattr(X, "columns"):
        fitted, given = list(estimator.feature_names_in_), list(X.columns)
        require(fitted == given, f"{name} was fitted on the columns {fitted}, but X has {given}")
    return finite_floats(estimator.cluster_centers_, "cluster_centers_", ndim=2)
