"""How close the bounds under shift come to a known population's exact worst case.

Each figure is the mean bound at 95% over 200 samples of 3,000 rows, divided by the exact worst
case. The error rate is near 0.25. For the balls the exact value is the closed form for a binary
loss; for mixtures it is a linear program. The peer for mixtures is the usual method, one
Clopper–Pearson bound per stratum at delta/K, and the figure is the ratio of the two slacks.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import optimize

from benchmarks.harness import Figure, seconds
from bridgecontract.bounds.mean.binomial import rate_upper
from bridgecontract.bounds.mean.kl import kl_ball_upper
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.bounds.shift.balls import ChiSquareBall, KLBall, RatioBall, TotalVariationBall
from bridgecontract.bounds.shift.confidence import ball_upper
from bridgecontract.bounds.strata.mixture import mixture_upper

ROWS, REPEATS, RATE, DELTA = 3000, 200, 0.25, 0.05

BALLS = {
    "total variation 0.05": (TotalVariationBall(0.05), RATE + 0.05),
    "likelihood ratio 2": (RatioBall(2), 2 * RATE),
    "χ² 0.1": (ChiSquareBall(0.1), RATE + math.sqrt(0.1 * RATE * (1 - RATE))),
    "KL 0.05": (KLBall(0.05), kl_ball_upper(RATE, radius=0.05)),
}

# Each stratum's reference share, error rate, and least and greatest share in deployment.
MIXTURES = {
    "label shift, 2 classes": ([0.2, 0.8], [0.45, 0.2], [(0.1, 0.4), (0.6, 0.9)]),
    "label shift, 10 classes": ([0.1] * 10, np.linspace(0.15, 0.35, 10), [(0.05, 0.2)] * 10),
    "subgroup mix, 3 groups": (
        [0.5, 0.3, 0.2],
        [0.2, 0.27, 0.35],
        [(0.3, 0.6), (0.2, 0.4), (0.1, 0.4)],
    ),
}


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    samples = [_errors(events, ROWS) for events in rng.binomial(ROWS, RATE, REPEATS)]
    for name, (ball, exact) in BALLS.items():
        bound = np.mean([ball_upper(sample, ball, delta=DELTA) for sample in samples])
        time = seconds(lambda ball=ball: ball_upper(samples[0], ball, delta=DELTA))
        yield _closeness(name, bound, exact, time)
    for name, population in MIXTURES.items():
        yield from _mixture(name, *population, rng)


def _mixture(name, reference, rates, shares, rng) -> Iterator[Figure]:
    bounds, unions, exact = [], [], _largest_mean(rates, shares)
    for sizes in rng.multinomial(ROWS, reference, REPEATS):
        strata = list(zip(rng.binomial(sizes, rates), sizes, strict=True))
        samples = [_errors(events, n) for events, n in strata]
        bounds.append(mixture_upper(samples, shares, delta=DELTA))
        uppers = [rate_upper(events, n=n, delta=DELTA / len(strata)) for events, n in strata]
        unions.append(_largest_mean(uppers, shares))
    time = seconds(lambda: mixture_upper(samples, shares, delta=DELTA))
    bound, union = np.mean(bounds), np.mean(unions)
    yield _closeness(name, bound, exact, time)
    yield Figure(
        f"{name}: slack / that of the union bound",
        (bound - exact) / (union - exact),
        f"{bound:.4f} against {union:.4f}",
        at_most=1,
    )


def _closeness(name: str, bound: float, exact: float, time: float) -> Figure:
    detail = f"{bound:.4f} against {exact:.4f}; {1000 * time:.2f} ms a call"
    return Figure(f"{name}: bound / exact worst case", bound / exact, detail, at_most=1.15)


def _errors(events: int, n: int) -> Sample:
    return summarize([0, 1], low=0, high=1, counts=[n - events, events], support=[0, 1])


def _largest_mean(means, shares) -> float:
    gains = -np.asarray(means)
    return -optimize.linprog(gains, A_eq=[np.ones(len(gains))], b_eq=[1], bounds=shares).fun
