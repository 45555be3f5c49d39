import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.bounds.mean.withheld import with_worst
from bridgecontract.bounds.strata import betting
from bridgecontract.bounds.strata.betting import betting_upper
from bridgecontract.bounds.strata.inversion import log_tail_factor
from bridgecontract.bounds.strata.mixture import mixture_estimate, mixture_upper
from bridgecontract.bounds.strata.moments import moments_of
from bridgecontract.bounds.strata.shares import share_set
from tests.bounds.shift_oracles import binary, discrete


def fixed(*shares):
    return [(share, share) for share in shares]


@pytest.mark.parametrize(
    ("sizes", "shares", "most"),
    [
        ((5, 4, 3), [(0.2, 0.5)] * 3, 5),
        ((40, 400, 4000), fixed(0.01, 0.09, 0.9), 5),
        ((40, 400, 4000), [(0, 1)] * 3, 4),
        ((300, 0, 50, 1000), [(0.3, 0.6), (0, 0.002), (0.05, 0.1), (0.3, 0.6)], 4),
    ],
    ids=["tiny", "rare and unequal", "any mix", "one empty"],
)
def test_exact_coverage(sizes, shares, most):
    """Counts past `most` take the bound at `most`, which can only add misses."""
    limits, sizes = share_set(shares), np.array(sizes)
    outcomes = np.array(list(itertools.product(*(range(min(n, most) + 1) for n in sizes))))
    samples = [list(map(binary, events, sizes.tolist())) for events in outcomes.tolist()]
    expected = itertools.product([0, 0.5, 1.3, 2.1, 2.9, 4], repeat=len(sizes))
    rates = np.where(sizes > 0, np.minimum(np.array(list(expected)) / np.maximum(sizes, 1), 1), 1)
    law = stats.binom(sizes, rates[:, None, :])
    chances = np.where(outcomes == most, law.sf(most - 1), law.pmf(outcomes)).prod(axis=2)
    truths = (limits.heaviest(rates) * rates).sum(axis=1)

    def miss(delta):
        bounds = np.array([betting_upper(each, limits, delta=delta) for each in samples])
        return (chances * (bounds < truths[:, None] - 1e-12)).sum(axis=1).max()

    assert miss(0.2) <= 0.2
    observed = np.where(sizes > 0, outcomes / np.maximum(sizes, 1), 1)
    estimates = (limits.heaviest(observed) * observed).sum(axis=1)
    assert (chances * (estimates < truths[:, None])).sum(axis=1).max() > 0.2


def test_no_events_give_the_rule_of_three():
    """So the bound is nearly attained, and one that was a tenth lower would miss too often."""
    bound = mixture_upper([binary(0, 1000)] * 4, fixed(*[0.25] * 4), delta=0.05)
    assert (1 - bound) ** 4000 <= 0.05 < (1 - 0.9 * bound) ** 4000


@pytest.mark.parametrize("seed", range(4))
def test_the_exact_test_rejects_every_mean_past_the_bound(seed):
    """Gaffke's p-value is simulated, at means all over the ranges that add up to the bound."""
    rng, delta, values = np.random.default_rng(seed), 0.2, np.array([0, 0.2, 1])
    counts = rng.multinomial(rng.integers(30, 900, 3), rng.dirichlet([6, 3, 1]))
    samples, sizes = [discrete(values, row) for row in counts], counts.sum(axis=1)
    shares, observed = rng.dirichlet([4] * 3), counts @ values / sizes
    slack = mixture_upper(samples, fixed(*shares), delta=delta) - shares @ observed
    gammas, extra = rng.gamma(counts, size=(20_000, 3, 3)), rng.exponential(size=20_000)

    def largest_p_value(slack):
        means = observed + rng.dirichlet([0.5] * 3, 20) * slack / shares
        return max(
            np.mean(
                (gammas * (values - mean[:, None])).sum(axis=2) @ (shares / sizes)
                >= -extra * np.max(shares / sizes * (1 - mean))
            )
            for mean in means
        )

    assert largest_p_value(slack) <= delta < largest_p_value(slack / 2)


