"""The evaluation of a whole contract."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from bridgecontract.base.progress import tracked, working
from bridgecontract.base.rounding import add_deltas, confidence_of
from bridgecontract.evaluation.causes import causes_of
from bridgecontract.evaluation.claims import Settled, ledger_of, settle
from bridgecontract.evaluation.gaps import ranked_gaps
from bridgecontract.evaluation.mismatches import SHIFT, TRAINING_SPANS
from bridgecontract.evaluation.result import (
    Evaluation,
    Gap,
    Partial,
    SpanState,
    SpanStatus,
    Verdict,
)
from bridgecontract.evaluation.routes import Bridge
from bridgecontract.evaluation.standing import Circumstances, Standing, clauses_of, review
from bridgecontract.metrics.catalog import IDEALS
from bridgecontract.records.claims import Claim
from bridgecontract.records.contract import ContractRecord


@working("Computing the bounds")
def evaluate(contract: ContractRecord, circumstances: Circumstances) -> Evaluation:
    """Recompute every bound from its stored inputs, and compose those that fit together."""
    bridge = Bridge(contract, review(contract, circumstances))
    settled = [settle(bridge, claim) for claim in tracked(contract.claims, "Claims")]
    users = defaultdict[str, list[Claim]](list)
    for each in settled:
        for place in each.result.places:
            users[place].append(each.result.claim)
    used = set(users)
    gaps = ranked_gaps(bridge, settled)
    any_open = any(each.result.verdict is Verdict.OPEN for each in settled)
    return Evaluation(
        contract=contract,
        circumstances=circumstances,
        claims=tuple(each.result for each in settled),
        confidence=_confidence(contract, settled),
        spans=tuple(_states(bridge, used, gaps, any_open=any_open)),
        assumptions=tuple(
            clause
            for place, standing in bridge.standings.items()
            for clause in clauses_of(standing, users[place])
        ),
        gaps=gaps,
        partial=None if used.intersection(TRAINING_SPANS) else _partial(bridge),
        causes=causes_of(bridge, [each.result for each in settled]),
    )


def _confidence(contract: ContractRecord, settled: Sequence[Settled]) -> float | None:
    bounded = [each for each in settled if each.result.bound is not None]
    if all(each.result.claim.in_expectation for each in bounded):
        return None
    if contract.testing == "all-must-pass":
        # A false pass needs one fixed false claim to pass, whichever the others do.
        # Rows that chose the model choose that claim too, so then each kind of evidence pays.
        chose = any(getattr(each.evidence, "selected_from", None) for each in contract.measurements)
        costs: dict[bool, float] = {}
        for each in bounded:
            kind = chose and each.result.claim.comparator in IDEALS
            costs[kind] = max(costs.get(kind, 0.0), each.result.delta)
        return confidence_of(add_deltas(costs.values()))
    events = {event: delta for each in bounded for event, delta in each.reading.charges.items()}
    return confidence_of(add_deltas(events.values()))


def _states(
    bridge: Bridge, used: set[str], gaps: Sequence[Gap], *, any_open: bool
) -> Iterator[SpanState]:
    blamed = {gap.place for gap in gaps}
    for place in dict.fromkeys([*TRAINING_SPANS, SHIFT, *bridge.standings]):
        standing = bridge.standings.get(place)
        if standing is None:
            lacking = place in blamed or (any_open and not bridge.standings)
            yield SpanState(place.split(".")[1], place, "missing" if lacking else "not-required")
            continue
        span = standing.context.span
        yield SpanState(
            name=standing.context.name,
            place=place,
            status="live" if place in used else _idle_status(standing, place in blamed, any_open),
            used=place in used,
            summary=span.evidence.summary,
            stated_source=span.evidence.stated_source,
            owner=span.owner,
            expires=span.expiry.at,
        )


def _idle_status(standing: Standing, blamed: bool, any_open: bool) -> SpanStatus:
    codes = {gap.code for gap in standing.gaps}
    if codes:
        return "missing" if "unknown" in codes else "expired" if "expired" in codes else "withdrawn"
    return "mismatched" if blamed else "live" if any_open else "not-required"


def _partial(bridge: Bridge) -> Partial | None:
    """The longest live chain of spans: in probability, or else in expectation."""
    standings = [bridge.standings[place] for place in TRAINING_SPANS if place in bridge.standings]
    ports = [link.gives for standing in reversed(standings) for link in standing.links]
    found = []
    for port, in_expectation in product(ports, (None, True)):
        attempt = bridge.attempt(Claim("risk", in_expectation=in_expectation or None), port)
        if (reading := attempt.best) and attempt.route[0].place in TRAINING_SPANS:
            delta = add_deltas(reading.charges.values())
            confidence = None if in_expectation else confidence_of(delta)
            partial = Partial(port, reading.upper, confidence, ledger_of(reading), reading.places)
            found.append((len(attempt.route), partial))
    return max(found, key=lambda each: each[0])[1] if found else None
