"""A reader is right if a fit that converged has no gap: scikit-learn's solver is the oracle."""

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn import linear_model as lm
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC

from benchmarks.logistic import HAS_ALPHA, strength
from bridgecontract.base.errors import InputError, UnsupportedModelError
from bridgecontract.fitted.estimators.gap import optimization_gap
from bridgecontract.fitted.estimators.parameters import unknown_defaults
from bridgecontract.fitted.estimators.readers import PARAMETERS_READ, READERS
from bridgecontract.fitted.estimators.svc import SVC_PARAMETERS_READ
from tests.duality.cases import table

pytestmark = pytest.mark.filterwarnings("ignore")

VERSION = tuple(map(int, sklearn.__version__.split(".")[:2]))
TIGHT = {"tol": 1e-11, "max_iter": 20_000}
X, SCORE = table("half-squared", n=60)
TWO, THREE = np.digitize(SCORE, [0.6]), np.digitize(SCORE, [-0.5, 1.2])
# Small weights, because sag and saga choose their step without regard to them.
WEIGHTS = np.append(0, np.random.default_rng(2).uniform(0.5, 2, 59)) * (1 + TWO) / 4


def logistic(ratio, kind=lm.LogisticRegression, **settings):
    """The same penalty, spelled as the installed release wants it."""
    share = {"l1_ratio": ratio} if kind is lm.LogisticRegression else {"l1_ratios": [ratio]}
    if VERSION < (1, 8):
        name = {0: "l2", 1: "l1"}.get(ratio, "elasticnet")
        share = {"penalty": name, **(share if name == "elasticnet" else {})}
    return kind(**share, **TIGHT | settings, random_state=0)


def assert_converged(model, rows, y, *, within=1e-8):
    model = clone(model).fit(rows, y, sample_weight=WEIGHTS)
    assert optimization_gap(model, rows, y, WEIGHTS).upper < within
    # Control: the same fit is far from optimal under other weights.
    assert optimization_gap(model, rows, y, WEIGHTS**2).lower > 20 * within


FOLDS = {"alphas": [3, 2], "cv": 2} if HAS_ALPHA else {"Cs": [0.3, 0.5], "cv": 2}
CLASSIFIERS = [
    *(
        logistic(0, **strength(2), solver=name)
        for name in ["lbfgs", "newton-cg", "newton-cholesky", "sag"]
    ),
    logistic(1, **strength(2), solver="saga"),
    logistic(0.3, **strength(2), solver="saga"),
    logistic(0, **strength(0)),
    logistic(0, fit_intercept=False),
    logistic(0, lm.LogisticRegressionCV, **FOLDS),
    logistic(0.4, lm.LogisticRegressionCV, solver="saga", **FOLDS),
    LinearSVC(C=0.3, intercept_scaling=2, **TIGHT),
    LinearSVC(C=0.3, loss="hinge", intercept_scaling=0.5, random_state=0, **TIGHT),
    LinearSVC(C=0.3, penalty="l1", intercept_scaling=2, random_state=0, tol=1e-8),
    LinearSVC(fit_intercept=False, **TIGHT),
    lm.RidgeClassifier(alpha=3),
    lm.RidgeClassifierCV(alphas=[2, 5]),
]
if VERSION >= (1, 10):
    CLASSIFIERS += [
        *(logistic(ratio, alpha=2) for ratio in [0, 0.3, 1]),
        logistic(0.3, alpha=2, solver="newton-cd"),
        logistic(0.4, lm.LogisticRegressionCV, **FOLDS),
    ]
# Release 1.10 deprecates what follows. Users' fits are read for as long as they can be made.
if (1, 10) <= VERSION < (1, 14):
    CLASSIFIERS += [logistic(0, C=0.5), logistic(0, lm.LogisticRegressionCV, Cs=[0.3, 0.5], cv=2)]
