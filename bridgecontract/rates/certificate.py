"""Checking an entry's clauses against a run, and issuing its bound."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from bridgecontract.base.rounding import delta_of, pad_down, pad_up, round_down, round_up
from bridgecontract.rates.catalog import CATALOG, METHODS
from bridgecontract.rates.constants import CONSTANTS, Constants, look_up, read_constants
from bridgecontract.rates.entry import (
    Clause,
    Confidence,
    Entry,
    Form,
    Formula,
    Property,
    Quantity,
)

_PROPERTIES = {str(each): each for each in Property}
_EVERY_PROPERTY = frozenset(Property)
_CHANGES_THE_UPDATE = {
    "schedule": "an arbitrary schedule of steps",
    "beta": "a constant momentum",
    "momentum": "a sequence of momenta",
}


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """A bound with its inputs, or the reasons why none is issued.

    A withdrawn certificate does not say that the run diverges.

    Attributes:
        id: The result's name in the catalog.
        quantity: What it bounds. Distances and gradient norms are squared.
        confidence: "deterministic" bounds the run at hand, and "in-expectation" the mean over runs
            for a `k` fixed in advance. "asymptotic" gives no number.
        constants: Those that were given.
        properties: Those that the caller stated, with what they imply.
        value: The tightest proven form, or None.
        textbook: The usual form, where its own clauses hold.
        formula: The form that gave `value`.
        exact: Whether some function attains it.
        assumed: What the value rests on that the library cannot check.
        reasons: Why there is no value.
    """

    id: str
    quantity: Quantity
    confidence: Confidence
    constants: Constants
    properties: frozenset[Property] = field(repr=False)
    value: float | None = None
    textbook: float | None = None
    formula: str = ""
    exact: bool = False
    assumed: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()

    @property
    def entry(self) -> Entry:
        """The catalog's entry for this result."""
        return CATALOG[self.id]

    def for_one_run(self, *, confidence: float = 0.95) -> float | None:
        """A bound on the run at hand. A mean pays a factor 1/delta, by Markov's inequality.

        Args:
            confidence: The chance that the bound holds.
        """
        delta = delta_of(confidence)
        if self.value is None or self.confidence is Confidence.DETERMINISTIC:
            return self.value
        return None if self.quantity is Quantity.DECREASE else pad_up(self.value / delta)

    def withdrawn(self, reasons: tuple[str, ...]) -> Self:
        """A copy with no value.

        Args:
            reasons: Why.
        """
        return replace(
            self, value=None, textbook=None, formula="", exact=False, assumed=(), reasons=reasons
        )

    def times(self, factor: float, shown: str) -> Self:
        """The upper bound multiplied by a positive factor.

        Args:
            factor: The factor.
            shown: How to write it in the formula.
        """
        value, textbook = (each and pad_up(each * factor) for each in (self.value, self.textbook))
        formula = f"{shown} × {self.formula}"
        return replace(self, value=value, textbook=textbook, formula=formula, exact=False)

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.id}: no certificate: {'; '.join(self.reasons)}"
        if self.quantity is Quantity.DECREASE:
            return f"{self.id}: decrease ≥ {round_down(self.value):g} ({self.confidence})"
        return f"{self.id}: {self.quantity} ≤ {round_up(self.value):g} ({self.confidence})"


def bound(id: str, *, properties: Iterable[str] | None = None, **constants: Any) -> Certificate:
    """The tightest proven form of one result, as in `bound("gd-convex", k=10, L=1, alpha=1, R=1)`.

    A failed clause or a missing constant gives no value, with the reasons. An unknown name, NaN, or
    a constant outside 10⁻⁵⁰ to 10⁵⁰ in size (zero aside, where it has a meaning) raises
    `InputError`.

    Args:
        id: The result, such as "gd-convex".
        properties: What is known about the objective. By default, whatever the result needs is
            assumed.
        constants: The update and the problem, such as `k`, `alpha` and `L`, as the catalog names
            them.

    Claim: after k updates of the entry's method, its quantity is at most `value` (a decrease: at
        least `value`), in the entry's confidence form. Distances and gradient norms are squared.
    Source: the entry's `source`.
    Checked: the entry's clauses, and its properties against `properties` if those are given.
    Assumed: the result's `assumed`; that the entry's update is the one that ran; exact arithmetic.
    """
    stated = _EVERY_PROPERTY if properties is None else _read_properties(properties)
    return _issue(look_up(CATALOG, id, "result"), read_constants(constants), stated)


def applicable(
    method: str, *, properties: Iterable[str] = (), **constants: Any
) -> tuple[Certificate, ...]:
    """Every result on a method: first those that apply, then the rest with what blocks each.

    Unlike `bound`, this assumes no property of the function that is not stated.

    Args:
        method: The update, such as "gd".
        properties: What is known about the objective, such as "convex".
        constants: The update and the problem, such as `k`, `alpha` and `L`, as the catalog names
            them.
    """
    rule = look_up(METHODS, method, "method")
    known, stated = read_constants(constants), _read_properties(properties)
    results = [_issue(entry, known, stated) for entry in CATALOG.values() if entry.method is rule]
    return tuple(sorted(results, key=lambda result: result.value is None))


