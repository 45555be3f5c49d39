from typing import get_args

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bridgecontract import rates
from bridgecontract.base.errors import InputError
from bridgecontract.rates.catalog import METHODS
from bridgecontract.rates.constants import CONSTANTS
from bridgecontract.records import manifest as records
from bridgecontract.runs import Problem, check_run

SGD = {"method": "sgd", "sampling": "independent", "batch_size": 2}
ACCUMULATED = {"batch_size": 2, "accumulation_steps": 2}


def descent_trace(*, curvature=20.0, step=0.04, updates=5):
    points = (1 - step * curvature) ** np.arange(updates + 1)
    return [
        {"step": i, "objective": curvature * x * x / 2, "gradient_norm": curvature * abs(x)}
        for i, x in enumerate(points.tolist())
    ]


def test_the_sample_file_keeps_its_digest(plan):
    digest = "sha256:171cd8c1a1cd8726b5680849b41f9687dbe8055bd5bbd85f9cd29aea87216c33"
    assert plan().digest == digest


def test_the_records_use_the_names_of_the_catalog():
    assert set(get_args(records.Property)) == set(rates.Property)
    assert set(get_args(records.Method)) ^ set(METHODS) == {
        "adam",
        "adamw",
        "other",
        "coordinate-step",
        "block-step",
    }
    assert set(Problem.model_fields) - set(CONSTANTS) == {"properties"}
    assert Problem(**vars(rates.linear_constants([[1.0], [2.0]], loss="logistic"))).n == 2


@pytest.mark.parametrize(
    "summed",
    [
        {"loss_reduction": "sum"},
        {"batch_size": 1, "accumulation_steps": 4, "accumulation": "sum"},
        {"loss_reduction": "sum", "accumulation": "sum", **ACCUMULATED},
        {"gradient_scale": 4},
    ],
)
def test_clauses_are_checked_on_the_effective_step(plan, summed):
    mean = check_run(plan())
    assert mean.multiplier == pytest.approx(0.2)
    assert mean.gap.value == pytest.approx(10 * 0.2**10)

    too_long = check_run(plan(update=summed))
    assert (too_long.effective_step, too_long.multiplier) == pytest.approx((0.16, -2.2))
    assert too_long.gap is None
    assert "0 < αL < 2 fails at alpha=0.16" in too_long.reasons[0]

    assert check_run(plan(update=summed | {"learning_rate": 0.01})).gap == mean.gap


def test_a_rate_of_one_over_the_summed_curvature_survives_rounding(plan):
    for rows in range(2, 200):
        update = {
            "method": "proximal-gradient",
            "batch_size": rows,
            "loss_reduction": "sum",
            "learning_rate": 1 / 7 / rows,
        }
        manifest = plan(
            update=update, oracle={"examples": rows}, problem={"L": 7, "mu": None, "R": 1}
        )
        assert check_run(manifest).gap.value == pytest.approx(7 / 20)


@pytest.mark.parametrize(
    ("place", "update", "weight"),
    [
        ("each-update", {}, 1),
        ("decoupled", {}, 1),
        ("each-example", {"loss_reduction": "sum"}, 1),
        ("each-batch", {"loss_reduction": "sum"}, 0.25),
        ("each-batch", {"accumulation": "sum", **ACCUMULATED}, 1),
        ("each-update", {"accumulation": "sum", **ACCUMULATED}, 0.5),
    ],
)
def test_a_penalty_at_another_weight_is_another_objective(plan, place, update, weight):
    update |= {"penalty_applied": place, "learning_rate": 0.01}
    check = check_run(plan(model={"l2": 1}, update=update))
    assert (check.gap is not None) == (weight == 1)
    assert weight == 1 or f"at {weight} times" in check.reasons[0]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"update": {"method": "adam"}}, "covers the method adam"),
        ({"update": {"schedule": "cosine"}}, "schedule"),
        ({"update": {"clip_norm": 1}}, "clipping"),
        ({"update": SGD | {"sampling": "shuffled"}, "problem": {"M": 1}}, "shuffled"),
        ({"update": SGD | {"method": "gd"}}, "over all examples"),
        ({"update": SGD}, "needs M"),
        ({"update": {"penalty_applied": "each-batch"}, "model": {"l1": 1}}, "not smooth"),
        ({"update": {"penalty_applied": "proximal"}, "model": {"l2": 1}}, "no proximal step"),
        (
            {
                "update": {"method": "heavy-ball", "momentum": 0.9, "penalty_applied": "decoupled"},
                "model": {"l2": 1},
            },
            "decoupled",
        ),
        ({"update": {"method": "cyclic-cd"}}, "needs"),
        ({"stopping": {"returns": "other"}}, "the run returns: other"),
        ({"problem": {"properties": []}}, "not stated"),
        ({"strongest_conclusion": "estimated-gap"}, "permits estimated-gap at most"),
    ],
)
def test_no_gap_for_a_run_that_no_result_describes(plan, changes, reason):
    check = check_run(plan(**changes))
    assert check.gap is None
    assert reason in " ".join(check.reasons)


