"""What it costs to bound groups that were listed because the rows happened to hold them.

Without a shift nothing is owed: given which row is in which group, the list is fixed. A ball or a
label shift also needs each group's share, and a group that was seen by luck looks too common.
"""

import math
from functools import lru_cache

from scipy import special

from bridgecontract.base.rounding import pad_down, split_delta
from bridgecontract.bounds.roots import last_safe

_PARTS = 100
_LEAST_SHARE = 1e-30


@lru_cache(maxsize=4096)
def delta_for_found_group(rows: int, *, n: int, delta: float) -> float:
    """The failure probability to use, in place of delta, for a group with `rows` of n. It may be 0.

    Claim: whatever holds at delta for a fixed list of groups, alone, shared among them or for the
        worst of them, holds for the list of groups that have rows if each uses this result.
    Source: derived here, with ε = delta/100. A group of share p is common if (1 − p)^n <= ε·p.
        Shares add up to 1, so all common groups are seen but for a chance of ε. They are a fixed
        list, and get delta − 3ε. But for another ε, every share is at least its `least_share`. A
        group that this does not show to be common gets at most ε·p, which is ε over all groups.
        Where the groups with rows share a delta, their number is random. Then take ε from the
        whole delta: that number is at least that of the common groups, and a part only asks more.
    Checked: nothing; callers check their own input.
    Assumed: independent rows, each in one group; a bound that never tightens as delta shrinks.
    """
    part = split_delta(delta, _PARTS)
    share = least_share(rows, n=n, delta=part)
    is_common = share > 0 and n * math.log1p(-share) <= math.log(part) + math.log(share)
    return pad_down(part * (_PARTS - 3 if is_common else share))


def least_share(rows: int, *, n: int, delta: float) -> float:
    """Bound from below the share of a group with `rows` of n, for all groups at once.

    Claim: with probability at least 1 - delta, no group's share is below its result.
    Source: derived here. A share p is ruled out if so many rows have a chance under delta·p. That
        chance is convex and then concave in p, so the shares ruled out are an interval from 0.
    Checked: nothing; callers check their own input.
    Assumed: n independent rows, each in one group.
    """

    def is_ruled_out(log_share: float) -> bool:
        share = math.exp(log_share)
        return bool(special.betainc(rows, n - rows + 1, share) <= delta * share * (1 - 1e-6))

    least = math.log(_LEAST_SHARE)
    if rows == 0 or not is_ruled_out(least):
        return 0.0
    return math.exp(last_safe(is_ruled_out, safe=least, unsafe=0.0, precision=1e-4))
