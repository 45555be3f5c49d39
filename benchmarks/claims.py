"""The slack of confusion-matrix claims over the normal interval's, and the time of a whole table.

Slack is the distance from the estimate to a one-sided 95% bound. The normal interval, by the delta
method, is the limit and is not valid. Each figure is the median over six real tables of the median
over samples of 5,000 rows. The model flags as many rows as are positive. Its comparators lack the
strongest input ("far") or were fitted on 5,000 rows ("near"). The two groups are split by
the input that divides the positives most evenly.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import stats
from sklearn import metrics

import bridgecontract as bc
from benchmarks.harness import Figure, in_turn
from benchmarks.metrics import scored
from benchmarks.populations import SIX, population

ROWS, REPEATS = 5000, 15
Z = stats.norm.isf(0.05)


def measure() -> Iterator[Figure]:
    for metric in ("f1", "recall", "precision", "accuracy", "negative-predictive-value"):
        yield _over_tables(bc.Claim(metric), 1.1)
    yield _over_tables(bc.Claim("f-beta", beta=2), 1.1)
    yield _over_tables(bc.Claim("balanced-accuracy"), 1.25)
    yield _over_tables(bc.Claim("recall", gap_across="half"), 1.25)
    yield _over_tables(bc.Claim("not-flagged", ratio_across="half"), 1.25)
    for metric in ("f1", "balanced-accuracy"):
        yield _over_tables(bc.Claim(metric, gap_across="half"), 1.25)
    for metric in ("accuracy", "f1", "precision", "balanced-accuracy"):
        for rival in ("near", "far"):
            yield _over_tables(bc.Claim(metric, comparator=rival))
    yield speed(10**6)


@cache
def _decisions(name: str) -> dict[str, np.ndarray]:
    table, inputs = scored(name), population(name).X
    halves = inputs > inputs.mean(axis=0)
    shares = halves[table["positive"]].mean(axis=0)
    cut = np.quantile(table["model"], 1 - table["positive"].mean())
    flags = {model: table[model] >= cut for model in ("model", "near", "far")}
    return flags | {"positive": table["positive"], "half": halves[:, np.abs(shares - 0.5).argmin()]}


def _over_tables(claim: bc.Claim, target: float | None = None) -> Figure:
    rng, medians = np.random.default_rng(0), []
    for table in map(_decisions, SIX):
        samples = rng.integers(table["positive"].size, size=(REPEATS, ROWS))
        drawn = ({key: column[rows] for key, column in table.items()} for rows in samples)
        # A comparator that flags no row has no precision.
        ratios = [_ratio(claim, rows) for rows in drawn if rows[claim.comparator or "model"].any()]
        medians += [np.median(ratios)] if ratios else []
    name = " ".join(filter(None, [claim.metric, claim.across, claim.comparator]))
    detail = f"from {min(medians):.3g} to {max(medians):.3g}"
    return Figure(name, float(np.median(medians)), detail, at_most=target)


def _ratio(claim: bc.Claim, rows: dict[str, np.ndarray]) -> float:
    given = {"comparator": rows.get(claim.comparator), "groups": rows["half"], "claims": [claim]}
    result = bc.certify_predictions(rows["positive"], rows["model"], **given).evaluate().claims[0]
    everyone = np.ones(ROWS, bool)
    if claim.across:
        halves = (_terms(claim, rows, "model", half) for half in (rows["half"], ~rows["half"]))
        (low, lows), (high, highs) = sorted(halves, key=lambda each: each[0])
        terms = highs - lows if claim.across == "gap" else (lows - low / high * highs) / high
    else:
        terms = _terms(claim, rows, "model", everyone)[1]
        terms -= _terms(claim, rows, claim.comparator, everyone)[1] if claim.comparator else 0
    return abs(result.bound - result.estimate) / (Z * stats.sem(terms))


def _terms(claim, rows, model, among) -> tuple[float, np.ndarray]:
    """The metric among some rows, and each row's term in the delta method."""
    y, flag, weight = rows["positive"], rows[model], (claim.beta or 1) ** 2
    f_score = [((1 + weight) * (y & flag), weight * y + 1.0 * flag)]
    recall, everyone = (y & flag, y), np.ones(ROWS)
    quotients = {
        "f1": f_score,
        "f-beta": f_score,
        "recall": [recall],
        "precision": [(y & flag, flag)],
        "accuracy": [(y == flag, everyone)],
        "not-flagged": [(~flag, everyone)],
        "negative-predictive-value": [(~y & ~flag, ~flag)],
        "balanced-accuracy": [recall, (~y & ~flag, ~y)],
    }[claim.metric]
    values, terms = [], []
    for above, below in quotients:
        values.append(above[among].sum() / below[among].sum())
        terms.append(among * (above - values[-1] * below) / (among * below).mean())
    return np.mean(values), np.mean(terms, axis=0)


def table_of_claims(n: int):
    """Seven mixed claims with two attributes, and scikit-learn's four estimates."""
    rng = np.random.default_rng(0)
    scores = rng.random(n)
    labels = 1 * (rng.random(n) < 0.6 * scores)
    groups = {"age": rng.integers(4, size=n), "sex": rng.integers(2, size=n)}
    claims = [
        bc.Claim("auc", at_least=0.7),
        bc.Claim("f1", at_least=0.5),
        bc.Claim("balanced-accuracy", at_least=0.6),
        bc.Claim("calibration-error", at_most=0.3),
        bc.Claim("risk", target=bc.Brier(), at_most=0.3),
        bc.Claim("not-flagged", ratio_across="age", at_least=0.8),
        bc.Claim("recall", gap_across="sex", at_most=0.05),
    ]

    def peer():
        for metric in (metrics.f1_score, metrics.balanced_accuracy_score):
            metric(labels, scores >= 0.5)
        return metrics.roc_auc_score(labels, scores), metrics.brier_score_loss(labels, scores)

    def ours():
        return bc.certify_predictions(labels, scores, groups=groups, claims=claims).evaluate()

    return ours, peer


def speed(n: int) -> Figure:
    ours, theirs = in_turn(*table_of_claims(n))
    name = f"Seven mixed claims, n = {n:,}: time / scikit-learn's for four estimates"
    return Figure(name, ours / theirs, f"{ours:.3f} s against {theirs:.3f} s", at_most=0.5)
