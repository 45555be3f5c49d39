"""Deviation rules, held against the largest deviation that the sample really has.

That is stricter than the regret which they go on to bound, where their slack would hide a fault.
Even so, most are several times the deviation on any population here, and name a larger fault.
"""

from functools import partial

import numpy as np

import bridgecontract as bc
from benchmarks.audit.calibration import MARGIN_LOSSES
from benchmarks.audit.cases import Sampled, Trial
from benchmarks.audit.faults import TooTight
from benchmarks.audit.studies import SAMPLED_DELTA
from benchmarks.audit.written import evaluate, span

_N = 400
_SHORT_MEMBERS = bc.LinearClass(weight_norm=0.2, input_norm=10)


def _with_no_gap(evidence, quantity="uniform-deviation", unit="target", **decision) -> bc.Result:
    return evaluate(
        "best-in-class",
        decision,
        optimization=span("objective-gap", 0, unit=unit),
        estimation=span(quantity, evidence, unit=unit, delta=SAMPLED_DELTA),
    )


def _finite(rng):
    """The members err independently, on half the rows."""
    result = _with_no_gap(bc.FiniteClassDeviation(n=_N, class_size=200))
    return Trial.against(result, 2 * np.abs(rng.binomial(_N, 0.5, 200) / _N - 0.5).max())


def _countable(rng):
    """Member k has the weight 1/(k(k + 1)). The one that its weight covers least is returned."""
    ranks = np.arange(1, 1001)
    weights, risks = 1 / (ranks * (ranks + 1)), np.where(ranks == 1, 0.49, 0.5)
    deviations = risks - rng.binomial(_N, risks) / _N
    chosen = (deviations - np.sqrt(np.log(2 / weights / SAMPLED_DELTA) / (2 * _N))).argmax()
    result = _with_no_gap(bc.CountableClassDeviation(n=_N, weight=weights[chosen]), "excess-risk")
    return Trial.against(result, deviations[chosen] - deviations[0])


def _vc(rng):
    """The class is the intervals of one feature, and the labels are noise."""
    signs = rng.choice([-1, 1], _N)
    walk = np.append(0, signs.cumsum())
    inside = np.triu(walk - walk[:, None])
    largest = np.abs(signs.sum() / 2 - inside).max() / _N
    return Trial.against(_with_no_gap(bc.VCDeviation(n=_N, vc_dimension=2)), 2 * largest)


def _linear(loss, value, rng, members=_SHORT_MEMBERS):
    """Each input is one of many axes and its label is noise, which a member follows."""
    counts = rng.multinomial(_N, np.full(2 * _N, 1 / (2 * _N))).reshape(2, _N)
    lean = counts[1] - counts[0]
    scores = members.weight_norm * members.input_norm * lean / np.linalg.norm(lean)
    largest = ((1 / (2 * _N) - counts / _N) * value(np.array([-scores, scores]))).sum()
    result = _with_no_gap(bc.LinearClassDeviation(n=_N), unit=loss, model_class=members)
    return Trial.of_partial(result, 2 * largest)


_case = partial(Sampled, trials=400, delta=SAMPLED_DELTA)

CASES = [
    _case("a finite class", _finite, covers=["finite-class-deviation/1"]),
    _case(
        "a countable class",
        _countable,
        covers=["countable-class-deviation/1"],
        fault=TooTight(0.75),
    ),
    _case("a VC class", _vc, covers=["vc-deviation/1"], fault=TooTight(0.75)),
    *(
        _case(
            f"a linear class, {loss} loss",
            partial(_linear, loss, MARGIN_LOSSES[loss][0]),
            trials=200,
            covers=["linear-class-deviation/1"],
            fault=TooTight(0.9),
        )
        for loss in ("logistic", "hinge", "squared-hinge", "squared")
    ),
]
