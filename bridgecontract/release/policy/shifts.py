"""Whether the shift that a contract declares holds every population that a policy requires."""

from bridgecontract.records.evidence.shift import (
    KL,
    Ball,
    ChiSquare,
    LabelShift,
    LikelihoodRatio,
    MeasuredShift,
    Mixture,
    NoShift,
    PopulationSet,
    ScoreMix,
    SubgroupMix,
    TotalVariation,
    kind_of,
)


def covers(declared: PopulationSet, required: PopulationSet) -> bool:
    """Sets of different kinds are not compared, except that every ball holds its center."""
    if isinstance(required, NoShift):
        return isinstance(declared, NoShift | Ball)
    if _is_measured(declared) or _is_measured(required):
        return _covers_measured(declared, required)
    if _moves_only_inputs(declared) and not _moves_only_inputs(required):
        return False
    if type(declared) is not type(required):
        return False
    ours, theirs = _ranges(declared), _ranges(required)
    return ours.keys() == theirs.keys() and all(
        ours[name][0] <= least and greatest <= ours[name][1]
        for name, (least, greatest) in theirs.items()
    )


def _covers_measured(declared: PopulationSet, required: PopulationSet) -> bool:
    """A measured shift holds deployment as it was seen, and no range of other populations."""
    ours, theirs = kind_of(declared), kind_of(required)
    if type(ours) is not type(theirs) or not (_is_measured(ours) and _is_measured(theirs)):
        return False
    return not isinstance(theirs, ScoreMix) or theirs in (ScoreMix(), ours)


def _is_measured(populations: object) -> bool:
    """A kind with no size stands for the measured one."""
    has_no_size = isinstance(populations, Mixture) and not populations.has_size
    return has_no_size or isinstance(populations, MeasuredShift)


def describe(populations: PopulationSet) -> str:
    if isinstance(populations, Mixture) and not populations.has_size:
        return f"{populations.noun}, measured on deployment rows"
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
        case LabelShift() | SubgroupMix() | ScoreMix():
            return dict(populations.shares or {})
    raise NotImplementedError(f"no comparison for {populations.rule}")
