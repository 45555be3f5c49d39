"""Policies as TOML files."""

import re
import tomllib
from typing import Any

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.files import FilePath, read_text
from bridgecontract.base.record import MAX_COUNT
from bridgecontract.records.policy import Policy
from bridgecontract.release.storage import MAX_NESTING, Stored, naming_other_kinds

MAX_CHARACTERS = 2**20

# The parser's memory grows with the square of a dotted key's length, so those are refused first.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?<![\w\\-])(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{MAX_NESTING}}}")
_KEYED_BY_NAMES = ("shares", "reference_counts")


def load_policy(path: FilePath) -> Policy:
    """Read a policy file. A malformed one raises an error that names the field.

    Args:
        path: The TOML file, of up to 1 MiB and 1,000 claims. Keys and enumerated values may be in
            any letter case, with - or _.
    """
    return read_toml(Policy, path)


def read_toml(kind: type[Stored], path: FilePath) -> Stored:
    """The content of a small TOML file, which must state its format."""
    text = read_text(path)
    with naming_other_kinds(kind, text, str(path)):
        return _from_toml(kind, text, path)


def _from_toml(kind: type[Stored], text: str, path: FilePath) -> Stored:
    require(
        len(text) <= MAX_CHARACTERS,
        f"{path}: larger than the limit of {MAX_CHARACTERS >> 20} MiB. Is it the right file?",
    )
    try:
        if _DEEP_KEY.search(text):
            raise RecursionError
        data = _folded(tomllib.loads(text), "", depth=0)
    except RecursionError:
        raise InputError(f"{path}: nested more than {MAX_NESTING} levels deep") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError as error:
        # Quoted with escapes, since the cause is often invisible, such as a no-break space.
        place = re.search(r"at line (\d+), column \d+\)$", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        shown = f": {line!r:.100}" if line else ""
        raise InputError(f"{path}: {error!s:.300}{shown}. Correct the TOML there.") from None
    form = kind.format_name()
    require(
        "format" in data,
        f'{path}: format: required, but missing. Begin the file with format = "{form}"',
    )
    return kind.from_data(data, source=str(path))


def policy_of(given: Policy | FilePath) -> Policy:
    return given if isinstance(given, Policy) else load_policy(given)


def _folded(value: Any, place: str, depth: int) -> Any:
    """The data with its keys in their stored spelling: "Max-Age-Days" is "max_age_days"."""
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, list):
        return [_folded(child, place, depth + 1) for child in value]
    if not isinstance(value, dict):
        require(not isinstance(value, int) or abs(value) <= MAX_COUNT, f"{place}: too large")
        return value
    fields = {}
    for given, child in value.items():
        key = given if place.endswith(_KEYED_BY_NAMES) else given.lower().replace("-", "_")
        path = f"{place}.{key[:80]}".removeprefix(".")
        require(key not in fields, f"{path}: this key appears twice. Keep one.")
        fields[key] = _folded(child, path, depth + 1)
    return fields
