"""Regret within a finite class of frozen candidates, measured on one held-out set.

The population's best candidate is unknown but fixed, so only the comparisons with that one have to
hold: K − 1 of them, and not all K(K − 1) pairs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bridgecontract.base.arrays import Floats, Ints, finite_floats, refuse_rows
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up, require_delta, split_delta
from bridgecontract.bounds.erm.deviation import countable_class_deviation
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.sample import Method, Sample
from bridgecontract.bounds.mean.summary import summarize

MOST_CANDIDATES = 1000
_MOST_LEVELS = 32


class LossTable:
    """Each candidate's loss on each row, in a declared range."""

    def __init__(
        self, losses: Floats, *, low: float, high: float, support: Sequence[float] | None = None
    ) -> None:
        """`losses` has a column per candidate. `support` lists every possible loss, if known."""
        losses = finite_floats(losses, "losses", ndim=2)
        self.n, self.candidates = losses.shape
        require(
            self.n >= 1 and 2 <= self.candidates <= MOST_CANDIDATES,
            f"need a row, and 2 to {MOST_CANDIDATES} candidates as columns, got {losses.shape}",
        )
        require(0 < high - low < np.inf, f"need a finite range of losses, got [{low}, {high}]")
        refuse_rows(
            (losses < low) | (losses > high), losses, "losses", f"is not in [{low}, {high}]"
        )
        self.low, self.high, self.width = low, high, high - low
        self.columns = np.ascontiguousarray(losses.T)
        self.means: Floats = self.columns.mean(axis=1)
        self._levels = None if support is None else np.unique(np.array(support, dtype=np.float64))
        if self._levels is not None:
            refuse_rows(~np.isin(losses, self._levels), losses, "losses", f"is not in {support}")
            contested = self.columns[:, np.ptp(self.columns, axis=0) > 0]
            self._codes = np.ascontiguousarray(np.searchsorted(self._levels, contested))

    def difference(self, member: int, rival: int, *, max_cells: int) -> Sample:
        """A summary of the member's loss minus the rival's; exact where the support is known."""
        values = self.columns[member] - self.columns[rival]
        max_cells = max_cells if self._levels is None else self.n
        sample = summarize(values, low=-self.width, high=self.width, max_cells=max_cells)
        return replace(sample, support=self._differences)

    @cached_property
    def _differences(self) -> tuple[float, ...] | None:
        levels = self._levels
        return None if levels is None else tuple(np.unique(levels - levels[:, None]).tolist())

    def differences(self, member: int, *, max_cells: int) -> tuple[Sample, ...]:
        """The member's loss minus that of each rival that could give the largest upper bound."""
        rivals = [rival for rival in range(self.candidates) if rival != member]
        if self._levels is None or len(self._levels) > _MOST_LEVELS:
            return tuple(self.difference(member, rival, max_cells=max_cells) for rival in rivals)
        size = len(self._levels)
        values, cell = np.unique(np.subtract.outer(self._levels, self._levels), return_inverse=True)
        own = self._codes[member] * size
        pairs = [np.bincount(own + self._codes[rival], minlength=size**2) for rival in rivals]
        counts = np.array([np.bincount(cell.ravel(), each) for each in pairs], dtype=np.int64)
        counts[:, values == 0] += self.n - len(own)
        support = tuple(values.tolist())
        return tuple(
            Sample(values[row > 0], row[row > 0], -self.width, self.width, support=support)
            for row in _undominated(counts)
        )


def regret_upper(
    differences: Sequence[Sample],
    *,
    candidates: int,
    delta: float,
    selected: bool = True,
    method: Method = "gaffke",
) -> float:
    """Bound a candidate's risk minus the least risk of any candidate.

    Claim: with probability at least 1 − delta, the regret is at most the result. If `selected`,
        that holds for all candidates at once, so the rows may choose among them by any rule.
    Source: derived here. Let k be the best candidate. Each of the K − 1 others has an upper bound
        on its mean difference from k, at delta/(K − 1). Which one k is need not be known, because
        the largest bound over a candidate's rivals is at least the one against k. A candidate
        named before the rows were seen needs only its own comparison, at the whole delta.
    Checked: at least two candidates and one difference; 0 < delta < 1.
    Assumed: i.i.d. rows; every candidate frozen before them; `LossTable.differences` as input.
    """
    _require_class(differences, candidates, delta)
    share = split_delta(delta, candidates - 1) if selected else delta
    largest = max(sample_upper(each, delta=share, method=method) for each in differences)
    return max(0.0, pad_up(largest, scale=differences[0].high))


def regret_lower(
    differences: Sequence[Sample], *, candidates: int, delta: float, method: Method = "gaffke"
) -> float:
    """Bound a candidate's risk minus the least risk of any candidate from below.

    Claim: with probability at least 1 − delta, every candidate's regret is at least its result.
    Source: derived here. Regret is at least the mean difference from any rival. The rows choose
        both the candidate and the rival, so all K(K − 1) ordered pairs share delta.
    Checked: at least two candidates and one difference; 0 < delta < 1.
    Assumed: i.i.d. rows; every candidate frozen before them.
    """
    _require_class(differences, candidates, delta)
    share = split_delta(delta, candidates * (candidates - 1))
    largest = max(sample_lower(each, delta=share, method=method) for each in differences)
    return max(0.0, pad_down(largest, scale=differences[0].high))


