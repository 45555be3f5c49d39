"""How much more risk a fitted linear model has than the best member of its declared class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from bridgecontract.base.errors import require
from bridgecontract.base.progress import working
from bridgecontract.base.rounding import confidence_of, delta_of, round_down, round_up
from bridgecontract.bounds.excess.curvature import Peak, curvature_applies, curvature_excess
from bridgecontract.bounds.excess.floor import class_floor
from bridgecontract.bounds.excess.limits import ClassLimits
from bridgecontract.bounds.excess.rules import (
    floor_excess,
    share_of,
    textbook_excess,
)
from bridgecontract.bounds.mean.blur import blurred
from bridgecontract.bounds.mean.sample import Method, Sample
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.linear.problem import Problem
from bridgecontract.records.classes import LinearClass

if TYPE_CHECKING:
    from bridgecontract.fitted.estimators.member import LinearMember

RuleName = Literal["curvature", "floor", "textbook"]

# Parts of the failure probability, for the rules that apply. Most goes to the usual winner.
PARTS: dict[RuleName, int] = {"curvature": 42, "floor": 7, "textbook": 1}
_LOSS_CELLS = 100


@dataclass(frozen=True, eq=False)
class FloorInputs:
    """The model's held-out losses, and a floor under every member's mean loss on those rows."""

    losses: Sample
    floor: float


@dataclass(frozen=True, kw_only=True, eq=False)
class ExcessRisk:
    """A model's population risk, less the least risk in its class, in the plain mean loss.

    Attributes:
        limits: The class and the loss.
        delta: The failure probability.
        bounds: Each rule's bound. All hold together, except with probability `delta`.
        shares: Each rule's share of `delta`.
        n: The number of training rows.
        training_loss: The model's mean loss on them, with no penalty or weights, rounded up.
        training_floor: No member has a lower mean loss on them.
        floor: The inputs of the floor rule, where it applies.
        curvature: Those of the curvature rule.
    """

    limits: ClassLimits
    delta: float
    bounds: Mapping[RuleName, float]
    shares: Mapping[RuleName, float]
    n: int
    training_loss: float
    training_floor: float
    floor: FloorInputs | None
    curvature: Peak | None

    @property
    def upper(self) -> float:
        """The excess is at most this, except with probability `delta`."""
        return self.bounds[self.rule]

    @property
    def rule(self) -> RuleName:
        """The rule that gave the smallest bound."""
        return min(self.bounds, key=self.bounds.__getitem__)

    @property
    def confidence(self) -> float:
        """The chance that the bound holds."""
        return confidence_of(self.delta)

    @property
    def training_gap(self) -> float:
        """How much lower a member's mean training loss could be."""
        return max(0.0, self.training_loss - self.training_floor)

    def __str__(self) -> str:
        rules = (f"{rule} {round_up(bound):.4g}" for rule, bound in self.bounds.items())
        return "\n".join(
            [
                f"Excess {self.limits.loss_name} loss is at most {round_up(self.upper):.4g} "
                f"(confidence {self.confidence:g}, by the {self.rule} rule).",
                f"  against       linear models of norm at most {self.limits.weight_norm:g}",
                f"  each rule     {', '.join(rules)}",
                f"  training gap  at most {round_up(self.training_gap):.4g}",
                f"  assumed       independent rows, none with a norm above "
                f"{self.limits.input_norm:g}; a class declared in advance",
            ]
        )


