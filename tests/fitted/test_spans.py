import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import (
    Lasso,
    LinearRegression,
    LogisticRegression,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import bridgecontract as bc
from benchmarks.logistic import strength
from benchmarks.populations import population

CLASS = bc.LinearClass(weight_norm=5, input_norm=2)
TRUE_WEIGHTS = np.array([3.0, -1.0, 0.0])


def draw(n, seed):
    """A well-specified logistic population, so that the approximation error is 0."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, size=(n, 3))
    return X, (X @ TRUE_WEIGHTS + rng.logistic(size=n) > 0) * 1


TRAIN, HOLDOUT = draw(4000, 0), draw(4000, 1)
MODEL = LogisticRegression().fit(*TRAIN)
BAYES = {"comparator": "bayes", "approximation_error": 0}


def certify(model=MODEL, **keywords):
    usual = {"train": TRAIN, "holdout": HOLDOUT, "model_class": CLASS, "shift": bc.NoShift()}
    return bc.certify(model, **usual | keywords)


def true_regret(flags, false_negative=1):
    X = draw(200_000, 2)[0]
    chance = expit(X @ TRUE_WEIGHTS)
    costs = np.column_stack([false_negative * chance, 1 - chance])
    return np.mean(np.where(flags(X), costs[:, 1], costs[:, 0]) - costs.min(axis=1))


def largest(terms):
    return max(terms, key=lambda term: term.share)


def codes(result):
    return {gap.code for gap in result.gaps}


@pytest.mark.parametrize("comparator", ["bayes", "best-in-class"])
def test_a_declared_error_closes_the_route(comparator):
    contract = certify(comparator=comparator, approximation_error=0)
    result = bc.Contract.from_json(contract.to_json()).evaluate()
    assert (result.verdict, result.claims[0].route) == ("certified", "bayes")
    assert true_regret(MODEL.predict) <= result.bound < 0.15
    assert largest(result.claims[0].terms).name == "estimation"


def test_costs_pass_through_the_threshold_bridge():
    target = bc.Costs(false_positive=1, false_negative=4)
    result = certify(target=target, threshold=0.2, **BAYES).evaluate()
    assert true_regret(lambda X: MODEL.predict_proba(X)[:, 1] >= 0.2, 4) <= result.bound < 0.3


def test_without_a_declaration_the_bayes_regret_is_at_most_the_models_own_risk():
    result = certify(comparator="bayes").evaluate()
    assert result.bound == pytest.approx(result.claims[1].bound)
    assert 0 < result.partial.bound < 0.01


def test_without_a_declaration_the_surrogate_excess_still_stands():
    result = certify(comparator="best-in-class").evaluate()
    assert (result.verdict, result.bound) == ("open", None)
    assert 0 < result.partial.bound < 0.01
    assert "approximation_error=" in result.gaps[0].next_step


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (LogisticRegression(max_iter=1), "more iterations"),
        (LogisticRegression(**strength(1_000)), "penalty"),
    ],
)
def test_the_ledger_tells_a_short_fit_from_a_strong_penalty(model, advice):
    with warnings.catch_warnings(action="ignore"):
        model.fit(*TRAIN)
    headline = certify(model, **BAYES).evaluate().claims[0]
    assert largest(headline.terms).name == "optimization"
    assert advice in largest(headline.terms).advice
    assert sum(term.amount for term in headline.terms) == pytest.approx(headline.bound)


@pytest.mark.parametrize(
    "shift",
    [bc.TotalVariation(0.01), bc.LikelihoodRatio(1.2), bc.KL(0.01), bc.LabelShift((0.45, 0.55))],
)
@pytest.mark.parametrize("repeats", [False, True])
def test_confidence_is_kept_under_every_shift(shift, repeats):
    claims = [bc.Claim("regret", comparator=name) for name in ("bayes", "best-in-class")]
    route = {"holdout": (HOLDOUT[0].round(), HOLDOUT[1])} if repeats else {"approximation_error": 0}
    result = certify(shift=shift, claims=claims, confidence=0.9, **route).evaluate()
    assert result.verdict == "certified"
    assert result.confidence >= 0.9


def test_rows_from_deployment_need_no_shift():
    assert certify(shift=None, holdout_from="deployment", **BAYES).evaluate().verdict == "certified"


@pytest.mark.parametrize(
    ("model", "rule"),
    [
        (LinearSVC(), "excess-curvature/2"),
        (SGDClassifier(alpha=0.01, random_state=0), "excess-floor/1"),
    ],
)
def test_margin_losses_have_their_own_bridges(model, rule):
    contract = certify(model.fit(*TRAIN), comparator="bayes", approximation_error=0.02)
    assert contract.spans.estimation.evidence.rule == rule
    assert 0.02 < bc.Contract.from_json(contract.to_json()).evaluate().bound < 0.3


def test_squared_error_needs_no_bridge_and_shift_pays_for_members_out_of_range():
    table, rng = population("ISLR/Wage"), np.random.default_rng(0)
    train, holdout = table.draw(5000, rng), table.draw(5000, rng)
    model = Lasso(alpha=0.1).fit(*train)

    def bound(shift):
        contract = certify(
            model,
            train=train,
            holdout=holdout,
            target=bc.SquaredError(low=-6, high=6),
            claims=[bc.Claim("regret", comparator="best-in-class")],
            model_class=bc.LinearClass(weight_norm=4, input_norm=10),
            shift=shift,
        )
        assert contract.spans.calibration is None
        return contract.evaluate().bound

    assert table.excess(model) <= bound(bc.NoShift()) < 0.3
    assert bound(bc.TotalVariation(0.001)) > 0.001 * (4 * 10 + 6) ** 2


@pytest.mark.parametrize(("clip", "verdict"), [(1e-6, "certified"), (0.01, "open")])
def test_log_loss_is_the_target_only_if_no_member_is_clipped(clip, verdict):
    result = certify(target=bc.LogLoss(clip), comparator="best-in-class").evaluate()
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("model", "negative", "keywords", "verdict"),
    [
        (LinearRegression(), -1, {"threshold": 0}, "certified"),
        (LinearRegression(), 0, {"threshold": 0}, "open"),
        (LinearRegression(), -1, {"threshold": 0, "positive": -1}, "open"),
        (RidgeClassifier(), -1, {"target": bc.SquaredError(low=-1, high=1)}, "open"),
    ],
)
def test_the_training_loss_must_score_the_labels_of_the_decision(
    model, negative, keywords, verdict
):
    train, holdout = ((X, np.where(y, 1, negative)) for X, y in (TRAIN, HOLDOUT))
    contract = certify(model.fit(*train), train=train, holdout=holdout, **BAYES, **keywords)
    assert contract.evaluate().verdict == verdict
    assert (contract.spans.calibration.evidence.rule == "unknown") == (verdict == "open")


class Eager(LogisticRegression):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.01) * 1


@pytest.mark.parametrize("model", [Eager(), make_pipeline(Eager())])
def test_a_model_that_predicts_by_its_own_code_gets_no_bridge(model):
    result = certify(model.fit(*TRAIN), **BAYES).evaluate()
    assert true_regret(model.predict) > 0.15
    assert result.verdict == "open"
    assert "overrides" in result.gaps[0].next_step


@pytest.mark.parametrize("response", ["predict_proba", "decision_function"])
@pytest.mark.parametrize("positive", [0, 1])
def test_a_wrapper_that_moves_the_threshold_gets_no_bridge_for_the_sign(response, positive):
    wrapped = FixedThresholdClassifier(
        LogisticRegression(), threshold=0.9, response_method=response, pos_label=positive
    ).fit(*TRAIN)
    result = certify(wrapped, **BAYES).evaluate()
    assert result.verdict == "open"
    advised = float(re.search(r"threshold=(.+?),", result.gaps[0].next_step)[1])
    stated = certify(wrapped, threshold=advised, positive=positive, **BAYES).evaluate()
    assert stated.claims[1].bound == result.claims[1].bound
    assert stated.bound >= true_regret(wrapped.predict)


class Homemade(BaseEstimator):
    def fit(self, X, y):
        self.inner = LogisticRegression().fit(X, y)
        return self

    def predict(self, X):
        return self.inner.predict(X)


@pytest.mark.parametrize(
    ("model", "keywords", "filled"),
    [
        (MODEL, {"model_class": None}, {"optimization", "calibration"}),
        (MODEL, {"clusters": np.arange(4000) // 2}, {"optimization", "calibration"}),
        (RandomForestClassifier(2, max_depth=2).fit(*TRAIN), {}, set()),
        (Homemade().fit(*TRAIN), {}, set()),
    ],
)
def test_what_cannot_be_measured_is_unknown_and_the_direct_route_stands(model, keywords, filled):
    contract = certify(model, **keywords)
    rules = {name: span.evidence.rule for name, span in contract.spans if span and name != "shift"}
    assert {name for name, rule in rules.items() if rule != "unknown"} == filled
    assert contract.spans.estimation.evidence.next_measurement
    assert contract.evaluate().bound == certify(model, **keywords, train=None).evaluate().bound


def test_the_estimation_span_stands_without_the_optimization_span():
    contract = certify(**BAYES)
    alone = contract.replace(spans=contract.spans.replace(optimization=None))
    assert alone.evaluate().bound == contract.evaluate().bound


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"gain": 0.5}, "result-too-low"),
        ({"delta": 0.5}, "too-flat"),
        ({"loss": "squared"}, "unit-mismatch"),
        ({"norm": 6.0}, "outside-class"),
    ],
)
def test_edited_evidence_is_withdrawn(changes, code):
    contract = certify(**BAYES)
    span = contract.spans.estimation
    edited = span.replace(evidence=span.evidence.replace(**changes))
    result = contract.replace(spans=contract.spans.replace(estimation=edited)).evaluate()
    assert result.verdict == "open"
    assert code in codes(result)


def test_a_challenger_leaves_a_true_declaration_standing():
    forest = RandomForestClassifier(10, max_depth=5, random_state=0).fit(*TRAIN)
    assert certify(challenger=forest, **BAYES).evaluate().verdict == "certified"


def three_classes(n, seed, bend=0.0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, size=(n, 3))
    scores = np.column_stack([2 * X[:, 0], -2 * X[:, 1], bend * X[:, 0] * X[:, 1]])
    return X, np.array(["a", "b", "c"])[(scores + rng.gumbel(size=(n, 3))).argmax(axis=1)]


def certify_three_classes(model=None, *, bend=0.0, **keywords):
    train, holdout = three_classes(4000, 0, bend), three_classes(4000, 1, bend)
    model = (model or LogisticRegression()).fit(*train)
    return certify(model, train=train, holdout=holdout, **keywords)


def test_three_classes_fill_every_span():
    contract = certify_three_classes(approximation_error=0, comparator="bayes")
    result = bc.Contract.from_json(contract.to_json()).evaluate()
    assert (result.verdict, result.claims[0].route) == ("certified", "bayes")
    assert contract.spans.estimation.unit.loss == "cross-entropy"
    assert 0 < result.bound < 0.2


def test_the_bayes_route_covers_a_poor_model_of_three_classes():
    model = LogisticRegression(class_weight={"a": 1, "b": 1, "c": 20})
    result = certify_three_classes(model, **BAYES).evaluate()
    X, y = three_classes(100_000, 2)
    best = np.array(["a", "b", "c"])[(X * [2, -2, 0]).argmax(axis=1)]
    assert 0.2 < np.mean(model.predict(X) != y) - np.mean(best != y) <= result.bound


@pytest.mark.parametrize(("clip", "verdict"), [(1e-8, "certified"), (1e-6, "open")])
def test_cross_entropy_is_the_target_only_if_no_member_is_clipped(clip, verdict):
    contract = certify_three_classes(target=bc.LogLoss(clip), comparator="best-in-class")
    assert contract.evaluate().verdict == verdict


@pytest.mark.parametrize("classes", [None, 4])
def test_evidence_for_another_number_of_classes_is_withdrawn(classes):
    contract = certify_three_classes(**BAYES)
    span = contract.spans.estimation
    other = span.evidence.replace(measured_in=span.evidence.measured_in.replace(classes=classes))
    spans = contract.spans.replace(estimation=span.replace(evidence=other))
    assert "class-mismatch" in codes(contract.replace(spans=spans).evaluate())


@pytest.mark.parametrize(("bend", "refuted"), [(0, False), (8, True)])
def test_a_challenger_tests_a_declaration_on_three_classes(bend, refuted):
    forest = RandomForestClassifier(10, max_depth=6, random_state=0)
    forest.fit(*three_classes(4000, 0, bend))
    contract = certify_three_classes(bend=bend, challenger=forest, **BAYES)
    assert ("assumption-violated" in codes(contract.evaluate())) == refuted


def test_a_challenger_refutes_a_regression_class():
    train, holdout = ((X, X[:, 0] ** 2) for X, _ in (TRAIN, HOLDOUT))

    class Oracle:
        def predict(self, X):
            return X[:, 0] ** 2

    contract = certify(
        LinearRegression().fit(*train),
        train=train,
        holdout=holdout,
        target=bc.SquaredError(low=0, high=1),
        challenger=Oracle(),
        **BAYES,
    )
    assert 0.07 < contract.spans.approximation.evidence.challenger_floor <= 4 / 45
    assert "assumption-violated" in codes(contract.evaluate())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"approximation_error": -1}, "at least 0"),
        ({"approximation_error": float("nan")}, "at least 0"),
        ({"approximation_error": 0, "train": None}, "pass train="),
        ({"approximation_error": 0, "model_class": None}, "model_class="),
        ({"challenger": "forest"}, "has predict"),
    ],
)
def test_bad_keywords_are_refused(keywords, message):
    with pytest.raises(bc.InputError, match=message):
        certify(**keywords)


def test_repeated_inputs_reach_bayes_on_a_real_table():
    table, rng = population("AER/Fertility"), np.random.default_rng(0)
    X, y = table.X[:, :3], table.y
    model = LogisticRegression(class_weight="balanced").fit(X[:2000], y[:2000])
    cells = np.unique(X, axis=0, return_inverse=True)[1]
    positives, sizes = np.bincount(cells, y), np.bincount(cells)
    truth = np.mean(model.predict(X) != y) - np.minimum(positives, sizes - positives).sum() / len(y)
    for rows in rng.integers(len(y), size=(5, 20_000)):
        result = bc.certify(model, holdout=(X[rows], y[rows]), comparator="bayes").evaluate()
        assert truth <= result.bound < truth + 0.05


def test_cells_are_the_same_in_every_container_and_with_counts():
    X, y = HOLDOUT[0].round(), HOLDOUT[1]
    words = pd.DataFrame(X.astype(int).astype(str))
    by_words = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(words[:500], y[:500])
    distinct, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)

    def evidence(model, holdout, **keywords):
        contract = bc.certify(model, holdout=holdout, comparator="bayes", **keywords)
        return contract.spans.approximation.evidence.replace(rows=None)

    plain = evidence(MODEL, (X, y))
    assert evidence(MODEL, (sparse.csr_array(X), y)) == plain
    assert evidence(MODEL, (distinct[:, :3], distinct[:, 3]), counts=counts) == plain
    assert evidence(by_words, (words, y)).cells == plain.cells == 27
