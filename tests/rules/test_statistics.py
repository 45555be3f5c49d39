"""Metrics that are no mean, under the shifts that leave them as they are."""

from unittest import mock

import numpy as np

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
