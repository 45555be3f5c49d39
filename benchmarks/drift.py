"""The slack of a bound under measured label shift, over that of the usual normal interval.

Each table is a population with the scores of its best logistic model, cut so that the share flagged
is the share of positives. In deployment the odds of the last class are doubled. The claim is the
error rate at 95%, from 5,000 held-out rows and 20,000 unlabeled ones. Slack is the mean distance
from the bound to deployment's true error rate over 100 samples. The normal interval is the delta
method at the true parameters, which is not valid and which no user could compute.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

import bridgecontract as bc
from benchmarks.harness import Figure
from benchmarks.populations import SIX, population

HELD_OUT, DEPLOYED, REPEATS, TARGET = 5000, 20_000, 100, 1.6
MANY_CLASSES = ("modeldata/wa_churn/contract", "nycflights13/flights/origin")


def measure() -> Iterator[Figure]:
    for name in (*SIX, *MANY_CLASSES):
        table = population(name)
        chances = table.best.predict_proba(table.X)
        predicted = chances.argmax(axis=1)
        if table.is_binary:
            predicted = 1 * (chances[:, 1] > np.quantile(chances[:, 1], 1 - table.y.mean()))
        yield figure_of(name, table.y, predicted)


def figure_of(name: str, labels: np.ndarray, predicted: np.ndarray) -> Figure:
    rng, classes = np.random.default_rng(0), labels.max() + 1
    cells = np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, -1)
    before = cells.sum(axis=1) / cells.sum()
    confusion = cells / cells.sum(axis=1, keepdims=True)
    after = before * np.append(np.ones(classes - 1), 2)
    after /= after.sum()
    truth, bounds = 1 - after @ confusion.diagonal(), []
    for _ in range(REPEATS):
        rows = rng.integers(len(labels), size=HELD_OUT)
        contract = bc.certify_predictions(
            labels[rows],
            predicted[rows],
            shift=bc.LabelShift(),
            deployment_scores=rng.choice(classes, DEPLOYED, p=after @ confusion),
        )
        result = contract.evaluate()
        bounds.append(result.bound if result.verdict == "certified" else 1.0)
    slack = np.mean(bounds) - truth
    detail = (
        f"{classes} classes; true {truth:.4f}, mean bound {np.mean(bounds):.4f}, "
        f"{np.sum(np.array(bounds) < truth)} misses in {REPEATS}"
    )
    return Figure(name, slack / _normal_slack(confusion, before, after), detail, at_most=TARGET)


def _normal_slack(confusion: np.ndarray, before: np.ndarray, after: np.ndarray) -> float:
    """With C·λ for the classes' error rates, the error is E λ(action) + Σ π·E[loss − λ | class]."""
    losses = 1 - np.eye(len(after))
    prices = np.linalg.solve(confusion, (losses * confusion).sum(axis=1))
    within = (confusion * (losses - prices) ** 2).sum(axis=1)
    seen = after @ confusion
    variance = (after**2 * within / (before * HELD_OUT)).sum()
    variance += (seen @ prices**2 - (seen @ prices) ** 2) / DEPLOYED
    return float(special.ndtri(0.95) * np.sqrt(variance))
