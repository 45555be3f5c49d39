"""The commands that get a user started: `demo`, `init` and `schema`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from bridgecontract.base.errors import require
from bridgecontract.cli.console import OutputFile, emit
from bridgecontract.release import templates
from bridgecontract.release.storage import to_json


def demo(
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path(
        "bridgecontract-demo"
    ),
) -> None:
    """Train a model on real data, certify its decision, and write the contract."""
    from bridgecontract.demo import run_demo

    emit("\n\n".join(run_demo(out)) + "\n")


def init(
    example: Annotated[
        bool, typer.Option("--example", help="Write a complete five-link contract instead.")
    ] = False,
    output: OutputFile = None,
) -> None:
    """Write a blank contract: one claim and no evidence."""
    require(
        output is None or not output.is_file() or not output.stat().st_size,
        f"{output}: it exists already. Remove it, or choose another name",
    )
    now = datetime.now(UTC).replace(microsecond=0)
    emit(to_json(templates.example(now) if example else templates.blank(now)), output)


def schema(
    name: Annotated[
        str, typer.Argument(help="contract, policy, setup, ledger, manifest or monitor.")
    ] = "contract",
    output: OutputFile = None,
) -> None:
    """Print the JSON Schema of a stored format."""
    from bridgecontract.release.schemas import FORMATS, schema_text

    require(name.lower() in FORMATS, f"there is no schema {name!r}. Choose from {list(FORMATS)}")
    emit(schema_text(name.lower()), output)
