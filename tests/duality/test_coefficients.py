import tracemalloc
from typing import get_args

import mpmath
import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse

from benchmarks.gap_oracle import Reference
from bridgecontract import duality
from bridgecontract.base.errors import InputError
from tests.duality.cases import assert_brackets, gap_of, table, timestamps

PENALTIES = {
    "none": {},
    "l2": {"l2": 0.05},
    "l1": {"l1": 0.03},
    "elasticnet": {"l1": 0.02, "l2": 0.02},
    "nonnegative": {"nonnegative": True},
    "nonnegative l1": {"nonnegative": True, "l1": 0.03},
}


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", get_args(duality.LossName))
def test_every_loss_and_penalty_against_scipy(loss, penalty):
    rng = np.random.default_rng(1)
    weights = np.append(0, rng.uniform(0.2, 3, 29))
    reference = Reference(
        *table(loss), loss, epsilon=0.3, sample_weight=weights, **PENALTIES[penalty]
    )
    best = reference.solve()
    optimum = reference.objective(best)
    for distance, layout in (0, np.asarray), (1e-3, sparse.csr_array), (2, np.asfortranarray):
        start = best + distance * rng.random(best.shape)
        gap = gap_of(reference, start, layout(reference.X))
        assert_brackets(gap, reference.objective(start), optimum)


@pytest.mark.parametrize("copies", [1, 7])
@pytest.mark.parametrize(("slope", "expected"), [(0.5, 0.03125), (0.0, 0.28125)])
def test_a_lasso_whose_own_residuals_are_infeasible(slope, expected, copies):
    x = np.tile([-1.0, 1.0], copies)
    gap = duality.gap(
        x[:, None], x, loss="half-squared", coefficients=[slope], intercept=0, l1=0.25
    )
    assert expected <= gap.upper <= expected + 1e-12


def exact_least_squares(X, y, coefficients, l2):
    """The objective at the coefficients and at the optimum, to 120 digits."""
    A = mpmath.matrix(np.column_stack([X, np.ones(len(y))]).tolist())
    target, ridge = mpmath.matrix(y.tolist()), mpmath.diag([l2] * X.shape[1] + [0])

    def objective(w):
        return mpmath.norm(A * w - target) ** 2 / (2 * len(y)) + (w.T * ridge * w)[0] / 2

    best = mpmath.lu_solve(A.T * A / len(y) + ridge, A.T * target / len(y))
    return objective(mpmath.matrix(coefficients.tolist())), objective(best)


@pytest.mark.parametrize("l2", [0.0, 1e-3])
@pytest.mark.parametrize("level", [0, 1e8])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_margins_cover_rounding_at_the_optimum(scale, level, l2):
    X, _, y = timestamps()
    X, y = X[:60] * [scale, 1], y[:60] + level
    best = Reference(X, y, "half-squared", l2=l2).solve()[:, 0]
    gap = duality.gap(X, y, loss="half-squared", coefficients=best[:-1], intercept=best[-1], l2=l2)
    with mpmath.workdps(120):
        objective, optimum = exact_least_squares(X, y, best, l2)
        assert gap.floor <= optimum
        assert gap.lower <= objective - optimum <= gap.upper
        assert gap.upper <= 1.5 * (objective - optimum) + 1e-11 + 1e-14 * level


@pytest.mark.parametrize("difference", [1e-5, 1e-8, 1e-11])
@pytest.mark.parametrize("loss", ["half-squared", "logistic"])
def test_a_signal_in_the_difference_of_two_columns_is_not_missed(loss, difference):
    X, y = table(loss, n=200)
    hidden = np.column_stack([X[:, 2], X[:, 2] + difference * X[:, 0]])
    plain = np.column_stack([hidden[:, 0], (hidden[:, 1] - hidden[:, 0]) / difference])
    blind = Reference(hidden[:, :1], y, loss)
    start = np.insert(blind.solve(), 1, 0, axis=0)
    gap = gap_of(Reference(hidden, y, loss), start)
    assert blind.optimum() - Reference(plain, y, loss).optimum() > 0.05
    assert_brackets(
        gap,
        blind.optimum(),
        Reference(plain, y, loss).optimum() + 1e-14,
        margin=1e-16 / difference * 1e4,
    )


