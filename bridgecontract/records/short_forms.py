"""Targets, shifts and claims as one short text, for the command line and the set-up file."""

import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.record import fold, tagged_by
from bridgecontract.metrics.targets import Target
from bridgecontract.metrics.targets.own import with_title
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Words
from bridgecontract.records.evidence.shift import Shift

_SHORT_NAMES = {"none": "no-shift", "log-loss": "clipped-log-loss", "brier": "clipped-brier"}
_FIRST_FIELDS = {
    "total-variation": "radius",
    "chi-square": "radius",
    "kl": "radius",
    "likelihood-ratio": "ratio",
    "label-shift": "positive_rate",
    "score-mix": "bins",
    "queue": "capacity",
    "clipped-log-loss": "clip",
    "clipped-brier": "clip",
    "capped-error": "cap",
    "relative-error": "cap",
    "abstaining": "below",
    "intervals": "max_width",
}


def _in_short(text: str) -> tuple[str, dict[str, Any]]:
    """Read "kind:0.1" or "kind:key=0.1,key=0.2..0.5"."""
    kind, _, arguments = text.partition(":")
    kind = _SHORT_NAMES.get(fold(kind), fold(kind))
    fields: dict[str, Any] = {}
    for argument in filter(None, arguments.split(",")):
        key, _, value = argument.rpartition("=")
        key = key.strip() or _FIRST_FIELDS.get(kind, "")
        require(
            key and key not in fields, f"name each value once, as in low=0,high=1. Got {text!r}"
        )
        read = str.strip if key == "name" or (kind, key) == ("abstaining", "value") else _number
        ends = [read(end) for end in value.split("..")]
        fields[key] = ends[0] if len(ends) == 1 else ends
    return kind, fields


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r:.60} is not a number") from None


def _short_target(value: Any) -> Any:
    if isinstance(value, str):
        kind, fields = _in_short(value)
        value = {key.replace("-", "_"): each for key, each in fields.items()} | {"kind": kind}
    return with_title(value) if isinstance(value, dict) else value


def _short_shift(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    kind, fields = _in_short(value)
    if kind == "subgroup-mix" or (kind == "label-shift" and "positive_rate" not in fields):
        fields = {"shares": fields} if fields else {}
    if isinstance(bins := fields.get("bins"), float) and bins.is_integer():
        fields["bins"] = int(bins)
    return fields | {"rule": kind if "/" in kind else f"{kind}/1"}


def _short_claim(value: Any) -> Any:
    """Read "recall", "risk <= 0.1" or "recall:label=fraud,gap_across=sex <= 0.05"."""
    if isinstance(value, str):
        value = _claim_fields(value)
    if isinstance(value, dict) and "target" in value:
        return value | {"target": _short_target(value["target"])}
    return value


def _claim_fields(text: str) -> dict[str, Any]:
    # The limit comes last, since a group may be called "<=50K".
    about, *limit = re.split("(?<![=,])([<>]=)(?!.*[<>]=)", text)
    metric, _, arguments = about.partition(":")
    # A value runs up to the next key of a claim, so it may have commas and keys of its own.
    keys = "|".join(name.replace("_", "[-_]") for name in Claim.model_fields)
    stray, *pairs = re.split(rf"(?:^|,)\s*({keys})\s*=", arguments)
    require(
        not stray.strip(),
        f"{stray!r:.60} is no part of a claim. Write it as recall:label=fraud,gap_across=sex<=0.05",
    )
    fields: dict[str, Any] = {"metric": metric}
    for key, given in zip(pairs[::2], pairs[1::2], strict=True):
        name = key.replace("-", "_")
        require(name not in fields, f"give {name} once. Got {text!r:.200}")
        fields[name] = _CLAIM_VALUES.get(name, str)(given.strip())
    if limit:
        fields["at_most" if limit[0] == "<=" else "at_least"] = _number(limit[1])
    return fields


_CLAIM_VALUES: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("beta", "k", "at_most", "at_least"), _number),
    "bands": lambda text: [_number(edge) for edge in text.split(",")],
    "worst_of": lambda text: [name.strip() for name in text.split(",")],
}


def _short_words(value: Any) -> Any:
    """Read "positive=default,flagged=declined"."""
    if not isinstance(value, str):
        return value
    return {key.strip(): word for key, _, word in (p.partition("=") for p in value.split(","))}


AnyShift = Annotated[Shift, Field(discriminator="rule"), tagged_by("rule")]
ShortShift = Annotated[
    AnyShift, BeforeValidator(_short_shift, json_schema_input_type=AnyShift | str)
]
ShortTarget = Annotated[Target, BeforeValidator(_short_target, json_schema_input_type=Target | str)]
ShortClaim = Annotated[Claim, BeforeValidator(_short_claim, json_schema_input_type=Claim | str)]
ShortWords = Annotated[Words, BeforeValidator(_short_words, json_schema_input_type=Words | str)]