@working("Bounding the excess risk")
def excess_risk(
    estimator: Any,
    *,
    train: tuple[Any, Any],
    holdout: tuple[Any, Any] | None = None,
    model_class: LinearClass,
    confidence: float = 0.95,
) -> ExcessRisk:
    """Bound how far a linear model's risk is above that of the best model in its class.

    Risk is the population mean of the estimator's loss with no penalty and no weights, however the
    model was fitted: logistic or cross-entropy in nats, (score − y)², hinge or squared hinge. In a
    pipeline, the class is linear in the features that reach the last step.

    The rules share the failure probability in the ratio 42 : 7 : 1.

    - curvature, which shrinks as 1/n: the held-out loss is nearly flat at the model and bends
      upward around it. It takes any of these losses but hinge, at most 500 coefficients not
      counting one class's, and rows times coefficients up to 10⁸.
    - floor, as 1/√n: the held-out risk, less a proven floor under every member's.
    - textbook, as 1/√n: twice the deviation over the class, plus the training gap. It needs a
      single score, and a model that does not transform its features.

    It reads `LogisticRegression`, `LinearSVC`, `RidgeClassifier`, and `LinearRegression`, `Ridge`,
    `Lasso` and `ElasticNet` with one target. Their cross-validated forms, SGD with the same losses,
    pipelines, searches and threshold wrappers work too.

    Args:
        estimator: a fitted scikit-learn model.
        train: the pair (X, y) that it was fitted on.
        holdout: a pair (X, y) of fresh rows. Without it, only the loose textbook rule applies.
        model_class: limits on the coefficients and the rows, declared in advance.
        confidence: the chance that the bound holds.

    Claim: with probability at least `confidence`, the excess is at most `upper`.
    Source: the three rules of `bridgecontract.bounds.excess`, each with a preset share of
        the failure probability, so that the smallest may be taken.
    Checked: the model and every given row lie within the declared class.
    Assumed: i.i.d. rows; held-out rows played no part in fitting or selection; every row of the
        population obeys the class's limits, which were not read from the fit or the rows.

    Examples:
        >>> import bridgecontract as bc
        >>> import numpy as np
        >>> from sklearn.linear_model import LogisticRegression
        >>> rng = np.random.default_rng(0)
        >>> X = rng.uniform(-1, 1, size=(4000, 1))
        >>> y = X[:, 0] + rng.logistic(size=4000) > 0
        >>> train, rest = (X[:2000], y[:2000]), (X[2000:], y[2000:])
        >>> model = LogisticRegression().fit(*train)
        >>> lines = bc.LinearClass(weight_norm=3, input_norm=1)
        >>> bc.excess_risk(model, train=train, holdout=rest, model_class=lines).upper < 0.01
        True
    """
    from bridgecontract.fitted.estimators.member import read_member  # It needs scikit-learn.

    delta = delta_of(confidence)
    return member_excess(read_member(estimator, model_class, train=train, holdout=holdout), delta)


def member_excess(member: "LinearMember", delta: float, method: Method = "gaffke") -> ExcessRisk:
    """Apply every rule that covers the member."""
    limits, model, holdout = member.limits, member.coefficients, member.holdout
    shares = _shares(member)
    deltas = {rule: share_of(delta, share) for rule, share in shares.items()}
    training_loss = member.train.ceiling(member.train.at(model))
    training_floor = class_floor(member.train, weight_norm=limits.weight_norm, start=model)
    bounds: dict[RuleName, float] = {}
    curvature = floor = None
    if holdout is not None and "curvature" in shares:
        curvature = curvature_excess(
            limits, model, train=member.train, holdout=holdout, delta=deltas["curvature"]
        )
        bounds["curvature"] = curvature.upper
    if holdout is not None:
        floor = _floor_inputs(member, holdout)
        bounds["floor"] = floor_excess(
            floor.losses,
            floor=floor.floor,
            largest_loss=limits.largest_loss(),
            delta=deltas["floor"],
            method=method,
        )
    if "textbook" in shares:
        bounds["textbook"] = textbook_excess(
            limits,
            n=member.train.design.n,
            tolerance=max(0.0, training_loss - training_floor),
            delta=deltas["textbook"],
        )
    return ExcessRisk(
        limits=limits,
        delta=delta,
        bounds=bounds,
        shares=shares,
        n=member.train.design.n,
        training_loss=training_loss,
        training_floor=training_floor,
        floor=floor,
        curvature=curvature,
    )


def _shares(member: "LinearMember") -> dict[RuleName, float]:
    """Which rules apply depends on no row's value, so their shares are fixed in advance."""
    holdout = member.holdout
    applies = {
        "curvature": holdout is not None and curvature_applies(member.limits, holdout),
        "floor": holdout is not None,
        "textbook": member.fixed_features and member.limits.classes is None,
    }
    parts = {rule: part for rule, part in PARTS.items() if applies[rule]}
    require(
        parts,
        "training rows alone bound the excess only for one score on features that no fitted step "
        "transforms. Pass holdout=(X, y)",
    )
    return {rule: round_down(part / sum(parts.values())) for rule, part in parts.items()}


def _floor_inputs(member: "LinearMember", holdout: Problem) -> FloorInputs:
    limits, model = member.limits, member.coefficients
    losses = summarize(
        holdout.loss.values(holdout.design.scores(model)),
        low=0.0,
        high=limits.largest_loss(member.norm),
        max_cells=_LOSS_CELLS,
    )
    floor = class_floor(holdout, weight_norm=limits.weight_norm, start=model)
    return FloorInputs(blurred(losses), round_down(floor, 6))
