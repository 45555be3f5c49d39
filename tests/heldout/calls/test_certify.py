"""`certify` and `certify_predictions` on the inputs that users have."""

import hashlib
import pickle
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import beta
from sklearn.datasets import load_breast_cancer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import bridgecontract as bc

COSTS = bc.Costs(false_positive=1, false_negative=10)
X_TRAIN, X, Y_TRAIN, Y = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
WORDS = np.array(["malignant", "benign"])

rng = np.random.default_rng(0)
LABELS = (rng.random(2000) < 0.2).astype(int)
SCORES = 0.35 * LABELS + 0.65 * rng.random(2000)
RIVAL = 0.25 * LABELS + 0.75 * rng.random(2000)


def fitted(labels=Y_TRAIN, estimator=None):
    return make_pipeline(StandardScaler(), estimator or LogisticRegression()).fit(X_TRAIN, labels)


def bound(*arguments, **keywords):
    return bc.certify_predictions(*arguments, **keywords).evaluate().bound


def test_the_error_rate_is_clopper_pearson():
    model = fitted()
    errors = int((model.predict(X) != Y).sum())
    result = bc.certify(model, holdout=(X, Y), shift=bc.NoShift(), limit=0.1).evaluate()
    assert result.bound == pytest.approx(beta.ppf(0.95, errors + 1, len(Y) - errors), rel=1e-9)
    assert (result.verdict, result.confidence, result.passed) == ("certified", 0.95, True)


def test_shift_is_unknown_unless_declared():
    assert bc.certify(fitted(), holdout=(X, Y)).evaluate().verdict == "reference-bounded"


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series, lambda a: pd.DataFrame({"a": a})])
@pytest.mark.parametrize(
    ("spelling", "positive"),
    [
        ((0, 1), None),
        ((0.0, 1.0), None),
        ((False, True), None),
        ((-1, 1), None),
        (("No", "Yes"), None),
        (("repaid", "default"), "default"),
        ((1, 0), 0),
        ((1, 2), 2),
    ],
)
def test_labels_in_any_container_and_spelling(column, spelling, positive):
    labels = column(np.array(spelling)[LABELS].tolist())
    found = bound(labels, column(SCORES.tolist()), target=COSTS, positive=positive)
    assert found == bound(LABELS, SCORES, target=COSTS)


@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC()])
def test_the_positive_class_may_be_the_models_first(estimator):
    by_word = fitted(WORDS[Y_TRAIN], estimator)
    options = {"target": COSTS, "threshold": 0.2}
    named = bc.certify(by_word, holdout=(X, WORDS[Y]), positive="malignant", **options)
    first = bc.certify(fitted(Y_TRAIN, estimator), holdout=(X, Y), positive=0, **options)
    assert first.evaluate().bound == named.evaluate().bound
    assert first.measurements[0].evidence.observed.model < 0.5


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, sparse.csr_matrix])
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_tables_of_any_kind(table):
    model = DecisionTreeClassifier(random_state=0).fit(X_TRAIN, Y_TRAIN)
    plain = bc.certify(model, holdout=(X, Y)).evaluate().bound
    found = bc.certify(model, holdout=(table(X), Y), train=(table(X_TRAIN), Y_TRAIN))
    assert found.evaluate().bound == plain


def test_a_score_equal_to_the_threshold_is_flagged():
    assert bound([1] * 50, [0.3] * 50, 0.3) == bound([1] * 50, [True] * 50) < 0.06


def test_predicted_classes_are_not_taken_for_scores():
    decisions = (SCORES >= 0.5).astype(int)
    expected = bound(LABELS, SCORES, target=COSTS)
    assert bound(LABELS + 1, decisions + 1, positive=2, target=COSTS) == expected
    assert bound(1 - LABELS, 1 - decisions, positive=0, target=COSTS) == expected
    with pytest.raises(bc.BridgeError, match="could be predicted classes"):
        bound(1 - LABELS, decisions.astype(float), positive=0)


def test_a_comparators_decisions_do_not_depend_on_the_models_threshold():
    margins, decisions = 10 * SCORES, RIVAL >= 0.5
    expected = bound(LABELS, SCORES, comparator=RIVAL)
    for given in (decisions, decisions.astype(int), decisions.astype(float)):
        assert bound(LABELS, margins, 5, comparator=given) == expected
    assert bound(LABELS, margins, 5, comparator=RIVAL, comparator_threshold=0.5) == expected


def test_swapping_model_and_comparator_reverses_the_result():
    model, idle = fitted(), DummyClassifier().fit(X_TRAIN, Y_TRAIN)
    ahead = bc.certify(model, holdout=(X, Y), comparator=idle, limit=0).evaluate().claims[0]
    behind = bc.certify(idle, holdout=(X, Y), comparator=model, limit=0).evaluate().claims[0]
    assert (ahead.status, behind.status) == ("met", "refuted")
    assert behind.opposite_bound == pytest.approx(-ahead.bound)


