"""The public names, in the order of the API reference."""

import inspect
from collections.abc import Iterator
from typing import Any

import bridgecontract as bc
from bridgecontract.base.record import Record
from bridgecontract.evaluation.result import ClaimResult, Gap
from bridgecontract.fitted.excess import ExcessRisk
from bridgecontract.heldout.calls.selection import Selection
from bridgecontract.heldout.shift.refutation import Refutation
from bridgecontract.reports.checked import Checked

PACKAGES = (bc.bounds, bc.duality, bc.rates, bc.runs, bc.lab)
RETURNED = (ClaimResult, Gap, Checked, Selection, Refutation, ExcessRisk)

_OTHERS = "Other questions"
# A name goes under the first title that lists the start of its module.
_TITLES = {
    "Making a contract": ("api", "renewal"),
    "Contracts and results": ("contract", "evaluation"),
    "Targets": ("metrics",),
    "Shifts": ("records.evidence.shift",),
    "Releasing": ("release", "records.policy"),
    _OTHERS: (),
    "Evidence": ("records.evidence",),
    "Parts of a contract": ("records",),
    "Errors": ("base",),
}
# The methods of these classes are for users. Those of the others serve the library.
_WITH_METHODS = (
    *(bc.Contract, bc.Result, bc.Gate, bc.Ledger, bc.Monitor, bc.OptimizationGap),
    *(bc.ConvexMarginBridge, bc.ProperLossBridge, bc.bounds.OracleBound, bc.rates.Certificate),
    *(bc.runs.RunCheck, bc.runs.Comparison, bc.lab.LabRun, *RETURNED),
)
_INTERNAL = ("_", "model_", "format_name", "evidence_by_place")


def sections() -> dict[str, dict[str, Any]]:
    """Under each title, the functions and classes by the names that users write."""
    found: dict[str, dict[str, Any]] = {title: {} for title in _TITLES}
    for name, value in _defined_in(bc):
        home = value.__module__.removeprefix("bridgecontract.")
        title = next((each for each, starts in _TITLES.items() if home.startswith(starts)), _OTHERS)
        found[title][name] = value
    found["What calls return"] = {kind.__name__: kind for kind in RETURNED}
    for package in PACKAGES:
        own = {k: v for k, v in _defined_in(package) if getattr(bc, v.__name__, None) is not v}
        found[f"The package {_short(package)}"] = own
    return found


def members_of(value: Any) -> list[str]:
    """The public methods and properties of a class."""
    if value not in _WITH_METHODS:
        return []
    if issubclass(value, Record) and value is not bc.Contract:
        return ["of"]
    owners = [kind for kind in value.__mro__ if kind.__module__.startswith("bridgecontract")]
    names = (
        name
        for owner in owners
        for name, member in vars(owner).items()
        if inspect.isfunction(member) or isinstance(member, property | classmethod)
    )
    return [name for name in dict.fromkeys(names) if not name.startswith(_INTERNAL)]


def _defined_in(package: Any) -> Iterator[tuple[str, Any]]:
    values = {f"{_short(package)}.{name}": getattr(package, name) for name in package.__all__}
    for is_kind in (inspect.isfunction, inspect.isclass):
        yield from ((name, values[name]) for name in sorted(values) if is_kind(values[name]))


def _short(package: Any) -> str:
    return str(package.__name__.replace("bridgecontract", "bc"))
