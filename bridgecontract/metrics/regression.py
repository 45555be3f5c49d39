"""The metrics of a regression besides its mean loss."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from bridgecontract.metrics.metric import Mean, Metric, Outcomes, ScoredRows
from bridgecontract.metrics.targets import AbsoluteError, Regression, TargetLoss
from bridgecontract.metrics.targets.capped import CappedLoss

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats
    from bridgecontract.records.decision import Decision


class RootMeanSquare(Mean):
    """RMSE, under the range that the decision's target declares.

    A row's value is its square over the largest error, so the mean has the metric's own range.
    """

    is_transformed = True

    def transformed(self, mean: float, high: float) -> float:
        return high * math.sqrt(max(0.0, mean) / high)

    def minus_comparator(self) -> Metric:
        return RootDifference(self.noun, compared=True, of=self)

    def unfit_under(self, target: TargetLoss) -> str | None:
        if isinstance(target, Regression):
            return None
        return (
            "needs a range for the label, as target=SquaredError(low=..., high=...). With none, "
            'pass target=CappedError(cap=...) and claim "capped-rmse"'
        )

    def unit(self, target: TargetLoss) -> str:
        return "root-mean-square"

    def error(self, target: TargetLoss) -> TargetLoss:
        """The loss that is squared."""
        if isinstance(target, Regression):
            return AbsoluteError(low=target.low, high=target.high)
        return target

    def largest(self, target: TargetLoss) -> float:
        return self.error(target).loss_range()[1]

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        errors = rows.losses(self.error(target))
        return errors * (errors / self.largest(target))

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        return Outcomes(0.0, self.largest(decision.target))


@dataclass(frozen=True)
class UnderCap(Metric):
    """A metric of a capped error: the decision's, or a claim's own."""

    target: TargetLoss | None = None
    phrase: ClassVar[str]

    def error(self, target: TargetLoss) -> TargetLoss:
        return self.target or target

    def unfit_under(self, target: TargetLoss) -> str | None:
        if isinstance(self.error(target), CappedLoss):
            return self.error(target).unfit_beside(target, ())
        return "needs target=CappedError(cap=...) or RelativeError(cap=...)"

    def title(self, decision: "Decision") -> str:
        error = self.error(decision.target)
        return self.phrase.format(error=error.noun, cap=f"{error.loss_range()[1]:.12g}")


class CappedRootMeanSquare(UnderCap, RootMeanSquare):
    """The root mean square of a capped error."""

    phrase = "RMS of the {error} capped at {cap}"


class AtCap(UnderCap, Mean):
    """The share of rows whose error is at least the cap."""

    phrase = "share of rows whose {error} reaches {cap}"

    def is_discrete(self, target: TargetLoss) -> bool:
        return True

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        error = self.error(target)
        return (rows.losses(error) >= error.loss_range()[1]).astype(float)

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        return Outcomes(0.0, 1.0, (0.0, 1.0))


@dataclass(frozen=True, kw_only=True)
class RootDifference(Metric):
    """One root mean square minus the comparator's, which is no mean over rows."""

    of: RootMeanSquare

    def unfit_under(self, target: TargetLoss) -> str | None:
        return self.of.unfit_under(target)

    def title(self, decision: "Decision") -> str:
        return self.of.title(decision)

    def unit(self, target: TargetLoss) -> str:
        return self.of.unit(target)

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        return Outcomes(0.0, self.of.largest(decision.target), conditional=True)
