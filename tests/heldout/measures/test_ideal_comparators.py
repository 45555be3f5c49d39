import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import bridgecontract as bc
from benchmarks.audit.spans import BAYES, CALIBRATED, COSTS, HIDDEN, THRESHOLD, TIED, TOO_EAGER
from bridgecontract.heldout.readers import arrays
from bridgecontract.release.ledger.identity import sets_by_place
from bridgecontract.reports.wording import cause_rows

INPUTS, (FIRST, SECOND, THIRD) = CALIBRATED.draw(4000, np.random.default_rng(0), labels=3)
SCORES = CALIBRATED.scores[INPUTS]
X = np.column_stack([SCORES, np.random.default_rng(1).random(4000)])
TRAIN, HOLDOUT = (X[:1000], FIRST[:1000]), (X[1000:], FIRST[1000:])
POLICY = """format = "bridgecontract-policy/1"
target = {kind = "error-rate"}
shift = {rule = "no-shift/1"}
"""


def certify(labels=FIRST, scores=SCORES, threshold=None, **keywords):
    keywords = {"target": COSTS, "comparator": "bayes", "shift": bc.NoShift()} | keywords
    return bc.certify_predictions(labels, scores, threshold, **keywords)


def measured(contract):
    spans = contract.spans.estimation, contract.spans.approximation
    return [span.evidence.replace(rows=None) for span in spans]


def causes(result):
    return {cause.name: cause for cause in result.causes}


def test_five_spans_stand_and_the_ledger_adds_up():
    result = certify(repeat_labels=SECOND, shift=bc.TotalVariation(0.01)).evaluate()
    assert [(span.status, span.used) for span in result.spans[:5]] == [("live", True)] * 5
    assert (result.claims[0].route, result.confidence) == ("in-class", 0.95)
    for term in result.error_ledger:
        assert term.share == pytest.approx(term.amount / result.bound)
    assert CALIBRATED.truths().bayes < result.bound < certify().evaluate().bound


def test_a_ledger_that_the_models_own_risk_caps_still_adds_up():
    result = certify(shift=bc.LabelShift(positive_rate=(0.1, 0.5))).evaluate()
    assert result.bound == result.claims[1].bound
    assert sum(term.amount for term in result.error_ledger) == pytest.approx(result.bound)


def test_both_comparators_and_an_incumbent_share_the_confidence():
    claims = [BAYES, THRESHOLD, bc.Claim("regret", comparator="incumbent")]
    result = certify(comparator=1 * (SCORES > 0.2), claims=claims).evaluate()
    assert (result.verdict, result.confidence) == ("certified", 0.95)
    assert sum(claim.delta for claim in result.claims) == pytest.approx(0.05)


def test_with_one_label_the_floor_is_zero():
    regret, risk = certify().evaluate().claims
    assert regret.bound == pytest.approx(risk.bound)


@pytest.mark.parametrize("law", [CALIBRATED, TIED, TOO_EAGER])
def test_the_threshold_is_bracketed_closely_and_its_advice_helps(law):
    inputs, (labels,) = law.draw(20_000, np.random.default_rng(0))
    result = law.certify(inputs, labels, comparator="best-threshold", confidence=0.95, limit=0.01)
    found, truth = causes(result)["threshold"], law.truths().threshold
    assert 0.7 * truth < found.lower < truth < found.upper == result.bound < truth + 0.04
    assert type(law)(law.scores, law.chances, found.best).truths().threshold < 0.01
    assert result.claims[0].status == "refuted"
    assert any("Move the threshold" in gap.next_step for gap in result.gaps)


def test_no_step_is_advised_without_a_lower_bound():
    result = certify(threshold=0.2, challenger=1 * (SCORES > 0.2), limit=1e-4).evaluate()
    assert causes(result)["threshold"].lower == causes(result)["model"].lower == 0
    assert result.claims[0].status == "undecided"
    assert "Move the threshold" not in str(result)
    assert "Use a better model" not in str(result)


def test_a_mixture_that_leaves_out_the_reference_refutes_nothing():
    shift = bc.LabelShift(positive_rate=(0.19, 0.21))
    result = certify(comparator="best-threshold", shift=shift, limit=0.001).evaluate()
    assert causes(result)["threshold"].lower > 0.05
    assert result.claims[0].status == "undecided"


def test_a_label_shift_moves_the_best_threshold():
    inputs, (labels,) = CALIBRATED.draw(50_000, np.random.default_rng(0))
    for rate in (0.2, 0.5, 0.9):
        shift, truth = bc.LabelShift((rate, rate)), CALIBRATED.truths((1 - rate, rate)).threshold
        result = CALIBRATED.certify(
            inputs, labels, claims=[THRESHOLD], shift=shift, confidence=0.95
        )
        assert truth < result.bound < truth + 0.035


