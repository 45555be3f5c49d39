"""The uses of each held-out set, counted against its budget.

Every model tried on a set is one more chance of a false bound, so the failure probabilities of the
uses add. Those within the budget hold together with its confidence, by the union bound, whichever
of them is then released. A later use is not covered, and does not harm the earlier ones.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from bridgecontract.base.record import fold
from bridgecontract.records.evidence.held_out import Rows
from bridgecontract.records.ledger import Budgeted

DELTA_ROUNDING = 1e-8
"""Relative. A contract's delta is rounded up, so N shares of delta/N exceed delta by a hair."""


@dataclass(frozen=True)
class Spending:
    """How much of a held-out set had been used, by some point."""

    name: str
    uses: int
    delta: float
    """The failure probabilities of those uses, added up."""
    budget: Budgeted | None
    """A set with no declared budget may be used once."""

    @property
    def overspent(self) -> bool:
        if self.budget is None:
            return self.uses > 1
        allowed = (1 - self.budget.confidence) * (1 + DELTA_ROUNDING)
        return self.uses > self.budget.uses or self.delta > allowed

    def __str__(self) -> str:
        if self.budget is None:
            return f"uses: {self.uses:,} of 1, since no budget is declared"
        return (
            f"uses: {self.uses:,} of {self.budget.uses:,}; failure probability spent: "
            f"{self.delta:.4g} of {1 - self.budget.confidence:.4g}"
        )


class Use(NamedTuple):
    """A recorded trial, with the aliases of each set that it used."""

    trial: str
    delta: float
    sets: tuple[tuple[str, ...], ...]


def aliases_of(rows: Rows) -> tuple[str, ...]:
    return tuple(alias for alias in (rows.name, rows.ids_digest, rows.digest) if alias)


@dataclass(slots=True)
class _Account:
    name: str
    budget: Budgeted | None = None
    delta: float = 0.0
    charges: dict[str, list[tuple[float, int, float]]] = field(default_factory=dict)
    """For each trial: each rise of its delta, with the uses and the total just after."""

    def charge(self, use: Use) -> None:
        """A trial at several levels pays for the laxest, whose failure includes the others'."""
        rises = self.charges.setdefault(use.trial, [])
        paid = rises[-1][0] if rises else 0.0
        if not rises or use.delta > paid:
            self.delta += use.delta - paid
            rises.append((use.delta, len(self.charges), self.delta))


class Budgets:
    """The accounts of all sets. Sets that ever shared a name or a digest are one set."""

    def __init__(self, uses: Collection[Use], declared: Iterable[Budgeted]) -> None:
        self._parents: dict[str, str] = {}
        self._accounts: dict[str, _Account] = {}
        for first, *others in (aliases for use in uses for aliases in use.sets):
            for other in others:
                self._parents[self._root(other)] = self._root(first)
        for use in uses:
            for aliases in use.sets:
                self._account(aliases[0]).charge(use)
        for budget in declared:
            account = self._account(budget.held_out)
            account.budget, account.name = budget, budget.held_out

    def totals(self) -> list[Spending]:
        """What each set has spent so far."""
        return [
            Spending(account.name, len(account.charges), account.delta, account.budget)
            for account in self._accounts.values()
        ]

    def spent_by(self, use: Use, aliases: tuple[str, ...]) -> Spending:
        """What one of a use's sets had spent once it had paid for that use."""
        account = self._account(aliases[0])
        _, uses, delta = next(rise for rise in account.charges[use.trial] if rise[0] >= use.delta)
        return Spending(account.name, uses, delta, account.budget)

    def _account(self, alias: str) -> _Account:
        return self._accounts.setdefault(self._root(alias), _Account(alias))

    def _root(self, alias: str) -> str:
        key: str = fold(alias)
        while (parent := self._parents.get(key, key)) != key:
            self._parents[key] = self._parents.get(parent, parent)
            key = self._parents[key]
        return key
