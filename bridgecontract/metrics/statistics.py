"""The metrics that are no mean of a value on each row, and so have evidence of their own."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from bridgecontract.metrics.metric import Metric, Outcomes
from bridgecontract.metrics.targets import Reads, TargetLoss

if TYPE_CHECKING:
    from bridgecontract.records.decision import Decision


@dataclass(frozen=True)
class Statistic(Metric):
    """A figure of a classifier on a whole population. It is at most 1."""

    low: float = 0.0
    form: ClassVar[Reads]

    def reads(self, target: TargetLoss) -> Reads:
        return self.form

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        # As with a rate under a condition, a bound on it alone says nothing under a shift.
        return Outcomes(self.low, 1.0, conditional=True)


class RankingMetric(Statistic):
    """How the scores of positive rows compare with those of negative ones."""

    form = "scores"
    survives_label_shift = True


class AreaUnderCurve(RankingMetric):
    """The chance that a positive row scores above a negative one. Gini is twice that, minus 1.

    A tie counts a half. The value is stretched onto the range from `low` to 1.
    """


class KolmogorovSmirnov(RankingMetric):
    """The largest true positive rate minus false positive rate."""


class Reliability(Statistic):
    """How far probabilities lie from the rates that they predict.

    With more than two classes, that is the probability of the likeliest, and how often it is right.
    """

    form = "probabilities"


class CalibrationError(Reliability):
    """The mean distance between predicted and observed rates, over ten bins of equal width."""


class Bias(Reliability):
    """The distance between predicted and observed rates: overall, or in the worst of `bands`."""


class MacroF1(Statistic):
    """The mean F1 of the classes. In the bound, a class with no rows counts as 0."""

    form = "actions"
