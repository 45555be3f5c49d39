import numpy as np
import pytest
from scipy.stats import multinomial
from sklearn.metrics import mean_absolute_percentage_error, root_mean_squared_error

import bridgecontract as bc
from bridgecontract.bounds.mean.roots import root_difference_lower, root_difference_upper
from bridgecontract.bounds.mean.summary import summarize

RNG = np.random.default_rng(0)
LABELS = RNG.uniform(20, 80, 2000)
NEW, OLD = (LABELS + RNG.normal(0, spread, 2000).clip(-20, 20) for spread in (4, 6))
GROUPS = RNG.choice(["a", "b"], 2000)
RANGE = bc.AbsoluteError(low=0, high=100)
MINUS = {"comparator": "incumbent"}


def claims_of(*claims, target=RANGE, **options):
    options = {"comparator": OLD, "groups": GROUPS, "target": target, "claims": claims} | options
    return bc.certify_predictions(LABELS, NEW, **options).evaluate().claims


def rmse(predictions, rows=slice(None)):
    return root_mean_squared_error(LABELS[rows], predictions[rows])


def test_rmse_is_scikit_learns_alone_compared_and_by_group():
    a, b = GROUPS == "a", GROUPS == "b"
    results = claims_of(
        bc.Claim("rmse"),
        bc.Claim("rmse", **MINUS),
        bc.Claim("rmse", group="a"),
        bc.Claim("rmse", group="a", **MINUS),
        bc.Claim("rmse", gap_across="groups"),
    )
    expected = [rmse(NEW), rmse(NEW) - rmse(OLD), rmse(NEW, a), rmse(NEW, a) - rmse(OLD, a)]
    expected.append(abs(rmse(NEW, a) - rmse(NEW, b)))
    assert [each.estimate for each in results] == pytest.approx(expected, abs=2e-3)
    assert all(each.bound > each.estimate for each in results)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
@pytest.mark.parametrize("side", ["at_most", "at_least"])
def test_the_bound_on_rmse_is_the_root_of_that_on_the_squared_error(scale, side):
    def bound(metric):
        target, claim = bc.SquaredError(low=0, high=100 * scale), bc.Claim(metric, **{side: scale})
        contract = bc.certify_predictions(
            LABELS * scale, NEW * scale, target=target, claims=[claim]
        )
        return contract.evaluate().bound

    assert bound("rmse") == pytest.approx(bound("risk") ** 0.5, rel=2e-3)


def test_a_capped_error_needs_no_range_and_shows_the_share_at_its_cap():
    labels = np.append(LABELS[1:], 1e12)
    errors = abs(labels - (predictions := np.append(NEW[1:], 0)))
    claims = [bc.Claim("risk"), bc.Claim("capped-rmse")]
    result = bc.certify_predictions(labels, predictions, target=bc.CappedError(8), claims=claims)
    result = result.evaluate()
    capped = np.minimum(errors, 8)
    assert [each.estimate for each in result.claims] == pytest.approx(
        [capped.mean(), (capped**2).mean() ** 0.5, (errors >= 8).mean()], rel=1e-4
    )
    assert "share of rows whose absolute error reaches 8" in str(result)


def test_relative_error_is_scikit_learns_below_its_cap():
    error, at_cap = claims_of(bc.Claim("risk", target=bc.RelativeError(1)))
    assert error.estimate == pytest.approx(mean_absolute_percentage_error(LABELS, NEW), rel=1e-4)
    assert (at_cap.claim.metric, at_cap.estimate) == ("at-cap", 0)
    losses = bc.RelativeError(2).losses(np.array([0.0, 0.0, -4.0]), np.array([0.0, 1.0, -5.0]))
    assert losses.tolist() == [0, 2, 0.25]


@pytest.mark.parametrize(
    ("claim", "target", "message"),
    [
        (bc.Claim("rmse"), bc.CappedError(8), "needs a range for the label"),
        (bc.Claim("risk", target=RANGE), bc.CappedError(8), "declare the range"),
        (bc.Claim("at-cap"), RANGE, "CappedError"),
        (bc.Claim("rmse", comparator="incumbent", at_most=100), RANGE, "never above 100"),
    ],
)
def test_a_claim_without_its_range_or_cap_is_refused(claim, target, message):
    with pytest.raises(bc.InputError, match=message):
        claims_of(claim, target=target)


def test_only_the_difference_stops_at_a_shift_or_at_clusters():
    claims = bc.Claim("rmse"), bc.Claim("rmse", **MINUS)
    alone, compared = claims_of(*claims, shift=bc.TotalVariation(0.01))
    assert (alone.verdict, compared.verdict) == ("certified", "reference-bounded")
    assert alone.bound > (0.01 * 100**2) ** 0.5
    alone, compared = claims_of(*claims, clusters=np.arange(2000) // 2, groups=None)
    assert (alone.bound > alone.estimate, compared.bound) == (True, None)


@pytest.mark.parametrize("masses", [(0.3, 0.1, 0.6), (0.1, 0.3, 0.6), (0.02, 0.0, 0.98)])
def test_the_root_difference_covers_every_sample(masses):
    """The model alone is off by 1, the comparator alone is, or neither is."""
    truth, missed, shrunk, n = masses[0] ** 0.5 - masses[1] ** 0.5, np.zeros(2), 0, 12
    for counts in ((i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)):
        gaps = summarize(np.repeat([1.0, -1, 0], counts), low=-1, high=1)
        base = summarize(np.repeat([0.0, 1, 0], counts), low=0, high=1)
        upper = root_difference_upper(gaps, base, delta=0.1)
        lower = root_difference_lower(gaps, base, delta=0.1)
        seen, chance = (
            (counts[0] / n) ** 0.5 - (counts[1] / n) ** 0.5,
            multinomial.pmf(counts, n, masses),
        )
        missed += chance * np.array([upper < truth, lower > truth])
        shrunk += chance * (seen + (upper - seen) / 8 < truth)
    assert missed.max() <= 0.1 < shrunk
