"""Closing in on the optimum from both sides, until the gap of a fit is known closely."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up
from bridgecontract.duality.balance import can_balance
from bridgecontract.duality.floor import Floor, dual_floor
from bridgecontract.duality.result import LinearTerms, OptimizationGap
from bridgecontract.linear.losses import Squared
from bridgecontract.linear.problem import Problem
from bridgecontract.linear.refine import proposals

# Refinement ends once the upper bound on the gap is within this share of the lower bound,
SLACK = 0.25
# or within this share of the objective.
RESOLUTION = 1e-11


@dataclass(frozen=True, eq=False)
class Bracket:
    """The objective of a fit, and two numbers between which the optimum lies.

    Attributes:
        objective: The objective of the fit.
        penalty: The penalty's part of it.
        rounding: The most that rounding can have moved it.
        floor: No coefficients have a lower objective.
        ceiling: The refined coefficients have at most this objective.
        refined: The best coefficients that were found.
    """

    objective: float
    penalty: float
    rounding: float
    floor: float
    ceiling: float
    refined: Floats

    def gap(self, *, n: int, loss: str) -> OptimizationGap:
        """The bounds on the gap that follow, rounded outward."""
        scale = abs(self.objective)
        return OptimizationGap(
            upper=pad_up(self.objective + self.rounding - self.floor, scale=scale),
            lower=max(pad_down(self.objective - self.rounding - self.ceiling, scale=scale), 0.0),
            objective=self.objective,
            floor=self.floor,
            n=n,
            loss=loss,
            penalty_value=self.penalty,
        )


# Trial steps may overflow. They are then rejected, and a floor that is not finite is ignored.
@np.errstate(all="ignore")
def bracket(problem: Problem, coefficients: Floats) -> Bracket:
    """Bracket the optimum, starting from coefficients of shape (outputs, width).

    Any feasible dual point gives a floor. The one read off the fit is often far too low, so a copy
    of the coefficients is first refined by Newton steps, until the bounds on the gap are within a
    factor of 1.25 or within rounding. The refinement is never trusted: if it goes badly, the
    bracket is wide.

    Args:
        problem: What was minimized.
        coefficients: The fit.
    """
    require(
        not (problem.penalty.nonnegative & (coefficients < 0)).any(),
        "a coefficient is negative, but the problem allows only nonnegative ones",
    )
    fit = problem.at(coefficients)
    objective, penalty = fit.objective, fit.penalty
    rounding = problem.rounding(fit)
    require(
        math.isfinite(objective + rounding),
        "the objective overflows at these coefficients: check that X is the training matrix",
    )
    floor, ceiling, refined = Floor(problem.lowest), objective + rounding, coefficients

    def is_close() -> bool:
        height = ceiling - problem.lowest
        allowed = SLACK * max(objective - ceiling, 0) + RESOLUTION * height + 4 * rounding
        return ceiling - floor.value <= allowed + 2 * min(floor.margin, 1e-9 * height)

    refinement = proposals(problem, fit)
    provable = can_balance(problem, problem.unpenalized)
    # Scores and slopes take as much memory as columns of X, so none outlives its use.
    del fit
    while not is_close() and (proposal := next(refinement, None)):
        gain = ceiling - (reached := problem.ceiling(proposal.point, proposal.slopes))
        if gain > 0:
            ceiling, refined = reached, proposal.point.coefficients
        if not provable and 0 < gain <= 0.1 * (objective - ceiling):
            break
        if proposal.slopes is not None and not is_close():
            found = dual_floor(problem, proposal.point, proposal.slopes)
            floor = found if found.value > floor.value else floor
        del proposal
    # Coefficients under the floor would refute its one assumption, about dependent columns.
    proven = floor.value if floor.value <= ceiling else problem.lowest
    return Bracket(objective, penalty, rounding, proven, ceiling, refined)


def measure(problem: Problem, coefficients: Floats) -> OptimizationGap:
    """The gap of these coefficients, with the description of their objective."""
    design, penalty = problem.design, problem.penalty
    found = bracket(problem, coefficients).gap(n=design.n, loss=problem.loss.name)
    terms = LinearTerms(
        norm=float(np.linalg.norm(coefficients)),
        l1=pad_up(float(np.linalg.norm(penalty.l1)) * math.sqrt(len(coefficients))),
        l2=float(penalty.l2.max(initial=0)),
    )
    nonnegative = bool(penalty.nonnegative.any())
    return replace(
        found,
        lowest=problem.lowest,
        penalty=penalty.kind,
        nonnegative=nonnegative,
        sample_weighted=problem.weights is not None,
        exact_within=_exact_within(problem, coefficients)
        if found.stopped_short is not False
        else 0,
        linear=terms if design.intercept and not nonnegative else None,
    )


def _exact_within(problem: Problem, coefficients: Floats) -> float:
    """The squared loss of errors that are lost in float32, and small beside the labels' spread."""
    if not isinstance(problem.loss, Squared):
        return 0.0
    rounding = (
        16 * float(np.finfo(np.float32).eps) * float(np.abs(coefficients[0]) @ problem.scales)
    )
    centered = problem.loss.targets - problem.mean(problem.loss.targets)
    return min(rounding**2, 1e-6 * problem.mean(centered**2)) / 2
