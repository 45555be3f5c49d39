"""Watching a certified bound on labeled deployment rows."""

import hashlib
import math
from typing import Any, Self

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.files import FilePath
from bridgecontract.base.rounding import confidence_of, delta_of
from bridgecontract.bounds.mean.sample import MAX_ROWS
from bridgecontract.bounds.mean.sequential import Bets
from bridgecontract.bounds.mean.summary import negated, summarize
from bridgecontract.contract import Contract, Moment, Result
from bridgecontract.evaluation.result import Verdict
from bridgecontract.metrics.metric import Mean
from bridgecontract.records.claims import Claim
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.unlabeled import HeldOutRange
from bridgecontract.records.fields import Trigger
from bridgecontract.records.monitor import MonitorState
from bridgecontract.release import storage
from bridgecontract.reports.wording import bound_text, percent, relation


class Monitor:
    """Raises an alarm when deployment refutes one claim's certified bound.

    While the bound is true, the chance of ever raising it is at most 1 - confidence, however long
    the monitor runs and however often it is read. An alarm stays raised.
    """

    def __init__(
        self,
        contract: Contract,
        claim: int = 0,
        *,
        confidence: float = 0.95,
        at: Moment | None = None,
    ) -> None:
        """Watch the claim at a position, which must be Certified at a time (now by default)."""
        last = len(contract.claims) - 1
        require(claim in range(last + 1), f"claim is a position from 0 to {last}, got {claim!r}")
        watched = contract.claims[claim]
        metric = watched.topic.metric
        is_a_mean = isinstance(metric, Mean) and not (metric.is_transformed or watched.across)
        require(
            is_a_mean and not watched.topic.is_ideal and not watched.in_expectation,
            "deployment rows cannot show this claim's value. Watch a claim on the risk, on a rate "
            "or on the regret against a frozen model, by its position in claim=",
        )
        result = contract.evaluate(at).claims[claim]
        if result.verdict is not Verdict.CERTIFIED or result.bound is None:
            raise InputError(
                f"the claim is {result.verdict}, so it has no bound on deployment to watch. "
                "Declare a shift, or close the gaps that contract.evaluate() lists"
            )
        outcomes = watched.topic.outcomes(contract.decision)
        self.state = MonitorState(
            format="bridgecontract-monitor/1",
            contract=_digest(contract),
            claim=watched,
            bound=result.bound,
            value_range=(outcomes.low, outcomes.high),
            weight_cap=_weight_cap(contract, watched),
            delta=delta_of(confidence),
        )

    def update(self, values: Any, *, counts: Any = None, weights: Any = None) -> bool:
        """Take a batch of new rows, and say whether the alarm is raised.

        `values` holds the claim's metric on each row: the loss, the loss minus the comparator's,
        or 0 and 1 on the rows that a rate counts. For clusters it holds each one's mean, with
        `weights` if the contract weighs them. A batch that is refused changes nothing.
        """
        state, (low, high) = self.state, self.state.value_range
        require(
            (weights is None) == (state.weight_cap is None),
            "pass weights= exactly when the contract weighs its clusters, "
            f"which this one does{' not' if state.weight_cap is None else ''}",
        )
        batch = summarize(
            values,
            low=low,
            high=high,
            counts=counts,
            max_cells=MAX_ROWS,
            weights=weights,
            weight_cap=state.weight_cap or 1.0,
        )
        if state.claim.side == "upper":
            bets = self._bets.after(batch, bound=state.bound)
        else:
            bets = self._bets.after(negated(batch), bound=-state.bound)
        alarm_after = state.alarm_after or (bets.rows if bets.refutes(state.delta) else None)
        self.state = state.replace(
            rows=bets.rows, log_capitals=bets.log_capitals, alarm_after=alarm_after
        )
        return self.alarm

    @property
    def alarm(self) -> bool:
        return self.state.alarm_after is not None

    @property
    def fired(self) -> tuple[Trigger, ...]:
        """For `Contract.evaluate(fired=...)`."""
        return ("monitor-alarm",) if self.alarm else ()

    @property
    def evidence(self) -> float:
        """The present evidence against the bound. The alarm comes at 1 / (1 - confidence)."""
        return math.exp(min(self._bets.log_evidence, 700))

    def evaluate(self, contract: Contract, at: Moment | None = None) -> Result:
        """Evaluate the watched contract, with its trigger fired if the alarm is raised."""
        require(
            _digest(contract) == self.state.contract,
            "this monitor watches another contract. Start a new one with Monitor(contract)",
        )
        return contract.evaluate(at, fired=self.fired)

    def save(self, path: FilePath) -> None:
        """Write the state as JSON, atomically. An alarm in the file is never erased."""
        storage.write_record(self.state, path)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Go on from a saved state."""
        monitor = cls.__new__(cls)
        monitor.state = storage.read_record(MonitorState, path)
        return monitor

    def __repr__(self) -> str:
        state, side = self.state, self.state.claim.side
        bound = f"the bound ({state.claim.metric} {relation(side)} {bound_text(state.bound, side)})"
        if state.alarm_after is None:
            return f"No alarm: {state.rows:,} rows have not refuted {bound}."
        return (
            f"Alarm: the first {state.alarm_after:,} rows refuted {bound} with "
            f"{percent(confidence_of(state.delta))} confidence. Certify again on recent rows."
        )

    @property
    def _bets(self) -> Bets:
        return Bets(self.state.rows, tuple(self.state.log_capitals))


def _digest(contract: Contract) -> str:
    return "sha256:" + hashlib.sha256(contract.to_json().encode()).hexdigest()


def _weight_cap(contract: Contract, claim: Claim) -> float | None:
    for each in contract.measurements:
        if each.topic == claim.topic and isinstance(each.evidence, HeldOutMean | HeldOutRange):
            return each.evidence.weight_cap
    return None
