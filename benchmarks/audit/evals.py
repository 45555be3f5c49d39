"""Scores, judges of every quality, and rows that are checked again and again as they grow."""

import numpy as np

import bridgecontract as bc
from benchmarks.audit.cases import Sampled, Trial
from benchmarks.audit.studies import SAMPLED_DELTA

_rng = np.random.default_rng(0)
SIZE = 5000
TASKS = _rng.choice(["a", "b", "c"], SIZE, p=[0.6, 0.3, 0.1])
RIGHT = 1.0 * (_rng.random(SIZE) < np.where(TASKS == "a", 0.76, 0.74))
OLD = np.where(_rng.random(SIZE) < 0.6, _rng.random(SIZE) < 0.2, RIGHT)
GRADES = _rng.beta(5, 2, SIZE)
BY_TASK = np.array([RIGHT[task == TASKS].mean() for task in "abc"])
MIX = {"a": 0.2, "b": 0.3, "c": 0.5}
LEVEL = {"confidence": 1 - SAMPLED_DELTA}


def _judge(gold, on_passes: float, on_failures: float):
    """It passes a row with these chances."""
    return 1.0 * (_rng.random(SIZE) < np.where(gold, on_passes, on_failures))


GOOD = _judge(RIGHT, 0.98, 0.05)


def _margins(result: bc.Result, truths) -> list[float]:
    pairs = zip(result.claims, np.atleast_1d(truths), strict=True)
    return [(t - c.bound) * (1 if c.claim.side == "lower" else -1) for c, t in pairs]


def _keywords(options, rows) -> dict:
    """Arrays are columns of the population."""
    given = {k: v[rows] if isinstance(v, np.ndarray) else v for k, v in options.items()}
    return LEVEL | given | ({"groups": {"task": given["groups"]}} if "groups" in given else {})


def _scored(name: str, scores, truths, *, n: int, **options) -> Sampled:
    def trial(rng):
        rows = rng.integers(SIZE, size=n)
        result = bc.certify_scores(scores[rows], **_keywords(options, rows)).evaluate()
        return Trial.of(result, _margins(result, truths))

    return Sampled(f"{name}, n = {n:,}", trial, trials=400, delta=SAMPLED_DELTA)


def _judged(name: str, gold, judge, truths, *, labels: int = 300, **options) -> Sampled:
    def trial(rng):
        rows = rng.integers(SIZE, size=4000)
        given = _keywords(options | {"scores": gold, "judge": judge}, rows)
        for column in given.keys() & {"scores", "comparator"}:
            given[column][labels:] = np.nan
        result = bc.certify_scores(**given).evaluate()
        if result.verdict == "open":  # One honest sample in a thousand may be doubted.
            return Trial.of(result, np.full(len(result.claims), np.inf))
        return Trial.of(result, _margins(result, truths))

    name = f"{name}, {labels} labels"
    return Sampled(name, trial, trials=400, delta=SAMPLED_DELTA, covers=["held-out-judge/1"])


def _growing(name: str, scores, truths, *, looks=(30, 100, 300, 1000, 3000), **options) -> Sampled:
    """A miss at any look is a miss."""

    def trial(rng):
        rows, margins = rng.integers(SIZE, size=max(looks)), []
        for n in looks:
            given = _keywords(options, rows[:n])
            result = bc.certify_scores(scores[rows[:n]], stopping="anytime", **given).evaluate()
            margins += _margins(result, truths)
        return Trial.of(result, margins)

    name = f"{name}, at {len(looks)} looks"
    return Sampled(name, trial, trials=200, delta=SAMPLED_DELTA, covers=["held-out-anytime/1"])


_MACRO = {"groups": TASKS, "claims": [bc.Claim("score", average_across="task")]}
_WORST = {"groups": TASKS, "claims": [bc.Claim("score", worst_of=["a", "b", "c"])]}
_MIXED = {"groups": TASKS, "claims": [bc.Claim("score")], "shift": bc.SubgroupMix(MIX)}
_UNDER_MIX = BY_TASK @ list(MIX.values())
_MOVED, _GAIN = {"shift": bc.TotalVariation(0.05)}, (RIGHT - OLD).mean()
_ONE_TASK = {"groups": TASKS, "claims": [bc.Claim("score", group="a")], **_MOVED}
_IN_ONE_TASK = BY_TASK[0] - 0.05 / np.mean(TASKS == "a")
_BLURRED = np.clip(GRADES + _rng.normal(0.1, 0.05, SIZE), 0, 1)

CASES = [
    _scored("graded scores", GRADES, GRADES.mean(), n=2000),
    _scored("a score minus a comparator's", RIGHT, _GAIN, n=300, comparator=OLD),
    _scored("a score's macro average", RIGHT, BY_TASK.mean(), n=1000, **_MACRO),
    _judged("a good judge", RIGHT, GOOD, RIGHT.mean()),
    _judged("a good judge", RIGHT, GOOD, RIGHT.mean(), labels=40),
    _judged("a lenient judge", RIGHT, _judge(RIGHT, 1, 0.5), RIGHT.mean()),
    _judged("a useless judge", RIGHT, _judge(RIGHT, 0.9, 0.9), RIGHT.mean()),
    _judged("a reversed judge", RIGHT, 1 - RIGHT, RIGHT.mean()),
    _judged("a generous grader", GRADES, _BLURRED, GRADES.mean()),
    _judged(
        "a judge that favors the new model",
        RIGHT,
        _judge(RIGHT, 1, 0.2),
        _GAIN,
        comparator=OLD,
        comparator_judge=_judge(OLD, 0.9, 0),
    ),
    _judged("a judge's macro average", RIGHT, GOOD, BY_TASK.mean(), labels=600, **_MACRO),
    _judged("a judge under a mix of tasks", RIGHT, GOOD, _UNDER_MIX, labels=600, **_MIXED),
    _judged("a judge on one task, shifted", RIGHT, GOOD, _IN_ONE_TASK, labels=600, **_ONE_TASK),
    _growing("growing rows", RIGHT, RIGHT.mean(), looks=range(100, 2001, 100)),
    _growing("growing rounded scores", GRADES, GRADES.mean()),
    _growing("a growing paired difference", RIGHT, _GAIN, comparator=OLD),
    _growing("the worst of growing groups", RIGHT, BY_TASK.min(), **_WORST),
    _growing("growing rows under a mix of tasks", RIGHT, _UNDER_MIX, **_MIXED),
    _growing("one growing task, shifted", RIGHT, _IN_ONE_TASK, **_ONE_TASK),
]
