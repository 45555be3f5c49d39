"""A file, a folder or a frame of this process as a `Source`."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from bridgecontract.base.errors import require
from bridgecontract.base.files import naming_file
from bridgecontract.base.progress import tracked
from bridgecontract.heldout.readers.blocks import Block, map_blocks
from bridgecontract.heldout.readers.totals import Sums, TotalsCheck
from bridgecontract.heldout.source import Chunk, Column, Outcome
from bridgecontract.records.reading import TableReading

_HASHED_BYTES = 2**22


@dataclass(frozen=True)
class LocalSource:
    name: str
    blocks: Callable[[], Iterator[Block]]
    columns: Sequence[Column]
    reading: TableReading
    digest: Callable[[], str | None]

    def map(self, work: Callable[[Chunk], Outcome]) -> Iterator[Outcome]:
        totals, check, is_empty = self.reading.totals, TotalsCheck(), True

        def step(block: Block, chunk: Chunk) -> tuple[Sums | None, Outcome]:
            is_doubted = totals != "none" and block.whole_rows is not None
            return Sums.of(block, chunk, self.columns) if is_doubted else None, work(chunk)

        with closing(tracked(self.blocks(), f"Reading rows of {self.name!r}", len)) as shown:
            for sums, outcome in map_blocks(step, shown, self.columns, self.reading.decimal):
                is_empty = False
                if sums:
                    check.add(sums)
                yield outcome
        what = "that meet every condition" if self.reading.where else "below the header"
        require(not is_empty, f"{self.name}: there are no rows {what}")
        if totals is None:
            check.refuse_totals()
        check.refuse_subtotals()


@contextmanager
def hashing(files: Sequence[Path]) -> Iterator[Callable[[], str]]:
    """Hash beside the read, and give up with it. Several files have the digest of their digests."""
    stop = Event()

    def digest_of(path: Path) -> str:
        digest = hashlib.sha256()
        with naming_file(path, "read"), path.open("rb", buffering=0) as file:
            while not stop.is_set() and (piece := file.read(_HASHED_BYTES)):
                digest.update(piece)
        return digest.hexdigest()

    def digest_of_all() -> str:
        each = sorted(map(digest_of, files))
        whole = each[0] if len(each) == 1 else hashlib.sha256("".join(each).encode()).hexdigest()
        return f"sha256:{whole}"

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(digest_of_all).result
        finally:
            stop.set()
