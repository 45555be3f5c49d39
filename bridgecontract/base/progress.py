"""What is being done, shown on a terminal once it has taken a second. Elsewhere, nothing."""

import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Lock, Thread, get_ident
from typing import TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 1.0
_FRAME_SECONDS = 0.1


@dataclass(eq=False)
class Task:
    """One line of the display."""

    description: str
    total: int | None = None
    done: int = 0
    started: float = field(default_factory=time.monotonic)
    thread: int = field(default_factory=get_ident)

    def line(self) -> str:
        count = f": {self.done:,}" + f" of {self.total or 0:,}" * bool(self.total)
        seconds = time.monotonic() - self.started
        return f"{self.description}{count * bool(self.done or self.total)} ({seconds:.0f} s)"


class _Display:
    """A thread draws the open tasks, so work that has no steps shows too."""

    def __init__(self) -> None:
        self._tasks: list[Task] = []
        self._lock, self._ended = Lock(), Event()

    def is_seen(self) -> bool:
        """While it draws, Rich stands in for standard error, and may deny being a terminal."""
        return bool(self._tasks or (sys.stderr and not sys.stderr.closed and sys.stderr.isatty()))

    def open(self, task: Task) -> None:
        with self._lock:
            self._tasks.append(task)
            if len(self._tasks) == 1:
                self._ended.clear()
                self._drawer = Thread(target=self._draw, daemon=True)
                self._drawer.start()

    def close(self, task: Task) -> None:
        """The last one waits until the lines are erased, so that a result is printed in peace."""
        if task not in self._tasks:
            return
        with self._lock:
            # A traceback can keep an inner generator open, so its task ends here too.
            at = self._tasks.index(task)
            self._tasks[at:] = [each for each in self._tasks[at:] if each.thread != task.thread]
            if not self._tasks:
                self._ended.set()
                self._drawer.join()

    def _draw(self) -> None:
        if self._ended.wait(QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner, console = Spinner("line"), Console(stderr=True)
        with Live(
            console=console, transient=True, auto_refresh=False, redirect_stdout=False
        ) as live:
            while True:
                old = time.monotonic() - QUIET_SECONDS / 2
                lines = (task.line() for task in self._tasks.copy() if task.started <= old)
                spinner.update(text=Text("\n  ".join(lines)))
                live.update(spinner, refresh=True)
                if self._ended.wait(_FRAME_SECONDS):
                    return


_DISPLAY = _Display()


@contextmanager
def working(description: str, total: int | None = None) -> Iterator[Task]:
    """Show a line while a block runs. It also decorates a function."""
    task = Task(description, total)
    if not _DISPLAY.is_seen():
        yield task
        return
    _DISPLAY.open(task)
    try:
        yield task
    finally:
        _DISPLAY.close(task)


def tracked(
    items: Iterable[Item], description: str, size: Callable[[Item], int] | None = None
) -> Generator[Item, None, None]:
    """The items, with a count of those that are done, or of their sizes."""
    total = len(items) if isinstance(items, Sized) and size is None else None
    with working(description, total) as task:
        for item in items:
            yield item
            task.done += 1 if size is None else size(item)
