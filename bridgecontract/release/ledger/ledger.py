"""The ledger as users call it."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path

from bridgecontract.base.errors import require
from bridgecontract.base.files import FilePath
from bridgecontract.base.record import as_utc, fold
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.fields import Trigger
from bridgecontract.records.ledger import (
    Added,
    Alarmed,
    Budgeted,
    Entry,
    Evaluated,
    Revoked,
    SignedOff,
)
from bridgecontract.release.ledger import chain
from bridgecontract.release.ledger.budgets import Spending
from bridgecontract.release.ledger.events import addition_of, outcome_of
from bridgecontract.release.ledger.history import History, Release
from bridgecontract.release.ledger.identity import identity_of
from bridgecontract.release.ledger.lines import entry_of
from bridgecontract.release.ledger.repair import repair
from bridgecontract.reports.checked import Checked

Reference = ContractRecord | str
"""A contract, or the id under which the log shows it."""


class Ledger:
    """The history of contracts, in a JSON Lines file.

    Every question and every new entry verifies the whole chain first, and raises
    `BrokenLedgerError` if it fails. With `head`, the file must also hold the entry of that hash.
    """

    def __init__(self, path: FilePath, *, head: str | None = None) -> None:
        self.path = Path(path)
        self._chain = chain.Chain(self.path, head)

    def __repr__(self) -> str:
        return f"Ledger({str(self.path)!r})"

    def __iter__(self) -> Iterator[Entry]:
        return self._chain.entries()

    def add(self, contract: ContractRecord) -> Entry:
        """Record a contract and its evaluation, and count its use of the held-out rows.

        Add every model that was tried, whether it passed or not. A repeat is counted once.
        The entry's outcome is that of the contract alone; a `Gate` applies the ledger to it.
        """
        return self._chain.append(addition_of(contract), create=True)

    def record(self, checked: Checked) -> Entry:
        """Record the outcome of a gate, as `check` returns it."""
        unmet = [each.name[:200] for each in checked.requirements if not each.met]
        contract = identity_of(checked.evaluation.contract)
        event = Evaluated(contract=contract, outcome=outcome_of(checked), unmet=unmet[:100])
        return self._chain.append(event, create=False)

    def sign_off(self, contract: Reference, *, by: str, note: str | None = None) -> Entry:
        """Approve a contract exactly as it is. Any edit needs a new sign-off."""
        known_as = (
            self._recorded(contract).contract
            if isinstance(contract, str)
            else identity_of(contract)
        )
        event = SignedOff(contract=known_as, by=by, note=note)
        return self._chain.append(event, create=False)

    def revoke(self, contract: Reference, *, by: str, reason: str) -> Entry:
        """End a contract for good, and every other of the same model on the same rows."""
        added = self._recorded(contract)
        event = Revoked(contract=added.contract, by=by, reason=reason, trial=added.trial)
        return self._chain.append(event, create=False)

    def alarm(
        self, contract: Reference, *, trigger: Trigger = "monitor-alarm", reason: str | None = None
    ) -> Entry:
        """Record that a trigger has fired, which expires the evidence that it concerns.

        After a monitor's alarm or a change of population, the same rows support only contracts that
        declare a wider shift and have looser bounds.
        """
        added, fired = self._recorded(contract), fold(trigger)
        event = Alarmed(contract=added.contract, trigger=fired, reason=reason, trial=added.trial)
        return self._chain.append(event, create=False)

    def declare_budget(
        self, held_out: str, *, uses: int, confidence: float = 0.95, fresh: bool = False
    ) -> Entry:
        """Allow several models to be tried on one held-out set, given by its name or digest.

        Their failure probabilities may add up to 1 − confidence, so certify each at a confidence of
        1 − (1 − confidence) / uses. `fresh` declares that its rows are in no set used so far, where
        the ledger cannot tell.
        """
        event = Budgeted(
            held_out=held_out, uses=uses, confidence=confidence, fresh=True if fresh else None
        )
        return self._chain.append(event, create=True)

    def verify(self) -> chain.Verified:
        """Check every entry and every link between them."""
        verified = chain.Verified(0, None)
        for entry in self:
            verified = chain.Verified(entry.number, entry.hash)
        return verified

    def repair(self, *, by: str) -> Entry | None:
        """Mend a torn, edited or badly merged ledger, and keep the damaged file beside it.

        Every whole entry stays, and so does any use, revocation or alarm that can still be read. If
        anything may be lost, contracts on rows that the ledger knew pass again only after a new
        sign-off. Returns the entry that records the repair, or None if the ledger was whole.
        """
        entry = repair(self._chain, by=by)
        if entry and self._chain.head:
            self._chain.head = entry.hash
        return entry

    def history(self) -> History:
        """The state after every entry, whatever time its writer's clock showed."""
        return History(self._chain.lines(), self.path)

    def budgets(self) -> list[Spending]:
        """What each held-out set has spent."""
        return self.history().budgets.totals()

    def certified(self, at: datetime | date | str | None = None) -> list[Release]:
        """What stands as Certified now, or stood at a time by the entries written until then."""
        if at is None:
            return self.history().certified(chain.now())
        moment = as_utc(at)
        lines = (
            each for each in self._chain.lines() if entry_of(each[0], self.path).time <= moment
        )
        return History(lines, self.path).certified(moment)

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

    def _recorded(self, contract: Reference) -> Added:
        return self.history().find(contract) if isinstance(contract, str) else addition_of(contract)


def history_of(ledger: Ledger | History | FilePath) -> History:
    """Verify and read a ledger, unless that has been done."""
    if isinstance(ledger, History):
        return ledger
    return (ledger if isinstance(ledger, Ledger) else Ledger(ledger)).history()
