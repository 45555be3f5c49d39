"""Continuous losses and clusters, reduced to narrow cells by the engine that holds the rows.

A cell stands at the greatest value in it, and keeps what that adds to its rows. So the result is
the summary of the same rows rounded up, which the bounds already allow for.
"""

from functools import cached_property

import narwhals as nw
import numpy as np

from bridgecontract.base.errors import InputError
from bridgecontract.heldout import losses
from bridgecontract.heldout.layout import SPLIT_CLUSTER
from bridgecontract.heldout.measurements import observed_of
from bridgecontract.heldout.strata import Units, weight_cap_of
from bridgecontract.heldout.tables.bins import are_narrow, with_true_losses
from bridgecontract.heldout.tables.census import LEAST_LABEL, ROWS, Census
from bridgecontract.heldout.tables.headings import CLUSTER, COUNT, GROUP, LABEL
from bridgecontract.heldout.tables.losses import ACTION, LOSSES, TRUTH, looked_up, with_losses
from bridgecontract.heldout.tables.request import Request
from bridgecontract.heldout.tables.table import Frame, Table, fetch_all, shards
from bridgecontract.metrics.catalog import RATES, Outcomes, outcomes_of
from bridgecontract.records.evidence.held_out import Observed

EXACT_ROWS = 200_000
"""Up to this many rows, each distinct value is a cell of its own."""
DECADES = 12
"""Below this many powers of ten under the range's width, cells stop getting narrower."""