def test_one_huge_row_does_not_make_two_columns_the_same():
    X, y = table("half-squared", n=100, columns=2)
    X[0], y[0] = 1e16, 0
    # Opposite coefficients cancel on the huge row, and still fit the others.
    better = Reference((X[:, 0] - X[:, 1])[:, None], y, "half-squared").optimum()
    gap = duality.gap(X, y, loss="half-squared", coefficients=[0, 0], intercept=y.mean())
    assert gap.floor <= better < gap.objective - 0.1


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(
    "loss", ["half-squared", "logistic", "multinomial", "poisson", "squared-hinge"]
)
def test_dummies_copies_and_empty_columns_keep_the_floor_tight(loss, layout):
    X, y = table(loss, n=120)
    dummies = np.eye(3)[np.arange(120) % 3]
    reference = Reference(np.column_stack([X, dummies[:, 1:]]), y, loss)
    best = reference.solve()
    redundant = np.column_stack(
        [reference.X, dummies[:, 0], X[:, 0], np.zeros(120), np.full(120, 7)]
    )
    start = np.vstack([best[:-1] + 0.01, np.zeros((4, best.shape[1])), best[-1]])
    wide = Reference(redundant, y, loss)
    assert_brackets(
        gap_of(wide, start, layout(redundant)), wide.objective(start), reference.objective(best)
    )


@pytest.mark.parametrize("loss", ["logistic", "multinomial", "poisson"])
def test_a_category_that_separates_its_rows_leaves_the_rest_to_decide(loss):
    X, y = table(loss, n=90)
    rare = np.isin(np.arange(90), np.flatnonzero(y == 0)[:4])
    rest = Reference(X[~rare], y[~rare], loss)
    whole = Reference(np.column_stack([X, rare]), y, loss)
    start = np.insert(rest.solve(), 3, 0, axis=0)
    # The infimum is not attained: the rare rows' loss only tends to 0.
    assert_brackets(gap_of(whole, start), whole.objective(start), rest.optimum() * 86 / 90)


@pytest.mark.parametrize("loss", ["half-squared", "logistic", "multinomial", "huber"])
def test_l1_with_more_columns_than_rows(loss):
    reference = Reference(*table(loss, n=15, columns=40), loss, l1=0.01, epsilon=0.3)
    for level in 0, 0.1:
        start = np.full((41, reference.outputs), level)
        assert_brackets(gap_of(reference, start), reference.objective(start), reference.optimum())


def test_coefficients_from_statsmodels():
    X, y = table("logistic", n=200)
    design = sm.add_constant(X)
    fit = sm.Logit(y, design).fit(disp=0)
    early = sm.Logit(y, design).fit(method="bfgs", maxiter=2, disp=0, warn_convergence=False)
    assert duality.gap(design, y, loss="logistic", coefficients=fit.params).upper < 1e-11
    gap = duality.gap(design, y, loss="logistic", coefficients=early.params)
    assert_brackets(gap, -early.llf / 200, -fit.llf / 200)
    assert gap.is_plain
    assert gap.linear is None

    alpha = np.array([0, 4, 4, 30])
    sparse_fit = sm.Logit(y, design).fit_regularized(alpha=alpha, disp=0, acc=1e-14)
    gap = duality.gap(design, y, loss="logistic", coefficients=sparse_fit.params, l1=alpha / 200)
    assert gap.upper < 1e-9
    assert gap.penalty == "l1"


