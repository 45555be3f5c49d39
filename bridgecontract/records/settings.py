"""The keywords that made a contract, as far as the contract does not state them elsewhere."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from bridgecontract.base.record import Many, Record, Text
from bridgecontract.records.decision import MAX_NAMES

MAX_KEYWORDS = 100

_Plain = bool | int | float | str
_Value = _Plain | Annotated[Many[_Plain], Field(max_length=MAX_NAMES)] | Mapping[str, _Plain]
_Values = Annotated[Mapping[Text, _Value], Field(max_length=MAX_KEYWORDS)]


class Settings(Record):
    """What a renewal or a monitor needs to read new rows alike. No bound rests on it."""

    values: _Values | None = Field(default=None, description="Keywords, as they were given.")
    headings: _Values | None = Field(default=None, description="The columns of a table.")
    needs: Many[Text] | None = Field(
        default=None,
        max_length=MAX_KEYWORDS,
        description="Keywords that gave rows, files or models. Those are never stored.",
    )
