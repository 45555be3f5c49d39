"""Whether the ledger's costs grow with its length as they should.

Two ledgers, of 100 and of 100,000 entries, hold contracts on held-out sets of ten uses each. Adding
a contract (evaluation, lock, write and flush to disk) and signing one off are timed on both in
turn, and the medians of 100 are compared. Only the first of those on a long ledger checks its
chain. Verifying, the gate and the budget look-up read every entry, so their time per entry is
compared between 10,000 and 100,000 entries.
"""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import bridgecontract as bc
from benchmarks.harness import Figure, seconds
from bridgecontract.records.evidence.held_out import Rows
from bridgecontract.records.ledger import Added
from bridgecontract.release.ledger import chain
from bridgecontract.release.ledger.lines import Link, gist_reader, sealed

SHORT, MEDIUM, LONG = 100, 10_000, 100_000


def measure() -> Iterator[Figure]:
    labels = np.arange(1000) % 2
    scores = np.where(np.arange(1000) % 25, labels, 1 - labels)
    contract = bc.certify_predictions(labels, scores, shift=bc.NoShift(), holdout_name="new")
    with tempfile.TemporaryDirectory() as folder:
        template = bc.Ledger(Path(folder, "template.jsonl")).add(contract).event
        lines = list(_lines(template, LONG))
        short, medium, long = (_ledger(folder, lines[:size]) for size in (SHORT, MEDIUM, LONG))
        reads = {
            "verify": bc.Ledger.verify,
            "gate": lambda ledger: bc.Gate(ledger=ledger).check(contract),
            "budget look-up": bc.Ledger.budgets,
        }
        for ledger in (medium, long):
            ledger.add(contract)
        for name, read in reads.items():
            few = seconds(partial(read, medium), 2) / MEDIUM
            many = seconds(partial(read, long), 2) / LONG
            detail = f"{many * 1e6:.0f} µs and {few * 1e6:.0f} µs an entry"
            label = f"{name}, time per entry at 10⁵ entries ÷ at 10⁴"
            yield Figure(label, many / few, detail, at_most=1.5 if name == "verify" else None)
        yield _append("add", lambda ledger: ledger.add(contract), short, long)
        yield _append("sign off", lambda ledger: ledger.sign_off(contract, by="risk"), short, long)


def _append(
    name: str, write: Callable[[bc.Ledger], object], short: bc.Ledger, long: bc.Ledger
) -> Figure:
    pairs = [[seconds(partial(write, ledger), 1) for ledger in (short, long)] for _ in range(100)]
    few, many = map(statistics.median, zip(*pairs, strict=True))
    detail = f"{many * 1e3:.2f} ms and {few * 1e3:.2f} ms"
    return Figure(f"{name}, time at 10⁵ entries ÷ at 100", many / few, detail, at_most=2)


def _lines(template: Added, count: int) -> Iterator[bytes]:
    """Sealed in memory, since 100,000 flushes would take minutes."""
    last, now = Link(), chain.now()
    for number in range(count):
        digest = f"sha256:{number:064x}"
        event = template.replace(
            contract=template.contract.replace(digest=digest, evidence=digest),
            trial=template.trial.replace(digest=digest, sets=[Rows(name=f"set {number // 10}")]),
        )
        line = sealed(event, last, now)
        last = Link(number + 1, gist_reader()(line)["hash"])
        yield line + b"\n"


def _ledger(folder: str, lines: list[bytes]) -> bc.Ledger:
    path = Path(folder, f"{len(lines)}.jsonl")
    path.write_bytes(b"".join(lines))
    return bc.Ledger(path)
