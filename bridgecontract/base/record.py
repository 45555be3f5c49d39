"""The base of every record, and the field types that they share."""

import difflib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
)

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.rounding import MAX_MAGNITUDE

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

MAX_COUNT = 2**53
ERRORS_SHOWN = 10
FIELDS_HEADING = "\n\nArgs:\n"


class Record(BaseModel):
    """Frozen and strict: no unknown keys, no NaN, and no `true` read as a number."""

    model_config = ConfigDict(
        frozen=True,
        strict=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )

    positional: ClassVar[str | None] = None
    """The one field that may be given without its name; mark it `Field(kw_only=False)` too."""
    writes_nulls: ClassVar[bool] = False
    omits: ClassVar[tuple[str, ...]] = ()
    """Where nulls are written: the fields that are left out all the same."""

    if not TYPE_CHECKING:

        def __init__(self, /, *unnamed, **fields):
            if len(unnamed) > (self.positional is not None and self.positional not in fields):
                raise InputError(f"{type(self).__name__} takes its fields by name")
            if unnamed:
                fields[self.positional] = unnamed[0]
            # NumPy's numbers are numbers too.
            fields = {
                k: v.item() if getattr(v, "shape", None) == () else v for k, v in fields.items()
            }
            try:
                super().__init__(**fields)
            except ValidationError as error:
                raise _explained(error, fields, type(self).__name__) from None

        # Keeps pydantic from routing nested records through __init__, which would lose their path.
        __init__.__pydantic_base_init__ = True

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        """Put each field's description where `help()` and the API reference look for it."""
        fields = cls.model_fields.items()
        lines = [f"    {name}: {field.description}" for name, field in fields if field.description]
        if cls.__doc__ and lines:
            cls.__doc__ = inspect.cleandoc(cls.__doc__) + FIELDS_HEADING + "\n".join(lines)

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> Any:
        """A schema describes each field in its own place, and needs no second list."""
        schema = handler(core_schema)
        own = handler.resolve_ref_schema(schema)
        if "description" in own:
            own["description"] = own["description"].partition(FIELDS_HEADING)[0]
        return schema

    @classmethod
    def from_data(cls, data: object, *, source: str | None = None) -> Self:
        """Validate parsed JSON or TOML. Errors name the source and each field's path.

        Args:
            data: What the parser gave.
            source: What to call it in an error.
        """
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise _explained(error, data, source or cls.__name__) from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed.

        Args:
            changes: The new values, by the names of their fields.
        """
        return type(self)(**{**dict(self), **changes})

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """As `replace`: pydantic's own version would skip validation."""
        return self.replace(**(update or {}))

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        hidden = ("rule", "kind")
        return ((k, v) for k, v in super().__repr_args__() if v is not None and k not in hidden)

    @model_serializer(mode="wrap")
    def _without_nulls(self, serialize: SerializerFunctionWrapHandler) -> Any:
        fields = serialize(self)
        omitted = self.omits if self.writes_nulls else fields
        return {name: v for name, v in fields.items() if v is not None or name not in omitted}


def _explained(error: ValidationError, data: object, source: str) -> InputError:
    found = error.errors(include_url=False)
    # A list whose first item is refused is also reported as too short, which it is not.
    broken = {each["loc"][:end] for each in found for end in range(len(each["loc"]))}
    problems = [each for each in found if each["type"] != "too_short" or each["loc"] not in broken]
    lines = [
        ": ".join(filter(None, [_path(problem, data), _cause(problem)]))
        for problem in problems[:ERRORS_SHOWN]
    ]
    if len(problems) > ERRORS_SHOWN:
        lines.append(f"and {len(problems) - ERRORS_SHOWN} more")
    separator = "\n  " if len(lines) > 1 else " "
    return InputError(f"{source}:{separator}" + separator.join(lines))


def _path(problem: "ErrorDetails", data: Any) -> str:
    """The path as the user wrote it, without the union tags that pydantic puts in."""
    path = ""
    for position, step in enumerate(problem["loc"], start=1):
        if isinstance(step, int) and isinstance(data, list | tuple) and step < len(data):
            path, data = f"{path}[{step}]", data[step]
        elif isinstance(data, dict) and step in data:
            path, data = f"{path}.{str(step)[:80]}", data[step]
        elif problem["type"] == "missing" and position == len(problem["loc"]):
            path = f"{path}.{step}"
    return path.removeprefix(".")


