"""k-means on a population of ten points, where trying every partition gives the best codebook."""

import itertools
from functools import partial

import numpy as np
from sklearn.cluster import KMeans

import bridgecontract as bc
from benchmarks.audit.cases import Sampled, Trial
from benchmarks.audit.faults import TooTight
from benchmarks.audit.studies import SAMPLED_DELTA
from benchmarks.audit.written import evaluate, span

_rng = np.random.default_rng(0)
_POINTS = _rng.uniform(-0.7, 0.7, (10, 2))
_SHARES = _rng.dirichlet(np.full(10, 3))
_CODEBOOKS = bc.Codebooks(clusters=2, radius=1)
_DECISION = {
    "model_class": _CODEBOOKS,
    "target": bc.BoundedLoss(name="squared-distance", low=0, high=5),
}
_SIDES = np.array(list(itertools.product((0, 1), repeat=10)))


def _least_inertia(shares: np.ndarray) -> float:
    def explained(sides):
        masses = sides * shares
        return ((masses @ _POINTS) ** 2).sum(axis=1) / np.maximum(masses.sum(axis=1), 1e-300)

    return shares @ (_POINTS**2).sum(axis=1) - (explained(_SIDES) + explained(1 - _SIDES)).max()


def _losses(centers: np.ndarray) -> np.ndarray:
    return ((_POINTS[:, None] - centers[..., None, :, :]) ** 2).sum(axis=-1).min(axis=-1)


def _rows(counts: np.ndarray) -> np.ndarray:
    return np.repeat(_POINTS, counts, axis=0)


def _observed_shares(n: int, rng) -> np.ndarray:
    return rng.multinomial(n, _SHARES) / n


def _poor_fit(rows: np.ndarray, rng) -> KMeans:
    starts = _POINTS[rng.choice(10, 2, replace=False)]
    return KMeans(2, init=starts, n_init=1, max_iter=1).fit(rows)


def _both_routes(rng):
    """The centers are moved aside, so that there is an excess to miss."""
    train, holdout = (_rows(rng.multinomial(n, _SHARES)) for n in (20, 600))
    model = _poor_fit(train, rng)
    model.cluster_centers_ = np.array([[0.6, 0.7], [0.7, 0.6]])
    contract = bc.certify(
        model,
        train=train,
        holdout=holdout,
        model_class=_CODEBOOKS,
        confidence=1 - SAMPLED_DELTA,
    )
    risk = _SHARES @ _losses(model.cluster_centers_)
    return Trial.against(contract.evaluate(), risk - _least_inertia(_SHARES), risk)


def _deviation(rng):
    """Rows are the two ends of 400 axes, and both centers lie in the direction of their mean."""
    ends = rng.multinomial(10_000, np.full(800, 1 / 800)).reshape(2, 400)
    largest = 2 * np.linalg.norm(ends[0] - ends[1]) / 10_000
    evidence = {"rule": "codebook-deviation/1", "n": 10_000}
    result = evaluate(
        "best-in-class",
        _DECISION,
        optimization=span("objective-gap", 0),
        estimation=span("uniform-deviation", evidence, delta=SAMPLED_DELTA),
    )
    return Trial.against(result, 2 * largest)


def _training_gap(rng):
    counts = rng.multinomial(60, _SHARES)
    rows, shares = _rows(counts), counts / 60
    model = _poor_fit(rows, rng)
    truth = shares @ _losses(model.cluster_centers_) - _least_inertia(shares)
    return Trial([bc.optimization_gap(model, rows).upper - truth])


def _subsampled_gap(rng):
    """Each subsample's floor is its exact optimum, so only the confidence step has slack."""
    objective = _SHARES @ _losses(_POINTS[:2])
    evidence = {
        "rule": "kmeans-inertia-floor/1",
        "clusters": 2,
        "objective": objective,
        "floor": 0,
        "subsample_floors": [_least_inertia(_observed_shares(20_000, rng)) for _ in range(12)],
    }
    result = evaluate(
        "best-in-class",
        _DECISION,
        optimization=span("objective-gap", evidence, delta=SAMPLED_DELTA),
    )
    return Trial.of_partial(result, objective - _least_inertia(_SHARES))


_case = partial(Sampled, delta=SAMPLED_DELTA)

CASES = [
    _case("k-means: excess and risk", _both_routes, trials=40, covers=["kmeans-held-out-floor/1"]),
    _case(
        "k-means: deviation",
        _deviation,
        trials=200,
        covers=["codebook-deviation/1"],
        fault=TooTight(0.9),
    ),
    _case(
        "k-means: floor from subsamples",
        _subsampled_gap,
        trials=300,
        quick_trials=60,
        covers=["kmeans-inertia-floor/1"],
    ),
    Sampled("k-means: training gap", _training_gap, trials=60, delta=0),
]
