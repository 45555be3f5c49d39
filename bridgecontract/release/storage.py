"""Records as JSON text and as files."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.files import MAX_DOCUMENT_BYTES, FilePath, read_text
from bridgecontract.base.outputs import kind_named_by, kind_of, write_output
from bridgecontract.base.record import Record
from bridgecontract.records.decision import MAX_NAMES
from bridgecontract.records.versioned import Versioned

LINE_WIDTH = 100
MAX_NESTING = 32

Stored = TypeVar("Stored", bound=Versioned)


def parse_json(text: str, source: str) -> Any:
    """Parse JSON, refusing what a lenient reader would change in silence."""
    require(text.strip(), f"{source}: the file is empty")
    try:
        data = json.loads(text, object_pairs_hook=_object)
        _inspect(data, "", depth=0)
    except json.JSONDecodeError as error:
        cut = not text[error.pos :].strip() or error.msg.startswith("Unterminated")
        strict = "Correct it there. JSON allows no comments, single quotes or trailing commas"
        way_out = "The file seems cut short; restore it" if cut else strict
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{source}: {place}: {error.msg}. {way_out}.") from None
    except RecursionError:
        raise InputError(f"{source}: nested more than {MAX_NESTING} levels deep") from None
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    return data


def to_json(record: Record) -> str:
    """Indented JSON, with whatever fits on one line kept on one line, so that diffs are short."""
    return _layout(record.model_dump(mode="json", by_alias=True), indent=0, room=0) + "\n"


def from_json(kind: type[Stored], text: str, source: str) -> Stored:
    with naming_other_kinds(kind, text, source):
        data, form = parse_json(text.removeprefix("\ufeff"), source), kind.format_name()
        require(isinstance(data, dict), f'{source}: top level: a "{form}" file is a JSON object')
        missing = f'{source}: format: required, but missing. Add "format": "{form}"'
        require("format" in data, missing)
        return kind.from_data(data, source=source)


@contextmanager
def naming_other_kinds(kind: type[Versioned], text: str, source: str) -> Iterator[None]:
    """Where the text is refused because it is another kind of file, say that and no more."""
    try:
        yield
    except InputError:
        found, wanted = kind_of(text.encode(errors="replace")), kind_named_by(kind.format_name())
        if found is None or found.name == wanted:
            raise
        raise InputError(
            f"{source}: this is a {found.name} file, not a {wanted}. Give a {wanted} here"
        ) from None


def read_record(kind: type[Stored], path: FilePath) -> Stored:
    return from_json(kind, read_text(path), str(path))


def write_record(record: Record, path: FilePath) -> None:
    content = to_json(record).encode()
    require(
        len(content) <= MAX_DOCUMENT_BYTES,
        f"{path}: it would exceed {MAX_DOCUMENT_BYTES >> 20} MiB and could not be read back. "
        "Split the claims or groups over several contracts",
    )
    write_output(path, content)


class _Repeated(dict[str, Any]):
    """An object that had a key twice. It is reported later, when its path is known."""

    key: str


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) == len(pairs):
        return fields
    repeated = _Repeated(fields)
    repeated.key = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return repeated


def _inspect(value: Any, path: str, depth: int) -> None:
    if isinstance(value, _Repeated):
        place = f"{path}.{value.key[:80]}".removeprefix(".")
        raise InputError(f"{place}: this key appears twice. Keep one.")
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, dict):
        # No record holds more, and validation would first build an error for each.
        require(
            len(value) <= MAX_NAMES,
            f"{path.removeprefix('.') or 'top level'}: more than {MAX_NAMES:,} keys. "
            "Is it the right file?",
        )
        for key, child in value.items():
            if isinstance(child, dict | list):
                _inspect(child, f"{path}.{key[:80]}", depth + 1)
    elif isinstance(value, list):
        for index, child in enumerate(value):
            if isinstance(child, dict | list):
                _inspect(child, f"{path}[{index}]", depth + 1)


def _layout(value: Any, indent: int, room: int) -> str:
    children = value.values() if isinstance(value, dict) else value
    line = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if not isinstance(value, dict | list) or len(line) <= room:
        return line
    if all(isinstance(child, int | float) for child in children):
        return line
    margin = " " * (indent + 2)
    keys = [f"{_layout(key, 0, 0)}: " for key in value] if isinstance(value, dict) else None
    lines = [
        margin + key + _layout(child, indent + 2, LINE_WIDTH - len(margin + key) - 1)
        for key, child in zip(keys or [""] * len(value), children, strict=True)
    ]
    return line[0] + "\n" + ",\n".join(lines) + "\n" + " " * indent + line[-1]
