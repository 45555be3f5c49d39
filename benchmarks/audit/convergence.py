"""Convergence results in expectation, on random quadratics, averaged over every possible path."""

import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np

import bridgecontract as bc
from benchmarks.audit.cases import Enumerated, Sampled, Trial
from benchmarks.audit.faults import TooTight
from benchmarks.audit.studies import coins
from benchmarks.audit.written import evaluate, span

_STEPS, _SIZE, _VARIANCE, _DECAY = 5, 3, 0.5, 1.5


@dataclass(frozen=True)
class Quadratic:
    """f(x) = x·Ax/2 from a start, with a step that is stable for it.

    Some are round. Others are a ridge along the diagonal, where coordinate methods are slowest.
    """

    A: np.ndarray
    start: np.ndarray
    alpha: float
    c2: float
    """The constant of Wolfe's curvature condition."""

    @classmethod
    def random(cls, rng) -> "Quadratic":
        basis = rng.normal(size=(_SIZE, _SIZE))
        curvatures = np.append(1, rng.uniform(rng.choice([0.05, 0.5, 1]), 1, _SIZE - 1))
        if rng.random() < 0.25:
            basis[:, 0], curvatures[1:] = 1, 0.01
        axes = np.linalg.qr(basis)[0]
        steps = rng.uniform(0.05, 1.9), rng.uniform(0.3, 0.9)
        return cls(axes * curvatures @ axes.T, rng.normal(size=_SIZE), *steps)

    def gaps(self, points: np.ndarray) -> np.ndarray:
        return (points @ self.A * points).sum(axis=-1) / 2

    def largest_curvature(self, blocks) -> float:
        return max(np.linalg.eigvalsh(self.A[np.ix_(block, block)])[-1] for block in blocks)

    def constants(self) -> dict[str, float]:
        mu, gap0 = min(1.0, np.linalg.eigvalsh(self.A)[0]), self.gaps(self.start)
        radii = {"R": np.linalg.norm(self.start), "D": np.sqrt(2 * gap0 / mu)}
        return {"L": 1.0, "mu": mu, "gap0": gap0, **radii}


def _sgd(f: Quadratic, *, decay=1.0, batch=1, decreasing=False):
    """The noise is ± the steepest axis, where it does the most harm."""
    steepest, mu = np.linalg.eigh(f.A)[1][:, -1], f.constants()["mu"]
    signs = [np.mean(draws) for draws in itertools.product((-1, 1), repeat=batch)]

    def moves(points, step):
        alpha = 2 / (2 + mu * step) if decreasing else f.alpha
        noise = np.sqrt(_VARIANCE / decay**step) * steepest
        return [points - alpha * (points @ f.A + sign * noise) for sign in signs]

    constants = {"M": _VARIANCE, "xi": decay, "p": batch}
    return moves, constants | ({} if decreasing else {"alpha": f.alpha})


def _blocks(f: Quadratic, *, blocks, name: str, **constants):
    curvature = f.largest_curvature(blocks)
    masks = [np.isin(range(_SIZE), block) for block in blocks]

    def moves(points, _):
        return [points - mask * (points @ f.A) / curvature for mask in masks]

    return moves, {name: curvature, "n": _SIZE, **constants}


def _wolfe(f: Quadratic):
    """Each step is the shortest that the curvature condition allows."""
    lengths = np.diag((1 - f.c2) / np.diag(f.A))

    def moves(points, _):
        return [points - length * (points @ f.A) for length in lengths]

    return moves, {"c1": 0.98 * f.c2, "c2": f.c2, "n": _SIZE, "Lmax": np.diag(f.A).max()}


_coordinates = partial(_blocks, blocks=[[0], [1], [2]], name="Lmax")
_METHODS = {
    "sgd-descent": _sgd,
    "sgd-nonconvex": _sgd,
    "sgd-strongly-convex": _sgd,
    "sgd-geometric-variance": partial(_sgd, decay=_DECAY),
    "sgd-decreasing-step": partial(_sgd, decreasing=True),
    "sgd-minibatch": partial(_sgd, batch=2),
    "rcd-nonconvex": _coordinates,
    "rcd-convex": _coordinates,
    "rcd-strongly-convex": _coordinates,
    "rcd-wolfe-descent": _wolfe,
    "rcd-wolfe-nonconvex": _wolfe,
    "rcd-coordinate-wolfe-nonconvex": _wolfe,
    "rcd-coordinate-wolfe-convex": _wolfe,
    "rcd-coordinate-wolfe-strongly-convex": _wolfe,
    "block-cd-strongly-convex": partial(_blocks, blocks=[[0, 1], [2]], name="Lblk", b=2),
    "subset-cd-strongly-convex": partial(_blocks, blocks=[[0, 1], [0, 2], [1, 2]], name="Ls", s=2),
}


