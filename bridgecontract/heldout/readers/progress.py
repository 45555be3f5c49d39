"""A count of the rows read, on a terminal."""

import sys
import time
from collections.abc import Generator, Iterable

from bridgecontract.heldout.readers.blocks import Block

QUIET_SECONDS = 1.0
"""A read that ends sooner shows nothing."""


def with_progress(blocks: Iterable[Block]) -> Generator[Block, None, None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield from blocks
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    text = TextColumn("Reading {task.description!r}: {task.completed:,} rows", markup=False)
    console, started = Console(stderr=True), time.monotonic()
    parts = (text, BarColumn(), TimeElapsedColumn())
    bar = Progress(*parts, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("", total=None)
    try:
        for block in blocks:
            bar.update(task, description=block.source, advance=len(block))
            if time.monotonic() - started >= QUIET_SECONDS:
                bar.start()
            yield block
    finally:
        if bar.live.is_started:
            bar.stop()
