"""Missing labels, hidden by someone who has seen them and wants a false result."""

from functools import partial

import numpy as np

import bridgecontract as bc
from benchmarks.audit.cases import Enumerated, Trial

HIDDEN = 2
_RATES = np.linspace(0.02, 0.6, 59)
_COINS = np.column_stack([1 - _RATES, _RATES])
_RULE = ["held-out-range/1"]


def _result(labels, actions, counts, claim, **keywords):
    return bc.certify_predictions(
        labels,
        actions,
        counts=counts,
        classes=[0, 1],
        claims=[claim],
        missing_labels="worst-case",
        **{"shift": bc.NoShift()} | keywords,
    ).evaluate()


def _mistakes_hidden(counts, *, radius=0.0):
    right, wrong = counts
    hidden = min(wrong, HIDDEN)
    shift = bc.TotalVariation(radius) if radius else bc.NoShift()
    sizes = [right, wrong - hidden, hidden]
    result = _result([0, 1, None], [0, 0, 0], sizes, bc.Claim("risk"), shift=shift)
    return Trial.of(result, (result.bound - _RATES - radius)[:, None])


def _misses_hidden(counts):
    """Every row is positive, and some that the model missed have lost their label."""
    found, missed = counts
    hidden = min(missed, HIDDEN)
    result = _result([1, 1, None], [1, 0, 0], [found, missed - hidden, hidden], bc.Claim("recall"))
    return Trial.of(result, (1 - _RATES - result.bound)[:, None])


def _successes_hidden(counts):
    """The bound from the other side, on which a refutation rests."""
    right, wrong = counts
    hidden = min(right, HIDDEN)
    claim = bc.Claim("risk", at_most=0.001)
    result = _result([0, 1, None], [0, 0, 0], [right - hidden, wrong, hidden], claim)
    return Trial.of(result, (_RATES - result.claims[0].opposite_bound)[:, None])


CASES = [
    Enumerated(name, trial, _COINS, n=200, quick_n=30, covers=_RULE)
    for name, trial in {
        "error rate, with mistakes unlabeled": _mistakes_hidden,
        "total variation, with mistakes unlabeled": partial(_mistakes_hidden, radius=0.02),
        "recall, with misses unlabeled": _misses_hidden,
        "refutation, with successes unlabeled": _successes_hidden,
    }.items()
]
