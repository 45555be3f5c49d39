"""The uses of each held-out set, counted against its budget.

Every model tried on a set is one more chance of a false bound, so the failure probabilities of the
uses add. Those within the budget hold together with its confidence, by the union bound, whichever
of them is then released. A later use is not covered, and does not harm the earlier ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from bridgecontract.records.ledger import Budgeted
from bridgecontract.release.ledger.lines import TrialGist
from bridgecontract.release.ledger.sets import HeldOutSet, HeldOutSets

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
    alike: str | None = None
    """An earlier set whose uses are counted too, since nothing shows that its rows are others."""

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


class Budgets:
    """What was spent on each set. A use counts every earlier one that may have had the same rows.

    All the uses of the same rows count one another, so the last to stand has counted them all.
    """

    def __init__(self, sets: HeldOutSets, trial_of: Callable[[int], TrialGist]) -> None:
        self._sets, self._trial_of = sets, trial_of
        self._accounts: dict[frozenset[HeldOutSet], _Account] = {}

    def counted_by(self, number: int, held_out: HeldOutSet) -> frozenset[HeldOutSet]:
        """The sets that the entry's rows may be, some of which may have come after it.

        An entry with no `version` keeps the count that it had: that of its own set.
        """
        compares = self._trial_of(number).get("version")
        return self._sets.alike(held_out) if compares else frozenset({held_out})

    def spent_by(self, number: int, held_out: HeldOutSet) -> Spending:
        """What one of an entry's sets had spent once it had paid for that entry."""
        account, trial = self._account(self.counted_by(number, held_out)), self._trial_of(number)
        rises = account.rises[account.use_of[number]]
        paid = next(rise for rise in rises if rise.delta >= trial["delta"])
        return account.spending(held_out, paid.number, paid.uses, paid.total)

    def totals(self) -> list[Spending]:
        """What each set has spent so far. Rows with no name and no ids are listed as one."""
        totals: dict[object, Spending] = {}
        for held_out in self._sets.all:
            pooled = held_out.is_compared and held_out.is_anonymous
            sets = self._sets.alike(held_out) if held_out.is_compared else frozenset({held_out})
            account = self._account(sets)
            if pooled and (sets in totals and not held_out.budget):
                continue
            spent = account.spending(
                held_out, held_out.first_use, len(account.rises), account.delta
            )
            totals[sets if pooled else held_out] = spent
        return list(totals.values())

    def _account(self, sets: frozenset[HeldOutSet]) -> "_Account":
        if sets not in self._accounts:
            account = self._accounts[sets] = _Account(sets)
            for number in sorted({number for each in sets for number in each.uses}):
                account.charge(number, self._trial_of(number))
        return self._accounts[sets]


class _Rise(NamedTuple):
    """An entry and its delta, with the uses and the total delta just after it."""

    number: int
    delta: float
    uses: int
    total: float


class _Account:
    """The uses of some sets, added up in the ledger's order."""

    def __init__(self, sets: frozenset[HeldOutSet]) -> None:
        self._sets = sorted(sets, key=lambda each: (each.first_use, each.name))
        self._budgets = [(each.first_use, each.budget) for each in self._sets if each.budget]
        self.delta = 0.0
        self.rises: dict[str, list[_Rise]] = {}
        """For each use: the entries that raised its delta."""
        self.use_of: dict[int, str] = {}
        """By the number of an entry."""
        self._looks: dict[tuple[str, str | None], str] = {}
        """The use of each series and result."""
        self._latest: dict[str, tuple[int, str]] = {}
        """The size and the use of the last new look in each series."""

    def _use(self, trial: TrialGist) -> str:
        """Looks are one use while they grow. Other results on no more rows are a new try."""
        if not (series := trial.get("series")):
            return trial["digest"]
        look, units = (series, trial.get("measured")), trial.get("units") or 0
        if look not in self._looks:
            before, use = self._latest.get(series, (units, ""))
            self._looks[look] = use if units > before else trial["digest"]
            self._latest[series] = units, self._looks[look]
        return self._looks[look]

    def charge(self, number: int, trial: TrialGist) -> None:
        """A use at several levels pays for the laxest, whose failure includes the others'."""
        use = self.use_of[number] = self._use(trial)
        rises, delta = self.rises.setdefault(use, []), trial["delta"]
        paid = rises[-1].delta if rises else 0.0
        if not rises or delta > paid:
            self.delta += delta - paid
            rises.append(_Rise(number, delta, len(self.rises), self.delta))

    def spending(self, held_out: HeldOutSet, number: float, uses: int, delta: float) -> Spending:
        """A set with no budget of its own has the strictest among those that it may be."""
        earlier = (budget for first_use, budget in self._budgets if first_use < number)
        strictest = min(earlier, key=lambda each: (-each.confidence, each.uses), default=None)
        other = next((each for each in self._sets if each is not held_out), None)
        alike = other.name if other and other.first_use < number else None
        return Spending(held_out.name, uses, delta, held_out.budget or strictest, alike)
