"""Confidence bounds on the difference of two root mean squares, such as two models' RMSE."""

import math

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import add_up, pad_down, pad_up, split_delta
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.sample import Sample

_PARTS = 20


def root_difference_upper(
    differences: Sample, second: Sample, *, delta: float, precision: float = 0.0
) -> float:
    """Bound √E[a] − √E[b] from above, from samples of a − b and of b.

    Claim: with probability at least 1 - delta, the difference is at most the result.
    Source: derived here. With d = E[a − b], it is √(E[b] + d) − √E[b]. That rises with d, which
        takes 19 twentieths of delta. In E[b] it falls if d > 0 and rises if d < 0. So the true sign
        of d fixes the one side of E[b] that has to hold, and the rest of delta pays for it.
    Checked: b is never negative; the clauses of `sample_upper`.
    Assumed: independent rows; a is never negative; each value is within `precision` of the truth.
    """
    share = _share(second, delta)
    gap = add_up(sample_upper(differences, delta=pad_down((_PARTS - 1) * share)), precision)
    return _root_gap(gap, _end(second, share, precision, is_upper=gap < 0))


def root_difference_lower(
    differences: Sample, second: Sample, *, delta: float, precision: float = 0.0
) -> float:
    """The lower counterpart of `root_difference_upper`, with the same source and clauses."""
    share = _share(second, delta)
    gap = -add_up(-sample_lower(differences, delta=pad_down((_PARTS - 1) * share)), precision)
    return _root_gap(gap, _end(second, share, precision, is_upper=gap > 0), upward=False)


def _share(second: Sample, delta: float) -> float:
    require(second.low >= 0, f"squares cannot be negative, but their range starts at {second.low}")
    return split_delta(delta, _PARTS)


def _end(second: Sample, delta: float, precision: float, *, is_upper: bool) -> float:
    if is_upper:
        return add_up(sample_upper(second, delta=delta), precision)
    return max(0.0, -add_up(-sample_lower(second, delta=delta), precision))


def _root_gap(gap: float, base: float, *, upward: bool = True) -> float:
    """√(base + gap) − √base without cancellation. Raising base to −gap only lowers the result."""
    base = max(base, -gap)
    value = gap and gap / (math.sqrt(base + gap) + math.sqrt(base))
    return pad_up(value) if upward else pad_down(value)
