"""Default fits that stop short, and what a user may pass."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model as lm
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, LinearSVC, NuSVC

import bridgecontract as bc
from benchmarks.gap_oracle import Reference
from benchmarks.logistic import strength
from tests.duality.cases import assert_brackets, table, timestamps

pytestmark = pytest.mark.filterwarnings("ignore")

TIMES, CLASSES, NUMBERS = timestamps()
CANCER, DIAGNOSES = load_breast_cancer(return_X_y=True)
RAW_CANCER = Reference(CANCER, DIAGNOSES, "logistic", l2=1 / 569)


def coefficients(model):
    return np.column_stack([np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)]).T


@pytest.mark.parametrize(
    ("model", "reference", "layout", "optimum"),
    [
        (
            lm.LogisticRegression(),
            Reference(TIMES, CLASSES, "logistic", l2=1 / 200),
            np.asarray,
            0.296219,
        ),
        (lm.LinearRegression(), Reference(TIMES, NUMBERS, "half-squared"), np.asarray, 0.00250349),
        (
            LinearSVC(),
            Reference(TIMES, CLASSES, "squared-hinge", l2=1 / 200, intercept_l2=1 / 200),
            np.asarray,
            0.323668,
        ),
        (
            lm.Ridge(),
            Reference(TIMES, NUMBERS, "half-squared", l2=1 / 200),
            sparse.csr_matrix,
            0.0247877,
        ),
        (lm.LogisticRegression(), RAW_CANCER, np.asarray, 0.0945424),
        (
            lm.LogisticRegression(solver="saga", max_iter=10_000, random_state=0),
            RAW_CANCER,
            np.asarray,
            0.0945424,
        ),
        (
            lm.LogisticRegression(),
            Reference(scale(CANCER), DIAGNOSES, "logistic", l2=1 / 569),
            np.asarray,
            0.0663602,
        ),
    ],
)
def test_default_fits_that_stop_short(model, reference, layout, optimum):
    X, y = layout(reference.X), reference.y
    before = pickle.dumps(model.fit(X, y))
    gap = bc.optimization_gap(model, X, y)
    assert reference.optimum() == pytest.approx(optimum, rel=3e-6)
    assert_brackets(
        gap, reference.objective(coefficients(model)), reference.optimum(), margin=1e-11
    )
    assert gap.stopped_short == (gap.objective > 1.001 * optimum)
    assert gap.delta == 0
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("unit", [1, 1e3, 1e9])
@pytest.mark.parametrize(
    "model", [lm.Lasso(0.1), lm.ElasticNet(0.1), lm.Ridge(), lm.LinearRegression()]
)
def test_times_in_any_unit_keep_the_bounds_together(model, unit):
    X = TIMES * [unit, 1]
    gap = bc.optimization_gap(model.fit(X, NUMBERS), X, NUMBERS)
    assert gap.upper <= 1.3 * gap.lower + 1e-9


def test_the_solvers_own_report_is_ignored():
    x = np.array([-1.0, 1.0])
    model = lm.Lasso(0.25).fit(x[:, None], x)
    model.coef_, model.dual_gap_ = np.array([0.5]), 0.0
    assert 0.03125 <= bc.optimization_gap(model, x[:, None], x).upper <= 0.03125 + 1e-12


def test_unpenalized_classes_of_which_one_is_separable():
    X, y = load_iris(return_X_y=True)
    model = lm.LogisticRegression(**strength(0)).fit(X, y)
    optimum = Reference(X[y > 0], y[y > 0] - 1, "logistic").optimum() * 2 / 3
    objective = Reference(X, y, "multinomial").objective(coefficients(model))
    gap = bc.optimization_gap(model, X, y)
    assert_brackets(gap, objective, optimum)
    assert gap.is_plain


def test_the_result_names_its_objective():
    X, y = table("logistic")
    weights = np.arange(30.0)
    model = lm.LogisticRegression(**strength(0.5), class_weight={0: 3}).fit(X, y, weights)
    gap = bc.optimization_gap(model, X, y, weights)
    total = weights @ np.where(y == 0, 3, 1)
    assert (gap.loss, gap.penalty, gap.n, gap.problems) == ("logistic", "l2", 30, 1)
    assert gap.penalty_value == pytest.approx((model.coef_**2).sum() / (4 * total))
    assert gap.sample_weighted
    assert gap.class_weighted


@pytest.mark.parametrize(
    "layout",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        sparse.coo_array,
        sparse.csc_matrix,
        lambda X: X.astype(np.int16),
        lambda X: pd.DataFrame(X).convert_dtypes(),
    ],
)
def test_every_kind_of_table_gives_the_same_gap(layout):
    X, y = table("logistic")
    X = np.round(3 * X)
    model = lm.LogisticRegression(max_iter=2).fit(X, y)
    expected = bc.optimization_gap(model, X, y).upper
    assert bc.optimization_gap(model, layout(X), y[:, None]).upper == pytest.approx(expected)
    assert bc.optimization_gap(model.sparsify(), X, list(y)).upper == pytest.approx(expected)


def test_float32_rows_are_rounded_as_the_fit_rounded_them():
    X, y = table("half-squared")
    narrow = X.astype(np.float32)
    model = lm.Lasso(0.05).fit(narrow, y)
    reference = Reference(narrow.astype(float), y, "half-squared", l1=0.05)
    objective = reference.objective(coefficients(model).astype(float))
    for rows in narrow, X:
        assert_brackets(bc.optimization_gap(model, rows, y), objective, reference.optimum())


def test_labels_follow_classes_whatever_their_type():
    X, y = table("multinomial")
    names = pd.Categorical(np.array(["9", "10", "a"])[y], categories=["a", "9", "10"])
    model = lm.LogisticRegression(tol=1e-10).fit(X, names)
    assert bc.optimization_gap(model, X, names).upper < 1e-10


def test_k_means_is_reached_through_a_pipeline():
    X, _ = load_iris(return_X_y=True)
    model = make_pipeline(StandardScaler(), KMeans(3, random_state=0)).fit(X[::5])
    gap = bc.optimization_gap(model, X[::5])
    assert gap.loss == "k-means"
    assert gap.objective == pytest.approx(model[-1].inertia_ / 30)


class OwnFit(lm.Ridge):
    def fit(self, X, y):
        return super().fit(X, -y)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (RandomForestClassifier(2), "RandomForestClassifier.*convex"),
        (NuSVC(), "NuSVC"),
        (OwnFit(), "OwnFit"),
        (SVC(kernel="sigmoid"), "semidefinite"),
        (SVC(kernel="poly", coef0=-1), "semidefinite"),
        (SVC(kernel=lambda a, b: a @ b.T), "semidefinite"),
        (LinearSVC(multi_class="crammer_singer"), "Crammer"),
        (lm.LogisticRegressionCV(cv=2, refit=False), "refit=True"),
    ],
)
def test_an_unsupported_model_gets_its_reason(model, reason):
    X, y = table("logistic")
    with pytest.raises(bc.UnsupportedModelError, match=reason):
        bc.optimization_gap(model.fit(X, y), X, y)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (lm.MultiTaskLasso(), "MultiTaskLasso"),
        (lm.RidgeClassifier(), "several labels"),
        (OneVsRestClassifier(LinearSVC()), "several labels"),
    ],
)
def test_unsupported_kinds_of_several_outputs(model, reason):
    X, _ = table("logistic")
    with pytest.raises(bc.UnsupportedModelError, match=reason):
        bc.optimization_gap(model.fit(X, 1 * (X > 0)), X, 1 * (X > 0))


def test_bad_input_is_named():
    X, y = table("logistic")
    model = lm.LogisticRegression().fit(X, y)
    holed = np.where(np.arange(30)[:, None] == 4, np.nan, X)
    for arguments, message in [
        ((lm.LogisticRegression(), X, y), "not fitted"),
        ((make_pipeline(StandardScaler(), lm.Ridge()), X, y), "not fitted"),
        ((model, X), "pass y"),
        ((model, X[:, :2], y), "fitted on 3 columns"),
        ((model, X, y[:-1]), "30 rows"),
        ((model, X, np.column_stack([y, y])), "one label per row"),
        ((model, holed, y), "row 4"),
        ((model, [["a"] * 3] * 30, y), "numbers"),
        ((model, X, np.where(np.arange(30) == 7, 5, y)), "row 7.*classes"),
        ((model, X, np.where(np.arange(30) == 7, np.nan, y)), "row 7"),
        ((model, X, y, -np.ones(30)), "negative"),
        ((lm.Ridge().fit(X, y), X, X), "1 target"),
    ]:
        with pytest.raises(bc.InputError, match=message):
            bc.optimization_gap(*arguments)
    with pytest.raises(bc.UnsupportedModelError, match=r"duality\.gap"):
        bc.optimization_gap(object(), X, y)
