"""Rules turn stored evidence into links.

The rules for the records in `records/evidence/X.py` are registered in `rules/X.py`, which is loaded
when a contract first holds such a record, or one that extends it.
"""

from functools import singledispatch
from importlib import import_module

from bridgecontract.records.evidence.base import Evidence
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Link


@singledispatch
def derive(evidence: Evidence, context: Context) -> list[Link]:
    """What the evidence proves. Raises `Withdrawn` or `InputError` where a check fails."""
    raise NotImplementedError(f"no rule is registered for {evidence.rule}")


def links_of(context: Context) -> list[Link]:
    """Recompute one span from its stored inputs."""
    evidence = context.span.evidence
    for kind in type(evidence).__mro__:
        if issubclass(kind, Evidence):
            import_module(f"{__name__}.{kind.__module__.rpartition('.')[2]}")
    return derive(evidence, context)
