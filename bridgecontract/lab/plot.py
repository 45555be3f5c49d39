"""The picture of a lab run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bridgecontract.base.figures import new_figure
from bridgecontract.lab.settings import START, Row, Settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GAPS_SHOWN = (1e-30, 1e200)
WIDEST_VIEW = 5 * START
_CURVES = {
    "objective_gap": ("objective gap", "C0", "-"),
    "valid_bound": ("textbook bound", "C1", "--"),
    "catalog_bound": ("tightest catalog bound", "C2", "-."),
}


def draw(settings: Settings, rows: Sequence[Row]) -> "Figure":
    figure = new_figure(width=10, height=4.4)
    title = f"{settings.optimizer}, κ = {settings.kappa:g}, rate {settings.learning_rate:g}"
    title += f", β = {settings.beta:g}" * (settings.optimizer != "gd")
    figure.suptitle(title + f", noise {settings.noise_sd:g}" * (settings.noise_sd > 0))
    _draw_path(figure.add_subplot(1, 2, 1), settings, rows)
    _draw_gaps(figure.add_subplot(1, 2, 2), rows)
    return figure


def _draw_path(axes: "Axes", settings: Settings, rows: Sequence[Row]) -> None:
    path = np.array([(row.x, row.y) for row in rows])
    outside = np.abs(path).max(axis=1) > WIDEST_VIEW
    path = path[: outside.argmax() + 1] if outside.any() else path
    reach = 1.1 * min(np.abs(path).max(), WIDEST_VIEW)
    x, y = np.meshgrid(*[np.linspace(-reach, reach, 201)] * 2)
    axes.contour(x, y, np.sqrt(x**2 + settings.kappa * y**2), 12, colors="0.85", linewidths=0.8)
    axes.plot(*path.T, ".-", markersize=4, linewidth=0.9, label="iterates")
    axes.plot(0, 0, "k+", markersize=11, label="minimum")
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xlabel="x", ylabel="y")
    axes.set_title("Path, until it leaves the view" if outside.any() else "Path")
    axes.legend(loc="upper left")


def _draw_gaps(axes: "Axes", rows: Sequence[Row]) -> None:
    for column, (label, color, style) in _CURVES.items():
        values = np.array([getattr(row, column) for row in rows], dtype=float)
        if not np.isnan(values).all():
            axes.semilogy(np.clip(values, *GAPS_SHOWN), style, color=color, label=label)
    bounded = rows[0].catalog_bound is not None
    axes.set(xlabel="step", title="Gap and its bounds" if bounded else "Gap (no bound applies)")
    axes.grid(alpha=0.3)
    axes.legend()
