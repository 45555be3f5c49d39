"""The difference of two AUCs where the models nearly agree, from all the pairs of rows.

Blocks use few pairs, and few pairs rarely hold one on which such models differ. Here each row is
placed against the whole other class. Let d(x, y) in [−1, 1] be the model's result on a pair minus
the comparator's, for the m rows x of the rarer class and the n rows y. Its mean is θ.

Given the y, the placements p = mean of d(x, ·) over the y are independent, and their mean is the
average of ψ(y) = E d(·, y). The ψ are independent with mean θ. So for a·m = b·n = λ and a < 1,

    Π (1 + a·p) · exp(−λ·average of ψ) · Π (1 + b·ψ) · exp(−λ·θ)

has mean at most 1. As ln(1 + b·ψ) >= b·ψ − h(b)·ψ², with h(b) = −ln(1 − b) − b, the unknown average
cancels. What is left of ψ is its root mean square S. Given the y, S is the mean over x of
v = <ψ/S, d(x, ·)>, where v² is at most the share of x's pairs on which the models differ. And the
average of v on the rows is at most the observed root mean square. So one more bet bounds S.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, require_delta

Scores = list[Floats]
"""The model's and the comparator's, on the rows of one class."""

_FOR_SPREAD = 0.1
"""The part of delta that bounds S."""

_USUAL_DISPUTED = 0.05
_BETS = np.linspace(0.05, 0.9, 18)
_SUM_MARGIN = 1e-12


@dataclass(frozen=True)
class Placements:
    """What the bound needs of the rows, for a bet that was chosen without them."""

    rare: int
    common: int
    bet: float
    mean: float
    gain_if_better: float
    """The mean of ln(1 + bet·p) / bet over the rarer class."""
    gain_if_worse: float
    """The same for −p."""
    spread: float
    """The root mean square of the placements of the other class."""
    disputed: float
    """At least the share of the pairs on which the models differ."""

    @classmethod
    def of(cls, positives: Scores, negatives: Scores, *, bet: float) -> "Placements":
        rare, common = _placements(positives, negatives)
        return cls(
            rare=rare.size,
            common=common.size,
            bet=bet,
            mean=float(rare.mean()),
            gain_if_better=float(np.log1p(bet * rare).mean() / bet),
            gain_if_worse=float(np.log1p(-bet * rare).mean() / bet),
            spread=math.sqrt(np.mean(common**2)),
            disputed=_disputed(positives, negatives),
        )


def difference_lower(rows: Placements, *, observed: float, delta: float) -> float:
    """Bound the model's AUC minus the comparator's.

    The rows are those left after a random few chose the bet. As with blocks, any luck in that draw
    is given back: `observed` is the difference on all rows.

    Claim: with probability at least 1 - delta, the difference is at least the result.
    Source: derived here, by Markov's inequality; see the module. It holds given the class counts.
    Checked: the summary is consistent; 0 < delta < 1.
    Assumed: independent rows, which played no part in choosing the bet.
    """
    require_delta(delta)
    require(
        1 <= rows.rare <= rows.common
        and 0 < rows.bet < 1
        and -1 <= observed <= 1
        and max(rows.gain_if_better - rows.mean, rows.gain_if_worse + rows.mean) <= _SUM_MARGIN
        and abs(rows.mean) - _SUM_MARGIN <= rows.spread <= math.sqrt(rows.disputed) + _SUM_MARGIN,
        f"no rows have these placements: {rows}",
    )
    cost = _cost(rows.bet, rows.rare, rows.common, rows.spread, rows.disputed, delta)
    luck = max(0.0, rows.mean - observed)
    return max(-1.0, pad_down(rows.gain_if_better - cost - luck - _SUM_MARGIN, scale=1))


def difference_upper(rows: Placements, *, observed: float, delta: float) -> float:
    """The upper counterpart of `difference_lower`, with the same source and clauses."""
    better, worse = rows.gain_if_better, rows.gain_if_worse
    turned = replace(rows, mean=-rows.mean, gain_if_better=worse, gain_if_worse=better)
    return -difference_lower(turned, observed=-observed, delta=delta)


def forecast(
    positives: Scores, negatives: Scores, *, rare: int, common: int, blocks: int
) -> float | None:
    """From a few trial rows, the best bet for so many others. None if blocks promise less slack."""
    delta, (few, many) = 0.02, _placements(positives, negatives)
    disputed, spread = _disputed(positives, negatives), math.sqrt(np.mean(many**2))
    slacks = [
        bet * np.mean(few**2) / 2 + _cost(bet, rare, common, spread, disputed, delta)
        for bet in _BETS
    ]
    ours, theirs = (
        np.sign(np.subtract.outer(x[:100], y[:100]))
        for x, y in zip(positives, negatives, strict=True)
    )
    pairs = rare * common / blocks
    variance = few.var() / rare + many.var() / common + np.var(ours - theirs) / (4 * pairs)
    # The last block's worst value weighs 1/blocks, and up to ln(1/delta) times that without noise.
    by_blocks = math.hypot(2.2 * math.sqrt(variance), 2.9 / blocks) + 1 / blocks
    return float(_BETS[np.argmin(slacks)].round(2)) if min(slacks) < by_blocks else None


def _cost(
    bet: float, rare: int, common: int, spread: float, disputed: float, delta: float
) -> float:
    """What the bound takes off the gain: for the spread of ψ, and for Markov's inequality."""
    level = -math.log(delta * _FOR_SPREAD)
    third = min(0.7, math.sqrt(2 * level / (rare * _USUAL_DISPUTED)))
    most = min(1.0, spread + (_curvature(third) * disputed + level / rare) / third)
    second = bet * rare / common
    markov = -math.log(delta * (1 - _FOR_SPREAD)) / (bet * rare)
    return _curvature(second) / second * most**2 + markov


def _curvature(bet: float) -> float:
    return -math.log1p(-bet) - bet


def _placements(positives: Scores, negatives: Scores) -> tuple[Floats, Floats]:
    """Each row's mean of d over the other class: for the rarer class, and then for the other."""

    def lead(rows: Scores, others: Scores) -> Floats:
        ours, theirs = (
            sum(np.searchsorted(ordered, scores, side) for side in ("left", "right"))
            for scores, ordered in zip(rows, map(np.sort, others), strict=True)
        )
        return np.asarray((ours - theirs) / (2 * others[0].size))

    both = lead(positives, negatives), -lead(negatives, positives)
    return both if both[0].size <= both[1].size else both[::-1]


def _disputed(positives: Scores, negatives: Scores) -> float:
    """Both models agree on a pair if one row's lower rank is above the other row's higher one."""
    pooled = np.hstack([positives, negatives])
    ranks = np.array([np.searchsorted(np.sort(scores), scores) for scores in pooled])
    (low, other_low), (high, other_high) = (
        np.split(ends, [positives[0].size]) for ends in (ranks.min(axis=0), ranks.max(axis=0))
    )
    not_above = np.searchsorted(np.sort(other_low), high, "right").sum()
    below = np.searchsorted(np.sort(other_high), low, "left").sum()
    return float((not_above - below) / (low.size * other_low.size))
