"""Rows and columns go by their own indexes and names, and a model sees its own copy of them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bridgecontract as bc

random = np.random.default_rng(0)
X = 50 + 10 * random.normal(size=(2000, 2))
Y = (X[:, 0] + 10 * random.normal(size=2000) > 50).astype(int)
ROWS = pd.DataFrame({"y": Y, "flag": (X[:, 0] > 50).astype(int), "group": np.arange(2000) // 500})


def estimate(contract):
    return contract.evaluate().claims[0].estimate


@pytest.mark.parametrize(
    "call",
    [
        lambda mixed: bc.certify_predictions(mixed.y, ROWS.flag),
        lambda mixed: bc.certify_predictions(mixed.y, mixed.flag, groups=ROWS.group),
        lambda mixed: bc.certify_predictions(mixed.y[:900], ROWS.flag[100:1000]),
        lambda mixed: bc.certify_losses(mixed.y, comparator=ROWS.flag),
        lambda mixed: bc.select_threshold(mixed.y, ROWS.flag),
        lambda mixed: bc.certify(LogisticRegression().fit(ROWS, Y), holdout=(ROWS, mixed.y)),
        lambda mixed: bc.certify_candidates({"a": ROWS.flag, "b": Y}, holdout=(None, mixed.y)),
    ],
)
def test_series_in_another_order_are_refused(call):
    with pytest.raises(bc.InputError, match="different indexes"):
        call(ROWS.sample(frac=1, random_state=0))


def test_a_fresh_index_beside_a_subset_is_paired_by_position():
    some = ROWS.sample(900, random_state=0)
    found = estimate(bc.certify_predictions(some.y, pd.Series(some.flag.to_numpy())))
    assert found == pytest.approx(np.mean(some.y != some.flag))


@pytest.mark.parametrize("pattern", ["{}", "p_{}", "P({}) ", "{} score"])
def test_columns_of_scores_follow_their_names(pattern):
    rows = pd.DataFrame(
        {pattern.format("dog"): [0.1, 0.9] * 9, pattern.format("cat"): [0.9, 0.1] * 9}
    )
    labels, headings = ["cat", "dog"] * 9, list(rows)
    assert estimate(bc.certify_predictions(labels, rows)) == 0
    assert estimate(bc.certify_table(rows.assign(y=labels), label="y", score=headings)) == 0
    with pytest.raises(bc.InputError, match="same order"):
        bc.certify_predictions(labels, rows, classes=["cat", "dog"])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_features_follow_their_names(frame):
    model = SimpleNamespace(
        feature_names_in_=np.array(["a_1", "b"]),
        classes_=[0, 1],
        predict=lambda rows: (np.asarray(rows)[:, 0] > 50).astype(int),
    )
    assert (
        estimate(bc.certify(model, holdout=(frame({"b": X[:, 1], "a 1": X[:, 0]}), ROWS.flag))) == 0
    )


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_a_model_that_changes_its_input_harms_nothing(form):
    ours, theirs = (
        make_pipeline(StandardScaler(copy=copy), LogisticRegression()).fit(X[:999].copy(), Y[:999])
        for copy in (False, True)
    )
    train, holdout = (form(X[:999]), Y[:999]), (form(X[999:]), Y[999:])
    assert estimate(bc.certify(ours, holdout=holdout, train=train, comparator=theirs)) == 0
    assert bc.certify_candidates([ours, theirs], holdout=holdout).evaluate().bound < 0.01
    assert np.array_equal(np.vstack([train[0], holdout[0]]), X)


def test_an_outlier_score_has_its_sign():
    forest = IsolationForest(n_estimators=20, random_state=0).fit(X)
    inputs, is_outlier = np.vstack([X[:900], X[900:1000] + 80]), np.arange(1000) >= 900
    keywords = {"threshold": 0, "claims": [bc.Claim("recall")]}
    labels = np.where(is_outlier, -1, 1)
    assert estimate(bc.certify(forest, holdout=(inputs, labels), positive=-1, **keywords)) == 1
    with pytest.raises(bc.InputError, match="is not one of"):
        bc.certify(forest, holdout=(inputs, is_outlier), **keywords)


def test_logits_are_not_taken_for_probabilities():
    logits = np.eye(2)[Y] * 4 + random.normal(0, 5, (2000, 1))
    model = SimpleNamespace(classes_=[0, 1], predict_proba=lambda rows: rows)
    for call in (
        lambda **keywords: bc.certify_predictions(Y, logits, 0.5, **keywords),
        lambda **keywords: bc.certify(model, holdout=(logits, Y), threshold=0.5, **keywords),
    ):
        with pytest.raises(bc.InputError, match='scores_are="logits"'):
            call()
        assert estimate(call(scores_are="logits")) == 0


@pytest.mark.parametrize("target", [bc.ErrorRate(), bc.LogLoss(0.01)])
def test_a_class_that_the_model_never_saw_is_an_error(target):
    model, labels = LogisticRegression().fit(X, Y), np.where(np.arange(2000) < 100, 2, Y)
    chances = np.column_stack([model.predict_proba(X), np.zeros(2000)])
    found = bc.certify(model, holdout=(X, labels), classes=[2, 1, 0], target=target)
    assert estimate(found) == pytest.approx(
        estimate(bc.certify_predictions(labels, chances, target=target))
    )


class Tensor:
    """As much of a torch tensor as is read. NumPy has no bfloat16."""

    def __init__(self, values, is_narrow=True):
        self.values, self.is_narrow = values, is_narrow

    def __array__(self, *arguments, **keywords):
        raise RuntimeError("it requires a gradient")

    def numpy(self):
        assert not self.is_narrow
        return self.values

    def float(self):
        return Tensor(self.values, is_narrow=False)

    def element_size(self):
        return 2

    detach = cpu = is_floating_point = lambda self: self


@pytest.mark.parametrize("form", [lambda p: p.round(3), np.float16, lambda p: p * 1.0005, Tensor])
def test_probabilities_may_carry_rounding_error(form):
    chances = softmax(np.random.default_rng(1).normal(0, 4, (500, 3)), axis=1)
    contract = bc.certify_predictions(chances.argmax(1), form(chances), target=bc.LogLoss(1e-6))
    assert estimate(contract) == pytest.approx(-np.log(chances.max(1)).mean(), abs=2e-4)


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (pd.Categorical([0.5, 1.5] * 50, ordered=True), ("0.5", "1.5")),
        (pd.Series(pd.to_datetime(["2026-01-01", "2026-02-01"] * 50)).astype("category"), None),
        (np.array(["2026-01-01", "2026-02-01"] * 50, "datetime64[ns]"), None),
    ],
)
def test_each_category_is_one_group(values, names):
    claim = bc.certify_predictions([0, 1] * 50, [0, 1] * 50, groups=values).claims[1]
    assert claim.worst_of == (names or ("2026-01-01", "2026-02-01"))
