"""Measuring AUC, Gini and KS on rows with sampling weights."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bridgecontract.base.errors import require
from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.bounds.weighted.auc import Pairs, auc
from bridgecontract.bounds.weighted.ks import Rates, ks
from bridgecontract.bounds.weighted.scores import WeightedRanking
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.measures.by_group import claims_on, weighted_fields
from bridgecontract.heldout.measures.ranking import (
    CURVE_STEPS,
    RankingMeasure,
    require_both_classes,
)
from bridgecontract.heldout.measures.sorted_scores import against_outcome, require_graded
from bridgecontract.heldout.measures.unit_sums import is_shown, weights_below_one
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.tally import Key, Tally
from bridgecontract.metrics.metric import COMPARATOR
from bridgecontract.metrics.statistics import AreaUnderCurve, RankingMetric
from bridgecontract.records.evidence import weighted as stored
from bridgecontract.records.evidence.statistics import HeldOutAuc, HeldOutKs, Part, Roc

_WEIGHTS_BY_CLASS = "weights by class"


@dataclass(frozen=True)
class ClassWeightedRankingMeasure(RankingMeasure):
    """Weights that depend on the class alone cancel in these metrics, so they are only checked."""

    def count(self, rows: Scored) -> Parts:
        cells = Tally.of({"label": rows.label_key, "weight": rows.batch.weights}, rows.batch.counts)
        return {**super().count(rows), _WEIGHTS_BY_CLASS: cells.merged()}

    def evidence(self, census: Census, **fields: Any) -> HeldOutAuc | HeldOutKs:
        cells: Tally = census.counted[_WEIGHTS_BY_CLASS]
        for code, name in enumerate(census.class_names):
            weights = cells.column("weight")[cells.column("label") == code]
            require(
                not weights.size or np.ptp(weights) <= 1e-12 * weights.max(),
                f'sampled_by="class" needs one weight for each class, but the rows of class '
                f"{name!r} have {weights.size:,} different weights. Leave sampled_by= out",
            )
        return super().evidence(census, **fields)


@dataclass(frozen=True)
class WeightedRankingMeasure:
    """The weights at each score, on all rows and in each claimed group."""

    metric: RankingMetric

    def count(self, rows: Scored) -> Parts:
        batch = rows.batch
        keys: dict[str, Key | None] = {"group": batch.groups}
        for model in range(1 + self.metric.compared):
            keys["positive"], keys[str(model)] = against_outcome(rows, self.metric, model)
        weights = weights_below_one(rows)
        masses = weights if batch.counts is None else weights * batch.counts
        return {self: Tally.of(keys, batch.counts, sums={1: masses, 2: masses * weights})}

    def evidence(
        self, census: Census, **fields: Any
    ) -> stored.HeldOutWeightedAuc | stored.HeldOutWeightedKs:
        cells: Tally = census.counted[self]
        if self.metric.compared:
            require_graded(not np.isin(cells.column(str(COMPARATOR)), (0, 1)).all())
        whole, is_area = self._ranking(cells), isinstance(self.metric, AreaUnderCurve)
        require_both_classes(whole is not None, self.metric)
        assert whole is not None

        def part_of(group: str | None, code: int | None) -> Part | None:
            own = (
                whole if code is None else self._ranking(cells.where(cells.column("group") == code))
            )
            return None if own is None else (_area if is_area else _ks)(own, group)

        claims = claims_on(census.counted.request, self.metric)
        return (stored.HeldOutWeightedAuc if is_area else stored.HeldOutWeightedKs)(
            curves=[_curve(whole, model) for model in range(whole.models) if _is_shown(whole)],
            **weighted_fields(census, claims, part_of, **fields),
        )

    def _ranking(self, cells: Tally) -> WeightedRanking | None:
        """None without both classes. No row weighs more than 1 here."""
        scores = [cells.column(str(model)) for model in range(1 + self.metric.compared)]
        positive = cells.column("positive").astype(bool)
        ranking = WeightedRanking.of(positive, scores, cells.rows, cells.sums[1], cells.sums[2])
        return ranking if ranking.positives.mass and ranking.negatives.mass else None


def _is_shown(ranking: WeightedRanking) -> bool:
    """The sums of a class with few rows would give their weights away."""
    classes = ranking.positives, ranking.negatives
    return all(is_shown(each.units, each.mass) for each in classes)


def _area(ranking: WeightedRanking, group: str | None) -> Part:
    pairs = asdict(Pairs.of(ranking, cap=1.0)) if _is_shown(ranking) else None
    return stored.WeightedAucPart.from_data(
        {"group": group, "observed": auc(ranking), "pairs": pairs}
    )


def _ks(ranking: WeightedRanking, group: str | None) -> Part:
    models = range(ranking.models)
    rates = [asdict(Rates.of(ranking, k, cap=1.0)) for k in models if _is_shown(ranking)]
    return stored.WeightedKsPart.from_data(
        {"group": group, "observed": [ks(ranking, k) for k in models], "rates": rates or None}
    )


def _curve(ranking: WeightedRanking, model: int) -> Roc:
    corners = ranking.corners(model, most=CURVE_STEPS, least_rows=CROWD)
    true, false = (rates.round(3).tolist() for rates in corners)
    return Roc(false_positive_rates=false, true_positive_rates=true)
