"""The target loss on each row, and the constant action that it is fair to compare with."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Floats, finite_floats, refuse_rows
from bridgecontract.base.errors import require
from bridgecontract.heldout.columns import Codes
from bridgecontract.metrics.targets import (
    AbsoluteError,
    Brier,
    LogLoss,
    Pinball,
    RangedLoss,
    SquaredError,
    TabulatedLoss,
    Target,
)
from bridgecontract.records.decision import Decision

Regression = AbsoluteError | SquaredError | Pinball


@dataclass(frozen=True)
class Constant:
    """The best action that ignores the inputs, with its mean loss on the rows."""

    action: str
    loss: float


def within_range(values: Any, target: RangedLoss, name: str) -> Floats:
    numbers = finite_floats(values, name)
    refuse_rows(
        (numbers < target.low) | (numbers > target.high),
        numbers,
        name,
        f"is outside the declared range [{target.low:g}, {target.high:g}]. "
        "Declare a range that every row must obey, or clip what is served",
    )
    return numbers


def action_losses(target: Target, labels: Codes, actions: NDArray[Any]) -> Floats:
    if isinstance(target, TabulatedLoss):
        return np.asarray(np.array(target.table())[labels, actions], dtype=np.float64)
    return np.asarray(labels != actions, dtype=np.float64)


def regression_losses(target: Regression, labels: Floats, predictions: Floats | float) -> Floats:
    errors = labels - predictions
    if isinstance(target, Pinball):
        return np.maximum(target.quantile * errors, (target.quantile - 1) * errors)
    return errors * errors if isinstance(target, SquaredError) else np.abs(errors)


def forecast_losses(target: LogLoss | Brier, labels: Codes, probabilities: Floats) -> Floats:
    classes = probabilities.shape[1]
    require(target.clip * classes <= 1, f"clip={target.clip} is too large for {classes} classes")
    served = np.clip(probabilities, target.clip, 1 - target.clip)
    truth = np.arange(len(labels)), labels
    if isinstance(target, LogLoss):
        return np.asarray(0.0 - np.log(served[truth]), dtype=np.float64)
    served[truth] -= 1
    return np.asarray(np.einsum("ij,ij->i", served, served) / 2, dtype=np.float64)


def constant_for_classes(decision: Decision, labels: Codes, weights: Floats | None) -> Constant:
    target, names = decision.target, decision.class_names
    totals = np.bincount(labels, weights, minlength=len(names))
    shares = totals / totals.sum()
    if isinstance(target, LogLoss | Brier):
        served = np.clip(shares, target.clip, 1 - target.clip)
        brier = (served @ served + 1) / 2 - served
        losses = -np.log(served) if isinstance(target, LogLoss) else brier
        return Constant("predict the base rates", float(shares @ losses))
    costs = shares @ np.array(target.table()) if isinstance(target, TabulatedLoss) else 1 - shares
    best = int(costs.argmin())
    return Constant(f"always predict {names[best]}"[:200], float(costs[best]))


def constant_for_numbers(target: Regression, labels: Floats, weights: Floats | None) -> Constant:
    if isinstance(target, SquaredError):
        best = float(np.average(labels, weights=weights))
    else:
        level = target.quantile if isinstance(target, Pinball) else 0.5
        best = float(np.quantile(labels, level, weights=weights, method="inverted_cdf"))
    loss = np.average(regression_losses(target, labels, best), weights=weights)
    return Constant(f"always predict {best:.4g}", float(loss))
