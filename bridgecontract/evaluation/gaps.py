"""The ranked gaps: first what weakens the verdict, then missed limits, then the rest."""

import math
from collections.abc import Iterator, Sequence

from bridgecontract.base.rounding import round_down, round_up
from bridgecontract.evaluation.claims import Settled
from bridgecontract.evaluation.limits import backward_limits, why_backward, why_unbreakable
from bridgecontract.evaluation.mismatches import gaps_to_deployment, gaps_to_reference
from bridgecontract.evaluation.result import ClaimResult, Gap, Verdict
from bridgecontract.evaluation.routes import Bridge
from bridgecontract.evaluation.what_if import more_rows
from bridgecontract.records.evidence.held_out import HeldOutMean
from bridgecontract.records.evidence.unlabeled import UNLABELED

FORECASTS = 3
"""A forecast costs a dozen bounds, so only the first few undecided claims get one unasked."""


def ranked_gaps(bridge: Bridge, settled: Sequence[Settled]) -> tuple[Gap, ...]:
    unused = (gap for standing in bridge.standings.values() for gap in standing.gaps)
    results = [each.result for each in settled]
    backward = (
        Gap("limit-backward", f"claims[{index}]", *why_backward(results[index].claim))
        for index in backward_limits(bridge.contract.claims)
    )
    gaps = (*_verdict_gaps(bridge, settled), *backward, *_limit_gaps(bridge, results), *unused)
    return tuple(dict.fromkeys(gaps))


def _verdict_gaps(bridge: Bridge, settled: Sequence[Settled]) -> Iterator[Gap]:
    reference, explained = bridge.contract.decision.reference, set()
    for index, each in sorted(enumerate(settled), key=lambda c: c[1].result.verdict.strength):
        claim, place = each.result.claim, f"claims[{index}]"
        if each.result.verdict is Verdict.CERTIFIED:
            return
        yield from each.gaps
        goal = bridge.goal(claim, reference)
        if goal not in explained:
            explained.add(goal)
            if not any(bridge.routes_to(goal)):
                yield from gaps_to_reference(bridge, claim, place)
            yield from gaps_to_deployment(bridge, claim, place)


def _limit_gaps(bridge: Bridge, results: Sequence[ClaimResult]) -> Iterator[Gap]:
    bounded = [(f"claims[{i}]", each) for i, each in enumerate(results) if each.bound is not None]
    for place, result in bounded:
        if result.status == "unbreakable":
            cause_and_step = why_unbreakable(result.claim, bridge.contract.decision)
            yield Gap("limit-unbreakable", place, *cause_and_step)
        if result.status == "refuted":
            message = "The rows show that the limit is broken, so more rows will not help."
            yield Gap(
                "limit-refuted",
                place,
                message,
                _advice(result, "sampling", "estimation", UNLABELED),
            )
    undecided = [(place, result) for place, result in bounded if result.status == "undecided"]
    for rank, (place, result) in enumerate(undecided):
        step = _advice(result) if result.estimate is None else _advice(result, "sampling")
        if _labels_could_settle(result):
            step = next(term.advice for term in result.terms if term.name == UNLABELED)
        elif _is_promising(result):
            rows = more_rows(bridge, result) if rank < FORECASTS else None
            forecast = f" Forecast: about {rows:,} more would settle this claim." if rows else ""
            step = "Label more held-out rows." + forecast + _on_looking_again(bridge, result)
        elif _is_a_tie(result):
            step = _margin_advice(result)
        message = "The evidence shows neither that the limit holds nor that it is broken."
        yield Gap("limit-undecided", place, message, step)
    for place, result in bounded:
        if result.vacuous and result.status in ("met", "no-limit"):
            message = "The bound is true but vacuous: it holds for any model."
            yield Gap("vacuous", place, message, _advice(result))


def _labels_could_settle(result: ClaimResult) -> bool:
    """Whether the rows are on the right side of the limit if the missing labels go their way."""
    ends, limit = result.observed_range, result.claim.limit
    if ends is None or limit is None:
        return False
    return ends[0] < limit if result.claim.side == "upper" else ends[1] > limit


def _on_looking_again(bridge: Bridge, result: ClaimResult) -> str:
    """Adding rows until a fixed-size bound passes spends more than its failure probability."""
    evidence = bridge.standings[result.places[0]].context.span.evidence
    hint = ' To check as often as you like while adding them, certify with stopping="anytime".'
    are_means = all(type(each.evidence) is HeldOutMean for each in bridge.contract.measurements)
    is_plain = type(evidence) is HeldOutMean and not evidence.selected_from
    return hint if is_plain and are_means else ""


def _is_promising(result: ClaimResult) -> bool:
    """Whether the rows so far are on the right side of the limit."""
    estimate, limit = result.estimate, result.claim.limit
    if estimate is None or limit is None:
        return False
    return estimate < limit if result.claim.side == "upper" else estimate > limit


def _is_a_tie(result: ClaimResult) -> bool:
    """Whether the rows sit exactly on the limit, as those of two identical models do on 0."""
    estimate, limit = result.estimate, result.claim.limit
    if estimate is None or limit is None:
        return False
    return math.isclose(estimate, limit, abs_tol=1e-12)


def _margin_advice(result: ClaimResult) -> str:
    outward = round_up if result.claim.side == "upper" else round_down
    return (
        "The rows sit exactly on the limit, and no sample proves a tie. Allow a margin that you "
        f"can accept: a limit such as {outward(result.bound or 0.0, 2):g} is within reach of "
        "this many rows."
    )


def _advice(result: ClaimResult, *besides: str) -> str:
    terms = [term for term in result.terms if term.name not in besides]
    return max(terms, key=lambda term: term.share).advice
