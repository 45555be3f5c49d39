"""The slack of AUC, calibration, KS and macro-F1 under sampling weights, over the normal one's.

Slack is the distance from the estimate to a one-sided 95% bound. The normal interval is the delta
method's, and is not valid. Each figure is the median over six real tables of the median over
samples. "Uneven" rows are drawn with chances that differ at random by up to four times. "By class"
keeps the commoner class five times less often. The comparator lacks the strongest input.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_curve

import bridgecontract as bc
from benchmarks.audit.statistics import value_of
from benchmarks.harness import Figure, in_turn
from benchmarks.metrics import Z, scored
from benchmarks.populations import SIX

REPEATS = 5
CAPS = {"uneven": 4, "by class": 5}


def measure() -> Iterator[Figure]:
    figures = {
        "AUC": _auc,
        "AUC minus another's": _auc_minus,
        "Bias": _bias,
        "KS": _ks,
        "Macro-F1 of two classes": _macro_f1,
        "Calibration error: bound − truth": _error,
    }
    for n in (2000, 20_000):
        for design in CAPS:
            for name, figure in figures.items():
                yield _over_tables(name, figure, design, n)
        for name in ("AUC", "AUC minus another's"):
            yield _over_tables(
                f"{name}, declared", figures[name], "by class", n, sampled_by="class"
            )
    yield _speed(10**6)


def _over_tables(name, figure, design, n, **options) -> Figure:
    rng, medians = np.random.default_rng(0), []
    for table in map(scored, SIX):
        positive = table["positive"]
        weights = rng.uniform(1, 4, positive.size)
        if design == "by class":
            weights = np.where(positive == (positive.mean() > 0.5), 5.0, 1.0)
        samples = rng.choice(positive.size, (REPEATS, n), p=1 / weights / (1 / weights).sum())
        columns, extra = table | {"weights": weights}, {"max_weight": CAPS[design], **options}
        drawn = ({key: column[rows] for key, column in columns.items()} for rows in samples)
        medians.append(np.median([figure(rows | {"options": extra}, table) for rows in drawn]))
    detail = f"from {min(medians):.3g} to {max(medians):.3g}"
    return Figure(f"{name}, {design}, n = {n:,}", float(np.median(medians)), detail)


def _result(metric: str, rows, rival=None):
    claim = bc.Claim(metric, comparator=rival and "incumbent")
    contract = bc.certify_predictions(
        rows["positive"],
        rows["model"],
        comparator=rows.get(rival),
        sample_weight=rows["weights"],
        claims=[claim],
        **rows["options"],
    )
    return contract.evaluate().claims[0]


def _over_normal(result, influence) -> float:
    return abs(result.bound - result.estimate) / (Z * np.linalg.norm(influence))


def _influence(values, weights) -> np.ndarray:
    """Each row's term in the delta method for a weighted mean."""
    return weights * (values - np.average(values, weights=weights)) / weights.sum()


def _within_classes(values, rows) -> np.ndarray:
    return sum(_influence(values, rows["weights"] * (rows["positive"] == k)) for k in (0, 1))


def _placements(rows, model) -> np.ndarray:
    positive, ranks = rows["positive"], np.unique(rows[model], return_inverse=True)[1]
    masses = (np.bincount(ranks, rows["weights"] * (positive == k)) for k in (0, 1))
    negatives, positives = ((each.cumsum() - each / 2)[ranks] / each.sum() for each in masses)
    return np.where(positive, negatives, 1 - positives)


def _auc(rows, _) -> float:
    return _over_normal(_result("auc", rows), _within_classes(_placements(rows, "model"), rows))


def _auc_minus(rows, _) -> float:
    leads = _placements(rows, "model") - _placements(rows, "far")
    return _over_normal(_result("auc", rows, "far"), _within_classes(leads, rows))


def _bias(rows, _) -> float:
    influence = _influence(rows["model"] - rows["positive"], rows["weights"])
    return _over_normal(_result("bias", rows), influence)


def _ks(rows, _) -> float:
    false, true, cuts = roc_curve(rows["positive"], rows["model"], sample_weight=rows["weights"])
    flagged = rows["model"] >= cuts[np.argmax(true - false)]
    return _over_normal(_result("ks", rows), _within_classes(flagged, rows))


def _macro_f1(rows, _) -> float:
    labels, chosen = rows["positive"], rows["model"] >= 0.5
    sizes = (rows["weights"] * (1 * (labels == k) + (chosen == k)) for k in (0, 1))
    influence = sum(_influence(labels == chosen, each) for each in sizes) / 2
    return _over_normal(_result("macro-f1", rows), influence)


def _error(rows, table) -> float:
    result = _result("calibration-error", rows)
    return result.bound - value_of(result.claim, table["positive"], table["model"], None)


def _speed(n: int) -> Figure:
    rng = np.random.default_rng(0)
    scores, weights = rng.random(n), rng.uniform(1, 4, n)
    rows = {"positive": rng.random(n) < scores, "model": scores, "weights": weights}
    ours, theirs = in_turn(
        lambda: _result("auc", rows | {"options": {"max_weight": 4}}),
        lambda: value_of(bc.Claim("auc"), rows["positive"], scores, None, weights),
    )
    detail = f"{ours:.3f} s against {theirs:.3f} s"
    return Figure(f"AUC, n = {n:,}: time / scikit-learn's estimate", ours / theirs, detail)
