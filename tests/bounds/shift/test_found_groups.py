import numpy as np
import pytest
from scipy.stats import binom

import bridgecontract as bc
from bridgecontract.bounds.mean.binomial import rate_lower
from bridgecontract.bounds.shift.found_groups import delta_for_found_group, least_share


@pytest.mark.parametrize("n", [30, 400])
def test_no_share_among_any_number_of_groups_is_overstated(n):
    """Of equal groups, the expected number that are overstated is at most delta."""

    def overstated(bound):
        least = np.array([bound(rows, n=n, delta=0.05) for rows in range(n + 1)])
        shares = np.geomspace(1e-8, 0.5, 200)
        return max(binom.pmf(np.arange(n + 1), n, p)[least > p].sum() / p for p in shares)

    assert 0.02 < overstated(least_share) <= 0.05
    assert overstated(rate_lower) > 1


def test_a_common_group_pays_little_and_a_single_row_proves_nothing():
    assert delta_for_found_group(100, n=10**6, delta=0.05) == pytest.approx(0.0485)
    assert 0 < delta_for_found_group(10, n=10**6, delta=0.05) < 0.05 * 1e-7
    assert delta_for_found_group(1, n=10**6, delta=0.05) == 0


@pytest.mark.parametrize("shift", [bc.TotalVariation(1e-4), bc.ChiSquare(1e-4)])
def test_only_groups_read_from_the_rows_are_paid_for(shift):
    groups = np.repeat(["a", "b"], [1000, 8])

    def worst(**keywords):
        contract = bc.certify_losses(np.zeros(1008), groups=groups, **keywords)
        return next(each.bound for each in contract.evaluate().claims if each.claim.worst_of)

    declared = {"group_names": ["a", "b"]}
    assert worst(shift=shift) > worst(shift=shift, **declared) + 0.2
    assert worst(shift=bc.NoShift()) == worst(shift=bc.NoShift(), **declared)
