"""What the best threshold on a model's own score would save.

Any other threshold reverses the decision on the rows nearest to the present one, on one side of it.
So the labels of those rows, in order of distance, are all that the bounds need.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.base.rounding import pad_down, pad_up, require_delta, split_delta
from bridgecontract.bounds.mean.binomial import rate_lower, rate_upper
from bridgecontract.bounds.mean.confidence import sample_upper
from bridgecontract.bounds.mean.sample import Method
from bridgecontract.bounds.mean.summary import summarize

_FEWEST_ROWS, _GROWTH = 4, 1.25
_SHARE_FOR_MASS = 8


@dataclass(frozen=True, eq=False)
class Flank:
    """The rows on one side of the threshold, in bands of score from the threshold outward."""

    counts: Ints
    """For each band, its negative and its positive rows."""
    tied: Bools
    """Whether all of a band's rows have one score, so that no threshold parts them."""
    savings: Floats
    """What reversing the decision saves on a negative row and on a positive one."""

    @cached_property
    def within(self) -> Ints:
        """The negative and the positive rows up to each edge. The first is the threshold itself."""
        return np.vstack([np.zeros(2, np.int64), np.cumsum(self.counts, axis=0)])

    @cached_property
    def rows_within(self) -> Ints:
        return np.asarray(self.within.sum(axis=1))

    def cases(self) -> Ints:
        """Counts of reversed rows. No threshold does better than the best of them."""
        saves = self.savings > 0
        in_bands = np.where(self.tied[:, None] | saves, self.within[1:], self.within[:-1])
        # The best threshold may also lie before the first row.
        return _undominated(np.vstack([self.within[:1], in_bands]), np.where(saves, 1, -1))


def saving_on_rows(flanks: Sequence[Flank]) -> float:
    """The mean loss that moving the threshold to the best edge would save on these rows."""
    return max(float((each.within @ each.savings).max()) for each in flanks) / _rows(flanks)


def threshold_regret_upper(
    flanks: Sequence[Flank], *, delta: float, method: Method = "gaffke"
) -> float:
    """Bound from above the model's mean loss, minus that of the best threshold on its score.

    Claim: with probability at least 1 − delta, no threshold saves more than the result.
    Source: derived here. The population fixes the best threshold, or a limit of thresholds, so only
        the bound on its savings has to hold, and the largest of all such bounds pays for no union.
        That bound rises with each row's value. So the band that holds the best threshold may count
        all its rows that would save, and none that would cost, however the bands were chosen.
    Checked: 0 < delta < 1.
    Assumed: i.i.d. rows that played no part in choosing the model or its threshold.
    """
    n, bound = _rows(flanks), 0.0
    for flank in flanks:
        values = np.append(flank.savings, 0.0)
        low, high = float(values.min()), float(values.max())
        for case in flank.cases() if high > 0 else ():
            sample = summarize(values, low=low, high=high, counts=np.append(case, n - case.sum()))
            upper = sample_upper(sample, delta=delta, method=method)
            bound = max(bound, pad_up(upper, scale=high - low))
    return bound


def threshold_regret_under_label_shift(
    flanks: Sequence[Flank], *, positive_rate: tuple[float, float], delta: float
) -> float:
    """Bound from above what the best threshold saves, whatever the positive rate within a range.

    Claim: with probability at least 1 − delta, no threshold saves more than the result in any
        population that has the same two classes at such a rate.
    Source: derived here. A threshold's saving is linear in the rate, so the worst pair of the two
        has one end of the range, and the population fixes that pair. The share of each class that
        it reverses is binomial, and takes half of delta. Bands count as they do with no shift.
    Checked: 0 < delta < 1.
    Assumed: i.i.d. rows that played no part in choosing the model or its threshold.
    """
    half, sizes = split_delta(delta, 2), sum(flank.within[-1] for flank in flanks)
    shares, bound = np.array([[1 - rate, rate] for rate in positive_rate]), 0.0
    for flank in flanks:
        bounds = [rate_upper if saving > 0 else rate_lower for saving in flank.savings]
        for case in flank.cases():
            parts = zip(bounds, case, np.asarray(sizes), strict=True)
            reversed_ = [each(rows, n=size, delta=half) for each, rows, size in parts]
            saving = float((shares @ (flank.savings * reversed_)).max())
            bound = max(bound, pad_up(saving, scale=float(np.abs(flank.savings).sum())))
    return bound


def threshold_regret_lower(flanks: Sequence[Flank], *, delta: float) -> float:
    """Bound from below what the best threshold on the model's score saves.

    Claim: with probability at least 1 − delta, some threshold saves at least the result.
    Source: derived here. Break ties at random, which only mixes thresholds. The population's mass
        up to the row of rank k + 1 from the threshold is Beta(k + 1, n − k). Given that row, the k
        nearer ones are i.i.d. within that mass, so those that would save are binomial. The ranks
        follow from n alone, and share delta. Within a band, the rows that would save come last.
    Checked: 0 < delta < 1.
    Assumed: i.i.d. rows that played no part in choosing the model or its threshold.
    """
    require_delta(delta)
    n = _rows(flanks)
    return max(surest_move(flank, n=n, delta=split_delta(delta, 2))[0] for flank in flanks)


def surest_move(flank: Flank, *, n: int, delta: float) -> tuple[float, int]:
    """The greatest saving that is proved on one flank, and the number of rows that prove it."""
    steps = np.arange(max(1, math.ceil(math.log(n / _FEWEST_ROWS, _GROWTH))))
    ranks = np.unique((_FEWEST_ROWS * _GROWTH**steps).astype(np.int64))
    for_mass = split_delta(delta, len(ranks) * _SHARE_FOR_MASS)
    for_labels = pad_down(for_mass * (_SHARE_FOR_MASS - 1))
    ranks, label = ranks[ranks < flank.rows_within[-1]], int(flank.savings.argmax())
    if not len(ranks):
        return 0.0, 0
    band = np.searchsorted(flank.rows_within, ranks, side="right") - 1
    saving = np.maximum(flank.within[band, label], ranks - flank.within[band + 1, 1 - label])
    least, most = sorted(flank.savings.tolist())
    rates = np.nan_to_num(special.betaincinv(saving, ranks - saving + 1, for_labels))
    best = int((ranks * (least + (most - least) * rates)).argmax())
    rank, rate = int(ranks[best]), rate_lower(saving[best], n=ranks[best], delta=for_labels)
    on_each = pad_down(least + (most - least) * rate, scale=abs(least) + abs(most))
    return max(0.0, pad_down(on_each * rate_lower(rank + 1, n=n, delta=for_mass))), rank


def _undominated(cases: Ints, signs: Ints) -> Ints:
    """Without those that another matches or beats in both its counts."""
    signed = np.unique(cases * signs, axis=0)[::-1]
    best_before = np.maximum.accumulate(signed[:-1, 1])
    return np.asarray(signed[np.append(True, signed[1:, 1] > best_before)] * signs)


def _rows(flanks: Sequence[Flank]) -> int:
    return sum(int(each.rows_within[-1]) for each in flanks)
