"""Confidence bounds on the calibration error, and on the bias of the mean prediction.

Each is the largest of several means. The population fixes which is largest, so an upper bound
spends the whole of delta on every one, while a lower bound has to split it.
"""

from collections.abc import Sequence

import numpy as np

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import require_delta, split_delta
from bridgecontract.bounds.reliability.bins import Bins, excess_predicted
from bridgecontract.bounds.reliability.signed_mean import signed_mean_upper

_EITHER = (1, -1)


def calibration_error(bins: Bins) -> float:
    """The mean, over the rows, of the distance between their bin's mean score and observed rate."""
    return float(np.abs(excess_predicted(bins)).sum() / max(1, bins.counts.sum()))


def calibration_error_upper(bins: Bins, *, delta: float) -> float:
    """Bound Σ |E[(label − score)·1(the row is in the bin)]|, the sum being over the bins.

    Claim: with probability at least 1 - delta, that sum is at most the result.
    Source: derived here. It is the mean of sign·(label − score), where each bin has the sign that
        it has in the population, and `signed_mean_upper` covers all signs.
    Checked: the bins are consistent; 0 < delta < 1.
    Assumed: independent, identically distributed rows; edges fixed before seeing them.
    """
    _require(bins, delta)
    parts = _each(bins)
    return signed_mean_upper(bins, parts, [_EITHER] * len(parts), delta=delta)


def calibration_error_lower(bins: Bins, *, delta: float) -> float:
    """The lower counterpart: at the signs of the rows, with delta split among all signs."""
    _require(bins, delta)
    parts = _each(bins)
    against = [(1 if excess > 0 else -1,) for excess in excess_predicted(bins)]
    share = split_delta(delta, 2 ** len(parts))
    return max(0.0, -signed_mean_upper(bins, parts, against, delta=share))


def bias(bins: Bins, bands: Sequence[float] = ()) -> float:
    """The largest distance between the mean score and the observed rate, over bands with rows."""
    excess = excess_predicted(bins)
    return max(
        abs(float(excess[band].sum() / max(1, bins.counts[band].sum())))
        for band in _bands(bins, bands)
    )


def band_sizes(bins: Bins, bands: Sequence[float]) -> list[int]:
    return [int(bins.counts[band].sum()) for band in _bands(bins, bands)]


def bias_upper(bins: Bins, bands: Sequence[float] = (), *, delta: float) -> float:
    """Bound the largest |E[score − label | the row is in the band]|, over the bands.

    `bands` are the edges between the bands, and must be edges of bins. With none, all is one band.

    Claim: with probability at least 1 - delta, that distance is at most the result.
    Source: derived here. Given their number, the rows of a band are independent draws from it.
    Checked and assumed: as for `calibration_error_upper`.
    """
    _require(bins, delta)
    runs = _bands(bins, bands)
    return max(signed_mean_upper(bins, [run], [_EITHER], delta=delta) for run in runs)


def bias_lower(bins: Bins, bands: Sequence[float] = (), *, delta: float) -> float:
    """The lower counterpart, with delta split among the bands and their two signs."""
    _require(bins, delta)
    runs, excess = _bands(bins, bands), excess_predicted(bins)
    share = split_delta(delta, 2 * len(runs))
    against = [(1 if excess[run].sum() > 0 else -1,) for run in runs]
    uppers = [
        signed_mean_upper(bins, [run], [sign], delta=share)
        for run, sign in zip(runs, against, strict=True)
    ]
    return max(0.0, -min(uppers))


def _each(bins: Bins) -> list[slice]:
    return [slice(index, index + 1) for index in range(len(bins.counts))]


def _bands(bins: Bins, bands: Sequence[float]) -> list[slice]:
    require(
        np.isin(bands, bins.edges[1:-1]).all() and (np.diff(bands) > 0).all(),
        f"the bands {list(bands)} must rise, and lie between the bins {bins.edges.tolist()}",
    )
    cuts = [0, *np.searchsorted(bins.edges, bands).tolist(), len(bins.counts)]
    return list(map(slice, cuts[:-1], cuts[1:]))


def _require(bins: Bins, delta: float) -> None:
    require_delta(delta)
    edges, least, greatest = bins.edges, bins.least_means, bins.greatest_means
    require(
        edges.size > 1 and edges[0] == 0 and edges[-1] == 1 and (np.diff(edges) > 0).all(),
        f"the edges of the bins must rise from 0 to 1, got {edges.tolist()}",
    )
    require(
        bins.counts.shape == least.shape == greatest.shape == (edges.size - 1, 2)
        and (bins.counts >= 0).all()
        and bins.unplaced >= 0
        and ((edges[:-1, None] <= least) & (least <= greatest)).all()
        and (greatest <= edges[1:, None]).all(),
        "each bin needs two counts of at least 0, and two mean scores between its edges",
    )
