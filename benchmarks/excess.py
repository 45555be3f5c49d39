"""Excess risk of a default linear fit on n training and n held-out rows, at confidence 0.95.

Rows are drawn with replacement from real tables, so the true excess is known. The class has 1.5
times the norm B of the population's best model, and S is the largest row norm with the intercept's
1. With N = 2n rows, d coefficients and M = ln(1 + e^(BS)), the textbook baseline is
2·(2B·√(d/N) + M·√(ln(2/δ)/(2N))). Each table's figure is its median over three draws.
Cross-entropy is measured on seven tables of three to five classes.
"""

import math
from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression

import bridgecontract as bc
from benchmarks.harness import Figure
from benchmarks.populations import FURTHER, MANY_CLASSES, REGRESSION, SIX, Population, population

TARGETS = {5_000: 6, 20_000: 30, 100_000: 200}
OVER_TRUTH = {("logistic", 5_000): 10, ("cross-entropy", 20_000): 15}
DRAWS = 3
COVERAGE_DRAWS = 25
DELTA = 0.05


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    for n, target in TARGETS.items():
        runs = {name: _runs(population(name), n, DRAWS, rng) for name in SIX + FURTHER}
        for title, names in (("six tables", SIX), ("seven further tables", FURTHER)):
            tighter = [_baseline(population(name), n) / np.median(runs[name][0]) for name in names]
            yield Figure(
                f"Times tighter than the baseline, n = {n:,}, median of {title}",
                float(np.median(tighter)),
                f"from {min(tighter):.0f} to {max(tighter):.0f}",
                at_least=target,
            )
        yield _over_truth("logistic", n, list(runs.values()))
        squared = [_runs(population(name), n, DRAWS, rng) for name in REGRESSION]
        yield _over_truth("squared", n, squared)
    for n in 5_000, 20_000:
        many = [_runs(population(name), n, DRAWS, rng) for name in MANY_CLASSES]
        yield _over_truth("cross-entropy", n, many)
    bounds, truths = np.hstack(
        [_runs(population(name), 2_000, COVERAGE_DRAWS, rng) for name in SIX + FURTHER + REGRESSION]
    )
    detail = f"{len(bounds)} draws from all sixteen tables"
    yield Figure("Miss rate, n = 2,000", float(np.mean(bounds < truths)), detail, at_most=DELTA)


def _runs(table: Population, n: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """A row of bounds and a row of true excesses. A fit outside the class is drawn again."""
    model_class = bc.LinearClass(
        weight_norm=table.weight_norm,
        input_norm=table.input_norm,
        label_range=(float(table.y.min()), float(table.y.max())),
    )
    found = []
    while len(found) < draws:
        train = table.draw(n, rng)
        model = (LogisticRegression() if table.has_classes else LinearRegression()).fit(*train)
        if np.linalg.norm(np.append(model.coef_, model.intercept_)) <= table.weight_norm:
            holdout = table.draw(n, rng)
            excess = bc.excess_risk(model, train=train, holdout=holdout, model_class=model_class)
            found.append((excess.upper, table.excess(model)))
    return np.transpose(found)


def _baseline(table: Population, n: int) -> float:
    rows, coefficients = 2 * n, table.X.shape[1] + 1
    largest_loss = np.logaddexp(0, table.weight_norm * math.hypot(table.input_norm, 1))
    spread = largest_loss * math.sqrt(math.log(2 / DELTA) / (2 * rows))
    return float(2 * (2 * table.weight_norm * math.sqrt(coefficients / rows) + spread))


def _over_truth(loss: str, n: int, runs: list[np.ndarray]) -> Figure:
    bounds, truths = np.hstack(runs)
    detail = f"{np.sum(bounds < truths)} misses in {len(bounds)} draws"
    title, ratio = f"Bound over true excess, {loss} loss, n = {n:,}", np.median(bounds / truths)
    return Figure(title, float(ratio), detail, at_most=OVER_TRUTH.get((loss, n)))
