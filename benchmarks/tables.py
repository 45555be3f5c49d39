"""Certifying large files of predictions.

The files have a label, a score, a group and a customer, and are written to a temporary folder.
Time is that of `certify_table` on a CSV file of 10⁷ rows, over that of `pandas.read_csv` loading
it, both with their default threads and their imports done. Memory is the peak resident size of the
whole `bridgecontract certify` command, in a process of its own. It needs Linux. The weighted
contract claims recall over 50,000 clusters of 1 to 99 rows.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd

import bridgecontract as bc
from benchmarks.harness import Figure, in_turn

ROWS = """
    select (hash(i) % 5 = 0)::tinyint as label,
           round(0.3 * label + 0.7 * (hash(i, 1) % 10000000) / 1e7, 6)::float as score,
           ['north', 'south', 'west'][1 + i // 5 % 3] as region, i // 5 as customer
    from range({count}) as numbers(i)
"""
REPORT_PEAK = """
import atexit, pathlib, sys
from bridgecontract.cli import main
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(status.read_text().split("VmHWM:")[1].split()[0]))
main()
"""
COLUMNS = {"label": "label", "score": "score", "groups": "region"}


def write_rows(path: Path, count: int) -> Path:
    with duckdb.connect() as connection:
        connection.execute("set enable_progress_bar = false")
        rows = connection.sql(ROWS.format(count=count))
        (rows.write_csv if path.suffix == ".csv" else rows.write_parquet)(str(path))
    return path


def peak_megabytes(table: Path, contract: Path, *options: str) -> float:
    columns = [f"--{option}={column}" for option, column in COLUMNS.items()]
    command = [sys.executable, "-c", REPORT_PEAK, "certify", table, "-o", contract]
    done = subprocess.run([*command, *columns, *options], check=True, capture_output=True)
    return int(done.stdout.split()[-1]) * 1024 / 1e6


def csv_times(table: Path) -> Iterator[Figure]:
    cases = {
        "error rate": {},
        "log loss": {"target": bc.LogLoss(0.01)},
        "squared error": {"target": bc.SquaredError(low=0, high=1)},
        "clusters": {"clusters": "customer"},
    }
    for name, options in cases.items():
        ours = partial(bc.certify_table, table, **COLUMNS, **options)
        taken, loading = in_turn(ours, partial(pd.read_csv, table), repeats=5)
        detail = f"{taken:.2f} s against {loading:.2f} s"
        title = f"CSV of 10⁷ rows, {name}: time over pandas.read_csv"
        yield Figure(title, taken / loading, detail, at_most=2 if name == "clusters" else 1)


def refusal_times(table: Path) -> Iterator[Figure]:
    def refused(path: Path, **columns: str) -> None:
        with suppress(bc.InputError):
            bc.certify_table(path, **COLUMNS | columns)
            raise AssertionError(f"{path} was not refused")

    spoiled = Path(shutil.copy(table, table.with_name("spoiled.csv")))
    with spoiled.open("a") as file:
        file.write("1,#DIV/0!,north,0\n")
    success, swapped, late = in_turn(
        partial(bc.certify_table, table, **COLUMNS),
        partial(refused, table, label="score", score="label"),
        partial(refused, spoiled),
    )
    for name, taken in (("label and score swapped", swapped), ("a bad last cell", late)):
        detail = f"{taken:.2f} s against {success:.2f} s"
        yield Figure(
            f"Refusing that CSV, {name}: time over a success", taken / success, detail, at_most=1
        )


def parquet_sizes(folder: Path) -> Iterator[Figure]:
    table, contract = write_rows(folder / "rows.parquet", 10**8), folder / "contract.json"
    sizes = []
    cases = {"error rate": (), "Brier": ("--target=brier",), "clusters": ("--cluster=customer",)}
    for name, options in cases.items():
        peak = peak_megabytes(table, contract, *options)
        sizes.append(contract.stat().st_size / 1000)
        yield Figure(f"Parquet of 10⁸ rows, {name}: peak MB", peak, at_most=500)
    yield Figure("Contract for 10⁸ rows: kB", max(sizes), "the largest of the three", at_most=100)


def weighted_size() -> Figure:
    rng = np.random.default_rng(0)
    customers = np.repeat(np.arange(50_000), rng.integers(1, 100, 50_000))
    labels = rng.random(customers.size) < 0.3
    scores = 0.3 * labels + 0.7 * rng.random(customers.size)
    claims = [bc.Claim("recall", at_least=0.5)]
    contract = bc.certify_predictions(labels, scores, clusters=customers, claims=claims)
    size = len(contract.to_json().encode()) / 1000
    return Figure("Contract with recall over clusters of many sizes: kB", size, at_most=100)


def grouped_sizes() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    labels, groups = rng.random(10**6) < 0.3, rng.integers(1000, size=10**6)
    scores = 0.3 * labels + 0.7 * rng.random(10**6)
    contract = bc.certify_predictions(labels, scores, groups=groups, shift=bc.NoShift(), limit=0.5)
    size = len(contract.to_json().encode()) / 1000
    yield Figure("Contract with 1,000 groups: kB", size, at_most=100)
    page = len(contract.evaluate().report("html").encode()) / 1000
    yield Figure("Its HTML page: kB", page, at_most=300)


def measure() -> Iterator[Figure]:
    yield weighted_size()
    yield from grouped_sizes()
    with TemporaryDirectory() as folder:
        table = write_rows(Path(folder, "rows.csv"), 10**7)
        yield from csv_times(table)
        yield from refusal_times(table)
        yield from parquet_sizes(Path(folder))
