"""Rows that were copied, as oversampling does. Copies have equal scores, in telltale numbers."""

import numpy as np
from scipy.special import chdtr

from bridgecontract.base.arrays import Ints
from bridgecontract.base.errors import require
from bridgecontract.heldout.columns import Categories
from bridgecontract.heldout.counting import Counted, Parts
from bridgecontract.heldout.keys import GOLDEN, Hashes, number_hashes
from bridgecontract.heldout.scored import Scored

_SAMPLED_ROWS = 2048
_TELLING_SCORES = 30
"""With fewer distinct scores, any pattern of ties could be honest."""
_BY_CHANCE = 1e-6
_CLASS = np.uint64(2**14 - 1)
"""The low bits of a score's hash make room for the row's class."""


class TieGuard:
    """It samples scores by their hashes, so a sampled score comes with all of its rows."""

    def count(self, rows: Scored) -> Parts:
        output = rows.batch.outputs[0]
        if isinstance(output, Categories) or not rows.batch.floats[0]:
            return {}
        bits = (output if output.ndim == 1 else output[:, 0]).view(np.uint64)
        hashes, share = bits * GOLDEN, _SAMPLED_ROWS / len(bits)
        if share < 1:
            first = np.sort(hashes[:_SAMPLED_ROWS])
            if (scores := np.count_nonzero(first[1:] != first[:-1]) + 1) < _TELLING_SCORES:
                return {}
            if scores < _SAMPLED_ROWS / 2:  # Few scores have all the rows.
                share = max(share, 3 * _TELLING_SCORES / scores)
        limit = np.uint64(min(2**64 - 1, int(share * 2**50) << 14))
        picked = np.flatnonzero(hashes < limit) if share < 0.5 else slice(None)
        keys = hashes[picked]
        keys &= ~_CLASS
        if rows.plan.classes:
            np.bitwise_or(keys, rows.labels[picked], out=keys, dtype=np.uint64, casting="unsafe")
        elif rows.labels is not None:
            keys ^= (number_hashes(rows.labels[picked]) >> np.uint64(32)) & ~_CLASS
        keys.sort()
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
        return {"ties": [(limit, keys[starts], np.diff(starts, append=len(keys)))]}

    def check(self, counted: Counted) -> None:
        if {"counts", "clusters", "ids"} & counted.request.options.keys():
            return
        keys, repeats = ties_of(counted)
        require(
            not (_are_replicated(repeats) or _has_one_class_copied(keys, repeats)),
            "equal rows occur in numbers that independent rows would not give, as after "
            "oversampling or repeating a table. Copies add no evidence: certify the original rows. "
            "If these are different cases, say so with ids= or clusters=",
        )


def ties_of(counted: Counted) -> tuple[Hashes, Ints]:
    """A sample of the distinct pairs of score and label, and the rows of each."""
    parts = counted.parts.get("ties", [(0, np.zeros(0, np.uint64), np.zeros(0, np.int64))])
    limits, keys, repeats = zip(*parts, strict=True)
    distinct, index = np.unique(np.concatenate(keys), return_inverse=True)
    totals = np.bincount(index, np.concatenate(repeats)).astype(np.int64)
    return distinct[distinct < min(limits)], totals[distinct < min(limits)]


def _are_replicated(repeats: Ints) -> bool:
    """Independent rows repeat at least as unevenly as a Poisson count without its zeros."""
    if len(repeats) < _TELLING_SCORES or repeats.mean() < 2:
        return False
    evenness = chdtr(len(repeats) - 1, 2 * len(repeats) * repeats.var() / repeats.mean())
    return bool(np.gcd.reduce(repeats) > 1 or evenness < _BY_CHANCE)


def _has_one_class_copied(keys: Hashes, repeats: Ints) -> bool:
    """Most scores of one class repeat, while hardly any of another do, and none is shared."""
    classes = (keys & _CLASS).astype(np.intp)
    scores, repeated = np.bincount(classes), np.bincount(classes, repeats > 1)
    copied = (repeated >= _TELLING_SCORES) & (repeated > scores / 2)
    untouched = (scores >= 3 * _TELLING_SCORES) & (repeated < scores / 50)
    shared = np.count_nonzero(np.diff(keys & ~_CLASS) == 0)
    return bool(copied.any() and untouched.any() and shared < repeated.max() / 50)
