"""The commands that read contracts: `validate` and `check`."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bridgecontract.base.errors import BridgeError, require
from bridgecontract.base.outputs import require_replaceable
from bridgecontract.base.progress import tracked, working
from bridgecontract.cli.console import GATE_NOT_MET, UNUSABLE_INPUT, OutputFile, emit
from bridgecontract.cli.finding import Contracts
from bridgecontract.cli.ledger import Head, open_ledger
from bridgecontract.evaluation.result import Verdict
from bridgecontract.release.gate import Gate
from bridgecontract.reports.formats import Format, format_of, render
from bridgecontract.reports.text import printable

Files = Annotated[list[Path], typer.Argument(help="Contract files, or folders of them.")]


def validate(files: Files) -> None:
    """Say whether files are well-formed contracts. No bound is computed."""
    contracts = Contracts(files)
    for path, _ in contracts:
        emit(f"{printable(str(path))}: valid\n")
    raise typer.Exit(UNUSABLE_INPUT if contracts.unreadable else 0)


def check(
    files: Files,
    required: Annotated[
        Verdict | None,
        typer.Option(
            "--require",
            case_sensitive=False,
            help="The least verdict to pass: certified by default, and never below the policy's. "
            "With it, a contract needs no limit.",
        ),
    ] = None,
    at: Annotated[str | None, typer.Option(help="The time to evaluate at. Now by default.")] = None,
    model: Annotated[
        Path | None,
        typer.Option(help="The model's file or folder. Any but the certified one expires it."),
    ] = None,
    comparator_file: Annotated[
        Path | None, typer.Option(help="The same for the model that it was compared with.")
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
    book = None if ledger is None else open_ledger(ledger, head)
    gate = Gate(policy=policy, ledger=book, require=required)
    contracts = Contracts(files)
    checked_now = partial(
        gate.check, at=at, model_file=model, comparator_file=comparator_file, fired=fired or ()
    )
    with working("Checking"):
        shown = tracked(contracts, "Contracts")
        checks = [replace(checked_now(contract), source=str(path)) for path, contract in shown]
    form = form or _implied_format(output)
    report = render(checks, form, contracts.unreadable)
    if book and record:
        if output is not None:
            require_replaceable(output, report)
        for checked in checks:
            book.record(checked)
    if checks or output or form is not Format.TEXT:
        emit(report, output)
    if contracts.unreadable:
        raise typer.Exit(UNUSABLE_INPUT)
    raise typer.Exit(0 if all(checked.passed for checked in checks) else GATE_NOT_MET)


def _implied_format(output: Path | None) -> Format:
    with suppress(BridgeError):
        return format_of(output or "")
    return Format.TEXT
