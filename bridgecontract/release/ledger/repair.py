"""Rebuilding the chain of a damaged ledger, with a copy of the file as it was.

Nothing that is unreadable is taken to be harmless. It counts as a loss, after which the gate passes
no contract on rows that the ledger knew until someone signs it off again.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from typing import Any

from pydantic_core import from_json

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.files import naming_file, write_atomically
from bridgecontract.records.ledger import Added, Alarmed, Entry, Event, Identity, Repaired, Revoked
from bridgecontract.release.ledger import chain
from bridgecontract.release.ledger.lines import (
    OPENING,
    BrokenLedgerError,
    Link,
    bare,
    entry_of,
    gist_reader,
    is_sealed,
    sealed,
)

_SALVAGED: dict[str, type[Added | Revoked | Alarmed]] = {
    "contract": Added,
    "revocation": Revoked,
    "alarm": Alarmed,
}
_MERGE_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


def repair(file: chain.Chain, *, by: str) -> Entry | None:
    """Returns the entry that records the repair, or None if the ledger is whole."""
    path = file.path
    with file.locked():
        with suppress(BrokenLedgerError):
            for _ in file.entries():
                pass
            return None
        with naming_file(path, "read"):
            content = path.read_bytes()
        copy = path.with_name(f"{path.name}.damaged-{sha256(content).hexdigest()[:12]}")
        rebuilt = _Rebuilt(by)
        require(
            OPENING in content or OPENING.startswith(bare(content)),
            f"{path}: no line of it is a ledger entry. Give the ledger's path, or restore the "
            "ledger from version control if it was reformatted",
        )
        for at, piece in _pieces(content):
            rebuilt.take(piece, f"{path}: line {at}")
        losses = rebuilt.losses(file.head)
        rebuilt.add(Repaired(by=by, kept_as=copy.name, losses=losses), chain.now())
        write_atomically(copy, content)
        write_atomically(path, b"\n".join([*rebuilt.lines, b""]))
    return entry_of(rebuilt.lines[-1], path)


class _Rebuilt:
    """A new chain. It is the old one, byte for byte, up to the first damage."""

    def __init__(self, by: str) -> None:
        self.lines: list[bytes] = []
        self._by, self._last = by, Link()
        self._follows: dict[str, str | None] = {}
        self._damaged = 0

    def take(self, line: bytes, place: str) -> None:
        if not is_sealed(line):
            self._damaged += 1
            if event := _salvaged(line, self._by):
                self.add(event, chain.now())
            return
        entry = entry_of(line, place)
        if entry.hash in self._follows:
            return
        self._follows[entry.hash] = entry.previous
        if Link(entry.number - 1, entry.previous) == self._last:
            self._extend(line)
        else:
            self.add(entry.event, entry.time)

    def add(self, event: Event, time: datetime) -> None:
        self._extend(sealed(event, self._last, time))

    def losses(self, head: str | None) -> int:
        """A damaged line is also the missing entry that the next one names, and counts once."""
        named = {head, *self._follows.values()} - {None}
        return max(self._damaged, len(named - self._follows.keys()))

    def _extend(self, line: bytes) -> None:
        self.lines.append(line)
        self._last = Link(len(self.lines), gist_reader()(line)["hash"])


def _pieces(content: bytes) -> Iterator[tuple[int, bytes]]:
    """The lines with their numbers. Entries that have run together come apart."""
    for at, line in enumerate(content.split(b"\n"), start=1):
        first, *others = line.split(OPENING)
        for piece in map(bare, (first, *(OPENING + each for each in others))):
            if piece and not piece.startswith(_MERGE_MARKERS):
                yield at, piece


def _salvaged(line: bytes, by: str) -> Event | None:
    """What a damaged line still shows, if it spends or ends something. No approval is kept."""
    try:
        event: Any = from_json(line.decode(errors="replace"), allow_partial=True)["event"]
        kind = _SALVAGED[event["kind"]]
    except (ValueError, LookupError, TypeError):
        return None
    with suppress(InputError):
        return kind.from_data(event)
    with suppress(InputError):
        if kind is not Added:
            reason = f"A damaged line of the ledger held its {event['kind']}."
            return Revoked(contract=Identity.from_data(event.get("contract")), by=by, reason=reason)
    return None
