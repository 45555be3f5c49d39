"""Populations for linear models, with the true risk of each model and of the best in its class."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import optimize, special
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.svm import LinearSVC

import bridgecontract as bc
from benchmarks.audit.calibration import MARGIN_LOSSES
from benchmarks.audit.studies import loss_of

MEMBERS = bc.LinearClass(weight_norm=6, input_norm=1.5)
ESTIMATORS = {
    "logistic": LogisticRegression(),
    "squared": RidgeClassifier(),
    "squared-hinge": LinearSVC(),
    "hinge": LinearSVC(loss="hinge", C=0.05, random_state=0),
}


@dataclass(frozen=True, eq=False)
class Law:
    """A few inputs, each with its share and its true chance of the label 1."""

    inputs: np.ndarray
    shares: np.ndarray
    chances: np.ndarray

    def draw(self, n: int, rng) -> tuple[np.ndarray, np.ndarray]:
        rows = rng.choice(len(self.shares), n, p=self.shares)
        return self.inputs[rows], 1 * (rng.random(n) < self.chances[rows])

    def risk(self, loss: str, scores: np.ndarray) -> float:
        value = MARGIN_LOSSES[loss][0]
        return self.shares @ (self.chances * value(scores) + (1 - self.chances) * value(-scores))

    def excess(self, loss: str, model, members: bc.LinearClass = MEMBERS) -> float:
        risk = self.risk(loss, model.decision_function(self.inputs))
        return risk - _least_risk(self, loss, members.weight_norm)

    def approximation_error(self, loss: str) -> float:
        least = self.risk(loss, MARGIN_LOSSES[loss][1](self.chances))
        return max(0.0, _least_risk(self, loss, MEMBERS.weight_norm) - least)

    def bayes_regret(self, target, flags: np.ndarray) -> float:
        def cost(action):
            right, wrong = (loss_of(target, label, action) for label in (1, 0))
            return self.chances * right + (1 - self.chances) * wrong

        return self.shares @ (cost(flags) - np.minimum(cost(0), cost(1)))


@cache
def _least_risk(law: Law, loss: str, weight_norm: float) -> float:
    design = np.column_stack([law.inputs, np.ones(len(law.inputs))])
    best = optimize.minimize(
        lambda weights: law.risk(loss, design @ weights),
        np.zeros(design.shape[1]),
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda weights: weight_norm**2 - weights @ weights},
        options={"ftol": 1e-14, "maxiter": 1000},
    )
    return best.fun


PLANE = np.random.default_rng(0).uniform(-1, 1, (5000, 2))
EVEN = np.full(5000, 1 / 5000)
LOGISTIC = Law(PLANE, EVEN, special.expit(PLANE @ [2, -1] - 0.5))
BENT = Law(PLANE, EVEN, special.expit(PLANE[:, 0] + 3 * PLANE.prod(axis=1)))
RARE = Law(PLANE, EVEN, special.expit(PLANE[:, 0] - 4))
LEANING = Law(PLANE, EVEN, special.expit(0.2 * PLANE[:, 0] + 0.3 * PLANE.prod(axis=1) - 1.2))
# One row in 500 lies far out and has the label that the rest would not predict.
FAR_OUT = Law(
    np.array([[-0.1], [0.1], [1.5]]), np.array([0.499, 0.499, 0.002]), np.array([0.4, 0.6, 0.001])
)
TWO_INPUTS = Law(np.array([[-1.0], [1.0]]), np.full(2, 0.5), np.array([0.3, 0.7]))
FEW_INPUTS = Law(np.arange(20.0)[:, None], np.full(20, 0.05), 0.5 + 0.06 * (-1) ** np.arange(20))


def fitted(estimator, X, y):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return clone(estimator).fit(X, y)


def with_weights(loss: str, slopes, intercept: float):
    """A model that owes nothing to any rows. A poor one has an excess that a bound can miss."""
    model = fitted(ESTIMATORS[loss], np.outer([-1, 1], np.ones(len(slopes))), [0, 1])
    model.coef_ = np.reshape(slopes, model.coef_.shape).astype(float)
    model.intercept_ = np.array([float(intercept)])
    return model
