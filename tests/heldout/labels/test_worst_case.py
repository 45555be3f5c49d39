"""Rows with no label. The oracle is the contract on every way to fill those labels in."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import bridgecontract as bc
from bridgecontract.metrics.catalog import METRICS
from bridgecontract.metrics.metric import Mean
from bridgecontract.records.evidence.statistics import ALL_CLASSES

WORST = {"missing_labels": "worst-case"}
ROWS = 120
_rng = np.random.default_rng(5)
Y = 1 * (_rng.random(ROWS) < 0.4)
NEW, OLD = (np.where(_rng.random(ROWS) < wrong, 1 - Y, Y) for wrong in (0.1, 0.25))
GROUPS = np.repeat(["a", "b"], ROWS // 2)
HIDDEN = [3, 4, 70, 71]
NEW[HIDDEN], OLD[HIDDEN] = [0, 1, 0, 1], [0, 0, 1, 1]
COSTS = bc.Costs(false_positive=1, false_negative=4)
VERSUS = {"comparator": "incumbent"}


def hiding(values, rows=HIDDEN, fill=np.nan):
    values = np.array(values, float)
    values[rows] = fill
    return values


def both_sides(metric, **details):
    """With limits that are missed, so that each has a bound from the other side too."""
    low = -0.99 if details.get("comparator") else 0.001
    return [bc.Claim(metric, at_most=low, **details), bc.Claim(metric, at_least=0.999, **details)]


def assert_encloses(partial, completions, *, tightly, rounding=1e-6):
    """No completion has a worse bound, a stronger refutation, or a figure outside the range."""
    for place, found in enumerate(partial.claims):
        sign = 1 if found.claim.side == "upper" else -1
        full = [each.claims[place] for each in completions]
        worst = max(sign * each.bound for each in full)
        assert sign * found.bound >= worst - rounding, found.claim
        assert not tightly or sign * found.bound <= worst + 2e-3, found.claim
        if found.opposite_bound is not None:
            others = [sign * c.opposite_bound for c in full if c.opposite_bound is not None]
            assert sign * found.opposite_bound <= min(others) + rounding, found.claim
        seen = [each.observed for each in full]
        if found.observed is not None or not found.claim.across:
            ends = found.observed_range or (found.observed, found.observed)
            assert ends == pytest.approx((min(seen), max(seen)), abs=2e-3), found.claim


def compare(*, tightly=True, **keywords):
    def evaluated(labels, **more):
        is_compared = any(each.comparator for each in keywords.get("claims", ()))
        old = OLD if is_compared or "claims" not in keywords else None
        return bc.certify_predictions(labels, NEW, comparator=old, **keywords | more).evaluate()

    fills = itertools.product((0, 1), repeat=len(HIDDEN))
    completions = [evaluated(hiding(Y, fill=fill)) for fill in fills]
    assert_encloses(evaluated(hiding(Y), **WORST), completions, tightly=tightly)
    return completions


EVERY_ROW = [*both_sides("risk"), *both_sides("regret", **VERSUS), *both_sides("precision")]
BY_LABEL = [*both_sides("recall"), *both_sides("recall", **VERSUS), *both_sides("f1")]


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"method": "kl"},
        {"clusters": np.arange(ROWS) // 3},
        {"sample_weight": 1 + np.arange(ROWS) % 2, "max_weight": 2},
    ],
    ids=["rows", "kl", "clusters", "weights"],
)
def test_each_bound_is_that_of_the_worst_completion(keywords):
    compare(claims=EVERY_ROW + BY_LABEL, target=COSTS, shift=bc.NoShift(), **keywords)


def test_unlabeled_rows_may_outnumber_the_clusters():
    hidden = np.arange(ROWS) % 4 == 0
    keywords = {"clusters": np.arange(ROWS) // 6, "limit": 0.9}
    contract = bc.certify_losses(hiding(NEW != Y, hidden), **keywords, **WORST)
    worst = bc.certify_losses(hiding(NEW != Y, hidden, fill=1), **keywords)
    bound = bc.Contract.from_json(contract.to_json()).evaluate().bound
    assert bound == pytest.approx(worst.evaluate().bound, abs=0.005)


def test_control_the_labeled_rows_alone_would_not_do():
    claims, kept = both_sides("recall"), np.delete(np.arange(ROWS), HIDDEN)
    dropped = bc.certify_predictions(Y[kept], NEW[kept], claims=claims).evaluate()
    with pytest.raises(AssertionError):
        assert_encloses(dropped, compare(claims=claims), tightly=False)


@pytest.mark.parametrize(
    "shift",
    [
        bc.TotalVariation(0.03),
        bc.LikelihoodRatio(1.5),
        bc.KL(0.01),
        bc.SubgroupMix({"a": (0.2, 0.6), "b": (0.4, 0.8)}),
    ],
    ids=lambda shift: shift.rule,
)
def test_shifts(shift):
    compare(claims=EVERY_ROW, shift=shift, groups=GROUPS)
    recall = bc.certify_predictions(
        hiding(Y), NEW, claims=both_sides("recall"), shift=shift, groups=GROUPS, **WORST
    ).evaluate()
    assert recall.verdict is bc.Verdict.REFERENCE_BOUNDED
    assert recall.gaps[0].code == "labels-needed"


def test_groups_each_take_their_own_worst_case():
    claims = [
        *both_sides("recall", worst_of=["a", "b"], **VERSUS),
        *both_sides("recall", group="b"),
        bc.Claim("recall", gap_across="g", at_most=0.001),
        bc.Claim("risk", gap_across="g", at_most=0.001),
        bc.Claim("accuracy", ratio_across="g", at_least=0.999),
    ]
    # The keyword bounds a gap by another method, whether or not any label is missing.
    compare(claims=claims, groups={"g": GROUPS}, shift=bc.NoShift(), tightly=False, **WORST)


@pytest.mark.parametrize("target", [bc.AbsoluteError, bc.SquaredError, bc.Pinball])
def test_regression(target):
    target = target(low=0, high=1, **({"quantile": 0.8} if target is bc.Pinball else {}))
    rng = np.random.default_rng(0)
    labels, new, old = rng.integers(0, 5, (3, 60)) / 4
    new[0], old[0] = 0.25, 0.75
    claims = [bc.Claim("risk", at_most=0.001), bc.Claim("risk", at_least=0.7)]
    claims += [
        bc.Claim("regret", at_most=-0.7, **VERSUS),
        bc.Claim("regret", at_least=0.7, **VERSUS),
    ]

    def evaluated(fill, **more):
        return bc.certify_predictions(
            hiding(labels, [0], fill), new, comparator=old, target=target, claims=claims, **more
        ).evaluate()

    completions = list(map(evaluated, np.linspace(0, 1, 9)))
    # A value that few rows share is stored rounded, which loosens some completions a little.
    assert_encloses(evaluated(np.nan, **WORST), completions, tightly=True, rounding=5e-4)


@pytest.mark.parametrize(
    ("call", "metric"), [(bc.certify_losses, "regret"), (bc.certify_scores, "score")]
)
def test_a_missing_loss_or_score_of_either_model(call, metric):
    def evaluated(ours, theirs, **more):
        new, old = hiding(NEW, [0], ours), hiding(OLD, [0, 1], theirs)
        return call(new, comparator=old, claims=both_sides(metric, **VERSUS), **more).evaluate()

    fills = itertools.product((0, 1), repeat=3)
    completions = [evaluated(first, rest) for first, *rest in fills]
    assert_encloses(evaluated(np.nan, np.nan, **WORST), completions, tightly=True)


def test_three_classes_with_none_for_a_missing_name():
    names = np.array(["cat", "dog", "fox"], object)
    labels, chances = names[np.arange(90) % 3], np.random.default_rng(1).dirichlet([1] * 3, 90)
    claims = [*both_sides("risk"), *both_sides("top-k", k=2), *both_sides("recall", label="dog")]

    def evaluated(fill, **more):
        given = [*fill, *labels[2:]]
        return bc.certify_predictions(given, chances, target=bc.Brier(), claims=claims, **more)

    completions = [evaluated(fill).evaluate() for fill in itertools.product(names, repeat=2)]
    assert_encloses(evaluated([None, " "], **WORST).evaluate(), completions, tightly=True)


def test_labels_where_two_models_disagree_give_the_bound_of_all_labels():
    needed = bc.rows_to_label(NEW, OLD)
    assert needed.tolist() == np.flatnonzero(NEW != OLD).tolist()
    labels = hiding(Y, np.flatnonzero(NEW == OLD))
    assert not len(bc.rows_to_label(NEW, OLD, labels=labels))
    keywords = {"comparator": OLD, "target": COSTS, "groups": GROUPS, "limit": 0}
    few = bc.certify_predictions(labels, NEW, **keywords, **WORST)
    every = bc.certify_predictions(Y, NEW, **keywords).evaluate()
    for ours, theirs in zip(few.evaluate().claims, every.claims, strict=True):
        assert (ours.bound, ours.estimate) == pytest.approx((theirs.bound, theirs.estimate))
    assert "constant" in str(every)
    assert "constant" not in str(few.evaluate()) + few.to_json()


def test_identical_models_need_no_label():
    blank, keywords = [None] * ROWS, {"comparator": NEW, **WORST}
    with pytest.raises(bc.InputError, match="list the classes"):
        bc.certify_predictions(blank, NEW, **keywords)
    result = bc.certify_predictions(blank, NEW, classes=[0, 1], **keywords).evaluate()
    assert result.bound == pytest.approx(1 - 0.05 ** (1 / ROWS), abs=1e-4)


@pytest.mark.parametrize(
    ("new", "old", "keywords", "expected"),
    [
        (["cat", "dog", "fox"], ["cat", "fox", "fox"], {}, [1]),
        (["cat", "cat"], ["cat", "cat"], {}, []),
        (
            ["cat", "dog", "?"],
            ["cat", "cat", "?"],
            {"target": bc.Abstaining(value="?"), "claims": [bc.Claim("regret", **VERSUS)]},
            [1],
        ),
        ([3.0, -2.0], [1.0, 2.0], {"threshold": 0}, [1]),
        ([0.2, 0.7], [0.6, 0.4], {"labels": ["bad", None], "positive": "bad"}, [1]),
        ([0, 4, 2], [0, 4, 7], {}, [2]),
        ([[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]], [[0.5, 0.4, 0.1], [0.2, 0.5, 0.3]], {}, [1]),
        ([0.1, 0.25, 0.9], [0.15, 0.1, 0.3], {"threshold": 0.2}, [1]),
        ([2.0, -1.5, 0.1], [3.0, -2.0, -0.1], {"scores_are": "logits"}, [2]),
        ([1.0, 2.0], [1.0, 2.5], {"target": bc.AbsoluteError(low=0, high=3)}, [1]),
        ([1, 0, 0], [0, 1, 0], {"labels": [1, None, None]}, [1]),
        ([1, 0], [1, 1], {"claims": [bc.Claim("recall", **VERSUS)]}, [0, 1]),
    ],
)
def test_rows_to_label(new, old, keywords, expected):
    assert bc.rows_to_label(new, old, **keywords).tolist() == expected


def test_only_the_best_case_refutes():
    def status(unlabeled):
        labels = hiding(np.ones(ROWS), slice(unlabeled))
        contract = bc.certify_predictions(labels, np.zeros(ROWS, int), limit=0.2, **WORST)
        return contract.evaluate().claims[0].status

    assert (status(100), status(20)) == ("undecided", "refuted")


def test_every_report_shows_a_range_and_no_single_figure():
    contract = bc.certify_predictions(
        hiding(Y), NEW, groups=GROUPS, limit=0.14, shift=bc.NoShift(), **WORST
    )
    result = bc.Contract.from_json(contract.to_json()).evaluate()
    known = np.delete(Y != NEW, HIDDEN).sum()
    assert result.claims[0].observed_range == pytest.approx((known / ROWS, (known + 4) / ROWS))
    assert all(c.estimate is c.observed is c.worst_group is None for c in result.claims)
    assert result.gaps[0].next_step == "Label the rows that have no label."
    for form in ("text", "markdown", "html", "junit"):
        assert "best constant" not in result.report(form)
    assert f"{known / ROWS:.4g} to {(known + 4) / ROWS:.4g}" in result.report("html")
    [claim, *_] = json.loads(result.report("json"))["claims"]
    assert (claim["estimate"], len(claim["observed_range"])) == (None, 2)


@pytest.mark.parametrize("name", [n for n, m in METRICS.items() if not isinstance(m, Mean)])
def test_a_metric_that_is_no_mean_is_refused(name):
    claim = bc.Claim(name, **({"beta": 2} if name == "f-beta" else {}))
    with pytest.raises(bc.InputError, match="needs a label on every row"):
        bc.certify_predictions(hiding(Y), NEW * 0.8, claims=[claim], **WORST)


def test_other_refusals_name_the_way_out():
    labels = hiding(Y)
    with pytest.raises(bc.InputError, match=r'labels at row 3: .*missing_labels="worst-case"'):
        bc.certify_predictions(labels, NEW)
    with pytest.raises(bc.InputError, match=r'losses at row 3: .*missing_labels="worst-case"'):
        bc.certify_losses(labels)
    with pytest.raises(bc.InputError, match="not a finite number"):
        bc.certify_losses([0, np.inf], **WORST)
    with pytest.raises(bc.InputError, match="scores at row 3"):
        bc.certify_predictions(Y, labels, **WORST)
    with pytest.raises(bc.InputError, match="Declare a LikelihoodRatio"):
        bc.certify_predictions(labels, NEW, shift=bc.LabelShift((0.3, 0.5)), **WORST)
    with pytest.raises(bc.InputError, match="needs a label on every row"):
        bc.certify_candidates([NEW, OLD], holdout=(None, labels), **WORST)
    with pytest.raises(bc.InputError, match="needs a label on every row"):
        bc.certify_candidates([NEW, OLD], target=bc.BoundedLoss(low=0, high=1), **WORST)


def test_a_fitted_model():
    inputs = Y[:, None] + np.random.default_rng(2).normal(0, 0.6, (ROWS, 1))
    train = (inputs[::-1] + 0.01, Y[::-1])
    model = GaussianNB().fit(*train)
    found = bc.certify(model, holdout=(inputs, hiding(Y)), train=train, **WORST).evaluate()
    given = bc.certify_predictions(hiding(Y), model.predict(inputs), **WORST).evaluate()
    assert found.bound == given.bound
    with pytest.raises(bc.InputError, match="missing_labels="):
        bc.certify(model, holdout=(inputs, hiding(Y)), comparator="bayes", **WORST)


@pytest.mark.parametrize("suffix", ["csv", "na.csv", "jsonl", "parquet", "frame"])
def test_tables(suffix, tmp_path):
    table = frame = pd.DataFrame({"y": pd.array(hiding(Y), "Int64"), "new": NEW})
    if suffix != "frame":
        table = tmp_path / f"rows.{suffix}"
    if suffix.endswith("csv"):
        frame.to_csv(table, index=False, na_rep="NA" * (suffix != "csv"))
    elif suffix == "jsonl":
        frame.to_json(table, orient="records", lines=True)
    elif suffix == "parquet":
        frame.to_parquet(table)
    expected = bc.certify_predictions(hiding(Y), NEW, **WORST).evaluate().bound
    assert bc.certify_table(table, label="y", score="new", **WORST).evaluate().bound == expected
    with pytest.raises(bc.InputError, match="missing_labels="):
        bc.certify_table(table, label="y", score="new")


@pytest.mark.parametrize("text", ["new\n0\n\n0\n\n", "new,old\n0,0\n,\n0,0\n,\n"])
def test_a_row_with_nothing_in_it_is_not_skipped(text, tmp_path):
    (path := tmp_path / "losses.csv").write_text(text)
    evidence = bc.certify_table(path, loss="new", **WORST).measurements[0].evidence
    assert (evidence.row_count, evidence.unlabeled) == (4, 2)


def test_a_chunk_with_no_label_at_all(monkeypatch):
    labels = hiding(Y, slice(40))
    whole = bc.certify_predictions(labels, NEW, comparator=OLD, **WORST).evaluate()
    monkeypatch.setattr("bridgecontract.heldout.readers.arrays.CHUNK_ROWS", 30)
    split = bc.certify_predictions(labels, NEW, comparator=OLD, **WORST).evaluate()
    assert split.claims == whole.claims


def test_amounts():
    target = bc.Costs(false_positive=0.2, false_negative=1, max_amount=2)
    claims = [bc.Claim("risk", at_most=0.001), bc.Claim("regret", at_least=0.9, **VERSUS)]
    compare(target=target, amounts=1 + np.arange(ROWS) % 2, claims=claims)


@pytest.mark.parametrize(
    ("target", "outputs", "metric"),
    [
        (
            bc.Abstaining(below=0.7),
            0.5 + (NEW - 0.5) * np.resize([0.2, 0.8, 0.8], ROWS),
            "answered-error",
        ),
        (bc.PredictionSets(), np.column_stack([NEW == 0, (NEW | OLD) == 1]), "coverage"),
        (bc.SquaredError(low=0, high=1), NEW, "rmse"),
    ],
)
def test_other_outputs(target, outputs, metric):
    def evaluated(fill, **more):
        keywords = {"target": target, "claims": both_sides(metric), **more}
        return bc.certify_predictions(hiding(Y, fill=fill), outputs, **keywords).evaluate()

    completions = list(map(evaluated, itertools.product((0, 1), repeat=len(HIDDEN))))
    assert_encloses(evaluated(np.nan, **WORST), completions, tightly=True)


@pytest.mark.parametrize(
    "keywords",
    [
        {"comparator": "best-threshold", "threshold": 0.5},
        {"stopping": "anytime"},
        {"target": bc.CappedError(cap=1)},
        {"shift": bc.LabelShift(), "deployment_scores": NEW * 0.8},
    ],
    ids=lambda keywords: next(iter(keywords)),
)
def test_what_is_not_known_to_hold_is_refused(keywords):
    with pytest.raises(bc.InputError, match="missing_labels="):
        bc.certify_predictions(hiding(Y), NEW * 0.8, **keywords, **WORST)


def test_the_classes_are_an_assumption():
    contract = bc.certify_predictions(hiding(Y), NEW, **WORST)
    assert ALL_CLASSES in [clause.text for clause in contract.evaluate().assumptions]


def test_a_judge_is_refused_and_a_fixed_size_is_not():
    with pytest.raises(bc.InputError, match="missing_labels="):
        bc.certify_scores(hiding(Y), judge=NEW, **WORST)
    assert bc.certify_scores(hiding(Y), stopping="fixed", **WORST).evaluate().bound > 0


def test_the_two_fillings_do_not_give_back_the_amount_of_one_unlabeled_row():
    amounts = np.random.default_rng(0).uniform(1, 5000, ROWS)
    target = bc.Costs(false_positive=1, false_negative=1, max_amount=5000)

    def sums(amount):
        given = np.where(np.arange(ROWS) == 3, amount, amounts)
        contract = bc.certify_predictions(
            hiding(Y, [3]), NEW, target=target, amounts=given, **WORST
        )
        strata = [each.strata[0] for each in contract.measurements[0].evidence.fillings]
        return [np.dot(each.values, each.counts) - each.rounding.total for each in strata]

    found = {amount: sums(amount) for amount in 1234.5 + np.arange(8) / 100}
    assert len({round(highest - lowest, 6) for highest, lowest in found.values()}) <= 2
    exact = amounts @ ((NEW != Y) & (np.arange(ROWS) != 3))
    assert exact + 1234.5 <= found[1234.5][0] <= exact + 1234.5 + 20
