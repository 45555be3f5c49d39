"""Every claim under every kind of shift, from both sides. The truth is the exact worst case."""

import itertools
from dataclasses import replace

import numpy as np

import bridgecontract as bc
from benchmarks.audit.held_out import COSTS, MATRIX, REGRET, SKEWED, THREE_CLASSES
from benchmarks.audit.studies import RATES, Population, Study, coins, spread_masses

BALLS = {
    "total variation": bc.TotalVariation(0.02),
    "likelihood ratio": bc.LikelihoodRatio(1.1),
    "two-sided ratio": bc.LikelihoodRatio(2, least_ratio=0.8),
    "chi-square": bc.ChiSquare(0.05),
    "KL": bc.KL(0.02),
}
MIXTURES = {
    "label shift": bc.LabelShift((0.2, 0.5)),
    "subgroup mix": bc.SubgroupMix({"a": (0.3, 0.6), "b": (0.4, 0.7)}),
}
SHIFTS = {"no shift": bc.NoShift(), **BALLS, **MIXTURES}

_EVERY_CLAIM = [
    (REGRET if metric == "regret" else bc.Claim(metric)).replace(**limit)
    for metric in ("risk", "regret", *RATES)
    for limit in ({"at_most": 0.99}, {"at_least": 0.01})
]
_ONE_AT_A_TIME = {"target": COSTS, "claims": _EVERY_CLAIM, "testing": "all-must-pass"}
_UNMET = [bc.Claim("risk", at_most=0), bc.Claim("recall", at_least=1)]

_FOUR_KINDS = Population(
    spread_masses(4),
    np.array([0, 1, 0, 1]),
    labels=np.array([0, 0, 1, 1]),
    rival=np.array([1, 0, 0, 0]),
    groups=np.array(["a", "b", "a", "b"]),
)
_MISSED_OR_NOT = Population(spread_masses(3), np.array([0, 0, 1]), labels=np.array([0, 1, 1]))
_group, _label, _flag, _rival = np.array(list(itertools.product((0, 1), repeat=4))).T
_odds = (1 + _group * _label) * (3 - 2 * _label) * (1 + 3 * (_flag == _label))
_odds *= 1 + 4 * (_rival == _flag)
DECISIONS = Population(
    _odds / _odds.sum(), _flag, labels=_label, rival=_rival, groups=np.array(["a", "b"])[_group]
)
"""Two groups, with a model and an incumbent that mostly agree."""

_IN_GROUPS = [
    bc.Claim("risk", group="a"),
    bc.Claim("recall", group="b"),
    bc.Claim("precision", worst_of=["a", "b"]),
]
_SIX_GROUPS = Population(
    np.ravel([[1 - rate, rate] for rate in np.linspace(0.1, 0.3, 6)]) / 6,
    np.tile([0, 1], 6) ^ np.repeat([0, 1], 6),
    labels=np.repeat([0, 1], 6),
    groups=np.repeat(list("abcdef"), 2),
)
_SKEWED_GROUPS = replace(
    SKEWED, groups=np.where(np.arange(20_000) % 7 < 60 * SKEWED.outputs, "a", "b")
)


def _under(name: str, shift):
    every, rule = _ONE_AT_A_TIME | {"shift": shift}, [shift.rule]
    # A contract withholds a small group's rows, so in a group these few would reach no bound.
    few = _FOUR_KINDS if name == "subgroup mix" else replace(_FOUR_KINDS, groups=None)
    yield Study(few, every).enumerated(f"{name}: each claim", n=6, quick_n=2, covers=rule)
    if few is not _FOUR_KINDS:
        yield Study(_FOUR_KINDS, every).enumerated(f"{name}: small groups", n=6, quick_n=1)
    yield Study(DECISIONS, every).sampled(f"{name}: each claim", n=2000, trials=80, covers=rule)
    yield Study(DECISIONS, every | {"claims": _IN_GROUPS}).sampled(
        f"{name}: claims on groups", n=2000, trials=120
    )
    yield Study(DECISIONS, {"target": COSTS, "claims": _UNMET, "shift": shift}).sampled(
        f"{name}: refutations", Study.refutations, n=2000, trials=120
    )


def _within(name: str, ball):
    yield Study(coins(), {"shift": ball}).enumerated(f"{name}: a loss of 0 or 1", n=100, quick_n=12)
    yield Study(_MISSED_OR_NOT, {"shift": ball, "claims": [bc.Claim("recall")]}).enumerated(
        f"{name}: recall", n=30, quick_n=6
    )
    yield Study(SKEWED, {"shift": ball}).sampled(f"{name}: rounded losses", n=5000, trials=120)


CASES = [
    *(case for name, shift in SHIFTS.items() for case in _under(name, shift)),
    *(case for name, ball in BALLS.items() for case in _within(name, ball)),
    Study(
        _FOUR_KINDS,
        {"target": COSTS, "shift": MIXTURES["label shift"], "claims": [bc.Claim("risk")]},
    ).enumerated("label shift: costs", n=16, quick_n=4),
    Study(
        THREE_CLASSES,
        {"target": MATRIX, "shift": bc.LabelShift(shares=dict.fromkeys("012", (0.2, 0.5)))},
    ).sampled("label shift: three classes", n=1000, trials=200),
    Study(
        _SIX_GROUPS,
        {
            "shift": bc.SubgroupMix(dict.fromkeys("abcdef", (0.1, 0.25))),
            "claims": [bc.Claim("risk")],
        },
    ).sampled("subgroup mix: six groups", n=1000, trials=200),
    Study(
        _SKEWED_GROUPS, {"shift": MIXTURES["subgroup mix"], "claims": [bc.Claim("risk")]}
    ).sampled("subgroup mix: rounded losses", n=5000, trials=120),
    Study(coins(), {"limit": 0.3}).enumerated(
        "largest_shift", Study.largest_shifts, n=60, quick_n=14
    ),
    Study(DECISIONS, {"target": COSTS, "claims": [bc.Claim("risk", at_most=1)]}).sampled(
        "largest_shift, with labels and groups", Study.largest_shifts, n=2000, trials=40
    ),
]
