from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.gaffke import dirichlet_upper
from bridgecontract.bounds.weighted.spread import Spread, joint_slack, slack


def spread_of(values, weights, cap):
    errors = np.sum((weights * (values - np.average(values, weights=weights))) ** 2)
    sums = {"mass": weights.sum(), "squares": weights @ weights, "errors": errors}
    return Spread.of(units=values.size, cap=cap, **sums)


@pytest.mark.parametrize("seed", range(60))
def test_the_slack_is_never_below_gaffkes_on_the_rows(seed):
    rng = np.random.default_rng(seed)
    n, delta = int(rng.choice([1, 3, 20, 400])), float(rng.choice([0.6, 0.3, 0.05, 1e-6]))
    values = rng.beta(*rng.choice([0.02, 0.5, 30], 2), n)
    weights = rng.choice([1, 10], n, p=[0.9, 0.1]) * rng.uniform(rng.choice([0.1, 1]), 1, n)
    rows = np.append(values, 1), np.ones(n + 1)
    exact = dirichlet_upper(*rows, delta=delta, weights=np.append(weights, 10))
    mean, spread = np.average(values, weights=weights), spread_of(values, weights, 10)
    # Callers know only limits on the mean and on the error.
    for above, error in ((0, 1), (0, 1.3), (0, 4), (0.01, 1)):
        limits, most = replace(spread, error=spread.error * error), min(1, mean + above)
        assert most + slack(limits, room=1 - most, width=1, delta=delta) >= exact - 1e-9


def test_the_slack_is_near_the_normal_one_on_many_rows():
    rng = np.random.default_rng(0)
    spread = spread_of(rng.random(10**5), rng.uniform(1, 3, 10**5), 3)
    alone = slack(spread, room=0.5, width=1, delta=0.05) / spread.error
    both = joint_slack(spread, spread, rooms=(0.5, 0.5), width=1, delta=0.05) / spread.error
    assert 1.645 < alone < 1.645 * 1.08
    assert 1.645 < both / np.sqrt(2) < 1.645 * 1.35


def test_two_normal_means_leave_the_joint_slack_rarely_whatever_their_ratio():
    def spread(error):
        return Spread(units=10**12, reach=1e-12, squares=1e-12, error=error)

    for error in (1e-9, 2e-7, 5e-7):
        found = joint_slack(spread(5e-7), spread(error), rooms=(0.5, 0.5), width=1, delta=0.05)
        radius = found / np.hypot(5e-7, error)
        assert stats.norm.sf(radius) + np.exp(-(radius**2) / 2) / 4 <= 0.05


@pytest.mark.parametrize("wrong", [{"squares": 0.001}, {"reach": 0.001}, {"error": np.nan}])
def test_a_spread_that_no_rows_have_is_refused(wrong):
    spread = replace(Spread(units=100, reach=0.02, squares=0.01, error=0.01), **wrong)
    with pytest.raises(InputError, match="no weighted rows"):
        slack(spread, room=0.5, width=1, delta=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("room", [0, 5e-324, 2e-10])
def test_a_mean_at_the_top_of_its_range_has_only_that_room(room):
    spread = Spread(units=100, reach=0.02, squares=0.01, error=0.01)
    assert room <= joint_slack(spread, spread, rooms=(room, room), width=1, delta=0.05) < 1e-8
