"""Which classes a decision has, which of two is the positive one, and which column is whose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bridgecontract.base.errors import require
from bridgecontract.heldout.batch import NOT_CLASSES
from bridgecontract.heldout.columns import Categories, Value, name_of
from bridgecontract.heldout.source import Codes
from bridgecontract.metrics.targets import CostMatrix, Target
from bridgecontract.records.decision import MAX_NAMES, USUAL_CLASSES

_MANY_NUMBERS = 100


@dataclass(frozen=True)
class Classes:
    """The classes in the contract's order, where the positive one of two comes second."""

    names: tuple[str, ...]
    columns: tuple[str, ...]
    """The same classes in the order of the columns of a matrix of scores."""
    knows_positive: bool

    def require_positive(self) -> None:
        require(
            len(self.names) == 2,
            f"this needs two classes, but there are {len(self.names):,}: {list(self.names)[:10]}. "
            "For more, give predicted classes or one column of scores for each class. For "
            "regression, pass a target such as AbsoluteError(low=..., high=...)",
        )
        require(
            self.knows_positive,
            f"which of {list(self.names)} is the positive class? Name it with positive=",
        )

    def codes_of(self, column: Categories, role: str) -> Codes:
        remedy = "Correct it, or list every class in classes="
        if len(self.names) > _MANY_NUMBERS and self.names[0].lstrip("-").isdigit():
            remedy += ". For regression, pass a target such as AbsoluteError(low=..., high=...)"
        return column.coded_by(self.names, role, remedy)


def classes_of(
    labels: Sequence[Value],
    *,
    listed: Sequence[str] | None,
    positive: object = None,
    target: Target | None = None,
) -> Classes:
    """The listed classes, or else the sorted labels. The positive one is never guessed."""
    if isinstance(target, CostMatrix):
        classes = classes_of(labels, listed=listed or target.classes)
        require(
            set(classes.names) == set(target.classes) and positive is None,
            f"the cost matrix has the classes {list(target.classes)[:10]}, and the second of two "
            f"is the positive one. It does not fit {list(classes.names)[:10]} or positive=",
        )
        return replace(classes, names=tuple(target.classes), knows_positive=True)
    columns = tuple(map(str, labels) if listed is None else listed)
    if listed is None:
        require(len(columns) <= MAX_NAMES and not any(map(_is_fraction, columns)), NOT_CLASSES)
    if len(columns) == 1:
        columns = _completed(columns[0])
    usual = next((p for p in USUAL_CLASSES if {*p} == {c.lower() for c in columns}), None)
    if positive is not None:
        wanted = name_of(positive)
        require(wanted in columns, f"positive={positive!r} is not one of {list(columns)[:10]}")
        require(len(columns) == 2, f"positive= needs two classes, got {list(columns)[:10]}")
        return Classes(tuple(sorted(columns, key=wanted.__eq__)), columns, knows_positive=True)
    if usual and len(columns) == 2:
        names = tuple(sorted(columns, key=lambda name: usual.index(name.lower())))
        return Classes(names, columns, knows_positive=True)
    return Classes(columns, columns, knows_positive=False)


def classes_in(headings: Sequence[str], classes: Sequence[str]) -> tuple[str, ...] | None:
    """The class that each heading names, as "dog" or "p_dog" does. None unless all name one."""
    by_words = {_words(name): name for name in classes}
    parts = list(map(_words, headings))
    for first in range(min(map(len, parts), default=0)):
        for last in range(min(map(len, parts)) - first):
            around = {(part[:first], part[len(part) - last :]) for part in parts}
            named = [by_words.get(part[first : len(part) - last]) for part in parts]
            if len(around) == 1 and None not in named and len(set(named)) == len(classes):
                return tuple(map(str, named))
    return None


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_]+|(?:^-)?\d+|[<>]=?", name.casefold()))


def _completed(only: str) -> tuple[str, ...]:
    pair = next((pair for pair in USUAL_CLASSES if only in pair), ())
    require(pair, f"every label is {only!r}. List all the classes in classes=")
    return pair


def _is_fraction(name: str) -> bool:
    return "." in name and name.replace(".", "", 1).lstrip("-").isdigit()
