"""Fitted models: the routes that `train=` opens, and optimization gaps."""

from functools import partial

import numpy as np
from scipy import special
from sklearn.base import clone
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import bridgecontract as bc
from benchmarks.audit.calibration import MARGIN_LOSSES
from benchmarks.audit.cases import Sampled, Trial, unless
from benchmarks.audit.faults import Patch, TooTight
from benchmarks.audit.held_out import COSTS
from benchmarks.audit.linear import (
    BENT,
    ESTIMATORS,
    FEW_INPUTS,
    LEANING,
    LOGISTIC,
    MEMBERS,
    Law,
    fitted,
    with_weights,
)
from benchmarks.audit.studies import SAMPLED_DELTA
from benchmarks.logistic import strength

CONFIDENCE = 1 - SAMPLED_DELTA


def _certified(law: Law, model_for, rng, **options):
    train, holdout = law.draw(1000, rng), law.draw(2000, rng)
    model = model_for(*train)
    options = {"model_class": MEMBERS, "confidence": CONFIDENCE} | options
    return model, bc.certify(model, train=train, holdout=holdout, **options)


def _bayes_route(loss: str, score: float, rng, *, target=None, threshold=None):
    """Scores lie just on the wrong side of the threshold, where a bridge is tight.

    The approximation error is declared at its true value, and inputs hardly repeat.
    """
    law = LEANING
    model, contract = _certified(
        law,
        lambda *_: with_weights(loss, [1e-3, 0], score),
        rng,
        target=target,
        threshold=threshold,
        claims=[bc.Claim("regret", comparator="bayes")],
        approximation_error=law.approximation_error(loss),
    )
    flags = model.decision_function(law.inputs) >= special.logit(threshold or 0.5)
    return Trial.against(contract.evaluate(), law.bayes_regret(target, 1 * flags))


def _in_class_route(rng):
    claims = [bc.Claim("regret", comparator="best-in-class")]
    model, contract = _certified(
        LOGISTIC,
        partial(fitted, LogisticRegression(**strength(333))),
        rng,
        target=bc.LogLoss(1e-6),
        claims=claims,
    )
    return Trial.against(contract.evaluate(), LOGISTIC.excess("logistic", model))


class _Truth:
    """A challenger that knows the true chances of `BENT`, and so is the hardest there is."""

    classes_ = (0, 1)

    def predict_proba(self, X):
        chances = special.expit(X[:, 0] + 3 * X.prod(axis=1))
        return np.column_stack([1 - chances, chances])


def _challenged(rng):
    """The estimation span gets half of delta, and a refutation may err twice as often."""
    truth = BENT.approximation_error("logistic")
    _, contract = _certified(
        BENT,
        partial(fitted, LogisticRegression()),
        rng,
        comparator="bayes",
        approximation_error=truth,
        challenger=_Truth(),
    )
    declared = contract.spans.approximation
    refuted = declared.assumptions[0].status == "violated"
    return Trial([truth - declared.evidence.challenger_floor, unless(refuted)])


def _repeated_inputs(target, rng):
    model = fitted(DecisionTreeClassifier(max_depth=2), *FEW_INPUTS.draw(100, rng))
    contract = bc.certify(
        model,
        holdout=FEW_INPUTS.draw(20_000, rng),
        target=target,
        claims=[bc.Claim("regret", comparator="bayes")],
        confidence=CONFIDENCE,
    )
    regret = FEW_INPUTS.bayes_regret(target, model.predict(FEW_INPUTS.inputs))
    return Trial.against(contract.evaluate(), regret)


def _objective(model, X, y) -> float:
    """As scikit-learn documents it, on the scale of a mean loss."""
    weights = np.ravel(model.coef_)
    scores = X @ weights + model.intercept_
    if isinstance(model, Lasso):
        return np.mean((scores - y) ** 2) / 2 + model.alpha * np.abs(weights).sum()
    loss = "logistic"
    if isinstance(model, LinearSVC):
        loss, weights = model.loss.replace("_", "-"), np.append(weights, model.intercept_)
    alpha = model.alpha if hasattr(model, "alpha") else 1 / model.C
    penalty = alpha * weights @ weights / (2 * len(y))
    return MARGIN_LOSSES[loss][0]((2 * y - 1) * scores).mean() + penalty


def _stopped_short(estimator, rng):
    """A fit of a few iterations on correlated features, with its height above a converged one."""
    X, y = BENT.draw(200, rng)
    X = X @ rng.normal(size=(2, 4)) + 0.1 * rng.normal(size=(200, 4))
    early = fitted(clone(estimator).set_params(max_iter=int(rng.integers(1, 6))), X, y)
    converged = fitted(clone(estimator).set_params(max_iter=20_000, tol=1e-10), X, y)
    return early, (X, y), _objective(early, X, y) - _objective(converged, X, y)


def _gap(estimator, rng):
    model, train, truth = _stopped_short(estimator, rng)
    return Trial([bc.optimization_gap(model, *train).upper - truth])


def _gap_in_a_contract(rng):
    model, (X, y), truth = _stopped_short(LogisticRegression(), rng)
    return Trial.of_partial(bc.certify(model, train=(X, y), holdout=(-X, y)).evaluate(), truth)


def _class_gap(rng):
    X, y = BENT.draw(200, rng)
    model = fitted(LogisticRegression(**strength(20)), X, y)
    contract = bc.certify(model, train=(X, y), holdout=BENT.draw(50, rng), model_class=MEMBERS)
    alone = contract.replace(spans=bc.Spans(optimization=contract.spans.optimization))
    truth = Law(X, np.full(200, 1 / 200), y).excess("logistic", model)
    return Trial.of_partial(alone.evaluate(), truth)


_case = partial(Sampled, trials=60, delta=SAMPLED_DELTA)
_sure = partial(Sampled, trials=60, delta=0)
_HALVED_DECLARATION = Patch(
    "a challenger refutes at half the gap",
    ":certify",
    lambda certify: (
        lambda model, *, approximation_error, **named: certify(
            model, approximation_error=approximation_error / 2, **named
        )
    ),
)

CASES = [
    _case(
        "Bayes route: error rate",
        partial(_bayes_route, "logistic", 0.01),
        covers=["bayes", "declared-approximation/1", "excess-curvature/2"],
    ),
    _case(
        "Bayes route: costs",
        partial(
            _bayes_route, "logistic", special.logit(1 / 11) - 0.01, target=COSTS, threshold=1 / 11
        ),
        covers=["bayes"],
    ),
    _case(
        "Bayes route: hinge loss", partial(_bayes_route, "hinge", 0.01), covers=["excess-floor/1"]
    ),
    _case("in-class route: log loss", _in_class_route, covers=["in-class"]),
    _case("a challenger against a true declaration", _challenged, fault=_HALVED_DECLARATION),
    _case(
        "repeated inputs",
        partial(_repeated_inputs, None),
        covers=["bayes-regret/1"],
        fault=TooTight(0.4),
    ),
    _case(
        "repeated inputs, with costs",
        partial(_repeated_inputs, bc.Costs(false_positive=5, false_negative=6)),
    ),
    _sure("gap: logistic, in a contract", _gap_in_a_contract, covers=["duality-gap/1"]),
    _sure(
        "gap: plain loss within a class", _class_gap, covers=["class-gap/1"], fault=TooTight(0.001)
    ),
    _sure("gap: lasso", partial(_gap, Lasso(alpha=0.002))),
    _sure("gap: hinge", partial(_gap, ESTIMATORS["hinge"])),
    _sure("gap: squared hinge", partial(_gap, LinearSVC())),
]
