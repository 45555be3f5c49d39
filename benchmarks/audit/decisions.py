"""Choices made on the rows: a threshold, an alarm, a refuted shift."""

from functools import partial

import numpy as np
from scipy import stats

import bridgecontract as bc
from benchmarks.audit.cases import Sampled, Trial, unless
from benchmarks.audit.faults import Patch, TooTight, instead, sign_of
from benchmarks.audit.held_out import COSTS
from benchmarks.audit.shifts import BALLS, MIXTURES
from benchmarks.audit.studies import SAMPLED_DELTA, rate_of
from benchmarks.audit.worst_case import worst_population

CONFIDENCE = 1 - SAMPLED_DELTA
_case = partial(Sampled, delta=SAMPLED_DELTA)


def _threshold(*claims: bc.Claim, levels: int = 5000, chance=None, target=COSTS):
    """Scores take `levels` values evenly, and by default are the true chance of a positive."""
    grid = (np.arange(levels) + 0.5) / levels
    positive = grid if chance is None else np.full(levels, chance)
    scores, labels = np.tile(grid, 2), np.repeat([0, 1], levels)
    masses = np.append(1 - positive, positive) / levels

    def margin(claim, flags):
        event, counted = rate_of(claim.metric, labels, flags)
        if not counted.any():
            return unless(False)
        return sign_of(claim) * (
            claim.limit - masses[event & counted].sum() / masses[counted].sum()
        )

    def trial(rng):
        rows = np.sort(rng.choice(len(masses), 1000, p=masses))
        try:
            chosen = bc.select_threshold(
                labels[rows], scores[rows], target=target, claims=claims, confidence=CONFIDENCE
            )
        except bc.NoThresholdError:
            return Trial([unless(False)] * len(claims))
        margins = [margin(claim, scores >= chosen.threshold) for claim in claims]
        return Trial(margins, frozenset(["select_threshold"]), 1 - chosen.confidence)

    return trial


def _monitor(claim: bc.Claim, *, batch_rows: int, batches: int):
    """Deployment sits exactly on the certified bound, and the monitor is read at every batch."""
    edge = getattr(
        stats.binomtest(300, 1000).proportion_ci(0.9), "high" if sign_of(claim) > 0 else "low"
    )

    def trial(rng):
        contract = bc.certify_losses([0, 1], counts=[700, 300], claims=[claim], shift=bc.NoShift())
        monitor = bc.Monitor(contract, confidence=CONFIDENCE)
        for ones in rng.binomial(batch_rows, edge, size=batches):
            monitor.update([0, 1], counts=[batch_rows - ones, ones])
        return Trial([unless(monitor.alarm)], frozenset(["Monitor"]))

    return trial


def _refuted_shift(shift, *, levels: int = 200):
    """Deployment is the population of the declared set whose scores are the highest."""
    scores = np.tile(np.arange(levels) / levels, 2)
    second = np.repeat([0, 1], levels)
    reference = np.where(second, scores + 0.01, 2 * (1 - scores))
    reference /= reference.sum()
    by_group = isinstance(shift, bc.SubgroupMix)
    strata = np.array(["b", "a"])[second] if by_group else second
    deployed = worst_population(scores[None], reference[None], shift, strata)[0]

    def trial(rng):
        before, after = (rng.choice(2 * levels, 3000, p=law) for law in (reference, deployed))
        parts = {"groups" if by_group else "labels": strata[before]}
        finding = bc.refute_shift(
            shift, scores[before], scores[after], confidence=CONFIDENCE, **parts
        )
        radius = getattr(shift, "radius", getattr(shift, "ratio", 0))
        margins = [radius - finding.least_radius, unless(finding.refuted)]
        return Trial(margins, frozenset(["refute_shift"]), 1 - finding.confidence)

    return trial


_LOAD = bc.Claim("flagged", at_most=0.05)
_RECALL = bc.Claim("recall", at_least=0.8)
_SHY = bc.Costs(false_positive=10, false_negative=1)
_RISK = bc.Claim("risk")
_OBSERVED_TAILS = Patch(
    "a shift is refuted on the observed tails",
    "bounds.mean.bands:tail_band",
    instead(lambda above, *, n, delta: (above + 1) / (n + 1)),
)

CASES = [
    _case("threshold: capacity", _threshold(_LOAD), trials=1000, covers=["select_threshold"]),
    _case("threshold: capacity, tied scores", _threshold(_LOAD, levels=39), trials=1000),
    _case("threshold: recall", _threshold(_RECALL, target=_SHY), trials=1000),
    _case(
        "threshold: two limits",
        _threshold(bc.Claim("flagged", at_most=0.6), bc.Claim("specificity", at_least=0.64)),
        trials=1000,
    ),
    _case(
        "threshold: precision just short at every score",
        _threshold(bc.Claim("precision", at_least=0.5), chance=0.499),
        trials=600,
        quick_trials=60,
    ),
    _case(
        "monitor: 40 batches of 5,000",
        _monitor(_RISK, batch_rows=5000, batches=40),
        trials=200,
        covers=["Monitor"],
    ),
    _case(
        "monitor: 100 single rows",
        _monitor(_RISK, batch_rows=1, batches=100),
        trials=40,
        fault=TooTight(0.7),
    ),
    _case(
        "monitor: a lower bound",
        _monitor(bc.Claim("risk", at_least=0.01), batch_rows=300, batches=20),
        trials=100,
    ),
    *(
        _case(
            f"refute_shift: {name}",
            # Over many levels, no one event comes near the edge of these two balls.
            _refuted_shift(shift, levels=2 if name in ("chi-square", "KL") else 200),
            trials=150,
            quick_trials=60,
            covers=["refute_shift"],
            fault=_OBSERVED_TAILS,
        )
        for name, shift in {"no shift": bc.NoShift(), **BALLS, **MIXTURES}.items()
    ),
    _case(
        "refute_shift: tied scores",
        _refuted_shift(bc.NoShift(), levels=2),
        trials=300,
        quick_trials=30,
        fault=_OBSERVED_TAILS,
    ),
]
