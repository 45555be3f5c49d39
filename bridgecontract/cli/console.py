"""What all commands share: exit statuses and output."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from bridgecontract.base.errors import require
from bridgecontract.base.files import naming_file
from bridgecontract.base.outputs import write_output
from bridgecontract.reports.text import printable

GATE_NOT_MET = 1
UNUSABLE_INPUT = 2
CRASHED = 3
INTERRUPTED = 130

OutputFile = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write to this file, not to standard output.")
]


def emit(text: str, output: Path | None = None) -> None:
    if output is not None:
        write_output(output, text)
        return
    require(sys.stdout, "standard output: cannot write it: it is closed")
    with naming_file("standard output", "write"):
        sys.stdout.write(text)
        sys.stdout.flush()


def drop_unwritten_output() -> None:
    """Python would try a full or broken standard output again on exit, and change the status."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def note(text: str) -> None:
    """Tell the user something on standard error."""
    with suppress(OSError):
        print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def complain(error: Exception) -> None:
    note(f"error: {error}")