LIBLINEAR = []
if VERSION < (1, 12):
    SCALED = {"solver": "liblinear", "intercept_scaling": 3}
    LIBLINEAR += [
        logistic(0, **strength(2), **SCALED),
        logistic(0, **strength(2), solver="liblinear", dual=True),
        logistic(1, **strength(2), **SCALED, tol=1e-7),
        logistic(1, lm.LogisticRegressionCV, **SCALED, tol=1e-7, **FOLDS),
    ]


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 0.5, 1: 1.5}], ids=str)
@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("model", CLASSIFIERS + LIBLINEAR, ids=lambda model: type(model).__name__)
def test_classifiers(model, y, class_weight):
    if model in LIBLINEAR and y is THREE and VERSION >= (1, 8):
        pytest.skip("liblinear no longer fits several classes")
    assert_converged(clone(model).set_params(class_weight=class_weight), X, y)


@pytest.mark.skipif(VERSION >= (1, 8), reason="multi_class was removed")
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 0.5, 1: 1.5}], ids=str)
@pytest.mark.parametrize(("scheme", "y"), [("ovr", THREE), ("multinomial", TWO)])
@pytest.mark.parametrize("ratio", [0, 0.5])
def test_older_schemes_for_classes(ratio, scheme, y, class_weight):
    model = logistic(ratio, solver="saga", multi_class=scheme, class_weight=class_weight)
    assert_converged(model, X, y)


@pytest.mark.skipif(VERSION >= (1, 10), reason="penalty was removed")
@pytest.mark.parametrize(("penalty", "kind"), [(None, "none"), ("l2", "l2"), ("l1", "l1")])
def test_a_named_penalty_overrides_the_ratio(penalty, kind):
    model = lm.LogisticRegression(penalty=penalty, C=0.3, l1_ratio=0.5, solver="saga", **TIGHT)
    gap = optimization_gap(model.fit(X, TWO), X, TWO)
    assert gap.penalty == kind
    assert gap.upper < 1e-8


@pytest.mark.parametrize(
    "model",
    [
        lm.LinearRegression(),
        lm.LinearRegression(positive=True),
        lm.LinearRegression(fit_intercept=False),
        lm.Ridge(3),
        lm.Ridge(3, positive=True, **TIGHT),
        lm.RidgeCV([2, 5]),
        lm.RidgeCV([2, 5], cv=2),
        lm.Lasso(0.1, **TIGHT),
        lm.Lasso(0.1, positive=True, **TIGHT),
        lm.LassoCV(cv=2, **TIGHT),
        lm.ElasticNet(0.1, l1_ratio=0.3, **TIGHT),
        lm.ElasticNetCV(l1_ratio=[0.2, 0.7], cv=2, **TIGHT),
        lm.PoissonRegressor(alpha=0.2, **TIGHT),
        lm.PoissonRegressor(alpha=0, **TIGHT),
    ],
    ids=repr,
)
def test_regressors(model):
    assert_converged(model, X, np.round(np.exp(SCORE / 2)))


@pytest.mark.skipif(VERSION < (1, 10), reason="PoissonRegressor has no l1_ratio yet")
@pytest.mark.parametrize("ratio", [0.4, 1])
def test_a_poisson_fit_may_have_an_l1_penalty(ratio):
    model = lm.PoissonRegressor(alpha=0.2, l1_ratio=ratio, **TIGHT)
    assert_converged(model, X, np.round(np.exp(SCORE / 2)))


def test_every_parameter_of_the_installed_release_is_known():
    read = {kind: PARAMETERS_READ[reader] for kind, reader in READERS.items()}
    for kind, names in (read | {SVC: SVC_PARAMETERS_READ}).items():
        assert not unknown_defaults(kind, names), kind


def test_a_parameter_that_is_not_known_must_keep_its_default(monkeypatch):
    monkeypatch.setitem(PARAMETERS_READ, READERS[lm.Lasso], "alpha fit_intercept")
    assert optimization_gap(lm.Lasso(0.1, **TIGHT).fit(X, SCORE), X, SCORE).upper < 1e-8
    with pytest.raises(UnsupportedModelError, match="'positive' that this library does not know"):
        optimization_gap(lm.Lasso(0.1, positive=True).fit(X, SCORE), X, SCORE)


