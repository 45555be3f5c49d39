"""Confusion-matrix metrics, claims across groups and sampling weights, against scikit-learn."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn import metrics

import bridgecontract as bc
from benchmarks.audit.cases import Sampled, Trial
from benchmarks.audit.faults import TooTight, sign_of
from benchmarks.audit.studies import SAMPLED_DELTA


@dataclass(frozen=True)
class Rows:
    """Labels and predicted classes, with two attributes and a sampling weight."""

    labels: np.ndarray
    chosen: np.ndarray
    rival: np.ndarray
    groups: dict[str, np.ndarray]
    weights: np.ndarray

    @classmethod
    def drawn(cls, size: int, classes: int = 2, seed: int = 0) -> "Rows":
        rng = np.random.default_rng(seed)
        shares = 0.5 ** np.arange(classes)
        labels = rng.choice(classes, size, p=shares / shares.sum())
        groups = {"sex": rng.choice(["f", "m"], size), "age": rng.choice(["a", "b", "c"], size)}
        weights = rng.choice([1.0, 2.5, 6.0], size)
        skill = 0.8 - 0.25 * (groups["sex"] == "f") - 0.2 * (groups["age"] == "a") - weights / 40
        chosen = np.where(rng.random(size) < skill, labels, rng.integers(classes, size=size))
        rival = np.where(rng.random(size) < 0.7, chosen, rng.integers(classes, size=size))
        return cls(labels, chosen, rival, groups, weights)

    def certify(self, claims, rows=slice(None), *, weighted=False, **options) -> bc.Contract:
        if weighted:
            options |= {"sample_weight": self.weights[rows], "max_weight": 6}
        if any(claim.topic.attribute for claim in claims):
            options["groups"] = {name: column[rows] for name, column in self.groups.items()}
        if any(claim.comparator for claim in claims):
            options["comparator"] = self.rival[rows]
        return bc.certify_predictions(
            self.labels[rows], self.chosen[rows], claims=claims, **options
        )

    def value(self, claim: bc.Claim, weights: np.ndarray | None = None) -> float:
        """What scikit-learn makes of the claim on these rows."""
        metric, weights = _scorer(claim), np.ones(len(self.labels)) if weights is None else weights

        def among(rows) -> float:
            ours, *theirs = (
                metric(self.labels[rows], each[rows], sample_weight=weights[rows])
                for each in ([self.chosen, self.rival] if claim.comparator else [self.chosen])
            )
            return ours - sum(theirs)

        if claim.topic.attribute is None:
            return among(slice(None))
        column = self.groups[claim.topic.attribute]
        values = [among(column == group) for group in claim.groups or np.unique(column)]
        worst = max if claim.side == "upper" else min
        combine = {"gap": np.ptp, "ratio": lambda v: min(v) / max(v), "average": np.mean}
        return combine.get(claim.across, worst)(values)


def _scorer(claim: bc.Claim):
    def of_class(score, flip=False):
        def scored(labels, chosen, **weights):
            wanted = int(claim.label or 1)
            return score((labels == wanted) ^ flip, (chosen == wanted) ^ flip, **weights)

        return scored

    def missed(score):
        return lambda *rows, **weights: 1 - score(*rows, **weights)

    return {
        "accuracy": metrics.accuracy_score,
        "balanced-accuracy": metrics.balanced_accuracy_score,
        "recall": of_class(metrics.recall_score),
        "precision": of_class(metrics.precision_score),
        "f1": of_class(metrics.f1_score),
        "f-beta": of_class(partial(metrics.fbeta_score, beta=claim.beta)),
        "false-discovery-rate": missed(of_class(metrics.precision_score)),
        "negative-predictive-value": of_class(metrics.precision_score, flip=True),
        "false-omission-rate": missed(of_class(metrics.precision_score, flip=True)),
        "not-flagged": of_class(
            lambda _, flags, sample_weight: np.average(~flags, weights=sample_weight)
        ),
    }[claim.metric]


_TWO, _FOUR = Rows.drawn(4000), Rows.drawn(4000, classes=4)
_NEAR = replace(_TWO, rival=np.where(np.arange(4000) < 100, 1 - _TWO.chosen, _TWO.chosen))


def _case(name, claim, rows=_TWO, *, n, rule="mean", weighted=False, rate=None, **case) -> Sampled:
    """With a `rate`, the truth is taken under a label shift to that share of positives."""
    weights, options = rows.weights if weighted else None, {}
    if rate:
        weights = np.array([1 - rate, rate])[rows.labels] / np.bincount(rows.labels)[rows.labels]
        options["shift"] = bc.LabelShift(rate)
    truth = rows.value(claim, weights)

    def trial(rng):
        drawn, level = rng.integers(len(rows.labels), size=n), 1 - SAMPLED_DELTA
        contract = rows.certify([claim], drawn, weighted=weighted, confidence=level, **options)
        result = contract.evaluate()
        return Trial.of(result, [sign_of(claim) * (result.bound - truth)])

    case |= {"trials": 400, "delta": SAMPLED_DELTA, "covers": [f"held-out-{rule}/1"]}
    return Sampled(f"{name}, n = {n:,}", trial, **case)


_stored = partial(_case, rule="confusion")
_weighted = partial(_case, rule="weighted-means", weighted=True, fault=TooTight(0.75))
_minus = partial(bc.Claim, comparator="incumbent")
CASES = [
    _case("F1", bc.Claim("f1"), n=100),
    _case("F1 under label shift", bc.Claim("f1"), n=1000, rate=0.1),
    _case("precision of one class of four", bc.Claim("precision", label=2), _FOUR, n=300),
    _case("accuracy minus a comparator's", _minus("accuracy"), _FOUR, n=300),
    _stored("F2", bc.Claim("f-beta", beta=2), n=100),
    _stored("balanced accuracy", bc.Claim("balanced-accuracy"), n=200),
    _stored("balanced accuracy of four classes", bc.Claim("balanced-accuracy"), _FOUR, n=1000),
    _stored("balanced accuracy minus a comparator's", _minus("balanced-accuracy"), n=500),
    _stored("precision minus a comparator's", _minus("precision"), n=1000),
    _stored(
        "F1 minus a nearly equal model's",
        _minus("f1"),
        _NEAR,
        n=4000,
        fault=TooTight(0.75),
        quick_trials=120,
    ),
    _case("a gap in recall", bc.Claim("recall", gap_across="sex"), n=1000),
    _case("a gap in F1 over three groups", bc.Claim("f1", gap_across="age"), n=3000),
    _case("a ratio of accuracies", bc.Claim("accuracy", ratio_across="sex"), n=1000),
    _case("a macro average", bc.Claim("accuracy", average_across="age"), n=1000),
    _stored("a gap in balanced accuracy", bc.Claim("balanced-accuracy", gap_across="sex"), n=2000),
    _stored("a gap in F2", bc.Claim("f-beta", beta=2, gap_across="sex"), n=2000),
    _case("accuracy with sampling weights", bc.Claim("accuracy"), n=300, weighted=True),
    _case("a gap with weights", bc.Claim("accuracy", gap_across="sex"), n=2000, weighted=True),
    _weighted("F2 with weights", bc.Claim("f-beta", beta=2), n=1000),
    _weighted("balanced accuracy with weights", bc.Claim("balanced-accuracy"), n=2000),
    _case("F1 with sampling weights", bc.Claim("f1"), n=500, weighted=True),
]
