"""Worst cases from general-purpose solvers, and exact enumeration of samples."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import optimize, special, stats

from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.shift.balls import (
    Ball,
    ChiSquareBall,
    KLBall,
    RatioBall,
    TotalVariationBall,
)

BALLS = [
    TotalVariationBall(0.05),
    RatioBall(2),
    ChiSquareBall(0.1),
    KLBall(0.05),
    RatioBall(1.5, lower=0.6),
]


def solved_worst(values, masses, ball: Ball, weights=None) -> float:
    """The largest Σ q·weight·value / Σ q·weight over the laws q in the ball, on these atoms."""
    values, p = np.asarray(values, float), np.asarray(masses, float)
    weights = np.ones(len(p)) if weights is None else np.asarray(weights, float)
    worst = (p * weights) @ values / (p @ weights)
    for _ in range(20):  # Dinkelbach's iteration for a ratio
        q = _best_law(weights * (values - worst), p, ball)
        if q @ (weights * (values - worst)) < 1e-9:
            break
        worst = (q * weights) @ values / (q @ weights)
    return float(worst)


def _best_law(gains, p, ball):
    size = len(p)
    if isinstance(ball, RatioBall):
        limits = np.column_stack([ball.lower * p, ball.upper * p])
        return optimize.linprog(-gains, A_eq=[np.ones(size)], b_eq=[1], bounds=limits).x
    if isinstance(ball, TotalVariationBall):
        added, removed = optimize.linprog(
            np.append(-gains, gains),
            A_ub=[np.repeat([1, 0], size)],
            b_ub=[ball.radius],
            A_eq=[np.repeat([1, -1], size)],
            b_eq=[0],
            bounds=[(0, 1)] * size + [(0, mass) for mass in p],
        ).x.reshape(2, size)
        return p + added - removed

    def slack(q):
        is_kl = isinstance(ball, KLBall)
        return ball.radius - np.sum(special.rel_entr(q, p) if is_kl else (q - p) ** 2 / p)

    return optimize.minimize(
        lambda q: -gains @ q,
        p,
        jac=lambda q: -gains,
        method="SLSQP",
        bounds=[(1e-12, 1)] * size,
        constraints=[{"type": "ineq", "fun": slack}, {"type": "eq", "fun": lambda q: q.sum() - 1}],
        options={"ftol": 1e-13, "maxiter": 300},
    ).x


def solved_mixture(means, shares, rates=None) -> float:
    """The largest Σ share·rate·mean / Σ share·rate, by linear programs."""
    means = np.asarray(means, float)
    rates = np.ones(len(means)) if rates is None else np.asarray(rates, float)
    worst = means.min()
    for _ in range(4):
        gains = rates * (means - worst)
        best = optimize.linprog(-gains, A_eq=[np.ones(len(means))], b_eq=[1], bounds=shares).x
        worst = (best * rates) @ means / (best @ rates)
    return float(worst)


def discrete(values: Sequence[float], counts, *, known=True, excluded=None) -> Sample:
    """A sample on these values, whose ends are its range."""
    support = tuple(map(float, values))
    counts = np.asarray(counts, np.int64)
    return Sample(
        np.array(support)[counts > 0],
        counts[counts > 0],
        support[0],
        support[-1],
        support=support if known else None,
        excluded=excluded,
    )


def binary(events: int, n: int, cost: float = 1.0) -> Sample:
    return discrete([0, cost], [n - events, events])


def all_counts(n: int, cells: int) -> Iterator[tuple[int, ...]]:
    for head in itertools.product(range(n + 1), repeat=cells - 1):
        if sum(head) <= n:
            yield (*head, n - sum(head))


def worst_miss(outcomes, bounds, laws, truth: Callable, *, upper=True) -> float:
    """The largest exact chance, over the laws, that a bound lies on the wrong side of the truth."""
    outcomes, bounds, sign = np.array(outcomes), np.array(bounds), 1 if upper else -1
    return max(
        stats.multinomial.pmf(outcomes, outcomes[0].sum(), law)
        @ (sign * (truth(law) - bounds) > 1e-9)
        for law in laws
    )
