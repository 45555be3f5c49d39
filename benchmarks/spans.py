"""The spans of a boosted model, with real tables as the populations.

Slack is the distance from the true regret to the 95% bound. For the Bayes rule, the inputs are
coarse enough that the table shows each one's chance of a positive label, from which labels are
drawn. The bound is given neither the inputs nor those chances.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_curve

import bridgecontract as bc
from benchmarks.audit.spans import BAYES, COSTS, THRESHOLD, Law
from benchmarks.harness import Figure, in_turn
from benchmarks.populations import SIX, population
from bridgecontract.bounds.erm.deviation import vc_deviation

ROWS, REPEATS = 20_000, 9


def measure() -> Iterator[Figure]:
    yield from _best_threshold()
    yield from _further_labels("nycflights13/flights", columns=[0], model_sees=lambda X: X.round())
    yield from _further_labels("AER/CPSSW8", columns=[0, 1, 2], model_sees=lambda X: X[:, :1])
    yield _speed()


def _scores(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rows = rng.integers(len(y), size=5000)
    model = HistGradientBoostingClassifier(max_iter=50, random_state=0).fit(X[rows], y[rows])
    return model.predict_proba(X)[:, 1]


def _best_threshold() -> Iterator[Figure]:
    rng, ratios, slacks = np.random.default_rng(0), [], []
    # The least that any uniform deviation allows: Hoeffding's radius with no union at all, twice.
    least = 2 * COSTS.false_negative * np.sqrt(np.log(2 / 0.05) / (2 * ROWS))
    by_vc = 2 * vc_deviation(n=ROWS, vc_dimension=1, loss_width=COSTS.false_negative, delta=0.05)
    for table in map(population, SIX):
        scores = _scores(table.X, table.y, rng)
        for threshold in (0.2, 0.5):
            law = Law(scores, table.y.astype(float), threshold)
            draws = (law.draw(ROWS, rng) for _ in range(REPEATS))
            keywords = {"claims": [THRESHOLD], "confidence": 0.95}
            bounds = [law.certify(rows, y[0], **keywords).bound for rows, y in draws]
            slacks.append(np.mean(bounds) - law.truths().threshold)
            ratios.append(least / slacks[-1])
    yield Figure(
        "Best threshold: a uniform deviation's slack over ours, median",
        float(np.median(ratios)),
        f"{min(ratios):.1f} to {max(ratios):.1f} on six tables at two thresholds, with costs of 1 "
        f"and 4 on {ROWS:,} rows. Ours is {min(slacks):.4f} to {max(slacks):.4f}, against "
        f"{least:.3f} with no union and {by_vc:.3f} by the VC rule",
        at_least=8,
    )


def _further_labels(name: str, *, columns: list[int], model_sees) -> Iterator[Figure]:
    table, rng = population(name), np.random.default_rng(0)
    X = table.X[:, columns]
    cells = np.unique(X, axis=0, return_inverse=True)[1]
    chances = (np.bincount(cells, table.y) / np.bincount(cells))[cells]
    law = Law(_scores(model_sees(X), table.y, rng), chances)
    truth = law.truths()
    for count in (1, 2, 5, 20):
        draws = (law.draw(10_000, rng, labels=count) for _ in range(REPEATS))
        keywords = {"claims": [BAYES], "confidence": 0.95}
        bounds = [
            law.certify(rows, y[0], repeat_labels=y[1:].T if count > 1 else None, **keywords).bound
            for rows, y in draws
        ]
        yield Figure(
            f"Bayes regret over the truth: {name}, {count} noisy label(s) on 10,000 rows",
            float(np.median(bounds)) / truth.bayes,
            f"The regret is {truth.bayes:.3f}, and the Bayes risk {truth.noise:.3f}",
        )


def _speed() -> Figure:
    rng = np.random.default_rng(0)
    scores = rng.beta(1, 3, 10**7)
    labels = rng.random(len(scores)) < scores

    def certified() -> bc.Result:
        keywords = {"target": COSTS, "comparator": "best-threshold"}
        return bc.certify_predictions(labels, scores, 0.5, **keywords).evaluate()

    ours, theirs = in_turn(certified, lambda: roc_curve(labels, scores), repeats=2)
    detail = f"{ours:.2f} s against {theirs:.2f} s"
    return Figure(
        "Best threshold on 10⁷ rows: time over roc_curve's", ours / theirs, detail, at_most=0.5
    )
