"""Sets of mixtures: a least and a greatest share for each stratum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import InputError, require

Shares = Sequence[tuple[float, float]]

SUM_TOLERANCE = 1e-9
"""Shares typed as decimals may miss a total of 1 by this much."""


@dataclass(frozen=True)
class ShareSet:
    """The shares between `least` and `greatest` that sum to 1. Each limit can be reached."""

    least: Floats
    greatest: Floats

    def heaviest(self, values: Floats) -> Floats:
        """The shares that give the largest mean of the values, which run along the last axis."""
        return self.least + self.filled(values)

    def filled(self, values: Floats) -> Floats:
        """What those shares add to the least ones."""
        order = np.argsort(-values, axis=-1)
        room = (self.greatest - self.least)[order]
        spare = 1 - self.least.sum() - (np.cumsum(room, axis=-1) - room)
        extra = np.empty_like(room)
        np.put_along_axis(extra, order, np.clip(spare, 0.0, room), axis=-1)
        return extra

    def largest_mean(self, values: Floats) -> float:
        """The largest mean of one value per stratum."""
        return float(self.heaviest(values) @ values)


def require_feasible(shares: Shares) -> None:
    """Refuse share intervals that hold no mixture."""
    require(len(shares) > 0, "a mixture needs the share of at least one stratum")
    for index, (least, greatest) in enumerate(shares):
        if not 0 <= least <= greatest <= 1:
            raise InputError(
                f"the share of stratum {index} needs 0 <= least <= greatest <= 1, "
                f"got ({least}, {greatest})"
            )
    floor, ceiling = (math.fsum(limits) for limits in zip(*shares, strict=True))
    require(
        floor <= 1 + SUM_TOLERANCE,
        f"no mixture fits: the least shares sum to {floor:.10g}, above 1. Lower some of them",
    )
    require(
        ceiling >= 1 - SUM_TOLERANCE,
        f"no mixture fits: the greatest shares sum to {ceiling:.10g}, below 1. "
        "Raise some of them, or add the missing stratum",
    )


def share_set(shares: Shares) -> ShareSet:
    """Check the intervals, and narrow each to what the others leave for it."""
    require_feasible(shares)
    least, greatest = np.array(shares, dtype=np.float64).T
    least, greatest = least / max(1.0, least.sum()), greatest / min(1.0, greatest.sum())
    floors = np.clip(greatest - (greatest.sum() - 1), least, greatest)
    ceilings = np.clip(least + (1 - least.sum()), least, greatest)
    # Where a share is fixed, rounding can leave its two limits crossed.
    return ShareSet(np.minimum(floors, ceilings), np.maximum(floors, ceilings))
