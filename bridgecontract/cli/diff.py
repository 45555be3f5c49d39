"""`bridgecontract diff`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bridgecontract.cli.console import emit
from bridgecontract.contract import load


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def diff(
    old: Annotated[Path, Argument(help="The earlier contract.")],
    new: Annotated[Path, Argument(help="The later contract.")],
    at: Annotated[
        str | None, Option(help="The time to evaluate both at. By default, each when issued.")
    ] = None,
    form: Annotated[
        Format, Option("--format", case_sensitive=False, help="How to print it.")
    ] = Format.TEXT,
) -> None:
    """Explain what changed between two contracts, and which term moved each bound."""
    difference = load(old).diff(load(new), at=at)
    text = json.dumps(difference.to_data(), indent=2) if form is Format.JSON else str(difference)
    emit(text + "\n")
