"""Entries and releases as lines of plain text."""

from bridgecontract.evaluation.result import Verdict
from bridgecontract.records.ledger import (
    Added,
    Alarmed,
    Budgeted,
    Entry,
    Evaluated,
    Event,
    Identity,
    Outcome,
    Repaired,
    Revoked,
    SignedOff,
)
from bridgecontract.release.ledger.history import History, Release, short_id
from bridgecontract.reports.wording import VERDICTS, percent


def entry_line(entry: Entry, history: History | None = None) -> str:
    """With a history, a contract that the ledger refused when it was added is shown as refused."""
    event, detail = entry.event, _detail(entry.event)
    if history and isinstance(event, Added):
        objections = history.dossier(event.contract.digest, until=entry.number).objections
        detail = f"not passed: {', '.join(objections)}" if objections else detail
    opening = f"{entry.number}  {entry.time:%Y-%m-%dT%H:%M:%SZ}  {event.kind:<10}"
    return f"{opening}  {_about(event)}  {detail}"


def release_line(release: Release) -> str:
    signed = f"; signed off by {', '.join(release.signed_by)}" if release.signed_by else ""
    return f"{_contract(release.contract)}  {_outcome(release.outcome)}{signed}"


def _about(event: Event) -> str:
    if isinstance(event, Repaired):
        return f"by {event.by}"
    return event.held_out if isinstance(event, Budgeted) else _contract(event.contract)


def _detail(event: Event) -> str:
    match event:
        case Added():
            return _outcome(event.outcome)
        case Evaluated():
            unmet = f"; not met: {', '.join(event.unmet)}" if event.unmet else ""
            return _outcome(event.outcome) + unmet
        case SignedOff():
            return f"by {event.by}" + (f": {event.note}" if event.note else "")
        case Revoked():
            return f"by {event.by}: {event.reason}"
        case Alarmed():
            return event.trigger + (f": {event.reason}" if event.reason else "")
        case Budgeted():
            budget = f"uses: {event.uses:,}, together at {percent(event.confidence)} confidence"
            return budget + ("; declared fresh" if event.fresh else "")
        case Repaired():
            return f"damaged places: {event.losses:,}; the file as it was: {event.kept_as}"


def _contract(contract: Identity) -> str:
    subject = contract.subject
    return " ".join(filter(None, (short_id(contract), subject.name, subject.version)))


def _outcome(outcome: Outcome) -> str:
    text = f"{VERDICTS[Verdict(outcome.verdict)]}, {'passed' if outcome.passed else 'not passed'}"
    return text + (f", until {outcome.expires:%Y-%m-%d %H:%M} UTC" if outcome.expires else "")
