"""Ways to make the loaded library wrong for a while. No file changes."""

import functools
import importlib
import math
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from unittest import mock

import bridgecontract as bc


@dataclass(frozen=True)
class Patch:
    """One broken function or constant."""

    name: str
    target: str
    """As `module:name`, or `:name` for a public call. What a module defines or a package exports
    is replaced wherever it was imported, too."""
    mutate: Callable
    """It takes the original, and gives what stands in for it."""

    @contextmanager
    def applied(self, only: str | None = None) -> Iterator[None]:
        """A patch is in one place already, so `only` does not narrow it."""
        modules = _every_module()
        dotted = f"bridgecontract.{self.target}".replace(".:", ".").replace(":", ".")
        path, _, name = dotted.rpartition(".")
        owner = pkgutil.resolve_name(path)
        original = getattr(owner, name)
        owners = {owner}
        if hasattr(owner, "__path__") or getattr(original, "__module__", None) == path:
            owners |= {module for module in modules if vars(module).get(name) is original}
        with ExitStack() as stack:
            for each in owners:
                stack.enter_context(mock.patch.object(each, name, self.mutate(original)))
            yield


@dataclass(frozen=True)
class TooTight:
    """Every bound that a public call gives is moved to the unsafe side, by a share of its size.

    What rests on a bound follows it: a pass, a threshold, an alarm and the largest shift.
    """

    error: float

    @property
    def name(self) -> str:
        return f"{self.error:.0%} too tight"

    @contextmanager
    def applied(self, only: str | None = None) -> Iterator[None]:
        """With `only`, a result moves just the bounds that rest on that rule or route."""
        only = (
            None if only in bc.__all__ else only
        )  # A call such as Monitor is no part of a result.
        wrappers = {
            ":Contract.evaluate": after(lambda result: self._result(result, only)),
            ":excess_risk": after(lambda excess: self._excess(excess, only)),
            ":optimization_gap": after(lambda gap: replace(gap, upper=self._moved(gap.upper))),
            "rates:bound": after(self._rate),
            ":select_threshold": self._selecting,
            ":Contract.largest_shift": self._searching,
        }
        with ExitStack() as stack:
            for target, wrapper in wrappers.items():
                stack.enter_context(Patch(self.name, target, wrapper).applied())
            yield

    def _moved(self, bound: float | None, sign: int = 1) -> float | None:
        """The sign is 1 for an upper bound and −1 for a lower one."""
        if bound is None or math.isinf(bound):
            return bound
        return bound - sign * self.error * abs(bound)

    def _result(self, result: bc.Result, only: str | None) -> bc.Result:
        def chosen(places, route=None) -> bool:
            return only is None or only in rules_at(places, result) | {route}

        claims = [self._claim(c) if chosen(c.places, c.route) else c for c in result.claims]
        reached = result.partial
        if reached and chosen(reached.places):
            reached = replace(reached, bound=self._moved(reached.bound))
        return replace(result, claims=tuple(claims), partial=reached)

    def _claim(self, found):
        sign, limit = sign_of(found.claim), found.claim.limit
        bound = self._moved(found.bound, sign)
        met = None not in (bound, limit) and sign * bound <= sign * limit
        return replace(
            found,
            bound=bound,
            opposite_bound=self._moved(found.opposite_bound, -sign),
            status="met" if met else found.status,
        )

    def _excess(self, excess, only: str | None):
        moved = {rule: self._moved(b) for rule, b in excess.bounds.items() if only in (None, rule)}
        return replace(excess, bounds={**excess.bounds, **moved})

    def _rate(self, found):
        sign = -1 if found.quantity == "decrease" else 1
        return replace(found, value=self._moved(found.value, sign))

    def _loosened(self, claims: Iterable[bc.Claim]) -> list[bc.Claim]:
        """A moved bound meets a positive limit just when the true bound meets this one."""

        def loosened(claim):
            if claim.limit is None:
                return claim
            end = "at_most" if claim.side == "upper" else "at_least"
            limit = claim.limit / (1 - sign_of(claim) * self.error)
            return claim.replace(**{end: min(limit, 0.99) if claim.limit < 1 else limit})

        return [loosened(claim) for claim in claims]

    def _selecting(self, select):
        return lambda *rows, claims, **named: select(*rows, claims=self._loosened(claims), **named)

    def _searching(self, search):
        def wrong(contract, *given, **named):
            return search(contract.replace(claims=self._loosened(contract.claims)), *given, **named)

        return wrong


Fault = Patch | TooTight
BADLY_WRONG = TooTight(0.5)
"""What a case must catch, unless it names another fault."""


def sign_of(claim: bc.Claim) -> int:
    return 1 if claim.side == "upper" else -1


def rules_at(places: Iterable[str], result: bc.Result) -> frozenset[str]:
    spans = result.contract.evidence_by_place()
    return frozenset(spans[place].evidence.rule for place in places)


def forcing(**forced):
    """For `Patch.mutate`: the original, with some keywords overridden."""
    return lambda original: lambda *given, **named: original(*given, **named | forced)


def instead(stand_in):
    return lambda _: stand_in


def scaled(factor: float):
    return after(lambda value: factor * value)


def after(change: Callable):
    """For `Patch.mutate`: the original, with its result changed."""
    return lambda original: lambda *given, **named: change(original(*given, **named))


@functools.cache
def _every_module() -> list:
    """All are loaded first, because one that loaded during a patch would keep it."""
    found = pkgutil.walk_packages(bc.__path__, "bridgecontract.")
    return [importlib.import_module(each.name) for each in found if "__main__" not in each.name]
