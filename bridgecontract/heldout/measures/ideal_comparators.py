"""Evidence against the comparators that no column stands for, from the held-out rows alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import split_delta
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.combinations import REGRET_FROM_ROWS
from bridgecontract.heldout.counting import RowCounter
from bridgecontract.heldout.labels.repeated import BayesCounter
from bridgecontract.heldout.measures.best_threshold import ThresholdCounter
from bridgecontract.heldout.request import REPEATS, Request
from bridgecontract.heldout.stored.draft import Draft
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, BEST_THRESHOLD
from bridgecontract.metrics.targets import CostMatrix, Costs, ErrorRate
from bridgecontract.records.decision import Threshold
from bridgecontract.records.evidence.approximation import BayesRegret
from bridgecontract.records.evidence.held_out import Rows
from bridgecontract.records.evidence.thresholds import (
    FOLLOWS_SCORE,
    SameLoss,
    ThresholdGap,
    ThresholdRegret,
)
from bridgecontract.records.fields import Assumption, Unit
from bridgecontract.records.spans import (
    ApproximationSpan,
    CalibrationSpan,
    EstimationSpan,
    Measurement,
    OptimizationSpan,
    Spans,
)


class Found(NamedTuple):
    """The first four spans, or else measurements that stand in for them."""

    spans: Spans
    measurements: list[Measurement]


def obstacle_to(request: Request) -> str | None:
    """What keeps these rows from bounding the regret, as the end of a sentence."""
    if not isinstance(request.target, ErrorRate | Costs | CostMatrix):
        return "needs the error rate, Costs or a CostMatrix as the target"
    keyword = REGRET_FROM_ROWS.obstacle_among(request.options)
    return keyword and REGRET_FROM_ROWS.problem.format(f"{keyword}=")


class Ideals:
    """The counters that a request needs for such evidence, and the spans that follow from them."""

    def __init__(self, request: Request, *, has_inputs: bool = False) -> None:
        """`has_inputs` says that the caller can tell which rows have equal inputs."""
        self._claimed = {claim.comparator for claim in request.claims if claim.topic.is_ideal}
        asked = [
            *(f'the comparator "{name}"' for name in self._claimed & {BEST_THRESHOLD}),
            *[f"{REPEATS}="] * (REPEATS in request.options),
            *["challenger="] * request.has_challenger,
        ]
        obstacle = obstacle_to(request)
        # From a model, the spans of its training can still reach the Bayes rule.
        asked += ['the comparator "bayes"'] * (request.ideal == BAYES and not has_inputs)
        require(not (asked and obstacle), f"{''.join(asked[:1])} {obstacle}")
        self._is_asked = bool(asked) or BAYES in self._claimed
        self.is_wanted = not obstacle and (self._is_asked or bool(has_inputs and self._claimed))
        self._thresholds, self._bayes = ThresholdCounter(), BayesCounter()
        self.counters: tuple[RowCounter, ...] = (self._thresholds, self._bayes) * self.is_wanted

    def measure(
        self,
        census: Census,
        draft: Draft,
        rows: Rows,
        clauses: Sequence[Assumption],
        *,
        cells: Mapping[str, Any] | None = None,
        as_spans: bool = True,
    ) -> Found:
        """`cells` are the fields of `BayesRegret` for inputs that repeat."""
        if not (self.is_wanted and (self._is_asked or cells)):
            return Found(Spans(), [])
        shared = {"method": draft.options.get("method") or "gaffke", "rows": rows}
        bayes = self._bayes.evidence(census.counted, draft.decision, **shared, **(cells or {}))
        thresholds = self._thresholds.evidence(census.counted, draft.decision, **shared)
        require(
            thresholds or BEST_THRESHOLD not in self._claimed,
            'the comparator "best-threshold" needs a choice between two classes that is made by '
            "a threshold on a score. Pass the scores, not the predicted classes, and threshold=",
        )
        # With no floor, the bound is the model's own risk, which says nothing about a class.
        by_bayes = self._claimed & ({BAYES, BEST_IN_CLASS} if cells or bayes.floor else {BAYES})
        delta = split_delta(draft.span_delta, max(1, len(self._claimed)))
        maker = _SpanMaker(draft, delta, clauses)
        if thresholds and as_spans:
            in_class = [maker.direct(bayes, BEST_IN_CLASS)] * (BEST_IN_CLASS in by_bayes)
            return Found(maker.spans(*thresholds, bayes), in_class)
        direct = [maker.direct(bayes, name) for name in sorted(map(str, by_bayes)) or [BAYES]]
        if thresholds and BEST_THRESHOLD in self._claimed:
            direct.append(maker.direct(thresholds[1], BEST_THRESHOLD))
        return Found(Spans(), direct)


@dataclass(frozen=True)
class _SpanMaker:
    draft: Draft
    delta: float
    clauses: Sequence[Assumption]

    def direct(self, evidence: BayesRegret | ThresholdRegret, comparator: str) -> Measurement:
        return Measurement(quantity="regret", **self._shared(evidence, comparator))

    def spans(self, gap: ThresholdGap, regret: ThresholdRegret, bayes: BayesRegret) -> Spans:
        return Spans(
            optimization=OptimizationSpan(quantity="objective-gap", **self._shared(gap)),
            estimation=EstimationSpan(quantity="excess-risk", **self._shared(regret)),
            calibration=CalibrationSpan(**self._shared(SameLoss())),
            approximation=ApproximationSpan(**self._shared(bayes, BAYES)),
        )

    def _shared(self, evidence: Any, comparator: str = BEST_THRESHOLD) -> dict[str, Any]:
        draft, is_random = self.draft, isinstance(evidence, BayesRegret | ThresholdRegret)
        clauses = list(self.clauses) * is_random
        if isinstance(evidence, ThresholdRegret) and not isinstance(
            draft.decision.action, Threshold
        ):
            clauses.append(Assumption(FOLLOWS_SCORE))
        shared = draft.fields(
            evidence,
            delta=self.delta if is_random else None,
            population=draft.sampled_population,
            extra=clauses,
        )
        unit = Unit(draft.decision.target.loss)
        return {"unit": unit, "comparator": comparator, "evidence": evidence, **shared}
