"""AUC, KS, calibration error, bias and macro-F1, from the rows to the report."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import bridgecontract as bc
from benchmarks.audit.statistics import value_of
from bridgecontract.heldout import tally
from bridgecontract.records.evidence.statistics import ALL_CLASSES
from tests.contracts import NOW, counted, declared, document, span

_rng = np.random.default_rng(0)
SIGNAL = _rng.normal(size=3000)
LABELS = 1 * (_rng.random(3000) < 1 / (1 + np.exp(1 - 2 * SIGNAL)))
SCORES = 1 / (1 + np.exp(1 - 1.8 * SIGNAL))
RIVAL = (1 / (1 + np.exp(-SIGNAL - _rng.normal(size=3000)))).round(2)
GROUPS = _rng.choice(["north", "south"], 3000)
NAMES = ("auc", "gini", "ks", "calibration-error", "bias", "macro-f1")
EVERY_CLAIM = [
    bc.Claim(metric, comparator=comparator, **where)
    for metric in NAMES
    for comparator in (None, "incumbent")
    for where in ({}, {"group": "north"}, {"worst_of": ["north", "south"]})
] + [bc.Claim("bias", bands=[0.15, 0.5])]


def certified(claims, rows=slice(None), groups=GROUPS, **options):
    compared = any(claim.comparator for claim in claims)
    return bc.certify_predictions(
        LABELS[rows],
        SCORES[rows],
        comparator=RIVAL[rows] if compared else None,
        groups=groups[rows],
        claims=claims,
        **{"shift": bc.NoShift()} | options,
    )


def figures(contract):
    return [(each.estimate, each.bound) for each in contract.evaluate().claims]


@pytest.fixture(scope="module")
def everything():
    return certified(EVERY_CLAIM)


def test_each_estimate_is_scikit_learns_and_each_bound_lies_beyond_it(everything):
    result = everything.evaluate()
    assert (result.verdict, result.confidence) == ("certified", pytest.approx(0.95))
    for each in result.claims:
        cut = each.claim.metric == "macro-f1"
        outputs = [1 * (scores >= 0.5) if cut else scores for scores in (SCORES, RIVAL)]
        assert each.estimate == pytest.approx(value_of(each.claim, LABELS, *outputs, groups=GROUPS))
        assert 0.01 < (each.bound - each.estimate) * (1 if each.claim.side == "upper" else -1) < 0.3


def test_order_files_and_storage_change_nothing(everything, tmp_path):
    frame = pd.DataFrame({"y": LABELS, "new": SCORES, "old": RIVAL, "region": GROUPS})
    frame.sort_values("old").to_parquet(tmp_path / "rows.parquet")
    columns = {"label": "y", "score": "new", "comparator": "old", "groups": "region"}
    read = bc.certify_table(
        tmp_path / "rows.parquet", claims=EVERY_CLAIM, shift=bc.NoShift(), **columns
    )
    read.save(tmp_path / "contract.json")
    assert figures(bc.load(tmp_path / "contract.json")) == figures(everything)


def test_a_model_is_ranked_by_its_scores():
    X, names = SIGNAL[:, None], np.array(["good", "bad"])[LABELS]
    model = LogisticRegression().fit(X[:500], names[:500])
    claims = [bc.Claim("auc"), bc.Claim("bias")]
    auc, bias = (
        bc.certify(model, holdout=(X[500:], names[500:]), positive="bad", claims=claims)
        .evaluate()
        .claims
    )
    chances = model.predict_proba(X[500:])[:, 0]
    assert auc.estimate == pytest.approx(roc_auc_score(LABELS[500:], chances))
    assert bias.estimate == pytest.approx(abs(np.mean(chances - LABELS[500:])))


@pytest.mark.parametrize("columns", [1, 2])
def test_logits_keep_their_order_however_large(columns):
    logits = 100 * SIGNAL if columns == 1 else np.column_stack([-SIGNAL, 99 * SIGNAL])
    claims = [bc.Claim("bias"), bc.Claim("auc")]
    found = figures(bc.certify_predictions(LABELS, logits, scores_are="logits", claims=claims))
    assert found[0][0] == pytest.approx(abs(np.mean((SIGNAL > 0) - LABELS)), abs=0.01)
    assert found[1] == figures(certified(claims))[1]


def test_many_classes_are_calibrated_by_the_likeliest():
    chances = _rng.dirichlet([0.3] * 4, 2000)
    labels, claim = (
        (_rng.random((2000, 1)) > chances.cumsum(1)).sum(1),
        bc.Claim("calibration-error"),
    )
    found = bc.certify_predictions(labels, chances, claims=[claim]).evaluate().claims[0]
    assert found.estimate == pytest.approx(
        value_of(claim, chances.argmax(1) == labels, chances.max(1), None)
    )
    with pytest.raises(bc.InputError, match="two classes"):
        bc.certify_predictions(labels, chances, claims=[bc.Claim("auc")])


@pytest.mark.parametrize(
    ("shift", "carried"),
    [
        (bc.LabelShift((0.1, 0.6)), lambda claim: claim.metric in ("auc", "gini", "ks")),
        (bc.SubgroupMix({"north": (0.1, 0.9), "south": (0.1, 0.9)}), lambda claim: claim.groups),
        (bc.TotalVariation(0.01), lambda claim: False),
    ],
)
def test_a_shift_carries_only_what_it_cannot_move(everything, shift, carried):
    result = everything.with_shift(shift).evaluate()
    for each, (_, bound) in zip(result.claims, figures(everything), strict=True):
        assert each.verdict == ("certified" if carried(each.claim) else "reference-bounded")
        assert each.bound == bound
    assert "shift-not-carried" in {gap.code for gap in result.gaps}


def test_the_page_plots_what_is_claimed(everything, tmp_path):
    def page(contract):
        contract.evaluate().save_report(tmp_path / "page.html")
        return (tmp_path / "page.html").read_text()

    both, ranking = page(everything), page(certified([bc.Claim("auc", at_least=0.8)]))
    assert "The light curve is incumbent" in both
    assert "Reliability of the probabilities" in both
    assert "ROC curve" in ranking
    assert "Reliability" not in ranking
    assert "it stays between 0% and 100%" in ranking
    assert "Up to 0%" not in ranking
    many = bc.certify_predictions(
        np.arange(90) % 3, np.arange(90) % 3, claims=[bc.Claim("macro-f1")]
    )
    assert "gives no bound for other shifts" in page(many)


def test_clusters_leave_ranking_claims_open_and_the_others_proved():
    claims = [bc.Claim("risk"), *map(bc.Claim, NAMES)]
    result = bc.certify_predictions(
        LABELS, SCORES, claims=claims, clusters=np.arange(3000) // 3, shift=bc.NoShift()
    ).evaluate()
    assert [each.verdict for each in result.claims] == [
        "certified",
        *["open"] * 3,
        *["certified"] * 3,
    ]
    assert "no bound for rows with clusters" in result.gaps[0].message


@pytest.mark.parametrize(
    ("limit", "status"), [(0.8, "met"), (0.85, "undecided"), (0.95, "refuted")]
)
def test_limits(limit, status):
    result = certified([bc.Claim("auc", at_least=limit)]).evaluate()
    assert (result.claims[0].status, result.passed) == (status, status == "met")
    assert any("Forecast" in gap.next_step for gap in result.gaps) == (status == "undecided")


def test_too_low_a_prediction_is_a_bias_too():
    claims = [bc.Claim("bias", at_most=0.05)]
    result = bc.certify_predictions(LABELS, SCORES / 2, claims=claims).evaluate()
    assert result.claims[0].status == "refuted"


def test_a_policy_tells_bands_and_comparators_apart():
    contract = certified(
        [bc.Claim("bias", at_most=0.1), bc.Claim("auc", comparator="incumbent")], owner="risk"
    )
    for claim, passes in [
        (bc.Claim("bias", at_most=0.1), True),
        (bc.Claim("bias", at_most=0.1, bands=[0.5]), False),
        (bc.Claim("auc", comparator="incumbent", at_least=-0.01), True),
        (bc.Claim("auc", at_least=0.01), False),
    ]:
        policy = bc.Policy(claims=[claim])
        assert bc.Gate(policy=policy).check(contract).passed == passes


def test_a_few_rows_left_over_cannot_be_found_by_subtraction():
    groups = np.where(np.arange(3000) < 2, "island", GROUPS)
    claims = [bc.Claim(name, group=group) for name in NAMES for group in np.unique(groups)]
    contract = certified(claims, groups=groups)
    whole, *parts = contract.measurements[-1].evidence.parts
    assert sum(whole.labeled) - sum(sum(part.labeled) for part in parts) == 7
    for each in contract.evaluate().claims:
        assert each.vacuous == (each.estimate is None) == (each.claim.group == "island")
    assert figures(certified(claims, slice(None, None, -1), groups)) == figures(contract)


def test_no_score_is_stored_even_if_it_is_alone_in_its_bin():
    def evidence(alone):
        scores = np.append(SCORES[:200] / 2, alone)
        contract = bc.certify_predictions(
            LABELS[:201], scores, claims=[bc.Claim("bias", bands=[0.8])]
        )
        return contract.measurements[0].evidence.parts

    assert evidence(0.91) == evidence(0.96)


def test_scores_that_lost_their_low_bits_give_no_better_bound(monkeypatch):
    scores, claims = 0.5 + 1e-9 * SCORES, [bc.Claim(name) for name in NAMES[:5]]
    claims += [claim.replace(at_most=0.99) for claim in claims[:3]]
    exact = bc.certify_predictions(LABELS, scores, claims=claims).evaluate()
    monkeypatch.setattr(tally, "MAX_SCORE_CELLS", 100)
    rounded = bc.certify_predictions(LABELS, scores, claims=claims).evaluate()
    for ours, theirs in zip(rounded.claims, exact.claims, strict=True):
        assert (
            ours.bound > theirs.bound if ours.claim.side == "upper" else ours.bound < theirs.bound
        )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scores": 1 * (SCORES > 0.5)}, "holds predicted classes"),
        ({"comparator": 1 * (RIVAL > 0.5)}, "comparator holds predicted classes"),
        ({"comparator": 1.0 * (RIVAL > 0.5), "target": bc.Brier()}, "comparator holds predicted"),
        ({"labels": 0 * LABELS}, "both classes"),
        ({"target": bc.SquaredError(low=0, high=1)}, "classes"),
    ],
)
def test_slips_are_refused(changes, message):
    arguments = {"labels": LABELS, "scores": SCORES, "comparator": RIVAL} | changes
    rows = arguments.pop("labels"), arguments.pop("scores")
    with pytest.raises(bc.InputError, match=message):
        bc.certify_predictions(*rows, claims=[bc.Claim("auc", comparator="old")], **arguments)


@pytest.mark.parametrize(
    "fields",
    [
        {"metric": "auc", "at_least": 80},
        {"metric": "auc", "comparator": "bayes"},
        {"metric": "auc", "bands": [0.5]},
        {"metric": "bias", "bands": [0.5, 0.2]},
        {"metric": "bias", "bands": [10, 20]},
    ],
)
def test_claims_that_mean_nothing_are_refused(fields):
    with pytest.raises(bc.InputError):
        bc.Claim(**fields)


def test_other_evidence_cannot_pose_as_theirs(everything):
    as_mean = document(claims=["auc"], measurements=[counted("auc", [1], [900], unit="share")])
    assert bc.Contract.from_data(as_mean).evaluate(NOW).verdict == "open"
    stated = document(
        claims=["bias"],
        measurements=[span("bias", 0.01, unit="share")],
        shift=declared("total-variation/1", radius=0.1),
    )
    assert bc.Contract.from_data(stated).evaluate(NOW).verdict == "reference-bounded"
    data = json.loads(certified([bc.Claim("auc")]).model_dump_json())
    data["claims"][0]["metric"] = data["measurements"][0]["quantity"] = "ks"
    assert bc.Contract.from_data(data).evaluate().verdict == "open"
    with pytest.raises(bc.InputError, match="cannot show"):
        bc.Monitor(everything)


@pytest.mark.parametrize(
    ("positives", "negatives", "delta"),
    [(4, 4, 0.05), (7, 7, 0.05), (12, 12, 0.05), (4, 20, 0.01)],
)
def test_exact_coverage_of_the_auc_of_two_grades_on_few_rows(positives, negatives, delta):
    """With all of delta spent on the deals, the last case misses 1.2% of the time."""
    bounds = np.empty((2, positives + 1, negatives + 1))
    claims = [bc.Claim("auc"), bc.Claim("auc", at_most=0.9)]
    options = {"claims": claims, "confidence": 1 - delta, "testing": "all-must-pass"}
    for i, j in np.ndindex(bounds.shape[1:]):
        counts = [i, positives - i, j, negatives - j]
        contract = bc.certify_predictions([1, 1, 0, 0], [0.6, 0.4] * 2, counts=counts, **options)
        bounds[:, i, j] = [each.bound for each in contract.evaluate().claims]
    rates = np.linspace(0, 1, 101)
    true, false = (stats.binom.pmf(range(n + 1), n, rates[:, None]) for n in (positives, negatives))
    truths = (1 + rates[:, None] - rates)[..., None, None] / 2
    missed = np.array([bounds[0] > truths, bounds[1] < truths])
    assert 0.6 * delta < np.einsum("pi,qj,spqij->spq", true, false, missed).max() <= delta


def test_a_ranking_that_will_not_recur_is_dealt_once(everything):
    parts = [part for each in everything.measurements for part in each.evidence.parts]
    assert not any(getattr(part, "redeals", None) for part in parts)


def test_a_gap_is_not_taken_across_only_the_groups_that_were_claimed():
    groups = np.where(np.arange(3000) < 500, "east", GROUPS)
    named = bc.Claim("auc", worst_of=["north", "south"], attribute="site")
    gap = bc.Claim("auc", gap_across="site", at_most=0.5)
    result = certified([named], groups=groups).replace(claims=[gap]).evaluate()
    assert result.claims[0].bound is None
    assert "group-not-measured" in [each.code for each in result.gaps]
    assert certified([gap], groups=groups).evaluate().passed


@pytest.mark.parametrize("metric", ["macro-f1", "balanced-accuracy"])
def test_a_mean_over_classes_says_that_no_class_may_be_missing(metric):
    """A class too rare to be among the rows would count as much as any other."""
    [measurement] = certified([bc.Claim(metric)]).measurements
    assert ALL_CLASSES in [clause.text for clause in measurement.assumptions]


@pytest.mark.parametrize("rows", [14, 32])
def test_the_rows_kept_back_are_not_the_errors_too_often(rows):
    """With a draw seeded by so few tables, this bound missed 28% and 22% of the time."""
    claims, errors = [bc.Claim("f-beta", beta=2, group="a")], np.arange(rows + 1)
    table = {"groups": ["a", "a", "b"], "claims": claims}
    contracts = (
        bc.certify_predictions([1, 1, 0], [0, 1, 0], counts=[k, rows - k, 1], **table)
        for k in errors
    )
    bounds = [contract.evaluate().claims[0].bound for contract in contracts]
    rates = np.linspace(0.01, 0.99, 99)[:, None]
    missed = bounds > 5 * (1 - rates) / (5 - rates)
    assert (stats.binom.pmf(errors, rows, rates) * missed).sum(axis=1).max() <= 0.05


def test_a_few_hundred_rows_keep_their_bounds_beside_a_tiny_group():
    groups = np.where(np.arange(3000) < 2, "island", GROUPS)
    claims = [bc.Claim("balanced-accuracy", worst_of=["north", "south"], at_least=0.5)]
    assert certified(claims, slice(300), groups).evaluate().passed
