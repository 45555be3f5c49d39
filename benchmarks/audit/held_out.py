"""Held-out means: every target, with rare events, tiny samples, heavy costs and rounding."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

import bridgecontract as bc
from benchmarks.audit.cases import Sampled
from benchmarks.audit.studies import (
    SAMPLED_DELTA,
    Population,
    Study,
    coins,
    evenly,
    spread_masses,
)
from benchmarks.populations import population

COSTS = bc.Costs(false_positive=1, false_negative=10)
RISK_FROM_BELOW = bc.Claim("risk", at_least=0.01)
REGRET = bc.Claim("regret", comparator="incumbent")

_rng = np.random.default_rng(0)
SKEWED = evenly(stats.beta(1, 20).ppf(np.linspace(0, 1, 20_000)))
"""Too many distinct losses to store, so a large sample is rounded."""
_SPREAD = evenly(stats.beta(0.5, 0.5).ppf(np.linspace(0, 1, 2000)))
_truths = _rng.beta(2, 5, 5000)
_REGRESSION = evenly(np.clip(_truths + _rng.laplace(0, 0.1, 5000), 0, 1), labels=_truths)
_FORECASTS = evenly(_truths**2, labels=1 * (_rng.random(5000) < _truths))
_HEAVY = Population(spread_masses(3), np.array([0, 1, 0]), labels=np.array([0, 0, 1]))
_RARE_AND_HEAVY = np.array(
    [[1 - a - b, a, b] for a in (0.001, 0.004) for b in np.arange(1, 60) / 2e4]
)
_PAIRED = Population(spread_masses(3), np.array([0.0, 0, 1]), rival=np.array([0.0, 1, 0]))
MATRIX = bc.CostMatrix(classes=[0, 1, 2], true_by_predicted=[[-1, 1, 2], [1, 0, 1], [20, 4, 0]])
THREE_CLASSES = Population(
    np.array([40, 5, 2, 4, 20, 3, 6, 7, 13]) / 100,
    np.tile(np.arange(3), 3),
    labels=np.repeat(np.arange(3), 3),
)
QUEUED = Population(
    np.array([0.9, 0.02, 0.05, 0.03]), np.array([0, 1, 0, 1]), labels=np.array([0, 0, 1, 1])
)


@cache
def _credit_gate() -> Study:
    """Costs against an incumbent, by group, with two rates, under a doubled default rate."""
    table = population("ISLR/Default")
    chance = table.best.predict_proba(table.X)[:, 1]
    rows = evenly(
        1 * (chance > 0.1),
        labels=table.y,
        rival=1 * (chance > 0.5),
        groups=np.where(table.X[:, -1] > 0, "student", "other"),
    )
    claims = [bc.Claim("risk"), bc.Claim("recall"), bc.Claim("flagged")]
    shift = bc.LabelShift((0.03, 0.07))
    return Study(rows, {"target": COSTS, "limit": 0, "claims": claims, "shift": shift})


def _real_table(rng):
    gate = _credit_gate()
    return gate.bounds(gate.certify(rng.multinomial(3000, gate.masses[0]), 1 - SAMPLED_DELTA))


_BY_FRAME = Study(SKEWED, {})


def _from_a_frame(rng):
    frame = pd.DataFrame({"loss": np.sort(rng.choice(SKEWED.outputs, 5000))})
    return _BY_FRAME.bounds(bc.certify_table(frame, loss="loss", confidence=1 - SAMPLED_DELTA))


def _target(rows: Population, target) -> Sampled:
    return Study(rows, {"target": target}).sampled(target.description, n=300, trials=400)


CASES = [
    Study(coins(), {}).enumerated("one row", n=1, covers=["held-out-mean/1", "direct"]),
    Study(coins(), {}).enumerated("five rows", n=5),
    Study(coins(), {}).enumerated("error rate", n=200, quick_n=30),
    Study(coins(), {"method": "kl"}).enumerated("error rate, kl bound", n=200, quick_n=20),
    Study(coins(), {"claims": [RISK_FROM_BELOW]}).enumerated("from below", n=200, quick_n=20),
    Study(coins(2e-5), {}, as_counts=True).enumerated("rare events", n=10**6, quick_n=10**5),
    Study(coins(), {"holdout_from": "deployment"}).enumerated("deployment rows", n=30, quick_n=8),
    Study(_HEAVY, {"target": COSTS}).enumerated("costs of 1 and 10", n=30, quick_n=7),
    Study(
        Population(_RARE_AND_HEAVY, _HEAVY.outputs, labels=_HEAVY.labels),
        {"target": bc.Costs(false_positive=1, false_negative=1000)},
    ).enumerated("a rare cost of 1,000", n=1500, quick_n=700),
    Study(_PAIRED, {}).enumerated("paired regret", n=30, quick_n=7),
    Study(_SPREAD, {}).sampled("spread losses", n=20, trials=600),
    Study(SKEWED, {}).sampled("rounded losses", n=20_000, trials=400),
    Study(SKEWED, {"claims": [RISK_FROM_BELOW]}).sampled(
        "rounded losses, from below", n=20_000, trials=400
    ),
    Study(replace(SKEWED, groups=np.arange(20_000) % 100), {"claims": [bc.Claim("risk")]}).sampled(
        "rounded losses in 100 groups", n=20_000, trials=100
    ),
    _target(_REGRESSION, bc.AbsoluteError(low=0, high=1)),
    _target(_REGRESSION, bc.SquaredError(low=0, high=1)),
    _target(_REGRESSION, bc.Pinball(quantile=0.9, low=0, high=1)),
    _target(_FORECASTS, bc.LogLoss(0.01)),
    _target(_FORECASTS, bc.Brier(0.05)),
    _target(THREE_CLASSES, MATRIX),
    _target(QUEUED, bc.Queue(0.06)),
    Sampled("certify_table, rounded, n = 5,000", _from_a_frame, trials=100, delta=SAMPLED_DELTA),
    Sampled("a gate on ISLR/Default, n = 3,000", _real_table, trials=50, delta=SAMPLED_DELTA),
]
