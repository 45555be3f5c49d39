"""The ledger's file: a chain of sealed lines, which is read and extended only while it is whole.

Writers take a lock. Readers take none, and refuse a torn last line: it may have been a revocation.
"""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from io import FileIO
from pathlib import Path

from pydantic import ValidationError

from bridgecontract.base.errors import require
from bridgecontract.base.files import naming_file
from bridgecontract.records.ledger import Entry, Event
from bridgecontract.release.ledger.lines import (
    MAX_LINE_BYTES,
    OPENING,
    BrokenLedgerError,
    Gist,
    Link,
    bare,
    entry_of,
    gist_reader,
    is_sealed,
    sealed,
    unreadable,
)

MAX_LEDGER_BYTES = 2**30
LOCK_SECONDS = 60
ALWAYS_VERIFIED_BYTES = 2**17
NEWEST_READ_WHOLE = 200
"""Entries that a later release wrote come last, and their gist would not give them away."""


@dataclass(frozen=True)
class Verified:
    """A ledger whose chain is whole."""

    entries: int
    head: str | None
    """The hash of the last entry. Keep it elsewhere, to detect truncation."""


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Chain:
    """The file at a path. With `head`, it must hold the entry of that hash."""

    def __init__(self, path: Path, head: str | None = None) -> None:
        self.path = path
        self.head = None if head is None else "sha256:" + _hex_digits(head)
        self._as_written: tuple[tuple[int, ...], Link] | None = None

    def lines(self) -> Iterator[tuple[bytes, Gist]]:
        """Every line with its gist, after a check of its seal and its link."""
        read_gist, missing_head = gist_reader(), self.head
        count, previous, newest = 0, None, deque[bytes](maxlen=NEWEST_READ_WHOLE)
        with naming_file(self.path, "read"), self.path.open("rb", buffering=2**18) as file:
            self.require_size(os.fstat(file.fileno()).st_size)
            for at, text in enumerate(iter(partial(file.readline, MAX_LINE_BYTES + 1), b""), 1):
                if not (line := bare(text)):
                    continue
                if not is_sealed(line):
                    raise self._broken(f"line {at}: {_damage(text)}")
                try:
                    gist = read_gist(line)
                except ValidationError as error:
                    raise unreadable(f"{self.path}: line {at}", error) from None
                count += 1
                if gist["number"] != count or gist.get("previous") != previous:
                    raise self._broken(f"line {at}: {_misplacement(gist['number'], count)}")
                if (previous := gist["hash"]) == missing_head:
                    missing_head = None
                newest.append(line)
                yield line, gist
        for number, line in enumerate(newest, start=count - len(newest) + 1):
            entry_of(line, self.place(number))
        if missing_head:
            raise self._broken(
                f"no entry has the hash {missing_head}, so the ledger was cut short or rewritten"
            )

    def entries(self) -> Iterator[Entry]:
        return (entry_of(line, self.place(gist["number"])) for line, gist in self.lines())

    def place(self, number: int) -> str:
        return f"{self.path}: entry {number}"

    def append(self, event: Event, *, create: bool) -> Entry:
        """When this returns the entry is on disk. When it raises, no entry has been added."""
        path = self.path
        require(
            create or path.exists(), f"{path}: there is no such ledger. Add a contract to start one"
        )
        with self.locked(), path.open("a+b", buffering=0) as file:
            last, end = self._last(file), file.seek(0, os.SEEK_END)
            if not last.number:
                _sync_folder(path.resolve().parent)
            line = sealed(event, last, now())
            require(
                len(line) < MAX_LINE_BYTES, f"{path}: this entry would be too long to read back"
            )
            self.require_size(end + len(line) + 2)
            entry = entry_of(line, path)
            file.seek(max(0, end - 1))
            lacks_newline = file.read(1) not in (b"", b"\n")
            _write_at(file, end, b"\n" * lacks_newline + line + b"\n")
            if end > ALWAYS_VERIFIED_BYTES:
                self._as_written = _stamp(file), Link(entry.number, entry.hash)
        return entry

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock

        # Resolved, so that every symbolic link to one ledger takes the same lock.
        path, target = self.path, self.path.resolve()
        require(path.is_file() or not path.exists(), f"{path}: a ledger must be an ordinary file")
        require(target.parent.is_dir(), f"{path}: its folder does not exist. Create it first")
        with naming_file(path, "write"), FileLock(f"{target}.lock", timeout=LOCK_SECONDS):
            yield

    def require_size(self, size: int) -> None:
        require(
            size <= MAX_LEDGER_BYTES,
            f"{self.path}: a ledger holds at most {MAX_LEDGER_BYTES >> 30} GiB. Start another",
        )

    def _last(self, file: FileIO) -> Link:
        """Verifies the chain, unless it is a long one and untouched since this object wrote it."""
        if self._as_written and self._as_written[0] == _stamp(file):
            return self._as_written[1]
        last = Link()
        for _, gist in self.lines():
            last = Link(gist["number"], gist["hash"])
        return last

    def _broken(self, cause: str) -> BrokenLedgerError:
        return BrokenLedgerError(
            f"{self.path}: {cause}. If this is the right file, restore it from version control, "
            "or mend it with `bridgecontract ledger repair`"
        )


def _damage(text: bytes) -> str:
    line = bare(text)
    if len(text) > MAX_LINE_BYTES:
        return "it is too long to be an entry"
    if OPENING.startswith(line[: len(OPENING)]) and not text.endswith((b"\n", b'"}')):
        return "it is torn, by a writer that was killed or a copy that was cut short"
    if b'"hash"' in line:
        return "it does not match its hash, so it was edited or reformatted"
    return "it is not a ledger entry"


def _misplacement(number: int, expected: int) -> str:
    if number == expected:
        return "it does not follow from the entry before, which was replaced"
    return (
        f"entry {number} stands where entry {expected} should, "
        "so entries were removed, repeated or reordered"
    )


def _stamp(file: FileIO) -> tuple[int, ...]:
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _write_at(file: FileIO, end: int, content: bytes) -> None:
    try:
        file.truncate(end)
        while content:
            content = content[file.write(content) :]
        os.fsync(file.fileno())
    except BaseException:
        file.truncate(end)
        raise


def _sync_folder(folder: Path) -> None:
    """Make a new file's name outlast a power failure. Windows cannot open a folder."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _hex_digits(head: str) -> str:
    digits = head.strip().lower().removeprefix("sha256:")
    require(
        len(digits) == 64 and set(digits) <= set("0123456789abcdef"),
        f"a head is the whole hash that `ledger verify` prints, got {head!r:.80}",
    )
    return digits
