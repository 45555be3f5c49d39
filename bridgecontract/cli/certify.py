"""`bridgecontract certify`."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bridgecontract.base.errors import InputError, require
from bridgecontract.cli.console import OutputFile, emit, note

if TYPE_CHECKING:
    from bridgecontract.records.setup import Setup

Text = str | None
Texts = list[str] | None
Number = float | None
COLUMNS, DECISION, CLAIMS, ROWS, RELEASE = "Columns", "Decision", "Claims", "Rows", "Release"


def _option(panel: str, metavar: str, text: str, *spellings: str) -> Any:
    return typer.Option(*spellings, metavar=metavar, help=text, rich_help_panel=panel)


def _column(text: str, *spellings: str) -> Any:
    return _option(COLUMNS, "COL", text, *spellings)


def certify(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV, JSON Lines or Parquet file.")],
    output: OutputFile = None,
    setup: Annotated[
        Path | None, typer.Option(help="A TOML file of these settings. Options override it.")
    ] = None,
    label: Annotated[Text, _column("The true class, or the true value.")] = None,
    score: Annotated[
        Texts, _column("The model's output. Repeat it for one column a class.")
    ] = None,
    loss: Annotated[Text, _column("A loss of your own, in place of label and score.")] = None,
    comparator: Annotated[Texts, _column("A second model's output, or its loss.")] = None,
    group: Annotated[Text, _column("The subgroup.", "--group", "--groups")] = None,
    cluster: Annotated[Text, _column("The independent unit.", "--cluster", "--clusters")] = None,
    count: Annotated[
        Text, _column("The rows that a row stands for.", "--count", "--counts")
    ] = None,
    id: Annotated[Text, _column("The row's id.", "--id", "--ids")] = None,
    threshold: Annotated[
        Number, _option(DECISION, "T", "Flag scores of at least T, or 0.5.")
    ] = None,
    positive: Annotated[Text, _option(DECISION, "LABEL", "The label that is flagged.")] = None,
    classes: Annotated[
        Texts, _option(DECISION, "LABEL", "Repeat it for each class.", "--class", "--classes")
    ] = None,
    false_positive_cost: Annotated[
        Number, _option(DECISION, "C", "Of flagging a negative.")
    ] = None,
    false_negative_cost: Annotated[Number, _option(DECISION, "C", "Of missing a positive.")] = None,
    target: Annotated[
        Text, _option(DECISION, "LOSS", "Such as brier, queue:0.02 or absolute-error:low=0,high=9.")
    ] = None,
    comparator_name: Annotated[Text, _option(DECISION, "NAME", "incumbent by default.")] = None,
    comparator_threshold: Annotated[Number, _option(DECISION, "T", "If it has its own.")] = None,
    limit: Annotated[Number, _option(CLAIMS, "X", "On the headline, and on each group.")] = None,
    claims: Annotated[
        Texts, _option(CLAIMS, "CLAIM", "Such as 'recall>=0.8'. Repeat it.", "--claim", "--claims")
    ] = None,
    shift: Annotated[
        Text, _option(CLAIMS, "KIND", "Such as none, total-variation:0.05 or label-shift:0.1..0.3.")
    ] = None,
    confidence: Annotated[Number, _option(CLAIMS, "P", "0.95 by default.")] = None,
    testing: Annotated[Text, _option(CLAIMS, "HOW", "together, or all-must-pass.")] = None,
    method: Annotated[Text, _option(CLAIMS, "BOUND", "gaffke, or kl.")] = None,
    group_names: Annotated[
        Texts,
        _option(ROWS, "NAME", "A group to cover. Repeat it.", "--group-name", "--group-names"),
    ] = None,
    weight_by: Annotated[Text, _option(ROWS, "UNIT", "cluster, or row.")] = None,
    max_cluster_rows: Annotated[int | None, _option(ROWS, "N", "For weighting by row.")] = None,
    train_ids: Annotated[Text, _option(ROWS, "FILE", "A table of the training rows' ids.")] = None,
    holdout_name: Annotated[Text, _option(ROWS, "NAME", "A ledger counts its uses by it.")] = None,
    holdout_from: Annotated[Text, _option(ROWS, "WHERE", "reference, or deployment.")] = None,
    name: Annotated[Text, _option(RELEASE, "TEXT", "The model's name.")] = None,
    version: Annotated[Text, _option(RELEASE, "TEXT", "The model's version.")] = None,
    model_file: Annotated[
        Text, _option(RELEASE, "FILE", "The file that will ship.", "--model", "--model-file")
    ] = None,
    reference: Annotated[Text, _option(RELEASE, "TEXT", "The population of the rows.")] = None,
    deployment: Annotated[Text, _option(RELEASE, "TEXT", "The population to be served.")] = None,
    owner: Annotated[Text, _option(RELEASE, "TEAM", "Who answers for the evidence.")] = None,
    valid_for: Annotated[Number, _option(RELEASE, "DAYS", "A year by default.")] = None,
    issued: Annotated[Text, _option(RELEASE, "TIME", "Now by default.")] = None,
) -> None:
    """Make a contract from a file of held-out predictions, and print what it proves.

    Exits 0 when the contract was written, whatever its verdict: `check` is the gate.
    """
    given = {key: value for key, value in locals().items() if value is not None}
    settings = _settings(given, setup)
    inputs = [Path(f) for f in (table, setup, settings.model_file, settings.train_ids) if f]
    if output is not None and os.access(output, os.F_OK):
        require(
            not any(map(output.samefile, filter(os.path.exists, inputs))),
            f"{output}: this is one of the inputs. Choose another name for the contract",
        )
    from bridgecontract.api import certify_table

    try:
        contract = certify_table(table, **settings.keywords())
    except InputError as error:
        raise InputError(_with_flags(str(error), settings)) from error
    result = contract.evaluate()
    if output is None:
        emit(contract.to_json())
        note(str(result))
    else:
        contract.save(output)
        emit(f"{result}\n")


def _settings(given: dict[str, Any], path: Path | None) -> "Setup":
    """The set-up file's settings, with those of the command line in their place."""
    from bridgecontract.records.setup import Columns, Setup
    from bridgecontract.release.policy.reading import read_toml

    stored = Setup()
    if path is not None:
        stored = read_toml(Setup, path)
        files = {"model_file": stored.model_file, "train_ids": stored.train_ids}
        stored = stored.replace(**{key: str(path.parent / f) for key, f in files.items() if f})
    costs = {key.removesuffix("_cost"): given[key] for key in given if key.endswith("_cost")}
    if costs:
        require(
            len(costs) == 2 and "target" not in given,
            "--false-positive-cost and --false-negative-cost go together, in place of --target",
        )
        given["target"] = {"kind": "costs", **costs}
    columns = dict(stored.columns) | {
        key: given[key] for key in given.keys() & Columns.model_fields
    }
    changes = {key: given[key] for key in given.keys() & Setup.model_fields}
    return Setup.from_data(dict(stored) | changes | {"columns": columns}, source="options")


def _with_flags(message: str, settings: "Setup") -> str:
    """Advice that names a keyword, as "name it with positive=", names the option instead."""

    def flag(match: re.Match[str]) -> str:
        return "--" + match[1].replace("_", "-") + " " * bool(match[2])

    return re.sub(rf"(?<!\S)({'|'.join(settings.keywords())})=(?=([^\s.,])?)", flag, message)
