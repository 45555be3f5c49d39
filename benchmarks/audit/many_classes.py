"""Excess cross-entropy of a multinomial model, and the routes that rest on it."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression

import bridgecontract as bc
from benchmarks.audit.cases import Sampled, Trial
from benchmarks.audit.excess import CONFIDENCE, bet_matrix
from benchmarks.audit.studies import SAMPLED_DELTA

INPUTS = np.linspace(-1.5, 1.5, 13)
ROWS = np.column_stack([INPUTS, np.ones(len(INPUTS))])
MEMBERS = bc.LinearClass(weight_norm=6, input_norm=1.5)
UNIT_CLASS = bc.LinearClass(weight_norm=1, input_norm=1.5)


def losses(weights: np.ndarray) -> np.ndarray:
    """The loss of each input and label. Each class has a slope and an intercept."""
    return -special.log_softmax(ROWS @ weights.reshape(-1, 2).T, axis=1)


def model_of(weights: np.ndarray) -> LogisticRegression:
    model = LogisticRegression()
    model.coef_, model.intercept_ = weights[:, :1], weights[:, 1]
    model.classes_ = np.arange(len(weights))
    return model


def lowest(function, start: np.ndarray, weight_norm: float) -> optimize.OptimizeResult:
    """A local minimum within the class."""

    def inside(weights):
        return weights / max(1, np.linalg.norm(weights) / weight_norm)

    limit = {"type": "ineq", "fun": lambda weights: weight_norm**2 - weights @ weights}
    found = optimize.minimize(function, start.ravel(), constraints=limit, tol=1e-13)
    found.x = inside(found.x)
    found.fun = function(found.x)
    return found


@dataclass(frozen=True, eq=False)
class Mixture:
    """The chance of each input together with each label."""

    masses: np.ndarray

    @classmethod
    def of(cls, *scores) -> "Mixture":
        return cls(special.softmax(np.column_stack(scores), axis=1) / len(INPUTS))

    def draw(self, n: int, rng) -> tuple[np.ndarray, np.ndarray]:
        cells = rng.choice(self.masses.size, n, p=self.masses.ravel())
        places, labels = np.unravel_index(cells, self.masses.shape)
        return INPUTS[places, None], labels

    def shares(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        shares = np.zeros(self.masses.shape)
        np.add.at(shares, (np.searchsorted(INPUTS, X[:, 0]), y), 1 / len(y))
        return shares

    def risk(self, weights: np.ndarray) -> float:
        return float((self.masses * losses(weights)).sum())


@cache
def best(law: Mixture, weight_norm: float) -> optimize.OptimizeResult:
    return lowest(law.risk, np.zeros(2 * law.masses.shape[1]), weight_norm)


def exact_bet(model: np.ndarray, seen: np.ndarray, shares: np.ndarray, nats: float):
    """As for two classes, given the shares of the training rows and of the held-out rows."""
    classes, longest = len(model), np.hypot(MEMBERS.input_norm, 1)
    lead = np.sqrt(2) * longest * np.linalg.norm(model)
    reach = np.sqrt(2) * longest * special.expit(lead + np.log(classes - 1))
    slopes = np.exp(-losses(model))[:, None] - np.eye(classes)
    gradients = np.einsum("iyk,id->iykd", slopes, ROWS).reshape(seen.size, -1)
    matrix = bet_matrix(gradients, seen.ravel(), reach=reach, nats=nats, free=2 * (classes - 1))

    def bet(member: np.ndarray) -> float:
        step = member.reshape(model.shape) - model
        step = (step - step.mean(axis=0)).ravel()
        norm = np.sqrt(step @ matrix @ step) + 1e-300
        gains = losses(model) - losses(member)
        return norm * (nats - (shares * np.log1p(-gains / norm)).sum())

    return bet


def _above_the_bet(law: Mixture, rng, *, rows=(300, 20_000), members=MEMBERS):
    """The model is near the best member, or shrunk from there. The bound must always win."""
    n, radius = int(np.exp(rng.uniform(*np.log(rows)))), members.weight_norm
    train, holdout = law.draw(1000, rng), law.draw(n, rng)
    weights = best(law, radius).x.reshape(-1, 2) * rng.choice([1, rng.random()])
    weights += 0.05 * rng.normal(size=weights.shape)
    weights /= max(1, 1.001 * np.linalg.norm(weights) / radius)
    excess = bc.excess_risk(model_of(weights), train=train, holdout=holdout, model_class=members)
    nats = -np.log(excess.delta * excess.shares["curvature"]) / n
    bet = exact_bet(weights, law.shares(*train), law.shares(*holdout), nats)
    starts = best(law, radius).x + rng.normal(size=(3, weights.size)) * [[0], [0.1], [1]]
    peak = -min(lowest(lambda member: -bet(member), start, radius).fun for start in starts)
    return Trial([excess.bounds["curvature"] - peak], frozenset(["curvature"]))


def _poor_model(law: Mixture, rng, *, members=MEMBERS):
    weights = np.zeros((law.masses.shape[1], 2))
    weights[0] = 0.7
    train, holdout = law.draw(1000, rng), law.draw(2000, rng)
    excess = bc.excess_risk(
        model_of(weights), train=train, holdout=holdout, model_class=members, confidence=CONFIDENCE
    )
    truth = law.risk(weights) - best(law, members.weight_norm).fun
    margins = np.sort(list(excess.bounds.values())) - truth
    return Trial(margins, frozenset(excess.bounds), excess.delta)


def _certified(law: Mixture, weights: np.ndarray, rng, **options) -> bc.Result:
    train, holdout = law.draw(500, rng), law.draw(2000, rng)
    options |= {"model_class": MEMBERS, "confidence": CONFIDENCE}
    return bc.certify(model_of(weights), train=train, holdout=holdout, **options).evaluate()


def _in_class_route(rng):
    weights, claims = np.zeros((3, 2)), [bc.Claim("regret", comparator="best-in-class")]
    result = _certified(WAVY, weights, rng, target=bc.LogLoss(1e-9), claims=claims)
    return Trial.against(result, WAVY.risk(weights) - best(WAVY, MEMBERS.weight_norm).fun)


STRAIGHT = Mixture.of(-2 * INPUTS, 0.5 + 0 * INPUTS, 2 * INPUTS)
WAVY = Mixture.of(INPUTS + 2 * np.cos(3 * INPUTS), -2 * INPUTS, INPUTS**2)
RARE = Mixture.of(INPUTS, -INPUTS, 0 * INPUTS, INPUTS / 2 - 4)
SEPARABLE = Mixture.of(-8 * INPUTS, 3 + 0 * INPUTS, 8 * INPUTS)
_BETS = {
    "well specified": partial(_above_the_bet, STRAIGHT),
    "misspecified": partial(_above_the_bet, WAVY),
    "a rare class": partial(_above_the_bet, RARE, rows=(3000, 50_000)),
    "nearly separable": partial(_above_the_bet, SEPARABLE),
    "5 to 40 rows": partial(_above_the_bet, WAVY, rows=(5, 40)),
    "the class's norm binds": partial(_above_the_bet, STRAIGHT, members=UNIT_CLASS),
}
_case = partial(Sampled, trials=60, delta=SAMPLED_DELTA)

CASES = [
    *(
        Sampled(
            f"many classes, above the exact bet: {name}",
            trial,
            trials=60,
            quick_trials=4,
            delta=0,
            covers=["curvature"],
        )
        for name, trial in _BETS.items()
    ),
    _case("many classes: a poor model", partial(_poor_model, WAVY), covers=["curvature"]),
    _case(
        "many classes: a rare class, in a small class of models",
        partial(_poor_model, RARE, members=UNIT_CLASS),
        covers=["curvature", "floor"],
    ),
    _case("many classes: in-class route", _in_class_route, covers=["excess-curvature/2"]),
]
