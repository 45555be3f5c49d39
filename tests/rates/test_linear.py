import mpmath
import numpy as np
import pytest
from scipy import sparse

from bridgecontract.base.errors import InputError
from bridgecontract.rates import bound, linear, linear_constants


def exact_hessian(X, weights, curvature, l2, intercept):
    rows = mpmath.matrix(np.column_stack([X, np.ones(len(X))]) if intercept else X)
    hessian = curvature * rows.T * mpmath.diag(weights) * rows / mpmath.fsum(weights)
    return hessian + mpmath.diag([l2] * X.shape[1] + [0] * intercept)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("loss", "curvature"), [("squared", 2), ("logistic", 0.25)])
def test_the_constants_bracket_the_exact_spectrum(layout, intercept, loss, curvature):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(30, 4)) * [1, 10, 0.1, 1] + 1, rng.uniform(0, 2, 30)
    found = linear_constants(
        layout(X), loss=loss, l2=0.3, intercept=intercept, sample_weight=weights
    )
    with mpmath.workdps(40):
        hessian = exact_hessian(X, weights, curvature, 0.3, intercept)
        spectrum = mpmath.eigsy(hessian, eigvals_only=True)
        least = min(spectrum) if loss == "squared" else 0.3 * (not intercept)
        assert 1 <= found.L / max(spectrum) <= 1 + 1e-10
        assert 1 <= found.Lmax / max(hessian[i, i] for i in range(found.n)) <= 1 + 1e-10
        assert least * (1 - 1e-8) <= found.mu <= least
    row_terms = weights / weights.mean() * ((X**2).sum(axis=1) + intercept)
    assert found.Lrow == pytest.approx(curvature * row_terms.max() + 0.3)


def test_collinear_columns_are_not_strongly_convex():
    x = np.random.default_rng(0).normal(size=(50, 1)) * 1e6
    found = linear_constants(np.hstack([x, 3 * x]), loss="squared")
    assert found.mu == 0
    assert bound("gd-strongly-convex", k=1, alpha=1 / found.L, gap0=1, **vars(found)).value is None


@pytest.mark.parametrize("largest_eigenproblem", [3000, 10])
def test_wide_and_large_data(monkeypatch, largest_eigenproblem):
    monkeypatch.setattr(linear, "MAX_EIGENPROBLEM", largest_eigenproblem)
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(40, 400)) * (rng.uniform(size=(40, 400)) < 0.05)
    found = linear_constants(sparse.csr_array(X), loss="half-squared", l2=0.1, intercept=False)
    assert 1 <= found.L / (np.linalg.norm(X, 2) ** 2 / 40 + 0.1) <= 1.001
    assert found.mu == 0.1


@pytest.mark.parametrize(
    "change",
    [
        {"X": [[1.0], [np.nan]]},
        {"X": sparse.csr_array([[1.0], [np.nan]])},
        {"X": np.empty((0, 2))},
        {"loss": "hinge"},
        {"l2": -1},
        {"sample_weight": [1, -1]},
        {"sample_weight": [0, 0]},
        {"sample_weight": [1]},
    ],
)
def test_unusable_input_is_an_error(change):
    with pytest.raises(InputError):
        linear_constants(**{"X": [[1.0], [2.0]], "loss": "squared"} | change)
