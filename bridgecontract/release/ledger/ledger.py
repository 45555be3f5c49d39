"""The ledger as users call it."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from bridgecontract.base.errors import require
from bridgecontract.base.files import FilePath
from bridgecontract.base.record import as_utc, fold
from bridgecontract.base.rounding import delta_of
from bridgecontract.evaluation.result import Evaluation
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.fields import Trigger
from bridgecontract.records.ledger import (
    Added,
    Alarmed,
    Budgeted,
    Entry,
    Evaluated,
    Identity,
    Outcome,
    Revoked,
    SignedOff,
    Trial,
)
from bridgecontract.release.ledger import chain
from bridgecontract.release.ledger.budgets import Spending
from bridgecontract.release.ledger.history import History, Release, certified, find
from bridgecontract.release.ledger.identity import identity_of, sets_by_place, trial_digest
from bridgecontract.reports.checked import Checked

Reference = ContractRecord | str
"""A contract, or the id under which the log shows it."""


class Ledger:
    """The history of contracts, in a JSON Lines file.

    Writing reads only the last entry. Every question reads and verifies the whole file, and raises
    `BrokenLedgerError` if it fails. With `head`, the file must also hold the entry of that hash.
    """

    def __init__(self, path: FilePath, *, head: str | None = None) -> None:
        self.path, self._head = Path(path), head

    def __repr__(self) -> str:
        return f"Ledger({str(self.path)!r})"

    def __iter__(self) -> Iterator[Entry]:
        return iter(chain.Reader(self.path, self._head))

    def add(self, contract: ContractRecord) -> Entry:
        """Record a contract and its evaluation, and count its use of the held-out rows.

        Add every model that was tried, whether it passed or not. A repeat is counted once.
        """
        identity, evaluation = _identity(contract), _evaluated(contract, datetime.now(UTC))
        # Expired evidence has spent its delta all the same.
        has_expired = any(gap.code == "expired" for gap in evaluation.gaps)
        fresh = (
            _evaluated(contract, datetime.min.replace(tzinfo=UTC)) if has_expired else evaluation
        )
        trial = Trial(
            digest=trial_digest(contract),
            delta=_delta(fresh.confidence),
            sets=list(dict.fromkeys(sets_by_place(contract).values())),
        )
        outcome = _outcome(Checked(evaluation))
        event = Added(contract=identity, issued=contract.issued, outcome=outcome, trial=trial)
        return chain.append(self.path, event, create=True)

    def record(self, checked: Checked) -> Entry:
        """Record the outcome of a gate, as `check` returns it."""
        unmet = [each.name[:200] for each in checked.requirements if not each.met]
        contract = identity_of(checked.evaluation.contract)
        event = Evaluated(contract=contract, outcome=_outcome(checked), unmet=unmet[:100])
        return chain.append(self.path, event, create=False)

    def sign_off(self, contract: Reference, *, by: str, note: str | None = None) -> Entry:
        """Approve a contract exactly as it is. Any edit needs a new sign-off."""
        event = SignedOff(contract=self._identify(contract), by=by, note=note)
        return chain.append(self.path, event, create=False)

    def revoke(self, contract: Reference, *, by: str, reason: str) -> Entry:
        """End a contract for good, with any copy that has other dates, owners or limits."""
        event = Revoked(contract=self._identify(contract), by=by, reason=reason)
        return chain.append(self.path, event, create=False)

    def alarm(
        self, contract: Reference, *, trigger: Trigger = "monitor-alarm", reason: str | None = None
    ) -> Entry:
        """Record that a trigger has fired, which expires the evidence that it concerns."""
        event = Alarmed(contract=self._identify(contract), trigger=fold(trigger), reason=reason)
        return chain.append(self.path, event, create=False)

    def declare_budget(self, held_out: str, *, uses: int, confidence: float = 0.95) -> Entry:
        """Allow several models to be tried on one held-out set, given by its name or digest.

        Their failure probabilities may add up to 1 − confidence, so certify each at a confidence of
        1 − (1 − confidence) / uses.
        """
        event = Budgeted(held_out=held_out, uses=uses, confidence=confidence)
        return chain.append(self.path, event, create=True)

    def verify(self) -> chain.Verified:
        """Check every entry and every link between them."""
        reader = chain.Reader(self.path, self._head)
        for _ in reader:
            pass
        return reader.verified

    def history(self) -> History:
        """The state after every entry, whatever time its writer's clock showed."""
        return History(self)

    def budgets(self) -> list[Spending]:
        """What each held-out set has spent."""
        return self.history().budgets.totals()

    def certified(self, at: datetime | date | str | None = None) -> list[Release]:
        """What stands as Certified now, or stood at a time by the entries written until then."""
        if at is None:
            return certified(self, chain.now())
        moment = as_utc(at)
        return certified((entry for entry in self if entry.time <= moment), moment)

    def expiring(self, days: float = 30) -> list[Release]:
        """What stands as Certified and expires within that many days, the soonest first."""
        require(days >= 0, f"days must be 0 or more, got {days!r}")
        now = chain.now()
        remaining = [
            ((release.outcome.expires - now) / timedelta(days=1), release)
            for release in self.certified()
            if release.outcome.expires
        ]
        return [release for left, release in sorted(remaining, key=lambda p: p[0]) if left <= days]

    def _identify(self, contract: Reference) -> Identity:
        return find(self, contract) if isinstance(contract, str) else _identity(contract)


def history_of(ledger: Ledger | History | FilePath) -> History:
    """Verify and read a ledger, unless that has been done."""
    if isinstance(ledger, History):
        return ledger
    return (ledger if isinstance(ledger, Ledger) else Ledger(ledger)).history()


def _identity(contract: ContractRecord) -> Identity:
    require(
        isinstance(contract, ContractRecord),
        f"a contract is needed, got {type(contract).__name__}. Read a file with load()",
    )
    return identity_of(contract)


def _evaluated(contract: ContractRecord, at: datetime) -> Evaluation:
    from bridgecontract.evaluation.evaluator import evaluate
    from bridgecontract.evaluation.standing import Circumstances

    return evaluate(contract, Circumstances(at))


def _delta(confidence: float | None) -> float:
    if confidence is None or confidence == 1:
        return 0.0
    return delta_of(confidence) if confidence else 1.0


def _outcome(checked: Checked) -> Outcome:
    evaluation = checked.evaluation
    return Outcome(
        verdict=evaluation.verdict.value,
        passed=checked.passed,
        bound=evaluation.bound,
        confidence=evaluation.confidence,
        expires=evaluation.expires,
    )
