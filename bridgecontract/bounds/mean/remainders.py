"""What the moments of the rounding remainders say about the values before rounding."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.bounds.mean.sample import Remainders, Sample

SUM_MARGIN = 1e-9
"""The stored sums are trusted to this fraction of the most that they could be."""

_NONE = Remainders(total=0.0, squares=0.0, largest=0.0)


def stored_sum(terms: Iterable[float]) -> float:
    """Keeping 11 digits of a sum drops the last bits, which depend on the order of the rows."""
    return float(f"{math.fsum(terms):.11g}")


def added_remainders(parts: Sequence[Remainders]) -> Remainders | None:
    """The remainders of all the parts, or None if nothing was rounded."""
    if not any(part.largest for part in parts):
        return None
    return Remainders(
        total=stored_sum(part.total for part in parts),
        squares=stored_sum(part.squares for part in parts),
        largest=max(part.largest for part in parts),
        unstated=stored_sum(part.unstated for part in parts),
    )


def joined_remainders(parts: Sequence[Remainders], *, n: int) -> Remainders:
    """The remainders of n rows that each have one from every part. Their spreads at most add."""
    total, spread = sum(part.total for part in parts), sum(_spread(part, n) for part in parts)
    largest, unstated = sum(part.largest for part in parts), sum(part.unstated for part in parts)
    return Remainders(total, spread**2 + (total + unstated) ** 2 / n, largest, unstated)


def remainders_after(sample: Sample, gaps: Floats, *, flipped: bool = False) -> Remainders:
    """The remainders once each row's r becomes gap + r, or gap − r if flipped; one gap a cell.

    The sum stays exact. The cross terms of the squares are unknown, so the spreads are added
    (Minkowski's inequality), which can only overstate them.
    """
    old, rows = sample.remainders or _NONE, sample.n
    if rows == 0:
        return _NONE
    weighted = gaps if sample.weights is None else gaps * sample.weights
    counts = sample.counts.astype(np.float64)
    added, widest = float((counts * weighted).sum()), float(gaps.max())
    if widest == 0 and not flipped:
        return old
    total = max(0.0, added - old.total - old.unstated) if flipped else added + old.total
    spread = math.sqrt((counts * (weighted - added / rows) ** 2).sum()) + _spread(old, rows)
    largest = widest if flipped else widest + old.largest
    return Remainders(total, spread**2 + (total + old.unstated) ** 2 / rows, largest, old.unstated)


def remainder_deviation(remainders: Remainders, *, n: float) -> float:
    """The standard deviation of the remainders over n rows."""
    return _spread(remainders, n) / math.sqrt(n)


def remainder_floor(
    remainders: Remainders, *, n: float, delta: float, weight_cap: float = 1.0
) -> float:
    """A number that the flat Dirichlet average of n remainders and a 0 rarely falls below.

    Claim: over the Dirichlet weights alone, it falls below with probability at most delta.
    Source: derived here. Let the N = n + 1 numbers r >= 0 have mean μ and variance σ², and let
        q = μ − d. The event is Σ (r_i − q)·E_i < 0 for independent unit exponentials, whose
        Chernoff bound is Π 1/(1 + s(r_i − q)). As s(r_i − q) >= −sμ, each logarithm obeys
        ln(1 + y) >= y − y²/(2(1 − sμ)). That is Bernstein's form, so with ℓ = ln(1/δ)/N it is
        enough that d >= √(2ℓ(σ² + d²)) + μℓ, a quadratic in d.
    Checked: 2ℓ < 1; otherwise the floor is 0.
    Assumed: `total` is at most the sum of the remainders, and `squares` at least their sum of
        squares. Where the floor is positive it rises with μ, so too low a sum is safe.
    """
    level = -math.log(delta) / (n + 1)
    if 2 * level >= 1:
        return 0.0
    mean, variance = remainders.total / (n + 1), remainder_deviation(remainders, n=n + 1) ** 2
    linear, room = mean * level, 1 - 2 * level
    drop = (linear + math.sqrt(2 * level * (linear**2 + variance * room))) / room
    return max(0.0, mean - drop - SUM_MARGIN * remainders.largest * weight_cap)


def _spread(remainders: Remainders, n: float) -> float:
    centered = remainders.squares * (1 + SUM_MARGIN) - remainders.total**2 / n
    return math.sqrt(max(0.0, centered))
