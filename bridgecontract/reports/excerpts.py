"""Which parts of an evaluation a report puts first, and which it takes on trust."""

from bridgecontract.evaluation.result import ClaimResult, Clause, Evaluation, SpanState
from bridgecontract.reports.checked import Checked

CLAIMS_SHOWN = 20
GAPS_SHOWN = 10
REQUIREMENTS_SHOWN = 30
_URGENCY = ("violated", "unverified", "declared", "checked")


def pressing_claims(checked: Checked, most: int = CLAIMS_SHOWN) -> tuple[ClaimResult, ...]:
    """All the claims in order. Of too many, the headline and then the worst."""
    headline, *rest = claims = checked.evaluation.claims
    if len(claims) <= most:
        return claims
    rest.sort(
        key=lambda each: (each.status != "refuted", each.meets(checked.required), _room(each))
    )
    return (headline, *rest[: most - 1])


def places_shown(evaluation: Evaluation) -> set[str]:
    """The evidence behind any figure in a report: the claims', causes' and partial result's."""
    used = {span.place for span in evaluation.spans if span.used}
    used |= {cause.place for cause in evaluation.causes if cause.place}
    return used.union(evaluation.partial.places) if evaluation.partial else used


def clauses_shown(evaluation: Evaluation) -> list[Clause]:
    """Each clause once: those that withdrew evidence, then those behind the figures."""
    places = places_shown(evaluation)
    ranked = sorted(evaluation.assumptions, key=lambda c: (_URGENCY.index(c.status), not c.used))
    clauses: dict[tuple[str, ...], Clause] = {}
    for clause in ranked:
        if clause.place in places or clause.status in ("violated", "unverified"):
            clauses.setdefault((clause.text, clause.status, clause.owner), clause)
    return list(clauses.values())


def declared_clauses(evaluation: Evaluation) -> list[Clause]:
    """What the figures take on trust: first the claims, then the partial result alone."""
    return [clause for clause in clauses_shown(evaluation) if clause.status == "declared"]


def stated_spans(evaluation: Evaluation) -> list[SpanState]:
    """The evidence behind the figures that the library did not prove."""
    places = places_shown(evaluation)
    return [span for span in evaluation.spans if span.place in places and span.stated_source]


def _room(result: ClaimResult) -> float:
    """How far the bound is inside its limit. With no limit, worse bounds have less room."""
    if result.bound is None:
        return float("-inf")
    room = (result.claim.limit or 0.0) - result.bound
    return room if result.claim.side == "upper" else -room
