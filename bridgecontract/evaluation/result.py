"""What an evaluation finds."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Literal

from bridgecontract.evaluation.limits import backward_limits
from bridgecontract.metrics.catalog import BEST_THRESHOLD
from bridgecontract.records.claims import Claim
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.unlabeled import AT_BEST, UNLABELED
from bridgecontract.records.fields import AssumptionStatus

if TYPE_CHECKING:
    from bridgecontract.evaluation.standing import Circumstances
    from bridgecontract.rules.links import Port, Term

LimitStatus = Literal["met", "refuted", "undecided", "unbreakable", "no-limit"]
SpanStatus = Literal["live", "not-required", "missing", "expired", "withdrawn", "mismatched"]

CLOCK_TOLERANCE = timedelta(days=1)
"""How far ahead an issue time may lie, for clocks and time zones that differ."""


class Verdict(StrEnum):
    """How far the evidence reaches. Certified says that a bound is valid, not that it is small."""

    CERTIFIED = "certified"
    REFERENCE_BOUNDED = "reference-bounded"
    OPEN = "open"

    @property
    def strength(self) -> int:
        return ("open", "reference-bounded", "certified").index(self)


@dataclass(frozen=True)
class Gap:
    """Something that stands between the contract and a pass.

    Attributes:
        code: A name for its kind, which programs can match.
        place: The field of the contract that it is about.
        message: What is wrong.
        next_step: What to do about it.
    """

    code: str
    place: str
    message: str
    next_step: str


@dataclass(frozen=True)
class Clause:
    """One line of the assumption ledger."""

    place: str
    text: str
    status: AssumptionStatus
    owner: str
    used: bool
    """Whether a claim rests on it."""


@dataclass(frozen=True)
class SpanState:
    """One span or measurement, as the evaluation found it."""

    name: str
    place: str
    status: SpanStatus
    used: bool = False
    summary: str | None = None
    stated_source: str | None = None
    owner: str | None = None
    expires: datetime | None = None


@dataclass(frozen=True)
class ClaimResult:
    """The bound on one claim: on deployment if Certified, else on the reference population.

    Attributes:
        claim: The claim.
        verdict: How far its evidence reaches.
        status: "met", "refuted", "undecided" or "no-limit", or "unbreakable" for a limit that no
            value could miss, which never passes.
        bound: An upper bound, or a lower one where `claim.side` says so.
        estimate: What the held-out rows show, in the worst declared population. It is not a bound.
        opposite_bound: For a missed limit: the bound from the other side, which tells refuted from
            undecided.
        delta: The failure probability that the bound spends.
        vacuous: Whether the bound says nothing.
        route: Which route gave the bound.
        places: The spans and measurements that it rests on.
        terms: The error ledger.
        unshifted_bound: The bound before a declared shift carried it to deployment.
        bounding_group: For the worst of several groups: the one whose bound is the claim's.
    """

    claim: Claim
    verdict: Verdict
    status: LimitStatus
    bound: float | None = None
    estimate: float | None = None
    opposite_bound: float | None = None
    delta: float = 0.0
    vacuous: bool = False
    route: str | None = None
    places: tuple[str, ...] = ()
    terms: tuple["Term", ...] = ()
    unshifted_bound: float | None = None
    bounding_group: str | None = None

    @property
    def observed(self) -> float | None:
        """What the held-out rows show, before any allowance for shift."""
        if self.claim.comparator == BEST_THRESHOLD:
            return next((each.value for each in self.terms if each.name == "optimization"), None)
        term = self._observed_term
        return self.estimate if term is None or self.estimate is None else term.amount

    @property
    def observed_range(self) -> tuple[float, float] | None:
        """In place of `observed`, where missing labels could change it: its least and greatest."""
        amounts = {term.name: term.amount for term in self.terms}
        if UNLABELED not in amounts:
            return None
        best, worst = amounts[AT_BEST], amounts[AT_BEST] + amounts[UNLABELED]
        return min(best, worst), max(best, worst)

    @property
    def worst_group(self) -> str | None:
        """For the worst of several groups: the one that does worst on the held-out rows."""
        term = self._observed_term
        return term.group if term else None

    @property
    def _observed_term(self) -> "Term | None":
        return next((term for term in self.terms if term.name == "observed"), None)

    def meets(self, required: Verdict) -> bool:
        """Whether the verdict is strong enough, any limit is met and the bound is not vacuous.

        Args:
            required: The least verdict.
        """
        strong_enough = self.verdict.strength >= required.strength
        return strong_enough and self.status in ("met", "no-limit") and not self.vacuous


@dataclass(frozen=True)
class Partial:
    """The furthest that the spans reach, where no claim rests on them. It has its own type."""

    port: "Port"
    bound: float
    confidence: float | None
    terms: tuple["Term", ...]
    places: tuple[str, ...]


@dataclass(frozen=True)
class Cause:
    """A part of the model's mean loss, or of the bound on it. No claim rests on it."""

    name: str
    """One of "noise", "threshold" or "model"; or "shift" or "sampling", which add to the bound."""
    lower: float | None
    upper: float
    confidence: float | None
    """With which each end holds on its own."""
    place: str | None = None
    """The evidence that shows it."""
    best: float | None = None
    """Roughly, the best threshold on the held-out rows."""


@dataclass(frozen=True)
class Evaluation:
    """A contract's standing at one time. `Result` describes the fields."""

    contract: ContractRecord
    circumstances: "Circumstances"
    claims: tuple[ClaimResult, ...]
    confidence: float | None
    spans: tuple[SpanState, ...]
    assumptions: tuple[Clause, ...]
    gaps: tuple[Gap, ...]
    partial: Partial | None
    deadline: datetime | None = None
    causes: tuple[Cause, ...] = ()

    @property
    def at(self) -> datetime:
        """The time of the evaluation."""
        return self.circumstances.at

    @property
    def verdict(self) -> Verdict:
        """The verdict of the weakest claim."""
        return min((claim.verdict for claim in self.claims), key=lambda verdict: verdict.strength)

    @property
    def bound(self) -> float | None:
        """The headline's bound, or None if it has none."""
        return self.claims[0].bound

    @property
    def error_ledger(self) -> tuple["Term", ...]:
        """The parts of the headline's bound, with their shares."""
        return self.claims[0].terms

    @property
    def expires(self) -> datetime | None:
        """The earliest that applies: of the evidence that the claims rest on, or the deadline."""
        used = [span.expires for span in self.spans if span.used]
        return min(filter(None, [*used, self.deadline] if used else ()), default=None)

    @property
    def is_premature(self) -> bool:
        """Whether the contract is issued after the time of the evaluation."""
        issued = self.contract.issued
        return issued is not None and issued - self.at > CLOCK_TOLERANCE

    @property
    def has_limit(self) -> bool:
        """Whether any claim sets a limit."""
        return any(result.claim.limit is not None for result in self.claims)

    @property
    def passed(self) -> bool:
        """Certified, with at least one limit, every limit met and no bound vacuous."""
        return self.has_limit and self.meets(Verdict.CERTIFIED)

    def meets(self, required: Verdict) -> bool:
        """As `passed`, with another least verdict and no need for a limit.

        Args:
            required: The least verdict.
        """
        in_force = self.confidence != 0 and not self.is_premature
        is_met = all(claim.meets(required) for claim in self.claims)
        return in_force and is_met and not backward_limits(self.contract.claims)
