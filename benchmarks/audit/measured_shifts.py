"""Shifts whose size is measured, and a watched limit. The truth is deployment's own value."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

import bridgecontract as bc
from benchmarks.audit.cases import Sampled, Trial, unless
from benchmarks.audit.faults import Patch, after, instead, scaled
from benchmarks.audit.held_out import COSTS, MATRIX, REGRET, THREE_CLASSES
from benchmarks.audit.studies import SAMPLED_DELTA, Population, Study, compares
from bridgecontract.bounds.shift.many_classes import Cuts
from bridgecontract.bounds.strata.shares import share_set

_group, _label, _level, _rival = np.array(list(itertools.product(*map(range, (2, 2, 4, 2))))).T
_SCORES = np.array([0.12, 0.36, 0.62, 0.88])[_level] + 0.05 * _rival
_flag = 1 * (_SCORES >= 0.5)
_odds = (1 + _group * _label) * (3 - 2 * _label) * (1 + 4 * (_rival == _flag))
_odds = _odds * np.array([[9, 5, 2, 1], [1, 2, 4, 8]])[_label, _level] * (2 - _group * _flag)
_BINARY = Population(
    _odds / _odds.sum(), _flag, labels=_label, rival=_rival, groups=np.array(["a", "b"])[_group]
)
_EVERY_CLAIM = [
    (REGRET if metric == "regret" else bc.Claim(metric)).replace(**limit)
    for metric in ("risk", "regret", "recall", "precision")
    for limit in ({"at_most": 0.99}, {"at_least": 0.01})
]
_IN_GROUPS = [bc.Claim("risk", group="a"), bc.Claim("precision", worst_of=["a", "b"])]
_UNMET = [bc.Claim("risk", at_most=0), bc.Claim("precision", at_least=1)]


@dataclass(frozen=True, eq=False)
class Moved:
    """A population, and the factor by which each kind of row becomes more common in deployment."""

    shift: object
    kinds: Population
    scores: np.ndarray
    factors: np.ndarray

    @property
    def deployed(self) -> Population:
        masses = np.ravel(self.kinds.masses) * self.factors
        return replace(self.kinds, masses=masses / masses.sum())

    def certify(self, rng, n: int, **options) -> bc.Contract:
        kinds = self.kinds
        rows = rng.choice(len(self.scores), n, p=np.ravel(kinds.masses))
        live = rng.choice(len(self.scores), 2 * n, p=self.deployed.masses)
        options |= {"shift": self.shift, "confidence": 1 - SAMPLED_DELTA}
        if kinds.groups is not None:
            options |= {"groups": kinds.groups[rows]}
            options |= {"comparator": kinds.rival[rows]} if compares(options) else {}
        if isinstance(self.shift, bc.SubgroupMix):
            options["deployment_groups"] = kinds.groups[live]
        return bc.certify_predictions(
            kinds.labels[rows], self.scores[rows], deployment_scores=self.scores[live], **options
        )

    def sampled(self, name, judge=Study.bounds, *, n, trials, covers=(), **options) -> Sampled:
        study = Study(self.deployed, options | {"shift": bc.NoShift()})

        def trial(rng):
            return judge(study, self.certify(rng, n, **options))

        name = f"measured {name}, n = {n:,}"
        return Sampled(name, trial, trials=trials, delta=SAMPLED_DELTA, covers=covers)


MOVED = {
    "label shift": Moved(bc.LabelShift(), _BINARY, _SCORES, 1.0 + 2 * _label),
    "group mix": Moved(bc.SubgroupMix(), _BINARY, _SCORES, 1.0 + 3 * _group),
    "score mix": Moved(bc.ScoreMix(4), _BINARY, _SCORES, np.array([1.0, 4, 3, 1])[_level]),
}


def _cases_of(name: str, moved: Moved):
    shared = {"target": COSTS, "n": 2000}
    yield moved.sampled(
        f"{name}: each claim",
        trials=80,
        claims=_EVERY_CLAIM,
        testing="all-must-pass",
        covers=["measured-shift/1"],
        **shared,
    )
    yield moved.sampled(f"{name}: claims on groups", trials=120, claims=_IN_GROUPS, **shared)

    def refuted(rng):
        return Trial([unless(moved.certify(rng, 2000).evaluate().verdict != "certified")])

    yield Sampled(
        f"measured {name}: a true kind is not refuted",
        refuted,
        trials=200,
        delta=0.01,
        fault=Patch(
            "no mixture ever fits",
            "bounds.shift.measured_shares:fits_some_mixture",
            instead(lambda *given, **named: False),
        ),
    )


def _declared_bins(rng) -> Trial:
    """The shares of the bins, declared where they would be measured."""
    moved, names = MOVED["score mix"], ["below 0.25", "0.25 to 0.5", "0.5 to 0.75", "from 0.75"]
    exact = np.bincount(_level, moved.deployed.masses)
    shares = {name: (share - 0.01, share + 0.01) for name, share in zip(names, exact, strict=True)}
    rows = rng.choice(len(_SCORES), 2000, p=_BINARY.masses)
    shift = bc.ScoreMix(4, shares=shares)
    contract = bc.certify_predictions(
        _label[rows], _SCORES[rows], shift=shift, confidence=1 - SAMPLED_DELTA
    )
    return Trial.against(contract.evaluate(), moved.deployed.masses @ (_label != _flag))


def _watched_limit(rng) -> Trial:
    """Deployment's precision in one group sits exactly on the limit that is watched."""
    masses, flagged = _BINARY.masses, (_group == 1) & (_flag == 1)
    limit = float(masses[flagged] @ _label[flagged] / masses[flagged].sum())
    columns = {"groups": _BINARY.groups, "counts": rng.multinomial(2000, masses)}
    claims = [bc.Claim("precision", group="b", at_least=limit)]
    contract = bc.certify_predictions(_label, _SCORES, claims=claims, **columns)
    monitor = bc.Monitor(contract, watch="limit", confidence=1 - SAMPLED_DELTA)
    for counts in rng.multinomial(5000, masses, size=10):
        monitor.update(_label, _SCORES, **columns | {"counts": counts})
    return Trial([unless(monitor.alarm)], frozenset(["Monitor"]))


