"""A shift whose size is measured: the shares that the rows allow, and each claim under them.

The span's delta puts the shares in ranges. A claim is then bounded as under a declared mixture. The
ranges and the claim rest on the same rows, which does no harm: where the ranges hold the true
shares, such a bound can only be false on an event that is defined at those shares alone.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up, round_down, round_up, split_delta
from bridgecontract.bounds.shift import measured_shares as shares
from bridgecontract.bounds.shift.many_classes import shifted_mean_upper, suits_cuts
from bridgecontract.bounds.shift.three_rates import EVERY_ROW, Flagged, shifted_ratio_upper
from bridgecontract.metrics.confusion import Accuracy, Quotient, Rate
from bridgecontract.metrics.metric import Mean, Metric, Risk
from bridgecontract.metrics.statistics import Statistic
from bridgecontract.records.claims import Claim
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.shift import (
    MAX_BANDS,
    LabelShift,
    MeasuredShift,
    Mixture,
    PopulationSet,
    SubgroupMix,
)
from bridgecontract.records.fields import Confidence
from bridgecontract.rules.context import Context
from bridgecontract.rules.held_out import MeanView
from bridgecontract.rules.links import Query, Reading, View, Withdrawn
from bridgecontract.rules.populations import shares_of

FALSE_REFUTATION = 0.01
"""The most chance that the rows contradict a kind of shift that holds."""

MORE_ROWS = "Deployment has another mix. More rows, held out or unlabeled, narrow its range."


@dataclass(frozen=True)
class Measured:
    """The evidence of a measured shift, in its contract."""

    evidence: MeasuredShift
    context: Context

    @cached_property
    def mixture(self) -> Mixture:
        """The ranges that hold deployment's shares, within any that were declared."""
        declared, delta = self.evidence.declared, self.context_for_the_rest.delta
        if self._is_by_label:
            low, high = shares.class_shares(self._held_out, self._deployed, delta=delta)
        else:
            low, high = shares.seen_shares(self._deployed.tolist(), delta=delta)
        if declared.has_size:
            known = shares_of(declared, self.context.decision)
            least, greatest = np.array([known.get(name, (0, 0)) for name in self._names]).T
            low, high = np.maximum(low, least), np.minimum(high, greatest)
        if (low > high).any() or low.sum() > 1 or high.sum() < 1:
            raise self._refuted()
        return self._with_shares(list(map(round_down, low)), list(map(round_up, high)))

    @cached_property
    def context_for_the_rest(self) -> Context:
        """A bound without rows needs the reference's shares too, which take half of the delta."""
        span, uses = self.context.span, 1 + (self._reference_counts is not None)
        confidence = Confidence(delta=split_delta(self.context.delta, uses))
        return replace(self.context, span=span.replace(confidence=confidence))

    def require_consistent(self) -> None:
        """Withdraw the span if its rows chose the model, or no such shift could give them."""
        evidence = (each.evidence for each in self.context.contract.measurements)
        chose = any(getattr(each, "selected_from", None) for each in evidence)
        if chose and not isinstance(self.evidence.declared, SubgroupMix):
            raise Withdrawn(
                "not-fixed-in-advance",
                "The rows chose the model whose outputs measure the shift.",
                "Declare the size of the shift, or certify that model alone on fresh rows.",
            )
        if self.mixture and not all(self._tests()):
            raise self._refuted()

    def read(self, reading: Reading, query: Query) -> Reading:
        """Carry a claim's reading on held-out rows to deployment."""
        assert reading.rows is not None
        claim, decision = query.claim, self.context.decision
        if self._keeps(claim):
            return reading.rows.read_under(self.mixture)
        if sharp := self._from_three_rates(reading, query):
            return sharp
        worst = self._from_cuts(reading, query) or reading.rows.read_under(self.mixture)
        likely = reading.rows.read_under(self._with_shares(self._likely, self._likely)).rows
        least, greatest = claim.ends(decision)
        floor = least if claim.side == "upper" else -greatest
        rows = _Deployed(reading.rows, likely.estimate if likely else None, lambda: floor)
        return rows.reading(worst)

    def _from_three_rates(self, reading: Reading, query: Query) -> Reading | None:
        """A metric of two classes' confusion matrix is bounded together with the shift's size."""
        claim, metric, rows = query.claim, query.claim.topic.metric, reading.rows
        if not self._is_by_label or len(self._names) != 2 or claim.is_by_group:
            return None
        if rows is None or (tables := _tables(metric, self.context.decision)) is None:
            return None
        sign, (top, bottom) = 1 if claim.side == "upper" else -1, tables

        def turned(value: float) -> float:
            return (
                sign * metric.transformed(sign * value, 1.0) if isinstance(metric, Mean) else value
            )

        def on(cells: Floats) -> float | None:
            total = float((bottom * cells).sum())
            return turned(sign * float((top * cells).sum()) / total) if total else None

        # Where the two differ, the measurement counts something that these tables do not.
        seen, own = on(self._held_out.astype(float)), rows.estimate
        if (seen is None) != (own is None) or not math.isclose(seen or 0, own or 0, rel_tol=1e-9):
            return None
        values, reach = top[bottom > 0] / bottom[bottom > 0], claim.ends(self.context.decision)
        counted = shares.flagged_rates(self._held_out, self._deployed)
        rates = [Flagged(*(round(n * query.row_factor) for n in each)) for each in counted[:2]]
        positives = shares_of(self.mixture, self.context.decision)[self._names[1]]

        def bound(side: int, delta: float) -> float:
            signed = side * sign
            found = shifted_ratio_upper(
                [*rates, counted[2]], signed * top, bottom, delta=delta, positives=positives
            )
            ends = signed * values
            value = turned(side * min(max(found, ends.min()), ends.max()))
            return side * min(pad_up(side * value), max(signed * end for end in reach))

        # It spends what it is charged. Rounded up, the claims' shares would pass the whole.
        delta, contract = math.fsum(reading.charges.values()), query.contract
        claims = len(contract.claims) if contract.testing == "all-must-pass" else 1
        sizes = self._held_out.sum(axis=1, keepdims=True)
        estimate = on(np.array(self._likely)[:, None] * self._held_out / np.maximum(sizes, 1))
        deployed = _Deployed(rows, estimate, partial(bound, -1, split_delta(delta, claims)))
        event = (self.context.place, reading.places, claim.statement)
        return deployed.reading(replace(reading, upper=bound(1, delta), charges={event: delta}))

    def _from_cuts(self, reading: Reading, query: Query) -> Reading | None:
        """Costs or accuracy over many classes need not take every share at its worst at once."""
        claim, rows, classes = query.claim, reading.rows, len(self._names)
        if not self._is_by_label or classes == 2 or claim.is_by_group:
            return None
        if type(rows) is not MeanView or rows.evidence.method != "gaffke":
            return None
        table = _values(claim.topic.metric, self.context.decision, classes)
        counts = np.rint(self._held_out * query.row_factor).astype(np.int64)
        if table is None or not suits_cuts(counts):
            return None
        table = table if claim.side == "upper" else -table
        # Where the two differ, the measurement counts something that this table does not.
        seen = np.average(table, weights=self._held_out)
        if rows.estimate is None or not math.isclose(seen, rows.estimate, rel_tol=1e-9):
            return None
        ranges = shares_of(self.mixture, self.context.decision)
        delta = math.fsum(reading.charges.values())
        limits = [ranges[name] for name in self._names]
        upper = shifted_mean_upper(counts, self._deployed, table, limits, delta=delta)
        event = (self.context.place, reading.places, claim.statement)
        return replace(reading, upper=upper, charges={event: delta})

    def _keeps(self, claim: Claim) -> bool:
        """Whether the claim's metric is the same at all shares."""
        topic = claim.topic
        if isinstance(self.evidence.declared, SubgroupMix):
            return claim.is_by_group
        if isinstance(topic.metric, Statistic):
            return self._is_by_label and topic.metric.survives_label_shift
        counts = partial(topic.outcomes, self.context.decision)
        return self._is_by_label and sum(counts(name).support != () for name in self._names) == 1

    def _tests(self) -> Iterator[bool]:
        """Each set of rows is the lowest bands of one part."""
        parts = self.evidence.parts
        tables = [np.cumsum([*part.held_out, part.deployed], axis=1) for part in parts]
        level = FALSE_REFUTATION / (2 * MAX_BANDS * sum(map(len, tables)))
        if self._is_by_label:
            tests = [(np.hstack(tables), sum(table[:, -1] for table in tables))]
        else:
            tests = [(table, table[:, -1]) for table in tables if table.shape[1] > 1]
        for table, sizes in tests:
            yield shares.fits_some_mixture(table[:-1], table[-1], np.asarray(sizes), level=level)

    def _refuted(self) -> Withdrawn:
        return Withdrawn(
            "shift-refuted",
            f"The deployment rows contradict the declared shift ({self.evidence.declared.summary})"
            ": no such change of shares gives them.",
            "Check that they were scored in the same way. If so, something else has changed: label "
            'some, and certify on those with holdout_from="deployment".',
        )

    def _with_shares(self, low: list[float], high: list[float]) -> Mixture:
        ranges = dict(zip(self._names, zip(low, high, strict=True), strict=True))
        declared = self.evidence.declared.replace(reference_counts=self._reference_counts)
        if not self._is_by_label:
            return declared.replace(shares=ranges)
        if len(ranges) == 2:
            return declared.replace(positive_rate=ranges[self._names[1]], shares=None)
        return declared.replace(shares=ranges)

    @cached_property
    def _reference_counts(self) -> Mapping[str, int] | None:
        """The held-out rows in each part, if a claim may have to be carried without its rows."""
        declared = self.evidence.declared.reference_counts
        if declared or not any(claim.topic.is_ideal for claim in self.context.contract.claims):
            return declared
        rows = self._held_out.sum(axis=1 if self._is_by_label else 0)
        return dict(zip(self._names, rows.tolist(), strict=True))

    @cached_property
    def _likely(self) -> list[float]:
        """The estimate of each share."""
        if not self._is_by_label:
            return list((self._deployed / self._deployed.sum()).tolist())
        likely = shares.likely_class_shares(self._held_out, self._deployed)
        if len(likely) == 2:
            rate = np.clip(
                likely[1], *shares_of(self.mixture, self.context.decision)[self._names[1]]
            )
            likely = np.array([1 - rate, rate])
        return list(likely.tolist())

    @property
    def _is_by_label(self) -> bool:
        return isinstance(self.evidence.declared, LabelShift)

    @cached_property
    def _names(self) -> tuple[str, ...]:
        names = tuple(part.name for part in self.evidence.parts)
        require(
            not self._is_by_label or names == self.context.decision.class_names,
            "a measured label shift needs one part for each of the decision's classes, in order",
        )
        return names

    @cached_property
    def _held_out(self) -> Ints:
        """By true class, and then by part."""
        return np.array([list(map(sum, part.held_out)) for part in self.evidence.parts]).T

    @cached_property
    def _deployed(self) -> Ints:
        return np.array([sum(part.deployed) for part in self.evidence.parts])


