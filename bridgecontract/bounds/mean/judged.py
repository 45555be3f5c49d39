"""A mean of gold values on few rows, sharpened by a judge's values on many.

A few rows, drawn at random, choose a weight λ for the judge and are then set aside. Every other
labeled row gets an equal block of unlabeled ones, and the value

    gold − λ·(judge − the block's mean judge).

Some unlabeled rows are set aside first. If the judge says the same on all of those, it can add
nothing, and the values are just the gold ones.

Claim: given the rows set aside, these values are independent and equally distributed, and their
    mean is the gold mean, whatever the judge does. So any bound on a mean applies to them.
Source: derived here. The row and its block have the same law, so the correction has mean zero.
Checked: nothing; callers check their own input.
Assumed: independent rows; which are labeled does not depend on their values; the judge's value on
    a row depends on no other row. The draw is seeded by a hash of the rows, taken to be random, so
    their order changes nothing and nobody can try seeds.

A hash is no random draw for a table that often recurs: that table would lose the same rows every
time, perhaps its only failures. Such a table is drawn from again and again, and the worst counts.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.base.rounding import pad_down, pad_up
from bridgecontract.bounds.mean.confidence import sample_lower
from bridgecontract.bounds.mean.planning import scaled
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import sample_mean, summarize
from bridgecontract.bounds.recurrence import greatest_chance
from bridgecontract.bounds.roots import last_safe

LEAST_LABELS = 30
"""With fewer, the judge is left out: the rows set aside would cost more than it gives."""
MOST_DRAWN = 2**21
"""Of each kind of row. More would cost memory and add next to nothing."""
LARGEST_BLOCK = 500
FALSE_ALARM = 1e-3
RARE = 1e-3
"""A table with at most this chance, in any population, is drawn from once."""
MOST_DRAWS = 64

_WEIGHTS = np.arange(21) / 20
_CUTS = np.arange(1, 20) / 20


@dataclass(frozen=True)
class JudgedRows:
    """Cells of equal rows. Gold and judge lie in the same range."""

    gold: Floats
    """Ignored where a cell is not labeled."""
    judge: Floats
    labeled: Bools
    counts: Ints


class Draw(NamedTuple):
    """The corrected values, and the judge's weight in them."""

    sample: Sample
    weight: float


class Seed(NamedTuple):
    """A hash of some tables, and how many draws it must make up for their chance to recur."""

    number: int
    draws: int

    @classmethod
    def of(cls, tables: Sequence[JudgedRows], *, low: float, high: float) -> Self:
        cells = [_cells(rows, low, high) for rows in tables]
        digests = sorted(hashlib.sha256(each.tobytes()).digest() for each in cells)
        kinds = (each[3, each[2] == labeled] for each in cells for labeled in (0, 1))
        chance = greatest_chance(counts.astype(np.int64) for counts in kinds if counts.size)
        draws = min(max(1, math.ceil(chance / RARE)), MOST_DRAWS)
        return cls(int.from_bytes(hashlib.sha256(b"".join(digests)).digest()), draws)


