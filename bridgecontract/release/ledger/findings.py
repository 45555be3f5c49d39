"""What a ledger has to say about one contract, as withdrawn evidence and as requirements."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from bridgecontract.evaluation.result import Gap
from bridgecontract.records.contract import ContractRecord
from bridgecontract.release.ledger.budgets import Spending, aliases_of
from bridgecontract.release.ledger.history import History, short_id
from bridgecontract.release.ledger.identity import identity_of, sets_by_place
from bridgecontract.reports.checked import Requirement

if TYPE_CHECKING:
    from bridgecontract.evaluation.standing import Circumstances

_ABOUT_DEPLOYMENT = ("population-changed", "monitor-alarm")
_UNRECORDED = "The ledger does not hold this contract, or holds it as it was before an edit."


class Findings:
    """One contract, looked up in a history."""

    def __init__(self, history: History, contract: ContractRecord) -> None:
        self._contract, self._identity = contract, identity_of(contract)
        use = history.uses.get(self._identity.digest)
        self._is_recorded = use is not None
        self._revocation = history.revocations.get(self._identity.evidence)
        self._alarms = list(history.alarms.get(self._identity.evidence, {}).values())
        self._spending = {
            place: history.budgets.spent_by(use, aliases_of(rows))
            for place, rows in sets_by_place(contract).items()
            if use and aliases_of(rows) in use.sets
        }
        self.budgets = tuple(dict.fromkeys(self._spending.values()))
        self.signed_by = tuple(history.signers.get(self._identity.digest, ()))
        self.first_issued = history.first_issued.get(use.trial) if use else None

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
        fired = (f"{each.trigger} ({each.reason or 'no reason given'})" for each in self._alarms)
        alarms = f"The ledger records {', '.join(fired) or 'none'}."
        yield Requirement("no alarm", not self._alarms, alarms)
        for spent in self.budgets:
            yield Requirement("budget", not spent.overspent, _budget_note(spent))

    def _gaps(self) -> Iterator[Gap]:
        """For each place, the gravest comes last."""
        for place, span in self._contract.evidence_by_place().items():
            deployed = span.scope.population == self._contract.decision.deployment
            for alarm in self._alarms:
                # Taking a trigger out of the file must not silence its alarm.
                listed = alarm.trigger in ("model-changed", *span.expiry.triggers)
                if not listed and (deployed or alarm.trigger not in _ABOUT_DEPLOYMENT):
                    message = f"The ledger records the trigger {alarm.trigger}."
                    yield Gap(
                        "expired", place, message, f"Ask {span.owner} to renew this evidence."
                    )
            if (spent := self._spending.get(place)) and spent.overspent:
                step = "Certify on fresh rows, or declare a budget that covers every use."
                yield Gap("budget-overspent", place, _budget_note(spent), step)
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
            which = f"The contract {short_id(revoked.contract)}, which has the same evidence,"
        return f"{which} was revoked by {revoked.by}: {revoked.reason}"


def _budget_note(spent: Spending) -> str:
    state = "is overspent" if spent.overspent else "is within its budget"
    return f"With this use, the held-out set {spent.name!r} {state} ({spent})."
