import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridgecontract.base.errors import InputError
from bridgecontract.rates import CATALOG, Quantity, applicable, as_gap, bound, steps_needed
from bridgecontract.rates.certificate import by_step
from bridgecontract.rates.constants import AMOUNT, CONSTANTS, POSITIVE, SETTING, SIZE, STEPS

DESCENT = {"k": 10, "L": 1, "alpha": 1, "R": 1}
SIZES = st.sampled_from([1e-50, 1e-9, 0.1, 0.5, 1, 2, 1e9, 1e50])
VALUES = {
    POSITIVE: SIZES,
    AMOUNT: SIZES | st.sampled_from([0, 1e-300]),
    SETTING: SIZES | st.sampled_from([0, -1]),
    SIZE: st.sampled_from([1, 3, 2**53]),
    STEPS: st.sampled_from([0, 1, 3, 3000]),
}


def test_every_formula_takes_known_constants():
    assert len(CATALOG) == 44
    for entry in CATALOG.values():
        clauses = [clause for form in entry.forms for clause in form.clauses]
        for formula in (*entry.forms, *entry.clauses, *clauses, entry.cost or entry.method.cost):
            assert set(formula.takes) <= set(CONSTANTS), entry.id


@settings(max_examples=150)
@given(
    st.fixed_dictionaries(
        {name: VALUES[c.domain] for name, c in CONSTANTS.items() if c.domain in VALUES}
    ),
    st.sets(st.sampled_from(["alpha", "beta", "inner", "gap0", "Lrow", "Rk"])),
)
def test_extreme_constants_give_a_finite_bound_or_a_reason(constants, unknown):
    for id in CATALOG:
        result = bound(id, **constants | dict.fromkeys(unknown))
        for each in (result, as_gap(result)):
            assert (each.value is None) == bool(each.reasons)
            if each.value is not None:
                assert math.isfinite(each.value), each
                assert each.value >= 0 or each.quantity is Quantity.DECREASE, each


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"alpha": 2}, "0 < αL < 2 fails at alpha=2.0, L=1.0"),
        ({"alpha": 0}, "0 < αL < 2"),
        ({"alpha": -1}, "0 < αL < 2"),
        ({"R": None}, "needs R"),
        ({"properties": ["gradient-dominated"]}, "not stated: f is convex"),
    ],
)
def test_a_failed_clause_withdraws_the_certificate_and_is_named(change, reason):
    result = bound("gd-convex", **DESCENT | change)
    assert result.value is None
    assert result.for_one_run() is None
    assert reason in str(result)


@pytest.mark.parametrize(
    "change",
    [
        {"L": math.nan},
        {"L": 0},
        {"R": -1},
        {"R": math.inf},
        {"k": -1},
        {"k": 1.5},
        {"k": True},
        {"k": 10**400},
        {"alpha": "1"},
        {"momentum": "fast"},
        {"schedule": 3},
        {"schedule": [1]},
        {"lmax": 1},
        {"properties": ["round"]},
    ],
)
def test_unusable_input_is_an_error(change):
    with pytest.raises(InputError):
        bound("gd-convex", **DESCENT | change)


def test_a_misspelled_id_is_offered_the_nearest():
    with pytest.raises(InputError, match="gd-convex"):
        bound("gd_convex", **DESCENT)


def test_numpy_numbers_are_read():
    result = bound("gd-convex", k=np.int64(10), L=np.float32(1), alpha=np.float64(1), R=1)
    assert result == bound("gd-convex", **DESCENT)
    assert str(result) == "gd-convex: gap ≤ 0.02381 (deterministic)"


@given(st.floats(1e-6, 1e6))
def test_the_inverse_of_the_curvature_is_always_a_short_step(L):
    assert bound("prox-gradient-convex", k=1, L=L, alpha=1 / L, R=1).value is not None


def test_a_long_step_keeps_the_tight_form_and_loses_the_textbook_one():
    result = bound("gd-convex", **DESCENT | {"alpha": 1.5})
    assert (result.value, result.textbook) == (pytest.approx(1 / 62), None)


def test_gradient_domination_alone_earns_only_the_textbook_rate():
    given = {"k": 3, "L": 1, "mu": 0.5, "alpha": 1, "gap0": 1}
    assert bound("gd-strongly-convex", **given).value == pytest.approx(0.5**6)
    weaker = bound("gd-strongly-convex", properties="gradient-dominated", **given)
    assert weaker.value == pytest.approx(0.5**3)
    assert not weaker.exact


def test_a_tuned_method_is_judged_by_the_step_that_ran():
    given = {"k": 9, "L": 1, "R": 1}
    assert bound("fista", alpha=0.25, **given).value == pytest.approx(
        4 * bound("fista", **given).value
    )
    assert "α·L ≤ 1" in str(bound("fista", alpha=1.1, **given))
    for id in ("heavy-ball-quadratic", "nesterov-strongly-convex"):
        assert bound(id, mu=0.01, alpha=1, beta=0.9, **given).value is not None
        assert bound(id, mu=0.01, alpha=1, beta=0.1, **given).value is None
        assert bound(id, mu=0.01, alpha=1, **given).value is None


