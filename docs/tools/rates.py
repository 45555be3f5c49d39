"""The catalog of convergence results as a Markdown page."""

from collections.abc import Iterator
from typing import Any

from bridgecontract.rates.catalog import CATALOG, FAMILIES, METHODS
from bridgecontract.rates.constants import CONSTANTS
from bridgecontract.rates.entry import Entry, Form, Formula, Property

_INTRODUCTION = """\
# Catalog of convergence results

The {count} results that `bc.rates.bound` knows.
[Bound a training run](../guides/convergence.md) shows how to use them.

A result's value is the best of its forms whose constants are given and whose clauses hold.
Constants in brackets are optional. *Exact* means that some function in the class attains the form.
A source either credits the result's authors, which is no citation, or sketches a proof. Every bound
is tested numerically.

## Notation

| Symbol | Meaning |
|---|---|
| g | the gradient at the current point |
| h | αL |
| r | the larger in size of 1 − αμ and 1 − αL |
| w₀ | c₁(1 − c₂) |
| w | min((1 − c₂²)/2, 2c₁(1 − c₁)), never below w₀ |
| c | 1/(2·Lmax(1 + √(n − 1)·L/Lmax)²) |
"""


def reference_page() -> str:
    return "\n".join(_lines()) + "\n"


def _lines() -> Iterator[str]:
    yield _INTRODUCTION.format(count=len(CATALOG))
    yield "## Constants\n\n| Name | Meaning |\n|---|---|"
    yield from (f"| `{name}` | {constant.meaning} |" for name, constant in CONSTANTS.items())
    yield "\n## Properties\n\n| Name | Meaning |\n|---|---|"
    yield from (f"| `{each}` | {each.statement} |" for each in Property)
    yield "\n## Methods\n\n| Name | Update | Oracle calls count |\n|---|---|---|"
    yield from (f"| `{m.name}` | {m.update} | {m.cost.text} |" for m in METHODS.values())
    for title, entries in FAMILIES.items():
        yield f"\n## {title}"
        for entry in entries:
            yield from _entry(entry)


def _entry(entry: Entry) -> Iterator[str]:
    yield f"\n### `{entry.id}`\n"
    yield f"- Method `{entry.method.name}`; bounds `{entry.quantity}`; {entry.confidence}."
    required = [each.statement for each in entry.assumes] + [each.text for each in entry.clauses]
    if entry.forms and (name := entry.method.tuned_from):
        required.append(f"α, if given, is at most 1/{name}, and 1/α then stands for {name}")
    if required:
        yield f"- Requires: {'; '.join(required)}."
    yield f"- Source: {entry.source}"
    if entry.note:
        yield f"- {entry.note}"
    if entry.forms:
        yield "\n| Form | Bound | Constants | Also requires |\n|---|---|---|---|"
        yield from (_form(entry, form) for form in reversed(entry.forms))


def _form(entry: Entry, form: Form) -> str:
    formulas: tuple[Formula[Any], ...] = (form, *entry.clauses, *form.clauses)
    needed = {name for formula in formulas for name in formula.needs}
    taken = {name for formula in formulas for name in formula.takes}
    names = [f"`{n}`" if n in needed else f"[`{n}`]" for n in CONSTANTS if n in taken]
    extra = [each.statement for each in form.assumes]
    extra += [each.text for each in form.clauses if each not in entry.clauses]
    kind = ("textbook" if form is entry.textbook else "tighter") + ", exact" * form.exact
    return f"| {kind} | {form.text} | {', '.join(names)} | {'; '.join(extra)} |"
