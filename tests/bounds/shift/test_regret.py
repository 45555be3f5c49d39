import math

import numpy as np
import pytest

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.kl import kl_ball_upper
from bridgecontract.bounds.shift.balls import ChiSquareBall, KLBall, RatioBall, TotalVariationBall
from bridgecontract.bounds.shift.regret import (
    bayes_regret_under_covariate_shift,
    mixture_ratio_ball,
    mixture_tv_ball,
    regret_under,
    risk_under,
)
from tests.bounds.shift_oracles import BALLS, solved_worst


def test_the_closed_forms():
    found = [bayes_regret_under_covariate_shift(ball, bound=0.1, width=1) for ball in BALLS[:4]]
    assert found == pytest.approx([0.15, 0.2, 0.1 + 0.009**0.5, kl_ball_upper(0.1, radius=0.05)])
    assert regret_under(TotalVariationBall(0.05), bound=0.1, width=3) == pytest.approx(0.4)
    found = regret_under(RatioBall(1.5, lower=0.9), bound=0.02, width=1, risk=0.1)
    assert found == pytest.approx(0.9 * 0.02 + 0.6 * 0.1)


@pytest.mark.parametrize("ball", BALLS, ids=str)
def test_no_population_exceeds_the_maps(ball):
    rng = np.random.default_rng(0)
    for _ in range(12):
        masses, (model, other) = rng.dirichlet([2] * 4), 2 * rng.beta(0.2, 0.3, (2, 4))
        risk, regret = masses @ model, masses @ (model - other)
        assert (
            solved_worst(model, masses, ball) <= risk_under(ball, bound=risk, low=0, high=2) + 1e-6
        )
        with_risk = regret_under(ball, bound=regret, width=2, risk=risk)
        assert solved_worst(model - other, masses, ball) <= with_risk + 1e-6
        assert with_risk <= regret_under(ball, bound=regret, width=2)


def test_label_shift_needs_the_map_for_any_comparator():
    # One input, a model that predicts 0, and a positive rate that moves from 0.49 to 0.59.
    reference, deployed, regret = [(0.49, 0.49), (0.51, 0.51)], [(0.59, 0.59), (0.41, 0.41)], 0.18
    for ball in (mixture_tv_ball(reference, deployed), mixture_ratio_ball(reference, deployed)):
        assert regret <= regret_under(ball, bound=0, width=1, risk=0.49) <= 0.2 + 1e-9
        assert bayes_regret_under_covariate_shift(ball, bound=0, width=1) < regret


@pytest.mark.parametrize("strata", [2, 3, 7])
def test_the_balls_hold_every_pair_of_mixtures(strata):
    rng = np.random.default_rng(strata)
    for _ in range(30):
        reference, deployed = rng.dirichlet([3] * strata, size=(2, 4))
        boxes = [list(zip(side.min(0), side.max(0), strict=True)) for side in (reference, deployed)]
        ratios, ball = deployed / reference[:, None], mixture_ratio_ball(*boxes)
        assert (ball.lower, ball.upper) == pytest.approx((ratios.min(), ratios.max()))
        distance = np.abs(deployed - reference[:, None]).sum(axis=2).max() / 2
        assert distance <= mixture_tv_ball(*boxes).radius <= (distance + 1e-9 if strata == 2 else 1)


def test_a_stratum_that_the_reference_may_lack_has_no_upper_ratio():
    ball = mixture_ratio_ball([(0, 0.1), (0.9, 1)], [(0.05, 0.2), (0.8, 0.95)])
    assert (ball.lower, ball.upper) == pytest.approx((0.5, math.inf))
    assert risk_under(ball, bound=0, low=0, high=1) == pytest.approx(0.5)


def test_edges_of_the_reference_bound():
    assert risk_under(KLBall(0), bound=0.3, low=0, high=1) == 0.3
    assert risk_under(ChiSquareBall(0.1), bound=math.inf, low=0, high=2) == 2
    with pytest.raises(InputError, match="NaN"):
        regret_under(KLBall(0.1), bound=math.nan, width=1)
    with pytest.raises(InputError, match="negative"):
        regret_under(KLBall(0.1), bound=0.1, width=1, risk=math.nan)
