"""One model's AUC minus another's, by whichever of two methods suits how far they agree.

A few shuffled rows of each class choose the method, and take no part in its bound. The other rows
are independent of them, as `blocks` shows, so the choice costs none of delta.
"""

import numpy as np

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.bounds.ranking.agreement import Placements, Scores, forecast
from bridgecontract.bounds.ranking.blocks import (
    Blocks,
    block_count,
    blocks_of,
    generator_of,
    shuffled,
)
from bridgecontract.bounds.ranking.scores import Ranking, ScoreCounts

TRIAL_SHARE, LEAST_TRIAL, MOST_TRIAL = 0.04, 8, 150
MAX_PLACED = 250_000
"""Past this many rows, placing them all takes longer than the little slack left is worth."""


def auc_difference(
    positive: Bools,
    scores: Floats,
    comparator: Floats,
    counts: Ints,
    *,
    rankings: tuple[Ranking, Ranking],
    ties_unknown: bool = False,
) -> Blocks | Placements:
    """Summarize the rows for a bound on the difference. `rankings` are those of the two models."""
    generator = generator_of(rankings)

    def dealt(members: Bools, distinct: ScoreCounts) -> Scores:
        rows = np.flatnonzero(members)
        ours, theirs, repeats = scores[rows], comparator[rows], counts[rows]
        order = np.argsort(ours)
        if distinct.values.size < rows.size:
            _break_ties(order, ours, theirs)
        order = shuffled(order, repeats[order] if distinct.rows > rows.size else repeats, generator)
        return [ours[order], theirs[order]]

    classes = (
        dealt(positive, rankings[0].positives),
        dealt(np.logical_not(positive), rankings[0].negatives),
    )
    sizes = np.array([each[0].size for each in classes])
    trials = np.minimum(sizes * TRIAL_SHARE, MOST_TRIAL).astype(int)
    if ties_unknown or trials.min() < LEAST_TRIAL or sizes.sum() > MAX_PLACED:
        return blocks_of(*classes, rankings, generator, ties_unknown=ties_unknown)
    first = [[column[:k] for column in each] for each, k in zip(classes, trials, strict=True)]
    rest = [[column[k:] for column in each] for each, k in zip(classes, trials, strict=True)]
    rare, common = sorted((sizes - trials).tolist())
    bet = forecast(*first, rare=rare, common=common, blocks=block_count(rare, common))
    if bet is None:
        return blocks_of(rest[0], rest[1], rankings, generator, ties_unknown=False)
    return Placements.of(*rest, bet=bet)


def _break_ties(order: Ints, first: Floats, second: Floats) -> None:
    """Within an order by the first score, order by the second. Only ties take this slower sort."""
    repeats = np.diff(first[order]) == 0
    tied = np.append(repeats, False) | np.append(False, repeats)
    rows = order[tied]
    order[tied] = rows[np.lexsort((second[rows], first[rows]))]
