"""How far a fit is from the optimum of its training objective."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bridgecontract.base.rounding import confidence_of, pad_down, pad_up, round_down, round_up
from bridgecontract.linear.penalty import PenaltyKind

# Below this share of the objective, the printed summary calls a gap negligible.
NEGLIGIBLE_SHARE = 1e-3
# Where the objective is about 0, no share of it is small: a gap this small is then only rounding.
NEGLIGIBLE_GAP = 1e-9


@dataclass(frozen=True, kw_only=True)
class LinearTerms:
    """The norm of a fit, intercept included. At norm r the penalty is at most l1·r + l2·r²/2."""

    norm: float
    l1: float
    l2: float


@dataclass(frozen=True, kw_only=True)
class OptimizationGap:
    """The training objective of a fit, less the least value that any coefficients reach.

    Every number is on the scale of a mean loss per row. A gap on a penalized or weighted objective
    is not a gap on the plain loss: see `is_plain`.

    Attributes:
        upper: the gap is at most this, except with probability `delta`.
        lower: the gap is at least this, because coefficients that much better were found.
        objective: the objective at the fit, penalty included.
        floor: no coefficients reach a lower objective, except with probability `delta`.
        lowest: the objective of a model that predicts every row perfectly; 0 for most losses.
        delta: the chance that the floor is wrong: 0, except for k-means on random blocks of rows.
        n: the number of rows.
        loss: the name of the loss, such as "logistic". "half-squared" is (score − y)² / 2.
        penalty: the kind of penalty in the objective.
        penalty_value: the penalty's part of `objective`.
        nonnegative: whether the optimum is over nonnegative coefficients only.
        sample_weighted: whether rows had unequal sample weights.
        class_weighted: whether classes had unequal weights.
        problems: how many separate problems (targets, classes or pairs) the numbers add up.
        exact_within: a gap this small moves the predictions by no more than float32 rounding.
        linear: set if the floor holds for every linear model with an intercept.
    """

    upper: float
    objective: float
    floor: float
    n: int
    loss: str
    lower: float = 0.0
    lowest: float = 0.0
    delta: float = 0.0
    penalty: PenaltyKind = "none"
    penalty_value: float = 0.0
    nonnegative: bool = False
    sample_weighted: bool = False
    class_weighted: bool = False
    problems: int = 1
    exact_within: float = 0.0
    linear: LinearTerms | None = None

    @property
    def is_plain(self) -> bool:
        """Whether the objective is one unweighted mean loss, with no penalty or constraint."""
        altered = self.nonnegative or self.sample_weighted or self.class_weighted
        return self.penalty == "none" and self.problems == 1 and not altered

    @property
    def stopped_short(self) -> bool | None:
        """Whether the gap exceeds 0.1% of the objective; None if the bounds leave that open."""
        negligible = NEGLIGIBLE_SHARE * (self.objective - self.lowest)
        if self.upper <= negligible or self._is_rounding:
            return False
        # The bounds are refined until they nearly meet, so they can straddle the line.
        return True if self.lower > negligible / 2 else None

    @property
    def _is_rounding(self) -> bool:
        unseen = self.upper <= NEGLIGIBLE_GAP and self.lower < 1e-15
        return unseen or self.upper <= self.exact_within

    def __str__(self) -> str:
        confidence = f" (confidence {confidence_of(self.delta):g})" if self.delta else ""
        lines = [
            self._finding(),
            f"  gap        at most {round_up(self.upper):.4g}{confidence}"
            + (f", at least {round_down(self.lower):.4g}" if self.lower else ""),
            f"  objective  {self.objective:.6g} at the fit; "
            f"nothing reaches below {round_down(self.floor, 6):.6g}",
            f"  minimized  {self._objective_in_words()}",
        ]
        if not self.is_plain:
            lines.append("This is a gap on that objective, not on the plain mean loss.")
        return "\n".join(lines)

    def _finding(self) -> str:
        if self.stopped_short is None:
            return "The fit may have stopped short: the bounds on its gap do not settle that."
        if self.stopped_short and self.loss == "k-means":
            return "The fit stopped short of its optimum: other centers do better. Raise n_init."
        if self.stopped_short:
            return (
                "The fit stopped short of its optimum. "
                "Standardize the features, allow more iterations or lower the solver's tolerance."
            )
        if self.upper > NEGLIGIBLE_SHARE * (self.objective - self.lowest):
            return "The fit reached its optimum: what is left of the gap is rounding."
        return "The fit reached its optimum: more training would gain under 0.1% of the objective."

    def _objective_in_words(self) -> str:
        clauses = {
            "with sample weights": self.sample_weighted,
            "with class weights": self.class_weighted,
            f"plus an {self.penalty} penalty ({self.penalty_value:.4g} at the fit)": (
                self.penalty != "none"
            ),
            "over nonnegative coefficients": self.nonnegative,
            f"summed over {self.problems} problems": self.problems > 1,
        }
        held = [clause for clause, holds in clauses.items() if holds]
        return ", ".join([f"mean {self.loss} loss on {self.n:,} rows", *held])


def total_gap(gaps: Sequence[OptimizationGap], *, n: int) -> OptimizationGap:
    """The gap of a sum of separate objectives with one loss, on a table of n rows."""
    if len(gaps) == 1:
        return replace(gaps[0], n=n)
    kinds = {gap.penalty for gap in gaps} - {"none"} or {"none"}
    return OptimizationGap(
        upper=pad_up(math.fsum(gap.upper for gap in gaps)),
        lower=pad_down(math.fsum(gap.lower for gap in gaps)),
        objective=math.fsum(gap.objective for gap in gaps),
        floor=pad_down(math.fsum(gap.floor for gap in gaps)),
        lowest=math.fsum(gap.lowest for gap in gaps),
        delta=math.fsum(gap.delta for gap in gaps),
        n=n,
        loss=gaps[0].loss,
        penalty=kinds.pop() if len(kinds) == 1 else "elasticnet",
        penalty_value=math.fsum(gap.penalty_value for gap in gaps),
        nonnegative=any(gap.nonnegative for gap in gaps),
        sample_weighted=any(gap.sample_weighted for gap in gaps),
        class_weighted=any(gap.class_weighted for gap in gaps),
        problems=sum(gap.problems for gap in gaps),
        exact_within=math.fsum(min(gap.exact_within, 2 * gap.upper) for gap in gaps),
    )
