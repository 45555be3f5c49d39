"""How far a fitted scikit-learn estimator is from the optimum of its own objective."""

from typing import Any

from bridgecontract.base.rounding import delta_of
from bridgecontract.duality.result import OptimizationGap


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

    Claim: no coefficients have an objective more than `upper` below that of the fit.
    Source: weak duality; see `bridgecontract.duality.dual_floor`.
    Checked: the objective is computed again from the coefficients; nothing that the solver
        reports about its convergence is used.
    Assumed: the estimator's parameters are still those of the fit.
    """
    from bridgecontract.fitted.estimators.dispatch import gap_of  # It needs scikit-learn.

    delta_of(confidence)
    return gap_of(estimator, X, y, sample_weight, confidence=confidence, seed=seed)
