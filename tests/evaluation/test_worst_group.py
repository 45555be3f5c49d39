"""The shortcuts for the worst of many groups give what bounding every group gives."""

from unittest import mock

import numpy as np
import pytest

import bridgecontract as bc
from bridgecontract.evaluation.standing import Circumstances
from bridgecontract.evaluation.what_if import ShiftExplorer
from bridgecontract.rules import largest_mean


def contract_of(weighted, **limit):
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(600), rng.integers(1, 4, 600))
    groups = np.minimum(clusters // 20, 5).astype(str)
    keywords = {"clusters": clusters, "weight_by": "row", "max_cluster_rows": 3} if weighted else {}
    claim = bc.Claim("risk", worst_of=np.unique(groups).tolist(), **limit)
    losses = rng.beta(2, 3, len(groups)).round(2)
    return bc.certify_losses(losses, groups=groups, claims=[claim], shift=bc.KL(1e-3), **keywords)


@pytest.mark.parametrize("limit", [{"at_most": 0.7}, {"at_least": 0.2}])
@pytest.mark.parametrize("weighted", [False, True])
def test_ruling_groups_out_changes_nothing(weighted, limit):
    contract = contract_of(weighted, **limit)
    explorer = ShiftExplorer(contract, contract.claims[0], Circumstances(contract.issued))
    family = next(each for each in explorer.families() if each.name == "KL")
    bound, largest = contract.evaluate().bound, explorer.largest(family)
    with mock.patch.object(largest_mean.LargestMean, "is_within", return_value=False):
        assert contract.evaluate().bound == bound
    assert largest.radius == pytest.approx(explorer.largest_size(family), rel=0.011)
    assert largest.radius > 0
