"""What a reader yields: raw columns by role, a chunk at a time. A reader knows no metric."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.errors import InputError

Outcome = TypeVar("Outcome")
Codes = NDArray[np.integer[Any]]

CHUNK_ROWS = 2**18
LONGEST_KEY = 256
BLANKS_ADVICE = '. To certify with such rows at their worst, pass missing_labels="worst-case"'


@dataclass(frozen=True)
class Column:
    """A column that is asked for, and the form in which it is wanted.

    - "numbers" come as an array of floats, integers or booleans, with NaN for an empty cell.
    - "names", such as classes and groups, come as `Coded`.
    - "either" is a model's output, which comes as numbers unless it holds words.
    - "keys", such as ids and clusters, come as integers or as `key_of` bytes. 12 and b"12" are one.
    """

    role: str
    heading: str
    holds: Literal["numbers", "names", "either", "keys"]
    declared: tuple[str, ...] = ()
    """The names that the user listed. A cell of text that spells one of them is that name."""
    may_be_blank: bool = False
    """If all the columns may be, an empty row is a row too."""
    takes_lists: bool = False
    """Whether a cell may be a list, which then comes as its JSON text."""


@dataclass(frozen=True)
class Coded:
    """A column as positions in a list of its values, which may repeat. None is an empty cell."""

    codes: Codes
    values: list[Any]
    lists_unused: bool = False
    """Whether a value that no row has still names a category, as in a pandas categorical."""

    def __len__(self) -> int:
        return len(self.codes)


Cells = NDArray[Any] | Coded
Chunk = Mapping[str, Cells]
"""Some rows, by role."""


class RowError(InputError):
    """A fault in one cell of a chunk. The source of the chunk says where that is."""

    def __init__(self, role: str, row: int, value: object, cause: str) -> None:
        super().__init__(role, row, value, cause)
        self.role, self.row, self.value, self.cause = role, row, value, cause

    def __str__(self) -> str:
        return f"{self.role} at row {self.row}: {self.value!r:.80} {self.cause}"


class Source(Protocol):
    """Rows, wherever they live."""

    def map(self, work: Callable[[Chunk], Outcome]) -> Iterator[Outcome]:
        """Apply `work` to each chunk, in order and where the rows live. No chunk is empty.

        A `RowError` from it comes out as an `InputError` that names the line or row and the
        heading. `work` and its outcome can be pickled, and it may run in several threads.
        """

    def digest(self) -> str | None:
        """The SHA-256 of the rows as they were given. None if they have no bytes of their own."""


def key_of(text: str) -> bytes:
    """An id as UTF-8 with no space around it, and empty if missing. A long one is its digest."""
    key = text.strip().encode(errors="replace")
    return key if len(key) <= LONGEST_KEY else hashlib.sha256(key).hexdigest().encode()
