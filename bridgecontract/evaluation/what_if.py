"""Questions put to a contract in reverse: how many more rows, and how much shift."""

import bisect
import math
import operator
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cache

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import EPSILON, add_deltas, confidence_of, round_down, round_up
from bridgecontract.bounds.mean.planning import rows_to_settle
from bridgecontract.evaluation.claims import sign_of
from bridgecontract.evaluation.result import ClaimResult, Verdict
from bridgecontract.evaluation.routes import Bridge
from bridgecontract.evaluation.standing import Circumstances, Standing, review
from bridgecontract.metrics.statistics import RankingMetric
from bridgecontract.records.claims import Claim
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence import shift
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.statistics import HeldOutStatistic
from bridgecontract.records.evidence.unlabeled import HeldOutRange
from bridgecontract.records.fields import UNASSIGNED
from bridgecontract.records.spans import ShiftSpan
from bridgecontract.rules import links_of
from bridgecontract.rules.context import Context
from bridgecontract.rules.held_out import MeanView
from bridgecontract.rules.links import Reading

LEAST_SIZE, GREATEST_SIZE = 1e-9, 1e6
_SIZES = 15 * 900 + 1
"""How many between those have three digits."""


def more_rows(bridge: Bridge, result: ClaimResult) -> int | None:
    """A forecast of the further rows that would meet a missed limit, if they look like today's.

    None where no number would do, or where the claim does not rest on held-out rows.
    """
    claim, decision = result.claim, bridge.contract.decision
    evidence = bridge.standings[result.places[0]].context.span.evidence if result.places else None
    if claim.limit is None or not isinstance(
        evidence, HeldOutMean | HeldOutRange | HeldOutStatistic
    ):
        return None
    certified = result.verdict is Verdict.CERTIFIED
    goal = bridge.goal(claim, decision.deployment if certified else decision.reference)

    def bound_at(factor: float) -> float:
        best = bridge.attempt(claim, goal, factor).best
        return math.inf if best is None else best.upper

    factor = rows_to_settle(bound_at, limit=sign_of(claim) * claim.limit)
    return None if factor is None else math.ceil(round_up((factor - 1) * evidence.row_count, 2))


@dataclass(frozen=True)
class ShiftFamily:
    """Declared shifts of one kind, growing from none at size 0."""

    name: str
    of_size: Callable[[float], shift.Shift]
    greatest_size: float = 1.0


