"""A bounded sample of the distinct scores, which shows whether two sets of rows are one."""

from dataclasses import dataclass, field

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.heldout.keys import Hashes, number_hashes
from bridgecontract.heldout.tally import Tally

KEPT = 2**16
_NO_COINCIDENCE = 1e-6


@dataclass(frozen=True)
class ScoreMarks:
    """The smallest hashes of the scores, in order, and the rows that have each."""

    hashes: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))
    rows: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def of(cls, scores: Floats, counts: Ints | None) -> "ScoreMarks":
        return cls._smallest(number_hashes(scores), counts)

    @classmethod
    def _smallest(cls, hashes: Hashes, counts: Ints | None) -> "ScoreMarks":
        if counts is None:  # A plain sort is several times quicker than a tally's.
            distinct, rows = np.unique(hashes, return_counts=True)
        else:
            cells = Tally.of({"hash": hashes}, counts).merged()
            distinct, rows = cells.column("hash"), cells.rows
        return cls(distinct[:KEPT], rows[:KEPT])

    def __add__(self, other: "ScoreMarks") -> "ScoreMarks":
        return self._smallest(np.r_[self.hashes, other.hashes], np.r_[self.rows, other.rows])

    def equals(self, other: "ScoreMarks") -> bool:
        return np.array_equal(self.hashes, other.hashes) and np.array_equal(self.rows, other.rows)

    def were_taken_from(self, other: "ScoreMarks") -> bool:
        """Whether too many of these scores are on exactly one of the other's rows.

        Among two or more independent rows, a given score is on exactly one with a chance of at
        most a half. That holds under any shift, and however few values the model gives.
        """
        known = (
            self.hashes
            if len(other.hashes) < KEPT
            else self.hashes[self.hashes <= other.hashes[-1]]
        )
        singles = int(np.isin(known, other.hashes[other.rows == 1]).sum())
        return bool(special.bdtrc(singles - 1, len(known), 0.5) < _NO_COINCIDENCE)
