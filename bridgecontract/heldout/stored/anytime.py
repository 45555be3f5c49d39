"""What a contract must be for its bounds to hold however often rows are added."""

from collections.abc import Sequence

from bridgecontract.base.errors import InputError, require
from bridgecontract.records.evidence.anytime import AnytimeMean
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.keywords import Options
from bridgecontract.records.spans import Measurement, MeasurementEvidence

_NEED_A_FIXED_SIZE = {"judge", "missing_labels"}
_FIXED_INSTEAD = "Fix the number of rows in advance, and leave out stopping="


def is_anytime(options: Options) -> bool:
    return options.get("stopping") == "anytime"


def as_anytime(evidence: MeasurementEvidence) -> MeasurementEvidence:
    """The same counts under the anytime rule. Other evidence has none, and stays as it is."""
    if type(evidence) is not HeldOutMean:
        return evidence
    unread = ("rule", "method", "ratio_bound", "pooling")
    return AnytimeMean(**{name: value for name, value in evidence if name not in unread})


def require_anytime(
    measurements: Sequence[Measurement], options: Options, *, is_direct: bool
) -> None:
    """Refuse a contract of which any bound would still need a fixed number of rows."""
    require("method" not in options, "an anytime bound has one method. Leave out method=")
    for keyword in sorted(_NEED_A_FIXED_SIZE & options.keys())[:1]:
        raise InputError(f"there is no anytime bound with {keyword}=. {_FIXED_INSTEAD}")
    require(
        is_direct and measurements,
        f"only one frozen model, alone or against another, has an anytime bound. {_FIXED_INSTEAD}",
    )
    for each in measurements:
        require(
            isinstance(each.evidence, AnytimeMean),
            f"this claim on {each.quantity} has no anytime bound: only a mean over rows has one. "
            + _FIXED_INSTEAD,
        )
        require(
            not getattr(each.evidence, "groups_from_rows", None),
            "an anytime bound needs its groups fixed in advance, since one that turns up later "
            "would need confidence that has been spent. List them all in group_names=",
        )
