"""Stochastic gradients. Every bound here is on the mean over runs."""

import math
from collections.abc import Sequence
from functools import partial

from bridgecontract.base.rounding import MARGIN, pad_up
from bridgecontract.rates import methods
from bridgecontract.rates.clauses import CURVED, SHORT_STEP, SOME_STEPS, STABLE_STEP
from bridgecontract.rates.entry import (
    Clause,
    Confidence,
    Cost,
    Entry,
    Form,
    Iterate,
    Property,
    Quantity,
)
from bridgecontract.rates.recursions import decay, noisy_decay, slack

# A decreasing schedule is followed in blocks over which its step changes by one part in this many.
SCHEDULE_RESOLUTION = 2000


def _recursion(
    k: int, alpha: float, L: float, mu: float, M: float, gap0: float, xi: float = 1.0
) -> float:
    return noisy_decay(k, gap0, mu * alpha * slack(alpha, L), L * alpha**2 * M / 2, xi)


def _textbook_floor(k: int, alpha: float, L: float, mu: float, M: float, gap0: float) -> float:
    return noisy_decay(k, gap0, alpha * mu, L * alpha**2 * M / 2)


def _textbook_geometric(
    k: int, alpha: float, L: float, mu: float, M: float, gap0: float, xi: float
) -> float:
    return max(alpha * L * M / mu, gap0) * decay(min(alpha * mu / 2, (xi - 1) / xi), k)


def _scheduled(
    k: int, schedule: Sequence[float], L: float, mu: float, M: float, gap0: float
) -> float:
    gap = gap0
    for alpha in schedule[:k]:
        gap = pad_up(_recursion(1, alpha, L, mu, M, gap))
    return gap


