"""A table that is read block by block in this process, while threads work on the blocks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bridgecontract.base.errors import InputError
from bridgecontract.base.threads import in_threads
from bridgecontract.heldout.readers.cells import typed_cells
from bridgecontract.heldout.readers.headings import totals_word
from bridgecontract.heldout.readers.spelling import Points, Spelling
from bridgecontract.heldout.source import (
    BLANKS_ADVICE,
    Cells,
    Chunk,
    Coded,
    Column,
    Outcome,
    RowError,
)


@dataclass(frozen=True)
class Block:
    """Some rows as the format gives them: an array for each role."""

    arrays: Mapping[str, pa.Array]
    numbers: range | NDArray[Any]
    """Each row's line, or whatever else `place` counts."""
    source: str
    place: str = "row {} (counted from 0)"
    is_text: bool = False
    points: Points = "unsure"
    categorical: frozenset[str] = frozenset()
    """The roles whose dictionaries list categories, whether or not a row has them."""
    whole_rows: pa.RecordBatch | None = field(default=None, repr=False)
    """Every column of a table that people edit, and so may have given a row of totals."""

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, row: int) -> str:
        return f"{self.source}: {self.place.format(self.numbers[row])}"

    def take(self, rows: NDArray[np.intp]) -> "Block":
        return replace(
            self,
            arrays={role: array.take(rows) for role, array in self.arrays.items()},
            numbers=np.asarray(self.numbers)[rows],
            whole_rows=None if self.whole_rows is None else self.whole_rows.take(rows),
        )

    def chunk(self, columns: Sequence[Column], spelling: Spelling | None = None) -> Chunk:
        read = spelling.cells if spelling else typed_cells
        chunk: dict[str, Cells] = {c.role: read(c, self.arrays[c.role]) for c in columns}
        for role in self.categorical:
            if isinstance(cells := chunk.get(role), Coded):
                chunk[role] = replace(cells, lists_unused=True)
        return chunk

    def refusal(self, error: RowError, columns: Sequence[Column]) -> InputError:
        """The same fault, told by its place in the source and in the source's own spelling."""
        heading = next((c.heading for c in columns if c.role == error.role), error.role)
        cause = f"{error.value!r:.80} {error.cause}"
        if self.is_text and error.role in self.arrays:
            cell = self.arrays[error.role][int(error.row)].as_py().strip()
            empty = "the cell is empty" + BLANKS_ADVICE * error.cause.endswith(BLANKS_ADVICE)
            cause = f"{cell!r:.80} {error.cause}" if cell else empty
        texts = () if self.whole_rows is None else self.whole_rows.columns
        if word := totals_word(text[int(error.row)].as_py() for text in texts):
            cause = cause.removesuffix(BLANKS_ADVICE)
            cause += f". If {word!r} marks a first or last row of totals, say so with totals="
        return InputError(f"{self.where(error.row)}, column {heading!r}: {cause}")


def map_blocks(
    work: Callable[[Block, Chunk], Outcome],
    blocks: Iterable[Block],
    columns: Sequence[Column],
    decimal: str | None,
) -> Iterator[Outcome]:
    """Apply `work` to each block and its cells, in order."""
    filled = filter(len, blocks)
    if (first := next(filled, None)) is None:
        return
    spelling = Spelling(columns, first.arrays, decimal, first.points) if first.is_text else None
    yield from in_threads(partial(_apply, work, columns, spelling), chain([first], filled))


def _apply(
    work: Callable[[Block, Chunk], Outcome],
    columns: Sequence[Column],
    spelling: Spelling | None,
    block: Block,
) -> Outcome:
    try:
        return work(block, block.chunk(columns, spelling))
    except RowError as error:
        raise block.refusal(error, columns) from None
