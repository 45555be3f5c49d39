"""The columns of groups that were given, and which of them a claim means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from bridgecontract.base.errors import require
from bridgecontract.records.claims import Claim

GROUPS = "groups"
MAX_ATTRIBUTES = 20


@dataclass(frozen=True)
class Grouping:
    """Each attribute's column, or its heading in a table. A single column may have no name."""

    columns: Mapping[str | None, Any]

    @classmethod
    def of(cls, given: Any) -> Self:
        """From one column, a mapping of names to columns, or a frame."""
        if given is None:
            return cls({})
        if isinstance(given, Mapping):
            pairs = [(str(name), column) for name, column in given.items()]
        elif len(getattr(given, "shape", ())) == 2 and hasattr(given, "columns"):
            names = getattr(given, "column_names", given.columns)
            pairs = [(str(name), given[name]) for name in names]
        else:
            name = getattr(given, "name", None)
            return cls({name if name and isinstance(name, str) else None: given})
        require(
            0 < len(pairs) == len(dict(pairs)) <= MAX_ATTRIBUTES,
            f"groups= takes 1 to {MAX_ATTRIBUTES} columns with different names, "
            f"got {[name for name, _ in pairs[: MAX_ATTRIBUTES + 1]]}",
        )
        return cls(dict(pairs))

    @property
    def several(self) -> tuple[str, ...]:
        """The attributes, if there is more than one. A single column needs no name."""
        return tuple(map(str, self.columns)) if len(self.columns) > 1 else ()

    def role(self, attribute: str | None) -> str:
        return f"{GROUPS}[{attribute}]" if self.several else GROUPS

    def matching(self, given: Any, keyword: str) -> Any:
        """The one attribute's column for other rows, given in any form that `of` takes."""
        ours, theirs = next(iter(self.columns)), self.of(given).columns
        require(
            len(theirs) == 1 or ours in theirs,
            f"{keyword} holds the columns {list(theirs)}. Pass the one that groups= holds",
        )
        return theirs[ours] if ours in theirs else next(iter(theirs.values()))

    def names_within(self, attribute: str | None, names: list[str]) -> list[str]:
        """The declared groups of one attribute. Among several, each is written as "sex=f"."""
        if not self.several:
            return names
        starts = tuple(f"{each}=" for each in self.several)
        for name in names:
            require(
                name.startswith(starts),
                f"with several attributes, write each of group_names= as {starts[0]}NAME. "
                f"Got {name!r:.60}",
            )
        own = f"{attribute}="
        return [name.removeprefix(own) for name in names if name.startswith(own)]

    def require_known(self, claims: Sequence[Claim]) -> None:
        """Refuse a claim on an attribute that was not given, or that does not say which."""
        named = list(dict.fromkeys(filter(None, (claim.topic.attribute for claim in claims))))
        known = list(filter(None, self.columns))
        require(
            self.columns or not named,
            f"a claim is on the groups of {named[:1]}, so pass the group of each row as groups=",
        )
        require(
            set(named) <= set(known) if known else len(named) <= 1,
            f"the claims are on the attributes {named[:10]}, but groups= holds "
            f"{known or 'one column'}. Give a column for each, under the same name",
        )
        require(
            not self.several or all(claim.attribute for claim in claims if claim.groups),
            f"a claim names a group, so say which of {known} it is in: Claim(..., attribute=...)",
        )
