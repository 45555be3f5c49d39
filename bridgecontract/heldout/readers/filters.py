"""Keeping only the rows that have given values."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bridgecontract.base.errors import require
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.cells import coded
from bridgecontract.heldout.readers.spelling import value_of
from bridgecontract.heldout.source import Column

_VALUES_SHOWN = 10


class RowFilter:
    """Conditions such as "split=test". A row needs one of the listed values in each column."""

    def __init__(self, conditions: Sequence[str] | None) -> None:
        self._wanted: dict[str, dict[object, str]] = {}
        for condition in conditions or ():
            heading, _, value = map(str.strip, condition.partition("="))
            self._wanted.setdefault(heading, {})[value_of(value)] = value
        self.columns = [Column(f"where {name}", name, "names") for name in self._wanted]
        self._met: set[tuple[str, object]] = set()
        self._others: dict[str, set[str]] = {name: set() for name in self._wanted}

    def allows(self, heading: str, cell: object) -> bool:
        text = "" if cell is None else str(cell).strip()
        if is_allowed := (value := value_of(text)) in self._wanted[heading]:
            self._met.add((heading, value))
        elif len(self._others[heading]) < _VALUES_SHOWN:
            self._others[heading].add(text[:40])
        return is_allowed

    def kept(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            masks = []
            for column in self.columns:
                cells = coded(block.arrays[column.role])
                allowed = [self.allows(column.heading, value) for value in cells.values]
                masks.append(np.array(allowed, bool)[cells.codes])
            yield block.take(np.flatnonzero(np.all(masks, axis=0))) if masks else block

    def refuse_unmet(self, source: str) -> None:
        """A misspelled value would leave out the rows that it meant."""
        for heading, wanted in self._wanted.items():
            for value, text in wanted.items():
                require(
                    (heading, value) in self._met,
                    f"{source}: no row has {heading}={text}. "
                    f"Other values of that column are {sorted(self._others[heading])}",
                )
