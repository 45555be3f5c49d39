"""Whether a limit asks for anything."""

from bridgecontract.base.errors import InputError
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS
from bridgecontract.metrics.targets import Queue
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision, TopShare


def worst_possible(claim: Claim, decision: Decision) -> float:
    """The bound, on the claim's side, that holds for every model."""
    target = decision.target
    low, high = claim.ends(decision)
    if claim.side == "lower":
        return low
    between_rankings = claim.comparator in (BAYES, BEST_IN_CLASS) and not claim.groups
    if between_rankings and isinstance(target, Queue) and isinstance(decision.action, TopShare):
        return min(target.capacity, 1 - target.capacity)  # Two full queues differ in no more rows.
    return high


def is_unbreakable(claim: Claim, decision: Decision) -> bool:
    """Whether the claim has a limit that every model meets."""
    if claim.limit is None:
        return False
    worst = worst_possible(claim, decision)
    return claim.limit >= worst if claim.side == "upper" else claim.limit <= worst


def why_unbreakable(claim: Claim, decision: Decision) -> tuple[str, str]:
    """The cause, and the way out."""
    worst = worst_possible(claim, decision)
    beyond, within = ("above", "below") if claim.side == "upper" else ("below", "above")
    meant_percent = 0 < worst <= 1 < (claim.limit or 0) < 100
    hint = f" Write {claim.limit:g}% as {(claim.limit or 0) / 100:g}." if meant_percent else ""
    return (
        f"No model can break the limit {claim.limit:g}, since the value is never {beyond} "
        f"{worst:g}.",
        f"Set a limit {within} {worst:g}.{hint}",
    )


def require_breakable(claim: Claim, decision: Decision) -> None:
    """Refuse a limit that every model meets. A stored contract with one opens, and cannot pass."""
    if is_unbreakable(claim, decision):
        raise InputError(
            f"the claim on {claim.metric}: {' '.join(why_unbreakable(claim, decision))}"
        )