def test_clipping_that_never_acted_changes_nothing(plan, finish):
    manifest = plan(update={"clip_norm": 100})
    assert check_run(manifest, finish(manifest, clipped_updates=0)).gap is not None
    assert check_run(manifest, finish(manifest, clipped_updates=1)).gap is None


@pytest.mark.parametrize(
    ("permitted", "issued"),
    [
        ("diagnostic", []),
        ("stationarity", ["gd-nonconvex"]),
        ("objective-gap", ["gd-nonconvex", "gd-strongly-convex"]),
    ],
)
def test_a_conclusion_stronger_than_permitted_is_refused(plan, permitted, issued):
    check = check_run(plan(strongest_conclusion=permitted))
    assert [each.id for each in check.certificates if each.value is not None] == issued
    assert (check.gap is not None) == (permitted == "objective-gap")


def test_an_average_gap_covers_the_average_and_not_the_last_iterate(plan):
    problem = {"L": None, "G": 1, "R": 1}
    assert check_run(plan(problem=problem)).gap is None
    check = check_run(plan(problem=problem, stopping={"returns": "average"}))
    assert check.gap.value == pytest.approx(0.02 + 2.5)


def test_a_mean_bound_pays_for_its_trials_and_needs_its_planned_length(plan, finish):
    single = plan(update=SGD, problem={"M": 2})
    alone = rates.bound("sgd-minibatch", k=5, alpha=0.04, L=20, mu=20, gap0=10, M=2, p=2).value
    assert check_run(single).gap.value == pytest.approx(alone)
    tuned = single.replace(budget=single.budget.replace(tuning_trials=8))
    assert check_run(tuned).gap.value == pytest.approx(8 * alone)
    fresh = tuned.replace(budget=tuned.budget.replace(reported_run="fresh"))
    assert check_run(fresh).gap.value == pytest.approx(alone)

    early = {"updates": 3, "stopping_event": "gradient-norm"}
    assert "fixed in advance" in check_run(single, finish(single, **early)).reasons[0]
    assert check_run(plan(), finish(plan(), **early)).gap.value == pytest.approx(10 * 0.2**6)


def test_no_gap_is_reported_below_the_precision_of_the_run(plan):
    check = check_run(plan(budget={"updates": 1000}, oracle={"precision": "float32"}))
    assert check.gap.value == pytest.approx(10 * np.finfo(np.float32).eps)


@pytest.mark.parametrize(
    ("changes", "violation"),
    [
        ({"manifest": "sha256:" + "0" * 64}, "another manifest"),
        ({"updates": 6}, "updates is 6"),
        ({"tuning_trials": 2}, "tuning_trials is 2"),
        ({"oracle_calls": 10**6}, "oracle_calls"),
        ({"stopping_event": "validation"}, "stopped on validation"),
    ],
)
def test_an_outcome_must_keep_to_its_manifest(plan, finish, changes, violation):
    check = check_run(plan(), finish(plan(), **changes))
    assert violation in check.violations[0]
    assert all(each.value is None for each in check.certificates)


