"""Claims across groups."""

from unittest import mock

import numpy as np
import pytest

import bridgecontract as bc
from bridgecontract.rules import figures


def test_a_page_bounds_each_group_no_more_often_than_an_evaluation_does():
    rng = np.random.default_rng(0)
    scores = rng.random(3000)
    contract = bc.certify_predictions(
        rng.random(3000) < scores,
        scores,
        groups={"age": rng.integers(3, size=3000)},
        shift=bc.LabelShift(positive_rate=(0.2, 0.6)),
        claims=[bc.Claim("auc", gap_across="age", at_most=0.2)],
    )
    with mock.patch.object(figures, "auc_lower", wraps=figures.auc_lower) as bound:
        result = contract.evaluate()
        once = bound.call_count
        assert "<svg" in result.report("html")
    assert result.passed
    assert 0 < bound.call_count <= 2 * once


@pytest.mark.parametrize("metric", ["auc", "balanced-accuracy", "macro-f1"])
def test_the_rows_forecast_for_a_gap_settle_it(metric):
    rng = np.random.default_rng(0)
    scores = rng.random(1500)
    labels, ages = rng.random(1500) < scores, rng.integers(3, size=1500)

    def certified(times):
        claims = [bc.Claim(metric, gap_across="age", at_most=0.06)]
        counts = np.full(1500, times)
        return bc.certify_predictions(labels, scores, groups=ages, counts=counts, claims=claims)

    times = 1 + certified(1).forecast_rows() / 1500
    assert certified(int(times / 2)).evaluate().claims[0].status == "undecided"
    assert certified(int(times * 1.5)).evaluate().claims[0].status == "met"


def test_a_gap_that_is_claimed_later_assumes_that_no_group_is_missing():
    rows = np.arange(400)
    contract = bc.certify_losses(
        rows % 5 == 0,
        groups={"half": rows % 2, "third": rows % 3},
        claims=[bc.Claim("risk", group="0", attribute="half", at_most=0.4)],
    )
    later = contract.replace(claims=[bc.Claim("risk", gap_across="half", at_most=0.2)])
    assert later.evaluate().claims[0].status == "met"
    assert "all that occur" in str(later.evaluate())
    assert "all that occur" not in str(contract.evaluate())
