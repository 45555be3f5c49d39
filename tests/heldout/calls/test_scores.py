import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import bridgecontract as bc

RIGHT = [True] * 860 + [False] * 140


def certified(scores=RIGHT, **keywords):
    return bc.certify_scores(scores, **{"shift": bc.NoShift(), **keywords})


def test_right_and_wrong_give_the_exact_lower_bound():
    result = certified(at_least=0.8).evaluate()
    exact = stats.beta.ppf(0.05, 860, 141)
    assert exact - 1e-6 < result.bound <= exact
    assert result.passed
    assert result.claims[0].estimate == pytest.approx(0.86)
    assert certified(at_least=0.9).evaluate().claims[0].status == "refuted"
    assert certified().evaluate().bound == result.bound


@pytest.mark.parametrize(
    "shift",
    [
        bc.NoShift(),
        bc.TotalVariation(0.02),
        bc.LikelihoodRatio(1.5),
        bc.KL(0.01),
        bc.SubgroupMix({"a": (0.2, 0.6), "b": (0.4, 0.8)}),
    ],
)
@pytest.mark.parametrize("clustered", [False, True])
def test_a_score_is_bounded_as_its_shortfall_is(shift, clustered):
    random = np.random.default_rng(0)
    new, old = random.integers(2, 6, (2, 600))
    rows = {"groups": np.repeat(["a", "b"], 300), "shift": shift}
    rows["clusters"] = np.arange(600) // 2 if clustered else None
    scored = bc.certify_scores(new, comparator=old, target=bc.Score(low=1, high=5), **rows)
    lost = bc.certify_losses(
        5 - new, comparator=5 - old, target=bc.BoundedLoss(low=0, high=4), **rows
    )
    for ours, theirs in zip(scored.evaluate().claims, lost.evaluate().claims, strict=True):
        assert ours.bound == pytest.approx(-theirs.bound, abs=0.02)


def test_reports_speak_of_a_score():
    text = str(certified(comparator=RIGHT[::-1], at_least=-0.05).evaluate())
    assert "mean score minus that of incumbent" in text
    assert "the mean score was 0.86, and the comparator's 0.86" in text
    assert "loss" not in text.replace("loss-to-decision", "").lower()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: certified(limit=0.9), "at_least="),
        (lambda: certified(at_least=0), "No model can break"),
        (lambda: certified([0.5, 3.0]), "outside the declared range"),
        (lambda: certified([0.5, None]), "not a finite number"),
        (lambda: certified(target=bc.BoundedLoss(low=0, high=1)), "take a Score"),
        (lambda: certified(claims=[bc.Claim("risk", at_most=0.9)]), 'claim "score"'),
        (lambda: certified(pd.Series(RIGHT, name="is_wrong")), "certify_losses"),
        (lambda: bc.certify_losses(pd.Series(RIGHT, name="correct")), "certify_scores"),
        (lambda: bc.certify_losses(RIGHT, target=bc.Score()), "certify_scores"),
        (lambda: bc.certify_losses(RIGHT, at_least=0.8), "does not apply"),
        (lambda: bc.certify_losses(RIGHT, claims=[bc.Claim("score")]), "certify_scores"),
        (
            lambda: bc.certify_predictions(
                [0, 1], [[0, 1], [1, 2]], target=bc.Intervals(), claims=[bc.Claim("score")]
            ),
            "certify_scores",
        ),
        (lambda: bc.certify_candidates([RIGHT, RIGHT[::-1]], target=bc.Score()), "needs a loss"),
        (lambda: bc.certify_table(pd.DataFrame({"x": RIGHT}), loss="x", at_least=0.5), "metric="),
        (lambda: bc.certify_table(pd.DataFrame({"x": RIGHT}), metric="x", limit=0.9), "at_least="),
        (lambda: bc.certify_table(pd.DataFrame({"x": RIGHT}), metric="x", loss="x"), "one column"),
    ],
)
def test_a_slip_of_direction_is_refused(call, message):
    with pytest.raises(bc.InputError, match=message):
        call()


def test_a_name_declares_what_a_column_is():
    assert certified(pd.Series(RIGHT, name="error_free")).evaluate().bound > 0.8
    named = bc.Score(name="errors caught")
    assert certified(pd.Series(RIGHT, name="errors"), target=named).evaluate().bound > 0.8


def test_a_policy_pins_the_scale_and_may_pin_the_name():
    def passes(target=None, scale=None):
        table = pd.DataFrame({"exact_match": RIGHT})
        release = {"shift": bc.NoShift(), "owner": "evals"}
        contract = bc.certify_table(table, metric="exact_match", target=scale, **release)
        policy = bc.Policy(claims=[bc.Claim("score", at_least=0.8)], target=target)
        return bc.Gate(policy=policy).check(contract).passed

    assert passes()
    assert passes(bc.Score(name="exact_match"))
    assert not passes(bc.Score(name="f1"))
    assert not passes(scale=bc.Score(high=100))
    assert passes(bc.Score(high=100), scale=bc.Score(high=100))


def test_the_monitor_is_alarmed_by_low_scores_only():
    monitor = bc.Monitor(certified(at_least=0.8))
    assert not monitor.update(np.ones(500))
    assert monitor.update([1, 0] * 500)


def log(path, scores):
    lines = (
        {"doc_id": k, "doc": {}, "filter": kind, "metrics": ["exact_match"], "exact_match": score}
        | {"doc_hash": str(k), "resps": [["a"]], "filtered_resps": ["a"], "target": "a"}
        for kind in ("strict", "loose")
        for k, score in enumerate(scores)
    )
    path.write_text("\n".join(map(json.dumps, lines)))
    return str(path)


def test_two_logs_are_compared_in_one_command(tmp_path):
    from bridgecontract.cli import app

    new = log(tmp_path / "new.jsonl", [None] + [1] * 899 + [0] * 100)
    old = log(tmp_path / "old.jsonl", [1] * 899 + [None] + [0] * 100)
    options = "--metric exact_match --where filter=strict --id doc_id --at-least -0.01 --shift none"
    words = ["certify", new, "--baseline", old, "-o", str(tmp_path / "c.json"), *options.split()]
    assert "mean exact_match minus that of incumbent" in CliRunner().invoke(app, words).output
    result = bc.load(tmp_path / "c.json").evaluate()
    # An answer with no score counts against the new model in either run.
    assert result.passed
    assert result.claims[0].estimate == pytest.approx(-0.001)
