"""Numbers and times as text. A bound is rounded to its safe side."""

from datetime import datetime
from decimal import ROUND_FLOOR, Decimal

from bridgecontract.base.rounding import round_down, round_up
from bridgecontract.records.claims import Side


def bound_text(value: float, side: Side = "upper", *, limit: float | None = None) -> str:
    """A bound rounded to its safe side: to four digits, or as many as keep it clear of a limit."""
    outward = round_up if side == "upper" else round_down
    digits, shown = 4, outward(value)
    while limit is not None and shown != value and min(value, shown) <= limit <= max(value, shown):
        digits += 1
        shown = outward(value, digits)
    return number(shown)


def number(value: float) -> str:
    """A number in full, as it would be typed."""
    return repr(float(value) + 0.0).removesuffix(".0")


def figure(value: float) -> str:
    """What the rows show is no bound, so it is rounded to the nearest four digits."""
    return number(float(f"{value:.4g}"))


def percent(confidence: float) -> str:
    """Rounded down to one decimal, or to two digits of what is missing: 95.1%, but 99.99%."""
    level = Decimal(repr(float(confidence))) * 100
    step = Decimal(10) ** min(-1, (100 - level).adjusted() - 1)
    return f"{level.quantize(step, ROUND_FLOOR).normalize():f}%"


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
