"""The three ways to measure how often a statement is false."""

import itertools
import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy import special, stats

import bridgecontract as bc
from benchmarks.audit.faults import BADLY_WRONG, Fault, rules_at

INTERVAL_DELTA = 0.001
"""The chance that a sampled case's interval lies above its true miss rate, and so for below."""
TRUTH_ERROR = 1e-11
"""What a truth that was computed in floating point may be off by."""
NEGLIGIBLE = 1e-8
"""Enumeration skips samples that are rarer than this, and adds them to the interval."""
QUICK_SHARE = 30
LEAST_TRIALS = 16
"""With 20% allowed, fewer trials would let a statement miss most of the time and still hold."""


@dataclass(frozen=True)
class Trial:
    """What the library said about one sample, held against the truth."""

    margins: np.ndarray | Sequence[float]
    """How far each statement is on the safe side, in a row for each population. Negative is a
    miss. It is infinite where a statement has no distance, or none was made."""
    used: frozenset[str] = frozenset()
    """The rules and routes that the statements rest on."""
    delta: float = 1.0
    """The failure probability that the library stated, if it stated one."""
    names: Sequence[str] = ()
    """For statements that hold one at a time. With no names, they must all hold together."""

    @classmethod
    def of(cls, result: bc.Result, margins, names: Sequence[str] = ()) -> "Trial":
        places = {place for claim in result.claims for place in claim.places}
        routes = {claim.route for claim in result.claims if claim.route}
        return cls(margins, rules_at(places, result) | routes, 1 - (result.confidence or 0), names)

    @classmethod
    def against(cls, result: bc.Result, *truths: float) -> "Trial":
        """For claims that are bounded from above, with the truth of each."""
        bounds = [math.inf if claim.bound is None else claim.bound for claim in result.claims]
        return cls.of(result, [bound - truth for bound, truth in zip(bounds, truths, strict=True)])

    @classmethod
    def of_partial(cls, result: bc.Result, truth: float) -> "Trial":
        """For the furthest bound that the spans reach, where no claim rests on them."""
        reached = result.partial
        used = rules_at(reached.places, result)
        return cls([reached.bound - truth], used, 1 - reached.confidence)


def unless(wrong: bool) -> float:
    """The margin of a statement that is only right or wrong."""
    return -math.inf if wrong else math.inf


@dataclass(frozen=True)
class Finding:
    """A case's highest miss rate, over its populations and separate statements."""

    method: str
    allowed: float
    rate: float
    least: float
    greatest: float
    slack: float | None
    """The mean margin of that statement, or of the first of several that hold together."""
    statement: str
    used: frozenset[str]

    @property
    def holds(self) -> bool:
        return self.least <= self.allowed * (1 + 1e-12)


