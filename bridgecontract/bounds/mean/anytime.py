"""Bounds on a mean that hold at every number of rows at once, so rows may be added until one suits.

Against the claim that the mean is t, a bet with stake s multiplies its capital by
1 + s·(t − value)/(high − t) on each row. A fixed mixture of stakes depends only on the counts.
"""

import math

import numpy as np

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import require_delta
from bridgecontract.bounds.mean.memory import remembered
from bridgecontract.bounds.mean.padding import products_rounded_up
from bridgecontract.bounds.mean.remainders import SUM_MARGIN
from bridgecontract.bounds.mean.sample import Sample, require_sample
from bridgecontract.bounds.mean.summary import negated, sample_mean
from bridgecontract.bounds.roots import last_safe

# A bound from one release and a bound from the next must be looks at the same bets: never retune.
# The first two stakes suit rare events, the next ten up to about 10⁵ rows, and the rest any more.
_TAIL = np.arange(1, 13)
STAKES = np.concatenate([[0.999, 0.77], np.geomspace(0.54, 0.013, 10), 0.01 / 2**_TAIL])
CAPITALS = np.concatenate([[0.025, 0.12], np.full(10, 0.085), 0.005 / _TAIL / (_TAIL + 1)])

_ROUNDING = 1e-11
_LOG_RANGE, _LOG_PRECISION = 40.0, 1e-5


@remembered
def anytime_upper(sample: Sample, *, delta: float) -> float:
    """Bound from above the mean, E[weight·value] / E[weight] if weighted, behind a summary.

    Claim: with probability at least 1 - delta, the mean is at most the result at every look, as
        rows are added for ever. Each look may round the rows in its own way.
    Source: Ville's inequality for martingales. At the true mean the capital starts at 1, is
        never negative and cannot grow in expectation, so it ever reaches 1/delta with probability
        at most delta. It rises with t, so any t at which it surely has lies above the mean.
    Checked: values and weights within their declared limits, a finite range, 0 < delta < 1.
    Assumed: independent rows with that mean, to which rows are only added; the range, the limit on
        weights and delta are the same at every look.
    """
    require_delta(delta)
    require_sample(sample)
    high, mean = sample.high, sample_mean(sample)
    require(high - sample.low < math.inf, "an anytime bound needs a finite range: declare one")
    if mean is None or mean >= high:
        return high

    def at(log_share: float) -> float:
        return min(high, mean + (high - mean) * math.exp(log_share)) if log_share else high

    def is_refuted(log_share: float) -> bool:
        return at(log_share) == high or _log_capital(sample, at(log_share)) > -math.log(delta)

    return at(last_safe(is_refuted, safe=0.0, unsafe=-_LOG_RANGE, precision=_LOG_PRECISION))


def anytime_lower(sample: Sample, *, delta: float) -> float:
    """The lower counterpart of `anytime_upper`, with the same source and clauses."""
    require_sample(sample)
    return 0.0 - anytime_upper(negated(sample), delta=delta)


def _log_capital(sample: Sample, t: float) -> float:
    """At most the logarithm of the capital on the rows before they were rounded."""
    cap = 1.0 if sample.weights is None else sample.weight_cap
    if sample.padding is None:
        excess = (sample.values - t) * (1.0 if sample.weights is None else sample.weights)
        remainders = sample.remainders
    else:
        products = products_rounded_up(sample, t)
        excess, remainders = products.values, products.remainders
    room, present = cap * (sample.high - t), sample.counts > 0
    gains = -excess[present] / room
    playable = 1 + STAKES * gains.min() > 1e-4  # Padding can put a cell past the range.
    stakes = STAKES[playable]
    logs = np.log1p(stakes[:, None] * gains)
    growth = (logs - _ROUNDING * np.abs(logs)) @ sample.counts[present]
    if remainders is not None:
        # A row gains its remainder at no less than the logarithm's least slope.
        largest = max(1.0, cap) * remainders.largest
        total = max(0.0, remainders.total - SUM_MARGIN * sample.n * largest)
        growth += stakes * total / (room + stakes * (gains.max() * room + largest))
    return float(np.logaddexp.reduce(growth + np.log(CAPITALS[playable]))) - _ROUNDING