@pytest.mark.parametrize("penalty", [{"l2": 1e-4}, {"l1": 1e-3}, {}])
def test_a_wide_sparse_problem_is_never_made_dense(penalty):
    rng = np.random.default_rng(0)
    n, width = 3000, 100_000
    columns = (width ** rng.random(40 * n)).astype(np.int32) - 1
    X = sparse.csr_array((np.ones(40 * n), (np.arange(40 * n) // 40, columns)), shape=(n, width))
    y = X @ rng.normal(size=width)
    y = y > np.median(y)
    tracemalloc.start()
    gap = duality.gap(X, y, loss="logistic", coefficients=np.zeros(width), intercept=0, **penalty)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.02 * 8 * n * width
    assert 0.1 < gap.lower <= gap.upper <= 1.3 * gap.lower


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_memory_stays_within_three_times_the_data(dtype):
    X, y = table("logistic", n=50_000, columns=12)
    X = X.astype(dtype)
    tracemalloc.start()
    duality.gap(X, y, loss="logistic", coefficients=np.zeros(12), intercept=0, l2=1e-5)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * X.nbytes


def test_repeated_entries_of_a_sparse_matrix_add_up_and_are_left_alone():
    X = sparse.csr_array(([1.0, 2.0, -1.0], [0, 0, 0], [0, 2, 3]), shape=(2, 1))
    gap = duality.gap(X, [3, -1], loss="half-squared", coefficients=[1])
    assert gap.upper < 1e-20
    assert X.nnz == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[1, 2], [np.nan, 1], [0, 0]]}, "row 1, column 0: nan"),
        ({"X": sparse.csr_array([[1, 2], [0, 1], [0, np.inf]])}, "row 2, column 1: inf"),
        ({"X": [[1, 2e200], [0, 1], [0, 0]]}, "rescale"),
        ({"X": [[1, 2e-200], [0, 0], [0, 0]]}, "rescale"),
        ({"X": [["a", "b"]] * 3}, "must hold numbers"),
        ({"X": [1, 2, 3]}, "2 dimensions"),
        ({"X": np.zeros((0, 2))}, "no rows"),
        ({"y": [0, 1]}, "3 rows, but y has 2"),
        ({"y": [0, 1, 2]}, "row 2.*not a class"),
        ({"y": [0, np.nan, 1]}, "row 1"),
        ({"y": [0, -1, 1], "loss": "poisson"}, "negative"),
        ({"y": [0, 1, 2], "loss": "multinomial", "coefficients": np.zeros((2, 2))}, "class number"),
        ({"loss": "log"}, "must be one of"),
        ({"loss": "huber"}, "epsilon"),
        ({"coefficients": [1, 2, 3]}, "2 columns"),
        ({"coefficients": [1, np.nan]}, "finite"),
        ({"coefficients": np.zeros((2, 2))}, "one vector"),
        ({"coefficients": [1e3, 0], "loss": "poisson"}, "overflows"),
        ({"coefficients": [-1, 0], "nonnegative": True}, "negative"),
        ({"intercept": [1, 2]}, "one intercept"),
        ({"l2": -1}, "nonnegative"),
        ({"l1": [1, 2, 3]}, "each of the 2 columns"),
        ({"sample_weight": [1, -1, 1]}, "row 1.*negative"),
        ({"sample_weight": [0, 0, 0]}, "0 on every row"),
        ({"sample_weight": [1, 1]}, "3 rows"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {
        "X": [[1, 2], [0, 1], [0, 0]],
        "y": [0, 1, 1],
        "loss": "logistic",
        "coefficients": [0, 0],
    }
    with pytest.raises(InputError, match=message):
        duality.gap(**good | change)


@pytest.mark.parametrize("intercept", [0, None])
@pytest.mark.parametrize("extra", ["nothing", "a second category", "a signal in a difference"])
@pytest.mark.parametrize("loss", ["half-squared", "logistic"])
def test_many_sparse_dummies_give_the_bracket_of_their_dense_form(loss, extra, intercept):
    X, y = table(loss, n=2000)
    row = np.arange(2000)
    beside = {
        "nothing": X[:, :0],
        "a second category": np.eye(7)[row % 7],
        "a signal in a difference": ((row % 80 == 3) + 1e-7 * X[:, 0])[:, None],
    }[extra]
    X = np.column_stack([np.eye(80)[row % 80], beside])
    dense, thin = (
        duality.gap(each, y, loss=loss, coefficients=np.zeros(X.shape[1]), intercept=intercept)
        for each in (X, sparse.csr_array(X))
    )
    assert dense.lower <= thin.upper <= 1.3 * dense.lower


def test_a_thousand_dummies_need_no_square_matrix():
    levels = np.arange(20_000) % 1000
    X = sparse.csr_array((np.ones(20_000), (np.arange(20_000), levels)))
    y = np.sin(np.arange(20_000))
    means = np.bincount(levels, y) / 20
    tracemalloc.start()
    gap = duality.gap(X, y, loss="half-squared", coefficients=means, intercept=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert gap.upper < 1e-10
    assert peak < 8 * 1000**2


@pytest.mark.parametrize("scale", [1e-6, 1, 1e4])
def test_an_exact_fit_in_float32_is_at_its_optimum(scale):
    X = table("half-squared", n=200)[0].astype(np.float32)
    exact = scale * np.array([1.1, 2.2, 3.3])
    y = (X @ exact).astype(np.float32)
    gap = duality.gap(X, y, loss="half-squared", coefficients=exact.astype(np.float32))
    assert gap.stopped_short is False
    assert "reached its optimum" in str(gap)
    assert duality.gap(X, y, loss="half-squared", coefficients=1.001 * exact + 1e-7).stopped_short


def test_a_large_offset_does_not_pass_a_poor_fit_as_rounding():
    X, y = table("half-squared")
    gap = duality.gap(X, y + 1e7, loss="half-squared", coefficients=[0, 0, 0], intercept=1e7)
    assert gap.stopped_short
