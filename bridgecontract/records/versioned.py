"""The base of every record that is a file of its own."""

from typing import Any, get_args

from pydantic import ConfigDict, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import Record, fold


def _require_format(schema: dict[str, Any]) -> None:
    schema["required"] = list(dict.fromkeys(["format", *schema.get("required", ())]))


class Versioned(Record):
    """A stored format. Its `format` field has one allowed value, which a file must give."""

    model_config = ConfigDict(json_schema_extra=_require_format)

    @classmethod
    def format_name(cls) -> str:
        return str(get_args(cls.model_fields["format"].annotation)[0])

    @model_validator(mode="before")
    @classmethod
    def _is_a_known_format(cls, data: Any) -> Any:
        """Refuse another version first, since its other keys would only give confusing errors."""
        known = cls.format_name()
        found = data.get("format", known) if isinstance(data, dict) else known
        require(
            fold(found) == known,
            f'format: {found!r:.60} is unknown. This release reads "{known}"; '
            "a newer file needs a newer bridgecontract",
        )
        return data
