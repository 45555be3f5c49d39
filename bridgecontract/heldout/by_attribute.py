"""Rows with several columns of groups, counted once for each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bridgecontract.heldout.counting import Counted, Parts, RowCounter, parts_of
from bridgecontract.heldout.request import Request
from bridgecontract.heldout.scored import Scored


@dataclass(frozen=True)
class ByAttribute:
    """Runs some counters as if one attribute were the only column of groups."""

    request: Request
    """As it is for that attribute."""
    counters: Sequence[RowCounter]

    def count(self, rows: Scored) -> Parts:
        parts = parts_of(rows.split_by(self.request), self.counters)
        return {_Named(self.request.attribute, name): part for name, part in parts.items()}

    def within(self, counted: Counted) -> Counted:
        """What these counters took, under their own names."""
        own = {
            key.name: part
            for key, part in counted.parts.items()
            if isinstance(key, _Named) and key.attribute == self.request.attribute
        }
        return replace(counted, request=self.request, parts=own)


@dataclass(frozen=True)
class _Named:
    attribute: str | None
    name: object
