"""Rows of totals or of subtotals, which would pass for data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bridgecontract.base.errors import InputError
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.headings import COUNT, names_a_subtotal, totals_word
from bridgecontract.heldout.readers.numerals import is_numeral
from bridgecontract.heldout.source import Chunk, Coded, Column

_ROWS_COMPARED = 1000
_TELLING_DIGITS = 6
"""A row that has the mean of the others to so many digits does not have it by chance."""
_TELLING_ROWS = 20
"""Nor does one that has the sum of so many."""


@dataclass(frozen=True)
class Sums:
    """What one block adds to each column of numbers."""

    block: Block
    ends: dict[str, np.ndarray]
    """The cells of its first and last rows."""
    added: dict[str, np.ndarray]
    """The sum, the sum weighted by the counts, and the number of cells that are not zero."""

    @classmethod
    def of(cls, block: Block, chunk: Chunk, columns: Sequence[Column]) -> "Sums":
        given = {each.role: chunk[each.role] for each in columns if each.holds != "keys"}
        numbers = {role: cells for role, cells in given.items() if not isinstance(cells, Coded)}
        counts = numbers.get(COUNT)
        with np.errstate(all="ignore"):
            added = {
                role: np.array([x.sum(), 0 if counts is None else x @ counts, np.sum(x != 0)])
                for role, x in numbers.items()
            }
        return cls(block, {role: cells[[0, -1]] for role, cells in numbers.items()}, added)


class TotalsCheck:
    """Adds up the blocks of one table, and then judges its first and last rows."""

    def __init__(self) -> None:
        self._ends: list[Sums] = []
        self._added: dict[str, np.ndarray] = {}
        self._near: list[pa.RecordBatch] = []
        self._rows = 0

    def add(self, sums: Sums) -> None:
        rows = sums.block.whole_rows
        assert rows is not None
        head, tail = self._near or (rows[:_ROWS_COMPARED], rows[:0])
        tail = pa.concat_batches([tail, rows[-_ROWS_COMPARED:]])[-_ROWS_COMPARED:]
        self._near = [head, tail]
        self._ends = [*(self._ends[:1] or [sums]), sums]
        self._added = {role: self._added.get(role, 0) + x for role, x in sums.added.items()}
        self._rows += len(sums.block)

    def refuse_totals(self) -> None:
        if self._rows < 3:
            return
        for end, name in ((-1, "last"), (0, "first")):
            if sign := self._sign_of_totals(self._ends[end], end):
                raise InputError(
                    f"{self._ends[end].block.where(end)}: {sign} looks like a row of totals. "
                    f"Leave it out with totals={name!r}, or keep it with 'none'"
                )

    def refuse_subtotals(self) -> None:
        """Only rows near the ends are searched, since the last section has a subtotal too."""
        for end, sums in enumerate(self._ends[: 1 + (self._rows > _ROWS_COMPARED)]):
            block = sums.block
            assert block.whole_rows is not None
            start = end * max(0, len(block) - _ROWS_COMPARED)
            if found := _subtotal_in(block.whole_rows[start : start + _ROWS_COMPARED]):
                raise InputError(
                    f"{block.where(start + found[0])}: {found[1]!r} looks like a row of subtotals. "
                    "Remove such rows, or keep them with totals='none'"
                )

    def _sign_of_totals(self, sums: Sums, end: int) -> str | None:
        novel, is_captioned = _unlike_the_others(self._near[end], end)
        if word := totals_word(novel):
            return repr(word)
        matches = [self._match(sums, role, end, novel) for role in sums.ends]
        is_named = any(not is_numeral(cell) for cell in novel)
        is_telling = "telling" in matches or ("sum" in matches and is_named and len(matches) > 1)
        if (is_captioned and any(matches)) or (is_telling and all(matches)):
            return "it has the sum or the mean of the other rows, so it"
        return None

    def _match(self, sums: Sums, role: str, end: int, novel: list[str]) -> str | None:
        """Whether a cell is the "sum" or the "mean" of the others, or is so beyond chance."""
        value = float(sums.ends[role][end])
        count = float(sums.ends[COUNT][end]) if COUNT in sums.ends else 0.0
        total, weighted, filled = self._added[role] - [value, value * count, value != 0]
        whole, _, fraction = np.format_float_positional(value, trim="-").partition(".")
        rounding = max(0.5 * 10.0 ** -len(fraction) if fraction else 0, 1e-9 * abs(value))
        if filled >= 2 and value != 0 and abs(total - value) <= rounding:
            return "telling" if filled >= _TELLING_ROWS and abs(value) > 1 else "sum"
        means = [total / (self._rows - 1)]
        if count and (counted := self._added[COUNT][0] - count):
            means.append(weighted / counted)
        if not any(abs(mean - value) <= rounding for mean in means):
            return None
        is_alone = sums.block.arrays[role][end].as_py().strip() in novel
        digits = len((whole + fraction).strip("-0"))
        return "telling" if is_alone and digits >= _TELLING_DIGITS else "mean"


def without_totals(blocks: Iterable[Block], end: str | None) -> Iterator[Block]:
    """The blocks less their "first" or "last" row."""
    if end not in ("first", "last"):
        yield from blocks
        return
    filled = filter(len, blocks)
    if (held := next(filled, None)) is None:
        return
    if end == "first":
        held = held.take(np.arange(1, len(held)))
    for block in filled:
        yield held
        held = block
    yield held.take(np.arange(len(held) - 1)) if end == "last" else held


def _subtotal_in(rows: pa.RecordBatch) -> tuple[int, str] | None:
    """A row with a caption, and with a cell that is blank or text where no plain row's is."""
    columns = [column.to_pylist() for column in rows.columns]
    captions: dict[int, str] = {}
    for cells in columns:
        named = {cell for cell in set(cells) if not cell[-1:].isdigit() and names_a_subtotal(cell)}
        captions |= {row: cell for row, cell in enumerate(cells) if cell in named} if named else {}
    if not captions or 2 * len(captions) >= len(rows):
        return None
    for cells in columns:
        plain = [cell for row, cell in enumerate(cells) if row not in captions]
        tests = [test for test in (str.strip, is_numeral) if all(map(test, plain))]
        if odd := [row for row in captions if not all(test(cells[row]) for test in tests)]:
            return min(odd), captions[min(odd)]
    return None


def _unlike_the_others(near: pa.RecordBatch, end: int) -> tuple[list[str], bool]:
    """A row's cells that its neighbours lack, and whether one is of another kind than theirs."""
    novel, is_captioned = [], False
    for column in near.columns:
        others = column.to_pylist()
        if (cell := others.pop(end)) not in others:
            novel.append(cell.strip())
            if not is_numeral(cell) and len(others) > 1:
                is_captioned |= all(map(is_numeral if cell.strip() else str.strip, others))
    return novel, is_captioned
