"""Measuring a mean whose bounds hold however often rows are added."""

from collections.abc import Sequence
from typing import Any

from bridgecontract.base.errors import require
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.measures.means import MeanMeasure
from bridgecontract.records.evidence.anytime import AnytimeMean
from bridgecontract.records.spans import Measurement

_UNREAD = ("rule", "method", "ratio_bound", "pooling")


class AnytimeMeasure(MeanMeasure):
    """The counts of any mean, under the anytime rule."""

    def evidence(self, census: Census, **fields: Any) -> AnytimeMean:
        counts = super().evidence(census, **fields)
        require(
            not counts.groups_from_rows,
            "an anytime bound needs its groups fixed in advance, since one that turns up later "
            "would need confidence that has been spent. List them all in group_names=",
        )
        return AnytimeMean(**{name: value for name, value in counts if name not in _UNREAD})


def require_anytime(measurements: Sequence[Measurement], *, is_direct: bool) -> None:
    """Refuse a contract of which any bound would still need a fixed number of rows."""
    require(
        is_direct
        and measurements
        and all(isinstance(each.evidence, AnytimeMean) for each in measurements),
        "only one frozen model, alone or against another, has an anytime bound. Fix the number of "
        "rows in advance, and leave out stopping=",
    )
