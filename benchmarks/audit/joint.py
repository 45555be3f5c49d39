"""Several claims at once, groups, refutations, and rows that come in clusters."""

import numpy as np

import bridgecontract as bc
from benchmarks.audit.held_out import COSTS, RISK_FROM_BELOW
from benchmarks.audit.shifts import DECISIONS, SHIFTS
from benchmarks.audit.studies import Population, Study, coins, spread_masses


def _equal_groups(count: int) -> Population:
    """Every group has the same error rate, so that any of them can look the best or the worst."""
    names = np.repeat([f"g{index}" for index in range(count)], 2)
    return Population(np.tile([0.7, 0.3], count) / count, np.tile([0.0, 1], count), groups=names)


_TEN = _equal_groups(10)
_NAMES = sorted(set(_TEN.groups.tolist()))
_TWO_GROUPS = Population(spread_masses(4), np.tile([0.0, 1], 2), groups=np.repeat(["a", "b"], 2))
_BOTH_SIDES = [bc.Claim("risk"), RISK_FROM_BELOW]
_BETWEEN = [bc.Claim("risk", at_most=0.7), bc.Claim("risk", at_least=0.1)]
_RELEASE = {"claims": _BETWEEN, "testing": "all-must-pass", "shift": bc.NoShift()}
_RATES = [bc.Claim(name) for name in ("recall", "specificity", "precision", "flagged", "risk")]

# A cluster is one right row, one wrong row, or twenty rows that are all right or all wrong.
_sizes = [1, 1, 20, 20]
_ALL_OR_NONE = Population(
    spread_masses(4), np.repeat([0.0, 1, 0, 1], _sizes), clusters=np.repeat(range(4), _sizes)
)
_BY_ROW = {"weight_by": "row", "max_cluster_rows": 20}


def _customers() -> Population:
    """Sixty kinds of customer, in two groups. Those with more rows have more mistakes."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 21, 60)
    kind = np.repeat(np.arange(60), sizes)
    labels = 1 * (rng.random(len(kind)) < rng.beta(1, 2, 60)[kind])
    wrong = rng.random(len(kind)) < (rng.beta(0.3, 0.6, 60) * sizes / 20)[kind]
    groups = np.array(["a", "b"])[kind % 2]
    return Population(np.full(60, 1 / 60), labels ^ wrong, labels, groups=groups, clusters=kind)


def _clustered(weighting: str, options: dict):
    name = f"clusters by {weighting}"
    yield Study(_ALL_OR_NONE, options).enumerated(name, n=12, quick_n=4)
    claims = [bc.Claim("risk"), bc.Claim("recall")]
    separate = options | {"target": COSTS, "claims": claims, "testing": "all-must-pass"}
    for kind in (
        "no shift",
        "total variation",
        "likelihood ratio",
        "chi-square",
        "KL",
        "subgroup mix",
    ):
        yield Study(_customers(), separate | {"shift": SHIFTS[kind]}).sampled(
            f"{name}, {kind}", n=300, trials=300 if kind == "no shift" else 30
        )


CASES = [
    Study(coins(), {"claims": _BOTH_SIDES}).enumerated("both sides together", n=200, quick_n=30),
    Study(DECISIONS, {"target": COSTS, "claims": _RATES}).sampled(
        "five metrics together", n=2000, trials=400
    ),
    Study(coins(), _RELEASE).enumerated(
        "all-must-pass: a false pass", Study.passes, n=200, quick_n=30
    ),
    Study(_TWO_GROUPS, {"claims": [bc.Claim("risk", worst_of=["a", "b"])]}).enumerated(
        "the worse of two groups, empty ones included", n=20, quick_n=10
    ),
    Study(_TEN, {"claims": [bc.Claim("risk", group=name) for name in _NAMES]}).sampled(
        "each of ten groups", n=3000, trials=300, quick_trials=30
    ),
    Study(_TEN, {"limit": 0.99}).sampled("overall, worst and each group", n=3000, trials=200),
    Study(coins(), {"limit": 0.3}).enumerated("refutation", Study.refutations, n=200, quick_n=20),
    Study(_TEN, {"claims": [bc.Claim("risk", worst_of=_NAMES, at_most=0.3)]}).sampled(
        "refutation of the worst of ten groups",
        Study.refutations,
        n=3000,
        trials=300,
        quick_trials=30,
    ),
    *_clustered("cluster", {}),
    *_clustered("row", _BY_ROW),
]
