"""AUC, calibration, KS and macro-F1 under sampling weights, through the public calls."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import bridgecontract as bc
from benchmarks.audit.statistics import TRUTHS, value_of
from bridgecontract import Claim
from bridgecontract.heldout import shards
from bridgecontract.records.evidence.weighted import SAMPLED_BY_CLASS

N = 1500
_rng = np.random.default_rng(0)
SCORES = _rng.random(N).round(2)
RIVAL = _rng.normal(SCORES, 0.2).clip(0, 1)
LABELS = 1 * (_rng.random(N) < SCORES**2)
WEIGHTS = _rng.uniform(1, 3, N) + LABELS * SCORES
GROUPS = _rng.choice(["a", "b"], N)


def certify(claims, rows=slice(None), **options):
    columns = {"comparator": RIVAL, "groups": GROUPS, "sample_weight": WEIGHTS}
    options = {name: each[rows] for name, each in columns.items()} | {"max_weight": 4} | options
    return bc.certify_predictions(LABELS[rows], SCORES[rows], claims=claims, **options)


def figures(contract):
    return np.array([(each.estimate, each.bound) for each in contract.evaluate().claims], float)


def every_form(metric):
    return [Claim(metric), Claim(metric, comparator="incumbent"), Claim(metric, group="a")]


@pytest.mark.parametrize("metric", TRUTHS)
def test_the_estimate_is_scikit_learns_and_the_bound_is_near(metric):
    claims = every_form(metric) + [Claim("bias", bands=[0.3, 0.55])] * (metric == "bias")
    outputs = [1 * (each >= 0.5) if metric == "macro-f1" else each for each in (SCORES, RIVAL)]
    for result in certify(claims, shift=bc.NoShift()).evaluate().claims:
        truth = value_of(result.claim, LABELS, *outputs, WEIGHTS, GROUPS)
        assert result.verdict == "certified"
        assert result.estimate == pytest.approx(truth, abs=1e-12)
        side = 1 if result.claim.side == "upper" else -1
        assert 0.01 < side * (result.bound - truth) < (0.35 if metric == "ks" else 0.2)


def test_order_scale_counts_and_files_change_nothing(tmp_path):
    claims, counts = list(map(Claim, TRUTHS)), 1 + np.arange(N) % 3
    rows = np.random.default_rng(0).permutation(np.arange(N).repeat(counts))
    columns = {"y": LABELS, "p": SCORES, "w": 1000 * WEIGHTS}
    pd.DataFrame(columns).iloc[rows].to_csv(tmp_path / "rows.csv", index=False)
    read = bc.certify_table(
        tmp_path / "rows.csv",
        label="y",
        score="p",
        sample_weight="w",
        max_weight=4000,
        claims=claims,
    )
    assert figures(read) == pytest.approx(figures(certify(claims, counts=counts)), abs=1e-7)


@pytest.mark.parametrize("weighting", [{}, {"weight_by": "row", "max_cluster_rows": 3}])
def test_copies_of_a_row_in_one_cluster_add_no_evidence(weighting):
    claims = [c for m in ("calibration-error", "bias", "macro-f1") for c in every_form(m)]
    rows = np.arange(N).repeat(3)
    clustered = certify(claims, rows, clusters=rows, **weighting)
    assert figures(clustered) == pytest.approx(figures(certify(claims)), abs=1e-7)


def test_each_cluster_counts_equally_whatever_its_size():
    rows = np.arange(N).repeat(1 + 4 * LABELS)
    claims, plain = [Claim("bias"), Claim("macro-f1")], {"sample_weight": None, "max_weight": None}
    estimates = figures(certify(claims, rows, clusters=rows, **plain))[:, 0]
    assert estimates == pytest.approx(figures(certify(claims, **plain))[:, 0])


def test_auc_on_weighted_clusters_stays_open():
    for declared in ({}, {"sampled_by": "class"}):
        options = {"clusters": np.arange(N), "sample_weight": 4 - 3 * LABELS, **declared}
        assert certify([Claim("auc")], **options).evaluate().verdict == "open"


def test_weights_declared_by_class_cost_ranking_nothing():
    claims, weights = every_form("auc") + every_form("ks"), {"sample_weight": 4 - 3 * LABELS}
    declared = certify(claims, sampled_by="class", **weights)
    plain = certify(claims, sample_weight=None, max_weight=None)
    assert (figures(declared) == figures(plain)).all()
    assert SAMPLED_BY_CLASS in declared.to_json()
    # Undeclared, a positive row of weight 4 could have been missed.
    assert figures(certify(claims, **weights))[0, 1] < figures(plain)[0, 1]
    both = (certify([Claim("bias")], **weights, sampled_by=each) for each in ("class", None))
    assert np.array_equal(*map(figures, both))


def test_weights_that_vary_within_a_class_refute_that_declaration():
    with pytest.raises(bc.InputError, match="one weight for each class, but the rows of class '0'"):
        certify([Claim("auc")], sampled_by="class")


@pytest.mark.parametrize("metric", ["auc", "calibration-error"])
def test_a_comparator_of_flags_is_refused(metric):
    with pytest.raises(bc.InputError, match="needs scores"):
        certify([Claim(metric, comparator="incumbent")], comparator=1.0 * (RIVAL > 0.5))


def test_one_class_is_refused():
    with pytest.raises(bc.InputError, match="both classes"):
        certify([Claim("auc")], LABELS == 1, classes=[0, 1])


def test_few_rows_get_no_bound_and_show_no_sums():
    rows = np.append(np.flatnonzero(LABELS == 0)[:200], np.flatnonzero(LABELS)[:1])
    claims = [Claim("auc"), Claim("ks"), Claim("bias", bands=[0.001, 0.002])]
    contract = certify(claims, rows)
    assert figures(contract)[:, 1].tolist() == [0, 0, 1]
    auc, ks, _ = (each.evidence for each in contract.measurements)
    assert (auc.parts[0].pairs, auc.curves, ks.parts[0].rates) == (None, (), None)


def test_a_small_group_hides_and_so_does_another_that_would_give_it_away():
    groups = np.where(np.arange(N) < 2, "tiny", np.where(np.arange(N) < 300, "a", "b"))
    claims = [Claim(metric, worst_of=["tiny", "a", "b"]) for metric in TRUTHS]
    for measurement in certify(claims, groups=groups).measurements:
        assert set(measurement.evidence.withheld) == {"tiny", "a"}


def test_no_score_or_weight_is_stored():
    contract = certify([Claim(metric, comparator="incumbent") for metric in TRUTHS])
    text = json.dumps([each["evidence"] for each in json.loads(contract.to_json())["measurements"]])
    numbers = np.array(re.findall(r"\d+\.\d{5,}", text), float)
    secrets = np.concatenate([WEIGHTS, WEIGHTS / 4, RIVAL])
    assert numbers.size < 60
    assert np.abs(np.subtract.outer(numbers, secrets)).min() > 1e-9


def test_weights_too_light_to_square_prove_nothing():
    contract = certify(list(map(Claim, TRUTHS)), sample_weight=WEIGHTS * 1e-200)
    assert figures(contract)[:, 1].tolist() == pytest.approx([0, -1, 0, 1, 1, 0])


def test_weights_too_light_to_multiply_plot_no_point():
    contract = certify([Claim("calibration-error")], sample_weight=np.full(N, 1e-300))
    assert contract.measurements[0].evidence.points == ()
    with pytest.raises(bc.InputError, match="not a weight above 0"):
        certify([Claim("calibration-error")], sample_weight=np.full(N, 2e-323))


def test_the_page_has_both_plots():
    page = certify([Claim("auc"), Claim("calibration-error")]).evaluate().report("html")
    assert "ROC curve" in page
    assert "Reliability of the probabilities" in page


def test_many_classes():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(4, 0.3), N)
    labels, chosen = (
        (rng.random((N, 1)) > chances.cumsum(axis=1)).sum(axis=1),
        chances.argmax(axis=1),
    )
    claims = [Claim("macro-f1"), Claim("calibration-error")]
    weights = {"sample_weight": WEIGHTS, "max_weight": 4}
    f1, error = figures(bc.certify_predictions(labels, chances, claims=claims, **weights))[:, 0]
    assert f1 == pytest.approx(value_of(claims[0], labels, chosen, None, WEIGHTS))
    right, likeliest = 1 * (labels == chosen), chances.max(axis=1)
    assert error == pytest.approx(value_of(claims[1], right, likeliest, None, WEIGHTS))


def test_clusters_on_disk_give_the_same_figures(monkeypatch):
    claims = [c for metric in ("calibration-error", "macro-f1") for c in every_form(metric)]
    clusters = np.arange(N) // 4 * 2 + (GROUPS == "a")
    held = figures(certify(claims, clusters=clusters))
    monkeypatch.setattr(shards, "HELD_CELLS", 64)
    monkeypatch.setattr(shards, "SHARD_CELLS", 200)
    assert figures(certify(claims, clusters=clusters)) == pytest.approx(held, abs=1e-7)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("confidence", [0.5, 1 - 1e-12])
@pytest.mark.parametrize("scores", [0.01 + 0.98 * LABELS, 0.99 - 0.98 * LABELS, np.full(N, 0.3)])
def test_perfect_and_constant_scores_are_bounded_from_both_sides(scores, confidence):
    claims = [Claim(m, **{side: 0.5}) for m in ("auc", "ks") for side in ("at_least", "at_most")]
    options = {"sample_weight": WEIGHTS, "max_weight": 4, "confidence": confidence}
    found = figures(bc.certify_predictions(LABELS, scores, claims=claims, **options))
    (seen, lower), (_, upper) = found[::2].T, found[1::2].T
    assert ((lower < seen) | (lower == 0)).all()
    assert ((upper > seen) | (upper == 1)).all()
