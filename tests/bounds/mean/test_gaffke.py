import math

import mpmath
import numpy as np
import pytest

from bridgecontract.bounds.mean.gaffke import dirichlet_upper
from bridgecontract.bounds.mean.gamma_tail import GammaTail


@mpmath.workdps(300)
def exact_tail(values, counts, point, weights=None):
    """P(Σ weight·(value − point)·Gamma(count) > 0), as the sum of the residues at its poles."""
    weights = np.ones(len(values)) if weights is None else weights
    terms = [
        (w * (mpmath.mpf(v) - point), int(c))
        for v, c, w in zip(values, counts, weights.tolist(), strict=True)
    ]
    if sum(a > 0 and c for a, c in terms) > 1000:
        return 1 - exact_tail(-np.array(values), counts, -point, weights)
    total = 0
    for pole, order in [term for term in terms if term[0] > 0]:
        others = [(a, c) for a, c in terms if a != pole]
        ratios = [(a / (a - pole), c) for a, c in others]
        sums = [1 + sum(c * r**m for r, c in ratios) for m in range(1, order)]
        series = [mpmath.mpf(1)]
        for m in range(1, order):
            series.append(mpmath.fdot(sums[:m], series[::-1]) / m)
        total += series[-1] * mpmath.fprod((1 - a / pole) ** -c for a, c in others)
    return total


def random_case(seed):
    """Values on very different scales, and often one count that dwarfs the others."""
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 7)
    values = np.append(np.sort(rng.random(size) ** rng.choice([1, 5, 15])), 1)
    counts = np.append(rng.integers(1, rng.choice([2, 5, 25]), size), 1.0)
    if seed % 3:
        counts[0] = round(10 ** rng.uniform(1, 14))
    return values, counts, np.append(rng.random(size) ** 3, 1) if seed % 2 else None


@pytest.mark.parametrize("delta", [0.999999, 0.5, 0.05, 1e-13, 1e-100])
def test_quantile_is_safe_and_sharp_in_exact_arithmetic(delta):
    for seed in range(24):
        values, counts, weights = random_case(seed)
        upper = dirichlet_upper(values, counts, delta=delta, weights=weights)
        assert exact_tail(values, counts, upper, weights) <= delta
        assert exact_tail(values, counts, upper - 2e-14, weights) >= delta * (1 - 2e-8)


@pytest.mark.parametrize(
    ("values", "counts", "point"),
    [
        ([0, 0.1, 1], [880, 100, 21], 0.039),
        ([0, 0.5, 1], [40, 130, 31], 0.51),
        ([0, 0.1, 1], [10**9, 1, 1], 3e-9),
        ([0, 0.3, 1], [1, 1, 1], 0.8),
        ([0, 0.02, 1], [150, 50, 1], 0.025),
        ([0, 0.1, 1], [150, 50, 1], 0.045),
    ],
)
def test_one_path_serves_every_shift_within_its_reach(values, counts, point):
    tail = GammaTail(np.array(values) - point, np.array(counts, dtype=float))
    for shift in (-tail.reach, 0, tail.reach):
        exact = mpmath.log(exact_tail(values, counts, mpmath.mpf(point) + shift))
        assert tail.shifted(shift)[0] == pytest.approx(float(exact), abs=1e-11)


@pytest.mark.parametrize("top", [1, 5, 100])
def test_straight_lines_on_either_side_of_the_pole_agree_with_the_descent(monkeypatch, top):
    rng, lines = np.random.default_rng(top), 0
    for _ in range(60):
        cells = int(rng.integers(3, 200))
        values = np.append(rng.beta(*10 ** rng.uniform(-1, 1, 2), cells), top)
        counts = np.append(np.ceil(10 ** rng.uniform(-1, rng.uniform(0, 3), cells)), 1)
        weights, mean = rng.uniform(1, 2, cells + 1), np.average(values, weights=counts)
        error = math.sqrt(counts @ (values - mean) ** 2) / counts.sum()
        coefficients = values - min(mean + rng.uniform(-0.5, 8) * error, 0.99 * top)
        if coefficients.min() >= 0:
            continue
        straight = GammaTail(coefficients, counts).along(weights)
        with monkeypatch.context() as patch:
            patch.setattr("bridgecontract.bounds.mean.gamma_tail._MOST_STEPS", 0)
            descended = GammaTail(coefficients, counts).along(weights)
        assert straight == pytest.approx(descended, abs=1e-11, rel=1e-10)
        lines += straight != descended
    assert lines > 20


def test_a_huge_count_in_the_middle_acts_as_a_constant():
    # Around 10¹² rows at 0.5, five at 0 and one at 1 leave (Exponential − Gamma(5)) / 2n.
    n = 1e12
    upper = dirichlet_upper(np.array([0, 0.5, 1]), np.array([5, n, 1]), delta=1e-3)
    assert (upper - 0.5) * 2 * n == pytest.approx(math.log(2**-5 / 1e-3), abs=0.02)


def test_many_large_counts_approach_the_normal_limit():
    values, counts = np.linspace(0, 1, 1500), np.full(1500, 1e8)
    upper = dirichlet_upper(values, counts, delta=0.05)
    assert upper - 0.5 == pytest.approx(1.6448536 * values.std() / counts.sum() ** 0.5, rel=1e-6)
