"""What a user settles about a table, where the table itself leaves it open."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from bridgecontract.base.errors import require
from bridgecontract.base.record import AnyCase, Many, Record, Text


def _conditions(given: object) -> object:
    """One condition, or a mapping from each column to its value or values, as a list."""
    if isinstance(given, Mapping):
        listed = {k: v if isinstance(v, list | tuple | set) else [v] for k, v in given.items()}
        given = [f"{heading}={value}" for heading, values in listed.items() for value in values]
    conditions = [given] if isinstance(given, str) else given
    for each in conditions if isinstance(conditions, list | tuple) else ():
        require("=" in str(each).strip()[1:], f"write it as column=value, not {each!r}")
    return conditions


Conditions = Annotated[
    Many[Text],
    BeforeValidator(_conditions, json_schema_input_type=str | list[str] | dict[str, Any]),
]


class TableReading(Record):
    """How to read a table. Most tables need none of this: a refusal names the field to set."""

    encoding: Text | None = Field(
        default=None, description="The encoding of a text file, such as cp1252. UTF-8 if absent."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark. The other mark then separates thousands."
    )
    quotes: Annotated[Literal["enclose", "text"], AnyCase] | None = Field(
        default=None, description="Whether quotes enclose cells, as in CSV, or are plain text."
    )
    totals: Annotated[Literal["none", "first", "last"], AnyCase] | None = Field(
        default=None, description="Which row holds totals, and is left out."
    )
    sheet: Text | None = Field(
        default=None, description="A workbook's sheet, if several have the columns."
    )
    where: Conditions | None = Field(
        default=None,
        description="Keep only the rows with this value, as in split=test. Repeat it to narrow "
        "by another column, or to allow another value.",
    )
