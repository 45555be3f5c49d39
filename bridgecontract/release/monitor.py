"""Watching a certified bound, or a limit, on labeled deployment rows."""

import hashlib
import math
from typing import Any, Literal, Self, get_args

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.files import FilePath
from bridgecontract.base.rounding import confidence_of, delta_of, pad_down, pad_up
from bridgecontract.bounds.mean.sample import MAX_ROWS
from bridgecontract.bounds.mean.sequential import Bets
from bridgecontract.bounds.mean.summary import negated, summarize
from bridgecontract.bounds.roots import last_safe
from bridgecontract.contract import Contract, Moment, Result
from bridgecontract.evaluation.result import Verdict
from bridgecontract.metrics.metric import Mean
from bridgecontract.metrics.targets import Score
from bridgecontract.records.claims import Claim
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.unlabeled import HeldOutRange
from bridgecontract.records.fields import Trigger
from bridgecontract.records.monitor import REMEMBERED_FILES, MonitorState
from bridgecontract.release import storage
from bridgecontract.release.new_rows import for_reading, units_in_columns, units_in_table
from bridgecontract.reports.wording import bound_text, claim_name, percent, relation

Watch = Literal["bound", "limit"]
_DIGEST_START = 16


class Monitor:
    """Raises an alarm when deployment refutes one claim's certified bound, or its limit.

    While that holds, the chance of ever raising it is at most 1 - confidence, however long the
    monitor runs and however often it is read. An alarm stays raised.

    Args:
        contract: The contract to watch.
        claim: The claim's position. It is a mean over rows, such as the risk, a rate or F1.
        watch: "bound" needs a Certified claim. "limit" stays quiet while the limit is kept.
        confidence: The chance of never raising a false alarm.
        at: When the claim must be Certified. Now by default.

    Examples:
        >>> import bridgecontract as bc
        >>> labels, scores = [0] * 900 + [1] * 100, [0.1] * 910 + [0.4] * 90
        >>> monitor = bc.Monitor(bc.certify_predictions(labels, scores, 0.3, shift=bc.NoShift()))
        >>> monitor.update(labels, scores), monitor.update(labels, [0.1] * 1000)
        (False, True)
    """

    def __init__(
        self,
        contract: Contract,
        claim: int = 0,
        *,
        watch: Watch = "bound",
        confidence: float = 0.95,
        at: Moment | None = None,
    ) -> None:
        watched = _claim_at(contract, claim)
        require(watch in get_args(Watch), f'watch= is "bound" or "limit", got {watch!r:.60}')
        if not _can_be_watched(watched):
            others = [
                f"{position} ({claim_name(each, contract.decision)})"
                for position, each in enumerate(contract.claims)
                if _can_be_watched(each)
            ]
            raise InputError(
                f"single rows cannot show the {claim_name(watched, contract.decision)}. Watch a "
                "claim on the risk, on a rate or on the regret against a frozen model, by its "
                f"position in claim=. This contract has {', '.join(others[:10]) or 'none'}"
            )
        bound = watched.limit if watch == "limit" else _certified_bound(contract, claim, at)
        if bound is None:
            raise InputError("the claim has no limit to watch. Certify it with one")
        outcomes = watched.topic.outcomes(contract.decision)
        self.state = MonitorState(
            format="bridgecontract-monitor/1",
            contract=_digest(contract),
            claim=watched,
            bound=bound,
            watches=None if watch == "bound" else watch,
            value_range=(outcomes.low, outcomes.high),
            weight_cap=_weight_cap(contract, watched),
            delta=delta_of(confidence),
            **_for_rows(contract),
        )

    def update(
        self,
        values: Any,
        scores: Any = None,
        *,
        counts: Any = None,
        weights: Any = None,
        **columns: Any,
    ) -> bool:
        """Take a batch of new rows, and say whether the alarm is raised.

        A batch that is refused changes nothing.

        Args:
            values: The true labels. With no `scores`: each row's own loss or score, or else the
                claim's value on each row that it counts.
            scores: The model's output, in the form that was certified. The threshold, classes and
                target are the contract's.
            counts: How many rows each row stands for.
            weights: Only beside values of the claim, where the contract weighs them.
            columns: As in the certify calls: `comparator`, `groups`, `clusters`, `sample_weight`,
                `amounts` and `ids`. Those that the claim rests on are required.
        """
        state = self.state
        columns = {name: each for name, each in columns.items() if each is not None}
        # Scores could pass for differences, or for one group's, so they need the claim's columns.
        are_scores = state.decision is not None and isinstance(state.decision.target, Score)
        if scores is None and not columns and not (are_scores and weights is None):
            require(
                (weights is None) == (state.weight_cap is None),
                "pass weights= exactly when the contract weighs its clusters, "
                f"which this one does{' not' if state.weight_cap is None else ''}",
            )
            return self._bet_on(values, counts, weights)
        require(weights is None, "weights= goes with the claim's values. Pass sample_weight=")
        return self._bet_on(*units_in_columns(state, values, scores, columns | {"counts": counts}))

    def update_table(self, table: Any, **keywords: Any) -> bool:
        """Take new rows from a file or a frame, and say whether the alarm is raised.

        Args:
            table: Anything that `certify_table` reads. A file that was already read is refused.
            keywords: Its columns and how to read it, as for `certify_table`. If the contract was
                made from a table, they are that table's by default.
        """
        units, digest = units_in_table(self.state, table, keywords)
        files, start = self.state.files or (), digest and digest.partition(":")[2][:_DIGEST_START]
        require(
            start not in files,
            f"{table!s:.200}: the monitor has read these rows before, and each counts only once",
        )
        self._bet_on(*units)
        if start:
            self.state = self.state.replace(files=[*files, start][-REMEMBERED_FILES:])
        return self.alarm

    def _bet_on(self, values: Any, counts: Any, weights: Any) -> bool:
        state, (low, high) = self.state, self.state.value_range
        batch = summarize(
            values,
            low=low,
            high=high,
            counts=counts,
            max_cells=MAX_ROWS,
            weights=None if state.weight_cap is None else weights,
            weight_cap=state.weight_cap or 1.0,
        )
        if state.claim.side == "upper":
            bets = self._bets.after(batch, bound=_as_a_mean(state))
        else:
            bets = self._bets.after(negated(batch), bound=-_as_a_mean(state))
        alarm_after = state.alarm_after or (bets.rows if bets.refutes(state.delta) else None)
        self.state = state.replace(
            rows=bets.rows, log_capitals=bets.log_capitals, alarm_after=alarm_after
        )
        return self.alarm

    @property
    def alarm(self) -> bool:
        """Whether the alarm is raised."""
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
        """Evaluate the watched contract, with its trigger fired if the alarm is raised.

        Args:
            contract: The contract that the monitor was made from.
            at: The time to evaluate at. Now by default.
        """
        self._require_watches(contract)
        return contract.evaluate(at, fired=self.fired)

    def save(self, path: FilePath) -> None:
        """Write the state as JSON, atomically. An alarm in the file is never erased.

        The format is `bridgecontract-monitor/1`. A file has one writer at a time.

        Args:
            path: The file.
        """
        storage.write_record(self.state, path)

    @classmethod
    def load(cls, path: FilePath, contract: Contract | None = None) -> Self:
        """Go on from a saved state.

        Args:
            path: The file that `save` wrote.
            contract: The watched contract. With it, a state that release 0.1 saved can take labels
                and scores too.
        """
        monitor = cls.__new__(cls)
        monitor.state = storage.read_record(MonitorState, path)
        if contract is not None:
            monitor._require_watches(contract)
            monitor.state = monitor.state.replace(**_for_rows(contract))
        return monitor

    def _require_watches(self, contract: Contract) -> None:
        require(
            _digest(contract) == self.state.contract,
            "this monitor watches another contract. Start a new one with Monitor(contract)",
        )

    def __repr__(self) -> str:
        state, side = self.state, self.state.claim.side
        name = claim_name(state.claim, state.decision) if state.decision else state.claim.metric
        figure = f"{state.bound:g}" if state.watches else bound_text(state.bound, side)
        bound = f"the {state.watches or 'bound'} ({name} {relation(side)} {figure})"
        if state.alarm_after is None:
            return f"No alarm: {state.rows:,} rows have not refuted {bound}."
        return (
            f"Alarm: the first {state.alarm_after:,} rows refuted {bound} with "
            f"{percent(confidence_of(state.delta))} confidence. Certify again on recent rows."
        )

    @property
    def _bets(self) -> Bets:
        return Bets(self.state.rows, tuple(self.state.log_capitals))


