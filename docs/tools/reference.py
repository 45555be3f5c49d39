"""The reference pages that are written from the code, so that they cannot drift from it."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import typer

import bridgecontract as bc
from bridgecontract.base.record import FIELDS_HEADING, Record
from bridgecontract.cli import app
from bridgecontract.cli.certify import KEYWORDS
from bridgecontract.metrics.catalog import METRICS
from bridgecontract.metrics.confusion import Rate
from bridgecontract.metrics.metric import Metric
from bridgecontract.records import spans
from bridgecontract.records.evidence.base import Evidence
from bridgecontract.records.signatures import Panel
from docs.tools import ROOT
from docs.tools.api import sections
from docs.tools.combinations import SETTINGS, TOGETHER, combinations
from docs.tools.rates import reference_page

FOLDER = ROOT / "docs" / "reference"
NOTICE = "<!-- Generated from the code by `python -m docs.tools`. Do not edit. -->\n"
_CELLS = (("TN", "FP"), ("FN", "TP"))


def generated_pages() -> dict[Path, str]:
    pages = {"api": _api, "keywords": _keywords, "commands": _commands, "metrics": _metrics}
    pages |= {"fields": _fields, "rules": _rules, "combinations": _combinations}
    pages |= {"rates": lambda: [reference_page().rstrip()]}
    return {FOLDER / f"{name}.md": page(parts()) for name, parts in pages.items()}


def page(parts: Iterable[str]) -> str:
    return NOTICE + "\n" + "\n\n".join(parts) + "\n"


def rules_by_place() -> dict[str, list[type[Evidence]]]:
    """The kinds of evidence that each place takes, with those that fit any span apart."""
    anywhere = [bc.Unknown, bc.Stated]
    places = ("Measurement", "Shift", "Optimization", "Estimation", "Calibration", "Approximation")
    unions = {place: get_args(getattr(spans, f"{place}Evidence")) for place in places}
    own = {place: [kind for kind in unions[place] if kind not in anywhere] for place in places}
    return own | {"Any span": anywhere}


def rule_name(kind: type[Evidence]) -> str:
    return str(kind.model_fields["rule"].default)


def _api() -> Iterator[str]:
    yield "# Python API"
    yield (
        "Write `import bridgecontract as bc`. Each name here leads to its source, where the "
        "docstring gives its parameters. `help()` and the built site show the same text."
    )
    for title, names in sections().items():
        yield f"## {title}"
        for name, value in names.items():
            source = Path(inspect.getfile(inspect.unwrap(value))).relative_to(ROOT).as_posix()
            yield f"### `{name}`"
            yield f"{_summary(value)} [Source](../../{source})"


def _keywords() -> Iterator[str]:
    yield "# Keywords and options of certify"
    yield (
        "Each setting has one meaning in Python, in `bridgecontract certify` and in a "
        "[set-up file](../guides/prediction-files.md#keep-the-settings-in-a-file). "
        "`certify_table` takes them all, and `help()` lists those that another call takes. "
        "An option marked … can be repeated."
    )
    for panel in get_args(Panel):
        yield f"## {panel}"
        yield _table(
            ("Keyword", "Option", "Meaning"),
            (
                (
                    f"`{name}`",
                    f"`--{(each.singular or name).replace('_', '-')} {each.metavar}`"
                    + " …" * (each.typed == list[str]),
                    each.help + (f" Needs `{each.needs}`." if each.needs else ""),
                )
                for name, each in KEYWORDS.items()
                if each.panel == panel
            ),
        )


def _commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "This is what `bridgecontract COMMAND --help` prints. "
        "[The command line](../guides/command-line.md) has what all commands share."
    )
    yield from _subcommands(typer.main.get_command(app), "")


def _subcommands(group: Any, prefix: str) -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _subcommands(command, f"{prefix}{name} ")
            continue
        yield f"## `{prefix}{name}`"
        yield inspect.cleandoc(command.help)
        own = [each for each in command.params if not _is_keyword(each)]
        context = command.context_class(command)
        yield _table(("Argument or option", "Meaning"), (_option(each, context) for each in own))
        if len(own) < len(command.params):
            yield "It also takes [options of certify](keywords.md)."


def _option(option: Any, context: Any) -> tuple[str, str]:
    """Its row, without the type names and brackets that differ between versions of Typer."""
    usage, _ = option.get_help_record(context)
    choices = "".join(re.findall(r"[\w-]+\|[\w|-]+", usage))
    names = ", ".join(sorted(option.opts, key=len))
    is_flag = isinstance(option.default, bool)
    if not names.startswith("-"):
        names = option.metavar or names.upper()
    elif not is_flag:
        names += f" {option.metavar or choices or 'VALUE'}"
    has_default = option.default is not None and not is_flag
    notes = ["Required."] * option.required + [f"By default, `{option.default}`."] * has_default
    return f"`{names}`", " ".join([*option.help.split(), *notes])


def _is_keyword(option: Any) -> bool:
    return option.name in KEYWORDS and option.rich_help_panel in get_args(Panel)


def _metrics() -> Iterator[str]:
    yield "# Metrics, targets and shifts"
    yield "## Metrics"
    yield (
        "A [claim](../guides/claims.md) names one of these. TP, FP, FN and TN are the rows that "
        "are rightly flagged, wrongly flagged, missed and rightly left alone."
    )
    yield _table(
        ("Metric", "Is", "Better", "Needs"),
        (
            (
                f"`{name}`",
                _meaning(metric),
                "higher" if metric.higher_is_better else "lower",
                ", ".join(f"`{key}=`" for key in metric.needs),
            )
            for name, metric in METRICS.items()
        ),
    )
    for title, keyword in (("Targets", "target"), ("Shifts", "shift")):
        yield f"## {title}"
        yield f"Give one of these as `{keyword}=`."
        kinds = sections()[title].items()
        yield _table(
            ("Class", "Is", "Takes"),
            ((f"`{name}`", _described(kind), _field_names(kind)) for name, kind in kinds),
        )


def _meaning(metric: Metric) -> str:
    if type(metric) is not Rate:
        return _summary(type(metric))
    cells = [(_CELLS[y][a], metric.table[y][a]) for y in (1, 0) for a in (1, 0)]
    above = " + ".join(cell for cell, value in cells if value)
    below = " + ".join(cell for cell, value in cells if value is not None)
    terms = (above, "all rows" if below.count("+") == 3 else below)
    return " / ".join(f"({term})" if "+" in term else term for term in terms)


def _combinations() -> Iterator[str]:
    yield "# What works with what"
    yield (
        "Every metric is Certified on independent rows with `NoShift`. Each cell here was found by "
        "adding one setting. *Reference* means that the claim stays Reference-bounded, and *no* "
        "that it is Open or refused. The result says why. `score` behaves as `risk` does, "
        "except that it has no label shift, and `top-k` as `accuracy`."
    )
    for title, compared in (("A metric alone", False), ("Minus a comparator's", True)):
        yield f"## {title}"
        yield _table(("Metrics", *SETTINGS), combinations(compared=compared))
    yield "## Several settings at once"
    yield "\n".join(f"- {each}" for each in TOGETHER)


def _fields() -> Iterator[str]:
    yield "# Fields of contracts and policies"
    yield (
        "The keys of a [contract](contract-format.md) and of a [policy](../guides/policy.md). "
        "The [rules](rules.md) list the keys of each kind of evidence."
    )
    contract = (bc.Contract, bc.Subject, bc.Decision, bc.Claim, bc.Measurement, bc.Unit, bc.Scope)
    parts = (bc.Assumption, bc.Confidence, bc.Expiry, bc.Stratum, bc.Policy, bc.AssumptionRules)
    for kind in (*contract, *parts):
        yield f"## {kind.__name__}"
        yield _own_text(kind)
        yield _field_table(kind)


def _rules() -> Iterator[str]:
    yield "# Rules"
    yield (
        "Each piece of evidence names a rule and stores that rule's inputs. The span's owner "
        "answers for what the rule assumes, and some inputs add assumptions of their own. "
        "[What stands behind the bounds](../concepts/theorems.md) names the theorems."
    )
    for place, kinds in rules_by_place().items():
        yield f"## {place}"
        for kind in kinds:
            yield f"### `{rule_name(kind)}`"
            yield _own_text(kind)
            clauses = [f"- Checked: {each}" for each in kind.checks]
            clauses += [f"- Assumed: {each}" for each in kind.assumes]
            yield from filter(None, ["\n".join(clauses), _field_table(kind)])


def _documented_fields(kind: type[Record]) -> dict[str, Any]:
    fields = kind.model_fields.items()
    return {f.alias or name: f for name, f in fields if f.description and name != "result"}


def _field_names(kind: type[Record]) -> str:
    return ", ".join(f"`{name}`" for name in _documented_fields(kind))


def _field_table(kind: type[Record]) -> str:
    def default(field: Any) -> str:
        is_plain = isinstance(field.default, str | int | float)
        return "required" if field.is_required() else f"`{field.default}`" * is_plain

    rows = [(f"`{key}`", f.description, default(f)) for key, f in _documented_fields(kind).items()]
    return _table(("Key", "Meaning", "Default"), rows) if rows else ""


def _own_text(value: Any) -> str:
    return (inspect.getdoc(value) or "").partition(FIELDS_HEADING)[0]


def _described(value: Any) -> str:
    return " ".join(_own_text(value).split())


def _summary(value: Any) -> str:
    return " ".join(_own_text(value).partition("\n\n")[0].split())


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])
