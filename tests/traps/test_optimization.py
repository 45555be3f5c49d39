"""Ways in which a solver's success could be mistaken for a small optimization term."""

import numpy as np
import pytest
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.svm import SVC

import bridgecontract as bc
from benchmarks.gap_oracle import Reference
from benchmarks.logistic import strength
from bridgecontract.duality.result import OptimizationGap
from bridgecontract.fitted.estimators.span import optimization_span
from bridgecontract.heldout.stored.draft import Draft
from tests.contracts import document, edited, evaluate, gaps_of, span
from tests.duality.cases import table

pytestmark = pytest.mark.filterwarnings("ignore")

# x is −1 or +1 with masses 0.3 and 0.7, and the label's mean is 0.1 or 0.9: exactly 0.5 + 0.4·x.
X = np.repeat([-1.0, 1.0], [30, 70])[:, None]
Y = np.repeat([1.0, 0.0, 1.0, 0.0], [3, 27, 63, 7])
SHRUNK = Ridge(alpha=300).fit(X, Y)
PLAIN_GAP = 21 / 256


def linear(weight_norm):
    return {"kind": "linear", "weight_norm": weight_norm, "input_norm": 10}


def contract(gap, model_class, loss):
    """A contract whose bound is its optimization term alone: every other term is stated as 0."""
    identity = {"rule": "stated/1", "value": 0, "source": "the sample is the population"}
    data = document(
        claims=[{"metric": "regret", "comparator": "best-in-class"}],
        decision={
            "target": {"kind": "bounded-loss", "name": loss, "low": 0, "high": 1e9},
            "model_class": model_class,
        },
        estimation=span("uniform-deviation", identity, unit=loss),
    )
    draft = Draft(bc.Decision.from_data(data["decision"]), {"issued": "2029-12-01"})
    return edited(data, "spans.optimization", optimization_span(gap, draft).model_dump(mode="json"))


def test_a_penalized_gap_of_zero_does_not_close_the_route():
    gap = bc.optimization_gap(SHRUNK, X, Y)
    assert gap.upper < 1e-12
    assert np.mean((SHRUNK.predict(X) - Y) ** 2) - 0.09 == pytest.approx(PLAIN_GAP)
    data = contract(gap, "lines", "squared")
    assert evaluate(data).bound is None

    relabeled = evaluate(edited(data, "spans.optimization.quantity", "objective-gap"))
    assert relabeled.bound is None
    assert ("quantity-mismatch", "spans.optimization") in gaps_of(relabeled)


def test_within_a_declared_class_the_largest_penalty_is_paid_for():
    gap = bc.optimization_gap(SHRUNK, X, Y)
    bounds = [evaluate(contract(gap, linear(norm), "squared")).bound for norm in (0.65, 2)]
    assert bounds == pytest.approx([3 * (norm**2 - 0.0875**2) for norm in (0.65, 2)])
    assert min(bounds) >= PLAIN_GAP


def test_an_l1_penalty_is_paid_for_at_its_largest_in_the_class():
    rows, y = table("half-squared")
    plain, model = Reference(rows, y, "half-squared"), Lasso(0.4).fit(rows, y)
    norm = float(np.linalg.norm(plain.solve()))
    true = np.mean((model.predict(rows) - y) ** 2) - 2 * plain.optimum()
    bound = evaluate(contract(bc.optimization_gap(model, rows, y), linear(norm), "squared")).bound
    assert bound == pytest.approx(2 * 0.4 * (3**0.5 * norm - np.abs(model.coef_).sum()), rel=1e-4)
    assert 0.1 < true <= bound


def test_a_fit_outside_the_class_is_withdrawn():
    result = evaluate(contract(bc.optimization_gap(SHRUNK, X, Y), linear(0.4), "squared"))
    assert result.bound is None
    assert ("outside-class", "spans.optimization") in gaps_of(result)


@pytest.mark.parametrize(
    ("model", "loss"),
    [(Ridge(fit_intercept=False), "squared"), (Ridge(positive=True), "squared"), (SVC(), "hinge")],
)
def test_a_floor_over_other_models_says_nothing_of_a_linear_class(model, loss):
    result = evaluate(contract(bc.optimization_gap(model.fit(X, Y), X, Y), linear(5), loss))
    assert result.bound is None
    assert ("class-mismatch", "spans.optimization") in gaps_of(result)


def test_a_weighted_gap_is_not_a_gap_on_the_plain_loss():
    model = LogisticRegression(**strength(0), class_weight="balanced").fit(X, Y)
    gap = bc.optimization_gap(model, X, Y)
    assert evaluate(contract(gap, "lines", "weighted-logistic")).bound < 1e-6
    data = contract(gap, "lines", "logistic")
    assert evaluate(data).bound is None
    relabeled = evaluate(edited(data, "spans.optimization.unit", "logistic"))
    assert ("unit-mismatch", "spans.optimization") in gaps_of(relabeled)


def test_a_small_gradient_is_not_a_small_gap():
    x, y = np.array([[-1e-4], [1e-4]]), [0, 1]
    model = LogisticRegression(**strength(0)).fit(x, y)
    model.coef_[:] = 0  # Where the default tolerance leaves it, with a gradient of 0.00005.
    gap = bc.optimization_gap(model, x, y)
    assert gap.stopped_short
    assert evaluate(contract(gap, linear(1e5), "logistic")).bound == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("field", "value"), [("floor", 1.0), ("penalty", None), ("penalty", 5.0), ("linear.l2", 0.0)]
)
def test_stored_numbers_that_contradict_each_other_are_refused(field, value):
    data = contract(bc.optimization_gap(SHRUNK, X, Y), linear(2), "squared")
    with pytest.raises(bc.InputError, match=r"floor|penalty"):
        evaluate(edited(data, f"spans.optimization.evidence.{field}", value))


def test_a_random_floor_is_not_stored_as_a_deterministic_one():
    gap = OptimizationGap(upper=1, objective=2, floor=1, n=10, loss="k-means", delta=0.05)
    with pytest.raises(bc.InputError, match="deterministic"):
        contract(gap, "codebooks", "k-means")
