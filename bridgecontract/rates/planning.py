"""The updates and oracle calls after which a result's bound meets a tolerance."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import round_up
from bridgecontract.rates.certificate import Certificate, bound
from bridgecontract.rates.constants import MAX_STEPS
from bridgecontract.rates.entry import Quantity


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A budget that is enough in the worst case. A given problem may need far less.

    Attributes:
        tolerance: The bound that was asked for.
        certificate: The bound after `k` updates, or after the most that were tried.
        k: The number of updates. None if no number is enough, as under a noise floor.
        oracle_calls: What they cost.
        oracle: What one oracle call returns.
        reasons: Why there is no `k`.
    """

    tolerance: float
    certificate: Certificate
    k: int | None = None
    oracle_calls: int | None = None
    oracle: str = ""
    reasons: tuple[str, ...] = ()


def steps_needed(
    id: str, *, tolerance: float, confidence: float | None = 0.95, **constants: Any
) -> Plan:
    """The fewest updates at which `bound(id, ...)` is at most the tolerance.

    A result in expectation is planned so that one run meets the tolerance at that confidence.
    With `confidence=None`, only the mean over runs has to.

    Args:
        id: The result, such as "gd-convex".
        tolerance: The bound to reach.
        confidence: The chance that one run reaches it, or None.
        constants: As for `bound`, without `k`.
    """
    require(0 < tolerance < math.inf, f"need a finite, positive tolerance, got {tolerance}")
    require("k" not in constants, "k is what steps_needed finds: leave it out")
    start = bound(id, k=0, **constants)
    require(
        start.quantity not in (Quantity.DECREASE, Quantity.REGRET),
        f"{id} bounds a {start.quantity}, which more steps do not shrink: choose a rate",
    )
    most = len(start.constants["schedule"]) if "schedule" in start.constants else MAX_STEPS

    def reached(k: int) -> float:
        certificate = bound(id, k=k, **constants)
        value = (
            certificate.for_one_run(confidence=confidence)
            if confidence is not None
            else certificate.value
        )
        return math.inf if value is None else value

    # Doubling finds the first crossing even where a bound rises before it falls.
    too_few, enough = -1, 0
    while reached(enough) > tolerance:
        if enough == most:
            last = bound(id, k=most, **constants)
            floor = f"the bound is still {round_up(reached(most)):g} after {most} updates"
            return Plan(tolerance=tolerance, certificate=last, reasons=last.reasons or (floor,))
        too_few, enough = enough, min(max(1, 2 * enough), most)
    k = bisect_left(range(enough), True, lo=too_few + 1, key=lambda k: reached(k) <= tolerance)
    return _costed(bound(id, k=k, **constants), tolerance)


def _costed(certificate: Certificate, tolerance: float) -> Plan:
    cost, constants = certificate.entry.cost or certificate.entry.method.cost, certificate.constants
    plan = Plan(tolerance=tolerance, certificate=certificate, k=constants["k"], oracle=cost.text)
    if missing := cost.missing(constants):
        return replace(plan, reasons=(f"counting oracle calls needs {' and '.join(missing)}",))
    if math.isinf(calls := cost(constants)):
        return replace(plan, reasons=("the oracle calls are too many to count",))
    return replace(plan, oracle_calls=math.ceil(calls))
