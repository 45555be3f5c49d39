import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import (
    Lasso,
    LinearRegression,
    LogisticRegression,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC, LinearSVC

from benchmarks.logistic import strength
from benchmarks.populations import population
from bridgecontract.base.errors import InputError, UnsupportedModelError
from bridgecontract.fitted.excess import excess_risk
from bridgecontract.records.classes import LinearClass

WELLS, WAGE, TERMS = "carData/Wells", "ISLR/Wage", "modeldata/wa_churn/contract"
WIDE = LinearClass(weight_norm=4, input_norm=10, label_range=(-6, 6))


def split(name, n, seed=0):
    rng = np.random.default_rng(seed)
    return population(name).draw(n, rng), population(name).draw(n, rng)


def bound(model, train, holdout, model_class=WIDE, **options):
    model.fit(*train)
    return excess_risk(model, train=train, holdout=holdout, model_class=model_class, **options)


@pytest.mark.parametrize(
    ("name", "model"),
    [(WELLS, LogisticRegression()), (WAGE, LinearRegression()), (TERMS, LogisticRegression())],
)
def test_coverage_on_a_real_table(name, model):
    table, ratios = population(name), []
    for seed in range(25):
        result = bound(model, *split(name, 3000, seed), confidence=0.8)
        ratios.append(result.upper / table.excess(model))
    assert min(ratios) >= 1
    assert np.median(ratios) < 40


@pytest.mark.parametrize(
    ("name", "model"),
    [
        (WELLS, LogisticRegression(**strength(10_000))),
        (WELLS, LogisticRegression(class_weight={0: 4, 1: 1})),
        (WELLS, LogisticRegression(fit_intercept=False)),
        (WAGE, Lasso(alpha=0.3)),
        (TERMS, LogisticRegression(class_weight={0: 4})),
    ],
)
def test_penalties_and_weights_count_as_excess(name, model):
    """Each fit is optimal for its own objective, and the bound still follows the plain loss."""
    result = bound(model, *split(name, 20_000))
    truth = population(name).excess(model)
    assert truth <= result.upper <= 1.7 * truth
    assert result.training_gap == pytest.approx(truth, rel=0.25)


def test_the_comparator_stays_inside_a_small_class():
    small = LinearClass(weight_norm=0.1, input_norm=10)
    model = LogisticRegression(**strength(100_000), fit_intercept=False)
    table = population(WELLS)
    result = bound(model, *split(WELLS, 20_000), small)
    assert 0.01 < result.upper < table.excess(model) / 2


def test_the_rules_share_the_failure_probability():
    result = bound(LogisticRegression(), *split(WELLS, 5000))
    assert sum(result.shares.values()) <= 1
    assert result.upper == result.bounds["curvature"] < result.bounds["floor"] / 10
    assert result.bounds["floor"] < result.bounds["textbook"]
    assert (result.delta, result.confidence) == (0.05, 0.95)
    assert "by the curvature rule" in str(result)


@pytest.mark.parametrize(
    ("model", "loss", "rule"),
    [
        (LinearSVC(), "squared-hinge", "curvature"),
        (RidgeClassifier(), "squared", "curvature"),
        (SGDClassifier(alpha=0.01, random_state=0), "hinge", "floor"),
    ],
)
def test_other_losses(model, loss, rule):
    result = bound(model, *split(WELLS, 20_000))
    assert (result.limits.loss_name, result.rule) == (loss, rule)
    assert 0 < result.upper < 0.2


def test_fitted_preprocessing_rules_out_the_training_rows():
    train, holdout = split(WELLS, 2000)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    assert set(bound(model, train, holdout).bounds) == {"curvature", "floor"}
    with pytest.raises(InputError, match="Pass holdout"):
        bound(model, train, None)
    assert set(bound(LogisticRegression(), train, None).bounds) == {"textbook"}


def test_many_classes_need_held_out_rows():
    train, holdout = split(TERMS, 500)
    assert set(bound(LogisticRegression(), train, holdout).bounds) == {"curvature", "floor"}
    with pytest.raises(InputError, match="Pass holdout"):
        bound(LogisticRegression(), train, None)


@pytest.mark.parametrize("name", [WELLS, TERMS])
def test_row_order_containers_and_label_names_do_not_matter(name):
    train, holdout = split(name, 2000)
    plain = bound(LogisticRegression(tol=1e-10), train, holdout).upper
    for container in (sparse.csr_matrix, pd.DataFrame):
        recast = [
            (container(X[::-1]), np.array(list("dcba"))[y[::-1]]) for X, y in (train, holdout)
        ]
        assert bound(LogisticRegression(tol=1e-10), *recast).upper == pytest.approx(plain, rel=0.01)


def test_repeated_and_constant_columns_cost_little():
    rows = split(WELLS, 5000)
    padded = [(np.column_stack([X, X[:, -1], 0 * y]), y) for X, y in rows]
    assert bound(LogisticRegression(), *padded).upper < 0.1


def test_wide_sparse_rows_take_the_floor_rule():
    rng = np.random.default_rng(0)
    X = sparse.random_array((600, 20_000), density=0.001, rng=rng, format="csr")
    y = rng.integers(2, size=600)
    model = make_pipeline(Normalizer(), LogisticRegression())
    result = bound(
        model, (X[:300], y[:300]), (X[300:], y[300:]), LinearClass(weight_norm=20, input_norm=1)
    )
    assert set(result.bounds) == {"floor"}
    assert 0.2 < result.upper < 0.8


def test_one_held_out_row_gives_a_finite_bound():
    train, (X, y) = split(WELLS, 200)
    assert 0.5 < bound(LogisticRegression(), train, (X[:1], y[:1])).upper < np.inf


@pytest.mark.parametrize(
    ("model_class", "message"),
    [
        (WIDE.replace(weight_norm=0.1), "outside its class"),
        (WIDE.replace(input_norm=1), r"holdout: the norm of X at row \d+"),
        (WIDE.replace(label_range=(0, 1)), "outside label_range"),
        (WIDE.replace(label_range=None), "range of every possible label"),
        ("linear", "must be a LinearClass"),
    ],
)
def test_declared_limits_are_checked(model_class, message):
    with pytest.raises(InputError, match=message):
        bound(LinearRegression(), *split(WAGE, 300), model_class)


def test_bad_rows_are_refused():
    train, (X, y) = split(WELLS, 300)
    spoiled = X.copy()
    spoiled[7, 1] = np.nan
    for holdout, message in [
        ((spoiled, y), "holdout: X at row 7"),
        ((X, y[1:]), "300 rows"),
        ((X[:, 1:], y), "fitted on 4 columns"),
        ((X, y + 1), "not one of the model's classes"),
        (X, "takes a pair"),
        (train, "is the training table"),
    ]:
        with pytest.raises(InputError, match=message):
            bound(LogisticRegression(), train, holdout)


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (RandomForestClassifier(n_estimators=2), 2),
        (CalibratedClassifierCV(LogisticRegression(), ensemble=False), 2),
        (LinearSVC(), 3),
        (SVC(kernel="linear"), 2),
    ],
)
def test_unsupported_models_get_a_reason(model, classes):
    (X, _), (held_out, _) = split(WELLS, 90)
    y = np.arange(90) % classes
    with pytest.raises(UnsupportedModelError, match="linear"):
        bound(model, (X, y), (held_out, y))
