"""AUC as a plain mean: the rows are dealt into blocks, and each block has an AUC of its own.

The values of the blocks are independent, and the mean of each is the population's AUC, or the
difference of two AUCs. Given the labels, the rows of each class are independent draws from its law.
Sorting them and then shuffling at random gives a sequence with that same joint law. Which places of
it form a block depends on the two class counts alone. So disjoint blocks are independent, and each
pair of a positive and a negative row within one is an unbiased trial. The shares of the classes
play no part, so all this also holds after label shift, or for rows sampled by class.

That proof is for a random shuffle. So that equal rows give equal bounds, the shuffle is seeded by a
SHA-256 hash of the ranks, and `level_for_seeded_deal` says what is proved then.

A user could change a row to deal again. So where the blocks' mean is better than the AUC of all the
pairs, the bound gives the difference back. A deal can also be lucky in its spread, which matters
where rankings recur, as with few values on few rows: one deal then misses up to 7% of the time for
a level of 5%. There the worst of several deals counts. Both only widen the bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, require_delta
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import sample_mean, summarize
from bridgecontract.bounds.ranking.scores import Ranking

MAX_DEALT = 2**22
"""Of a larger class, this many rows are drawn. The slack is then below 0.001."""

MAX_CELLS = 120

SET_ASIDE = 0.2
"""The part of delta that pays for a seeded deal being no random one."""

DEALS, LIKELY = 8, 1e-3
"""Rows are dealt this often if some population gives their ranking that chance."""

LEAST_REDEALT = 256
"""On very few rows, each ranking weighs more. They are dealt until this many have been in all."""

MAX_REDEALT = 20_000
"""On more rows a ranking is likely only if nearly all are alike, and then so are the deals."""


@dataclass(frozen=True)
class Blocks:
    """The values of the blocks. Where the order of equal scores is unknown, so are they."""

    at_least: Sample
    at_most: Sample
    redeals: tuple[Sample, ...] = ()
    """Those of further deals that came out differently. The worst bound of all counts."""


def level_for_seeded_deal(delta: float) -> float:
    """The failure probability to ask of a bound that is proved for a random deal.

    Claim: draw the map from rankings to deals at random, and fix a population and its class counts.
        The chance of a miss then averages at most 0.8·delta. It exceeds delta for at most a share
        exp(−delta / (44·p)) of the maps, where p is the chance of the likeliest ranking, or pair of
        rankings. At delta = 0.05 and p = 1e-5, that share is below 1e-49.
    Source: derived here. The chance of a miss is a sum of independent terms in [0, p], one for each
        ranking. Chernoff's bound has the exponent (ln 1.25 − 0.2)·delta / p.
    Checked: 0 < delta < 1. Where p is large, as with a few values on a few rows, the second claim
        says little. The tests enumerate such cases for the hash in use, which proves no others.
    Assumed: SHA-256 and the generator that it seeds are as good as such a map.
    """
    require_delta(delta)
    return pad_down(delta * (1 - SET_ASIDE))


def auc_lower(blocks: Sample, *, observed: float, delta: float) -> float:
    """Bound AUC, or a difference of two, from its blocks and its value on all the pairs.

    Claim: with probability at least 1 - delta, it is at least the result.
    Source: derived here; see the module. Gaffke's theorem asks for independent values with a common
        mean, and not for a common law, so the blocks may differ in size.
    Checked: there is a block; the values lie in their range; 0 < delta < 1.
    Assumed: independent rows, dealt at random. For a seeded deal, see `level_for_seeded_deal`.
    """
    return max(blocks.low, sample_lower(blocks, delta=delta) - max(0.0, _lead(blocks, observed)))


def auc_upper(blocks: Sample, *, observed: float, delta: float) -> float:
    """The upper counterpart of `auc_lower`, with the same source and clauses."""
    return min(blocks.high, sample_upper(blocks, delta=delta) - min(0.0, _lead(blocks, observed)))


def auc_blocks(ranking: Ranking, *, ties_unknown: bool = False) -> Blocks:
    """Deal the rows, and summarize the AUC of each block.

    With `ties_unknown`, equal scores may have differed before they were rounded. They then count
    as lost in `at_least` and as won in `at_most`, which bracket the true value of each block.
    """
    generator = generator_of([ranking])
    positives, negatives = (
        shuffled(part.values, part.counts, generator)
        for part in (ranking.positives, ranking.negatives)
    )
    return blocks_of([positives], [negatives], [ranking], generator, ties_unknown=ties_unknown)


def block_count(positives: int, negatives: int) -> int:
    """How many blocks to deal, from the class counts alone.

    Small blocks waste pairs, which adds a variance of order 1/(size·common). Large ones are few,
    and the bound allows for one more at the worst value, which costs size/rare. The two balance at
    a size of order (rare²/common)^(1/4). The factor is the best on real tables, and matters little.
    """
    rare, common = sorted((positives, negatives))
    return rare // max(1, round(0.35 * (rare**2 / common) ** 0.25))


def block_values(positives: Floats, negatives: Floats, *, blocks: int) -> tuple[Ints, Ints, Ints]:
    """The pairs that each block wins, loses and has. Row i of a class is in block i mod blocks."""
    if positives.size > negatives.size:
        lost, won, pairs = block_values(negatives, positives, blocks=blocks)
        return won, lost, pairs
    (few, few_sizes), (many, many_sizes) = _dealt(positives, blocks), _dealt(negatives, blocks)
    won, lost = np.zeros(many.shape, np.uint8), np.zeros(many.shape, np.uint8)
    for layer in few:  # at most 255: see `block_count` and `MAX_DEALT`
        won += (layer > many).view(np.uint8)
        lost += (layer < many).view(np.uint8)
    return won.sum(0, np.int64), lost.sum(0, np.int64), few_sizes * many_sizes


def _lead(blocks: Sample, observed: float) -> float:
    mean = sample_mean(blocks)
    require(mean is not None, "an AUC needs at least one block")
    require(blocks.low <= observed <= blocks.high, f"the AUC {observed} is outside its range")
    assert mean is not None
    return mean - observed


def blocks_of(
    positives: list[Floats],
    negatives: list[Floats],
    rankings: Sequence[Ranking],
    generator: np.random.Generator,
    *,
    ties_unknown: bool,
) -> Blocks:
    """From shuffled scores: the model's, and any comparator's on the same rows."""
    first = _one_deal(positives, negatives, ties_unknown)
    rows = positives[0].size + negatives[0].size
    if rows > MAX_REDEALT or any(ranking.greatest_chance() < LIKELY for ranking in rankings):
        return first

    def reshuffled(scores: list[Floats]) -> list[Floats]:
        return list(generator.permutation(np.array(scores), axis=1))

    def cells(blocks: Sample) -> bytes:
        return blocks.values.tobytes() + blocks.counts.tobytes()

    others: dict[bytes, Sample] = {}
    for _ in range(max(DEALS, LEAST_REDEALT // rows) - 1):
        deal = _one_deal(reshuffled(positives), reshuffled(negatives), ties_unknown)
        others |= {cells(each): each for each in (deal.at_least, deal.at_most)}
    known = cells(first.at_least), cells(first.at_most)
    return replace(first, redeals=tuple(each for key, each in others.items() if key not in known))


def _one_deal(positives: list[Floats], negatives: list[Floats], ties_unknown: bool) -> Blocks:
    models = len(positives)
    blocks = block_count(positives[0].size, negatives[0].size)
    won, lost, pairs = block_values(positives[0], negatives[0], blocks=blocks)
    halves, tied = pairs + won - lost, pairs - won - lost
    if models == 2:
        won, lost, _ = block_values(positives[1], negatives[1], blocks=blocks)
        halves, tied = halves - (pairs + won - lost), tied + (pairs - won - lost)

    def summary(numerators: Ints) -> Sample:
        return summarize(numerators / (2 * pairs), low=1 - models, high=1, max_cells=MAX_CELLS)

    if ties_unknown:
        return Blocks(summary(halves - tied), summary(halves + tied))
    exact = summary(halves)
    return Blocks(exact, exact)


def _dealt(scores: Floats, blocks: int) -> tuple[Floats, Ints]:
    """One column for each block, filled up with NaN, which neither wins nor loses; and its rows."""
    layers = np.full(-(-scores.size // blocks) * blocks, np.nan)
    layers[: scores.size] = scores
    sizes = scores.size // blocks + (np.arange(blocks) < scores.size % blocks)
    return layers.reshape(-1, blocks), sizes


def generator_of(rankings: Sequence[Ranking]) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(b"".join(ranking.digest for ranking in rankings)))


def shuffled(rows: NDArray[Any], counts: Ints, generator: np.random.Generator) -> NDArray[Any]:
    """The rows, each repeated by its count, in random order and cut to `MAX_DEALT`."""
    total = int(counts.sum())
    if total > MAX_DEALT:
        places = np.sort(generator.choice(total, MAX_DEALT, replace=False, shuffle=False))
        counts = np.diff(np.searchsorted(places, np.cumsum(counts)), prepend=0)
    is_plain = len(rows) == total <= MAX_DEALT
    return generator.permutation(rows if is_plain else np.repeat(rows, counts))
