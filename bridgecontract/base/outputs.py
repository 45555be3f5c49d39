"""Telling what a file holds, so that an output replaces only an earlier one of its own kind."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bridgecontract.base.errors import InputError
from bridgecontract.base.files import MAX_DOCUMENT_BYTES, FilePath, naming_file, write_atomically

_FORMAT = r"bridgecontract(?:-(\w+))?/\d+"
_OUTCOME = rb"(?:(?:Certified|Reference-bounded|Open), [a-z ]+: |[\d,]+ of [\d,]+ contracts? pass)"
_BEGINNINGS = (
    ("report", rb"(?:## |\*\*)?" + _OUTCOME),
    ("report", rb"<!doctype html>[^\0]{0,400}<title>" + _OUTCOME),
    ("report", rb'<\?xml [^>]*>\s*<testsuites name="bridgecontract"'),
    ("report", rb'\[?\s*\{\s*"verdict": [^,]+,\s*"bound": '),
    ("report", rb'\{"_type": [^\n]*?"predicateType": "urn:bridgecontract:'),
    ("ledger", rb'\{"format": ?"bridgecontract-ledger/'),
    ("schema", rb'\{\s*"\$schema": "https://json-schema.org/[^"]*",\s*"\$defs"'),
    ("plot", rb"\x89PNG|%PDF|<\?xml [^>]*>\s*<!DOCTYPE svg"),
)


class Kind(NamedTuple):
    """What a file holds."""

    name: str
    alarm: tuple[Any, ...] | None = None
    """For a monitor that has raised its alarm: what only a later state of that monitor shares."""


def kind_of(content: bytes) -> Kind | None:
    """None for anything that the library neither writes nor reads."""
    for name, beginning in _BEGINNINGS:
        if re.match(beginning, content):
            return Kind(name)
    with suppress(ValueError, RecursionError):
        fields = json.loads(content)
        if not isinstance(fields, dict) or not (name := kind_named_by(fields.get("format")) or ""):
            return None
        alarm = tuple(map(fields.get, ("alarm_after", "contract", "claim")))
        return Kind(name, alarm if alarm[0] else None)
    setting = re.search(rb"""(?im)^format *= *["'](bridgecontract-(policy|setup)/)""", content)
    return Kind(setting[2].decode().lower()) if setting else None


def kind_named_by(form: object) -> str | None:
    """Such as "monitor" for the format "bridgecontract-monitor/1"."""
    found = re.fullmatch(_FORMAT, form.strip().lower()) if isinstance(form, str) else None
    return (found[1] or "contract") if found else None


def write_output(path: FilePath, content: str | bytes) -> None:
    """Write atomically, unless that would lose a file of another kind or a raised alarm."""
    require_replaceable(path, content)
    write_atomically(path, content)


def require_replaceable(path: FilePath, content: str | bytes) -> None:
    """Refuse as `write_output` would, without writing."""
    with naming_file(path, "write"):
        if not Path(path).is_file():
            return
        with Path(path).open("rb") as file:
            existing = file.read(MAX_DOCUMENT_BYTES)
    if not existing.strip():
        return
    old, new = kind_of(existing), kind_of(content.encode() if isinstance(content, str) else content)
    if old is None or new is None or old.name != new.name:
        held = f"a {old.name}" if old else "something else"
        raise InputError(
            f"{path}: it holds {held}, which the {new.name if new else 'output'} would replace. "
            "Choose another name, or remove the file first"
        )
    if old.alarm not in (None, new.alarm):
        raise InputError(
            f"{path}: it holds a monitor that has raised its alarm, which saving would erase. "
            "Go on from it with Monitor.load, or choose another name"
        )
