"""Ordinary slips that would end in a pass, each beside the honest use that it resembles."""

import numpy as np
import pytest

import bridgecontract as bc
from bridgecontract import Claim
from bridgecontract.base.files import file_digest
from bridgecontract.records.setup import Setup
from tests.test_combinations import EARLIER, LIVE, ROWS, FirstColumn

RIGHT = 1.0 * ((ROWS.p >= 0.5) == ROWS.y)


def certified(*claims, **keywords):
    keywords = {"shift": bc.NoShift(), "claims": claims or None} | keywords
    return bc.certify_predictions(ROWS.y, ROWS.p, **keywords)


@pytest.mark.parametrize(
    ("backward", "other_end"),
    [
        (Claim("auc", at_most=0.99), {"at_least": 0.6}),
        (Claim("recall", at_most=0.99), {"at_least": 0.3}),
        (Claim("risk", at_least=0.01), {"at_most": 0.5}),
        (Claim("risk", comparator="incumbent", at_least=-0.3), {"at_most": 0.2}),
    ],
)
def test_a_limit_on_the_wrong_side_passes_only_as_one_end_of_a_range(backward, other_end):
    rival = {"comparator": ROWS.old} if backward.comparator else {}
    alone = certified(backward, **rival)
    result = alone.evaluate()
    assert result.claims[0].status == "met"
    assert not result.passed
    assert not bc.Gate(require="open").check(alone).passed
    assert result.gaps[0].code == "limit-backward"
    assert "is on the wrong side" in " ".join(str(result).split())
    usual = Claim.about(backward.topic, **other_end)
    assert certified(backward, usual, **rival).evaluate().passed


def test_a_range_needs_both_ends_on_the_same_groups():
    claims = Claim("recall", at_least=0.3), Claim("recall", group="old", at_most=0.99)
    assert not certified(*claims, groups=ROWS.age).evaluate().passed


def test_the_share_flagged_may_be_limited_from_either_side():
    assert certified(Claim("flagged", at_least=0.1)).evaluate().passed
    assert certified(Claim("not-flagged", at_most=0.9)).evaluate().passed


def test_a_limit_on_a_score_is_on_the_scale_of_the_scores():
    percent = {"target": bc.Score(high=100), "shift": bc.NoShift()}
    with pytest.raises(bc.InputError, match=r"looks like a share\. Write 80,"):
        bc.certify_scores(100 * RIGHT, at_least=0.8, **percent)
    with pytest.raises(bc.InputError, match="no score is above 1"):
        bc.certify_scores(RIGHT, at_least=80)
    assert bc.certify_scores(100 * RIGHT, at_least=50, **percent).evaluate().passed
    assert bc.certify_scores(100 * RIGHT, comparator=50 * RIGHT, at_least=0.5, **percent)


def test_a_comparator_that_no_claim_uses_is_refused():
    with pytest.raises(bc.InputError, match="name 'incumbent' as the claim's"):
        certified(Claim("auc", at_least=0.01), comparator=ROWS.old)
    assert certified(Claim("auc", at_least=0.6), comparator=ROWS.old, limit=0.1).evaluate().passed


def test_the_rows_on_which_two_models_disagree_are_not_the_whole():
    rows = ROWS.iloc[bc.rows_to_label(ROWS.p, ROWS.old)]
    with pytest.raises(bc.InputError, match="disagree on every row"):
        bc.certify_predictions(rows.y, rows.p, comparator=rows.old)


def test_a_threshold_is_not_chosen_for_a_limit_on_the_wrong_side():
    with pytest.raises(bc.InputError, match="Give at_least instead"):
        bc.select_threshold(ROWS.y, ROWS.p, claims=[Claim("recall", at_most=0.8)])


def test_ids_are_not_groups():
    with pytest.raises(bc.InputError, match="pass it as ids="):
        certified(groups=ROWS.id)


def test_the_held_out_inputs_are_not_deployment():
    asked = {"holdout": (ROWS[["p"]], ROWS.y), "shift": bc.LabelShift()}
    with pytest.raises(bc.InputError, match="held-out rows' own"):
        bc.certify(FirstColumn(), deployment_inputs=ROWS[["p"]], **asked)
    with pytest.raises(bc.InputError, match="as deployment_inputs="):
        bc.certify(FirstColumn(), deployment_scores=LIVE.p, **asked)
    assert bc.certify(FirstColumn(), deployment_inputs=LIVE[["p"]], **asked)


def test_chances_of_being_sampled_are_not_weights():
    with pytest.raises(bc.InputError, match="Pass one over each chance"):
        certified(sample_weight=1 / ROWS.w, max_weight=1)
    with pytest.raises(bc.InputError, match="Did you mean sample_weight="):
        certified(weights=ROWS.w)


def test_the_held_out_groups_are_not_deployment():
    asked = {"groups": ROWS.age, "shift": bc.SubgroupMix()}
    with pytest.raises(bc.InputError, match="look like the same rows"):
        certified(deployment_groups=ROWS.age, **asked)
    assert certified(deployment_groups=LIVE.age, **asked)


