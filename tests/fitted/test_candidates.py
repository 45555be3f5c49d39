import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

import bridgecontract as bc
from benchmarks.logistic import strength

ROUTES = ["direct", "in-class", "oracle"]
UNIT = bc.BoundedLoss(low=0, high=1)
REGRET_ONLY = [bc.Claim("regret", comparator="best-in-class")]


@pytest.fixture(scope="module")
def population():
    """A real table as the population, with each candidate's true error rate."""
    X, y = load_breast_cancer(return_X_y=True)
    X = scale(X)
    models = {
        f"C={C}": LogisticRegression(**strength(1 / C)).fit(X[::4], y[::4])
        for C in (0.001, 0.01, 0.1, 10)
    }
    return X, y, models, {name: 1 - model.score(X, y) for name, model in models.items()}


def certified(population, n=3000, seed=0, **options):
    X, y, models, _ = population
    rows = np.random.default_rng(seed).integers(len(y), size=n)
    return bc.certify_candidates(models, holdout=(X[rows], y[rows]), shift=bc.NoShift(), **options)


@pytest.mark.parametrize("chosen", [None, "C=0.01"])
@pytest.mark.parametrize(
    ("route", "slack"), [("direct", 0.02), ("in-class", 0.03), ("oracle", 0.08)]
)
def test_each_route_bounds_the_true_regret(population, route, slack, chosen):
    contract, risks = certified(population, route=route, chosen=chosen), population[3]
    result = bc.Contract.from_json(contract.to_json()).evaluate()
    regret = risks[contract.subject.name] - min(risks.values())
    assert (result.verdict, result.claims[0].route, result.confidence) == ("certified", route, 0.95)
    assert regret <= result.bound <= regret + slack
    assert result.claims[1].bound >= risks[contract.subject.name]


def test_a_poor_choice_shows_as_optimization_error(population):
    terms = certified(population, route="in-class", chosen="C=0.001").evaluate().claims[0].terms
    assert max(terms, key=lambda term: term.amount).name == "optimization"


def test_the_best_of_many_equal_candidates_gains_nothing_from_its_luck():
    rng, misses, unpaid_misses = np.random.default_rng(0), 0, 0
    for _ in range(40):
        losses = list((rng.random((20, 100)) < 0.5) * 1.0)
        options = {"target": UNIT, "claims": [bc.Claim("risk")]}
        contract = bc.certify_candidates(losses, **options)
        misses += contract.evaluate().bound < 0.5
        chosen = contract.subject.name
        unpaid = bc.certify_candidates(losses, chosen=chosen, preselected=True, **options)
        unpaid_misses += unpaid.evaluate().bound < 0.5
    assert misses <= 6  # At a miss rate of 0.05, more has a chance of 0.003.
    assert unpaid_misses >= 15


def test_a_surrogate_that_prefers_the_wrong_candidate_gives_no_false_bound():
    # The calibrated forecast is just short of the threshold; the rash one decides rightly.
    labels = np.random.default_rng(0).random(20_000) < 0.6
    forecasts = {"cautious": np.full(20_000, 0.49), "rash": np.full(20_000, 0.99)}
    contract = bc.certify_candidates(forecasts, holdout=(None, labels), route="in-class")
    assert contract.subject.name == "cautious"
    assert 0.2 <= contract.evaluate().bound <= 0.24


def test_two_candidates_cost_no_more_than_one_comparison():
    ours, theirs = (np.random.default_rng(0).random((2, 500)) < 0.3) * 1.0
    contract = bc.certify_candidates([ours, theirs], target=UNIT, chosen=0, claims=REGRET_ONLY)
    paired = bc.bounds.mean_upper(ours - theirs, low=-1, high=1)
    assert contract.evaluate().bound == pytest.approx(paired)


def test_priors_favor_the_simpler_candidate():
    losses = {"simple": np.full(200, 0.3), "rich": np.full(200, 0.29)}
    options = {"target": UNIT, "route": "oracle"}
    assert bc.certify_candidates(losses, **options).subject.name == "rich"
    for priors in ([100, 1], {"rich": 1, "simple": 100}):
        assert bc.certify_candidates(losses, priors=priors, **options).subject.name == "simple"


@pytest.mark.parametrize("route", ROUTES)
def test_copies_within_a_cluster_add_no_evidence(route):
    rng = np.random.default_rng(0)
    labels, scores = rng.random(200) < 0.5, rng.random((3, 200))
    once = bc.certify_candidates(list(scores), holdout=(None, labels), route=route)
    repeated = bc.certify_candidates(
        list(scores.repeat(5, axis=1)),
        holdout=(None, labels.repeat(5)),
        clusters=np.arange(200).repeat(5),
        route=route,
    )
    assert repeated.evaluate().bound == pytest.approx(once.evaluate().bound, rel=1e-3)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "options",
    [
        {"target": bc.Costs(false_positive=1, false_negative=10), "threshold": 0.1},
        {"target": bc.LogLoss(0.01), "method": "kl"},
        {"shift": bc.LabelShift(positive_rate=(0.5, 0.7))},
        {"shift": bc.LikelihoodRatio(1.5), "groups": np.arange(569) % 2},
        {"holdout_from": "deployment", "shift": None},
    ],
)
def test_targets_and_shifts_keep_the_confidence(population, route, options):
    X, y, models, _ = population
    options = {"shift": bc.NoShift(), "route": route} | options
    result = bc.certify_candidates(models, holdout=(X, y), **options).evaluate()
    assert result.verdict == "certified"
    assert result.confidence >= 0.95