@pytest.mark.parametrize("delta", [1e-6, 0.05, 0.6])
def test_the_gain_from_log_concavity(delta):
    """It holds for gamma laws of either sign, and a negated exponential attains it."""
    eta = -math.log1p(-delta)

    def least_moment(shape, sign):
        point = sign * (stats.gamma.isf if sign > 0 else stats.gamma.ppf)(delta, shape)
        stakes = np.geomspace(1e-5, 1 - 1e-9 if sign > 0 else 1e7, 20_000)
        return np.exp(np.min(-shape * np.log1p(-sign * stakes) - stakes * point))

    moments = [least_moment(shape, sign) for sign in (-1, 1) for shape in (1, 2, 30, 1000)]
    assert min(moments) >= eta * math.exp(1 - eta)
    assert moments[0] == pytest.approx(eta * math.exp(1 - eta), rel=1e-5)


@pytest.mark.parametrize("shape", [1, 3, 40, 5000])
@pytest.mark.parametrize("sign", [-1, 1])
def test_the_factor_from_inversion(shape, sign):
    """The sum is one gamma variable less a multiple of another, so its tail is a beta law's."""
    other = 2 * shape
    point = (stats.beta.isf if sign > 0 else stats.beta.ppf)(0.05, shape, other)
    coefficients, counts = sign * np.array([1 - point, -point]), np.array([shape, other])

    def tail(stake):
        tilted = abs(stake * coefficients) / (1 - stake * coefficients)
        factor = log_tail_factor(counts @ (tilted / tilted.max()) ** 2, tilted.max())
        return math.exp(min(0.0, factor - counts @ np.log1p(-stake * coefficients)))

    least = min(map(tail, np.geomspace(1e-3, 0.999, 400) / coefficients.max()))
    assert 0.05 <= least < (0.051 if shape > 10 else 0.08)