def corrected(rows: JudgedRows, *, low: float, high: float, seed: Seed | None = None) -> list[Draw]:
    """A bound must hold for every one of these draws. Some row must be labeled.

    Groups can share a `seed`, since all their tables together recur less often than any one.
    """
    labels = int(rows.counts @ rows.labeled)
    aside = math.isqrt(min(labels, MOST_DRAWN))
    n = min(labels, MOST_DRAWN) - aside
    others = min(int(rows.counts.sum()) - labels, MOST_DRAWN)
    spare = min(n, others // 10)
    if labels < LEAST_LABELS or not (size := min((others - spare) // n, LARGEST_BLOCK)):
        return [Draw(_gold_alone(rows, low, high), 0.0)]
    own, scaled_rows = Seed.of([rows], low=low, high=high), _scaled(rows, low, high)
    seed, order = seed or own, np.lexsort(scaled_rows)
    random = np.random.default_rng([seed.number, own.number])

    def drawn(among: Bools, count: int) -> Ints:
        ends = np.cumsum((rows.counts * among)[order])
        return order[np.searchsorted(ends, random.choice(ends[-1], count, replace=False), "right")]

    def draw() -> Draw:
        seen, dealt = np.split(rows.judge[drawn(~rows.labeled, spare + n * size)], [spare])
        if np.ptp(seen) == 0:
            return Draw(_gold_alone(rows, low, high), 0.0)
        trial, kept = np.split(drawn(rows.labeled, aside + n), [aside])
        weight = _best_weight(scaled_rows[0, trial], scaled_rows[1, trial], n=n, size=size)
        blocks = dealt.reshape(n, size).mean(axis=1)
        least, greatest = corrected_range(low, high, weight)
        values = np.clip(rows.gold[kept] - weight * (rows.judge[kept] - blocks), least, greatest)
        return Draw(summarize(values, low=least, high=greatest), weight)

    return [draw() for _ in range(min(seed.draws, 16 * MOST_DRAWN // (n + n * size)))]


def _scaled(rows: JudgedRows, low: float, high: float) -> Floats:
    """Gold and judge from 0 to 1, and whether labeled. Sums differ in their last bits, so round."""
    values = np.array([np.where(rows.labeled, rows.gold, low), rows.judge])
    return np.array([*((values - low) / (high - low)).round(9) + 0.0, rows.labeled], "<f8")


def _cells(rows: JudgedRows, low: float, high: float) -> Floats:
    """The distinct scaled rows in order, with their counts."""
    cells = np.vstack([_scaled(rows, low, high), rows.counts])[:, rows.counts > 0]
    cells = cells[:, np.lexsort(cells[:3])]
    starts = np.flatnonzero(np.diff(cells[:3], prepend=-1).any(axis=0))
    return np.vstack([cells[:3, starts], np.add.reduceat(cells[3], starts)]).astype("<f8")


def with_gold_alone(draws: list[Draw], rows: JudgedRows, *, low: float, high: float) -> list[Draw]:
    """For a judge that may have been given the gold values: no bound then beats theirs."""
    return [Draw(_gold_alone(rows, low, high), 0.0), *draws]


def corrected_range(low: float, high: float, weight: float) -> tuple[float, float]:
    """Where the corrected values lie."""
    reach = weight * (high - low)
    return (pad_down(low - reach), pad_up(high + reach)) if weight else (low, high)


def worth(draws: Sequence[Draw], rows: JudgedRows, *, low: float, high: float) -> int:
    """About how many gold values alone would give the slack of the corrected ones, from below."""

    def slack(*samples: Sample) -> float:
        mean = sum(sample_mean(each) or 0.0 for each in samples) / len(samples)
        lower = min(sample_lower(each, delta=0.05) for each in samples)
        return max(mean - lower, 1e-9 * (high - low))

    gold, target = _gold_alone(rows, low, high), slack(*(each.sample for each in draws))
    log_factor = last_safe(
        lambda log: slack(scaled(gold, math.exp(log))) <= target * (1 + 1e-9),
        safe=8.0,
        unsafe=-math.log(gold.n),
        precision=1e-3,
    )
    return (
        gold.n
        if slack(gold) == target
        else max(1, round(float(f"{gold.n * math.exp(log_factor):.2g}")))
    )


def _gold_alone(rows: JudgedRows, low: float, high: float) -> Sample:
    counts = rows.counts[rows.labeled]
    return summarize(rows.gold[rows.labeled], low=low, high=high, counts=counts)


def _best_weight(gold: Floats, judge: Floats, *, n: int, size: int) -> float:
    """The one whose slack should be least, for values in [0, 1]. No bound rests on the forecast."""
    # Two made-up rows, on which the judge is half right, steady the moments of so few.
    gold = np.append(gold - gold.mean(), [0.125, -0.125])
    judge = np.append(judge - judge.mean(), [0.25, -0.25])
    left = gold - _WEIGHTS[:, None] * judge
    variance = (left**2).mean(axis=1) + _WEIGHTS**2 * (judge**2).mean() / size
    reach = 0.5 + _WEIGHTS  # A bound allows for one more row, at the end of the range.
    return float(_WEIGHTS[np.argmin(1.645 * np.sqrt((variance + reach**2 / n) / n) + reach / n)])


def labels_look_chosen(columns: list[Floats], parts: Ints, rows: JudgedRows) -> bool:
    """Whether the labeled rows differ from the others, in some column or in the shares of parts.

    Claim: if the labeled rows were drawn at random, this is true with a chance of at most 0.001.
    Source: Hoeffding's classical result that Chernoff's bound holds for
        draws without replacement. Each tail of each part, and of each cut of a column, pays its
        share. The cuts follow from all the rows together, so not from which are labeled.
    Checked: nothing; callers check their own input.
    Assumed: nothing.
    """
    masses = np.array([rows.counts * rows.labeled, rows.counts], dtype=np.float64)
    found = [np.array([np.bincount(parts, each) for each in masses])]
    for column in columns:
        index = np.unique(column, return_inverse=True)[1]
        below = np.array([np.bincount(index, each) for each in masses]).cumsum(axis=1)
        cuts = np.searchsorted(below[1], _CUTS * below[1, -1])
        found.append(below[:, np.unique(np.maximum([cuts, cuts - 1], 0))])
    sizes = masses.sum(axis=1, keepdims=True)
    seen, usual = (np.concatenate(found, axis=1) / sizes).clip(0, 1)
    surprise = sizes[0] * (special.rel_entr(seen, usual) + special.rel_entr(1 - seen, 1 - usual))
    return bool(surprise.max() > math.log(2 * len(seen) / FALSE_ALARM))