@dataclass(frozen=True)
class Sampled:
    """Independent trials. The case fails when its whole interval is above what is allowed."""

    name: str
    trial: Callable[[np.random.Generator], Trial]
    _: KW_ONLY
    trials: int
    delta: float
    """The failure probability that the trial asks for. At 0, one miss fails the case."""
    quick_trials: int | None = None
    covers: Iterable[str] = ()
    fault: Fault = BADLY_WRONG
    truth_error: float = TRUTH_ERROR

    def run(self, *, quick: bool, seed: int = 0, until_failed: bool = False) -> Finding:
        """With `until_failed`, trials stop once the case has failed, so its rate is too low."""
        rng = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        size = (self.quick_trials or self.trials // QUICK_SHARE) if quick else self.trials
        size = max(size, LEAST_TRIALS if self.delta else 2)
        trials = [self.trial(rng)]
        tail = INTERVAL_DELTA / max(1, len(trials[0].names))
        tolerated = stats.binom.isf(tail, size, self.delta) if self.delta else 0
        missed = _misses(trials[0], self.truth_error)
        while len(trials) < size and not (until_failed and missed.max() > tolerated):
            trials.append(self.trial(rng))
            missed += _misses(trials[-1], self.truth_error)
        worst = _Worst(trials, np.ones((len(trials), 1)), self.truth_error)
        interval = stats.binomtest(round(worst.missed), size).proportion_ci(1 - 2 * tail)
        return worst.finding(f"{size:,} trials", self.delta, worst.missed / size, *interval)


@dataclass(frozen=True)
class Enumerated:
    """Every sample of n rows, weighted by its probability in each of many populations."""

    name: str
    trial: Callable[[np.ndarray], Trial]
    """It takes the number of rows of each kind."""
    masses: np.ndarray
    """A row for each population, with the share of each kind of row."""
    _: KW_ONLY
    n: int
    quick_n: int | None = None
    delta: float = 0.05
    covers: Iterable[str] = ()
    fault: Fault = BADLY_WRONG

    def run(self, *, quick: bool, seed: int = 0, until_failed: bool = False) -> Finding:
        n = (self.quick_n or self.n) if quick else self.n
        samples, chances = likely_samples(n, self.masses)
        worst = _Worst([self.trial(counts) for counts in samples], chances, TRUTH_ERROR)
        skipped = max(0.0, 1 - chances.sum(axis=0).min())
        rate = worst.missed
        return worst.finding(f"exact, n = {n:,}", self.delta, rate, rate, rate + skipped)


Case = Sampled | Enumerated


def overlooked(case: Case, fault: Fault | None = None, *, seed: int = 0) -> list[str]:
    """Where the case's quick slice still holds under a fault, by default its own.

    Each rule and route that it covers is broken alone, so that none hides behind another.
    """

    def holds(only: str | None) -> bool:
        with (fault or case.fault).applied(only):
            return case.run(quick=True, seed=seed, until_failed=True).holds

    return [only or case.name for only in list(case.covers) or [None] if holds(only)]


def likely_samples(n: int, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The counts of each kind that n rows can have, and their chance in each population."""
    most = stats.binom.isf(NEGLIGIBLE, n, masses[:, 1:].max(axis=0)).astype(int)
    others = itertools.product(*(range(count + 1) for count in most))
    samples = np.array([(n - sum(rest), *rest) for rest in others if sum(rest) <= n])
    orders = special.gammaln(n + 1) - special.gammaln(samples + 1).sum(axis=1)
    chances = np.exp(orders[:, None] + special.xlogy(samples[:, None], masses).sum(axis=2))
    likely = chances.max(axis=1) > NEGLIGIBLE
    return samples[likely], chances[likely]


def _misses(trial: Trial, truth_error: float) -> np.ndarray:
    """1 for a miss, by population and separate statement. A margin that is NaN is a miss."""
    misses = ~(np.atleast_2d(trial.margins).astype(float) >= -truth_error)
    return 1 * (misses if trial.names else misses.any(axis=1, keepdims=True))


class _Worst:
    """The population and statement with the greatest weight of misses, or else the least slack."""

    def __init__(self, trials: Sequence[Trial], weights: np.ndarray, truth_error: float) -> None:
        self._trials, names = trials, trials[0].names
        margins = np.array([np.atleast_2d(trial.margins) for trial in trials], dtype=float)
        misses = np.array([_misses(trial, truth_error) for trial in trials])
        if not names:
            margins = margins[..., :1]
        missed = np.einsum("tp,tps->ps", weights, misses)
        finite = np.isfinite(margins) * weights[..., None]
        with np.errstate(invalid="ignore"):
            slacks = (finite * np.where(finite > 0, margins, 0)).sum(axis=0) / finite.sum(axis=0)
        place = np.unravel_index(np.lexsort((slacks.ravel(), -missed.ravel()))[0], missed.shape)
        self.missed = float(missed[place])
        self._slack = None if np.isnan(slacks[place]) else float(slacks[place])
        self._statement = names[place[1]] if names else ""

    def finding(self, method: str, asked: float, rate: float, least: float, most: float) -> Finding:
        allowed = min(asked, max(trial.delta for trial in self._trials))
        used = frozenset().union(*(trial.used for trial in self._trials))
        return Finding(method, allowed, rate, least, most, self._slack, self._statement, used)
