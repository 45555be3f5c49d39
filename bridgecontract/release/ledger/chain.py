"""The ledger's file: JSON Lines, each sealed with its own hash and holding the one before.

Writers take a lock and read only the last line. Readers take none: to them an entry that is being
written looks like one whose writer was killed, and neither has been acknowledged.
"""

import codecs
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path

from pydantic import ValidationError

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.files import naming_file
from bridgecontract.records.ledger import FORMAT, Entry, Event

MAX_LINE_BYTES = 2**20
MAX_LEDGER_BYTES = 2**30
LOCK_SECONDS = 60

_OPENING = f'{{"format": "{FORMAT}", "number": '.encode()
_BLANKS = b" \t\r\n"
_SEAL = b', "hash": "'
_SEAL_BYTES = len(_SEAL + b'sha256:"}') + 64


class BrokenLedgerError(InputError):
    """A ledger that fails verification. Nothing in it is relied on."""


@dataclass(frozen=True)
class Verified:
    """A ledger whose chain is whole."""

    entries: int
    head: str | None
    """The hash of the last entry. Keep it elsewhere, to detect truncation."""
    unfinished_bytes: int = 0
    """What a killed writer left at the end. It is ignored, and the next writer removes it."""


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Reader:
    """One pass over a ledger that checks every link. `verified` covers what has been read."""

    def __init__(self, path: Path, head: str | None = None) -> None:
        self._path = path
        self._head = None if head is None else "sha256:" + _hex_digits(head)
        self._last: Entry | None = None
        self._unfinished_bytes = 0

    @property
    def verified(self) -> Verified:
        if self._last is None:
            return Verified(0, None, self._unfinished_bytes)
        return Verified(self._last.number, self._last.hash, self._unfinished_bytes)

    def __iter__(self) -> Iterator[Entry]:
        has_head = self._head is None
        for place, line in self._lines():
            entry, last = _entry(line, place), self._last
            expected = last.number + 1 if last else 1
            if entry.number != expected:
                cause = f"entry {entry.number} stands where entry {expected} should"
                raise _broken(place, f"{cause}, so entries were removed, repeated or reordered")
            if entry.previous != (last and last.hash):
                raise _broken(place, "it does not follow from the entry before, which was replaced")
            self._last, has_head = entry, has_head or entry.hash == self._head
            yield entry
        if not has_head:
            cause = f"no entry has the hash {self._head}, so the ledger was cut short or rewritten"
            raise _broken(str(self._path), cause)

    def _lines(self) -> Iterator[tuple[str, bytes]]:
        with naming_file(self._path, "read"), self._path.open("rb") as file:
            _require_size(self._path, os.fstat(file.fileno()).st_size)
            lines = iter(lambda: file.readline(MAX_LINE_BYTES + 1), b"")
            for number, line in enumerate(lines, start=1):
                if len(line) > MAX_LINE_BYTES:
                    raise _broken(f"{self._path}: line {number}", "it is too long to be an entry")
                if not line.endswith(b"\n") and _is_unfinished(_bare(line)):
                    self._unfinished_bytes = len(_bare(line))
                elif bare := _bare(line):
                    yield f"{self._path}: line {number}", bare
                if not line.endswith(b"\n"):
                    return


def append(path: Path, event: Event, *, create: bool) -> Entry:
    """Add one entry, in a time that does not depend on the ledger's length.

    When this returns the entry is on disk. When it raises, no entry has been added.
    """
    require(
        create or path.exists(), f"{path}: there is no such ledger. Add a contract to start one"
    )
    require(path.is_file() or not path.exists(), f"{path}: a ledger must be an ordinary file")
    with naming_file(path, "write"), _locked(path), path.open("a+b", buffering=0) as file:
        last, end, lacks_newline = _last_entry(file, path)
        if last is None:
            _sync_folder(path.resolve().parent)
        line = sealed(event, last, now())
        require(len(line) < MAX_LINE_BYTES, f"{path}: this entry would be too long to read back")
        _require_size(path, end + len(line) + 2)
        entry = _entry(line, str(path))
        _write_at(file, end, b"\n" * lacks_newline + line + b"\n")
    return entry


