"""Which metric goes with which shift and which kind of rows, found by trying each pair."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

import bridgecontract as bc
from bridgecontract.metrics.catalog import METRICS

ROWS = 60
_INDEX = np.arange(ROWS)
_LABELS = (_INDEX % 3 == 0).astype(float)
_SCORES = np.random.default_rng(0).uniform(0.1, 0.6, (2, ROWS)) + 0.3 * _LABELS
_CLASSES = {"scores": _SCORES[0], "comparator": _SCORES[1]}
# The first of these that takes a metric is used for it.
_MODELS = (
    _CLASSES,
    _CLASSES | {"target": bc.SquaredError(low=0, high=1)},
    _CLASSES | {"target": bc.CappedError(0.5)},
    _CLASSES | {"target": bc.Abstaining(below=0.6)},
    {k: np.c_[v < 0.6, v > 0.4] for k, v in _CLASSES.items()} | {"target": bc.PredictionSets()},
    {k: np.c_[v - 0.4, v + 0.4] for k, v in _CLASSES.items()}
    | {"target": bc.Intervals(max_width=1)},
)
SETTINGS = {
    "Label shift": {"shift": bc.LabelShift(positive_rate=(0.3, 0.4))},
    "Subgroup mix": {"groups": _INDEX % 2, "shift": bc.SubgroupMix({"0": 0.5, "1": 0.5})},
    "A ball": {"shift": bc.TotalVariation(0.01)},
    "Clusters": {"clusters": _INDEX // 2},
    "Weights": {"sample_weight": 1 + _INDEX % 2, "max_weight": 2},
    "Missing labels": {
        "labels": np.where(_INDEX > 1, _LABELS, np.nan),
        "missing_labels": "worst-case",
    },
    "Anytime": {"stopping": "anytime"},
}
TOGETHER = (
    "A subgroup mix carries every claim that is about groups.",
    "With clusters or weights, balanced accuracy, a macro-F1 of many classes, and the F and "
    "precision differences are looser.",
    "Clusters do not go with label shift, or with a measured shift.",
    "A shift cannot be measured from sets, intervals or answers that come with no probabilities.",
    "With weights, label shift carries only the rates within one class, a ball carries only a mean "
    "over all rows, and only a subgroup mix can be measured.",
    "Missing labels do not go with label shift, with candidates or with an ideal comparator such "
    "as `bayes`. Under a ball or a mix of all groups, recall, specificity and F1 need every label.",
    "Anytime stopping does not go with a measured shift, missing labels or candidates. Under a "
    "ball, a weighted mean or a rate over clusters may stay Reference-bounded.",
    "A judge goes with clusters, a subgroup mix and a ball, but not with weights, missing labels "
    "or anytime stopping.",
)
_ANSWERS = {"certified": "yes", "reference-bounded": "reference", "open": "no", None: "no"}


def combinations(*, compared: bool) -> Iterator[tuple[str, ...]]:
    """One row for each set of metrics that behave alike."""
    alike = defaultdict(list)
    for name, metric in METRICS.items():
        if name == ("risk" if compared else "regret"):
            continue
        details = dict.fromkeys(metric.needs, 1) | ({"comparator": "incumbent"} if compared else {})
        claim = bc.Claim(name, **details)
        if model := next((each for each in _MODELS if _verdict(claim, each)), None):
            answers = (_ANSWERS[_verdict(claim, model | each)] for each in SETTINGS.values())
            alike[tuple(answers)].append(f"`{name}`")
    return ((", ".join(names), *answers) for answers, names in alike.items())


def _verdict(claim: bc.Claim, given: dict[str, Any]) -> str | None:
    keywords = {"labels": _LABELS, "shift": bc.NoShift(), "claims": [claim]} | given
    if claim.comparator is None:
        keywords["comparator"] = None
    try:
        return bc.certify_predictions(**keywords).evaluate().claims[0].verdict
    except bc.InputError:
        return None
