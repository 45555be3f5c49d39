"""The mean bound against the betting and Hoeffding–Bentkus bounds.

Slack is a one-sided 95% bound minus the sample mean, averaged over seeded samples that all methods
share. The betting baseline is the hedged capital bound of Waudby-Smith and Ramdas, written here
because confseq does not import on NumPy 2: bets tuned to n from the running variance, capped at 0.9
of ruin, the running maximum of the capital, and 30 steps of bisection. Hoeffding–Bentkus is
MAPIE's p-value, inverted. The cost of a summary is its bound minus the bound on the unrounded
rows, as a share of the distance from the sample mean to the latter.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from mapie.risk_control.methods import compute_hoeffding_bentkus_p_value
from scipy import stats

from benchmarks.harness import Figure, in_turn, seconds
from bridgecontract.base.arrays import Floats
from bridgecontract.bounds.mean.confidence import mean_lower, mean_upper, sample_upper
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.bounds.roots import last_safe

DELTA = 0.05
REPEATS = {200: 1000, 2_000: 600, 20_000: 150}


@dataclass(frozen=True)
class Workload:
    """A law on [0, 1]. Ratios of slack do not depend on the scale."""

    name: str
    draw: Callable[[np.random.Generator, int], Floats]


def discrete(name: str, values: list[float], shares: list[float]) -> Workload:
    return Workload(name, lambda rng, n: rng.choice(values, n, p=shares))


BERNOULLI = discrete("Bernoulli(0.02)", [0.0, 1.0], [0.98, 0.02])
COSTS = discrete("costs 0, 0.1, 1", [0.0, 0.1, 1.0], [0.90, 0.08, 0.02])
PAIRED = discrete("paired −1, 0, 1", [0.0, 0.5, 1.0], [0.025, 0.955, 0.02])
BETA = Workload("Beta(1, 20)", lambda rng, n: rng.beta(1, 20, n))


def betting_upper(rows: Floats) -> float:
    seen = np.arange(2, rows.size + 2)
    means = (0.5 + np.cumsum(rows)) / seen
    variances = np.append(0.25, ((0.25 + np.cumsum((rows - means) ** 2)) / seen)[:-1])
    bets = np.sqrt(2 * math.log(1 / DELTA) / (rows.size * variances))

    def rejected(mean: float) -> bool:
        capital = np.cumsum(np.log1p(np.minimum(bets, 0.9 / (1 - mean)) * (mean - rows)))
        return capital.max() >= math.log(1 / DELTA)

    return last_safe(rejected, safe=1.0, unsafe=0.0, precision=2.0**-30)


def hoeffding_bentkus_upper(rows: Floats) -> float:
    observed = np.array([rows.mean()])

    def rejected(mean: float) -> bool:
        return compute_hoeffding_bentkus_p_value(observed, rows.size, mean).item() <= DELTA

    return last_safe(rejected, safe=1.0, unsafe=float(observed[0]), precision=1e-6)


def slacks(workload: Workload, n: int, *bounds: Callable[[Floats], float], thin: int = 1) -> Floats:
    rng = np.random.default_rng(n)
    samples = (workload.draw(rng, n) for _ in range(REPEATS[n] // thin))
    return np.mean([[bound(rows) - rows.mean() for bound in bounds] for rows in samples], axis=0)


def tightness() -> Iterator[Figure]:
    gaps = [
        mean_upper([0, 1], counts=[n - k, k]) / stats.beta.isf(DELTA, k + 1, n - k) - 1
        for n in (20, 200, 20_000, 10**8)
        for k in (0, 1, n // 10, n - 1)
    ]
    yield Figure("0/1 loss: relative gap to Clopper–Pearson", max(map(abs, gaps)), at_most=1e-8)
    for n in REPEATS:
        for workload in (BERNOULLI, COSTS, PAIRED):
            ours, peer = slacks(workload, n, mean_upper, betting_upper)
            name = f"Betting slack over ours, {workload.name}, n = {n:,}"
            yield Figure(name, peer / ours, f"{peer:.3g} against {ours:.3g}", at_least=1.2)
        ours, peer = slacks(PAIRED, n, mean_upper, hoeffding_bentkus_upper, thin=10)
        name = f"Hoeffding–Bentkus slack over ours, {PAIRED.name}, n = {n:,}"
        yield Figure(name, peer / ours, f"{peer:.3g} against {ours:.3g}", at_least=4)
        ours, peer = slacks(BETA, n, mean_upper, betting_upper)
        name = f"Our slack over betting, {BETA.name}, n = {n:,}"
        yield Figure(name, ours / peer, f"{ours:.3g} against {peer:.3g}", at_most=1.2)


def unrounded_upper(rows: Floats, high: float) -> float:
    return sample_upper(summarize(rows, low=-math.inf, high=high, max_cells=rows.size), delta=DELTA)


def summary_cost() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    losses = {
        "squared loss in [0, 400]": (rng.normal(size=10**6) ** 2, 400),
        "squared t₃ errors in [0, 10⁴]": (np.minimum(rng.standard_t(3, 10**6) ** 2, 1e4), 1e4),
        BETA.name: (BETA.draw(rng, 10**6), 1),
    }
    for name, (rows, high) in losses.items():
        upper, lower = unrounded_upper(rows, high), -unrounded_upper(-rows, 0)
        above = (mean_upper(rows, high=high) - upper) / (upper - rows.mean())
        below = (lower - mean_lower(rows, high=high)) / (rows.mean() - lower)
        detail = f"upper bound {above:.2%}, lower bound {below:.2%}"
        name = f"Share of the slack that the summary costs, {name}, n = 10⁶"
        yield Figure(name, max(above, below), detail, at_most=0.05)


def speed() -> Iterator[Figure]:
    for workload in (COSTS, BETA):
        rows = workload.draw(np.random.default_rng(0), 10**6)
        ours, peer = in_turn(partial(mean_upper, rows), partial(betting_upper, rows), repeats=5)
        detail = f"{ours * 1e3:.1f} ms against {peer * 1e3:.0f} ms"
        yield Figure(
            f"Speed over betting, {workload.name}, n = 10⁶", peer / ours, detail, at_least=10
        )
    sample = summarize([0, 0.1, 1], counts=[880, 100, 20], low=0, high=1)
    once = seconds(partial(sample_upper, sample, delta=DELTA), 200)
    yield Figure("One bound from three counts, in ms", once * 1e3)


def measure() -> Iterator[Figure]:
    yield from tightness()
    yield from summary_cost()
    yield from speed()