@pytest.mark.parametrize(
    ("id", "ran"),
    [
        ("gd-convex", {"beta": 0.99}),
        ("gd-convex", {"momentum": "rational"}),
        ("nesterov-convex", {"beta": 0.99}),
        ("fista", {"beta": 0.99}),
    ],
)
def test_a_momentum_that_the_method_lacks_withdraws_the_bound(id, ran):
    assert bound(id, beta=0, **DESCENT).value is not None
    assert "does not cover" in bound(id, **DESCENT, **ran).reasons[0]


@pytest.mark.parametrize("alpha", [0.2, 1, 1.9])
@pytest.mark.parametrize("properties", [None, ["convex"]])
def test_following_a_run_gives_the_bound_of_each_step(alpha, properties):
    given = dict.fromkeys(["L", "Lmax", "Lblk", "Ls", "gap0", "R", "D", "G", "M", "eta", "s"], 1)
    given |= {"alpha": alpha, "mu": 0.1, "c1": 0.1, "c2": 0.5, "n": 3, "b": 2, "p": 900, "xi": 2}
    for id, entry in CATALOG.items():
        if entry.quantity is not Quantity.DECREASE:
            value = by_step(bound(id, k=7, properties=properties, **given))
            for k in (0, 1, 2, 3, 50):
                issued = bound(id, k=k, properties=properties, **given).value
                assert value(k) == (math.inf if issued is None else issued)


def test_applicable_lists_what_applies_and_what_blocks_the_rest():
    results = applicable("gd", gap0=1, **DESCENT)
    assert [each.id for each in results if each.value is not None] == ["gd-nonconvex"]
    assert results[0].id == "gd-nonconvex"
    assert {each.id: each.reasons for each in results}["gd-convex"] == ("not stated: f is convex",)


def test_a_gradient_norm_becomes_a_gap_only_through_a_curvature():
    given = {"k": 2, "L": 1, "alpha": 1, "gap0": 1}
    assert "needs mu" in str(as_gap(bound("gd-nonconvex", **given)))
    assert "not stated" in str(as_gap(bound("gd-nonconvex", mu=0.5, properties=(), **given)))
    gap = as_gap(bound("gd-nonconvex", mu=0.25, **given))
    assert (gap.quantity, gap.value) == ("gap", pytest.approx(1.0))
    assert any("2μ" in each for each in gap.assumed)


def test_one_step_says_nothing_about_the_gap():
    assert as_gap(bound("gd-descent", L=1, alpha=1, grad_squared=1)).value is None


@pytest.mark.parametrize(
    ("id", "constants", "calls_per_step"),
    [
        ("gd-convex", {"L": 1, "alpha": 1, "R": 1}, 1),
        ("heavy-ball-quadratic", {"L": 100, "mu": 1, "R": 1}, 1),
        ("gauss-southwell-convex", {"n": 7, "Lmax": 1, "D": 0.1}, 7),
        ("cyclic-cd-strongly-convex", {"n": 3, "L": 2, "Lmax": 1, "mu": 0.5, "gap0": 1}, 1),
        ("sgd-minibatch", {"L": 1, "mu": 1, "alpha": 0.1, "M": 0.01, "p": 32, "gap0": 1}, 32),
        ("svrg", {"L": 1, "mu": 1, "alpha": 0.1, "p": 50, "m": 900, "gap0": 1}, 1000),
    ],
)
def test_a_plan_is_the_first_step_that_meets_the_tolerance(id, constants, calls_per_step):
    plan = steps_needed(id, tolerance=1e-3, **constants)
    bounds = [bound(id, k=k, **constants).for_one_run() or math.inf for k in range(plan.k + 1)]
    assert bounds[-1] <= 1e-3 < min(bounds[:-1])
    assert plan.oracle_calls == plan.k * calls_per_step


def test_a_tolerance_under_the_noise_floor_is_never_met():
    given = {"tolerance": 0.1, "L": 1, "mu": 1, "alpha": 0.1, "M": 1, "gap0": 1}
    plan = steps_needed("sgd-strongly-convex", **given)
    assert plan.k is None
    assert "still 0.5264" in plan.reasons[0]
    assert steps_needed("sgd-strongly-convex", confidence=None, **given).k == 13


def test_a_plan_passes_on_a_failed_clause_and_refuses_a_lemma():
    assert "αL < 2" in steps_needed("gd-convex", tolerance=1, L=1, alpha=3, R=1).reasons[0]
    with pytest.raises(InputError, match="choose a rate"):
        steps_needed("gd-descent", tolerance=1, L=1, alpha=1)


def test_a_failed_clause_keeps_the_digits_that_fail_it():
    assert "alpha=17.09," in str(bound("gd-convex", k=1, L=1, R=1, alpha=17.08502497))
    assert "mu=1.0000001" in str(bound("nesterov-strongly-convex", k=1, L=1, R=1, mu=1.0000001))


@pytest.mark.parametrize("curvature", [0.01, 0.1, 1.0])
def test_constant_momentum_needs_no_distance(curvature):
    given = {"L": 1, "mu": 0.01, "gap0": curvature / 2}
    x = ahead = 1.0
    for k in range(1, 60):
        previous, x = x, ahead - curvature * ahead
        ahead = x + 0.9 / 1.1 * (x - previous)
        value = bound("nesterov-strongly-convex", k=k, **given).value
        by_hand = bound("nesterov-strongly-convex", k=k, R=(curvature / 0.01) ** 0.5, **given)
        assert curvature * x * x / 2 <= value == pytest.approx(by_hand.textbook * 2 / 101)