@pytest.mark.parametrize(
    "twice", [{"comparator": "p"}, {"challenger": "P"}, {"repeat_labels": "y"}]
)
def test_one_column_cannot_play_two_parts(twice):
    with pytest.raises(bc.InputError, match="one column is named as both"):
        bc.certify_table(ROWS, label="y", score="p", **twice)


def against(baseline):
    return bc.certify_table(ROWS, label="y", score="p", ids="id", baseline=baseline)


def test_a_baseline_whose_ids_mean_other_rows_is_refused():
    old = ROWS.assign(p=ROWS.old)
    with pytest.raises(bc.InputError, match="does not mean the same row in both runs"):
        against(old.assign(id=old.id.to_numpy()[::-1]))
    corrected = old.assign(y=old.y.where(old.id > 9, 1 - old.y))
    honest = [corrected, old.drop(columns="y"), old.astype({"y": bool}), old.astype({"y": float})]
    assert {against(each).evaluate().bound for each in honest} == {against(old).evaluate().bound}


def test_the_baseline_is_recorded_by_its_digest(tmp_path):
    ROWS.assign(p=ROWS.old).to_csv(path := tmp_path / "old.csv", index=False)
    assert against(path).comparator_digest == file_digest(path)


def test_a_copy_of_the_run_is_not_its_baseline(tmp_path):
    for name in ("new.csv", "old.csv"):
        ROWS.to_csv(tmp_path / name, index=False)
    with pytest.raises(bc.InputError, match="the same bytes"):
        bc.certify_table(tmp_path / "new.csv", loss="p", ids="id", baseline=tmp_path / "old.csv")


def test_a_judge_that_was_corrected_to_the_gold_scores_gains_nothing():
    random = np.random.default_rng(0)
    right, is_labeled = random.random(4000) < 0.85, random.random(4000) < 0.1
    lenient = right | (random.random(4000) < 0.25)
    gold = np.where(is_labeled, right, np.nan)
    copied = bc.certify_scores(gold, judge=np.where(is_labeled, right, lenient)).evaluate()
    alone = bc.certify_scores(right[is_labeled]).evaluate().bound
    assert copied.bound <= alone + 1e-9 < 0.85
    assert "as a copy would" in " ".join(str(copied).split())
    assert "copy" not in str(bc.certify_scores(gold, judge=lenient).evaluate())


def test_renewing_on_the_same_rows_makes_them_no_newer():
    old = certified(limit=0.4, issued="2020-01-01")
    assert not bc.renew(old, ROWS.y, ROWS.p).evaluate().passed
    assert bc.renew(old, EARLIER.y, EARLIER.p).evaluate().passed
    assert bc.renew(old, ROWS.y, ROWS.p, limit=0.3).issued == old.issued


def test_a_policy_is_not_met_by_a_neighbouring_claim():
    made = [
        Claim("auc", comparator="incumbent"),
        Claim("recall", label="1"),
        Claim("recall", gap_across="sex"),
        Claim("risk", target=bc.Brier()),
    ]
    neighbours = [
        made[0].replace(comparator="champion", at_least=-0.5),
        made[1].replace(label="0", at_least=0.1),
        made[2].replace(gap_across="age", at_most=0.9),
        made[3].replace(target=bc.LogLoss(clip=0.01), at_most=2),
    ]
    contract = certified(*made, comparator=ROWS.old, groups=ROWS[["age", "sex"]], owner="risk")
    for claim in neighbours:
        policy = bc.Policy(format="bridgecontract-policy/1", claims=[claim])
        (unmet,) = [r for r in bc.Gate(policy=policy).check(contract).requirements if not r.met]
        assert "no such claim (it has: " in unmet.detail


def test_a_loss_keeps_its_name_in_a_set_up_file():
    for target in (
        {"kind": "bounded-loss", "low": 0, "high": 1, "name": "loss in EUR"},
        "bounded-loss:low=0,high=1,name=loss in EUR",
    ):
        setup = Setup.from_data({"format": "bridgecontract-setup/1", "target": target})
        assert setup.target.description == "mean loss in EUR"


def test_a_claim_across_groups_is_drawn_by_group():
    result = certified(Claim("recall", gap_across="age"), groups=ROWS.age).evaluate()
    positives = ROWS[ROWS.y == 1]
    recalls = (positives.p >= 0.5).groupby(positives.age).mean()
    assert dict(result.error_ledger[0].by_group) == pytest.approx(recalls.to_dict())
    assert "The recall, by age" in result.report("html")


def test_a_diff_says_once_what_all_measurements_share():
    claims = Claim("auc"), Claim("recall"), Claim("f1")
    text = str(certified(*claims, owner="a").diff(certified(*claims, owner="b")))
    assert text.count("measurements[") == 1
    assert '.owner: "a" -> "b" (and in 2 more)' in text


def test_a_monitor_lists_the_claims_that_it_can_watch():
    with pytest.raises(bc.InputError, match=r"the AUC\..*This contract has 1 \(recall\)"):
        bc.Monitor(certified(Claim("auc"), Claim("recall")))
