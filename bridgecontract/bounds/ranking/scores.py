"""Scores in order, by class, and what is read off them: AUC, KS and the ROC curve."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.bounds import recurrence


@dataclass(frozen=True)
class ScoreCounts:
    """The distinct scores of one class in rising order. The order of the rows leaves no trace."""

    values: Floats
    below: Ints
    """The rows below each value, and last the number of all rows."""

    @classmethod
    def of(cls, scores: Floats, counts: Ints) -> "ScoreCounts":
        """Sort and merge finite scores, each repeated a positive number of times."""
        total = int(counts.sum())
        if total <= 2 * scores.size:
            ordered = np.sort(scores if total == scores.size else np.repeat(scores, counts))
            below = np.arange(total + 1)
        else:
            order = np.argsort(scores)
            ordered, below = scores[order], np.append(0, np.cumsum(counts[order]))
        starts = np.ones(ordered.size + 1, bool)
        np.not_equal(ordered[1:], ordered[:-1], out=starts[1:-1])
        return cls(ordered, below) if starts.all() else cls(ordered[starts[:-1]], below[starts])

    @property
    def rows(self) -> int:
        return int(self.below[-1])

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self.below)


@dataclass(frozen=True)
class Ranking:
    """One model's scores on the positive and the negative rows. Its figures need both."""

    positives: ScoreCounts
    negatives: ScoreCounts

    @classmethod
    def of(cls, positive: Bools, scores: Floats, counts: Ints) -> "Ranking":
        is_plain = counts.max(initial=1) == 1

        def part(members: Bools) -> ScoreCounts:
            rows = np.flatnonzero(members)
            return ScoreCounts.of(scores[rows], counts[: rows.size] if is_plain else counts[rows])

        return cls(part(positive), part(np.logical_not(positive)))

    @property
    def has_both_classes(self) -> bool:
        return self.positives.rows > 0 and self.negatives.rows > 0

    @property
    def auc(self) -> float:
        """The share of pairs in which the positive row scores higher. A tie counts a half."""
        below, not_above = self._negatives_under
        halves = self.positives.counts * (below + not_above).astype(float)
        return min(1.0, float(halves.sum()) / (2 * self.positives.rows * self.negatives.rows))

    def ks(self, *, ties_won: bool = False) -> float:
        """The largest true positive rate minus false positive rate over all thresholds.

        With `ties_won`, positive rows come before the negative rows of equal score.
        """
        under = self._negatives_under[ties_won]
        missed = self.positives.below[:-1] / self.positives.rows
        return max(0.0, float((under / self.negatives.rows - missed).max()))

    def corners(self, *, most: int, least_rows: int) -> tuple[Ints, Ints]:
        """The false and the true positives at up to `most` + 1 thresholds along the ROC curve.

        They rise from no row to all, by at least `least_rows` rows a step where there are as many.
        """
        below = self._negatives_under[0]
        false = np.append(self.negatives.rows - below[::-1], self.negatives.rows)
        true = np.append(self.positives.rows - self.positives.below[-2::-1], self.positives.rows)
        length = false / false[-1] + true / true[-1]
        kept = [(0, 0)]
        for index in np.searchsorted(length, np.arange(1, most) * 2 / most):
            flagged = false[index] + true[index]
            if sum(kept[-1]) + least_rows <= flagged <= false[-1] + true[-1] - least_rows:
                kept.append((false[index], true[index]))
        points = np.array([*kept, (false[-1], true[-1])])
        return points[:, 0], points[:, 1]

    def greatest_chance(self) -> float:
        """The most that any population makes the chance of these runs of the two classes."""
        below, not_above = self._negatives_under
        starts = np.flatnonzero(np.diff(below + not_above, prepend=-1, append=-1))
        cuts = np.concatenate([[0, self.negatives.rows], below, not_above])
        runs = np.diff(self.positives.below[starts]), np.diff(np.unique(cuts))
        return recurrence.greatest_chance(runs)

    @cached_property
    def digest(self) -> bytes:
        """A hash of the ranks alone: probabilities and their logits have the same."""
        below, not_above = self._negatives_under
        content = hashlib.sha256(str(self.negatives.rows).encode())
        for part in (below + not_above, self.positives.below):
            content.update(np.ascontiguousarray(part, "<i8").data)
        return content.digest()

    @cached_property
    def _negatives_under(self) -> tuple[Ints, Ints]:
        """For each positive score, the negative rows below it and those not above it."""
        values, negatives = self.positives.values, self.negatives
        first = np.searchsorted(negatives.values, values)
        tied = negatives.values.take(first, mode="clip") == values
        return negatives.below[first], negatives.below[first + tied]
