"""The picture of a comparison: certificate against cost."""

import textwrap
from typing import TYPE_CHECKING

from bridgecontract.base.errors import require
from bridgecontract.base.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bridgecontract.runs.compare import Comparison

MOST_LABELS = 20


def draw_frontier(comparison: "Comparison", cost: str) -> "Figure":
    frontier = comparison.frontier(cost)
    require(frontier, f"no run has both a certificate and its {cost}: there is nothing to plot")
    placed = [run for run in comparison.runs if None not in (run.gap, getattr(run, cost))]
    points = {run: (getattr(run, cost), run.gap or 0.0) for run in placed}
    costs, gaps = zip(*points.values(), strict=True)

    figure = new_figure(width=7.5, height=5)
    axes = figure.add_subplot()
    axes.plot(costs, gaps, "o", color="0.6", label="other runs" * (len(points) > len(frontier)))
    axes.step(*zip(*map(points.get, frontier), strict=True), "o-", where="post", label="frontier")
    for run in placed if len(placed) <= MOST_LABELS else frontier[:MOST_LABELS]:
        label = f"{textwrap.fill(run.name, 16, max_lines=2)}\ntrials: {run.tuning_trials}"
        axes.annotate(
            label, points[run], xytext=(6, 5), textcoords="offset points", size=9, parse_math=False
        )
    level = f" (confidence {comparison.confidence:g})" * any(run.is_random for run in placed)
    axes.set(
        title="Certificate against cost",
        xlabel=cost.replace("_", " "),
        ylabel=f"certified objective gap{level}",
        xscale="log" if min(costs) > 0 else "linear",
        yscale="log" if min(gaps) > 0 else "linear",
    )
    axes.margins(0.3, 0.15)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.supxlabel(_caption(comparison, cost), size=9, parse_math=False)
    return figure


def _caption(comparison: "Comparison", cost: str) -> str:
    confounds = [name.replace("_", " ") for name in comparison.unmatched if name != cost]
    absent = [run.name for run in comparison.runs if None in (run.gap, getattr(run, cost))]
    lists = {"Also unmatched": confounds, "Not shown, for lack of a certificate or cost": absent}
    lines = (f"{title}: {', '.join(names)}" for title, names in lists.items() if names)
    return "\n".join(textwrap.fill(line, 105, max_lines=2) for line in lines)
