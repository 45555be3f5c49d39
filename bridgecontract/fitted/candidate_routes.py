"""The three routes to a chosen candidate's regret: each makes the choice and its evidence."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bridgecontract.base.arrays import finite_floats
from bridgecontract.base.errors import require
from bridgecontract.base.rounding import round_up, split_delta
from bridgecontract.bounds.erm.finite_class import LossTable, least_penalty
from bridgecontract.fitted.candidate_losses import CandidateLosses
from bridgecontract.heldout.measurements import HeldOut
from bridgecontract.heldout.stored.draft import Draft, SharedFields
from bridgecontract.heldout.stored.privacy import stratum_of
from bridgecontract.metrics.catalog import BEST_IN_CLASS
from bridgecontract.metrics.targets import Brier, LogLoss
from bridgecontract.records.evidence.base import Evidence
from bridgecontract.records.evidence.candidates import (
    MAX_DIFFERENCES,
    CandidateRegret,
    Comparison,
    MeasuredPsi,
    PenalizedSelection,
    Score,
    SelectionGap,
)
from bridgecontract.records.evidence.held_out import Stratum
from bridgecontract.records.fields import Unit
from bridgecontract.records.spans import (
    CalibrationSpan,
    EstimationSpan,
    Measurement,
    OptimizationSpan,
    Spans,
)

MOST_PSI_CANDIDATES = 200
"""Ψ compares every pair of candidates."""
_CELLS = 2000
_LEAST_CELLS = 16


@dataclass(frozen=True)
class Choice:
    """The chosen candidate, and the evidence on its regret."""

    name: str
    spans: Spans = field(default_factory=Spans)
    measurements: tuple[Measurement, ...] = ()


@dataclass(frozen=True)
class Selection:
    """A choice to be made on held-out rows; `chosen` overrides the least objective."""

    losses: CandidateLosses
    held_out: HeldOut
    chosen: str | None
    preselected: bool

    @property
    def draft(self) -> Draft:
        return self.held_out.draft

    def direct(self) -> Choice:
        table = self.losses.table()
        name = self.chosen or self.losses.names[table.means.argmin()]
        evidence = self._regret(table, name)
        measurement = Measurement(
            quantity="regret",
            unit=Unit(self.losses.target.loss),
            comparator=BEST_IN_CLASS,
            evidence=evidence,
            **self._fields(evidence, self.draft.span_delta),
        )
        return Choice(name, measurements=(measurement,))

    def in_class(self, surrogate: Brier | LogLoss | None) -> Choice:
        """Three spans. A target that is not a classifier's decision is its own surrogate."""
        losses, delta, calibration = self.losses, self.draft.span_delta, None
        if losses.target.reads == "actions":
            require(
                isinstance(surrogate, Brier | LogLoss | None),
                f"surrogate= takes Brier() or LogLoss(clip), got {surrogate!r}",
            )
            surrogate = surrogate or Brier()
            table, loss = losses.table(surrogate), surrogate.loss
            delta = split_delta(delta, 2)
            calibration = self._calibration(table, surrogate, delta)
        else:
            require(surrogate is None, "this target is its own surrogate: leave out surrogate=")
            table, loss = losses.table(), losses.target.loss
        name, optimization = self._optimization(self._scores(table, [0.0] * table.candidates), loss)
        evidence = self._regret(table, name, surrogate)
        estimation = EstimationSpan(
            quantity="excess-risk",
            unit=Unit(loss),
            evidence=evidence,
            **self._fields(evidence, delta),
        )
        spans = Spans(optimization=optimization, estimation=estimation, calibration=calibration)
        return Choice(name, spans)

    def oracle(self, priors: Mapping[str, Any] | None) -> Choice:
        names, delta, loss = self.losses.names, self.draft.span_delta, self.losses.target.loss
        weights = finite_floats([priors[name] if priors else 1 for name in names], "priors")
        require(weights.min() > 0, "every prior must be positive: drop a candidate that has none")
        table, weights = self.losses.table(), weights / weights.max()
        penalties = [
            least_penalty(n=table.n, prior=prior, loss_width=table.width, delta=delta)
            for prior in weights / math.fsum(weights)
        ]
        # Short numbers for the file, a little above the least so that rounding cannot undo them.
        scores = self._scores(table, [round_up(each * (1 + 1e-9), 6) for each in penalties])
        name, optimization = self._optimization(scores, loss)
        evidence = PenalizedSelection(scores=scores, n=table.n, rows=self.held_out.rows)
        estimation = EstimationSpan(
            quantity="oracle-bound",
            unit=Unit(loss),
            evidence=evidence,
            **self._fields(evidence, delta),
        )
        return Choice(name, Spans(optimization=optimization, estimation=estimation))

    def _regret(
        self, table: LossTable, name: str, surrogate: Brier | LogLoss | None = None
    ) -> CandidateRegret:
        return CandidateRegret(
            chosen=name,
            candidates=table.candidates,
            surrogate=surrogate,
            preselected=bool(self.preselected) or None,
            differences=_differences(table, self.losses.names.index(name), cells=_CELLS),
            **self._paired(),
        )

    def _scores(self, table: LossTable, penalties: Sequence[float]) -> list[Score]:
        risks = np.clip(table.means, table.low, table.high).tolist()
        return [
            Score(name=name, sample_risk=risk, penalty=penalty)
            for name, risk, penalty in zip(self.losses.names, risks, penalties, strict=True)
        ]

    def _optimization(self, scores: Sequence[Score], loss: str) -> tuple[str, OptimizationSpan]:
        name = self.chosen or min(scores, key=lambda each: each.sample_risk + each.penalty).name
        evidence = SelectionGap(scores=scores, chosen=name)
        return name, OptimizationSpan(
            quantity="penalized-objective-gap" if scores[0].penalty else "objective-gap",
            unit=Unit(loss),
            evidence=evidence,
            **self._fields(evidence, None),
        )

    def _calibration(
        self, forecasts: LossTable, surrogate: Brier | LogLoss, delta: float
    ) -> CalibrationSpan:
        size = forecasts.candidates
        most = (
            MOST_PSI_CANDIDATES
            if self.held_out.census.clusters is None
            else math.isqrt(MAX_DIFFERENCES)
        )
        require(
            size <= most, f'Ψ compares every pair of at most {most} candidates: use route="direct"'
        )
        target, best = self.losses.table(), int(forecasts.means.argmin())
        cells = max(_LEAST_CELLS, _CELLS // size)

        def comparison(member: int, name: str) -> Comparison:
            behind = stratum_of(forecasts.difference(member, best, max_cells=cells))
            return Comparison(
                name=name,
                target=_differences(target, member, cells=cells),
                surrogate=None if member == best else behind,
            )

        members = [comparison(*each) for each in enumerate(self.losses.names)]
        evidence = MeasuredPsi(surrogate=surrogate, members=members, **self._paired())
        return CalibrationSpan(
            unit=Unit(surrogate.loss),
            comparator=BEST_IN_CLASS,
            evidence=evidence,
            **self._fields(evidence, delta),
        )

    def _paired(self) -> dict[str, Any]:
        return {
            "method": self.draft.options.get("method") or "gaffke",
            "clustered": None if self.held_out.census.clusters is None else True,
            "rows": self.held_out.rows,
        }

    def _fields(self, evidence: Evidence, delta: float | None) -> SharedFields:
        return self.draft.fields(evidence, delta=delta, population=self.draft.sampled_population)


def _differences(table: LossTable, member: int, *, cells: int) -> list[Stratum]:
    """The member's loss minus its rivals', in about `cells` values in all."""
    each = max(_LEAST_CELLS, cells // (table.candidates - 1))
    return [stratum_of(sample) for sample in table.differences(member, max_cells=each)]
