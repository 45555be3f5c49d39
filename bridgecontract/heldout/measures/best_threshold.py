"""Counting the labels along a model's score, in fine bins and without a sort."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import round_up
from bridgecontract.bounds.mean.blur import CROWD
from bridgecontract.bounds.regret.bands import edges_to_keep, merged
from bridgecontract.bounds.regret.thresholds import Flank, saving_on_rows
from bridgecontract.heldout.counting import Counted, Parts
from bridgecontract.heldout.plan import DEFAULT_THRESHOLD, Plan
from bridgecontract.heldout.scored import Scored
from bridgecontract.records.decision import Decision, Threshold
from bridgecontract.records.evidence.shift import LabelShift
from bridgecontract.records.evidence.thresholds import ScoreBands, ThresholdGap, ThresholdRegret
from bridgecontract.rules.thresholds import positive_rates, savings_of

_BINS = "bins of score"
_MANTISSA_BITS = 23
_LIKELY_ODDS = (0.5, 2, 0.25, 4)


@dataclass(frozen=True, eq=False)
class ScoreBins:
    """Bins that hold rows, in order of score. An odd key holds flagged rows. Bins add up."""

    keys: NDArray[np.int32]
    negatives: Floats
    positives: Floats
    least: Floats
    greatest: Floats

    def __add__(self, other: Self) -> "ScoreBins":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return ScoreBins(*map(np.concatenate, pairs)).pooled()

    def where(self, bins: Any) -> "ScoreBins":
        return ScoreBins(*(column[bins] for column in vars(self).values()))

    def pooled(self) -> "ScoreBins":
        """Each key once."""
        if not len(self.keys):
            return self
        first, last = self.keys.min(), self.keys.max()
        if last - first > 8 * len(self.keys):
            keys, index = np.unique(self.keys, return_inverse=True)
        else:
            present = np.zeros(last - first + 1, bool)
            present[offsets := (self.keys - first).astype(np.intp)] = True
            filled = np.flatnonzero(present)
            places = np.empty(len(present), np.intp)
            places[filled] = np.arange(len(filled))
            keys, index = filled.astype(np.int32) + first, places[offsets]
        least, greatest = np.full(len(keys), np.inf), np.full(len(keys), -np.inf)
        np.minimum.at(least, index, self.least)
        np.maximum.at(greatest, index, self.greatest)
        rows = (np.bincount(index, each).astype(float) for each in (self.negatives, self.positives))
        return ScoreBins(keys, next(rows), next(rows), least, greatest)


def has_score(plan: Plan) -> bool:
    """Whether the model chooses between two classes, and gives more than its choice."""
    is_binary = plan.classes is not None and len(plan.classes.names) == 2
    return is_binary and plan.actors[0].scorer.kind != "classes"


class ThresholdCounter:
    """What every other threshold would have done on the rows."""

    def count(self, rows: Scored) -> Parts:
        if not has_score(rows.plan):
            return {}
        scores, rule, counts = rows.read("scores"), rows.plan.actors[0].rule, rows.batch.counts
        middle = rule.threshold if isinstance(rule, Threshold) else DEFAULT_THRESHOLD
        # Every term rises with the score. They keep bins narrow near 0, 1 and the threshold.
        keys = _rank(scores, 11) - _rank(1 - scores, 11) + _rank(scores - middle, 7)
        if _has_logits(rows.plan):
            scores = rows.ordering()
            keys += _rank(scores, 7)
        keys = 2 * keys + rows.read("actions").astype(np.int32)
        positives = rows.labels.astype(float)
        if counts is None:
            return {_BINS: ScoreBins(keys, 1 - positives, positives, scores, scores).pooled()}
        bins = ScoreBins(keys, counts * (1 - positives), counts * positives, scores, scores)
        return {_BINS: bins.where(counts > 0).pooled()}

    def evidence(
        self, counted: Counted, decision: Decision, **fields: Any
    ) -> tuple[ThresholdGap, ThresholdRegret] | None:
        """None unless the model's decisions are a threshold on a score."""
        if _BINS not in counted.parts:
            return None
        bins: ScoreBins = counted[_BINS]
        flagged = bins.keys % 2 == 1
        sides = [bins.where(flagged), bins.where(np.flatnonzero(~flagged)[::-1])]
        if sides[0].least.min(initial=np.inf) < sides[1].greatest.max(initial=-np.inf):
            return None
        target, n = counted.request.target, int(bins.negatives.sum() + bins.positives.sum())
        fine = [_flank(side, savings_of(target, flagged=side is sides[0])) for side in sides]
        weights = _class_weights(counted.request.options.get("shift"), decision, bins)
        kept = [merged(flank, edges_to_keep(flank, n=n, weights=weights)) for flank in fine]
        better = max((0, 1), key=lambda side: (fine[side].within @ fine[side].savings).max())
        side = sides[better]
        if _has_logits(counted.plan):
            side = replace(side, least=expit(side.least), greatest=expit(side.greatest))
        regret = ThresholdRegret(
            flagged=_stored(kept[0]),
            not_flagged=_stored(kept[1]),
            best_on_rows=_best_threshold(side, fine[better]),
            **fields,
        )
        return ThresholdGap(saving=round_up(saving_on_rows(kept), 6)), regret


def _has_logits(plan: Plan) -> bool:
    """The bins then hold log-odds, since rows that differ in them can have one probability."""
    return plan.actors[0].scorer.kind == "logits"


def _class_weights(shift: object, decision: Decision, bins: ScoreBins) -> list[Floats]:
    """What a label shift may do to the two classes: its ends, or else some guesses."""
    if (rates := positive_rates(shift, decision)) is None:
        return [np.array([1, odds]) for odds in _LIKELY_ODDS if isinstance(shift, LabelShift)]
    seen = np.array([bins.negatives.sum(), bins.positives.sum()]).clip(min=1)
    return [np.array([1 - rate, rate]) / seen for rate in rates]


def _rank(values: Floats, bits: int) -> NDArray[np.int32]:
    """Integers that never fall as the values rise, with that many significant bits."""
    with np.errstate(over="ignore"):
        coded = values.astype(np.float32).view(np.int32)
    signs = coded >> 31
    coded &= 0x7FFFFFFF
    coded >>= _MANTISSA_BITS - bits
    return (coded ^ signs) - signs


def _flank(bins: ScoreBins, savings: Floats) -> Flank:
    counts = np.column_stack([bins.negatives, bins.positives]).astype(np.int64)
    return Flank(counts, bins.least == bins.greatest, savings)


def _stored(flank: Flank) -> ScoreBands:
    negatives, positives = flank.counts.T.tolist()
    tied = np.flatnonzero(flank.tied).tolist()
    return ScoreBands(negatives=negatives, positives=positives, tied=tied)


def _best_threshold(bins: ScoreBins, flank: Flank) -> float | None:
    """The shortest decimal within a crowd of rows from the best edge, so that it is no row's."""
    edge, rows = int((flank.within @ flank.savings).argmax()), flank.rows_within
    if edge in (0, len(flank.counts)):
        return None
    inner = max(0, int(np.searchsorted(rows, rows[edge] - CROWD, "right")) - 1)
    outer = min(len(flank.counts), int(np.searchsorted(rows, rows[edge] + CROWD))) - 1
    _, low, high, _ = np.sort([bins.least[[inner, outer]], bins.greatest[[inner, outer]]], None)
    decimals = (float(f"{low / 2 + high / 2:.{digits}g}") for digits in range(1, 10))
    return next((each for each in decimals if low < each < high and abs(each) < 1e100), None)