_CONFUSED = np.array([[0.7, 0.2, 0.1], [0.4, 0.35, 0.25], [0.15, 0.2, 0.65]])


def _aimed_cut(rng) -> Trial:
    """All cuts hold at once, so this one may face the true shares."""
    shares = np.array([0.3, 0.3, 0.4])
    held_out = rng.multinomial([9000, 5000, 6000], _CONFUSED)
    deployed = rng.multinomial(200_000, shares @ _CONFUSED)
    seen = held_out / held_out.sum(axis=1, keepdims=True)
    error = shares @ seen - deployed / deployed.sum()
    cuts = Cuts(held_out, deployed, delta=0.009, delta_for_laws=0.001)
    cut = cuts.facing(seen @ error, share_set([(s - 0.25, s + 0.25) for s in shares]))
    return Trial([cut.limit - cut.normal @ shares])


_LABEL_SHIFT = MOVED["label shift"]
_THREE = Moved(bc.LabelShift(), THREE_CLASSES, THREE_CLASSES.outputs, 1.0 + THREE_CLASSES.labels)
_true, _chosen = np.indices((8, 8)).reshape(2, -1)
_cells = np.where(_true == _chosen, 20.0 + 10 * _true, 1 + (_chosen == 0))
_EIGHT = Moved(
    bc.LabelShift(), Population(_cells / _cells.sum(), _chosen, labels=_true), _chosen, 8.0 - _true
)
_kind, _guess = np.indices((3, 3)).reshape(2, -1)
_WEAK = Moved(
    bc.LabelShift(), Population(_CONFUSED.ravel() / 3, _guess, labels=_kind), _guess, 1.0 + _kind
)
CASES = [
    *(case for name, moved in MOVED.items() for case in _cases_of(name, moved)),
    _LABEL_SHIFT.sampled(
        "label shift: costs", n=1500, trials=400, target=COSTS, claims=[bc.Claim("risk")]
    ),
    _LABEL_SHIFT.sampled(
        "label shift: refutations", Study.refutations, n=2000, trials=120, claims=_UNMET
    ),
    _THREE.sampled("label shift: three classes", n=20_000, trials=120, target=MATRIX),
    _EIGHT.sampled("label shift: eight classes", n=20_000, trials=120, claims=[bc.Claim("risk")]),
    _WEAK.sampled("label shift: a weak model", n=10_000, trials=120, claims=[bc.Claim("risk")]),
    Sampled(
        "measured label shift: a cut that faces the true shares",
        _aimed_cut,
        trials=6000,
        quick_trials=400,
        delta=0.01,
        fault=Patch(
            "deployment does not pay what the classes hand over",
            "bounds.shift.many_classes:Cuts._costs",
            after(lambda costs: costs * [1, 1, 1, 0]),
        ),
    ),
    Sampled(
        "score mix: declared shares",
        _declared_bins,
        trials=120,
        delta=SAMPLED_DELTA,
        covers=["score-mix/1"],
    ),
    Sampled(
        "monitor: a limit, from labels and scores",
        _watched_limit,
        trials=120,
        delta=SAMPLED_DELTA,
        fault=Patch("a limit that is 10% too high", "release.monitor:_as_a_mean", scaled(1.1)),
    ),
]
