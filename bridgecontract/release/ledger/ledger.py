"""The ledger as users call it."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path

from bridgecontract.base.errors import require
from bridgecontract.base.files import FilePath
from bridgecontract.base.progress import working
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
    """The history of contracts, in a JSON Lines file. Iterate over it for the entries.

    Each line ends with the SHA-256 of its own bytes and holds that of the line before. Every
    question and every new entry verifies the whole chain first, and raises `BrokenLedgerError` if
    it fails. Windows line ends, a byte-order mark and blank lines do no harm. Contracts are known
    by digests of their content, whatever the layout of their files.

    Writers take turns through the file's `.lock`, and wait up to a minute. An acknowledged entry is
    on disk, and a write to a full disk is taken back. A ledger holds up to 1 GiB, and a question
    holds it in memory.

    Args:
        path: The file. The first contract or budget creates it.
        head: A hash that was kept elsewhere. The file must hold that entry, which shows that its
            end was not cut off or rewritten.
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

        The same model with other dates, limits or shift is the same use, and at a lower confidence
        it pays the difference. More rows, or the rows in another order, are another use.

        To tell whether two held-out sets are the same, the first line that applies decides:

        - They have the same name, ids or content: the same.
        - They have many ids in common, as when one grew from the other: the same.
        - Their ids show that neither lies within the other: different.
        - Their classes have the same sizes, or their regression labels are equal: the same.
        - They have different names: different.
        - Anything else, such as rows with no name: the same.

        A use has its own set's budget, or else the strictest among the sets that count as the same.
        A contract whose rows had no name can be certified and added again with one.

        Ids are compared through a sketch of at most 1,024 bits, which lists no id. For two sets of
        one size it needs about 100 ids each, and from 2,000 ids on it sees an overlap of a third or
        more. It cannot find a set within one many times as large, and the names then decide.

        Entries written by release 0.1 keep their verdicts. They count against a new use that shares
        a name, ids or content with them, or if neither has a name or ids.

        Args:
            contract: The contract.
        """
        return self._chain.append(addition_of(contract), create=True)

    def record(self, checked: Checked) -> Entry:
        """Record the outcome of a gate, as `check` returns it.

        `certified` then reports this outcome in place of the one that `add` found.

        Args:
            checked: The result of `Gate.check`.
        """
        unmet = [each.name[:200] for each in checked.requirements if not each.met]
        contract = identity_of(checked.evaluation.contract)
        event = Evaluated(contract=contract, outcome=outcome_of(checked), unmet=unmet[:100])
        return self._chain.append(event, create=False)

    def sign_off(self, contract: Reference, *, by: str, note: str | None = None) -> Entry:
        """Approve a contract exactly as it is. Any edit needs a new sign-off.

        Args:
            contract: The contract, or its id in the ledger.
            by: Who approves it.
            note: Any remark.
        """
        known_as = (
            self._recorded(contract).contract
            if isinstance(contract, str)
            else identity_of(contract)
        )
        event = SignedOff(contract=known_as, by=by, note=note)
        return self._chain.append(event, create=False)

    def revoke(self, contract: Reference, *, by: str, reason: str) -> Entry:
        """End a contract for good, and every other of the same model on the same rows.

        The model is the same if its digest is, or its name and version. Where there is no digest,
        the same predictions or the same counts are enough. Shift, claims, dates and confidence make
        no difference. The triggers "model-changed" and "data-changed" reach as far.

        Args:
            contract: The contract, or its id in the ledger.
            by: Who revokes it.
            reason: Why.
        """
        added = self._recorded(contract)
        event = Revoked(contract=added.contract, by=by, reason=reason, trial=added.trial)
        return self._chain.append(event, create=False)

    def alarm(
        self, contract: Reference, *, trigger: Trigger = "monitor-alarm", reason: str | None = None
    ) -> Entry:
        """Record that a trigger has fired, which expires the evidence that it concerns.

        After a monitor's alarm or a change of population, the same rows support only contracts that
        declare a wider shift and have looser bounds.

        That holds for any model: the new shift must not lie within the refuted one, the contracts
        must share a bound, and every bound that they share must be looser.

        Args:
            contract: The contract, or its id in the ledger.
            trigger: "monitor-alarm", "population-changed", "data-changed" or "model-changed". It
                fires even if the contract does not list it.
            reason: What was seen.
        """
        added, fired = self._recorded(contract), fold(trigger)
        event = Alarmed(contract=added.contract, trigger=fired, reason=reason, trial=added.trial)
        return self._chain.append(event, create=False)

    def declare_budget(
        self, held_out: str, *, uses: int, confidence: float = 0.95, fresh: bool = False
    ) -> Entry:
        """Allow several models to be tried on one held-out set. This replaces any earlier budget.

        Their failure probabilities may add up to 1 − confidence, so certify each at a confidence of
        1 − (1 − confidence) / uses. To allow more later, declare a lower confidence, which a policy
        compares with its own.

        Args:
            held_out: The set's name or digest.
            uses: How many models may be tried.
            confidence: The chance that the bounds of all of them hold.
            fresh: Declares that its rows are in no set used so far, where the ledger cannot tell.
                It does not overrule an equal name, equal ids or equal content.
        """
        event = Budgeted(
            held_out=held_out, uses=uses, confidence=confidence, fresh=True if fresh else None
        )
        return self._chain.append(event, create=True)

    @working("Verifying the ledger")
    def verify(self) -> chain.Verified:
        """Check every entry and every link between them."""
        verified = chain.Verified(0, None)
        for entry in self:
            verified = chain.Verified(entry.number, entry.hash)
        return verified

    @working("Repairing the ledger")
    def repair(self, *, by: str) -> Entry | None:
        """Mend a torn, edited or badly merged ledger, and keep the damaged file beside it.

        Every whole entry stays, and so does any use, revocation or alarm that can still be read. If
        anything may be lost, contracts on rows that the ledger knew pass again only after a new
        sign-off. Returns the entry that records the repair, or None if the ledger was whole.

        Args:
            by: Who repairs it.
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
        """What stands as Certified now, or stood at a time by the entries written until then.

        Args:
            at: The time. A date is its first instant.
        """
        if at is None:
            return self.history().certified(chain.now())
        moment = as_utc(at)
        lines = (
            each for each in self._chain.lines() if entry_of(each[0], self.path).time <= moment
        )
        return History(lines, self.path).certified(moment)

    def expiring(self, days: float = 30) -> list[Release]:
        """What stands as Certified and expires within that many days, the soonest first.

        Args:
            days: How far to look ahead.
        """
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