class ShiftExplorer:
    """One claim's bound under shifts that the contract does not declare."""

    def __init__(self, contract: ContractRecord, claim: Claim, now: Circumstances) -> None:
        self._contract, self._claim = contract, claim
        self._standings = {
            place: standing
            for place, standing in review(contract, now).items()
            if standing.context.span.scope.population == contract.decision.reference
        }

    def bound_under(self, populations: shift.Shift) -> float | None:
        """None where the evidence gives no bound under that kind of shift."""
        best = self._reading_under(populations)
        return None if best is None else sign_of(self._claim) * best.upper + 0.0

    def confidence_under(self, populations: shift.Shift) -> float | None:
        """That of `bound_under`, which can rest on other evidence than the contract's own bound."""
        best = self._reading_under(populations)
        return None if best is None else confidence_of(add_deltas(best.charges.values()))

    def _reading_under(self, populations: shift.Shift) -> Reading | None:
        contract, claim = self._contract, self._claim
        span = ShiftSpan.declaring(populations, contract.decision.deployment, None, UNASSIGNED)
        context = Context(contract, "spans.shift", span)
        standing = Standing(context, tuple(links_of(context)), ())
        bridge = Bridge(contract, {**self._standings, context.place: standing})
        return bridge.attempt(claim, bridge.goal(claim, contract.decision.deployment)).best

    def largest(self, family: ShiftFamily) -> shift.Shift | None:
        """The largest shift of a family under which the limit holds; None if it fails unshifted."""
        size = self._least_of_groups(family) if self._claim.worst_of else self.largest_size(family)
        return None if size is None else family.of_size(size)

    def _least_of_groups(self, family: ShiftFamily) -> float | None:
        """`largest_size` for the worst group. Only a group that fails so far needs a search."""

        def only(group: str) -> "ShiftExplorer":
            explorer = copy(self)
            explorer._claim = self._claim.replace(worst_of=[group])
            return explorer

        (first, *others), limit = self._claim.groups, self._claim.limit
        size, reading = (
            only(first).largest_size(family),
            only(first)._reading_under(shift.NoShift()),
        )
        if size is None or limit is None or reading is None or reading.rows is None:
            return None if size is None else self.largest_size(family)
        populations = family.of_size(size)
        # In a fixed shuffle, about ln n of the groups set a record, however they were sorted.
        for group in random.Random(0).sample(others, len(others)):
            if not reading.rows.is_within(sign_of(self._claim) * limit, group, populations):
                if (own := only(group).largest_size(family)) is None:
                    return None
                size = min(size, own)
                populations = family.of_size(size)
        return size

    def largest_size(self, family: ShiftFamily) -> float | None:
        """The size of that shift.

        The bound and the truth both grow with the size, so a false answer needs a false bound at
        the one size where the truth crosses the limit. Searching therefore spends no more delta.
        """
        limit, sign = self._claim.limit, sign_of(self._claim)
        require(limit is not None, "the claim has no limit. Give it at_most or at_least")

        @cache
        def excess(size: float) -> float:
            bound = self.bound_under(family.of_size(size))
            return math.inf if bound is None or limit is None else sign * (bound - limit)

        if (pair := self._foretold(family)) and excess(pair[0]) <= 0 < excess(pair[1]):
            return pair[0]
        if excess(family.greatest_size) <= 0:
            return family.greatest_size
        if excess(LEAST_SIZE) > 0:
            return 0.0 if excess(0.0) <= 0 else None
        return _last_size(excess, family.greatest_size)

    def _foretold(self, family: ShiftFamily) -> tuple[float, float] | None:
        """The last size at which the rows alone meet the limit, and the next.

        Under a ball that test is far quicker than a bound, and it seldom differs from the contract.
        """
        reading, limit = self._reading_under(shift.NoShift()), self._claim.limit
        rows, widest = reading and reading.rows, family.of_size(family.greatest_size)
        if limit is None or not isinstance(rows, MeanView) or not isinstance(widest, shift.Ball):
            return None
        most = sign_of(self._claim) * limit
        end = bisect.bisect(range(_SIZES), family.greatest_size, key=_size_at)
        first = bisect.bisect_left(
            range(end), True, key=lambda at: not rows.meets(most, family.of_size(_size_at(at)))
        )
        return (_size_at(first - 1), _size_at(first)) if 0 < first < end else None

    def families(self) -> Iterator[ShiftFamily]:
        """Every kind of shift that the evidence can speak of."""
        yield ShiftFamily("total variation", shift.TotalVariation)
        yield ShiftFamily("likelihood ratio", lambda s: shift.LikelihoodRatio(1 + s), GREATEST_SIZE)
        yield ShiftFamily("chi-square", shift.ChiSquare, GREATEST_SIZE)
        yield ShiftFamily("KL", shift.KL, GREATEST_SIZE)
        classes = self._contract.decision.class_names
        by_label, by_group = self._rows_by("label"), self._rows_by("group")
        if isinstance(self._claim.topic.metric, RankingMetric):  # It is the same at any shares.
            by_label = dict.fromkeys(classes, 1.0)
        if any(by_label[name] for name in classes):
            counts = {name: by_label[name] for name in classes}
            yield ShiftFamily("label shift", lambda size: _label_shift(_around(counts, size)))
        if any(by_group.values()):
            yield ShiftFamily("subgroup mix", lambda s: shift.SubgroupMix(_around(by_group, s)))

    def _rows_by(self, part: str) -> dict[str, float]:
        """Each part's size as a mixture counts it: by weight, where the weights cover all rows."""
        rows: dict[str, float] = defaultdict(float)
        by_weight = not self._claim.topic.outcomes(self._contract.decision).conditional
        for standing in self._standings.values():
            span, claim = standing.context.span, self._claim
            fits = span.topic == claim.topic
            if fits and standing.live and isinstance(span.evidence, HeldOutMean):
                for stratum in span.evidence.strata:
                    if (name := getattr(stratum, part)) is not None:
                        weights = stratum.weights if by_weight else None
                        weighed = map(operator.mul, stratum.counts, weights or ())
                        rows[name] += sum(weighed) if weights else stratum.rows
                        rows[name] -= stratum.padding.total if weights and stratum.padding else 0
        return rows


def _size_at(place: int) -> float:
    return float(f"{100 + place % 900}e{place // 900 - 11}")


def _last_size(excess: Callable[[float], float], greatest: float) -> float:
    """The largest size of three digits with no excess. The least has none, the greatest some.

    A bound grows about as a power of the size, so on logarithmic axes a few secants find it.
    """
    from scipy import optimize  # slow to load, and no other answer here needs it

    room = -excess(LEAST_SIZE) or math.ulp(0.0)
    safe = [LEAST_SIZE]

    def log_growth(log_size: float) -> float:
        size = round_down(min(max(math.exp(log_size), LEAST_SIZE), greatest), 3)
        growth = math.log(min(max(1 + excess(size) / room, LEAST_SIZE), GREATEST_SIZE))
        if excess(size) > 0:
            return max(growth, EPSILON)
        safe.append(size)
        return min(growth, -EPSILON)

    ends = math.log(LEAST_SIZE / 2), math.log(2 * greatest)
    optimize.brentq(log_growth, *ends, xtol=5e-4, disp=False)
    return max(safe)


def _around(counts: Mapping[str, float], distance: float) -> dict[str, tuple[float, float]]:
    """Shares within a distance of the observed ones. Mixture bounds hold given those counts."""
    total = sum(counts.values())
    return {
        name: (
            round_down(max(0.0, rows / total - distance)),
            round_up(min(1.0, rows / total + distance)),
        )
        for name, rows in counts.items()
    }


def _label_shift(shares: dict[str, tuple[float, float]]) -> shift.LabelShift:
    if len(shares) == 2:
        return shift.LabelShift(list(shares.values())[1])
    return shift.LabelShift(shares=shares)
