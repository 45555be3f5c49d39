"""Rows as checked NumPy columns. Every source is accepted and refused by the same checks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import MAX_MAGNITUDE
from bridgecontract.bounds.mean.sample import MAX_ROWS
from bridgecontract.heldout.columns import (
    Categories,
    categories_of,
    names_with_gaps,
    numbers_of,
    refuse,
    role_of,
    roles_of,
)
from bridgecontract.heldout.hedged_outputs import ends_of, membership_of, require_no_sets
from bridgecontract.heldout.keys import Keys, keys_of
from bridgecontract.heldout.labels.blank_cells import pointing_to_the_keyword, without_blanks
from bridgecontract.heldout.labels.gold_scores import split_gold
from bridgecontract.heldout.request import LABELS, REPEATS, Request, Scorer, decisions_role
from bridgecontract.heldout.source import Cells, Chunk, Coded
from bridgecontract.metrics.targets import Intervals, RangedLoss, TargetLoss
from bridgecontract.records.decision import MAX_NAMES

Output = NDArray[Any] | Categories
"""Numbers, in one column or in one for each class, or else the names of predicted classes."""

_LEAST_CAP, _GREATEST_CAP = 1e-9, 1e9
_LEAST_WEIGHT = 1e-300
"""Any lighter has lost digits, and counts as 0."""
NOT_CLASSES = (
    "the labels look like measurements, not classes. For regression, pass a target such as "
    "AbsoluteError(low=..., high=...). Otherwise, is this the column of labels?"
)


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows. A column that was not given is None."""

    outputs: tuple[Output, ...]
    """The model's, and then the comparator's."""
    floats: tuple[bool, ...] = ()
    """Whether each came as floats. Integers are more likely classes."""
    decisions: tuple[Categories | None, ...] = ()
    """Each one's own predictions, where they come beside its scores."""
    labels: Categories | Floats | None = None
    groups: Categories | None = None
    counts: Ints | None = None
    clusters: Keys | None = None
    ids: Keys | None = None
    weights: Floats | None = None
    amounts: Floats | None = None
    attributes: Mapping[str, Categories] = field(default_factory=dict)
    """By role, where there are several columns of groups. `groups` is then None, or one of them."""
    judges: tuple[Floats, ...] = ()
    """A judge's scores for each output, which is then a gold score where `has_gold`."""
    has_gold: Bools | None = None
    blanks: tuple[Bools, ...] = ()
    """With `missing_labels`: the rows with no label, or else with no value from each model."""
    repeats: tuple[Coded, ...] = ()
    """Further labels by name, with None for a gap."""

    @classmethod
    def of(cls, chunk: Chunk, request: Request) -> Self:
        with pointing_to_the_keyword(request):
            return cls._checked(*without_blanks(chunk, request), request)

    @classmethod
    def _checked(cls, chunk: Chunk, blanks: tuple[Bools, ...], request: Request) -> Self:
        chunk, has_gold, judges = split_gold(chunk, request.target)
        keys = {role: keys_of(chunk[role], role) for role in ("clusters", "ids") if role in chunk}
        scorers = [scorer for scorer in request.scorers if scorer.role in chunk]
        attributes = {role: own for role, own in request.by_attribute.items() if role in chunk}
        return cls(
            labels=_labels(chunk[LABELS], request) if LABELS in chunk else None,
            outputs=tuple(_output(chunk, scorer, request) for scorer in scorers),
            floats=tuple(_are_floats(chunk[scorer.role], request) for scorer in scorers),
            decisions=tuple(_decisions(chunk, scorer, request) for scorer in scorers),
            groups=_groups(chunk, "groups", request) if "groups" in chunk else None,
            attributes={r: _groups(chunk, r, own) for r, own in attributes.items()},
            weights=_weights(chunk["sample_weight"], request) if "sample_weight" in chunk else None,
            amounts=_amounts(chunk["amounts"], request) if "amounts" in chunk else None,
            counts=counts_of(chunk) if "counts" in chunk else None,
            blanks=blanks,
            repeats=tuple(
                names_with_gaps(chunk[role], role, request.declared_classes)
                for role in roles_of(REPEATS, chunk)
            ),
            judges=judges,
            has_gold=has_gold,
            **keys,
        )

    def __len__(self) -> int:
        first = self.outputs[0]
        return len(first.codes if isinstance(first, Categories) else first)


