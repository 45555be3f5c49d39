"""The optimization span of a contract, from a measured gap."""

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up
from bridgecontract.duality.result import OptimizationGap
from bridgecontract.heldout.stored.draft import Draft
from bridgecontract.records.classes import LinearClass
from bridgecontract.records.evidence.gap import DualityGap, LinearReach
from bridgecontract.records.fields import Unit
from bridgecontract.records.spans import OptimizationSpan

# The losses that contracts know by another name, and the factor to their scale.
CONTRACT_LOSSES = {
    "half-squared": ("squared", 2),
    "multinomial logistic": ("cross-entropy", 1),
    "Poisson": ("poisson", 1),
}


def optimization_span(
    gap: OptimizationGap, draft: Draft, *, loss: str | None = None
) -> OptimizationSpan:
    """The span that a duality gap fills.

    A penalized gap is stated on the plain loss only within a declared linear class. `loss` renames
    a loss that is the decision's own target. Weights and sums of problems make another loss, and
    so give it another name, which no calibration map takes.
    """
    require(gap.delta == 0, "only a deterministic gap is a duality gap")
    name, factor = CONTRACT_LOSSES.get(gap.loss, (gap.loss, 1))
    weighted = "weighted-" * (gap.sample_weighted or gap.class_weighted)
    name = "summed-" * (gap.problems > 1) + weighted + (loss or name)
    terms, reach, penalized = gap.linear, None, gap.penalty != "none"
    if terms is not None:
        reach = LinearReach(norm=terms.norm, l1=factor * terms.l1, l2=factor * terms.l2)
    evidence = DualityGap(
        loss=name,
        n=gap.n,
        objective=factor * pad_up(gap.floor + gap.upper, scale=gap.floor),
        floor=factor * gap.floor,
        penalty=factor * pad_down(gap.penalty_value) if penalized else None,
        linear=reach,
    )
    plain = not penalized or isinstance(draft.decision.model_class, LinearClass)
    return OptimizationSpan(
        quantity="objective-gap" if plain else "penalized-objective-gap",
        unit=Unit(name),
        evidence=evidence,
        **draft.fields(evidence),
    )
