"""A whole table of claims: estimates against scikit-learn, and every way in and out."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import bridgecontract as bc
from benchmarks.audit.confusion import Rows
from bridgecontract import Claim
from bridgecontract.records.setup import Setup

TWO, FOUR = Rows.drawn(1500), Rows.drawn(1500, classes=4)
RATES = ["recall", "precision", "f1", "not-flagged", "false-discovery-rate"]
RATES += ["negative-predictive-value", "false-omission-rate"]
VIEWS = [
    {},
    {"comparator": "old"},
    {"group": "b", "attribute": "age"},
    {"worst_of": ["f", "m"], "attribute": "sex", "comparator": "old"},
    {"gap_across": "age"},
    {"ratio_across": "sex"},
    {"average_across": "age", "comparator": "old"},
]
SCORES = np.where(TWO.chosen, 0.6, 0.1) + np.random.default_rng(0).random(1500) * 0.3
FRAME = pd.DataFrame({"y": TWO.labels, "score": SCORES, "w": TWO.weights, **TWO.groups})
TABLE = [
    Claim("f1", at_least=0.3),
    Claim("risk", target=bc.Brier(), at_most=0.4),
    Claim("not-flagged", ratio_across="age", at_least=0.5),
    Claim("recall", gap_across="sex", at_most=0.5),
    Claim("recall", group="f", attribute="sex", at_least=0.3),
]


def table(claims=TABLE, **options):
    options = {"groups": TWO.groups, "shift": bc.NoShift(), "owner": "risk"} | options
    return bc.certify_predictions(TWO.labels, SCORES, claims=claims, **options)


def bounds(contract):
    return [each.bound for each in contract.evaluate().claims]


def assert_as_scikit_learn(rows, claims, weighted=False):
    for result in rows.certify(claims, weighted=weighted).evaluate().claims:
        value = rows.value(result.claim, rows.weights if weighted else None)
        assert result.estimate == pytest.approx(value, abs=1e-9), result.claim
        slack = (result.bound - value) * (1 if result.claim.side == "upper" else -1)
        assert 0 < slack < 0.7, result.claim


@pytest.mark.parametrize("view", VIEWS, ids=str)
@pytest.mark.parametrize(("rows", "label"), [(TWO, None), (FOUR, 1)], ids=["two", "four"])
def test_an_estimate_is_scikit_learns(rows, label, view):
    claims = [Claim(name, label=label, **view) for name in RATES]
    claims += [Claim("f-beta", beta=0.5, label=label, **view)]
    assert_as_scikit_learn(
        rows, claims + [Claim(m, **view) for m in ("accuracy", "balanced-accuracy")]
    )


@pytest.mark.parametrize("view", [{}, {"gap_across": "sex"}, {"average_across": "age"}], ids=str)
def test_a_weighted_estimate_is_scikit_learns(view):
    claims = [Claim(name, **view) for name in ("accuracy", "balanced-accuracy", *RATES)]
    claims += [Claim(name, comparator="old", **view) for name in ("balanced-accuracy", "f1")]
    assert_as_scikit_learn(TWO, [*claims, Claim("f-beta", beta=2, **view)], weighted=True)


@pytest.mark.parametrize("options", [{}, {"weight_by": "row", "max_cluster_rows": 3}], ids=str)
def test_copies_within_a_cluster_add_no_evidence(options):
    claims = [Claim("balanced-accuracy"), Claim("f-beta", beta=2, label=1, gap_across="sex")]
    claims += [Claim("precision", label=1, comparator="old")]
    copies, alone = np.repeat(np.arange(1500), 3), np.arange(1500)
    result = FOUR.certify(claims, copies, clusters=copies, **options).evaluate()
    assert [each.estimate for each in result.claims] == pytest.approx(list(map(FOUR.value, claims)))
    found = [each.bound for each in result.claims]
    assert found == pytest.approx(bounds(FOUR.certify(claims, clusters=alone)), abs=1e-6)


def test_top_k_breaks_ties_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    chances = rng.multinomial(8, [0.4, 0.3, 0.2, 0.1], 1500) / 8
    [result] = (
        bc.certify_predictions(FOUR.labels, chances, claims=[Claim("top-k", k=2)]).evaluate().claims
    )
    assert result.estimate == pytest.approx(metrics.top_k_accuracy_score(FOUR.labels, chances, k=2))
    assert result.estimate - 0.03 < result.bound < result.estimate


def test_a_claims_own_loss_is_bounded_as_if_it_were_the_contracts():
    own = table([Claim("risk", target=bc.Brier())], groups=None)
    assert bounds(own) == bounds(table([Claim("risk")], groups=None, target=bc.Brier()))


def test_each_attribute_is_counted_as_if_it_were_alone():
    claims = [Claim("auc", gap_across="sex"), Claim("recall", ratio_across="sex")]
    alone = bounds(table(claims, groups=TWO.groups["sex"]))
    assert bounds(table(claims)) == alone
    assert alone[0] < 0.5 < alone[1]


def test_every_claim_pays_for_its_share_of_the_confidence():
    claims = [Claim("recall", label=0), Claim("recall", label=1), Claim("recall", comparator="old")]
    claims += [Claim("recall", **{f"{kind}_across": "sex"}) for kind in ("ratio", "average")]
    result = table(claims, comparator=TWO.rival).evaluate()
    assert [each.delta for each in result.claims] == pytest.approx([0.01] * 5)
    assert result.confidence == pytest.approx(0.95)


def test_arrays_frames_files_and_the_command_agree(tmp_path, run):
    weights = {"sample_weight": TWO.weights, "max_weight": 6}
    expected = bounds(table(**weights))
    assert bounds(table(groups=FRAME[["sex", "age"]], **weights)) == expected
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    claims = ["f1>=0.3", "risk:target=brier<=0.4", "not-flagged:ratio-across=age>=0.5"]
    claims += ["recall:gap_across=sex<=0.5", "recall:group=f,attribute=sex>=0.3"]
    options = "--label y --score score --group sex --group age --sample-weight w --max-weight 6"
    claimed = [word for claim in claims for word in ("--claim", claim)]
    path = tmp_path / "contract.json"
    run("certify", tmp_path / "rows.csv", *options.split(), *claimed, "--shift", "none", "-o", path)
    assert bounds(bc.load(path)) == pytest.approx(expected, rel=1e-9)


def test_a_model_takes_attributes_and_weights():
    rng = np.random.default_rng(1)
    inputs = TWO.labels[:, None] + rng.normal(size=(1500, 2))
    train = rng.normal(size=(200, 2)) + np.arange(200)[:, None] % 2, np.arange(200) % 2
    model = LogisticRegression().fit(*train)
    options = {"claims": TABLE, "groups": TWO.groups, "sample_weight": TWO.weights, "max_weight": 6}
    contract = bc.certify(model, holdout=(inputs, TWO.labels), train=train, **options)
    scored = bc.certify_predictions(TWO.labels, model.predict_proba(inputs)[:, 1], **options)
    assert bounds(contract) == pytest.approx(bounds(scored))
    assert contract.evaluate().partial is None


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("f-beta:beta=2,label=fraud>=0.5", Claim("f-beta", beta=2, label="fraud", at_least=0.5)),
        ("top-k: k=3", Claim("top-k", k=3)),
        ("risk:comparator=old<=0", Claim("regret", comparator="old", at_most=0)),
        ("recall:group=<=50K>=0.5", Claim("recall", group="<=50K", at_least=0.5)),
        ("f1:worst_of=a,b,attribute=age", Claim("f1", worst_of=["a", "b"], attribute="age")),
        (
            "risk:target=costs:false_positive=1,false_negative=5,gap_across=sex",
            Claim("risk", target=bc.Costs(false_positive=1, false_negative=5), gap_across="sex"),
        ),
    ],
)
def test_a_claim_in_short(text, claim):
    assert Setup.from_data({"format": "bridgecontract-setup/1", "claims": [text]}).claims == (
        claim,
    )


@pytest.mark.parametrize(
    ("claim", "passes"),
    [
        ("not-flagged:ratio_across=age>=0.5", True),
        ("risk:target=brier<=0.4", True),
        ("recall:group=f,attribute=sex>=0.3", True),
        ("not-flagged:ratio_across=age>=0.99", False),
        ("not-flagged:ratio_across=sex>=0.5", False),
        ("not-flagged:average_across=age>=0.1", False),
        ("recall:group=f,attribute=age>=0.3", False),
        ("f1:label=0>=0.3", False),
        ("risk<=0.4", False),
        ("recall<=0.5", False),
    ],
)
def test_a_policy_is_met_only_by_a_claim_on_the_same_thing(claim, passes, tmp_path, run):
    (tmp_path / "policy.toml").write_text(
        f'format = "bridgecontract-policy/1"\nclaims = ["{claim}"]'
    )
    table().save(tmp_path / "contract.json")
    done = run("check", tmp_path / "contract.json", "--policy", tmp_path / "policy.toml")
    assert done.status == (0 if passes else 1), done


def test_diff_tells_claims_on_one_metric_apart():
    old, new = (table([Claim("recall", gap_across=name)]) for name in ("sex", "age"))
    changes = old.diff(new).claims
    assert [(each.old is None, each.new is None) for each in changes] == [
        (False, True),
        (True, False),
    ]


@pytest.mark.parametrize("suffix", ["txt", "md", "html"])
def test_a_report_names_the_attribute_and_its_worst_group(suffix, tmp_path):
    table().evaluate().save_report(tmp_path / f"report.{suffix}")
    text = " ".join((tmp_path / f"report.{suffix}").read_text().lower().split())
    assert "recall, widest gap across sex" in text
    assert "the worst group is f" in text


def test_a_gap_that_is_plainly_too_wide_is_refuted():
    [result] = table([Claim("accuracy", gap_across="sex", at_most=0.02)]).evaluate().claims
    assert result.status == "refuted"
    assert 0.02 < result.opposite_bound < result.estimate


def test_a_gap_under_a_shift_covers_every_population():
    claims = [Claim("precision", gap_across="sex"), Claim("recall", gap_across="sex")]
    plain, shifted = (bounds(table(claims, shift=s)) for s in (bc.NoShift(), bc.LabelShift(0.1)))
    rates = np.array([0.9, 0.1])[TWO.labels] / np.bincount(TWO.labels)[TWO.labels]
    assert shifted[0] > TWO.value(claims[0], rates) > 0
    assert shifted[0] != plain[0]
    assert shifted[1] == plain[1]


def test_a_macro_average_takes_clusters():
    claims, repeated = [Claim("accuracy", average_across="age")], np.repeat(np.arange(1500), 3)
    clustered = TWO.certify(claims, repeated, clusters=repeated)
    assert bounds(clustered) == pytest.approx(bounds(TWO.certify(claims)), abs=2e-3)


def test_a_group_too_small_to_show_may_have_any_value():
    groups = np.where(np.arange(1500) < 2, "rare", TWO.groups["sex"])
    claims = [Claim("accuracy", **{f"{k}_across": "sex"}) for k in ("gap", "ratio", "average")]
    gap, ratio, average = table(claims, groups=groups).evaluate().claims
    assert gap.bound > 0.7
    assert gap.worst_group == "rare"
    assert ratio.bound == 0
    assert 0.4 < average.bound < 2 / 3 * metrics.accuracy_score(TWO.labels, TWO.chosen)


def test_the_total_does_not_give_away_a_small_weighted_group():
    groups = TWO.groups | {"age": np.where(np.arange(1500) < 2, "rare", TWO.groups["age"])}
    claims = [Claim("accuracy"), Claim("accuracy", gap_across="age")]
    contract = table(claims, groups=groups, sample_weight=TWO.weights, max_weight=6)
    whole, by_age = (each.evidence.strata for each in contract.measurements)
    assert whole[0].rows - sum(each.rows for each in by_age if each.group) >= 5
    claims = [Claim("balanced-accuracy", gap_across="age")]
    contract = table(claims, groups=groups, sample_weight=TWO.weights, max_weight=6)
    assert len(contract.measurements[0].evidence.withheld) == 2


@pytest.mark.parametrize(
    ("claim", "options", "verdict", "code"),
    [
        (Claim("f-beta", beta=2), {"shift": bc.KL(0.01)}, "reference-bounded", "shift-not-carried"),
        (Claim("auc"), {"clusters": np.arange(1500)}, "open", "plain-rows-needed"),
        (
            Claim("precision"),
            {"sample_weight": TWO.weights, "max_weight": 6, "shift": bc.TotalVariation(0.01)},
            "reference-bounded",
            "shift-not-carried",
        ),
        (Claim("f1", gap_across="sex"), {"groups": ["f"] * 1500}, "open", "group-not-measured"),
    ],
)
def test_a_claim_stops_at_what_can_be_proved(claim, options, verdict, code):
    result = table([claim], **options).evaluate()
    assert result.verdict == verdict
    assert code in [gap.code for gap in result.gaps]


def test_a_ball_moves_the_population_that_the_weights_describe():
    weights = {"sample_weight": TWO.weights, "max_weight": 6}
    [plain], [shifted] = (
        bounds(table([Claim("accuracy")], shift=shift, **weights))
        for shift in (bc.NoShift(), bc.TotalVariation(0.05))
    )
    assert shifted == pytest.approx(plain - 0.05)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"metric": "f-beta"}, "needs beta="),
        ({"metric": "f1", "beta": 2}, "beta= does not apply"),
        ({"metric": "accuracy", "label": 1}, "label= does not apply"),
        ({"metric": "recall", "target": bc.Brier()}, "target= does not apply"),
        ({"metric": "f1", "comparator": "bayes"}, "frozen model"),
        ({"metric": "f1", "gap_across": "age", "group": "a"}, "only one of"),
        ({"metric": "f1", "attribute": "age"}, "give group or worst_of"),
        ({"metric": "f1", "ratio_across": "age", "comparator": "old"}, "no ratio"),
        ({"metric": "risk", "ratio_across": "age", "at_most": 1.25}, "at most 1"),
        ({"metric": "accuracy", "at_least": 80}, "Write 5%"),
    ],
)
def test_a_claim_that_means_nothing_is_refused(fields, message):
    with pytest.raises(bc.InputError, match=message):
        Claim(**fields)


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        (Claim("recall", label="fraud"), {}, "needs a label among"),
        (Claim("top-k", k=1), {}, "one column of scores for each class"),
        (Claim("risk", target=bc.AbsoluteError(low=0, high=1)), {}, "same kind of output"),
        (Claim("f1", gap_across="race"), {}, "groups= holds"),
        (Claim("f1", gap_across="age"), {"groups": FRAME.sex}, "groups= holds"),
        (Claim("f1", gap_across="age"), {"groups": None}, "pass the group of each row"),
        (Claim("f1", group="f"), {}, "attribute="),
        (Claim("f1"), {"groups": TWO.groups | {"age": ["a"] * 1499 + [None]}}, r"groups\[age\]"),
        (Claim("f1"), {"sample_weight": TWO.weights}, "needs max_weight="),
        (Claim("f1"), {"sample_weight": TWO.weights, "max_weight": 5}, "up to max_weight=5"),
        (Claim("f1"), {"sample_weight": TWO.weights - 1, "max_weight": 6}, "above 0"),
        (Claim("f1"), {"counts": TWO.weights}, "pass sample_weight="),
    ],
)
def test_a_claim_that_does_not_fit_the_rows_is_refused(claim, options, message):
    with pytest.raises(bc.InputError, match=message):
        table([claim], **options)


def test_the_monitor_watches_only_a_mean():
    contract = table()
    assert bc.Monitor(contract, 1).state.value_range == (0, 1)
    for position in (2, 3):
        with pytest.raises(bc.InputError, match="cannot show"):
            bc.Monitor(contract, position)


@pytest.mark.parametrize("clusters", [None, np.arange(1500)], ids=["rows", "clusters"])
def test_a_small_group_that_another_attribute_gives_away_is_refused(clusters):
    sex, is_rare = TWO.groups["sex"], np.arange(1500) < 2
    claims = [Claim("accuracy", gap_across=name) for name in ("sex", "fine")]
    apart = np.where(is_rare, "rare", TWO.groups["age"])
    assert table(claims, groups={"sex": sex, "fine": apart}, clusters=clusters).measurements
    nested = {"sex": sex, "fine": np.char.add(sex, apart)}
    assert table(claims[1:], groups=nested, clusters=clusters).measurements
    with pytest.raises(bc.InputError, match=r"rare' of fine is too small"):
        table(claims, groups=nested, clusters=clusters)


def test_groups_that_first_appear_in_a_late_chunk_change_nothing(monkeypatch):
    claims = [*TABLE[2:], Claim("balanced-accuracy", average_across="age")]
    rows = FRAME.sort_values(["age", "sex"], ascending=False)
    options = {"groups": rows[["sex", "age"]], "claims": claims}
    whole = bounds(bc.certify_predictions(rows.y, rows.score, **options))
    monkeypatch.setattr("bridgecontract.heldout.readers.arrays.CHUNK_ROWS", 200)
    assert bounds(bc.certify_predictions(rows.y, rows.score, **options)) == whole


def test_a_whole_table_is_one_use_in_a_ledger(tmp_path):
    ledger = bc.Ledger(tmp_path / "ledger.jsonl")
    ledger.declare_budget("q3", uses=1)
    ledger.add(table(holdout_name="q3"))
    assert len(ledger.certified()) == 1
    ledger.add(table(holdout_name="q3", threshold=0.7, name="another"))
    assert len(ledger.certified()) == 1


def test_evidence_on_some_groups_proves_no_gap_across_all():
    contract = table([Claim("balanced-accuracy", worst_of=["b", "c"], attribute="age")])
    result = contract.replace(claims=[Claim("balanced-accuracy", gap_across="age")]).evaluate()
    assert result.verdict == "open"
    assert "group-not-measured" in [gap.code for gap in result.gaps]


def test_a_declared_group_belongs_to_one_attribute():
    claims = [Claim("accuracy", ratio_across=name) for name in ("sex", "age")]
    by_sex, by_age = bounds(table(claims, group_names=["age=over 90"]))
    assert by_sex == bounds(table(claims))[0]
    assert by_age == 0
    with pytest.raises(bc.InputError, match="sex=NAME"):
        table(claims, group_names=["over 90"])


def test_top_k_tells_apart_logits_whose_probabilities_are_all_zero():
    ours, theirs = (np.tile(row, (50, 1)) for row in ([3e3, 2e3, 1e3, 0], [3e3, 0, 1e3, 2e3]))
    claims = [Claim("top-k", k=2), Claim("top-k", k=2, comparator="incumbent")]
    options = {"scores_are": "logits", "classes": range(4), "claims": claims}
    result = bc.certify_predictions([3] * 49 + [0], ours, comparator=theirs, **options).evaluate()
    assert [each.estimate for each in result.claims] == pytest.approx([0.02, -0.98])
