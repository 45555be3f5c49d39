"""The problem that each linear estimator of scikit-learn minimized.

Every one of them is a weighted mean loss plus strength · (l1_ratio·|w| + (1 − l1_ratio)·w²/2). They
differ in how the strength follows from their parameters, in how class weights are counted, and in
whether the intercept is penalized.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import UnsupportedModelError, needs_extra, require
from bridgecontract.duality.bracketing import measure
from bridgecontract.duality.coefficients import stack_coefficients
from bridgecontract.duality.result import OptimizationGap
from bridgecontract.fitted.estimators.parameters import in_use, require_known
from bridgecontract.fitted.estimators.training import Training, class_numbers
from bridgecontract.linear.design import as_dense
from bridgecontract.linear.losses import Loss, Softmax
from bridgecontract.linear.named import LossName, named_loss
from bridgecontract.linear.penalty import Penalty
from bridgecontract.linear.problem import Problem, normalized

with needs_extra("sklearn"):
    import sklearn
    from sklearn import linear_model, svm

# From this release on, logistic regression and LinearSVC balance classes by their sample weights.
BALANCES_BY_WEIGHT = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 7)

Rest = Literal["own", "one", "balanced"]

SGD_LOSSES: dict[str, LossName] = {
    "hinge": "hinge",
    "squared_hinge": "squared-hinge",
    "log_loss": "logistic",
    "modified_huber": "modified-huber",
    "perceptron": "perceptron",
    "squared_error": "half-squared",
    "huber": "huber",
    "epsilon_insensitive": "epsilon-insensitive",
    "squared_epsilon_insensitive": "squared-epsilon-insensitive",
}


@dataclass(frozen=True, eq=False)
class LinearFit:
    """One convex problem, and the fit's coefficients: a row per output, with the intercept last."""

    problem: Problem
    coefficients: Floats
    sample_weighted: bool
    class_weighted: bool

    def gap(self) -> OptimizationGap:
        return replace(
            measure(self.problem, self.coefficients),
            sample_weighted=self.sample_weighted,
            class_weighted=self.class_weighted,
        )


@dataclass(frozen=True)
class Strength:
    """A penalty, as the estimator's parameters give it.

    With `on_sum`, `amount` stands against the summed loss, so it is divided by the total weight.
    With `intercept_scaling`, the intercept is the penalized coefficient of a column of that value.
    """

    amount: float
    l1_ratio: float = 0.0
    on_sum: bool = True
    intercept_scaling: float | None = None
    nonnegative: bool = False


