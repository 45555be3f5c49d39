"""Time beside version 0.1.0, which is taken from the repository's history.

Each version runs this file in a process of its own, on the same inputs. Times are CPU seconds, and
the least of a few runs where the work is short.
"""

import importlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

import bridgecontract as bc

RELEASED = "a38221f"
ROOT = Path(__file__).parents[1]

Case = tuple[str, float, Callable[[], object]]
"""A name, how many times faster it should be, and the work."""


def in_both(script: str, *arguments: str) -> list:
    """What a script prints as JSON under the released version, and under this one."""
    with tempfile.TemporaryDirectory() as folder:
        archive = ["git", "archive", RELEASED, "bridgecontract", "benchmarks"]
        files = subprocess.run(archive, cwd=ROOT, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x"], cwd=folder, check=True, input=files)
        command = [sys.executable, "-P", script, *arguments]
        return [
            json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": each}))
            for each in (folder, str(ROOT))
        ]


def least_time(work: Callable[[], object]) -> float:
    """With the time of any process that the work starts."""

    def clock() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times: list[float] = []
    while len(times) < 7 and sum(times) < 2:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def measure(*kinds: str) -> Iterator[object]:
    from benchmarks.harness import Figure

    for kind in kinds or KINDS:
        old, new = in_both(__file__, kind)
        for name, (goal, now) in new.items():
            detail = f"{now:.3g} s against {old[name][1]:.3g} s"
            yield Figure(f"{name}: times faster", old[name][1] / now, detail, at_least=goal)


def _rows(count: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    labels = (rng.random(count) < 0.3).astype(int)
    return labels, 0.3 * labels + 0.7 * rng.random(count)


def _command(*arguments: object) -> Callable[[], object]:
    command = [sys.executable, "-P", *map(str, arguments)]
    return partial(subprocess.run, command, check=True, capture_output=True)


def arrays(_: Path) -> Iterator[Case]:
    for count in (2000, 200_000, 5_000_000):
        labels, scores = _rows(count)
        certify, places = partial(bc.certify_predictions, labels, scores), np.arange(count)
        works = {
            "error rate": certify,
            "comparator and groups": partial(certify, comparator=scores**2, groups=places % 5),
            "log loss": partial(certify, target=bc.LogLoss(0.01)),
            "losses": partial(bc.certify_losses, scores),
            "losses of 0 or 1": partial(bc.certify_losses, labels),
            "clusters": partial(certify, clusters=places * 7919 % (count // 5)),
        }
        yield from ((f"{count:,} rows, {name}", 1, work) for name, work in works.items())
    ids = {"ids": np.arange(10**6), "train_ids": np.arange(10**6, 5 * 10**6)}
    yield "10⁶ ids against 4·10⁶", 3, partial(bc.certify_predictions, *_rows(10**6), **ids)


def files(folder: Path) -> Iterator[Case]:
    import pandas as pd
    from pyarrow import csv, table

    columns = dict(zip(("label", "score"), _rows(5 * 10**6), strict=True))
    csv.write_csv(table(columns), folder / "rows.csv")
    pd.DataFrame(columns)[: 10**6].to_json(folder / "rows.jsonl", orient="records", lines=True)

    def refused() -> None:
        with suppress(bc.InputError):
            bc.certify_table(folder / "rows.csv", label="score", score="label")
            raise AssertionError("the swapped columns were not refused")

    yield "Refusing 5·10⁶ rows of CSV with label and score swapped", 3, refused
    read = partial(bc.certify_table, folder / "rows.jsonl", label="label", score="score")
    yield "10⁶ JSON Lines", 1, read


def commands(folder: Path) -> Iterator[Case]:
    labels, scores = _rows(5000)
    shifts = [bc.NoShift(), bc.LabelShift(positive_rate=(0.1, 0.3)), bc.TotalVariation(0.01)]
    paths = [folder / f"{index}.json" for index in range(100)]
    for index, path in enumerate(paths):
        groups = np.arange(5000) * (index + 1) // 7 % 4 if index % 2 else None
        keywords = {"shift": shifts[index % 3], "groups": groups, "limit": 0.9}
        bc.certify_predictions(labels, scores, 0.4 + index / 500, **keywords).save(path)
    check = partial(_command, "-c", "from bridgecontract.cli import main; main()", "check")
    yield "import bridgecontract", 1, _command("-c", "import bridgecontract")
    yield "check", 1, check(paths[0])
    yield "One page for 100 contracts", 3, check(*paths, "--format=html")


def ledgers(folder: Path) -> Iterator[Case]:
    writer = importlib.import_module("benchmarks.ledger")
    contract = bc.certify_predictions(*_rows(1000), shift=bc.NoShift(), holdout_name="new")
    template = bc.Ledger(folder / "template.jsonl").add(contract).event
    ledger = writer._ledger(folder, list(writer._lines(template, 10**5)))
    ledger.add(contract)
    yield "The gate on a ledger of 10⁵ entries", 3, lambda: bc.Gate(ledger=ledger).check(contract)


def gaps(_: Path) -> Iterator[Case]:
    from scipy import sparse
    from sklearn.linear_model import LinearRegression

    rng, rows = np.random.default_rng(0), 100_000
    levels = rng.integers(1000, size=rows)
    X = sparse.csr_array((np.ones(rows), levels, np.arange(rows + 1)))
    y = np.sin(levels) + rng.normal(size=rows)
    gap = partial(bc.optimization_gap, LinearRegression().fit(X, y), X, y)
    yield "optimization_gap on 1,000 sparse dummies", 3, gap


KINDS = {kind.__name__: kind for kind in (arrays, files, commands, ledgers, gaps)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cases = KINDS[sys.argv[1]](Path(scratch))
        print(json.dumps({name: (goal, least_time(work)) for name, goal, work in cases}))
