"""What a ledger has to say about one contract, as withdrawn evidence and as requirements."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from bridgecontract.evaluation.result import Gap
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.ledger import Alarmed
from bridgecontract.release.ledger.budgets import Spending
from bridgecontract.release.ledger.endings import ABOUT_DEPLOYMENT
from bridgecontract.release.ledger.history import History, short_id
from bridgecontract.release.ledger.identity import identity_of, sets_by_place
from bridgecontract.reports.checked import Requirement

if TYPE_CHECKING:
    from bridgecontract.evaluation.standing import Circumstances

_REPAIRED = "The ledger was repaired, and an entry that it lost may have ended this contract."
_AFTER_REPAIR = (
    "Record any lost revocation, alarm or use again, then `ledger sign-off` what stands."
)
_UNRECORDED = "The ledger does not hold this contract, or holds it as it was before an edit."


class Findings:
    """One contract, looked up in a history."""

    def __init__(self, history: History, contract: ContractRecord) -> None:
        self._contract, self._identity = contract, identity_of(contract)
        digest = self._identity.digest
        dossier = history.dossier(digest)
        self._is_recorded, self._repair = dossier.is_recorded, dossier.repair
        self._revocation, self._alarms = dossier.revocation, dossier.alarms
        self._spending = {
            place: dossier.spending[rows]
            for place, rows in sets_by_place(contract).items()
            if rows in dossier.spending
        }
        self.budgets = tuple(dict.fromkeys(self._spending.values()))
        self.signed_by = history.signers(digest)
        self._history = history

    @cached_property
    def first_issued(self) -> datetime | None:
        return self._history.first_issued(self._identity.digest)

    def applied_to(self, circumstances: "Circumstances") -> "Circumstances":
        return replace(
            circumstances,
            fired=circumstances.fired | {alarm.trigger for alarm in self._alarms},
            withdrawn={**circumstances.withdrawn, **{gap.place: gap for gap in self._gaps()}},
        )

    def requirements(self) -> Iterator[Requirement]:
        """These fail a gate whatever verdict it requires."""
        recorded = f"The ledger holds this contract as {short_id(self._identity)}."
        yield Requirement(
            "recorded", self._is_recorded, recorded if self._is_recorded else _UNRECORDED
        )
        yield Requirement("not revoked", self._revocation is None, self._revocation_note())
        alarms = " ".join(map(self._alarm_note, self._alarms)) or "The ledger records none."
        yield Requirement("no alarm", not self._alarms, alarms)
        if self._repair:
            detail = f"{_REPAIRED} {_AFTER_REPAIR}"
            yield Requirement("signed off since the repair", False, detail)
        for spent in self.budgets:
            step = f" {_budget_step(spent)}" if spent.overspent else ""
            yield Requirement("budget", not spent.overspent, _budget_note(spent) + step)

    def _gaps(self) -> Iterator[Gap]:
        """For each place, the gravest comes last."""
        for place, span in self._contract.evidence_by_place().items():
            deployed = span.scope.population == self._contract.decision.deployment
            for alarm in self._alarms:
                # Taking a trigger out of the file must not silence its alarm.
                listed = alarm.trigger in ("model-changed", *span.expiry.triggers)
                if not listed and (deployed or alarm.trigger not in ABOUT_DEPLOYMENT):
                    message = f"The ledger records the trigger {alarm.trigger}."
                    yield Gap(
                        "expired", place, message, f"Ask {span.owner} to renew this evidence."
                    )
            if (spent := self._spending.get(place)) and spent.overspent:
                yield Gap("budget-overspent", place, _budget_note(spent), _budget_step(spent))
            if self._repair:
                yield Gap("ledger-repaired", place, _REPAIRED, _AFTER_REPAIR)
            if not self._is_recorded:
                yield Gap("not-recorded", place, _UNRECORDED, "Record it with `ledger add`.")
            if self._revocation:
                yield Gap("revoked", place, self._revocation_note(), "Certify on new evidence.")

    def _revocation_note(self) -> str:
        revoked = self._revocation
        if revoked is None:
            return "The ledger records no revocation."
        which = "It"
        if revoked.contract.digest != self._identity.digest:
            which = f"The contract {short_id(revoked.contract)}, which has the same model and rows,"
        return f"{which} was revoked by {revoked.by}: {revoked.reason}"

    def _alarm_note(self, alarm: Alarmed) -> str:
        note = f"The ledger records {alarm.trigger} ({alarm.reason or 'no reason given'})"
        if alarm.contract.digest != self._identity.digest:
            note += f" for the contract {short_id(alarm.contract)}, which has the same rows"
        if alarm.trigger not in ABOUT_DEPLOYMENT:
            return f"{note}."
        return f"{note}. Certify on fresh rows, or under a wider shift that loosens every bound."


def _budget_note(spent: Spending) -> str:
    state = "is overspent" if spent.overspent else "is within its budget"
    note = f"With this use, the held-out set {spent.name!r} {state} ({spent})."
    if spent.alike:
        other = "earlier unnamed rows" if spent.alike.startswith("sha256:") else repr(spent.alike)
        note += f" The uses of {other} count too, as nothing shows that these rows are others."
    return note


def _budget_step(spent: Spending) -> str:
    step = "Certify on fresh rows, or declare a budget that covers every use."
    if spent.alike:
        step += (
            " If no earlier contract used these rows, give every set its own holdout_name= or ids=,"
            " or declare it with `ledger budget --fresh`."
        )
    return step