def test_exact_coverage_where_inversion_gives_the_bound(monkeypatch):
    sizes, shares = (12, 12, 12), (1 / 3,) * 3
    limits, delta = share_set(fixed(*shares)), 0.3
    outcomes = np.array(list(itertools.product(*(range(n + 1) for n in sizes))))
    keys = [tuple(sorted(each)) for each in outcomes.tolist()]
    found = {
        key: betting_upper(list(map(binary, key, sizes)), limits, delta=delta) for key in set(keys)
    }
    bounds = np.array([found[key] for key in keys])
    rates = np.array(list(itertools.product(np.linspace(0.05, 0.95, 7), repeat=3)))
    chances = stats.binom.pmf(outcomes, sizes, rates[:, None, :]).prod(axis=2)

    def miss(bounds):
        return (chances * (bounds < (rates @ shares)[:, None])).sum(axis=1).max()

    assert miss(bounds) <= delta < miss((bounds + 2 * outcomes / sizes @ shares) / 3)
    monkeypatch.setattr(betting._Bets, "best_by_inversion", lambda *_: math.inf)
    middle = tuple(n // 2 for n in sizes)
    assert betting_upper(list(map(binary, middle, sizes)), limits, delta=delta) > found[middle]


def test_the_search_finds_the_best_stake_and_price():
    samples = [binary(30, 200), discrete([-1, 0, 1], [40, 300, 60]), binary(2, 90, 3)]
    strata, limits = moments_of(samples), share_set([(0.1, 0.5), (0.3, 0.8), (0.05, 0.2)])
    bets = betting._Bets(strata, betting._ranges(samples, strata, 0.05), limits)
    stakes = np.geomspace(1e-3, 0.999, 300) / bets.heaviest_row
    scanned = min(bets._bound(stake, 3.0)[0] for stake in stakes)
    assert bets.best(lambda _: 3.0, least=1e-9) == pytest.approx(scanned, abs=1e-5)


@pytest.mark.parametrize(("count", "rows"), [(3, 3000), (20, 500), (100, 300)])
def test_the_slack_is_near_the_normal_one(count, rows):
    rng = np.random.default_rng(count)
    for losses, support, most in [
        (rng.random((count, rows)) < np.linspace(0.1, 0.3, count)[:, None], [0, 1], 1.15),
        (rng.beta(1, 5, (count, rows)), None, 1.3),
    ]:
        samples = [summarize(1.0 * row, low=0, high=1, support=support) for row in losses]
        slack = mixture_upper(samples, fixed(*[1 / count] * count), delta=0.05) - losses.mean()
        error = math.sqrt(losses.var(axis=1).mean() / losses.size)
        assert 1 < slack / (special.ndtri(0.95) * error) < most


def test_many_rows_reach_the_stated_limit():
    samples, shares = [binary(10**11, 10**12)] * 5, fixed(*[0.2] * 5)
    slack = mixture_upper(samples, shares, delta=0.05) - 0.1
    assert slack / (special.ndtri(0.95) * math.sqrt(0.09 / 5e12)) == pytest.approx(1.01, abs=0.005)


@pytest.mark.parametrize("cells", [8, 40])
def test_rounded_rows_never_tighten_the_bound(cells):
    rows = np.random.default_rng(cells).beta(2, 6, (4, 500))
    exact, rounded = (
        mixture_upper(
            [summarize(row, low=0, high=1, max_cells=most) for row in rows],
            [(0.2, 0.4)] * 4,
            delta=0.05,
        )
        for most in (500, cells)
    )
    assert exact <= rounded < exact + 0.04 / cells


def test_rows_that_stand_in_for_hidden_ones_give_no_floor():
    seen = binary(50, 100)
    floors = moments_of([seen, with_worst(seen, 50, "upper")]).floors(delta=0.05)
    assert floors[0] > 0.3
    assert floors[1] == 0


COUNTS = st.integers(0, 20) | st.integers(0, 10**6) | st.integers(0, 10**14)
STRATA = st.builds(discrete, st.just([-2, 0.5, 1]), st.tuples(COUNTS, COUNTS, COUNTS))


@settings(max_examples=40)
@given(STRATA, st.floats(1e-9, 0.4))
def test_the_quick_range_holds_gaffkes(sample, delta):
    strata = moments_of([sample])
    floor, cap = (
        strata.origin + strata.unit * end(delta=delta)[0] for end in (strata.floors, strata.caps)
    )
    assert cap >= sample_upper(sample, delta=delta) - 1e-8
    assert not sample.n or floor <= sample_lower(sample, delta=delta) + 1e-8


@settings(max_examples=25)
@given(st.lists(STRATA, min_size=3, max_size=6), st.floats(0, 1), st.floats(0, 1))
def test_a_smaller_set_is_never_looser(samples, first, second):
    even = 1 / len(samples)
    sets = [
        [(even * (1 - d), even + d * (1 - even))] * len(samples) for d in sorted([first, second])
    ]
    narrow, wide = (betting_upper(samples, share_set(shares), delta=0.05) for shares in sets)
    assert narrow <= wide + 1e-12
    assert narrow >= (mixture_estimate(samples, sets[0]) or -2) - 1e-12


@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e90, 0), (1, 1e6)])
def test_the_bound_follows_the_unit(scale, offset):
    samples, shares = [binary(k, 200) for k in (5, 20, 60)], [(0.2, 0.5)] * 3
    moved = [
        replace(s, values=s.values * scale + offset, low=offset, high=scale + offset, support=None)
        for s in samples
    ]
    bound = (mixture_upper(moved, shares, delta=0.05) - offset) / scale
    assert bound == pytest.approx(mixture_upper(samples, shares, delta=0.05), abs=1e-5)


def test_a_few_very_small_strata_keep_the_classical_bound():
    samples, shares = [binary(1, 3), binary(30, 900), binary(9, 100)], [(0.2, 0.5)] * 3
    classical = mixture_upper(samples, shares, delta=0.05, betting=False)
    assert mixture_upper(samples, shares, delta=0.05) == classical
    assert classical < betting_upper(samples, share_set(shares), delta=0.05)