@pytest.mark.parametrize(
    ("problem", "trace", "violation"),
    [
        ({"gap0": 30}, descent_trace(curvature=45), "descent lemma"),
        ({}, descent_trace(step=0.16)[::2], "descent lemma"),
        ({"gap0": 9}, descent_trace(), "gap0 = 9"),
        ({"G": 19}, descent_trace(), "G = 19"),
        ({}, descent_trace(curvature=5), "than mu = 20 allows"),
        (
            {},
            [each | {"gradient_norm": None} for each in descent_trace(curvature=5)],
            "gd-strongly-convex gives",
        ),
        ({"mu": None, "gap0": None, "R": 0.1}, descent_trace(), "gd-convex gives"),
        ({"mu": None, "gap0": 1}, descent_trace(), "gd-nonconvex gives"),
        ({"L": None, "mu": None, "G": 20, "R": 0.1}, descent_trace(), "gd-lipschitz-average gives"),
    ],
)
def test_a_trace_that_breaks_a_bound_marks_a_violation(plan, finish, problem, trace, violation):
    manifest = plan(problem=problem)
    check = check_run(manifest, finish(manifest, trace=trace))
    assert violation in " ".join(check.violations)
    assert check.gap is None


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(
    seed=st.integers(0, 1000),
    h=st.floats(0.1, 1.9),
    precision=st.sampled_from(["float64", "float32"]),
)
def test_an_honest_ridge_run_is_certified_and_within_its_bound(plan, finish, seed, h, precision):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(4, 2)).astype(precision), rng.normal(size=4).astype(precision)
    constants = rates.linear_constants(X, loss="half-squared", l2=0.5, intercept=False)

    def objective(w):
        return float(((X @ w - y) ** 2).mean() / 2 + w @ w / 4)

    w, trace = np.zeros(2, precision), []
    for step in range(61):
        gradient = X.T @ (X @ w - y) / 4 + w / 2
        trace.append(
            {
                "step": step,
                "objective": objective(w),
                "gradient_norm": float(np.linalg.norm(gradient)),
            }
        )
        returned, w = w, w - h / constants.L * gradient
    manifest = plan(
        model={"l2": 0.5},
        oracle={"precision": precision},
        budget={"updates": 60},
        update={"learning_rate": h / constants.L, "penalty_applied": "each-batch"},
        problem=vars(constants) | {"gap0": trace[0]["objective"]},
    )
    check = check_run(manifest, finish(manifest, trace=trace))
    X, y = X.astype(float), y.astype(float)
    error = returned - np.linalg.solve(hessian := X.T @ X / 4 + np.eye(2) / 2, X.T @ y / 4)
    assert check.violations == ()
    assert error @ hessian @ error / 2 <= check.gap.value


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": "bridgecontract-manifest/2"}, "format"),
        ({"update": {"learning_rate": None}}, "needs its learning_rate"),
        ({"update": {"momentum": 0.9}}, "gd has no momentum"),
        ({"update": {"method": "heavy-ball"}}, "needs its momentum"),
        ({"update": {"method": "nesterov", "momentum": 0.9}}, "nesterov-constant"),
        ({"update": ACCUMULATED}, "say whether accumulation"),
        ({"update": {"batch_size": 3}}, "3 of 4 examples"),
        ({"update": {"learning_rat": 1}}, "learning_rate"),
        ({"model": {"l2": 1}}, "penalty_applied"),
        ({"problem": {"L": float("nan")}}, "problem.L"),
    ],
)
def test_an_ambiguous_manifest_is_an_error(plan, changes, message):
    with pytest.raises(InputError, match=message):
        plan(**changes)


@pytest.mark.parametrize("steps", [(1, 1), (2, 1), (0, 6)])
def test_a_trace_must_be_in_order(plan, finish, steps):
    with pytest.raises(InputError, match="steps must increase"):
        finish(plan(), trace=[{"step": step, "objective": 1} for step in steps])


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"loss": "target"}, "costs loss has no gradient"),
        ({"loss": "error-rate"}, "no gradient"),
        ({"loss": "hinge"}, "not smooth"),
        ({"loss": "logistic", "problem": {"properties": ["quadratic", "convex"]}}, "not quadratic"),
    ],
)
def test_a_problem_that_the_loss_cannot_have_gets_no_bound(plan, changes, reason):
    check = check_run(plan(**changes))
    assert check.gap is None
    assert reason in check.reasons[0]


def test_a_kinked_loss_keeps_the_subgradient_bound(plan):
    problem = {"properties": ["convex"], "L": None, "mu": None, "G": 1, "R": 1}
    check = check_run(plan(loss="hinge", problem=problem, stopping={"returns": "average"}))
    assert check.gap.value == pytest.approx(0.04 / 2 + 1 / (2 * 0.04 * 5))


@pytest.mark.parametrize(
    ("l2", "place", "holds"),
    [(2, "each-batch", True), (1, "each-batch", False), (2, "proximal", False)],
)
def test_logistic_loss_has_only_the_curvature_of_its_smooth_penalty(plan, l2, place, holds):
    update = {"method": "proximal-gradient", "penalty_applied": place}
    manifest = plan(loss="logistic", model={"l2": l2}, problem={"mu": 2}, update=update)
    assert (check_run(manifest).gap is not None) == holds


@pytest.mark.parametrize("update", [{"method": "adamw"}, {"weight_decay": 0.01}])
def test_weight_decay_is_accepted_with_no_theorem(plan, update):
    assert "The objective gap is at most" in str(check_run(plan()))
    checked = check_run(plan(update=update))
    assert checked.gap is None
    assert str(checked).splitlines()[1:] == ["No gap is certified:", f"  - {checked.reasons[0]}"]
