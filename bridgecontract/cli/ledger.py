"""`bridgecontract ledger`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bridgecontract.base.record import fold
from bridgecontract.base.rounding import confidence_of, delta_of, round_down
from bridgecontract.cli.console import GATE_NOT_MET, emit, note
from bridgecontract.contract import Contract, load
from bridgecontract.reports.text import printable

if TYPE_CHECKING:
    from bridgecontract.records.ledger import Entry
    from bridgecontract.release.ledger import History, Ledger
    from bridgecontract.release.ledger.history import Release

app = typer.Typer(help="Keep the history of contracts, append-only.", no_args_is_help=True)

LedgerFile = Annotated[Path, Argument(metavar="LEDGER", help="The ledger, a JSON Lines file.")]
Reference = Annotated[str, Argument(help="A contract's file, or its id in the log.")]
Head = Annotated[
    str | None, Option(help="A hash that `ledger verify` printed. The ledger must still hold it.")
]


@app.command()
def add(path: LedgerFile, file: Annotated[Path, Argument(help="A contract.")]) -> None:
    """Record a contract, whether it passes or not, and count its use of the held-out rows.

    Exits with 1 if the ledger itself refuses it: over budget, revoked or under an alarm.
    """
    from bridgecontract.release.ledger import Findings
    from bridgecontract.release.ledger.identity import sets_by_place

    ledger, contract = open_ledger(path), load(file)
    entry, history = ledger.add(contract), ledger.history()
    _acknowledge(entry, history)
    requirements = list(Findings(history, contract).requirements())
    for each in requirements:
        if each.name == "budget" or not each.met:
            note(printable(("" if each.met else "not met: ") + each.detail))
    if not all(each.met for each in requirements):
        raise typer.Exit(GATE_NOT_MET)
    if not all(rows.name or rows.ids_digest for rows in sets_by_place(contract).values()):
        note("The held-out rows have no name and no ids, so they count as any other set's rows.")


@app.command()
def sign_off(
    path: LedgerFile,
    contract: Reference,
    by: Annotated[str, Option(help="Who approves.")],
    remark: Annotated[str | None, Option("--note", help="Any remark.")] = None,
) -> None:
    """Approve a contract exactly as it is."""
    _acknowledge(open_ledger(path).sign_off(_referenced(contract), by=by, note=remark))


@app.command()
def revoke(
    path: LedgerFile,
    contract: Reference,
    by: Annotated[str, Option(help="Who revokes.")],
    reason: Annotated[str, Option(help="Why.")],
) -> None:
    """End a contract for good, and every other of the same model on the same rows."""
    _acknowledge(open_ledger(path).revoke(_referenced(contract), by=by, reason=reason))


@app.command()
def alarm(
    path: LedgerFile,
    contract: Reference,
    trigger: Annotated[
        str, Option(help="Or model-changed, data-changed or population-changed.")
    ] = "monitor-alarm",
    reason: Annotated[str | None, Option(help="What was seen.")] = None,
) -> None:
    """Record that a monitor's alarm, or another trigger, has fired."""
    _acknowledge(
        open_ledger(path).alarm(_referenced(contract), trigger=fold(trigger), reason=reason)
    )


@app.command()
def budget(
    path: LedgerFile,
    held_out: Annotated[str, Argument(help="A held-out set's declared name, or its digest.")],
    uses: Annotated[int, Option(help="How many models may be tried on it.")],
    confidence: Annotated[float, Option(help="That the bounds of all of them hold.")] = 0.95,
    fresh: Annotated[
        bool, Option("--fresh", help="Declare that its rows are in no set that was used so far.")
    ] = False,
) -> None:
    """Declare how much a held-out set may be used. Without a budget, it may be used once."""
    _acknowledge(
        open_ledger(path).declare_budget(held_out, uses=uses, confidence=confidence, fresh=fresh)
    )
    each = confidence_of(round_down(delta_of(confidence) / uses * (1 + 1e-12), 3))
    note(f"For every use to fit, certify each at a confidence of {each!r} or more.")


@app.command()
def budgets(path: LedgerFile) -> None:
    """Show how much each held-out set has been used."""
    lines = [
        f"{each.name}  {each}" + ("  overspent" if each.overspent else "")
        for each in open_ledger(path).budgets()
    ]
    _list(lines, "No held-out set is recorded.")


@app.command()
def log(path: LedgerFile) -> None:
    """Print every entry, the oldest first."""
    from bridgecontract.release.ledger.wording import entry_line

    ledger = open_ledger(path)
    entries, history = list(ledger), ledger.history()
    _list((entry_line(entry, history) for entry in entries), "The ledger has no entries.")


@app.command()
def verify(path: LedgerFile, head: Head = None) -> None:
    """Find any edit, removal or reordering: 0 whole, 1 broken, 2 unreadable."""
    from bridgecontract.release.ledger import BrokenLedgerError

    try:
        verified = open_ledger(path, head).verify()
    except BrokenLedgerError as error:
        note(f"broken: {error}")
        raise typer.Exit(GATE_NOT_MET) from None
    emit(f"{printable(str(path))}: verified\n")
    emit(f"entries: {verified.entries}\nhead: {verified.head or 'none'}\n")


@app.command()
def repair(
    path: LedgerFile, by: Annotated[str, Option(help="Who repairs.")], head: Head = None
) -> None:
    """Mend a torn, edited or badly merged ledger, and keep the damaged file beside it."""
    from bridgecontract.records.ledger import Repaired

    entry = open_ledger(path, head).repair(by=by)
    if entry is None:
        note(f"{printable(str(path))} is whole, and was left as it is.")
        return
    _acknowledge(entry)
    if isinstance(entry.event, Repaired) and entry.event.losses:
        note(
            "A lost entry may have been a revocation, an alarm or a use. Record any such again, "
            "then sign off each contract that still stands. Until then it does not pass."
        )


@app.command()
def certified(
    path: LedgerFile,
    at: Annotated[str | None, Option(help="The time to answer for. Now by default.")] = None,
) -> None:
    """List the contracts that stood as Certified at a time. A date is its first instant."""
    _list_releases(open_ledger(path).certified(at), "No contract stands as Certified at that time.")


@app.command()
def expiring(
    path: LedgerFile, days: Annotated[float, Option(help="How far to look ahead.")] = 30
) -> None:
    """List the Certified contracts that expire soon, the soonest first."""
    _list_releases(open_ledger(path).expiring(days), f"Nothing expires within {days:g} days.")


def open_ledger(path: Path, head: str | None = None) -> "Ledger":
    from bridgecontract.release.ledger import Ledger

    return Ledger(path, head=head)


def _referenced(given: str) -> Contract | str:
    is_id = set(given.lower().removeprefix("sha256:")) <= set("0123456789abcdef")
    return given if is_id and not Path(given[:100]).exists() else load(given)


def _acknowledge(entry: "Entry", history: "History | None" = None) -> None:
    from bridgecontract.release.ledger.wording import entry_line

    emit(f"{printable(entry_line(entry, history))}\nhead: {entry.hash}\n")


def _list_releases(releases: list["Release"], if_none: str) -> None:
    from bridgecontract.release.ledger.wording import release_line

    _list([release_line(release) for release in releases], if_none)


def _list(lines: Iterable[str], if_none: str) -> None:
    line = None
    for line in lines:
        emit(printable(line) + "\n")
    if line is None:
        note(if_none)
