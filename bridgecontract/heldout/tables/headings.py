"""The columns that a contract asks for, and finding them among a table's headings."""

import difflib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bridgecontract.base.errors import InputError, require

LABEL, GROUP, CLUSTER, COUNT, ID = "label", "group", "cluster", "count", "id"
SCORE = "scores0"
_HEADINGS_SHOWN = 20


@dataclass(frozen=True)
class Column:
    """A column that is asked for. Queries know it by its role, and never by its heading."""

    role: str
    heading: str
    holds: Literal["names", "numbers", "either"]


def count_named(columns: Sequence[Column], headings: Sequence[object]) -> int:
    """How many of the columns these headings name."""
    present = set(map(_folded, headings))
    return sum(_folded(column.heading) in present for column in columns)


def positions_of(columns: Sequence[Column], headings: Sequence[object], source: str) -> list[int]:
    """Where each column stands. Letter case and spaces count only between two that both fit."""
    texts = list(map(str, headings))
    found = {column.role: _position(column.heading, texts, source) for column in columns}
    require(
        LABEL not in found or found[LABEL] != found[SCORE],
        f"{source}: one column is named as both the label and the score",
    )
    return list(found.values())


def _position(wanted: str, headings: list[str], source: str) -> int:
    found = [index for index, name in enumerate(headings) if name == wanted]
    found = found or [i for i, name in enumerate(headings) if _folded(name) == _folded(wanted)]
    if not found:
        shown = [name[:40] for name in headings[:_HEADINGS_SHOWN]]
        close = difflib.get_close_matches(wanted, headings, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {shown}"
        raise InputError(f"{source}: there is no column {wanted!r}. {hint}")
    require(len(found) == 1, f"{source}: {len(found)} columns are named {wanted!r}. Rename one")
    return found[0]


def _folded(heading: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(heading)).casefold().split())
