"""Numbers as people write them: with either decimal mark, and perhaps with thousands set apart."""

import math
import re
from collections.abc import Iterable

_PLAIN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.ASCII)
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'’\s])(\d{2,3}\1)*\d{3}((?!\1)[.,]\d*)?")
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def number_in(cell: str, mark: str | None = None, *, declared: bool = False) -> float:
    """The number that a cell spells, or NaN if it is empty. A `ValueError` gives the cause.

    `mark` is the decimal mark of the table. Only if it is `declared` does the other mark turn
    1,250 into a thousand and more: in a table of mixed origin it could still be a fraction.
    """
    text = cell.strip().lower().replace("−", "-")
    if not text or text in _TRUTHS:
        return _TRUTHS.get(text, math.nan)
    doubtful = _EITHER_WAY.fullmatch(text)
    if doubtful and doubtful[1] != mark and not declared:
        raise ValueError("could be a fraction or thousands. Name the decimal mark with decimal=")
    if (grouped := _GROUPED.fullmatch(text)) and not (doubtful and doubtful[1] == mark):
        text = text.replace(grouped[1], "")
    if not _PLAIN.fullmatch(plain := text.replace(",", ".")):
        if text.endswith("%"):
            raise ValueError("is a percentage. Write it as a plain number, such as 0.5 for 50%")
        raise ValueError("is not a number")
    if declared and ("," if mark == "." else ".") in text:
        raise ValueError(f"does not have the decimal mark {mark!r}")
    return float(plain)


def is_numeral(cell: str) -> bool:
    text = cell.strip().lower().removesuffix("%").rstrip()
    return bool(_PLAIN.fullmatch(text.replace(",", ".")) or _GROUPED.fullmatch(text))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that these cells use in a way that only a decimal mark is used."""
    marks = set()
    for cell in map(str.strip, cells):
        if is_numeral(cell) and not _EITHER_WAY.fullmatch(cell):
            grouped = _GROUPED.fullmatch(cell)
            marks |= set(cell.replace(grouped[1], "") if grouped else cell) & {".", ","}
    return marks
