"""The metrics of a model that abstains, or gives sets or intervals."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from bridgecontract.metrics.metric import Mean, Metric, Outcomes, ScoredRows
from bridgecontract.metrics.targets import TargetLoss
from bridgecontract.metrics.targets.hedged import (
    ABSTAINED,
    Abstaining,
    Intervals,
    PredictionSets,
    Region,
)

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats
    from bridgecontract.records.decision import Decision


class HedgingMetric(Metric):
    """A metric that exists under one kind of target."""

    under: ClassVar[type[TargetLoss]] = Abstaining
    example: ClassVar[str] = "Abstaining(below=...) or Abstaining(value=...)"

    def unfit_under(self, target: TargetLoss) -> str | None:
        return None if isinstance(target, self.under) else f"needs target={self.example}"


class Share(HedgingMetric, Mean):
    """The share of rows on which something happens."""

    def is_discrete(self, target: TargetLoss) -> bool:
        return True

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        return Outcomes(0.0, 1.0, (0.0, 1.0))


class Answered(Share):
    """The share of rows that get an answer."""

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        answered: Floats = 1.0 * (rows.read("answers") != ABSTAINED)
        return answered


class AnsweredError(Share):
    """The share of answers that are wrong."""

    def minus_comparator(self) -> Metric:
        return AnsweredErrorDifference(self.noun, compared=True)

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        wrong = rows.losses(target).copy()
        wrong[rows.read("answers") == ABSTAINED] = float("nan")
        return wrong

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        return replace(super().outcomes(decision), conditional=True)


class AnsweredErrorDifference(HedgingMetric):
    """No mean over rows, since the two models answer different ones."""

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        return Outcomes(0.0, 1.0, conditional=True)


class Coverage(Share):
    """The share of rows whose label is in their set or interval."""

    under = Region
    example = "PredictionSets() or Intervals()"

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        return 1 - rows.losses(target)


class SetSize(HedgingMetric, Mean):
    """The mean number of classes in a set."""

    under = PredictionSets
    example = "PredictionSets()"

    def unit(self, target: TargetLoss) -> str:
        return "classes"

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        sizes: Floats = rows.read("sets").sum(axis=1, dtype=float)
        return sizes

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        return Outcomes(0.0, float(len(decision.class_names)))


class IntervalWidth(HedgingMetric, Mean):
    """The mean distance between the ends."""

    def unfit_under(self, target: TargetLoss) -> str | None:
        if _max_width(target):
            return None
        return "needs target=Intervals(max_width=...), since one rare wide interval moves the mean"

    def unit(self, target: TargetLoss) -> str:
        return "width"

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        ends: Any = rows.read("intervals")
        widths: Floats = (ends[:, 1] - ends[:, 0]).clip(max=_max_width(target))
        return widths

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        return Outcomes(0.0, _max_width(decision.target) or 1.0)


def _max_width(target: TargetLoss) -> float | None:
    return target.max_width if isinstance(target, Intervals) else None
