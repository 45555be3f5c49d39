"""One claim against its limit."""

from collections import Counter

from bridgecontract.evaluation.result import ClaimResult, Evaluation
from bridgecontract.records.claims import Claim, Side
from bridgecontract.reports.wording.figures import (
    bound_text,
    figure,
    number,
)
from bridgecontract.reports.wording.names import (
    relation,
)


def bound_phrase(result: ClaimResult) -> str:
    claim = result.claim
    if result.bound is None:
        return "no bound"
    return f"{relation(claim.side)} {bound_text(result.bound, claim.side, limit=claim.limit)}"


def demand_phrase(claim: Claim) -> str | None:
    """Such as "at least 0.8"."""
    return None if claim.limit is None else f"{relation(claim.side)} {number(claim.limit)}"


def refutation_phrase(result: ClaimResult) -> str | None:
    """The bound from the other side that refutes a limit."""
    if result.status != "refuted" or result.opposite_bound is None:
        return None
    other: Side = "lower" if result.claim.side == "upper" else "upper"
    shown = bound_text(result.opposite_bound, other, limit=result.claim.limit)
    return f"it is {relation(other)} {shown}"


def limit_phrase(result: ClaimResult) -> str:
    """Such as "limit 0.05 met". Refuted is told apart from undecided."""
    limit = result.claim.limit
    if limit is None:
        return "no limit" + ", vacuous" * result.vacuous
    return f"limit {number(limit)} {status_phrase(result)}"


def status_phrase(result: ClaimResult) -> str:
    """Such as "met", or "refuted (it is at least 0.31)"."""
    refutation = refutation_phrase(result)
    words = [result.status] * (result.claim.limit is not None) + ["vacuous"] * result.vacuous
    return ", ".join(words) + (f" ({refutation})" if refutation else "")


def observed_text(result: ClaimResult) -> str:
    if result.observed_range:
        return " to ".join(map(figure, result.observed_range))
    return "" if result.observed is None else figure(result.observed)


def worst_group_phrase(result: ClaimResult) -> str | None:
    """A small group can set the bound though another does worse on the rows."""
    seen, bounding = result.worst_group, result.bounding_group
    if bounding is None or seen == bounding:
        return seen and f"the worst group is {seen}"
    worst = f"the worst group on the rows is {seen}, and " if seen else ""
    return f"{worst}the bound is set by the group {bounding}"


def standing(result: ClaimResult) -> str:
    """One word for a claim: unproved, refuted, undecided, unbreakable, vacuous, met or bounded."""
    if result.bound is None:
        return "unproved"
    if result.status in ("refuted", "undecided", "unbreakable"):
        return result.status
    return "vacuous" if result.vacuous else "met" if result.status == "met" else "bounded"


def hidden_claims_note(evaluation: Evaluation, shown: int) -> str | None:
    if shown == len(evaluation.claims):
        return None
    counts = Counter(map(standing, evaluation.claims)).most_common()
    return (
        f"Shown are the headline and the {shown - 1} worst of {len(evaluation.claims):,} claims "
        f"({', '.join(f'{count:,} {word}' for word, count in counts)}). "
        "The JSON and JUnit formats list them all."
    )
