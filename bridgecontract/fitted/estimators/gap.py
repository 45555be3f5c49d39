"""How far a fitted scikit-learn estimator is from the optimum of its own objective."""

from typing import Any

from bridgecontract.base.progress import working
from bridgecontract.base.rounding import delta_of
from bridgecontract.duality.result import OptimizationGap


@working("Bounding the optimization gap")
def optimization_gap(
    estimator: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    confidence: float = 0.95,
    seed: int = 0,
) -> OptimizationGap:
    """Bound how much lower the training objective could have gone, on the mean-loss scale.

    Pass the rows and sample weights that the estimator was fitted on. Pipelines, searches and
    threshold wrappers are opened, and the gap is that of the model inside on its fixed features.
    The estimator is not changed. `confidence` and `seed` matter only for k-means on many rows.

    It reads scikit-learn 1.6 and later. The objective is the weighted mean loss plus λ·(ρ·‖w‖₁ + (1
    − ρ)·‖w‖²/2). With n rows, and S the sum of sample weight times class weight:

    - `LogisticRegression`: logistic or multinomial loss, and λ = 1/(C·S), alpha/S or 0. Only
      liblinear penalizes the intercept.
    - `LinearSVC`: hinge or squared hinge, and λ = 1/(C·S). The intercept is penalized.
    - `SVC` with a linear, RBF or polynomial kernel: hinge for each pair of classes, and λ =
      1/(C·S).
    - `LinearRegression`, `Ridge`, `RidgeClassifier`: half-squared loss, and λ = 0 or alpha/S.
    - `Lasso`, `ElasticNet`: half-squared loss, and λ = alpha.
    - `PoissonRegressor`: exp(z) − y·z, and λ = alpha.
    - `SGDClassifier`, `SGDRegressor`: any of their losses, and λ = alpha·n/S.
    - `KMeans`, `MiniBatchKMeans`: the squared distance to the nearest center.

    A cross-validated form gives the gap of its final fit. `FrozenEstimator`, `OneVsRestClassifier`
    and `CalibratedClassifierCV(ensemble=False)` are opened too. These raise
    `UnsupportedModelError`:

    - Sigmoid, precomputed and callable kernels, and polynomial ones with `coef0 < 0`, which are not
      known to be positive semidefinite.
    - `refit=False` and `CalibratedClassifierCV(ensemble=True)`, where no model saw all the rows.
    - A pipeline with `TargetEncoder` or a resampler, whose last step saw a matrix that cannot be
      rebuilt. Pass that step and that matrix.
    - Crammer–Singer, multi-task and multilabel fits, a subclass with its own `fit`, and a parameter
      from a later scikit-learn that is not at its default. Each may have another objective.

    Unpenalized columns that are dependent to 13 digits count as exactly dependent. With over 2,500
    unpenalized coefficients, and fewer than four times their square in entries of X, the floor is
    only the least possible loss. Any penalty lifts that limit. Memory is about a dozen numbers per
    row and per column for each class, plus some tens of megabytes, and sparse X is never made dense
    as a whole. The gap can cost more than a fit that takes only milliseconds.

    Args:
        estimator: A fitted scikit-learn model.
        X: Its training rows: an array, a frame or a sparse matrix. Named columns may come in any
            order.
        y: Their labels. Leave them out for k-means.
        sample_weight: The weight that each row had in the fit.
        confidence: The chance that a k-means floor from random blocks of rows holds.
        seed: The seed of those blocks. Do not choose it by the result.

    Claim: no coefficients have an objective more than `upper` below that of the fit.
    Source: weak duality; see `bridgecontract.duality.dual_floor`.
    Checked: the objective is computed again from the coefficients; nothing that the solver
        reports about its convergence is used.
    Assumed: the estimator's parameters are still those of the fit.

    Examples:
        >>> import bridgecontract as bc
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> X, y = load_diabetes(return_X_y=True)
        >>> bc.optimization_gap(Ridge().fit(X, y), X, y).stopped_short
        False
    """
    from bridgecontract.fitted.estimators.dispatch import gap_of  # It needs scikit-learn.

    delta_of(confidence)
    return gap_of(estimator, X, y, sample_weight, confidence=confidence, seed=seed)
