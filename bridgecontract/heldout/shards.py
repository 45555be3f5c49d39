"""A tally with a cell for each cluster, which may not fit in memory.

Past a limit the cells go to a temporary file that has no name, so nothing is left if the process is
killed. They come back one shard at a time, and a shard has all the cells of its clusters.
"""

import tempfile
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from threading import Lock
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Ints
from bridgecontract.base.errors import InputError
from bridgecontract.base.progress import tracked
from bridgecontract.base.threads import in_threads
from bridgecontract.heldout.columns import Categories, Value, in_order
from bridgecontract.heldout.keys import GOLDEN
from bridgecontract.heldout.source import Outcome
from bridgecontract.heldout.tally import Key, Pile, Tally, joined

CLUSTER = "cluster"
"""A tally with this key is added up in `Shards`."""

HELD_CELLS = 2**19
SHARD_CELLS = 2**17
_SLOT_BITS = 12
"""A cluster's hash gives it a slot, and a shard is a run of slots."""


class Shards:
    """A growing sum of tallies that have the cluster among their keys."""

    def __init__(self) -> None:
        self._held: list[Tally] = []
        self._spilled: _Spill | None = None

    def add(self, part: Tally) -> None:
        self._held.append(part)
        if sum(map(len, self._held)) <= HELD_CELLS:
            return
        whole, self._held = joined(self._held), []
        if self._spilled is None:
            if len(whole := whole.merged()) <= HELD_CELLS // 2:
                self._held = [whole]
                return
            self._spilled = _Spill(whole)
        self._spilled.write(whole)

    def map(self, finish: Callable[[Tally], Outcome]) -> Iterator[Outcome]:
        """Apply `finish` to the merged cells of each shard, in several threads."""
        if (spilled := self._spilled) is None:
            return iter([finish(joined(self._held).merged())])
        while self._held:
            spilled.write(self._held.pop())
        shards = tracked(spilled.shards(), "Adding up batches of clusters")
        return in_threads(lambda slots: finish(spilled.read(*slots)), shards)

    def whole(self) -> Tally:
        """All the cells, for work that needs every cluster at once."""
        return joined(list(self.map(lambda cells: cells))).merged()


class _Spill:
    """Runs of cells on disk, each in the order of its slots, and one column after another."""

    def __init__(self, like: Tally) -> None:
        self._sums = list(like.sums)
        self._kinds = {name: like.column(name).dtype for name in like.keys}
        self._codes: dict[str, dict[Value, int]] = defaultdict(dict)
        self._runs: list[tuple[Ints, list[tuple[int, np.dtype[Any]]]]] = []
        """Where each slot starts among a run's cells, and the place and type of each column."""
        self._lock = Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def write(self, cells: Tally) -> None:
        hashes = cells.column(CLUSTER).view(np.uint64) * GOLDEN
        slots = (hashes >> np.uint64(64 - _SLOT_BITS)).astype(np.uint16)
        order, sizes = np.argsort(slots, kind="stable"), np.bincount(slots, None, 2**_SLOT_BITS)
        columns = [
            *(self._coded(name, cells.keys[name]) for name in self._kinds),
            cells.rows,
            *(cells.sums[name] for name in self._sums),
        ]
        places = []
        with _needing_room():
            for column in map(_narrowed, columns):
                places.append((self._file.seek(0, 2), column.dtype))
                self._file.write(column.take(order).data)
            self._file.flush()
        self._runs.append((np.append(0, np.cumsum(sizes)), places))

    def shards(self) -> list[tuple[int, int]]:
        """The first slot of each, and that of the next. None is empty."""
        before = np.sum([starts for starts, _ in self._runs], axis=0)
        _, firsts = np.unique(before[before < before[-1]] // SHARD_CELLS, return_index=True)
        return list(pairwise([*firsts.tolist(), 2**_SLOT_BITS]))

    def read(self, first: int, last: int) -> Tally:
        pile, cells = Pile(), 0
        pieces: list[list[NDArray[Any]]] = []
        for starts, places in self._runs:
            start, size = int(starts[first]), int(starts[last] - starts[first])
            if cells > 2 * SHARD_CELLS:  # One vast cluster fills a slot.
                pile.add(self._tally(pieces))
                pieces, cells = [], 0
            with self._lock:
                pieces.append([self._column(*place, start, size) for place in places])
            cells += size
        pile.add(self._tally(pieces))
        return pile.total()

    def _column(self, place: int, kind: np.dtype[Any], start: int, size: int) -> NDArray[Any]:
        self._file.seek(place + start * kind.itemsize)
        return np.frombuffer(self._file.read(size * kind.itemsize), kind)

    def _coded(self, name: str, column: Key) -> NDArray[Any]:
        """Runs list different categories, so on disk each has the place where it was first seen."""
        if not isinstance(column, Categories):
            return column
        known = self._codes[name]
        lookup = [known.setdefault(value, len(known)) for value in column.values]
        return np.array(lookup, np.int32)[column.codes]

    @cached_property
    def _ordered(self) -> dict[str, Categories]:
        """For each key, the categories that the codes on disk stand for."""
        found = {}
        for name, known in self._codes.items():
            position = {value: code for code, value in enumerate(in_order(known))}
            found[name] = Categories(np.array([position[each] for each in known]), tuple(position))
        return found

    def _tally(self, pieces: list[list[NDArray[Any]]]) -> Tally:
        columns = map(np.concatenate, zip(*pieces, strict=True))
        keys: dict[str, Key] = {}
        for name, kind in self._kinds.items():
            if (ordered := self._ordered.get(name)) is not None:
                keys[name] = Categories(ordered.codes[next(columns)], ordered.values)
            else:
                keys[name] = next(columns).astype(np.int64 if kind.kind in "iu" else kind)
        counts = next(columns).astype(np.int64)
        sums = {name: next(columns).astype(np.float64, copy=False) for name in self._sums}
        return Tally(keys, counts, sums)


def _narrowed(column: NDArray[Any]) -> NDArray[Any]:
    """Most columns hold small counts, which take one byte."""
    with np.errstate(invalid="ignore"):
        fits = all((part.astype(np.int8) == part).all() for part in (column[:64], column))
    return column.astype(np.int8) if fits else column


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"so many clusters need a temporary file, which cannot be written: {error.strerror}. "
            "Set TMPDIR to a folder with room for about 50 bytes a row"
        ) from None
