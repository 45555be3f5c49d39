"""False certificates that come from a carelessly named class."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import bridgecontract as bc
from benchmarks.logistic import strength


def two_inputs(n, seed):
    """x = 0 and 1 have masses 0.3 and 0.7, and are positive with chances 0.1 and 0.9."""
    rng = np.random.default_rng(seed)
    x = rng.random(n) < 0.7
    return x[:, None] + rng.uniform(0, 1e-6, size=(n, 1)), rng.random(n) < np.where(x, 0.9, 0.1)


def xor(n, seed):
    X = np.random.default_rng(seed).uniform(-1, 1, size=(n, 2))
    return X, X[:, 0] * X[:, 1] > 0


def certify(model, draw, **keywords):
    train = draw(2000, 0)
    return bc.certify(
        model.fit(*train), train=train, holdout=draw(2000, 1), shift=bc.NoShift(), **keywords
    )


@pytest.mark.parametrize("comparator", ["best-in-class", "bayes"])
def test_a_radius_shrunk_to_an_untrained_model_certifies_no_regret(comparator):
    """The ball holds a scaled Bayes rule, and the model's regret is 0.24."""
    untrained = LogisticRegression(**strength(100_000), fit_intercept=False)
    tiny = bc.LinearClass(weight_norm=0.01, input_norm=1.1)
    result = certify(untrained, two_inputs, model_class=tiny, comparator=comparator).evaluate()
    if comparator == "bayes":  # The model's own risk bounds it, with no help from the class.
        assert result.bound >= 0.24
    else:
        assert result.partial.bound < 0.01
        assert (result.verdict, result.bound) == ("open", None)


def test_radii_are_never_read_from_the_fit_or_the_rows():
    contract = certify(LogisticRegression(), two_inputs)
    assert contract.decision.model_class is None
    assert contract.spans.estimation.evidence.rule == "unknown"
    narrow = bc.LinearClass(weight_norm=10, input_norm=0.5)
    with pytest.raises(bc.InputError, match="above input_norm"):
        certify(LogisticRegression(), two_inputs, model_class=narrow)


@pytest.mark.parametrize("wider", [{"input_norm": 1e4}, {"weight_norm": 1e4}])
def test_evidence_does_not_follow_the_class_when_it_is_widened(wider):
    declared = bc.LinearClass(weight_norm=10, input_norm=1.1)
    contract = certify(
        LogisticRegression(),
        two_inputs,
        model_class=declared,
        comparator="bayes",
        approximation_error=0,
    )
    assert contract.evaluate().verdict == "certified"
    decision = contract.decision.replace(model_class=declared.replace(**wider))
    result = contract.replace(decision=decision).evaluate()
    assert result.verdict == "open"
    assert "class-mismatch" in {gap.code for gap in result.gaps}


def test_the_intercept_belongs_to_the_class():
    """With no input to speak of, a majority vote on 25 rows is wrong, at a known excess."""
    train = np.zeros((25, 1)), np.arange(25) < 16
    holdout = np.zeros((2000, 1)), np.random.default_rng(0).random(2000) < 0.4
    model = LogisticRegression().fit(*train)
    truth = 0.4 * np.log(0.4 / 0.64) + 0.6 * np.log(0.6 / 0.36)
    declared = bc.LinearClass(weight_norm=1, input_norm=1e-9)
    for rows in (holdout, None):
        assert bc.excess_risk(model, train=train, holdout=rows, model_class=declared).upper >= truth
    with pytest.raises(bc.InputError, match="outside its class"):
        bc.excess_risk(model, train=train, model_class=declared.replace(weight_norm=0.1))


SQUARE = {"model_class": bc.LinearClass(weight_norm=5, input_norm=1.5), "comparator": "bayes"}


def test_a_challenger_that_does_no_better_supports_nothing():
    challenger = LogisticRegression(**strength(10)).fit(*xor(2000, 0))
    result = certify(LogisticRegression(), xor, challenger=challenger, **SQUARE).evaluate()
    # The Bayes rule never errs here, so all of the model's error is regret.
    assert result.bound >= certify(LogisticRegression(), xor).evaluate().claims[0].estimate


def test_a_better_challenger_marks_the_declaration_violated():
    tree = DecisionTreeClassifier(random_state=0).fit(*xor(2000, 0))
    contract = certify(LogisticRegression(), xor, challenger=tree, approximation_error=0, **SQUARE)
    span = contract.spans.approximation
    assert 0.5 < span.evidence.challenger_floor <= np.log(2)
    assert [clause.status for clause in span.assumptions] == ["violated"]
    assert contract.evaluate().verdict == "open"
    # Deleting the mark does not bring the span back.
    unmarked = contract.spans.replace(approximation=span.replace(assumptions=()))
    assert contract.replace(spans=unmarked).evaluate().verdict == "open"
