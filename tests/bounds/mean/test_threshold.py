import numpy as np
import pytest
from scipy.stats import binom, multinomial

from bridgecontract.bounds.mean import threshold
from bridgecontract.bounds.mean.threshold import MonotoneLimit, PrecisionLimit, cheapest_threshold

FLAGGED, MISSED = ((0, 1), (0, 1)), ((0, 0), (1, 0))
SCORES = {
    "smooth": lambda rng, n: rng.random(n),
    "tied": lambda rng, n: rng.integers(0, 12, n) / 10,
    "crowded": lambda rng, n: rng.random(n) ** 40,
    "single precision": lambda rng, n: (1 + rng.integers(0, 50, n) * 2.0**-23).astype(np.float32),
    "constant": lambda rng, n: np.zeros(n),
}


def total(table, positive, flags, counts):
    return counts @ np.array(table)[positive.astype(int), flags.astype(int)]


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("bins", [4, 64, 2**13])
def test_binned_search_equals_trying_every_threshold(kind, bins, monkeypatch):
    monkeypatch.setattr(threshold, "_BINS", bins)
    for seed in range(12):
        rng = np.random.default_rng(seed)
        scores, counts = SCORES[kind](rng, 200), rng.integers(0, 4, 200)
        positive = rng.random(200) < 0.1 + 0.7 * (scores > np.median(scores))
        costs = rng.integers(-1, 6, (2, 2)).tolist()
        limits = [
            MonotoneLimit(FLAGGED, rng.integers(300)),
            MonotoneLimit(MISSED, rng.integers(150)),
        ]
        limits = limits[: seed % 3]
        rules = [scores >= t for t in [*np.unique(scores), np.inf]]
        allowed = [
            flags
            for flags in rules
            if all(total(each.event, positive, flags, counts) <= each.allowed for each in limits)
        ]
        choice = cheapest_threshold(scores, positive, counts, costs=costs, limits=limits)
        if not allowed:
            assert choice is None
            continue
        best = min(allowed, key=lambda flags: total(costs, positive, flags, counts))
        assert np.array_equal((scores >= choice.threshold)[counts > 0], best[counts > 0])
        assert choice.outcomes[1, 1] == counts @ (best & positive)
        assert choice.least_cost == min(total(costs, positive, flags, counts) for flags in rules)


@pytest.mark.parametrize("n", [59, 300, 4000])
def test_the_allowed_count_is_the_largest_that_keeps_delta(n):
    allowed = MonotoneLimit.of(FLAGGED, n=n, limit=0.05, delta=0.05).allowed
    assert binom.cdf(allowed, n, 0.05) <= 0.05 < binom.cdf(allowed + 1, n, 0.05)


def test_capacity_holds_by_enumeration_with_tied_scores():
    n, capacity, levels = 25, 0.3, np.array([2.0, 1.0, 0.0])
    outcomes = np.array([(i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)])
    laws = [(0.301, 0.2, 0.499), (0.1, 0.201, 0.699), (0.001, 0.3, 0.699)]

    def worst_miss(limit):
        chosen = [
            cheapest_threshold(levels, np.ones(3, bool), counts, costs=MISSED, limits=[limit])
            for counts in outcomes
        ]
        flags = levels >= np.array([choice.threshold for choice in chosen])[:, None]
        return max(multinomial.pmf(outcomes, n, law)[flags @ law > capacity].sum() for law in laws)

    limit = MonotoneLimit.of(FLAGGED, n=n, limit=capacity, delta=0.05)
    assert worst_miss(limit) <= 0.05
    # Control: one more flagged row must miss too often.
    assert worst_miss(MonotoneLimit(FLAGGED, limit.allowed + 1)) > 0.05


def test_precision_pays_for_looking_at_many_ranks():
    # Every threshold has precision 0.5, so any that passes a limit of 0.501 is a miss.
    rng = np.random.default_rng(0)
    samples = [(rng.random(300), rng.random(300) < 0.5) for _ in range(200)]

    def miss_rate(delta):
        limits = [PrecisionLimit(0.501, delta)]
        choices = [cheapest_threshold(*s, None, costs=MISSED, limits=limits) for s in samples]
        return np.mean([choice is not None for choice in choices])

    assert miss_rate(0.02) <= 0.02
    # Control: about 0.02 at each rank must miss too often.
    assert miss_rate(0.9) > 0.04


def test_precision_search_does_not_depend_on_the_bins(monkeypatch):
    rng = np.random.default_rng(0)
    scores = rng.random(3000).round(3)
    positive, limits = rng.random(3000) < scores, [PrecisionLimit(0.8, 0.05)]
    found = set()
    for bins in (2, 50, 2**13):
        monkeypatch.setattr(threshold, "_BINS", bins)
        found.add(cheapest_threshold(scores, positive, None, costs=MISSED, limits=limits).threshold)
    assert len(found) == 1
    assert 0.6 < found.pop() < 0.75
