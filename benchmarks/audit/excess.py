"""The three rules on excess risk within a linear class.

A good fit has almost no excess, so no bound on it could miss. Coverage is therefore counted on
poor models, and on good ones the curvature rule is held against the bet that it must exceed.
"""

from functools import cache, partial

import numpy as np
from scipy import linalg, optimize, special
from sklearn.linear_model import LogisticRegression, Ridge

import bridgecontract as bc
from benchmarks.audit.calibration import MARGIN_LOSSES
from benchmarks.audit.cases import Enumerated, Sampled, Trial
from benchmarks.audit.faults import TooTight
from benchmarks.audit.linear import (
    BENT,
    ESTIMATORS,
    FAR_OUT,
    LOGISTIC,
    MEMBERS,
    RARE,
    TWO_INPUTS,
    Law,
    fitted,
    with_weights,
)
from benchmarks.audit.studies import SAMPLED_DELTA, coins
from benchmarks.populations import population
from bridgecontract.records.evidence.excess import ParabolaExcess

CONFIDENCE = 1 - SAMPLED_DELTA
_UNIT_CLASS = bc.LinearClass(weight_norm=1, input_norm=1.5)
_TINY_CLASS = bc.LinearClass(weight_norm=0.05, input_norm=1)
_CONSTANTS = bc.LinearClass(weight_norm=0.5, input_norm=0.01)


def _every_rule(excess, truth) -> Trial:
    margins = np.sort(list(excess.bounds.values())) - np.reshape(truth, (-1, 1))
    return Trial(margins, frozenset(excess.bounds), excess.delta)


def _on_every_sample(loss: str, *, covers) -> Enumerated:
    """Inputs are 0, so a member is a constant. The model is one near the edge of the class."""
    masses, value, score = coins().masses, MARGIN_LOSSES[loss][0], 0.49
    constants = np.linspace(-1, 1, 2001) * _CONSTANTS.weight_norm
    least = (masses @ [value(-constants), value(constants)]).min(axis=1)
    truth = masses @ value(np.array([-score, score])) - least
    model, train = with_weights(loss, [0], score), (np.zeros((20, 1)), np.arange(20) % 2)

    def trial(counts):
        holdout = np.zeros((counts.sum(), 1)), np.repeat([0, 1], counts)
        found = bc.excess_risk(model, train=train, holdout=holdout, model_class=_CONSTANTS)
        # The textbook rule reads the training rows, which are not drawn here.
        bounds = {rule: bound for rule, bound in found.bounds.items() if rule != "textbook"}
        margins = np.sort(list(bounds.values())) - truth[:, None]
        return Trial(margins, frozenset(bounds), found.delta)

    return Enumerated(f"excess: {loss} loss", trial, masses, n=200, quick_n=40, covers=covers)


def _excess(law: Law, loss: str, weights, rng, *, n: int = 1000, members=MEMBERS):
    model = with_weights(loss, weights[:-1], weights[-1])
    train, holdout = law.draw(n, rng), law.draw(n, rng)
    excess = bc.excess_risk(
        model, train=train, holdout=holdout, model_class=members, confidence=CONFIDENCE
    )
    return _every_rule(excess, law.excess(loss, model, members))


def _excess_on_table(name: str, estimator, rng):
    table = population(name)
    train, holdout = table.draw(1000, rng), table.draw(3000, rng)
    members = bc.LinearClass(
        weight_norm=2 * table.weight_norm,
        input_norm=table.input_norm,
        label_range=None if table.is_binary else (table.y.min(), table.y.max()),
    )
    model = fitted(estimator, *train)
    excess = bc.excess_risk(
        model, train=train, holdout=holdout, model_class=members, confidence=CONFIDENCE
    )
    return _every_rule(excess, table.excess(model))


