"""The one chaining mechanism: typed, non-decreasing maps from one quantity to the next."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, Self

from bridgecontract.base.errors import BridgeError
from bridgecontract.base.rounding import add_up
from bridgecontract.metrics.catalog import BEST_IN_CLASS
from bridgecontract.metrics.metric import SHARE
from bridgecontract.records.claims import Claim
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.shift import PopulationSet
from bridgecontract.records.topic import Details, Topic


class Withdrawn(BridgeError):
    """Evidence that fails a check. The evaluator reports it as a gap."""

    def __init__(self, code: str, message: str, next_step: str) -> None:
        super().__init__(message)
        self.code, self.next_step = code, next_step


class Port(NamedTuple):
    """The type of a bound. Two links join only where every field is equal."""

    quantity: str
    loss: str
    comparator: str | None
    model_class: str | None
    population: str
    sampling_unit: str
    details: Details | None = None

    @property
    def topic(self) -> Topic:
        return Topic(self.quantity, self.comparator, self.details)

    def __str__(self) -> str:
        quantity = self.quantity.replace("-", " ") + (f" ({self.details})" if self.details else "")
        loss = "" if self.loss in (SHARE, "loss") else f" in {self.loss} loss"
        against = f" against {self.comparator}" if self.comparator else ""
        within = f" ({self.model_class})" if self.model_class else ""
        return f"{quantity}{loss}{against}{within}, per {self.sampling_unit} of {self.population}"


def goal_of(decision: Decision, topic: Topic, population: str) -> Port:
    """The port that a route must end in to bound a metric on a population."""
    in_class = decision.model_class if topic.comparator == BEST_IN_CLASS else None
    name, comparator, details = topic
    loss, unit = topic.unit(decision), decision.sampling_unit
    model_class = in_class.name if in_class else None
    return Port(name, loss, comparator, model_class, population, unit, details)


@dataclass(frozen=True)
class Term:
    """One line of the error ledger."""

    name: str
    place: str
    value: float
    """In the term's own loss, as a mean per sampling unit."""
    loss: str
    amount: float
    """Its part of the bound. A calibration map spreads its effect over the terms that feed it."""
    advice: str
    share: float = 0.0
    given: float | None = None
    """For calibration: the bound that it turned into `value`, in the loss of the term before it."""
    group: str | None = None
    """For what is observed in the worst of several groups: that group."""
    by_group: tuple[tuple[str, float], ...] = ()
    """For what is observed across groups: each group that shows a value, with that value."""


class View(Protocol):
    """The held-out rows behind a reading, over which a shift can take its exact worst case."""

    def is_within(self, limit: float, group: str, populations: PopulationSet) -> bool:
        """Whether that group's upper bound under a shift, at this claim's delta, meets a limit."""

    def read_under(self, populations: PopulationSet) -> "Reading": ...

    @property
    def estimate(self) -> float | None: ...

    def lower(self) -> float: ...


@dataclass(frozen=True)
class Reading:
    """The bound that has reached a port. A lower bound travels as an upper bound on minus it."""

    upper: float = 0.0
    terms: tuple[Term, ...] = ()
    charges: Mapping[Hashable, float] = field(default_factory=dict)
    """The failure probability of each event that it rests on. Equal keys are the same event."""
    places: tuple[str, ...] = ()
    rows: View | None = None
    unshifted: float | None = None
    """The bound before a declared shift carried it."""
    group: str | None = None
    """For the worst of several groups: the one whose bound this is."""
    upper_under: Callable[[PopulationSet], float | None] | None = None
    """For evidence that is no mean over `rows`: its own bound under the shifts that it knows."""

    def plus(self, term: Term) -> Self:
        upper = add_up(self.upper, term.amount)
        return replace(self, upper=upper, terms=(*self.terms, term), rows=None, upper_under=None)

    def charged(self, charges: Mapping[Hashable, float]) -> Self:
        return replace(self, charges={**self.charges, **charges})


def including(whole: Reading, part: Reading) -> Reading:
    """A bound of one term, with a bound on a part of its quantity shown apart in the ledger.

    The whole does not rest on the part, and so does not pay for it.
    """
    kept = min(1.0, whole.upper / part.upper) if part.upper > 0 else 0.0
    shown = (replace(term, amount=term.amount * kept) for term in part.terms)
    rest = max(0.0, whole.upper - part.upper)
    return replace(whole, terms=(*shown, replace(whole.terms[0], value=rest, amount=rest)))


class Bracket(NamedTuple):
    """What some evidence shows about a part of the model's mean loss."""

    lower: float
    upper: float
    delta: float
    """The failure probability of each end."""
    best: float | None = None
    """The setting that removes this part on the rows."""
    place: str | None = None


@dataclass(frozen=True)
class Query:
    """The claim for which a route is being walked."""

    contract: ContractRecord
    claim: Claim
    reference_risk: Callable[[], Reading | None]
    """The best live bound on the model's own risk, which sharpens some shifts of regret."""
    row_factor: float = 1.0
    """For forecasts only: pretend to have this many times the held-out rows."""


@dataclass(frozen=True)
class Link:
    """One step of a route. A link that takes nothing starts a route."""

    place: str
    takes: Port | None
    gives: Port
    carry: Callable[[Reading, Query], Reading]
    in_probability: bool = True
    """Whether it can serve a claim about the model at hand."""
    in_expectation: bool = False
    """Whether it can serve a claim about the average over training runs."""
    by_rows: bool = False
    """Whether it can serve subgroups and lower limits, which need the rows themselves."""
    across_groups: bool = False
    """Whether it reads `Claim.across`, and so can serve a gap, a ratio or a macro average."""
    own_bound: Callable[[], float] | None = None
    """The span's own number, in the span's unit, to compare with a stored result."""
    brackets: Callable[[], Mapping[str, Bracket]] | None = None
    """What it shows of the "noise", and of the regret against a "threshold" or "bayes"."""
