"""The spans of any model: the best threshold, further labels, and the causes of the error."""

from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd

import bridgecontract as bc
from benchmarks.audit.cases import Sampled, Trial
from benchmarks.audit.faults import Patch, TooTight
from benchmarks.audit.studies import SAMPLED_DELTA

CONFIDENCE = 1 - SAMPLED_DELTA
COSTS = bc.Costs(false_positive=1, false_negative=4)
TABLE = np.array(COSTS.table())
BAYES, THRESHOLD = (bc.Claim("regret", comparator=name) for name in ("bayes", "best-threshold"))


@dataclass(frozen=True, eq=False)
class Law:
    """Equally likely inputs, with the model's score and the true chance of a positive label."""

    scores: np.ndarray
    chances: np.ndarray
    threshold: float = 0.5

    def draw(self, n: int, rng, labels: int = 1) -> tuple[np.ndarray, np.ndarray]:
        inputs = rng.integers(len(self.scores), size=n)
        return inputs, 1 * (rng.random((labels, n)) < self.chances[inputs])

    def truths(self, weights=(1, 1)) -> SimpleNamespace:
        """With `weights`, after the two classes have been weighted anew."""
        masses = np.column_stack([1 - self.chances, self.chances]) * weights
        costs = masses @ TABLE / masses.sum()
        risk = np.where(self.scores >= self.threshold, costs[:, 1], costs[:, 0]).sum()
        by_score = np.bincount(np.unique(self.scores, return_inverse=True)[1], np.diff(costs)[:, 0])
        best = costs[:, 0].sum() + min(0, np.cumsum(by_score[::-1]).min())
        noise = costs.min(axis=1).sum()
        return SimpleNamespace(
            threshold=risk - best, model=best - noise, noise=noise, bayes=risk - noise
        )

    def certify(self, inputs, labels, **keywords) -> bc.Result:
        keywords = {"target": COSTS, "confidence": CONFIDENCE} | keywords
        scores = self.scores[inputs]
        return bc.certify_predictions(labels, scores, self.threshold, **keywords).evaluate()


_GRID = np.linspace(0.0005, 0.9995, 1000)
_SCRAMBLED = np.random.default_rng(0).permutation(1000)
CALIBRATED = Law(_GRID, _GRID)
STEP = Law(_GRID, np.where(_GRID > 0.3, 0.9, 0.0))
TOO_EAGER = Law(_GRID, np.where(_GRID > 0.6, 0.9, 0.02), threshold=0.1)
TIED = Law(_GRID.round(1), _GRID)
FLAT = Law(_GRID, np.full(1000, 0.2))
HIDDEN = Law(_GRID, np.where(_SCRAMBLED < 300, 0.99, 0.002))
"""The score says nothing, and the labels are nearly sure, so the floor is tight."""


def _threshold(law: Law, rng, *, n=2000, **keywords):
    inputs, (labels,) = law.draw(n, rng)
    result = law.certify(inputs, labels, claims=[THRESHOLD], **keywords)
    return Trial.against(result, law.truths().threshold)


def _under_label_shift(rng):
    inputs, (labels,) = STEP.draw(5000, rng)
    shift, rate = bc.LabelShift(positive_rate=(0.6, 0.66)), STEP.chances.mean()
    result = STEP.certify(inputs, labels, claims=[THRESHOLD, BAYES], shift=shift)
    truths = STEP.truths((0.34 / (1 - rate), 0.66 / rate))
    return Trial.against(result, truths.threshold, truths.bayes)


def _another_positive_rate(law: Law, rng):
    inputs, (labels,) = law.draw(3000, rng)
    shift, rate = bc.LabelShift(positive_rate=(0.1, 0.8)), law.chances.mean()
    result = law.certify(inputs, labels, claims=[THRESHOLD], shift=shift, confidence=0.4)
    ends = (law.truths(((1 - end) / (1 - rate), end / rate)) for end in (0.1, 0.8))
    # The threshold's own evidence gets a third of the failure probability.
    return Trial([result.bound - max(truths.threshold for truths in ends)])


def _from_a_table(rng):
    """The number of labels depends on the input."""
    inputs, labels = HIDDEN.draw(3000, rng, labels=3)
    rows = pd.DataFrame(labels.T.astype(float), columns=["a", "b", "c"])
    rows.loc[HIDDEN.chances[inputs] > 0.5, "b"] = rows.loc[inputs % 2 == 0, "c"] = np.nan
    contract = bc.certify_table(
        rows.assign(score=HIDDEN.scores[inputs]),
        label="a",
        score="score",
        repeat_labels=["b", "c"],
        claims=[BAYES],
        target=COSTS,
        confidence=CONFIDENCE,
    )
    return Trial.against(contract.evaluate(), HIDDEN.truths().bayes)


