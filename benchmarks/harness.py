"""What every benchmark shares: a figure with its target, and a timer."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One measured figure, usually a ratio to a peer taken in the same run."""

    name: str
    value: float
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None

    def row(self) -> str:
        return f"| {self.name} | {self.value:.4g} | {self.detail} |"

    def against_target(self) -> str:
        limits = [f"≥ {self.at_least:g}"] if self.at_least is not None else []
        limits += [f"≤ {self.at_most:g}"] if self.at_most is not None else []
        met = (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )
        return ", ".join(limits) + ("" if met else " MISSED")


def in_turn(*works: Callable[[], object], repeats: int = 3) -> list[float]:
    """The shortest wall time of each. They take turns, since a shared machine's speed drifts."""

    def once(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    rounds = [[once(work) for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    return in_turn(work, repeats=repeats)[0]
