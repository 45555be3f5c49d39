"""Which held-out sets may hold the same rows. Two do, unless they are shown to differ.

Rows that share a name or a digest are one set. That relation is transitive, and "may share rows" is
not: rows with no name may be those of any quarter, which does not make two quarters one.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from bridgecontract.base.record import fold
from bridgecontract.records.ledger import Budgeted
from bridgecontract.release.ledger.lines import RowsGist, TrialGist

OVERLAP_SCORE = 4.5
"""In standard deviations. Sets with no id in common reach it about 3 times in a million."""
MISSED_OVERLAP_SCORE = 3.5
"""A set that lies within another falls this far short of its expected score 2 times in 10,000."""

_folded = lru_cache(maxsize=256)(fold)


class Sketch(NamedTuple):
    """A stored sketch of ids."""

    ids: int
    length: int
    bits: int

    def overlaps(self, other: "Sketch") -> bool | None:
        """True if the sets share ids, False if neither lies within the other, None if unsure."""
        length = min(self.length, other.length)
        ours, theirs = (each.bits >> (each.length - length) for each in (self, other))
        score = (length - 2 * (ours ^ theirs).bit_count()) / math.sqrt(length)
        if score >= OVERLAP_SCORE:
            return True
        # The votes of nested sets have this correlation r, and their signs have (2/π) asin(r).
        nested = math.sqrt(min(self.ids, other.ids) / max(self.ids, other.ids))
        expected = math.sqrt(length) * 2 / math.pi * math.asin(nested)
        return False if score <= expected - MISSED_OVERLAP_SCORE else None


class Marks(NamedTuple):
    """What can show that a set differs from another."""

    named: bool
    labels: frozenset[str]
    sketches: frozenset[Sketch]

    def may_share_rows(self, other: "Marks") -> bool:
        found = {ours.overlaps(theirs) for ours in self.sketches for theirs in other.sketches}
        if True in found or found == {False}:
            return True in found
        return not (self.named and other.named and self.labels.isdisjoint(other.labels))


@dataclass(eq=False, slots=True)
class HeldOutSet:
    """All the rows that ever shared a name or a digest."""

    name: str
    first_use: float = math.inf
    uses: list[int] = field(default_factory=list)
    """The numbers of the entries that used it."""
    aliases: list[str] = field(default_factory=list)
    is_named: bool = False
    has_ids: bool = False
    labels: frozenset[str] = frozenset()
    sketches: frozenset[Sketch] = frozenset()
    is_compared: bool = False
    """False while its only uses have no `version`, and so nothing to compare but their digests."""
    budget: Budgeted | None = None
    fresh_from: int = 0
    """The entry that declared its rows to be in none of the sets before."""

    @property
    def is_anonymous(self) -> bool:
        return not (self.is_named or self.has_ids)

    @property
    def marks(self) -> Marks:
        return Marks(self.is_named, self.labels if self.is_named else frozenset(), self.sketches)

    def note(self, number: int, rows: RowsGist, is_compared: bool) -> None:
        self.uses.append(number)
        self.is_compared |= is_compared
        if not self.is_named and (name := rows.get("name")):
            self.name, self.is_named = name, True
        if rows.get("ids_digest"):
            self.has_ids = True
        if (labels := rows.get("labels_digest")) and labels not in self.labels:
            self.labels |= {labels}
        if sketch := rows.get("id_sketch"):
            bits = sketch["bits"]
            self.sketches |= {Sketch(sketch["ids"], 4 * len(bits), int(bits, 16))}

    def absorb(self, other: "HeldOutSet") -> None:
        if other.is_named and not self.is_named:
            self.name, self.is_named = other.name, True
        self.first_use = min(self.first_use, other.first_use)
        self.uses += other.uses
        self.aliases += other.aliases
        self.has_ids |= other.has_ids
        self.labels |= other.labels
        self.sketches |= other.sketches
        self.is_compared |= other.is_compared


class HeldOutSets:
    """The sets of one ledger. Record every use and budget before asking anything."""

    def __init__(self) -> None:
        self._by_alias: dict[str, HeldOutSet] = {}
        self._alike: dict[tuple[Marks, int, bool], frozenset[HeldOutSet]] = {}

    def record(self, number: int, trial: TrialGist) -> None:
        by_alias, is_compared = self._by_alias, bool(trial.get("version"))
        for rows in trial["sets"]:
            held_out = None
            for alias in _aliases(rows):
                if (known := by_alias.get(alias)) is None:
                    held_out = by_alias[alias] = held_out or HeldOutSet(alias, number)
                    held_out.aliases.append(alias)
                elif known is not held_out:
                    held_out = self._merged(known, held_out) if held_out else known
            if held_out:
                held_out.note(number, rows, is_compared)

    def declare(self, number: int, budget: Budgeted) -> None:
        """After the uses, which may have joined the set to others."""
        held_out = self._by_alias.setdefault(fold(budget.held_out), HeldOutSet(budget.held_out))
        held_out.budget, held_out.name = budget, budget.held_out
        if budget.fresh:
            held_out.fresh_from = number

    def find(self, rows: RowsGist) -> HeldOutSet | None:
        return next(filter(None, map(self._by_alias.get, _aliases(rows))), None)

    @cached_property
    def all(self) -> list[HeldOutSet]:
        return sorted(dict.fromkeys(self._by_alias.values()), key=lambda each: each.first_use)

    def alike(self, held_out: HeldOutSet) -> frozenset[HeldOutSet]:
        """The set itself, and every other that is not shown to differ from it."""
        marks, fresh_from, anonymous = held_out.marks, held_out.fresh_from, held_out.is_anonymous
        key = marks, fresh_from, anonymous
        if key not in self._alike:
            self._alike[key] = frozenset(
                other
                for other in self._candidates(marks)
                if (other.is_compared or (anonymous and other.is_anonymous))
                and not (fresh_from and (other.fresh_from or other.first_use < fresh_from))
                and marks.may_share_rows(self._marks[other])
            )
        found = self._alike[key]
        return found if held_out in found else found | {held_out}

    def _candidates(self, marks: Marks) -> Iterable[HeldOutSet]:
        """Spares a named set the comparison with thousands of other named ones."""
        if not marks.named or marks.sketches:
            return self._marks
        return [each for key in (None, *marks.labels) for each in self._by_labels.get(key, ())]

    @cached_property
    def _marks(self) -> dict[HeldOutSet, Marks]:
        return {each: each.marks for each in self.all if each.uses}

    @cached_property
    def _by_labels(self) -> dict[str | None, list[HeldOutSet]]:
        """The sets without a name are under None."""
        found: dict[str | None, list[HeldOutSet]] = {}
        for held_out, marks in self._marks.items():
            for key in marks.labels if marks.named else (None,):
                found.setdefault(key, []).append(held_out)
        return found

    def _merged(self, first: HeldOutSet, second: HeldOutSet) -> HeldOutSet:
        larger, smaller = sorted((first, second), key=lambda each: -len(each.aliases))
        larger.absorb(smaller)
        self._by_alias.update(dict.fromkeys(smaller.aliases, larger))
        return larger


def _aliases(rows: RowsGist) -> Iterable[str]:
    name = rows.get("name")
    return filter(None, (name and _folded(name), rows.get("ids_digest"), rows.get("digest")))
