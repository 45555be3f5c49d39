"""`bridgecontract certify`."""

import inspect
import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from bridgecontract.base.errors import InputError, require
from bridgecontract.cli.console import OutputFile, emit, note
from bridgecontract.contract import Contract
from bridgecontract.records.keywords import TableOptions
from bridgecontract.records.signatures import Keyword, keywords_of

Table = Annotated[Path, typer.Argument(help="A table of predictions, or a folder of them.")]
SetupFile = Annotated[
    Path | None, typer.Option(help="A TOML file of these settings. Options override it.")
]
KEYWORDS = keywords_of(TableOptions)
_COSTS = {
    "false_positive_cost": Keyword("Decision", "C", "Of flagging a negative.", typed=float),
    "false_negative_cost": Keyword("Decision", "C", "Of missing a positive.", typed=float),
    "max_amount": Keyword("Decision", "X", "The most that any row's amount can be.", typed=float),
}
_EXAMPLES = {
    "target": "brier, queue:0.02, score:low=1,high=5 or absolute-error:low=0,high=9",
    "claims": "'recall>=0.8' or 'not-flagged:ratio_across=age>=0.8'",
    "shift": "none, total-variation:0.05 or label-shift:0.1..0.3",
    "words": "positive=default,flagged=declined",
}


def certify(
    table: Table,
    output: OutputFile = None,
    setup: SetupFile = None,
    **options: Any,
) -> None:
    """Make a contract from a file of held-out predictions, and print what it proves.

    Exits 0 when the contract was written, whatever its verdict: `check` is the gate.
    """
    from bridgecontract.api import certify_table

    keywords = settings_of(
        {key: value for key, value in options.items() if value is not None}, setup
    )
    require_no_input(output, [table, setup], keywords)
    try:
        contract = certify_table(table, **keywords)
    except InputError as error:
        raise InputError(with_flags(str(error))) from error
    deliver(contract, output)


def require_no_input(
    output: Path | None, inputs: list[Path | None], keywords: dict[str, Any]
) -> None:
    """Refuse to write a contract over a file that it is made from."""
    files = [keywords.get(name) for name, each in KEYWORDS.items() if each.is_path]
    if output is not None and os.access(output, os.F_OK):
        present = filter(os.path.exists, filter(None, [*inputs, *files]))
        require(
            not any(map(output.samefile, present)),
            f"{output}: this is one of the inputs. Choose another name for the contract",
        )


def deliver(contract: Contract, output: Path | None) -> None:
    """Write a new contract, and print what it proves."""
    result = contract.evaluate()
    if output is None:
        emit(contract.to_json())
        note(str(result))
    else:
        contract.save(output)
        emit(f"{result}\n")


def settings_of(given: dict[str, Any], path: Path | None) -> dict[str, Any]:
    """The set-up file's keywords, with those of the command line in their place."""
    from bridgecontract.records.setup import Setup
    from bridgecontract.release.policy.reading import read_toml

    stored = {}
    if path is not None:
        stored = read_toml(Setup, path).keywords()
        stored |= {k: str(path.parent / f) for k, f in stored.items() if f and KEYWORDS[k].is_path}
    if costs := {key.removesuffix("_cost"): given.pop(key) for key in _COSTS if key in given}:
        require(
            {"false_positive", "false_negative"} <= costs.keys() and "target" not in given,
            "--false-positive-cost and --false-negative-cost go together, in place of --target. "
            "--max-amount goes with them",
        )
        given["target"] = {"kind": "costs", **costs}
    return Setup.of_keywords(stored | given, source="options").keywords()


def with_flags(message: str) -> str:
    """Advice that names a keyword, as "name it with positive=", names the option instead."""

    def flag(match: re.Match[str]) -> str:
        return _flag(match[1]) + " " * bool(match[2])

    return re.sub(rf"(?<!\S)({'|'.join(KEYWORDS)})=(?=([^\s.,])?)", flag, message)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _parameter(name: str, keyword: Keyword) -> inspect.Parameter:
    text = keyword.help + (f" Such as {_EXAMPLES[name]}." if name in _EXAMPLES else "")
    option = typer.Option(
        *map(_flag, filter(None, [keyword.singular, name])),
        metavar=keyword.metavar,
        help=text + " Repeat it for more." * (keyword.typed == list[str]),
        rich_help_panel=keyword.panel,
    )
    kind = Annotated[keyword.typed | None, option]  # type: ignore[name-defined]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)


certify.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        *list(inspect.signature(certify).parameters.values())[:-1],
        *(_parameter(*each) for each in (KEYWORDS | _COSTS).items()),
    ]
)