def test_many_classes_and_regression():
    X, y = load_digits(return_X_y=True)
    models = [LogisticRegression(**strength(1 / C)).fit(X[:300] / 16, y[:300]) for C in (0.001, 1)]
    options = {"holdout": (X[300:] / 16, y[300:]), "route": "in-class"}
    contract = bc.certify_candidates(models, surrogate=bc.LogLoss(0.01), **options)
    assert (contract.subject.name, contract.evaluate().bound) == ("1", 0)
    options = {"holdout": (None, y), "target": bc.SquaredError(low=0, high=9), "route": "in-class"}
    contract = bc.certify_candidates([np.full(len(y), 4.5), np.zeros(len(y))], chosen=1, **options)
    assert contract.evaluate().bound == pytest.approx(np.mean(y**2 - (y - 4.5) ** 2), rel=0.1)


@pytest.mark.parametrize("route", ROUTES)
def test_evidence_for_another_class_is_withdrawn(population, route):
    contract = certified(population, n=200, route=route)
    names = contract.decision.model_class.names
    for other in (bc.Candidates([*names, "extra"]), bc.Candidates(list("abcd")), "models", None):
        edited = contract.replace(decision=contract.decision.replace(model_class=other))
        assert edited.evaluate().claims[0].verdict == "open"


def edited(contract, name, **changes):
    span = getattr(contract.spans, name)
    span = span.replace(evidence=span.evidence.replace(**changes))
    return contract.replace(spans=contract.spans.replace(**{name: span}))


def test_the_oracle_route_checks_its_penalties_and_its_table(population):
    contract = certified(population, n=200, route="oracle")
    scores = contract.spans.estimation.evidence.scores
    small = [score.replace(penalty=score.penalty / 2) for score in scores]
    one = edited(contract, "optimization", scores=small)
    for broken in (one, edited(one, "estimation", scores=small)):
        assert broken.evaluate().claims[0].verdict == "open"


@pytest.mark.parametrize("change", [{"scale": 100}, {"reduction": "sum", "n": 200}])
def test_a_unit_cannot_shrink_the_gap_in_a_table_of_means(population, change):
    contract = certified(population, n=200, route="oracle", chosen="C=0.001")
    span = contract.spans.optimization
    spans = contract.spans.replace(optimization=span.replace(unit=span.unit.replace(**change)))
    result = contract.replace(spans=spans).evaluate()
    assert (result.claims[0].verdict, result.gaps[0].code) == ("open", "unit-mismatch")


@pytest.mark.parametrize("route", ROUTES)
def test_evidence_on_the_winner_does_not_certify_a_rival(population, route):
    contract = certified(population, n=200, route=route)
    for name, verdict in [("C=0.001", "open"), ("tumor screen", "certified")]:
        renamed = contract.replace(subject=contract.subject.replace(name=name))
        assert renamed.evaluate().claims[0].verdict == verdict


def test_two_spans_must_name_the_same_choice(population):
    contract = certified(population, n=200, route="in-class", name="tumor screen")
    assert edited(contract, "optimization", chosen="C=0.001").evaluate().verdict == "open"


def test_a_candidate_with_no_probabilities_is_sent_to_the_direct_route(population):
    X, y, models, _ = population
    models = models | {"svm": LinearSVC().fit(X[::4], y[::4])}
    with pytest.raises(bc.InputError, match=r"'svm' gives no probabilities.*direct"):
        bc.certify_candidates(models, holdout=(X[1::4], y[1::4]), route="in-class")
    assert bc.certify_candidates(models, holdout=(X[1::4], y[1::4])).evaluate().bound < 0.1


def test_a_measured_map_serves_neither_bayes_nor_another_clip(population):
    contract = certified(population, n=200, route="in-class", surrogate=bc.LogLoss(0.01))
    against_bayes = contract.replace(claims=[bc.Claim("regret", comparator="bayes")])
    for broken in (against_bayes, edited(contract, "calibration", surrogate=bc.LogLoss(0.001))):
        assert broken.evaluate().claims[0].verdict == "open"


@pytest.mark.parametrize(
    ("candidates", "options", "message"),
    [
        ([[0, 1]], {}, "at least 2"),
        (np.zeros((2, 2)), {}, "a dict or a list"),
        ({1: [0, 1], "1": [1, 0]}, {}, "same name"),
        ([[0, 1], [0, 1, 1]], {}, "'1' has 3 rows"),
        ([[0, 1], [0, 2]], {}, "declared range"),
        ([[0, 1], [1, 0]], {"chosen": "best"}, "not in"),
        ([[0, 1], [1, 0]], {"preselected": True}, "needs chosen="),
        ([[0, 1], [1, 0]], {"route": "bayes"}, "route is"),
        ([[0, 1], [1, 0]], {"priors": [1, 1]}, "needs route"),
        ([[0, 1], [1, 0]], {"route": "oracle", "priors": [1, 0]}, "positive"),
        ([[0, 1], [1, 0]], {"route": "oracle", "priors": [1]}, "2 entries"),
        ([[0, 1], [1, 0]], {"route": "in-class", "surrogate": bc.Brier()}, "own surrogate"),
        ([[0, 1], [1, 0]], {"counts": [1, 2]}, "counts="),
        ([[0, 1], [1, 0]], {"target": None}, "holdout="),
    ],
)
def test_bad_requests_are_refused(candidates, options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.certify_candidates(candidates, **{"target": UNIT} | options)
