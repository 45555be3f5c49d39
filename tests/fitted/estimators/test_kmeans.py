import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.preprocessing import scale

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.kmeans import floor
from bridgecontract.fitted.estimators.kmeans import kmeans_gap

IRIS = load_iris().data


def fit(X, clusters=3, **options):
    return KMeans(clusters, n_init=5, random_state=0).fit(X, **options)


@pytest.mark.parametrize(("X", "share"), [(IRIS, 0.95), (scale(load_wine().data), 0.98)])
def test_the_floor_is_close_to_the_best_fit(X, share):
    model = fit(X)
    gap = kmeans_gap(model, X)
    assert gap.objective == pytest.approx(model.inertia_ / len(X))
    assert share * gap.objective <= gap.floor <= gap.objective
    assert gap.upper >= gap.objective - gap.floor
    assert (gap.delta, gap.n, gap.is_plain) == (0, len(X), True)


def test_a_local_optimum_shows_its_gap():
    X, _ = make_blobs(200, centers=[[0, 0], [0, 10], [40, 0], [40, 10]], random_state=0)
    stuck = KMeans(4, init=np.array([[0, 5], [40, -1], [40, 1], [40, 10]]), n_init=1).fit(X)
    true_gap = (stuck.inertia_ - fit(X, 4).inertia_) / len(X)
    assert 1 < true_gap <= kmeans_gap(stuck, X).upper <= 1.01 * true_gap


def test_a_dominant_feature_gives_a_nearly_exact_floor_without_sampling():
    X = np.random.default_rng(0).lognormal(size=(50_000, 3)) * [1000, 1, 1]
    gap = kmeans_gap(KMeans(3, n_init=3, tol=0, random_state=0).fit(X), X)
    assert gap.delta == 0
    assert gap.upper <= 1e-3 * gap.objective


def test_whole_weights_act_as_repeated_rows():
    weights = np.random.default_rng(0).integers(0, 3, size=len(IRIS))
    model = fit(IRIS, sample_weight=weights)
    weighted = kmeans_gap(model, IRIS, weights)
    repeated = kmeans_gap(model, IRIS.repeat(weights, axis=0))
    assert weighted.objective == pytest.approx(model.inertia_ / weights.sum())
    assert weighted.floor == pytest.approx(repeated.floor, rel=1e-3)
    assert weighted.sample_weighted


def test_the_inertia_of_the_last_batch_is_not_trusted():
    model = MiniBatchKMeans(3, n_init=1, random_state=0).partial_fit(IRIS).partial_fit(IRIS[:5])
    assert kmeans_gap(model, IRIS).objective == pytest.approx(-model.score(IRIS) / len(IRIS))


@pytest.mark.parametrize("layout", [sparse.csc_matrix, sparse.csr_array, np.float32])
def test_layouts_agree(layout):
    X = layout(IRIS)
    assert kmeans_gap(fit(X), X).floor == pytest.approx(kmeans_gap(fit(IRIS), IRIS).floor, rel=1e-3)


def test_wide_sparse_rows_are_dealt_into_blocks():
    rng = np.random.default_rng(0)
    n, width = 2100, 200_000
    columns = np.column_stack([np.arange(n) % 3, rng.integers(3, width, size=(n, 2))])
    X = sparse.csr_matrix((np.ones(3 * n), columns.ravel(), 3 * np.arange(n + 1)), (n, width))
    gap = kmeans_gap(KMeans(3, init=X[:3].toarray(), n_init=1).fit(X), X)
    assert gap.delta == 0
    assert 0.98 * gap.objective <= gap.floor < gap.objective


def test_a_subsampled_floor_spends_delta_and_follows_its_seed(monkeypatch):
    monkeypatch.setattr(floor, "_WORK", 0)  # The fewest draws, to keep the test quick.
    X, _ = make_blobs(10_000, centers=4, random_state=0)
    model = fit(X, 4)
    gap = kmeans_gap(model, X, confidence=0.9, seed=1)
    assert gap.delta == 0.1
    assert 0.7 * gap.objective <= gap.floor <= 0.1 ** (1 / 16) * gap.objective
    assert kmeans_gap(model, X, confidence=0.9, seed=1) == gap


def test_as_many_centers_as_rows_leave_no_gap():
    X = np.array([[0.0, 1.0], [2.0, 3.0], [5.0, 8.0]])
    assert kmeans_gap(fit(X), X).upper == pytest.approx(0, abs=1e-20)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (IRIS[:, :3], {}, "3 columns"),
        (IRIS[:0], {}, "needs a row"),
        (IRIS[0], {}, "2 dimension"),
        (IRIS * 1e200, {}, "rescale"),
        (np.where(IRIS == 7.9, np.nan, IRIS), {}, "row 131"),
        (sparse.csr_array(np.where(IRIS == 7.9, np.inf, IRIS)), {}, "row 131"),
        (IRIS, {"sample_weight": -np.ones(150)}, "negative"),
        (IRIS, {"sample_weight": np.zeros(150)}, "every row"),
        (IRIS, {"sample_weight": np.ones(3)}, "150 rows"),
        (IRIS, {"confidence": 95}, "confidence"),
        (IRIS, {"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_refused(X, options, message):
    with pytest.raises(InputError, match=message):
        kmeans_gap(fit(IRIS), X, **options)


def test_an_unfitted_model_and_reordered_columns_are_refused():
    with pytest.raises(InputError, match="not fitted"):
        kmeans_gap(KMeans(3), IRIS)
    frame = load_iris(as_frame=True).data
    with pytest.raises(InputError, match="fitted on the columns"):
        kmeans_gap(fit(frame), frame[frame.columns[::-1]])


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_better_centers_prove_that_a_fit_is_stuck(layout):
    corners = layout([[-2.0, -1.0], [-2.0, 1.0], [2.0, -1.0], [2.0, 1.0]])
    gap = kmeans_gap(KMeans(2, init=[[0, -1], [0, 1]], n_init=1).fit(corners), corners)
    assert 2.999 < gap.lower <= 3 <= gap.upper
    assert str(gap).startswith("The fit stopped short of its optimum: other centers do better.")


@pytest.mark.parametrize("offset", [0, 1e6])
def test_rounding_never_passes_for_better_centers(offset):
    model = fit(IRIS + offset)
    assert kmeans_gap(model, IRIS + offset).lower == 0
