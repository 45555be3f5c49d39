"""The bounds behind a measured shift, against exact enumeration and known populations."""

import itertools

import numpy as np
import pytest
from scipy import stats

from bridgecontract.bounds.shift import three_rates
from bridgecontract.bounds.shift.measured_shares import (
    class_shares,
    fits_some_mixture,
    found_shares,
    seen_shares,
)
from bridgecontract.bounds.shift.three_rates import EVERY_ROW, Flagged, shifted_ratio_upper

SIZES, DELTA = (60, 50, 40), 0.2
COSTS = np.array([[0, 1.0], [4, 0]]), EVERY_ROW
MINUS_PRECISION = np.array([[0, 0], [0, -1.0]]), np.array([[0, 1.0], [0, 1]])


def cells(f, t, share):
    return np.array([[(1 - share) * (1 - f), (1 - share) * f], [share * (1 - t), share * t]])


def ratio(tables, masses):
    return (tables[0] * masses).sum() / (tables[1] * masses).sum()


def worst_miss_probability(tables, delta):
    """Over many populations. Samples that are not listed count as misses."""
    samples = np.array(list(itertools.product(range(5), range(45, 51), range(41))))
    bounds = np.array(
        [shifted_ratio_upper(list(map(Flagged, s, SIZES)), *tables, delta=delta) for s in samples]
    )
    misses = []
    for f, t, share in itertools.product(
        [0.002, 0.015], [0.975, 0.995], np.linspace(0.05, 0.95, 19)
    ):
        masses = cells(f, t, share)
        chances = stats.binom.pmf(samples, SIZES, [f, t, masses[:, 1].sum()]).prod(axis=1)
        misses.append(1 - chances[bounds >= ratio(tables, masses)].sum())
    return max(misses)


@pytest.mark.parametrize("tables", [(three_rates.POSITIVES, EVERY_ROW), MINUS_PRECISION])
def test_exact_coverage(tables, monkeypatch):
    monkeypatch.setattr(three_rates, "STEPS_PER_ERROR", 3)  # Any lattice is valid.
    assert worst_miss_probability(tables, DELTA) <= DELTA


def sampled_miss_rate(tables, f, t, share):
    rng, masses = np.random.default_rng(0), cells(f, t, share)
    sizes, rates, truth = (4000, 1000, 8000), [f, t, masses[:, 1].sum()], ratio(tables, masses)
    bounds = np.array(
        [
            shifted_ratio_upper(list(map(Flagged, s, sizes)), *tables, delta=DELTA)
            for s in rng.binomial(sizes, rates, (100, 3))
        ]
    )
    return np.mean(bounds < truth), np.mean(bounds - (bounds.mean() - truth) < truth)


@pytest.mark.parametrize(("f", "t"), [(0.1, 0.7), (0.8, 0.3)], ids=["usual", "inverted"])
def test_coverage_on_many_rows_and_a_control_without_the_slack(f, t):
    missed, without_slack = sampled_miss_rate(COSTS, f, t, 0.4)
    assert 0 < missed <= DELTA < 0.35 < without_slack


@pytest.mark.parametrize("seed", range(5))
def test_the_bound_holds_the_estimate_and_falls_as_delta_grows(seed):
    rng = np.random.default_rng(seed)
    n, (f, t, share) = 10 ** rng.integers(1, 13), rng.random(3)
    masses, tables = cells(f, t, share), (rng.normal(size=(2, 2)), rng.random((2, 2)))
    rates = [Flagged(round(rate * n), int(n)) for rate in (f, t, masses[:, 1].sum())]
    loose, tight = (shifted_ratio_upper(rates, *tables, delta=d) for d in (1e-6, 0.05))
    assert ratio(tables, masses) <= tight <= loose


def test_a_model_that_tells_nothing_leaves_every_share_open():
    assert class_shares(np.full((2, 2), 500), np.array([70, 30]), delta=0.05).tolist() == [
        [0, 0],
        [1, 1],
    ]
    low, high = class_shares(np.diag([500, 500, 0]), np.array([600, 400, 0]), delta=0.05)
    assert (low[2], high[2] > 0.99) == (0, True)


@pytest.mark.parametrize("classes", [3, 10])
def test_the_ranges_hold_every_class_share(classes):
    rng = np.random.default_rng(classes)
    confusion = 0.7 * np.eye(classes) + 0.3 * rng.dirichlet(np.ones(classes), classes)
    shares, missed, unmixed = rng.dirichlet(np.full(classes, 3.0)), 0, 0
    for _ in range(60):
        held_out, deployed = (
            rng.multinomial(2000, confusion),
            rng.multinomial(20_000, shares @ confusion),
        )
        low, high = class_shares(held_out, deployed, delta=DELTA)
        missed += ((shares < low) | (shares > high)).any()
        assert (high - low).max() < 0.12
        low, high = seen_shares(deployed, delta=DELTA)
        unmixed += ((shares < low) | (shares > high)).any()
    # Control: the shares of the predictions are not those of the classes.
    assert missed <= 60 * DELTA < unmixed


def test_seen_shares_have_exact_coverage():
    masses, n = np.array([0.5, 0.3, 0.2]), 30
    samples = [(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)]

    def missed(delta):
        ranges = np.array([seen_shares(sample, delta=delta) for sample in samples])
        wrong = ((masses < ranges[:, 0]) | (masses > ranges[:, 1])).any(axis=1)
        return stats.multinomial.pmf(samples, n, masses) @ wrong

    assert missed(0.1) <= 0.1 < missed(0.6)


def test_a_mixture_must_fit_every_set_at_once():
    held_out, sizes = np.array([[1000, 5000], [5000, 9000]]), np.full(3, 10_000)
    assert fits_some_mixture(held_out, np.array([3000, 7000]), sizes, level=1e-4)
    assert not fits_some_mixture(held_out, np.array([1500, 8500]), sizes, level=1e-4)


def test_groups_that_were_found_in_the_rows_keep_their_floors():
    """Among very many rare groups some are seen twice, and a fixed list would believe them."""
    rng, masses = np.random.default_rng(0), np.append(0.5, np.full(200_000, 0.5 / 200_000))
    missed = {found_shares: 0, seen_shares: 0}
    for counts in rng.multinomial(2000, masses, size=3):
        present = np.flatnonzero(counts)
        for ranges_of in missed:
            low, _ = ranges_of([*counts[present].tolist(), 0], delta=DELTA)
            missed[ranges_of] += (low[:-1] > masses[present]).any()
            assert low[0] > 0.43
    assert missed[found_shares] == 0 < missed[seen_shares]
