"""Cells that come as text, where one value has many spellings."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bridgecontract.heldout.readers.cells import coded, has_any, integers_in, keys_of
from bridgecontract.heldout.readers.headings import COUNT, LABEL
from bridgecontract.heldout.readers.numerals import decimal_marks, is_numeral, number_in
from bridgecontract.heldout.source import Cells, Coded, Column, RowError
from bridgecontract.records.decision import MAX_NAMES

Points = Literal["sure", "usual", "unsure"]
"""Whether a format's decimal mark is the point."""

SAMPLED_ROWS = 1000

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,17})([.,](?!000$)\d{0,30}|(?<=\b[01])\.000)?(e[+-]\d\d?)?")
_WHOLE_WITH_POINT = r"^\s*(-?\d+)[.,](0|00|0000+)\s*$"
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_OPPOSITES = (("yes", "no"), ("true", "false"))
_WORDS: dict[str, object] = {"true": True, "false": False, "yes": "yes", "no": "no", "": None}


class Spelling:
    """How one table writes its cells, as its first rows show.

    `decimal` is the mark that the user declared.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        first: Mapping[str, pa.Array],
        decimal: str | None,
        points: Points,
    ) -> None:
        samples = {role: _sample(text) for role, text in first.items()}
        labels = (
            samples[LABEL] if any(c.role == LABEL and c.holds == "names" for c in columns) else []
        )
        self._numeric = {c.role for c in columns if _is_numeric(c, samples[c.role], labels)}
        self._declared = decimal is not None
        seen = decimal_marks(cell for role in self._numeric for cell in samples[role])
        has_points = points == "sure" or (points == "usual" and seen != {","})
        self._marks = {decimal or "."} if decimal or has_points else seen

    def cells(self, column: Column, text: pa.Array) -> Cells:
        if column.role in self._numeric:
            numbers = self._numbers(column.role, text)
            is_whole = column.holds == "either" and not has_any(text, ".,eE")
            is_whole = is_whole and bool(np.all(np.abs(numbers) < 2**53))
            return numbers.astype(np.int64) if is_whole else numbers
        if column.holds == "keys":
            if has_any(text, ".,"):
                text = pc.replace_substring_regex(text, _WHOLE_WITH_POINT, r"\1")
            return keys_of(text) if (integers := integers_in(text)) is None else integers
        return _names(column, text)

    def _numbers(self, role: str, text: pa.Array) -> NDArray[np.float64]:
        marks = self._marks or decimal_marks(_sample(text))
        is_clear = len(marks) == 1 and (self._declared or role != COUNT)
        mark = min(marks) if is_clear else None
        if mark == "." or not has_any(text, "." if mark else ".,"):
            plain = pc.replace_substring(text, ",", ".") if mark == "," else text
            with suppress(pa.ArrowInvalid):
                plain = pc.ascii_trim_whitespace(plain) if has_any(plain, " ") else plain
                return np.asarray(plain.cast(pa.float64()).to_numpy())
        return self._one_by_one(role, text, mark)

    def _one_by_one(self, role: str, text: pa.Array, mark: str | None) -> NDArray[np.float64]:
        """Only the cells that are not plain pass through Python, so that a refusal is quick."""
        fraction = rf"(\{mark}\d+)?" if mark else ""
        is_plain = pc.match_substring_regex(text, rf"^-?\d+{fraction}$")
        plain = pc.if_else(is_plain, text, "0")
        plain = pc.replace_substring(plain, ",", ".") if mark == "," else plain
        numbers = np.array(plain.cast(pa.float64()))
        rows = np.flatnonzero(pc.invert(is_plain))
        odd = coded(text.take(rows))
        found = np.empty(len(odd.values))
        for code, cell in enumerate(odd.values):
            try:
                found[code] = number_in(cell, mark, declared=self._declared)
            except ValueError as error:
                raise RowError(role, int(rows[odd.codes == code][0]), cell, str(error)) from None
        numbers[rows] = found[odd.codes]
        return numbers


def value_of(cell: str) -> object:
    """What a cell stands for: TRUE is true, Yes is "yes", and 1.0 is 1. Other text is itself."""
    lower = cell.lower()
    if _NUMBER.fullmatch(lower) and (number := Decimal(lower.replace(",", "."))) == int(number):
        return int(number)
    return _WORDS.get(lower, unicodedata.normalize("NFC", cell))


def _names(column: Column, text: pa.Array) -> Coded:
    """A declared name keeps its spelling. Its opposite follows it, so they sort as usual."""
    spelled = [*filter(None, map(_opposite, column.declared)), *column.declared]
    declared, exact = {value_of(name): name for name in spelled}, set(column.declared)

    def name(cell: str) -> object:
        found = cell if cell in exact else declared.get(value_of(cell))
        if found is None:
            return value_of(cell)
        return int(found) if _INTEGER.fullmatch(found) else found

    cells = coded(text)
    if len(cells.values) > 2 * MAX_NAMES:
        return cells  # So many names are refused, and spelling them would only delay that.
    return Coded(cells.codes, [name(cell.strip()) for cell in cells.values])


def _opposite(name: str) -> str | None:
    """No for Yes, and FALSE for TRUE."""
    for one, other in (*_OPPOSITES, *(pair[::-1] for pair in _OPPOSITES)):
        for case in (str.lower, str.upper, str.title):
            if name == case(one):
                return case(other)
    return None


def _sample(text: pa.Array) -> list[str]:
    """The distinct cells among rows taken evenly from a block."""
    spread = text.take(np.arange(0, len(text), len(text) // SAMPLED_ROWS + 1))
    return [cell for cell in map(str.strip, spread.unique().to_pylist()) if cell]


def _is_numeric(column: Column, sample: Sequence[str], labels: Sequence[str]) -> bool:
    """A model's output is classes if it spells their codes, or has words and no fractions."""
    if column.holds != "either":
        return column.holds == "numbers"
    spelled = set(sample) & {*column.declared, *labels}
    values = set(map(value_of, spelled))
    has_codes = len(values) < len(spelled & set(column.declared)) or values & spelled
    if has_codes and 2 * len(spelled) >= len(sample):
        return False
    numerals = list(filter(is_numeral, sample))
    has_fraction = any(isinstance(value_of(cell), str) and not cell.isdigit() for cell in numerals)
    return has_fraction or len(numerals) == len(sample)
