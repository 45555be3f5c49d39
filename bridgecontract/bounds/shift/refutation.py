"""Refute a declared shift from unlabeled deployment scores.

Scores show only part of a population: two populations with the same scores can differ in every
label. So these tests can refute a declared shift, and can never establish one.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Floats, finite_floats
from bridgecontract.base.errors import InputError, require
from bridgecontract.base.rounding import delta_of, split_delta
from bridgecontract.bounds.mean.bands import tail_band
from bridgecontract.bounds.mean.binomial import rate_upper
from bridgecontract.bounds.shift.balls import (
    Ball,
    ChiSquareBall,
    KLBall,
    RatioBall,
    TotalVariationBall,
)
from bridgecontract.bounds.shift.worst_case import step_down
from bridgecontract.bounds.strata.shares import share_set

THRESHOLDS = 400


@dataclass(frozen=True)
class ShiftRefutation:
    """What unlabeled scores say about a declared shift. Not refuted does not mean that it holds."""

    refuted: bool
    least_radius: float
    """The least radius that the scores force, of the declared kind: for a likelihood ratio, its
    upper limit. For no shift or a mixture, the total variation from the declared populations."""
    confidence: float
    reference_rows: int
    deployment_rows: int


def refute_ball(
    reference: Any, deployment: Any, ball: Ball | None = None, *, confidence: float = 0.95
) -> ShiftRefutation:
    """Test whether deployment lies outside the ball, or without a ball, whether it moved at all.

    Pass one score per row, or one decision per row as booleans, for which the test is sharper.

    Claim: the least radius exceeds the true one, or a true ball is refuted, with probability at
        most 1 - confidence.
    Source: derived here. No divergence grows when rows are reduced to "score above t". Bands bound
        the chance of that event and of its complement, at every t, in both populations.
    Checked: finite scores, and rows on both sides.
    Assumed: independent rows in each sample, scored by one model that was fitted on neither.
    """
    part = split_delta(delta_of(confidence), 4)
    scores = _read(reference, deployment)
    p = _event_uppers(scores.reference, scores, part)
    q = _deployment_lowers(scores, part)
    p, q = p[q > p], q[q > p]
    ball = ball or TotalVariationBall(0.0)
    radius = step_down(_forced_radius(ball, p, q), width=1.0)
    if isinstance(ball, RatioBall):
        radius = max(1.0, radius)
        refuted = radius > ball.upper or bool(np.any(1 - q < ball.lower * (1 - p)))
    else:
        radius = max(0.0, radius)
        refuted = radius > ball.radius
    return ShiftRefutation(refuted, radius, confidence, len(scores.reference), len(scores.deployed))


def refute_mixture(
    reference: Any,
    deployment: Any,
    *,
    strata: Any,
    shares: Mapping[Any, tuple[float, float]],
    confidence: float = 0.95,
) -> ShiftRefutation:
    """Test whether deployment lies outside a label shift or a change of subgroup mix.

    `strata` holds the label or group of each reference row, and `shares` maps each of them to its
    least and greatest share in deployment.

    Claim: a true set of mixtures is refuted with probability at most 1 - confidence.
    Source: as `refute_ball`; an event's chance in a mixture is the mixture of its chances.
    Checked: as `refute_ball`; the shares hold a mixture and name every stratum.
    Assumed: as `refute_ball`.
    """
    part = split_delta(delta_of(confidence), 4)
    limits, scores = share_set(list(shares.values())), _read(reference, deployment)
    groups = _split(scores.reference, strata, list(shares))
    stratum_part = split_delta(part, len(groups))
    uppers = np.column_stack([_event_uppers(group, scores, stratum_part) for group in groups])
    gaps = _deployment_lowers(scores, part) - np.sum(limits.heaviest(uppers) * uppers, axis=1)
    radius = max(0.0, step_down(float(gaps.max()), width=1.0))
    return ShiftRefutation(
        radius > 0, radius, confidence, len(scores.reference), len(scores.deployed)
    )


@dataclass(frozen=True)
class _Scores:
    reference: Floats
    deployed: Floats
    thresholds: Floats
    are_decisions: bool


def _read(reference: Any, deployment: Any) -> _Scores:
    first = finite_floats(reference, "the reference scores")
    second = finite_floats(deployment, "the deployment scores")
    require(len(first) and len(second), "need both reference scores and deployment scores")
    if np.asarray(reference).dtype == np.asarray(deployment).dtype == np.bool_:
        return _Scores(first, second, np.zeros(1), are_decisions=True)
    # Evenly spaced in log odds, to reach the tails, where a ratio is refuted.
    reach = np.log(2 * max(len(first), len(second)))
    levels = special.expit(np.linspace(-reach, reach, THRESHOLDS))
    cuts = [np.sort(side)[(levels * (len(side) - 1)).astype(int)] for side in (first, second)]
    thresholds = np.union1d(*cuts)
    with_ties = np.append(thresholds, np.nextafter(thresholds, -np.inf))
    return _Scores(first, second, with_ties, are_decisions=False)


def _event_uppers(rows: Floats, scores: _Scores, delta: float) -> Floats:
    """Upper bounds on P(score > t) for each threshold, then on P(score <= t), each at delta."""
    n, below = len(rows), np.searchsorted(np.sort(rows), scores.thresholds, side="right")
    counts = np.append(n - below, below)
    if scores.are_decisions:
        return np.array([rate_upper(count, n=n, delta=delta) for count in counts.tolist()])
    distinct, index = np.unique(counts, return_inverse=True)
    return tail_band(distinct, n=n, delta=delta)[index]


def _deployment_lowers(scores: _Scores, delta: float) -> Floats:
    return 1 - np.roll(_event_uppers(scores.deployed, scores, delta), len(scores.thresholds))


def _forced_radius(ball: Ball, p: Floats, q: Floats) -> float:
    """The least radius at which events of reference chance p reach the larger chance q."""
    match ball:
        case TotalVariationBall():
            radii = q - p
        case RatioBall():
            radii = q / p
        case ChiSquareBall():
            radii = (q - p) ** 2 / (p * (1 - p))
        case KLBall():
            radii = special.rel_entr(q, p) + special.rel_entr(1 - q, 1 - p)
    return float(np.max(radii, initial=0.0))


def _split(scores: Floats, strata: Any, names: list[Hashable]) -> list[Floats]:
    labels = np.asarray(strata, dtype=object)
    require(
        labels.shape == scores.shape,
        f"need one stratum per reference score, got shape {labels.shape} for {len(scores)} scores",
    )
    position = {name: k for k, name in enumerate(names)}
    try:
        index = np.array([position[label] for label in labels.tolist()])
    except KeyError as error:
        raise InputError(f"stratum {error} has no declared share: add it to the shares") from error
    ends = np.cumsum(np.bincount(index, minlength=len(names)))
    return np.split(scores[np.argsort(index)], ends[:-1])
