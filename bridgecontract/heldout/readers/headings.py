"""Finding the columns that are asked for among a table's headings."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.source import Column

LABEL, SCORE, COMPARATOR, COUNT, ID = "labels", "scores", "comparator", "counts", "ids"
MAX_TITLE_LINES = 100
_HEADINGS_SHOWN = 20
_LONGEST_CAPTION = 40
_DISTINCT = {
    (LABEL, SCORE): "the label and the score",
    (LABEL, "repeat_labels"): "the label and a further label",
    (SCORE, COMPARATOR): "the model's output and the second model's",
}
_TOTALS = re.compile(
    r"((grand |sub-?)?tota(l[es]?|al|ux)( g[eé]n[eé]ral)?|sum(m[ae])?|som(me|a)?|suma|average|avg"
    r"|mean|overall|gesamt(summe|ergebnis)?|mittelwert|moyenne|promedio|razem|итого|всего|合计|合計"
    r"|zwischensumme|sous-total|小计|小計|总计|総計|平均|합계)\s*:?"
)


class NoSuchColumn(InputError):
    """A heading that the table lacks."""


def count_named(columns: Sequence[Column], headings: Sequence[object]) -> int:
    """How many of the columns these headings name."""
    present = set(map(folded, headings))
    return sum(folded(column.heading) in present for column in columns)


def positions_of(
    columns: Sequence[Column], headings: Sequence[object], source: str
) -> dict[str, int]:
    """Where each role stands. Letter case and spaces count only between two that both fit."""
    texts = list(map(str, headings))
    found = {column.role: _position(column.heading, texts, source) for column in columns}
    places: dict[str, set[int]] = defaultdict(set)
    for role, at in found.items():
        places[role.partition("[")[0]].add(at)
    for (one, other), both in _DISTINCT.items():
        require(not places[one] & places[other], f"{source}: one column is named as both {both}")
    return found


def totals_word(cells: Iterable[str]) -> str | None:
    """The cell that heads a row of totals, in the most common languages."""
    return next((cell for cell in cells if _TOTALS.fullmatch(folded(cell))), None)


def names_a_subtotal(cell: str) -> bool:
    """Such as "Subtotal", "North Total" or "Summe Nord"."""
    words = folded(cell).split() if len(cell) <= _LONGEST_CAPTION else []
    return totals_word(words[:1] + words[-1:]) is not None


def folded(heading: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(heading)).casefold().split())


def no_such_column(wanted: str, headings: Sequence[str], source: str) -> NoSuchColumn:
    shown = [name[:40] for name in headings[:_HEADINGS_SHOWN]]
    close = difflib.get_close_matches(wanted, headings, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {shown}"
    return NoSuchColumn(f"{source}: there is no column {wanted!r}. {hint}")


def _position(wanted: str, headings: list[str], source: str) -> int:
    found = [index for index, name in enumerate(headings) if name == wanted]
    found = found or [i for i, name in enumerate(headings) if folded(name) == folded(wanted)]
    if not found:
        raise no_such_column(wanted, headings, source)
    require(len(found) == 1, f"{source}: {len(found)} columns are named {wanted!r}. Rename one")
    return found[0]
