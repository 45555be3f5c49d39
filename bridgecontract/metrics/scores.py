"""The mean of a score that the user computed, where higher is better."""

from typing import TYPE_CHECKING

from bridgecontract.base.errors import require
from bridgecontract.metrics.metric import Mean, Outcomes, ScoredRows
from bridgecontract.metrics.targets import Score, TargetLoss

if TYPE_CHECKING:
    from bridgecontract.base.arrays import Floats
    from bridgecontract.records.decision import Decision

_NEEDS_SCORES = "needs a score of your own on each row, as certify_scores takes"


class MeanScore(Mean):
    """The mean of a score of your own, as `certify_scores` takes.

    The scores stay as they were given, so that every bound and report reads the same way up.
    """

    is_in_target_loss = True

    def unfit_for(self, decision: "Decision") -> str | None:
        return None if isinstance(decision.target, Score) else _NEEDS_SCORES

    def title(self, decision: "Decision") -> str:
        return decision.target.description

    def values(self, rows: ScoredRows, target: TargetLoss) -> "Floats":
        require(isinstance(target, Score), f"the claim on the score {_NEEDS_SCORES}")
        scores: Floats = rows.read(target.reads)
        return scores

    def outcomes(self, decision: "Decision", label: str | None = None) -> Outcomes:
        target = decision.target
        return Outcomes(target.low, target.high) if isinstance(target, Score) else Outcomes(0, 1)
