"""Settling one claim: its verdict, its bound and its limit."""

import math
from dataclasses import dataclass, replace

from bridgecontract.base.rounding import add_deltas, add_up
from bridgecontract.evaluation.limits import is_unbreakable, worst_possible
from bridgecontract.evaluation.result import ClaimResult, Gap, LimitStatus, Verdict
from bridgecontract.evaluation.routes import Bridge, Route, name_of
from bridgecontract.metrics.catalog import BAYES, BEST_THRESHOLD, IDEALS, outcomes_of
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.shift import Ball, NoShift
from bridgecontract.records.spans import ShiftSpan
from bridgecontract.rules.links import Reading, Term


@dataclass(frozen=True)
class Settled:
    """A claim's result, with what the whole evaluation still needs from its routes."""

    result: ClaimResult
    reading: Reading
    gaps: tuple[Gap, ...]
    """What stopped the routes that fit."""


def settle(bridge: Bridge, claim: Claim) -> Settled:
    decision = bridge.contract.decision
    verdict = Verdict.CERTIFIED
    attempt = bridge.attempt(claim, bridge.goal(claim, decision.deployment))
    gaps = attempt.gaps if attempt.best is None else ()
    if attempt.best is None:
        verdict = Verdict.REFERENCE_BOUNDED
        attempt = bridge.attempt(claim, bridge.goal(claim, decision.reference))
    reading = attempt.best
    if reading is None:
        status: LimitStatus = "no-limit" if claim.limit is None else "undecided"
        return Settled(ClaimResult(claim, Verdict.OPEN, status), Reading(), attempt.gaps + gaps)

    if claim.comparator in IDEALS:
        reading = _within_own_risk(bridge, claim, reading, attempt.route[-1].gives.population)
    sign = sign_of(claim)
    status, lower = _against_limit(claim, decision, reading)
    if status == "undecided" and (shown := _regret_floor(bridge, claim, attempt.route)):
        status, lower = "refuted" if shown > (claim.limit or 0) else status, shown
    estimate = reading.rows.estimate if reading.rows else None
    result = ClaimResult(
        claim=claim,
        verdict=verdict,
        status=status,
        bound=sign * reading.upper + 0.0,
        estimate=None if estimate is None else sign * estimate + 0.0,
        opposite_bound=None if lower is None else sign * lower + 0.0,
        delta=add_deltas(reading.charges.values()),
        vacuous=reading.upper >= sign * worst_possible(claim, decision),
        route=name_of(attempt.route),
        places=reading.places,
        terms=ledger_of(reading, sign),
        bounding_group=reading.group,
        unshifted_bound=None if reading.unshifted is None else sign * reading.unshifted + 0.0,
    )
    return Settled(result, reading, gaps)


def sign_of(claim: Claim) -> int:
    """Readings are upper bounds on this multiple of the metric."""
    return 1 if claim.side == "upper" else -1


def ledger_of(reading: Reading, sign: int = 1) -> tuple[Term, ...]:
    """The terms with their shares of the total. What lowers an upper bound has no share in it."""
    sizes = [max(0.0, term.amount) if sign > 0 else abs(term.amount) for term in reading.terms]
    total = math.fsum(sizes)
    return tuple(
        replace(
            term,
            value=sign * term.value + 0.0,
            amount=sign * term.amount + 0.0,
            share=size / total if total else 0.0,
        )
        for term, size in zip(reading.terms, sizes, strict=True)
    )


def _within_own_risk(bridge: Bridge, claim: Claim, regret: Reading, population: str) -> Reading:
    """Regret is at most the model's risk above the least loss.

    Where the contract claims that risk too, its failure probability is spent already. This only
    caps a route that has closed: alone it would say nothing about the comparator.
    """
    contract, plain = bridge.contract, Claim("risk")
    claims_risk = any(each.is_overall_risk for each in contract.claims)
    if not claims_risk or claim.in_expectation or contract.testing != "together":
        return regret
    risk = bridge.attempt(plain, bridge.goal(plain, population)).best
    if risk is None:
        return regret
    regret = regret.charged(risk.charges)
    cap = add_up(risk.upper, -outcomes_of(contract.decision, "risk").low)
    if cap >= regret.upper:
        return regret
    places = tuple(dict.fromkeys(regret.places + risk.places))
    return replace(regret, upper=cap, terms=_shrunk(regret.terms, cap), places=places)


def _shrunk(terms: tuple[Term, ...], total: float) -> tuple[Term, ...]:
    """Amounts that add up to a lesser bound. The shift gives way first, and then the rest alike."""
    rest = math.fsum(term.amount for term in terms if term.name != "shift")
    kept, shift = min(1.0, total / rest) if rest > 0 else 0.0, max(0.0, total - rest)
    return tuple(
        replace(term, value=shift, amount=shift)
        if term.name == "shift"
        else replace(term, amount=term.amount * kept)
        for term in terms
    )


def _regret_floor(bridge: Bridge, claim: Claim, route: Route) -> float | None:
    """A lower bound from the route's own evidence, if the declared shift allows no shift at all."""
    last = bridge.standings[route[-1].place].context.span
    if isinstance(last, ShiftSpan) and not isinstance(last.evidence, NoShift | Ball):
        return None
    name = {BEST_THRESHOLD: "threshold", BAYES: "bayes"}.get(claim.comparator or "", "")
    found = (link.brackets().get(name) for link in route if link.brackets)
    return next((each.lower for each in found if each), None)


def _against_limit(
    claim: Claim, decision: Decision, reading: Reading
) -> tuple[LimitStatus, float | None]:
    if claim.limit is None:
        return "no-limit", None
    if is_unbreakable(claim, decision):
        return "unbreakable", None
    limit = sign_of(claim) * claim.limit
    if reading.upper <= limit:
        return "met", None
    lower = reading.rows.lower() if reading.rows else None
    return ("refuted" if lower is not None and lower > limit else "undecided"), lower
