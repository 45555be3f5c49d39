"""How spans add up and are shifted, given true inputs, and whether each step rounds outward."""

import itertools
import math
import re
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

import bridgecontract as bc
from benchmarks.audit.cases import Enumerated, Sampled, Trial, unless
from benchmarks.audit.faults import Patch, after, instead
from benchmarks.audit.shifts import BALLS, MIXTURES
from benchmarks.audit.studies import SAMPLED_DELTA
from benchmarks.audit.worst_case import worst_population
from benchmarks.audit.written import evaluate, span

# Two inputs and two labels make four kinds of row, and there are four decision rules.
_INPUT, _LABEL = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
_RULES = np.array(
    [np.array(rule)[_INPUT] != _LABEL for rule in itertools.product((0, 1), repeat=2)], float
)


def _opposite_deviations(rng):
    """The model looks better than it is and its rival worse, so no term can be spared."""
    deviation, gap, approximation, drift = rng.uniform(0, 0.05, 4)
    bayes = 0.2
    rival = bayes + approximation
    model = (rival + deviation) + gap + deviation
    result = evaluate(
        "bayes",
        optimization=span("objective-gap", gap),
        estimation=span("uniform-deviation", deviation),
        approximation=span("approximation-error", approximation),
        shift=span("shift-term", drift, comparator="bayes"),
    )
    return Trial.against(result, model + drift - bayes)


def _unknown(rng):
    """With any one span unknown, the model could be as bad as can be."""
    spans = {
        "optimization": span("objective-gap", 0),
        "estimation": span("uniform-deviation", 0),
        "approximation": span("approximation-error", 0),
    }
    spans[rng.choice(list(spans))]["evidence"] = bc.Unknown()
    result = evaluate("bayes", **spans)
    return Trial([unless(result.bound is not None)], frozenset([bc.Unknown().rule]))


def _zero_for_none(result: bc.Result) -> bc.Result:
    return replace(
        result, claims=[replace(each, bound=each.bound or 0.0) for each in result.claims]
    )


def _markov(counts):
    """A gap of mean 0.001 is either 0 or large. The one row of the sample says which."""
    mean = span("objective-gap", 0.001, confidence={"form": "expectation", "delta": 0.05})
    result = evaluate("best-in-class", optimization=mean, estimation=span("uniform-deviation", 0))
    return Trial.of(result, (result.bound - counts[1] * 0.001 / _BAD_RUNS)[:, None])


_BAD_RUNS = np.arange(1, 1000) / 1000 - 1e-4


def _two_random_spans(counts):
    """Each stated term is too low on its own 2.5% of runs."""
    result = evaluate(
        "best-in-class",
        optimization=span("objective-gap", 0.01, delta=0.025),
        estimation=span("uniform-deviation", 0.01, delta=0.025),
    )
    return Trial.against(result, (0.01 + 0.1 * counts[1]) + 2 * (0.01 + 0.1 * counts[2]))


def _bare_bound(comparator: str | None, shift, rng, *, counted: bool):
    """A true bound on the reference population is shifted with no rows at hand.

    A mixture's reference shares are `counted` in a sample, or else are the true ones.
    """
    masses, ours = rng.dirichlet(np.full(4, 0.5)), _RULES[rng.integers(4)]
    rivals = {None: np.zeros((1, 4)), "bayes": _RULES, "incumbent": _RULES[[rng.integers(4)]]}
    gaps, delta = ours - rivals[comparator], None
    strata = _LABEL if isinstance(shift, bc.LabelShift) else np.array(["a", "b"])[_INPUT]
    truth = _worst_mean(gaps, masses, shift, strata)
    if shift in MIXTURES.values():
        names = ["negative", "positive"] if strata is _LABEL else ["a", "b"]
        share = masses[strata == strata[-1]].sum()
        second = int(rng.binomial(2000, share)) if counted else round(2000 * share)
        counts = dict(zip(names, (2000 - second, second), strict=True))
        shift, delta = shift.replace(reference_counts=counts), SAMPLED_DELTA
    known = [span("risk", min(1, ours @ masses))]
    if comparator:
        known.append(span("regret", np.clip((gaps @ masses).max(), -1, 1), comparator=comparator))
    declared = span("population-set", shift, delta=delta)
    return Trial.against(evaluate(comparator, measurements=known, shift=declared), truth)


