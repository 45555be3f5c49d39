"""What the measures of metrics that are no mean share: which rows make each stored part."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.bounds.recurrence import greatest_chance
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.request import Request
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.metric import Metric
from bridgecontract.metrics.statistics import RankingMetric
from bridgecontract.records.claims import Claim
from bridgecontract.records.evidence.statistics import Part

_MAY_RECUR = 1e-4


def claims_on(request: Request, metric: Metric) -> list[Claim]:
    """Those that one measurement serves."""
    return [
        claim
        for claim in request.claims
        if claim.topic.metric == metric and request.is_split_for(claim)
    ]


def weights_cancel(metric: Metric, options: Mapping[str, object]) -> bool:
    """Whether the weights are declared to depend on the class alone, and cancel in the metric."""
    return "sampled_by" in options and isinstance(metric, RankingMetric)


def stored_fields(
    census: Census,
    claims: Sequence[Claim],
    part_of: Callable[[str | None], Part | None],
    **fields: Any,
) -> dict[str, Any]:
    """The fields of a `HeldOutStatistic`. `part_of` gives None for rows that show nothing."""
    if dependent_on := _dependence(census, claims):
        return _fields(census, (), lambda _: None, fields) | {"dependent_on": dependent_on}
    return _fields(census, claims, part_of, fields)


def weighted_fields(
    census: Census,
    claims: Sequence[Claim],
    part_of: Callable[[str | None, int | None], Part | None],
    **fields: Any,
) -> dict[str, Any]:
    """The same for a measure that takes clusters or weights. A group comes with its code."""
    is_split = any(claim.is_by_group for claim in claims)
    codes: dict[Any, int | None] = {None: None, **(_shown_groups(census) if is_split else {})}
    return _fields(census, claims, lambda g: part_of(g, codes[g]) if g in codes else None, fields)


def _fields(
    census: Census,
    claims: Sequence[Claim],
    part_of: Callable[[str | None], Part | None],
    fields: dict[str, Any],
) -> dict[str, Any]:
    del fields["method"], fields["groups_from_rows"]  # No bound here leans on a group's share.
    fields["row_count"] = census.rows
    groups = dict.fromkeys(g for c in claims for g in (census.groups if c.across else c.groups))
    parts = {group: part_of(group) for group in (None, *groups)}
    withheld = [group for group in groups if parts[group] is None]
    return fields | {"parts": list(filter(None, parts.values())), "withheld": withheld or None}


def _shown_groups(census: Census) -> dict[str, int]:
    """With their codes. If the whole would give away a few hidden units, one more group hides."""
    units = census.tally if census.clusters is None else census.clusters
    sizes = np.bincount(units.column("group"), units.rows)
    shown = [code for code in np.argsort(sizes, kind="stable").tolist() if sizes[code] >= CROWD]
    is_exposed = 0 < sizes[sizes < CROWD].sum() < CROWD
    return {census.groups[code]: code for code in shown[int(is_exposed) :]}


def cells_by_group(cells: Tally, census: Census) -> Iterator[tuple[str | None, Tally]]:
    """All the cells, and then those of each group that is large enough to show.

    The whole minus its groups would give away a few rows left over in small groups. So then the
    largest group also keeps some rows back. See `_thinned`.
    """
    yield None, cells
    if "group" not in cells.keys:
        return
    sizes, column = census.rows_by("group"), cells.categories("group")
    groups = {column.names[code]: own for code, own in cells.split(column.codes).items()}
    if 0 < sum(size for size in sizes.values() if size < CROWD) < CROWD:
        largest = min(sizes, key=lambda group: (-sizes[group], group))
        merged = {group: own.merged() for group, own in groups.items()}
        groups[largest] = _thinned(merged[largest], list(merged.values()))
    yield from ((group, own) for group, own in groups.items() if own.rows.sum() >= CROWD)


def _thinned(cells: Tally, groups: Sequence[Tally]) -> Tally:
    """The cells less a few rows drawn at random, which leaves them an independent sample.

    The seed is a hash of all the groups, as in `bounds.ranking.blocks`. But a table that could well
    recur would lose the same rows each time, perhaps its only errors. Then every row is kept back.
    """
    ends = np.cumsum(cells.rows)
    if ends[-1] < CROWD or greatest_chance(each.rows for each in groups) > _MAY_RECUR:
        return cells.where(slice(0))
    seed = hashlib.sha256(b"".join(sorted(map(_digest, groups)))).digest()
    drawn = np.random.default_rng(int.from_bytes(seed)).choice(ends[-1], CROWD, replace=False)
    counts = cells.rows - np.bincount(np.searchsorted(ends, drawn, "right"), minlength=len(cells))
    return Tally(cells.keys, counts).where(counts > 0)


def _digest(cells: Tally) -> bytes:
    columns = [cells.rows, *(cells.column(name) for name in cells.keys if name != "group")]
    return hashlib.sha256((np.array(columns, "<f8") + 0.0).tobytes()).digest()


def _dependence(census: Census, claims: Sequence[Claim]) -> str | None:
    """Why the rows are no plain sample, if they are not."""
    options: Mapping[str, object] = census.options
    cancel = claims and all(weights_cancel(claim.topic.metric, options) for claim in claims)
    causes = {
        "clusters": "clusters" in options,
        "sampling weights": "sample_weight" in options and not cancel,
    }
    return next((cause for cause, applies in causes.items() if applies), None)
