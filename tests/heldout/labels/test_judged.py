import json

import numpy as np
import pandas as pd
import pytest

import bridgecontract as bc

_random = np.random.default_rng(0)
N, LABELS = 8000, 500
TRUTH = 1.0 * (_random.random(N) < 0.75)
OLD_TRUTH = np.where(_random.random(N) < 0.5, _random.random(N) < 0.65, TRUTH)
JUDGE, OLD_JUDGE = (
    1.0 * (_random.random(N) < np.where(each, 0.99, 0.1)) for each in (TRUTH, OLD_TRUTH)
)
GOLD, OLD_GOLD = (np.where(np.arange(N) < LABELS, each, np.nan) for each in (TRUTH, OLD_TRUTH))
GROUPS = _random.choice(["a", "b"], N)
PAIRED = {"comparator": OLD_GOLD, "comparator_judge": OLD_JUDGE}


def judged(gold=GOLD, **keywords):
    return bc.certify_scores(gold, **{"judge": JUDGE, "shift": bc.NoShift(), **keywords})


def slack(contract):
    claim = contract.evaluate().claims[0]
    return claim.estimate - claim.bound


def test_a_good_judge_cuts_the_slack_and_is_described():
    contract = judged(at_least=0.7)
    ratio = slack(bc.certify_scores(GOLD[:LABELS])) / slack(contract)
    figures = contract.measurements[0].evidence.judge
    assert ratio > 1.4
    assert figures.worth == pytest.approx(LABELS * ratio**2, rel=0.15)
    assert figures.bias == pytest.approx((JUDGE - TRUTH)[:LABELS].mean(), abs=1e-3)
    for form in ("text", "markdown", "html"):
        assert f"worth about {figures.worth:,} gold" in contract.evaluate().report(form)
    assert bc.Contract.from_json(contract.to_json()).evaluate().passed


def test_a_paired_difference_gains_too():
    alone = bc.certify_scores(GOLD[:LABELS], comparator=OLD_GOLD[:LABELS])
    assert slack(judged(**PAIRED)) < 0.8 * slack(alone)
    assert 0 < judged(**PAIRED).evaluate().bound < 0.05


def test_a_judge_that_passes_everything_proves_just_what_the_gold_does():
    alone = bc.certify_scores(GOLD[:LABELS]).evaluate().bound
    assert judged(judge=np.ones(N)).evaluate().bound == pytest.approx(alone, abs=1e-9)


@pytest.mark.parametrize("shift", [bc.NoShift(), bc.SubgroupMix({"a": 0.5, "b": 0.5})])
def test_the_worst_draw_counts_where_a_table_could_recur(shift):
    rows, claims = np.arange(800), [bc.Claim("score"), bc.Claim("score", average_across="task")]
    gold = np.where(rows < 80, rows % 10 != 1, np.nan)
    groups = {"task": np.where(rows % 2, "a", "b")}
    contract = judged(gold, judge=1.0 * (rows % 10 == 1), groups=groups, claims=claims, shift=shift)

    def bounds(kept):
        data = json.loads(contract.to_json())
        for measurement in data["measurements"]:
            for part in measurement["evidence"]["parts"]:
                part["draws"] = part["draws"][kept]
        return [each.bound for each in bc.Contract.from_json(json.dumps(data)).evaluate().claims]

    whole, *alone = map(bounds, (slice(None), slice(1), slice(-1, None)))
    assert all(whole <= np.min(alone, axis=0))
    assert all(whole < np.max(alone, axis=0))