def _decreasing(k: int, L: float, mu: float, M: float, gap0: float) -> float:
    """Each block takes the contraction of its shortest step and the noise of its longest."""
    gap, done = gap0, 0
    while done < k:
        block = min(k - done, max(1, done // SCHEDULE_RESOLUTION))
        longest, shortest = (2 / (2 * L + mu * j) for j in (done, done + block - 1))
        rate = mu * shortest * slack(shortest, L)
        gap = pad_up(noisy_decay(block, gap, rate, L * longest**2 * M / 2))
        done += block
    return gap


def _growing_batches(k: int, xi: float) -> float:
    """Batches of ⌈ξ^j⌉ draws, from above."""
    exponent = k * math.log(xi)
    return k + math.expm1(exponent) / (xi - 1) if exponent < 600 else math.inf


def _svrg_factor(alpha: float, L: float, mu: float, p: int, Lrow: float = 0.0) -> float:
    h = alpha * max(L, Lrow)
    return pad_up((1 / (mu * alpha * p) + 2 * h) / (1 - 2 * h))


def _svrg_contracts(alpha: float, L: float, mu: float, p: int, Lrow: float = 0.0) -> bool:
    return 0 < alpha * max(L, Lrow) < 0.25 and mu > 0 and _svrg_factor(alpha, L, mu, p, Lrow) < 1


_InExpectation = partial(Entry, confidence=Confidence.EXPECTATION)
_RECURSION = "u_k, where u_0 = Δ₀ and u_{{j+1}} = (1 − μα_j(2 − Lα_j))·u_j + Lα_j²{}/2"
_FROM_DESCENT = "sgd-descent with gradient domination, unrolled."

ENTRIES = (
    _InExpectation(
        "sgd-nonconvex",
        methods.SGD,
        Quantity.GRADIENT,
        iterate=Iterate.RANDOM,
        clauses=(STABLE_STEP, SOME_STEPS),
        textbook=Form(
            "hM + 2LΔ₀/(hk)",
            lambda k, alpha, L, M, gap0: alpha * L * M + 2 * gap0 / (alpha * k),
            clauses=(SHORT_STEP,),
        ),
        tighter=(
            Form(
                "(hM + 2LΔ₀/(hk))/(2 − h)",
                lambda k, alpha, L, M, gap0: (
                    (alpha * L * M + 2 * gap0 / (alpha * k)) / slack(alpha, L)
                ),
            ),
        ),
        source="sgd-descent, summed over the run.",
        note="It also bounds the mean at an iterate drawn uniformly from x_0, …, x_{k−1}.",
    ),
    _InExpectation(
        "sgd-strongly-convex",
        methods.SGD,
        Quantity.GAP,
        assumes=(Property.GRADIENT_DOMINATED,),
        clauses=(CURVED,),
        textbook=Form(
            "φ + (1 − αμ)^k(Δ₀ − φ) with φ = hM/(2μ)", _textbook_floor, clauses=(SHORT_STEP,)
        ),
        tighter=(
            Form(
                "φ + (1 − αμ(2 − h))^k(Δ₀ − φ) with φ = hM/(2μ(2 − h))",
                lambda k, alpha, L, mu, M, gap0: _recursion(k, alpha, L, mu, M, gap0),
                clauses=(STABLE_STEP,),
            ),
            Form(
                _RECURSION.format("M"),
                _scheduled,
                clauses=(
                    Clause(
                        "the schedule has k steps with Lα_j < 2",
                        lambda k, schedule, L: (
                            k <= len(schedule) and slack(max(schedule[:k], default=0), L) > 0
                        ),
                    ),
                ),
            ),
        ),
        source=_FROM_DESCENT,
        note="A constant step never gets below the floor φ. The tighter forms are exact at μ = L.",
    ),
    _InExpectation(
        "sgd-geometric-variance",
        methods.SGD,
        Quantity.GAP,
        assumes=(Property.GRADIENT_DOMINATED,),
        clauses=(STABLE_STEP, CURVED, Clause("ξ > 1", lambda xi: xi > 1)),
        textbook=Form(
            "max(hM/μ, Δ₀)·max(1 − αμ/2, 1/ξ)^k", _textbook_geometric, clauses=(SHORT_STEP,)
        ),
        tighter=(Form(_RECURSION.format("Mξ^(−j)"), _recursion),),
        cost=Cost("stochastic gradients, if batches supply the decay", _growing_batches),
        source=_FROM_DESCENT,
    ),
    _InExpectation(
        "sgd-decreasing-step",
        methods.SGD_DECREASING,
        Quantity.GAP,
        assumes=(Property.GRADIENT_DOMINATED,),
        clauses=(
            CURVED,
            Clause(
                "the first step α, if given, is 1/L",
                lambda L, alpha=None: alpha is None or abs(alpha * L - 1) <= MARGIN,
            ),
        ),
        textbook=Form(
            "2L·max(M/μ, Δ₀)/(2L + μk)",
            lambda k, L, mu, M, gap0: 2 * L * max(M / mu, gap0) / (2 * L + mu * k),
        ),
        tighter=(Form(_RECURSION.format("M"), _decreasing),),
        source=_FROM_DESCENT,
        note="The schedule 2/(μ(j + 1)), which lacks the offset, is not covered.",
    ),
    _InExpectation(
        "sgd-minibatch",
        methods.SGD,
        Quantity.GAP,
        assumes=(Property.GRADIENT_DOMINATED,),
        clauses=(STABLE_STEP, CURVED),
        textbook=Form(
            "φ + (1 − αμ)^k(Δ₀ − φ) with φ = hM/(2μp)",
            lambda k, alpha, L, mu, M, p, gap0: _textbook_floor(k, alpha, L, mu, M / p, gap0),
            clauses=(SHORT_STEP,),
        ),
        tighter=(
            Form(
                "φ + (1 − αμ(2 − h))^k(Δ₀ − φ) with φ = hM/(2μp(2 − h))",
                lambda k, alpha, L, mu, M, p, gap0: _recursion(k, alpha, L, mu, M / p, gap0),
            ),
        ),
        cost=Cost("stochastic gradients", lambda k, p: k * p),
        source="sgd-strongly-convex, for the mean of p independent draws of variance M.",
    ),
    _InExpectation(
        "svrg",
        methods.SVRG,
        Quantity.GAP,
        assumes=(Property.CONVEX_SUMMANDS, Property.STRONGLY_CONVEX),
        clauses=(CURVED, Clause("0 < h < 1/4 and ρ < 1", _svrg_contracts)),
        textbook=Form(
            "ρ^k·Δ₀ with ρ = 1/(μα(1 − 2h)p) + 2h/(1 − 2h) and h = α·max(L, Lrow)",
            lambda k, alpha, L, mu, p, gap0, Lrow=0.0: (
                decay(1 - _svrg_factor(alpha, L, mu, p, Lrow), k) * gap0
            ),
        ),
        source="Johnson and Zhang (2013).",
        note="The smoothness of the mean is not enough, and returning the last inner iterate is "
        "not covered.",
    ),
)
