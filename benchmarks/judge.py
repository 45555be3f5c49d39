"""Gold labels saved by a judge over 20,000 rows, beside ppi-python, and what anytime bounds cost.

"Times fewer" is the number of gold labels alone at which Clopper–Pearson has the same mean slack,
over the number used. PPI++ is asymptotic: it may miss more often than the 5% that it states. Over
400 trials, a true miss rate of 5% shows as 3 to 7%; the audit counts ours with more power.
"""

from collections.abc import Iterator

import numpy as np
from scipy import stats

import bridgecontract as bc
from benchmarks.harness import Figure

ROWS, TRIALS = 20_000, 400
GOOD, USELESS, LENIENT = (0.95, 0.98), (0.25, 0.75), (0.0, 1.0)
"""The chances that the judge is right on a failure, and on a pass."""
SETTINGS = [
    ("a good judge", GOOD, 0.25, 300, 2.5),
    ("a good judge", GOOD, 0.25, 1000, 3),
    ("a good judge", GOOD, 0.05, 100, None),
    ("a useless judge", USELESS, 0.25, 300, None),
    ("a useless judge", USELESS, 0.25, 1000, None),
    ("a judge that passes all", LENIENT, 0.25, 300, None),
]


def gold_slack(n: int, failure_rate: float) -> float:
    failures = np.arange(n + 1)
    bounds = np.append(stats.beta.ppf(0.95, failures[:-1] + 1, n - failures[:-1]), 1)
    return float(stats.binom.pmf(failures, n, failure_rate) @ bounds - failure_rate)


def times_fewer(slack: float, n: int, failure_rate: float) -> float:
    sizes = np.unique(np.geomspace(n / 4, 16 * n, 25).astype(int))[::-1]
    slacks = [gold_slack(size, failure_rate) for size in sizes]
    return float(np.exp(np.interp(np.log(slack), np.log(slacks), np.log(sizes))) / n)


def _trial(random, right: tuple[float, float], failure_rate: float, n: int) -> list[float]:
    """Our estimate and lower bound, and then those of PPI++."""
    import ppi_py

    truth = 1.0 * (random.random(ROWS) >= failure_rate)
    judge = 1.0 * (random.random(ROWS) < np.where(truth, right[1], 1 - right[0]))
    gold = np.where(np.arange(ROWS) < n, truth, np.nan)
    ours = bc.certify_scores(gold, judge=judge).evaluate().claims[0]
    lower, upper = np.ravel(ppi_py.ppi_mean_ci(truth[:n], judge[:n], judge[n:], alpha=0.1))
    # An honest sample that is doubted gets no bound.
    return [ours.estimate or 0.0, ours.bound or 0.0, (lower + upper) / 2, lower]


def _judges() -> Iterator[Figure]:
    random = np.random.default_rng(0)
    for name, right, failure_rate, n, least in SETTINGS:
        found = np.array([_trial(random, right, failure_rate, n) for _ in range(TRIALS)])
        found = found[found[:, 0] > 0]
        ours, theirs = np.nanmean(found[:, ::2] - found[:, 1::2], axis=0)
        missed, they_missed = (found[:, 1::2] > 1 - failure_rate).mean(axis=0)
        setting = f"{name}, {failure_rate:.0%} failures, n = {n:,}"
        misses = f"We missed {missed:.1%} of {len(found)} and PPI++ {they_missed:.1%}"
        if unanswered := np.isnan(found[:, 3]).sum():
            misses += f", which gave no bound in {unanswered}"
        if right != GOOD:
            alone = gold_slack(n, failure_rate)
            detail = f"PPI++ {theirs / alone:.2f}. {misses}"
            yield Figure(f"Slack over gold alone: {setting}", ours / alone, detail, at_most=1.2)
        else:
            ratio, peer = (times_fewer(slack, n, failure_rate) for slack in (ours, theirs))
            yield Figure(f"Times fewer: {setting}", ratio, f"PPI++ {peer:.1f}. {misses}", least)


def _anytime_ratio(losses, counts=None) -> float:
    growing, fixed = (
        bc.certify_losses(losses, counts=counts, stopping=stopping).evaluate().claims[0]
        for stopping in ("anytime", "fixed")
    )
    return (growing.bound - growing.estimate) / (fixed.bound - fixed.estimate)


def _anytime() -> Iterator[Figure]:
    for n in (100, 1000, 10_000, 100_000, 1_000_000):
        events = {rate: round(rate * n) for rate in (0, 0.001, 0.01, 0.05, 0.25)}
        ratios = {f"rate {rate}": _anytime_ratio([0, 1], [n - k, k]) for rate, k in events.items()}
        ratios["skewed losses"] = _anytime_ratio(np.random.default_rng(n).beta(1, 6, n))
        worst = max(ratios, key=ratios.get)
        name = f"Anytime slack over a fixed sample's, n = {n:,}"
        yield Figure(name, ratios[worst], f"The worst of {len(ratios)}: {worst}", at_most=1.9)


def measure() -> Iterator[Figure]:
    yield from _judges()
    yield from _anytime()
