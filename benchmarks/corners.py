"""The slowest corners: public calls and their combinations, at a usual size and ten times that.

Each case is certified, evaluated, drawn as a page, and asked for its largest shift and forecast.
Times are CPU seconds. Only the slowest of each step is listed: `python -m benchmarks.corners ROWS`
prints them all, and further words keep only the cases that have one of them in their name.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegression

import bridgecontract as bc
from benchmarks.harness import Figure

SIZES = (20_000, 200_000)
GROUPS = 10
SHIFTS = {
    "no shift": bc.NoShift(),
    "label shift": bc.LabelShift(positive_rate=(0.2, 0.5)),
    "subgroup mix": bc.SubgroupMix({str(group): (0.05, 0.2) for group in range(GROUPS)}),
    "total variation": bc.TotalVariation(0.01),
    "likelihood ratio": bc.LikelihoodRatio(1.2),
    "chi-square": bc.ChiSquare(0.01),
    "KL": bc.KL(0.005),
}
METRICS = ["auc", "f1", "macro-f1", "balanced-accuracy", "recall", "precision"]


def cases(rows: int) -> Iterator[tuple[str, Callable[[], object]]]:
    rng = np.random.default_rng(0)
    inputs, clusters = rng.normal(size=(rows, 10)), rng.integers(rows // 5, size=rows)
    scores = 1 / (1 + np.exp(1 - 2 * inputs[:, 0]))
    labels, old = (rng.random(rows) < scores).astype(int), 0.7 * scores + 0.3 * rng.random(rows)
    groups, live = clusters % GROUPS, rng.choice(scores, rows)
    weights = {"sample_weight": rng.uniform(1, 5, rows), "max_weight": 5}
    by_row = {"clusters": clusters, "weight_by": "row", "max_cluster_rows": 30}
    units = {"rows": {}, "weights": weights, "clusters": by_row, "both": weights | by_row}
    losses = {
        "error": {"limit": 0.3},
        "Brier against a comparator": {"target": bc.Brier(), "comparator": old, "limit": 0.1},
    }
    certify = partial(bc.certify_predictions, labels, scores)
    for unit, loss, shift in product(units, losses, SHIFTS):
        options = units[unit] | losses[loss] | {"shift": SHIFTS[shift]}
        yield f"{unit}, {loss}, {shift}", partial(certify, groups=groups, **options)
    for metric, compared in product(METRICS, (False, True)):
        versus = {"comparator": "incumbent", "at_least": -0.1} if compared else {"at_least": 0.5}
        options = {"claims": [bc.Claim(metric, **versus)], "comparator": old if compared else None}
        yield f"{metric}{', compared' * compared}", partial(certify, groups=groups, **options)
        gap = bc.Claim(metric, comparator=versus.get("comparator"), gap_across="a", at_most=0.3)
        options |= {"claims": [gap], "groups": {"a": groups}, "shift": bc.NoShift()}
        yield f"gap in {metric}{', compared' * compared}", partial(certify, **options)

    gold = np.where(rng.random(rows) < 0.05, labels, np.nan)
    attributes = {"a": groups, "b": rng.integers(3, size=rows)}
    across = [bc.Claim("recall", gap_across="a", at_most=0.2)]
    others = {
        "calibration": {"claims": [bc.Claim("calibration-error", at_most=0.1)]},
        "gap across": {"groups": attributes, "claims": across},
        "best threshold": {"threshold": 0.5, "comparator": "best-threshold", "limit": 0.1},
        "bayes": {"repeat_labels": rng.random(rows) < scores, "comparator": "bayes", "limit": 0.3},
        "measured label shift": {"shift": bc.LabelShift(), "deployment_scores": live, "limit": 0.3},
        "anytime": {"stopping": "anytime", "target": bc.Brier(), "limit": 0.4},
        "ids": {"ids": np.arange(rows).astype(str), "train_ids": np.arange(rows, 5 * rows)},
        "amounts": {"target": bc.Costs(false_positive=1, false_negative=4, max_amount=5)}
        | {"amounts": weights["sample_weight"], "groups": groups, "shift": SHIFTS["label shift"]},
        "1,000 groups": {"groups": clusters % 1000, "target": bc.Brier(), "limit": 0.9},
    }
    yield from ((name, partial(certify, **options)) for name, options in others.items())
    blanks = np.where(rng.random(rows) < 0.02, np.nan, labels)
    options = {"comparator": old, "missing_labels": "worst-case", "limit": 0.1, "groups": groups}
    yield "missing labels", partial(bc.certify_predictions, blanks, scores, **options)
    yield "judge", partial(bc.certify_scores, gold, judge=scores, groups=groups, at_least=0.1)
    yield "select_threshold", partial(bc.select_threshold, labels, scores, capacity=0.2)
    yield "refute_shift", partial(bc.refute_shift, SHIFTS["KL"], scores, live)
    yield "rows_to_label", partial(bc.rows_to_label, scores, old)

    train, held = (inputs[::2], labels[::2]), (inputs[1::2], labels[1::2])
    models = [LogisticRegression(C=c).fit(*train) for c in (1, 0.01, 0.001)]
    yield "certify", partial(bc.certify, models[0], holdout=held, train=train, limit=0.3)
    yield "certify_candidates", partial(bc.certify_candidates, models, holdout=held, limit=0.3)
    yield "optimization_gap", partial(bc.optimization_gap, models[0], *train)


def times_of(make: Callable[[], object]) -> dict[str, float]:
    times = {}

    def timed(step: str, work: Callable[[], object]) -> object:
        start, outcome = time.process_time(), work()
        times[step] = time.process_time() - start
        return outcome

    if isinstance(contract := timed("call", make), bc.Contract):
        timed("page", partial(timed("evaluate", contract.evaluate).report, "html"))
        if contract.claims[0].limit is not None:
            timed("largest_shift", contract.largest_shift)
            timed("forecast_rows", contract.forecast_rows)
    return times


def survey(rows: int, words: list[str]) -> Iterator[tuple[str, dict[str, float]]]:
    times_of(next(cases(2000))[1])
    for name, make in cases(rows):
        if not words or any(word in name for word in words):
            try:
                yield name, times_of(make)
            except bc.InputError as refusal:
                print(f"{name}: {refusal}", file=sys.stderr)


def measure() -> Iterator[Figure]:
    for rows in SIZES:
        found = dict(survey(rows, []))
        for step in next(iter(found.values())):
            taken, name = max((times.get(step, 0), name) for name, times in found.items())
            yield Figure(f"Slowest {step} on {rows:,} rows: seconds", taken, name, at_most=2)


if __name__ == "__main__":
    for name, times in survey(int(sys.argv[1]), sys.argv[2:]):
        print(f"{name}:", *(f"{step} {taken:.2f}" for step, taken in times.items()), flush=True)
