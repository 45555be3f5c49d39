import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.confidence import mean_upper, sample_upper
from bridgecontract.bounds.mean.planning import rows_needed, rows_to_settle, scaled
from bridgecontract.bounds.mean.summary import sample_mean, summarize


def chance_of_passing(n, *, rate, limit):
    events = np.arange(n + 1)
    return binom.pmf(events, n, rate)[binom.cdf(events, n, limit) <= 0.05].sum()


def test_a_flawless_model_needs_59_rows_for_five_percent():
    forecast = rows_needed(0, limit=0.05)
    assert forecast.rows == 59
    assert str(forecast).startswith("Forecast")


@pytest.mark.parametrize(("rate", "limit", "chance"), [(0.03, 0.05, 0.8), (0.2, 0.3, 0.95)])
def test_a_rate_keeps_its_chance_from_the_forecast_on(rate, limit, chance):
    rows = rows_needed(rate, limit=limit, chance=chance).rows
    assert chance_of_passing(rows - 1, rate=rate, limit=limit) < chance
    assert (
        min(chance_of_passing(n, rate=rate, limit=limit) for n in range(rows, rows + 99)) >= chance
    )
    assert rows_needed(1 - rate, limit=1 - limit, at_least=True, chance=chance).rows == rows


def test_a_law_passes_about_as_often_as_forecast():
    law = {0: 0.9, 1: 0.08, 10: 0.02}
    rows = rows_needed(law, limit=0.4, high=10).rows
    draws = np.random.default_rng(0).multinomial(rows, list(law.values()), 600)
    passed = [mean_upper(list(law), counts=counts, high=10) <= 0.4 for counts in draws]
    assert np.mean(passed) == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("rate", [0.06, 0.05, 0.05 - 1e-9])
def test_a_limit_out_of_reach_has_no_forecast(rate):
    assert rows_needed(rate, limit=0.05).rows is None


@pytest.mark.parametrize("expected", [1.5, math.nan, {0: 0.5, 1: 0.4}, {0: 0.5, 2: 0.5}])
def test_impossible_expectations_are_refused(expected):
    with pytest.raises(InputError):
        rows_needed(expected, limit=0.5)


def test_rows_to_settle_finds_the_least_factor():
    assert 25 <= rows_to_settle(lambda factor: factor**-0.5, limit=0.2) <= 25.25
    assert rows_to_settle(lambda factor: 0.1, limit=0.2) == 1
    assert rows_to_settle(lambda factor: 0.3, limit=0.2) is None
    assert rows_to_settle(lambda factor: math.nan, limit=0.2) is None


def test_scaling_keeps_the_mean_and_shrinks_the_slack():
    rows = np.random.default_rng(0).random(5000)
    sample = replace(summarize(rows, low=0, high=1), excluded=10)
    larger = scaled(sample, 4.4)
    assert (larger.n, larger.excluded) == (22_000, 44)
    assert sample_mean(larger) == pytest.approx(rows.mean(), abs=1e-5)
    before, after = (sample_upper(s, delta=0.05) - rows.mean() for s in (sample, larger))
    assert before / after == pytest.approx(math.sqrt(4.4), rel=0.03)
