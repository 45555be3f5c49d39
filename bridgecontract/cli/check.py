"""The commands that read contracts: `validate` and `check`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bridgecontract.base.errors import BridgeError, require
from bridgecontract.base.files import naming_file
from bridgecontract.cli.console import GATE_NOT_MET, UNUSABLE_INPUT, OutputFile, complain, emit
from bridgecontract.cli.ledger import Head, open_ledger
from bridgecontract.contract import Contract, load
from bridgecontract.evaluation.result import Verdict
from bridgecontract.release.gate import Gate
from bridgecontract.reports.formats import Format, format_of, render
from bridgecontract.reports.text import printable

Files = Annotated[list[Path], typer.Argument(help="Contract files, or folders of them.")]


def validate(files: Files) -> None:
    """Say whether files are well-formed contracts. No bound is computed."""
    failures: list[BridgeError] = []
    for path, _ in _contracts(_expanded(files), failures):
        emit(f"{printable(str(path))}: valid\n")
    raise typer.Exit(UNUSABLE_INPUT if failures else 0)


def check(
    files: Files,
    required: Annotated[
        Verdict | None,
        typer.Option(
            "--require",
            case_sensitive=False,
            help="The least verdict to pass: certified by default, and never below the policy's.",
        ),
    ] = None,
    at: Annotated[str | None, typer.Option(help="The time to evaluate at. Now by default.")] = None,
    model: Annotated[
        Path | None,
        typer.Option(help="The model file. Any other than the certified one expires it."),
    ] = None,
    fired: Annotated[
        list[str] | None,
        typer.Option(metavar="TRIGGER", help="A trigger that has fired, such as data-changed."),
    ] = None,
    policy: Annotated[
        Path | None, typer.Option(help="A TOML file of what every contract must show.")
    ] = None,
    ledger: Annotated[
        Path | None,
        typer.Option(help="A ledger that must hold each contract, unrevoked and within budget."),
    ] = None,
    head: Head = None,
    record: Annotated[
        bool, typer.Option("--record", help="Also write each outcome to the ledger.")
    ] = False,
    form: Annotated[
        Format | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="By default, text or what the output's name says.",
        ),
    ] = None,
    output: OutputFile = None,
) -> None:
    """Recompute every bound and gate on the verdict: 0 passed, 1 not met, 2 unusable input."""
    require(ledger or (head is None and not record), "--head and --record need --ledger")
    require(not record or at is None, "--record writes the outcome as of now. Leave out --at")
    paths = _expanded(files)
    if output is not None:
        _require_apart(output, [*paths, model, policy, ledger])
    book = None if ledger is None else open_ledger(ledger, head)
    gate = Gate(policy=policy, ledger=book, require=required)
    failures: list[BridgeError] = []
    checks = [
        replace(gate.check(contract, at=at, model_file=model, fired=fired or ()), source=str(path))
        for path, contract in _contracts(paths, failures)
    ]
    if book and record:
        for checked in checks:
            book.record(checked)
    if checks:
        emit(render(checks, form or _implied_format(output)), output)
    if failures:
        raise typer.Exit(UNUSABLE_INPUT)
    raise typer.Exit(0 if all(checked.passed for checked in checks) else GATE_NOT_MET)


def _implied_format(output: Path | None) -> Format:
    with suppress(BridgeError):
        return format_of(output or "")
    return Format.TEXT


def _expanded(paths: Sequence[Path]) -> list[Path]:
    files = []
    for given in paths:
        with naming_file(given, "read"):
            found = sorted(given.rglob("*.[jJ][sS][oO][nN]")) if given.is_dir() else [given]
        require(found, f"{given}: this folder holds no .json file")
        files += found
    return files


def _contracts(
    paths: Sequence[Path], failures: list[BridgeError]
) -> Iterator[tuple[Path, Contract]]:
    """Every readable contract. The others are reported and collected, so that all are named."""
    for path in paths:
        try:
            yield path, load(path)
        except BridgeError as error:
            complain(error)
            failures.append(error)


def _require_apart(output: Path, inputs: Sequence[Path | None]) -> None:
    for path in filter(None, inputs):
        with suppress(OSError):
            require(
                not path.samefile(output),
                f"{output}: the report would replace the input {path}. Choose another name",
            )