def _many_classes(rng):
    chances = np.full((5, 5), 0.005) + 0.975 * np.eye(5)
    inputs, said = rng.integers(5, size=2000), np.array([0, 1, 2, 2, 0])
    first, second = (rng.random((2, len(inputs), 1)) > chances[inputs].cumsum(axis=1)).sum(axis=2)
    contract = bc.certify_predictions(
        first, said[inputs], repeat_labels=second, claims=[BAYES], confidence=CONFIDENCE
    )
    return Trial.against(contract.evaluate(), np.mean(0.98 - chances[np.arange(5), said]))


def _inputs_repeat(rng, *, as_released=False):
    """Labels are noisy, so the bound comes from the inputs that repeat."""
    law = Law(np.array([0.1, 0.2, 0.7, 0.9]), np.array([0.6, 0.05, 0.1, 0.5]))
    inputs, labels = law.draw(4000, rng, labels=2)
    model = SimpleNamespace(predict=lambda X: 1 * (law.scores[X[:, 0]] >= 0.5), classes_=[0, 1])
    contract = bc.certify(
        model,
        holdout=(inputs[:, None], labels[0]),
        repeat_labels=None if as_released else labels[1],
        claims=[BAYES],
        target=COSTS,
        confidence=CONFIDENCE,
    )
    if as_released:
        (span,) = contract.measurements
        stored = {"rule": "repeated-inputs/1", "n": 4000, "cells": 4, "gains": span.evidence.gains}
        contract = contract.replace(measurements=[span.replace(evidence=stored)])
    return Trial.against(contract.evaluate(), law.truths().bayes)


def _causes(law: Law, rng):
    """Each end of each range holds on its own. The challenger is the Bayes rule."""
    inputs, labels = law.draw(3000, rng, labels=2)
    best = 1 * (law.chances[inputs] > 0.2)
    keywords = {"repeat_labels": labels[1], "challenger": best, "comparator": "bayes"}
    causes, truths = law.certify(inputs, labels[0], **keywords).causes, vars(law.truths())
    margins = {
        f"{cause.name}, {end}": sign * (getattr(cause, end) - truths[cause.name])
        for cause in causes
        for end, sign in (("lower", -1), ("upper", 1))
        if cause.confidence and getattr(cause, end) is not None
    }
    return Trial(list(margins.values()), delta=SAMPLED_DELTA, names=list(margins))


def _raised(name: str, target: str, by: float) -> Patch:
    return Patch(name, target, lambda bound: lambda *given, **named: bound(*given, **named) + by)


_BOLD_THRESHOLD = _raised(
    "a saving raised by 0.15", "bounds.regret.thresholds:threshold_regret_lower", 0.15
)
_BOLD_FLOOR = _raised("a floor raised by 0.1", "bounds.mean.confidence:sample_lower", 0.1)
_case = partial(Sampled, trials=600, delta=SAMPLED_DELTA, fault=TooTight(0.3))
_IN_CLASS = ["threshold-gap/1", "threshold-regret/1", "same-loss/1", "in-class"]

CASES = [
    _case("best threshold: a smooth optimum", partial(_threshold, CALIBRATED), covers=_IN_CLASS),
    _case("best threshold: a sharp optimum", partial(_threshold, STEP)),
    _case("best threshold: above the present one", partial(_threshold, TOO_EAGER)),
    _case("best threshold: eleven scores", partial(_threshold, TIED)),
    _case("best threshold: 60 rows", partial(_threshold, STEP, n=60), fault=TooTight(0.6)),
    _case("best threshold: the classical bound", partial(_threshold, STEP, method="kl")),
    _case("best threshold and Bayes, under label shift", _under_label_shift, fault=TooTight(0.7)),
    _case("best threshold: another positive rate", partial(_another_positive_rate, STEP)),
    _case("best threshold: another rate, too eager", partial(_another_positive_rate, TOO_EAGER)),
    _case("further labels: one to three a row", _from_a_table, covers=["bayes-regret/1"]),
    _case("further labels: five classes", _many_classes),
    _case("further labels of inputs that repeat", _inputs_repeat),
    _case(
        "repeated inputs, as 0.1 stored them",
        partial(_inputs_repeat, as_released=True),
        covers=["repeated-inputs/1"],
        fault=TooTight(0.4),
    ),
    _case("causes: every threshold is as good", partial(_causes, FLAT), fault=_BOLD_THRESHOLD),
    _case("causes: eleven scores", partial(_causes, TIED), fault=_BOLD_THRESHOLD),
    _case("causes: a score that misses the signal", partial(_causes, HIDDEN), fault=_BOLD_FLOOR),
]
