"""The `bridgecontract` command. No module here loads NumPy until a command needs it."""

import io
import sys

import typer

from bridgecontract.base.errors import BridgeError
from bridgecontract.cli import certify, check, diff, lab, ledger, start
from bridgecontract.cli.console import UNUSABLE_INPUT, complain

app = typer.Typer(
    help="What can we prove about the decision this model will make?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(start.demo)
app.command()(start.init)
app.command()(certify.certify)
app.command()(check.validate)
app.command()(check.check)
app.command()(diff.diff)
app.add_typer(ledger.app, name="ledger")
app.command()(start.schema)
app.command()(lab.lab)


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: 0 passed, 1 gate not met, 2 unusable input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(arguments, prog_name="bridgecontract")
    except BridgeError as error:
        complain(error)
        sys.exit(UNUSABLE_INPUT)
