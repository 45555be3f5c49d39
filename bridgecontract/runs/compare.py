"""Comparing runs: what each cost, which budgets differ, and which are on the frontier."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.figures import save_figure
from bridgecontract.base.files import FilePath
from bridgecontract.base.rounding import round_up
from bridgecontract.rates import Confidence
from bridgecontract.rates.constants import look_up
from bridgecontract.runs.check import RunCheck
from bridgecontract.runs.frontier import draw_frontier

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_RUNS = 1000

# Each cost, with the ratio within which two runs count as matched. Time and memory are noisy.
COSTS = {
    "examples_processed": 1.0,
    "oracle_calls": 1.0,
    "wall_seconds": 1.1,
    "peak_memory_bytes": 1.1,
    "tuning_trials": 1.0,
}
BUDGETS = (*COSTS, "precision", "stopping_event")


@dataclass(frozen=True, kw_only=True)
class RunCosts:
    """One line of a comparison. A cost that was not recorded is None.

    Attributes:
        name: The run's name.
        examples_processed: The rows that it went through, repeats included.
        oracle_calls: Its gradient evaluations.
        wall_seconds: Its time.
        peak_memory_bytes: Its memory.
        tuning_trials: How many runs it was the best of.
        precision: Its float type.
        stopping_event: What ended it.
        gap: The certified objective gap of this one run, at the comparison's confidence.
        is_random: Whether the gap needs that confidence. A deterministic one always holds.
        reasons: Why there is no gap.
    """

    name: str
    examples_processed: int
    oracle_calls: int
    wall_seconds: float | None
    peak_memory_bytes: int | None
    tuning_trials: int
    precision: str
    stopping_event: str
    gap: float | None
    is_random: bool
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    """Finished runs side by side. Print it for a table.

    Attributes:
        runs: What each cost, and what it proves.
        unmatched: The budgets that differ or were not recorded. Each confounds the comparison. Time
            and memory may differ by 10%.
        confidence: At which a bound in expectation is shown.
    """

    runs: tuple[RunCosts, ...]
    unmatched: tuple[str, ...]
    confidence: float

    def frontier(self, cost: str = "examples_processed") -> tuple[RunCosts, ...]:
        """The runs that no other beats in both cost and certificate, from the cheapest.

        Args:
            cost: The attribute of `RunCosts` to compare by.
        """
        look_up(COSTS, cost, "cost")
        placed = (run for run in self.runs if None not in (run.gap, getattr(run, cost)))
        best: list[RunCosts] = []
        for run in sorted(placed, key=lambda run: (getattr(run, cost), run.gap)):
            if not best or (run.gap or 0) < (best[-1].gap or 0):
                best.append(run)
        return tuple(best)

    def plot(self, path: FilePath | None = None, *, cost: str = "examples_processed") -> "Figure":
        """Draw each certificate against its cost, with the frontier. A path saves it.

        Args:
            path: A PNG, SVG or PDF file. Drawing needs the `plot` extra.
            cost: The attribute of `RunCosts` to compare by.
        """
        figure = draw_frontier(self, cost)
        if path is not None:
            save_figure(figure, path)
        return figure

    def __str__(self) -> str:
        rows = [["", *(run.name for run in self.runs), ""]]
        for budget in BUDGETS:
            cells = (_shown(getattr(run, budget)) for run in self.runs)
            rows.append(
                [budget.replace("_", " "), *cells, "unmatched" * (budget in self.unmatched)]
            )
        gaps = ("none" if run.gap is None else f"{round_up(run.gap):g}" for run in self.runs)
        rows.append(["certified gap", *gaps, "other objectives" * ("objective" in self.unmatched)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        blocked = (run for run in self.runs if run.reasons)
        lines += (f"{run.name} has no certificate: {'; '.join(run.reasons)}" for run in blocked)
        return "\n".join(lines)


def compare_runs(checks: Sequence[RunCheck], *, confidence: float = 0.95) -> Comparison:
    """Set finished runs side by side. A bound in expectation is shown as it holds for one run.

    Args:
        checks: What `check_run` gave for each run.
        confidence: The chance that the bound holds.
    """
    require(2 <= len(checks) <= MAX_RUNS, f"compare 2 to {MAX_RUNS:,} runs, got {len(checks)}")
    runs = tuple(_costs(check, confidence) for check in checks)
    unmatched = list(_unmatched(runs))
    if len(set(map(_objective, checks))) > 1:
        unmatched.append("objective")
    return Comparison(runs, tuple(unmatched), confidence)


def _costs(check: RunCheck, confidence: float) -> RunCosts:
    manifest, outcome = check.manifest, check.outcome
    if outcome is None:
        raise InputError(f"{manifest.name}: a comparison needs its outcome. Pass it to check_run")
    return RunCosts(
        name=manifest.name,
        precision=manifest.oracle.precision,
        stopping_event=outcome.stopping_event,
        gap=check.gap.for_one_run(confidence=confidence) if check.gap else None,
        is_random=check.gap is not None and check.gap.confidence is Confidence.EXPECTATION,
        reasons=check.reasons,
        **{cost: getattr(outcome, cost) for cost in COSTS},
    )


def _unmatched(runs: Sequence[RunCosts]) -> Iterator[str]:
    for budget in BUDGETS:
        values = {getattr(run, budget) for run in runs}
        if None in values or (
            max(values) > COSTS[budget] * min(values) if budget in COSTS else len(values) > 1
        ):
            yield budget


def _objective(check: RunCheck) -> tuple[object, ...]:
    manifest = check.manifest
    return manifest.loss, manifest.oracle.examples, manifest.model.replace(initialization="any")


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.6g}"
    return f"{value:,}" if isinstance(value, int) else str(value or "not recorded")
