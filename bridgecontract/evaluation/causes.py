"""Why the model errs, as far as the live evidence shows. No claim rests on these figures."""

from collections.abc import Iterator, Sequence

from bridgecontract.base.rounding import add_deltas, add_up, confidence_of
from bridgecontract.evaluation.result import Cause, ClaimResult
from bridgecontract.evaluation.routes import Bridge
from bridgecontract.rules.links import Bracket


def causes_of(bridge: Bridge, results: Sequence[ClaimResult]) -> tuple[Cause, ...]:
    """The model's mean loss is noise, plus what a better model saves, plus what a threshold does.

    Shift and too few rows add to the bound on that loss.
    """
    known = {
        name: bracket._replace(place=place)
        for place, standing in bridge.standings.items()
        for link in standing.links
        if standing.live and link.brackets
        for name, bracket in link.brackets().items()
    }
    return (*_in_the_error(known), *_in_the_bound(results)) if known else ()


def _in_the_error(known: dict[str, Bracket]) -> Iterator[Cause]:
    threshold, bayes = known.get("threshold"), known.get("bayes")
    if noise := known.get("noise"):
        yield Cause("noise", noise.lower, noise.upper, confidence_of(noise.delta), noise.place)
    if threshold:
        confidence = confidence_of(threshold.delta)
        yield Cause(
            "threshold",
            threshold.lower,
            threshold.upper,
            confidence,
            threshold.place,
            threshold.best,
        )
    if bayes:
        # The Bayes regret is the threshold's part plus the model's.
        part = threshold or Bracket(0.0, 0.0, 0.0)
        lower = max(0.0, -add_up(part.upper, -bayes.lower))
        upper = max(lower, add_up(bayes.upper, -part.lower))
        confidence = confidence_of(add_deltas([bayes.delta, part.delta]))
        yield Cause("model", lower, upper, confidence, bayes.place)


def _in_the_bound(results: Sequence[ClaimResult]) -> Iterator[Cause]:
    own = next((each for each in results if each.claim.is_overall_risk), None)
    amounts = {term.name: term.amount for term in own.terms} if own else {}
    for name in ("shift", "sampling"):
        if amounts.get(name, 0) > 0:
            yield Cause(name, None, amounts[name], None)
