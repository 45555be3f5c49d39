"""Each claim drawn against its limit. Claims about the same metric share a scale."""

from collections import defaultdict
from dataclasses import dataclass

from bridgecontract.evaluation.result import ClaimResult
from bridgecontract.reports import excerpts, wording
from bridgecontract.reports.checked import Checked

CLAIMS_DRAWN = 30
MARGIN = 8.0


@dataclass(frozen=True)
class Gauge:
    """Positions are percentages of the width, and None where there is nothing to mark."""

    result: ClaimResult
    bound: float | None
    observed: float | None
    opposite: float | None
    limit: float | None


def gauges_of(checked: Checked) -> list[Gauge]:
    results = excerpts.pressing_claims(checked, CLAIMS_DRAWN)
    marks: dict[object, list[float]] = defaultdict(list)
    for result in results:
        # A vacuous bound runs off the end, so that it does not squeeze the others.
        figures = _figures(result)[result.vacuous :]
        if result.claim.limit is None:
            figures += (0.0,)
        marks[wording.measure_of(result.claim)] += [
            figure for figure in figures if figure is not None
        ]
    return [
        Gauge(
            result,
            *(
                _position(each, marks[wording.measure_of(result.claim)])
                for each in _figures(result)
            ),
        )
        for result in results
    ]


def _figures(result: ClaimResult) -> tuple[float | None, ...]:
    return result.bound, result.observed, result.opposite_bound, result.claim.limit


def _position(value: float | None, marks: list[float]) -> float | None:
    if value is None or not marks:
        return None
    low, high = min(marks), max(marks)
    share = (value - low) / ((high - low) or 1)
    return min(99.0, max(1.0, MARGIN + (100 - 2 * MARGIN) * share))