def sealed(event: Event, last: Entry | None, time: datetime) -> bytes:
    """The line that follows `last`, without its line end."""
    fields = {
        "format": FORMAT,
        "number": last.number + 1 if last else 1,
        "time": f"{time:%Y-%m-%dT%H:%M:%SZ}",
        "event": event.model_dump(mode="json"),
        "previous": last and last.hash,
    }
    body = json.dumps(fields, ensure_ascii=False, allow_nan=False).encode().removesuffix(b"}")
    return body + _seal_of(body)


def _seal_of(body: bytes) -> bytes:
    return b'%ssha256:%s"}' % (_SEAL, hashlib.sha256(body).hexdigest().encode())


def _entry(line: bytes, place: str) -> Entry:
    if line[-_SEAL_BYTES:] != _seal_of(line[:-_SEAL_BYTES]):
        edited = "it does not match its hash, so it was edited or reformatted"
        raise _broken(place, edited if b'"hash"' in line else "it is not a ledger entry")
    try:
        return Entry.model_validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc'])):.80}: {problem['msg']:.200}"
        raise BrokenLedgerError(
            f'{place}: {cause}. This release reads "{FORMAT}"; '
            "a newer ledger needs a newer bridgecontract"
        ) from None


def _broken(place: str, cause: str) -> BrokenLedgerError:
    return BrokenLedgerError(
        f"{place}: {cause}. If this is the right file, restore it from version control"
    )


def _bare(line: bytes) -> bytes:
    """Without what an editor or a checkout on Windows adds."""
    return line.removeprefix(codecs.BOM_UTF8).strip(_BLANKS)


def _is_unfinished(text: bytes) -> bool:
    """Whether a last line with no line end is the mere beginning of an entry."""
    body, seal, rest = text.partition(_SEAL)
    if seal:
        return len(seal + rest) < _SEAL_BYTES and _seal_of(body).startswith(seal + rest)
    # An entry whose seal was edited beyond recognition still has its link and its closing brace.
    is_closed = b'"previous": ' in text and text.endswith(b"}")
    return _OPENING.startswith(text[: len(_OPENING)]) and not is_closed


def _last_entry(file: FileIO, path: Path) -> tuple[Entry | None, int, bool]:
    """The last entry, where the next one goes, and whether a line end must come first."""
    size = file.seek(0, os.SEEK_END)
    for window in (2**13, 2 * MAX_LINE_BYTES + 2):
        start = file.seek(max(0, size - window))
        tail = file.readall()
        ending = tail.rpartition(b"\n")[2]
        if _is_unfinished(_bare(ending)):
            tail = tail.removesuffix(ending)
        _, newline, line = tail.rstrip(_BLANKS).rpartition(b"\n")
        if newline or start == 0:
            last = _entry(_bare(line), f"{path}: last line") if _bare(line) else None
            return last, start + len(tail), bool(tail) and not tail.endswith(b"\n")
    raise _broken(f"{path}: last line", "it is too long to be an entry")


def _write_at(file: FileIO, end: int, content: bytes) -> None:
    try:
        file.truncate(end)
        while content:
            content = content[file.write(content) :]
        os.fsync(file.fileno())
    except BaseException:
        file.truncate(end)
        raise


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    from filelock import FileLock

    # Resolved, so that every symbolic link to one ledger takes the same lock.
    target = path.resolve()
    require(target.parent.is_dir(), f"{path}: its folder does not exist. Create it first")
    with FileLock(f"{target}.lock", timeout=LOCK_SECONDS):
        yield


def _sync_folder(folder: Path) -> None:
    """Make a new file's name outlast a power failure. Windows cannot open a folder."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _require_size(path: Path, size: int) -> None:
    require(
        size <= MAX_LEDGER_BYTES,
        f"{path}: a ledger holds at most {MAX_LEDGER_BYTES >> 30} GiB. Start another",
    )


def _hex_digits(head: str) -> str:
    digits = head.strip().lower().removeprefix("sha256:")
    require(
        len(digits) == 64 and set(digits) <= set("0123456789abcdef"),
        f"a head is the whole hash that `ledger verify` prints, got {head!r:.80}",
    )
    return digits
