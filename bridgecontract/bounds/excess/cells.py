"""Regret against every function of the inputs, which data can bound only where inputs repeat."""

import math
from collections.abc import Sequence

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import EPSILON, pad_up, require_delta
from bridgecontract.bounds.arguments import require_count

STAKES = (0.7, 0.35, 0.12, 0.04, 0.012, 0.003)


def cell_gains(cells: Ints, advantages: Floats, counts: Ints) -> tuple[float, ...]:
    """For each stake s, the largest mean of −ln(1 − s·advantage)/s that any rule reaches.

    A row of `advantages` stands for `counts` rows of one cell. It holds the model's loss less that
    of each action, in widths of the loss. A rule takes one action in each cell.
    """
    require(np.all(np.abs(advantages) <= 1), "advantages must lie between -1 and 1")

    def best_mean(stake: float) -> float:
        scores = -np.log1p(-stake * advantages) / stake * counts[:, None]
        by_cell = np.array([np.bincount(cells, column) for column in scores.T])
        # A model that acts at random can beat every rule on the rows.
        best = max(float(by_cell.max(axis=0).sum() / counts.sum()), 0.0)
        return best + 4 * EPSILON * (len(cells) + 4)

    return tuple(map(best_mean, STAKES))


def cell_regret(gains: Sequence[float], *, n: int, delta: float) -> float:
    """Bound the regret against the Bayes rule, in widths of the loss.

    Claim: with probability at least 1 − delta, the regret is at most the result.
    Source: derived here. The Bayes rule is one fixed function. If D is its advantage on a row and μ
        the regret, 1 − sD is positive with mean 1 − sμ. Markov's inequality for the product gives
        μ ≤ mean −ln(1 − sD)/s + ln(1/δ)/(sn), and that mean is at most the stake's gain. Each
        stake has an equal share of delta.
    Checked: one gain of at least 0 for each stake; n ≥ 1; 0 < delta < 1.
    Assumed: i.i.d. rows that played no part in choosing the model.
    """
    require_count(n=n)
    require_delta(delta)
    require(len(gains) == len(STAKES), f"need {len(STAKES)} gains, got {len(gains)}")
    require(all(gain >= 0 for gain in gains), f"no gain can be below 0, got {list(gains)}")
    nats = (math.log(len(STAKES)) - math.log(delta)) / n
    bounds = (gain + nats / stake for gain, stake in zip(gains, STAKES, strict=True))
    return min(1.0, pad_up(min(bounds)))
