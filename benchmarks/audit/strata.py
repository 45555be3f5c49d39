"""Many strata, and gaps and ratios across them. The truth is that of a known population."""

import numpy as np

import bridgecontract as bc
from benchmarks.audit.cases import Sampled, Trial
from benchmarks.audit.faults import Patch, after
from benchmarks.audit.studies import SAMPLED_DELTA, Population, Study
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.bounds.strata import spread

_LOSSES = np.array([0, 0.1, 0.4, 1])


def _mix(name: str, sizes, laws, shares, *, n: int) -> Sampled:
    """Groups of those relative sizes, each with a law on the four losses."""
    names = [f"group {k}" for k in range(len(sizes))]
    masses = np.ravel(np.array(sizes)[:, None] * laws)
    kinds = Population(
        masses / masses.sum(), np.tile(_LOSSES, len(names)), groups=np.repeat(names, len(_LOSSES))
    )
    shift = bc.SubgroupMix(dict(zip(names, shares, strict=True)))
    study = Study(kinds, {"shift": shift, "claims": [bc.Claim("risk")]})
    return study.sampled(f"subgroup mix: {name}", n=n, trials=200)


def _spread(name: str, truth, sign: int, means, *, support) -> Sampled:
    """A bound across groups of 400 rows with a loss of 0 or 1. The sign is 1 for an upper bound."""

    def trial(rng):
        groups = [
            summarize([0, 1], low=0, high=1, counts=[400 - events, events], support=support)
            for events in rng.binomial(400, means)
        ]
        bound = getattr(spread, name)(groups, delta=SAMPLED_DELTA)
        return Trial([sign * (bound - truth(means))])

    fault = Patch("0.3 too tight", f"bounds.strata.spread:{name}", after(lambda b: b - sign * 0.3))
    kind = "declared" if support else "undeclared"
    title = f"{name}: {len(means)} groups, {kind} values"
    return Sampled(title, trial, trials=400, delta=SAMPLED_DELTA, fault=fault)


def _ratio(means) -> float:
    return min(means) / max(means)


_LAWS = np.random.default_rng(0).dirichlet([4, 3, 2, 1], 20)
_RARE = np.array([[1 - rate, 0, 0, rate] for rate in (0.002, 0.01, 0.03, 0.02)])

CASES = [
    _mix("two unequal groups", [1, 9], _LAWS[:2], [(0.3, 0.3), (0.7, 0.7)], n=2000),
    _mix("twenty groups", [1] * 20, _LAWS, [(0.05, 0.05)] * 20, n=4000),
    _mix("rare losses", [30, 10, 3, 3], _RARE, [(0.2, 0.3)] * 4, n=20_000),
    _mix(
        "a group that may be hidden",
        [400, 300, 300, 2],
        _LAWS[:4],
        [(0.3, 0.4)] * 3 + [(0, 0.01)],
        n=2000,
    ),
    *(
        _spread(name, truth, sign, means, support=support)
        for name, truth, sign in [
            ("gap_upper", np.ptp, 1),
            ("gap_lower", np.ptp, -1),
            ("ratio_lower", _ratio, -1),
            ("ratio_upper", _ratio, 1),
        ]
        for means, support in [([0.3, 0.5], [0, 1]), ([0.3, 0.4, 0.4, 0.5], None)]
    ),
]