def measured_mixture(contract: ContractRecord) -> Mixture | None:
    """The ranges of a contract's measured shares. None if its shift is not measured."""
    span = contract.spans.shift
    if span is None or not isinstance(span.evidence, MeasuredShift):
        return None
    return Measured(span.evidence, Context(contract, "spans.shift", span)).mixture


@dataclass(frozen=True)
class _Deployed:
    """A claim's rows, whose estimate and lower bound are of deployment itself.

    Those of a declared mixture are of its worst population, which could refute a limit that holds.
    """

    rows: View
    estimate: float | None
    floor: Callable[[], float]

    def lower(self) -> float:
        return self.floor()

    def is_within(self, limit: float, group: str, populations: PopulationSet) -> bool:
        return self.rows.is_within(limit, group, populations)

    def read_under(self, populations: PopulationSet) -> Reading:
        return self.rows.read_under(populations)

    def reading(self, bounded: Reading) -> Reading:
        """With the estimate as its first term, and the rest of the bound as its last."""
        terms, seen = bounded.terms, self.estimate or 0.0
        rest = bounded.upper - seen
        first, last = replace(terms[0], value=seen, amount=seen), terms[-1]
        return replace(bounded, rows=self, terms=(first, replace(last, value=rest, amount=rest)))


def _values(metric: Metric, decision: Decision, classes: int) -> Floats | None:
    """The value of a row by its true class and action, if the metric is the mean of one."""
    if metric.compared or metric.reads(decision.target) != "actions":
        return None
    if isinstance(metric, Risk):
        if (target := metric.target or decision.target).possible_losses() is None:
            return None
        return target.losses(*np.indices((classes, classes)))
    return np.eye(classes) if isinstance(metric, Accuracy) else None


def _tables(metric: Metric, decision: Decision) -> tuple[Floats, Floats] | None:
    """What each true class and action add above the line and below it, if nothing else matters."""
    if (values := _values(metric, decision, 2)) is not None:
        return values, EVERY_ROW
    if metric.compared or metric.reads(decision.target) != "actions":
        return None
    if isinstance(metric, Rate):
        table = np.array(metric.table, float)
        tables = np.array([np.nan_to_num(table), ~np.isnan(table)])
    elif isinstance(metric, Quotient):
        tables = np.array(metric.tables, float)
    else:
        return None
    top, bottom = tables[:, ::-1, ::-1] if metric.label == decision.class_names[0] else tables
    return top, bottom
