import math

import numpy as np
import pytest
from scipy.stats import binom

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.mean.sequential import Bets
from bridgecontract.bounds.mean.summary import summarize


def batch(events, n):
    return summarize([0, 1], counts=[n - events, events], low=0, high=1)


@pytest.mark.parametrize("rate", [0.001, 0.1, 0.9])
def test_evidence_is_a_martingale_at_the_bound(rate):
    # With Ville's inequality, this exact identity is the false-alarm guarantee.
    for bets in (Bets(), Bets().after(batch(round(500 * rate) + 3, 500), bound=rate)):

        def expected_after(true_rate, bets=bets):
            after = [bets.after(batch(k, 12), bound=rate).log_evidence for k in range(13)]
            return binom.pmf(np.arange(13), 12, true_rate) @ np.exp(after)

        now = math.exp(bets.log_evidence)
        assert expected_after(rate) == pytest.approx(now, rel=1e-12)
        assert expected_after(rate / 2) < now < expected_after(rate * 1.1)
    assert Bets().log_evidence == 0


def test_weights_keep_the_martingale():
    # Half the clusters have weight 3 and value 1, half weight 1 and value 0: the mean is 0.75.
    outcomes = [
        summarize([value], low=0, high=1, weights=[weight], weight_cap=4)
        for value, weight in ((1, 3), (0, 1))
    ]
    after = [Bets().after(each, bound=0.75).log_evidence for each in outcomes]
    assert np.exp(after).mean() == pytest.approx(1, rel=1e-12)


def test_reading_after_every_batch_keeps_the_false_alarm_rate():
    streams = np.random.default_rng(0).binomial(300, 0.1, (60, 30))

    def alarms(stream):
        bets = Bets()
        return any((bets := bets.after(batch(k, 300), bound=0.1)).refutes(0.1) for k in stream)

    assert np.mean([alarms(stream) for stream in streams]) <= 0.1
    # Control: a fixed-sample test, read as often, must raise too many.
    rows = 300 * np.arange(1, 31)
    assert (binom.sf(streams.cumsum(axis=1) - 1, rows, 0.1) <= 0.1).any(axis=1).mean() > 0.2


@pytest.mark.parametrize("healthy_rows", [0, 10**4, 10**9])
def test_a_late_change_is_noticed_soon(healthy_rows):
    bets = Bets().after(batch(healthy_rows // 20, healthy_rows), bound=0.1)
    assert not bets.refutes(0.05)
    for _ in range(3):
        bets = bets.after(batch(150, 1000), bound=0.1)
    assert bets.refutes(0.05)


def test_a_bound_at_the_bottom_of_the_range_falls_to_one_bad_row():
    assert not Bets().after(batch(0, 1000), bound=0).refutes(0.05)
    assert Bets().after(batch(1, 1000), bound=0).refutes(0.05)


def test_rounded_values_are_refused():
    rounded = summarize(np.random.default_rng(0).random(100), low=0, high=1, max_cells=10)
    with pytest.raises(InputError, match="rounded"):
        Bets().after(rounded, bound=0.5)
