"""Measuring AUC, Gini and KS."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from bridgecontract.base.errors import require
from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.bounds.ranking.agreement import Placements
from bridgecontract.bounds.ranking.blocks import auc_blocks
from bridgecontract.bounds.ranking.difference import auc_difference
from bridgecontract.bounds.ranking.scores import Ranking
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.measures.by_group import claims_on, stored_fields
from bridgecontract.heldout.measures.sorted_scores import (
    Ranked,
    count_scores,
    ranked_parts,
    score_precision,
)
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.stored.privacy import stratum_of
from bridgecontract.metrics.metric import COMPARATOR, MODEL
from bridgecontract.metrics.statistics import AreaUnderCurve, RankingMetric
from bridgecontract.records.evidence import statistics as stored

CURVE_STEPS = 40


@dataclass(frozen=True)
class RankingMeasure:
    """What the order of the scores shows, on all rows and in each claimed group."""

    metric: RankingMetric

    def count(self, rows: Scored) -> Parts:
        return count_scores(rows)

    def evidence(self, census: Census, **fields: Any) -> stored.HeldOutAuc | stored.HeldOutKs:
        parts, is_rounded = ranked_parts(census), score_precision(census) is not None
        require_both_classes(parts[None].ranking("scores", MODEL).has_both_classes, self.metric)
        is_area = isinstance(self.metric, AreaUnderCurve)

        def part_of(group: str | None) -> stored.Part | None:
            if group not in parts or not parts[group].ranking("scores", MODEL).has_both_classes:
                return None
            return (self._area if is_area else self._ks)(parts[group], group, is_rounded)

        claims = claims_on(census.counted.request, self.metric)
        fields = stored_fields(census, claims, part_of, **fields)
        curves = list(map(_curve, self._rankings(parts[None]))) if fields["parts"] else []
        return (stored.HeldOutAuc if is_area else stored.HeldOutKs)(curves=curves, **fields)

    def _rankings(self, rows: Ranked) -> list[Ranking]:
        return [rows.ranking("scores", model) for model in range(1 + self.metric.compared)]

    def _area(self, rows: Ranked, group: str | None, is_rounded: bool) -> stored.AucPart:
        ours, *others = self._rankings(rows)
        if others:
            scores = rows.scores("scores", MODEL), rows.scores("scores", COMPARATOR)
            columns, rankings = (rows.events(MODEL), *scores, rows.counts), (ours, others[0])
            found = auc_difference(*columns, rankings=rankings, ties_unknown=is_rounded)
        else:
            found = auc_blocks(ours, ties_unknown=is_rounded)
        part = partial(stored.AucPart, group=group, observed=ours.auc - sum(o.auc for o in others))
        if isinstance(found, Placements):
            return part(placed=stored.PlacedRows(**asdict(found)))
        best = stratum_of(found.at_most) if is_rounded else None
        redeals = list(map(stratum_of, found.redeals)) or None
        return part(blocks=stratum_of(found.at_least), blocks_at_best=best, redeals=redeals)

    def _ks(self, rows: Ranked, group: str | None, is_rounded: bool) -> stored.KsPart:
        rankings = self._rankings(rows)
        return stored.KsPart(
            group=group,
            positives=rankings[0].positives.rows,
            negatives=rankings[0].negatives.rows,
            observed=[each.ks() for each in rankings],
            observed_at_best=[each.ks(ties_won=True) for each in rankings] if is_rounded else None,
        )


def require_both_classes(has_both: bool, metric: RankingMetric) -> None:
    require(has_both, f"the {metric.noun} needs rows of both classes, but all have the same label")


def _curve(ranking: Ranking) -> stored.Roc:
    corners = ranking.corners(most=CURVE_STEPS, least_rows=CROWD)
    false, true = ((rows / rows[-1]).round(3).tolist() for rows in corners)
    return stored.Roc(false_positive_rates=false, true_positive_rates=true)
