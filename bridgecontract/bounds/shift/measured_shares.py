"""The shares of classes, groups or bins in deployment, from rows without labels."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.rounding import pad_down, require_delta, split_delta
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper
from bridgecontract.bounds.shift.three_rates import Flagged, positive_share

VARIANCE_PARTS = 10
"""One part in this many of delta bounds the variances."""

ROUNDS, FLOOR_ROUNDS = 30, 6
LEAST_SHARE = 1e-100
ROUNDING = 1e-11
"""More than the rounding error of a sum over the classes of products of shares."""


def seen_shares(counts: Sequence[int], *, delta: float) -> Floats:
    """The least share of each part and the greatest, where each row shows its part.

    Claim: with probability at least 1 - delta, every share lies in its range.
    Source: Clopper–Pearson bounds, with a union bound over the parts and their two ends.
    Checked: every binomial tail.
    Assumed: independent rows; the list of parts does not depend on them.
    """
    # With two parts, each end of one interval is an end of the other.
    n, level = sum(counts), split_delta(delta, 2 if len(counts) == 2 else 2 * len(counts))
    return np.array(
        [[end(rows, n=n, delta=level) for rows in counts] for end in (rate_lower, rate_upper)]
    )


def found_shares(counts: Sequence[int], *, delta: float) -> Floats:
    """As `seen_shares`, where the rows themselves gave the list of parts. The last is all others.

    Claim: with probability at least 1 - delta, every share lies in its range.
    Source: derived here. Each part of the population, seen or not, gets delta times its own share
        for a Clopper–Pearson floor. Any floor on that share gives a level, and so a higher floor.
    Assumed: independent rows; no part with a share under `LEAST_SHARE` is seen twice.
    """
    n = sum(counts)

    def floor(rows: int) -> float:
        share = LEAST_SHARE
        for _ in range(FLOOR_ROUNDS):
            share = max(share, rate_lower(rows, n=n, delta=pad_down(delta * share)))
        return share if share > LEAST_SHARE else 0.0

    low = np.array([*map(floor, counts[:-1]), 0.0])
    return np.array([low, np.minimum(1.0, 1 - (low.sum() - low) + ROUNDING)])


def class_shares(held_out: Ints, deployed: Ints, *, delta: float) -> Floats:
    """The least share of each class in deployment and the greatest. They cross if none fits.

    `held_out` counts rows by true and then predicted class, and `deployed` by predicted class.

    Claim: with probability at least 1 - delta, every share lies in its range.
    Source: `positive_share` for two classes, and otherwise derived here. With C for the held-out
        shares by class and q for deployment's, e = πC - q has mean 0 at the true shares π. Each
        entry is a sum over independent rows, so Bernstein's inequality bounds it, with variances
        from Clopper–Pearson bounds. For any matrix W, π = (q + e)W + π(I - CW). With W near the
        inverse of C, that turns ranges of π into narrower ones, which in turn bound e better. They
        start from π_k·C_kj <= q_j, and all rest on the same event.
    Checked: 0 < delta < 1.
    Assumed: independent rows; each class keeps its law.
    """
    require_delta(delta)
    classes, rows, live = len(held_out), held_out.sum(axis=1), int(deployed.sum())
    if classes == 2:
        least, greatest = positive_share(flagged_rates(held_out, deployed), delta=delta)
        negatives = max(0.0, 1 - greatest - ROUNDING), min(1.0, 1 - least + ROUNDING)
        return np.array([negatives, (least, greatest)]).T
    sizes = np.maximum(rows, 1)
    confusion, seen = held_out / sizes[:, None], deployed / live
    level = delta / VARIANCE_PARTS / (2 * classes * (classes + 1))
    spread = _variances(held_out, rows[:, None], level) / sizes[:, None]
    own_spread = _variances(deployed, np.array(live), level) / live
    surprise = math.log(2 * classes / (delta * (1 - 1 / VARIANCE_PARTS)))
    inverse = np.linalg.pinv(confusion, rcond=1e-3)
    rest = np.eye(classes) - confusion @ inverse
    floors = rate_intervals(held_out, rows[:, None], level)[0]
    caps = rate_intervals(deployed, np.array(live), level)[1] + ROUNDING
    low, high = np.zeros(classes), (caps / np.maximum(floors, caps)).min(axis=1)
    for _ in range(ROUNDS):
        reach = surprise / 3 * max(1 / live, (high / sizes)[rows > 0].max())
        error = reach + np.sqrt(reach**2 + 2 * surprise * (high**2 @ spread + own_spread))
        error += high[rows == 0].sum() + ROUNDING
        center = seen @ inverse + (low + high) / 2 @ rest
        radius = error @ abs(inverse) + (high - low) / 2 @ abs(rest) + ROUNDING
        low, high = np.maximum(low, center - radius), np.minimum(high, center + radius)
        low = np.maximum(low, 1 - (high.sum() - high) - ROUNDING)
        high = np.minimum(high, 1 - (low.sum() - low) + ROUNDING)
        if (low > high).any():
            break
    return np.array([low, high])


def likely_class_shares(held_out: Ints, deployed: Ints) -> Floats:
    """The shares that explain deployment's predictions best. It is an estimate, and no bound."""
    confusion = held_out / np.maximum(held_out.sum(axis=1, keepdims=True), 1)
    shares = np.maximum(deployed @ np.linalg.pinv(confusion), 0.0)
    return shares / shares.sum() if shares.any() else np.full(len(shares), 1 / len(shares))


def flagged_rates(held_out: Ints, deployed: Ints) -> list[Flagged]:
    """The counts of two classes, as `three_rates` takes them."""
    return [Flagged(int(each[1]), int(each.sum())) for each in (*held_out, deployed)]


def fits_some_mixture(held_out: Ints, deployed: Ints, sizes: Ints, *, level: float) -> bool:
    """Whether some mixture of the parts could give deployment's share of each of some sets.

    `held_out` counts each part's rows in each set, and `deployed` those of deployment. `sizes` has
    the rows of each part, and then of deployment.

    Claim: if deployment is such a mixture, the answer is no with probability at most `level` times
        twice the number of counts.
    Source: Clopper–Pearson bounds on every share, and a linear program over the mixtures.
    Assumed: independent rows; the sets do not depend on them.
    """
    low, high = rate_intervals(np.vstack([held_out, deployed]), sizes[:, None], level)
    if len(held_out) == 1:
        return bool((low.max(axis=0) <= high.min(axis=0)).all())
    from scipy import optimize  # slow to load

    infeasible = 2
    found = optimize.linprog(
        np.zeros(len(held_out)),
        A_ub=np.hstack([low[:-1], -high[:-1]]).T,
        b_ub=np.concatenate([high[-1], -low[-1]]),
        A_eq=np.ones((1, len(held_out))),
        b_eq=[1.0],
    )
    return bool(found.status != infeasible)


def rate_intervals(events: Ints, rows: Ints, level: float) -> Floats:
    """Clopper–Pearson bounds from below and above. Half the level covers their rounding."""

    def floor(events: Ints) -> Floats:
        quantile = special.betaincinv(np.maximum(events, 1), rows - events + 1, level / 2)
        return np.where(events > 0, np.nan_to_num(quantile), 0.0)

    return np.array([floor(events), 1 - floor(rows - events)])


def _variances(events: Ints, rows: Ints, level: float) -> Floats:
    """At least the variance of one row's event."""
    widest = np.clip(0.5, *rate_intervals(events, rows, level))
    return np.asarray(widest * (1 - widest) + ROUNDING)
