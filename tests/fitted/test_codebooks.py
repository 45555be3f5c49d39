import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import brentq
from scipy.stats import entropy
from sklearn.cluster import KMeans, MeanShift, MiniBatchKMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import bridgecontract as bc
from bridgecontract.bounds.kmeans import floor

CLASS = bc.Codebooks(clusters=2, radius=0.5, origin=[0.5])
TRAIN, HOLDOUT = np.random.default_rng(0).random((2, 4000, 1))


def codebook(left, right):
    model = KMeans(2, n_init=1).fit(TRAIN[:10])
    model.cluster_centers_ = np.array([[left], [right]])
    return model


def true_excess(left, right):
    """For rows uniform on [0, 1], where the best two centers have a risk of 1/48."""
    return (left**3 + (right - left) ** 3 / 4 + (1 - right) ** 3) / 3 - 1 / 48


@pytest.fixture(scope="module")
def contract():
    options = {"model_class": CLASS, "shift": bc.NoShift()}
    return bc.certify(codebook(0.1, 0.5), holdout=(HOLDOUT, None), train=(TRAIN, None), **options)


def test_the_excess_of_a_poor_codebook_is_bounded_closely(contract):
    result = bc.Contract.from_json(contract.to_json()).evaluate()
    assert result.verdict == "certified"
    assert result.confidence >= 0.95
    assert true_excess(0.1, 0.5) <= result.bound <= 1.3 * true_excess(0.1, 0.5)


def test_the_three_checks_close_a_route_alone(contract):
    result = contract.replace(claims=contract.claims[:1], measurements=()).evaluate()
    terms = {term.name: term.amount for term in result.claims[0].terms}
    assert (result.verdict, result.claims[0].route) == ("certified", "in-class")
    assert terms["optimization"] == pytest.approx(true_excess(0.1, 0.5), rel=0.1)
    assert terms["estimation"] > 2 * 10 * 0.25 / np.sqrt(4000)


def test_the_classical_mean_bound_reaches_every_step():
    options = {"holdout": HOLDOUT, "train": TRAIN, "model_class": CLASS, "method": "kl"}
    contract = bc.certify(codebook(0.1, 0.5), **options)
    measured = contract.measurements[0].evidence
    delta = contract.measurements[0].confidence.delta / 2

    def kl_limit(mean, n, end):
        """The mean at which the Chernoff bound is delta, on the side of `end`."""
        share = mean / measured.loss_cap
        return measured.loss_cap * brentq(
            lambda p: n * entropy([share, 1 - share], [p, 1 - p]) + np.log(delta), share, end
        )

    risk = kl_limit(-codebook(0.1, 0.5).score(HOLDOUT) / len(HOLDOUT), len(HOLDOUT), 1 - 1e-9)
    floor = kl_limit(np.mean(measured.block_floors), len(measured.block_floors), 1e-9)
    assert contract.evaluate().bound == pytest.approx(risk - floor, rel=0.01)
    assert contract.spans.optimization.evidence.method == "kl"


def test_coverage_over_fresh_samples():
    rng, model = np.random.default_rng(1), codebook(0.0, 0.2)
    results = [
        bc.certify(model, holdout=rng.random((300, 1)), model_class=CLASS).evaluate()
        for _ in range(40)
    ]
    assert sum(each.bound < true_excess(0.0, 0.2) for each in results) <= 4
    # Control: the held-out risk less the true optimum, with no confidence step, often misses.
    plug_in = [each.claims[1].estimate - 1 / 48 for each in results]
    assert sum(each < true_excess(0.0, 0.2) for each in plug_in) > 10


def test_a_subsampled_floor_is_paid_for(monkeypatch):
    monkeypatch.setattr(floor, "_WORK", 0)
    monkeypatch.setattr(floor, "block_size", lambda clusters: 60)
    train, holdout = np.random.default_rng(0).random((2, 1600, 2))
    model = MiniBatchKMeans(3, n_init=1, random_state=0).fit(train)
    declared = bc.Codebooks(clusters=3, radius=1.5)
    contract = bc.certify(model, holdout=holdout[:200], train=train, model_class=declared)
    span = contract.spans.optimization
    assert len(span.evidence.subsample_floors) == 16
    assert contract.evaluate().confidence == 0.95
    free = contract.spans.replace(optimization=span.replace(confidence="deterministic"))
    assert contract.replace(spans=free, measurements=()).evaluate().verdict == "open"


def test_a_pipeline_on_sparse_rows_leaves_the_training_deviation_unknown():
    train, holdout = map(sparse.csr_array, np.random.default_rng(0).random((2, 200, 5), np.float32))
    model = make_pipeline(Normalizer(), KMeans(2, random_state=0)).fit(train)
    declared = bc.Codebooks(clusters=2, radius=1)
    contract = bc.certify(model, holdout=holdout, train=train, model_class=declared)
    assert contract.spans.estimation.evidence.rule == "unknown"
    assert contract.evaluate().verdict == "reference-bounded"


@pytest.mark.parametrize(
    "change",
    [
        {"model_class": None},
        {"model_class": "codebooks"},
        {"model_class": CLASS.replace(clusters=3)},
        {"model_class": CLASS.replace(radius=5)},
        {"target": bc.BoundedLoss(name="squared-distance", low=0, high=0.5)},
        {"target": bc.BoundedLoss(low=0, high=2)},
    ],
)
def test_evidence_for_another_class_or_target_is_withdrawn(contract, change):
    edited = contract.replace(decision=contract.decision.replace(**change))
    assert edited.evaluate().claims[0].verdict == "open"


@pytest.mark.parametrize(
    "change", [{"loss_cap": 0.2}, {"clusters": 1}, {"block_floors": [10.0] * 8}]
)
def test_held_out_evidence_must_fit_the_class(contract, change):
    measured = contract.measurements[0]
    edited = measured.replace(evidence=measured.evidence.replace(**change))
    alone = contract.replace(spans=bc.Spans(), measurements=[edited])
    assert alone.evaluate().claims[0].verdict == "open"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model_class": None}, r"Codebooks\(clusters=2, radius=R\)"),
        ({"model_class": CLASS.replace(clusters=3)}, "model has 2"),
        ({"model_class": CLASS.replace(origin=[0, 0])}, "1 coordinates"),
        ({"model_class": CLASS.replace(radius=0.1)}, "cluster_centers_ at row 0"),
        ({"model_class": CLASS.replace(radius=0.45)}, "holdout at row"),
        ({"train": TRAIN + 1}, "train at row"),
        ({"train": HOLDOUT}, "is the training table"),
        ({"comparator": "bayes"}, "best-in-class"),
        ({"clusters": np.arange(4000)}, "no clusters="),
        ({"threshold": 0.5}, "no threshold"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.certify(codebook(0.25, 0.75), holdout=HOLDOUT, **{"model_class": CLASS} | options)


def test_other_models_are_refused():
    with pytest.raises(bc.InputError, match="not fitted"):
        bc.certify(KMeans(2), holdout=HOLDOUT, model_class=CLASS)
    with pytest.raises(bc.UnsupportedModelError, match="MeanShift"):
        bc.certify(MeanShift(bandwidth=0.3).fit(TRAIN[:10]), holdout=HOLDOUT, model_class=CLASS)
