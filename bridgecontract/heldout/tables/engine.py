"""DuckDB as an embedded engine: bounded memory, no extensions, and no file but those named."""

import glob
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import duckdb

from bridgecontract.base.errors import require

MAX_THREADS = 4
MEGABYTES_PER_THREAD = 128
QUIET_SECONDS = 1.0
"""A read that ends sooner shows no progress bar."""


@dataclass(frozen=True)
class Engine:
    """A private database, and the folder that holds whatever does not fit in its memory."""

    connection: duckdb.DuckDBPyConnection
    scratch: Path

    def literal(self, path: Path) -> str:
        """The pattern that stands for this one file. An absolute path is never a URL."""
        absolute = path.resolve()
        pattern = glob.escape(str(absolute))
        matches = self.connection.execute("from glob(?)", [pattern]).fetchall()
        require(
            [Path(match) for (match,) in matches] == [absolute],
            f"{path}: DuckDB would take this name for a pattern. Rename the file or its folder",
        )
        return pattern

    def stored(self, rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
        """The same rows in the same order, computed once."""
        name = f"rows_{uuid4().hex}"
        rows.create(name)
        return self.connection.table(name)


@contextmanager
def engine_for(path: Path) -> Iterator[Engine]:
    """An engine that shows its progress through a file."""
    with _engine() as engine, _progress(engine.connection, path):
        yield engine


def pages(rows: duckdb.DuckDBPyRelation, size: int) -> Iterator[list[list[Any]]]:
    """The rows in order, as one list for each column. DuckDB would hold a result whole."""
    with _engine() as engine:
        copy = engine.scratch / "rows.parquet"
        rows.write_parquet(str(copy))
        stored = engine.connection.read_parquet(engine.literal(copy), hive_partitioning=False)
        for start in range(0, len(stored), size):
            yield [each.tolist() for each in stored.limit(size, start).fetchnumpy().values()]


@contextmanager
def _engine() -> Iterator[Engine]:
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    with TemporaryDirectory(prefix="bridgecontract-") as scratch:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "enable_external_file_cache": False,
            "threads": threads,
            "memory_limit": f"{max(threads, 2) * MEGABYTES_PER_THREAD}MB",
            "temp_directory": str(Path(scratch, "spill")),
        }
        with duckdb.connect(config=settings) as connection:
            connection.execute("set enable_progress_bar_print = false")
            yield Engine(connection, Path(scratch))


@contextmanager
def _progress(connection: duckdb.DuckDBPyConnection, path: Path) -> Iterator[None]:
    """Draw on standard error: DuckDB's own bar would go to standard output."""
    if not sys.stderr.isatty():
        yield
        return
    connection.execute("set enable_progress_bar = true")
    done = threading.Event()
    painter = threading.Thread(target=_paint, args=(connection, path, done), daemon=True)
    painter.start()
    try:
        yield
    finally:
        done.set()
        painter.join()


def _paint(connection: duckdb.DuckDBPyConnection, path: Path, done: threading.Event) -> None:
    if done.wait(QUIET_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("Reading {task.description!r}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(path.name, total=100)
        while not done.wait(0.1):
            bar.update(task, completed=min(max(connection.query_progress(), 0), 99))
