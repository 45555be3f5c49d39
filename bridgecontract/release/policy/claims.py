"""A policy's claims, compared with the recomputed bounds. The contract's limits play no part."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from bridgecontract.evaluation.limits import is_unbreakable, why_unbreakable
from bridgecontract.evaluation.result import ClaimResult, Evaluation
from bridgecontract.metrics.metric import Loss
from bridgecontract.metrics.targets import ErrorRate
from bridgecontract.records.claims import Claim
from bridgecontract.records.evidence.shift import Mixture, kind_of
from bridgecontract.records.topic import Topic
from bridgecontract.reports import wording


class Bounds:
    """The results of an evaluation, found by what they are about."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._contract = evaluation.contract
        self._results: dict[tuple[object, ...], list[ClaimResult]] = defaultdict(list)
        for result in evaluation.claims:
            for key in self._keys(result.claim):
                self._results[key].append(result)

    def behind(self, claim: Claim) -> list[ClaimResult | None]:
        """The result that speaks for each group of a claim, or for the whole population."""
        return [self._chosen(self._results.get(key, []), claim) for key in self._keys(claim)]

    def faults(self, claim: Claim, *, shift_is_pinned: bool) -> Iterator[str]:
        """Why the claim is not met."""
        if any(self.behind(claim)) and is_unbreakable(claim, self._contract.decision):
            cause, step = why_unbreakable(claim, self._contract.decision)
            yield f"that asks for nothing. {cause} {step.removesuffix('.')}"
        for group, result in zip(claim.groups or [None], self.behind(claim), strict=True):
            where = "" if group is None else f" for the group {group!r}"
            if result is None:
                yield f"the contract makes no such claim{where}{self._nearest(claim)}"
            elif result.bound is None:
                yield f"nothing is proved{where}"
            elif not _within(result.bound, claim):
                yield f"the bound{where} is {wording.bound_phrase(result)}"
            elif result.vacuous:
                yield f"the bound{where} is vacuous"
            elif not shift_is_pinned and not _within(self._unshifted(result, result.bound), claim):
                yield f"it is met{where} only thanks to the declared shift, which no policy pins"

    def _nearest(self, claim: Claim) -> str:
        """The contract's claims on that metric, one of which the policy may have meant."""
        decision = self._contract.decision
        alike = (each for each in self._contract.claims if each.metric == claim.metric)
        names = [
            wording.claim_name(each, decision) + ", from the other side" * (each.side != claim.side)
            for each in islice(alike, wording.NAMES_LISTED)
        ]
        return f" (it has: {'; '.join(names)})" if names and not claim.groups else ""

    def _keys(self, claim: Claim) -> list[tuple[object, ...]]:
        statement = (self._spelled_out(claim.topic), claim.view, claim.side)
        return [(*statement, group) for group in claim.groups or [None]]

    def _spelled_out(self, topic: Topic) -> Topic:
        """One topic for each way to name a mean loss."""
        if not isinstance(metric := topic.metric, Loss):
            return topic
        target = metric.target or self._contract.decision.target
        if isinstance(target, ErrorRate):
            return topic.having(target=None)._replace(name="error-rate")
        return topic.having(target=target)

    def _chosen(self, results: list[ClaimResult], claim: Claim) -> ClaimResult | None:
        """The best of bounds that hold together. Otherwise the choice must not look at them."""

        def by_bound(result: ClaimResult) -> tuple[float, float]:
            return -result.verdict.strength, wording.looseness(result)

        def by_scope(result: ClaimResult) -> tuple[float, float]:
            size = len(result.claim.groups)
            return size != len(claim.groups), size

        together = self._contract.testing == "together"
        return min(results, key=by_bound if together else by_scope, default=None)

    def _unshifted(self, result: ClaimResult, bound: float) -> float:
        """A declared mixture need not hold the reference population, so it can improve a bound."""
        span = self._contract.spans.shift
        is_mixture = span and isinstance(kind_of(span.evidence), Mixture)
        if result.unshifted_bound is None or not is_mixture:
            return bound
        return result.unshifted_bound


def _within(bound: float, claim: Claim) -> bool:
    if claim.limit is None:
        return True
    return bound <= claim.limit if claim.side == "upper" else bound >= claim.limit
