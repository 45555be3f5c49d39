"""What the entries of a ledger amount to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from bridgecontract.base.errors import require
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
)
from bridgecontract.release.ledger.budgets import Budgets, Use, aliases_of

SHORT_ID = 12


class History:
    """What a gate needs to know of the entries. It keeps little of each, as they can be many."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        # These two are by a contract's digest, the next two by its evidence, the last by its trial.
        self.uses: dict[str, Use] = {}
        self.signers: dict[str, dict[str, None]] = {}
        self.revocations: dict[str, Revoked] = {}
        self.alarms: dict[str, dict[str, Alarmed]] = {}
        self.first_issued: dict[str, datetime] = {}
        declared = []
        for entry in entries:
            match event := entry.event:
                case Added():
                    self._add(event)
                case SignedOff():
                    self.signers.setdefault(event.contract.digest, {})[event.by] = None
                case Revoked():
                    self.revocations.setdefault(event.contract.evidence, event)
                case Alarmed():
                    self.alarms.setdefault(event.contract.evidence, {})[event.trigger] = event
                case Budgeted():
                    declared.append(event)
        self.budgets = Budgets(self.uses.values(), declared)

    def upholds(self, contract: Identity) -> bool:
        """Whether a contract is recorded and within budget, with no revocation and no alarm."""
        use = self.uses.get(contract.digest)
        if use is None or contract.evidence in self.revocations or contract.evidence in self.alarms:
            return False
        return not any(self.budgets.spent_by(use, aliases).overspent for aliases in use.sets)

    def _add(self, added: Added) -> None:
        trial, issued = added.trial, added.issued
        use = Use(trial.digest, trial.delta, tuple(map(aliases_of, trial.sets)))
        self.uses[added.contract.digest] = use
        if issued is not None:
            self.first_issued[use.trial] = min(issued, self.first_issued.get(use.trial, issued))


@dataclass(frozen=True)
class Release:
    """A recorded contract that stands."""

    contract: Identity
    outcome: Outcome
    """At the last recorded gate, or else when it was added."""
    signed_by: tuple[str, ...]


def certified(entries: Iterable[Entry], at: datetime) -> list[Release]:
    """The contracts that are Certified and unexpired, and that no entry has ended."""
    outcomes: dict[str, tuple[Identity, Outcome]] = {}
    gated: set[str] = set()

    def noting_outcomes() -> Iterator[Entry]:
        for entry in entries:
            event = entry.event
            if isinstance(event, Evaluated):
                gated.add(event.contract.digest)
                outcomes[event.contract.digest] = event.contract, event.outcome
            elif isinstance(event, Added) and event.contract.digest not in gated:
                outcomes[event.contract.digest] = event.contract, event.outcome
            yield entry

    history = History(noting_outcomes())
    return [
        Release(contract, outcome, tuple(history.signers.get(digest, ())))
        for digest, (contract, outcome) in outcomes.items()
        if outcome.verdict == "certified"
        and (outcome.expires is None or at < outcome.expires)
        and history.upholds(contract)
    ]


def short_id(contract: Identity) -> str:
    """How the log names a contract."""
    return contract.digest.removeprefix("sha256:")[:SHORT_ID]


def find(entries: Iterable[Entry], beginning: str) -> Identity:
    """The recorded contract whose digest begins so."""
    digits = beginning.strip().lower().removeprefix("sha256:")
    added = (entry.event.contract for entry in entries if isinstance(entry.event, Added))
    found = {contract for contract in added if contract.digest.startswith(f"sha256:{digits}")}
    require(
        len(found) == 1 and len(digits) >= SHORT_ID,
        f"{beginning!r:.80} is not the id of one recorded contract. `ledger log` shows the ids",
    )
    return found.pop()
