"""A change of group mix carries a claim only on the groups that it mixes."""

import numpy as np
import pytest

import bridgecontract as bc

RNG = np.random.default_rng(0)
SCORES = RNG.random(600)
LABELS = 1 * (RNG.random(600) < SCORES)
SEX, AGE = RNG.choice(["f", "m"], 600), RNG.choice(["old", "young"], 600)
BY_AGE = bc.SubgroupMix({"old": (0.9, 1), "young": (0, 0.1)})


def verdicts(groups, claims, mix):
    contract = bc.certify_predictions(LABELS, SCORES, groups=groups, claims=claims)
    return [each.verdict for each in contract.with_shift(mix).evaluate().claims]


@pytest.mark.parametrize("metric", ["recall", "balanced-accuracy"])
def test_the_groups_of_another_attribute_change_with_the_mix(metric):
    claims = [
        bc.Claim(metric, group="old", attribute="age"),
        bc.Claim(metric, gap_across="age"),
        bc.Claim(metric, group="f", attribute="sex"),
        bc.Claim(metric, gap_across="sex"),
        bc.Claim(metric, average_across="sex"),
    ]
    found = verdicts({"sex": SEX, "age": AGE}, claims, BY_AGE)
    assert found == ["certified"] * 2 + ["reference-bounded"] * 3


def test_so_do_those_of_a_single_column():
    claims = [bc.Claim("recall", group="old"), bc.Claim("auc", gap_across="age")]
    assert verdicts(AGE, claims, BY_AGE) == ["certified"] * 2
    one_name_shared = np.where(SEX == "f", "old", "new")
    assert verdicts(one_name_shared, claims, BY_AGE) == ["reference-bounded"] * 2


def test_names_that_fit_two_attributes_carry_neither():
    groups = {"smokes": np.where(SEX == "f", "old", "young"), "age": AGE}
    claims = [bc.Claim("recall", gap_across=name) for name in groups]
    assert verdicts(groups, claims, BY_AGE) == ["reference-bounded"] * 2