@pytest.mark.parametrize(
    "model",
    [
        lm.Ridge(np.array([1, 30])),
        lm.RidgeCV([1, 300], alpha_per_target=True),
        lm.Lasso(0.1, **TIGHT),
    ],
    ids=repr,
)
def test_several_targets_are_separate_problems(model):
    targets = np.column_stack([SCORE, np.cos(np.arange(60))])
    assert_converged(model, X, targets)
    assert optimization_gap(model.fit(X, targets), X, targets).problems == 2


SGD = {"alpha": 0.2, "tol": None, "max_iter": 1500, "random_state": 0, "learning_rate": "optimal"}


@pytest.mark.parametrize(
    "model",
    [
        *(
            lm.SGDClassifier(loss, class_weight=class_weight, **SGD)
            for loss in ["hinge", "log_loss", "modified_huber", "squared_hinge"]
            for class_weight in [None, "balanced"]
        ),
        *(
            lm.SGDRegressor(loss, epsilon=0.4, penalty=penalty, l1_ratio=0.3, **SGD)
            for loss in [
                "squared_error",
                "huber",
                "epsilon_insensitive",
                "squared_epsilon_insensitive",
            ]
            for penalty in ["l2", "elasticnet"]
        ),
    ],
    ids=lambda model: model.loss,
)
def test_stochastic_gradient_descent(model):
    steps = {"learning_rate": "invscaling", "eta0": 0.2, "power_t": 0.5}
    for y in [SCORE] if isinstance(model, lm.SGDRegressor) else [TWO, THREE]:
        fitted = clone(model).set_params(**steps).fit(X, y, sample_weight=WEIGHTS)
        gap = optimization_gap(fitted, X, y, WEIGHTS)
        assert gap.upper < 1e-3
        # Control: SGD divides by the number of rows, so the scale of the weights matters.
        assert optimization_gap(fitted, X, y, WEIGHTS / WEIGHTS.mean()).lower > 2 * gap.upper


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
def test_one_against_the_rest(y):
    model = OneVsRestClassifier(logistic(0, class_weight="balanced")).fit(X, y)
    gap = optimization_gap(model, X, y)
    assert gap.upper < 1e-8
    assert gap.problems == len(model.estimators_)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_support_vector_machines(kernel, y, layout):
    model = SVC(C=2, kernel=kernel, coef0=0.5, degree=2, class_weight="balanced", tol=1e-9)
    assert_converged(model, layout(X), y, within=2e-6)
    early = model.set_params(max_iter=4).fit(layout(X), y, sample_weight=WEIGHTS)
    gap = optimization_gap(early, layout(X), y, WEIGHTS)
    optimum = optimization_gap(
        model.set_params(max_iter=-1).fit(layout(X), y, sample_weight=WEIGHTS),
        layout(X),
        y,
        WEIGHTS,
    ).objective
    assert 0.01 < gap.objective - optimum <= gap.upper <= 1.5 * (gap.objective - optimum)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_support_vectors_are_counted_without_the_rows_of_weight_zero(kernel):
    x, y, weights = np.array([[9.0], [-9], [-1], [1]]), [0, 1, 0, 1], [0, 0, 1, 1]
    model = SVC(kernel=kernel).fit(x, y, weights)
    assert optimization_gap(model, x, y, weights).upper < 1e-7


def test_a_ridge_classifier_may_have_a_strength_for_each_class():
    assert_converged(lm.RidgeClassifier(alpha=np.array([1.0, 5.0, 25.0])), X, THREE)


def test_a_hard_margin_is_refused():
    with pytest.raises(UnsupportedModelError, match="finite C"):
        optimization_gap(SVC(C=np.inf, gamma=5).fit(X, TWO), X, TWO)


def test_a_kernel_machine_needs_its_own_rows():
    with pytest.raises(InputError, match="support vectors"):
        optimization_gap(SVC().fit(X, TWO), X[::-1], TWO[::-1])
