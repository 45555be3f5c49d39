"""What all commands share: exit statuses and output."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bridgecontract.base.errors import BridgeError
from bridgecontract.base.files import write_atomically
from bridgecontract.reports.text import printable

GATE_NOT_MET = 1
UNUSABLE_INPUT = 2

OutputFile = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write to this file, not to standard output.")
]


def emit(text: str, output: Path | None = None) -> None:
    if output is None:
        sys.stdout.write(text)
    else:
        write_atomically(output, text)


def note(text: str) -> None:
    """Tell the user something on standard error."""
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def complain(error: BridgeError) -> None:
    note(f"error: {error}")
