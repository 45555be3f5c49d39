"""Two evaluations, side by side."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from bridgecontract.evaluation.result import ClaimResult, Evaluation
from bridgecontract.records.claims import Claim
from bridgecontract.release.diff.fields import FieldChange, field_changes
from bridgecontract.release.diff.text import render_difference
from bridgecontract.reports.data import plain


@dataclass(frozen=True)
class TermChange:
    """One term's part of a bound. It is 0 on a side whose route does not have the term."""

    name: str
    old: float
    new: float

    @property
    def change(self) -> float:
        return self.new - self.old


@dataclass(frozen=True)
class ClaimChange:
    """One statement in both contracts, whatever its limit. None stands for absent."""

    claim: Claim
    old: ClaimResult | None
    new: ClaimResult | None
    terms: tuple[TermChange, ...]
    """The largest move first. The moves add up to that of the bound. Empty if a side has none."""


@dataclass(frozen=True)
class Difference:
    """What changed from one contract to another."""

    old: Evaluation
    new: Evaluation
    claims: tuple[ClaimChange, ...]
    """Those added or removed, or with another limit, verdict or bound."""
    fields: tuple[FieldChange, ...]

    def __str__(self) -> str:
        return render_difference(self)

    __repr__ = __str__

    def to_data(self) -> dict[str, Any]:
        """What `diff --format json` prints."""
        outcome = ("at", "verdict", "passed", "bound", "confidence")
        return {
            "old": {name: plain(getattr(self.old, name)) for name in outcome},
            "new": {name: plain(getattr(self.new, name)) for name in outcome},
            "claims": plain(self.claims),
            "fields": plain(self.fields),
        }


def difference_of(old: Evaluation, new: Evaluation) -> Difference:
    before, after = _by_statement(old), _by_statement(new)
    claims = []
    for statement, result in (before | after).items():
        was, now = before.get(statement), after.get(statement)
        if was is None or now is None or _outcome(was) != _outcome(now):
            claims.append(ClaimChange(result.claim, was, now, _term_changes(was, now)))
    fields = list(field_changes(old.contract, new.contract))
    if next(iter(before)) != next(iter(after)):
        headlines = (plain(each.claims[0].claim) for each in (old, new))
        fields.insert(0, FieldChange("headline", *headlines))
    return Difference(old, new, tuple(claims), tuple(fields))


def _by_statement(evaluation: Evaluation) -> dict[tuple[object, ...], ClaimResult]:
    results: dict[tuple[object, ...], ClaimResult] = {}
    seen: Counter[object] = Counter()
    for result in evaluation.claims:
        statement = result.claim.statement
        seen[statement] += 1
        results[statement, seen[statement]] = result
    return results


def _outcome(result: ClaimResult) -> tuple[object, ...]:
    return result.claim.limit, result.verdict, result.bound, result.route


def _term_changes(old: ClaimResult | None, new: ClaimResult | None) -> tuple[TermChange, ...]:
    if old is None or new is None or old.bound is None or new.bound is None:
        return ()
    amounts: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for side, result in enumerate((old, new)):
        for term in result.terms:
            amounts[term.name][side] += term.amount
    changes = (TermChange(name, *sides) for name, sides in amounts.items())
    return tuple(sorted(changes, key=lambda term: -abs(term.change)))
