"""Finding the chains of links that end in a port, and walking them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bridgecontract.base.errors import require
from bridgecontract.evaluation.result import Gap
from bridgecontract.evaluation.standing import Standing, as_gap
from bridgecontract.metrics.catalog import BAYES
from bridgecontract.records.claims import Claim
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.topic import Topic
from bridgecontract.rules.links import Link, Port, Query, Reading, goal_of

Route = tuple[Link, ...]

LARGEST_BOUND = 1e300
"""Past it the error ledger would overflow, and JSON has no infinity."""
FAULTS_RANKED = 10
"""How many of a span's faults each claim repeats. The evaluation lists the others once."""


@dataclass(frozen=True)
class Attempt:
    """All the routes to one goal, walked for one claim."""

    route: Route
    best: Reading | None
    """The least live bound. It is charged for every route that could have been chosen."""
    gaps: tuple[Gap, ...]


class Bridge:
    """The links of one contract."""

    def __init__(self, contract: ContractRecord, standings: Mapping[str, Standing]) -> None:
        self.contract, self.standings = contract, standings
        self._giving: dict[Port, list[Link]] = defaultdict(list)
        self._about: dict[tuple[str, Topic], list[Link]] = defaultdict(list)
        self._attempts: dict[object, Attempt] = {}
        for standing in standings.values():
            for link in standing.links:
                self._giving[link.gives].append(link)
                self._about[link.place, link.gives.topic].append(link)

    def goal(self, claim: Claim, population: str) -> Port:
        return goal_of(self.contract.decision, claim.topic, population)

    def offers(self, place: str, wanted: Port) -> Sequence[Link]:
        """A span's links for the wanted topic, or else all of its links."""
        alike = self._about.get((place, wanted.topic))
        return alike or self.standings[place].links

    def routes_to(self, port: Port, used: tuple[str, ...] = ()) -> Iterator[Route]:
        """Every chain whose joints match, live or not. Each span serves once."""
        for link in self._giving.get(port, ()):
            if link.place in used:
                continue
            if link.takes is None:
                yield (link,)
            else:
                yield from ((*way, link) for way in self.routes_to(link.takes, (*used, link.place)))

    def attempt(self, claim: Claim, goal: Port, row_factor: float = 1.0) -> Attempt:
        """Walk every route to the goal, once for all the claims that differ only in their limit."""
        key = (claim.statement, goal, row_factor)
        if key not in self._attempts:
            self._attempts[key] = self._walk_all(claim, goal, row_factor)
        return self._attempts[key]

    def _walk_all(self, claim: Claim, goal: Port, row_factor: float) -> Attempt:
        """The least live bound, and what it costs.

        Taking the smaller of two random bounds costs both failure probabilities. Routes that are no
        longer live are charged too, so that losing evidence never raises the confidence.
        """
        query = Query(self.contract, claim, self._reference_risk, row_factor)
        gaps: list[Gap] = []
        spent = Reading()
        live: list[tuple[Reading, Route]] = []
        for route in self.routes_to(goal):
            unfit = [gap for link in route if (gap := _unfit(link, claim))]
            faults = [gap for link in route for gap in self._faults(link)]
            gaps += unfit + faults
            if not unfit and (reading := _walk(route, query, gaps)):
                spent = spent.charged(reading.charges)
                live += [] if faults else [(reading, route)]
        if not live:
            return Attempt((), None, tuple(gaps))
        reading, route = min(live, key=lambda walked: walked[0].upper)
        return Attempt(route, reading.charged(spent.charges), tuple(gaps))

    def _faults(self, link: Link) -> tuple[Gap, ...]:
        return self.standings[link.place].gaps[:FAULTS_RANKED]

    def _reference_risk(self) -> Reading | None:
        claim = Claim("risk")
        return self.attempt(claim, self.goal(claim, self.contract.decision.reference)).best


def name_of(route: Route) -> str:
    """Which of the four routes a chain is."""
    if route[0].place.startswith("measurements"):
        return "direct"
    if route[0].gives.quantity == "penalized-objective-gap":
        return "oracle"
    classical = (link for link in route if link.place == "spans.calibration" and link.takes)
    ports = (port for link in classical for port in (link.takes, link.gives) if port)
    return "bayes" if any(port.comparator == BAYES for port in ports) else "in-class"


def _walk(route: Route, query: Query, gaps: list[Gap]) -> Reading | None:
    reading, known_gaps = Reading(), len(gaps)
    for link in route:
        with as_gap(link.place, gaps):
            reading = link.carry(reading, query)
            require(abs(reading.upper) <= LARGEST_BOUND, f"the bound came out as {reading.upper}")
        if len(gaps) > known_gaps:
            return None
    places = dict.fromkeys([*(link.place for link in route), *reading.places])
    return replace(reading, places=tuple(places))


def _unfit(link: Link, claim: Claim) -> Gap | None:
    """Why a link of the right type still cannot serve this claim."""
    if (claim.groups or claim.side == "lower") and not link.by_rows:
        return Gap(
            "rows-needed",
            link.place,
            "An upper bound on the whole population gives no subgroup bound and no lower bound.",
            "Measure the claim on held-out rows, and declare the shift as a set of populations.",
        )
    if claim.across and not link.across_groups:
        return Gap(
            "rows-needed",
            link.place,
            f"This evidence bounds no {claim.across} across groups.",
            "Claim the metric in the worst group, or in each group.",
        )
    if claim.in_expectation and not link.in_expectation:
        return Gap(
            "confidence-mismatch",
            link.place,
            "The claim is in expectation, which passes only through sure bounds and concave maps.",
            "Drop in_expectation from the claim, and give each expectation a delta.",
        )
    if not claim.in_expectation and not link.in_probability:
        return Gap(
            "confidence-mismatch",
            link.place,
            "The bound holds in expectation, and the claim is about the model at hand.",
            "Give the span a delta for Markov's inequality, or make the claim in_expectation.",
        )
    return None
