"""Declared shifts, translated into the balls and mixtures of `bounds`."""

from collections import defaultdict
from collections.abc import Mapping

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import add_up
from bridgecontract.bounds.shift import balls
from bridgecontract.records.claims import Claim
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.base import Evidence
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.shift import (
    KL,
    ChiSquare,
    LabelShift,
    LikelihoodRatio,
    Mixture,
    PopulationSet,
    ScoreMix,
    SubgroupMix,
    TotalVariation,
)
from bridgecontract.records.evidence.statistics import HeldOutStatistic
from bridgecontract.records.evidence.unlabeled import HeldOutRange
from bridgecontract.rules.links import Withdrawn


def ball_of(populations: PopulationSet) -> balls.Ball | None:
    """None for a set that is not a ball."""
    match populations:
        case TotalVariation(radius=radius):
            return balls.TotalVariationBall(radius)
        case LikelihoodRatio(ratio=ratio, least_ratio=least):
            return balls.RatioBall(ratio, least or 0.0)
        case ChiSquare(radius=radius):
            return balls.ChiSquareBall(radius)
        case KL(radius=radius):
            return balls.KLBall(radius)
    return None


def shares_of(mixture: Mixture, decision: Decision) -> Mapping[str, tuple[float, float]]:
    """The least and greatest deployment share of each class, group or bin."""
    require(
        mixture.has_size,
        f"{mixture.noun} needs a size. Give the range of the shares, or certify with "
        f"{mixture.measured_by}= to have it measured",
    )
    if isinstance(mixture, SubgroupMix | ScoreMix):
        return mixture.shares or {}
    assert isinstance(mixture, LabelShift)
    classes = decision.class_names
    require(classes, "label shift needs a decision between classes. Declare another shift")
    if mixture.positive_rate is None:
        shares = mixture.shares or {}
        require(
            set(shares) == set(classes),
            f"label shift gives shares for {sorted(shares)[:10]}, but the classes are "
            f"{list(classes)[:10]}. Give each class a share, or declare the classes",
        )
        return shares
    require(len(classes) == 2, f"positive_rate needs two classes, not {len(classes)}. Give shares")
    least, greatest = mixture.positive_rate
    negatives = (0.0 - add_up(-1, greatest), add_up(1, -least))
    return {classes[0]: negatives, classes[1]: (least, greatest)}


def require_mix_of_own_groups(mix: SubgroupMix, claim: Claim, contract: ContractRecord) -> None:
    """A mix keeps the law of its own groups. A group of any other column changes with it."""
    columns: dict[str | None, set[str | None]] = defaultdict(set)
    for measurement in contract.measurements:
        columns[measurement.topic.attribute] |= _groups_in(measurement.evidence) - {None}
    attribute, named = claim.topic.attribute, mix.shares or {}
    if columns[None]:  # Groups need no attribute only where there is one column.
        columns = {attribute: set().union(*columns.values())}
    meant = [name for name, groups in columns.items() if groups and groups <= named.keys()]
    if meant != [attribute]:
        raise Withdrawn(
            "strata-mismatch",
            f"The shift gives shares to {list(named)[:10]}, and nothing shows that this claim "
            "is about those groups. Any other group changes with their mix.",
            "Certify again with this shift and one column of groups, giving every group a share.",
        )


def _groups_in(evidence: Evidence) -> set[str | None]:
    match evidence:
        case HeldOutRange():
            return _groups_in(evidence.highest[0])
        case HeldOutMean():
            return {stratum.group for stratum in evidence.strata}
        case HeldOutStatistic():
            return {*(part.group for part in evidence.parts), *(evidence.withheld or ())}
    return set()
