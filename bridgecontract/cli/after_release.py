"""`bridgecontract monitor` and `bridgecontract renew`."""

import inspect
from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.rounding import confidence_of
from bridgecontract.cli.certify import (
    KEYWORDS,
    certify,
    deliver,
    require_no_input,
    settings_of,
    with_flags,
)
from bridgecontract.cli.console import GATE_NOT_MET, OutputFile, emit
from bridgecontract.contract import Contract, load
from bridgecontract.records.monitor import COLUMNS, MonitorState

_Without = Annotated[
    list[str] | None,
    Option(metavar="OPTION", help="A setting of the contract to go without. Repeat it for more."),
]


class Watch(StrEnum):
    BOUND = "bound"
    LIMIT = "limit"


def monitor(
    contract: Annotated[Path, Argument(help="The contract to watch.")],
    table: Annotated[Path, Argument(help="New labeled rows from deployment.")],
    state: Annotated[Path, Option(help="The monitor's file. The first run creates it.")],
    claim: Annotated[int | None, Option(help="The claim's position. 0 is the headline.")] = None,
    watch: Annotated[
        Watch | None, Option(help="The claim's bound, which is the default, or its limit.")
    ] = None,
    confidence: Annotated[
        float | None, Option(help="The chance of never raising a false alarm. 0.95 by default.")
    ] = None,
    without: _Without = None,
    **options: Any,
) -> None:
    """Add a file of labeled deployment rows to a monitor, and say whether its alarm is raised.

    Columns keep the headings that were certified, unless named here. Exits 1 on an alarm.
    """
    from bridgecontract.release.monitor import Monitor

    watched = load(contract)
    chosen: dict[str, Any] = {
        "claim": claim,
        "watch": watch and watch.value,
        "confidence": confidence,
    }
    chosen = {name: value for name, value in chosen.items() if value is not None}
    try:
        if state.exists():
            running = Monitor.load(state, watched)
            _require_as_started(running.state, watched, chosen)
        else:
            running = Monitor(watched, **chosen)
        running.update_table(table, **_keywords(options, without))
    except InputError as error:
        raise InputError(
            with_flags(str(error).replace('watch="limit"', "--watch limit"))
        ) from error
    running.save(state)
    emit(f"{running}\n")
    if running.alarm:
        raise typer.Exit(GATE_NOT_MET)


def _require_as_started(state: MonitorState, contract: Contract, chosen: dict[str, Any]) -> None:
    positions = [place for place, claim in enumerate(contract.claims) if claim == state.claim]
    started: dict[str, list[Any]] = {
        "claim": positions,
        "watch": [state.watches or "bound"],
        "confidence": [confidence_of(state.delta)],
    }
    for name, value in chosen.items():
        require(
            value in started[name],
            f"--{name} {value} is not what this monitor was started with. Leave it out, or start "
            "another monitor in a new --state file",
        )


def renew(
    contract: Annotated[Path, Argument(help="The contract to renew.")],
    table: Annotated[Path, Argument(help="New held-out rows.")],
    output: OutputFile = None,
    without: _Without = None,
    **options: Any,
) -> None:
    """Make a contract again on new rows, with its settings. Options of certify override them.

    Exits 0 when the contract was written, whatever its verdict: `check` is the gate.
    """
    from bridgecontract import renewal

    keywords = _keywords(options, without)
    require_no_input(output, [table], keywords)
    try:
        renewed = renewal.renew(load(contract), table, **keywords)
    except InputError as error:
        message = str(error).replace("or None to go without", "or name it with --without")
        raise InputError(with_flags(message)) from error
    deliver(renewed, output)


def _keywords(options: dict[str, Any], without: list[str] | None) -> dict[str, Any]:
    """The options that were given, and None for each setting that is dropped."""
    from bridgecontract.api import certify as certify_model

    given = settings_of({name: value for name, value in options.items() if value is not None}, None)
    given = {name: value for name, value in given.items() if value is not None}
    names = {name: name for name in (*KEYWORDS, *inspect.signature(certify_model).parameters)}
    names |= {each.singular: name for name, each in KEYWORDS.items() if each.singular}
    for typed in without or ():
        name = names.get(typed.lstrip("-").replace("-", "_"))
        require(name, f"--without takes the name of an option of certify, got {typed!r}")
        require(name not in given, f"{typed} is both given and dropped. Keep one")
        given[str(name)] = None
    return given


def _taking(command: Callable[..., None], names: Iterable[str]) -> None:
    """Add those options of `certify` to a command."""
    *own, _ = inspect.signature(command).parameters.values()
    shared = inspect.signature(certify).parameters
    command.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [*own, *(shared[name] for name in names)]
    )


_READING = [name for name, each in KEYWORDS.items() if each.panel == "Reading"]
_taking(monitor, [*COLUMNS, *_READING, "comparator_threshold"])
_taking(
    renew,
    (name for name, p in inspect.signature(certify).parameters.items() if p.kind is p.KEYWORD_ONLY),
)