def _claim_at(contract: Contract, position: int) -> Claim:
    last = len(contract.claims) - 1
    require(position in range(last + 1), f"claim is a position from 0 to {last}, got {position!r}")
    return contract.claims[position]


def _can_be_watched(claim: Claim) -> bool:
    is_plain = not (claim.topic.is_ideal or claim.across or claim.in_expectation)
    return is_plain and isinstance(claim.topic.metric, Mean)


def _certified_bound(contract: Contract, claim: int, at: Moment | None) -> float | None:
    result = contract.evaluate(at).claims[claim]
    require(
        result.verdict is Verdict.CERTIFIED,
        f"the claim is {result.verdict}, so it has no bound on deployment to watch. Declare a "
        'shift, close the gaps that contract.evaluate() lists, or pass watch="limit"',
    )
    return result.bound


def _for_rows(contract: Contract) -> dict[str, Any]:
    return {"decision": contract.decision, "settings": for_reading(contract)}


def _as_a_mean(state: MonitorState) -> float:
    """The bound on the mean that the metric rises with, rounded to the side of no alarm."""
    metric, (low, high) = state.claim.topic.metric, state.value_range
    if not (isinstance(metric, Mean) and metric.is_transformed):
        return state.bound
    if state.claim.side == "upper":
        end = pad_up(state.bound)
        return last_safe(lambda mean: metric.transformed(mean, high) >= end, safe=high, unsafe=low)
    end = pad_down(state.bound)
    return last_safe(lambda mean: metric.transformed(mean, high) <= end, safe=low, unsafe=high)


def _digest(contract: Contract) -> str:
    return "sha256:" + hashlib.sha256(contract.to_json().encode()).hexdigest()


def _weight_cap(contract: Contract, claim: Claim) -> float | None:
    for each in contract.measurements:
        if each.topic == claim.topic and isinstance(each.evidence, HeldOutMean | HeldOutRange):
            return each.evidence.weight_cap
    return None
