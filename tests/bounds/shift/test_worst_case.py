import math

import numpy as np
import pytest

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.shift.balls import ChiSquareBall, KLBall, RatioBall, TotalVariationBall
from bridgecontract.bounds.shift.worst_case import Law, step_down, step_up, worst_mean
from tests.bounds.shift_oracles import BALLS, solved_worst

WIDE = [TotalVariationBall(0.4), RatioBall(6, lower=0.1), ChiSquareBall(1.5), KLBall(0.6)]


@pytest.mark.parametrize("ball", BALLS + WIDE, ids=str)
@pytest.mark.parametrize("share", [1.0, 0.85, 0.3])
def test_matches_a_general_solver(ball, share):
    rng = np.random.default_rng(0)
    for size in (2, 3, 6):
        values, masses = np.sort(rng.uniform(-2, 3, size)), rng.dirichlet(np.full(size, 3))
        if share == 1:
            expected = solved_worst(values, masses, ball)
        else:
            everyone = np.append(masses * share, 1 - share)
            expected = solved_worst([*values, 0], everyone, ball, weights=[1] * size + [0])
        found = worst_mean(Law(values, masses), ball, high=values[-1], share=share)
        assert found == pytest.approx(expected, abs=2e-5)


def test_only_two_balls_reach_values_that_the_law_never_takes():
    law = Law(np.array([0.0, 1.0]), np.array([1.0, 0.0]))
    assert worst_mean(law, TotalVariationBall(0.1), high=1) == pytest.approx(0.1)
    assert worst_mean(law, RatioBall(math.inf, lower=0.8), high=1) == pytest.approx(0.2)
    assert [worst_mean(law, ball, high=1) for ball in BALLS[1:]] == [0] * 4


@pytest.mark.parametrize("rate", [1e-12, 1e-6, 0.3, 1 - 1e-9])
@pytest.mark.parametrize("radius", [1e-300, 1e-14, 1e-4, 0.5, 20, 1e11, 1e300])
def test_extreme_binary_laws_match_their_closed_forms(rate, radius):
    mpmath = pytest.importorskip("mpmath")
    law = Law(np.array([0.0, 1.0]), np.array([1 - rate, rate]))
    with mpmath.workdps(50):
        r = inside = mpmath.mpf(rate)
        chi_square, outside = min(1, r + mpmath.sqrt(radius * r * (1 - r))), mpmath.mpf(1)
        for _ in range(70):
            q = (inside + outside) / 2
            fits = q * mpmath.log(q / r) + (1 - q) * mpmath.log((1 - q) / (1 - r)) <= radius
            inside, outside = (q, outside) if fits else (inside, q)
    for ball, exact in [(ChiSquareBall(radius), chi_square), (KLBall(radius), inside)]:
        found = worst_mean(law, ball, high=1)
        assert step_down(found, width=1) <= exact <= step_up(found, width=1)


@pytest.mark.parametrize(
    "build",
    [
        lambda: TotalVariationBall(1.1),
        lambda: TotalVariationBall(math.nan),
        lambda: RatioBall(0.9),
        lambda: RatioBall(2, lower=1.1),
        lambda: ChiSquareBall(-0.1),
        lambda: KLBall(math.inf),
    ],
)
def test_impossible_balls_are_refused(build):
    with pytest.raises(InputError):
        build()
