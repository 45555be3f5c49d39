"""What a contract hides, what that costs, and that no bound is better for it."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

import bridgecontract as bc
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.sample import Padding, Sample
from bridgecontract.bounds.mean.summary import sample_mean, summarize
from bridgecontract.bounds.shift.balls import RatioBall
from bridgecontract.bounds.shift.confidence import ball_upper
from bridgecontract.heldout.stored import privacy
from bridgecontract.records.evidence.held_out import HeldOutMean, Stratum
from bridgecontract.rules.strata import remainders_of

LOSSES = {
    "uniform": lambda rng, n: rng.uniform(size=n),
    "brier": lambda rng, n: rng.beta(0.3, 2, n),
    "narrow": lambda rng, n: rng.normal(0.5, 0.01, n),
    "mostly zero": lambda rng, n: rng.uniform(size=n) * (np.arange(n) % 10 == 0),
}
SHIFTS = [
    bc.NoShift(),
    bc.TotalVariation(0.002),
    bc.LikelihoodRatio(1.1, least_ratio=0.9),
    bc.KL(0.001),
    bc.LabelShift(positive_rate=(0.3, 0.6)),
    bc.SubgroupMix({"a": (0.3, 0.7), "b": (0.3, 0.7), "x": (0, 0.01), "y": (0, 0.01)}),
]


def read_back(stratum, like):
    return Sample(
        np.array(stratum.values),
        np.array(stratum.counts),
        like.low,
        like.high,
        remainders=remainders_of(stratum),
        weights=stratum.weights and np.array(stratum.weights),
        weight_cap=like.weight_cap,
        padding=stratum.padding and Padding(**dict(stratum.padding)),
    )


def strata_in(contract):
    return contract.measurements[0].evidence.strata


@contextmanager
def every_group_shown():
    with mock.patch.object(privacy, "CROWD", 0):
        yield


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n", [6, 30, 200])
@pytest.mark.parametrize("kind", LOSSES)
def test_rounding_hides_each_row_for_under_three_percent_of_the_slack(kind, n, weighted):
    rng = np.random.default_rng(n)
    values, weights = LOSSES[kind](rng, n), rng.uniform(0.5, 4, n) if weighted else None
    exact = summarize(values, low=0, high=1, weights=weights, weight_cap=5, max_cells=10**6)
    stratum = privacy.stratum_of(exact)
    stored, mean = read_back(stratum, exact), sample_mean(exact)
    for bound in (sample_upper, sample_lower):
        before, after = (bound(each, delta=0.05) - mean for each in (exact, stored))
        assert 1 - 1e-9 <= after / before <= 1.03
    text = stratum.model_dump_json()
    own = [*values[values > 1e-3], *(weights if weighted else ())]
    assert not [figure for figure in own if f"{figure:.10f}"[:8] in text]


@pytest.mark.parametrize("kind", LOSSES)
def test_rounding_is_cheap_under_a_ball_too(kind):
    exact = summarize(LOSSES[kind](np.random.default_rng(0), 1500), low=0, high=1)
    stored, ball = read_back(privacy.stratum_of(exact), exact), RatioBall(2)
    top_half = np.sort(np.repeat(exact.values, exact.counts))[750:].mean()
    before, after = (ball_upper(each, ball, delta=0.05) - top_half for each in (exact, stored))
    assert after <= 1.03 * before


@pytest.mark.parametrize("rare", [1, 2, 4])
def test_the_sums_of_the_remainders_do_not_give_a_few_rows_back(rare):
    def stored(nudge):
        values = [0.0] * 50 + [0.3713 + nudge] * rare
        return privacy.stratum_of(summarize(values, low=0, high=1))

    assert stored(0) == stored(1e-6) != stored(0.1)


def test_a_cell_of_many_rows_does_not_stand_at_one_of_them():
    losses = np.random.default_rng(0).uniform(0.5, 0.6, 300_000)
    [stratum] = strata_in(bc.certify_losses(losses))
    assert not np.isin(stratum.values, losses).any()


def test_the_observed_mean_gives_back_nothing_that_the_strata_hide():
    def observed(losses, **keywords):
        return bc.certify_losses(losses, **keywords).measurements[0].evidence.observed

    assert observed([0.0] * 50 + [0.37131]) == observed([0.0] * 50 + [0.37139])
    clusters = {"clusters": range(51), "weight_by": "row", "max_cluster_rows": 2}
    assert observed([0.0] * 50 + [1.0], groups=["a"] * 50 + ["x"], **clusters) is None


def test_the_mean_of_many_rows_stays_exact():
    values = np.random.default_rng(0).uniform(size=300)
    result = bc.certify_losses(values).evaluate().claims[0]
    assert result.estimate == pytest.approx(values.mean(), abs=1e-12)


def rows_with_small_groups(sizes, seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(["a", "b", "x", "y"], [90, 60, *sizes])
    labels = rng.integers(0, 2, len(groups))
    scores = np.clip(0.3 + 0.4 * labels + rng.normal(0, 0.2, len(groups)), 0.01, 0.99)
    return labels, scores, groups


@pytest.mark.parametrize("sizes", [(1, 0), (2, 2), (4, 3)])
def test_a_small_group_keeps_its_name_and_size_only(sizes):
    labels, scores, groups = rows_with_small_groups(sizes, 0)

    def contract(rows):
        return bc.certify_predictions(labels[rows], scores[rows], threshold=0.5, groups=groups)

    rows = np.arange(len(groups))
    first = contract(rows)
    [small] = [each for each in strata_in(first) if each.group == "x"]
    assert (small.withheld, small.label, small.values) == (sizes[0], None, ())
    assert first.measurements[0].evidence.row_count == len(groups)
    # Trading its row for any of those that hide it changes nothing that is stored.
    for other in range(154, 157) if sum(sizes) >= 5 else range(8):
        traded = rows.copy()
        traded[[150, other]] = other, 150
        assert strata_in(contract(traded)) == strata_in(first)
    plain = bc.certify_predictions(labels, scores, threshold=0.5, confidence=1 - 0.05 / 3)
    ours, theirs = first.evaluate().claims[0], plain.evaluate().claims[0]
    assert (ours.bound, ours.estimate) == pytest.approx((theirs.bound, theirs.estimate), rel=1e-9)


def assert_no_better(certify, certify_shown=None):
    with every_group_shown():
        shown = (certify_shown or certify)().evaluate().claims
    hidden = certify().evaluate().claims
    for ours, theirs in zip(hidden, shown, strict=True):
        sign = 1 if ours.claim.side == "upper" else -1
        assert sign * (ours.bound - theirs.bound) >= -1e-9, ours.claim
    return hidden, shown


@pytest.mark.parametrize("shift", SHIFTS, ids=lambda shift: shift.rule)
@pytest.mark.parametrize("sizes", [(2, 1), (4, 3)])
def test_hiding_a_group_never_improves_a_bound(sizes, shift):
    claims = [
        bc.Claim(metric, group=group, **limit)
        for metric in ("risk", "precision")
        for group in (None, "a", "x")
        for limit in ({"at_most": 0.9}, {"at_least": 0.1})
    ]
    labels, scores, groups = rows_with_small_groups(sizes, 0)

    def certify(rows=None):
        keywords = {"threshold": 0.5, "groups": groups[:rows], "claims": claims, "shift": shift}
        return bc.certify_predictions(labels[:rows], scores[:rows], **keywords)

    # In a mix of groups, a small one counts as a group with no rows.
    assert_no_better(certify, lambda: certify(150 if isinstance(shift, bc.SubgroupMix) else None))


@pytest.mark.parametrize("stranger", [0.0, 1.0])
@pytest.mark.parametrize("weighted", [False, True])
def test_strangers_at_either_end_do_not_help(stranger, weighted):
    losses = np.append(np.random.default_rng(0).uniform(0.3, 0.7, 400), [stranger] * 4)
    keywords = {"groups": ["a"] * 400 + ["x"] * 4}
    if weighted:
        keywords |= {"clusters": np.arange(404) // 2, "weight_by": "row", "max_cluster_rows": 3}
    claims = [
        bc.Claim("risk", group=group, **limit)
        for group in (None, "a")
        for limit in ({"at_most": 0.9}, {"at_least": 0.1})
    ]
    hidden, shown = assert_no_better(lambda: bc.certify_losses(losses, claims=claims, **keywords))
    assert [each.bound for each in hidden] == pytest.approx([e.bound for e in shown], abs=0.02)


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ([Stratum(values=[0.0], counts=[9])], "hold 9 rows, but 3 are withheld"),
        ([Stratum(group="x", label="1", values=[0.0], counts=[9])], "has no other stratum"),
    ],
)
def test_withheld_rows_must_add_up(others, message):
    with pytest.raises(bc.BridgeError, match=message):
        HeldOutMean(strata=[Stratum(group="x", values=(), counts=(), withheld=3), *others])


@pytest.mark.parametrize("lightest", [1 / 49 * 49, 1e-300])
def test_one_very_light_weight_is_stored(lightest):
    rng = np.random.default_rng(0)
    losses, weights = rng.random(500), np.append(rng.uniform(100, 300, 499), lightest)
    contract = bc.certify_losses(losses, sample_weight=weights, max_weight=300)
    assert 0.01 < contract.evaluate().bound - np.average(losses, weights=weights) < 0.04


def test_the_fixed_number_of_rows_is_an_assumption():
    clauses = bc.certify_losses(np.zeros(50)).evaluate().assumptions
    assert [each.status for each in clauses if "number of rows was fixed" in each.text] == [
        "declared"
    ]