def _worst_mean(gaps, masses, shift, strata) -> float:
    if getattr(shift, "covariate_only", None):
        inputs = np.bincount(_INPUT, masses)
        gaps = np.array([np.bincount(_INPUT, gap * masses) / inputs for gap in gaps])
        masses = inputs
    shifted = worst_population(gaps, np.tile(masses, (len(gaps), 1)), shift, strata)
    return (shifted * gaps).sum(axis=1).max()


def _any_bare_bound(comparator: str | None, shifts, rng, *, counted: bool = False):
    return _bare_bound(comparator, shifts[rng.integers(len(shifts))], rng, counted=counted)


def _exact_sum(rng):
    gap, deviation, n = rng.uniform(0, 1), rng.uniform(0, 0.1), int(rng.integers(3, 100))
    summed = {"loss": "target", "reduction": "sum", "n": n}
    result = evaluate(
        "best-in-class",
        optimization=span("objective-gap", gap, unit=summed),
        estimation=span("uniform-deviation", deviation),
    )
    return Trial.of(result, [Fraction(result.bound) - Fraction(gap) / n - 2 * Fraction(deviation)])


def _exact_root(rng):
    excess = rng.uniform(0, 0.5)
    result = evaluate(
        "bayes",
        estimation=span("excess-risk", excess, unit="squared", comparator="bayes"),
        calibration=span(
            "calibration-map", bc.ClassicalBridge(), unit="squared", comparator="bayes"
        ),
    )
    return Trial.of(result, [Fraction(result.bound) ** 2 - Fraction(excess)])


def _exact_tail(rng):
    """At the bound, so few errors have a chance of at most 5%, in rational arithmetic."""
    n = int(rng.integers(2, 60))
    errors = int(rng.integers(n))
    result = bc.certify_losses(np.arange(n) < errors).evaluate()
    rate = Fraction(result.bound)
    tail = sum(math.comb(n, k) * rate**k * (1 - rate) ** (n - k) for k in range(errors + 1))
    return Trial.of(result, [Fraction(1, 20) - tail])


def _printed(rng):
    claims = [bc.Claim("risk"), bc.Claim("recall")]
    counts = rng.integers(1, 500, 4)
    result = bc.certify_predictions(_LABEL, _INPUT, counts=counts, claims=claims).evaluate()
    upper, lower = (
        float(re.search(rf"at {end} (0\.\d+)", str(result))[1]) for end in ("most", "least")
    )
    return Trial.of(result, [upper - result.claims[0].bound, result.claims[1].bound - lower])


_sure = partial(Sampled, delta=0, trials=300, quick_trials=30)
_to_the_last_bit = partial(_sure, truth_error=0)
_BALLS, _MIXTURES = list(BALLS.values()), list(MIXTURES.values())
_QUANTITIES = {"risk": None, "regret against a model": "incumbent", "Bayes regret": "bayes"}

CASES = [
    _sure("four stated terms, all attained", _opposite_deviations, covers=["stated/1"]),
    _sure(
        "an unknown span gives no bound",
        _unknown,
        trials=60,
        covers=["unknown"],
        fault=Patch("an unknown is taken for zero", ":Contract.evaluate", after(_zero_for_none)),
    ),
    Enumerated(
        "an expectation, by Markov", _markov, np.column_stack([1 - _BAD_RUNS, _BAD_RUNS]), n=1
    ),
    Enumerated("two random spans", _two_random_spans, np.array([[0.95, 0.025, 0.025]]), n=1),
    *(
        _sure(f"bare {name}, in a ball", partial(_any_bare_bound, rival, _BALLS))
        for name, rival in _QUANTITIES.items()
    ),
    _sure(
        "bare Bayes regret, only inputs move",
        partial(_any_bare_bound, "bayes", [ball.replace(covariate_only=True) for ball in _BALLS]),
    ),
    *(
        _sure(
            f"bare {name}, in a mixture",
            partial(_any_bare_bound, rival, _MIXTURES),
            quick_trials=60,
        )
        for name, rival in _QUANTITIES.items()
    ),
    Sampled(
        "bare risk, in a mixture with counted shares",
        partial(_any_bare_bound, None, _MIXTURES, counted=True),
        trials=300,
        quick_trials=60,
        delta=SAMPLED_DELTA,
    ),
    _to_the_last_bit("rounding of a sum", _exact_sum),
    _to_the_last_bit("rounding of a root", _exact_root),
    _to_the_last_bit("rounding of a binomial tail", _exact_tail),
    _to_the_last_bit(
        "rounding of a printed bound",
        _printed,
        fault=Patch(
            "rounded to nearest", "base.rounding:ROUND_CEILING", instead("ROUND_HALF_EVEN")
        ),
    ),
]
