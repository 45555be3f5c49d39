import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bridgecontract as bc
from bridgecontract.bounds.shift.many_classes import Cuts, shifted_mean_upper
from bridgecontract.bounds.shift.measured_shares import class_shares
from bridgecontract.bounds.strata.mixture import mixture_upper
from bridgecontract.bounds.strata.shares import share_set
from tests.bounds.shift_oracles import binary

LAWS = np.array([[0.9, 0.07, 0.03], [0.2, 0.6, 0.2], [0.02, 0.08, 0.9]])
WEAK = np.array([[0.9, 0.05, 0.05], [0.48, 0.16, 0.36], [0.15, 0.09, 0.76]])
SHARES, ANY = np.array([0.2, 0.3, 0.5]), [(0.0, 1.0)] * 3


def outcomes(n):
    return np.array([(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("by_class", "live"), [(LAWS, 400), (WEAK, 10**6)], ids=["good", "weak"])
def test_a_cut_covers_the_exact_cumulant(seed, by_class, live):
    """The normal law is integrated by quadrature, and each cumulant is that of the true law."""
    rng, sizes = np.random.default_rng(seed), np.array([60, 200, 900, live])
    laws = np.vstack([by_class, SHARES @ by_class])
    counts = rng.multinomial(sizes, laws)
    cuts = Cuts(counts[:3], counts[3], delta=0.05, delta_for_laws=0.01)
    bets, blur = 30 * rng.normal(size=3), 200 * rng.random()
    bets -= bets.mean()
    cut = cuts._cut(bets, blur, share_set([(share - 0.05, share + 0.02) for share in SHARES]))

    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    plane = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])
    noise = np.sqrt(blur) * np.array(list(itertools.product(nodes, nodes))) @ plane
    weights = np.outer(weights, weights).ravel() / weights.sum() ** 2
    values, signed = bets + noise, np.append(SHARES, -1)
    cumulants = sum(
        n * np.log(np.exp(share / n * (values - (values @ law)[:, None])) @ law)
        for n, share, law in zip(sizes, signed, laws, strict=True)
    )
    densities = stats.norm.logpdf(noise @ plane.T, scale=blur**0.5)
    densities -= stats.norm.logpdf(values @ plane.T, scale=cuts._precision**-0.5)
    exact = weights @ (cumulants + densities.sum(axis=1)) - np.log(0.05)
    allowed = cut.limit - cut.normal @ SHARES + signed @ (counts / sizes[:, None]) @ bets
    assert exact <= allowed < 2 * exact


def test_exact_coverage():
    """No class is ever confused, so only deployment's rows vary, and all their counts are taken."""
    held_out, losses, live = 10**6 * np.eye(3, dtype=int), np.outer([0, 0.3, 1], np.ones(3)), 14
    counts = outcomes(live)
    bounds = np.array([shifted_mean_upper(held_out, c, losses, ANY, delta=0.5) for c in counts])
    shares = outcomes(20) / 20
    chances = np.array([stats.multinomial.pmf(counts, live, each) for each in shares])
    truths = (shares @ losses[:, 0])[:, None]
    assert (chances * (bounds < truths)).sum(axis=1).max() <= 0.5 * 11 / 40
    assert (chances * (counts / live @ losses[:, 0] < truths)).sum(axis=1).max() > 0.5


def test_every_cut_holds_at_once():
    """Each is aimed straight at the true shares, which no honest use could do."""
    rng, misses, halved = np.random.default_rng(0), 0, 0
    for _ in range(300):
        held_out, deployed = rng.multinomial(500, LAWS), rng.multinomial(1000, SHARES @ LAWS)
        likely = np.linalg.solve(held_out.T / 500, deployed / 1000)
        cuts = Cuts(held_out, deployed, delta=0.2, delta_for_laws=0.01)
        cut = cuts.facing(SHARES - likely, share_set([(s - 0.2, s + 0.2) for s in SHARES]))
        reach, room = cut.normal @ (SHARES - likely), cut.limit - cut.normal @ likely
        misses, halved = misses + (reach > room), halved + (reach > room / 3)
    assert misses <= 0.21 * 300 < halved


@pytest.mark.parametrize("classes", [10, 50])
def test_it_beats_the_worst_shares_in_their_ranges(classes):
    right = np.linspace(0.85, 0.97, classes)
    laws = np.where(np.eye(classes), right, (1 - right) / (classes - 1)).T
    rng = np.random.default_rng(0)
    held_out, deployed = rng.multinomial(500, laws), rng.multinomial(20_000, laws.mean(axis=0))
    ranges = class_shares(held_out, deployed, delta=0.005).T.tolist()
    assert max(high for _, high in ranges) < 2 / classes
    boxed = mixture_upper([binary(500 - k, 500) for k in held_out.diagonal()], ranges, delta=0.045)
    cut = shifted_mean_upper(held_out, deployed, 1 - np.eye(classes), ranges, delta=0.045)
    assert 1 - right.mean() < cut < boxed


def test_classes_that_are_often_confused_do_not_each_pay_for_their_worst_law():
    """If each did, the bound would be 0.52."""
    shares, sizes = np.array([0.44, 0.17, 0.39]), np.array([[2750], [1050], [1200]])
    held_out, deployed = (np.rint(x).astype(int) for x in (sizes * WEAK, 20_000 * shares @ WEAK))
    bound = shifted_mean_upper(held_out, deployed, 1 - np.eye(3), ANY, delta=0.045)
    assert 1 - shares @ WEAK.diagonal() < bound < 0.48


@settings(max_examples=30, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([40, 10**4, 10**12]), st.sampled_from([1, 10**9]))
def test_typical_rows_give_at_least_the_truth(seed, rows, live):
    rng = np.random.default_rng(seed)
    laws, shares = rng.dirichlet([0.3] * 4, 4), rng.dirichlet([0.5] * 4)
    losses = rng.normal(size=(4, 4)) * 10.0 ** rng.integers(-6, 6)
    held_out, deployed = rng.multinomial(rows, laws), rng.multinomial(live, shares @ laws)
    bound = shifted_mean_upper(held_out, deployed, losses, [(0, 1)] * 4, delta=1e-6)
    assert shares @ (laws * losses).sum(axis=1) <= bound <= losses.max()


def test_a_contract_uses_it_on_both_sides():
    counts, deployed = np.rint(2000 * LAWS).astype(int), np.rint(9000 * SHARES @ LAWS).astype(int)
    labels, chosen = np.divmod(np.repeat(np.arange(9), counts.ravel()), 3)

    def bound(claim, **options):
        shift = {"shift": bc.LabelShift(), "deployment_scores": np.repeat(np.arange(3), deployed)}
        contract = bc.certify_predictions(labels, chosen, claims=[claim], **shift, **options)
        return contract.evaluate().bound

    risk, truth = bound(bc.Claim("risk")), 1 - SHARES @ LAWS.diagonal()
    assert truth < risk < truth + 0.03
    assert bound(bc.Claim("accuracy")) == pytest.approx(1 - risk, abs=1e-4)
    assert truth - 0.03 < bound(bc.Claim("risk", at_least=0.01)) < truth
    assert risk < bound(bc.Claim("risk"), method="kl")
