"""Whether a limit asks for anything."""

from collections.abc import Sequence

from bridgecontract.base.errors import InputError, require
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, METRICS
from bridgecontract.metrics.targets import Queue, Score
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


def backward_limits(claims: Sequence[Claim]) -> list[int]:
    """The positions of limits that only a better model could break, unless they end a range."""

    def subject(claim: Claim) -> object:
        return claim.topic, claim.view, frozenset(claim.groups)

    limited = {index: claim for index, claim in enumerate(claims) if claim.limit is not None}
    backward = {
        index: claim
        for index, claim in limited.items()
        if claim.side != claim.usual_side
        and (not METRICS[claim.metric].is_neutral or claim.across in ("gap", "ratio"))
    }
    if not backward:
        return []
    ranges = {subject(claim) for claim in limited.values() if claim.side == claim.usual_side}
    return [index for index, claim in backward.items() if subject(claim) not in ranges]


def why_backward(claim: Claim) -> tuple[str, str]:
    """The cause, and the way out."""
    given, usual = ("at_most", "at_least") if claim.side == "upper" else ("at_least", "at_most")
    better = "Higher" if claim.side == "upper" else "Lower"
    return (
        f"{better} is better, so the worst model meets {given}={claim.limit:g}.",
        f"Give {usual} instead. For a range, make both claims.",
    )


def require_breakable(claim: Claim, decision: Decision) -> None:
    """Refuse a limit that every model meets. A stored contract with one opens, and cannot pass."""
    target, limit = decision.target, claim.at_least
    if isinstance(target, Score) and limit and not (claim.comparator or claim.across == "ratio"):
        require(
            not (target.high == 100 and 0 < limit < 1),
            f"the scores run up to 100, so the limit {limit:g} looks like a share. Write "
            f"{100 * limit:g}, or divide the scores by 100",
        )
        require(
            limit <= target.high,
            f"no model can meet the limit {limit:g}, since no score is above {target.high:g}. "
            "Give the limit on the scale of the scores, as 0.8 for 80%",
        )
    if is_unbreakable(claim, decision):
        raise InputError(
            f"the claim on {claim.metric}: {' '.join(why_unbreakable(claim, decision))}"
        )
