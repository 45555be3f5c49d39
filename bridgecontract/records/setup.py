"""The set-up of `bridgecontract certify`: the keywords of `certify_table`, as a file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, create_model

from bridgecontract.base.record import AnyCase, Record
from bridgecontract.records.keywords import TableOptions
from bridgecontract.records.signatures import keywords_of
from bridgecontract.records.versioned import Versioned

KEYWORDS = keywords_of(TableOptions)
COLUMNS = {each.singular or name: name for name, each in KEYWORDS.items() if each.holds}
"""The keyword behind each key of `columns`."""


def _field(name: str) -> Any:
    return KEYWORDS[name].stored | None, Field(default=None, description=KEYWORDS[name].help)


class _Setup(Versioned):
    format: Annotated[Literal["bridgecontract-setup/1"], AnyCase] = Field(
        default="bridgecontract-setup/1", description="The version of this file format."
    )

    def keywords(self) -> dict[str, Any]:
        """The same set-up, as `certify_table` takes it."""
        fields = dict(self)
        columns = {COLUMNS[key]: heading for key, heading in fields["columns"]}
        return columns | {name: fields[name] for name in KEYWORDS if name not in columns}

    @classmethod
    def of_keywords(cls, keywords: dict[str, Any], *, source: str) -> Self:
        columns = {key: keywords.get(name) for key, name in COLUMNS.items()}
        others = {name: value for name, value in keywords.items() if name not in COLUMNS.values()}
        return cls.from_data(others | {"columns": columns}, source=source)


Columns = create_model(
    "Columns",
    __base__=Record,
    __doc__="The table's columns, by their headings.",
    **{key: _field(name) for key, name in COLUMNS.items()},
)
Setup = create_model(
    "Setup",
    __base__=_Setup,
    __doc__="How to certify a table. The keys other than `columns` are those of `certify_table`.",
    columns=(Columns, Field(default_factory=Columns, description="What the columns hold.")),
    **{name: _field(name) for name, each in KEYWORDS.items() if not each.holds},
)
