"""Running the lab, and writing what it saw."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING

from bridgecontract.base.figures import save_figure
from bridgecontract.base.files import FilePath
from bridgecontract.lab.guarantees import explain_gaps, guarantees_of
from bridgecontract.lab.optimizers import OPTIMIZERS
from bridgecontract.lab.plot import draw
from bridgecontract.lab.settings import START, Row, Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("step", "x", "y", "objective_gap", "gradient_norm", "valid_bound", "catalog_bound")
DIVERGED_GAP = 1e300


@dataclass(frozen=True)
class LabRun:
    """An optimizer's run beside its proven bounds.

    Attributes:
        settings: What was run.
        rows: One for the start and one for each step.
        notes: Why a bound is missing, or why the run stopped early.
    """

    settings: Settings
    rows: tuple[Row, ...]
    notes: tuple[str, ...]

    def csv(self) -> str:
        """The rows, as `bridgecontract lab` prints them."""
        cells = map(attrgetter(*COLUMNS), self.rows)
        lines = (",".join(["" if cell is None else repr(cell) for cell in row]) for row in cells)
        return "\n".join((",".join(COLUMNS), *lines, ""))

    def plot(self, path: FilePath | None = None) -> "Figure":
        """Draw the iterates over f's contours, and the gap under its bounds. A path saves it.

        Args:
            path: A PNG, SVG or PDF file. Drawing needs the `plot` extra.
        """
        figure = draw(self.settings, self.rows)
        if path is not None:
            save_figure(figure, path)
        return figure


def run(
    *,
    optimizer: str = "gd",
    kappa: float = 20.0,
    learning_rate: float = 0.05,
    steps: int = 80,
    noise_sd: float = 0.0,
    beta: float = 0.9,
    seed: int = 7,
) -> LabRun:
    """Run "gd", "momentum" or "adam" on f = (x² + κy²)/2 from (4, 4).

    Gaussian noise is added to each coordinate of the gradient that the optimizer sees. The rows
    hold the exact gap and gradient norm. A diverging run stops before its numbers overflow.

    Args:
        optimizer: Momentum is v ← βv + g, x ← x − rate·v. Adam has β, 0.999 and 10⁻⁸, and corrects
            its bias.
        kappa: The condition number κ, at least 1.
        learning_rate: The step size.
        steps: The number of updates, up to 1,000,000.
        noise_sd: The standard deviation of the noise.
        beta: At least 0 and below 1.
        seed: The seed of the noise.
    """
    settings = Settings(
        optimizer=str(optimizer).lower(),
        kappa=float(kappa),
        learning_rate=float(learning_rate),
        steps=steps,
        noise_sd=float(noise_sd),
        beta=float(beta),
        seed=seed,
    )
    rows, notes = tuple(_rows(settings)), explain_gaps(settings)
    if rows[-1].step < steps:
        notes.append(
            f"The run diverged: it stops at step {rows[-1].step}, before the gap passes "
            f"{DIVERGED_GAP:g}. Lower the learning rate."
        )
    return LabRun(settings, rows, tuple(notes))


def _rows(settings: Settings) -> Iterator[Row]:
    along_x, along_y = (OPTIMIZERS[settings.optimizer](settings.beta) for _ in "xy")
    noise, guarantees = random.Random(int(settings.seed)), guarantees_of(settings)
    x = y = START
    for step in range(settings.steps + 1):
        gap, slope = settings.gap(x, y), settings.kappa * y
        if gap > DIVERGED_GAP:
            return
        yield Row(step, x, y, gap, math.hypot(x, slope), *guarantees(step))
        x -= settings.learning_rate * along_x.direction(noise.gauss(x, settings.noise_sd))
        y -= settings.learning_rate * along_y.direction(noise.gauss(slope, settings.noise_sd))
