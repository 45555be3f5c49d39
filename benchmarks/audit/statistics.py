"""The metrics that are no mean. Each truth is scikit-learn's value on the weighted population."""

from dataclasses import replace
from functools import partial

import numpy as np
from sklearn import metrics

import bridgecontract as bc
from benchmarks.audit.cases import Sampled, Trial
from benchmarks.audit.faults import TooTight
from benchmarks.audit.studies import SAMPLED_DELTA


def _ks(labels, scores, sample_weight):
    false, true, _ = metrics.roc_curve(labels, scores, sample_weight=sample_weight)
    return (true - false).max()


def _excess(labels, scores, weights, edges):
    """The weight of each bin, and the positives that it predicts but lacks."""
    bins = np.searchsorted(edges, scores)
    return np.bincount(bins, weights), np.bincount(bins, weights * (scores - labels))


def _calibration_error(labels, scores, sample_weight):
    sizes, excess = _excess(labels, scores, sample_weight, np.linspace(0, 1, 11)[1:-1])
    return np.abs(excess).sum() / sizes.sum()


def _bias(labels, scores, sample_weight, bands=()):
    sizes, excess = _excess(labels, scores, sample_weight, bands)
    return np.abs(excess / sizes).max()


TRUTHS = {
    "auc": metrics.roc_auc_score,
    "gini": lambda *rows, **weights: 2 * metrics.roc_auc_score(*rows, **weights) - 1,
    "ks": _ks,
    "calibration-error": _calibration_error,
    "bias": _bias,
    "macro-f1": partial(metrics.f1_score, average="macro"),
}


def value_of(claim: bc.Claim, labels, outputs, rival, weights=None, groups=None) -> float:
    """The claim's metric on some weighted rows, in the worst of its groups if it has any."""
    weights = np.ones(len(labels)) if weights is None else weights
    metric = partial(TRUTHS[claim.metric], **({"bands": claim.bands} if claim.bands else {}))

    def among(rows) -> float:
        ours, *theirs = (
            metric(labels[rows], each[rows], sample_weight=weights[rows])
            for each in ([outputs, rival] if claim.comparator else [outputs])
        )
        return ours - sum(theirs)

    values = [among(groups == group) for group in claim.groups] or [among(slice(None))]
    return max(values) if claim.side == "upper" else min(values)


_rng = np.random.default_rng(0)
_signal = _rng.normal(size=4000)
_GROUPS = _rng.choice(["a", "b", "c"], 4000)
_labels = 1 * (_rng.random(4000) < 1 / (1 + np.exp(1 - 2 * _signal)))
_chances = 1 / (1 + np.exp(-_signal))
_SMOOTH = _labels, _chances, 1 / (1 + np.exp(-1 - _signal - _rng.normal(0, 1.5, 4000)))
_TIED = _labels, 0.25 + 0.5 * (_chances > 0.5), _SMOOTH[2].round(1)
_NEAR = _labels, np.where(_rng.random(4000) < 0.005, 1 - _chances, _chances), _chances
_classes = _rng.choice(5, 4000, p=[0.4, 0.3, 0.15, 0.1, 0.05])
_guesses = np.where(_rng.random(4000) < 0.7, _classes, _rng.integers(5, size=4000))
_FIVE = _classes, _guesses, np.where(_rng.random(4000) < 0.8, _guesses, 0)


def _case(name: str, rule: str, claim: bc.Claim, rows=_SMOOTH, *, n: int, **options) -> Sampled:
    """Under a label shift, the truth is taken with four times the positives."""
    labels, outputs, rival = rows
    weights = 1 + 3.0 * labels if "shift" in options else None
    truth, sign = value_of(claim, *rows, weights, _GROUPS), 1 if claim.side == "upper" else -1

    def trial(rng):
        drawn = rng.integers(len(labels), size=n)
        result = bc.certify_predictions(
            labels[drawn],
            outputs[drawn],
            comparator=rival[drawn] if claim.comparator else None,
            groups=_GROUPS[drawn] if claim.groups else None,
            claims=[claim],
            confidence=1 - SAMPLED_DELTA,
            **options,
        ).evaluate()
        return Trial.of(result, [sign * (result.bound - truth)])

    covers = [f"held-out-{rule}/1"]
    return Sampled(f"{name}, n = {n:,}", trial, trials=400, delta=SAMPLED_DELTA, covers=covers)


def _above(metric: str, **fields) -> bc.Claim:
    return bc.Claim(metric, at_most=0.99, **fields)


_MINUS = {"comparator": "incumbent"}
CASES = [
    _case("AUC", "auc", bc.Claim("auc"), n=300),
    _case("AUC of a score with two values", "auc", bc.Claim("auc"), _TIED, n=60),
    _case("Gini from above", "auc", _above("gini"), n=300),
    _case("AUC minus a comparator's", "auc", bc.Claim("auc", **_MINUS), n=3000),
    replace(
        _case("AUC minus a nearly equal model's", "auc", bc.Claim("auc", **_MINUS), _NEAR, n=1000),
        fault=TooTight(0.75),
    ),
    _case("AUC in the worst group", "auc", bc.Claim("auc", worst_of=["a", "b", "c"]), n=900),
    _case("AUC under label shift", "auc", bc.Claim("auc"), n=300, shift=bc.LabelShift((0.1, 0.9))),
    _case("KS", "ks", bc.Claim("ks"), n=3000),
    _case("KS minus a comparator's, from above", "ks", _above("ks", **_MINUS), n=3000),
    _case("calibration error", "reliability", bc.Claim("calibration-error"), n=1000),
    _case("bias", "reliability", bc.Claim("bias"), n=1000),
    _case("bias in three bands", "reliability", bc.Claim("bias", bands=[0.25, 0.6]), n=1000),
    _case("macro-F1 of five classes", "macro-f1", bc.Claim("macro-f1"), _FIVE, n=1000),
    _case("macro-F1 minus a comparator's", "macro-f1", _above("macro-f1", **_MINUS), _FIVE, n=5000),
]