@dataclass(frozen=True)
class Member:
    """What the rows say of one candidate: its loss minus its rivals', on each of two losses."""

    target: Sequence[Sample]
    surrogate: Sequence[Sample]
    """Against any rivals; none leaves its surrogate excess at 0 or more."""


@dataclass(frozen=True)
class StepFunction:
    """A non-decreasing function that takes `values[i]` from `starts[i]` up to the next start.

    It is not concave, so a bound in expectation must not pass through it.
    """

    starts: tuple[float, ...]
    values: tuple[float, ...]

    def __call__(self, excess: float) -> float:
        require(excess >= 0, f"a surrogate excess is 0 or more, got {excess}")
        return self.values[int(np.searchsorted(self.starts, excess, side="right")) - 1]


def measured_psi(
    members: Sequence[Member], *, delta: float, method: Method = "gaffke"
) -> StepFunction:
    """The calibration function of a finite class, measured from held-out rows.

    Claim: with probability at least 1 − delta, every candidate whose surrogate excess within the
        class is at most x has target regret within the class of at most Ψ(x), for all x at once.
    Source: derived here. On one event, `regret_upper` bounds each target regret from above and
        `regret_lower` each surrogate excess from below. Ψ(x) is the largest upper bound among the
        candidates whose lower bound is at most x, and these include all whose excess is.
    Checked: at least two members; 0 < delta < 1.
    Assumed: i.i.d. rows; the members are the whole class, frozen before the rows were seen.
    """
    _require_class(members, len(members), delta)
    # The upper bounds enter the result and the lower ones only screen, so they get more of delta.
    quarter, size = split_delta(delta, 4), len(members)
    uppers = [
        regret_upper(each.target, candidates=size, delta=3 * quarter, method=method)
        for each in members
    ]
    lowers = [
        regret_lower(each.surrogate, candidates=size, delta=quarter, method=method)
        if each.surrogate
        else 0.0
        for each in members
    ]
    steps = {0.0: 0.0}
    for lower, upper in sorted(zip(lowers, uppers, strict=True)):
        if upper > max(steps.values()):
            steps[lower] = upper
    return StepFunction(tuple(steps), tuple(steps.values()))


def least_penalty(*, n: int, prior: float, loss_width: float, delta: float) -> float:
    """A penalty that `penalized_excess` accepts, if the candidates' priors add up to at most 1."""
    return countable_class_deviation(n=n, weight=prior, loss_width=loss_width, delta=delta)


def penalized_excess(
    sample_risks: Sequence[float],
    penalties: Sequence[float],
    *,
    n: int,
    loss_width: float,
    delta: float,
) -> float:
    """What penalized selection adds to its tolerance, against the best candidate.

    Claim: with probability at least 1 − delta, a candidate whose sample risk plus penalty is within
        η of the least has a regret of at most the result plus η.
    Source: the oracle inequality, R(chosen) ≤ R(f) + pen(f) + b + η, less the amount by which f
        misses the least objective, at the worst f. By Hoeffding's inequality, each penalty fails to
        cover its candidate with a chance of at most exp(−2n·pen²/width²). The deviation b is
        needed only for the best candidate, which is fixed. Each of the two takes half of delta.
    Checked: the penalties cover the deviation of every candidate.
    Assumed: i.i.d. rows; candidates and penalties fixed before seeing them.
    """
    deviation = least_penalty(n=n, prior=1.0, loss_width=loss_width, delta=delta)
    uncovered = math.fsum(
        math.exp(-2 * n * (penalty / loss_width) ** 2)
        for penalty in penalties
        if penalty < loss_width
    )
    require(
        min(penalties) >= 0 and uncovered <= delta / 2,
        f"the penalties leave a chance of {uncovered:.3g} that some candidate's deviation exceeds "
        f"its penalty, and only {delta / 2:g} is allowed. Select again with larger penalties",
    )
    least = min(map(sum, zip(sample_risks, penalties, strict=True)))
    return pad_up(least - min(sample_risks) + deviation, scale=4 * max(map(abs, sample_risks)))


def _undominated(counts: Ints) -> Ints:
    """Drop each row of counts that another matches or exceeds at every quantile.

    A bound on a mean never falls when a value rises, so those rows cannot give the largest one.
    """
    counts = np.unique(counts, axis=0)
    below = counts.cumsum(axis=1)
    return counts[[(below <= row).all(axis=1).sum() == 1 for row in below]]


def _require_class(evidence: Sequence[object], candidates: int, delta: float) -> None:
    require_delta(delta)
    require(candidates >= 2 and evidence, f"need two or more candidates, got {candidates}")
