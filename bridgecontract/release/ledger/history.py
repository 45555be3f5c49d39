"""What the entries of a ledger amount to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import cast

from bridgecontract.base.errors import require
from bridgecontract.records.evidence.held_out import Rows
from bridgecontract.records.ledger import (
    Added,
    Alarmed,
    Budgeted,
    Entry,
    Evaluated,
    Event,
    Identity,
    Outcome,
    Repaired,
    Revoked,
    SignedOff,
)
from bridgecontract.release.ledger.budgets import Budgets, Spending
from bridgecontract.release.ledger.endings import Ending
from bridgecontract.release.ledger.lines import Gist, RowsGist, TrialGist, entry_of, gist_reader
from bridgecontract.release.ledger.sets import HeldOutSet, HeldOutSets

SHORT_ID = 12


@dataclass(frozen=True)
class Dossier:
    """What a ledger holds against one contract."""

    is_recorded: bool = False
    revocation: Revoked | None = None
    alarms: tuple[Alarmed, ...] = ()
    spending: dict[Rows, Spending] = field(default_factory=dict)
    repair: Repaired | None = None
    """One that lost entries, which may have been about this contract. A sign-off answers it."""

    @property
    def objections(self) -> list[str]:
        """Why the gate refuses it, in a few words each."""
        reasons = {
            "not recorded": not self.is_recorded,
            "revoked": self.revocation,
            "under an alarm": self.alarms,
            "over budget": any(spent.overspent for spent in self.spending.values()),
            "awaits a sign-off after a repair": self.repair,
        }
        return [reason for reason, applies in reasons.items() if applies]


class History:
    """An index of a verified ledger. An entry is read whole only when an answer rests on it."""

    def __init__(self, lines: Iterable[tuple[bytes, Gist]], source: object = "ledger") -> None:
        self._source = source
        self._lines: dict[int, bytes] = {}
        self._sets = HeldOutSets()
        # The numbers of entries, by the digest of their contract.
        self._added: dict[str, int] = {}
        self._gated: dict[str, int] = {}
        self._signed: dict[str, list[int]] = {}
        self._endings: dict[str | HeldOutSet, list[Ending]] = {}
        """By the digests of their evidence and their trial, and by each of their sets."""
        self._ended_sets: set[HeldOutSet] = set()
        self._last_loss: tuple[int, Repaired] | None = None
        for number in self._index(lines):
            match event := self._event(number):
                case Revoked() | Alarmed():
                    self._note(number, event)
                case Budgeted():
                    self._sets.declare(number, event)
                case Repaired() if event.losses:
                    self._last_loss = number, event
        self.budgets = Budgets(self._sets, self._trial)

    def dossier(self, digest: str, *, until: float = float("inf")) -> Dossier:
        """Of a contract. With `until`, no revocation, alarm or repair after that entry counts."""
        number = self._added.get(digest)
        if number is None:
            return Dossier()
        added = cast(Added, self._event(number))
        own = {rows: found for rows in added.trial.sets if (found := self._find(rows))}
        counted = [self.budgets.counted_by(number, each) for each in own.values()]

        earlier = [
            each for sets in counted for each in self._ended_sets & sets if each.first_use <= number
        ]
        endings = [each.event for each in self._endings_of(added, earlier) if each.number < until]
        repair = None
        if self._last_loss and (loss := self._last_loss[0]) < until:
            known_from = min((each.first_use for sets in counted for each in sets), default=number)
            if known_from < loss and max(self._signed.get(digest, [0])) < loss:
                repair = self._last_loss[1]
        return Dossier(
            is_recorded=True,
            revocation=next((each for each in endings if isinstance(each, Revoked)), None),
            alarms=tuple({e.trigger: e for e in endings if isinstance(e, Alarmed)}.values()),
            spending={rows: self.budgets.spent_by(number, each) for rows, each in own.items()},
            repair=repair,
        )

    def signers(self, digest: str) -> dict[str, datetime]:
        """Who signed a contract off, and when each last did."""
        entries = map(self._entry, self._signed.get(digest, ()))
        return {cast(SignedOff, entry.event).by: entry.time for entry in entries}

    def first_issued(self, digest: str) -> datetime | None:
        """When the model and rows of a recorded contract were first certified."""
        if digest not in self._added:
            return None
        trial = self._trial(self._added[digest])["digest"]
        text = trial.encode()
        events = (
            self._event(number) for number in self._added.values() if text in self._lines[number]
        )
        times = (e.issued for e in events if isinstance(e, Added) and e.trial.digest == trial)
        return min(filter(None, times), default=None)

    def certified(self, at: datetime) -> list["Release"]:
        """The contracts that are Certified and unexpired, and that no entry has ended."""
        return [
            Release(event.contract, event.outcome, tuple(self.signers(event.contract.digest)))
            for event in self._last_outcomes()
            if event.outcome.verdict == "certified"
            and (event.outcome.expires is None or at < event.outcome.expires)
            and not self.dossier(event.contract.digest).objections
        ]

    def find(self, beginning: str) -> Added:
        """The recorded contract whose digest begins so."""
        digits = beginning.strip().lower().removeprefix("sha256:")
        found = [at for digest, at in self._added.items() if digest.startswith(f"sha256:{digits}")]
        require(
            len(found) == 1 and len(digits) >= SHORT_ID,
            f"{beginning!r:.80} is not the id of one recorded contract. `ledger log` shows the ids",
        )
        return cast(Added, self._event(found[0]))

    def _index(self, lines: Iterable[tuple[bytes, Gist]]) -> list[int]:
        """Returns the numbers of the entries that are about more than one contract."""
        others = []
        for line, gist in lines:
            number, event = gist["number"], gist["event"]
            self._lines[number] = line
            kind, contract = event["kind"], event.get("contract")
            if contract and kind == "contract" and (trial := event.get("trial")):
                if self._added.setdefault(contract["digest"], number) == number:
                    self._sets.record(number, trial)
            elif contract and kind == "evaluation":
                self._gated[contract["digest"]] = number
            elif contract and kind == "sign-off":
                self._signed.setdefault(contract["digest"], []).append(number)
            else:
                others.append(number)
        return others

    def _event(self, number: int) -> Event:
        return self._entry(number).event

    def _entry(self, number: int) -> Entry:
        return entry_of(self._lines[number], f"{self._source}: entry {number}")

    def _trial(self, number: int) -> TrialGist:
        return cast(TrialGist, gist_reader()(self._lines[number])["event"]["trial"])

    def _find(self, rows: Rows) -> HeldOutSet | None:
        return self._sets.find(
            RowsGist(name=rows.name, ids_digest=rows.ids_digest, digest=rows.digest)
        )

    def _note(self, number: int, event: Revoked | Alarmed) -> None:
        at = self._added.get(event.contract.digest)
        ending = Ending(number, event, cast(Added, self._event(at)) if at else None)
        keys: list[str | HeldOutSet] = [event.contract.evidence]
        if trial := ending.trial:
            sets = list(filter(None, map(self._find, trial.sets)))
            self._ended_sets.update(sets)
            keys += [trial.digest, *sets]
        for key in keys:
            self._endings.setdefault(key, []).append(ending)

    def _endings_of(self, added: Added, sets: list[HeldOutSet]) -> list[Ending]:
        """Those that reach a contract, in the ledger's order."""
        keys: list[str | HeldOutSet] = [added.contract.evidence, added.trial.digest, *sets]
        found = {
            ending.number: ending
            for key in keys
            for ending in self._endings.get(key, ())
            if ending.reaches(added)
        }
        return [found[number] for number in sorted(found)]

    def _last_outcomes(self) -> Iterator[Added | Evaluated]:
        for digest, number in self._added.items():
            yield cast(Added | Evaluated, self._event(self._gated.get(digest, number)))


@dataclass(frozen=True)
class Release:
    """A recorded contract that stands."""

    contract: Identity
    outcome: Outcome
    """At the last recorded gate, or else when it was added."""
    signed_by: tuple[str, ...]


def short_id(contract: Identity) -> str:
    """How the log names a contract."""
    return contract.digest.removeprefix("sha256:")[:SHORT_ID]
