"""Proven optimization gaps for linear models, from any solver.

`gap` is the whole job in one call. `Problem`, `bracket` and `dual_floor` are its steps.
"""

from bridgecontract.duality.bracketing import Bracket, bracket
from bridgecontract.duality.coefficients import gap
from bridgecontract.duality.floor import dual_floor
from bridgecontract.duality.result import OptimizationGap
from bridgecontract.linear.design import Design
from bridgecontract.linear.named import LossName, named_loss
from bridgecontract.linear.penalty import Penalty
from bridgecontract.linear.problem import Problem

__all__ = [
    "Bracket",
    "Design",
    "LossName",
    "OptimizationGap",
    "Penalty",
    "Problem",
    "bracket",
    "dual_floor",
    "gap",
    "named_loss",
]
