"""The slack of the bounds on strata, over that of the normal interval, which is not valid.

Slack runs from the estimate to a one-sided 95% bound. Each figure is the median over six real
tables of the ratio of mean slacks in 5 samples. The model is the table's best linear one, and its
loss is an error or the Brier loss. Strata are bands of the first principal component, with equal
shares. Two groups are its halves, and balanced accuracy takes the classes.
"""

import time
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from scipy import special

import bridgecontract as bc
from benchmarks.harness import Figure
from benchmarks.populations import SIX, population
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.bounds.strata.linear import linear_upper
from bridgecontract.bounds.strata.spread import gap_upper, ratio_lower

DELTA, REPEATS = 0.05, 5
Z = float(special.ndtri(1 - DELTA))
SIZES = [(3, 2000), (6, 1000), (20, 500), (100, 200), (100, 1000)]
"""The number of strata, and the rows in each."""

Slacks = Callable[[np.ndarray, list[Sample]], tuple[float, float]]
"""From the rows of each stratum and their summaries, a bound's slack and the normal one."""


def measure() -> Iterator[Figure]:
    for loss, target in [("error", 1.4), ("Brier loss", 1.6)]:
        for count, rows in SIZES:
            name = f"{count} strata of {rows:,} rows, {loss}"
            yield _figure(name, _average, loss, count, rows, target)
    yield _figure("Balanced accuracy, 2,000 rows a class", _average, "error", None, 2000, 1.25)
    for loss in ("error", "Brier loss"):
        yield _figure(f"Gap of two groups of 2,000, {loss}", _gap, loss, 2, 2000, 1.25)
        yield _figure(f"Ratio of two groups of 2,000, {loss}", _ratio, loss, 2, 2000, 1.25)
    yield from _times()


def _figure(
    name: str, slacks: Slacks, loss: str, count: int | None, rows: int, target: float
) -> Figure:
    rng, ratios = np.random.default_rng(0), []
    support = [0, 1] if loss == "error" else None
    for losses, labels, order in map(_table, SIX):
        column = losses[loss]
        bands = np.array_split(order, count) if count else [labels == 0, labels == 1]
        found = []
        for _ in range(REPEATS):
            drawn = np.array([rng.choice(column[band], rows) for band in bands])
            samples = [summarize(each, low=0, high=1, support=support) for each in drawn]
            found.append(slacks(drawn, samples))
        ours, normal = np.mean(found, axis=0)
        ratios.append(ours / normal)
    detail = f"{min(ratios):.2f} to {max(ratios):.2f}"
    return Figure(name, float(np.median(ratios)), detail, at_most=target)


@cache
def _table(name: str) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    table = population(name)
    misses = np.abs(table.y - table.best.predict_proba(table.X)[:, 1])
    component = table.X @ np.linalg.eigh(table.X.T @ table.X)[1][:, -1]
    return {"error": 1.0 * (misses > 0.5), "Brier loss": misses**2}, table.y, np.argsort(component)


def _errors(drawn: np.ndarray) -> np.ndarray:
    return drawn.std(axis=1, ddof=1) / np.sqrt(drawn.shape[1])


def _average(drawn: np.ndarray, samples: list[Sample]) -> tuple[float, float]:
    bound = linear_upper(samples, [1 / len(samples)] * len(samples), delta=DELTA)
    return bound - drawn.mean(), Z * np.linalg.norm(_errors(drawn)) / len(samples)


def _gap(drawn: np.ndarray, samples: list[Sample]) -> tuple[float, float]:
    slack = gap_upper(samples, delta=DELTA) - np.ptp(drawn.mean(axis=1))
    return slack, Z * np.linalg.norm(_errors(drawn))


def _ratio(drawn: np.ndarray, samples: list[Sample]) -> tuple[float, float]:
    """On the logarithm, as the delta method is usually applied."""
    means = drawn.mean(axis=1)
    slack = np.log(means.min() / means.max() / ratio_lower(samples, delta=DELTA))
    return slack, Z * np.linalg.norm(_errors(drawn) / means)


def _times() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    losses = rng.beta(2, 8, (1000, 200))
    contract = bc.certify_losses(
        losses.ravel(),
        groups=np.repeat(np.arange(1000), 200),
        claims=[bc.Claim("risk", at_most=0.22)],
        shift=bc.NoShift(),
    )
    samples = [summarize(each, low=0, high=1) for each in losses]
    for name, work in [
        ("`largest_shift`", contract.largest_shift),
        ("`gap_upper`", lambda: gap_upper(samples, delta=DELTA)),
    ]:
        start = time.process_time()
        work()
        seconds = time.process_time() - start
        yield Figure(f"{name}, 1,000 groups of a continuous loss: seconds", seconds, at_most=1.6)
