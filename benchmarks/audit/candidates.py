"""One of several candidates, chosen on the rows that then bound its regret."""

from functools import cache, partial

import numpy as np

import bridgecontract as bc
from benchmarks.audit.cases import Enumerated, Sampled, Trial
from benchmarks.audit.faults import Patch, instead
from benchmarks.audit.shifts import BALLS
from benchmarks.audit.studies import SAMPLED_DELTA, coins
from benchmarks.audit.worst_case import worst_ratio

CONFIDENCE = 1 - SAMPLED_DELTA
_REGRET, _RISK = bc.Claim("regret", comparator="best-in-class"), bc.Claim("risk")
_LABEL_SHARES = coins().masses
_NEARLY_EVEN = np.array([[1 - rate, rate] for rate in (0.45, 0.4749, 0.48, 0.5, 0.53)])


def _never_or_always(counts: np.ndarray, **options) -> tuple[bc.Result, int]:
    """Two candidates ignore the input. This gives the result, and the chosen one's answer."""
    labels = np.repeat([0, 1], counts)
    chances = [np.full(len(labels), chance) for chance in (0.3, 0.7)]
    contract = bc.certify_candidates(chances, holdout=(None, labels), classes=[0, 1], **options)
    return contract.evaluate(), int(contract.subject.name)


def _regret_of(answer: int, masses: np.ndarray) -> np.ndarray:
    return masses[:, 1 - answer] - masses.min(axis=1)


def _on_every_sample(name: str, *, covers=(), quick_n: int = 40, **options) -> Enumerated:
    def trial(counts):
        result, answer = _never_or_always(counts, claims=[_REGRET], **options)
        return Trial.of(result, (result.bound - _regret_of(answer, _LABEL_SHARES))[:, None])

    name = f"two candidates: {name}"
    return Enumerated(name, trial, _LABEL_SHARES, n=300, quick_n=quick_n, covers=covers)


def _false_pass(counts):
    """At 47.49% positives each candidate breaks one limit, so the rows choose the false claim."""
    claims = [_REGRET.replace(at_most=0.05), bc.Claim("missed-positives", at_most=0.4748)]
    result, answer = _never_or_always(
        counts, claims=claims, testing="all-must-pass", shift=bc.NoShift()
    )
    missed = _NEARLY_EVEN[:, 1] * (1 - answer)
    broken = (_regret_of(answer, _NEARLY_EVEN) > 0.05) | (missed > 0.4748)
    return Trial.of(result, np.where(result.passed & broken, -np.inf, np.inf)[:, None])


def _candidates(*claims: bc.Claim, count: int = 12, lead: int = 100, shift=None, **options):
    """The first candidate makes `lead` fewer mistakes in 4,000 rows. Mistakes are independent."""
    rng, size = np.random.default_rng(0), 4000
    labels, even = np.arange(size) % 2, np.full((1, size), 1 / size)
    errors = np.array([rng.permutation(size) < 1200 - lead * (i == 0) for i in range(count)])
    chances = np.where(labels ^ errors, 0.7, 0.3)

    @cache
    def truth(chosen, metric):
        rivals = errors if metric == "regret" else [0]
        gaps = (1.0 * errors[chosen] - rival for rival in rivals)
        return max(worst_ratio(gap, np.ones(size), even, shift, labels)[0] for gap in gaps)

    def trial(rng):
        rows = rng.integers(size, size=600)
        contract = bc.certify_candidates(
            list(chances[:, rows]),
            holdout=(None, labels[rows]),
            claims=claims,
            shift=shift,
            confidence=CONFIDENCE,
            **options,
        )
        truths = (truth(int(contract.subject.name), claim.metric) for claim in contract.claims)
        return Trial.against(contract.evaluate(), *truths)

    return trial


_case = partial(Sampled, delta=SAMPLED_DELTA)
_SHIFTS = {**BALLS, "label shift": bc.LabelShift((0.45, 0.5))}
_IN_CLASS = {"route": "in-class", "covers": ["in-class", "measured-psi/1", "selection-gap/1"]}
_ORACLE = {"route": "oracle", "covers": ["oracle", "penalized-selection/1"]}

CASES = [
    _on_every_sample("the winner", covers=["candidate-regret/1"]),
    _on_every_sample("chosen in advance", chosen=1, preselected=True),
    _on_every_sample("in-class route", **_IN_CLASS),
    _on_every_sample("in-class route, a named one", chosen=1, **_IN_CLASS),
    _on_every_sample("oracle route", priors=[1, 1e-4], **_ORACLE),
    _on_every_sample("oracle route, a named one", chosen=1, **_ORACLE),
    Enumerated("two candidates: all-must-pass", _false_pass, _NEARLY_EVEN, n=400, quick_n=100),
    _case(
        "candidates: regret",
        _candidates(_REGRET),
        trials=600,
        quick_trials=60,
        fault=Patch(
            "no union bound over rivals",
            "bounds.erm.finite_class:split_delta",
            instead(lambda delta, shares: delta),
        ),
    ),
    _case("candidates: risk of the winner", _candidates(_RISK), trials=200, quick_trials=30),
    *(
        _case(
            f"candidates: {route} route, a named one",
            _candidates(_REGRET, count=4, lead=800, chosen=1, route=route),
            trials=100,
            covers=[route],
        )
        for route in ("in-class", "oracle")
    ),
    *(
        _case(f"candidates: {name}", _candidates(_REGRET, _RISK, count=3, shift=shift), trials=60)
        for name, shift in _SHIFTS.items()
    ),
    *(
        _case(
            f"candidates: {name}, a named one",
            _candidates(_REGRET, count=3, lead=1100, chosen=1, shift=shift),
            trials=60,
        )
        for name, shift in _SHIFTS.items()
    ),
]
