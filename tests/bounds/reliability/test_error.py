from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve

from bridgecontract.base.errors import InputError
from bridgecontract.bounds import mean_upper
from bridgecontract.bounds.ranking.scores import Ranking
from bridgecontract.bounds.reliability import error
from bridgecontract.bounds.reliability.bins import TENTHS, binned

QUARTERS = np.linspace(0, 1, 5)


def bins_of(labels, scores, edges=TENTHS, counts=None, **options):
    counts = np.ones(len(scores), np.int64) if counts is None else np.array(counts)
    labels, scores, counts = (np.array(x)[counts > 0] for x in (labels, scores, counts))
    return binned(Ranking.of(labels == 1, scores, counts), edges, **options)


def rows(n, seed):
    rng = np.random.default_rng(seed)
    scores = rng.beta(*rng.uniform(0.2, 3, 2), n).round(rng.choice([1, 2, 9]))
    return rng.random(n) < scores ** rng.choice([0.5, 1, 1, 2]), scores


@pytest.mark.parametrize("seed", range(5))
def test_the_estimates_are_scikit_learns(seed):
    labels, scores = rows(500, seed)
    scores = 1 - scores
    rates, means = calibration_curve(labels, scores, n_bins=10)
    sizes = np.bincount(np.searchsorted(TENTHS[1:-1], scores))
    bins, gaps = bins_of(labels, scores), np.abs(rates - means)
    assert error.calibration_error(bins) == pytest.approx(gaps @ sizes[sizes > 0] / 500)
    assert error.bias(bins) == pytest.approx(abs(scores.mean() - labels.mean()))
    assert error.bias(bins, TENTHS[1:-1]) == pytest.approx(gaps.max())


@pytest.mark.parametrize(("n", "seed"), list(product([1, 7, 60, 900], range(3))))
def test_no_choice_of_signs_has_a_higher_bound_on_the_rows_themselves(n, seed):
    labels, scores = rows(n, seed)
    index, confidence = np.searchsorted(QUARTERS[1:-1], scores), [0.6, 0.95, 0.9999][seed]
    exact = max(
        mean_upper(np.array(signs)[index] * (labels - scores), low=-1, confidence=confidence)
        for signs in product([-1, 1], repeat=4)
    )
    bins = bins_of(labels, scores, QUARTERS)
    bound, estimate = (
        error.calibration_error_upper(bins, delta=1 - confidence),
        error.calibration_error(bins),
    )
    assert exact <= bound <= 1
    if seed:
        assert bound - estimate <= 1.3 * (exact - estimate)
    vague = replace(
        bins,
        least_means=np.tile(QUARTERS[:-1, None], 2),
        greatest_means=np.tile(QUARTERS[1:, None], 2),
    )
    assert error.calibration_error_upper(vague, delta=1 - confidence) >= exact


def test_exact_coverage():
    """Two scores at the edges of their bins, where the cells leave the bound nothing to spare."""
    n, scores, halves = 9, np.array([0, 0, 1, 1.0]), np.array([0, 0.5, 1])
    tables = np.array([(*c, n - sum(c)) for c in product(range(n + 1), repeat=3) if sum(c) <= n])
    bounds = []
    for counts in tables:
        bins = bins_of([0, 1, 0, 1], scores, halves, counts)
        bounds.append(
            [
                error.calibration_error_upper(bins, delta=0.1),
                -error.calibration_error_lower(bins, delta=0.1),
                error.bias_upper(bins, delta=0.1),
                error.bias_upper(bins, [0.5], delta=0.1),
                -error.bias_lower(bins, [0.5], delta=0.1),
                error.calibration_error(bins) + 0.1,
            ]
        )
    misses = []
    for law in np.random.default_rng(0).dirichlet([0.6] * 4, 300):
        total, worst = law[1] + law[2], max(law[1] / law[:2].sum(), law[2] / law[2:].sum())
        truths = [total, -total, abs(law[1] - law[2]), worst, -worst, total]
        misses.append(stats.multinomial.pmf(tables, n, law) @ (np.array(bounds) < truths))
    *worst, control = np.max(misses, axis=0)
    assert max(worst) <= 0.1 < control
    assert worst[0] > 0.03


def test_the_lower_bound_pays_for_the_signs():
    rng, found = np.random.default_rng(0), []
    for scores in rng.random((30, 3000)):
        bins = bins_of(rng.random(3000) < scores, scores)
        found.append(
            [error.calibration_error_lower(bins, delta=0.05), error.calibration_error(bins)]
        )
    lower, estimate = np.transpose(found)
    assert (lower > 0).sum() <= 2
    assert (estimate > 1.645 * np.sqrt(1 / 6 / 3000)).sum() > 15
    skewed = bins_of(rng.random(3000) < scores**2, scores)
    assert 0.12 < error.calibration_error_lower(skewed, delta=0.05) < 1 / 6


def test_a_band_without_rows_is_unknown():
    assert error.bias_upper(bins_of([0, 1] * 200, [0.5] * 400), [TENTHS[9]], delta=0.05) == 1


def test_a_rounded_score_at_an_edge_may_lie_in_either_bin():
    labels, scores = np.arange(2000) < 1000, np.full(2000, 0.5)
    exact = bins_of(labels, scores + 1e-9 * labels)
    rounded = bins_of(labels, scores, precision=1e-8)
    assert (
        error.calibration_error_upper(rounded, delta=0.05) > error.calibration_error(exact) > 0.49
    )


def test_inconsistent_bins_are_refused():
    bins = bins_of(*rows(50, 0))
    for change in ({"least_means": bins.least_means * np.nan}, {"counts": -bins.counts}):
        with pytest.raises(InputError, match="each bin needs"):
            error.calibration_error_upper(replace(bins, **change), delta=0.05)
