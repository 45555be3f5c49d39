"""The `bridgecontract` command. No module here loads NumPy until a command needs it."""

import io
import sys
import traceback
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

from bridgecontract.base.errors import BridgeError, require
from bridgecontract.base.version import WRITTEN_BY
from bridgecontract.cli import after_release, certify, check, diff, lab, ledger, start, to_label
from bridgecontract.cli.console import (
    CRASHED,
    INTERRUPTED,
    UNUSABLE_INPUT,
    complain,
    drop_unwritten_output,
    emit,
    note,
)


class _Commands(TyperGroup):
    """Refuses an option that takes one value and is given two, in any command."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        _require_no_repeats(self, args)
        return super().resolve_command(ctx, args)


def _require_no_repeats(command: Any, arguments: list[str]) -> None:
    parser = command.make_parser(command.context_class(command, resilient_parsing=True))
    _, rest, given = parser.parse_args(list(arguments))
    for option, times in Counter(given).items():
        if isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
            require(times == 1, f"{option.opts[0]} takes one value, but is given {times}. Keep one")
    if isinstance(command, TyperGroup) and rest and rest[0] in command.commands:
        _require_no_repeats(command.commands[rest[0]], rest[1:])


app = typer.Typer(
    cls=_Commands,
    help="What can we prove about the decision this model will make?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(start.demo)
app.command()(start.init)
app.command()(certify.certify)
app.command()(to_label.to_label)
app.command()(check.validate)
app.command()(check.check)
app.command()(diff.diff)
app.command()(after_release.monitor)
app.command()(after_release.renew)
app.add_typer(ledger.app, name="ledger")
app.command()(start.schema)
app.command()(lab.lab)


def _print_version(asked: bool) -> None:
    if asked:
        emit(WRITTEN_BY + "\n")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: 0 passed, 1 gate not met, 2 unusable input, 3 a fault of ours."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(arguments, prog_name="bridgecontract")
    except Exception as error:
        sys.exit(_explained(error))


def _explained(error: Exception) -> int:
    """Say what went wrong, and return a status that cannot be taken for the gate's answer."""
    if _is_interruption(error):
        return INTERRUPTED
    if isinstance(error, BridgeError | OSError):
        complain(error)
        drop_unwritten_output()
        return UNUSABLE_INPUT
    note("".join(traceback.format_exception(error)).rstrip())
    return CRASHED


def _is_interruption(error: BaseException | None) -> bool:
    """DuckDB turns Ctrl-C into an error that only its text tells apart."""
    if error is None:
        return False
    return str(error) == "Query interrupted" or _is_interruption(error.__context__)
