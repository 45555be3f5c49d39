"""What a user settles about a table, where the table itself leaves it open."""

from typing import Annotated, Literal

from pydantic import Field

from bridgecontract.base.record import AnyCase, Record, Text


class Reading(Record):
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
