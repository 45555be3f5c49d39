import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, multinomial

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.erm.finite_class import (
    LossTable,
    Member,
    StepFunction,
    least_penalty,
    measured_psi,
    penalized_excess,
    regret_lower,
    regret_upper,
)
from bridgecontract.bounds.mean.confidence import mean_upper


def errors(losses):
    return LossTable(losses, low=0, high=1, support=(0, 1))


def upper(table, member, **options):
    differences = table.differences(member, max_cells=200)
    return regret_upper(differences, candidates=table.candidates, **options)


def test_selection_is_paid_for_exactly():
    # Each candidate errs on one kind of row. The best one's kind is rare.
    kinds = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0]], dtype=float)
    chances, n, delta = np.array([0.33, 0.33, 0.33, 0.01]), 14, 0.3
    regret = chances @ kinds - (chances @ kinds).min()
    missed = {True: 0.0, False: 0.0}
    for counts in itertools.combinations_with_replacement(range(n + 1), 3):
        if sum(counts) > n:
            continue
        orders = len(set(itertools.permutations(counts)))
        counts = (*counts, n - sum(counts))
        table = errors(kinds.repeat(counts, axis=0))
        for selected in missed:
            # The luckiest rival is the one with the fewest errors.
            if upper(table, 1, delta=delta, selected=selected) < regret[1]:
                missed[selected] += orders * multinomial.pmf(counts, n, chances)
    assert missed[True] <= delta
    # Control: the bound for a candidate named in advance does not survive selection.
    assert missed[False] > delta


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_dropping_dominated_rivals_leaves_the_bound_alone(seed, candidates):
    losses = np.random.default_rng(seed).choice(
        [0.0, 1.0, 10.0], (40, candidates), p=[0.7, 0.2, 0.1]
    )
    table = LossTable(losses, low=0, high=10, support=(0, 1, 10))
    level = 1 - 0.05 / (candidates - 1)
    each = [
        mean_upper(losses[:, 0] - rival, low=-10, high=10, confidence=level)
        for rival in losses.T[1:]
    ]
    assert upper(table, 0, delta=0.05) == pytest.approx(max(0, *each), rel=1e-6, abs=1e-9)


def test_continuous_losses_are_bracketed():
    rng = np.random.default_rng(0)
    losses = rng.uniform(0, 0.5, size=(5000, 1)) + rng.uniform(0, [0.1, 0.2, 0.4], size=(5000, 3))
    differences = LossTable(losses, low=0, high=1).differences(2, max_cells=200)
    assert 0.14 < regret_lower(differences, candidates=3, delta=0.05) < 0.15
    assert 0.15 < regret_upper(differences, candidates=3, delta=0.05) < 0.16


def test_a_clear_winner_has_no_regret():
    losses = np.random.default_rng(0).random((2000, 3)) < [0.05, 0.3, 0.4]
    assert upper(errors(losses), 0, delta=0.05) == 0


def psi_of(target, surrogate, delta):
    target, surrogate = errors(target), LossTable(surrogate, low=0, high=1)
    best = int(surrogate.means.argmin())
    members = [
        Member(
            target.differences(each, max_cells=50),
            [] if each == best else [surrogate.difference(each, best, max_cells=50)],
        )
        for each in range(target.candidates)
    ]
    return measured_psi(members, delta=delta)


def test_psi_covers_every_member_where_the_surrogate_misleads():
    rng = np.random.default_rng(0)
    risks, surrogate_risks = np.array([0.4, 0.2, 0.7]), np.array([0.2, 0.25, 0.7])
    truth = list(zip(surrogate_risks - 0.2, risks - 0.2, strict=True))
    missed = plug_in_missed = 0
    for _ in range(60):
        target, surrogate = rng.random((300, 3)) < risks, rng.random((300, 3)) < surrogate_risks
        psi = psi_of(target, surrogate, 0.05)
        missed += any(psi(excess) < regret for excess, regret in truth)
        plug_in_missed += np.ptp(target.mean(axis=0)) < 0.5
    assert missed <= 8  # At a miss rate of 0.05, more has a chance of 0.003.
    assert plug_in_missed > 15
    assert 0.2 <= psi(0) < 0.45 < psi(0.5)


def test_a_step_function_is_never_interpolated():
    psi = StepFunction((0.0, 0.5), (0.1, 0.4))
    assert [psi(x) for x in (0, 0.49, 0.5, np.inf)] == [0.1, 0.1, 0.4, 0.4]
    with pytest.raises(InputError):
        psi(np.nan)


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        (np.zeros((5, 1)), "candidates"),
        (np.zeros((0, 3)), "need a row"),
        (np.zeros((1, 1001)), "1000 candidates"),
        ([[0, 1], [0, 2]], "row 1"),
        ([[0, 0.5]], "row 0"),
        ([[0, np.nan]], "finite"),
    ],
)
def test_bad_tables_are_refused(losses, message):
    with pytest.raises(InputError, match=message):
        errors(losses)


def test_a_loss_with_many_known_values_is_never_rounded():
    losses = np.random.default_rng(0).integers(50, size=(500, 3))
    table = LossTable(losses, low=0, high=49, support=range(50))
    assert [each.remainders for each in table.differences(0, max_cells=16)] == [None, None]


def test_penalized_selection_covers_exactly():
    # Twenty independent coins of risk 0.5 compete with a constant loss of 0.3.
    n, coins, delta = 40, 20, 0.2
    penalty = 1.001 * least_penalty(n=n, prior=1 / (coins + 1), loss_width=1, delta=delta)
    least = np.arange(int(0.3 * n))
    chances = binom.sf(least - 1, n, 0.5) ** coins - binom.sf(least, n, 0.5) ** coins
    bounds = np.array(
        [
            penalized_excess(
                [0.3, *[each / n] * coins], [penalty] * 21, n=n, loss_width=1, delta=delta
            )
            for each in least
        ]
    )
    assert chances[bounds < 0.2].sum() <= delta
    # Control: without the winner's penalty, a lucky coin gets a false bound whenever it wins.
    assert (bounds - penalty < 0.2).all()
    assert bounds == pytest.approx(penalty + np.sqrt(np.log(2 / delta) / (2 * n)))


def test_penalties_must_cover_every_candidate():
    with pytest.raises(InputError, match="larger penalties"):
        penalized_excess([0.1, 0.2], [0.5, 0.01], n=100, loss_width=1, delta=0.05)
