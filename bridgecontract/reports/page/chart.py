"""A chart as data. One template draws them all, so a plot needs no markup of its own."""

from dataclasses import dataclass
from typing import Literal

from bridgecontract.reports.page.scales import Scale

Point = tuple[float, float]
"""Across, then up, in the units of the axes."""


@dataclass(frozen=True)
class Axis:
    scale: Scale
    title: str = ""
    in_percent: bool = False
    rows: tuple[str, ...] = ()
    """Names in place of numbers, for the upright axis. The last is at 1, and the first on top."""
    limit: float | None = None
    """Drawn as a dashed line through the chart."""

    @classmethod
    def of_rows(cls, names: tuple[str, ...]) -> "Axis":
        return cls(Scale(0.6, len(names) + 0.8, 1), rows=names)


@dataclass(frozen=True)
class Line:
    points: tuple[Point, ...]
    style: Literal["curve", "rival", "guide"] = "curve"


@dataclass(frozen=True)
class Dot:
    point: Point
    style: Literal["bound", "seen"]
    """Filled for what is proved, and hollow for what the rows show."""


@dataclass(frozen=True)
class Chart:
    across: Axis
    up: Axis
    summary: str
    """What it shows, for a reader who cannot see it."""
    lines: tuple[Line, ...] = ()
    dots: tuple[Dot, ...] = ()
    declared: tuple[float, float] | None = None
    declared_as: str = "declared"
    """A shaded range across."""
    is_square: bool = False
    """For two axes of one scale, whose diagonal means something."""


@dataclass(frozen=True)
class Plot:
    """A chart with its own section on the page."""

    title: str
    lead: str
    chart: Chart
