"""Ordinary slips are refused from every source, and the honest use beside each is spared."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_curve
from sklearn.tree import DecisionTreeClassifier

import bridgecontract as bc


def table(n=2000, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3))
    return X, (X[:, 0] + random.normal(size=n) > 0).astype(int)


X, Y = table()
SCORES = expit(X[:, 0])


@pytest.fixture(params=["arrays", "frame", "csv"])
def certify(request, tmp_path):
    """`certify_predictions`, with its columns passed through each kind of source."""

    def through_source(labels, scores, **keywords):
        if request.param == "arrays":
            return bc.certify_predictions(labels, scores, **keywords)
        named = {"comparator", "groups", "clusters", "counts", "ids"} & keywords.keys()
        rows = pd.DataFrame({"y": labels, "s": scores} | {key: keywords[key] for key in named})
        if request.param == "csv":
            rows.to_csv(tmp_path / "rows.csv", index=False)
            rows = tmp_path / "rows.csv"
        return bc.certify_table(rows, label="y", score="s", **keywords | {k: k for k in named})

    return through_source


def estimate(contract):
    return contract.evaluate().claims[0].estimate


def checked(contract):
    return [each.text for each in contract.measurements[0].assumptions if each.status == "checked"]


MINORITY = np.flatnonzero(Y == 1)[:150]
COPIES = {
    "repeated": np.tile(np.arange(100), 50),
    "unevenly repeated": np.resize(np.arange(800), 2000),
    "one class": np.append(np.flatnonzero(Y == 0), np.random.default_rng(0).choice(MINORITY, 1000)),
}


@pytest.mark.parametrize("kind", COPIES)
def test_copies_of_rows_are_refused_unless_ids_tell_them_apart(kind, certify):
    rows = COPIES[kind]
    with pytest.raises(bc.InputError, match="oversampling"):
        certify(Y[rows], SCORES[rows])
    assert certify(Y[rows], SCORES[rows], ids=np.arange(len(rows))).evaluate().bound < 0.5


@pytest.mark.parametrize("population", [40, 300, 2000])
@pytest.mark.parametrize("n", [100, 1000, 20_000])
def test_independent_draws_from_few_kinds_of_row_are_spared(population, n):
    for seed in range(5):
        rows = np.random.default_rng(seed).integers(0, population, n)
        found = estimate(bc.certify_predictions(Y[rows], SCORES[rows]))
        assert found == pytest.approx(np.mean((SCORES[rows] >= 0.5) != Y[rows]))


def test_a_threshold_that_is_one_of_the_scores_is_refused(certify):
    false, true, cuts = roc_curve(Y, SCORES)
    best = float(cuts[np.argmax(true - false)])
    with pytest.raises(bc.InputError, match="seem to have chosen it"):
        certify(Y, SCORES, threshold=best)
    fresh, labels = table(seed=1)
    assert certify(labels, expit(fresh[:, 0]), threshold=best).decision.action.threshold == best
    coarse = expit(X[:, 0].round(1))
    assert certify(Y, coarse, threshold=float(coarse[0])).evaluate().bound < 0.5


def test_a_selected_threshold_is_known_after_it_was_copied_as_a_number(certify):
    copied = float(repr(float(bc.select_threshold(Y, SCORES).threshold)))
    with pytest.raises(bc.InputError, match="seem to have chosen it"):
        certify(Y, SCORES, threshold=copied)
    claims = [bc.Claim("answered", at_least=0.6)]
    abstaining = bc.select_threshold(Y, SCORES, target=bc.Abstaining(), claims=claims).target
    with pytest.raises(bc.InputError, match="seem to have chosen it"):
        certify(Y, SCORES, target=abstaining)
    fresh, labels = table(seed=1)
    assert certify(labels, expit(fresh[:, 0]), target=abstaining).decision.target == abstaining


def test_a_comparator_far_worse_than_chance_is_refused(certify):
    with pytest.raises(bc.InputError, match="far worse than chance"):
        certify(Y, SCORES, comparator=1 - SCORES)
    with pytest.raises(bc.InputError, match="far worse than chance"):
        certify(Y, SCORES, comparator=1 - SCORES, target=bc.Brier())
    with pytest.raises(bc.InputError, match="far worse than chance"):
        certify(X[:, 0], X[:, 0], comparator=-X[:, 0], target=bc.AbsoluteError(low=-9, high=9))
    three = np.arange(900) % 3
    with pytest.raises(bc.InputError, match="far worse than chance"):
        certify(three, three, comparator=(three + 1) % 3)
    for useless in (expit(X[:, 2]), np.zeros(2000), np.ones(2000)):
        assert estimate(certify(Y, SCORES, comparator=useless)) < 0


def test_logits_are_declared(certify):
    with pytest.raises(bc.InputError, match='scores_are="logits"'):
        certify(Y, X[:, 0], threshold=0.5)
    with pytest.raises(bc.InputError, match='scores_are="logits"'):
        certify(Y, X[:, 0], target=bc.Brier())
    for keywords in ({"threshold": 0.7}, {}, {"target": bc.Brier()}):
        declared = certify(Y, X[:, 0], scores_are="logits", **keywords)
        assert estimate(declared) == pytest.approx(estimate(certify(Y, SCORES, **keywords)))
    meant = certify(Y, X[:, 0], threshold=0.5, scores_are="scores")
    assert estimate(meant) == pytest.approx(np.mean((X[:, 0] >= 0.5) != Y))


@pytest.mark.parametrize(
    ("held_out", "train"),
    [("{:06}", "{}"), ("{}.0", "{}"), ("AB-{}", "ab-{}"), (" c{} ", "c{}"), ("-{}", "-0{}")],
)
def test_ids_overlap_in_any_spelling(held_out, train, certify):
    ids = [held_out.format(k) for k in range(1, 2001)]
    with pytest.raises(bc.InputError, match="2 held-out ids are training ids"):
        certify(Y, SCORES, ids=ids, train_ids=[train.format(k) for k in range(1999, 3000)])
    apart = certify(Y, SCORES, ids=ids, train_ids=[train.format(k) for k in range(2001, 3000)])
    assert checked(apart) == ["No held-out id is a training id."]


def test_ids_of_another_form_check_nothing_and_letter_case_can_matter(certify):
    assert checked(certify(Y, SCORES, ids=np.arange(2000), train_ids=["C-17", "C-18"])) == []
    assert checked(certify([0, 1, 0], [0, 1, 0], ids=["a", "A", "b"], train_ids=["B"]))


@pytest.mark.parametrize("marker", ["NA", "unknown", "-1"])
def test_missing_customers_are_not_one_customer(marker, certify):
    customers = [marker if row >= 1700 else str(row) for row in range(2000)]
    with pytest.raises(bc.InputError, match=r"(row 1700|line 1702).*missing"):
        certify(Y, SCORES, clusters=customers)


def test_a_row_with_an_id_is_one_row(certify):
    with pytest.raises(bc.InputError, match="cannot share one id"):
        certify([0, 1], [0, 1], counts=[1, 500], ids=["a", "b"])


def test_a_name_has_one_spelling(certify):
    groups = np.array(["North", "south", "south "])[np.arange(2000) % 3]
    assert certify(Y, SCORES, groups=groups).claims[1].worst_of == ("North", "south")
    groups[1500] = "north"
    with pytest.raises(bc.InputError, match=r"(row 1500|line 1502).*another letter case"):
        certify(Y, SCORES, groups=groups)
    assert len(certify(Y, SCORES, groups=groups, group_names=["North", "north"]).claims) == 5


def test_ids_are_not_groups(certify):
    with pytest.raises(bc.InputError, match="ids= or clusters="):
        certify(np.arange(30_000) % 2, np.arange(30_000) % 2, groups=np.arange(30_000))


def test_a_heading_that_says_otherwise_is_believed():
    rows = pd.DataFrame({"exact_match": Y, "sample_weight": Y + 1, "accuracy_loss": Y})
    for call in (
        lambda **keywords: bc.certify_losses(rows.exact_match, **keywords),
        lambda **keywords: bc.certify_table(rows, loss="exact_match", **keywords),
    ):
        with pytest.raises(bc.InputError, match="higher is better"):
            call()
        assert call(target=bc.BoundedLoss(low=0, high=1, name="memorized")).evaluate().bound < 1
    assert bc.certify_table(rows, loss="accuracy_loss").evaluate().bound < 1
    with pytest.raises(bc.InputError, match="sampling weights"):
        bc.certify_losses(rows.accuracy_loss, counts=rows.sample_weight)


@pytest.mark.parametrize("form", [np.array, np.float32, pd.DataFrame, sparse.csr_matrix])
@pytest.mark.parametrize("copied", [20, 500])
def test_copies_of_training_rows_are_refused(copied, form):
    tree, (fresh, labels) = DecisionTreeClassifier(max_depth=2).fit(X, Y), table(500, seed=1)
    assert checked(bc.certify(tree, holdout=(form(fresh), labels), train=(X, Y)))
    fresh[:copied] = X[::4][:copied]
    with pytest.raises(bc.InputError, match=f"{copied} of the 500 held-out rows"):
        bc.certify(tree, holdout=(form(fresh), labels), train=(X, Y))
    ids = {"ids": np.arange(500), "train_ids": np.arange(500, 2500)}
    assert bc.certify(tree, holdout=(form(fresh), labels), train=(X, Y), **ids)


@pytest.mark.parametrize("levels", [2, 5, 12, 30])
def test_equal_rows_by_chance_are_spared_and_marked_checked_only_if_copies_would_show(levels):
    for seed in range(5):
        inputs = np.random.default_rng(seed).integers(0, levels, (2500, 3))
        train, holdout = (inputs[:2000], Y), (inputs[2000:], Y[:500])
        contract = bc.certify(DecisionTreeClassifier().fit(*train), holdout=holdout, train=train)
        assert bool(checked(contract)) == (levels > 5)
