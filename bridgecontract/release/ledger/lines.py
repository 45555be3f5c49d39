"""One line of a ledger: sealed with its own hash, and holding that of the line before."""

import codecs
import json
from collections.abc import Callable
from datetime import datetime
from functools import cache
from hashlib import sha256
from typing import Annotated, Literal, NamedTuple, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from bridgecontract.base.errors import InputError
from bridgecontract.records.ledger import FORMAT, Entry, Event

MAX_LINE_BYTES = 2**20
OPENING = f'{{"format": "{FORMAT}", "number": '.encode()

_SEAL = b', "hash": "sha256:%s"}'
_SEAL_BYTES = len(_SEAL % (b"0" * 64))


class BrokenLedgerError(InputError):
    """A ledger that fails verification. Nothing in it is relied on."""


class SketchGist(TypedDict):
    ids: Annotated[int, Field(ge=1)]
    bits: Annotated[str, Field(pattern=r"^[0-9a-f]+$")]


class RowsGist(TypedDict, total=False):
    digest: str | None
    name: str | None
    ids_digest: str | None
    labels_digest: str | None
    id_sketch: SketchGist | None


class TrialGist(TypedDict):
    digest: str
    delta: float
    sets: list[RowsGist]
    version: NotRequired[Literal[2] | None]
    series: NotRequired[str | None]
    units: NotRequired[int | None]
    measured: NotRequired[str | None]


class IdentityGist(TypedDict):
    digest: str


class EventGist(TypedDict):
    kind: str
    contract: NotRequired[IdentityGist]
    trial: NotRequired[TrialGist | None]


@with_config(ConfigDict(cache_strings="keys"))
class Gist(TypedDict):
    """What it takes to chain and index an entry. It is read five times as fast as the whole."""

    format: Literal["bridgecontract-ledger/1"]
    number: int
    event: EventGist
    previous: NotRequired[str | None]
    hash: str


class Link(NamedTuple):
    """The end of a chain, which the next entry must name."""

    number: int = 0
    hash: str | None = None


def sealed(event: Event, last: Link, time: datetime) -> bytes:
    """The line that follows `last`, without its line end."""
    fields = {
        "format": FORMAT,
        "number": last.number + 1,
        "time": f"{time:%Y-%m-%dT%H:%M:%SZ}",
        "event": event.model_dump(mode="json"),
        "previous": last.hash,
    }
    body = json.dumps(fields, ensure_ascii=False, allow_nan=False).encode().removesuffix(b"}")
    return body + _SEAL % sha256(body).hexdigest().encode()


def is_sealed(line: bytes) -> bool:
    return line.endswith(_SEAL % sha256(line[:-_SEAL_BYTES]).hexdigest().encode())


def bare(line: bytes) -> bytes:
    """Without what an editor or a checkout on Windows adds."""
    return line.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n")


@cache
def gist_reader() -> Callable[[bytes], Gist]:
    return TypeAdapter(Gist).validator.validate_json


def entry_of(line: bytes, place: object) -> Entry:
    """A sealed line, read whole."""
    try:
        return Entry.model_validate_json(line)
    except ValidationError as error:
        raise unreadable(place, error) from None


def unreadable(place: object, error: ValidationError) -> BrokenLedgerError:
    problem = error.errors()[0]
    cause = f"{'.'.join(map(str, problem['loc'])):.80}: {problem['msg']:.200}"
    return BrokenLedgerError(
        f'{place}: {cause}. This release reads "{FORMAT}"; '
        "a newer ledger needs a newer bridgecontract"
    )
