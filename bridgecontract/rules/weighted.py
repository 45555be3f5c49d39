"""From the stored sums of weighted rows to the estimate and bounds of a metric that is no mean."""

from collections.abc import Sequence
from functools import partial

from bridgecontract.base.errors import require
from bridgecontract.bounds.reliability.bins import TENTHS
from bridgecontract.bounds.weighted import ratios
from bridgecontract.bounds.weighted.auc import Pairs, auc_slack
from bridgecontract.bounds.weighted.ks import Rates, ks_lower, ks_upper
from bridgecontract.bounds.weighted.spread import Spread
from bridgecontract.metrics import statistics
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence import weighted as stored
from bridgecontract.rules.figures import Figure, area_as_claimed, compared, figure_of
from bridgecontract.rules.links import Withdrawn


@figure_of.register
def _auc(
    evidence: stored.HeldOutWeightedAuc, part: stored.WeightedAucPart, claim: Claim, _: Decision
) -> Figure:
    seen, low = part.observed, -1.0 if claim.comparator else 0.0
    require(seen >= low, f"the AUC {seen} is outside its range")
    if part.pairs is None:
        return area_as_claimed(Figure(seen, lambda delta: low, lambda delta: 1.0), claim)
    pairs = Pairs(_spread(part.pairs.rare), _spread(part.pairs.common), part.pairs.interaction)
    slack = partial(auc_slack, pairs, width=1 - low)
    area = Figure(
        seen,
        lambda delta: max(low, seen - slack(room=seen - low, delta=delta)),
        lambda delta: min(1.0, seen + slack(room=1 - seen, delta=delta)),
    )
    return area_as_claimed(area, claim)


@figure_of.register
def _ks(
    evidence: stored.HeldOutWeightedKs, part: stored.WeightedKsPart, claim: Claim, _: Decision
) -> Figure:
    def figure(seen: float, kept: stored.WeightedRates | None) -> Figure:
        if kept is None:
            return Figure(seen, lambda delta: 0.0, lambda delta: 1.0)
        rates = Rates(_spread(kept.positives), _spread(kept.negatives))
        return Figure(seen, partial(ks_lower, seen, rates), partial(ks_upper, seen, rates))

    rates: Sequence[stored.WeightedRates | None] = part.rates or [None] * len(part.observed)
    require(len(rates) == len(part.observed), "each observed value needs its rates")
    return compared(list(map(figure, part.observed, rates)), claim)


@figure_of.register
def _reliability(
    evidence: stored.HeldOutWeightedReliability,
    part: stored.WeightedReliabilityPart,
    claim: Claim,
    _: Decision,
) -> Figure:
    distance = next((each for each in part.distances if each.bands == claim.bands), None)
    if distance is None:
        raise Withdrawn(
            "bands-not-measured",
            f"The held-out rows are not measured in the bands {list(claim.bands or ())}.",
            "Certify again with this claim.",
        )
    is_error = isinstance(claim.topic.metric, statistics.CalibrationError)

    def figure(kept: Sequence[stored.WeightedRatio | None]) -> Figure:
        require(len(kept) == len(claim.bands or ()) + 1, "each band needs its ratio")
        bands, values = _ratios(kept), [each.value for each in kept if each]
        return Figure(
            max(values) if len(values) == len(kept) else None,
            partial(ratios.distance_lower, bands, bins=len(TENTHS) - 1 if is_error else 1),
            partial(ratios.distance_upper, bands),
        )

    return compared(list(map(figure, distance.models)), claim)


@figure_of.register
def _macro_f1(
    evidence: stored.HeldOutWeightedMacroF1,
    part: stored.WeightedMacroF1Part,
    claim: Claim,
    decision: Decision,
) -> Figure:
    def figure(model: stored.WeightedClassScores) -> Figure:
        require(len(model.classes) == len(decision.class_names), "each class needs its ratio")
        bounds = ratios.average_lower, ratios.average_upper
        return Figure(model.observed, *(partial(b, _ratios(model.classes)) for b in bounds))

    return compared(list(map(figure, part.models)), claim)


def _spread(kept: stored.WeightedSpread) -> Spread:
    return Spread(**dict(kept))


def _ratios(kept: Sequence[stored.WeightedRatio | None]) -> list[ratios.Ratio | None]:
    return [None if r is None else ratios.Ratio(r.value, _spread(r.spread)) for r in kept]
