"""The keywords that every certify call shares."""

import difflib
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, TypedDict, cast

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.files import FilePath
from bridgecontract.metrics.targets import Target, TargetLoss
from bridgecontract.records.claims import Claim
from bridgecontract.records.classes import ModelClass
from bridgecontract.records.contract import Testing
from bridgecontract.records.evidence.shift import Shift


class Options(TypedDict, total=False):
    """Every keyword is optional, and None means its default."""

    target: Target | None
    """The loss on one row. The error rate by default."""
    limit: float | None
    """An upper limit on the headline claim, and on each group's."""
    claims: Sequence[Claim] | None
    """The claims to make. With `limit` as well, they follow the headline."""
    confidence: float | None
    """0.95 by default."""
    testing: Testing | None
    """"together" by default. "all-must-pass" is sharper, and proves only a pass."""
    method: Literal["gaffke", "kl"] | None
    shift: Shift | None
    """How deployment may differ. Unknown by default, which gives Reference-bounded."""
    holdout_from: Literal["reference", "deployment"] | None
    """Rows drawn from deployment itself need no declared shift."""

    positive: object
    """The label that is flagged. Not needed for 0/1, booleans, ±1, yes/no or true/false."""
    classes: Sequence[object] | None
    """Every class, in the order of the columns of a matrix of scores."""
    comparator_name: str | None
    """"incumbent" by default."""
    comparator_threshold: float | None
    """For a comparator's scores. The model's threshold by default."""

    groups: Any
    """The subgroup of each row."""
    group_names: Sequence[object] | None
    """Subgroups to cover even if no held-out row is in them."""
    counts: Any
    """How many rows each row stands for."""
    clusters: Any
    """The customer, or other independent unit, of each row."""
    weight_by: Literal["cluster", "row"] | None
    """Whether each cluster counts equally, the default, or each row."""
    max_cluster_rows: int | None
    """For weighting by row: the most rows that any cluster in the population has."""
    ids: Any
    """An id for each held-out row. It names the set in a ledger."""
    train_ids: Any
    """The ids of the training rows. An id in both is refused."""
    holdout_name: str | None
    """A name for the held-out set, under which a ledger counts its uses."""

    name: str | None
    version: str | None
    model_file: FilePath | None
    """The file that will ship. Its digest ties the contract to it."""
    model_class: ModelClass | str | None
    reference: str | None
    deployment: str | None
    owner: str | None
    valid_for: timedelta | float | None
    """A duration, or a number of days. A year by default."""
    issued: datetime | None
    """Now by default."""


def read_options(given: Mapping[str, object]) -> Options:
    """Refuse a misspelled keyword, which would otherwise be ignored, and drop those set to None."""
    for name in given.keys() - Options.__optional_keys__:
        close = difflib.get_close_matches(name, Options.__optional_keys__, n=1)
        hint = f"Did you mean {close[0]}=?" if close else "See bridgecontract.Options."
        raise InputError(f"unknown keyword {name}=. {hint}")
    claims, target = given.get("claims") or (), given.get("target")
    require(
        isinstance(claims, Sequence) and all(isinstance(claim, Claim) for claim in claims),
        'claims= takes a list of Claim, as [Claim("recall", at_least=0.8)]',
    )
    require(
        target is None or isinstance(target, TargetLoss),
        f"target= takes a loss such as Costs(false_positive=1, false_negative=10), got {target!r}",
    )
    return cast(Options, {name: value for name, value in given.items() if value is not None})