class Reduction:
    """The units and observed means that a contract's measurements need."""

    def __init__(self, table: Table, request: Request, census: Census, bins: Frame | None) -> None:
        self._request, self._census, self._scored = request, census, census.scored
        self._groups = [GROUP] * (GROUP in table.headings)
        self._is_small = census.cells[ROWS].sum() <= EXACT_ROWS
        self._is_clustered = CLUSTER in table.headings
        rows = with_losses(table, request, census)
        self._parts = shards(rows, CLUSTER) if self._is_clustered else [rows]
        if self._is_clustered and (self._groups or self._scored.layout.row_cap):
            self._check_clusters(table)
        self._bins = None
        if bins is not None and not self._is_small:
            self._bins = table.stored(with_true_losses(bins, census))

    def units(self, metric: str, *, by_label: bool) -> Units:
        census, outcomes = self._census, outcomes_of(self._scored.decision, metric)
        parts = [part.with_columns(**_values_of(metric)) for part in self._parts]
        if self._is_clustered:
            parts = [self._per_cluster(part, outcomes) for part in parts]
        if self._bins is not None and are_narrow(self._bins):
            parts = [self._bins.with_columns(value=nw.col("top"), weight=nw.lit(1.0, nw.Float64()))]
        else:
            value = nw.col("value")
            parts = [part.with_columns(bottom=value, total=value * nw.col(COUNT)) for part in parts]
        is_discrete = outcomes.support is not None and not self._is_clustered
        strata = max(1, len(self._scored.layout.group_names))
        strata *= len(self._scored.decision.class_names) if by_label else 1
        edge = nw.col("value")
        if not (self._is_small or is_discrete):
            digits = 4 if strata <= 10 else 3 if strata <= 100 else 2
            edge = _rounded_up(edge, digits=digits, width=outcomes.high - outcomes.low)
        keys = [*self._groups, *[TRUTH] * by_label, "weight"]
        cells = fetch_all(_cells(part.with_columns(edge=edge), keys) for part in parts)

        groups = None
        if census.groups is not None:
            code_of = dict(zip(census.cells[GROUP].tolist(), census.groups.tolist(), strict=True))
            groups = np.array([code_of[cell] for cell in cells[GROUP].tolist()])
        counts, largest = cells[COUNT], cells["top"] - cells["bottom"]
        added = cells["below_edge"] - counts * (cells["edge"] - cells["top"])
        gaps = np.column_stack([np.clip(added, 0, counts * largest), largest])
        return Units(
            values=np.where(cells["weight"] > 0, cells["top"], np.nan),
            counts=counts.astype(np.int64),
            weights=cells["weight"] if weight_cap_of(self._scored, metric) else None,
            groups=groups,
            labels=cells[TRUTH] if by_label else None,
            gaps=gaps if largest.any() else None,
        )

    @cached_property
    def observed(self) -> Observed:
        """Exact, but for a large regression's best constant, which is found on narrow cells."""
        decision = self._scored.decision
        target, means = decision.target, list(LOSSES[: len(self._request.scorers)])
        kind = nw.col(TRUTH) if self._request.has_classes else nw.col(COUNT) > 0
        if isinstance(target, losses.Regression):
            kind, least = nw.col(LABEL), float(self._census.cells[LEAST_LABEL].min())
            if not self._is_small:
                kind = _rounded_up(kind - least, digits=4, width=target.high - target.low)
            means.append(LABEL)
        parts = self._parts
        if self._bins is not None:
            parts = [self._bins.with_columns((nw.col("total") / nw.col(COUNT)).alias(LOSSES[0]))]
        sums = fetch_all(self._weighted_sums(part, kind, means) for part in parts)
        weights, constant = sums["mass"], None
        if isinstance(target, losses.Regression):
            constant = losses.constant_for_numbers(target, sums[LABEL] / weights, weights)
        elif self._request.has_classes:
            constant = losses.constant_for_classes(decision, sums["kind"], weights)
        rival = sums[LOSSES[1]] / weights if LOSSES[1] in sums else None
        return observed_of(sums[LOSSES[0]] / weights, rival, weights, constant)

    def _weighted_sums(self, rows: Frame, kind: nw.Expr, names: list[str]) -> Frame:
        mass = nw.col(COUNT)
        if self._is_clustered and self._scored.layout.row_cap is None:
            sizes = rows.group_by(CLUSTER).agg(size=nw.col(COUNT).sum())
            rows, mass = rows.join(sizes, on=CLUSTER), mass / nw.col("size")
        terms = rows.select(kind=kind, mass=mass, **{name: nw.col(name) * mass for name in names})
        return terms.group_by("kind").agg(nw.col("mass", *names).sum())

    def _per_cluster(self, rows: Frame, outcomes: Outcomes) -> Frame:
        """Each cluster's mean, weighted by its rows that count or by their share of it."""
        counted = nw.col(COUNT) * nw.col("weight")
        sums = (
            rows.with_columns(counted=counted, total=counted * nw.col("value"))
            .group_by(CLUSTER, *self._groups)
            .agg(nw.col(COUNT, "counted", "total").sum())
        )
        mean, counted = nw.col("total") / nw.col("counted").clip(1.0), nw.col("counted")
        return sums.with_columns(
            nw.lit(1.0, nw.Float64()).alias(COUNT),
            value=mean.clip(outcomes.low, outcomes.high),
            weight=counted if self._scored.layout.row_cap else counted / nw.col(COUNT),
        )

    def _check_clusters(self, table: Table) -> None:
        cap = self._scored.layout.row_cap

        def first_wrong(rows: Frame) -> Frame:
            parts = rows.group_by(CLUSTER, *self._groups).agg(nw.col(COUNT).sum())
            sizes = parts.group_by(CLUSTER).agg(nw.col(COUNT).sum(), parts=nw.len())
            wrong = (nw.col("parts") > 1) | (nw.col(COUNT) > float(cap or np.inf))
            return sizes.filter(wrong).head(1)

        found = {k: v.tolist() for k, v in fetch_all(map(first_wrong, self._parts)).items()}
        if found[CLUSTER]:
            too_large = f"has {found[COUNT][0]:g} rows, over max_cluster_rows={cap}"
            cause = SPLIT_CLUSTER if found["parts"][0] > 1 else too_large
            raise InputError(f"{table.name}: cluster {found[CLUSTER][0]!r} {cause}")


def _values_of(metric: str) -> dict[str, nw.Expr]:
    """A row that a rate leaves out has the weight 0."""
    if metric in RATES:
        table = RATES[metric].table
        return {
            "value": looked_up([[entry or 0 for entry in row] for row in table], ACTION),
            "weight": looked_up([[entry is not None for entry in row] for row in table], ACTION),
        }
    ours, theirs = map(nw.col, LOSSES)
    return {
        "value": ours if metric == "risk" else ours - theirs,
        "weight": nw.lit(1.0, nw.Float64()),
    }


def _rounded_up(value: nw.Expr, *, digits: int, width: float) -> nw.Expr:
    """To decimals, as the stored grid is. This only sorts rows, so its own error is harmless."""
    decade = value.abs().clip(width * 10.0**-DECADES).log(10).floor()
    step = 10.0 ** (decade - (digits - 1))
    return (value / step - 1e-9).ceil() * step


def _cells(rows: Frame, keys: list[str]) -> Frame:
    """An entry stands for rows between its `bottom` and its `value`, which add up to `total`."""
    return (
        rows.with_columns(below_edge=nw.col("edge") * nw.col(COUNT) - nw.col("total"))
        .group_by(*keys, "edge")
        .agg(
            nw.col(COUNT, "below_edge").sum(),
            top=nw.col("value").max(),
            bottom=nw.col("bottom").min(),
        )
    )
