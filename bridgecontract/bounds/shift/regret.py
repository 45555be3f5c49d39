"""Carry a bound on the reference population to deployment, when the rows are not at hand.

Each map takes the exact worst case around the most spread-out law that the given bounds allow.
"""

import math

import numpy as np

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import MARGIN, pad_down, pad_up
from bridgecontract.bounds.shift.balls import Ball, RatioBall, TotalVariationBall, is_single_law
from bridgecontract.bounds.shift.worst_case import Law, step_up, worst_mean
from bridgecontract.bounds.strata.shares import Shares, ShareSet, share_set


def risk_under(ball: Ball, *, bound: float, low: float, high: float, share: float = 1.0) -> float:
    """Bound the deployment mean of a value in [low, high] whose reference mean is at most `bound`.

    For a mean within a group, `share` is at most the group's part of the reference population.

    Claim: no population in the ball has a mean above the result.
    Source: derived here. Among laws with that mean, the one on the two ends of the range is
        largest in the convex order. On [0, 1] this gives r + τ, Γr, r + √(ρr(1 - r)) and the
        largest p with kl(p‖r) <= ρ.
    Checked: a finite range; the bound is a number.
    Assumed: the reference bound holds; deployment lies in the ball.
    """
    require(-math.inf < low <= high < math.inf, f"need a finite range, got {low=}, {high=}")
    require(not math.isnan(bound), "the reference bound is NaN")
    bound = max(bound, low)
    if bound >= high or is_single_law(ball):
        return float(min(bound, high))
    top = min(1.0, pad_up((bound - low) / (high - low)))
    law = Law(np.array([low, high], dtype=np.float64), np.array([1 - top, top]))
    return _worst(law, ball, share)


def regret_under(ball: Ball, *, bound: float, width: float, risk: float | None = None) -> float:
    """Bound deployment regret against any comparator, under any shift in the ball.

    `bound` bounds the reference regret and the loss spans `width`. `risk`, if known, bounds the
    model's reference risk above the least possible loss.

    Claim: no population in the ball has a regret above the result.
    Source: derived here. The difference of losses lies in [-width, width], has mean at most
        `bound`, and a positive part of mean at most `risk`. The most spread-out such law sits on
        -width, 0 and width. It gives at most r + 2τ·width, and L·r + (Γ - L)·risk.
    Checked: a finite width; risk >= 0; the bound is a number.
    Assumed: the reference bound holds against every rule that may be the comparator in deployment.
    """
    require(0 <= width < math.inf, f"need a finite width of the loss, got {width=}")
    require(risk is None or risk >= 0, f"risk above the least loss cannot be negative, got {risk}")
    require(not math.isnan(bound), "the reference bound is NaN")
    if risk is None or risk >= (width + bound) / 2 or is_single_law(ball) or width == 0:
        bound = bound if risk is None else min(bound, risk)
        return risk_under(ball, bound=bound, low=-width, high=width)
    worse = min(1.0, pad_up(risk / width))
    better = max(0.0, (risk - bound) / width)
    masses = np.array([better, max(0.0, 1 - better - worse), worse])
    return _worst(Law(np.array([-width, 0.0, width]), masses), ball)


def bayes_regret_under_covariate_shift(ball: Ball, *, bound: float, width: float) -> float:
    """Bound deployment regret against the Bayes rule when only the law of the inputs moves.

    Claim: no population in the ball with the same P(label | input) has regret above the result.
    Source: derived here. Regret at each input lies in [0, width] and does not move, so it is a
        risk. Label shift moves P(label | input) and needs `regret_under`.
    Checked: a finite width; the bound is a number.
    Assumed: the reference bound holds; P(label | input) is unchanged.
    """
    return risk_under(ball, bound=bound, low=0.0, high=width)


def mixture_ratio_ball(reference_shares: Shares, shares: Shares) -> RatioBall:
    """A likelihood-ratio ball that holds every deployment mixture, around any reference mixture."""
    reference, deployed = _share_sets(reference_shares, shares)
    grows, shrinks = deployed.greatest > 0, reference.greatest > 0
    with np.errstate(divide="ignore", over="ignore"):
        upper = np.max(deployed.greatest[grows] / reference.least[grows])
        lower = np.min(deployed.least[shrinks] / reference.greatest[shrinks])
    return RatioBall(max(1.0, pad_up(upper)), min(1.0, pad_down(lower)))


def mixture_tv_ball(reference_shares: Shares, shares: Shares) -> TotalVariationBall:
    """A total-variation ball that holds every deployment mixture, around any reference mixture.

    The distance is both what some strata gain and what the others lose. Letting one stratum take
    both sides makes the best split a matter of sorting; with two strata that loses nothing.
    """
    reference, deployed = _share_sets(reference_shares, shares)
    gains = np.maximum(deployed.greatest - reference.least, 0.0)
    losses = np.maximum(reference.greatest - deployed.least, 0.0)
    order = np.argsort(np.arctan2(losses, gains))
    gained = np.append(0.0, np.cumsum(gains[order]))
    lost = losses.sum() - np.append(0.0, np.cumsum(losses[order]))
    distance = float(np.interp(0.0, gained - lost, gained))
    return TotalVariationBall(min(1.0, distance + MARGIN * len(shares)))


def _share_sets(reference_shares: Shares, shares: Shares) -> tuple[ShareSet, ShareSet]:
    require(
        len(reference_shares) == len(shares),
        f"got reference shares for {len(reference_shares)} strata "
        f"and deployment shares for {len(shares)}",
    )
    return share_set(reference_shares), share_set(shares)


def _worst(law: Law, ball: Ball, share: float = 1.0) -> float:
    low, high = float(law.values[0]), float(law.values[-1])
    return min(high, step_up(worst_mean(law, ball, high=high, share=share), width=high - low))