def test_every_source_and_order_gives_one_bound(tmp_path):
    frame = pd.DataFrame({"gold": GOLD, "judge": JUDGE, "id": np.arange(N)})
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "new.csv", index=False)
    frame.assign(gold=OLD_GOLD, judge=OLD_JUDGE).to_csv(tmp_path / "old.csv", index=False)
    columns = {"metric": "gold", "judge": "judge"}
    counted = frame.groupby(["gold", "judge"], dropna=False).size().reset_index()
    same = [
        judged([None if each != each else each for each in GOLD]),
        judged(pd.Series(GOLD).astype("boolean")),
        bc.certify_table(tmp_path / "new.csv", **columns),
        bc.certify_table(counted.rename(columns={0: "n"}), counts="n", **columns),
    ]
    assert {each.evaluate().bound for each in same} == {judged().evaluate().bound}
    runs = bc.certify_table(
        tmp_path / "new.csv", baseline=tmp_path / "old.csv", ids="id", **columns
    )
    assert runs.evaluate().bound == judged(**PAIRED).evaluate().bound


@pytest.mark.parametrize(
    ("chosen", "keywords"),
    [
        (JUDGE == 1, {}),
        (GROUPS == "a", {"groups": GROUPS}),
        (JUDGE != OLD_JUDGE, PAIRED),
        ((JUDGE == 1) | (OLD_JUDGE == 1) | (np.arange(N) % 10 == 0), PAIRED),
    ],
)
def test_labels_that_were_chosen_refute_the_assumption(chosen, keywords):
    if "comparator" in keywords:
        keywords = keywords | {"comparator": np.where(chosen, OLD_GOLD, np.nan)}
    result = judged(np.where(chosen, GOLD, np.nan), **keywords).evaluate()
    assert result.verdict == "open"
    (violated,) = (each.text for each in result.assumptions if each.status == "violated")
    assert "drawn at random" in violated


@pytest.mark.parametrize(
    "shift", [bc.TotalVariation(0.03), bc.KL(0.01), bc.SubgroupMix({"a": 0.1, "b": 0.9})]
)
def test_shifts_carry_every_claim_on_groups(shift):
    claims = [bc.Claim("score", average_across="task")]
    plain, shifted = (
        judged(groups={"task": GROUPS}, at_least=0.5, claims=claims, shift=each).evaluate()
        for each in (bc.NoShift(), shift)
    )
    assert shifted.passed
    for before, after in zip(plain.claims, shifted.claims, strict=True):
        assert after.bound < before.bound - 0.02 or isinstance(shift, bc.SubgroupMix)


def test_total_variation_costs_exactly_its_radius():
    shifted = judged(shift=bc.TotalVariation(0.03)).evaluate().bound
    assert shifted == pytest.approx(judged().evaluate().bound - 0.03)


def test_copies_of_a_cluster_add_nothing():
    tripled = {"judge": JUDGE.repeat(3), "clusters": np.arange(N).repeat(3) + 1}
    assert judged(GOLD.repeat(3), **tripled).evaluate().bound == judged().evaluate().bound


def test_a_group_with_few_gold_scores_has_no_bound():
    groups = np.where(np.arange(N) % 400 == 0, "rare", "usual")
    claim = judged(groups=groups, claims=[bc.Claim("score", group="rare")]).evaluate().claims[0]
    assert (claim.bound, claim.vacuous) == (0, True)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"gold": np.nan_to_num(GOLD)}, "every row has a gold score"),
        ({"gold": JUDGE, "judge": GOLD}, "judge at row 500"),
        ({"gold": np.full(N, np.nan)}, "at least 5 gold"),
        ({"gold": ["pass", *GOLD[1:]]}, "row 0: 'pass'"),
        ({"judge": 1 + 4 * JUDGE}, "Rescale"),
        ({"comparator": OLD_GOLD}, "comparator_judge="),
        ({"comparator_judge": OLD_JUDGE}, "comparator_judge="),
        (PAIRED | {"comparator": OLD_TRUTH}, "both or neither"),
        ({"clusters": np.arange(N) % 1000 + 1}, "whole clusters"),
        ({"sample_weight": np.ones(N), "max_weight": 2}, "sample_weight="),
        ({"stopping": "anytime"}, "no anytime bound"),
    ],
)
def test_what_it_cannot_bound_is_refused(keywords, message):
    with pytest.raises(bc.InputError, match=message):
        judged(**keywords)