def _cause(problem: "ErrorDetails") -> str:
    if problem["type"] == "extra_forbidden":
        key = str(problem["loc"][-1])[:80]
        close = difflib.get_close_matches(key, _field_names(Record), n=1)
        if close == [key]:
            return "unknown key here, though it is one elsewhere. Move or remove it."
        return "unknown key. " + (f'Did you mean "{close[0]}"?' if close else "Remove it.")
    if problem["type"] == "missing":
        return "required, but missing. Add it."
    cause = problem["msg"].removeprefix("Value error, ")[:600]
    if problem["type"] != "value_error" and isinstance(problem["input"], str | int | float | None):
        return f"{cause}, got {problem['input']!r:.60}"
    return cause


def _field_names(kind: type[Record]) -> set[str]:
    return set(kind.model_fields).union(*map(_field_names, kind.__subclasses__()))


def fold(value: Any) -> Any:
    """An enumerated value in its stored spelling: "Reference bounded" is "reference-bounded"."""
    if isinstance(value, str):
        return value.strip().lower().replace("_", "-").replace(" ", "-")
    return value


class _Shorthand(BeforeValidator):
    """Expands a short spelling, which the schema then allows too."""

    json_type: ClassVar[str] = "string"

    def __get_pydantic_json_schema__(self, schema: Any, describe: Callable[[Any], Any]) -> Any:
        return {"anyOf": [describe(schema), {"type": self.json_type}]}


class _NumberShorthand(_Shorthand):
    json_type = "number"


def tagged_by(key: str) -> BeforeValidator:
    """For a union: read the tag in any letter case, and a bare tag as a record with no fields."""

    def fold_tag(value: Any) -> Any:
        if isinstance(value, str):
            return {key: fold(value)}
        return (
            {**value, key: fold(value[key])} if isinstance(value, dict) and key in value else value
        )

    return _Shorthand(fold_tag)


def short_for(field: str) -> BeforeValidator:
    """For a record: read a bare string as that one field."""
    return _Shorthand(lambda value: {field: value} if isinstance(value, str) else value)


def as_utc(moment: object) -> datetime:
    """A time in UTC. A date is its first instant, and a time with no zone is read as UTC."""
    try:
        if isinstance(moment, str):
            moment = datetime.fromisoformat(moment.strip().upper().replace("/", "-"))
        if isinstance(moment, datetime):
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    else:
        if isinstance(moment, date):
            return datetime.combine(moment, time(), UTC)
    raise InputError(
        f"{moment!r:.60} is not a time. Write the year first, as 2030-01-31 or 2030-01-31T09:00Z"
    )


T = TypeVar("T")
if TYPE_CHECKING:
    Many = Sequence
else:
    # Given as a list or a tuple, and kept as a tuple.
    Many = Annotated[tuple[T, ...], Field(strict=False, fail_fast=True)]
AnyCase = BeforeValidator(fold)
Text = Annotated[str, Field(min_length=1, max_length=2000, pattern=r"\S")]
Name = Annotated[Text, AnyCase]
"""An identifier such as a loss, kept in lower case with hyphens."""
Time = Annotated[datetime, BeforeValidator(as_utc)]
Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$"), AnyCase]
Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
NonNegative = Annotated[float, Field(ge=0, le=MAX_MAGNITUDE)]
Positive = Annotated[float, Field(gt=0, le=MAX_MAGNITUDE)]
Share = Annotated[float, Field(ge=0, le=1)]
Delta = Annotated[float, Field(gt=0, lt=1)]
_Whole = BeforeValidator(lambda n: int(n) if type(n) is float and n.is_integer() else n)
Count = Annotated[int, Field(ge=0, le=MAX_COUNT), _Whole]
Size = Annotated[int, Field(ge=1, le=MAX_COUNT), _Whole]


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    require(ends[0] <= ends[1], f"give the lower end first, got {ends}")
    return ends


Interval = Annotated[tuple[Number, Number], Field(strict=False), AfterValidator(_ordered)]
ShareRange = Annotated[
    tuple[Share, Share],
    Field(strict=False),
    AfterValidator(_ordered),
    _NumberShorthand(lambda share: (share, share) if isinstance(share, int | float) else share),
]
"""The least and the greatest share; one number stands for both."""
Label = Annotated[Text, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
"""The name of a class or a group. A whole number is read as its digits."""
