"""Which classes a decision has, and which of two is the positive one."""

from collections.abc import Sequence
from dataclasses import dataclass

from bridgecontract.base.errors import require
from bridgecontract.heldout.columns import Categories, Codes, name_of
from bridgecontract.records.decision import MAX_NAMES

_NEGATIVE_AND_POSITIVE = (("0", "1"), ("-1", "1"), ("no", "yes"), ("false", "true"))


@dataclass(frozen=True)
class Classes:
    """The classes in the contract's order, where the positive one of two comes second."""

    names: tuple[str, ...]
    columns: tuple[str, ...]
    """The same classes in the order of the columns of a matrix of scores."""
    knows_positive: bool

    @property
    def column_codes(self) -> list[int]:
        """The position among `names` of each column's class."""
        position = {name: code for code, name in enumerate(self.names)}
        return [position[name] for name in self.columns]

    def require_positive(self) -> None:
        require(
            len(self.names) == 2,
            f"this needs two classes, but there are {len(self.names)}: {list(self.names)[:10]}. "
            "For more, give predicted classes or one column of scores for each class",
        )
        require(
            self.knows_positive,
            f"which of {list(self.names)} is the positive class? Name it with positive=",
        )

    def codes_of(self, column: Categories, what: str) -> Codes:
        return column.coded_by(self.names, what, "Correct it, or list every class in classes=")


def classes_of(
    labels: Categories, *, declared: Sequence[object] | None, positive: object = None
) -> Classes:
    """Take the declared classes, or else those of the labels. The positive one is never guessed."""
    columns = labels.names if declared is None else tuple(map(name_of, declared))
    if declared is None:
        require(
            len(columns) <= MAX_NAMES and not any(map(_is_fraction, columns)),
            "the labels look like measurements, not classes. "
            "For regression, pass a target such as AbsoluteError(low=..., high=...)",
        )
    if len(columns) == 1:
        columns = _completed(columns[0])
    usual = next((p for p in _NEGATIVE_AND_POSITIVE if {*p} == {c.lower() for c in columns}), None)
    if positive is not None:
        wanted = name_of(positive)
        require(wanted in columns, f"positive={positive!r} is not one of {list(columns)[:10]}")
        require(len(columns) == 2, f"positive= needs two classes, got {list(columns)[:10]}")
        return Classes(tuple(sorted(columns, key=wanted.__eq__)), columns, knows_positive=True)
    if usual and len(columns) == 2:
        names = tuple(sorted(columns, key=lambda name: usual.index(name.lower())))
        return Classes(names, columns, knows_positive=True)
    return Classes(columns, columns, knows_positive=False)


def _completed(only: str) -> tuple[str, ...]:
    pair = next((pair for pair in _NEGATIVE_AND_POSITIVE if only in pair), ())
    require(pair, f"every label is {only!r}. List all the classes in classes=")
    return pair


def _is_fraction(name: str) -> bool:
    return "." in name and name.replace(".", "", 1).lstrip("-").isdigit()
