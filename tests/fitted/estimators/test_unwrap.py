import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import LinearSVC

from bridgecontract.base.errors import InputError, UnsupportedModelError
from bridgecontract.fitted.estimators.gap import optimization_gap
from bridgecontract.fitted.estimators.unwrap import unwrap
from tests.duality.cases import table

pytestmark = pytest.mark.filterwarnings("ignore")

ROWS, Y = table("logistic", n=60)
X = pd.DataFrame(ROWS * [1, 30, 0.1] + 5, columns=["a", "b", "c"])
EXACT = LogisticRegression(solver="newton-cholesky", tol=1e-12)


def scaled():
    return make_pipeline(StandardScaler(), "passthrough", EXACT)


@pytest.mark.parametrize(
    "model",
    [
        EXACT,
        scaled(),
        make_pipeline(StandardScaler().set_output(transform="pandas"), scaled()),
        GridSearchCV(scaled(), {"logisticregression__C": [0.01, 0.1]}, cv=2),
        FixedThresholdClassifier(scaled(), threshold=0.3),
        TunedThresholdClassifierCV(GridSearchCV(EXACT, {"tol": [1e-11]}, cv=2), cv=2),
        CalibratedClassifierCV(scaled(), ensemble=False, cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_gap_is_that_of_the_model_inside_in_any_order_of_columns(model):
    model.fit(X, Y)
    for wrapped in model, FrozenEstimator(model):
        assert optimization_gap(wrapped, X, Y).upper < 1e-10
        assert optimization_gap(wrapped, X[["c", "a", "b"]], Y).upper < 1e-10


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="'b'"):
        optimization_gap(EXACT.fit(X, Y), X.rename(columns={"b": "d"}), Y)


def test_thresholds_and_calibration_are_reported():
    fixed = unwrap(FixedThresholdClassifier(EXACT, threshold=0.3).fit(X, Y), X)
    assert (fixed.threshold, fixed.response) == (0.3, "predict_proba")
    default = unwrap(FixedThresholdClassifier(LinearSVC()).fit(X, Y), X)
    assert (default.threshold, default.response) == (0.0, "decision_function")
    tuned = TunedThresholdClassifierCV(EXACT, cv=2).fit(X, Y)
    assert unwrap(tuned, X).threshold == tuned.best_threshold_
    assert unwrap(CalibratedClassifierCV(EXACT, ensemble=False).fit(X, Y), X).calibrated


def test_a_step_that_works_in_place_leaves_the_callers_rows_alone():
    rows = ROWS.copy()
    model = make_pipeline(StandardScaler(copy=False), EXACT).fit(rows.copy(), Y)
    assert optimization_gap(model, rows, Y).upper < 1e-10
    assert np.array_equal(rows, ROWS)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (make_pipeline(TargetEncoder(), EXACT), "cross-fits"),
        (make_pipeline(make_column_transformer((TargetEncoder(), ["a"])), EXACT), "cross-fits"),
        (GridSearchCV(EXACT, {"tol": [1e-11]}, refit=False, cv=2), "refit=True"),
        (CalibratedClassifierCV(EXACT, ensemble=True, cv=2), "ensemble=False"),
        (TunedThresholdClassifierCV(EXACT, refit=False, cv=0.3), "part of the rows"),
    ],
)
def test_wrappers_whose_training_rows_are_not_these(model, reason):
    with pytest.raises(UnsupportedModelError, match=reason):
        optimization_gap(model.fit(X.round(), Y), X.round(), Y)