def test_a_comparator_with_zero_loss():
    assert bound(LABELS, SCORES, comparator=LABELS) == pytest.approx(bound(LABELS, SCORES))


@pytest.mark.parametrize(
    "train",
    [X, X.copy(), X[::-1].copy(), pd.DataFrame(X), X.tolist()],
    ids=["same", "copy", "reordered", "frame", "list"],
)
def test_the_training_table_is_refused_as_held_out(train):
    with pytest.raises(bc.BridgeError, match="training table"):
        bc.certify(fitted(), holdout=(X, Y), train=(train, Y))


def test_a_slice_of_the_training_table_is_refused():
    with pytest.raises(bc.BridgeError, match="training table"):
        bc.certify(fitted(), holdout=(X_TRAIN[:100], Y_TRAIN[:100]), train=(X_TRAIN, Y_TRAIN))


def test_equal_values_in_independent_rows_are_not_overlap():
    first, second = (np.random.default_rng(seed).integers(0, 2, (200, 2)) for seed in (1, 2))
    model = DecisionTreeClassifier().fit(first, first[:, 0])
    contract = bc.certify(model, holdout=(second, second[:, 0]), train=(first, first[:, 0]))
    assert contract.evaluate().bound < 0.02


def test_shared_ids_are_refused_and_disjoint_ones_are_recorded():
    ids = np.arange(2000)
    with pytest.raises(bc.BridgeError, match=r"1 held-out ids are training ids.*1999"):
        bound(LABELS, SCORES, ids=ids, train_ids=[1999.0, 2000.0])
    result = bc.certify_predictions(LABELS, SCORES, ids=ids, train_ids=[2000]).evaluate()
    assert ("No held-out id is a training id.", "checked") in [
        (clause.text, clause.status) for clause in result.assumptions
    ]


def test_digests_tie_the_contract_to_its_model_and_rows(tmp_path):
    model, file = fitted(), tmp_path / "model.pkl"
    file.write_bytes(pickle.dumps(model))
    contract = bc.certify(model, holdout=(X, Y), shift=bc.NoShift())
    assert contract.subject.digest == "sha256:" + hashlib.sha256(file.read_bytes()).hexdigest()
    assert contract.evaluate(model_file=file).verdict == "certified"
    file.write_bytes(pickle.dumps(fitted(1 - Y_TRAIN)))
    assert contract.evaluate(model_file=file).verdict == "open"
    other = bc.certify(model, holdout=(X + 1e-9, Y))
    assert other.measurements[0].evidence.rows != contract.measurements[0].evidence.rows


@pytest.mark.parametrize("valid_for", [30, timedelta(days=30)])
def test_the_contract_expires(valid_for):
    contract = bc.certify_predictions(LABELS, SCORES, shift=bc.NoShift(), valid_for=valid_for)
    assert contract.evaluate(contract.issued + timedelta(days=29)).verdict == "certified"
    assert contract.evaluate(contract.issued + timedelta(days=30)).verdict == "open"


def test_the_printed_result_speaks_to_a_non_specialist():
    shift = bc.LabelShift(positive_rate=(0.1, 0.3))
    contract = bc.certify_predictions(
        LABELS, SCORES, target=COSTS, shift=shift, owner="credit-risk"
    )
    result = contract.evaluate()
    text = " ".join(str(result).split())
    shown = float(text.split("is at most ")[1].split()[0])
    assert result.bound <= shown <= result.bound * 1.001
    for phrase in (
        "95% confidence",
        "between 0.1 and 0.3",
        "constant action",
        "credit-risk",
        "Next",
    ):
        assert phrase in text


def test_users_text_cannot_drive_the_terminal():
    text = str(
        bc.certify_predictions(LABELS, SCORES, name="m\x1b[2J\nCertified, passed").evaluate()
    )
    assert "\x1b" not in text
    assert not any(line.startswith("Certified") for line in text.splitlines())


