"""Target losses: what a decision costs on one row.

The arithmetic takes its functions from the arrays that it is given, so NumPy is not loaded here.
"""

from typing import Annotated

from pydantic import Field

from bridgecontract.base.record import tagged_by
from bridgecontract.metrics.targets.base import Constant, CostTable, RangedLoss, Reads, TargetLoss
from bridgecontract.metrics.targets.capped import CappedError, RelativeError
from bridgecontract.metrics.targets.costs import CostMatrix, Costs, ErrorRate, Queue, TabulatedLoss
from bridgecontract.metrics.targets.forecasts import Brier, Forecast, LogLoss
from bridgecontract.metrics.targets.hedged import Abstaining, Intervals, PredictionSets
from bridgecontract.metrics.targets.own import BoundedLoss, OwnValue, Score
from bridgecontract.metrics.targets.regression import (
    AbsoluteError,
    Pinball,
    Regression,
    SquaredError,
)

__all__ = [
    "AbsoluteError",
    "Abstaining",
    "BoundedLoss",
    "Brier",
    "CappedError",
    "Constant",
    "CostMatrix",
    "CostTable",
    "Costs",
    "ErrorRate",
    "Forecast",
    "Intervals",
    "LogLoss",
    "OwnValue",
    "Pinball",
    "PredictionSets",
    "Queue",
    "RangedLoss",
    "Reads",
    "Regression",
    "RelativeError",
    "Score",
    "SquaredError",
    "TabulatedLoss",
    "Target",
    "TargetLoss",
]

Target = Annotated[
    ErrorRate
    | Costs
    | Queue
    | CostMatrix
    | AbsoluteError
    | SquaredError
    | Pinball
    | CappedError
    | RelativeError
    | Abstaining
    | PredictionSets
    | Intervals
    | LogLoss
    | Brier
    | BoundedLoss
    | Score,
    Field(discriminator="kind"),
    tagged_by("kind"),
]