def _in_expectation(entry: str, rng):
    f = Quadratic.random(rng)
    moves, constants = _METHODS[entry](f)
    quantity, slope = bc.rates.CATALOG[entry].quantity, (f.start @ f.A) @ (f.start @ f.A)
    steps = 1 if quantity == "decrease" else int(rng.integers(1, _STEPS + 1))
    points, flattest = f.start[None], np.array([np.inf])
    for step in range(steps):
        flattest = np.minimum(flattest, ((points @ f.A) ** 2).sum(axis=1))
        branches = moves(points, step)
        points, flattest = np.concatenate(branches), np.tile(flattest, len(branches))
    bound = bc.rates.bound(entry, k=steps, grad_squared=slope, **f.constants(), **constants).value
    gap = f.gaps(points).mean()
    margins = {
        "gap": bound - gap,
        "min-grad-norm-squared": bound - flattest.mean(),
        "decrease": f.gaps(f.start) - gap - bound,
    }
    return Trial([margins[quantity]], frozenset([entry]))


def _svrg(rng):
    """Two summands in one variable. The first two moments of an inner iterate follow exactly."""
    curvatures, alpha = np.array([rng.uniform(0, 1), 1]), np.exp(rng.uniform(-5, -1.6))
    mean = curvatures.mean()
    inner = int(rng.uniform(1.2, 3) / (alpha * mean * (1 - 4 * alpha)))
    kept, added = 1 - alpha * curvatures, alpha * (curvatures - mean)
    first, second, shrinks = 1.0, 1.0, 0.0
    for _ in range(inner):
        shrinks += second / inner
        second = np.mean(kept**2 * second + 2 * kept * added * first + added**2)
        first *= kept.mean()
    result = bc.rates.bound("svrg", k=1, alpha=alpha, L=mean, mu=mean, Lrow=1, p=inner, gap0=1)
    return Trial([result.value - shrinks], frozenset(["svrg"]))


_TARGET = bc.BoundedLoss(name="quadratic", low=0, high=1000)
_NOISY = coins().masses
"""The chances of no noise and of noise in a step."""


def _in_a_contract(optimization) -> bc.Result:
    exact = span("uniform-deviation", 0)
    return evaluate(
        "best-in-class", {"target": _TARGET}, optimization=optimization, estimation=exact
    )


def _run(f: Quadratic, *, noisy: bool) -> bc.Result:
    runs = bc.runs
    manifest = runs.RunManifest(
        name="run",
        target=_TARGET,
        loss="quadratic",
        model=runs.ModelSetup(model_class="members", initialization="random"),
        oracle=runs.Oracle(examples=1, gradient_evaluations=_STEPS, precision="float64"),
        budget=runs.Budget(updates=_STEPS, tuning_trials=1),
        stopping=runs.Stopping("budget"),
        update=runs.Update(
            method="sgd" if noisy else "gd",
            learning_rate=f.alpha,
            sampling="independent" if noisy else "full",
            batch_size=1,
            loss_reduction="mean",
        ),
        problem=runs.Problem(properties=["strongly-convex"], M=_VARIANCE, **f.constants()),
        strongest_conclusion="objective-gap",
    )
    spent = dict.fromkeys(["updates", "examples_processed", "oracle_calls"], _STEPS)
    outcome = runs.RunOutcome(
        manifest=manifest.digest, tuning_trials=1, stopping_event="budget", **spent
    )
    return _in_a_contract(runs.check_run(manifest, outcome).span(owner="audit"))


def _descent(rng):
    f = Quadratic.random(rng)
    point = np.linalg.matrix_power(np.eye(_SIZE) - f.alpha * f.A, _STEPS) @ f.start
    return Trial.against(_run(f, noisy=False), f.gaps(point))


def _last_step(counts):
    """A full step on a round bowl leaves only the last noise. It is rare and large, or else 0."""
    result = _run(Quadratic(np.eye(_SIZE), np.ones(_SIZE), alpha=1.0, c2=0.5), noisy=True)
    return Trial.of(result, (result.bound - counts[1] * _VARIANCE / (2 * _NOISY[:, 1]))[:, None])


def _stopping_test(rng):
    """The rule assumes that a reference run reached the optimum, and here one has."""
    least, gap, other = rng.uniform(0, 1, 3)
    references = [
        bc.ReferenceRun(seed=seed, updates=100, objective=objective)
        for seed, objective in enumerate([least + other, least])
    ]
    evidence = bc.StoppingTest(
        objective=least + gap,
        penalized=False,
        seed=0,
        updates=10,
        references=references,
        source="audit",
    )
    return Trial.against(_in_a_contract(span("objective-gap", evidence)), gap)


_sure = partial(Sampled, trials=400, quick_trials=60, delta=0)

CASES = [
    *(_sure(entry, partial(_in_expectation, entry), covers=[entry]) for entry in _METHODS),
    _sure("svrg", _svrg, trials=60, quick_trials=10, covers=["svrg"], fault=TooTight(0.75)),
    _sure("a run of gradient descent", _descent, covers=["convergence/1"]),
    Enumerated("one run of SGD, by Markov", _last_step, _NOISY, n=1, covers=["convergence/1"]),
    _sure("a stopping test", _stopping_test, covers=["stopping-test/1"]),
]
