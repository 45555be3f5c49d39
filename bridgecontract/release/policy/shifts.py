"""Whether the shift that a contract declares holds every population that a policy requires."""

from bridgecontract.records.evidence.shift import (
    KL,
    Ball,
    ChiSquare,
    LabelShift,
    LikelihoodRatio,
    NoShift,
    PopulationSet,
    SubgroupMix,
    TotalVariation,
)


def covers(declared: PopulationSet, required: PopulationSet) -> bool:
    """Sets of different kinds are not compared, except that every ball holds its center."""
    if isinstance(required, NoShift):
        return isinstance(declared, NoShift | Ball)
    if _moves_only_inputs(declared) and not _moves_only_inputs(required):
        return False
    if type(declared) is not type(required):
        return False
    ours, theirs = _ranges(declared), _ranges(required)
    return ours.keys() == theirs.keys() and all(
        ours[name][0] <= least and greatest <= ours[name][1]
        for name, (least, greatest) in theirs.items()
    )


def describe(populations: PopulationSet) -> str:
    return populations.summary + (", in the inputs only" if _moves_only_inputs(populations) else "")


def _moves_only_inputs(populations: PopulationSet) -> bool:
    return isinstance(populations, Ball) and bool(populations.covariate_only)


def _ranges(populations: PopulationSet) -> dict[str, tuple[float, float]]:
    """The intervals that define a set. The name "" is no class's and no group's."""
    match populations:
        case TotalVariation() | ChiSquare() | KL():
            return {"": (0.0, populations.radius)}
        case LikelihoodRatio():
            return {"": (populations.least_ratio or 0.0, populations.ratio)}
        case LabelShift(positive_rate=(least, greatest)):
            return {"": (least, greatest)}
        case LabelShift() | SubgroupMix():
            return dict(populations.shares or {})
    raise NotImplementedError(f"no comparison for {populations.rule}")
