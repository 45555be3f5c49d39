import numpy as np
import pytest

import bridgecontract as bc
from bridgecontract.records.evidence.held_out import FIXED_SIZE

_random = np.random.default_rng(0)
N = 3000
LABELS = 1 * (_random.random(N) < 0.3)
SCORES, OLD = (np.clip(0.3 + 0.4 * LABELS + _random.normal(0, 0.2, N), 0, 1) for _ in range(2))
GROUPS = _random.choice(["a", "b"], N)
LOSSES = _random.beta(1, 6, N)
GROUPED = {"groups": {"site": GROUPS}, "group_names": ["a", "b"]}


def slacks(contract):
    return np.array([abs(each.bound - each.estimate) for each in contract.evaluate().claims])


@pytest.mark.parametrize(
    "shift",
    [
        bc.NoShift(),
        bc.TotalVariation(0.02),
        bc.LikelihoodRatio(1.05),
        bc.ChiSquare(0.02),
        bc.KL(0.01),
        bc.LabelShift((0.2, 0.4)),
        bc.SubgroupMix({"a": (0.3, 0.7), "b": (0.3, 0.7)}),
    ],
)
def test_every_shift_is_carried_and_no_bound_is_the_fixed_one(shift):
    claims = [
        *map(bc.Claim, ["risk", "recall", "precision", "f1"]),
        bc.Claim("risk", average_across="site"),
        bc.Claim("recall", gap_across="site"),
    ]
    keywords = {"comparator": OLD, "limit": 0.5, "claims": claims, "shift": shift, **GROUPED}
    growing = bc.certify_predictions(LABELS, SCORES, stopping="anytime", **keywords)
    ratios = slacks(growing) / slacks(bc.certify_predictions(LABELS, SCORES, **keywords))
    assert growing.evaluate().verdict == "certified"
    assert ratios.min() > 1.02
    assert ratios.max() < 3


@pytest.mark.parametrize(
    "rows",
    [
        {},
        {"clusters": np.arange(N) // 3 + 1},
        {"sample_weight": _random.uniform(0.5, 3, N), "max_weight": 3},
    ],
)
def test_rounded_values_cost_no_more_than_whole_ones(rows):
    for certify in (bc.certify_losses, bc.certify_scores):
        ratio = slacks(certify(LOSSES, stopping="anytime", **rows)) / slacks(
            certify(LOSSES, **rows)
        )
        assert 1.5 < ratio[0] < 2


def test_it_says_where_it_stops():
    weighted = {"clusters": np.arange(N) // 3 + 1, "weight_by": "row", "max_cluster_rows": 3}
    result = bc.certify_losses(LOSSES, stopping="anytime", shift=bc.KL(0.1), **weighted).evaluate()
    assert result.verdict == "reference-bounded"
    assert result.gaps[0].code == "shift-not-carried"


def test_the_fixed_size_is_no_longer_assumed_and_advice_points_here():
    fixed, growing = (
        bc.certify_losses(LOSSES, limit=LOSSES.mean() + 0.001, stopping=stopping).evaluate()
        for stopping in ("fixed", "anytime")
    )
    assert FIXED_SIZE in {each.text for each in fixed.assumptions}
    assert FIXED_SIZE not in {each.text for each in growing.assumptions}
    assert 'stopping="anytime"' in fixed.gaps[-1].next_step
    assert "Forecast" in growing.gaps[-1].next_step
    assert "stopping" not in growing.gaps[-1].next_step


@pytest.mark.parametrize("known_by", ["holdout_name", "ids"])
@pytest.mark.parametrize(("stopping", "uses"), [("anytime", 1), ("fixed", 3)])
def test_a_ledger_counts_a_growing_set_once(tmp_path, known_by, stopping, uses):
    ledger = bc.Ledger(tmp_path / "ledger.jsonl")
    for n in (1000, 1500, 2000):
        rows = {known_by: "q4" if known_by == "holdout_name" else np.arange(n)}
        release = {"version": "7", "shift": bc.NoShift(), "owner": "evals", "limit": 0.2}
        contract = bc.certify_losses(LOSSES[:n], stopping=stopping, **release, **rows)
        ledger.add(contract)
    assert {each.uses for each in ledger.budgets()} == {uses}
    assert bc.Gate(policy=bc.Policy()).check(contract).passed


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"groups": GROUPS}, "group_names="),
        ({"groups": GROUPS, "group_names": ["a"]}, "group_names="),
        (
            {"groups": {"site": GROUPS}, "claims": [bc.Claim("risk", average_across="site")]},
            "group_names=",
        ),
        ({"claims": [bc.Claim("auc")]}, "AUC has no anytime bound"),
        (
            {"shift": bc.LabelShift(), "deployment_scores": SCORES[:999] * 0.99},
            "cannot be measured",
        ),
        ({"method": "kl"}, "method= has no anytime bound"),
    ],
)
def test_what_needs_a_fixed_sample_is_refused(keywords, message):
    with pytest.raises(bc.InputError, match=message):
        bc.certify_predictions(LABELS, SCORES, stopping="anytime", **keywords)


def test_rows_that_choose_the_model_are_refused():
    with pytest.raises(bc.InputError, match="one frozen model"):
        bc.certify_candidates([SCORES, OLD], holdout=(SCORES, LABELS), stopping="anytime")


def test_a_file_whose_groups_came_from_the_rows_is_withdrawn():
    contract = bc.certify_losses(LOSSES, stopping="anytime", **GROUPED)
    text = contract.to_json().replace('"group_claims"', '"groups_from_rows": true, "group_claims"')
    assert contract.evaluate().verdict == "reference-bounded"
    assert bc.Contract.from_json(text).evaluate().verdict == "open"
