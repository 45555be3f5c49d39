"""KS with sampling weights. At one threshold it is a difference of two independent means."""

import math
from dataclasses import dataclass

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import pad_down, pad_up, split_delta
from bridgecontract.bounds.arguments import require_share
from bridgecontract.bounds.weighted.scores import WeightedClass, WeightedRanking
from bridgecontract.bounds.weighted.spread import Spread, joint_slack


@dataclass(frozen=True)
class Rates:
    """The spread of each class's rate, at the threshold where it is greatest."""

    positives: Spread
    negatives: Spread

    @classmethod
    def of(cls, ranking: WeightedRanking, model: int, *, cap: float) -> "Rates":
        def spread(own: WeightedClass, rates: Floats) -> Spread:
            flagged = ranking.flagged(own, own.squares, model)
            errors = flagged * (1 - rates) ** 2 + (flagged[-1] - flagged) * rates**2
            return own.spread(float(errors.max()), cap=cap)

        return cls(*map(spread, (ranking.positives, ranking.negatives), ranking.rates(model)))


def ks(ranking: WeightedRanking, model: int) -> float:
    """The largest true positive rate minus false positive rate."""
    true, false = ranking.rates(model)
    return float((true - false).max())


def ks_upper(observed: float, rates: Rates, *, delta: float) -> float:
    """Bound the population's KS from above.

    Claim: with probability at least 1 - delta, KS is at most the result.
    Source: `joint_slack`, at the one threshold that is best in the population. The rows' own KS is
        at least their difference of rates there.
    Checked: the summary is consistent; 0 < delta < 1.
    Assumed: independent rows, identically distributed in each class; a cap fixed beforehand.
    """
    require_share(observed=observed)
    return min(1.0, pad_up(observed + _slack(rates, delta)))


def ks_lower(observed: float, rates: Rates, *, delta: float) -> float:
    """Bound the population's KS from below.

    Claim: with probability at least 1 - delta, KS is at least the result.
    Source: derived here. The population's quantiles of the sum of both rates cut the thresholds
        into J brackets, within each of which that sum moves by at most 2/J. In the bracket of the
        threshold that is best on the rows, take the true positives at its laxest end and the false
        ones at its strictest. On the rows their difference is at least `observed`, and on the
        population at most KS + 2/J. Each bracket takes an equal part of delta, and J depends on the
        class counts alone.
    Checked and assumed: as for `ks_upper`.
    """
    require_share(observed=observed)
    brackets = math.ceil(12 * math.sqrt(min(rates.positives.units, rates.negatives.units)))
    slack = _slack(rates, split_delta(delta, brackets)) + 2 / brackets
    return max(0.0, pad_down(observed - slack, scale=1))


def _slack(rates: Rates, delta: float) -> float:
    return joint_slack(rates.positives, rates.negatives, rooms=(1, 1), width=1, delta=delta)
