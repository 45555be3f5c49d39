"""Amounts, regression, abstention, sets and intervals. Each truth is computed on the population."""

import numpy as np

import bridgecontract as bc
from benchmarks.audit.cases import Sampled, Trial
from benchmarks.audit.studies import SAMPLED_DELTA

_SIZE = 20_000
_rng = np.random.default_rng(0)
_risk = _rng.beta(1, 3, _SIZE)
_default = 1 * (_rng.random(_SIZE) < _risk)
_loan = np.minimum(_rng.lognormal(6.5 + 0.5 * _default, 0.7), 5000)
_value = _rng.normal(50, 10, _SIZE).clip(30, 70)
_near, _far = ((_value + _rng.normal(0, spread, _SIZE)).clip(30, 70) for spread in (6, 7))
_chances = _rng.dirichlet([0.3] * 4, _SIZE)
_class = (_chances.cumsum(axis=1) < _rng.random((_SIZE, 1))).sum(axis=1)
_blurred = 0.8 * _chances + 0.2 * _rng.dirichlet([0.3] * 4, _SIZE)
_ends = _near[:, None] + _rng.uniform(5, 15, (_SIZE, 1)) * [-1, 1]


def _money(threshold):
    flagged = _risk >= threshold
    return _loan * np.where(flagged, 0.15 * (1 - _default), 0.6 * _default)


def _square(predictions, cap=np.inf):
    return np.minimum(abs(predictions - _value), cap) ** 2


def _answered_error(chances, below):
    """NaN on the rows that get no answer."""
    return np.where(chances.max(axis=1) >= below, chances.argmax(axis=1) != _class, np.nan)


def _mean(values):
    """The metric on the population, and each row's influence on it."""
    mean, counted = np.nanmean(values), ~np.isnan(values)
    return mean, np.where(counted, values - mean, 0) / counted.mean()


def _root(values):
    mean, influence = _mean(values)
    return mean**0.5, influence / (2 * mean**0.5)


def _minus(ours, theirs):
    return ours[0] - theirs[0], ours[1] - theirs[1]


_COSTS = bc.Costs(false_positive=0.15, false_negative=0.6, max_amount=5000)
_LOANS = (
    {"labels": _default, "scores": _risk, "amounts": _loan},
    {"target": _COSTS, "threshold": 0.25},
)
_VALUES = {"labels": _value, "scores": _near, "comparator": _far}
_RANGED = _VALUES, {"target": bc.SquaredError(low=30, high=70)}
_CAPPED = _VALUES, {"target": bc.CappedError(15)}
_RELATIVE = _VALUES, {"target": bc.RelativeError(0.5)}
_ANSWERS = (
    {"labels": _class, "scores": _chances, "comparator": _blurred},
    {"target": bc.Abstaining(below=0.6)},
)
_SETS = {"labels": _class, "scores": _chances > 0.15}, {"target": bc.PredictionSets()}
_INTERVALS = {"labels": _value, "scores": _ends}, {"target": bc.Intervals(max_width=30)}
_MINUS = {"comparator": "incumbent"}
_RMSE_GAP = _minus(_root(_square(_near)), _root(_square(_far)))

STUDIES = {
    "money lost": (_LOANS, bc.Claim("risk"), _mean(_money(0.25))),
    "RMSE": (_RANGED, bc.Claim("rmse"), _root(_square(_near))),
    "RMSE minus a comparator's": (_RANGED, bc.Claim("rmse", **_MINUS), _RMSE_GAP),
    "RMSE minus a comparator's, from below": (
        _RANGED,
        bc.Claim("rmse", at_least=-9, **_MINUS),
        _RMSE_GAP,
    ),
    "capped RMSE": (_CAPPED, bc.Claim("capped-rmse"), _root(_square(_near, 15))),
    "capped RMSE minus a comparator's": (
        _CAPPED,
        bc.Claim("capped-rmse", **_MINUS),
        _minus(_root(_square(_near, 15)), _root(_square(_far, 15))),
    ),
    "relative error": (
        _RELATIVE,
        bc.Claim("risk"),
        _mean(np.minimum(abs(_near / _value - 1), 0.5)),
    ),
    "error among answered rows": (
        _ANSWERS,
        bc.Claim("answered-error"),
        _mean(_answered_error(_chances, 0.6)),
    ),
    "error among answered rows minus a comparator's": (
        _ANSWERS,
        bc.Claim("answered-error", **_MINUS),
        _minus(*(_mean(_answered_error(each, 0.6)) for each in (_chances, _blurred))),
    ),
    "coverage of sets": (
        _SETS,
        bc.Claim("coverage"),
        _mean(1.0 * (_chances[np.arange(_SIZE), _class] > 0.15)),
    ),
    "size of sets": (_SETS, bc.Claim("set-size"), _mean(1.0 * (_chances > 0.15).sum(axis=1))),
    "coverage of intervals": (
        _INTERVALS,
        bc.Claim("coverage"),
        _mean(1.0 * ((_ends[:, 0] <= _value) & (_value <= _ends[:, 1]))),
    ),
    "width of intervals": (_INTERVALS, bc.Claim("interval-width"), _mean(np.diff(_ends)[:, 0])),
}
"""The rows and keywords, the claim, and its truth with each row's influence."""


def evaluated(name: str, drawn, confidence: float) -> bc.Result:
    """Each claim takes all of delta, so that a companion hides no slack."""
    (columns, options), claim, _ = STUDIES[name]
    rows = {
        key: each[drawn] for key, each in columns.items() if key != "comparator" or claim.comparator
    }
    contract = bc.certify_predictions(
        **rows,
        **options,
        claims=[claim],
        confidence=confidence,
        testing="all-must-pass",
        ids=np.arange(len(drawn)),
    )
    return contract.evaluate()


def _case(name: str, n: int = 2000) -> Sampled:
    _, claim, (truth, _) = STUDIES[name]
    sign, rule = 1 if claim.side == "upper" else -1, "mean"
    if claim.comparator:
        rule = "answers" if claim.metric == "answered-error" else "squares"

    def trial(rng):
        result = evaluated(name, rng.integers(_SIZE, size=n), 1 - SAMPLED_DELTA)
        return Trial.of(result, [sign * (result.claims[0].bound - truth)])

    covers = [f"held-out-{rule}/1"]
    return Sampled(f"{name}, n = {n:,}", trial, trials=400, delta=SAMPLED_DELTA, covers=covers)


def _abstention(rng) -> Trial:
    drawn = rng.integers(_SIZE, size=2000)
    chosen = bc.select_threshold(
        _class[drawn],
        _chances[drawn],
        target=bc.Abstaining(),
        claims=[bc.Claim("answered-error", at_most=0.2)],
        confidence=1 - SAMPLED_DELTA,
    )
    return Trial([0.2 - np.nanmean(_answered_error(_chances, chosen.threshold))])


CASES = [
    *map(_case, STUDIES),
    Sampled("choosing when to abstain, n = 2,000", _abstention, trials=400, delta=SAMPLED_DELTA),
]
