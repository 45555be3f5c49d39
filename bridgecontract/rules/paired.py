"""From stored rows to the difference of two models' RMSE, or of their error among answered rows."""

import math
from functools import partial

import numpy as np

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up
from bridgecontract.bounds.f1.quotients import Cells
from bridgecontract.bounds.mean.roots import root_difference_lower, root_difference_upper
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import sample_mean
from bridgecontract.metrics.regression import RootDifference
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.held_out import Stratum
from bridgecontract.records.evidence.paired import (
    AnswersPart,
    HeldOutAnswers,
    HeldOutSquares,
    SquaresPart,
)
from bridgecontract.rules.figures import Figure, figure_of
from bridgecontract.rules.strata import sample_of

_IS_WRONG, _IS_ANSWERED = np.array([0.0, 0.0, 1.0]), np.array([0.0, 1.0, 1.0])


@figure_of.register
def _squares(
    evidence: HeldOutSquares, part: SquaresPart, claim: Claim, decision: Decision
) -> Figure:
    metric = claim.topic.metric
    assert isinstance(metric, RootDifference)
    largest = metric.of.largest(decision.target)

    def sample(stored: Stratum, low: float) -> Sample:
        require(sum(stored.counts) <= evidence.row_count, "a part has more rows than all")
        return sample_of(stored, low, largest)

    samples = sample(part.differences, -largest), sample(part.comparator, 0.0)
    gap, base = map(sample_mean, samples)
    root, scale = partial(metric.of.transformed, high=largest), math.sqrt(largest)
    lower, upper = (
        partial(bound, *samples, precision=evidence.precision)
        for bound in (root_difference_lower, root_difference_upper)
    )
    return Figure(
        None if gap is None or base is None else root(base + gap) - root(base),
        lambda delta: pad_down(scale * lower(delta=delta)),
        lambda delta: pad_up(scale * upper(delta=delta)),
    )


@figure_of.register
def _answers(_: HeldOutAnswers, part: AnswersPart, claim: Claim, decision: Decision) -> Figure:
    counts = np.array(part.counts, np.int64)
    ours = Cells(np.repeat(_IS_WRONG, 3), np.repeat(_IS_ANSWERED, 3))
    theirs = Cells(np.tile(_IS_WRONG, 3), np.tile(_IS_ANSWERED, 3))
    return Figure.of_two_fractions(ours, theirs, counts)