def by_step(
    certificate: Certificate, forms: Iterable[Form] | None = None
) -> Callable[[int], float]:
    """A rate's `value` as a function of k, which is infinite where none would be issued.

    Whatever does not depend on k is checked once, so following a long run costs little.
    """
    entry, constants, stated = certificate.entry, certificate.constants, certificate.properties
    tuned, mistuned = _as_tuned(entry, constants)
    usable = []
    for form in entry.forms if forms is None else forms:
        clauses = entry.clauses + form.clauses
        fixed = [each for each in clauses if "k" not in each.takes or each.missing(constants)]
        if not (mistuned or obstacles(form, fixed, constants, _unstated(entry, form, stated))):
            on_k = [each.in_k(constants) for each in clauses if each not in fixed]
            usable.append((form.in_k(tuned), on_k))

    def value(k: int) -> float:
        least = math.inf
        for formula, conditions in usable:
            if not conditions or all(holds(k=k) for holds in conditions):
                least = min(least, pad_up(formula(k=k)))
        return least

    return value


def obstacles(
    form: Form, clauses: Iterable[Clause], constants: Constants, unstated: Iterable[Property]
) -> tuple[str, ...]:
    """Everything that keeps a form from being issued."""
    reasons = [f"not stated: {each.statement}" for each in unstated]
    missing = form.missing(constants)
    for clause in clauses:
        if lacking := clause.missing(constants):
            missing += lacking
        elif not clause(constants):
            reasons.append(f"the clause {clause.text} fails at {_shown(clause, constants)}")
    reasons += [f"needs {name}: {CONSTANTS[name].meaning}" for name in missing]
    return tuple(dict.fromkeys(reasons))


def assumptions(formulas: Iterable[Formula[Any]], constants: Constants) -> Iterator[str]:
    """What the caller asserted by giving the constants that these formulas use."""
    for name in dict.fromkeys(name for formula in formulas for name in formula.takes):
        if name in constants and CONSTANTS[name].assumed:
            yield CONSTANTS[name].meaning


def _issue(entry: Entry, constants: Constants, stated: frozenset[Property]) -> Certificate:
    issued = partial(
        Certificate,
        id=entry.id,
        quantity=entry.quantity,
        confidence=entry.confidence,
        constants=constants,
        properties=stated,
    )
    if entry.confidence is Confidence.ASYMPTOTIC:
        return issued(reasons=(f"an asymptotic statement gives no number. {entry.note}",))
    tuned, mistuned = _as_tuned(entry, constants)
    blocked = [
        mistuned
        + obstacles(form, entry.clauses + form.clauses, constants, _unstated(entry, form, stated))
        for form in entry.forms
    ]
    from_below = entry.quantity is Quantity.DECREASE
    pad = pad_down if from_below else pad_up
    proven = [
        (pad(form(tuned)), form) for form, why in zip(entry.forms, blocked, strict=True) if not why
    ]
    if not proven:
        lacking = [len(form.missing(constants)) for form in entry.forms]
        _, _, nearest = min(zip(lacking, map(len, blocked), blocked, strict=True))
        return issued(reasons=nearest)
    value, best = (max if from_below else min)(proven, key=lambda pair: pair[0])
    return issued(
        value=value,
        textbook=next((value for value, form in proven if form is entry.textbook), None),
        formula=best.text,
        exact=best.exact and "beta" not in constants and tuned == constants,
        assumed=(
            *(each.statement for each in entry.assumes + best.assumes),
            *assumptions((best, *entry.clauses, *best.clauses), constants),
        ),
    )


def _unstated(entry: Entry, form: Form, stated: frozenset[Property]) -> list[Property]:
    return [each for each in entry.assumes + form.assumes if each not in stated]


def _as_tuned(entry: Entry, constants: Constants) -> tuple[Constants, tuple[str, ...]]:
    """The constants that the applied step stands for, and the reason if it stands for none."""
    name = entry.method.tuned_from
    for setting, change in _CHANGES_THE_UPDATE.items():
        if constants.get(setting) and setting not in entry.takes:
            return constants, (f"it does not cover {change}",)
    if name is None or name not in constants or "alpha" not in constants:
        return constants, ()
    alpha, curvature = constants["alpha"], constants[name]
    if not 0 < alpha * curvature <= 1:
        return constants, (f"the clause 0 < α·{name} ≤ 1 fails at {alpha=}, {name}={curvature}",)
    return {**constants, name: max(curvature, 1 / alpha)}, ()


def _shown(clause: Clause, constants: Constants) -> str:
    """The constants of a failed clause: to four digits, unless it would hold at those."""
    full = {name: constants[name] for name in clause.takes if name in constants}
    short = {
        name: float(f"{value:.4g}") if isinstance(value, float) else value
        for name, value in full.items()
    }
    shown = full if clause(short) else short
    return ", ".join(f"{name}={value!r:.40}" for name, value in shown.items())


def _read_properties(names: Iterable[str]) -> frozenset[Property]:
    names = [names] if isinstance(names, str) else names
    return frozenset(
        each for name in names for each in look_up(_PROPERTIES, name, "property").implied
    )
