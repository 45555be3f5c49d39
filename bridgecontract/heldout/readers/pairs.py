"""Two runs on the same rows, paired by id. The baseline's output becomes the comparator."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.readers.evals import KEY, QUESTION
from bridgecontract.heldout.readers.headings import LABEL, folded
from bridgecontract.heldout.source import Cells, Chunk, Coded, Outcome, RowError, Source

_SAME_ROWS = "Both runs must have the same rows, since those that one lacks are no fair draw"
_FEW_CORRECTIONS = 5


@dataclass(frozen=True)
class Baseline:
    """The other run, whole and sorted by id."""

    name: str
    keys: NDArray[np.bytes_]
    cells: Chunk
    labels: Floats | None
    """If it has them. They only show whether an id means the same row in both runs."""

    @classmethod
    def read(cls, name: str, source: Source) -> "Baseline":
        chunks = list(source.map(_with_text_keys))
        cells = {role: _joined([chunk[role] for chunk in chunks]) for role in chunks[0]}
        keys = np.asarray(cells.pop(KEY.role))
        order = np.argsort(keys)
        keys = keys[order]
        if len(repeated := keys[1:][keys[1:] == keys[:-1]]):
            _refuse_repeat(name, repeated[0])
        labels = _comparable(cells.pop(LABEL))[order] if LABEL in cells else None
        return cls(name, keys, {role: _taken(each, order) for role, each in cells.items()}, labels)

    def apply(
        self, work: Callable[[Chunk], Outcome], chunk: Chunk
    ) -> tuple[NDArray[np.intp], Floats | float, Outcome]:
        """The baseline's rows for a chunk, its labels, and the outcome of `work` on both runs."""
        ours = _with_text_keys(chunk)
        keys = np.asarray(ours.pop(KEY.role))
        rows = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        for row in np.flatnonzero(self.keys[rows] != keys)[:1]:
            cause = f"is not in {self.name}. {_SAME_ROWS}"
            raise RowError(KEY.role, int(row), keys[row].decode(), cause)
        theirs = {role: _taken(cells, rows) for role, cells in self.cells.items()}
        self._refuse_other_questions(ours.pop(QUESTION.role, None), theirs.pop(QUESTION.role, None))
        labels = np.nan if self.labels is None else _comparable(ours[LABEL])
        try:
            return rows, labels, work(ours | theirs)
        except RowError as error:
            if error.role not in theirs:
                raise
            place = f"{self.name}: id {keys[error.row].decode()!r}"
            raise InputError(f"{place}: {error.value!r:.80} {error.cause}") from None

    def refuse_other_labels(self, labels: Floats) -> None:
        """Some may have been corrected since, but not half as many as a shuffle would change."""
        if self.labels is None:
            return
        known = ~np.isnan(labels) & ~np.isnan(self.labels)
        ours, theirs = labels[known], self.labels[known]
        changed, by_chance = (
            np.count_nonzero(~np.isclose(ours, each, rtol=1e-4))
            for each in (theirs, np.random.default_rng(0).permutation(theirs))
        )
        require(
            changed <= max(_FEW_CORRECTIONS, by_chance / 2),
            f"{self.name}: it has another label for {changed:,} of {len(ours):,} ids, so an id "
            "does not mean the same row in both runs. Pair them by a column that does. If only its "
            "labels are out of date, remove them from the baseline",
        )

    def _refuse_other_questions(self, ours: Any, theirs: Any) -> None:
        if ours is not None and theirs is not None:
            require(
                np.mean((ours != theirs) & (ours != b"") & (theirs != b"")) <= 0.5,
                f"{self.name}: it has other questions under the same ids. Is it the same task? "
                "If so, name a column that identifies the question with ids=",
            )


@dataclass(frozen=True)
class Paired:
    """A `Source` with the columns of both runs."""

    name: str
    source: Source
    baseline: Baseline

    def map(self, work: Callable[[Chunk], Outcome]) -> Iterator[Outcome]:
        keys = self.baseline.keys
        uses, labels = np.zeros(len(keys), np.int64), np.full(len(keys), np.nan)
        for rows, own_labels, outcome in self.source.map(partial(self.baseline.apply, work)):
            np.add.at(uses, rows, 1)
            labels[rows] = own_labels
            yield outcome
        if uses.max() > 1:
            _refuse_repeat(self.name, keys[uses.argmax()])
        if len(unused := keys[uses == 0]):
            raise InputError(
                f"{self.name}: it lacks {len(unused):,} id(s) of {self.baseline.name}, such as "
                f"{unused[0].decode()!r}. {_SAME_ROWS}"
            )
        self.baseline.refuse_other_labels(labels)

    def digest(self) -> str | None:
        return self.source.digest()


def _refuse_repeat(name: str, key: bytes) -> NoReturn:
    raise InputError(
        f"{name}: the id {key.decode()!r} is on several rows, so the runs cannot be paired. Name a "
        "column that tells every row apart, or keep one row of each id with where="
    )


def _with_text_keys(chunk: Chunk) -> dict[str, Cells]:
    keys = np.asarray(chunk[KEY.role]).astype("S", copy=False)
    for row in np.flatnonzero(keys == b"")[:1]:
        raise RowError(KEY.role, int(row), None, "is missing")
    return {**chunk, KEY.role: keys}


def _comparable(labels: Cells) -> Floats:
    """One number for each label, however it is typed, and NaN for none."""
    if not isinstance(labels, Coded):
        return labels.astype(np.float64)

    def number(value: object) -> float:
        text = "" if value is None else folded(value)
        try:
            return float({"": "nan", "true": "1", "false": "0"}.get(text, text))
        except ValueError:
            return zlib.crc32(text.encode())

    return np.array([number(value) for value in labels.values], np.float64)[labels.codes]


def _joined(parts: Sequence[Any]) -> Cells:
    if not isinstance(parts[0], Coded):
        return np.concatenate(parts)
    starts = np.cumsum([0, *(len(part.values) for part in parts[:-1])])
    codes = [part.codes + start for part, start in zip(parts, starts, strict=True)]
    return Coded(np.concatenate(codes), [value for part in parts for value in part.values])


def _taken(cells: Cells, rows: NDArray[np.intp]) -> Cells:
    return Coded(cells.codes[rows], cells.values) if isinstance(cells, Coded) else cells[rows]