def _signed(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, such that a row times a member is its margin, with their shares."""
    rows = np.column_stack([X, np.ones(len(y))]) * (2 * y - 1)[:, None]
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    return distinct, counts / len(y)


def bet_matrix(gradients: np.ndarray, shares: np.ndarray, *, reach: float, nats: float, free: int):
    """The rule's norm of a step v is √(vᵀMv), where M² = reach⁴ + (factor·variance / nats)²."""
    factor = min(0.5 + np.sqrt(8 * nats * free), 1.5)
    scaled = factor * gradients.T * shares @ gradients / nats
    return linalg.sqrtm(reach**4 * np.eye(len(scaled)) + scaled @ scaled).real


def exact_bet(loss: str, model: np.ndarray, train, holdout, *, input_norm: float, delta: float):
    """Step 1 of the curvature rule, with none of the later steps' approximations.

    If a member is the best, the excess is at most N·(L/n − mean ln(1 − its gain/N)). N is the
    rule's norm of the step to that member: it covers any row's gain, and adds the gain's variance.
    """
    value, nats = MARGIN_LOSSES[loss][0], -np.log(delta) / len(holdout[1])
    (seen, seen_shares), (rows, shares) = _signed(*train), _signed(*holdout)

    def slope(margins):
        return (value(margins + 1e-6) - value(margins - 1e-6)) / 2e-6

    longest = np.hypot(input_norm, 1)
    reach = longest * np.abs(slope(np.array([-1, 1]) * longest * np.linalg.norm(model))).max()
    matrix = bet_matrix(
        seen * slope(seen @ model)[:, None], seen_shares, reach=reach, nats=nats, free=len(model)
    )

    def bet(members: np.ndarray) -> np.ndarray:
        steps = members - model
        norms = np.sqrt((steps @ matrix * steps).sum(axis=1)) + 1e-300
        gains = value(rows @ model) - value(members @ rows.T)
        return norms * (nats - np.log1p(-gains / norms[:, None]) @ shares)

    return bet


@cache
def _offsets() -> np.ndarray:
    """Points of the plane in every direction, at lengths from 10⁻⁴ to 2."""
    points = np.outer(np.geomspace(1e-4, 2, 50), np.exp(2j * np.pi * np.arange(72) / 72)).ravel()
    return np.column_stack([points.real, points.imag])


def _highest(bet, model: np.ndarray, weight_norm: float) -> float:
    """The peak over a disk: a grid around the model covers it, and a search climbs from there."""

    def within(points):
        lengths = np.linalg.norm(points, axis=1, keepdims=True)
        return points / np.maximum(1, lengths / weight_norm)

    grid = within(model + weight_norm * _offsets())
    start = grid[bet(grid).argmax()]
    climbed = optimize.minimize(lambda w: -bet(within(w[None]))[0], start, method="Nelder-Mead")
    return -climbed.fun


def _above_the_bet(law: Law, loss: str, rng, *, rows=(100, 10_000), members=MEMBERS):
    """The model is a fit, or a fit that was shrunk. The bound must win on every sample."""
    train, holdout = law.draw(1000, rng), law.draw(int(np.exp(rng.uniform(*np.log(rows)))), rng)
    fit = fitted(ESTIMATORS[loss], *train)
    weights = np.append(fit.coef_, fit.intercept_) * rng.choice([1, rng.random()])
    weights /= max(1, 1.001 * np.linalg.norm(weights) / members.weight_norm)
    model = with_weights(loss, weights[:-1], weights[-1])
    excess = bc.excess_risk(model, train=train, holdout=holdout, model_class=members)
    delta = excess.delta * excess.shares["curvature"]
    bet = exact_bet(loss, weights, train, holdout, input_norm=members.input_norm, delta=delta)
    margin = excess.bounds["curvature"] - _highest(bet, weights, members.weight_norm)
    return Trial([margin], frozenset(["curvature"]))


@cache
def _fitted_contract() -> bc.Contract:
    rng = np.random.default_rng(0)
    train, holdout = LOGISTIC.draw(500, rng), LOGISTIC.draw(500, rng)
    model = fitted(LogisticRegression(), *train)
    return bc.certify(model, train=train, holdout=holdout, model_class=MEMBERS, comparator="bayes")


def _stored_parabola(rng):
    """A stored parabola lies above the bet, so its bound must lie above the parabola."""
    contract, (gain, slope, per_nat, curvature) = _fitted_contract(), rng.uniform(0.01, 0.1, 4)
    span = contract.spans.estimation
    stored = ParabolaExcess(
        **{name: getattr(span.evidence, name) for name in ("loss", "measured_in", "norm", "n")},
        **dict.fromkeys(["gain_per_nat", "slope_per_nat"], per_nat),
        gain=gain,
        slope=slope,
        curvature=curvature,
        radius=25,
    )
    result = contract.replace(spans=bc.Spans(estimation=span.replace(evidence=stored))).evaluate()
    t, price = np.linspace(0, 50, 10**4), -per_nat * np.log(span.confidence.delta) / stored.n
    heights = gain + price + (slope + price) * t - curvature * t * np.minimum(t, 25) / 2
    return Trial.of_partial(result, heights.max())


def _on_a_line(log_odds) -> Law:
    inputs = np.linspace(-1.5, 1.5, 15)
    return Law(inputs[:, None], np.full(15, 1 / 15), special.expit(log_odds(inputs)))


_STRAIGHT = _on_a_line(lambda x: 2 * x - 0.5)
_WAVY = _on_a_line(lambda x: x + 2 * np.cos(3 * x))
_BETS = {
    "well specified": partial(_above_the_bet, _STRAIGHT, "logistic"),
    "misspecified": partial(_above_the_bet, _WAVY, "logistic"),
    "rare labels": partial(
        _above_the_bet, _on_a_line(lambda x: x - 4), "logistic", rows=(1000, 50_000)
    ),
    "nearly separable": partial(_above_the_bet, _on_a_line(lambda x: 8 * x), "logistic"),
    "far-out rows": partial(_above_the_bet, FAR_OUT, "logistic"),
    "5 to 40 rows": partial(_above_the_bet, _WAVY, "logistic", rows=(5, 40)),
    "the class's norm binds": partial(_above_the_bet, _STRAIGHT, "logistic", members=_UNIT_CLASS),
    "squared loss": partial(_above_the_bet, _WAVY, "squared"),
    "squared hinge loss": partial(_above_the_bet, _STRAIGHT, "squared-hinge"),
}
_case = partial(Sampled, trials=60, delta=SAMPLED_DELTA)

CASES = [
    _on_every_sample("logistic", covers=["curvature", "floor"]),
    _on_every_sample("squared", covers=["curvature"]),
    _on_every_sample("squared-hinge", covers=["curvature"]),
    _on_every_sample("hinge", covers=["floor"]),
    *(
        Sampled(
            f"curvature above the exact bet: {name}",
            trial,
            trials=100,
            quick_trials=8,
            delta=0,
            covers=["curvature"],
            fault=TooTight(0.3),
        )
        for name, trial in _BETS.items()
    ),
    Sampled(
        "a stored parabola", _stored_parabola, trials=60, delta=0, covers=["excess-curvature/1"]
    ),
    _case(
        "excess: a nearly linear loss, where the rules are tightest",
        partial(_excess, TWO_INPUTS, "logistic", [0, 0], members=_TINY_CLASS),
        trials=100,
    ),
    _case(
        "excess: the textbook rule",
        partial(_excess, RARE, "logistic", [0, 0, 0.9], members=_UNIT_CLASS),
        covers=["textbook"],
    ),
    _case("excess: a poor model", partial(_excess, BENT, "logistic", [0, 1, 1])),
    _case("excess: rare labels", partial(_excess, RARE, "logistic", [0, 0, -1])),
    _case("excess: far-out rows", partial(_excess, FAR_OUT, "logistic", [4, 1])),
    _case(
        "excess: the class's norm binds",
        partial(_excess, LOGISTIC, "logistic", [0, 0, 0], members=_UNIT_CLASS),
    ),
    _case(
        "excess: ISLR/Default",
        partial(_excess_on_table, "ISLR/Default", LogisticRegression(class_weight="balanced")),
        trials=40,
    ),
    _case(
        "excess: ISLR/Wage", partial(_excess_on_table, "ISLR/Wage", Ridge(alpha=10**5)), trials=40
    ),
]
