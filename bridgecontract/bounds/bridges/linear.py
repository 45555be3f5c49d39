"""The bridge from a margin loss to error rate for norm-bounded linear classes."""

import math
from collections.abc import Callable

from bridgecontract.base.rounding import pad_down, pad_up
from bridgecontract.bounds.arguments import entry_for, require_non_negative, require_positive
from bridgecontract.bounds.bridges.margin import psi

_LARGEST_USEFUL_SCORE = 40.0
"""Beyond this score the bridges equal those over all functions, to rounding."""


def linear_class_regret(
    excess: float, *, loss: str, intercept_bound: float, minimizability_gap: float
) -> float:
    """Bound the error rate above the **Bayes** error, for scores w·x + b with a bounded |b|.

    `excess` is within the class. `minimizability_gap` bounds the class's least surrogate risk minus
    the mean of the least loss that the class can reach at each input on its own. It depends on the
    true probabilities, so it is an assumption; without it, no bound follows.

    Args:
        excess: The model's mean training loss on the population, minus the least in the class.
        loss: "hinge", "squared-hinge", "logistic" or "exponential".
        intercept_bound: The limit on |b|.
        minimizability_gap: The stated gap.

    Claim: the regret against Bayes, and so against the best in class, is at most the result.
    Source: the result is credited to Awasthi, Mao, Mohri and Zhong. The proof is that of
        `convex_margin_regret`, with only the scores that the class reaches at every input.
    Checked: the terms are finite and at least 0; intercept_bound > 0; the loss has an entry.
    Assumed: the class holds every constant score up to intercept_bound; the stated gap.
    """
    bridge = entry_for(loss, LINEAR_BRIDGES, "the error rate of a linear class")
    require_non_negative(excess=excess, minimizability_gap=minimizability_gap)
    require_positive(intercept_bound=intercept_bound)
    total = pad_up(excess + minimizability_gap)
    return min(1.0, pad_up(bridge(total, min(intercept_bound, _LARGEST_USEFUL_SCORE))))


def _hinge(excess: float, score: float) -> float:
    return excess / min(score, 1.0)


def _logistic(excess: float, score: float) -> float:
    free = psi(excess, loss="logistic")
    log_cosh = math.log1p(2 * math.sinh(score / 4) ** 2)
    return free if free <= pad_down(math.tanh(score / 2)) else 2 * (excess + log_cosh) / score


def _exponential(excess: float, score: float) -> float:
    free = psi(excess, loss="exponential")
    tangent = excess / math.sinh(score) + math.tanh(score / 2)
    return free if free <= pad_down(math.tanh(score)) else tangent


def _squared_hinge(excess: float, score: float) -> float:
    free = psi(excess, loss="squared-hinge")
    return free if free <= score else (excess / score + score) / 2


LINEAR_BRIDGES: dict[str, Callable[[float, float], float]] = {
    "hinge": _hinge,
    "logistic": _logistic,
    "exponential": _exponential,
    "squared-hinge": _squared_hinge,
}