def read_fits(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> Iterator[LinearFit]:
    """The problems that a bare, fitted linear estimator solved on these rows, one at a time.

    There is one, except for several targets or for classes fitted one against the rest.
    """
    kind: Any = next((kind for kind in type(estimator).__mro__ if kind in READERS), None)
    if kind is None or type(estimator).fit is not kind.fit:
        names = ", ".join(sorted(kind.__name__ for kind in READERS))
        raise UnsupportedModelError(
            f"no optimization gap is known for {type(estimator).__name__}: that needs a convex "
            f"objective that this library can read. It reads {names}, SVC and k-means"
        )
    reader = READERS[kind]
    require_known(estimator, kind, PARAMETERS_READ[reader])
    return reader(estimator, Training.read(estimator, X, y, sample_weight))


def linear_fit(
    training: Training,
    loss: Loss,
    coefficients: Floats,
    strength: Strength,
    weights: Floats | None,
    *,
    class_weighted: bool = False,
) -> LinearFit:
    """Put one problem together. `weights` are sample weights times class weights."""
    design = training.design
    total = design.n if weights is None else float(weights.sum())
    amount = strength.amount / total if strength.on_sum else strength.amount
    require(
        0 <= amount < math.inf,
        f"the penalty's strength must be finite and not negative, got {amount}",
    )
    units = np.ones(design.width)
    units[design.features :] = 1 / (strength.intercept_scaling or math.inf)
    penalty = Penalty(
        l1=amount * strength.l1_ratio * units,
        l2=amount * (1 - strength.l1_ratio) * units**2,
        nonnegative=(np.arange(design.width) < design.features) & strength.nonnegative,
    )
    problem = Problem(design, loss, penalty, normalized(weights))
    return LinearFit(problem, coefficients, training.sample_weighted, class_weighted)


def coefficients_of(estimator: Any, training: Training) -> Floats:
    """A float64 copy of `coef_`, one row per output, with `intercept_` as the last column."""
    require(
        training.design.intercept or not np.any(estimator.intercept_),
        "the model has an intercept but fit_intercept=False: fit it again with its new settings",
    )
    intercept = estimator.intercept_ if training.design.intercept else None
    return stack_coefficients(
        as_dense(estimator.coef_), intercept, features=training.design.features
    )


def _regression(
    estimator: Any,
    training: Training,
    loss: LossName,
    strength: Strength,
    *,
    amounts: Any = None,
) -> Iterator[LinearFit]:
    """One problem per target. `amounts` may give each target a strength of its own."""
    rows = coefficients_of(estimator, training)
    amounts = np.broadcast_to(strength.amount if amounts is None else np.ravel(amounts), len(rows))
    for row, targets, amount in zip(rows, training.columns(len(rows)), amounts, strict=True):
        named = named_loss(loss, targets, epsilon=getattr(estimator, "epsilon", None))
        own = replace(strength, amount=float(amount))
        yield linear_fit(training, named, row[None], own, training.sample_weight)


def _one_against_rest(
    estimator: Any,
    training: Training,
    loss: LossName,
    strengths: Callable[[int], Strength],
    *,
    by_weight: bool = False,
    rest: Rest = "own",
) -> Iterator[LinearFit]:
    """One problem for two classes, else one per class.

    In each of several problems, the `rest` of the classes keep their own weights, or weigh one, or
    are balanced as a whole against the class in question.
    """
    rows = coefficients_of(estimator, training)
    labels = class_numbers(estimator.classes_, training.y)
    class_weights = training.class_weights(estimator, labels, by_weight=by_weight)
    for index, row in enumerate(rows):
        positive, applied = (1 if len(rows) == 1 else index), class_weights
        if len(rows) > 1 and rest != "own":
            is_positive = np.arange(len(rows)) == positive
            applied = np.where(is_positive, class_weights, 1)
            if rest == "balanced":
                sides = training.balanced(1 * (labels == positive), 2, by_weight=by_weight)
                applied = sides[1 * is_positive]
        signs = 2.0 * (labels == positive) - 1
        yield linear_fit(
            training,
            named_loss(loss, signs, epsilon=getattr(estimator, "epsilon", None)),
            row[None],
            strengths(index),
            training.weights(applied, labels),
            class_weighted=bool(np.ptp(applied) > 0),
        )


def _logistic(estimator: Any, training: Training) -> Iterator[LinearFit]:
    liblinear, classes = estimator.solver == "liblinear", len(estimator.classes_)
    scheme = getattr(estimator, "multi_class", "auto")
    if classes > 2 and not liblinear and scheme != "ovr":
        return _softmax(estimator, training)
    # The cross-validated form turns class weights into sample weights before it splits the classes.
    rest: Rest = "own"
    if not isinstance(estimator, linear_model.LogisticRegressionCV):
        rest = "one" if liblinear else "balanced" if estimator.class_weight == "balanced" else "own"
    strengths = partial(_logistic_strength, estimator)
    fits = _one_against_rest(
        estimator, training, "logistic", strengths, by_weight=BALANCES_BY_WEIGHT, rest=rest
    )
    return map(_from_two_rows, fits) if scheme == "multinomial" else fits


def _softmax(estimator: Any, training: Training) -> Iterator[LinearFit]:
    labels = class_numbers(estimator.classes_, training.y)
    class_weights = training.class_weights(estimator, labels, by_weight=BALANCES_BY_WEIGHT)
    yield linear_fit(
        training,
        Softmax(labels, len(estimator.classes_)),
        coefficients_of(estimator, training),
        _logistic_strength(estimator, 0),
        training.weights(class_weights, labels),
        class_weighted=bool(np.ptp(class_weights) > 0),
    )


def _from_two_rows(fit: LinearFit) -> LinearFit:
    """A softmax over the rows −w and w is the logistic loss of 2w, with half the l2 penalty."""
    penalty = replace(fit.problem.penalty, l2=fit.problem.penalty.l2 / 2)
    problem = replace(fit.problem, penalty=penalty)
    return replace(fit, problem=problem, coefficients=2 * fit.coefficients)


def _logistic_strength(estimator: Any, index: int) -> Strength:
    if isinstance(estimator, linear_model.LogisticRegressionCV):
        if not estimator.refit:
            raise UnsupportedModelError(
                "with refit=False, LogisticRegressionCV averages its folds, and the average "
                "minimizes nothing: use refit=True"
            )
        alphas = estimator.alpha_ if hasattr(estimator, "alpha_") else 1 / np.float64(estimator.C_)
        alpha, ratio = np.ravel(alphas)[index], np.ravel(estimator.l1_ratio_)[index]
        scaling = 1.0  # The final fit ignores intercept_scaling.
    else:
        # From release 1.10, alpha stands for 1/C unless C is given.
        C, ratio = in_use(estimator, "C", None), estimator.l1_ratio
        alpha = estimator.alpha if C is None else 1 / float(C)
        scaling = in_use(estimator, "intercept_scaling", 1.0)
    # A named penalty overrides l1_ratio. From release 1.8 the default names none.
    penalty = in_use(estimator, "penalty", "unnamed")
    return Strength(
        amount=0.0 if penalty is None else float(alpha),
        l1_ratio={"l2": 0.0, "l1": 1.0}.get(penalty, float(ratio or 0)),
        intercept_scaling=scaling if estimator.solver == "liblinear" else None,
    )


def _linear_svc(estimator: Any, training: Training) -> Iterator[LinearFit]:
    if estimator.multi_class != "ovr":
        raise UnsupportedModelError('the Crammer-Singer loss is not read: use multi_class="ovr"')
    strength = Strength(
        1 / estimator.C,
        l1_ratio=float(estimator.penalty == "l1"),
        intercept_scaling=estimator.intercept_scaling,
    )
    return _one_against_rest(
        estimator,
        training,
        SGD_LOSSES[estimator.loss],
        lambda _: strength,
        by_weight=BALANCES_BY_WEIGHT,
        rest="one",
    )


def _alpha(estimator: Any) -> Any:
    return estimator.alpha_ if hasattr(estimator, "alpha_") else estimator.alpha


def _least_squares(estimator: Any, training: Training) -> Iterator[LinearFit]:
    strength = Strength(0.0, nonnegative=estimator.positive)
    return _regression(estimator, training, "half-squared", strength)


def _ridge(estimator: Any, training: Training) -> Iterator[LinearFit]:
    strength = Strength(0.0, nonnegative=getattr(estimator, "positive", False))
    return _regression(estimator, training, "half-squared", strength, amounts=_alpha(estimator))


def _ridge_classifier(estimator: Any, training: Training) -> Iterator[LinearFit]:
    if estimator._label_binarizer.y_type_.startswith("multilabel"):
        raise UnsupportedModelError("several labels per row are not read: fit a model per label")
    nonnegative = getattr(estimator, "positive", False)
    amounts = np.broadcast_to(_alpha(estimator), len(estimator.classes_))
    strengths = [Strength(float(amount), nonnegative=nonnegative) for amount in amounts]
    return _one_against_rest(estimator, training, "half-squared", strengths.__getitem__)


def _elastic_net(estimator: Any, training: Training) -> Iterator[LinearFit]:
    ratio = getattr(estimator, "l1_ratio_", getattr(estimator, "l1_ratio", 1.0))
    strength = Strength(
        float(_alpha(estimator)), float(ratio), on_sum=False, nonnegative=estimator.positive
    )
    return _regression(estimator, training, "half-squared", strength)


def _poisson(estimator: Any, training: Training) -> Iterator[LinearFit]:
    strength = Strength(estimator.alpha, in_use(estimator, "l1_ratio", 0.0), on_sum=False)
    return _regression(estimator, training, "poisson", strength)


def _sgd(estimator: Any, training: Training) -> Iterator[LinearFit]:
    if estimator.learning_rate in {"pa1", "pa2"}:
        raise UnsupportedModelError("passive-aggressive updates minimize no fixed objective")
    # SGD divides the weighted loss by the number of rows, not by the total weight.
    amount = 0.0 if estimator.penalty is None else estimator.alpha * training.design.n
    ratio = {"l1": 1.0, "elasticnet": estimator.l1_ratio}.get(estimator.penalty, 0.0)
    loss, strength = SGD_LOSSES[estimator.loss], Strength(amount, ratio)
    if isinstance(estimator, linear_model.SGDRegressor):
        return _regression(estimator, training, loss, strength)
    return _one_against_rest(estimator, training, loss, lambda _: strength, rest="one")


READERS: dict[Any, Callable[[Any, Training], Iterator[LinearFit]]] = {
    linear_model.LogisticRegression: _logistic,
    linear_model.LogisticRegressionCV: _logistic,
    linear_model.LinearRegression: _least_squares,
    linear_model.Ridge: _ridge,
    linear_model.RidgeCV: _ridge,
    linear_model.RidgeClassifier: _ridge_classifier,
    linear_model.RidgeClassifierCV: _ridge_classifier,
    linear_model.Lasso: _elastic_net,
    linear_model.LassoCV: _elastic_net,
    linear_model.ElasticNet: _elastic_net,
    linear_model.ElasticNetCV: _elastic_net,
    linear_model.PoissonRegressor: _poisson,
    linear_model.SGDClassifier: _sgd,
    linear_model.SGDRegressor: _sgd,
    svm.LinearSVC: _linear_svc,
}
PARAMETERS_READ: dict[Any, str] = {
    _logistic: (
        "C alpha class_weight fit_intercept intercept_scaling l1_ratio multi_class penalty refit"
    ),
    _least_squares: "fit_intercept positive",
    _ridge: "alpha fit_intercept positive",
    _ridge_classifier: "alpha class_weight fit_intercept positive",
    _elastic_net: "alpha fit_intercept l1_ratio positive",
    _poisson: "alpha fit_intercept l1_ratio",
    _sgd: "alpha class_weight epsilon fit_intercept l1_ratio learning_rate loss penalty",
    _linear_svc: "C class_weight fit_intercept intercept_scaling loss multi_class penalty",
}
