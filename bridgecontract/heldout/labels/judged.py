"""Measuring a mean gold score from a few labeled rows and a judge's scores on all."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bridgecontract.base.errors import require
from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.bounds.mean.judged import (
    Draw,
    JudgedRows,
    Seed,
    corrected,
    labels_look_chosen,
    with_gold_alone,
    worth,
)
from bridgecontract.heldout.census import Census, ClusterSum, census_of
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.stored.privacy import stratum_of
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.metric import Difference, Mean
from bridgecontract.records.evidence.judge import (
    HeldOutJudged,
    JudgedDraw,
    JudgedPart,
    JudgeFigures,
)

_COLUMNS = ("labeled", "gold", "judge", "level")
_LEVELS = 20


@dataclass(frozen=True)
class JudgedMeasure:
    """Counts of each pair of gold and judged values in each group, or their sums by cluster."""

    metric: Mean

    def count(self, rows: Scored) -> Parts:
        batch, target = rows.batch, rows.request.target
        assert batch.has_gold is not None
        judged, *_ = batch.judges
        judge = judged - batch.judges[1] if isinstance(self.metric, Difference) else judged
        gold = np.where(batch.has_gold, self.metric.values(rows, target), 0.0)
        # A difference hides how well the judge thought of a row, by which it may have been chosen.
        level = np.rint(_LEVELS * judged / target.loss_range()[1])
        columns = dict(zip(_COLUMNS, (batch.has_gold * 1.0, gold, judge, level), strict=True))
        if batch.clusters is not None:
            return census_of(rows, {ClusterSum(self, name): each for name, each in columns.items()})
        return {self: Tally.of({"group": batch.groups, **columns}, batch.counts)}

    def evidence(self, census: Census, **fields: Any) -> HeldOutJudged:
        outcomes, units = self.metric.outcomes(census.decision), census.taken_by(self)
        partly = units.rows @ (units.column("labeled") % 1 > 0)
        require(
            not partly,
            f"{partly:,} cluster(s) have a gold score on only some of their rows. Draw whole "
            "clusters at random, and label every row of each",
        )
        rows = _judged(units)
        labels = _labels(rows)
        require(
            labels < rows.counts.sum(),
            "every row has a gold score, so the judge adds nothing. Leave the gold score empty "
            "where nobody labeled, or leave out judge=. Or are the two columns swapped?",
        )
        require(labels >= CROWD, f"a judge needs at least {CROWD} gold scores, got {labels}")
        codes = units.column("group") if census.groups else np.zeros(len(units), np.intp)
        low, high = outcomes.low, outcomes.high
        # A judge's scores that were corrected by hand would hide its bias on all other rows.
        is_copy = np.allclose(rows.gold[rows.labeled], rows.judge[rows.labeled])

        def draws_of(table: JudgedRows, seed: Seed | None = None) -> list[Draw]:
            found = corrected(table, low=low, high=high, seed=seed)
            return with_gold_alone(found, table, low=low, high=high) if is_copy else found

        draws = draws_of(_merged(units))
        groups = units.split(codes) if census.groups else {}
        tables = {census.groups[code]: _merged(own) for code, own in groups.items()}
        seed = Seed.of(list(tables.values()), low=low, high=high)
        parts = [
            _part(group, own, draws_of(own, seed))
            for group, own in tables.items()
            if _labels(own) >= CROWD
        ]
        shown = {part.group for part in parts}
        columns = [rows.judge, units.column("level")]
        gold = np.average(rows.gold, weights=rows.counts * rows.labeled)
        figures = {
            "mean": np.average(rows.judge, weights=rows.counts),
            "gold_mean": gold,
            "bias": np.average(rows.judge, weights=rows.counts * rows.labeled) - gold,
        }
        return HeldOutJudged(
            parts=[_part(None, rows, draws), *parts],
            withheld=[group for group in census.groups if group not in shown] or None,
            row_count=labels,
            judge=JudgeFigures(
                worth=worth(draws, rows, low=low, high=high),
                equals_gold=is_copy or None,
                **{name: float(f"{value:.3g}") + 0.0 for name, value in figures.items()},
            ),
            labels_look_chosen=labels_look_chosen(columns, codes, rows) or None,
            group_claims=fields["group_claims"],
            rows=fields["rows"],
        )

    def per_cluster(self, clusters: Tally, census: Census) -> Tally:
        outcomes = self.metric.outcomes(census.decision)
        means = {name: clusters.sums[ClusterSum(self, name)] / clusters.rows for name in _COLUMNS}
        means |= {name: means[name].clip(outcomes.low, outcomes.high) for name in ("gold", "judge")}
        return Tally.of({"group": clusters.keys.get("group"), **means}, None)


def _judged(units: Tally) -> JudgedRows:
    gold, judge = units.column("gold"), units.column("judge")
    return JudgedRows(gold, judge, units.column("labeled") == 1, units.rows)


def _labels(rows: JudgedRows) -> int:
    return int(rows.counts @ rows.labeled)


def _merged(units: Tally) -> JudgedRows:
    return _judged(units.merged("labeled", "gold", "judge"))


def _part(group: str | None, rows: JudgedRows, draws: list[Draw]) -> JudgedPart:
    stored = [JudgedDraw(weight=each.weight, corrected=stratum_of(each.sample)) for each in draws]
    return JudgedPart(group=group, units=int(rows.counts.sum()), draws=list(dict.fromkeys(stored)))
