"""The stored fields that differ between two contracts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bridgecontract.records.contract import ContractRecord

_NAMING_FIELDS = ("quantity", "comparator", "text", "group", "label")


@dataclass(frozen=True)
class FieldChange:
    """One field, as JSON data. None stands for absent."""

    path: str
    old: Any
    new: Any


def field_changes(old: ContractRecord, new: ContractRecord) -> Iterator[FieldChange]:
    """Everything but the claims, which are compared together with their bounds."""
    before, after = (each.model_dump(mode="json", exclude={"claims"}) for each in (old, new))
    return _changes("", before, after)


def _changes(path: str, old: Any, new: Any) -> Iterator[FieldChange]:
    if old == new:
        return
    before, after = _children(old), _children(new)
    if before is None or after is None:
        yield FieldChange(path.removeprefix("."), old, new)
        return
    for step in before | after:
        yield from _changes(path + step, before.get(step), after.get(step))


def _children(value: Any) -> dict[str, Any] | None:
    """Listed records are matched by what they are about, so that an insertion moves no other."""
    if isinstance(value, dict):
        return {f".{key}": child for key, child in value.items()}
    if not isinstance(value, list) or not all(isinstance(child, dict) for child in value):
        return None
    children, seen = {}, Counter[str]()
    for child in value:
        name = ", ".join(str(child[key]) for key in _NAMING_FIELDS if child.get(key))
        seen[name] += 1
        step = name if name and seen[name] == 1 else f"{name} #{seen[name]}".lstrip()
        children[f"[{step}]"] = child
    return children