def _labels(cells: Cells, request: Request) -> Categories | Floats:
    if not request.target.has_classes:
        return _within_range(cells, LABELS, request.target)
    require(not isinstance(cells, Coded) or len(cells.values) <= 2 * MAX_NAMES, NOT_CLASSES)
    return categories_of(cells, LABELS, request.declared_classes)


def _output(chunk: Chunk, scorer: Scorer, request: Request) -> Output:
    role, target = scorer.role, request.target
    cells, *others = (chunk[each] for each in roles_of(role, chunk))
    if isinstance(target, Intervals):
        return ends_of([cells, *others], role, target.max_width)
    if others:
        cells = np.column_stack(
            [numbers_of(c, role_of(role, k)) for k, c in enumerate([cells, *others])]
        )
    if not target.has_classes:
        return _within_range(cells, role, target)
    if isinstance(cells, Coded) and request.holds(role) != "numbers":
        return categories_of(cells, role, request.declared_classes)
    if target.reads == "sets":
        return membership_of(cells, role)
    scores = numbers_of(cells, role)
    require_no_sets(scores, role)
    return scores


def _decisions(chunk: Chunk, scorer: Scorer, request: Request) -> Categories | None:
    role = decisions_role(scorer.role)
    return categories_of(chunk[role], role, request.declared_classes) if scorer.decides else None


def _are_floats(cells: Cells, request: Request) -> bool:
    are_marks = request.target.reads == "sets"
    return isinstance(cells, np.ndarray) and cells.dtype.kind == "f" and not are_marks


def _within_range(cells: Cells, role: str, target: TargetLoss) -> Floats:
    low, high, cause = -MAX_MAGNITUDE, MAX_MAGNITUDE, f"is beyond ±{MAX_MAGNITUDE:g}: rescale it"
    if isinstance(target, RangedLoss):
        low, high = target.low, target.high
        cause = (
            f"is outside the declared range [{low:g}, {high:g}]. "
            "Declare a range that every row must obey, or clip what is served"
        )
    numbers = numbers_of(cells, role, low, high, cause)
    hint = ". For a lower and an upper end, pass target=Intervals()" * (numbers.shape[1:] == (2,))
    require(
        numbers.ndim == 1, f"this target takes one column of {role}, not {numbers.shape[-1]}{hint}"
    )
    return numbers


def _amounts(cells: Cells, request: Request) -> Floats:
    cap = min(request.amount_caps)
    cause = f"is not from 0 up to max_amount={cap:g}. Declare the most that any row could have"
    amounts = numbers_of(cells, "amounts", 0, cap, cause)
    require(amounts.ndim == 1, "amounts must be one column")
    return amounts


def _weights(cells: Cells, request: Request) -> Floats:
    cap = request.options["max_weight"]
    require(
        isinstance(cap, Real) and _LEAST_CAP <= float(cap) <= _GREATEST_CAP,
        f"max_weight= is a number from {_LEAST_CAP:g} to {_GREATEST_CAP:g}, got {cap!r:.60}. "
        "Only the ratios of the weights matter, so they can be rescaled",
    )
    cause = f"is not a weight above 0 and up to max_weight={cap}, the most that any row could have"
    weights = numbers_of(cells, "sample_weight", _LEAST_WEIGHT, float(cap or 0), cause)
    require(weights.ndim == 1, "sample_weight must be one column")
    return weights


def _groups(chunk: Chunk, role: str, request: Request) -> Categories:
    if isinstance(cells := chunk[role], Coded):
        require_few_groups(len(cells.values) // 2)
    return categories_of(cells, role, request.declared_groups, spell_booleans=True)


def require_few_groups(count: int) -> None:
    require(
        count <= MAX_NAMES,
        f"there are over {MAX_NAMES:,} groups, which is the limit. If the column holds ids or "
        "customers, pass it as ids= or clusters= instead",
    )


def counts_of(chunk: Chunk) -> Ints:
    cause = "is not a number of rows: counts are whole and >= 0. For weights, pass sample_weight="
    counts = numbers_of(chunk["counts"], "counts", 0, MAX_ROWS, cause)
    require(counts.ndim == 1, "counts must be one column")
    refuse(counts != np.floor(counts), "counts", counts.__getitem__, cause)
    if "ids" in chunk and "clusters" not in chunk:
        cause = "rows cannot share one id. Sampling weights are not counts: pass sample_weight="
        refuse(counts > 1, "counts", counts.__getitem__, cause)
    return counts.astype(np.int64)
