"""The problems that SVC solved: one for each pair of classes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import UnsupportedModelError, needs_extra, require
from bridgecontract.duality.kernel import Kernel, kernel_bracket
from bridgecontract.duality.result import OptimizationGap
from bridgecontract.fitted.estimators.parameters import require_known
from bridgecontract.fitted.estimators.readers import Strength, coefficients_of, linear_fit
from bridgecontract.fitted.estimators.training import Training, class_numbers
from bridgecontract.linear.design import as_dense
from bridgecontract.linear.named import named_loss

with needs_extra("sklearn"):
    from sklearn.svm import SVC

SVC_PARAMETERS_READ = "C class_weight coef0 degree gamma kernel"


def svc_gaps(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Iterator[OptimizationGap]:
    """The gap of each pair of classes, on the rows of those two classes."""
    require_known(estimator, SVC, SVC_PARAMETERS_READ)
    _require_semidefinite(estimator)
    if np.isinf(estimator.C):
        raise UnsupportedModelError("with C=inf, the margin is a constraint: use a finite C")
    training = Training.read(estimator, X, y, sample_weight)
    labels, classes = class_numbers(estimator.classes_, training.y), len(estimator.classes_)
    weights = training.weights(estimator.class_weight_, labels)
    weights = np.ones(len(labels)) if weights is None else weights
    require(
        weights.min() >= 0 and np.bincount(labels, weights, minlength=classes).all(),
        "SVC needs weights that are not negative, and some weight on every class",
    )
    linear = estimator.kernel == "linear"
    fitted = coefficients_of(estimator, training) if linear else _amounts(estimator, training)
    for index, (first, second) in enumerate(combinations(range(classes), 2)):
        rows = np.flatnonzero(((labels == first) | (labels == second)) & (weights > 0))
        # The first class of a pair is the positive one, unless there are only two classes.
        signs = np.where(labels[rows] == (second if classes == 2 else first), 1.0, -1.0)
        pair = Training(training.design.rows(rows), signs, None)
        if linear:
            loss, strength = named_loss("hinge", signs), Strength(1 / estimator.C)
            gap = linear_fit(pair, loss, fitted[index, None], strength, weights[rows]).gap()
        else:
            amounts = np.where(labels == first, fitted[second - 1], fitted[first])[rows]
            caps, intercept = estimator.C * weights[rows], float(estimator.intercept_[index])
            found = kernel_bracket(_kernel(estimator, pair), signs, caps, amounts, intercept)
            gap = replace(found.gap(n=len(rows), loss="hinge"), penalty="l2")
        yield replace(
            gap,
            sample_weighted=training.sample_weighted,
            class_weighted=bool(np.ptp(estimator.class_weight_) > 0),
        )


def _require_semidefinite(estimator: Any) -> None:
    kernel = estimator.kernel
    if kernel not in {"linear", "rbf"} and not (kernel == "poly" and estimator.coef0 >= 0):
        raise UnsupportedModelError(
            f"the kernel {kernel!r} is not known to be positive semidefinite, and without that "
            'a duality gap proves nothing: use "linear", "rbf", or "poly" with coef0 >= 0'
        )


def _kernel(estimator: Any, pair: Training) -> Kernel:
    rows, gamma = pair.design.matrix.astype(np.float64, copy=False), float(estimator._gamma)
    if estimator.kernel == "rbf":
        return Kernel(rows, gamma)
    return Kernel(rows, gamma, estimator.degree, estimator.coef0)


def _amounts(estimator: Any, training: Training) -> Floats:
    """`dual_coef_`, spread over all the rows of X."""
    stored = estimator.dual_coef_
    amounts = np.zeros((stored.shape[0], training.design.n))
    amounts[:, _support_rows(estimator, training)] = as_dense(stored)
    return amounts


def _support_rows(estimator: Any, training: Training) -> Ints:
    """`support_` counts only the rows that are left once those of weight 0 are dropped."""
    design, weights = training.design, training.sample_weight
    kept = np.arange(design.n) if weights is None else np.flatnonzero(weights)
    rows: Ints = kept[estimator.support_[estimator.support_ < len(kept)]]
    found, stored = (
        sparse.csr_array(design.matrix[rows]),
        sparse.csr_array(estimator.support_vectors_),
    )
    require(
        found.shape == stored.shape and not (found - stored).count_nonzero(),
        "X does not hold the support vectors where SVC found them: "
        "pass the training rows in their order, with their sample weights",
    )
    return rows
