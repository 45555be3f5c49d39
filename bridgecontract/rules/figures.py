"""From one stored part of the rows to the estimate and bounds of a metric that is no mean."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, singledispatch
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import add_up, pad_down, pad_up, split_delta
from bridgecontract.bounds.f1.difference import Agreement, macro_f1_difference_lower
from bridgecontract.bounds.f1.macro import ClassCounts, macro_f1, macro_f1_lower, macro_f1_upper
from bridgecontract.bounds.f1.quotients import Cells, fraction_difference_upper
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import sample_mean
from bridgecontract.bounds.ranking.agreement import Placements, difference_lower, difference_upper
from bridgecontract.bounds.ranking.blocks import auc_lower, auc_upper, level_for_seeded_deal
from bridgecontract.bounds.ranking.ks import ks_lower, ks_upper
from bridgecontract.bounds.reliability import error
from bridgecontract.bounds.reliability.bins import TENTHS, Bins, bins_of_heights
from bridgecontract.metrics.catalog import METRICS
from bridgecontract.metrics.statistics import CalibrationError
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence import statistics as stored
from bridgecontract.records.evidence.held_out import Stratum
from bridgecontract.rules.links import Withdrawn
from bridgecontract.rules.strata import sample_of


@dataclass(frozen=True)
class Figure:
    """A metric on one population. Each bound takes `delta`, and holds on its own."""

    estimate: float | None
    lower: Callable[..., float]
    upper: Callable[..., float]

    @classmethod
    def unknown(cls, low: float, high: float) -> "Figure":
        return cls(None, lambda delta: low, lambda delta: high)

    @classmethod
    def of_mean(cls, sample: Sample) -> "Figure":
        return cls(
            sample_mean(sample), partial(sample_lower, sample), partial(sample_upper, sample)
        )

    @classmethod
    def of_two_fractions(cls, ours: Cells, theirs: Cells, counts: Ints) -> "Figure":
        """The first minus the second, on the same counts."""
        first, second = ours.on(counts), theirs.on(counts)
        return cls(
            None if first is None or second is None else first - second,
            lambda delta: -fraction_difference_upper(theirs, ours, counts, delta=delta),
            partial(fraction_difference_upper, ours, theirs, counts),
        )

    def forecast(self, row_factor: float) -> "Figure":
        """A guess at it with that many times the rows, whose root divides the slack. No bound."""
        if row_factor == 1 or (seen := self.estimate) is None:
            return self
        root = math.sqrt(row_factor)
        return Figure(
            seen,
            lambda delta: seen + (self.lower(delta=delta) - seen) / root,
            lambda delta: seen + (self.upper(delta=delta) - seen) / root,
        )

    def negated(self) -> "Figure":
        return Figure(
            self.estimate and -self.estimate,
            lambda delta: -self.upper(delta=delta),
            lambda delta: -self.lower(delta=delta),
        )

    def minus(self, other: "Figure") -> "Figure":
        """With no use of the pairing: each of the two takes half of delta."""

        def excess(first: Figure, second: Figure, delta: float) -> float:
            half = split_delta(delta, 2)
            return add_up(first.upper(delta=half), -second.lower(delta=half))

        ours, theirs = self.estimate, other.estimate
        return Figure(
            None if ours is None or theirs is None else ours - theirs,
            lambda delta: -excess(other, self, delta),
            lambda delta: excess(self, other, delta),
        )


@singledispatch
def figure_of(evidence: object, part: Any, claim: Claim, decision: Decision) -> Figure:
    """The claim's metric, minus the comparator's if it has one, in one part of the evidence."""
    raise NotImplementedError


@figure_of.register
def _auc(
    evidence: stored.HeldOutAuc, part: stored.AucPart, claim: Claim, decision: Decision
) -> Figure:
    def sample(blocks: Stratum) -> Sample:
        require(2 * sum(blocks.counts) <= evidence.row_count, "a block has two rows or more")
        return sample_of(blocks, -1.0 if claim.comparator else 0.0, 1.0)

    def over_deals(
        worst: Callable[..., float], bound: Callable[..., float], first: Stratum
    ) -> Callable[..., float]:
        deals = list(map(sample, (first, *(part.redeals or ()))))
        return lambda delta: worst(bound(d, observed=part.observed, delta=delta) for d in deals)

    lower: Callable[..., float]
    upper: Callable[..., float]
    if part.blocks is not None:
        lower = over_deals(min, auc_lower, part.blocks)
        upper = over_deals(max, auc_upper, part.blocks_at_best or part.blocks)
    else:
        require(
            part.placed and claim.comparator, "an AUC needs blocks, or a difference placed rows"
        )
        rows = Placements(**dict(part.placed or ()))
        lower = partial(difference_lower, rows, observed=part.observed)
        upper = partial(difference_upper, rows, observed=part.observed)
    auc = Figure(
        part.observed,
        lambda delta: lower(delta=level_for_seeded_deal(delta)),
        lambda delta: upper(delta=level_for_seeded_deal(delta)),
    )
    return area_as_claimed(auc, claim)


def area_as_claimed(auc: Figure, claim: Claim) -> Figure:
    """An AUC or a difference of two, stretched if the claim is on Gini."""
    if claim.metric == "auc" or auc.estimate is None:
        return auc
    chance = 0.0 if claim.comparator else 1.0
    return Figure(
        2 * auc.estimate - chance,
        lambda delta: pad_down(2 * auc.lower(delta=delta) - chance),
        lambda delta: pad_up(2 * auc.upper(delta=delta) - chance),
    )


@figure_of.register
def _ks(evidence: stored.HeldOutKs, part: stored.KsPart, claim: Claim, _: Decision) -> Figure:
    sizes = {"positives": part.positives, "negatives": part.negatives}
    best = part.observed_at_best or part.observed
    require(len(best) == len(part.observed), "observed_at_best needs one value for each observed")
    figures = [
        Figure(least, partial(ks_lower, least, **sizes), partial(ks_upper, greatest, **sizes))
        for least, greatest in zip(part.observed, best, strict=True)
    ]
    return compared(figures, claim)


@figure_of.register
def _reliability(
    evidence: stored.HeldOutReliability, part: stored.ReliabilityPart, claim: Claim, _: Decision
) -> Figure:
    bands = claim.bands or ()
    if not set(bands) <= set(evidence.edges):
        raise Withdrawn(
            "bands-not-measured",
            f"The held-out rows are not split at {list(bands)}.",
            "Certify again with this claim.",
        )

    def figure(model: stored.BinnedModel) -> Figure:
        bins = bins_of(evidence, model)
        seen = next((each.value for each in model.observed if each.bands == claim.bands), None)
        if isinstance(METRICS[claim.metric], CalibrationError):
            require(np.array_equal(bins.edges, TENTHS), "the bins must be ten of equal width")
            lower, upper = error.calibration_error_lower, error.calibration_error_upper
            return Figure(seen, partial(lower, bins), partial(upper, bins))
        return Figure(
            seen, *(partial(b, bins, bands) for b in (error.bias_lower, error.bias_upper))
        )

    return compared(list(map(figure, part.models)), claim)


def bins_of(evidence: stored.HeldOutReliability, model: stored.BinnedModel) -> Bins:
    classes = model.negatives, model.positives
    require(
        all(len(each.counts) == len(each.heights) == len(evidence.edges) - 1 for each in classes),
        "each bin needs a count and a height for both classes",
    )
    return bins_of_heights(
        np.array(evidence.edges),
        np.column_stack([each.counts for each in classes]),
        np.column_stack([each.heights for each in classes]),
        precision=evidence.precision or 0.0,
        unplaced=model.unplaced or 0,
    )


@figure_of.register
def _macro_f1(
    evidence: stored.HeldOutMacroF1, part: stored.MacroF1Part, claim: Claim, decision: Decision
) -> Figure:
    require(len(part.labeled) == len(decision.class_names), "each class needs its counts")
    counts = [
        ClassCounts(*map(np.array, (part.labeled, m.predicted, m.right))) for m in part.models
    ]
    apart = [
        Figure(macro_f1(each), partial(macro_f1_lower, each), partial(macro_f1_upper, each))
        for each in counts
    ]
    figure = compared(apart, claim)
    if not claim.comparator or part.agreed is None:
        return figure
    agreement = Agreement(np.array(part.agreed.predicted), np.array(part.agreed.right))
    ours, theirs = counts
    return replace(
        figure,
        lower=partial(macro_f1_difference_lower, ours, theirs, agreement),
        upper=lambda delta: -macro_f1_difference_lower(theirs, ours, agreement, delta=delta),
    )


def compared(figures: Sequence[Figure], claim: Claim) -> Figure:
    require(
        len(figures) == (2 if claim.comparator else 1),
        "the evidence is of two models exactly when the measurement has a comparator",
    )
    return figures[0].minus(figures[1]) if claim.comparator else figures[0]
