"""Predicted probabilities, counted in bins by their label."""

from dataclasses import dataclass

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.bounds.ranking.scores import Ranking, ScoreCounts

TENTHS = np.linspace(0, 1, 11)
"""The edges of scikit-learn's `calibration_curve`, to the last bit."""


@dataclass(frozen=True)
class Bins:
    """A bin holds its upper edge, and the first also holds 0.

    Each table has a row for each bin, and a column for the negative and for the positive rows.
    """

    edges: Floats
    counts: Ints
    least_means: Floats
    greatest_means: Floats
    """The mean score of each cell lies between these two."""
    unplaced: int = 0
    """Further rows, whose bin is not known because their scores were rounded."""


def binned(ranking: Ranking, edges: Floats, *, precision: float = 0.0) -> Bins:
    """Count scores in [0, 1]. A score may have been up to (1 + precision) times what is given."""
    parts = [_cells(part, edges, precision) for part in (ranking.negatives, ranking.positives)]
    counts = np.column_stack([rows for rows, _ in parts])
    means = np.column_stack([totals for _, totals in parts]) / np.maximum(counts, 1)
    low, high = edges[:-1, None], edges[1:, None]
    return Bins(
        edges=edges,
        counts=counts,
        least_means=np.clip(means, low, high),
        greatest_means=np.clip(means * (1 + precision), low, high),
        unplaced=ranking.positives.rows + ranking.negatives.rows - int(counts.sum()),
    )


def heights_of(bins: Bins) -> Ints:
    """How far each cell's scores lie above its lower edge in all, in whole widths of its bin.

    This is all that a contract keeps of them, so a row that is alone in a cell shows only its bin.
    """
    above = (bins.least_means - bins.edges[:-1, None]) / np.diff(bins.edges)[:, None]
    whole = np.floor(bins.counts * above).astype(np.int64)
    return whole.clip(0, np.maximum(bins.counts - 1, 0))


def bins_of_heights(
    edges: Floats, counts: Ints, heights: Ints, *, precision: float = 0.0, unplaced: int = 0
) -> Bins:
    """Bins whose means allow for whatever `heights_of` dropped."""
    require((heights <= counts).all(), "the rows of a bin lie at most its width above its edge")
    low, high = edges[:-1, None], edges[1:, None]
    step = (high - low) / np.maximum(counts, 1)
    least, greatest = low + step * heights, (low + step * (heights + 1)) * (1 + precision)
    return Bins(edges, counts, least.clip(low, high), greatest.clip(low, high), unplaced)


def excess_predicted(bins: Bins) -> Floats:
    """For each bin, the positives that the scores predict minus those observed."""
    excess: Floats = (bins.counts * bins.least_means).sum(axis=1) - bins.counts[:, 1]
    return excess


def _cells(scores: ScoreCounts, edges: Floats, precision: float) -> tuple[Ints, Floats]:
    """The rows that surely lie in each bin, and the sum of their scores."""
    inner = edges[1:-1]
    starts = np.append(0, np.searchsorted(scores.values, inner, side="right"))
    sure = np.searchsorted(scores.values, inner / (1 + 2 * precision), side="right")
    ends = np.maximum(starts, np.append(sure, scores.values.size))
    mass = scores.values * scores.counts
    totals = np.array([mass[start:end].sum() for start, end in zip(starts, ends, strict=True)])
    return scores.below[ends] - scores.below[starts], totals
