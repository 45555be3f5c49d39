"""Levels at which the means of two strata are bounded together."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import split_delta
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.roots import last_safe
from bridgecontract.bounds.strata.binary import LEVEL_MARGIN

CORNERS = 15
ROUNDNESS = 1.45
"""At 2 the corners lie on a circle. Less favors two strata that weigh about the same."""


def corner_levels(samples: Sequence[Sample], *, delta: float) -> tuple[tuple[float, float], ...]:
    """Pairs of levels for any two of the strata. The first level rises, and the second falls.

    Claim: with probability at least 1 - delta, there is a pair at whose levels the one-sided bounds
        of two given strata both hold. So whatever is monotone in the two means is bounded by its
        worst value over the pairs. At 95% that has 1.2 to 1.35 of the normal slack.
    Source: derived here. The strata's p-values are independent and stochastically at least uniform,
        and the pairs cut a staircase of area at most delta from the unit square. Weighted strata
        may share their sampling units, so they get the union bound, which is a single corner.
    Checked: that area.
    Assumed: unweighted strata are independent, given their sizes.
    """
    if any(sample.weights is not None for sample in samples):
        return ((split_delta(delta, 2),) * 2,)
    if sum(sample.low < sample.high and sample.n > 0 for sample in samples) < 2:
        return ((delta, delta),)
    return staircase(delta)


@lru_cache(maxsize=64)
def staircase(delta: float) -> tuple[tuple[float, float], ...]:
    """The levels for any two independent bounds that never loosen as their level rises."""
    scores = np.cos((np.arange(CORNERS) + 0.5) * np.pi / (2 * CORNERS)) ** (2 / ROUNDNESS)

    def rising(radius: float) -> Floats:
        return np.asarray(special.ndtr(-radius * scores))

    def is_safe(radius: float) -> bool:
        levels = rising(radius)
        area = levels[0] + np.diff(levels, append=1.0) @ levels[::-1]
        return bool(area <= delta * (1 - LEVEL_MARGIN))

    levels = rising(last_safe(is_safe, safe=64.0, unsafe=0.0)).tolist()
    if levels[0] == 0:
        return ((split_delta(delta, 2),) * 2,)
    return tuple(zip(levels, reversed(levels), strict=True))