def test_a_measured_label_shift_moves_it_too():
    rng = np.random.default_rng(0)
    inputs, (labels,) = CALIBRATED.draw(50_000, rng)
    deployed = rng.choice(CALIBRATED.scores, 50_000, p=(w := 1 + 2 * CALIBRATED.chances) / w.sum())
    shift = {"shift": bc.LabelShift(), "deployment_scores": deployed, "confidence": 0.95}
    result = CALIBRATED.certify(inputs, labels, claims=[THRESHOLD], **shift)
    assert 0 < result.bound - CALIBRATED.truths((1, 3)).threshold < 0.06


def test_a_ledger_counts_the_rows_behind_the_spans():
    contracts = [certify(threshold=cut, claims=[THRESHOLD]) for cut in (0.2, 0.3)]
    assert contracts[0].measurements == ()
    digests = [{rows.digest for rows in sets_by_place(each).values()} for each in contracts]
    assert digests[0] == digests[1] == {certify().measurements[0].evidence.rows.digest}


def test_a_challengers_probabilities_are_acted_on_by_the_costs():
    leads = [
        certify(challenger=given, **own).spans.approximation.evidence.lead
        for given, own in (
            (SCORES, {}),
            (1 * (SCORES > 0.2), {}),
            (SCORES, {"comparator_threshold": 0.5}),
        )
    ]
    assert leads[0] == leads[1] != leads[2]


def test_the_assumptions_behind_a_cause_are_shown():
    result = certify(comparator="best-threshold", repeat_labels=SECOND).evaluate()
    assert not result.spans[3].used
    assert "further labels were made in the same way" in str(result)


def test_a_challenger_shows_that_a_better_model_exists():
    inputs, (labels,) = HIDDEN.draw(4000, np.random.default_rng(0))
    best = 1 * (HIDDEN.chances[inputs] > 0.5)
    result = HIDDEN.certify(inputs, labels, comparator="bayes", challenger=best, confidence=0.95)
    assert 0.5 < causes(result)["model"].lower < HIDDEN.truths().model
    assert "the comparator's" not in str(result)


@pytest.mark.parametrize("scale", [1e-12, 1e-3, 1e3, 1e30])
def test_the_scale_of_the_scores_hardly_matters(scale):
    plain = certify(comparator="best-threshold").evaluate().bound
    scaled = certify(FIRST, scale * (SCORES - 0.3), scale * 0.2, comparator="best-threshold")
    assert scaled.evaluate().bound == pytest.approx(plain, rel=0.02)


def test_order_chunks_and_counts_change_nothing(monkeypatch):
    plain, order = measured(certify(repeat_labels=SECOND)), np.argsort(SCORES)
    rows, counts = np.unique(np.column_stack([FIRST, SCORES, SECOND]), axis=0, return_counts=True)
    assert measured(certify(*rows.T[:2], repeat_labels=rows[:, 2], counts=counts)) == plain
    monkeypatch.setattr(arrays, "CHUNK_ROWS", 300)
    assert measured(certify(FIRST[order], SCORES[order], repeat_labels=SECOND[order])) == plain


def test_further_labels_come_in_any_shape(tmp_path):
    gaps = np.where(INPUTS % 3 == 0, np.nan, THIRD)
    frame = pd.DataFrame({"b": SECOND, "c": pd.array(gaps, dtype="Int64")})
    ragged = [[b] if np.isnan(c) else [b, int(c)] for b, c in zip(SECOND, gaps, strict=True)]
    plain = measured(certify(repeat_labels=np.column_stack([SECOND, gaps])))
    assert plain[1].further_labels == 4000 + np.sum(INPUTS % 3 != 0)
    for given in (frame, [SECOND, gaps], ragged, pd.Series(ragged)):
        assert measured(certify(repeat_labels=given)) == plain
    frame.assign(a=FIRST, p=SCORES).to_csv(path := tmp_path / "rows.csv", index=False)
    columns = {"label": "a", "score": "p", "repeat_labels": ["b", "c"]}
    assert measured(bc.certify_table(path, **columns, target=COSTS, comparator="bayes")) == plain


def test_a_column_named_bayes_is_still_a_column():
    rows = pd.DataFrame({"a": FIRST, "p": SCORES, "bayes": SCORES**2})
    contract = bc.certify_table(rows, label="a", score="p", comparator="bayes")
    assert contract.claims[0].comparator == "incumbent"


@pytest.mark.parametrize("classes", [3, 12])
def test_the_floor_is_the_least_loss_on_each_rows_labels(classes):
    rng = np.random.default_rng(0)
    labels, said = rng.integers(classes, size=(4, 3000)), rng.integers(classes, size=3000)
    contract = bc.certify_predictions(labels[0], said, repeat_labels=labels[1:].T, claims=[BAYES])
    floor = contract.measurements[0].evidence.floor
    least = np.min([np.mean(labels != action, axis=0) for action in range(classes)], axis=0)
    assert np.average(floor.values, weights=floor.counts) == pytest.approx(least.mean(), abs=1e-3)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"repeat_labels": 1 * (SCORES >= 0.5)}, "not alike"),
        ({"repeat_labels": SECOND[::-1]}, "not alike"),
        ({"repeat_labels": np.where((SCORES >= 0.5) == FIRST, np.nan, SECOND)}, "not alike"),
        ({"repeat_labels": np.where(INPUTS[0] == INPUTS, -1, SECOND)}, "row 0.*Leave the cell"),
        ({"repeat_labels": SECOND[:10]}, "has 10 rows"),
        ({"repeat_labels": "second"}, "the labels themselves"),
        ({"repeat_labels": SECOND, "clusters": INPUTS}, "cannot go with clusters="),
        ({"clusters": INPUTS}, '"bayes" needs plain'),
        ({"repeat_labels": SECOND, "target": bc.Brier()}, "needs the error rate"),
        ({"comparator": "best-threshold", "target": bc.Queue(0.1)}, "needs the error rate"),
        ({"comparator": "best-threshold", "scores": 1 * (SCORES > 0.5)}, "Pass the scores"),
        ({"comparator": "best"}, "best-threshold"),
        ({"comparator": SCORES**2, "challenger": SCORES}, "Leave challenger= out"),
    ],
)
def test_slips_are_refused(keywords, message):
    with pytest.raises(bc.InputError, match=message):
        certify(**keywords)


