"""The shape of a catalog entry. A formula's parameter names say which constants it needs."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from functools import cached_property, partial
from typing import Generic, TypeVar

from bridgecontract.rates.constants import Constants

T = TypeVar("T")


class Quantity(StrEnum):
    """What a result bounds: a decrease from below, and the others from above."""

    GAP = "gap"
    AVERAGE_GAP = "average-gap"
    REGRET = "regret"
    DISTANCE = "distance-squared"
    GRADIENT = "min-grad-norm-squared"
    DECREASE = "decrease"
    LIMIT = "limiting-behavior"


class Confidence(StrEnum):
    """A bound in expectation is about the mean over runs, for a k that was fixed in advance."""

    DETERMINISTIC = "deterministic"
    EXPECTATION = "in-expectation"
    ASYMPTOTIC = "asymptotic"


class Iterate(StrEnum):
    """The point whose gap a result speaks of. Each also covers the iterate of least objective."""

    LAST = "last"
    AVERAGE = "average"
    RANDOM = "random"


class Property(StrEnum):
    """A fact about the function that no constant expresses."""

    CONVEX = "convex"
    STRONGLY_CONVEX = "strongly-convex"
    GRADIENT_DOMINATED = "gradient-dominated"
    QUADRATIC = "quadratic"
    CONVEX_SUMMANDS = "convex-summands"

    @property
    def statement(self) -> str:
        return _STATEMENTS[self]

    @property
    def implied(self) -> tuple["Property", ...]:
        """This property, with those that follow from it."""
        return (self, *_IMPLIED.get(self, ()))


_STATEMENTS = {
    Property.CONVEX: "f is convex",
    Property.STRONGLY_CONVEX: "f is μ-strongly convex",
    Property.GRADIENT_DOMINATED: "f is μ-strongly convex, or at least ‖∇f‖² ≥ 2μ(f − inf f)",
    Property.QUADRATIC: "f is quadratic",
    Property.CONVEX_SUMMANDS: "each summand of f is convex and max(L, Lrow)-smooth",
}
_IMPLIED = {
    Property.STRONGLY_CONVEX: (Property.CONVEX, Property.GRADIENT_DOMINATED),
    Property.CONVEX_SUMMANDS: (Property.CONVEX,),
}


@dataclass(frozen=True)
class Formula(Generic[T]):
    """A function of some constants, with the text that shows it."""

    text: str
    function: Callable[..., T]

    @cached_property
    def takes(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.function).parameters)

    @cached_property
    def needs(self) -> tuple[str, ...]:
        parameters = inspect.signature(self.function).parameters.values()
        return tuple(each.name for each in parameters if each.default is each.empty)

    def missing(self, constants: Constants) -> list[str]:
        return [name for name in self.needs if name not in constants]

    def __call__(self, constants: Constants) -> T:
        return self.function(**{name: constants[name] for name in self.takes if name in constants})

    def in_k(self, constants: Constants) -> Callable[..., T]:
        """The function with every constant fixed but the keyword k."""
        fixed = (name for name in self.takes if name in constants and name != "k")
        return partial(self.function, **{name: constants[name] for name in fixed})


class Clause(Formula[bool]):
    """A condition on the constants, which the library checks."""


class Cost(Formula[float]):
    """The oracle calls that k updates make. The text is their unit."""


@dataclass(frozen=True)
class Form(Formula[float]):
    """One proven bound, with what it requires beyond its entry's clauses."""

    _: KW_ONLY
    clauses: tuple[Clause, ...] = ()
    assumes: tuple[Property, ...] = ()
    exact: bool = False
    """Some function in the class attains it."""


@dataclass(frozen=True)
class Method:
    """An update rule."""

    name: str
    update: str
    cost: Cost
    tuned_from: str | None = None
    """The constant whose inverse is the step. A shorter step amounts to overestimating it."""


@dataclass(frozen=True)
class Entry:
    """One result. Its bound is the best of those forms whose clauses hold.

    Attributes:
        id: Its name.
        method: The update that it is about.
        quantity: What it bounds.
        source: Where it comes from, or a sketch of its proof.
        confidence: The sense in which it holds.
        iterate: The point that it is about.
        assumes: What it needs of the objective.
        clauses: What it needs of the constants.
        textbook: The usual form.
        tighter: Sharper forms.
        cost: How oracle calls are counted, where that differs from the method's way.
        note: Anything else that a reader should know.
    """

    id: str
    method: Method
    quantity: Quantity
    _: KW_ONLY
    source: str
    confidence: Confidence = Confidence.DETERMINISTIC
    iterate: Iterate = Iterate.LAST
    assumes: tuple[Property, ...] = ()
    clauses: tuple[Clause, ...] = ()
    textbook: Form | None = None
    tighter: tuple[Form, ...] = ()
    cost: Cost | None = None
    note: str = ""

    @cached_property
    def forms(self) -> tuple[Form, ...]:
        return (*self.tighter, self.textbook) if self.textbook else self.tighter

    @cached_property
    def takes(self) -> frozenset[str]:
        """Every constant that one of its forms or clauses reads."""
        own = (clause for form in self.forms for clause in form.clauses)
        formulas: list[Form | Clause] = [*self.forms, *self.clauses, *own]
        return frozenset(name for each in formulas for name in each.takes)
