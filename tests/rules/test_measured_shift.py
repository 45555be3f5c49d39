"""A shift that is measured on unlabeled rows, through the public calls."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import bridgecontract as bc

RNG = np.random.default_rng(0)


def draw(n, rate):
    labels = 1 * (RNG.random(n) < rate)
    return labels, expit(RNG.normal(3 * labels - 2, 1.4))


(Y, P), (LIVE_Y, LIVE) = draw(4000, 0.2), draw(20_000, 0.4)
G, LIVE_G = RNG.choice(["a", "b"], 4000), RNG.choice(["a", "b"], 20_000, p=[0.8, 0.2])
TRUTH = np.mean((LIVE >= 0.5) != LIVE_Y)
LIKE_P = np.r_[LIVE[LIVE_Y == 0][:2400], LIVE[LIVE_Y == 1][:600]]


def measured(**options):
    options = {"shift": bc.LabelShift(), "deployment_scores": LIVE} | options
    return bc.certify_predictions(Y, P, **options)


def test_it_is_tighter_than_a_safe_range_and_says_what_it_measured():
    contract = bc.Contract.from_json(measured(limit=0.3).to_json())
    result, declared = contract.evaluate(), contract.with_shift(bc.LabelShift((0.05, 0.9)))
    assert (result.passed, result.confidence) == (True, 0.95)
    assert TRUTH < result.bound < TRUTH + 0.03 < declared.evaluate().bound
    assert result.claims[0].estimate == pytest.approx(TRUTH, abs=0.015)
    for form in ("text", "markdown", "html"):
        text = " ".join(result.report(form).split())
        assert "measured on 20,000 deployment rows" in text
        assert "positive rate between 0.3" in text
    assert json.loads(result.report("json"))["bound"] == result.bound


def test_a_refutation_of_a_limit_is_of_deployment_itself():
    """The worst share in the measured range breaks this limit, and the true one keeps it."""
    brier = np.mean((LIVE - LIVE_Y) ** 2)
    claims = [bc.Claim("risk", target=bc.Brier(), at_most=brier + 0.002)]
    assert measured(claims=claims, deployment_scores=LIVE[:30]).evaluate().claims[0].status == (
        "undecided"
    )
    assert measured(limit=TRUTH - 0.04).evaluate().claims[0].status == "refuted"


@pytest.mark.parametrize("label", [None, "0", "1"])
def test_each_metric_of_the_confusion_matrix_is_bounded_closely(label):
    positive, flagged = (each == int(label or 1) for each in (LIVE_Y, LIVE >= 0.5))
    hits = np.sum(positive & flagged)
    truths = [hits / flagged.sum(), 2 * hits / (positive.sum() + flagged.sum())]
    truths += [5 * hits / (4 * positive.sum() + flagged.sum()), hits / positive.sum()]
    claims = [bc.Claim(name, label=label) for name in ("precision", "f1", "recall")]
    claims.insert(2, bc.Claim("f-beta", beta=2, label=label))
    for found, truth in zip(measured(claims=claims).evaluate().claims, truths, strict=True):
        assert found.verdict == "certified"
        assert truth - 0.07 < found.bound < truth


@pytest.mark.parametrize(
    "options",
    [
        {"deployment_scores": LIVE**2},
        {"deployment_scores": 1 * (LIVE >= 0.5)},
        {"deployment_scores": np.log(LIVE / (1 - LIVE))},
        {"shift": bc.LabelShift((0.1, 0.3))},
        {"shift": bc.ScoreMix(2), "deployment_scores": LIVE**2},
        {"shift": bc.SubgroupMix(), "groups": G, "deployment_groups": LIVE_G},
    ],
)
def test_rows_that_contradict_the_kind_withdraw_the_span(options):
    result = measured(**options).evaluate()
    assert result.verdict == "reference-bounded"
    assert "shift-refuted" in [gap.code for gap in result.gaps]


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({}, "reference-bounded"),
        ({"shift": bc.ScoreMix(), "deployment_scores": LIKE_P}, "reference-bounded"),
        (
            {"shift": bc.SubgroupMix(), "groups": G, "deployment_groups": LIVE_G}
            | {"deployment_scores": None},
            "certified",
        ),
    ],
)
def test_a_model_that_the_rows_chose_measures_no_shift(options, verdict):
    contract = measured(**options)
    [own] = contract.measurements
    chosen = own.replace(evidence=own.evidence.replace(selected_from=1000))
    assert contract.evaluate().verdict == "certified"
    assert contract.replace(measurements=[chosen]).evaluate().verdict == verdict


def test_a_group_that_only_deployment_has_counts_at_its_worst():
    losses = np.zeros(4000)
    live = np.where(np.arange(20_000) < 4000, "new", LIVE_G)
    contract = bc.certify_losses(losses, groups=G, shift=bc.SubgroupMix(), deployment_groups=live)
    assert 0.2 < contract.evaluate().bound < 0.22


def test_deployment_groups_take_the_forms_that_groups_take():
    def bound(live):
        keywords = {"groups": {"region": G}, "shift": bc.SubgroupMix(), "deployment_groups": live}
        return bc.certify_predictions(Y, P, **keywords).evaluate().bound

    frame = pd.DataFrame({"other": LIVE_Y, "region": LIVE_G})
    assert bound({"region": LIVE_G}) == bound(frame) == bound(LIVE_G) != bound(LIVE_Y)
    with pytest.raises(bc.InputError, match="holds the columns"):
        bound(frame.rename(columns=str.upper))


def test_bins_mix_within_a_group_and_are_no_classes():
    labels, scores = draw(20_000, 0.2)
    kept = (abs(scores - 0.5) < 0.2) | (RNG.random(20_000) < 0.1)
    claims = [bc.Claim("risk", group="a"), bc.Claim("risk", average_across="g"), bc.Claim("auc")]
    contract = measured(
        shift=bc.ScoreMix(), deployment_scores=scores[kept], groups=G, claims=claims
    )
    in_group, average, auc = contract.evaluate().claims
    truth = np.mean((scores[kept] >= 0.5) != labels[kept])
    assert min(in_group.bound, average.bound) > truth > 2 * np.mean((P >= 0.5) != Y)
    assert auc.verdict == "reference-bounded"
    assert contract.with_shift(bc.LabelShift((0.1, 0.3))).evaluate().verdict == "reference-bounded"


def test_a_regression_is_binned_on_its_range():
    errors = P * RNG.random(4000) * (1 - P)
    target = bc.AbsoluteError(low=0, high=1)
    options = {"target": target, "shift": bc.ScoreMix(), "deployment_scores": draw(5000, 0.2)[1]}
    result = bc.certify_predictions(P + errors, P, **options).evaluate()
    assert result.verdict == "certified"
    assert errors.mean() < result.bound < errors.mean() + 0.02


@pytest.mark.parametrize("threshold", [None, 0.4])
def test_a_model_scores_the_deployment_inputs(threshold):
    model = LogisticRegression().fit(P[:500, None], Y[:500])
    rows = {"holdout": (P[500:, None], Y[500:]), "deployment_inputs": LIVE[:, None]}
    claims = [bc.Claim("risk"), bc.Claim("auc")]
    result = bc.certify(model, **rows, threshold=threshold, shift=bc.LabelShift(), claims=claims)
    truth = np.mean((model.predict_proba(LIVE[:, None])[:, 1] >= (threshold or 0.5)) != LIVE_Y)
    assert result.evaluate().verdict == "certified"
    assert truth < result.evaluate().bound < truth + 0.04


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deployment_scores": None}, "needs a size"),
        ({"shift": bc.NoShift()}, "declare its kind"),
        ({"deployment_scores": P[::-1]}, "held-out rows' own"),
        ({"deployment_scores": P[:30]}, "held-out rows' own"),
        ({"deployment_scores": np.tile(P, 3).astype(np.float32)}, "held-out rows' own"),
        ({"deployment_scores": np.r_[P, LIVE[:1000]]}, "held-out rows' own"),
        ({"deployment_scores": [0.1, np.nan]}, "deployment_scores at row 1"),
        ({"deployment_scores": np.column_stack([1 - LIVE, LIVE])}, "2 columns"),
        ({"shift": bc.SubgroupMix(), "groups": G}, "deployment_groups="),
        ({"shift": bc.ScoreMix(), "clusters": np.arange(4000)}, "clusters="),
        ({"shift": bc.ScoreMix(), "sample_weight": 1 + Y, "max_weight": 2}, "sample_weight="),
    ],
)
def test_slips_are_refused(options, message):
    with pytest.raises(bc.InputError, match=message):
        measured(**options)


def test_with_shift_takes_no_kind_without_a_size():
    contract = measured()
    for shift in (bc.LabelShift(), contract.spans.shift.evidence):
        with pytest.raises(bc.InputError, match="together with its size"):
            contract.with_shift(shift)


def test_no_stored_band_shows_a_few_rows():
    for part in measured().spans.shift.evidence.parts:
        assert np.sum(part.held_out, axis=0).min() >= 25


def test_a_policy_tells_a_measured_shift_from_a_range():
    contract = measured(limit=0.3, owner="risk")
    declared = contract.with_shift(bc.LabelShift((0.1, 0.5)))
    asks_measured, asks_range = (
        bc.Gate(policy=bc.Policy(shift=shift))
        for shift in (bc.LabelShift(), bc.LabelShift((0.4, 0.4)))
    )
    assert [asks_measured.check(c).passed for c in (contract, declared)] == [True, False]
    assert [asks_range.check(c).passed for c in (contract, declared)] == [False, True]


def test_a_ledger_and_a_diff_take_it(tmp_path):
    first, second = measured(limit=0.3), measured(limit=0.3, deployment_scores=draw(5000, 0.2)[1])
    ledger = bc.Ledger(tmp_path / "ledger.jsonl")
    ledger.add(first)
    assert first.evaluate(ledger=ledger).passed
    ledger.alarm(first)
    ledger.add(second)
    assert not second.evaluate(ledger=ledger).passed
    assert "shift" in str(first.diff(second))


def test_later_scores_can_refute_the_measured_shares():
    contract = measured()
    assert not bc.refute_shift(contract, P, draw(5000, 0.4)[1], labels=Y).refuted
    assert bc.refute_shift(contract, P, draw(5000, 0.9)[1], labels=Y).refuted
    assert not bc.refute_shift(bc.LabelShift(), P, draw(5000, 0.9)[1], labels=Y).refuted


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shift": bc.ScoreMix(), "deployment_scores": draw(9000, 0.2)[1]},
        {"shift": bc.SubgroupMix(), "groups": G, "deployment_groups": G[:3000]},
    ],
)
def test_regret_against_the_best_threshold_is_carried(options):
    scores = {"deployment_scores": None} if "groups" in options else {}
    result = measured(comparator="best-threshold", **options, **scores).evaluate()
    assert (result.verdict, result.confidence >= 0.95) == ("certified", True)
    assert result.claims[0].unshifted_bound < result.bound <= result.claims[1].bound


def test_a_class_without_rows_leaves_the_worst_value_and_no_more():
    rows = {"shift": bc.LabelShift(), "deployment_scores": [0, 1]}
    claims = [bc.Claim("risk"), bc.Claim("precision")]
    result = bc.certify_predictions([0] * 50, [0] * 50, claims=claims, **rows).evaluate()
    assert [each.bound for each in result.claims] == [1, 0]


def test_shares_of_delta_that_do_not_come_out_even_still_give_the_confidence_asked_for():
    scores, deployed, chances = np.random.default_rng(0).random((3, 300))
    names = ("risk", "recall", "precision", "specificity", "f1", "flagged", "accuracy")
    options = {"shift": bc.LabelShift(), "deployment_scores": deployed}
    claims = list(map(bc.Claim, names))
    contract = bc.certify_predictions(chances < scores, scores, claims=claims, **options)
    assert contract.evaluate().confidence == 0.95


def test_a_regression_cannot_measure_a_shift_on_its_own_predictions():
    guesses, new = np.random.default_rng(0).uniform(40, 50, (2, 500))
    options = {"target": bc.AbsoluteError(low=0, high=100), "shift": bc.ScoreMix()}
    with pytest.raises(bc.InputError, match="held-out rows' own"):
        bc.certify_predictions(guesses + 1, guesses, deployment_scores=guesses[::-1], **options)
    # New rows may well fill the same bin equally.
    contract = bc.certify_predictions(guesses + 1, guesses, deployment_scores=new, **options)
    assert contract.evaluate().verdict == "certified"