@pytest.mark.parametrize(
    "model", [HistGradientBoostingClassifier(max_iter=10), LinearSVC()], ids=["boosted", "margin"]
)
def test_a_model_gives_the_spans_of_its_scores(model):
    model.fit(*TRAIN)
    contract = bc.certify(model, holdout=HOLDOUT, train=TRAIN, target=COSTS, claims=[THRESHOLD])
    is_margin = isinstance(model, LinearSVC)
    scores = model.decision_function(X[1000:]) if is_margin else model.predict_proba(X[1000:])[:, 1]
    direct = certify(FIRST[1000:], scores, 0 if is_margin else 0.5, claims=[THRESHOLD])
    assert contract.evaluate().bound == pytest.approx(direct.evaluate().bound, rel=0.01)


def test_predictions_that_do_not_follow_the_score_have_no_best_threshold():
    model = SimpleNamespace(
        classes_=[0, 1],
        predict=lambda X: 1 * (X[:, 1] > 0.5),
        predict_proba=lambda X: np.column_stack([1 - X[:, 0], X[:, 0]]),
    )
    assert bc.certify(model, holdout=HOLDOUT, comparator="bayes").evaluate().bound < 0.6
    with pytest.raises(bc.InputError, match="threshold on a score"):
        bc.certify(model, holdout=HOLDOUT, comparator="best-threshold")


def test_beside_linear_spans_every_route_is_paid_for():
    result = bc.certify(
        LogisticRegression().fit(*TRAIN),
        holdout=HOLDOUT,
        train=TRAIN,
        model_class=bc.LinearClass(weight_norm=10, input_norm=1.5),
        approximation_error=0.02,
        repeat_labels=SECOND[1000:],
        claims=[BAYES, THRESHOLD],
    ).evaluate()
    assert None not in [claim.bound for claim in result.claims]
    assert result.confidence == 0.95


def test_expired_evidence_shows_no_cause():
    assert certify().evaluate(fired=["data-changed"]).causes == ()


def test_the_command_line_a_policy_and_every_report(tmp_path, run):
    rows = pd.DataFrame({"a": FIRST, "b": SECOND, "p": SCORES, "q": 1 * (SCORES > 0.2)})
    rows.to_csv(table := tmp_path / "rows.csv", index=False)
    options = "--label a --score p --comparator best-threshold --repeat-labels b --challenger q"
    path, policy = tmp_path / "contract.json", tmp_path / "policy.toml"
    run("certify", table, *options.split(), "--shift", "none", "--owner", "us", "-o", path)
    result = bc.load(path).evaluate()
    for form in ("text", "markdown", "html", "junit"):
        shown = run("check", path, "--format", form).out
        assert all(row.size in shown for row in cause_rows(result))
    stored = json.loads(run("check", path, "--format", "json").out)["causes"]
    assert [cause["name"] for cause in stored] == ["noise", "threshold", "model", "sampling"]
    for limit, status in ((0.05, 0), (0.0001, 1)):
        claim = f'{{metric = "regret", comparator = "best-threshold", at_most = {limit}}}'
        policy.write_text(f"{POLICY}claims = [{claim}]\n")
        checked = run("check", path, "--policy", policy)
        assert checked.status == status, checked


@pytest.mark.parametrize("as_matrix", [False, True])
def test_logits_that_share_one_probability_still_have_thresholds_between_them(as_matrix):
    logits = np.linspace(40, 60, 2000)
    given = np.column_stack([-logits, logits]) / 2 if as_matrix else logits
    options = {"target": bc.ErrorRate(), "comparator": "best-threshold", "scores_are": "logits"}
    result = certify(1 * (logits > 50), given, **options).evaluate()
    assert 0.4 < result.causes[0].lower < 0.5 < result.bound < 0.55


def test_the_best_threshold_on_logits_is_given_as_a_probability():
    from_logits, plain = (
        certify(scores=given, scores_are=kind).spans.estimation.evidence.best_on_rows
        for given, kind in ((np.log(SCORES / (1 - SCORES)), "logits"), (SCORES, None))
    )
    assert from_logits == pytest.approx(plain, abs=0.01)
