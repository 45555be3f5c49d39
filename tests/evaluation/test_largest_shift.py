import math

import numpy as np
import pytest

import bridgecontract as bc
from bridgecontract.evaluation.what_if import _last_size


@pytest.mark.parametrize(
    ("excess", "greatest", "expected", "most_tries"),
    [
        (lambda size: min(size, 0.8) - 0.04567, 1, 0.0456, 10),
        (lambda size: min(math.sqrt(size), 0.9) - 0.3141, 1e6, 0.0986, 16),
        (lambda size: size - 0.25, 1, 0.25, 12),
        (lambda size: math.inf if size > 99.95 else -1, 1e6, 99.9, 40),
        (lambda size: max(0, size - 0.002), 1, 0.002, 40),
        (lambda size: size - 0.9999, 1, 0.999, 12),
    ],
    ids=["linear", "a root that levels off", "a tie", "a jump", "flat at the limit", "at the end"],
)
def test_the_search_finds_the_last_size_in_few_tries(excess, greatest, expected, most_tries):
    tried = set()
    assert _last_size(lambda size: tried.add(size) or excess(size), greatest) == expected
    assert len(tried) <= most_tries


def test_new_evidence_tolerates_more_change_of_mix_than_evidence_pooled_classically():
    losses = np.random.default_rng(0).beta(2, 8, 3000)
    claims, groups = [bc.Claim("risk", at_most=0.215)], np.arange(3000) % 10
    contract = bc.certify_losses(losses, groups=groups, claims=claims, shift=bc.NoShift())
    older = bc.Contract.from_json(contract.to_json().replace('"betting"', "null"))
    mix = contract.largest_shift()["subgroup mix"]
    assert contract.with_shift(mix).evaluate().passed
    assert not older.with_shift(mix).evaluate().passed
