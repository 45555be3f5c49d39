"""Making slopes exactly orthogonal to the columns whose coefficients are free.

A coefficient that costs nothing, such as an intercept, can exploit any correlation between its
column and the slopes, however small. Floats cannot make that correlation exactly 0, so this module
proves that an exact solution lies close by.

Write the slopes as a sum of parts with amounts h ≥ 0 and unit vectors e. With a a row of the free
columns, m = e ⊗ a and weights p, the correlation is ρ = Σ p·h·m. Put G = Σ p·h·m·mᵀ. Multiplying
each part by 1 − mᵀG⁻¹ρ turns ρ into exactly 0, and by Cauchy–Schwarz no part changes by a larger
share than max ‖m‖ · ‖ρ‖, both in the norm of G⁻¹. Under squared loss every slope is feasible, so
the same correction is subtracted, with h = 1, and its size in single rows does not matter.
"""

import math
from dataclasses import dataclass

import numpy as np

from bridgecontract.base.arrays import Bools, Floats
from bridgecontract.duality.gram import FreeGram
from bridgecontract.linear.losses import Squared
from bridgecontract.linear.problem import Problem

# More free coefficients than this are balanced only if their square matrix is small beside X.
MAX_FREE_COEFFICIENTS = 2500
ROUNDS = 8
# Distances are multiplied by this, for the rounding of the whitening itself.
SAFETY = 2


@dataclass(frozen=True, eq=False)
class Balanced:
    """Feasible slopes, and how far they are from slopes that are exactly balanced.

    Attributes:
        distance: each output's slopes change by at most this, as a weighted root mean square.
        share: no part changes by a larger share of itself. Unused under squared loss.
    """

    slopes: Floats
    distance: float = 0.0
    share: float = 0.0


def can_balance(problem: Problem, free: Bools) -> bool:
    count = int(free.sum()) * problem.loss.outputs
    return count <= MAX_FREE_COEFFICIENTS or 4 * count**2 <= problem.design.entries


def balance(problem: Problem, slopes: Floats, free: Bools) -> Balanced | None:
    """Balance feasible slopes against the free columns, or None if that cannot be shown."""
    if not free.any():
        return Balanced(slopes)
    if not can_balance(problem, free):
        return None
    if isinstance(problem.loss, Squared):
        return _by_subtraction(FreeGram(problem, free, slopes))
    if free[: problem.design.features].any():
        slopes = _without_traces(problem, slopes)
    return _by_shares(problem, slopes, free)


def _by_subtraction(gram: FreeGram) -> Balanced | None:
    slopes, basis = gram.slopes, gram.whitening()
    if basis is None:
        return None
    pull, noise = gram.correlation(slopes, basis)
    if np.linalg.norm(pull) > noise:
        slopes = slopes - gram.scores(basis @ pull)
        pull, noise = gram.correlation(slopes, basis)
    return Balanced(slopes, SAFETY * (float(np.linalg.norm(pull)) + noise))


def _by_shares(problem: Problem, slopes: Floats, free: Bools) -> Balanced | None:
    for _ in range(ROUNDS):
        gram = FreeGram(problem, free, slopes)
        basis = gram.whitening()
        if basis is None:
            return None
        pull, noise = gram.correlation(slopes, basis)
        least = 1.0
        if np.linalg.norm(pull) > noise:
            shares = problem.loss.shares(slopes, gram.scores(basis @ pull))
            if shares.max() > 0.5:
                # Rows that a free column separates can only be balanced by a slope of exactly 0.
                slopes = problem.loss.feasible(slopes * np.where(shares > 0.9, 0, 1 - shares))
                continue
            slopes, least = _corrected(problem, slopes, shares)
            pull, noise = gram.correlation(slopes, basis)
        # G belongs to the parts as they were, at most 1 / least times what they are now.
        norm = SAFETY * (float(np.linalg.norm(pull)) + noise) / least
        share, steepest = gram.reach(basis) * norm, max(slopes.max(), -slopes.min())
        return Balanced(slopes, norm * math.sqrt(steepest), share) if share < 0.25 else None
    return None


def _without_traces(problem: Problem, slopes: Floats) -> Floats:
    """Set to 0 the slopes that are lost in the rounding of the others."""
    sizes = np.abs(slopes)
    kept = sizes > 1e-13 * sizes.max()
    return slopes if kept.all() else problem.loss.feasible(slopes * kept)


def _corrected(problem: Problem, slopes: Floats, shares: Floats) -> tuple[Floats, float]:
    """Feasible slopes after the correction, and the least factor by which a part was multiplied.

    The array of shares is used up.
    """
    grown, least = shares < 0, 1 - max(float(shares.max()), 0)
    corrected = np.multiply(np.subtract(1, shares, out=shares), slopes, out=shares)
    feasible = problem.loss.feasible(corrected)
    # Clipping a slope would undo the balance; shrinking all of them alike keeps it.
    clipped = grown & (feasible != corrected)
    shrink = float((feasible[clipped] / corrected[clipped]).min(initial=1))
    if shrink < 1:
        feasible = problem.loss.feasible(shrink * corrected)
    return feasible, shrink * least
