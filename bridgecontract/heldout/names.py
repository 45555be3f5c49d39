"""Names of classes and groups that are more likely slips than names."""

import re
from collections.abc import Collection, Sequence

from bridgecontract.base.errors import InputError
from bridgecontract.heldout.columns import Value

NO_VALUE = re.compile(r"n/?a|n\.a\.|<na>|-?nan|null|[+-]?inf(inity)?|\?|-+|#\S+[!?]|#n/a")
_ANSWERS = ("yes", "no")


class ValueFault(InputError):
    """A name or a key that only all the rows together show to be wrong. Its row is found later."""

    def __init__(self, role: str, value: Value, cause: str) -> None:
        super().__init__(role, value, cause)
        self.role, self.value, self.cause = role, value, cause

    def __str__(self) -> str:
        return f"{self.role}: {self.value!r:.80} {self.cause}"


def require_one_spelling(
    role: str, values: Sequence[Value], declared: Collection[str], keyword: str
) -> None:
    """`values` go from the most common to the least, so that the rarer spelling is refused."""
    usual = {name.casefold(): name for name in set(declared).intersection(map(str, values))}
    for name in _undeclared(values, declared):
        if usual.setdefault(name.casefold(), name) != name:
            cause = "is also spelled in another letter case"
            raise ValueFault(role, name, f"{cause}. Correct it, or list it in {keyword}=")


def require_labels(role: str, values: Sequence[Value], declared: Collection[str]) -> None:
    require_one_spelling(role, values, declared, "classes")
    for name in _undeclared(values, declared):
        is_coded = not isinstance(values[0], str) or values[0].lower() in _ANSWERS
        is_code = name.lower() in _ANSWERS or name.strip("+-")[:1].isdigit()
        if NO_VALUE.fullmatch(name.lower()):
            cause = 'marks a missing label, which missing_labels="worst-case" counts at its worst'
        elif is_coded and not is_code:
            cause = f"is not a label of the same kind as {str(values[0])!r}"
        else:
            continue
        raise ValueFault(role, name, f"{cause}. Correct it, or list it in classes=")


def _undeclared(values: Sequence[Value], declared: Collection[str]) -> list[str]:
    known = set(declared)
    return [value for value in values if isinstance(value, str) and value not in known]