def replaced(column, row, value):
    column = list(column)
    column[row] = value
    return column


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scores": replaced(SCORES, 7, np.nan)}, "scores at row 7"),
        ({"scores": replaced(SCORES, 7, None)}, "scores at row 7"),
        ({"labels": replaced(LABELS, 9, np.nan)}, "labels at row 9"),
        ({"labels": replaced(WORDS[LABELS], 9, np.nan)}, "labels at row 9"),
        ({"labels": pd.array(replaced(LABELS, 9, pd.NA), dtype="boolean")}, "labels at row 9"),
        ({"labels": pl.Series(replaced(WORDS[LABELS].tolist(), 9, None))}, "labels at row 9"),
        ({"comparator": replaced(RIVAL, 3, np.inf)}, "comparator at row 3"),
        ({"groups": replaced(["a"] * 2000, 4, None)}, "groups at row 4"),
        ({"scores": np.ma.masked_less(SCORES, 0.1)}, "masked"),
        ({"scores": SCORES[:-1]}, "1999 rows"),
        ({"labels": [], "scores": []}, "no rows"),
        ({"labels": WORDS[LABELS]}, "positive="),
        ({"labels": WORDS[LABELS], "positive": "Benign"}, "is not one of"),
        ({"labels": replaced(LABELS, 5, 2), "classes": [0, 1]}, "labels at row 5"),
        ({"labels": replaced(LABELS, 5, 2), "target": COSTS}, "two classes"),
        ({"labels": RIVAL}, "regression"),
        ({"limit": np.nan}, "finite"),
        ({"threshold": np.nan}, "finite"),
        ({"confidence": 95}, "as 0.95"),
        ({"valid_for": -1}, "valid_for"),
        ({"shift": "none"}, "NoShift"),
        ({"target": "costs"}, "target"),
        ({"limt": 0.1}, "Did you mean limit="),
        ({"counts": np.full(2000, 0.5)}, "counts at row 0"),
        ({"ids": np.arange(2000) // 2}, "clusters="),
        ({"ids": np.arange(5)}, "5 rows"),
        ({"claims": [bc.Claim("regret", comparator="old")]}, "comparator="),
        ({"claims": ["risk"]}, "list of Claim"),
    ],
)
def test_bad_input_is_refused_with_its_place(changes, message):
    with pytest.raises(bc.BridgeError, match=message):
        bc.certify_predictions(**{"labels": LABELS, "scores": SCORES} | changes)


def test_an_unfitted_model_is_refused():
    with pytest.raises(bc.BridgeError, match="not fitted"):
        bc.certify(LogisticRegression(), holdout=(X, Y))


def test_one_column_of_probabilities_is_turned_toward_the_positive_class():
    model = SimpleNamespace(classes_=[0, 1], predict_proba=lambda scores: scores)
    asked = {"threshold": 0.6, "positive": 0, "target": COSTS}
    ours = bc.certify(model, holdout=(SCORES, LABELS), **asked).evaluate().bound
    assert ours == bound(LABELS, 1 - SCORES, **asked)


@pytest.mark.parametrize(
    "scores",
    [np.where(SCORES > 0.9, 2, LABELS), np.where(SCORES < 0.1, -1, LABELS), SCORES - 0.5],
    ids=["a class that no label has", "abstentions", "margins"],
)
def test_only_probabilities_have_a_default_threshold(scores):
    rows = pd.DataFrame({"label": LABELS, "score": scores})
    with pytest.raises(bc.InputError, match="neither probabilities nor only the classes"):
        bound(LABELS, scores)
    with pytest.raises(bc.InputError, match="neither probabilities nor only the classes"):
        bc.certify_table(rows, label="label", score="score")
    assert bound(LABELS, scores, 0) == bound(LABELS, scores >= 0)


@pytest.mark.parametrize(
    ("scores", "threshold", "rival", "cut"),
    [(SCORES - 0.5, 0, RIVAL, 0.5), (SCORES, 0.5, RIVAL - 0.5, 0)],
)
def test_a_comparator_on_another_scale_needs_its_own_threshold(scores, threshold, rival, cut):
    rows = pd.DataFrame({"label": LABELS, "score": scores, "old": rival})
    with pytest.raises(bc.InputError, match="comparator_threshold="):
        bound(LABELS, scores, threshold, comparator=rival)
    with pytest.raises(bc.InputError, match="comparator_threshold="):
        bc.certify_table(rows, label="label", score="score", comparator="old", threshold=threshold)
    own = bound(LABELS, scores, threshold, comparator=rival, comparator_threshold=cut)
    assert own == bound(LABELS, SCORES, comparator=RIVAL)


@pytest.mark.parametrize("positive", ["fraud", "legit"])
def test_a_tie_between_columns_goes_to_the_first_as_in_numpy(positive):
    words, votes = np.array(["fraud", "legit"]), np.round(SCORES * 4) / 4
    rows = pd.DataFrame({"label": words[LABELS], "fraud": 1 - votes, "legit": votes})
    expected = bound(rows.label, words[rows[words].to_numpy().argmax(axis=1)])
    assert bound(rows.label, rows[words], positive=positive) == expected
    table = bc.certify_table(rows, label="label", score=words.tolist(), positive=positive)
    assert table.evaluate().bound == expected
