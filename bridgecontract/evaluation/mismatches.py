"""Why no route reaches a claim: evidence that is missing, and joints that do not match."""

from collections.abc import Iterator, Sequence

from bridgecontract.evaluation.result import Gap
from bridgecontract.evaluation.routes import Bridge
from bridgecontract.metrics.catalog import BEST_IN_CLASS, IDEALS
from bridgecontract.records.claims import Claim
from bridgecontract.rules.links import Port

SHIFT = "spans.shift"
_OPTIMIZATION, _ESTIMATION, _CALIBRATION, _APPROXIMATION = TRAINING_SPANS = (
    "spans.optimization",
    "spans.estimation",
    "spans.calibration",
    "spans.approximation",
)
_FED_BY = {
    _ESTIMATION: (_OPTIMIZATION,),
    _CALIBRATION: (_APPROXIMATION, _ESTIMATION),
    _APPROXIMATION: (_CALIBRATION, _ESTIMATION),
}
_TO_FILL = {
    _OPTIMIZATION: "Bound the gap on the training objective: pass train= to certify.",
    _ESTIMATION: "Bound the excess within a declared class: pass train= and model_class=.",
    _CALIBRATION: "Add a bridge from the surrogate loss to this target and action rule.",
    _APPROXIMATION: "Declare the approximation error, or compare with a frozen model instead.",
    SHIFT: "Declare how deployment may differ, as with NoShift, LabelShift or TotalVariation.",
}
_TO_MATCH = {
    "quantity": "Supply a bound on the expected quantity. One kind does not stand in for another.",
    "loss": "Restate one of the two in the other's loss, or add a bridge between them.",
    "comparator": "Use one comparator throughout. A classical bridge takes excess over all "
    "functions, so it needs the approximation error in the surrogate loss.",
    "model_class": "Measure both on the same model class.",
    "population": "Measure on the expected population, or carry the bound there with a shift.",
    "sampling_unit": "Count both by the same sampling unit.",
    "details": "Measure it with the claim's own label, target, parameters and attribute.",
}


def gaps_to_reference(bridge: Bridge, claim: Claim, place: str) -> Iterator[Gap]:
    """For a claim that no chain of the right types bounds on the reference population."""
    goal = bridge.goal(claim, bridge.contract.decision.reference)
    needs_spans = claim.comparator in IDEALS
    measured = [
        where
        for where, standing in bridge.standings.items()
        if where.startswith("measurements") and standing.context.span.quantity == claim.metric
    ]
    for where in measured:
        yield from bridge.standings[where].gaps
    yield from _mismatches(bridge, measured, place, goal)
    if not measured and not needs_spans:
        message = f"Nothing measures {goal}."
        yield Gap("missing", "measurements", message, "Certify the model on held-out rows.")
    has_spans = any(where in bridge.standings for where in TRAINING_SPANS)
    if needs_spans or (has_spans and claim.metric == "regret" and not measured):
        yield from _gaps_in_spans(bridge, goal, place)


def gaps_to_deployment(bridge: Bridge, claim: Claim, place: str) -> Iterator[Gap]:
    """What stands between a bound on the reference population and one on deployment."""
    decision = bridge.contract.decision
    if SHIFT not in bridge.standings:
        yield _missing(SHIFT)
        return
    yield from bridge.standings[SHIFT].gaps
    yield from _mismatches(bridge, [SHIFT], place, bridge.goal(claim, decision.deployment))


def _gaps_in_spans(bridge: Bridge, goal: Port, place: str) -> Iterator[Gap]:
    standings = bridge.standings
    estimation = standings.get(_ESTIMATION)
    starts_route = estimation and any(link.takes is None for link in estimation.links)
    needless = {
        _OPTIMIZATION: starts_route,
        _CALIBRATION: estimation and estimation.context.loss == goal.loss,
        _APPROXIMATION: goal.comparator == BEST_IN_CLASS
        or (estimation and estimation.context.span.comparator == goal.comparator),
    }
    absent = set()
    for where in TRAINING_SPANS:
        if where in standings:
            yield from standings[where].gaps
        elif not needless.get(where):
            yield _missing(where)
        if not needless.get(where) and not (where in standings and standings[where].links):
            absent.add(where)

    # A difference that an absent span would have converted is explained by its absence.
    converts = {_CALIBRATION: "loss", _APPROXIMATION: "comparator"}
    excused = [field for where, field in converts.items() if where in absent]
    for where, sources in _FED_BY.items():
        for link in standings[where].links[:1] if where in standings else ():
            if link.takes is not None and not (where != _ESTIMATION and _ESTIMATION in absent):
                yield from _mismatches(bridge, sources, where, link.takes, excused)
    if _ESTIMATION not in absent:
        yield from _mismatches(bridge, TRAINING_SPANS[:0:-1], place, goal, excused)


def _missing(place: str) -> Gap:
    message = f"The {place.removeprefix('spans.')} span has no evidence."
    return Gap("missing", place, message, _TO_FILL[place])


def _mismatches(
    bridge: Bridge, sources: Sequence[str], place: str, expected: Port, excused: Sequence[str] = ()
) -> Iterator[Gap]:
    """The differences from the nearest thing that the sources supply."""
    offers = [
        (link, _differences(link.gives, expected))
        for source in sources
        if source in bridge.standings
        for link in bridge.offers(source, expected)
    ]
    if not offers:
        return
    link, fields = min(offers, key=lambda offer: (len(offer[1]), "loss" in offer[1]))
    for field in fields:
        if field not in excused:
            code = "unit" if field == "loss" else field.replace("_", "-")
            message = f"{link.place} supplies: {link.gives}. {place} expects: {expected}."
            where = link.place if place.startswith("claims") else place
            yield Gap(f"{code}-mismatch", where, message, _TO_MATCH[field])


def _differences(given: Port, expected: Port) -> list[str]:
    fields = [name for name in Port._fields if getattr(given, name) != getattr(expected, name)]
    # The class is part of the comparator, so it is a difference of its own only if they agree.
    return [name for name in fields if name != "model_class" or "comparator" not in fields]
