"""Classes and groups in a text file, where one name has many spellings."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

from bridgecontract.heldout.tables.headings import LABEL
from bridgecontract.heldout.tables.table import Table

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,17})([.,]\d{0,30})?(e[+-]\d\d?)?")
_WORDS: dict[str, object] = {"true": True, "false": False, "yes": "yes", "no": "no"}
_NO_VALUE = re.compile(r"n/?a|<na>|-?nan|null|none|[+-]?inf(inity)?|\?|-+|#\S+[!?]|#n/a")


def value_of(cell: object) -> object:
    """What a cell stands for: TRUE is true, Yes is "yes", and 1.0 is 1. Other text is itself."""
    if not isinstance(cell, str):
        return cell
    folded = cell.lower()
    if _NUMBER.fullmatch(folded) and (number := Decimal(folded.replace(",", "."))) == int(number):
        return int(number)
    return _WORDS.get(folded, unicodedata.normalize("NFC", cell))


def read_names(
    table: Table, role: str, cells: Sequence[str], declared: Iterable[object], keyword: str
) -> dict[str, object]:
    """The name that each cell stands for. A declared name keeps its spelling, and is not doubted.

    `cells` come from the most frequent to the least, so that the rarer spelling is the one refused.
    """
    spelled = {value_of(name): name for name in declared}
    values = {cell: value_of(cell.strip()) for cell in cells}
    names = {cell: spelled.get(value, value) for cell, value in values.items()}
    for cell in (cell for cell, value in values.items() if value == ""):
        table.refuse_value(role, cell, "is missing")

    def refuse(is_doubtful: Callable[[str], object], cause: str) -> None:
        for cell, name in names.items():
            if isinstance(name, str) and value_of(name) not in spelled and is_doubtful(name):
                table.refuse_value(role, cell, f"{cause}. Correct it, or list it in {keyword}=")

    usual: dict[str, str] = {}
    refuse(
        lambda name: usual.setdefault(name.casefold(), name) != name,
        "is also spelled in another letter case",
    )
    if role == LABEL:
        refuse(lambda name: _NO_VALUE.fullmatch(name.lower()), "marks a missing label")
        if isinstance(first := next(iter(names.values())), int) or first in ("yes", "no"):
            refuse(
                lambda name: name not in ("yes", "no") and not _NUMBER.fullmatch(name),
                f"is not a label of the same kind as {cells[0]!r}",
            )
    return names
