"""AUC, calibration, KS and macro-F1 on weighted rows and on clusters, against scikit-learn."""

import numpy as np

import bridgecontract as bc
from benchmarks.audit.cases import Sampled, Trial
from benchmarks.audit.faults import sign_of
from benchmarks.audit.statistics import value_of
from benchmarks.audit.studies import SAMPLED_DELTA

_SIZE = 4000
_rng = np.random.default_rng(0)
_signal = _rng.normal(size=_SIZE)
_GROUPS = _rng.choice(["a", "b", "c"], _SIZE)
_LABELS = 1 * (_rng.random(_SIZE) < 1 / (1 + np.exp(1 - 2 * _signal)))
_SCORES = 1 / (1 + np.exp(-_signal))
_RIVAL = 1 / (1 + np.exp(-1 - _signal - _rng.normal(0, 1.5, _SIZE)))
_is_wrong = (_SCORES >= 0.5) != _LABELS
_UNEVEN = _rng.uniform(1, 2, _SIZE) + _is_wrong
"""The rows that the model gets wrong are sampled less often, so ignoring weights flatters it."""
_BY_CLASS = 5.0 - 4 * _LABELS
_HIDDEN = np.where((_LABELS == 1) & (_SCORES < 0.25) & (_GROUPS == "a"), 8.0, 1.0)
"""A few badly ranked positives weigh much, and a small sample often has none of them."""


def _case(name, rule, claim, weights=_UNEVEN, *, n, copies=1, **options):
    """With `copies`, each row is drawn as a cluster of that many."""
    outputs = [_SCORES, _RIVAL]
    judged = [1 * (each >= 0.5) for each in outputs] if claim.metric == "macro-f1" else outputs
    truth = value_of(claim, _LABELS, *judged, weights, _GROUPS)
    if copies > 1:
        options["clusters"] = np.arange(n).repeat(copies)

    def trial(rng):
        drawn = rng.integers(_SIZE, size=n).repeat(copies)
        result = bc.certify_predictions(
            _LABELS[drawn],
            _SCORES[drawn],
            comparator=_RIVAL[drawn] if claim.comparator else None,
            groups=_GROUPS[drawn] if claim.groups else None,
            sample_weight=weights[drawn],
            max_weight=float(np.ceil(weights.max())),
            claims=[claim],
            confidence=1 - SAMPLED_DELTA,
            **options,
        ).evaluate()
        return Trial.of(result, [sign_of(claim) * (result.bound - truth)])

    case = {"trials": 400, "delta": SAMPLED_DELTA, "covers": [f"held-out-{rule}/1"]}
    return Sampled(f"weighted {name}, n = {n:,}", trial, **case)


_AUC, _BINS, _MINUS = "weighted-auc", "weighted-reliability", {"comparator": "incumbent"}
_ERROR, _BIAS, _MACRO = map(bc.Claim, ("calibration-error", "bias", "macro-f1"))
CASES = [
    _case("AUC", _AUC, bc.Claim("auc"), n=2000),
    _case("AUC with heavy rows often unseen", _AUC, bc.Claim("auc"), _HIDDEN, n=800),
    _case("Gini from above", _AUC, bc.Claim("gini", at_most=0.99), n=2000),
    _case("AUC minus a comparator's", _AUC, bc.Claim("auc", **_MINUS), n=3000),
    _case("AUC in the worst group", _AUC, bc.Claim("auc", worst_of=["a", "b", "c"]), n=6000),
    _case("AUC, sampled by class", "auc", bc.Claim("auc"), _BY_CLASS, n=300, sampled_by="class"),
    _case("KS", "weighted-ks", bc.Claim("ks"), n=20_000),
    _case("KS from above", "weighted-ks", bc.Claim("ks", at_most=0.99), n=3000),
    _case("calibration error", _BINS, _ERROR, n=1000),
    _case("calibration error of clusters", _BINS, _ERROR, n=1000, copies=4),
    _case("bias", _BINS, _BIAS, n=1000),
    _case("bias in three bands", _BINS, bc.Claim("bias", bands=[0.25, 0.6]), _BY_CLASS, n=1000),
    _case("bias minus a comparator's", _BINS, bc.Claim("bias", **_MINUS), n=3000),
    _case("macro-F1", "weighted-macro-f1", _MACRO, n=1000),
    _case("macro-F1 of clusters", "weighted-macro-f1", _MACRO, n=1000, copies=4),
]
