"""Exact enumeration of the outcomes of independent strata."""

import itertools
from dataclasses import replace

import numpy as np
from scipy import stats

from tests.bounds.shift_oracles import binary


def unlabeled(events, n, cost=1):
    """Rows of two values, of which the bound is not told that they take no other."""
    return replace(binary(events, n, cost), support=None)


def worst_miss(bound, sizes, rates, truth, *, upper=True):
    """The largest exact miss chance of a bound on the event counts of independent strata."""
    outcomes = np.array(list(itertools.product(*(range(n + 1) for n in sizes))))
    bounds, sign = np.array([bound(*events) for events in outcomes.tolist()]), 1 if upper else -1
    chances = [stats.binom.pmf(np.arange(n + 1), n, rates[:, None]) for n in sizes]
    misses = []
    for point in itertools.product(range(len(rates)), repeat=len(sizes)):
        chance = np.prod([chances[k][i][outcomes[:, k]] for k, i in enumerate(point)], axis=0)
        misses.append(chance @ (sign * (truth(*rates[list(point)]) - bounds) > 0))
    return max(misses)
